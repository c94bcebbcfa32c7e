//! Jobs: each runs on a task of its own, goes on when its client has gone, and is taken up again after a restart.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use jiff::Timestamp;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{Caller, Engine, proposals::ProgressReporter};
use crate::{
    agent::JobGroup,
    domain::*,
    lock::Lock,
    policy::{job::graph, task::wording},
    protocol::{Brief, Environment, Event, Reply},
    run::LivePage,
    tools::skills,
};

/// Of a conversation: those whose addresses are still granted.
const JOBS_THAT_GRANT: usize = 50;

#[derive(Default)]
pub struct Jobs(pub(super) Mutex<HashMap<JobId, Arc<Handle>>>);

/// The user's hold on a job that is under way.
pub struct Handle {
    pub conversation: ConversationId,
    pub parent: Option<JobId>,
    /// The run that it is the work of.
    pub run: Option<RunId>,
    pub environment: Arc<Environment>,
    pub group: Arc<JobGroup>,
    pub cancel: CancellationToken,
    pub ended: CancellationToken,
    pub heard: Mutex<Vec<String>>,
    pub control: watch::Sender<JobControl>,
    pub live_page: Mutex<Option<Arc<LivePage>>>,
}

impl Handle {
    pub fn new(job: &Job, environment: Arc<Environment>) -> Self {
        let (run, group, cancel, ended, heard, live_page) = Default::default();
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
            control,
            live_page,
        }
    }
}

impl Jobs {
    pub fn is_empty(&self) -> bool {
        self.0.locked().is_empty()
    }

    pub fn handle(&self, id: JobId) -> Result<Arc<Handle>, Fault> {
        let over = || FaultKind::NotFound.because("That job is not under way. `errand jobs` lists them.");
        self.0.locked().get(&id).cloned().ok_or_else(over)
    }

    fn of_conversation(&self, id: ConversationId) -> Option<JobId> {
        self.0
            .locked()
            .iter()
            .find(|(_, handle)| handle.conversation == id && handle.parent.is_none())
            .map(|(job, _)| *job)
    }
}

impl Engine {
    /// A request to watch a page needs no agent unless one look is not enough, and without a model there is none.
    pub(super) async fn chat(&self, mut brief: Brief, caller: &Caller) -> Result<Reply, Fault> {
        let has_model = self.config()?.model_for(Purpose::Agent, &caller.environment)?.is_some();
        let has_page = brief.url.is_some() || !wording::addresses_in(&brief.request).is_empty();
        let is_for_task = brief.has_task_settings() || wording::is_standing_order(&brief.request);
        let is_for_agent = brief.request.starts_with('/') || brief.job != JobSettings::default();
        if !is_for_agent && has_page && (!has_model || is_for_task) || !has_model && is_for_task {
            match caller.may_interrupt(self.propose(brief.clone(), caller)).await {
                Err(fault) if fault.kind == FaultKind::Unexplored => brief.job.then_task = true,
                proposal => return Ok(proposal?.into()),
            }
        }
        Ok(self.begin_job(brief, caller).await?.into())
    }

    pub(super) fn new_job(
        &self,
        Brief { request: goal, url, grants, options, zone, conversation, job: settings, .. }: Brief,
    ) -> Result<Job, Fault> {
        let usual = self.config()?.agent;
        Ok(Job {
            id: self.store().new_id(),
            conversation: conversation.unwrap_or_else(|| self.store().new_id()),
            parent: None,
            task: None,
            title: text::shorten(&text::one_line(&goal), 40),
            grants: url.iter().fold(grants, |grants, url| grants.with_address(url)),
            goal,
            instructions: None,
            options,
            settings: JobSettings {
                mode: settings.mode.or(Some(usual.mode)),
                all_sites: settings.all_sites || usual.all_sites,
                ..settings
            },
            zone,
            started_at: Timestamp::now(),
            progress: Progress { page: url, ..Progress::default() },
        })
    }

    pub(super) async fn begin_job(&self, brief: Brief, caller: &Caller) -> Result<Box<Job>, Fault> {
        if brief.request.trim().is_empty() {
            return Err(Fault::usage("What should errand do? Say it in words."));
        }
        if brief.job.out.is_some() && brief.job.columns.is_empty() {
            return Err(Fault::usage("--out takes a table. Name its columns too, as in --columns name,price."));
        }
        let (is_new, mut job) = (brief.conversation.is_none(), self.new_job(brief)?);
        let known = self.store().conversation(job.conversation)?;
        if known.as_ref().is_some_and(|known| known.is_a_tasks) {
            return Err(Fault::usage(
                "This conversation is the record of a task's runs. Begin one of your own with /new.",
            ));
        }
        job.grants.workspace = job.grants.workspace.or(known.and_then(|known| known.workspace));
        let workspace = job.grants.workspace.as_deref().map(|folder| self.open_workspace(folder)).transpose()?;
        if let Some(line) = job.goal.strip_prefix('/') {
            let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            let skill = skills::find(name, workspace.as_ref(), &self.runner.home.skills())?.file;
            job.instructions = Some(format!("That calls a skill, which says:\n{}", skill.applied_to(arguments.trim())));
        }
        self.complete_grants(&mut job.grants).await?;
        // Typing an address grants it, for the rest of the conversation.
        let earlier = self.store().jobs_before(&job, JOBS_THAT_GRANT)?;
        let typed = earlier.iter().chain([&job]).flat_map(|job| wording::addresses_in(&job.goal));
        job.grants = typed.fold(job.grants.clone(), |grants, url| grants.with_address(&url));
        let said = is_new.then(|| job.goal.clone());
        self.start_job(job, Vec::new(), said, caller).await
    }

    /// `said` is put in the conversation as the user's.
    async fn start_job(
        &self,
        job: Job,
        steps: Vec<JobStep>,
        said: Option<String>,
        caller: &Caller,
    ) -> Result<Box<Job>, Fault> {
        self.models(&self.config()?, &ProgressReporter::new(self, caller)).choose(Purpose::Agent, None)?;
        if self.jobs.of_conversation(job.conversation).is_some() {
            return Err(Fault::usage(
                "This conversation has a job under way. Wait for it, or begin another with /new.",
            ));
        }
        // Listed before it is stored, or a client that comes in between would take it for one to be resumed.
        let handle = Arc::new(Handle::new(&job, caller.environment.clone()));
        self.jobs.0.locked().insert(job.id, handle.clone());
        self.store_new_job(job.clone(), steps, said).await.inspect_err(|_| {
            self.jobs.0.locked().remove(&job.id);
            handle.ended.cancel();
        })?;
        self.launch(job.clone(), handle);
        Ok(Box::new(job))
    }

    pub(super) async fn store_new_job(&self, job: Job, steps: Vec<JobStep>, said: Option<String>) -> Result<(), Fault> {
        let (Job { conversation: id, started_at: at, .. }, kept) = (job.clone(), self.config()?.limits.runs_kept);
        let saved = self.store().commit(move |store, changes| {
            if store.conversation(id)?.is_none() {
                let (name, workspace) = (job.title.clone(), job.grants.workspace.clone());
                changes.put_conversation(&Conversation {
                    id,
                    name,
                    page: None,
                    workspace,
                    unread: false,
                    used_at: at,
                    is_a_tasks: job.task.is_some(),
                });
            }
            // A task's conversation would grow for ever.
            if job.task.is_some() {
                changes.trim_conversation(store, id, kept)?;
            }
            said.into_iter().for_each(|words| changes.put_remark(id, &Remark { at, said: RemarkBody::Yours(words) }));
            steps.iter().for_each(|step| changes.put_step(job.id, step));
            changes.put_job(&job);
            Ok(())
        });
        saved.await.inspect(|()| self.publish(Event::Conversation(id)))
    }

    /// A new job, with the steps of an old one up to `from`, on the page that that step saw. They are not made again.
    fn branch(&self, id: JobId, from: u32) -> Result<(Job, Vec<JobStep>), Fault> {
        let (old, mut steps) = (self.store().job(id)?, self.store().steps(id)?);
        if old.parent.is_some() || !old.progress.status.is_over() {
            return Err(Fault::usage("Only a job that is over, and no node of one, can be run again. Stop it first."));
        }
        if !(1..=old.progress.steps.max(1)).contains(&from) {
            return Err(Fault::usage(format!("That job has the steps 1 to {}.", old.progress.steps.max(1))));
        }
        let page =
            steps.iter().find(|step| step.number == from).map_or(old.progress.page.clone(), |step| step.page.clone());
        steps.retain(|step| step.number < from);
        let nodes = old.progress.nodes.iter().filter(|node| node.step < from).cloned().collect();
        let progress = Progress { page, nodes, ..Progress::default() };
        Ok((Job { id: self.store().new_id(), task: None, started_at: Timestamp::now(), progress, ..old }, steps))
    }

    pub(super) async fn rerun_job(&self, id: JobId, from: u32, caller: &Caller) -> Result<Box<Job>, Fault> {
        let (job, steps) = self.branch(id, from)?;
        self.start_job(job, steps, Some(format!("Run it again from step {from}.")), caller).await
    }

    /// The nodes that went well keep their results.
    pub(super) async fn retry_node(&self, id: JobId, node: &str, caller: &Caller) -> Result<Box<Job>, Fault> {
        let mut nodes = self.store().job(id)?.progress.nodes;
        let number = graph::retry(&mut nodes, node)?;
        let (mut job, mut steps) = self.branch(id, number)?;
        job.progress.nodes = nodes.into_iter().filter(|node| node.step <= number).collect();
        let later: Vec<JobStep> = self.store().steps(id)?.into_iter().filter(|step| step.number > number).collect();
        let done = crate::authoring::fenced("output", &crate::policy::job::route::story(&later));
        let done = format!(
            "An earlier attempt went on after its nodes, as follows. That stands: do not buy, send or delete again.\n{done}"
        );
        job.instructions = Some(format!("{}\n{done}", text::list(&job.instructions)).trim().into());
        steps.extend(self.store().steps(id)?.into_iter().find(|step| step.number == number).map(|mut step| {
            step.calls
                .iter_mut()
                .filter(|call| call.call.tool == crate::agent::SPAWN)
                .for_each(|call| call.state = CallState::Queued);
            JobStep { at: Timestamp::now(), ..step }
        }));
        self.start_job(job, steps, Some(format!("Try {node} again.")), caller).await
    }

    /// A job whose model was in a client's variables has to wait for a client that has them. Nodes follow their jobs.
    pub(super) fn resume_jobs(&self, environment: &Environment) -> Result<(), Fault> {
        let mut open = self.store().open_jobs()?;
        open.retain(|job| job.parent.is_none() && job.task.is_none() && self.jobs.handle(job.id).is_err());
        if !open.is_empty() && self.config()?.model_for(Purpose::Agent, environment)?.is_some() {
            for job in open {
                let heard = self.unheard_by(&job)?.into();
                self.launch(job.clone(), Handle { heard, ..Handle::new(&job, Arc::new(environment.clone())) });
            }
        }
        Ok(())
    }

    /// For the start. The job of a run ends with that run.
    pub(super) async fn end_jobs_of_runs(&self) -> Result<(), Fault> {
        for job in self.store().open_jobs()?.into_iter().filter(|job| job.task.is_some()) {
            self.stop_job(job.id).await?;
        }
        Ok(())
    }

    /// Answers when it has stopped.
    pub(super) async fn stop_job(&self, id: JobId) -> Result<(), Fault> {
        if let Ok(handle) = self.jobs.handle(id) {
            handle.cancel.cancel();
            handle.ended.cancelled().await;
        }
        // One that waits to be taken up again, and its nodes.
        self.store().job(id)?;
        let is_left = |job: &Job| (job.id == id || job.parent == Some(id)) && self.jobs.handle(job.id).is_err();
        for mut job in self.store().open_jobs()?.into_iter().filter(is_left) {
            job.progress.end(Some(FaultKind::Cancelled.because("Stopped.")));
            self.record_job(job, None).await?;
        }
        Ok(())
    }

    /// A job's nodes hear it too. What the job was asking leave for is refused, so that it hears the words at once.
    pub(super) async fn steer_job(&self, id: JobId, words: String) -> Result<(), Fault> {
        let (group, conversation) = (self.group_of(id)?, self.jobs.handle(id)?.conversation);
        let remark = Remark { at: Timestamp::now(), said: RemarkBody::Steer(id, words.clone()) };
        let kept = self.store().commit(move |_, changes| {
            changes.put_remark(conversation, &remark);
            Ok(remark)
        });
        self.publish(Event::Remark { conversation, remark: kept.await? });
        let asked =
            self.questions.open().into_iter().find(|question| question.job == Some(id) && question.page.is_none());
        // Any words answer a plain question.
        if asked.as_ref().is_none_or(Question::needs_approval) {
            group.iter().for_each(|handle| handle.heard.locked().push(words.clone()));
        }
        let is_nodes = |job| self.jobs.handle(job).is_ok_and(|node| node.parent == Some(id));
        for question in self
            .questions
            .open()
            .iter()
            .filter(|question| question.needs_approval() && question.job.is_some_and(is_nodes))
        {
            let _ = self.questions.answer(question.id, &"no".to_owned().into());
        }
        if let Some(question) = asked {
            let answer = if question.needs_approval() { "no".into() } else { words };
            let _ = self.questions.answer(question.id, &answer.into());
        }
        Ok(())
    }

    /// What the user said to a job, and the last daemon did not live to pass on.
    fn unheard_by(&self, job: &Job) -> Result<Vec<String>, Fault> {
        let steps = self.store().steps(job.id)?;
        let is_heard = |words: &String| {
            steps.iter().any(|step| step.heard.contains(words) || step.calls.iter().any(|call| call.output == *words))
        };
        let unheard = |remark: Remark| match remark.said {
            RemarkBody::Steer(to, words) if to == job.id && !is_heard(&words) => Some(words),
            _ => None,
        };
        Ok(self.store().remarks(job.conversation)?.into_iter().filter_map(unheard).collect())
    }

    fn group_of(&self, id: JobId) -> Result<Vec<Arc<Handle>>, Fault> {
        let own = self.jobs.handle(id)?;
        Ok(self.jobs.0.locked().values().filter(|handle| handle.parent == Some(id)).cloned().chain([own]).collect())
    }

    pub(super) async fn control_job(&self, id: JobId, control: JobControl) -> Result<(), Fault> {
        if control != JobControl::TakeOver {
            self.group_of(id)?.iter().for_each(|handle| _ = handle.control.send_replace(control));
            // An agent notes it only between its calls, and a restart before then must not lose it.
            let noted = self.store().commit(move |store, changes| {
                let mut group = store.open_jobs()?;
                group.retain(|job| job.id == id || job.parent == Some(id));
                group.iter_mut().for_each(|job| job.progress.apply_control(control));
                group.iter().for_each(|job| changes.put_job(job));
                Ok(group)
            });
            noted.await?.into_iter().for_each(|job| self.publish(Event::Job(Box::new(job))));
            return Ok(());
        }
        let handle = self.jobs.handle(id)?;
        if self.store().job(id)?.progress.page.is_none() {
            return Err(Fault::usage("That agent has no page to take over."));
        }
        handle.control.send_replace(control);
        Ok(())
    }

    pub(super) async fn remove_conversation(&self, id: ConversationId) -> Result<(), Fault> {
        let handles: Vec<_> =
            self.jobs.0.locked().values().filter(|handle| handle.conversation == id).cloned().collect();
        handles.iter().for_each(|handle| handle.cancel.cancel());
        futures::future::join_all(handles.iter().map(|handle| handle.ended.cancelled())).await;
        self.store().commit(move |store, changes| Ok(changes.remove_conversation(store, id)?)).await
    }
}
