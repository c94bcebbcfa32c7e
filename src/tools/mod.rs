//! One registry of tools, and one gate before it: the built-in ones, WASI packages, and those of MCP servers.

mod built_in;
mod bytes;
mod call;
mod comparing;
mod edit;
mod folders;
mod formats;
mod gate;
mod journal;
mod lines;
pub mod manifest;
mod notion;
mod packages;
mod pipe;
mod programs;
mod reading;
pub mod skills;
mod sql;
mod staging;
mod tables;
mod translate;
mod worker;
mod writing;

use std::{collections::BTreeMap, path::PathBuf};

pub use built_in::described;
pub use gate::{check_arguments, is_second_name, parse_arguments};
pub use programs::PROGRAMS;
pub use worker::serve;

use self::{
    gate::GateDecision,
    packages::Packages,
    worker::{Places, ToolReport, WorkerRequest, WorkerTask},
};
use crate::{
    config::{Config, Home},
    domain::{
        Consent, Fault, FaultKind, JobId, McpServer, Name, Permission, Tool, ToolCall, ToolOrder, ToolOutcome,
        ToolSource,
    },
    mcp::Servers,
    notion::Notion,
    vault::Vault,
};

pub struct Toolbox {
    home: Home,
    /// errand's own binary.
    program: PathBuf,
    vault: Vault,
    pub servers: Servers,
}

enum Screened {
    Cleared(Cleared),
    /// It needs approval, or its rehearsal was all that there is to it.
    Settled(ToolOutcome),
}

/// A call that has passed the gate.
struct Cleared {
    call: ToolCall,
    source: ToolSource,
    workspace: Option<PathBuf>,
    piped: Option<PathBuf>,
    job: Option<JobId>,
    /// The time that its packages have.
    extra_ms: u64,
}

impl Cleared {
    fn duty(&self, is_rehearsal: bool) -> WorkerTask {
        WorkerTask::Call {
            call: self.call.clone(),
            workspace: self.workspace.clone(),
            piped: self.piped.clone(),
            job: self.job,
            is_rehearsal,
        }
    }
}

fn no_such_tool(name: &str) -> Fault {
    FaultKind::NotFound.because(format!("There is no tool {name:?}. `errand tool ls` lists them."))
}

impl Toolbox {
    pub fn new(home: Home, program: PathBuf, vault: Vault) -> Self {
        Self { home, program, servers: Servers::new(vault.clone()), vault }
    }

    fn packages(&self) -> Packages {
        Packages(self.home.packages())
    }

    /// Those that need no server.
    fn local_tools(&self) -> Vec<Tool> {
        built_in::TOOLS.iter().map(|each| each.tool.clone()).chain(self.packages().tools()).collect()
    }

    /// With the vault's secrets filled in.
    pub async fn configured_servers(&self) -> Result<BTreeMap<Name, Result<McpServer, Fault>>, Fault> {
        let vault = self.vault.read().await?;
        let ready = |server: &McpServer| server.with_secrets(|name| vault.secret(name));
        Ok(vault.mcp_servers.iter().map(|(name, server)| (name.clone(), ready(server))).collect())
    }

    /// Each with the permission that holds for it. A server that does not answer is left out.
    pub async fn tools(&self, config: &Config) -> Vec<Tool> {
        let servers = self.configured_servers().await.unwrap_or_default();
        let usable = servers.iter().filter_map(|(name, server)| Some((name, server.as_ref().ok()?)));
        let lists = futures::future::join_all(usable.map(|(name, server)| self.servers.known_tools(name, server)));
        let mut tools = self.local_tools();
        if self.vault.read().await.is_ok_and(|vault| vault.notion.is_some()) {
            tools.extend(notion::tools());
        }
        tools.extend(lists.await.into_iter().flatten().flatten());
        for tool in &mut tools {
            tool.permission = gate::chosen_for(&tool.name, &config.tools).unwrap_or(tool.permission);
        }
        tools
    }

    async fn server_of(&self, tool: &str) -> Result<(Name, McpServer), Fault> {
        let mut servers = self.configured_servers().await?.into_iter();
        let (name, server) = servers.find(|(name, _)| McpServer::owns(name, tool)).ok_or_else(|| no_such_tool(tool))?;
        Ok((name, server?))
    }

    pub async fn find(&self, name: &str) -> Result<Tool, Fault> {
        if let Some(tool) = self.local_tools().into_iter().chain(notion::tools()).find(|tool| tool.name == name) {
            return Ok(tool);
        }
        if !name.contains(McpServer::JOINT) {
            return Err(no_such_tool(name));
        }
        let (server_name, server) = self.server_of(name).await?;
        self.servers.find(&server_name, &server, name).await?.ok_or_else(|| no_such_tool(name))
    }

    /// A misspelled "never" would forbid nothing, so an unknown name in `[tools]` disables all tools.
    pub async fn check_names(&self, config: &Config) -> Result<(), Fault> {
        let tools = [self.local_tools(), notion::tools().into()].concat();
        let is_unknown = |name: &&String| !Tool::is_the_agents(name) && tools.iter().all(|tool| tool.name != **name);
        for name in config.tools.keys().filter(is_unknown) {
            if !self.vault.read().await?.mcp_servers.keys().any(|server| McpServer::owns(server, name)) {
                return Err(FaultKind::Config.because(format!(
                    "[tools] in config.toml names {name}, and there is no such tool. Correct it; `errand tool ls` lists them."
                )));
            }
        }
        Ok(())
    }

    /// The call with its arguments checked, and the tools that it uses: its own, and then those of its stages.
    async fn examine(&self, call: ToolCall) -> Result<(ToolCall, Vec<Tool>), Fault> {
        let tool = self.find(&call.tool).await?;
        let call = ToolCall { args: check_arguments(&tool, call.args)?, ..call };
        let mut used = vec![tool];
        for (number, stage) in (1..).zip(pipe::stages_of(&call)?) {
            if Tool::is_the_agents(&stage.tool) {
                return Err(pipe::in_stage(number, pipe::needs_the_agent(&stage.tool)));
            }
            let checked = pipe::check_stage(self.find(&stage.tool).await?, stage);
            used.push(checked.map_err(|fault| pipe::in_stage(number, fault))?);
        }
        Ok((call, used))
    }

    /// The names of the tools that make a call ask.
    pub async fn asking_tools(&self, call: &ToolCall, config: &Config) -> Result<Vec<String>, Fault> {
        let asks =
            |tool: &Tool| gate::chosen_for(&tool.name, &config.tools).unwrap_or(tool.permission) == Permission::Ask;
        Ok(self.examine(call.clone()).await?.1.into_iter().filter(asks).map(|tool| tool.name).collect())
    }

    /// The gate. It changes nothing.
    async fn screen(&self, order: ToolOrder, config: &Config) -> Result<Screened, Fault> {
        let ToolOrder { call, workspace, consent, piped, job } = order;
        self.check_names(config).await?;
        let (call, used) = self.examine(call).await?;
        let verdict = gate::verdict(&used, &config.tools)?;
        if let Some(tool) = used.iter().find(|tool| tool.needs_workspace && workspace.is_none()) {
            return Err(Fault::usage(format!(
                "{} needs a workspace. Choose a folder with /workspace, or --workspace.",
                tool.name
            )));
        }
        let extra_ms = used.iter().map(|tool| self.packages().timeout_ms(&tool.name)).sum();
        let cleared = Cleared { source: used[0].source.clone(), call, workspace, piped, job, extra_ms };
        let preview = match &cleared.source {
            _ if verdict == GateDecision::Allowed || consent == Consent::Blanket => {
                return Ok(Screened::Cleared(cleared));
            }
            ToolSource::Server { server, .. } => {
                format!("The server {server} does this. It cannot be previewed, or undone.\n")
            }
            ToolSource::Notion => "This goes to Notion, and cannot be undone from here.\n".into(),
            // Also after a yes, since the files may have changed while the user was deciding.
            _ => match self.assign(cleared.duty(true), config).run(extra_ms).await? {
                ToolReport { preview, output } if preview.is_empty() && verdict == GateDecision::AskIfItChanges => {
                    return Ok(Screened::Settled(ToolOutcome::Output(output.into())));
                }
                ToolReport { preview, .. } => preview,
            },
        };
        Ok(if matches!(&consent, Consent::To(agreed) if gate::is_same_change(agreed, &preview)) {
            Screened::Cleared(cleared)
        } else {
            Screened::Settled(ToolOutcome::Preview(preview))
        })
    }

    /// None for a call that would not ask.
    pub async fn preview(&self, order: ToolOrder, config: &Config) -> Result<Option<String>, Fault> {
        Ok(match self.screen(order, config).await? {
            Screened::Settled(ToolOutcome::Preview(preview)) => Some(preview),
            _ => None,
        })
    }

    /// The one way to a tool.
    pub async fn call(&self, order: ToolOrder, config: &Config) -> Result<ToolOutcome, Fault> {
        let cleared = match self.screen(order, config).await? {
            Screened::Cleared(cleared) => cleared,
            Screened::Settled(outcome) => return Ok(outcome),
        };
        Ok(ToolOutcome::Output(match &cleared.source {
            ToolSource::Server { name, .. } => {
                let (server_name, server) = self.server_of(&cleared.call.tool).await?;
                self.servers.call(&server_name, &server, name, cleared.call.args, config.limits.tool_seconds).await?
            }
            ToolSource::Notion => notion::call(Notion::connected(&self.vault).await?, cleared.call).await?.into(),
            _ => self.assign(cleared.duty(false), config).run(cleared.extra_ms).await?.output.into(),
        }))
    }

    /// `archive` is a package's ZIP.
    pub async fn install(&self, archive: PathBuf, config: &Config) -> Result<Tool, Fault> {
        /// A large module takes long to compile.
        const COMPILING_MS: u64 = 300_000;
        let name = self.assign(WorkerTask::Install { archive }, config).run(COMPILING_MS).await?.output;
        self.find(&name).await
    }

    pub async fn remove(&self, name: &str) -> Result<(), Fault> {
        match self.find(name).await?.source {
            ToolSource::Package { .. } => self.packages().remove(name).map_err(|error| self.home.unusable(&error)),
            ToolSource::Server { server, .. } => {
                Err(Fault::usage(format!("{name} is a server's. `errand mcp rm {server}` removes all of its tools.")))
            }
            ToolSource::BuiltIn | ToolSource::Notion => Err(Fault::usage(format!(
                "{name} is built in. To forbid it, run `errand config tools.{name} {}`.",
                Permission::Never
            ))),
        }
    }

    fn assign(&self, duty: WorkerTask, config: &Config) -> WorkerRequest {
        let home = &self.home;
        let places = Places {
            program: self.program.clone(),
            own_folders: home.folders(),
            scratch: home.scratch(),
            journals: home.journals(),
            packages: home.packages(),
            skills: home.skills(),
        };
        WorkerRequest { duty, places, limits: config.limits }
    }
}
