//! The one agent loop: ask the model, make the calls that it asks for, and keep every step.
//!
//! All of its state is the job and its steps, so that it can be taken up again from the store.

mod calls;
mod own_tools;
mod transcript;

use futures::future::BoxFuture;
use jiff::Timestamp;

use self::transcript::Setting;
use crate::{
    authoring::Models,
    config::Config,
    domain::*,
    llm::Prompt,
    protocol::Brief,
    run::Runner,
    tools::{Toolbox, skills},
    workspace::Workspace,
};

const MOST_CALLS: usize = 16;
const EARLIER_JOBS: usize = 8;

/// What the agent needs of the daemon.
pub trait Desk: Sync {
    /// Has it on the disk before it returns, and shows it.
    fn record<'a>(&'a self, job: &'a Job, step: Option<&'a JobStep>) -> BoxFuture<'a, Result<(), Fault>>;
    /// Waits for as long as it takes.
    fn ask(&self, question: Question) -> BoxFuture<'_, Result<String, Fault>>;
    /// What the user has said since this was last asked.
    fn heard(&self) -> Vec<String>;
    /// The model's words so far.
    fn thinking(&self, text: &str);
    fn propose(&self, brief: Brief) -> BoxFuture<'_, Result<Box<Proposal>, Fault>>;
}

pub struct Agent<'a> {
    pub toolbox: &'a Toolbox,
    pub models: Models<'a>,
    pub desk: &'a dyn Desk,
    pub job: Job,
    pub steps: Vec<JobStep>,
}

impl Agent<'_> {
    fn runner(&self) -> &Runner {
        self.models.runner
    }

    /// Afresh, since the user may change a permission while the job runs.
    fn config(&self) -> Result<Config, Fault> {
        Config::load(&self.runner().home)
    }

    /// Gives the answer.
    pub async fn run(&mut self) -> Result<String, Fault> {
        self.settle_interrupted(
            "errand stopped while this was under way. It may or may not have had its effect.",
            false,
        );
        loop {
            if self.steps.last().is_some_and(|step| !step.is_over()) {
                self.make_calls().await?;
                continue;
            }
            let heard = self.desk.heard();
            if let Some(last) = self.steps.last().filter(|step| step.calls.is_empty() && heard.is_empty()) {
                return Ok(last.thought.clone());
            }
            let most = self.config()?.limits.job_steps;
            if self.steps.len() >= most {
                return Err(FaultKind::Limit.because(format!(
                    "The job is not done after {most} steps. Ask for a part of it, or raise limits.job_steps."
                )));
            }
            let step = self.think(heard).await?;
            self.steps.push(step);
            self.record().await?;
        }
    }

    /// A call that was under way is never made again, since it may have happened.
    pub fn settle_interrupted(&mut self, why: &str, queued_too: bool) {
        for call in self.steps.last_mut().into_iter().flat_map(|step| &mut step.calls) {
            match call.state {
                CallState::Running => (call.state, call.output) = (CallState::Failed, why.into()),
                CallState::Queued if queued_too => {
                    (call.state, call.output) = (CallState::Denied, "It was not made.".into())
                }
                _ => {}
            }
        }
    }

    pub async fn record(&mut self) -> Result<(), Fault> {
        let spent = self.models.spent()?;
        self.job.steps = self.steps.last().map_or(0, |step| step.number);
        self.job.tokens = spent.iter().map(Usage::tokens).sum();
        self.job.cost_usd = spent.iter().map(|usage| usage.cost_usd).sum();
        self.desk.record(&self.job, self.steps.last()).await
    }

    async fn ask(&mut self, question: Question) -> Result<String, Fault> {
        self.job.status = JobStatus::Waiting;
        self.record().await?;
        let (job, conversation) = (Some(self.job.id), Some(self.job.conversation));
        let answer = self.desk.ask(Question { job, conversation, ..question }).await;
        self.job.status = JobStatus::Running;
        answer
    }

    fn question(&self, text: String) -> Question {
        Question::new(self.runner().store.new_id(), text)
    }

    /// Those that it may call, and each by one name.
    async fn tools(&self) -> Result<Vec<Tool>, Fault> {
        let mut tools = self.toolbox.tools(&self.config()?).await;
        tools.retain(|tool| {
            tool.permission != Permission::Never
                && !crate::tools::is_second_name(&tool.name)
                && (self.job.grants.workspace.is_some() || !tool.needs_workspace)
        });
        Ok(own_tools::all().into_iter().chain(tools).collect())
    }

    async fn think(&self, heard: Vec<String>) -> Result<JobStep, Fault> {
        let (home, now) = (&self.runner().home, Timestamp::now());
        let workspace =
            self.job.grants.workspace.as_ref().and_then(|folder| Workspace::open(folder, &home.folders()).ok());
        let skills = skills::all(workspace.as_ref(), &home.skills()).into_iter().map(|found| found.skill).collect();
        let earlier = self.runner().store.jobs_before(&self.job, EARLIER_JOBS)?;
        let setting = Setting { job: &self.job, skills, earlier };
        let (system, history, tools) = (setting.system(), setting.history(&self.steps, &heard), self.tools().await?);
        let read = |text: &str| self.desk.thinking(text);
        let prompt =
            Prompt { system: &system, history: &history, tools: &tools, reader: Some(&read), ..Prompt::default() };
        let completion = self.models.converse(prompt).await?;
        if completion.truncated || completion.calls.is_empty() && completion.text.trim().is_empty() {
            let what = if completion.truncated { "was cut off at its length limit" } else { "was empty" };
            return Err(FaultKind::Model.because(format!("The model's answer {what}. Ask again, or ask for less.")));
        }
        let number = self.job.steps + 1;
        let queue = |(at, (id, call)): (usize, (String, ToolCall))| {
            // Some servers give no ids, or the same one every time.
            let id = if id.is_empty() || self.steps.iter().flat_map(|step| &step.calls).any(|call| call.id == id) {
                format!("call_{number}_{at}")
            } else {
                id
            };
            match at < MOST_CALLS {
                true => StepCall { id, call, state: CallState::Queued, output: String::new() },
                false => StepCall {
                    id,
                    call,
                    state: CallState::Failed,
                    output: format!("Not made: a step takes up to {MOST_CALLS} calls."),
                },
            }
        };
        let calls = completion.calls.into_iter().enumerate().map(queue).collect();
        Ok(JobStep {
            number,
            at: now,
            heard,
            thought: completion.text.trim().into(),
            calls,
            signatures: completion.signatures,
        })
    }
}
