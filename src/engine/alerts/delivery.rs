//! Sends an alert to one channel, and records the outcome.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;

use crate::{
    actor::unblock,
    domain::*,
    engine::Engine,
    notify::{self, FailureKind, SendError},
    policy::{alerts::limits, task::timetable},
    protocol::{ChangesQuery, Environment},
};

/// Why a channel did not take an alert, and whether to try again.
pub struct DeliveryError {
    pub fault: Fault,
    not_before: Option<Timestamp>,
    kind: FailureKind,
}

impl Engine {
    /// Returns the channel, which is then free for its next delivery.
    pub(super) async fn deliver(self: &Arc<Self>, mut delivery: Delivery) -> Name {
        let (channel, environment) = (delivery.channel.clone(), self.environment.get());
        let (engine, alert) = (self.clone(), delivery.alert.clone());
        let alert = unblock(move || engine.with_changes(alert)).await.unwrap_or_else(|_| delivery.alert.clone());
        let failure = self.send_alert(&channel, &alert, &environment, &mut delivery.reached).await.err();
        if let Some(failure) = &failure {
            tracing::debug!(%channel, alert = %delivery.alert.id, kind = ?failure.kind, "an alert was not delivered");
        }
        let recorded = self.store().commit_unsynced(move |store, changes| {
            let (attempts, now) = (delivery.attempts + 1, Timestamp::now());
            let retry = failure.as_ref().filter(|failure| failure.kind != FailureKind::Final);
            let was_refused = retry.is_some_and(|failure| failure.kind == FailureKind::Refused);
            let due = retry.and_then(|failure| {
                Some(limits::next_attempt(&delivery.alert, attempts, now)?.max(failure.not_before.unwrap_or(now)))
            });
            let error = failure.map(|failure| failure.fault.message);
            let lead = format!("{}: ", delivery.channel);
            for id in delivery.alert.entries.iter().filter(|_| error != delivery.error) {
                let Some(entry) = store.inbox_entry(*id)? else { continue };
                let others =
                    entry.undelivered.iter().flat_map(|lines| lines.lines()).filter(|line| !line.starts_with(&lead));
                let lines: Vec<String> =
                    others.map(str::to_owned).chain(error.iter().map(|why| format!("{lead}{why}"))).collect();
                changes.put_inbox_entry(&InboxEntry {
                    undelivered: Some(lines.join("\n")).filter(|text| !text.is_empty()),
                    ..entry
                });
            }
            match due {
                Some(due) => changes.put_delivery(&Delivery { attempts, due, error, was_refused, ..delivery }),
                None => changes.remove_delivery(&delivery),
            }
            Ok(())
        });
        if let Err(fault) = recorded.await {
            tracing::error!(%channel, %fault, "a delivery was not recorded");
            // The delivery is still stored, and must not be sent again and again.
            tokio::time::sleep(std::time::Duration::from_secs(600)).await;
        }
        channel
    }

    /// Adds the diff of the one change that an alert tells of, and marks that change in its picture.
    fn with_changes(&self, alert: Alert) -> Result<Alert, Fault> {
        let entry = match alert.entries[..] {
            [id] if alert.notification.kind == NotificationKind::Change => self.store().inbox_entry(id)?,
            _ => None,
        };
        let Some((task, run)) = entry.and_then(|entry| entry.task_id.zip(entry.run)) else { return Ok(alert) };
        let Some(task) = self.store().task(task)? else { return Ok(alert) };
        let is_own_row = |row: &Inputs| {
            row.is_empty() || alert.notification.title.ends_with(&format!("({})", table::row_label(row)))
        };
        let changes = *self.changes(task, &ChangesQuery { to: Some(run), ..ChangesQuery::default() }, is_own_row)?;
        let picture = alert.picture.clone().map(|plain| changes.picture.unwrap_or(plain));
        Ok(Alert { diff: changes.lines, picture, ..alert })
    }

    pub(super) async fn send_alert(
        &self,
        name: &Name,
        alert: &Alert,
        environment: &Environment,
        reached: &mut BTreeSet<usize>,
    ) -> Result<(), DeliveryError> {
        let failure = |kind| move |fault| DeliveryError { fault, not_before: None, kind };
        if name.as_str() == Channel::DESKTOP {
            // A popup that comes days late is of no use, and the inbox has it.
            return notify::pop_up(&self.program, environment.desktop(), Some(alert))
                .await
                .map_err(failure(FailureKind::Final));
        }
        let mut channels = self.runner.vault.read().await.map_err(failure(FailureKind::Unavailable))?.channels;
        let channel =
            channels.remove(name).ok_or_else(|| unknown_channel(name)).map_err(failure(FailureKind::Final))?;
        self.note_channel_contact(channel.host()).await;
        self.language().scope_async(notify::send(&channel, alert, reached)).await.map_err(|error| {
            let header = if let SendError::Http { retry_after, .. } = &error { retry_after.as_deref() } else { None };
            let not_before = header.and_then(|header| timetable::retry_after(header, Timestamp::now()));
            DeliveryError { kind: error.kind(), fault: error.into(), not_before }
        })
    }

    pub(in crate::engine) async fn note_channel_contact(&self, host: Option<&str>) {
        if let Some(host) = host.map(str::to_owned) {
            let _ = self
                .store()
                .commit_unsynced(move |store, changes| Ok(changes.count_contact(store, ContactKind::Channel, &host)?))
                .await;
        }
    }
}

pub fn unknown_channel(name: &Name) -> Fault {
    FaultKind::NotFound.because(format!("There is no channel named {name}. `errand channel ls` lists them."))
}
