//! A task's script, as it has been over time.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Abilities, Grant};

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
    /// errand made it, after the site had changed.
    #[serde(default)]
    pub mended: bool,
    /// How it came about, unless it was simply written.
    #[serde(default)]
    pub note: Option<String>,
    /// From the version before it.
    #[serde(default)]
    pub diff: String,
    pub created_at: Timestamp,
}

impl Version {
    pub const FOR_THE_AGENT: &str =
        "// The agent does this task afresh on each run, so there is no script.\nasync function run() {}\n";

    pub fn first(source: String, author: Author, abilities: Abilities, now: Timestamp) -> Self {
        Self {
            number: 1,
            source,
            author,
            abilities,
            reviews: Vec::new(),
            first_match: false,
            mended: false,
            note: None,
            diff: String::new(),
            created_at: now,
        }
    }

    pub fn succeeding(self, earlier: &Self) -> Self {
        Self { number: earlier.number + 1, diff: super::text::diff(&earlier.source, &self.source), ..self }
    }

    pub fn origin(&self) -> String {
        self.note.clone().unwrap_or_else(|| t!("author-by", author = self.author.in_words()))
    }
}

/// A mended script that may not be tried without approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repair {
    pub script: Version,
    /// What it needs beyond the task's grants.
    pub asked: Vec<Grant>,
    /// The fingerprints of the last good run, under the new locators.
    pub landmarks: super::Landmarks,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "name", rename_all = "snake_case")]
pub enum Author {
    User,
    Recipe(String),
    Model(String),
    Import,
    Recording,
}

impl Author {
    pub fn in_words(&self) -> String {
        match self {
            Self::User => t!("author-you-needs-no").into(),
            Self::Recipe(name) => t!("author-built-in-recipe", name),
            Self::Recording => t!("author-errand-from-what").into(),
            Self::Import => t!("author-someone-else-was").into(),
            Self::Model(name) => t!("author-model", name),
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

impl Review {
    pub fn in_words(&self) -> String {
        t!("author-approved-by", subject = self.subject, model = self.model, reason = self.reason)
    }
}
