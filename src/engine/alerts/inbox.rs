//! The inbox.

use crate::{domain::*, engine::Engine, store::Store};

impl Engine {
    /// Returns every entry, newest first, as it was before being marked.
    pub(in crate::engine) async fn inbox(&self, mark_read: bool) -> Result<Vec<InboxEntry>, Fault> {
        if !mark_read {
            return self.store().scan(Store::inbox).await;
        }
        let marked = self.store().commit_unsynced(|store, changes| {
            let entries = store.inbox()?;
            for entry in entries.iter().filter(|entry| !entry.read) {
                changes.put_inbox_entry(&InboxEntry { read: true, ..entry.clone() });
            }
            Ok(entries)
        });
        marked.await
    }
}
