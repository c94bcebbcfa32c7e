//! A run that is queued or running. The runs actor changes it until it starts, and then the task that executes it.

use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;

use crate::{
    domain::{LogLine, Run, RunId, TaskId},
    lock::Lock,
    run::LivePage,
};

pub struct ActiveRun {
    pub id: RunId,
    pub task: Option<TaskId>,
    pub cancel: CancellationToken,
    /// Cancelled once the run is committed and has left the queue.
    pub ended: CancellationToken,
    run: Mutex<Run>,
    log: Mutex<Vec<LogLine>>,
    live_page: Mutex<Option<Arc<LivePage>>>,
}

impl ActiveRun {
    pub(super) fn new(run: Run, cancel: CancellationToken) -> Self {
        let (ended, log, live_page) = Default::default();
        Self { id: run.id, task: run.task_id, cancel, ended, run: Mutex::new(run), log, live_page }
    }

    pub fn snapshot(&self) -> Box<Run> {
        Box::new(self.run.locked().clone())
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut Run)) {
        change(&mut self.run.locked());
    }

    pub fn log_from(&self, index: usize) -> Vec<LogLine> {
        self.log.locked().get(index..).unwrap_or_default().to_vec()
    }

    pub(super) fn append_log(&self, ms: u64, text: String) {
        let mut log = self.log.locked();
        let index = log.len() as u32;
        log.push(LogLine { index, ms, text });
    }

    pub fn live_page(&self) -> Option<Arc<LivePage>> {
        self.live_page.locked().clone()
    }

    pub(super) fn set_live_page(&self, live_page: Option<Arc<LivePage>>) {
        *self.live_page.locked() = live_page;
    }
}
