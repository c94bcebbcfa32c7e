//! The one agent loop: recall, ask the model, make and verify its calls, recover, and keep every step.
//!
//! All of its state is the job and its steps, so that it can be taken up again from the store. What the next step is
//! asked for is a pure function of those, in `step_mode`.

mod browsing;
mod calls;
mod effect;
mod ending;
mod group;
mod learning;
mod moves;
mod offering;
pub mod outputs;
mod own_tools;
mod page_tools;
mod sites;
mod step_mode;
mod swarm;
mod transcript;
mod watchdog;

use std::sync::Arc;

pub use ending::FINISH;
use futures::future::BoxFuture;
pub use group::JobGroup;
use jiff::Timestamp;
pub use learning::learn;
pub use swarm::SPAWN;

use self::transcript::{StepContext, Transcript};
use crate::{
    authoring::Models,
    config::Config,
    domain::*,
    llm::{Prompt, Turn},
    policy::{job::recall, task::wording},
    protocol::Brief,
    run::{AgentPage, LivePage, Runner},
    tools::{Toolbox, skills},
    workspace::Workspace,
};

const MOST_CALLS: usize = 16;
const MOST_PICTURES: usize = 8;
const EARLIER_JOBS: usize = 8;

/// What the agent needs of the daemon.
pub trait AgentHost: Sync {
    /// Has it on the disk before it returns, and shows it.
    fn record<'a>(&'a self, job: &'a Job, step: Option<&'a JobStep>) -> BoxFuture<'a, Result<(), Fault>>;
    /// Waits for as long as it takes.
    fn ask(&self, question: Question) -> BoxFuture<'_, Result<String, Fault>>;
    /// What the user has said since this was last asked.
    fn heard(&self) -> Vec<String>;
    /// Whether `heard` would give anything.
    fn is_addressed(&self) -> bool;
    /// Whether the user wishes for anything but that it go on.
    fn is_wanted(&self) -> bool;
    /// A wish to take over is given once.
    fn control(&self) -> JobControl;
    /// Ends when the wish is no longer for a pause.
    fn resumed(&self) -> BoxFuture<'_, ()>;
    /// Ends when the user wants failed nodes run again, with their names.
    fn retries(&self) -> BoxFuture<'_, Vec<String>>;
    /// The model's words so far.
    fn thinking(&self, text: &str);
    fn page_changed(&self, live_page: Option<Arc<LivePage>>);
    fn propose(&self, brief: Brief) -> BoxFuture<'_, Result<Box<Proposal>, Fault>>;
    /// Starts a node's job, which is in the store, and gives it when it is over.
    fn run_node(&self, job: Job) -> BoxFuture<'_, Result<Job, Fault>>;
}

pub struct Agent<'a> {
    toolbox: &'a Toolbox,
    models: Models<'a>,
    host: &'a dyn AgentHost,
    group: &'a JobGroup,
    pub job: Job,
    steps: Vec<JobStep>,
    /// The conversation before this job.
    earlier: Vec<Turn>,
    agent_page: Option<AgentPage>,
    /// Sensitive pages that the user has allowed, for as long as the page stays on them.
    passing: Vec<String>,
    /// What the model is to be told with its next step.
    news: Vec<String>,
    wants_picture: bool,
    /// What tools have given since the last step, each with its tool's name. The model is shown them once.
    pictures: Vec<(String, String)>,
}

impl<'a> Agent<'a> {
    pub fn new(
        toolbox: &'a Toolbox,
        models: Models<'a>,
        host: &'a dyn AgentHost,
        group: &'a JobGroup,
        job: Job,
    ) -> Result<Self, Fault> {
        let (store, mut earlier) = (&models.runner.store, Vec::new());
        for job in store.jobs_before(&job, if job.parent.is_some() { 0 } else { EARLIER_JOBS })? {
            earlier.extend(transcript::of_earlier(&job, &store.steps(job.id)?));
        }
        let (steps, (agent_page, passing, news, wants_picture, pictures)) = (store.steps(job.id)?, Default::default());
        Ok(Self {
            toolbox,
            models,
            host,
            group,
            job,
            steps,
            earlier,
            agent_page,
            passing,
            news,
            wants_picture,
            pictures,
        })
    }

    fn runner(&self) -> &'a Runner {
        self.models.runner
    }

    /// Refreshed before each step and call, since the user may change a permission while the job runs.
    fn config(&self) -> Result<Arc<Config>, Fault> {
        self.runner().config.valid()
    }

    /// The error is why the job is not done. It may have an answer all the same.
    pub async fn run(&mut self) -> Result<(), Fault> {
        self.settle_interrupted(
            "errand stopped while this was under way. It may or may not have had its effect.",
            false,
        );
        self.record().await?;
        let mut has_looked = false;
        loop {
            self.follow_control().await?;
            if self.steps.last().is_some_and(|step| !step.is_over()) {
                self.make_calls().await?;
                continue;
            }
            let heard = self.host.heard();
            if heard.is_empty()
                && let Some(ending) = self.ending()
            {
                return ending;
            }
            self.runner().config.refresh().await;
            self.group.check_spend(&self.config()?.spend)?;
            if !std::mem::replace(&mut has_looked, true) {
                self.return_to_page().await;
            }
            let step = self.think(heard).await?;
            self.steps.push(step);
            self.record().await?;
        }
    }

    /// Between calls, and so never in the middle of one.
    async fn follow_control(&mut self) -> Result<(), Fault> {
        loop {
            match self.host.control() {
                JobControl::GoOn => return Ok(()),
                JobControl::Pause => self.host.resumed().await,
                JobControl::TakeOver => {
                    self.return_to_page().await;
                    self.hand_over("You have the agent's page. Hand it back when you are done.".into()).await?;
                    self.drop_queued("Not made: the user took the page over.", page_tools::is_on_page);
                    self.news.push("The user has had the page, and may have changed it.".into());
                }
            }
        }
    }

    /// A call that was under way is never made again, since it may have happened. Nodes know where they were.
    fn settle_interrupted(&mut self, why: &str, is_final: bool) {
        for call in self.steps.last_mut().into_iter().flat_map(|step| &mut step.calls) {
            match call.state {
                CallState::Running if call.call.tool == SPAWN && !is_final => call.state = CallState::Queued,
                CallState::Running => (call.state, call.output) = (CallState::Failed, why.into()),
                CallState::Queued if is_final => {
                    (call.state, call.output) = (CallState::Denied, "It was not made.".into())
                }
                _ => {}
            }
        }
    }

    async fn record(&mut self) -> Result<(), Fault> {
        self.job.progress.steps = self.steps.last().map_or(0, |step| step.number);
        self.job.progress.spent = self.group.note_spend(&self.job, self.models.spent()?.iter().map(Spent::from).sum());
        self.host.record(&self.job, self.steps.last()).await
    }

    async fn ask(&mut self, question: Question) -> Result<String, Fault> {
        self.job.progress.status = JobStatus::Waiting;
        self.record().await?;
        let text =
            if self.job.parent.is_some() { format!("{}: {}", self.job.title, question.text) } else { question.text };
        let (job, conversation) = (Some(self.job.id), Some(self.job.conversation));
        let folder = self.job.grants.workspace.as_ref().filter(|_| !question.calls.is_empty());
        let folder = folder.map(|folder| format!(", in {}", folder.display())).unwrap_or_default();
        let about = format!("For \"{}\"{folder}", self.job.title);
        let answer = self.host.ask(Question { job, conversation, text, about, ..question }).await;
        self.job.progress.status = JobStatus::Running;
        self.record().await.and(answer)
    }

    /// With any `choices`.
    fn question(&self, text: String, choices: &[&str]) -> Question {
        let choices = choices.iter().map(|choice| (*choice).into()).collect();
        Question { choices, ..Question::new(self.runner().store.new_id(), text) }
    }

    fn recall(&mut self) -> Result<String, Fault> {
        if !self.config()?.agent.memory {
            return Ok(String::new());
        }
        let pages = wording::addresses_in(&self.job.goal).into_iter().chain(self.job.progress.page.clone()).collect();
        let tools = self.steps.iter().flat_map(|step| &step.calls).map(|call| call.call.tool.as_str()).collect();
        let lessons = self.runner().store.lessons()?;
        let chosen =
            recall::select(&lessons, &recall::RecallQuery { words: &self.job.goal, pages, tools }, Timestamp::now());
        self.job.progress.recalled.extend(chosen.iter().map(|lesson| lesson.id));
        Ok(chosen.iter().map(|lesson| recall::line(&lesson.teaching)).collect())
    }

    fn step_mode(&self) -> Result<(StepMode, String), Fault> {
        let (step_mode, why) = step_mode::next(&self.steps, self.config()?.limits.job_steps);
        let is_to_split = self.job.settings.mode == Some(Mode::Swarm) && self.job.progress.nodes.is_empty();
        Ok((if is_to_split && step_mode == StepMode::Act { StepMode::Split } else { step_mode }, why))
    }

    /// Also tells the model where they come from, or why it does not get them.
    fn take_pictures(&mut self, has_eyes: bool) -> Vec<String> {
        let mut pictures = std::mem::take(&mut self.pictures);
        let left_out = pictures.split_off(pictures.len().min(if has_eyes { MOST_PICTURES } else { 0 }));
        if !pictures.is_empty() {
            let tools = text::list(pictures.iter().map(|(tool, _)| tool));
            self.news.push(format!(
                "The attached pictures begin with those from, in order: {tools}. You see them only now."
            ));
        }
        if !left_out.is_empty() {
            self.news.push(format!("You cannot see {} that tools gave.", text::count(left_out.len(), "picture")));
        }
        pictures.into_iter().map(|(_, picture)| picture).collect()
    }

    async fn think(&mut self, heard: Vec<String>) -> Result<JobStep, Fault> {
        let (step_mode, why) = self.step_mode()?;
        let wants_picture = std::mem::take(&mut self.wants_picture) || step_mode == StepMode::See;
        let has_eyes = self.models.choose(Purpose::Agent, None)?.config.takes_images();
        let snapshot = self.look(wants_picture && has_eyes).await;
        let step_mode =
            if step_mode == StepMode::Act && snapshot.screenshot.is_some() { StepMode::See } else { step_mode };
        let pictures = self.take_pictures(has_eyes);
        let (notes, news) = (self.recall()?, std::mem::take(&mut self.news));
        let situation = StepContext { step_mode, why, snapshot: &snapshot, notes, news }.in_words(&self.steps);

        let home = &self.runner().home;
        let workspace =
            self.job.grants.workspace.as_ref().and_then(|folder| Workspace::open(folder, &home.folders()).ok());
        let skills = skills::all(workspace.as_ref(), &home.skills()).into_iter().map(|found| found.skill).collect();
        let offering::Offer { tools, on_demand } = self.offer(step_mode).await?;
        let transcript = Transcript { job: &self.job, skills, on_demand, earlier: &self.earlier };
        let (system, history) = (transcript.system(), transcript.history(&self.steps, &heard));
        let read = |text: &str| self.host.thinking(text);
        let images: Vec<&str> = pictures.iter().chain(&snapshot.screenshot).map(String::as_str).collect();
        let prompt = Prompt {
            system: &system,
            history: &history,
            user: &situation,
            images: &images,
            tools: &tools,
            reader: Some(&read),
            schema: None,
        };
        let completion = self.models.converse(prompt).await?;
        if completion.truncated || completion.calls.is_empty() && completion.text.trim().is_empty() {
            let what = if completion.truncated { "was cut off at its length limit" } else { "was empty" };
            return Err(FaultKind::Model.because(format!("The model's answer {what}. Ask again, or ask for less.")));
        }
        let number = self.job.progress.steps + 1;
        Ok(JobStep {
            number,
            at: Timestamp::now(),
            heard,
            step_mode,
            page: snapshot.url.parse().ok(),
            outline: snapshot.outline,
            thought: completion.text.trim().into(),
            calls: self.queue(number, completion.calls),
            reasoning: completion.reasoning,
        })
    }

    fn queue(&self, number: u32, asked: Vec<(String, ToolCall)>) -> Vec<StepCall> {
        let mut calls: Vec<StepCall> = Vec::new();
        for (at, (id, call)) in asked.into_iter().enumerate() {
            // Some servers give no ids, or the same one every time.
            let is_taken = self.steps.iter().flat_map(|step| &step.calls).chain(&calls).any(|call| call.id == id);
            let mut call =
                page_tools::queue(if id.is_empty() || is_taken { format!("call_{number}_{at}") } else { id }, call);
            if at >= MOST_CALLS {
                (call.state, call.output) =
                    (CallState::Denied, format!("Not made: a step takes up to {MOST_CALLS} calls."));
            }
            calls.push(call);
        }
        calls
    }
}
