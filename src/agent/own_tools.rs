//! The tools that only make sense in a job, and when each is offered.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Agent,
    ending::{self, FINISH},
    outputs,
    page_tools::{self, NoArguments},
    swarm::{self, SPAWN},
};
use crate::{
    config::Config,
    domain::*,
    protocol::Brief,
    tools::{check_arguments, described, parse_arguments},
};

pub const LOAD_TOOLS: &str = "load_tools";
pub const READ_OUTPUT: &str = "read_output";
pub const PLAN: &str = "plan";
pub const SAVE_DOWNLOAD: &str = "save_download";
const TASKS_LISTED: usize = 500;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LoadTools {
    pub names: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadOutput {
    handle: String,
    #[serde(default)]
    offset: usize,
    /// A regular expression.
    pattern: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Plan {
    #[schemars(length(min = 1, max = 20))]
    steps: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AskUser {
    question: String,
    /// Give them the page, as for a CAPTCHA.
    #[serde(default)]
    hand_over: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SaveDownload {
    /// As you were told it when the download began.
    pub number: usize,
    /// A new file in the workspace.
    pub path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MakeTask {
    /// The chore and its schedule, in the user's words.
    request: String,
    /// The page that it starts on.
    url: String,
    /// Whether it reads or writes files in the workspace.
    #[serde(default)]
    uses_files: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReviseTask {
    /// Its name.
    task: String,
    /// In the user's words.
    change: String,
}

fn all(has_secrets: bool) -> Vec<Tool> {
    let general = [
        described::<Plan>(PLAN, "Set or replace your plan"),
        described::<AskUser>("ask_user", "Ask the user"),
        described::<ending::Finish>(FINISH, "End the job, with its answer"),
        described::<ending::AddRows>("add_rows", "Add rows to the table that the user asked for"),
        described::<swarm::Spawn>(
            SPAWN,
            "Share the job among agents that work at once, each with a browser of its own, and wait for their results",
        ),
        described::<ReadOutput>(READ_OUTPUT, "Page or search the output of an earlier call"),
        described::<LoadTools>(LOAD_TOOLS, "Get more tools"),
        described::<SaveDownload>(SAVE_DOWNLOAD, "Keep a download in the workspace"),
        described::<MakeTask>(
            "make_task",
            "Propose a script that repeats a web chore with no model, on a schedule or on demand",
        ),
        described::<ReviseTask>("revise_task", "Propose a change to a saved task"),
        described::<NoArguments>("list_tasks", "List the saved tasks"),
    ];
    general.into_iter().chain(page_tools::tools(has_secrets)).collect()
}

/// They ask for what they need by themselves, unless the user has chosen otherwise. A job can always end.
pub fn permission(name: &str, config: &Config) -> Permission {
    config.tools.get(name).copied().filter(|_| name != FINISH).unwrap_or(Permission::Always)
}

pub fn is_own(name: &str) -> bool {
    Tool::is_the_agents(name) && all(false).iter().any(|tool| tool.name == name)
}

/// The same for every ordinary step of a job, since a change of tools empties the provider's cache.
pub fn offered(job: &Job, step_mode: StepMode) -> Vec<Tool> {
    let is_offered = |tool: &Tool| match (tool.name.as_str(), step_mode) {
        (FINISH, _) => true,
        ("add_rows", _) => !job.settings.columns.is_empty() && step_mode != StepMode::Split,
        (_, StepMode::Conclude) => false,
        ("ask_user", _) => true,
        (PLAN, _) => step_mode != StepMode::Split,
        (_, StepMode::Replan) => false,
        (SPAWN, _) => job.parent.is_none() && job.task.is_none(),
        (_, StepMode::Split) => false,
        (page_tools::EXTRACT, _) => !job.settings.columns.is_empty(),
        (page_tools::CLICK_AT, _) => step_mode == StepMode::See,
        (SAVE_DOWNLOAD | page_tools::UPLOAD, _) => job.grants.workspace.is_some(),
        ("make_task" | "revise_task" | "list_tasks", _) => {
            job.parent.is_none() && job.task.is_none() && !job.settings.then_task
        }
        _ => true,
    };
    all(!job.grants.secrets.is_empty()).into_iter().filter(is_offered).collect()
}

impl Agent<'_> {
    /// Fails for a tool that this step was not offered, which a model can call all the same.
    pub(super) fn check_own(&self, ToolCall { tool, args }: &ToolCall) -> Result<Value, Fault> {
        let step_mode = self.steps.last().map(|step| step.step_mode).unwrap_or_default();
        let is_too_early = tool == SPAWN && self.job.settings.mode == Some(Mode::Single) && self.steps.len() <= 1;
        let offered = offered(&self.job, step_mode).into_iter().find(|each| each.name == *tool && !is_too_early);
        check_arguments(
            &offered.ok_or_else(|| Fault::usage(format!("{tool} cannot be called in this step.")))?,
            args.clone(),
        )
    }

    /// `at` is the call's place in the last step.
    pub(super) async fn call_own(&mut self, at: usize, call: &ToolCall) -> Result<String, Fault> {
        let args = self.check_own(call)?;
        match call.tool.as_str() {
            READ_OUTPUT => self.read_output(parse_arguments(args)?),
            PLAN => Ok((1..)
                .zip(parse_arguments::<Plan>(args)?.steps)
                .map(|(number, step)| format!("{number}. {step}\n"))
                .collect()),
            LOAD_TOOLS => self.load_tools(parse_arguments(args)?).await,
            FINISH => {
                Box::pin(self.settle_blocks()).await?;
                self.check_finish(parse_arguments(args)?)
            }
            SPAWN => self.spawn(at, parse_arguments(args)?).await,
            "add_rows" => self.add_rows(at, parse_arguments(args)?),
            "ask_user" => match parse_arguments(args)? {
                AskUser { question, hand_over: true } => self.hand_over(question).await,
                AskUser { question, .. } => self.ask(self.question(text::shorten(&question, 1000), &[])).await,
            },
            "make_task" => self.make_task(parse_arguments(args)?).await,
            "revise_task" => {
                let ReviseTask { task, change } = parse_arguments(args)?;
                self.propose(Brief { request: change, revises: Some(task), ..Brief::default() }).await
            }
            "list_tasks" => {
                let line = |task: &Task| {
                    format!("{}: {}, {}, {}\n", task.name, task.url, task.schedule, text::list(&task.request))
                };
                Ok(self.runner().store.tasks()?.iter().take(TASKS_LISTED).map(line).collect())
            }
            name => Box::pin(self.call_on_page(at, name, args)).await,
        }
    }

    fn read_output(&self, ReadOutput { handle, offset, pattern }: ReadOutput) -> Result<String, Fault> {
        let mut calls = self
            .steps
            .iter()
            .flat_map(|step| step.calls.iter().enumerate().map(move |(at, call)| (step.handle(at), call)));
        let none = || Fault::usage(format!("No output of this job has the handle {handle:?}."));
        outputs::read(&calls.find(|(own, _)| *own == handle).ok_or_else(none)?.1.output, offset, pattern.as_deref())
    }

    async fn make_task(&mut self, MakeTask { request, url, uses_files }: MakeTask) -> Result<String, Fault> {
        let url = parse_address(&url)?;
        self.admit(url.as_str()).await?;
        let mut grants = self.job.grants.clone();
        grants.workspace.take_if(|_| !uses_files);
        self.propose(Brief { request, url: Some(url), grants, options: self.job.options.clone(), ..Brief::default() })
            .await
    }

    async fn propose(&mut self, brief: Brief) -> Result<String, Fault> {
        let brief = Brief { conversation: Some(self.job.conversation), zone: self.job.zone.clone(), ..brief };
        let proposal = self.job.progress.proposal.insert(self.host.propose(brief).await?);
        let facts: String =
            proposal.facts().iter().map(|(label, value)| format!("{}: {value}\n", label.text())).collect();
        Ok(format!("The user is shown this proposal, and decides whether to save it.\n{facts}"))
    }
}

#[cfg(test)]
#[test]
fn no_package_can_take_their_names() {
    assert!(all(true).iter().all(|tool| Tool::is_the_agents(&tool.name)));
}
