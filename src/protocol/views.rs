//! The larger parts of commands and replies.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use crate::domain::*;

/// Where a script starts, what it may reach, and how its browser behaves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageSpec {
    pub url: Url,
    pub grants: Grants,
    pub options: PageOptions,
}

/// A chore in plain words. What is left out is taken from the words, or proposed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub request: String,
    pub url: Option<Url>,
    pub name: Option<Name>,
    pub grants: Grants,
    pub options: PageOptions,
    pub schedule: Option<Schedule>,
    /// The user's time zone.
    pub zone: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Amendment {
    /// The user agrees to a trial.
    Try,
    /// What to change, in words.
    Revise(String),
    /// The user's own edit of the script.
    Source(String),
    Grant(Grant),
}

/// Only what is given changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskChange {
    pub name: Option<Name>,
    pub url: Option<Url>,
    pub source: Option<String>,
    pub schedule: Option<Schedule>,
    pub enabled: Option<bool>,
    pub options: Option<PageOptions>,
    /// Hosts, paths, secrets, a login or a workspace, as they are spelled when granted.
    pub revoke: Vec<String>,
    pub grant: Grants,
    pub inputs: Inputs,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub running: bool,
    pub pid: u32,
    pub version: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub name: String,
    pub health: Health,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    /// errand works without it.
    Note,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutlineView {
    pub url: String,
    pub title: String,
    pub outline: String,
    /// What the scanner masked or left out.
    pub flagged: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskView {
    #[serde(flatten)]
    pub task: Task,
    pub running: bool,
    pub last_run: Option<Run>,
}

impl TaskView {
    pub fn state(&self) -> String {
        match &self.last_run {
            _ if self.running => "running".into(),
            _ if self.task.approval.is_empty() => "unapproved".into(),
            _ if !self.task.enabled => "disabled".into(),
            Some(run) => run.status.to_string(),
            None => "new".into(),
        }
    }

    /// What would unblock it.
    pub fn wanted_grant(&self) -> Option<&Grant> {
        self.last_run.as_ref()?.error.as_ref()?.grant.as_ref()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskDetail {
    #[serde(flatten)]
    pub view: TaskView,
    pub script: Version,
    pub state: Map<String, Value>,
}

impl TaskDetail {
    /// The command that approves it exactly as it is shown here.
    pub fn approval(&self) -> super::Command {
        super::Command::Approve {
            task: self.view.task.name.to_string(),
            seen: self.view.task.digest(&self.script.source),
        }
    }

    /// Its facts as labelled rows, for either front end.
    pub fn facts(&self, now: Timestamp) -> Vec<(&'static str, String)> {
        let (task, last_run) = (&self.view.task, self.view.last_run.as_ref());
        let next = task.next_run.map(|next| format!(", next {}", text::relative(next, now))).unwrap_or_default();
        let options = task.options.fields().into_iter().filter(|(_, value)| !value.is_empty());
        let mut rows = vec![
            (
                "Last run",
                last_run
                    .map(|run| format!("{}, {}: {}", run.status, text::relative(run.started_at, now), run.summary()))
                    .unwrap_or_default(),
            ),
            ("Request", task.request.clone().unwrap_or_default()),
            ("Page", task.url.to_string()),
            ("Schedule", format!("{}{next}{}", task.schedule, if task.enabled { "" } else { " (disabled)" })),
            ("May do", self.script.abilities.in_words(&task.url, &task.grants).join(" ")),
            ("Grants", task.grants.flags().join(" ")),
            ("Options", text::list(options.map(|(name, value)| format!("{name} {}", text::one_line(&value))))),
            ("Inputs", text::list(task.inputs.iter().map(|(key, value)| format!("{key}={value}")))),
            (
                "State",
                if self.state.is_empty() {
                    String::new()
                } else {
                    text::shorten(&Value::from(self.state.clone()).to_string(), 300)
                },
            ),
            ("Script", format!("version {}, by {}", self.script.number, self.script.author)),
        ];
        rows.extend(self.script.reviews.iter().map(|review| ("Review", review.to_string())));
        if self.script.author == Author::Import && self.script.reviews.is_empty() {
            rows.push(("Review", "unreviewed; with a model configured, approving has it reviewed".into()));
        }
        rows.retain(|(_, value)| !value.is_empty());
        rows
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SettingsView {
    pub file: PathBuf,
    pub browser: Option<PathBuf>,
    pub desktop: bool,
    pub models: Vec<ModelView>,
    pub roles: BTreeMap<Purpose, Name>,
    /// `ERRAND_MODEL`, which goes before them all.
    pub model_from_environment: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelView {
    pub name: Name,
    #[serde(flatten)]
    pub config: ModelConfig,
    pub has_key: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SecretView {
    pub name: Name,
    pub site: Host,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoginView {
    pub name: Name,
    pub url: Url,
    pub cookies: usize,
    pub grants: Grants,
    /// Met while signing in, and not yet approved.
    pub proposed: Grants,
    pub refreshed_at: Timestamp,
}
