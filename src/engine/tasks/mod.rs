//! Adding, changing and showing tasks.

mod changes;
mod definitions;
mod drafts;
mod history;
mod imports;
mod proposals;
mod trash;
mod upgrade;

use std::{collections::HashMap, sync::Arc};

pub use drafts::Drafts;
use jiff::Timestamp;
use serde_json::value::{RawValue, to_raw_value};

use super::{Engine, alerts::require_channels, runs::ActiveRun};
use crate::{
    domain::*,
    policy::task::{recipe, timetable},
    protocol::{PageSpec, TaskChange, TaskDetail, TaskLine, TaskView},
    store::{Changes, Store},
};

const TREND_POINTS: usize = 12;
const RECENT_CHANGES: usize = 5;

impl Engine {
    pub(in crate::engine) fn tasks(&self) -> Result<Vec<TaskView>, Fault> {
        let mut tasks = self.store().tasks()?;
        tasks.sort_by(|a, b| a.name.cmp(&b.name));
        tasks.into_iter().map(|task| self.view(task)).collect()
    }

    /// Each task takes several reads, so they are shared among the processors.
    pub(in crate::engine) fn tasks_as_json(&self, tag: Option<&Name>) -> Result<Box<RawValue>, Fault> {
        let mut lines = self.store().task_lines()?;
        lines.retain(|line| tag.is_none_or(|tag| line.tags.contains(tag)));
        lines.sort_by(|a, b| a.name.cmp(&b.name));
        let write = |lines: &[TaskLine]| -> Result<Vec<Box<RawValue>>, Fault> {
            let tasks = lines.iter().filter_map(|line| self.store().task(line.id).transpose());
            tasks.map(|task| to_raw_value(&self.view(task?)?).map_err(|_| Fault::bug())).collect()
        };
        let share = lines.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from));
        let parts: Result<Vec<_>, Fault> = std::thread::scope(|scope| {
            let threads: Vec<_> = lines.chunks(share.max(500)).map(|lines| scope.spawn(|| write(lines))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap_or_else(|_| Err(Fault::bug()))).collect()
        });
        to_raw_value(&parts?.into_iter().flatten().collect::<Vec<_>>()).map_err(|_| Fault::bug())
    }

    pub(in crate::engine) fn task_lines(&self) -> Result<Vec<TaskLine>, Fault> {
        let mut lines = self.store().task_lines()?;
        let mut active = HashMap::<_, Vec<_>>::new();
        for run in self.runs.all() {
            active.entry(run.task).or_default().push(run);
        }
        for line in &mut lines {
            match active.get(&Some(line.id)).map(|runs| waiting_for(runs)) {
                Some(Some(what)) => (line.state, line.summary) = ("waiting".into(), format!("waiting for {what}")),
                Some(None) => line.state = RunStatus::Running.to_string(),
                None => {}
            }
        }
        lines.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(lines)
    }

    pub(in crate::engine) fn view(&self, task: Task) -> Result<TaskView, Fault> {
        let active = self.runs.of_task(task.id);
        let last_run = self.store().last_run(task.id)?;
        let points = self.store().points(task.id, if task.rows.is_empty() { TREND_POINTS } else { 0 })?;
        Ok(TaskView {
            trend: points.iter().map(|point| point.value).collect(),
            running: !active.is_empty(),
            waiting_for: waiting_for(&active),
            has_repair: self.store().repair(task.id)?.is_some(),
            last_run,
            last_change: self.store().last_change(task.id)?,
            task,
        })
    }

    pub(in crate::engine) fn detail(&self, task: Task) -> Result<Box<TaskDetail>, Fault> {
        let (script, Memory { state, noise, .. }) =
            (self.store().script(&task)?, self.store().memory(task.id, &Inputs::new())?);
        Ok(Box::new(TaskDetail {
            repair: self.store().repair(task.id)?,
            recent_changes: self.store().recent_changes(task.id, RECENT_CHANGES)?,
            view: self.view(task)?,
            script,
            state,
            ignored: noise.in_words(),
        }))
    }

    pub(in crate::engine) async fn users_version(&self, source: String) -> Result<Version, Fault> {
        let abilities = self.runner.workers.check(&source, self.config()?.limits).await?;
        Ok(Version::first(source, Author::User, abilities, Timestamp::now()))
    }

    pub(in crate::engine) async fn add(&self, mut task: Task, source: String) -> Result<Box<TaskDetail>, Fault> {
        task.task_options.watch.check()?;
        if task.task_options.watch.directs_reader() {
            return Err(recipe::own_script());
        }
        let version = self.users_version(source).await?;
        self.complete_grants(&mut task.grants).await?;
        self.create(task, version, None).await
    }

    pub(in crate::engine) fn new_task(&self, name: Name, PageSpec { url, grants, options }: PageSpec) -> Task {
        Task { grants, options, ..Task::new(self.store().new_id(), name, url, Timestamp::now()) }
    }

    /// `from` is the proposal that it was, with what its trial has shown.
    pub(in crate::engine) async fn create(
        &self,
        mut task: Task,
        version: Version,
        from: Option<(ProposalId, Memory)>,
    ) -> Result<Box<TaskDetail>, Fault> {
        require_channels(self.store(), &task.task_options.channels)?;
        task.approve(&version.source);
        plan(&mut task)?;
        let saved = self.store().commit(move |store, changes| {
            changes.adopt_version(store, &mut task, &version, 1)?;
            changes.put_task(store, &task)?;
            if let Some((proposal, memory)) = from {
                changes.assign_usage(store, proposal, &task.name)?;
                let good_version = (!memory.landmarks.is_empty()).then_some(version.number);
                changes.put_memory(task.id, &task.each_row()[0], &Memory { good_version, ..memory });
            }
            Ok(task)
        });
        self.announce(saved.await?).await
    }

    async fn announce(&self, task: Task) -> Result<Box<TaskDetail>, Fault> {
        self.task_changed(task.id).await;
        self.detail(task)
    }

    pub(in crate::engine) async fn change(
        &self,
        name: String,
        mut change: TaskChange,
    ) -> Result<Box<TaskDetail>, Fault> {
        self.upgrade_recipe(self.store().task_named(&name)?.id).await?;
        let old = self.store().task_named(&name)?;
        let first_match = self.store().script(&old)?.first_match;
        let edit = match change.source.take() {
            Some(source) => Some(Version { first_match, ..self.users_version(source).await? }),
            None => None,
        };
        self.complete_grants(&mut change.grant).await?;
        self.rewrite(old.id, change, edit, None).await
    }

    /// `from` is the proposal that the change was, with the request as it now stands.
    pub(in crate::engine) async fn rewrite(
        &self,
        id: TaskId,
        change: TaskChange,
        edit: Option<Version>,
        from: Option<(ProposalId, String)>,
    ) -> Result<Box<TaskDetail>, Fault> {
        let kept = self.config()?.limits.versions_kept;
        let saved = self.store().commit(move |store, changes| {
            let mut task = store.task(id)?.ok_or_else(|| FaultKind::NotFound.because("The task has been removed."))?;
            let (old, mut script) = (task.clone(), store.script(&task)?);
            let approval = task.require_approval(&script.source);
            if change.enabled == Some(true) {
                approval.clone()?;
            }
            change.apply_to(&mut task)?;
            let (was, watch) = (&old.task_options.watch, &task.task_options.watch);
            let edit = match edit {
                Some(edit) => edit,
                None => {
                    let source = recipe::after_change(&script.source, was, watch)?;
                    let author = Author::Recipe(text::list(watch.kind));
                    Version::first(source, author, script.abilities.clone(), Timestamp::now())
                }
            };
            if edit.source != script.source {
                script = edit.succeeding(&script);
                changes.adopt_version(store, &mut task, &script, kept)?;
            }
            require_channels(store, task.task_options.channels.difference(&old.task_options.channels))?;
            if !timetable::has_same_timing(&old, &task) {
                plan(&mut task)?;
            }
            adapt_memory(store, changes, &old, &task)?;
            if let Some((proposal, request)) = from {
                changes.assign_usage(store, proposal, &task.name)?;
                task.request = Some(request);
            }
            if approval.is_ok() {
                task.approve(&script.source);
            }
            changes.put_task(store, &task)?;
            Ok(task)
        });
        self.announce(saved.await?).await
    }
}

/// Forgets what a task has learnt that no longer holds after a change.
fn adapt_memory(store: &Store, changes: &mut Changes, old: &Task, task: &Task) -> Result<(), Fault> {
    let id = task.id;
    if task.task_options.watch.keeps_noise && !old.task_options.watch.keeps_noise {
        changes.map_memories(store, id, |memory| Memory { noise: Noise::default(), ..memory })?;
    }
    if (&task.url, &task.inputs) != (&old.url, &old.inputs) {
        changes.map_memories(store, id, Memory::for_another_page)?;
        changes.put_repair(id, None);
    }
    // A new question has not been asked of the old result.
    if task.task_options.judge.is_some()
        && task.task_options.judge != old.task_options.judge
        && (&task.url, &task.inputs) == (&old.url, &old.inputs)
    {
        changes.map_memories(store, id, |memory| Memory { baseline: None, ..memory })?;
    }
    Ok(())
}

/// None unless all of a task's runs are queued.
fn waiting_for(runs: &[Arc<ActiveRun>]) -> Option<String> {
    runs.iter().map(|run| run.snapshot().waiting_for).collect::<Option<Vec<_>>>()?.pop()
}

fn plan(task: &mut Task) -> Result<(), Fault> {
    timetable::plan(task, Timestamp::now());
    if task.enabled && task.schedule != Schedule::Manual && task.plan.next_run.is_none() {
        return Err(Fault::usage("The schedule never comes within the active hours. Change one of them."));
    }
    Ok(())
}
