//! Jobs. Each runs on a task of its own, goes on when its client has gone, and is resumed after a restart.

mod actor;
mod control;
mod host;
mod record;
mod start;
mod undo;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::actor::JobsActor;
use crate::{
    actor::{Mailbox, Responder, mailbox},
    agent::JobGroup,
    domain::{ConversationId, Fault, FaultKind, Job, JobControl, JobId, JobStatus, JobStep, RunId},
    protocol::Environment,
    run::LivePage,
    store::Store,
};

/// The controls of a running job.
pub struct JobHandle {
    pub conversation: ConversationId,
    pub parent: Option<JobId>,
    /// The run that started it, for a task that uses the agent.
    pub run: Option<RunId>,
    pub environment: Arc<Environment>,
    pub group: Arc<JobGroup>,
    pub cancel: CancellationToken,
    pub ended: CancellationToken,
    /// What the user has said, and the agent has yet to read.
    pub heard: Mutex<Vec<String>>,
    /// The failed nodes that the user wants run again.
    pub retries: watch::Sender<Vec<String>>,
    pub control: watch::Sender<JobControl>,
    pub live_page: Mutex<Option<Arc<LivePage>>>,
}

impl JobHandle {
    pub fn new(job: &Job, environment: Arc<Environment>) -> Self {
        let (run, group, cancel, ended, heard, retries, live_page) = Default::default();
        let control = watch::Sender::new(if job.progress.status == JobStatus::Paused {
            JobControl::Pause
        } else {
            JobControl::GoOn
        });
        Self {
            conversation: job.conversation,
            parent: job.parent,
            run,
            environment,
            group,
            cancel,
            ended,
            heard,
            retries,
            control,
            live_page,
        }
    }
}

/// What is stored with a job that is not stored yet.
pub struct NewJob {
    pub steps: Vec<JobStep>,
    /// Added to the conversation as the user's words.
    pub said: Option<String>,
}

enum Message {
    Launch { job: Box<Job>, handle: Arc<JobHandle>, new: Option<NewJob>, started: Responder<Result<(), Fault>> },
    Resume(Environment, Responder<()>),
    Ended(JobId, Responder<()>),
}

type Table = HashMap<JobId, Arc<JobHandle>>;

pub struct Jobs {
    mailbox: Mailbox<Message>,
    table: watch::Receiver<Table>,
}

pub fn new(store: &Store) -> Result<(Jobs, JobsActor), Fault> {
    let ((mailbox, inbox), (published, table)) = (mailbox(), watch::channel(Table::new()));
    Ok((Jobs { mailbox, table }, JobsActor::new(inbox, published, store.pending_learning()?)))
}

impl Jobs {
    pub async fn launch(&self, job: Job, handle: JobHandle, new: Option<NewJob>) -> Result<Arc<JobHandle>, Fault> {
        let (job, handle) = (Box::new(job), Arc::new(handle));
        self.mailbox.ask(|started| Message::Launch { job, handle: handle.clone(), new, started }).await??;
        Ok(handle)
    }

    /// Resumes the jobs that an earlier daemon left open, if there is a model. It may be in a client's variables.
    pub async fn resume(&self, environment: Environment) {
        let _ = self.mailbox.ask(|done| Message::Resume(environment, done)).await;
    }

    pub fn is_empty(&self) -> bool {
        self.table.borrow().is_empty()
    }

    pub fn handle(&self, id: JobId) -> Result<Arc<JobHandle>, Fault> {
        let over = || FaultKind::NotFound.because("That job is not under way. `errand jobs` lists them.");
        self.table.borrow().get(&id).cloned().ok_or_else(over)
    }

    fn select(&self, is_meant: impl Fn(JobId, &JobHandle) -> bool) -> Vec<Arc<JobHandle>> {
        self.table
            .borrow()
            .iter()
            .filter(|(id, handle)| is_meant(**id, handle))
            .map(|(_, handle)| handle.clone())
            .collect()
    }

    fn with_nodes(&self, id: JobId) -> Result<Vec<Arc<JobHandle>>, Fault> {
        self.handle(id)?;
        Ok(self.select(|job, handle| job == id || handle.parent == Some(id)))
    }

    /// Returns when they have ended.
    async fn cancel(&self, is_meant: impl Fn(JobId, &JobHandle) -> bool) {
        let handles = self.select(is_meant);
        for handle in &handles {
            handle.cancel.cancel();
        }
        for handle in &handles {
            handle.ended.cancelled().await;
        }
    }
}
