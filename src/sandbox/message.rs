//! What the daemon and a worker say to each other, one JSON value a line.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::domain::{Abilities, Fault, Inputs, Limits};

/// A worker's first and only job: check a script, and then run it.
#[derive(Default, Serialize, Deserialize)]
pub struct WorkerJob {
    pub source: String,
    pub check_only: bool,
    /// What is harmless but cannot run is refused too.
    pub is_new: bool,
    pub url: String,
    pub inputs: Inputs,
    pub state: Map<String, Value>,
    pub limits: Limits,
    pub locale: Option<String>,
    pub time_zone: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum ToWorker {
    Value { id: u64, value: Value },
    Error { id: u64, error: Fault },
    Event { event: Value },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromWorker {
    Ready {
        version: String,
    },
    Checked(Abilities),
    /// Calls overlap, and some may never be answered. `step` is how the script spelled it.
    Call {
        id: u64,
        line: Option<u32>,
        step: Option<String>,
        call: Value,
    },
    Log(String),
    /// A line for the log that stands for no single call, such as an expectation.
    Step(String),
    Done {
        result: Value,
        state: Map<String, Value>,
    },
    Failed(Fault),
}
