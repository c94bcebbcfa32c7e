//! A saved sign-in: what a browser remembers of a site.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Grants, Host, Secret, parse_address};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Login {
    pub url: Url,
    /// What granting it grants too: the hosts and sensitive paths met while signing in, once approved.
    pub grants: Grants,
    pub data: SiteData,
    pub refreshed_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sign: Option<LoginSign>,
}

/// How a page has shown that the login works.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoginSign {
    pub page: Url,
    /// Such as "Sign out". With none, the sign is only that the page did not offer to sign in.
    pub words: Option<String>,
    /// It has been seen without a browser, so it is not drawn by a script.
    pub is_in_html: bool,
}

impl LoginSign {
    pub fn improves_on(&self, known: Option<&Self>) -> bool {
        let rank = |sign: &Self| (sign.words.is_some(), sign.is_in_html);
        Some(rank(self)) > known.map(rank)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SiteData {
    pub cookies: Vec<Cookie>,
    /// Local storage, by origin.
    pub storage: BTreeMap<String, BTreeMap<String, Secret>>,
}

/// Its field names are those of the browser and of Playwright's storage state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cookie {
    pub name: String,
    pub value: Secret,
    pub domain: String,
    pub path: String,
    /// Seconds since 1970; not positive for a session cookie.
    #[serde(default)]
    pub expires: f64,
    #[serde(default)]
    pub http_only: bool,
    #[serde(default)]
    pub secure: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_site: Option<String>,
}

impl Cookie {
    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires > 0.0 && self.expires <= now.as_second() as f64
    }

    pub fn is_same_slot(&self, other: &Self) -> bool {
        (&self.name, &self.domain, &self.path) == (&other.name, &other.domain, &other.path)
    }
}

impl SiteData {
    /// Drops what other sites have stored.
    pub fn keep_sites_of(&mut self, hosts: impl IntoIterator<Item = Host>) {
        let sites: Vec<Host> = hosts.into_iter().map(Host::site).collect();
        let is_own = |place: &str| {
            parse_address(place.trim_start_matches('.')).is_ok_and(|url| sites.iter().any(|site| site.covers(&url)))
        };
        self.cookies.retain(|cookie| is_own(&cookie.domain));
        self.storage.retain(|origin, _| is_own(origin));
    }

    /// Takes over only what one run changed, so that a parallel run's fresher token survives.
    pub fn refresh(&mut self, before: &Self, after: &Self) {
        for gone in before.cookies.iter().filter(|old| !after.cookies.iter().any(|new| new.is_same_slot(old))) {
            self.cookies.retain(|kept| !(kept.is_same_slot(gone) && kept.value == gone.value));
        }
        for new in after.cookies.iter().filter(|new| !before.cookies.contains(new)) {
            self.cookies.retain(|kept| !kept.is_same_slot(new));
            self.cookies.push(new.clone());
        }
        let empty = BTreeMap::new();
        for (origin, items) in &after.storage {
            let old = before.storage.get(origin).unwrap_or(&empty);
            let kept = self.storage.entry(origin.clone()).or_default();
            kept.retain(|key, value| items.contains_key(key) || old.get(key) != Some(value));
            let changed = items.iter().filter(|(key, value)| old.get(*key) != Some(value));
            kept.extend(changed.map(|(key, value)| (key.clone(), value.clone())));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn data(token: &str, theme: &str) -> SiteData {
        let cookie = |name, value| json!({"name": name, "value": value, "domain": "a.test", "path": "/"});
        serde_json::from_value(json!({
            "cookies": [cookie("token", token), cookie("theme", theme)],
            "storage": {"https://a.test": {"token": token, "theme": theme}},
        }))
        .unwrap()
    }

    #[test]
    fn parallel_runs_each_keep_what_they_changed() {
        let start = data("old", "light");
        let mut saved = start.clone();
        saved.refresh(&start, &data("rotated", "light"));
        saved.refresh(&start, &data("old", "dark"));
        assert_eq!(saved, data("rotated", "dark"));
    }
}
