//! A stored chore: its address, grants, schedule and script versions.

use std::{collections::BTreeMap, fmt, str::FromStr};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use super::{Abilities, Fault, Grants, PageOptions, Schedule, TaskId};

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
    pub inputs: Inputs,
    pub enabled: bool,
    pub version: u32,
    /// A digest of the script, address and grants that the user approved. An import has none at first.
    pub approval: String,
    pub created_at: Timestamp,
    pub next_run: Option<Timestamp>,
}

impl Task {
    pub fn approve(&mut self, source: &str) {
        self.approval = self.digest(source);
    }

    pub fn require_approval(&self, source: &str) -> Result<(), Fault> {
        let why = format!(
            "You have not approved this script with these grants. Look them over with `errand approve {}`.",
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

    pub fn plan_next_run(&mut self, now: Timestamp) {
        self.next_run = self.schedule.next_after(now).filter(|_| self.enabled);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub number: u32,
    pub source: String,
    pub author: Author,
    pub abilities: Abilities,
    pub reviews: Vec<Review>,
    /// A locator that matches several elements takes the first, as it did in Cohand.
    #[serde(default)]
    pub first_match: bool,
    pub created_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "name", rename_all = "snake_case")]
pub enum Author {
    User,
    Recipe(String),
    Model(String),
    Import,
}

impl fmt::Display for Author {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User => f.write_str("you (needs no review)"),
            Self::Recipe(name) => write!(f, "the built-in {name} recipe, with no model (needs no review)"),
            Self::Import => f.write_str("someone else: it was imported"),
            Self::Model(name) => write!(f, "the model {name}"),
        }
    }
}

/// One model's approval of a script.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub subject: String,
    pub model: String,
    pub reason: String,
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} approved by {}: {}", self.subject, self.model, self.reason)
    }
}

/// What a task carries from one run to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub state: Map<String, Value>,
    /// The last good result. It is a list of one, since `null` is a result too.
    pub baseline: Option<[Value; 1]>,
    /// The user has been told of a failure, and not yet of a recovery.
    pub failing: bool,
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
