//! The inbox, and the sorting of what lands in it into alerts for the channels.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;

use super::{Engine, scheduler::sleep_or_wake};
use crate::{
    config::Config,
    domain::*,
    policy::alerts::limits::{Sorted, Waiting},
    protocol::Event,
    store::{Changes, Store},
};

const INBOX_SHOWN: usize = 500;

impl Engine {
    /// For entries that have just been committed.
    pub(super) fn publish_notifications(&self, entries: Vec<InboxEntry>) {
        for entry in entries {
            let task = entry.task_id.and_then(|task| self.store().task(task).ok()?);
            self.publish(Event::Notified(entry));
            task.and_then(|task| task.conversation).into_iter().for_each(|id| self.publish(Event::Conversation(id)));
            self.mail.notify_one();
        }
    }

    /// The outbox is in the store, so what a crash left unsent goes out at the next start.
    pub(super) async fn route_alerts(self: Arc<Self>) {
        loop {
            // A broken config file must not silence the alert that says so.
            let config = self.config().unwrap_or_default();
            let next = match self.store().commit_unsynced(move |store, changes| sort(store, changes, &config)).await {
                Ok(Sorted { alerts, next }) => {
                    alerts.into_iter().for_each(|alert| self.publish(Event::Alert(Box::new(alert))));
                    self.deliveries.notify_one();
                    next
                }
                Err(fault) => {
                    eprintln!("{} the outbox was not sorted: {fault}", Timestamp::now());
                    Some(Timestamp::MAX)
                }
            };
            sleep_or_wake(next, &self.mail).await;
        }
    }

    pub(super) async fn converse(&self, conversation: Conversation, remarks: Vec<Remark>) -> Result<(), Fault> {
        let saved = self.store().commit_unsynced(move |_, changes| {
            changes.put_conversation(&conversation);
            remarks.iter().for_each(|remark| changes.put_remark(conversation.id, remark));
            Ok(())
        });
        saved.await
    }

    /// The entries as they were before being marked.
    pub(super) async fn inbox(&self, mark_read: bool) -> Result<Vec<InboxEntry>, Fault> {
        if !mark_read {
            return Ok(self.store().inbox(INBOX_SHOWN)?);
        }
        let marked = self.store().commit_unsynced(|store, changes| {
            let entries = store.inbox(INBOX_SHOWN)?;
            for entry in entries.iter().filter(|entry| !entry.read) {
                changes.put_inbox_entry(&InboxEntry { read: true, ..entry.clone() });
            }
            Ok(entries)
        });
        marked.await
    }
}

fn sort(store: &Store, changes: &mut Changes, config: &Config) -> Result<Sorted, Fault> {
    let (now, mut waiting) = (Timestamp::now(), Vec::new());
    let built_in = Channel::BUILT_IN.map(Name::from_words);
    let all: BTreeSet<Name> = store.channels()?.into_iter().map(|channel| channel.name).chain(built_in).collect();
    for (id, held) in store.outbox()? {
        let Some(entry) = store.inbox_entry(id)? else {
            changes.sorted(id);
            continue;
        };
        let task = entry.task_id.map(|task| store.task(task)).transpose()?.flatten();
        let Route { mut channels, priority } =
            task.as_ref().map(|task| config.route(&task.task_options)).unwrap_or_default();
        channels.retain(|name| all.contains(name));
        // An alert whose channels have been removed must still be heard.
        let mut channels = if channels.is_empty() { all.clone() } else { channels };
        channels.retain(|name| name.as_str() != Channel::DESKTOP || config.desktop());
        if !held {
            changes.hold(id);
        }
        waiting.push(Waiting {
            entry,
            channels,
            priority: priority.unwrap_or(Priority::Normal),
            url: task.map(|task| task.url),
            held,
        });
    }
    let mut sent = store.sent()?;
    let mut sorted = config.alerts.alert_limits().sort(waiting, &mut sent, now);
    for alert in &mut sorted.alerts {
        // In the order of sending, for those who follow.
        alert.id = store.new_id();
        alert.entries.iter().for_each(|id| changes.sorted(*id));
        changes.put_alert(alert);
        for channel in
            alert.channels.iter().filter(|name| ![Channel::INBOX, Channel::TERMINAL].contains(&name.as_str()))
        {
            changes.put_delivery(&Delivery {
                alert: alert.clone(),
                channel: channel.clone(),
                attempts: 0,
                due: now,
                error: None,
            });
        }
    }
    if !sorted.alerts.is_empty() {
        sent.retain(|_, times| !times.is_empty());
        changes.put_sent(&sent);
    }
    Ok(sorted)
}
