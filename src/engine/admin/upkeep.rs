//! What a daemon that runs for months does now and then: a heartbeat, and trimming what has grown.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep_until, timeout_at};

use crate::{
    engine::{Engine, next_minute},
    notify,
};

const TRIM_EVERY: Duration = Duration::from_secs(3600);
/// Room for a copy of the longest journal, which opening takes.
const ROOM_TO_REOPEN: u64 = 80 << 20;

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
        let config = self.fresh_config().await.unwrap_or_default();
        let has_browser = self.runner.browsers.close_idle(&config.limits).await;
        let has_readers = self.runner.readers.close_idle();
        self.toolbox.servers.close(true);
        let has_room = || {
            rustix::fs::statvfs(self.runner.home.data())
                .is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) > ROOM_TO_REOPEN)
        };
        let is_kept = self.stays || self.access.address().is_some() || config.alerts.heartbeat.is_some();
        if self.store().has_failed() {
            if has_room() { Activity::Stuck } else { Activity::Busy }
        } else if self.pages.close_idle().await > 0 || has_browser || has_readers || !self.runs.is_empty() {
            Activity::Busy
        } else if is_kept
            || !self.jobs.is_empty()
            || self.scheduler.next_due().is_some()
            || self.store().has_pending_alerts()
        {
            Activity::Waiting
        } else {
            Activity::Idle
        }
    }

    pub(in crate::engine) async fn send_heartbeats(self: Arc<Self>) {
        let (mut last, mut config) = (None, self.runner.config.clone());
        loop {
            // With no usable config or store nothing runs, and the silence tells the monitor so.
            let alerts = &self.fresh_config().await.unwrap_or_default().alerts;
            let pause = Duration::from_secs(alerts.heartbeat_minutes.get().saturating_mul(60));
            let is_due = |url: &url::Url| {
                last.as_ref().is_none_or(|(old, at): &(_, Instant)| {
                    old != url || at.elapsed() + Duration::from_secs(30) >= pause
                })
            };
            if let Some(url) = alerts.heartbeat.clone().filter(|url| is_due(url) && !self.store().has_failed()) {
                self.note_channel_contact(url.host_str()).await;
                if notify::heartbeat(&url).await.is_err() {
                    tracing::warn!(host = url.host_str(), "the heartbeat was not accepted");
                }
                last = Some((url, Instant::now()));
            }
            let _ = timeout_at(next_minute(), config.changed()).await;
        }
    }

    pub(in crate::engine) async fn trim_hourly(self: Arc<Self>) {
        loop {
            self.runner.config.refresh().await;
            if let Ok(config) = self.runner.config.valid() {
                let trimmed = self
                    .store()
                    .commit_unsynced(move |store, changes| Ok(changes.trim_history(store, config.limits.points_kept)?));
                if let Err(fault) = trimmed.await.and(self.empty_trash().await) {
                    tracing::error!(%fault, "the store was not trimmed");
                }
            }
            sleep_until(next_minute() + TRIM_EVERY).await;
        }
    }
}
