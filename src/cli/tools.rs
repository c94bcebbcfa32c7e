//! `errand tool`.

use std::path::PathBuf;

use clap::Subcommand;
use serde_json::json;

use super::{
    Shell,
    output::{self, Output},
};
use crate::{
    domain::{Consent, Fault, ToolCall, ToolOrder, ToolOutcome},
    files,
    protocol::{Command, ToolView},
};

#[derive(Subcommand)]
pub enum ToolVerb {
    /// List the tools, with their arguments and permissions
    Ls,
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
}

pub async fn run(shell: &mut Shell, verb: ToolVerb) -> Result<Output, Fault> {
    let ToolVerb::Run { name, args, workspace } = verb else {
        let tools: Vec<ToolView> = shell.call(Command::Tools).await?;
        return Ok(Output::new(&tools, output::table(ToolView::COLUMNS, tools.iter().map(ToolView::cells), "")));
    };
    Ok(match call(shell, &name, &args, workspace).await {
        Ok(text) => Output::new(&json!({"status": "ok", "output": text, "error": null}), text).verbatim(),
        Err(fault) => Output::from(fault).with("output", &""),
    })
}

async fn call(shell: &mut Shell, name: &str, args: &str, workspace: PathBuf) -> Result<String, Fault> {
    let mut order = ToolOrder {
        call: ToolCall::parse(name, args)?,
        workspace: files::find_workspace(&workspace)?,
        consent: if shell.yes { Consent::Blanket } else { Consent::NotAsked },
    };
    loop {
        match shell.call(Command::CallTool(order.clone())).await? {
            ToolOutcome::Output(text) => return Ok(text),
            ToolOutcome::Preview(changes) => {
                output::tell(&changes);
                order.consent = Consent::To(changes);
            }
        }
        shell.confirm(&format!("Run {name}?"))?;
    }
}
