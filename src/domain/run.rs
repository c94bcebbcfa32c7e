//! One execution of a script.

use std::{fmt, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Fault, FaultKind, FetchedBy, Inputs, Name, Notice, Notification, RunId, Task, TaskId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub task: Option<Name>,
    pub task_id: Option<TaskId>,
    pub status: RunStatus,
    pub result: Value,
    pub changed: bool,
    pub healed: bool,
    pub notifications: Vec<Notification>,
    pub error: Option<Fault>,
    pub duration_ms: u64,
    pub tokens: u64,
    pub started_at: Timestamp,
    pub trigger: Trigger,
    pub version: Option<u32>,
    /// It clicked, typed or the like, so repeating it may do something twice.
    pub acted: bool,
    /// Downloads, and the screenshot and outline of a failure.
    pub files: Vec<PathBuf>,
    /// A run with rows is by HTTP only if all of them are.
    #[serde(default = "in_browser")]
    pub fetched_by: FetchedBy,
    /// Why it went that way.
    #[serde(default)]
    pub fetch_reason: String,
    /// Why the user was or was not notified.
    #[serde(default)]
    pub reason: String,
    /// How the result differs from the baseline.
    #[serde(default)]
    pub changes: Vec<String>,
    /// What is amiss with the result of a run that succeeded.
    #[serde(default)]
    pub flag: Option<String>,
    /// For a task with rows, how each went. `result` is then the list of their results.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<RowRun>,
    /// Given for this run alone. It then stands apart: it has no state or baseline, and leaves none.
    #[serde(default, skip_serializing_if = "Inputs::is_empty")]
    pub inputs: Inputs,
    /// What a queued run waits for, such as "a free slot".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<String>,
    /// The row that has begun to act and has not ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acting_row: Option<Inputs>,
}

fn in_browser() -> FetchedBy {
    FetchedBy::Browser
}

/// The rows that an interrupted run finished, which later runs skip until the rest are done.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FinishedRows {
    pub rows: Vec<Inputs>,
    /// Set once a later run has failed, so that a row that always fails cannot hold back the others for ever.
    pub expires_at: Option<Timestamp>,
}

/// A row that has ended. It is stored until its run ends, so that a crash does not forget it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RowRecord {
    pub row: RowRun,
    pub result: Value,
    pub files: Vec<PathBuf>,
    pub changes: Vec<String>,
    pub notices: Vec<Notice>,
    pub acted: bool,
    /// It has done its job, and is not to be repeated.
    pub is_done: bool,
    /// If it is to be tried again, how many retries it has had.
    pub retries: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowRun {
    pub inputs: Inputs,
    pub changed: bool,
    pub flag: Option<String>,
    pub error: Option<Fault>,
    pub reason: String,
}

impl Run {
    pub fn queued(id: RunId, trigger: Trigger, now: Timestamp) -> Self {
        Self {
            id,
            task: None,
            task_id: None,
            status: RunStatus::Queued,
            result: Value::Null,
            changed: false,
            healed: false,
            notifications: Vec::new(),
            error: None,
            duration_ms: 0,
            tokens: 0,
            started_at: now,
            trigger,
            version: None,
            acted: false,
            files: Vec::new(),
            fetched_by: FetchedBy::Browser,
            fetch_reason: String::new(),
            reason: String::new(),
            flag: None,
            changes: Vec::new(),
            rows: Vec::new(),
            inputs: Inputs::new(),
            waiting_for: None,
            acting_row: None,
        }
    }

    pub fn of_task(id: RunId, task: &Task, trigger: Trigger, now: Timestamp) -> Self {
        Self { task: Some(task.name.clone()), task_id: Some(task.id), ..Self::queued(id, trigger, now) }
    }

    pub fn fail(&mut self, fault: Fault) {
        self.status = match fault.kind {
            FaultKind::Syntax | FaultKind::Refused | FaultKind::Approval => RunStatus::Refused,
            FaultKind::Blocked => RunStatus::Blocked,
            FaultKind::Timeout => RunStatus::Timeout,
            FaultKind::Cancelled => RunStatus::Cancelled,
            FaultKind::Interrupted => RunStatus::Interrupted,
            _ => RunStatus::Failed,
        };
        self.error = Some(fault);
    }

    pub fn counts_as_last_run(&self) -> bool {
        self.status.is_over() && self.inputs.is_empty()
    }

    /// Its status, unless there is more to say in a word.
    pub fn state(&self) -> String {
        match self.status {
            RunStatus::Ok if self.flag.is_some() => "flagged".into(),
            RunStatus::Ok if self.healed => "mended".into(),
            status => status.to_string(),
        }
    }

    /// Which way it took, and why. None if that is not known.
    pub fn fetch_in_words(&self) -> Option<String> {
        let way = if self.fetched_by == FetchedBy::Http { msg!("run-over-http") } else { msg!("run-in-browser") };
        (!self.fetch_reason.is_empty()).then(|| way.with(&[("reason", &self.fetch_reason)]))
    }

    /// Its error or its result, for a list.
    pub fn summary(&self) -> String {
        match &self.error {
            Some(fault) => fault.located(),
            None if self.status.is_over() => super::result_text::summary(&self.result),
            None => self.waiting_for.as_ref().map(|what| t!("run-waiting-for", what)).unwrap_or_default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Queued,
    Running,
    Ok,
    Failed,
    Refused,
    Blocked,
    Timeout,
    Cancelled,
    Interrupted,
}

impl RunStatus {
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Manual,
    Schedule,
    Retry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogLine {
    /// Its place in the run's log, from 0.
    pub index: u32,
    /// Time since the run started.
    pub ms: u64,
    pub text: String,
}

impl fmt::Display for LogLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>3}.{:03}s {}", self.ms / 1000, self.ms % 1000, self.text)
    }
}
