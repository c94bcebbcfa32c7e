//! Removing tasks: for good, or so that it can be undone for a while.

use jiff::{SignedDuration, Timestamp};

use crate::{
    domain::{Fault, Task, TaskId},
    engine::Engine,
    protocol::Event,
};

const KEPT: SignedDuration = SignedDuration::from_hours(1);

impl Engine {
    pub(in crate::engine) async fn remove(&self, name: &str) -> Result<(), Fault> {
        let task = self.store().task_named(name)?;
        self.trash(vec![task.id]).await?;
        self.purge(task).await
    }

    pub(in crate::engine) async fn trash(&self, ids: Vec<TaskId>) -> Result<(), Fault> {
        for id in &ids {
            self.runs.cancel_of_task(*id).await;
        }
        let trashed = self.store().commit(move |store, changes| {
            for id in &ids {
                store.task(*id)?.iter().for_each(|task| changes.trash(task, Timestamp::now()));
            }
            Ok(ids)
        });
        for id in trashed.await? {
            self.scheduler.replan(id).await;
            // A run may have started since the others were cancelled.
            self.runs.cancel_of_task(id).await;
        }
        self.events.publish(Event::Tasks);
        Ok(())
    }

    /// A task whose name has been taken meanwhile gets a number.
    pub(in crate::engine) async fn restore(&self, ids: Vec<TaskId>) -> Result<(), Fault> {
        let restored = self.store().commit(move |store, changes| {
            let mut tasks: Vec<Task> = Vec::new();
            for (mut task, _) in store.trash()?.into_iter().filter(|(task, _)| ids.contains(&task.id)) {
                task.name = store.free_name(&task.name, |name| tasks.iter().any(|other| other.name == *name))?;
                changes.restore(store, &task)?;
                tasks.push(task);
            }
            if tasks.is_empty() { Err(Fault::usage("That was removed too long ago to be undone.")) } else { Ok(tasks) }
        });
        for task in restored.await? {
            self.scheduler.replan(task.id).await;
        }
        self.events.publish(Event::Tasks);
        Ok(())
    }

    pub(in crate::engine) async fn empty_trash(&self) -> Result<(), Fault> {
        for (task, _) in self.store().trash()?.into_iter().filter(|(_, at)| Timestamp::now().duration_since(*at) > KEPT)
        {
            self.purge(task).await?;
        }
        Ok(())
    }

    async fn purge(&self, Task { id, .. }: Task) -> Result<(), Fault> {
        let is_gone = self.store().commit(move |store, changes| Ok(changes.purge(store, id)?)).await?;
        if is_gone {
            let _ = tokio::fs::remove_dir_all(self.runner.home.task_folder(Some(id))).await;
        }
        Ok(())
    }
}
