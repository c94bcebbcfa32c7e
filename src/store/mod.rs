//! Tasks, versions, runs, logs and notifications, as JSON records in fjall.

mod changes;
mod key;
mod reads;

use std::{
    path::Path,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

pub use changes::Changes;
use fjall::{Database, Keyspace, KeyspaceCreateOptions, PersistMode};
use jiff::Timestamp;

use self::key::Key;
use crate::{
    config::write_private,
    domain::{Fault, FaultKind},
    lock::Lock,
};

/// Raised by any change that an older errand could misread.
const FORMAT: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "The store has format {0}, from a newer errand; this one reads format {FORMAT}. Upgrade errand. Nothing was changed."
    )]
    Newer(u32),
    #[error("The store's format file, {0}, is unreadable. Restore it from a backup. Nothing was changed.")]
    Unversioned(String),
    #[error("The store failed: {0}. Check the disk's space and the permissions of errand's home.")]
    Database(#[from] fjall::Error),
    #[error("The store failed: {0}. Check the disk's space and the permissions of errand's home.")]
    Io(#[from] std::io::Error),
    #[error("A record in the store is damaged: {0}. Restore errand's home from a backup.")]
    Damaged(#[from] serde_json::Error),
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        FaultKind::Storage.because(error.to_string())
    }
}

#[derive(Clone)]
pub struct Store {
    database: Database,
    records: Keyspace,
    /// Transactions read before they write, so they take turns.
    writer: Arc<Mutex<()>>,
    serial: Arc<AtomicU64>,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        // The version is outside the database, so that a newer one is refused before anything opens it.
        let marker = folder.join("format");
        match std::fs::read_to_string(&marker) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                write_private(&marker, format!("{FORMAT}\n").as_bytes())?
            }
            text => match text?.trim().parse() {
                Ok(FORMAT) => {}
                Ok(newer) if newer > FORMAT => return Err(StoreError::Newer(newer)),
                _ => return Err(StoreError::Unversioned(marker.display().to_string())),
            },
        }
        let database = Database::builder(folder.join("store")).cache_size(8 << 20).worker_threads(1).open()?;
        // A small memtable keeps the journal short, and with it the time that opening takes.
        let records = database.keyspace("records", || KeyspaceCreateOptions::default().max_memtable_size(4 << 20))?;
        let store = Self { database, records, writer: Arc::default(), serial: Arc::default() };
        store.serial.store(store.get(&Key::serial())?.unwrap_or(0), Ordering::Relaxed);
        Ok(store)
    }

    /// Ids follow the clock, and still rise when it is set back.
    pub fn new_id<Id: From<u64>>(&self) -> Id {
        let now = Timestamp::now().as_millisecond().unsigned_abs();
        self.serial.fetch_max(now, Ordering::Relaxed);
        (self.serial.fetch_add(1, Ordering::Relaxed) + 1).into()
    }

    /// Makes all of `change`'s writes or none, and has them on the disk before it returns.
    pub async fn commit<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Self, &mut Changes) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        self.transact(PersistMode::SyncAll, change).await
    }

    /// Like [`Self::commit`], for what may be lost with the power: it survives only the death of the process.
    pub async fn jot<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Self, &mut Changes) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        self.transact(PersistMode::Buffer, change).await
    }

    async fn transact<T: Send + 'static>(
        &self,
        mode: PersistMode,
        change: impl FnOnce(&Self, &mut Changes) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let store = self.clone();
        let work = tokio::task::spawn_blocking(move || {
            let _turn = store.writer.locked();
            let mut changes = Changes::default();
            let outcome = change(&store, &mut changes)?;
            changes.put(Key::serial(), &store.serial.load(Ordering::Relaxed));
            let mut batch = store.database.batch().durability(Some(mode));
            for (key, value) in changes.into_writes() {
                match value {
                    Some(value) => batch.insert(&store.records, key.as_bytes(), value.map_err(StoreError::from)?),
                    None => batch.remove(&store.records, key.as_bytes()),
                }
            }
            batch.commit().map_err(StoreError::from)?;
            Ok(outcome)
        });
        work.await.map_err(|error| StoreError::Io(std::io::Error::other(error)))?
    }
}
