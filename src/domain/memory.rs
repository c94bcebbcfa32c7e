//! What a task carries from one run to the next. A task with rows has one of these for each.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Inputs, Landmarks, OutageCause};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub state: Map<String, Value>,
    /// The last good result. It is a list of one, since `null` is a result too.
    pub baseline: Option<[Value; 1]>,
    /// The last result that was flagged, while no good one has followed it.
    pub suspect: Option<[Value; 1]>,
    /// The parts of the result that have been empty on a good run.
    pub often_empty: BTreeSet<String>,
    /// Its page looked like an error or a sign-in form from the start, so that says nothing.
    pub looks_odd: bool,
    /// For a task that succeeds once in a period, the end of the one in which this row has.
    pub done_until: Option<Timestamp>,
    /// The user has been told of a failure, and not yet of a recovery.
    pub failing: bool,
    /// The failures in a row that have been retried rather than told.
    pub retries: u32,
    /// The version of the last good run.
    pub good_version: Option<u32>,
    pub landmarks: Landmarks,
    /// How often a model has been asked for a repair since the last good run.
    pub model_asks: u32,
    /// The cause of the failure that the user was told of, so that the recovery is grouped with it.
    pub outage: Option<OutageCause>,
}

impl Memory {
    /// What survives a change of the task's address or inputs. The old baseline and elements say nothing of a new page.
    pub fn for_another_page(self) -> Self {
        Self { state: self.state, failing: self.failing, outage: self.outage, ..Self::default() }
    }
}

/// One number of a task's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub at: Timestamp,
    pub value: f64,
    #[serde(default, skip_serializing_if = "Inputs::is_empty")]
    pub row: Inputs,
}
