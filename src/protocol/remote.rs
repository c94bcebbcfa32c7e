//! What goes with the commands about the remote API.

use std::collections::BTreeSet;

use jiff::{Span, Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use crate::domain::{Fault, Grants, Name, RemoteClient, Scope, Secret, Token};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TokenOrder {
    /// With none, a free one.
    pub name: Option<Name>,
    pub scopes: BTreeSet<Scope>,
    pub tasks: Vec<String>,
    pub grants: Grants,
    /// Such as 90d.
    pub lifetime: String,
}

impl Default for TokenOrder {
    fn default() -> Self {
        let (name, tasks, grants) = Default::default();
        Self { name, scopes: [Scope::Read, Scope::Run].into(), tasks, grants, lifetime: "90d".into() }
    }
}

impl TokenOrder {
    /// Returns when it is to expire.
    pub fn check(&self, now: Timestamp) -> Result<Timestamp, Fault> {
        let relays = self.scopes.contains(&Scope::Relay);
        if self.scopes.is_empty() || !relays && self.scopes.iter().any(|scope| *scope > Scope::Relay) {
            return Err(Fault::usage(
                "Give the scope read, run or relay. evaluate, cookies and keyboard add to relay.",
            ));
        }
        if relays == self.grants.hosts.is_empty() {
            return Err(Fault::usage(
                "The scope relay and its hosts go together, as in --scope relay --allow shop.example.",
            ));
        }
        let span = self.lifetime.trim().parse::<Span>().ok().filter(|span| span.is_positive());
        let end = span.and_then(|span| TimeZone::UTC.to_datetime(now).checked_add(span).ok());
        let unread =
            || Fault::usage(format!("{:?} is not a length of time. Give one like 12h, 90d or 2y.", self.lifetime));
        end.and_then(|end| TimeZone::UTC.to_timestamp(end).ok()).ok_or_else(unread)
    }
}

/// The only time that the secret is shown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewToken {
    pub url: Option<String>,
    pub token: Secret,
    pub name: Name,
    pub expires_at: Timestamp,
}

/// What to give a feed reader, for the API at `url`.
pub fn feed_address(url: &str) -> String {
    format!("{}/feed.atom?token=TOKEN", url.trim_end_matches('/'))
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RemoteView {
    /// None unless it is listening.
    pub url: Option<String>,
    pub tokens: Vec<Token>,
    pub visitors: Vec<RemoteClient>,
}
