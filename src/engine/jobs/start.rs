//! The commands that start jobs.

use jiff::Timestamp;

use super::{JobHandle, NewJob};
use crate::{
    domain::*,
    engine::{Caller, Engine, caller::ProgressReporter},
    policy::{job::graph, task::wording},
    protocol::{Brief, ChatReply},
    tools::skills,
};

/// Addresses stay granted for this many later jobs of a conversation.
const JOBS_THAT_GRANT: usize = 50;

impl Engine {
    /// A request to watch a page needs no agent unless one look is not enough, and without a model there is none.
    pub(in crate::engine) async fn chat(&self, mut brief: Brief, caller: &Caller) -> Result<ChatReply, Fault> {
        let has_model = self.config()?.model_for(Purpose::Agent, &caller.environment)?.is_some();
        let has_page = brief.url.is_some() || !wording::addresses_in(&brief.request).is_empty();
        let is_for_task = brief.has_task_settings() || wording::is_standing_order(&brief.request);
        let is_for_agent = brief.request.starts_with('/') || brief.job != JobSettings::default();
        if !is_for_agent && has_page && (!has_model || is_for_task) || !has_model && is_for_task {
            match caller.may_interrupt(self.propose(brief.clone(), caller)).await {
                Err(fault) if fault.kind == FaultKind::Unexplored => brief.job.then_task = true,
                proposal => return proposal.map(ChatReply::Proposal),
            }
        }
        self.begin_job(brief, caller).await.map(ChatReply::Job)
    }

    pub(in crate::engine) fn new_job(
        &self,
        Brief { request: goal, url, grants, options, zone, conversation, job: settings, .. }: Brief,
    ) -> Result<Job, Fault> {
        let usual = &self.config()?.agent;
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

    pub(in crate::engine) async fn begin_job(&self, mut brief: Brief, caller: &Caller) -> Result<Box<Job>, Fault> {
        if brief.request.trim().is_empty() {
            return Err(Fault::usage("What should errand do? Say it in words."));
        }
        if brief.job.out.is_some() && brief.job.columns.is_empty() {
            return Err(Fault::usage("--out takes a table. Name its columns too, as in --columns name,price."));
        }
        // The page may have been closed since, and its address is the next best thing.
        if let Some(from) = brief.from_page.as_ref().filter(|_| brief.grants.login.is_none())
            && let Ok(live_page) = self.pages.get(from.page).await
            && let Ok(url) = live_page.url()
        {
            let data = live_page.site_data_if_used().await?;
            self.grant_login_of(&live_page, &url, data, &mut brief.grants).await?;
            brief.url = Some(url);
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
        // The command line gives a whole path, and the chat one in its workspace.
        if let Some(file) = job.settings.out.as_mut().filter(|file| file.is_relative()) {
            let none = || Fault::usage("--out names a file in the workspace. Choose a folder with /workspace first.");
            let workspace = workspace.as_ref().ok_or_else(none)?;
            let unfit =
                |why: String| Fault::usage(format!("Cannot write {}: {why}. Give another name.", file.display()));
            workspace.entry(&file).map_err(|error| unfit(error.to_string()))?;
            if workspace.existing(&file).is_ok() {
                return Err(unfit("it is there already".into()));
            }
            *file = workspace.path().join(&file);
        }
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

    async fn start_job(
        &self,
        job: Job,
        steps: Vec<JobStep>,
        said: Option<String>,
        caller: &Caller,
    ) -> Result<Box<Job>, Fault> {
        self.models(&*self.config()?, &ProgressReporter::new(self, caller)).choose(Purpose::Agent, None)?;
        let handle = JobHandle::new(&job, caller.environment.clone());
        self.jobs.launch(job.clone(), handle, Some(NewJob { steps, said })).await?;
        Ok(Box::new(job))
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

    pub(in crate::engine) async fn rerun_job(&self, id: JobId, from: u32, caller: &Caller) -> Result<Box<Job>, Fault> {
        let (job, steps) = self.branch(id, from)?;
        self.start_job(job, steps, Some(format!("Run it again from step {from}.")), caller).await
    }

    /// The nodes that went well keep their results.
    pub(in crate::engine) async fn retry_node(
        &self,
        id: JobId,
        node: &str,
        caller: &Caller,
    ) -> Result<Box<Job>, Fault> {
        let old = self.store().job(id)?;
        let mut nodes = old.progress.nodes.clone();
        let number = graph::retry(&mut nodes, node)?;
        if !old.progress.status.is_over() {
            if !nodes.iter().any(|other| other.state == NodeState::Running && other.step == number) {
                return Err(Fault::usage(
                    "The other nodes have ended, and the job is using their results. Retry it when the job is over.",
                ));
            }
            self.jobs.handle(id)?.retries.send_modify(|wanted| wanted.push(node.into()));
            return Ok(Box::new(old));
        }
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
}
