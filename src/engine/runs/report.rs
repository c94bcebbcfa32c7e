//! What a run has produced so far.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};

use crate::{
    domain::*,
    policy::task::news::Judge,
    run::{FailureClass, Outcome},
};

/// A site that asks for a longer wait is reported at once, since the task will be silent until then.
const LONGEST_SILENT_WAIT: SignedDuration = SignedDuration::from_mins(10);

/// A row that has ended and is not committed yet.
pub struct Row {
    pub inputs: Inputs,
    pub outcome: Outcome,
    pub start: RowStart,
    pub outage: Option<OutageCause>,
}

/// What the store held when a row began.
#[derive(Default)]
pub struct RowStart {
    pub memory: Memory,
    pub resets: u64,
}

pub struct RunReport {
    pub task: Task,
    /// The version that the run started with.
    pub script: Version,
    /// The rows that have yet to end.
    pub pending: VecDeque<Inputs>,
    pub rows: Vec<Row>,
    /// The rows that are committed.
    pub records: Vec<RowRecord>,
    pub mended: Option<Version>,
    pub repair: Option<Repair>,
    /// `mended` or `repair` has yet to be committed.
    pub has_new_repair: bool,
    pub model_asks: u32,
    /// What the model calls were booked to.
    pub account: Option<ProposalId>,
    /// The time in the site's Retry-After header.
    pub not_before: Option<Timestamp>,
}

impl RunReport {
    pub fn new(task: Task, script: Version) -> Self {
        let (rows, records, mended, repair, has_new_repair, model_asks, account, not_before) = Default::default();
        let pending = task.each_row().into();
        Self { task, script, pending, rows, records, mended, repair, has_new_repair, model_asks, account, not_before }
    }

    /// Moves the uncommitted rows into a report of their own.
    pub fn take_rows(&mut self) -> Self {
        Self {
            task: self.task.clone(),
            script: self.script.clone(),
            pending: VecDeque::new(),
            rows: std::mem::take(&mut self.rows),
            records: Vec::new(),
            mended: self.mended.clone(),
            repair: self.repair.clone(),
            ..*self
        }
    }

    pub fn current(&self) -> &Version {
        self.mended.as_ref().unwrap_or(&self.script)
    }

    pub fn rows_ended(&self) -> usize {
        self.records.len() + self.rows.len()
    }

    /// The end of a wait that the site has asked for, if it is a long one.
    pub fn long_wait(&self) -> Option<Timestamp> {
        self.not_before.filter(|time| time.duration_since(Timestamp::now()) > LONGEST_SILENT_WAIT)
    }
}

pub fn judge_of<'a>(task: &'a Task, version: &Version, run: &Run) -> Judge<'a> {
    Judge {
        task_options: &task.task_options,
        page: &task.url,
        version: run.task_id.map(|_| version.number),
        is_mended: version.mended,
        name: task.name.as_str(),
        today: jiff::tz::TimeZone::system().to_datetime(Timestamp::now()).day(),
        may_retry: false,
    }
}

pub fn is_repeatable(run: &Run, task: &Task) -> bool {
    task.task_options.may_repeat(run.acted) && task.plan.next_run.is_some()
}

/// Whether a failure is retried before the user is told.
pub fn may_retry(run: &Run, task: &Task, memory: &Memory, failure_class: FailureClass, limits: &Limits) -> bool {
    run.trigger != Trigger::Manual
        && is_repeatable(run, task)
        && failure_class != FailureClass::Permanent
        && memory.retries < limits.retries
}
