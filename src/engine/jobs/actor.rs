//! The actor that owns the table of running jobs. It alone starts one, so no job runs twice.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures::FutureExt;
use tokio::sync::{mpsc, oneshot, watch};
use tracing::Instrument;

use super::{JobHandle, Message, NewJob, Table};
use crate::{
    actor::Responder,
    domain::{Fault, Job, JobStatus, PendingLearning, Purpose, Remark, RemarkBody},
    engine::Engine,
    protocol::Environment,
    store::Store,
};

pub struct JobsActor {
    inbox: mpsc::Receiver<Message>,
    table: watch::Sender<Table>,
    /// What earlier daemons left, until there is a model to learn with.
    pending_learning: Vec<PendingLearning>,
}

impl JobsActor {
    pub(super) fn new(
        inbox: mpsc::Receiver<Message>,
        table: watch::Sender<Table>,
        pending_learning: Vec<PendingLearning>,
    ) -> Self {
        Self { inbox, table, pending_learning }
    }

    pub async fn run(mut self, engine: Arc<Engine>) {
        while let Some(message) = self.inbox.recv().await {
            match message {
                Message::Launch { job, new: Some(_), started, .. } if self.has_job_beside(&job) => {
                    let busy = "This conversation has a job under way. Wait for it, or begin another with /new.";
                    let _ = started.send(Err(Fault::usage(busy)));
                }
                Message::Launch { job, handle, new, started } => self.launch(&engine, *job, handle, new, started),
                Message::Resume(environment, done) => {
                    if let Err(fault) =
                        self.resume_learning(&engine, &environment).and(self.resume(&engine, environment))
                    {
                        tracing::warn!(kind = ?fault.kind, "open jobs were not resumed");
                    }
                    let _ = done.send(());
                }
                Message::Ended(job, done) => {
                    self.table.send_modify(|table| drop(table.remove(&job)));
                    let _ = done.send(());
                }
            }
        }
    }

    fn has_job_beside(&self, job: &Job) -> bool {
        self.table.borrow().values().any(|other| other.conversation == job.conversation && other.parent.is_none())
    }

    /// The job is listed before it is stored, so that `resume` cannot take it for one that was left open.
    fn launch(
        &self,
        engine: &Arc<Engine>,
        job: Job,
        handle: Arc<JobHandle>,
        new: Option<NewJob>,
        started: Responder<Result<(), Fault>>,
    ) {
        self.table.send_modify(|table| drop(table.insert(job.id, handle.clone())));
        let span = tracing::info_span!("job", id = %job.id, parent = job.parent.map(tracing::field::display));
        let execution = execute(engine.clone(), job, handle, new, started).instrument(span);
        // A daemon that stops leaves the job open, for the next one to resume.
        tokio::spawn(engine.stopping.clone().run_until_cancelled_owned(execution));
    }

    fn resume_learning(&mut self, engine: &Arc<Engine>, environment: &Environment) -> Result<(), Fault> {
        if self.pending_learning.is_empty() || engine.config()?.model_for(Purpose::Learn, environment)?.is_none() {
            return Ok(());
        }
        let (all, engine, environment) =
            (std::mem::take(&mut self.pending_learning), engine.clone(), Arc::new(environment.clone()));
        tokio::spawn(engine.stopping.clone().run_until_cancelled_owned(async move {
            for pending in all {
                engine.learn_from(pending, environment.clone()).await;
            }
        }));
        Ok(())
    }

    /// Nodes are resumed by their parents.
    fn resume(&self, engine: &Arc<Engine>, environment: Environment) -> Result<(), Fault> {
        let mut open = engine.store().open_jobs()?;
        open.retain(|job| job.parent.is_none() && job.task.is_none() && !self.table.borrow().contains_key(&job.id));
        if open.is_empty() || engine.config()?.model_for(Purpose::Agent, &environment)?.is_none() {
            return Ok(());
        }
        let environment = Arc::new(environment);
        for job in open {
            let heard = unread_by(engine.store(), &job)?.into();
            let handle = JobHandle { heard, ..JobHandle::new(&job, environment.clone()) };
            self.launch(engine, job, Arc::new(handle), None, oneshot::channel().0);
        }
        Ok(())
    }
}

async fn execute(
    engine: Arc<Engine>,
    job: Job,
    handle: Arc<JobHandle>,
    new: Option<NewJob>,
    started: Responder<Result<(), Fault>>,
) {
    let (id, is_the_users, ended) = (job.id, job.task.is_none(), handle.ended.clone().drop_guard());
    let unlist = async || engine.jobs.mailbox.ask(|done| Message::Ended(id, done)).await.unwrap_or_default();
    if let Some(new) = new
        && let Err(fault) = engine.store_new_job(job.clone(), new).await
    {
        unlist().await;
        return drop(started.send(Err(fault)));
    }
    let _ = started.send(Ok(()));
    tracing::info!("started");
    run_to_end(&engine, job, &handle).await;
    unlist().await;
    // This cancels any nodes that are left.
    handle.cancel.cancel();
    drop(ended);
    if is_the_users {
        engine.learn_from(PendingLearning { job: id, tries: 0 }, handle.environment.clone()).await;
    }
}

/// The agent records its own end. If it cannot, as after a panic, the stored job is ended with the progress that it has.
async fn run_to_end(engine: &Engine, mut job: Job, handle: &JobHandle) {
    let id = job.id;
    job.progress.status = JobStatus::Running;
    let outcome = AssertUnwindSafe(Box::pin(engine.run_agent(job, handle))).catch_unwind().await;
    match outcome.unwrap_or_else(|_| Err(Fault::bug())) {
        Ok(()) => tracing::info!("ended"),
        Err(fault) => {
            tracing::warn!(kind = ?fault.kind, "ended abnormally");
            if let Some(mut stored) = engine.store().job(id).ok().filter(|job| !job.progress.status.is_over()) {
                stored.progress.end(Some(fault));
                let _ = engine.record_job(stored, None).await;
            }
        }
    }
}

/// What the user said to a job, and the last daemon did not live to pass on.
fn unread_by(store: &Store, job: &Job) -> Result<Vec<String>, Fault> {
    let steps = store.steps(job.id)?;
    let is_read = |words: &String| {
        steps.iter().any(|step| step.heard.contains(words) || step.calls.iter().any(|call| call.output == *words))
    };
    let unread = |remark: Remark| match remark.said {
        RemarkBody::Steer(to, words) if to == job.id && !is_read(&words) => Some(words),
        _ => None,
    };
    Ok(store.remarks(job.conversation)?.into_iter().filter_map(unread).collect())
}
