//! `errand apply`: shows the plan for a folder, and carries it out.

use std::path::PathBuf;

use clap::Args;

use super::{
    ledger::Ledger,
    plan::{Action, Plan, Step},
};
use crate::{
    cli::{
        Shell, input,
        output::{self, Output},
    },
    domain::{Fault, FaultKind, text},
    protocol::{RemovedTask, TaskChange, request},
};

#[derive(Args)]
pub struct Apply {
    /// A folder from `errand export --dir`
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove the tasks that have no file; --yes alone never does
    #[arg(long)]
    prune: bool,
    /// Approve new and changed scripts and grants; --yes alone never does
    #[arg(long)]
    approve: bool,
}

pub async fn apply(shell: &mut Shell, Apply { folder, dry_run, prune, approve }: Apply) -> Result<Output, Fault> {
    let plan = Plan::of(shell, &folder).await?;
    let extra: Vec<_> = plan.extra.iter().map(|task| &task.name).collect();
    let (removed, kept) = if prune { (&extra[..], &[][..]) } else { (&[][..], &extra[..]) };
    let report = |output: Output| {
        output.with("dry_run", &dry_run).with("tasks", &plan.steps).with("removed", &removed).with("kept", &kept)
    };
    let updates = plan.steps.iter().filter(|step| step.action != Action::Unchanged);
    let updates: Vec<_> = updates.map(|step| step.update.clone()).collect();
    let has_changes = !updates.is_empty() || !removed.is_empty();
    if !shell.json {
        output::say(&in_words(&plan, prune));
    } else if !dry_run && !shell.yes && input::has_terminal() {
        output::tell(&in_words(&plan, prune));
    }
    if dry_run {
        return Ok(report(Output::done(String::new())));
    }
    if has_changes && let Err(fault) = shell.confirm("Apply this plan?") {
        return Ok(report(Output::from(fault)));
    }

    let mut lines = Vec::from_iter(has_changes.then(|| "Applied.".to_owned()));
    if !updates.is_empty() {
        shell.call(request::Apply { updates }).await?;
    }
    if !removed.is_empty() {
        shell.call(request::Trash { tasks: plan.extra.iter().map(|task| task.id).collect() }).await?;
        lines.push(format!("`errand undo` brings back what was removed, for {} days.", RemovedTask::KEPT_DAYS));
    }
    let mut ledger = Ledger::of(&shell.home, &folder);
    plan.texts.iter().for_each(|(name, text)| ledger.note_read(name, text));
    ledger.save()?;

    let mut waiting: Vec<&Step> = plan.steps.iter().filter(|step| step.needs_approval).collect();
    let mut refusals = Vec::new();
    let question = format!("Approve the scripts and grants of {}, as shown?", text::count(waiting.len(), "task"));
    if !waiting.is_empty() && (approve || !shell.yes && shell.confirm(&question).is_ok()) {
        let count = waiting.len();
        for step in std::mem::take(&mut waiting) {
            if let Err(fault) = approve_as_planned(shell, step).await {
                refusals.push(format!("{}: {fault}", step.name));
                waiting.push(step);
            }
        }
        lines.push(format!("Approved {}.", text::count(count - waiting.len(), "task")));
    }
    let waiting: Vec<_> = waiting.iter().map(|step| &step.name).collect();
    if !waiting.is_empty() {
        let names = text::list(&waiting);
        lines.push(format!("Not running until approved: {names}. Use `errand approve NAME`, or apply with --approve."));
    }
    let output = if refusals.is_empty() {
        Output::done(lines.join("\n"))
    } else {
        output::tell(&lines.join("\n"));
        Output::from(FaultKind::Refused.because(refusals.join("\n")))
    };
    Ok(report(output).with("awaiting_approval", &waiting))
}

async fn approve_as_planned(shell: &mut Shell, step: &Step) -> Result<(), Fault> {
    let (wanted, task) = (&step.update.wanted, step.name.to_string());
    shell.call_with_progress(request::Approve { task: task.clone(), seen: wanted.task.digest(&wanted.source) }).await?;
    // Approving a task enables it.
    if !wanted.task.enabled {
        shell
            .call(request::Change { task, change: TaskChange { enabled: Some(false), ..TaskChange::default() } })
            .await?;
    }
    Ok(())
}

fn in_words(plan: &Plan, prune: bool) -> String {
    let mut text: String = plan.steps.iter().map(Step::in_words).collect();
    let extra = plan.extra.iter().map(|task| &task.name);
    if prune {
        text.extend(extra.map(|name| format!("remove {name}\n")));
    } else if !plan.extra.is_empty() {
        text += &format!("Kept, though they have no file: {}. --prune removes them.\n", text::list(extra));
    }
    let count = |action| plan.steps.iter().filter(|step| step.action == action).count();
    let (added, changed, same) = (count(Action::Add), count(Action::Change), count(Action::Unchanged));
    text + &match (added, changed, if prune { plan.extra.len() } else { 0 }) {
        (0, 0, 0) => format!("Nothing to change in {}.", text::count(same, "task")),
        (_, _, removed) => format!("{added} to add, {changed} to change, {removed} to remove, {same} unchanged."),
    }
}
