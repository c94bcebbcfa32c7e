//! Web addresses and hosts, as people type them.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use url::Url;

use super::Fault;

/// Reads an http or https address. The scheme may be left out.
pub fn parse_address(text: &str) -> Result<Url, Fault> {
    let text = text.trim();
    let bad = |why: &str| {
        Fault::usage(format!("{text:?} is not a web address ({why}). Give one like https://shop.example/kettle."))
    };
    let mut url = if has_scheme(text) {
        Url::parse(text)
    } else {
        Url::parse(&format!("http://{text}"))
            .and_then(|url| if is_local(&url) { Ok(url) } else { Url::parse(&format!("https://{text}")) })
    }
    .map_err(|error| bad(&error.to_string()))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(bad("errand opens only http and https"));
    }
    if !url.username().is_empty() || url.password().is_some() {
        // Neither call can fail on an http address.
        let _ = (url.set_username(""), url.set_password(None));
        return Err(Fault::usage(format!(
            "The address holds a login, which would be stored in the clear. Give {url} with --http-auth USER:SECRET."
        )));
    }
    Ok(url)
}

/// Tells `file:/x` from `localhost:8080`.
fn has_scheme(text: &str) -> bool {
    text.split_once(':').is_some_and(|(scheme, rest)| {
        scheme.chars().all(|c| c.is_ascii_alphabetic() || c == '-') && !rest.starts_with(|c: char| c.is_ascii_digit())
    })
}

/// It has a name under a known public suffix. What that resolves to is not looked at.
pub fn is_public(url: &Url) -> bool {
    !is_local(url) && url.domain().and_then(|name| psl::suffix(name.as_bytes())).is_some_and(|suffix| suffix.is_known())
}

/// An IP address, or a name on this machine or its network.
pub fn is_local(url: &Url) -> bool {
    url.domain().is_none_or(|name| !name.contains('.') || name.ends_with(".localhost") || name.ends_with(".local"))
}

/// A host name or IP address, normalised. It stands for its subdomains and every port too.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Host(String);

impl Host {
    pub fn of(url: &Url) -> Option<Self> {
        url.host_str().map(|name| Self(name.trim_end_matches('.').to_owned()))
    }

    pub fn covers(&self, url: &Url) -> bool {
        let Some(Self(other)) = Self::of(url) else { return false };
        // A site can live on a public suffix (gov.uk); its subdomains belong to strangers.
        other == self.0
            || url.domain().is_some()
                && other.strip_suffix(&self.0).is_some_and(|rest| rest.ends_with('.'))
                && !self.is_public_suffix()
    }

    /// The registered domain that it is under: `example.com` for `shop.example.com`.
    pub fn site(self) -> Self {
        let is_address = self.0.starts_with('[') || self.0.parse::<std::net::Ipv4Addr>().is_ok();
        psl::domain_str(&self.0).filter(|_| !is_address).map(|site| Self(site.into())).unwrap_or(self)
    }

    fn is_public_suffix(&self) -> bool {
        psl::suffix(self.0.as_bytes()).is_some_and(|suffix| suffix.is_known() && suffix.as_bytes() == self.0.as_bytes())
    }
}

impl FromStr for Host {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        let host = parse_address(text.trim().trim_start_matches("*.").trim_start_matches('.'))
            .ok()
            .and_then(|url| Self::of(&url))
            .filter(|host| !host.0.is_empty() && !host.0.contains(['*', ',']))
            .ok_or_else(|| Fault::usage(format!("{text:?} is not a host. Give one like shop.example.")))?;
        if host.is_public_suffix() {
            return Err(Fault::usage(format!(
                "{host} is a public suffix, shared by unrelated sites. Grant one site, like shop.{host}."
            )));
        }
        Ok(host)
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scheme_may_be_left_out() {
        for (typed, meant) in [
            ("shop.example/kettle", "https://shop.example/kettle"),
            ("shop.example:80/a", "https://shop.example:80/a"),
            ("localhost:8080", "http://localhost:8080/"),
            ("127.0.0.1:81/x?u=http://a", "http://127.0.0.1:81/x?u=http://a"),
            ("[::1]:81", "http://[::1]:81/"),
        ] {
            assert_eq!(parse_address(typed).unwrap().as_str(), meant);
        }
    }

    #[test]
    fn other_schemes_and_logins_are_refused() {
        for typed in ["file:///etc", "javascript:alert(1)", "", "two words", "https://ada:hunter2@shop.example"] {
            assert!(!parse_address(typed).unwrap_err().message.contains("hunter2"));
        }
    }

    #[test]
    fn a_host_covers_its_subdomains_only() {
        let host: Host = "Shop.Example.com".parse().unwrap();
        let covers = |url| host.covers(&Url::parse(url).unwrap());
        assert!(covers("http://a.shop.example.com.:81/"));
        assert!(!covers("http://myshop.example.com/"));
        assert!(!covers("http://shop.example.com.evil.test/"));
        assert!(!covers("http://shop.example.com@evil.test/"));
    }

    #[test]
    fn a_public_suffix_cannot_be_granted() {
        for suffix in ["com", "co.uk", "*.github.io", "*"] {
            assert!(suffix.parse::<Host>().is_err(), "{suffix}");
        }
        assert!("localhost".parse::<Host>().is_ok());
        let site = Host::of(&Url::parse("https://github.io").unwrap()).unwrap();
        assert!(!site.covers(&Url::parse("https://stranger.github.io").unwrap()));
    }
}
