//! Jobs: each runs on a task of its own, goes on when its client has gone, and is taken up again after a restart.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use jiff::{SignedDuration, Timestamp};
use tokio::{sync::mpsc, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{Caller, Engine, proposals::Narrator};
use crate::{
    agent::{Agent, Desk},
    authoring::Models,
    domain::*,
    lock::Lock,
    policy::wording,
    protocol::{Brief, Environment, Event, Message, Reply},
    tools::skills,
};

/// Whoever began a job that took longer has likely turned to something else.
const LONG_JOB: SignedDuration = SignedDuration::from_secs(60);
const THINKING_SHOWN_EVERY: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Jobs(Mutex<HashMap<JobId, Arc<Handle>>>);

/// The user's hold on a job that is under way.
struct Handle {
    conversation: ConversationId,
    cancel: CancellationToken,
    ended: CancellationToken,
    heard: Mutex<Vec<String>>,
}

impl Jobs {
    pub fn is_empty(&self) -> bool {
        self.0.locked().is_empty()
    }

    fn handle(&self, id: JobId) -> Result<Arc<Handle>, Fault> {
        let over = || FaultKind::NotFound.because("That job is not under way. `errand jobs` lists them.");
        self.0.locked().get(&id).cloned().ok_or_else(over)
    }

    fn of_conversation(&self, id: ConversationId) -> Option<JobId> {
        self.0.locked().iter().find(|(_, handle)| handle.conversation == id).map(|(job, _)| *job)
    }
}

impl Engine {
    /// A request to watch a page needs no agent, and without a model there is none.
    pub(super) async fn chat(self: &Arc<Self>, brief: Brief, caller: &Caller) -> Result<Reply, Fault> {
        let has_model = self.config()?.model_for(Purpose::Agent, &caller.environment)?.is_some();
        let has_page = brief.url.is_some() || !wording::addresses_in(&brief.request).is_empty();
        let is_for_task = brief.has_task_settings() || wording::is_standing_order(&brief.request);
        if !brief.request.starts_with('/') && (!has_model || has_page && is_for_task) {
            return Ok(caller.may_interrupt(self.propose(brief, caller)).await?.into());
        }
        Ok(self.begin_job(brief, caller).await?.into())
    }

    pub(super) async fn begin_job(self: &Arc<Self>, brief: Brief, caller: &Caller) -> Result<Box<Job>, Fault> {
        let Brief { request: goal, url, mut grants, options, zone, conversation, .. } = brief;
        if goal.trim().is_empty() {
            return Err(Fault::usage("What should errand do? Say it in words."));
        }
        let known = conversation.map(|id| self.store().conversation(id)).transpose()?.flatten();
        if conversation.and_then(|id| self.jobs.of_conversation(id)).is_some() {
            return Err(Fault::usage(
                "This conversation has a job under way. Wait for it, or begin another with /new.",
            ));
        }
        grants.workspace = grants.workspace.or(known.as_ref().and_then(|known| known.workspace.clone()));
        let workspace = grants.workspace.as_deref().map(|folder| self.open_workspace(folder)).transpose()?;
        let called = goal.strip_prefix('/').map(|line| line.split_once(char::is_whitespace).unwrap_or((line, "")));
        let load = |(name, arguments): (&str, &str)| {
            skills::find(name, workspace.as_ref(), &self.runner.home.skills())
                .map(|found| found.file.applied_to(arguments.trim()))
        };
        let instructions = called.map(load).transpose()?;
        self.models(&self.config()?, &Narrator::new(self, caller)).choose(Purpose::Agent, None)?;
        self.complete_grants(&mut grants).await?;
        let mut job = Job {
            id: self.store().new_id(),
            conversation: conversation.unwrap_or_else(|| self.store().new_id()),
            goal,
            instructions,
            url,
            grants,
            options,
            zone,
            status: JobStatus::Running,
            answer: String::new(),
            error: None,
            proposal: None,
            steps: 0,
            tokens: 0,
            cost_usd: None,
            started_at: Timestamp::now(),
        };
        // Typing an address grants it, for the rest of the conversation.
        let earlier = self.store().jobs_before(&job, usize::MAX)?;
        let typed = earlier
            .iter()
            .chain([&job])
            .flat_map(|job| wording::addresses_in(&job.goal).into_iter().chain(job.url.clone()));
        job.grants = typed.fold(job.grants.clone(), |grants, url| grants.with_address(&url));
        let (first, is_new) = (job.clone(), conversation.is_none());
        let saved = self.store().commit(move |_, changes| {
            let Job { conversation: id, started_at: at, .. } = first;
            let workspace = first.grants.workspace.clone();
            if known.is_none() {
                changes.put_conversation(&Conversation {
                    id,
                    name: first.title(),
                    page: None,
                    workspace,
                    unread: false,
                    used_at: at,
                });
            }
            if is_new {
                changes.put_remark(id, &Remark { at, said: Said::Yours(first.goal.clone()) });
            }
            changes.put_job(&first);
            Ok(())
        });
        saved.await?;
        self.publish(Event::Conversation(job.conversation));
        self.launch(job.clone(), caller.environment.clone());
        Ok(Box::new(job))
    }

    /// A job whose model was in a client's variables has to wait for a client that has them.
    pub(super) fn resume_jobs(self: &Arc<Self>, environment: &Environment) -> Result<(), Fault> {
        let open = self.store().open_jobs()?;
        if open.is_empty() || self.config()?.model_for(Purpose::Agent, environment)?.is_none() {
            return Ok(());
        }
        for job in open.into_iter().filter(|job| self.jobs.handle(job.id).is_err()) {
            self.launch(Job { status: JobStatus::Running, ..job }, Arc::new(environment.clone()));
        }
        Ok(())
    }

    fn launch(self: &Arc<Self>, job: Job, environment: Arc<Environment>) {
        let (cancel, ended, heard) = Default::default();
        let (id, handle) = (job.id, Arc::new(Handle { conversation: job.conversation, cancel, ended, heard }));
        self.jobs.0.locked().insert(id, handle.clone());
        let engine = self.clone();
        // A daemon that stops leaves the job open, for the next one to take up.
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(async move {
            let _ended = handle.ended.clone().drop_guard();
            let outcome = std::panic::AssertUnwindSafe(Box::pin(engine.see_through(job, environment, &handle)))
                .catch_unwind()
                .await;
            engine.jobs.0.locked().remove(&id);
            if let Ok(Err(fault)) = outcome {
                eprintln!("{} the job {id} was not recorded: {fault}", Timestamp::now());
            }
        }));
    }

    async fn see_through(&self, job: Job, environment: Arc<Environment>, handle: &Handle) -> Result<(), Fault> {
        // The job is its own client, so that the making of a task can report to it.
        let (outgoing, mut reports) = mpsc::channel(64);
        let (closed, interrupted) = (handle.cancel.clone(), handle.cancel.clone());
        let caller = Caller { environment, outgoing, is_subscribed: true, closed, interrupted };
        let (config, narrator) = (self.config().unwrap_or_default(), Narrator::new(self, &caller));
        let desk = JobDesk { engine: self, caller: &caller, handle, title: job.title(), shown_at: Mutex::new(None) };
        let models = Models { proposal: u64::from(job.id).into(), ..self.models(&config, &narrator) };
        let mut agent = Agent { toolbox: &self.toolbox, models, desk: &desk, steps: self.store().steps(job.id)?, job };
        let relay = async {
            while let Some(report) = reports.recv().await {
                match report {
                    Message::Event(Event::Writing(text)) => desk.thinking(&text),
                    Message::Event(Event::Progress(text)) => desk.show(Said::Progress(text)),
                    _ => {}
                }
            }
        };
        let stopped = || Err(FaultKind::Cancelled.because("Stopped."));
        let ending = tokio::select! {
            ending = agent.run() => ending,
            () = handle.cancel.cancelled() => stopped(),
            () = relay => stopped(),
        };
        agent.settle_interrupted("It was stopped, and may have had some of its effect.", true);
        (agent.job.status, agent.job.answer, agent.job.error) = match ending {
            Ok(answer) => (JobStatus::Ok, answer, None),
            Err(fault) if fault.kind == FaultKind::Cancelled => (JobStatus::Cancelled, String::new(), Some(fault)),
            Err(fault) => (JobStatus::Failed, String::new(), Some(fault)),
        };
        agent.record().await
    }

    /// Answers when it has stopped.
    pub(super) async fn stop_job(&self, id: JobId) -> Result<(), Fault> {
        if let Ok(handle) = self.jobs.handle(id) {
            handle.cancel.cancel();
            handle.ended.cancelled().await;
        }
        // One that waits to be taken up again.
        let job = self.store().job(id)?;
        if !job.status.is_over() {
            let job =
                Job { status: JobStatus::Cancelled, error: Some(FaultKind::Cancelled.because("Stopped.")), ..job };
            self.keep_job(job, None).await?;
        }
        Ok(())
    }

    pub(super) fn steer_job(&self, id: JobId, words: String) -> Result<(), Fault> {
        self.jobs.handle(id)?.heard.locked().push(words);
        Ok(())
    }

    pub(super) async fn remove_conversation(&self, id: ConversationId) -> Result<(), Fault> {
        if let Some(job) = self.jobs.of_conversation(id) {
            self.stop_job(job).await?;
        }
        self.store().commit(move |store, changes| Ok(changes.remove_conversation(store, id)?)).await
    }

    /// The job, its latest step, what the conversation shows of them, and the word of its end: all or none.
    async fn keep_job(&self, job: Job, step: Option<JobStep>) -> Result<(), Fault> {
        let (now, is_watched) = (Timestamp::now(), self.events.receiver_count() > 0);
        let kept = self.store().commit(move |store, changes| {
            changes.put_job(&job);
            step.iter().for_each(|step| changes.put_step(job.id, step));
            // The last step is the answer, which is shown as that.

            let mut remarks = Vec::from_iter(
                step.filter(|step| !step.calls.is_empty())
                    .map(|step| Remark { at: step.at, said: Said::Step(job.id, step.abridged()) }),
            );
            let mut entries = Vec::new();
            if job.status.is_over() {
                let ending = if job.error.is_some() { Said::Error } else { Said::Markdown };
                let said = [ending(job.ending())].into_iter().chain(job.proposal.clone().map(Said::Proposal));
                remarks.extend(
                    said.zip(0..).map(|(said, order)| Remark { at: now + SignedDuration::from_nanos(order), said }),
                );
                if let Some(conversation) = store.conversation(job.conversation)? {
                    changes.put_conversation(&Conversation { unread: true, used_at: now, ..conversation });
                }
                if job.status != JobStatus::Cancelled && (!is_watched || now.duration_since(job.started_at) > LONG_JOB)
                {
                    let kind = if job.error.is_some() { NotificationKind::Failure } else { NotificationKind::Done };
                    let notification =
                        Notification { kind, title: job.title(), body: text::shorten(&job.ending(), 1000) };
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
        self.announce_mail(entries);
        Ok(())
    }
}

struct JobDesk<'a> {
    engine: &'a Engine,
    caller: &'a Caller,
    handle: &'a Handle,
    title: String,
    /// When the model's words so far were last passed on.
    shown_at: Mutex<Option<Instant>>,
}

impl JobDesk<'_> {
    /// It is not kept.
    fn show(&self, said: Said) {
        let remark = Remark { at: Timestamp::now(), said };
        self.engine.publish(Event::Remark { conversation: self.handle.conversation, remark });
    }
}

impl Desk for JobDesk<'_> {
    fn record<'a>(&'a self, job: &'a Job, step: Option<&'a JobStep>) -> BoxFuture<'a, Result<(), Fault>> {
        self.engine.keep_job(job.clone(), step.cloned()).boxed()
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
        self.engine.pose(question, Some(entry), true).boxed()
    }

    fn heard(&self) -> Vec<String> {
        std::mem::take(&mut self.handle.heard.locked())
    }

    fn thinking(&self, text: &str) {
        let mut shown_at = self.shown_at.locked();
        if shown_at.is_none_or(|at| at.elapsed() >= THINKING_SHOWN_EVERY) {
            *shown_at = Some(Instant::now());
            self.engine.publish(Event::Thinking { conversation: self.handle.conversation, text: text.into() });
        }
    }

    fn propose(&self, brief: Brief) -> BoxFuture<'_, Result<Box<Proposal>, Fault>> {
        self.engine.propose(brief, self.caller).boxed()
    }
}
