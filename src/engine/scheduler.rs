//! The actor that starts each task when it is due. It owns the agenda, which it derives from the stored tasks.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use jiff::{SignedDuration, Timestamp};
use tokio::sync::{mpsc, watch};

use super::{Engine, runs::RunRequest, timer::sleep_toward};
use crate::{
    actor::{self, Mailbox},
    domain::{Fault, FaultKind, Run, TaskId},
    policy::task::timetable,
    protocol::Event,
    store::Store,
};

const RETRY_AFTER: Duration = Duration::from_secs(15);
/// A task that is this late was missed during sleep or downtime.
const MISSED: SignedDuration = SignedDuration::from_secs(20);
const STAGGER: SignedDuration = SignedDuration::from_secs(3);

enum Message {
    /// It names only the task, and the actor reads the time from the store, so a late message cannot undo a newer one.
    Replan(TaskId),
}

pub struct Scheduler {
    mailbox: Mailbox<Message>,
    next_due: watch::Receiver<Option<Timestamp>>,
}

pub fn new(store: &Store) -> Result<(Scheduler, SchedulerActor), Fault> {
    let mut agenda = Agenda::default();
    for task in store.tasks()? {
        agenda.set(task.id, task.plan.due());
    }
    let ((mailbox, inbox), (published, next_due)) = (actor::mailbox(), watch::channel(None));
    Ok((Scheduler { mailbox, next_due }, SchedulerActor { inbox, agenda, published }))
}

impl Scheduler {
    pub async fn replan(&self, task: TaskId) {
        self.mailbox.send(Message::Replan(task)).await;
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        *self.next_due.borrow()
    }

    pub fn has_run_within(&self, time: Duration) -> bool {
        self.next_due().is_some_and(|due| Timestamp::now().checked_add(time).is_ok_and(|end| due <= end))
    }
}

pub struct SchedulerActor {
    inbox: mpsc::Receiver<Message>,
    agenda: Agenda,
    published: watch::Sender<Option<Timestamp>>,
}

impl SchedulerActor {
    pub async fn run(mut self, engine: Arc<Engine>) {
        let mut last_seen = engine.store().latest_time();
        loop {
            let now = Timestamp::now();
            if std::mem::replace(&mut last_seen, now).duration_since(now) > timetable::LONGEST_CLOCK_REWIND
                && let Err(fault) = self.rewind(&engine).await
            {
                tracing::error!(%fault, "the schedules were not set back with the clock");
            }
            let earliest = self.agenda.earliest(now);
            self.published.send_replace(earliest.map(|(due, _)| due));
            tokio::select! {
                biased;
                Some(Message::Replan(task)) = self.inbox.recv() => self.replan(&engine, task),
                () = sleep_toward(earliest.map(|(due, _)| due)) => {
                    if let Some((_, task)) = earliest.filter(|(due, _)| *due <= now) {
                        match start_due(&engine, task).await {
                            Ok(()) => self.replan(&engine, task),
                            Err(fault) => self.retry_later(task, &fault),
                        }
                    }
                }
            }
        }
    }

    fn replan(&mut self, engine: &Engine, task: TaskId) {
        match engine.store().task(task) {
            Ok(stored) => self.agenda.set(task, stored.and_then(|task| task.plan.due())),
            Err(error) => self.retry_later(task, &error.into()),
        }
    }

    fn retry_later(&mut self, task: TaskId, fault: &Fault) {
        tracing::error!(%task, %fault, "a scheduled run did not start");
        self.agenda.set(task, Timestamp::now().checked_add(RETRY_AFTER).ok());
    }

    async fn rewind(&mut self, engine: &Engine) -> Result<(), Fault> {
        let moved = engine.store().commit(|store, changes| {
            let mut tasks = store.tasks()?;
            tasks.retain_mut(|task| timetable::rewind(task, Timestamp::now()));
            tasks.iter().try_for_each(|task| changes.put_task(store, task)).map(|()| tasks)
        });
        for task in moved.await? {
            self.replan(engine, task.id);
        }
        engine.events.publish(Event::Tasks);
        Ok(())
    }
}

async fn start_due(engine: &Engine, id: TaskId) -> Result<(), Fault> {
    // The user has been told of this once. The task stays due, rather than fail and send an alert of its own.
    engine.fresh_config().await.map_err(|_| FaultKind::Config.because("There is no usable config."))?;
    let is_free = engine.runs.of_task(id).is_empty();
    // The run is stored with the schedule's step, so that a crash between the two cannot skip it unnoticed.
    let advanced = engine.store().commit_unsynced(move |store, changes| {
        let Some(mut task) = store.task(id)? else { return Ok(None) };
        let trigger = timetable::advance(&mut task, Timestamp::now()).filter(|_| is_free);
        changes.put_task(store, &task)?;
        let run = trigger.map(|trigger| Run::of_task(store.new_id(), &task, trigger, Timestamp::now()));
        Ok(run.inspect(|run| changes.put_run(run)).map(|run| (run, task.url)))
    });
    if let Some((run, url)) = advanced.await? {
        engine.runs.enqueue(RunRequest { run, url, exec: None, environment: engine.unattended_environment() }).await?;
    }
    engine.events.publish(Event::Task(id));
    Ok(())
}

#[derive(Default)]
struct Agenda {
    due: HashMap<TaskId, Timestamp>,
    in_order: BTreeSet<(Timestamp, TaskId)>,
}

impl Agenda {
    fn set(&mut self, task: TaskId, due: Option<Timestamp>) {
        if let Some(old) = self.due.remove(&task) {
            self.in_order.remove(&(old, task));
        }
        if let Some(due) = due {
            self.due.insert(task, due);
            self.in_order.insert((due, task));
        }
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
