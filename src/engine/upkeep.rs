//! What a daemon that runs for months does now and then: a heartbeat, and trimming what has grown.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::time::{Instant, sleep};

use super::Engine;
use crate::notify;

const TRIM_EVERY: Duration = Duration::from_secs(3600);
/// How soon a change to the heartbeat's settings is noticed.
const LOOK_EVERY: Duration = Duration::from_secs(5);

impl Engine {
    pub(super) async fn keep_beating(self: Arc<Self>) {
        let mut last = None;
        loop {
            // With a broken config file nothing runs, and the silence tells the monitor so.
            let alerts = self.config().unwrap_or_default().alerts;
            let pause = Duration::from_secs(alerts.heartbeat_minutes.get().saturating_mul(60));
            let is_due = |url: &url::Url| {
                last.as_ref().is_none_or(|(old, at): &(_, Instant)| old != url || at.elapsed() >= pause)
            };
            if let Some(url) = alerts.heartbeat.filter(is_due) {
                self.note_channel_contact(url.host_str()).await;
                if let Err(error) = notify::beat(&url).await {
                    eprintln!("{} the heartbeat was not taken: {error}", Timestamp::now());
                }
                last = Some((url, Instant::now()));
            }
            sleep(LOOK_EVERY).await;
        }
    }

    pub(super) async fn keep_trimming(self: Arc<Self>) {
        loop {
            // The defaults may keep less than the user's file would, were it readable.
            if let Ok(config) = self.config() {
                let trimmed =
                    self.store().jot(move |store, changes| Ok(changes.trim_history(store, config.limits.points_kept)?));
                if let Err(fault) = trimmed.await.and(self.empty_trash().await) {
                    eprintln!("{} the store was not trimmed: {fault}", Timestamp::now());
                }
            }
            sleep(TRIM_EVERY).await;
        }
    }
}
