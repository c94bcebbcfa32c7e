//! Starts each task when it is due.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex},
    time::Duration,
};

use jiff::{SignedDuration, Timestamp};
use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};

use super::{Engine, next_minute};
use crate::{
    browser::find_browser,
    domain::{Fault, TaskId},
    lock::Lock,
    policy::task::timetable,
    protocol::{Environment, Event},
};

const RETRY_AFTER: Duration = Duration::from_secs(15);
/// A task that is this late was missed during sleep or downtime.
const MISSED: SignedDuration = SignedDuration::from_secs(20);
const STAGGER: SignedDuration = SignedDuration::from_secs(3);

/// Waits for `wake`, or until about `time`.
pub async fn sleep_or_wake(time: Option<Timestamp>, wake: &Notify) {
    let left = |time: Timestamp| Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default();
    let Some(time) = time else { return wake.notified().await };
    let end = Instant::now().checked_add(left(time)).map_or(next_minute(), |end| end.min(next_minute()));
    let _ = timeout_at(end, wake.notified()).await;
}

#[derive(Default)]
struct Agenda {
    due: HashMap<TaskId, Timestamp>,
    in_order: BTreeSet<(Timestamp, TaskId)>,
}

impl Agenda {
    fn set(&mut self, task: TaskId, due: Option<Timestamp>) {
        self.due.remove(&task).map(|old| self.in_order.remove(&(old, task)));
        self.due.extend(due.map(|due| (task, due)));
        self.in_order.extend(due.map(|due| (due, task)));
    }

    /// Spreads the tasks that were missed over the time ahead, so that they do not all start at once.
    fn earliest(&mut self, now: Timestamp) -> Option<(Timestamp, TaskId)> {
        let missed = self.in_order.iter().take_while(|(due, _)| now.duration_since(*due) > MISSED);
        for ((_, task), place) in missed.copied().collect::<Vec<_>>().into_iter().zip(0..) {
            self.set(task, now.checked_add(STAGGER.saturating_mul(place)).ok());
        }
        self.in_order.first().copied()
    }
}

/// When each scheduled task is next due. The store holds the same, for the next start.
#[derive(Default)]
pub struct Timetable {
    agenda: Mutex<Agenda>,
    changed: Notify,
}

impl Timetable {
    pub fn set(&self, task: TaskId, due: Option<Timestamp>) {
        self.agenda.locked().set(task, due);
        self.changed.notify_one();
    }

    pub fn is_empty(&self) -> bool {
        self.agenda.locked().due.is_empty()
    }

    pub fn has_run_within(&self, time: Duration) -> bool {
        self.earliest().is_some_and(|due| Timestamp::now().checked_add(time).is_ok_and(|end| due <= end))
    }

    pub fn earliest(&self) -> Option<Timestamp> {
        self.agenda.locked().in_order.first().map(|(due, _)| *due)
    }
}

impl Engine {
    pub(super) async fn run_schedule(self: Arc<Self>) {
        let mut last_seen = self.store().latest_time();
        loop {
            let now = Timestamp::now();
            if std::mem::replace(&mut last_seen, now).duration_since(now) > timetable::LONGEST_CLOCK_REWIND
                && let Err(fault) = self.rewind().await
            {
                eprintln!("{now} the schedules were not set back with the clock: {fault}");
            }
            let earliest = self.timetable.agenda.locked().earliest(now);
            match earliest {
                Some((due, task)) if due <= now => {
                    if let Err(fault) = self.start_due(task).await {
                        eprintln!("{now} a scheduled run did not start: {fault}");
                        self.timetable.set(task, now.checked_add(RETRY_AFTER).ok());
                    }
                }
                next => sleep_or_wake(next.map(|(due, _)| due), &self.timetable.changed).await,
            }
        }
    }

    async fn rewind(&self) -> Result<(), Fault> {
        let moved = self.store().commit(|store, changes| {
            let mut tasks = store.tasks()?;
            tasks.retain_mut(|task| timetable::rewind(task, Timestamp::now()));
            tasks.iter().try_for_each(|task| changes.put_task(store, task)).map(|()| tasks)
        });
        moved.await?.iter().try_for_each(|task| self.replan(task.id))
    }

    async fn start_due(self: &Arc<Self>, id: TaskId) -> Result<(), Fault> {
        let is_free = self.runs_of(id).is_empty();
        // The run is recorded with the schedule's step, so that a crash between them cannot skip it unseen.
        let advanced = self.store().commit_unsynced(move |store, changes| {
            let Some(mut task) = store.task(id)? else { return Ok(None) };
            let trigger = timetable::advance(&mut task, Timestamp::now()).filter(|_| is_free);
            let run = trigger.map(|trigger| super::runs::queued(store, &task, trigger));
            changes.put_task(store, &task)?;
            run.iter().for_each(|run| changes.put_run(run));
            Ok(run.map(|run| (run, task.url)))
        });
        let due = advanced.await?;
        self.replan(id)?;
        if let Some((run, url)) = due {
            self.enqueue(run, &url, None, self.unattended_environment());
        }
        Ok(())
    }

    /// Reads the task afresh, since the user may have changed it meanwhile.
    pub(super) fn replan(&self, id: TaskId) -> Result<(), Fault> {
        self.timetable.set(id, self.store().task(id)?.and_then(|task| task.plan.due()));
        self.publish(Event::Task(id));
        Ok(())
    }

    /// One command's `ERRAND_BROWSER` stands in for a browser setting, but must not displace it or break every schedule.
    pub(super) fn unattended_environment(&self) -> Environment {
        let environment = self.environment.locked().clone();
        let is_saved = self.config().is_ok_and(|config| config.browser.is_some());
        if is_saved || find_browser(environment.browser().as_deref(), false).is_err() {
            environment.without_browser()
        } else {
            environment
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::ToSpan;

    use super::*;

    #[test]
    fn what_was_missed_starts_one_by_one() {
        let (mut agenda, now) = (Agenda::default(), Timestamp::UNIX_EPOCH + 100.hours());
        (1..=3).for_each(|task: u32| agenda.set(u64::from(task).into(), Some(now - i64::from(task).hours())));
        agenda.set(4.into(), Some(now + 1.second()));
        assert_eq!(agenda.earliest(now), Some((now, 3.into())));
        let starts: Vec<_> =
            agenda.in_order.iter().map(|(due, task)| (due.duration_since(now).as_secs(), u64::from(*task))).collect();
        assert_eq!(starts, [(0, 3), (1, 4), (3, 2), (6, 1)]);
    }
}
