//! The daemon's side of a job that is under way: its task, its records, its questions and its nodes.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use jiff::{SignedDuration, Timestamp};
use tokio::{sync::mpsc, time::Instant};

use super::{Caller, Engine, jobs::Handle, proposals::ProgressReporter};
use crate::{
    agent::{self, Agent, AgentHost},
    authoring::Models,
    domain::*,
    lock::Lock,
    protocol::{Brief, Event, Message},
    run::LivePage,
};

/// Whoever began a job that took longer has likely turned to something else.
const LONG_JOB: SignedDuration = SignedDuration::from_secs(60);
const THINKING_SHOWN_EVERY: Duration = Duration::from_millis(50);

impl Engine {
    pub(super) fn launch(&self, mut job: Job, handle: impl Into<Arc<Handle>>) -> Arc<Handle> {
        let (id, handle): (_, Arc<Handle>) = (job.id, handle.into());
        let Some(engine) = self.itself.upgrade() else { return handle };
        self.jobs.0.locked().insert(id, handle.clone());
        job.progress.status = JobStatus::Running;
        let own = handle.clone();
        // A daemon that stops leaves the job open, for the next one to take up.
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(async move {
            let ended = own.ended.clone().drop_guard();
            let work = std::panic::AssertUnwindSafe(Box::pin(engine.follow_job(job.clone(), &own))).catch_unwind();
            let bug = |_| {
                Err(FaultKind::Daemon
                    .because("errand hit a bug in this job. Please report it, with daemon.log from errand's home."))
            };
            if let Err(fault) = work.await.unwrap_or_else(bug) {
                job.progress.end(Some(fault));
                let _ = engine.record_job(job, None).await;
            }
            engine.jobs.0.locked().remove(&id);
            // Its nodes, if any are left.
            own.cancel.cancel();
            drop(ended);
            if let Err(fault) = Box::pin(engine.learn_from(id, &own)).await {
                eprintln!("{} nothing was learnt from the job {id}: {fault}", Timestamp::now());
            }
        }));
        handle
    }

    /// A job is its own client, so that the making of a task can report to it.
    fn caller_of(handle: &Handle) -> (Caller, mpsc::Receiver<Message>) {
        let (outgoing, reports) = mpsc::channel(64);
        let (closed, interrupted) = (handle.cancel.clone(), handle.cancel.clone());
        (
            Caller { environment: handle.environment.clone(), outgoing, is_subscribed: true, closed, interrupted },
            reports,
        )
    }

    async fn follow_job(&self, job: Job, handle: &Handle) -> Result<(), Fault> {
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
                        self.publish(Event::Remark { conversation: handle.conversation, remark });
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

    async fn learn_from(&self, id: JobId, handle: &Handle) -> Result<(), Fault> {
        let (config, caller) = (self.config()?, Self::caller_of(handle).0);
        // The conversation may have been removed.
        let Some(job) = self.store().job(id).ok().filter(|job| config.agent.memory && job.task.is_none()) else {
            return Ok(());
        };
        agent::learn(&self.models(&config, &ProgressReporter::new(self, &caller)), &job)
            .await
            .inspect(|()| self.notion.wake())
    }

    /// The job, its latest step, what the conversation shows of them, and the word of its end: all or none.
    pub(super) async fn record_job(&self, job: Job, step: Option<JobStep>) -> Result<(), Fault> {
        let (now, is_attended) = (Timestamp::now(), self.is_attended());
        let kept = self.store().commit(move |store, changes| {
            // The record that a stopped job was making can get its turn after the record of its end.
            if !job.progress.status.is_over()
                && let Ok(stored) = store.job(job.id)
                && stored.progress.status.is_over()
            {
                return Ok((stored, Vec::new(), Vec::new()));
            }
            changes.put_job(&job);
            step.iter().for_each(|step| changes.put_step(job.id, step));
            let (progress, mut remarks, mut entries) = (&job.progress, Vec::new(), Vec::new());
            // The last step is the answer, which is shown as that.
            let is_work = |call: &StepCall| call.call.tool != agent::FINISH || call.state == CallState::Failed;
            let step = step.filter(|step| job.parent.is_none() && step.calls.iter().any(is_work));
            remarks.extend(
                step.map(|step| Remark { at: step.at, said: RemarkBody::Step(job.id, Box::new(step.abridged())) }),
            );
            if progress.status.is_over() && job.parent.is_none() {
                let answer = Some(progress.report()).filter(|report| !report.is_empty()).map(RemarkBody::Markdown);
                let error = progress.error.as_ref().map(|fault| RemarkBody::Error(fault.message.clone()));
                let said = answer.into_iter().chain(error).chain(progress.proposal.clone().map(RemarkBody::Proposal));
                remarks.extend(
                    said.zip(0..).map(|(said, order)| Remark { at: now + SignedDuration::from_nanos(order), said }),
                );
                if let Some(conversation) = store.conversation(job.conversation)? {
                    changes.put_conversation(&Conversation { unread: true, used_at: now, ..conversation });
                }
                let is_missed = !is_attended || now.duration_since(job.started_at) > LONG_JOB;
                // A run tells of its job itself.
                if is_missed && progress.status != JobStatus::Cancelled && job.task.is_none() {
                    let kind =
                        if progress.error.is_some() { NotificationKind::Failure } else { NotificationKind::Done };
                    let notification =
                        Notification { kind, title: job.title.clone(), body: text::shorten(&progress.ending(), 1000) };
                    entries.push(InboxEntry::of_conversation(store.new_id(), job.conversation, notification, now));
                }
            }
            remarks.iter().for_each(|remark| changes.put_remark(job.conversation, remark));
            entries.iter().for_each(|entry| changes.post(entry));
            Ok((job, remarks, entries))
        });
        let (job, remarks, entries) = kept.await?;
        remarks.into_iter().for_each(|remark| self.publish(Event::Remark { conversation: job.conversation, remark }));
        self.publish(Event::Job(Box::new(job)));
        self.publish_notifications(entries);
        Ok(())
    }

    /// Returns the job when it is over.
    pub(super) async fn await_job(&self, id: JobId, handle: &Handle) -> Result<Job, Fault> {
        handle.ended.cancelled().await;
        let stopping = || FaultKind::Cancelled.because("errand is stopping.");
        self.store().job(id).and_then(|job| Some(job).filter(|job| job.progress.status.is_over()).ok_or_else(stopping))
    }
}

struct JobHost<'a> {
    engine: &'a Engine,
    caller: &'a Caller,
    handle: &'a Handle,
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
        let notification =
            Notification { kind: NotificationKind::Question, title: self.title.clone(), body: question.in_brief() };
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

    fn thinking(&self, text: &str) {
        let mut shown_at = self.shown_at.locked();
        if self.handle.parent.is_none() && shown_at.is_none_or(|at| at.elapsed() >= THINKING_SHOWN_EVERY) {
            *shown_at = Some(Instant::now());
            self.engine.publish(Event::Thinking { conversation: self.handle.conversation, text: text.into() });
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
        let Handle { environment, group, cancel, control, .. } = self.handle;
        let handle =
            Handle { group: group.clone(), cancel: cancel.child_token(), ..Handle::new(&job, environment.clone()) };
        if *control.borrow() == JobControl::Pause {
            handle.control.send_replace(JobControl::Pause);
        }
        let (id, handle) = (job.id, self.engine.launch(job, handle));
        async move {
            let ended = self.engine.await_job(id, &handle).await;
            // The whole job is left open, for the next daemon.
            if self.engine.stopping.is_cancelled() { futures::future::pending().await } else { ended }
        }
        .boxed()
    }
}
