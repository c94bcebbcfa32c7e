//! `errand tool` and `errand skills`.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde_json::json;

use super::{
    Shell,
    output::{self, Output},
};
use crate::{
    domain::{Consent, Fault, Skill, Tool, ToolCall, ToolOrder, ToolOutcome},
    files,
    protocol::request,
};

#[derive(Subcommand)]
pub enum ToolVerb {
    /// List the tools, with their arguments and permissions
    #[command(alias = "list")]
    Ls,
    /// Describe a tool's arguments
    Show { name: String },
    /// Call a tool, with no model
    Run {
        name: String,
        /// Such as '{"path": "a.txt"}'
        #[arg(long, value_name = "JSON", default_value = "{}")]
        args: String,
        /// The folder that it may use
        #[arg(long, value_name = "DIR", default_value = ".")]
        workspace: PathBuf,
    },
    /// Install a WASI package
    Install { zip: PathBuf },
    /// Remove a package
    Rm { name: String },
}

pub async fn run(shell: &mut Shell, verb: ToolVerb) -> Result<Output, Fault> {
    Ok(match verb {
        ToolVerb::Ls => {
            let tools = shell.call(request::Tools).await?;
            Output::new(&tools, output::table(Tool::COLUMNS, tools.iter().map(Tool::cells), ""))
        }
        ToolVerb::Show { name } => {
            let tool = shell.call(request::Tool { name }).await?;
            Output::new(&tool, tool.manual())
        }
        ToolVerb::Run { name, args, workspace } => match call(shell, &name, &args, &workspace).await {
            Ok(text) => Output::new(&json!({"status": "ok", "output": text, "error": null}), text).verbatim(),
            Err(fault) => Output::from(fault).with("output", &""),
        },
        ToolVerb::Install { zip } => {
            let archive = std::path::absolute(&zip).unwrap_or(zip);
            let tool = shell.call(request::InstallTool { archive }).await?;
            Output::new(&tool, format!("Installed {}", tool.manual()))
        }
        ToolVerb::Rm { name } => {
            shell.call(request::RemoveTool { name: name.clone() }).await?;
            Output::done(format!("Removed {name}."))
        }
    })
}

pub async fn call(shell: &mut Shell, name: &str, args: &str, workspace: &Path) -> Result<String, Fault> {
    let mut order = ToolOrder {
        call: ToolCall::parse(name, args)?,
        workspace: Some(files::find_workspace(workspace)?),
        consent: if shell.yes { Consent::Blanket } else { Consent::NotAsked },
        piped: None,
        job: None,
    };
    loop {
        match shell.call(request::CallTool(order.clone())).await? {
            ToolOutcome::Output(output) => return Ok(output.text),
            ToolOutcome::Preview(changes) => {
                output::tell(&changes);
                order.consent = Consent::To(changes);
            }
        }
        shell.confirm(&format!("Run {name}?"))?;
    }
}

pub async fn skills(shell: &mut Shell, workspace: &Path) -> Result<Output, Fault> {
    let skills = shell.call(request::Skills { workspace: Some(files::find_workspace(workspace)?) }).await?;
    let none = "There are no skills. Put a folder with a SKILL.md in the workspace's .skills.";
    Ok(Output::new(&skills, output::table(Skill::COLUMNS, skills.iter().map(Skill::cells), none)))
}
