//! The parts of the commands that change many tasks at once.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{
    domain::{Name, TaskId},
    policy::task::definition::Definition,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskUpdate {
    /// The fingerprint of the task that the plan was made against. None for a new task.
    pub seen: Option<String>,
    pub wanted: Definition,
}

/// A task that can still be brought back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemovedTask {
    pub id: TaskId,
    pub name: Name,
    pub url: Url,
    pub removed_at: Timestamp,
}

impl RemovedTask {
    pub const KEPT_DAYS: i64 = 7;
}
