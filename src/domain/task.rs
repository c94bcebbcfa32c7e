//! A stored chore: its address, grants and schedule.

use std::{collections::BTreeMap, fmt, str::FromStr};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use url::Url;

use super::{ConversationId, Fault, Grants, PageOptions, Schedule, TaskId, TaskOptions};

pub type Inputs = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub name: Name,
    /// The words that it was made from.
    pub request: Option<String>,
    pub url: Url,
    pub grants: Grants,
    pub schedule: Schedule,
    pub options: PageOptions,
    #[serde(default, rename = "habits")]
    pub task_options: TaskOptions,
    pub inputs: Inputs,
    /// The script runs once for each, on top of `inputs`.
    #[serde(default)]
    pub rows: Vec<Inputs>,
    pub enabled: bool,
    pub version: u32,
    /// A digest of the script, address and grants that the user approved. An import has none at first.
    pub approval: String,
    pub created_at: Timestamp,
    /// The one that made it, where its alerts are repeated.
    #[serde(default)]
    pub conversation: Option<ConversationId>,
    #[serde(flatten)]
    pub plan: Plan,
}

/// The times that a task waits for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub next_run: Option<Timestamp>,
    /// `next_run` before its jitter, so that the rhythm is kept.
    pub slot: Option<Timestamp>,
    pub retry_at: Option<Timestamp>,
    /// The end of the period in which it has succeeded.
    pub rests_until: Option<Timestamp>,
    /// `next_run` has been brought forward, to take an imported watch's baseline.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_baseline: bool,
}

impl Plan {
    pub fn due(&self) -> Option<Timestamp> {
        self.next_run.into_iter().chain(self.retry_at).min()
    }
}

impl Task {
    pub fn new(id: TaskId, name: Name, url: Url, now: Timestamp) -> Self {
        Self {
            id,
            name,
            request: None,
            url,
            grants: Grants::default(),
            schedule: Schedule::Manual,
            options: PageOptions::default(),
            task_options: TaskOptions::default(),
            inputs: Inputs::new(),
            rows: Vec::new(),
            enabled: true,
            version: 1,
            approval: String::new(),
            created_at: now,
            conversation: None,
            plan: Plan::default(),
        }
    }

    /// A task without rows has one that is empty.
    pub fn each_row(&self) -> Vec<Inputs> {
        if self.rows.is_empty() { vec![Inputs::new()] } else { self.rows.clone() }
    }

    pub fn approve(&mut self, source: &str) {
        self.approval = self.digest(source);
    }

    /// Nothing runs until the user has looked at it.
    pub fn suspend(&mut self) {
        (self.approval, self.enabled, self.plan) = (String::new(), false, Plan::default());
    }

    pub fn require_approval(&self, source: &str) -> Result<(), Fault> {
        let why = format!(
            "You have not approved this script with these grants. Review them with `errand approve {}`.",
            self.name
        );
        if self.approval == self.digest(source) { Ok(()) } else { Err(super::FaultKind::Approval.because(why)) }
    }

    /// Spelled out field by field, so that a grant added in a later version keeps old approvals valid.
    pub fn digest(&self, source: &str) -> String {
        let Grants { hosts, paths, secrets, login, workspace } = &self.grants;
        let workspace = workspace.as_ref().map(|folder| folder.to_string_lossy());
        let bound = serde_json::json!([source, self.url, hosts, paths, secrets, login, workspace]);
        super::text::checksum(&bound.to_string())
    }
}

/// The name of a task, secret, login or model: safe in a key, a file name and a shell.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Name(String);

impl Name {
    const LONGEST: usize = 64;

    /// Makes a name from any words, such as a page's title.
    pub fn from_words(words: &str) -> Self {
        let lower = words.to_lowercase();
        let parts: Vec<_> =
            lower.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()).take(5).collect();
        let name: String = parts.join("-").chars().take(40).collect();
        Self(if name.is_empty() { "task".into() } else { name.trim_end_matches('-').into() })
    }

    pub fn of_site(url: &Url) -> Self {
        let host = url.host_str().unwrap_or_default();
        host.parse().unwrap_or_else(|_| Self::from_words(host))
    }

    pub fn numbered(&self, number: usize) -> Self {
        Self(format!("{}-{number}", self.0.chars().take(Self::LONGEST - 8).collect::<String>()))
    }

    /// Itself, or else its first numbered form that `fits`.
    pub fn first_that(&self, fits: impl Fn(&Self) -> bool) -> Self {
        std::iter::once(self.clone())
            .chain((2..).map(|number| self.numbered(number)))
            .find(fits)
            .unwrap_or_else(|| self.clone())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        let fits = text.starts_with(char::is_alphanumeric)
            && text.chars().count() <= Self::LONGEST
            && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'));
        if fits {
            return Ok(Self(text.into()));
        }
        Err(Fault::usage(format!(
            "{:?} cannot be a name. Use up to {} letters, digits, dots, dashes and underscores, like {}.",
            super::text::shorten(text, 80),
            Self::LONGEST,
            Self::from_words(text)
        )))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

string_form!(Name);
