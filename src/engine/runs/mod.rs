//! Runs, from the queue to the commit.

mod active;
mod actor;
mod attempt;
mod commands;
mod commit;
mod lifecycle;
mod log;
mod outage;
mod queue;
mod report;
mod retention;
mod rows;
mod table;
mod with_model;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

pub use active::ActiveRun;
pub use commit::recover_interrupted;
use tokio::{sync::watch, time::timeout};
use tokio_util::sync::CancellationToken;
use url::Url;

use self::{actor::RunsActor, report::RunReport};
use crate::{
    actor::{Mailbox, Responder, mailbox},
    domain::{Fault, Host, Run, RunId, RunStatus, TaskId},
    protocol::Environment,
};

/// How long a daemon that stops waits for its cancelled runs to be committed.
const STOP_TIME: Duration = Duration::from_secs(10);

pub struct RunRequest {
    pub run: Run,
    pub url: Url,
    pub exec: Option<Exec>,
    pub environment: Environment,
}

/// A script that has no stored task.
pub struct Exec {
    report: RunReport,
    /// The run is cancelled and forgotten when its client disconnects.
    closed: CancellationToken,
}

enum Message {
    Enqueue(Box<RunRequest>, Responder<Box<Run>>),
    Ended {
        run: RunId,
        is_kept: bool,
    },
    /// Drops a run that was kept after its end.
    Forget(RunId),
    /// A run that started over HTTP. The reply comes when it has a browser's slot.
    NeedsBrowser(RunId, Responder<()>),
    PauseHost(Host, Duration),
    Answered,
    /// A site gave no answer. The reply is whether this machine seems to be offline.
    Unanswered(Host, Responder<bool>),
}

/// The runs that have ended since the daemon started.
#[derive(Clone, Default)]
pub struct RunCounts {
    pub by_status: BTreeMap<RunStatus, u64>,
    pub milliseconds: u64,
}

/// What the actor publishes.
#[derive(Default)]
struct Table {
    active: HashMap<RunId, Arc<ActiveRun>>,
    counts: RunCounts,
}

pub struct Runs {
    mailbox: Mailbox<Message>,
    table: watch::Receiver<Table>,
}

pub fn new() -> (Runs, RunsActor) {
    let ((mailbox, inbox), (published, table)) = (mailbox(), watch::channel(Table::default()));
    (Runs { mailbox, table }, RunsActor::new(inbox, published))
}

impl Runs {
    pub async fn enqueue(&self, request: RunRequest) -> Result<Box<Run>, Fault> {
        self.mailbox.ask(|responder| Message::Enqueue(Box::new(request), responder)).await
    }

    async fn take_browser_slot(&self, run: RunId) {
        // It fails only when the daemon stops, and the run is then cancelled.
        let _ = self.mailbox.ask(|responder| Message::NeedsBrowser(run, responder)).await;
    }

    pub fn get(&self, run: RunId) -> Option<Arc<ActiveRun>> {
        self.table.borrow().active.get(&run).cloned()
    }

    pub fn all(&self) -> Vec<Arc<ActiveRun>> {
        self.table.borrow().active.values().cloned().collect()
    }

    pub fn of_task(&self, task: TaskId) -> Vec<Arc<ActiveRun>> {
        self.table.borrow().active.values().filter(|active| active.task == Some(task)).cloned().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.table.borrow().active.is_empty()
    }

    pub fn counts(&self) -> RunCounts {
        self.table.borrow().counts.clone()
    }

    /// Returns when they have ended.
    pub async fn cancel_of_task(&self, task: TaskId) {
        cancel(self.of_task(task)).await;
    }

    pub async fn cancel_all(&self) {
        let _ = timeout(STOP_TIME, cancel(self.all())).await;
    }
}

async fn cancel(runs: Vec<Arc<ActiveRun>>) {
    for run in &runs {
        run.cancel.cancel();
    }
    for run in &runs {
        run.ended.cancelled().await;
    }
}
