//! Which tools a step is offered. Their schemas go with every request, so a job starts with few and loads others.

use super::{
    Agent,
    own_tools::{self, LOAD_TOOLS, LoadTools},
    page_tools,
    swarm::SPAWN,
};
use crate::{
    domain::*,
    tools::{is_second_name, parse_arguments, skills},
};

const MOST_LISTED: usize = 200;

pub struct Offer {
    pub tools: Vec<Tool>,
    /// The names of those that can be loaded. They are the same for a whole job, since the system prompt lists them.
    pub on_demand: Vec<String>,
}

impl Agent<'_> {
    /// Those that it may call, and each by one name.
    async fn allowed_tools(&self, step_mode: StepMode) -> Result<Vec<Tool>, Fault> {
        let (mut tools, config) = (own_tools::offered(&self.job, step_mode), self.config()?);
        tools.retain(|tool| own_tools::permission(&tool.name, &config) != Permission::Never);
        for tool in &mut tools {
            // errand checks the arguments itself.
            tool.schema.as_object_mut().map(|schema| schema.shift_remove("additionalProperties"));
        }
        if matches!(step_mode, StepMode::Act | StepMode::See) {
            tools.extend(self.toolbox.tools(&config).await.into_iter().filter(|tool| {
                tool.permission != Permission::Never
                    && !is_second_name(&tool.name)
                    && (self.job.grants.workspace.is_some() || !tool.needs_workspace)
            }));
        }
        Ok(tools)
    }

    fn is_on_demand(&self, tool: &Tool) -> bool {
        let began_on_page = self.steps.first().map_or(self.job.progress.page.is_some(), |first| first.page.is_some());
        match tool.name.as_str() {
            "page_hover" | "page_mouse" | page_tools::UPLOAD => true,
            SPAWN => self.job.settings.mode == Some(Mode::Single),
            "make_task" | "revise_task" | "list_tasks" => began_on_page,
            name if name == skills::LOAD || Tool::is_the_agents(name) => false,
            _ => began_on_page || tool.source == ToolSource::BuiltIn && self.job.grants.workspace.is_none(),
        }
    }

    /// Loaded tools come last, in the order of their loading, so that the prompt's start stays the same.
    pub(super) async fn offer(&self, step_mode: StepMode) -> Result<Offer, Fault> {
        let (mut others, mut tools): (Vec<_>, Vec<_>) =
            self.allowed_tools(step_mode).await?.into_iter().partition(|tool| self.is_on_demand(tool));
        for StepCall { call, .. } in self.steps.iter().flat_map(|step| &step.calls) {
            let loaded = parse_arguments::<LoadTools>(call.args.clone()).ok().filter(|_| call.tool == LOAD_TOOLS);
            for name in loaded.map_or_else(|| vec![call.tool.clone()], |loaded| loaded.names) {
                tools.extend(others.iter().position(|tool| tool.name == name).map(|at| others.remove(at)));
            }
        }
        let usual = self.allowed_tools(StepMode::Act).await?.into_iter().filter(|tool| self.is_on_demand(tool));
        Ok(Offer { tools, on_demand: usual.map(|tool| tool.name).take(MOST_LISTED).collect() })
    }

    pub(super) async fn load_tools(&self, LoadTools { names }: LoadTools) -> Result<String, Fault> {
        let allowed = self.allowed_tools(StepMode::Act).await?;
        match names.iter().find(|name| allowed.iter().all(|tool| tool.name != **name)) {
            Some(unknown) => Err(Fault::usage(format!("This job has no tool {unknown:?}."))),
            None => Ok("They are offered from now on.".into()),
        }
    }
}
