//! Moves a task that an earlier errand made from a recipe to the readers, when it is next run or changed.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    domain::{Author, Fault, Memory, TaskId, Version},
    engine::Engine,
    policy::task::upgrade::{self, Upgrade},
    reader::ReaderMemory,
};

impl Engine {
    /// Does nothing for any other task, or for one that awaits approval.
    pub(in crate::engine) async fn upgrade_recipe(&self, id: TaskId) -> Result<(), Fault> {
        let Some(task) = self.store().task(id)? else { return Ok(()) };
        let old = self.store().script(&task)?;
        let is_due = upgrade::is_candidate(&old) && task.require_approval(&old.source).is_ok();
        let Some(Upgrade { source, watch }) = is_due.then(|| upgrade::of(&old.source)).flatten() else { return Ok(()) };
        let limits = self.runner.config.valid().map(|config| config.limits).unwrap_or_default();
        let abilities = self.runner.workers.check(&source, limits).await?;
        let author = Author::Recipe(watch.kind.map(|kind| kind.to_string()).unwrap_or_default());
        let note = Some("moved to the built-in readers".into());
        let version = Version { note, ..Version::first(source, author, abilities, Timestamp::now()) }.succeeding(&old);
        let upgraded = self.store().commit(move |store, changes| {
            let Some(mut task) =
                store.task(id)?.filter(|now| now.version == task.version && now.approval == task.approval)
            else {
                return Ok(());
            };
            changes.adopt_version(store, &mut task, &version, limits.versions_kept)?;
            changes.map_memories(store, id, |memory: Memory| {
                let seen = memory.state.get("seen").and_then(Value::as_array);
                let inherited = json!(ReaderMemory::inherited(
                    seen.into_iter().flatten().filter_map(Value::as_str),
                    seen.is_some()
                ));
                let good_version =
                    memory.good_version.map(|good| if good == old.number { version.number } else { good });
                Memory { good_version, ..upgrade::convert(memory, &watch, inherited) }
            })?;
            changes.put_repair(id, None);
            task.task_options.watch = watch;
            task.approve(&version.source);
            changes.put_task(store, &task)
        });
        upgraded.await?;
        self.task_changed(id).await;
        Ok(())
    }
}
