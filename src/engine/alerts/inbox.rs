//! The inbox.

use crate::{domain::*, engine::Engine};

const INBOX_SHOWN: usize = 500;

impl Engine {
    /// The entries as they were before being marked.
    pub(in crate::engine) async fn inbox(&self, mark_read: bool) -> Result<Vec<InboxEntry>, Fault> {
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
