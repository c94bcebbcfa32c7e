//! Starts each task when it is due.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use jiff::Timestamp;
use tokio::{sync::Notify, time::timeout};

use super::Engine;
use crate::{
    browser::find_browser,
    domain::{Fault, TaskId, Trigger},
    lock::Lock,
    protocol::{Environment, Event},
};

/// Timers stop while the machine sleeps, so the wall clock is looked at this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(15);

/// When each scheduled task is next due. The store holds the same, for the next start.
#[derive(Default)]
pub struct Timetable {
    due: Mutex<HashMap<TaskId, Timestamp>>,
    changed: Notify,
}

impl Timetable {
    pub fn set(&self, task: TaskId, due: Option<Timestamp>) {
        match due {
            Some(due) => self.due.locked().insert(task, due),
            None => self.due.locked().remove(&task),
        };
        self.changed.notify_one();
    }

    pub fn is_empty(&self) -> bool {
        self.due.locked().is_empty()
    }

    pub fn has_run_within(&self, time: Duration) -> bool {
        self.earliest().is_some_and(|(_, left)| left <= time)
    }

    fn earliest(&self) -> Option<(TaskId, Duration)> {
        let (due, task) = self.due.locked().iter().map(|(task, due)| (*due, *task)).min()?;
        Some((task, due.duration_since(Timestamp::now()).try_into().unwrap_or_default()))
    }
}

impl Engine {
    pub(super) async fn keep_schedule(self: Arc<Self>) {
        loop {
            match self.timetable.earliest() {
                Some((task, Duration::ZERO)) => {
                    if let Err(fault) = self.start_due(task).await {
                        eprintln!("{} a scheduled run did not start: {fault}", Timestamp::now());
                        self.timetable.set(task, Timestamp::now().checked_add(LONGEST_SLEEP).ok());
                    }
                }
                next => {
                    let time = next.map_or(Duration::MAX, |(_, left)| left.min(LONGEST_SLEEP));
                    let _ = timeout(time, self.timetable.changed.notified()).await;
                }
            }
        }
    }

    async fn start_due(self: &Arc<Self>, id: TaskId) -> Result<(), Fault> {
        let advanced = self.store().jot(move |store, changes| {
            let now = Timestamp::now();
            let Some(mut task) = store.task(id)? else { return Ok(None) };
            let Some(due) = task.next_run.filter(|due| *due <= now) else { return Ok(None) };
            task.next_run = task.schedule.following(due, now);
            changes.put_task(store, &task)?;
            Ok(Some(task))
        });
        let due = advanced.await?;
        // Read again, since the user may have changed it meanwhile.
        self.timetable.set(id, self.store().task(id)?.and_then(|task| task.next_run));
        self.publish(Event::Tasks);
        if let Some(task) = due.filter(|_| self.runs_of(id).is_empty()) {
            self.run_task(&task, Trigger::Schedule, self.unattended_environment()).await?;
        }
        Ok(())
    }

    /// One command's `ERRAND_BROWSER` stands in for a browser setting, but must not displace it or break every schedule.
    fn unattended_environment(&self) -> Environment {
        let environment = self.environment.locked().clone();
        let is_saved = self.config().is_ok_and(|config| config.browser.is_some());
        if is_saved || find_browser(environment.browser().as_deref(), false).is_err() {
            environment.without_browser()
        } else {
            environment
        }
    }
}
