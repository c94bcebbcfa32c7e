//! A job: what the agent does about one request, step by step.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{ConversationId, Fault, Grants, JobId, PageOptions, Proposal, ToolCall, text};

word_enum! {
    JobStatus, "a job's status" {
        Running = "running", Waiting = "waiting", Ok = "ok", Failed = "failed", Cancelled = "cancelled"
    }
}

impl JobStatus {
    pub fn is_over(self) -> bool {
        matches!(self, Self::Ok | Self::Failed | Self::Cancelled)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub conversation: ConversationId,
    /// The user's words.
    pub goal: String,
    /// Those of a skill that the goal calls.
    pub instructions: Option<String>,
    pub url: Option<Url>,
    pub grants: Grants,
    pub options: PageOptions,
    /// The user's time zone.
    pub zone: String,
    pub status: JobStatus,
    /// Markdown.
    pub answer: String,
    pub error: Option<Fault>,
    /// The last task that it has proposed.
    pub proposal: Option<Box<Proposal>>,
    pub steps: u32,
    pub tokens: u64,
    /// None when a model's price is unknown.
    pub cost_usd: Option<f64>,
    pub started_at: Timestamp,
}

impl Job {
    pub fn title(&self) -> String {
        text::shorten(&text::one_line(&self.goal), 40)
    }

    /// Its answer, or why it has none.
    pub fn ending(&self) -> String {
        self.error.as_ref().map_or_else(|| self.answer.clone(), |fault| fault.message.clone())
    }

    pub fn spend_in_words(&self) -> String {
        let cost = self.cost_usd.filter(|cost| *cost > 0.0).map(|cost| format!(", ${cost:.4}"));
        format!("{} tokens{}", self.tokens, cost.unwrap_or_default())
    }
}

/// One answer of the model, and what came of the calls in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobStep {
    /// From 1.
    pub number: u32,
    pub at: Timestamp,
    /// What the user has said since the step before.
    pub heard: Vec<String>,
    pub thought: String,
    pub calls: Vec<StepCall>,
    /// Some providers want these back with the calls.
    pub signatures: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepCall {
    /// The provider's.
    pub id: String,
    #[serde(flatten)]
    pub call: ToolCall,
    pub state: CallState,
    pub output: String,
}

word_enum! {
    CallState, "a call's state" {
        Queued = "queued", Running = "running", Ok = "ok", Failed = "failed", Denied = "denied"
    }
}

impl CallState {
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }

    pub fn mark(self) -> char {
        match self {
            Self::Queued | Self::Running => '…',
            Self::Ok => '✓',
            Self::Failed => '✗',
            Self::Denied => '⊘',
        }
    }
}

impl JobStep {
    pub fn is_over(&self) -> bool {
        self.calls.iter().all(|call| call.state.is_over())
    }

    /// What the output of one of its calls goes by.
    pub fn handle(&self, at: usize) -> String {
        format!("{}.{}", self.number, at + 1)
    }

    /// With the start of each output alone, for a conversation to hold.
    pub fn abridged(&self) -> Self {
        const LINES: usize = 4;
        let abridge = |call: &StepCall| {
            let mut lines: Vec<String> = call.output.lines().take(LINES).map(|line| text::shorten(line, 200)).collect();
            let more = call.output.lines().count().saturating_sub(LINES);
            lines.extend((more > 0).then(|| format!("… {} more; /history shows all", text::count(more, "line"))));
            StepCall { output: lines.join("\n"), id: String::new(), call: call.call.clone(), state: call.state }
        };
        let (heard, thought) = (self.heard.clone(), self.thought.clone());
        Self { calls: self.calls.iter().map(abridge).collect(), signatures: Vec::new(), heard, thought, ..*self }
    }
}
