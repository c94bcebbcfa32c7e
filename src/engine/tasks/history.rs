//! What a task has been and has gathered: its versions, its state and its numbers.

use jiff::Timestamp;

use crate::{
    domain::*,
    engine::Engine,
    protocol::{RowState, TaskDetail},
};

impl Engine {
    /// Newest first.
    pub(in crate::engine) fn versions(&self, name: &str) -> Result<Vec<Version>, Fault> {
        Ok(self.store().versions(self.store().task_named(name)?.id)?)
    }

    /// The old script comes back as a new version, so that a rollback can be undone too.
    pub(in crate::engine) async fn roll_back(&self, name: String, to: Option<u32>) -> Result<Box<TaskDetail>, Fault> {
        let kept = self.config()?.limits.versions_kept;
        let saved = self.store().commit(move |store, changes| {
            let mut task = store.task_named(&name)?;
            let current = store.script(&task)?;
            let is_meant = |version: &Version| {
                version.number != current.number && to.is_none_or(|number| version.number == number)
            };
            let none = || {
                FaultKind::NotFound
                    .because(format!("{name} has no such earlier version. `errand versions {name}` lists them."))
            };
            let old = store.versions(task.id)?.into_iter().find(is_meant).ok_or_else(none)?;
            let note = Some(format!("rolled back to version {}", old.number));
            let version = Version { mended: false, note, created_at: Timestamp::now(), ..old }.succeeding(&current);
            // An import's script that was edited before approval has never been approved.
            let is_approved = task.require_approval(&current.source).is_ok()
                && (version.author != Author::Import
                    || current.author == Author::Import
                    || !version.reviews.is_empty());
            changes.adopt_version(store, &mut task, &version, kept)?;
            match is_approved {
                true => task.approve(&version.source),
                false => task.suspend(),
            }
            changes.put_task(store, &task)?;
            Ok(task)
        });
        self.announce(saved.await?).await
    }

    pub(in crate::engine) fn states(&self, name: &str) -> Result<Vec<RowState>, Fault> {
        let task = self.store().task_named(name)?;
        let state = |inputs: Inputs| {
            let Memory { state, baseline, .. } = self.store().memory(task.id, &inputs)?;
            Ok(RowState { inputs, state, baseline: baseline.map(|[result]| result).unwrap_or_default() })
        };
        task.each_row().into_iter().map(state).collect()
    }

    /// The next run is then a first run. The fingerprints that mending needs are kept.
    pub(in crate::engine) async fn reset_state(&self, name: String) -> Result<Box<TaskDetail>, Fault> {
        let reset = self.store().commit(move |store, changes| {
            let task = store.task_named(&name)?;
            let forget =
                |Memory { landmarks, good_version, .. }| Memory { landmarks, good_version, ..Memory::default() };
            changes.map_memories(store, task.id, forget)?;
            changes.note_reset(store, task.id)?;
            Ok(task)
        });
        self.announce(reset.await?).await
    }

    pub(in crate::engine) fn points(&self, name: &str, limit: usize) -> Result<Vec<Point>, Fault> {
        Ok(self.store().points(self.store().task_named(name)?.id, limit)?)
    }
}
