//! Running and removing one task or several, and undoing a removal.

use std::collections::{BTreeSet, HashMap, VecDeque};

use clap::Args;
use futures::{StreamExt, stream::FuturesUnordered};
use jiff::Timestamp;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::{
    Shell,
    output::{self, Output},
    progress::ProgressBar,
    runs, tasks,
};
use crate::{
    domain::*,
    protocol::{Event, RemovedTask, request},
};

/// Manual runs skip the gap between one host's runs, so a tag must not queue hundreds of them together.
const MOST_AT_ONCE: usize = 16;

#[derive(Args)]
#[group(required = true, multiple = true)]
pub struct Selection {
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Every task that has this tag
    #[arg(long)]
    tag: Option<Name>,
}

impl Selection {
    /// It depends on what was typed, not on how many tasks match, so that a program knows which JSON it gets.
    fn single(&self) -> Option<&String> {
        self.names.first().filter(|_| self.names.len() == 1 && self.tag.is_none())
    }

    /// Each task once. An unknown name fails before anything is done.
    async fn tasks(self, shell: &mut Shell) -> Result<Vec<(TaskId, String)>, Fault> {
        let lines = shell.call(request::TaskLines).await?;
        let ids: HashMap<_, _> = lines.into_iter().map(|line| (line.name, line.id)).collect();
        let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
        for name in tasks::chosen(shell, self.names, self.tag).await? {
            let id = match ids.get(&name) {
                Some(id) => *id,
                // The daemon's error suggests the closest name.
                None => shell.call(request::Show { task: name.clone() }).await?.view.task.id,
            };
            found.extend(seen.insert(id).then_some((id, name)));
        }
        Ok(found)
    }
}

pub async fn run(shell: &mut Shell, selection: Selection, inputs: &[String]) -> Result<Output, Fault> {
    let inputs: Inputs = inputs.iter().map(|pair| table::input_in(pair)).collect::<Result<_, _>>()?;
    if let Some(task) = selection.single().cloned() {
        return runs::start(shell, request::Run { task, inputs }).await;
    }
    let tasks = selection.tasks(shell).await?;
    let total = tasks.len();
    let runs = run_all(shell, tasks, inputs).await?;

    let row = |run: &Run| [text::list(&run.task), outcome(run), run.summary()];
    let listing = output::table(["name", "status", "result"], runs.iter().map(row), "");
    let changed = runs.iter().filter(|run| run.changed).count();
    let failed: Vec<_> = runs.iter().filter(|run| run.status != RunStatus::Ok).collect();
    let output = Output::new(&runs, format!("{listing}Ran {}: {changed} changed.", text::count(runs.len(), "task")));
    if runs.len() < total {
        return Ok(output.failing(1, format!("Interrupted, with {} of {total} not started.", total - runs.len())));
    }
    if failed.is_empty() {
        return Ok(output);
    }
    let are_refusals = failed.iter().all(|run| matches!(run.status, RunStatus::Refused | RunStatus::Blocked));
    let complaint = format!("{} of {} did not succeed. `errand logs NAME` says more.", failed.len(), runs.len());
    Ok(output.failing(if are_refusals { 3 } else { 1 }, complaint))
}

fn outcome(run: &Run) -> String {
    if run.changed && run.status == RunStatus::Ok { "changed".into() } else { run.state() }
}

/// The runs come back in the order of the tasks. Ctrl-C cancels those that have begun, and starts no more.
async fn run_all(shell: &mut Shell, tasks: Vec<(TaskId, String)>, inputs: Inputs) -> Result<Vec<Run>, Fault> {
    let (client, events) = shell.link().await?;
    client.call(request::Subscribe { attended: false }).await?;
    let mut interrupts = signal(SignalKind::interrupt()).map_err(|_| Fault::bug())?;
    let mut bar = ProgressBar::new(tasks.len());
    let (mut unstarted, mut waits) = (VecDeque::from(tasks), FuturesUnordered::new());
    let (mut ids, mut ended, mut asked) = (Vec::new(), HashMap::new(), BTreeSet::new());
    while !waits.is_empty() || !unstarted.is_empty() {
        tokio::select! {
            biased;
            _ = interrupts.recv() => {
                unstarted.clear();
                // The last first, or each slot that is freed would start a queued run.
                for &run in ids.iter().rev().filter(|run| !ended.contains_key(*run)) {
                    client.post(request::Cancel { run }.into())?;
                }
            }
            Some(run) = waits.next() => {
                let run: Box<Run> = run?;
                bar.advance(run.status != RunStatus::Ok);
                ended.insert(run.id, *run);
            }
            Some(event) = events.recv() => if let Event::Questions(open) = event {
                for question in open.iter().filter(|question| question.run.is_some_and(|run| ids.contains(&run))) {
                    if asked.insert(question.id) {
                        bar.tell(&runs::how_to_answer(question));
                    }
                }
            },
            Some((_, task)) = async { unstarted.pop_front() }, if waits.len() < MOST_AT_ONCE => {
                let run = client.call(request::Run { task, inputs: inputs.clone() }).await?.id;
                ids.push(run);
                waits.push(client.call(request::Wait { run }));
            }
        }
    }
    Ok(ids.iter().filter_map(|id| ended.remove(id)).collect())
}

pub async fn remove(shell: &mut Shell, selection: Selection, purge: bool) -> Result<Output, Fault> {
    let is_single = selection.single().is_some();
    let (ids, names): (Vec<_>, Vec<_>) = selection.tasks(shell).await?.into_iter().unzip();
    let (subject, their) = match &names[..] {
        [only] => (only.clone(), "its"),
        _ => (text::count(names.len(), "task"), "their"),
    };
    if names.len() > 1 {
        output::tell(&text::list(&names));
    }
    shell.confirm(&format!(
        "Remove {subject}{}, with {their} runs and downloads?",
        if purge { " for good" } else { "" }
    ))?;
    let text = if purge {
        let mut bar = ProgressBar::new(names.len());
        for task in names.iter().cloned() {
            shell.call(request::Remove { task }).await?;
            bar.advance(false);
        }
        format!("Removed {subject} for good.")
    } else {
        shell.call(request::Trash { tasks: ids }).await?;
        format!("Removed {subject}. `errand undo` takes that back, for {} days.", RemovedTask::KEPT_DAYS)
    };
    Ok(if is_single { Output::done(text) } else { each_done(&names, text) })
}

fn each_done(names: &[String], text: String) -> Output {
    Output::new(&names.iter().map(|name| json!({"name": name, "status": "ok"})).collect::<Vec<_>>(), text)
}

/// With no names, brings back all that the latest removal took.
pub async fn undo(shell: &mut Shell, names: Vec<String>, only_list: bool) -> Result<Output, Fault> {
    let removed = shell.call(request::Removed).await?;
    if only_list {
        let row = |task: &RemovedTask| {
            [task.name.to_string(), text::relative(task.removed_at, Timestamp::now()), task.url.to_string()]
        };
        let listing = output::table(["name", "removed", "page"], removed.iter().map(row), "Nothing has been removed.");
        return Ok(Output::new(&removed, listing));
    }
    let latest_named = |name: &String| {
        let none = || {
            FaultKind::NotFound
                .because(format!("No removed task is named {name:?}. `errand undo --list` shows those that are kept."))
        };
        removed.iter().find(|task| task.name.as_str() == name).map(|task| task.id).ok_or_else(none)
    };
    let tasks = names.iter().map(latest_named).collect::<Result<_, _>>()?;
    let names = shell.call(request::Restore { tasks }).await?;
    Ok(each_done(&names, format!("Brought back {}, with state and history.", text::list(&names))))
}
