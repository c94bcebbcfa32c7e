//! The commands about what a task has been and has gathered.

use clap::Args;
use jiff::Timestamp;
use serde_json::json;

use super::{
    Shell,
    output::{self, Output},
    tasks,
};
use crate::{
    domain::{Fault, FaultKind, Name, Version, text},
    policy::task::results,
    protocol::{RowState, request},
};

#[derive(Args)]
pub struct Results {
    /// With none, and no tag, every task
    names: Vec<String>,
    #[arg(long)]
    tag: Option<Name>,
    /// CSV instead of JSON lines
    #[arg(long)]
    csv: bool,
    /// Only the last result of each task and row
    #[arg(long)]
    latest: bool,
    /// The long history of a numeric result
    #[arg(long)]
    numbers: bool,
}

pub async fn results(shell: &mut Shell, wanted: Results) -> Result<Output, Fault> {
    let mut records = Vec::new();
    for task in tasks::chosen(shell, wanted.names, wanted.tag).await? {
        records.extend(if wanted.numbers {
            results::point_records(&task, &shell.call(request::Points { task: task.clone(), limit: usize::MAX }).await?)
        } else {
            results::records(&shell.call(request::Runs { task: Some(task), limit: usize::MAX }).await?)
        });
    }
    let records = if wanted.latest { results::latest(records) } else { records };
    let lines = || records.iter().map(|record| format!("{}\n", output::json_text(record))).collect();
    Ok(Output::new(&records, if wanted.csv { results::to_csv(&records) } else { lines() }).verbatim())
}

pub async fn versions(shell: &mut Shell, task: String) -> Result<Output, Fault> {
    let versions = shell.call(request::Versions { task }).await?;
    let row = |version: &Version| {
        [version.number.to_string(), text::relative(version.created_at, Timestamp::now()), version.origin()]
    };
    Ok(Output::new(&versions, output::table(["version", "made", "origin"], versions.iter().map(row), "")))
}

/// With one number, what that version changed; with none, what the current one did.
pub async fn diff(shell: &mut Shell, task: String, numbers: Vec<u32>) -> Result<Output, Fault> {
    let versions = shell.call(request::Versions { task: task.clone() }).await?;
    let find = |number: Option<&u32>| {
        let none =
            || FaultKind::NotFound.because(format!("{task} has no such version. `errand versions {task}` lists them."));
        versions.iter().find(|version| number.is_none_or(|number| version.number == *number)).ok_or_else(none)
    };
    let new = find(numbers.last())?;
    let diff =
        if numbers.len() > 1 { text::diff(&find(numbers.first())?.source, &new.source) } else { new.diff.clone() };
    let shown = format!(
        "Version {}, {}\n{}",
        new.number,
        new.origin(),
        if diff.is_empty() { "There is no change to show." } else { &diff }
    );
    Ok(Output::new(&json!({"version": new.number, "diff": diff}), shown))
}

pub async fn roll_back(shell: &mut Shell, task: String, to: Option<u32>) -> Result<Output, Fault> {
    let detail = shell.call(request::RollBack { task, to }).await?;
    output::tell(&format!("Version {}, {}\n{}", detail.script.number, detail.script.origin(), detail.script.diff));
    tasks::saved(shell, detail).await
}

pub async fn state(shell: &mut Shell, task: String, reset: bool) -> Result<Output, Fault> {
    let states = shell.call(request::State { task: task.clone() }).await?;
    if reset {
        shell.confirm(&format!("Forget the state and the baseline of {task}?"))?;
        shell.call(request::ResetState { task: task.clone() }).await?;
        return Ok(Output::done(format!("The next run of {task} is as its first.")));
    }
    let in_words = |row: &RowState| output::facts(&row.facts());
    Ok(Output::new(&states, states.iter().map(in_words).collect::<Vec<_>>().join("\n")))
}
