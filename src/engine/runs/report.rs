//! What a run has produced and has yet to commit.

use jiff::Timestamp;

use crate::{
    domain::*,
    run::{FailureClass, Outcome},
};

pub struct Row {
    pub inputs: Inputs,
    pub outcome: Outcome,
}

/// All that a run leaves to be committed.
pub struct RunReport {
    pub task: Task,
    /// The one that the run started with.
    pub script: Version,
    pub rows: Vec<Row>,
    pub mended: Option<Version>,
    pub repair: Option<Repair>,
    pub model_asks: u32,
    /// What the model calls were booked to.
    pub account: Option<ProposalId>,
    /// When the site asked to be tried again.
    pub not_before: Option<Timestamp>,
}

impl RunReport {
    pub fn new(task: Task, script: Version) -> Self {
        Self {
            task,
            script,
            rows: Vec::new(),
            mended: None,
            repair: None,
            model_asks: 0,
            account: None,
            not_before: None,
        }
    }

    pub fn current(&self) -> &Version {
        self.mended.as_ref().unwrap_or(&self.script)
    }
}

/// Whether a failure is tried again before it is told.
pub fn may_retry(run: &Run, task: &Task, memory: &Memory, failure_class: FailureClass, limits: &Limits) -> bool {
    let is_repeatable = !run.acted || task.task_options.safe_to_repeat;
    run.trigger != Trigger::Manual
        && is_repeatable
        && failure_class != FailureClass::Permanent
        && memory.retries < limits.retries
        && task.plan.next_run.is_some()
}
