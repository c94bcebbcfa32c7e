//! Giving out the tasks' definitions, and storing those that were read from files.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{adapt_memory, plan};
use crate::{
    domain::*,
    engine::Engine,
    policy::task::{definition::Definition, timetable},
    protocol::{Event, TaskUpdate},
    store::{Changes, Store},
};

impl Engine {
    /// Old recipes are upgraded first, or their next run would leave the files out of date.
    pub(in crate::engine) async fn definitions(&self) -> Result<Vec<Definition>, Fault> {
        for task in self.store().scan(Store::tasks).await? {
            self.upgrade_recipe(task.id).await?;
        }
        let mut all = Vec::new();
        for task in self.store().scan(Store::tasks).await? {
            let script = self.store().script(&task)?;
            all.push(Definition::of(task, script));
        }
        all.sort_by(|a, b| a.task.name.cmp(&b.task.name));
        Ok(all)
    }

    /// Stores all or none. A task whose approval does not cover its update is disabled until it is approved again.
    pub(in crate::engine) async fn apply(&self, updates: Vec<TaskUpdate>) -> Result<(), Fault> {
        let mut scripts = HashMap::new();
        for TaskUpdate { wanted, .. } in &updates {
            if !scripts.contains_key(&wanted.source) {
                scripts.insert(wanted.source.clone(), self.users_version(wanted.source.clone()).await?);
            }
        }
        let kept = self.config()?.limits.versions_kept;
        let saved = self.store().commit(move |store, changes| {
            let save = |update: TaskUpdate| {
                let script = scripts.get(&update.wanted.source).cloned().ok_or_else(Fault::bug)?;
                save(store, changes, update, script, kept)
            };
            updates.into_iter().map(save).collect::<Result<Vec<_>, Fault>>()
        });
        for id in saved.await? {
            self.scheduler.replan(id).await;
        }
        self.events.publish(Event::Tasks);
        Ok(())
    }
}

fn save(
    store: &Store,
    changes: &mut Changes,
    TaskUpdate { seen, wanted }: TaskUpdate,
    checked: Version,
    kept: usize,
) -> Result<TaskId, Fault> {
    let recipe = Author::Recipe(text::list(wanted.task.task_options.watch.kind));
    let author = if wanted.is_plain_watch() { recipe.clone() } else { Author::Import };
    let mut script = Version { author, first_match: wanted.first_match, ..checked };
    let Some(seen) = seen else {
        let mut task = Task { id: store.new_id(), created_at: Timestamp::now(), ..wanted.task };
        task.suspend();
        changes.adopt_version(store, &mut task, &script, kept)?;
        return changes.put_task(store, &task).map(|()| task.id);
    };

    let stored = store.task_named(wanted.task.name.as_str())?;
    let old_script = store.script(&stored)?;
    let old = Definition::of(stored.clone(), old_script.clone());
    if old.fingerprint() != seen {
        let why = format!("{} has changed since the plan was made, so nothing was applied. Try again.", stored.name);
        return Err(FaultKind::Approval.because(why));
    }
    let (is_approved, is_plain) = (wanted.keeps_approval_of(&old), wanted.is_plain_watch());
    let mut task = Task { version: stored.version, plan: stored.plan, ..wanted.task };
    if is_approved {
        script.author = recipe;
        task.approve(&script.source);
        if !timetable::has_same_timing(&stored, &task) {
            plan(&mut task)?;
        }
    } else {
        task.suspend();
        changes.put_repair(task.id, None);
    }
    // `approve --all` takes a recipe by its address alone, so one that has gained other powers stops being a recipe.
    let has_outgrown_recipe = !is_approved && !is_plain && matches!(old_script.author, Author::Recipe(_));
    if (&script.source, script.first_match) != (&old_script.source, old_script.first_match) || has_outgrown_recipe {
        changes.adopt_version(store, &mut task, &script.succeeding(&old_script), kept)?;
    }
    adapt_memory(store, changes, &stored, &task)?;
    changes.put_task(store, &task).map(|()| task.id)
}
