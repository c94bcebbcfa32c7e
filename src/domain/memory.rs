//! What a task carries from one run to the next. A task with rows has one of these for each.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{FetchMemory, Inputs, Landmarks, OutageCause};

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
    /// What each call of a reader chose last time.
    pub readers: BTreeMap<String, Value>,
    pub conditions: ConditionMemory,
    pub noise: Noise,
    /// Its page was down when the task was made, so the first good run is news.
    pub awaits_page: bool,
    pub fetch: FetchMemory,
    /// Where the last good run in the browser ended, for a model that is to revise the script.
    pub last_page: Option<url::Url>,
    /// The baseline is among the kept results, as it is not for a task from before those.
    pub is_baseline_kept: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConditionMemory {
    /// The conditions that the rest is about.
    pub key: String,
    /// They held on the last good run.
    pub holds: bool,
    /// The number that was last told, while they hold.
    pub extreme: Option<f64>,
    pub last: Option<f64>,
    pub highest: Option<f64>,
    pub lowest: Option<f64>,
    pub currency: Option<String>,
    /// Digests of the rows that a script's own list has had.
    pub rows: Option<Vec<String>>,
}

/// The lines of a page that have been seen to change with no news.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Noise {
    pub lines: Vec<MovingLine>,
    pub flips: Vec<Flip>,
}

/// A line in which only a date or a count changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MovingLine {
    /// The line with § for each date and # for each count.
    pub mask: String,
    pub example: String,
    pub moves: u32,
    pub shows_today: bool,
    pub is_ignored: bool,
}

/// Two sets of lines that have taken each other's place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Flip {
    pub versions: [Vec<String>; 2],
    pub quiet_runs: u32,
    pub is_ignored: bool,
}

impl Noise {
    /// What is being ignored, each as a phrase.
    pub fn in_words(&self) -> Vec<String> {
        let lines = self.lines.iter().filter(|line| line.is_ignored).map(MovingLine::in_words);
        lines.chain(self.flips.iter().filter(|flip| flip.is_ignored).map(Flip::in_words)).collect()
    }
}

impl MovingLine {
    pub fn in_words(&self) -> String {
        let example = &self.example;
        if self.mask.contains('#') { t!("noise-rising-count-in", example) } else { t!("noise-date-in", example) }
    }
}

impl Flip {
    pub fn in_words(&self) -> String {
        let [first, second] = self.versions.each_ref().map(|lines| super::text::shorten(&lines.join(" "), 60));
        t!("noise-flip-between", first, second)
    }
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
