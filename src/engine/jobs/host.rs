//! The daemon's side of a job that is under way: its progress, its questions and its nodes.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use jiff::Timestamp;
use tokio::{sync::mpsc, time::Instant};

use super::JobHandle;
use crate::{
    agent::{self, Agent, AgentHost},
    authoring::Models,
    domain::*,
    engine::{Caller, Engine, caller::ProgressReporter},
    lock::Lock,
    protocol::{Brief, Environment, Event, Message},
    run::LivePage,
};

const THINKING_SHOWN_EVERY: Duration = Duration::from_millis(50);

impl Engine {
    /// A job is its own client, so that the making of a task can report to it.
    fn caller_of(handle: &JobHandle) -> (Caller, mpsc::Receiver<Message>) {
        let (outgoing, reports) = mpsc::channel(64);
        let (closed, interrupted) = (handle.cancel.clone(), handle.cancel.clone());
        (
            Caller { environment: handle.environment.clone(), outgoing, is_subscribed: true, closed, interrupted },
            reports,
        )
    }

    pub(super) async fn run_agent(&self, job: Job, handle: &JobHandle) -> Result<(), Fault> {
        let (caller, mut reports) = Self::caller_of(handle);
        let (config, reporter) = (self.config()?, ProgressReporter::new(self, &caller));
        let host =
            JobHost { engine: self, caller: &caller, handle, title: job.title.clone(), shown_at: Mutex::new(None) };
        let models =
            Models { proposal: u64::from(job.id).into(), task: job.task.clone(), ..self.models(&config, &reporter) };
        let mut agent = Agent::new(&self.toolbox, models, &host, &handle.group, job)?;
        let relay = async {
            while let Some(report) = reports.recv().await {
                match report {
                    Message::Event(Event::Writing(text)) => host.thinking(&text),
                    Message::Event(Event::Progress(text)) => {
                        let remark = Remark { at: Timestamp::now(), said: RemarkBody::Progress(text) };
                        self.events.publish(Event::Remark { conversation: handle.conversation, remark });
                    }
                    _ => {}
                }
            }
        };
        let stopped = || Err(FaultKind::Cancelled.because("Stopped."));
        let outcome = tokio::select! {
            biased;
            () = handle.cancel.cancelled() => stopped(),
            outcome = Box::pin(agent.run()) => outcome,
            () = relay => stopped(),
        };
        agent.wrap_up(outcome).await
    }

    pub(super) async fn learn_from(&self, pending: PendingLearning, environment: Arc<Environment>) {
        let caller = Caller { environment, ..self.unattended_caller() };
        let learning = async {
            agent::learn(&self.models(&*self.config()?, &ProgressReporter::new(self, &caller)), pending).await
        };
        match Box::pin(learning).await {
            Ok(()) => self.notion.wake(),
            Err(fault) => tracing::warn!(job = %pending.job, kind = ?fault.kind, "no lessons were drawn from the job"),
        }
    }

    /// Returns the job when it is over.
    pub(in crate::engine) async fn await_job(&self, id: JobId, handle: &JobHandle) -> Result<Job, Fault> {
        handle.ended.cancelled().await;
        let stopping = || FaultKind::Cancelled.because("errand is stopping.");
        self.store().job(id).and_then(|job| Some(job).filter(|job| job.progress.status.is_over()).ok_or_else(stopping))
    }
}

struct JobHost<'a> {
    engine: &'a Engine,
    caller: &'a Caller,
    handle: &'a JobHandle,
    title: String,
    /// When the model's words so far were last passed on.
    shown_at: Mutex<Option<Instant>>,
}

impl AgentHost for JobHost<'_> {
    fn record<'a>(&'a self, job: &'a Job, step: Option<&'a JobStep>) -> BoxFuture<'a, Result<(), Fault>> {
        let mut job = job.clone();
        job.progress.apply_control(*self.handle.control.borrow());
        self.engine.record_job(job, step.cloned()).boxed()
    }

    fn ask(&self, question: Question) -> BoxFuture<'_, Result<String, Fault>> {
        let notification = Notification {
            kind: NotificationKind::Question,
            title: self.title.clone(),
            body: self.engine.language().scope(|| question.in_brief()),
        };
        let entry = InboxEntry::of_conversation(
            self.engine.store().new_id(),
            self.handle.conversation,
            notification,
            Timestamp::now(),
        );
        self.engine.open_question(Question { run: self.handle.run, ..question }, Some(entry), true).boxed()
    }

    fn heard(&self) -> Vec<String> {
        std::mem::take(&mut self.handle.heard.locked())
    }

    fn is_addressed(&self) -> bool {
        !self.handle.heard.locked().is_empty()
    }

    fn is_wanted(&self) -> bool {
        *self.handle.control.borrow() != JobControl::GoOn
    }

    fn control(&self) -> JobControl {
        let control = *self.handle.control.borrow();
        if control == JobControl::TakeOver { self.handle.control.send_replace(JobControl::GoOn) } else { control }
    }

    fn resumed(&self) -> BoxFuture<'_, ()> {
        async { drop(self.handle.control.subscribe().wait_for(|control| *control != JobControl::Pause).await) }.boxed()
    }

    fn retries(&self) -> BoxFuture<'_, Vec<String>> {
        let wanted = async {
            drop(self.handle.retries.subscribe().wait_for(|nodes| !nodes.is_empty()).await);
            self.handle.retries.send_replace(Vec::new())
        };
        wanted.boxed()
    }

    fn thinking(&self, text: &str) {
        let mut shown_at = self.shown_at.locked();
        if self.handle.parent.is_none() && shown_at.is_none_or(|at| at.elapsed() >= THINKING_SHOWN_EVERY) {
            *shown_at = Some(Instant::now());
            self.engine.events.publish(Event::Thinking { conversation: self.handle.conversation, text: text.into() });
        }
    }

    fn page_changed(&self, live_page: Option<Arc<LivePage>>) {
        *self.handle.live_page.locked() = live_page;
    }

    fn propose(&self, brief: Brief) -> BoxFuture<'_, Result<Box<Proposal>, Fault>> {
        self.engine.propose(brief, self.caller).boxed()
    }

    fn run_node(&self, job: Job) -> BoxFuture<'_, Result<Job, Fault>> {
        if job.progress.status.is_over() {
            return futures::future::ok(job).boxed();
        }
        let JobHandle { environment, group, cancel, control, .. } = self.handle;
        let handle = JobHandle {
            group: group.clone(),
            cancel: cancel.child_token(),
            ..JobHandle::new(&job, environment.clone())
        };
        if *control.borrow() == JobControl::Pause {
            handle.control.send_replace(JobControl::Pause);
        }
        async move {
            let (id, handle) = (job.id, self.engine.jobs.launch(job, handle, None).await?);
            let ended = self.engine.await_job(id, &handle).await;
            // The whole job is left open, for the next daemon.
            if self.engine.stopping.is_cancelled() { futures::future::pending().await } else { ended }
        }
        .boxed()
    }
}
