//! Tasks, versions, runs, logs and notifications, as JSON records in fjall.

mod changes;
mod dump;
mod integrity;
mod key;
mod reads;
mod writer;

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

pub use changes::Changes;
use fjall::{
    CompressionType, Database, Keyspace, KeyspaceCreateOptions,
    config::{CompressionPolicy, PartitioningPolicy},
};
use jiff::Timestamp;

use self::{integrity::Mark, key::Key, writer::Writer};
use crate::{
    config::{Home, write_private},
    domain::{Fault, FaultKind, Run},
};

/// Raised by any change that an older errand could misread.
pub const FORMAT: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "The store has format {0}, from a newer errand; this one reads format {FORMAT}. Upgrade errand. Nothing was changed."
    )]
    Newer(u32),
    #[error("The store's format file, {0}, is unreadable. Restore it from a backup. Nothing was changed.")]
    Unversioned(String),
    #[error("The store failed: {0}. Check the disk's space and the permissions of errand's home.")]
    Io(#[from] std::io::Error),
    #[error("The store is damaged: {0}. errand has not tried to mend it. Bring a backup back with `errand restore`.")]
    Damaged(String),
    #[error(
        "The store is damaged: its last changes cannot be read. errand has not tried to mend it. Bring a backup back with \
         `errand restore`; or, to go on without those changes, delete {}.",
        .0.display()
    )]
    Shortened(PathBuf),
}

impl From<fjall::Error> for StoreError {
    fn from(error: fjall::Error) -> Self {
        match error {
            fjall::Error::Io(error) | fjall::Error::Storage(fjall::LsmError::Io(error)) => Self::Io(error),
            fjall::Error::Poisoned => Self::Io(std::io::Error::other("a write did not go through")),
            fjall::Error::Locked => Self::Io(std::io::Error::other("another process has it open")),
            error => Self::Damaged(format!("{error:?}")),
        }
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(format!("in a record, {error}"))
    }
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        FaultKind::Storage.because(error.to_string())
    }
}

#[derive(Clone)]
pub struct Store {
    folder: Arc<Path>,
    database: Database,
    records: Keyspace,
    writer: Writer,
    has_failed: Arc<AtomicBool>,
    serial: Arc<AtomicU64>,
}

impl Store {
    pub fn open(home: &Home) -> Result<Self, StoreError> {
        // The version is outside the database, so that a newer one is refused before anything opens it.
        let (marker, folder) = (home.data().join("format"), home.data().join("store"));
        if marker.exists() {
            Self::check_format(&marker)?;
            integrity::verify(&folder, &home.scratch())?;
            return Self::load(&folder);
        }
        let store = Self::load(&folder)?;
        write_private(&marker, format!("{FORMAT}\n").as_bytes())?;
        Ok(store)
    }

    pub fn check_format(marker: &Path) -> Result<(), StoreError> {
        match std::fs::read_to_string(marker).unwrap_or_default().trim().parse() {
            Ok(FORMAT) => Ok(()),
            Ok(newer) if newer > FORMAT => Err(StoreError::Newer(newer)),
            _ => Err(StoreError::Unversioned(marker.display().to_string())),
        }
    }

    fn load(folder: &Path) -> Result<Self, StoreError> {
        let database = Database::builder(folder).cache_size(8 << 20).worker_threads(1).open()?;
        // A small memtable keeps the daemon small, and opening quick.
        // Whole indexes and filters would not fit its cache, and be read again for each record.
        let records = database.keyspace("records", || {
            KeyspaceCreateOptions::default()
                .max_memtable_size(4 << 20)
                .index_block_partitioning_policy(PartitioningPolicy::all(true))
                .filter_block_partitioning_policy(PartitioningPolicy::all(true))
                .data_block_compression_policy(CompressionPolicy::all(CompressionType::Lz4))
        })?;
        let (writer, serial, has_failed) = (Writer::spawn(Mark::open(folder)?)?, Arc::default(), Arc::default());
        let store = Self { folder: folder.into(), database, records, writer, serial, has_failed };
        store.serial.store(store.stored_serial()?, Ordering::Relaxed);
        Ok(store)
    }

    fn stored_serial(&self) -> Result<u64, StoreError> {
        Ok(self.get(&Key::serial())?.unwrap_or(0))
    }

    /// Records that the store was closed cleanly, so that the next daemon starts sooner.
    pub async fn seal(&self) {
        self.writer.seal(self.clone()).await;
    }

    /// After one write has failed, as on a full disk, fjall takes no other until it is opened again.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    /// Ids follow the clock, and still rise when it is set back.
    pub fn new_id<Id: From<u64>>(&self) -> Id {
        let now = Timestamp::now().as_millisecond().unsigned_abs();
        self.serial.fetch_max(now, Ordering::Relaxed);
        (self.serial.fetch_add(1, Ordering::Relaxed) + 1).into()
    }

    /// About the latest that the clock has ever shown.
    pub fn latest_time(&self) -> Timestamp {
        let milliseconds = self.serial.load(Ordering::Relaxed).try_into().ok();
        milliseconds.and_then(|number| Timestamp::from_millisecond(number).ok()).unwrap_or_default()
    }

    /// Makes all of `change`'s writes or none, and has them on the disk before it returns.
    pub async fn commit<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Self, &mut Changes) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        self.writer.commit(self.clone(), true, change).await
    }

    /// Like [`Self::commit`], for what may be lost with the power: it survives only the death of the process.
    pub async fn commit_unsynced<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Self, &mut Changes) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        self.writer.commit(self.clone(), false, change).await
    }

    pub async fn save_run_unsynced(&self, run: Run) -> Result<(), Fault> {
        self.commit_unsynced(move |_, changes| {
            changes.put_run(&run);
            Ok(())
        })
        .await
    }

    /// Runs a read of many records on another thread.
    pub async fn scan<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Self) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Fault> {
        let store = self.clone();
        crate::actor::unblock(move || Ok(read(&store)?)).await
    }
}
