//! A script that waits for the user's word.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::{Abilities, Author, Fault, Grant, Grants, Name, PageOptions, ProposalId, Review, Schedule};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub id: ProposalId,
    pub name: Name,
    pub request: String,
    pub url: Url,
    pub source: String,
    pub author: Author,
    pub abilities: Abilities,
    /// What the user granted.
    pub grants: Grants,
    /// What only the model asked for.
    pub asked: Vec<Grant>,
    pub schedule: Schedule,
    pub options: PageOptions,
    pub reviews: Vec<Review>,
    /// What the recipe picked, and what the scanner flagged.
    pub notes: Vec<String>,
    pub trial: Trial,
    pub tokens: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Trial {
    /// Trying it could have effects, so the user is asked first.
    Waiting {
        reason: String,
    },
    Ok {
        result: Value,
        messages: Vec<String>,
    },
    Failed {
        error: Fault,
    },
}

impl Proposal {
    /// Everything that accepting it grants.
    pub fn all_grants(&self) -> Grants {
        let mut grants = self.grants.clone();
        self.asked.iter().cloned().for_each(|grant| grants.add(grant));
        grants
    }

    /// Why it may not be tried without asking.
    pub fn reason_to_ask(&self) -> Option<String> {
        if self.abilities.acts() {
            Some("it acts on the site, for real".into())
        } else if !self.asked.is_empty() {
            Some(format!("the model asks for {}", super::text::list(self.asked.iter().map(Grant::flag))))
        } else if self.grants.login.is_some() || !self.abilities.secrets.is_empty() {
            Some("it uses a login or a secret".into())
        } else if self.grants.workspace.is_some() {
            Some("it can write to your workspace".into())
        } else {
            None
        }
    }

    /// Its facts as labelled rows, for either front end.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let mut rows = vec![("Name", self.name.to_string()), ("Page", self.url.to_string())];
        rows.push(("Written by", self.author.to_string()));
        rows.extend(self.reviews.iter().map(|review| ("Review", review.to_string())));
        rows.extend(self.notes.iter().map(|note| ("Note", note.clone())));
        rows.push(("May do", self.abilities.in_words(&self.url, &self.all_grants()).join(" ")));
        rows.extend(self.asked.iter().map(|grant| ("Model asks", grant.flag())));
        rows.push(("Schedule", self.schedule.to_string()));
        match &self.trial {
            Trial::Waiting { reason } => rows.push(("Trial", format!("not tried yet, because {reason}"))),
            Trial::Failed { error } => rows.push(("Trial", format!("failed: {}", error.located()))),
            Trial::Ok { result, messages } => {
                rows.push(("Trial", format!("ok: {}", super::text::value_in_words(result))));
                rows.extend(messages.iter().map(|message| ("Would say", message.clone())));
            }
        }
        rows
    }
}
