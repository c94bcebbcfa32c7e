//! How a task's browser behaves.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{
    Fault, FetchMode, Name,
    option_table::{
        Invalid,
        OptionKind::{List, Switch, Value},
        SWITCH, TextForm, options, parsed, shown,
    },
};

options! {
    PageOptions {
        /// auto, browser, or http, which takes the HTML as it is [default: auto]
        fetch: Option<FetchMode> = "fetch", Value("WAY"), parsed::<FetchMode>();
        /// The size of the page [default: 1280x720]
        viewport: Option<Viewport> = "viewport", Value("WxH"), parsed::<Viewport>();
        /// The language and number format, such as de-DE
        locale: Option<String> = "locale", Value("LOCALE"), LOCALE;
        /// The time zone that pages and the script see
        time_zone: Option<String> = "page-tz", Value("ZONE"), ZONE;
        /// A proxy, such as http://host:3128 or socks5://host:1080
        proxy: Option<String> = "proxy", Value("URL"), PROXY;
        /// An extra header, sent to granted hosts only
        headers: BTreeMap<String, String> = "header", List("NAME: VALUE"), HEADERS;
        /// The site's HTTP user, and the secret that holds the password
        http_auth: Option<(String, Name)> = "http-auth", Value("USER:SECRET"), AUTH;
        /// The proxy's user, and the secret that holds the password
        proxy_auth: Option<(String, Name)> = "proxy-auth", Value("USER:SECRET"), AUTH;
        /// Accept a self-signed or otherwise untrusted certificate
        accept_self_signed: bool = "accept-self-signed", Switch("off"), SWITCH;
        /// Leave consent dialogs alone
        keep_consent: bool = "keep-consent", Switch("off"), SWITCH;
        /// Move, type and scroll at a person's pace
        pace: Option<u64> = "human-pace", Switch("SEED"), SEED;
    }
}

const LOCALE: TextForm<Option<String>> =
    TextForm { show: shown, parse: |text| checked(text, is_locale(text), "one like de-DE") };

const ZONE: TextForm<Option<String>> = TextForm {
    show: shown,
    parse: |text| checked(text, jiff::tz::TimeZone::get(text).is_ok(), "one like Europe/Oslo"),
};

const PROXY: TextForm<Option<String>> = TextForm {
    show: shown,
    parse: |text| {
        checked(text, is_proxy(text), "one like http://host:3128 or socks5://host:1080, with a login in proxy-auth")
    },
};

const HEADERS: TextForm<BTreeMap<String, String>> = TextForm {
    show: |headers| headers.iter().map(|(name, value)| format!("{name}: {value}")).collect::<Vec<_>>().join("\n"),
    parse: |text| text.lines().map(header).collect::<Option<_>>().ok_or(Invalid::Expected("one like \"X-Team: blue\"")),
};

const AUTH: TextForm<Option<(String, Name)>> = TextForm {
    show: |pair| pair.as_ref().map(|(user, secret)| format!("{user}:{secret}")).unwrap_or_default(),
    parse: |text| {
        let pair = text.rsplit_once(':').and_then(|(user, secret)| Some((user.to_owned(), secret.parse().ok()?)));
        let expected = "one like ada:wiki, where wiki is a secret saved with `errand secret set`";
        pair.map(Some).ok_or(Invalid::Expected(expected))
    },
};

const SEED: TextForm<Option<u64>> = TextForm {
    show: shown,
    parse: |text| match text {
        "on" => Ok(Some(1)),
        seed => seed.parse().map(Some).map_err(|_| Invalid::Expected("on, off or a seed such as 7")),
    },
};

fn checked(text: &str, is_valid: bool, expected: &'static str) -> Result<Option<String>, Invalid> {
    if is_valid { Ok(Some(text.into())) } else { Err(Invalid::Expected(expected)) }
}

fn is_locale(text: &str) -> bool {
    let mut parts = text.split('-');
    parts
        .next()
        .is_some_and(|language| (2..=3).contains(&language.len()) && language.chars().all(|c| c.is_ascii_alphabetic()))
        && parts.all(|part| (1..=8).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphanumeric()))
}

fn is_proxy(text: &str) -> bool {
    let fits = |url: url::Url| {
        matches!(url.scheme(), "http" | "https" | "socks4" | "socks5") && url.has_host() && url.username().is_empty()
    };
    text.parse().is_ok_and(fits)
}

fn header(line: &str) -> Option<(String, String)> {
    let (name, value) = line.split_once(':').map(|(name, value)| (name.trim(), value.trim()))?;
    let is_token = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    // The browser refuses a request in which one of these is set.
    let is_reserved = ["host", "content-length", "connection", "transfer-encoding", "upgrade"]
        .contains(&name.to_lowercase().as_str());
    (is_token && !is_reserved && !value.contains(char::is_control)).then(|| (name.into(), value.into()))
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Viewport {
    pub width: u16,
    pub height: u16,
}

impl Default for Viewport {
    fn default() -> Self {
        Self { width: 1280, height: 720 }
    }
}

impl FromStr for Viewport {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        let side = |side: &str| side.trim().parse().ok().filter(|pixels| (100..=8000).contains(pixels));
        text.split_once(['x', 'X'])
            .and_then(|(width, height)| Some(Self { width: side(width)?, height: side(height)? }))
            .ok_or_else(|| {
                Fault::usage(format!("{text:?} is not a viewport. Give one like 1280x720, from 100 to 8000."))
            })
    }
}

impl fmt::Display for Viewport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

string_form!(Viewport);
