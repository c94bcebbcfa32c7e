//! The commands that store and show tasks.

use std::path::{Path, PathBuf};

use clap::Args;
use jiff::{Timestamp, tz::TimeZone};

use super::{
    Shell,
    flags::{GrantFlags, InputFlags, ScheduleFlags},
    input,
    option_flags::{PageFlags, TaskFlags},
    output::{self, Output},
    scripts,
};
use crate::{
    domain::{Author, Fault, FaultKind, Grant, Name, OptionOperation, parse_address, text},
    files,
    policy::{
        security::guard::missing_grants,
        task::timetable::{Calendar, next_times},
    },
    protocol::{TaskChange, TaskDetail, TaskLine, TaskView, request},
    tui::edit_script,
};

#[derive(Args)]
pub struct Add {
    pub name: Name,
    #[arg(long, value_name = "FILE", required_unless_present = "agent")]
    pub script: Option<PathBuf>,
    /// Its page; by default the first that the script names
    #[arg(long, required_unless_present = "script")]
    pub url: Option<String>,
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

#[derive(Args)]
pub struct Set {
    /// Without it, --tag chooses the tasks
    #[arg(value_name = "NAME", required_unless_present = "tag")]
    pub task: Option<String>,
    /// Give a tag to the tasks that --tag chooses
    #[arg(long, value_name = "TAG")]
    pub add_tag: Vec<Name>,
    /// Take a tag away
    #[arg(long, value_name = "TAG")]
    pub untag: Vec<Name>,
    /// A new name
    #[arg(long, requires = "task")]
    pub name: Option<Name>,
    #[arg(long)]
    pub url: Option<String>,
    /// Take back a granted host, path, secret, login or workspace
    #[arg(long, value_name = "GRANT")]
    pub revoke: Vec<String>,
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

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Chosen {
    pub name: Option<String>,
    /// Every task that has this tag
    #[arg(long)]
    pub tag: Option<Name>,
}

pub async fn add(shell: &mut Shell, add: Add) -> Result<Output, Fault> {
    let (source, abilities) = match &add.script {
        Some(file) => {
            let source = files::read_text(file)?;
            (source.clone(), scripts::check_new(shell, file, source).await?)
        }
        None => (crate::domain::Version::FOR_THE_AGENT.into(), Default::default()),
    };
    let command = request::Add {
        name: add.name,
        source,
        page: scripts::settle_page(&abilities, add.url.as_deref(), &add.grants, &add.page)?,
        inputs: add.inputs.inputs()?,
        rows: add.inputs.rows()?.unwrap_or_default(),
        schedule: add.schedule.schedule()?.unwrap_or_default(),
        task_options: add.task_options.options()?.in_zone(&add.schedule.zone()?),
    };
    let task = shell.call(command).await?;
    saved(shell, task).await
}

pub async fn saved(shell: &mut Shell, detail: Box<TaskDetail>) -> Result<Output, Fault> {
    let task = &detail.view.task;
    let when = match task.plan.next_run {
        next @ Some(_) => format!(
            "Its schedule: {}. Next: {}.",
            task.schedule,
            next_times(Calendar::of(task), next, &TimeZone::system())
        ),
        None if task.enabled => format!("It has no schedule; `errand run {}` runs it.", task.name),
        None if task.approval.is_empty() => format!("It waits for `errand approve {}`.", task.name),
        None => format!("It is disabled; `errand enable {}` resumes it.", task.name),
    };
    if let Some(browser) = crate::daemon::environment().browser().filter(|_| task.plan.next_run.is_some())
        && shell.call(request::Settings).await.is_ok_and(|settings| settings.browser.is_none())
    {
        output::tell(&format!(
            "ERRAND_BROWSER lasts until the daemon stops. To keep it: errand config browser {}",
            browser.display()
        ));
    }
    let missing = missing_grants(&detail.script.abilities, Some(&task.url), &task.grants);
    if !missing.is_empty() {
        let flags: Vec<String> = missing.iter().map(Grant::flag).collect();
        output::tell(&format!("It will be blocked without these grants: errand set {} {}", task.name, flags.join(" ")));
    }
    Ok(Output::new(&detail, format!("Saved {}. {when}", task.name)))
}

async fn change(shell: &mut Shell, task: String, change: TaskChange) -> Result<Output, Fault> {
    let task = shell.call(request::Change { task, change }).await?;
    saved(shell, task).await
}

/// The tasks that are named, and those with the tag. With neither, all.
pub async fn chosen(shell: &mut Shell, mut names: Vec<String>, tag: Option<Name>) -> Result<Vec<String>, Fault> {
    if names.is_empty() || tag.is_some() {
        let tagged = tagged(shell, tag.as_ref()).await?;
        if let Some(tag) = tag.filter(|_| tagged.is_empty()) {
            return Err(FaultKind::NotFound
                .because(format!("No task has the tag {tag}. `errand set NAME --tag {tag}` gives it.")));
        }
        names.extend(tagged.into_iter().map(|line| line.name).filter(|name| !names.contains(name)).collect::<Vec<_>>());
    }
    Ok(names)
}

async fn tagged(shell: &mut Shell, tag: Option<&Name>) -> Result<Vec<TaskLine>, Fault> {
    let mut lines = shell.call(request::TaskLines).await?;
    lines.retain(|line| tag.is_none_or(|tag| line.tags.contains(tag)));
    Ok(lines)
}

pub async fn set(shell: &mut Shell, mut set: Set) -> Result<Output, Fault> {
    if let Some(task) = set.task.take() {
        return change(shell, task, set.into_change()?).await;
    }
    let (tags, mut names) = (set.task_options.own.take("tag"), Vec::new());
    let wanted = set.into_change()?;
    for tag in tags {
        names = chosen(shell, names, Some(tag.parse()?)).await?;
    }
    change_each(shell, names, wanted).await
}

async fn change_each(shell: &mut Shell, names: Vec<String>, change: TaskChange) -> Result<Output, Fault> {
    let (mut changed, count) = (Vec::<Box<TaskDetail>>::new(), names.len());
    for task in names {
        let whose = |fault: Fault| Fault {
            message: format!("{task}: {fault} {} of {count} tasks were changed before it.", changed.len()),
            ..fault
        };
        changed.push(shell.call(request::Change { task: task.clone(), change: change.clone() }).await.map_err(whose)?);
    }
    Ok(Output::new(&changed, format!("Saved {}.", text::list(changed.iter().map(|each| &each.view.task.name)))))
}

impl Set {
    fn into_change(self) -> Result<TaskChange, Fault> {
        // Bad values are refused here, before any task has been changed.
        self.task_options.options().and(self.page.options())?;
        let added = self.add_tag.iter().map(|tag| OptionOperation::Add.of("tag", tag));
        let removed = self.untag.iter().map(|tag| OptionOperation::Remove.of("tag", tag));
        Ok(TaskChange {
            name: self.name,
            url: self.url.as_deref().map(parse_address).transpose()?,
            options: self.task_options.into_edits().chain(self.page.edits).chain(added).chain(removed).collect(),
            rows: self.inputs.rows()?,
            revoke: self.revoke,
            grant: self.grants.grants()?,
            inputs: self.inputs.inputs()?,
            ..self.schedule.change()?
        })
    }
}

pub async fn enable(shell: &mut Shell, Chosen { name, tag }: Chosen, enabled: bool) -> Result<Output, Fault> {
    let switch = TaskChange { enabled: Some(enabled), ..TaskChange::default() };
    if let Some(task) = name {
        return change(shell, task, switch).await;
    }
    let names = chosen(shell, Vec::new(), tag).await?;
    change_each(shell, names, switch).await
}

pub async fn edit(shell: &mut Shell, task: String, file: Option<PathBuf>) -> Result<Output, Fault> {
    let with = |source: &str| TaskChange { source: Some(source.into()), ..TaskChange::default() };
    if let Some(file) = file {
        return change(shell, task, with(&files::read_text(&file)?)).await;
    }
    let mut source = shell.call(request::Show { task: task.clone() }).await?.script.source;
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

pub async fn list(shell: &mut Shell, tag: Option<Name>, only_failing: bool) -> Result<Output, Fault> {
    if shell.json && !only_failing {
        return Ok(Output::of_json(shell.call(request::TasksAsJson { tag }).await?));
    }
    let (mut lines, now) = (tagged(shell, tag.as_ref()).await?, Timestamp::now());
    let none = match tag {
        Some(_) if lines.is_empty() => "No task has that tag.",
        None if lines.is_empty() => "No tasks yet. Make one with `errand new`, or see `errand demo`.",
        _ => "None is failing.",
    };
    let mut failing = Vec::new();
    if only_failing {
        failing = shell.call(request::Tasks).await?;
        failing.retain(|view| has_failed(view) && lines.iter().any(|line| line.id == view.task.id));
        lines.retain(|line| failing.iter().any(|view| view.task.id == line.id));
    }
    let row = |TaskLine { name, state, schedule, due, changed_at, summary, .. }| {
        let [next, changed] =
            [due, changed_at].map(|time| time.map_or_else(|| "-".into(), |time| text::relative(time, now)));
        [name, state, schedule, next, changed, summary]
    };
    let header = ["name", "state", "schedule", "next", "changed", "last change or result"];
    Ok(Output::new(&failing, output::table(header, lines.into_iter().map(row), none)))
}

fn has_failed(view: &TaskView) -> bool {
    view.trouble().is_some_and(|fault| fault.kind != FaultKind::Cancelled)
}

pub async fn show(shell: &mut Shell, task: String) -> Result<Output, Fault> {
    let detail = shell.call(request::Show { task }).await?;
    Ok(Output::new(&detail, in_full(&detail)))
}

fn in_full(detail: &TaskDetail) -> String {
    let facts = [
        vec![(msg!("fact-name"), detail.view.task.name.to_string())],
        detail.facts(Timestamp::now(), &TimeZone::system()),
    ]
    .concat();
    let repair = detail.repair.as_ref().map(|repair| format!("\nThe repair:\n{}", repair.script.diff));
    format!("{}\n{}{}", output::facts(&facts), detail.script.source, repair.unwrap_or_default())
}

pub async fn export(shell: &mut Shell, tasks: Vec<String>) -> Result<Output, Fault> {
    let text = shell.call(request::Export { tasks }).await?;
    // Always as JSON: as text, a script's odd characters would be made harmless, and its checksum wrong.
    Ok(Output::new(&serde_json::from_str::<serde_json::Value>(&text).unwrap_or_default(), String::new()).always_json())
}

pub async fn import(shell: &mut Shell, file: &Path, url: Option<String>) -> Result<Output, Fault> {
    let command =
        request::Import { text: files::read_tasks(file)?, url: url.as_deref().map(parse_address).transpose()? };
    let report = shell.call(command).await?;
    let advice = match &report.imported[..] {
        [] => String::new(),
        [only] => format!("\nReview it with `errand approve {}`.", only.task.name),
        _ => "\nReview them with `errand approve NAME`. `errand approve --all` takes another tool's watches at once."
            .into(),
    };
    Ok(Output::new(&report, report.in_words() + &advice))
}

pub async fn approve(shell: &mut Shell, task: String) -> Result<Output, Fault> {
    let detail = shell.call(request::Show { task: task.clone() }).await?;
    output::tell(&in_full(&detail));
    let grants = &detail.view.task.grants;
    let asked = detail
        .repair
        .iter()
        .flat_map(|repair| &repair.asked)
        .filter(|grant| grants.with(std::slice::from_ref(grant)) != *grants);
    let flags = asked.map(Grant::flag).collect::<Vec<_>>().join(" ");
    if shell.yes && !flags.is_empty() {
        return Err(FaultKind::Approval.because(format!("The model asks for {flags}, which --yes does not grant. If you agree, run `errand set {task} {flags}` first.")));
    }
    shell.confirm(if detail.repair.is_some() { "Approve the repair?" } else { "Approve and enable it?" })?;
    let approved = shell.call_with_progress(detail.approval()).await?;
    saved(shell, approved).await
}

/// An imported script must be read, so it is never approved in bulk.
pub async fn approve_all(shell: &mut Shell) -> Result<Output, Fault> {
    let (mut recipes, mut others) = (Vec::new(), Vec::new());
    for view in shell.call(request::Tasks).await?.into_iter().filter(TaskView::awaits_approval) {
        let detail = shell.call(request::Show { task: view.task.name.to_string() }).await?;
        if matches!(detail.script.author, Author::Recipe(_)) && detail.repair.is_none() {
            recipes.push(detail)
        } else {
            others.push(view.task.name)
        }
    }
    if !recipes.is_empty() {
        let row = |TaskDetail { view: TaskView { task, .. }, .. }: &TaskDetail| {
            [
                task.name.to_string(),
                task.url.to_string(),
                task.schedule.to_string(),
                text::list(&task.task_options.channels),
            ]
        };
        output::tell(&output::table(
            ["name", "page", "schedule", "channels"],
            recipes.iter().map(|detail| row(detail)),
            "",
        ));
        let channels = shell.call(request::Channels).await?.into_iter().filter(|channel| channel.is_opt_in);
        channels.for_each(|own| output::tell(&format!("The channel {} sends to {}.", own.name, own.destination)));
        let does_more = |detail: &&TaskDetail| detail.script.abilities.acts() || detail.script.abilities.uses.gotos > 1;
        for TaskDetail { view, script, .. } in recipes.iter().map(Box::as_ref).filter(does_more) {
            let powers = script.abilities.in_words(&view.task.url, &view.task.grants).join(" ");
            output::tell(&format!("\n{} has steps. {powers}\n{}", view.task.name, script.source));
        }
        let what = match recipes.iter().map(Box::as_ref).filter(does_more).count() {
            0 => format!("These {} only read their own pages.", recipes.len()),
            count => format!(
                "Of these {}, {count} take the steps above, and the rest only read their own pages.",
                recipes.len()
            ),
        };
        shell.confirm(&format!("{what} Approve and enable them?"))?;
    }
    let mut approved: Vec<Box<TaskDetail>> = Vec::new();
    for detail in recipes {
        approved.push(shell.call(detail.approval()).await?);
    }
    let rest = if others.is_empty() {
        String::new()
    } else {
        format!(" To be looked over one by one: {}.", text::list(others))
    };
    Ok(Output::new(&approved, format!("Approved {}.{rest}", approved.len())))
}
