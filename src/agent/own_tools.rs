//! The tools that only make sense in a job.

use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::Agent;
use crate::{
    domain::*,
    policy::{guard, outputs},
    protocol::Brief,
    tools::{check_arguments, schema_of},
};

pub const READ_OUTPUT: &str = "read_output";
const TASKS_LISTED: usize = 500;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadOutput {
    /// Such as "3.1".
    handle: String,
    /// In bytes.
    #[serde(default)]
    offset: usize,
    /// A regular expression: give only the lines that match.
    pattern: Option<String>,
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

fn tool<A: JsonSchema>(name: &str, about: &str) -> Tool {
    Tool {
        name: name.into(),
        about: about.into(),
        permission: Permission::Always,
        schema: schema_of::<A>(),
        source: ToolSource::BuiltIn,
        pipeable: false,
        needs_workspace: false,
    }
}

pub fn all() -> Vec<Tool> {
    vec![
        tool::<ReadOutput>(READ_OUTPUT, "Page or search the output of an earlier call"),
        tool::<MakeTask>(
            "make_task",
            "Propose a script that repeats a web chore with no model, on a schedule or on demand",
        ),
        tool::<ReviseTask>("revise_task", "Propose a change to a saved task"),
        tool::<Nothing>("list_tasks", "List the saved tasks"),
    ]
}

pub fn find(name: &str) -> Option<Tool> {
    all().into_iter().find(|tool| tool.name == name)
}

fn parse<A: DeserializeOwned>(args: Value) -> Result<A, Fault> {
    serde_json::from_value(args).map_err(|error| Fault::usage(format!("A wrong argument: {error}.")))
}

impl Agent<'_> {
    pub(super) async fn call_own(&mut self, tool: &Tool, args: Value) -> Result<String, Fault> {
        let args = check_arguments(tool, args)?;
        match tool.name.as_str() {
            READ_OUTPUT => self.read_output(parse(args)?),
            "make_task" => self.make_task(parse(args)?).await,
            "revise_task" => {
                let ReviseTask { task, change } = parse(args)?;
                self.propose(Brief { request: change, revises: Some(task), ..Brief::default() }).await
            }
            _ => {
                let line = |task: &Task| {
                    format!("{}: {}, {}, {}\n", task.name, task.url, task.schedule, text::list(&task.request))
                };
                Ok(self.runner().store.tasks()?.iter().take(TASKS_LISTED).map(line).collect())
            }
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

    /// An address that only the model has named is the user's to grant.
    async fn admit(&mut self, url: &url::Url) -> Result<(), Fault> {
        while let Err(fault) = guard::admit(&self.job.grants, url.as_str()) {
            let Some(grant) = fault.grant else { return Err(fault) };
            let text = format!("Let the agent open {}?", guard::without_query(url.as_str()));
            if self.ask(Question { choices: vec!["yes".into(), "no".into()], ..self.question(text) }).await? != "yes" {
                return Err(FaultKind::Approval.because("The user did not allow that address."));
            }
            self.job.grants.add(grant);
        }
        Ok(())
    }

    async fn make_task(&mut self, MakeTask { request, url, uses_files }: MakeTask) -> Result<String, Fault> {
        let url = parse_address(&url)?;
        self.admit(&url).await?;
        let mut grants = self.job.grants.clone();
        grants.workspace.take_if(|_| !uses_files);
        self.propose(Brief { request, url: Some(url), grants, options: self.job.options.clone(), ..Brief::default() })
            .await
    }

    async fn propose(&mut self, brief: Brief) -> Result<String, Fault> {
        let brief = Brief { conversation: Some(self.job.conversation), zone: self.job.zone.clone(), ..brief };
        let proposal = self.job.proposal.insert(self.desk.propose(brief).await?);
        let facts: String = proposal.facts().iter().map(|(label, value)| format!("{label}: {value}\n")).collect();
        Ok(format!("The user is shown this proposal, and decides whether to save it.\n{facts}"))
    }
}

#[cfg(test)]
#[test]
fn no_package_can_take_their_names() {
    assert_eq!(all().iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>(), Tool::OF_THE_AGENT);
}
