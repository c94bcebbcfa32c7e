//! The larger parts of commands and replies.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use crate::{
    domain::*,
    language::stored,
    policy::task::timetable::{Calendar, next_times},
};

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
    pub task_options: TaskOptions,
    pub inputs: Inputs,
    pub rows: Vec<Inputs>,
    /// Which of a recipe's choices to take, from 1.
    pub pick: Option<usize>,
    /// The model is to write the script, even where a recipe fits.
    #[serde(default)]
    pub use_model: bool,
    /// The task that the request is a change to.
    pub revises: Option<String>,
    /// It replaces `url`.
    pub from_page: Option<super::FromPage>,
    /// The job that is to become a task. The request then adds to its goal.
    pub from_job: Option<JobId>,
    /// For a request that the agent carries out.
    pub job: JobSettings,
    pub conversation: Option<ConversationId>,
    /// The user's time zone.
    pub zone: String,
}

impl Brief {
    /// Whether it sets anything that only a task has.
    pub fn has_task_settings(&self) -> bool {
        let task_options = !self.task_options.settings().is_empty();
        task_options
            || self.name.is_some()
            || self.schedule.is_some()
            || !self.inputs.is_empty()
            || !self.rows.is_empty()
    }

    /// A trial takes the first row.
    pub fn trial_inputs(&self) -> Inputs {
        self.inputs.clone().into_iter().chain(self.rows.first().cloned().unwrap_or_default()).collect()
    }
}

/// What came of a request for one of several pages.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BatchRow {
    pub url: Url,
    pub proposal: Result<Proposal, Fault>,
}

impl BatchRow {
    /// The proposal, if it can be saved without a closer look.
    pub fn ready(&self) -> Option<&Proposal> {
        self.proposal
            .as_ref()
            .ok()
            .filter(|proposal| proposal.asked.is_empty() && !matches!(proposal.trial, Trial::Failed { .. }))
    }

    /// What the tasks of a batch may do, and when. Each thing is said once.
    pub fn facts(rows: &[Self]) -> Vec<Fact> {
        let mut facts = Vec::new();
        for fact in rows.iter().filter_map(Self::ready).flat_map(Proposal::facts) {
            let is_shared = [msg!("fact-written-by"), msg!("fact-may-do"), msg!("fact-schedule"), msg!("fact-options")]
                .contains(&fact.0)
                || fact.0 == msg!("fact-next") && facts.iter().all(|(label, _)| *label != msg!("fact-next"));
            if is_shared && !facts.contains(&fact) {
                facts.push(fact);
            }
        }
        facts
    }

    /// Its name, page, state and result.
    pub fn cells(&self) -> [String; 4] {
        let (name, said) = match &self.proposal {
            Ok(proposal) => (
                proposal.name.to_string(),
                match &proposal.trial {
                    _ if !proposal.asked.is_empty() => {
                        t!("batch-needs", grants = text::localized_list(proposal.asked.iter().map(Grant::flag)))
                    }
                    Trial::Ok { result, .. } => result_text::summary(result),
                    Trial::Waiting { reason } => t!("batch-not-tried", reason = stored(reason)),
                    Trial::Failed { error } => error.located(),
                    Trial::Needless => String::new(),
                },
            ),
            Err(fault) => ("-".into(), fault.message.clone()),
        };
        [
            name,
            self.url.to_string(),
            if self.ready().is_some() { t!("batch-ready") } else { t!("batch-left-out") }.into(),
            said,
        ]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ImportReport {
    pub imported: Vec<TaskView>,
    /// They are here already.
    pub skipped: Vec<Name>,
    /// What did not carry over.
    pub notes: Vec<String>,
    /// The watches that only read their own pages, each with the digest that approves it.
    #[serde(default)]
    pub plain_watches: Vec<(Name, String)>,
}

impl ImportReport {
    pub fn in_words(&self) -> String {
        // The names of many would push the notes off the screen.
        const MOST_NAMED: usize = 10;
        let named = |names: &[Name]| {
            if names.len() > MOST_NAMED { t!("count-tasks", count = names.len()) } else { text::localized_list(names) }
        };
        let imported: Vec<Name> = self.imported.iter().map(|view| view.task.name.clone()).collect();
        let mut lines: Vec<String> = self.notes.iter().map(|note| t!("import-note", note)).collect();
        if !imported.is_empty() {
            lines.push(t!("import-imported", names = named(&imported), count = imported.len()));
        }
        if !self.skipped.is_empty() {
            lines.push(t!("import-skipped", names = named(&self.skipped), count = self.skipped.len()));
        }
        if lines.is_empty() { t!("import-empty").into() } else { lines.join("\n") }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RowState {
    pub inputs: Inputs,
    pub state: Map<String, Value>,
    pub baseline: Value,
}

impl RowState {
    pub fn facts(&self) -> Vec<Fact> {
        let row = (!self.inputs.is_empty()).then(|| (msg!("fact-row"), table::row_label(&self.inputs)));
        let own = [
            (msg!("fact-state"), format!("{:#}", Value::from(self.state.clone()))),
            (msg!("fact-baseline"), format!("{:#}", self.baseline)),
        ];
        row.into_iter().chain(own).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChannelView {
    pub name: Name,
    pub kind: String,
    pub destination: String,
    /// It gets the alerts only of tasks and tags that name it.
    #[serde(default)]
    pub is_opt_in: bool,
    /// Alerts that it has yet to take.
    pub waiting: usize,
    pub error: Option<String>,
}

impl ChannelView {
    pub fn new(name: Name, kind: &str, destination: String) -> Self {
        Self { name, kind: kind.into(), destination, is_opt_in: false, waiting: 0, error: None }
    }

    pub fn backlog(&self) -> String {
        if self.waiting == 0 {
            String::new()
        } else {
            t!("row-backlog", count = self.waiting, error = text::list(&self.error))
        }
    }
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub running: bool,
    pub pid: u32,
    pub version: String,
    /// It is a service, and does not exit when idle.
    #[serde(default)]
    pub stays: bool,
    /// config.toml has an error, and the last good config is in use.
    #[serde(default)]
    pub has_config_error: bool,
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
    /// It has a run that is queued or running.
    pub running: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<String>,
    pub has_repair: bool,
    /// The latest of a numeric result, oldest first.
    #[serde(default)]
    pub trend: Vec<f64>,
    pub last_run: Option<Run>,
    #[serde(default)]
    pub last_change: Option<LastChange>,
}

/// What a table shows of a task. The store keeps these ready, so that ten thousand are listed in one short read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskLine {
    pub id: TaskId,
    pub name: String,
    pub state: String,
    pub schedule: String,
    pub due: Option<Timestamp>,
    pub summary: String,
    pub tags: Vec<Name>,
    #[serde(default)]
    pub changed_at: Option<Timestamp>,
}

impl TaskView {
    pub fn line(&self) -> TaskLine {
        TaskLine {
            id: self.task.id,
            name: self.task.name.to_string(),
            state: self.state(),
            schedule: self.task.schedule.to_string(),
            due: self.task.plan.due(),
            summary: text::shorten(&text::one_line(&self.summary()), 100),
            changed_at: self.last_change.as_ref().map(|change| change.at),
            tags: self.task.task_options.tags.iter().cloned().collect(),
        }
    }

    pub fn state(&self) -> String {
        match &self.last_run {
            _ if self.waiting_for.is_some() => "waiting".into(),
            _ if self.running => "running".into(),
            _ if self.task.approval.is_empty() => "unapproved".into(),
            _ if self.has_repair => "repair waits".into(),
            Some(run) if !self.task.enabled && run.acted && run.status == RunStatus::Interrupted => run.state(),
            _ if !self.task.enabled => "disabled".into(),
            _ if self.task.plan.retry_at.is_some() => "retrying".into(),
            Some(run) => run.state(),
            None => "new".into(),
        }
    }

    /// Its error, or else its last change, or else its result.
    pub fn summary(&self) -> String {
        let change = self.last_change.as_ref().filter(|_| self.trouble().is_none());
        change
            .map(|change| change.summary.clone())
            .or_else(|| self.last_run.as_ref().map(Run::summary))
            .unwrap_or_default()
    }

    pub fn awaits_approval(&self) -> bool {
        self.task.approval.is_empty() || self.has_repair
    }

    /// The error of its last run.
    pub fn trouble(&self) -> Option<&Fault> {
        self.last_run.as_ref()?.error.as_ref()
    }

    /// What would unblock it, unless that has been granted since.
    pub fn wanted_grant(&self) -> Option<&Grant> {
        self.trouble()?.grant.as_ref().filter(|grant| !self.task.grants.flags().contains(&grant.flag()))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskDetail {
    #[serde(flatten)]
    pub view: TaskView,
    pub script: Version,
    pub state: Map<String, Value>,
    pub repair: Option<Repair>,
    /// What it has learned to be noise, each as a phrase.
    #[serde(default)]
    pub ignored: Vec<String>,
    /// Newest first.
    #[serde(default)]
    pub recent_changes: Vec<KeptResult>,
}

impl TaskDetail {
    /// The command that approves it exactly as it is shown here.
    pub fn approval(&self) -> super::request::Approve {
        let (source, asked) = self
            .repair
            .as_ref()
            .map_or((&self.script.source, &[][..]), |repair| (&repair.script.source, &repair.asked));
        let task = Task { grants: self.view.task.grants.with(asked), ..self.view.task.clone() };
        super::request::Approve { task: task.name.to_string(), seen: task.digest(source) }
    }

    /// Its facts as labelled rows, for either front end.
    pub fn facts(&self, now: Timestamp, zone: &TimeZone) -> Vec<Fact> {
        let (task, last_run) = (&self.view.task, self.view.last_run.as_ref());
        let state =
            Some(&self.state).filter(|state| !state.is_empty()).map(|state| Value::from(state.clone()).to_string());
        let mut rows = vec![
            (
                msg!("fact-last-run"),
                text::list(last_run.map(|run| {
                    t!(
                        "detail-last-run",
                        state = stored(&run.state()),
                        when = text::relative(run.started_at, now),
                        summary = run.summary()
                    )
                })),
            ),
            (
                msg!("fact-waiting"),
                text::list(self.view.waiting_for.as_ref().map(|what| t!("detail-waiting-for", what))),
            ),
            (msg!("fact-flagged"), text::list(last_run.and_then(|run| run.flag.as_ref()))),
            (msg!("fact-fetched"), text::list(last_run.and_then(Run::fetch_in_words))),
            (msg!("fact-request"), task.request.clone().unwrap_or_default()),
            (msg!("fact-page"), task.url.to_string()),
            (
                msg!("fact-schedule"),
                if task.enabled {
                    task.schedule.in_words()
                } else {
                    t!("detail-disabled", schedule = task.schedule.in_words())
                },
            ),
            (msg!("fact-retry"), text::list(task.plan.retry_at.map(|time| text::relative(time, now)))),
            (msg!("fact-next"), next_times(Calendar::of(task), task.plan.next_run, zone)),
            (msg!("fact-may-do"), task.task_options.powers(&self.script.abilities, &task.url, &task.grants)),
            (msg!("fact-grants"), task.grants.flags().join(" ")),
            (msg!("fact-options"), task.task_options.settings()),
            (
                msg!("fact-ignores"),
                self.ignored.iter().map(|noise| t!("detail-keep-noise-undoes", noise)).collect::<Vec<_>>().join("\n"),
            ),
            (msg!("fact-browser"), text::settings(task.options.fields())),
            (msg!("fact-inputs"), text::list(task.inputs.iter().map(|(key, value)| format!("{key}={value}")))),
            (
                msg!("fact-rows"),
                text::list(task.rows.first().map(|first| {
                    t!("detail-rows", count = task.rows.len(), columns = text::localized_list(first.keys()))
                })),
            ),
            (msg!("fact-state"), text::shorten(&state.unwrap_or_default(), 300)),
            (msg!("fact-script"), t!("detail-version", number = self.script.number, origin = self.script.origin())),
        ];
        if let Some(Repair { script, asked, .. }) = &self.repair {
            rows.push((msg!("fact-repair"), t!("detail-waits-for-your", origin = script.origin())));
            let sentences = task.task_options.sentences(&script.abilities, &task.url, &task.grants.with(asked));
            rows.push((msg!("fact-it-may-do"), sentences.join(" ")));
            rows.extend(asked.iter().map(|grant| (msg!("fact-model-asks"), grant.flag())));
        }
        rows.extend(self.script.reviews.iter().map(|review| (msg!("fact-review"), review.in_words())));
        if self.script.author == Author::Import && self.script.reviews.is_empty() {
            rows.push((msg!("fact-review"), t!("detail-unreviewed-with-model").into()));
        }
        rows.retain(|(_, value)| !value.is_empty());
        rows
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SettingsView {
    pub file: PathBuf,
    /// What the file holds.
    #[serde(default)]
    pub text: String,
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
