//! The inbox, and the delivery of what lands in it.

use std::sync::Arc;

use jiff::Timestamp;

use super::Engine;
use crate::{
    domain::{Fault, InboxEntry, NotificationId},
    lock::Lock,
    notify,
    protocol::Event,
};

const INBOX_SHOWN: usize = 500;

impl Engine {
    /// For entries that have just been committed.
    pub(super) fn announce_mail(&self, entries: Vec<InboxEntry>) {
        for entry in entries {
            self.publish(Event::Notified(entry));
            self.mail.notify_one();
        }
    }

    /// The outbox is in the store, so what a crash left undelivered goes out at the next start.
    pub(super) async fn deliver_mail(self: Arc<Self>) {
        loop {
            for id in self.store().outbox().unwrap_or_default() {
                if let Err(fault) = self.deliver(id).await {
                    eprintln!("{} a notification was not delivered: {fault}", Timestamp::now());
                }
            }
            self.mail.notified().await;
        }
    }

    async fn deliver(&self, id: NotificationId) -> Result<(), Fault> {
        let desktop = self.environment.locked().desktop();
        let failure = match self.store().inbox_entry(id)?.filter(|_| self.config().unwrap_or_default().desktop()) {
            Some(entry) => notify::pop_up(&self.program, desktop, Some(&entry.notification)).await.err(),
            None => None,
        };
        let record = self.store().jot(move |store, changes| {
            if let Some((entry, fault)) = store.inbox_entry(id)?.zip(failure) {
                changes.put_inbox_entry(&InboxEntry { undelivered: Some(fault.message), ..entry });
            }
            changes.delivered(id);
            Ok(())
        });
        record.await
    }

    /// The entries as they were before being marked.
    pub(super) async fn inbox(&self, mark_read: bool) -> Result<Vec<InboxEntry>, Fault> {
        if !mark_read {
            return Ok(self.store().inbox(INBOX_SHOWN)?);
        }
        let marked = self.store().jot(|store, changes| {
            let entries = store.inbox(INBOX_SHOWN)?;
            for entry in entries.iter().filter(|entry| !entry.read) {
                changes.put_inbox_entry(&InboxEntry { read: true, ..entry.clone() });
            }
            changes.trim_inbox(store)?;
            Ok(entries)
        });
        marked.await
    }
}
