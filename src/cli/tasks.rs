//! The commands that store and show tasks.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{
    Shell,
    args::{Add, Set},
    input,
    output::{self, Output},
};
use crate::{
    domain::{Abilities, Fault, Run, Schedule, parse_address, text},
    protocol::{Command, SettingsView, TaskChange, TaskDetail, TaskView},
    tui::edit_script,
};

pub async fn add(shell: &mut Shell, add: Add) -> Result<Output, Fault> {
    let command = Command::Add {
        name: add.name,
        source: input::read_file(&add.script)?,
        page: add.page.spec(&add.url, &add.grants)?,
        inputs: add.inputs.inputs()?,
        schedule: add.schedule.schedule(&Schedule::Manual)?.unwrap_or_default(),
    };
    let task = shell.call(command).await?;
    saved(shell, task).await
}

pub async fn saved(shell: &mut Shell, detail: Box<TaskDetail>) -> Result<Output, Fault> {
    let task = &detail.view.task;
    let when = match task.next_run {
        Some(next) => format!("Its schedule: {}; next {}.", task.schedule, text::relative(next, Timestamp::now())),
        None if task.enabled => format!("It has no schedule; `errand run {}` runs it.", task.name),
        None if task.approval.is_empty() => format!("It waits for `errand approve {}`.", task.name),
        None => format!("It is disabled; `errand enable {}` resumes it.", task.name),
    };
    if let Some(browser) = crate::daemon::environment().browser().filter(|_| task.next_run.is_some())
        && shell.call::<Box<SettingsView>>(Command::Settings).await?.browser.is_none()
    {
        output::tell(&format!(
            "ERRAND_BROWSER lasts until the daemon stops. To keep it: errand config browser {}",
            browser.display()
        ));
    }
    Ok(Output::new(&detail, format!("Saved {}. {when}", task.name)))
}

async fn change(shell: &mut Shell, task: String, change: TaskChange) -> Result<Output, Fault> {
    let task = shell.call(Command::Change { task, change }).await?;
    saved(shell, task).await
}

pub async fn set(shell: &mut Shell, set: Set) -> Result<Output, Fault> {
    let current = shell.call::<Box<TaskDetail>>(Command::Show { task: set.task.clone() }).await?.view.task;
    let wanted = TaskChange {
        name: set.name,
        url: set.url.as_deref().map(parse_address).transpose()?,
        schedule: set.schedule.schedule(&current.schedule)?,
        options: Some(set.page.applied_to(current.options.clone())?).filter(|options| *options != current.options),
        revoke: set.revoke,
        grant: set.grants.grants()?,
        inputs: set.inputs.inputs()?,
        ..TaskChange::default()
    };
    change(shell, set.task, wanted).await
}

pub async fn enable(shell: &mut Shell, task: String, enabled: bool) -> Result<Output, Fault> {
    change(shell, task, TaskChange { enabled: Some(enabled), ..TaskChange::default() }).await
}

pub async fn edit(shell: &mut Shell, task: String, file: Option<PathBuf>) -> Result<Output, Fault> {
    let with = |source: &str| TaskChange { source: Some(source.into()), ..TaskChange::default() };
    if let Some(file) = file {
        return change(shell, task, with(&input::read_file(&file)?)).await;
    }
    let mut source = shell.call::<Box<TaskDetail>>(Command::Show { task: task.clone() }).await?.script.source;
    loop {
        source = edit_script(&source)?;
        let fault = match change(shell, task.clone(), with(&source)).await {
            Err(fault) => fault,
            saved => return saved,
        };
        let again = || {
            input::ask(&format!("{}\nEdit it again? [Y/n] ", fault.located()))
                .is_ok_and(|answer| !answer.starts_with(['n', 'N']))
        };
        if shell.yes || !again() {
            let kept = shell.home.data().join("refused-edit.js");
            let place = crate::config::write_private(&kept, source.as_bytes())
                .map(|()| format!("; your edit is in {}", kept.display()));
            return Err(Fault {
                message: format!("{} The task is unchanged{}.", fault.message, place.unwrap_or_default()),
                ..fault
            });
        }
    }
}

pub async fn remove(shell: &mut Shell, task: String) -> Result<Output, Fault> {
    shell.call::<Box<TaskDetail>>(Command::Show { task: task.clone() }).await?;
    shell.confirm(&format!("Remove {task}, with its runs and downloads?"))?;
    shell.call::<()>(Command::Remove { task: task.clone() }).await?;
    Ok(Output::done(format!("Removed {task}.")))
}

pub async fn check(shell: &mut Shell, file: &Path) -> Result<Output, Fault> {
    let abilities: Abilities = shell.call(Command::Check { source: input::read_file(file)? }).await?;
    let deeds = abilities.verbs().map(str::to_owned);
    let deeds = text::list(deeds.chain(abilities.secrets.iter().map(|name| format!("use the secret {name}"))));
    Ok(Output::done(format!("{} passes. It can {deeds}.", file.display()))
        .with("abilities", &abilities)
        .with("error", &()))
}

pub async fn list(shell: &mut Shell) -> Result<Output, Fault> {
    let tasks: Vec<TaskView> = shell.call(Command::Tasks).await?;
    let row = |view: &TaskView| {
        let next = view.task.next_run.map_or_else(|| "-".into(), |next| text::relative(next, Timestamp::now()));
        [
            view.task.name.to_string(),
            view.state(),
            view.task.schedule.to_string(),
            next,
            view.last_run.as_ref().map(Run::summary).unwrap_or_default(),
        ]
    };
    let header = ["name", "state", "schedule", "next", "last result"];
    Ok(Output::new(
        &tasks,
        output::table(header, tasks.iter().map(row), "No tasks yet. Make one with `errand new`, or see `errand demo`."),
    ))
}

pub async fn show(shell: &mut Shell, task: String) -> Result<Output, Fault> {
    let detail: Box<TaskDetail> = shell.call(Command::Show { task }).await?;
    Ok(Output::new(&detail, in_full(&detail)))
}

fn in_full(detail: &TaskDetail) -> String {
    let facts = [vec![("Name", detail.view.task.name.to_string())], detail.facts(Timestamp::now())].concat();
    format!("{}\n{}", output::facts(&facts), detail.script.source)
}

pub async fn export(shell: &mut Shell, tasks: Vec<String>) -> Result<Output, Fault> {
    let text: String = shell.call(Command::Export { tasks }).await?;
    // Always as JSON: as text, a script's odd characters would be made harmless, and its checksum wrong.
    Ok(Output::new(&serde_json::from_str::<serde_json::Value>(&text).unwrap_or_default(), String::new()).always_json())
}

pub async fn import(shell: &mut Shell, file: &Path, url: Option<String>) -> Result<Output, Fault> {
    let command =
        Command::Import { text: input::read_file(file)?, url: url.as_deref().map(parse_address).transpose()? };
    let tasks: Vec<TaskView> = shell.call(command).await?;
    let line = |view: &TaskView| {
        format!("Imported {0}, disabled and unreviewed. Look it over with `errand approve {0}`.\n", view.task.name)
    };
    Ok(Output::new(
        &tasks,
        if tasks.is_empty() { "The file holds no tasks.".into() } else { tasks.iter().map(line).collect() },
    ))
}

pub async fn approve(shell: &mut Shell, task: String) -> Result<Output, Fault> {
    let detail: Box<TaskDetail> = shell.call(Command::Show { task }).await?;
    output::tell(&in_full(&detail));
    shell.confirm("Approve and enable it?")?;
    let approved = shell.call_aloud(detail.approval()).await?;
    saved(shell, approved).await
}
