//! Small records that errand keeps about its own doings.

use std::fmt;

use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};

use super::Name;

/// What a model is asked for. Each purpose can have a model of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Write,
    DataFlowReview,
    CapabilityReview,
    Mend,
    Answer,
    Agent,
    Learn,
    Judge,
    Test,
}

impl Purpose {
    /// Those that `[roles]` can give a model.
    pub const ROLES: [Self; 8] = [
        Self::Write,
        Self::DataFlowReview,
        Self::CapabilityReview,
        Self::Mend,
        Self::Answer,
        Self::Agent,
        Self::Learn,
        Self::Judge,
    ];
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Write => "write",
            Self::DataFlowReview => "data-flow review",
            Self::CapabilityReview => "capability review",
            Self::Answer => "answer",
            Self::Agent => "agent",
            Self::Learn => "learn",
            Self::Judge => "judge",
            Self::Mend => "mend",
            Self::Test => "test",
        })
    }
}

/// The tokens of one model call, or a sum of such.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub day: Date,
    pub task: Option<Name>,
    pub purpose: Purpose,
    pub model: String,
    pub calls: u64,
    pub input_tokens: u64,
    /// The part of `input_tokens` that was read from the provider's cache.
    #[serde(default)]
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// None when the model's price is unknown.
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens
    }

    pub fn total_in_words(all: &[Self]) -> String {
        let (known, unknown): (Vec<_>, Vec<_>) = all.iter().partition(|usage| usage.cost_usd.is_some());
        let tokens = |some: &[&Self]| some.iter().map(|usage| usage.tokens()).sum::<u64>();
        let cost: f64 = known.iter().filter_map(|usage| usage.cost_usd).sum();
        let known = (!known.is_empty()).then(|| format!("{} tokens for ${cost:.4}", tokens(&known)));
        let unknown = (!unknown.is_empty()).then(|| t!("spent-tokens-at-unknown", count = tokens(&unknown)));
        super::text::list(known.into_iter().chain(unknown))
    }

    pub fn cost_in_words(&self) -> String {
        self.cost_usd.map_or_else(|| "unknown".into(), |cost| format!("${cost:.4}"))
    }
}

/// A line of the network log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contact {
    pub kind: ContactKind,
    /// A host; for a blocked request, its path too.
    pub target: String,
    pub count: u64,
    pub last_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ContactKind {
    Model,
    Channel,
    Site,
    Blocked,
}

impl fmt::Display for ContactKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
