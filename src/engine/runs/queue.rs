//! Decides which queued run starts next.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use crate::domain::{Host, RunId, TaskId};

pub struct Entry {
    pub id: RunId,
    pub task: Option<TaskId>,
    pub host: Option<Host>,
    pub is_manual: bool,
}

pub struct QueueLimits {
    pub slots: usize,
    pub host_gap: Duration,
}

/// Until when scheduled runs leave each host alone. It uses the monotonic clock.
#[derive(Default)]
struct HostThrottle(HashMap<Host, Instant>);

impl HostThrottle {
    fn pause(&mut self, host: &Host, time: Duration, now: Instant) {
        let until = now.checked_add(time).unwrap_or(now);
        self.0.retain(|_, end| *end > now);
        self.0.entry(host.clone()).and_modify(|end| *end = until.max(*end)).or_insert(until);
    }

    fn paused_until(&self, entry: &Entry, now: Instant) -> Option<Instant> {
        self.0.get(entry.host.as_ref()?).copied().filter(|end| !entry.is_manual && *end > now)
    }
}

#[derive(Default)]
pub struct Queue {
    /// Oldest first.
    waiting: Vec<Entry>,
    running: Vec<Entry>,
    /// The running runs that wait for a person. They use no processor, so they take no slot.
    asking: Vec<RunId>,
    throttle: HostThrottle,
}

impl Queue {
    pub fn push(&mut self, entry: Entry) {
        self.waiting.push(entry);
    }

    pub fn remove(&mut self, id: RunId) {
        self.waiting.retain(|entry| entry.id != id);
        self.running.retain(|entry| entry.id != id);
    }

    pub fn set_asking(&mut self, runs: Vec<RunId>) {
        self.asking = runs;
    }

    pub fn pause_host(&mut self, host: &Host, time: Duration, now: Instant) {
        self.throttle.pause(host, time, now);
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.running.is_empty()
    }

    /// Marks the next run as running, if any can start.
    pub fn start_next(&mut self, limits: &QueueLimits, now: Instant) -> Option<RunId> {
        let at = self.waiting.iter().position(|entry| self.can_start(entry, limits, now))?;
        let entry = self.waiting.remove(at);
        if let Some(host) = entry.host.as_ref().filter(|_| !entry.is_manual) {
            self.throttle.pause(host, limits.host_gap, now);
        }
        Some(self.running.push_mut(entry).id)
    }

    /// When the first host that a run waits for is free again.
    pub fn next_wake(&self, now: Instant) -> Option<Instant> {
        self.waiting.iter().filter_map(|entry| self.throttle.paused_until(entry, now)).min()
    }

    fn working(&self) -> impl Iterator<Item = &Entry> {
        self.running.iter().filter(|entry| !self.asking.contains(&entry.id))
    }

    fn can_start(&self, entry: &Entry, limits: &QueueLimits, now: Instant) -> bool {
        self.working().count() < limits.slots
            && (entry.task.is_none() || self.running.iter().all(|other| other.task != entry.task))
            && self.throttle.paused_until(entry, now).is_none()
    }
}
