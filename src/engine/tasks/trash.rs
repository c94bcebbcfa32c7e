//! Removing tasks: for good, or so that it can be undone for a while.

use jiff::{SignedDuration, Timestamp};

use crate::{
    domain::{Fault, Task, TaskId},
    engine::Engine,
    protocol::{Event, RemovedTask},
};

const KEPT: SignedDuration = SignedDuration::from_hours(24 * RemovedTask::KEPT_DAYS);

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
            // One time for all, by which they are later known as one removal.
            let now = Timestamp::now();
            for id in &ids {
                store.task(*id)?.iter().for_each(|task| changes.trash(task, now));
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

    pub(in crate::engine) fn removed(&self) -> Result<Vec<RemovedTask>, Fault> {
        let describe = |(Task { id, name, url, .. }, removed_at)| RemovedTask { id, name, url, removed_at };
        let mut removed: Vec<_> = self.store().trash()?.into_iter().map(describe).collect();
        removed.sort_by(|a, b| b.removed_at.cmp(&a.removed_at).then_with(|| a.name.cmp(&b.name)));
        Ok(removed)
    }

    /// With no ids, the latest removal is undone. A task whose name has been taken meanwhile gets a number.
    pub(in crate::engine) async fn restore(&self, ids: Vec<TaskId>) -> Result<Vec<String>, Fault> {
        let restored = self.store().commit(move |store, changes| {
            let mut tasks: Vec<Task> = Vec::new();
            let mut trash = store.trash()?;
            let latest = trash.iter().map(|(_, at)| *at).max();
            trash.retain(|(task, at)| if ids.is_empty() { Some(*at) == latest } else { ids.contains(&task.id) });
            for (mut task, _) in trash {
                task.name = store.free_name(&task.name, |name| tasks.iter().any(|other| other.name == *name))?;
                changes.restore(store, &task)?;
                tasks.push(task);
            }
            let none =
                format!("There is nothing to bring back. A removed task is kept for {} days.", RemovedTask::KEPT_DAYS);
            if tasks.is_empty() { Err(Fault::usage(none)) } else { Ok(tasks) }
        });
        let tasks = restored.await?;
        for task in &tasks {
            self.scheduler.replan(task.id).await;
        }
        self.events.publish(Event::Tasks);
        Ok(tasks.iter().map(|task| task.name.to_string()).collect())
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
