//! Takes an Apprise URL apart. It is no real URL: a token may stand for the host, and `#` starts a room's name.

use std::collections::BTreeMap;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

use super::Unsupported;

pub struct Parts {
    pub scheme: String,
    pub user: Option<String>,
    pub password: Option<String>,
    /// With its port.
    pub host: String,
    /// As it was written, without the first slash.
    pub path: String,
    /// Those that no service has taken yet.
    pub options: BTreeMap<String, String>,
}

impl Parts {
    pub fn new(scheme: &str, rest: &str) -> Self {
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = place.split_once('/').unwrap_or((place, ""));
        let (login, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let option = |pair: &str| {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            let key = decode(key);
            // A header's or a field's name keeps its case.
            (if key.starts_with(['+', '-', ':']) { key } else { key.to_lowercase() }, decode(value).trim().to_owned())
        };
        let filled = |text: &str| Some(decode(text)).filter(|text| !text.is_empty());
        let mut parts = Self {
            scheme: scheme.into(),
            user: filled(user),
            password: filled(password),
            host: decode(host),
            path: path.into(),
            options: query.split(['&', ';']).filter(|pair| !pair.is_empty()).map(option).collect(),
        };
        parts.password = parts.take("pass").or(parts.take("password")).or(parts.password.take());
        if let Some(user) = parts.take("user") {
            // With the user among the options, what stands before the @ is the password.
            let before = parts.user.replace(user);
            parts.password = parts.password.take().or(before);
        }
        if let Some(port) = parts.take("port") {
            parts.host = format!("{}:{port}", parts.host_and_port().0);
        }
        parts
    }

    pub fn take(&mut self, option: &str) -> Option<String> {
        self.options.remove(option).filter(|value| !value.is_empty())
    }

    pub fn take_switch(&mut self, option: &str) -> Option<bool> {
        let value = self.take(option)?.to_lowercase();
        Some(["y", "t", "1", "on", "en", "al"].iter().any(|start| value.starts_with(start)))
    }

    /// The options whose names start with `mark`, without it.
    pub fn take_marked(&mut self, mark: char) -> BTreeMap<String, String> {
        let marked = self.options.extract_if(.., |key, _| key.starts_with(mark));
        marked.map(|(key, value)| (key[1..].to_owned(), value)).collect()
    }

    pub fn is_secure(&self) -> bool {
        self.scheme.ends_with('s')
    }

    pub fn host_and_port(&self) -> (&str, Option<&str>) {
        match self.host.rsplit_once(':').filter(|(_, port)| !port.contains(']')) {
            Some((host, port)) => (host, Some(port)),
            None => (&self.host, None),
        }
    }

    pub fn segments(&self) -> Vec<String> {
        self.path.split(['/', ',']).filter(|segment| !segment.is_empty()).map(decode).collect()
    }

    /// The path's segments, and then what `to=` lists.
    pub fn take_targets(&mut self) -> Vec<String> {
        let listed = self.take("to").unwrap_or_default();
        let listed = listed.split([',', ' ']).filter(|target| !target.is_empty()).map(str::to_owned);
        self.segments().into_iter().chain(listed).collect()
    }

    /// `path` on the host, by HTTP or HTTPS as the scheme says.
    pub fn address(&self, path: &str) -> Result<Url, Unsupported> {
        let scheme = if self.is_secure() { "https" } else { "http" };
        let url = Url::parse(&format!("{scheme}://{}/{path}", self.host)).ok().filter(|_| !self.host.is_empty());
        url.ok_or(Unsupported::Malformed("its host or port cannot be read"))
    }

    /// As `address`, with the user and password for basic authentication.
    pub fn address_with_login(&self, path: &str) -> Result<Url, Unsupported> {
        let mut url = self.address(path)?;
        // These fail only for a URL with no host.
        let _ = url.set_username(&encode(self.user.as_deref().unwrap_or_default()));
        let _ = url.set_password(self.password.as_deref().map(encode).as_deref());
        Ok(url)
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}
