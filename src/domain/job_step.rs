//! One answer of the agent's model, and what came of the calls in it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Row, ToolCall, text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobStep {
    /// From 1.
    pub number: u32,
    pub at: Timestamp,
    /// What the user has said since the step before.
    pub heard: Vec<String>,
    #[serde(default)]
    #[serde(rename = "stance")]
    pub step_mode: StepMode,
    /// The page that the model was shown.
    pub page: Option<Url>,
    #[serde(default)]
    pub outline: String,
    pub thought: String,
    pub calls: Vec<StepCall>,
    #[serde(flatten)]
    pub reasoning: Reasoning,
}

/// A model's hidden reasoning, which its provider wants back with the calls that it led to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reasoning {
    /// Gemini's thought signatures, or OpenAI's encrypted reasoning.
    pub signatures: Vec<String>,
    /// Anthropic's thinking blocks, or OpenRouter's `reasoning_details`.
    #[serde(default, rename = "reasoning_blocks", skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<serde_json::Value>,
    #[serde(default, rename = "reasoning_binding", skip_serializing_if = "Option::is_none")]
    pub binding: Option<Binding>,
}

/// The prompt that reasoning was written for, where the provider accepts it with no other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    /// The prompt's last message.
    pub message: String,
    pub digest: String,
}

/// What a step is asked for, given how the last ones went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepMode {
    #[default]
    Act,
    /// To split the job among several agents.
    Split,
    /// To recover with a screenshot.
    See,
    Replan,
    /// A limit is reached: to say what it has.
    Conclude,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepCall {
    /// The provider's.
    pub id: String,
    #[serde(flatten)]
    pub call: ToolCall,
    /// What the model wrote in the call's `note` argument, for the user and for its later steps.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub note: String,
    pub state: CallState,
    pub output: String,
    /// For a call on the page.
    pub trail: Option<Trail>,
    /// Those that it has added.
    #[serde(default)]
    pub rows: Vec<Row>,
}

/// What an action did to the page.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trail {
    /// Digests of the page, before and after.
    pub from: String,
    pub to: String,
    /// Where it was, after.
    pub url: Option<Url>,
    /// The same action, as a line of a script.
    pub code: String,
    /// And in words, as in `click "Pay"`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// It matters even if the page comes back to where it was: it sent, saved or read something.
    pub is_weighty: bool,
    /// It bought, sent or deleted, with the user's leave.
    #[serde(default)]
    pub was_agreed: bool,
    /// The part of the outline that a search or an expansion gave, with its locators.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub found: String,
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

impl StepCall {
    pub fn in_words(&self) -> String {
        let described = self.trail.as_ref().map(|trail| trail.description.clone()).filter(|words| !words.is_empty());
        described.unwrap_or_else(|| self.call.in_words(false))
    }

    pub fn queued(id: String, call: ToolCall) -> Self {
        Self {
            id,
            call,
            note: String::new(),
            state: CallState::Queued,
            output: String::new(),
            trail: None,
            rows: Vec::new(),
        }
    }
}

impl JobStep {
    /// All that the model said in this step: its text, and the notes in its calls.
    pub fn summary(&self) -> String {
        let mut parts: Vec<&str> =
            [&self.thought].into_iter().chain(self.calls.iter().map(|call| &call.note)).map(String::as_str).collect();
        parts.retain(|part| !part.is_empty());
        parts.dedup();
        parts.join(" ")
    }

    pub fn is_over(&self) -> bool {
        self.calls.iter().all(|call| call.state.is_over())
    }

    /// The handle of the output of one of its calls.
    pub fn handle(&self, at: usize) -> String {
        format!("{}.{}", self.number, at + 1)
    }

    /// The pages that it saw or came to.
    pub fn pages(&self) -> impl Iterator<Item = &Url> {
        self.page.iter().chain(self.calls.iter().filter_map(|call| call.trail.as_ref()?.url.as_ref()))
    }

    /// With the start of each output alone, for a conversation to hold.
    pub fn abridged(&self) -> Self {
        const LINES: usize = 4;
        let abridge = |call: &StepCall| {
            let mut lines: Vec<String> = call.output.lines().take(LINES).map(|line| text::shorten(line, 200)).collect();
            let more = call.output.lines().count().saturating_sub(LINES);
            lines.extend((more > 0).then(|| format!("… {} more; /history shows all", text::count(more, "line"))));
            StepCall {
                output: lines.join("\n"),
                state: call.state,
                trail: call
                    .trail
                    .as_ref()
                    .map(|trail| Trail { description: trail.description.clone(), ..Trail::default() }),
                ..StepCall::queued(String::new(), call.call.clone())
            }
        };
        let (heard, thought, page) = (self.heard.clone(), self.summary(), self.page.clone());
        let calls = self.calls.iter().map(abridge).collect();
        Self { calls, reasoning: Reasoning::default(), outline: String::new(), heard, thought, page, ..*self }
    }
}
