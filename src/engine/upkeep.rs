//! What a daemon that runs for months does now and then: a heartbeat, and trimming what has grown.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use jiff::Timestamp;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::Engine;
use crate::{lock::Lock, notify};

const TRIM_EVERY: Duration = Duration::from_secs(3600);
/// Room for a copy of the longest journal, which opening takes.
const ROOM_TO_REOPEN: u64 = 80 << 20;

/// Timers stop while the machine sleeps, and miss a jump of its clock. So all that waits looks again once a minute, and
/// at the same moment.
pub fn next_minute() -> Instant {
    static FIRST: LazyLock<Instant> = LazyLock::new(Instant::now);
    *FIRST + Duration::from_secs((FIRST.elapsed().as_secs() / 60 + 1) * 60)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    /// Nothing is scheduled or pending.
    Idle,
    /// Nothing is open or under way.
    Waiting,
    Busy,
    /// Its store has failed, and would now work if it were opened again.
    Stuck,
}

impl Engine {
    /// Closes what has been idle for long.
    pub async fn close_idle_resources(&self) -> Activity {
        let config = self.config().unwrap_or_default();
        let has_browser = self.runner.browsers.close_idle(&config.limits).await;
        self.toolbox.servers.close(true);
        let has_room = || {
            rustix::fs::statvfs(self.runner.home.data())
                .is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) > ROOM_TO_REOPEN)
        };
        let is_kept = self.stays || self.access.address().is_some() || config.alerts.heartbeat.is_some();
        if self.store().has_failed() {
            if has_room() { Activity::Stuck } else { Activity::Busy }
        } else if !self.pages.close_idle() || has_browser || !self.active.locked().is_empty() {
            Activity::Busy
        } else if is_kept || !self.jobs.is_empty() || !self.timetable.is_empty() || self.store().has_pending_alerts() {
            Activity::Waiting
        } else {
            Activity::Idle
        }
    }

    pub(super) async fn send_heartbeats(self: Arc<Self>) {
        let mut last = None;
        loop {
            // With a broken config file or store nothing runs, and the silence tells the monitor so.
            let alerts = self.config().unwrap_or_default().alerts;
            let pause = Duration::from_secs(alerts.heartbeat_minutes.get().saturating_mul(60));
            let is_due = |url: &url::Url| {
                last.as_ref().is_none_or(|(old, at): &(_, Instant)| {
                    old != url || at.elapsed() + Duration::from_secs(30) >= pause
                })
            };
            if let Some(url) = alerts.heartbeat.filter(|url| is_due(url) && !self.store().has_failed()) {
                self.note_channel_contact(url.host_str()).await;
                if let Err(error) = notify::heartbeat(&url).await {
                    eprintln!("{} the heartbeat was not taken: {error}", Timestamp::now());
                }
                last = Some((url, Instant::now()));
            }
            let _ = timeout_at(next_minute(), self.configured.notified()).await;
        }
    }

    pub(super) async fn trim_hourly(self: Arc<Self>) {
        loop {
            // The defaults may keep less than the user's file would, were it readable.
            if let Ok(config) = self.config() {
                let trimmed = self
                    .store()
                    .commit_unsynced(move |store, changes| Ok(changes.trim_history(store, config.limits.points_kept)?));
                if let Err(fault) = trimmed.await.and(self.empty_trash().await) {
                    eprintln!("{} the store was not trimmed: {fault}", Timestamp::now());
                }
            }
            sleep_until(next_minute() + TRIM_EVERY).await;
        }
    }
}
