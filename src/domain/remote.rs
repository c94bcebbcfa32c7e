//! Other machines: who may call errand, and the browsers that errand may use.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZero,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Fault, FaultKind, Grants, Name, PageId, RunStatus, Spent, TaskId, text};

word_enum! {
    /// The last three add to `Relay`.
    Scope, "a scope" {
        Read = "read", Run = "run", Relay = "relay", Evaluate = "evaluate", Cookies = "cookies", Keyboard = "keyboard"
    }
}

/// What a bearer may do. The secret itself is kept nowhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Token {
    pub name: Name,
    pub digest: String,
    pub scopes: BTreeSet<Scope>,
    /// With none, all. The id counts, so that another task cannot come in by taking a name.
    pub tasks: BTreeMap<TaskId, Name>,
    /// Where a relay may go.
    pub grants: Grants,
    pub expires_at: Timestamp,
}

impl Token {
    pub fn require(&self, scope: Scope) -> Result<(), Fault> {
        let why =
            || format!("The token {} lacks the scope {scope}. Make one with `errand remote token add`.", self.name);
        self.scopes.contains(&scope).then_some(()).ok_or_else(|| FaultKind::Refused.because(why()))
    }

    /// None stands for what belongs to no one task.
    pub fn covers(&self, task: Option<TaskId>) -> bool {
        self.tasks.is_empty() || task.is_some_and(|task| self.tasks.contains_key(&task))
    }

    pub fn in_words(&self, now: Timestamp) -> String {
        let tasks = (!self.tasks.is_empty()).then(|| format!(" of {}", text::list(self.tasks.values())));
        let hosts = (!self.grants.hosts.is_empty()).then(|| format!(" on {}", text::list(&self.grants.hosts)));
        let scope = format!("{}{}{}", text::list(&self.scopes), tasks.unwrap_or_default(), hosts.unwrap_or_default());
        let day = self.expires_at.strftime("%Y-%m-%d");
        if self.expires_at > now { t!("remote-until", scope, day) } else { t!("remote-expired", scope, day) }
    }
}

/// A connection that stays: a stream of events, or a relay.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteClient {
    /// A relay's page has the same id.
    pub id: PageId,
    pub token: Name,
    pub peer: String,
    pub has_page: bool,
    pub since: Timestamp,
}

impl RemoteClient {
    pub fn in_words(&self, now: Timestamp) -> String {
        let action = if self.has_page { t!("remote-drives-page") } else { t!("remote-follows-events") };
        t!("remote-from-came", action, peer = self.peer, when = text::relative(self.since, now))
    }
}

/// A line of the audit log. It holds no query, body or parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteCall {
    pub at: Timestamp,
    pub peer: String,
    pub token: Option<Name>,
    /// A method and a path, or a relay's method.
    pub call: String,
    pub status: u16,
}

/// How errand is doing. The counts of runs are since the daemon started.
#[derive(Clone, Debug, Serialize)]
pub struct Metrics {
    pub runs: BTreeMap<RunStatus, u64>,
    pub run_seconds: f64,
    pub queued: usize,
    pub running: usize,
    /// How long the most overdue run has waited.
    pub late_seconds: f64,
    #[serde(flatten)]
    pub spent: Spent,
    pub browsers: Vec<BrowserView>,
}

word_enum! {
    BrowserKind, "a kind of browser" { Grid = "grid", Cdp = "cdp" }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemoteBrowser {
    pub kind: BrowserKind,
    pub url: Url,
    /// Runs at once.
    #[serde(default = "RemoteBrowser::usual_slots")]
    pub slots: NonZero<usize>,
    /// It may be given secrets and logins.
    #[serde(default)]
    pub trusted: bool,
    /// More flags for a Grid's Chromium.
    #[serde(default)]
    pub arguments: Vec<String>,
}

impl RemoteBrowser {
    fn usual_slots() -> NonZero<usize> {
        const { NonZero::new(4).unwrap() }
    }

    /// Without the password or the token that an address can hold.
    pub fn place(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BrowserView {
    pub name: Name,
    pub kind: BrowserKind,
    pub place: String,
    pub trusted: bool,
    pub slots: usize,
    pub busy: usize,
    /// Why it was not reached, the last time.
    pub error: Option<String>,
}

impl BrowserView {
    pub fn in_words(&self) -> String {
        let state = self.error.clone().unwrap_or_else(|| t!("remote-busy", busy = self.busy, count = self.slots));
        format!("{} at {}{}: {state}", self.kind, self.place, if self.trusted { t!("remote-trusted") } else { "" })
    }
}
