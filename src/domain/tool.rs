//! A call of a tool, and whether it may be made.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Fault;

word_enum! {
    Permission, "a permission" { Always = "always", Ask = "ask", Never = "never" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub tool: String,
    #[serde(default = "no_args")]
    pub args: Value,
}

fn no_args() -> Value {
    Value::Object(serde_json::Map::new())
}

impl ToolCall {
    /// `args` is JSON, or empty.
    pub fn parse(tool: &str, args: &str) -> Result<Self, Fault> {
        let bad = |error| {
            Fault::usage(format!("The arguments are not JSON ({error}). Give them like {{\"path\": \"a.txt\"}}."))
        };
        let args = if args.trim().is_empty() { no_args() } else { serde_json::from_str(args).map_err(bad)? };
        Ok(Self { tool: tool.into(), args })
    }
}

/// A call, where it is to be made, and whether the user has agreed to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolOrder {
    pub call: ToolCall,
    pub workspace: PathBuf,
    pub consent: Consent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Consent {
    NotAsked,
    /// To this preview, and no other.
    To(String),
    Blanket,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolOutcome {
    Output(String),
    /// Nothing was done, since the user must agree first. It holds what would change.
    Preview(String),
}
