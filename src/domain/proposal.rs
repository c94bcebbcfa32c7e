//! A script that awaits the user's approval.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::{
    Abilities, Author, Fault, Grant, Grants, Name, PageOptions, ProposalId, Review, Schedule, TaskId, TaskOptions,
};
use crate::language::{Message, stored};

/// A labelled row of a description.
pub type Fact = (Message, String);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub id: ProposalId,
    pub name: Name,
    pub request: String,
    pub url: Url,
    pub source: String,
    /// For a revision, how `source` differs from the script that it began with.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diff: String,
    pub author: Author,
    pub abilities: Abilities,
    /// What the user granted.
    pub grants: Grants,
    /// What only the model asked for.
    pub asked: Vec<Grant>,
    pub schedule: Schedule,
    /// Its next three times, in words.
    pub upcoming: String,
    pub options: PageOptions,
    #[serde(rename = "habits")]
    pub task_options: TaskOptions,
    /// The task that it changes, if it is not a new one.
    pub revises: Option<TaskId>,
    /// What a reader read in its trial, as a phrase.
    #[serde(default)]
    pub reads: String,
    /// What the reader could read. Its own pick is the first.
    pub choices: Vec<String>,
    /// A recipe wrote it, and a model could instead.
    #[serde(default)]
    pub offers_model: bool,
    pub reviews: Vec<Review>,
    /// What the user should know of it, such as what the scanner flagged.
    pub notes: Vec<String>,
    /// It is made of a job that bought, sent or deleted. Only a person can have it tried.
    #[serde(default)]
    pub repeats_a_deed: bool,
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
    /// It changes a task, but not its script.
    Needless,
}

impl Proposal {
    /// The answer that has a model write the script in place of the recipe.
    pub const USE_MODEL: &str = "use the model";

    /// Any other words say what to change.
    pub fn is_accepted_by(answer: &str) -> bool {
        ["y", "yes", "save", "是", "好", "保存"].contains(&answer.trim().to_lowercase().as_str())
    }

    /// Everything that accepting it grants.
    pub fn all_grants(&self) -> Grants {
        self.grants.with(&self.asked)
    }

    /// Why it may not be tried without asking.
    pub fn reason_to_ask(&self) -> Option<String> {
        if self.repeats_a_deed {
            Some("it would buy, send or delete again".into())
        } else if self.abilities.acts() {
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
    pub fn facts(&self) -> Vec<Fact> {
        let mut rows = vec![(msg!("fact-name"), self.name.to_string()), (msg!("fact-page"), self.url.to_string())];
        rows.push((msg!("fact-written-by"), self.author.in_words()));
        rows.extend(self.reviews.iter().map(|review| (msg!("fact-review"), review.in_words())));
        rows.push((msg!("fact-reads"), self.reads.clone()));
        rows.extend(self.notes.iter().map(|note| (msg!("fact-note"), note.clone())));
        if self.choices.len() > 1 {
            let numbered = (1..).zip(&self.choices).map(|(number, choice)| format!("{number}. {choice}"));
            rows.push((msg!("fact-or-pick"), numbered.collect::<Vec<_>>().join("\n")));
        }
        if self.offers_model {
            rows.push((msg!("fact-or"), t!("proposal-say-have-write", answer = Self::USE_MODEL)));
        }
        rows.push((msg!("fact-may-do"), self.task_options.powers(&self.abilities, &self.url, &self.all_grants())));
        rows.extend(self.asked.iter().map(|grant| (msg!("fact-model-asks"), grant.flag())));
        rows.push((msg!("fact-schedule"), self.schedule.in_words()));
        rows.push((msg!("fact-next"), self.upcoming.clone()));
        rows.push((msg!("fact-options"), self.task_options.settings()));
        match &self.trial {
            Trial::Waiting { reason } => {
                rows.push((msg!("fact-trial"), t!("proposal-not-tried-yet", reason = stored(reason))))
            }
            Trial::Needless => {}
            Trial::Failed { error } => {
                rows.push((msg!("fact-trial-failed"), t!("proposal-failed", error = error.located())))
            }
            Trial::Ok { result, messages } => {
                rows.push((
                    msg!("fact-trial-ok"),
                    t!("proposal-ok", result = super::text::shorten(&super::text::value_in_words(result), 600)),
                ));
                rows.extend(messages.iter().map(|message| (msg!("fact-would-say"), message.clone())));
            }
        }
        if self.revises.is_none() && self.schedule != Schedule::Manual && matches!(self.trial, Trial::Ok { .. }) {
            rows.push((msg!("fact-baseline"), t!("proposal-set-by-first").into()));
        }
        rows.retain(|(_, value)| !value.is_empty());
        rows
    }
}
