//! How a task's browser behaves, and the bounds on a script.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Fault, Name};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PageOptions {
    pub viewport: Option<Viewport>,
    pub locale: Option<String>,
    pub time_zone: Option<String>,
    pub proxy: Option<String>,
    /// Sent to granted hosts only.
    pub headers: BTreeMap<String, String>,
    /// A user name, and the secret that holds the password.
    pub http_auth: Option<(String, Name)>,
    pub proxy_auth: Option<(String, Name)>,
    pub accept_self_signed: bool,
    /// Leaves consent dialogs alone.
    pub keep_consent: bool,
    /// The seed of a human pace; none is full speed.
    pub pace: Option<u64>,
}

impl PageOptions {
    /// The options by their names on the command line, each as [`Self::set`] reads it. Headers are one to a line.
    pub fn fields(&self) -> [(&'static str, String); 10] {
        let auth = |pair: &Option<(String, Name)>| pair.as_ref().map(|(user, secret)| format!("{user}:{secret}"));
        let switch = |on: bool| on.then(|| "on".to_owned());
        let headers = self.headers.iter().map(|(name, value)| format!("{name}: {value}")).collect::<Vec<_>>();
        [
            ("viewport", self.viewport.map(String::from)),
            ("locale", self.locale.clone()),
            ("page-tz", self.time_zone.clone()),
            ("proxy", self.proxy.clone()),
            ("proxy-auth", auth(&self.proxy_auth)),
            ("http-auth", auth(&self.http_auth)),
            ("header", Some(headers.join("\n"))),
            ("accept-self-signed", switch(self.accept_self_signed)),
            ("keep-consent", switch(self.keep_consent)),
            ("human-pace", self.pace.map(|seed| seed.to_string())),
        ]
        .map(|(name, value)| (name, value.unwrap_or_default()))
    }

    /// Sets an option from text. Nothing, or `off`, restores its default.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), Fault> {
        let given = Some(text.trim()).filter(|text| !text.is_empty() && *text != "off");
        let bad = |example: &str| Fault::usage(format!("That is not a value for {name}. Give one like {example}."));
        let checked = |fits: fn(&str) -> bool, example| {
            given.map(|text| fits(text).then(|| text.to_owned()).ok_or_else(|| bad(example))).transpose()
        };
        let auth = |text: &str| {
            let pair = text.rsplit_once(':').and_then(|(user, secret)| Some((user.to_owned(), secret.parse().ok()?)));
            pair.ok_or_else(|| bad("ada:wiki, where wiki is a secret saved with `errand secret set`"))
        };
        match name {
            "viewport" => self.viewport = given.map(str::parse).transpose()?,
            "locale" => self.locale = checked(is_locale, "de-DE")?,
            "page-tz" => self.time_zone = checked(|zone| jiff::tz::TimeZone::get(zone).is_ok(), "Europe/Oslo")?,
            "proxy" => {
                self.proxy = checked(is_proxy, "http://host:3128 or socks5://host:1080, with a login in proxy-auth")?
            }
            "proxy-auth" => self.proxy_auth = given.map(auth).transpose()?,
            "http-auth" => self.http_auth = given.map(auth).transpose()?,
            "header" => {
                self.headers = given
                    .unwrap_or_default()
                    .lines()
                    .map(header)
                    .collect::<Option<_>>()
                    .ok_or_else(|| bad("\"X-Team: blue\""))?
            }
            "accept-self-signed" => self.accept_self_signed = checked(|text| text == "on", "on or off")?.is_some(),
            "keep-consent" => self.keep_consent = checked(|text| text == "on", "on or off")?.is_some(),
            "human-pace" => {
                self.pace = given
                    .map(|seed| if seed == "on" { Ok(1) } else { seed.parse() })
                    .transpose()
                    .map_err(|_| bad("on, off or a seed such as 7"))?
            }
            _ => return Err(Fault::usage(format!("There is no option {name}."))),
        }
        Ok(())
    }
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

/// The `[limits]` table of the config file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub memory_mb: usize,
    pub run_seconds: u64,
    pub source_kb: usize,
    pub state_kb: usize,
    pub result_kb: usize,
    pub log_kb: usize,
    pub answer_minutes: u64,
    pub parallel_runs: usize,
    pub host_gap_seconds: u32,
    pub retries: u32,
    pub retry_seconds: u32,
    pub runs_kept: usize,
    pub points_kept: usize,
    pub versions_kept: usize,
    pub outline_tokens: usize,
    pub browser_idle_seconds: u64,
    pub browser_memory_mb: u64,
    pub model_seconds: u64,
    pub job_steps: usize,
    pub parallel_agents: usize,
    pub tool_seconds: u64,
    pub tool_memory_mb: u32,
    pub tool_file_mb: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory_mb: 32,
            run_seconds: 300,
            source_kb: 256,
            state_kb: 1024,
            result_kb: 1024,
            log_kb: 8192,
            answer_minutes: 60,
            parallel_runs: 4,
            host_gap_seconds: 1,
            retries: 3,
            retry_seconds: 30,
            runs_kept: 100,
            points_kept: 10_000,
            versions_kept: 10,
            outline_tokens: 4000,
            browser_idle_seconds: 120,
            browser_memory_mb: 1500,
            job_steps: 100,
            parallel_agents: 4,
            tool_seconds: 60,
            tool_memory_mb: 1024,
            tool_file_mb: 2048,
            model_seconds: 180,
        }
    }
}
