//! Whose turn it is: a limit on runs at once, no task beside itself, and a gap between runs on one host.

use std::{
    collections::HashMap,
    sync::Mutex,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{Engine, runs::Active};
use crate::{
    domain::{Host, Limits, RunStatus, Trigger},
    lock::Lock,
};

/// Until when each host is to be left alone, by a clock that no one can set.
#[derive(Default)]
pub struct HostThrottle(Mutex<HashMap<Host, Instant>>);

impl HostThrottle {
    pub fn spare(&self, host: &Host, time: Duration) {
        let (mut hosts, now) = (self.0.locked(), Instant::now());
        let until = now.checked_add(time).unwrap_or(now);
        hosts.retain(|_, end| *end > now);
        hosts.entry(host.clone()).and_modify(|end| *end = until.max(*end)).or_insert(until);
    }

    fn wait_left(&self, host: &Host) -> Option<Duration> {
        self.0.locked().get(host)?.checked_duration_since(Instant::now())
    }
}

impl Engine {
    /// First come, first served. A run that the user asked for does not wait for its host.
    pub(super) async fn wait_for_turn(&self, active: &Active, limits: &Limits) {
        let host = active.host.as_ref().filter(|_| active.run.locked().trigger != Trigger::Manual);
        loop {
            let vacancy = self.vacancy.notified();
            if let Some(left) = host.and_then(|host| self.throttle.wait_left(host)) {
                tokio::time::sleep(left).await;
            } else if self.has_room_for(active, limits.parallel_runs) {
                break;
            } else {
                vacancy.await;
            }
        }
        host.into_iter()
            .for_each(|host| self.throttle.spare(host, Duration::from_secs(limits.host_gap_seconds.into())));
        let mut run = active.run.locked();
        (run.status, run.started_at) = (RunStatus::Running, Timestamp::now());
    }

    fn has_room_for(&self, active: &Active, most: usize) -> bool {
        let (id, task, trigger) = {
            let run = active.run.locked();
            (run.id, run.task_id, run.trigger)
        };
        // A run that waits for a person uses no processor, and must not hold up the rest.
        let asking: Vec<_> = self.questions.open().iter().filter_map(|question| question.run).collect();
        let mut working = 0;
        for other in self.active.locked().values() {
            let other = other.run.locked();
            let is_running = other.status == RunStatus::Running;
            // One that waits for its host must not keep the user waiting too.
            let is_ahead = other.status == RunStatus::Queued
                && other.id < id
                && (trigger != Trigger::Manual || other.trigger == trigger);
            working += usize::from(is_running && !asking.contains(&other.id));
            if working >= most || task.is_some() && other.task_id == task && (is_running || is_ahead) {
                return false;
            }
        }
        true
    }
}
