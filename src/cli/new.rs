//! `errand new` and `errand revise`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use url::Url;

use super::{
    Shell,
    flags::{GrantFlags, InputFlags, ScheduleFlags},
    option_flags::{PageFlags, TaskFlags},
    output::{self, Output},
    proposal::decide_on,
};
use crate::{
    domain::{Fault, FaultKind, Grants, JobSettings, Name, Proposal, parse_address},
    files,
    protocol::{BatchRow, Brief, TaskDetail, request},
    tui::local_zone,
};

#[derive(Args)]
pub struct New {
    /// Such as "tell me when this drops below $20"
    #[arg(required_unless_present = "watch")]
    pub request: Option<String>,
    /// The page, unless the request names it
    #[arg(long)]
    pub url: Option<String>,
    /// A file with one address on each line; each becomes a task
    #[arg(long, value_name = "FILE", conflicts_with = "url")]
    pub urls: Option<PathBuf>,
    #[arg(long)]
    pub name: Option<Name>,
    /// Have the model write the script, even where a built-in watch fits
    #[arg(long, conflicts_with = "pick")]
    pub use_model: bool,
    /// Take another of the choices that the proposal shows
    #[arg(long, value_name = "NUMBER")]
    pub pick: Option<usize>,
    #[command(flatten)]
    pub inputs: InputFlags,
    #[command(flatten)]
    pub schedule: ScheduleFlags,
    #[command(flatten)]
    pub task_options: TaskFlags,
    #[command(flatten)]
    pub grants: GrantFlags,
    #[command(flatten)]
    pub page: PageFlags,
}

pub async fn run(shell: &mut Shell, new: New) -> Result<Output, Fault> {
    let brief = Brief {
        request: new.request.unwrap_or_default(),
        url: new.url.as_deref().map(parse_address).transpose()?,
        name: new.name,
        grants: new.grants.grants()?,
        options: new.page.options()?,
        schedule: new.schedule.schedule()?,
        zone: new.schedule.zone()?,
        task_options: new.task_options.options()?.in_zone(&new.schedule.zone()?),
        inputs: new.inputs.inputs()?,
        rows: new.inputs.rows()?.unwrap_or_default(),
        pick: new.pick,
        use_model: new.use_model,
        ..Brief::default()
    };
    match new.urls {
        Some(file) => propose_many(shell, brief, files::read_addresses(&file)?).await,
        None => propose(shell, brief).await,
    }
}

pub async fn revise(shell: &mut Shell, task: String, request: String, grants: Grants) -> Result<Output, Fault> {
    propose(shell, Brief { request, grants, revises: Some(task), zone: local_zone(), ..Brief::default() }).await
}

/// Pages that cannot be watched are named and left out, and the exit code says so.
async fn propose_many(shell: &mut Shell, brief: Brief, urls: Vec<Url>) -> Result<Output, Fault> {
    let rows = shell.call_with_progress(request::ProposeMany { brief, urls }).await?;
    let ready: Vec<&Proposal> = rows.iter().filter_map(BatchRow::ready).collect();
    output::tell(&format!(
        "\n{}",
        output::table(["name", "page", "state", "trial"], rows.iter().map(BatchRow::cells), "")
    ));
    let mut tasks: Vec<Box<TaskDetail>> = Vec::new();
    if !ready.is_empty() {
        output::tell(&format!("\n{}\n", output::facts(&BatchRow::facts(&rows))));
        if let Err(fault) = shell.confirm(&format!("Save these {} tasks?", ready.len())) {
            return Ok(Output::from(fault).with("rows", &rows));
        }
        for proposal in ready {
            tasks.push(shell.call(request::Accept { proposal: proposal.id }).await?);
        }
    }
    let left_out: Vec<_> = rows
        .iter()
        .filter(|row| row.ready().is_none())
        .map(|row| json!({"url": row.url, "reason": row.cells()[3]}))
        .collect();
    let saved = Output::new(
        &json!({"tasks": tasks, "left_out": left_out}),
        format!("Saved {} of {} tasks.", tasks.len(), rows.len()),
    );
    Ok(if left_out.is_empty() {
        saved
    } else {
        saved.failing(1, "for a page that was left out, `errand new --url` says more.".into())
    })
}

async fn propose(shell: &mut Shell, brief: Brief) -> Result<Output, Fault> {
    match shell.call_with_progress(request::Propose(brief.clone())).await {
        Err(fault) if fault.kind == FaultKind::Unexplored && brief.revises.is_none() => {
            output::tell("· One look is not enough, so the agent does the job once first.");
            let job = JobSettings { then_task: true, ..JobSettings::default() };
            super::jobs::follow_job(shell, request::Do(Brief { job, ..brief.clone() }), brief).await
        }
        proposal => decide_on(shell, proposal?).await,
    }
}
