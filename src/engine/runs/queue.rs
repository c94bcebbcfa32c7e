//! Decides which queued run starts next: manual runs first, and no host with more than its share of the slots.

use std::{
    collections::{HashMap, HashSet},
    fmt,
    time::{Duration, Instant},
};

use crate::domain::{FetchedBy, Host, RunId, TaskId};

pub struct Entry {
    pub id: RunId,
    pub task: Option<TaskId>,
    pub host: Option<Host>,
    pub is_manual: bool,
    /// Whose slots it takes.
    pub way: FetchedBy,
}

pub struct QueueLimits {
    pub slots: usize,
    pub http_slots: usize,
    pub host_gap: Duration,
}

impl QueueLimits {
    fn slots_for(&self, way: FetchedBy) -> usize {
        if way == FetchedBy::Http { self.http_slots } else { self.slots }
    }

    /// How many slots one host's scheduled runs may take, so that a site that hangs cannot hold up all the others.
    fn host_share(&self, way: FetchedBy) -> usize {
        self.slots_for(way).div_ceil(2)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum WaitReason {
    OwnTask,
    Host(Host),
    Slot(usize),
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OwnTask => write!(f, "the task's previous run"),
            Self::Host(host) => write!(f, "its turn on {host}"),
            Self::Slot(slots) => write!(f, "a free slot ({slots} in use)"),
        }
    }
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
    /// The running runs that started over HTTP and now wait for a browser's slot.
    switching: HashSet<RunId>,
    throttle: HostThrottle,
    reasons: HashMap<RunId, WaitReason>,
}

impl Queue {
    pub fn push(&mut self, entry: Entry) {
        self.waiting.push(entry);
    }

    pub fn remove(&mut self, id: RunId) {
        self.waiting.retain(|entry| entry.id != id);
        self.running.retain(|entry| entry.id != id);
        self.switching.remove(&id);
        self.reasons.remove(&id);
    }

    /// Returns false if the run has a browser's slot already. Otherwise `start_next` gives it again once it has.
    pub fn request_browser(&mut self, id: RunId) -> bool {
        let lacks_slot = self.running.iter().any(|entry| entry.id == id && entry.way == FetchedBy::Http);
        self.switching.extend(lacks_slot.then_some(id));
        lacks_slot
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
        let has_room = |way| self.working(way).count() < limits.slots_for(way);
        let (has_browser, has_http) = (has_room(FetchedBy::Browser), has_room(FetchedBy::Http));
        let may_switch = |entry: &&Entry| {
            let is_within_share =
                || self.working_on_host_of(entry, FetchedBy::Browser) < limits.host_share(FetchedBy::Browser);
            has_browser && self.switching.contains(&entry.id) && (entry.is_manual || is_within_share())
        };
        let is_ready = |entry: &&Entry| {
            (if entry.way == FetchedBy::Http { has_http } else { has_browser })
                && self.wait_reason(entry, limits, now).is_none()
        };
        // Manual runs go first, and of those one that has begun.
        let next = self.running.iter().filter(may_switch).chain(self.waiting.iter().filter(is_ready));
        let rank = |entry: &&Entry| {
            let way = if self.switching.contains(&entry.id) { FetchedBy::Browser } else { entry.way };
            (!entry.is_manual).then(|| self.working_on_host_of(entry, way))
        };
        let id = next.min_by_key(rank)?.id;
        if self.switching.remove(&id) {
            self.running.iter_mut().find(|entry| entry.id == id)?.way = FetchedBy::Browser;
            return Some(id);
        }
        let entry = self.waiting.remove(self.waiting.iter().position(|entry| entry.id == id)?);
        if let Some(host) = entry.host.as_ref().filter(|_| !entry.is_manual) {
            self.throttle.pause(host, limits.host_gap, now);
        }
        Some(self.running.push_mut(entry).id)
    }

    /// The waiting runs whose reasons have changed since this was last called.
    pub fn new_wait_reasons(&mut self, limits: &QueueLimits, now: Instant) -> Vec<(RunId, WaitReason)> {
        let reason = |entry: &Entry| Some((entry.id, self.wait_reason(entry, limits, now)?));
        let is_new = |(id, reason): &(RunId, WaitReason)| self.reasons.get(id) != Some(reason);
        let changed: Vec<_> = self.waiting.iter().filter_map(reason).filter(is_new).collect();
        self.reasons.extend(changed.clone());
        changed
    }

    /// When the first host that a run waits for is free again.
    pub fn next_wake(&self, now: Instant) -> Option<Instant> {
        self.waiting.iter().filter_map(|entry| self.throttle.paused_until(entry, now)).min()
    }

    /// A run that waits to switch takes no slot, so that a wave of audits does not hold up the other runs over HTTP.
    fn working(&self, way: FetchedBy) -> impl Iterator<Item = &Entry> {
        let is_waiting = |entry: &Entry| self.asking.contains(&entry.id) || self.switching.contains(&entry.id);
        self.running.iter().filter(move |entry| entry.way == way && !is_waiting(entry))
    }

    fn working_on_host_of(&self, entry: &Entry, way: FetchedBy) -> usize {
        self.working(way).filter(|other| !other.is_manual && other.host == entry.host).count()
    }

    /// None if the run can start.
    fn wait_reason(&self, entry: &Entry, limits: &QueueLimits, now: Instant) -> Option<WaitReason> {
        let working = self.working(entry.way).count();
        let host_is_busy = || {
            !entry.is_manual && self.working_on_host_of(entry, entry.way) >= limits.host_share(entry.way)
                || self.throttle.paused_until(entry, now).is_some()
        };
        if entry.task.is_some() && self.running.iter().any(|other| other.task == entry.task) {
            Some(WaitReason::OwnTask)
        } else if let Some(host) = entry.host.as_ref().filter(|_| host_is_busy()) {
            Some(WaitReason::Host(host.clone()))
        } else {
            (working >= limits.slots_for(entry.way)).then_some(WaitReason::Slot(working))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: QueueLimits = QueueLimits { slots: 4, http_slots: 8, host_gap: Duration::ZERO };

    fn push(queue: &mut Queue, id: u64, host: &str, is_manual: bool) {
        queue.push(Entry {
            id: id.into(),
            task: Some(id.into()),
            host: host.parse().ok(),
            is_manual,
            way: FetchedBy::Browser,
        });
    }

    fn start(queue: &mut Queue, now: Instant) -> Vec<u64> {
        std::iter::from_fn(|| queue.start_next(&LIMITS, now)).map(u64::from).collect()
    }

    #[test]
    fn a_host_gets_half_the_slots_and_a_manual_run_goes_first() {
        let (queue, now) = (&mut Queue::default(), Instant::now());
        for (id, host) in (1..).zip(["a.test", "a.test", "a.test", "b.test", "b.test", "b.test"]) {
            push(queue, id, host, false);
        }
        assert_eq!(start(queue, now), [1, 4, 2, 5]);
        push(queue, 7, "c.test", false);
        push(queue, 8, "a.test", true);
        let reasons: Vec<_> = queue.new_wait_reasons(&LIMITS, now).iter().map(|(_, why)| why.to_string()).collect();
        assert_eq!(reasons[1..3], ["its turn on b.test", "a free slot (4 in use)"]);
        assert_eq!(queue.new_wait_reasons(&LIMITS, now), []);
        for (ended, next) in [(4, 8), (5, 6), (1, 7), (2, 3)] {
            queue.remove(ended.into());
            assert_eq!(start(queue, now), [next]);
        }
    }

    #[test]
    fn runs_over_http_have_their_own_slots_until_they_need_a_browser() {
        let (queue, now) = (&mut Queue::default(), Instant::now());
        for id in 1..=6 {
            push(queue, id, "a.test", true);
        }
        queue.waiting[5].way = FetchedBy::Http;
        assert_eq!(start(queue, now), [1, 2, 3, 4, 6]);
        assert!(queue.request_browser(6.into()) && !queue.request_browser(1.into()));
        assert_eq!(start(queue, now), [0; 0]);
        queue.remove(1.into());
        assert_eq!(start(queue, now), [6]);
    }

    #[test]
    fn a_paused_host_holds_only_its_scheduled_runs() {
        let (queue, now, pause) = (&mut Queue::default(), Instant::now(), Duration::from_secs(5));
        queue.pause_host(&"a.test".parse().unwrap(), pause, now);
        for (id, host, is_manual) in [(1, "a.test", false), (2, "b.test", false), (3, "a.test", true)] {
            push(queue, id, host, is_manual);
        }
        assert_eq!((start(queue, now), queue.next_wake(now)), (vec![3, 2], Some(now + pause)));
        assert_eq!(start(queue, now + pause), [1]);
    }
}
