//! A job: what the agent does about one request.

use std::{collections::BTreeSet, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use super::{
    ConversationId, Fault, FaultKind, Grants, Host, JobId, LessonId, Name, PageOptions, Proposal, Usage, text,
};

word_enum! {
    JobStatus, "a job's status" {
        Running = "running", Waiting = "waiting", Paused = "paused", Ok = "ok", Failed = "failed", Cancelled = "cancelled"
    }
}

impl JobStatus {
    pub fn is_over(self) -> bool {
        matches!(self, Self::Ok | Self::Failed | Self::Cancelled)
    }
}

word_enum! {
    /// Whether a job is split among several agents at its start.
    Mode, "a mode" { Single = "single", Auto = "auto", Swarm = "swarm" }
}

/// What the user wants of a job that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobControl {
    GoOn,
    Pause,
    TakeOver,
}

/// What a request can say of a job, and not of a task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobSettings {
    pub mode: Option<Mode>,
    pub columns: Vec<String>,
    /// Where its rows are written.
    pub out: Option<PathBuf>,
    /// It opens any public site without asking.
    pub all_sites: bool,
    /// It is done for the sake of the task that is made of it.
    pub then_task: bool,
}

impl JobSettings {
    pub const SOURCE: &str = "source";

    pub fn set_out(&mut self, file: Option<PathBuf>) -> Result<(), Fault> {
        let kind = file.as_ref().and_then(|file| file.extension()).map(|kind| kind.to_ascii_lowercase());
        if kind.is_some_and(|kind| !["csv", "json", "jsonl"].iter().any(|known| kind == *known)) {
            return Err(Fault::usage("--out writes .csv, .json or .jsonl. Give one of those."));
        }
        self.out = file;
        Ok(())
    }

    pub fn set_columns(&mut self, list: &str) -> Result<(), Fault> {
        let columns: Vec<String> = list.split(',').map(|name| name.trim().to_owned()).collect();
        let distinct: BTreeSet<String> = columns.iter().map(|name| name.to_lowercase()).collect();
        if distinct.len() < columns.len() || distinct.contains("") || distinct.contains(Self::SOURCE) {
            return Err(Fault::usage("Give distinct columns, like name,price. errand adds the column source itself."));
        }
        self.columns = columns;
        Ok(())
    }
}

pub type Row = Map<String, Value>;

/// What model calls have used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub tokens: u64,
    /// None when a model's price is unknown.
    pub cost_usd: Option<f64>,
}

impl Spent {
    pub fn in_brief(self) -> String {
        self.cost_usd
            .filter(|cost| *cost > 0.0)
            .map_or_else(|| format!("{:.1}k", self.tokens as f64 / 1000.0), |cost| format!("${cost:.3}"))
    }
}

impl Default for Spent {
    fn default() -> Self {
        Self { tokens: 0, cost_usd: Some(0.0) }
    }
}

impl std::iter::Sum for Spent {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            tokens: a.tokens + b.tokens,
            cost_usd: a.cost_usd.zip(b.cost_usd).map(|(a, b)| a + b),
        })
    }
}

impl From<&Usage> for Spent {
    fn from(usage: &Usage) -> Self {
        Self { tokens: usage.tokens(), cost_usd: usage.cost_usd }
    }
}

impl std::fmt::Display for Spent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let cost = self.cost_usd.filter(|cost| *cost > 0.0).map(|cost| format!(", ${cost:.4}"));
        write!(f, "{} tokens{}", self.tokens, cost.unwrap_or_default())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub conversation: ConversationId,
    /// The job whose node it is.
    pub parent: Option<JobId>,
    /// The task that it is a run of.
    pub task: Option<Name>,
    pub title: String,
    /// The user's words, or those of the parent's agent.
    pub goal: String,
    /// What else it is told at its start: a skill's instructions, or the results of other nodes.
    pub instructions: Option<String>,
    pub grants: Grants,
    pub options: PageOptions,
    #[serde(flatten)]
    pub settings: JobSettings,
    /// The user's time zone.
    pub zone: String,
    pub started_at: Timestamp,
    #[serde(flatten)]
    pub progress: Progress,
}

/// All of a job that changes while it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub status: JobStatus,
    /// Where it is, or is to begin.
    pub page: Option<Url>,
    pub steps: u32,
    /// With that of its nodes.
    #[serde(flatten)]
    pub spent: Spent,
    pub nodes: Vec<Node>,
    /// The lessons that it has been told.
    pub recalled: BTreeSet<LessonId>,
    /// Markdown.
    pub answer: String,
    pub sources: Vec<Url>,
    pub rows: Vec<Row>,
    pub error: Option<Fault>,
    /// The last task that it has proposed.
    pub proposal: Option<Box<Proposal>>,
}

impl Default for Progress {
    fn default() -> Self {
        let (page, steps, spent, nodes, recalled, answer, sources, rows, error, proposal) = Default::default();
        Self { status: JobStatus::Running, page, steps, spent, nodes, recalled, answer, sources, rows, error, proposal }
    }
}

impl Progress {
    pub fn end(&mut self, error: Option<Fault>) {
        self.status = match &error {
            None => JobStatus::Ok,
            Some(fault) if fault.kind == FaultKind::Cancelled => JobStatus::Cancelled,
            Some(_) => JobStatus::Failed,
        };
        self.error = error;
    }

    pub fn apply_control(&mut self, control: JobControl) {
        if matches!(self.status, JobStatus::Running | JobStatus::Paused) {
            self.status = if control == JobControl::Pause { JobStatus::Paused } else { JobStatus::Running };
        }
    }

    pub fn in_words(&self) -> String {
        format!("{}, step {}, {}", self.status, self.steps, self.spent)
    }

    /// Its answer and its sources, in Markdown.
    pub fn report(&self) -> String {
        let sources: String = self.sources.iter().map(|url| format!("\n- <{url}>")).collect();
        format!("{}{}{sources}", self.answer, if sources.is_empty() { "" } else { "\n\nSources:" }).trim().into()
    }

    /// The start of its table in Markdown, if it has rows.
    pub fn table(&self) -> Option<String> {
        const MOST_SHOWN: usize = 20;
        let columns: Vec<&String> = self.rows.first()?.keys().filter(|name| *name != JobSettings::SOURCE).collect();
        let escape = |c: char| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c]);
        let cell = |words: &str| text::shorten(&text::one_line(words), 80).chars().flat_map(escape).collect::<String>();
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let value = |value: &Value| if value.is_null() { String::new() } else { cell(&text::value_in_words(value)) };
        let row = |row: &Row| line(columns.iter().map(|name| row.get(*name).map(value).unwrap_or_default()).collect());
        let header = line(columns.iter().map(|name| cell(name)).collect()) + &line(vec!["---".into(); columns.len()]);
        let title = if self.status == JobStatus::Ok { "The table has" } else { "**The table is partial.** It has" };
        let rows: String = self.rows.iter().take(MOST_SHOWN).map(row).collect();
        let cut =
            if self.rows.len() > MOST_SHOWN { format!("; these are the first {MOST_SHOWN}") } else { String::new() };
        Some(format!("{title} {}{cut}.\n\n{header}{rows}", text::count(self.rows.len(), "row")))
    }

    /// The same as the report, and then what went wrong.
    pub fn ending(&self) -> String {
        format!("{}\n\n{}", self.report(), text::list(&self.error)).trim().into()
    }
}

/// A part of a job, for an agent of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub id: String,
    pub title: String,
    pub goal: String,
    pub depends_on: Vec<String>,
    /// The step that spawned it.
    pub step: u32,
    pub state: NodeState,
    /// Once it has started.
    pub job: Option<JobId>,
}

word_enum! {
    NodeState, "a node's state" {
        Queued = "queued", Running = "running", Ok = "ok", Failed = "failed", Skipped = "skipped"
    }
}

/// The user's lasting word on a site that the agent asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SiteRule {
    pub host: Host,
    /// None for never.
    pub allowed_until: Option<Timestamp>,
}

impl SiteRule {
    pub fn in_words(&self) -> String {
        self.allowed_until.map_or("never".into(), |until| format!("allowed until {}", until.strftime("%Y-%m-%d")))
    }
}
