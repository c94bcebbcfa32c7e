//! The one thread that writes to the store.
//!
//! It runs transactions one at a time, in the order in which they were requested. Those that are waiting together
//! share one fsync, and each is acknowledged only after it.

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::atomic::Ordering,
};

use fjall::PersistMode;
use tokio::sync::mpsc;

use super::{Changes, Key, Store, StoreError, integrity, integrity::Mark};
use crate::{
    actor::{self, Mailbox, Responder},
    domain::Fault,
};

/// Bounds how long the first transaction of a group waits for its acknowledgement.
const LARGEST_GROUP: usize = 32;

/// Answers the caller, given the outcome of the write.
type Acknowledge = Box<dyn FnOnce(Result<(), Fault>) + Send>;
type Transaction = Box<dyn FnOnce(&Store, &mut Changes) -> Prepared + Send>;

enum Prepared {
    Write(Acknowledge),
    /// The transaction failed, and its caller has been told.
    Abort,
}

/// Each message brings the store with it, so that the idle thread does not keep the database open.
enum Message {
    Commit { store: Store, is_synced: bool, transaction: Transaction },
    Seal { store: Store, done: Responder<()> },
}

#[derive(Clone)]
pub struct Writer(Mailbox<Message>);

impl Writer {
    pub fn spawn(mark: Mark) -> io::Result<Self> {
        let (mailbox, inbox) = actor::mailbox();
        let actor = WriterActor { mark, unacknowledged: Vec::new(), unsynced: None };
        std::thread::Builder::new().name("store-writer".into()).spawn(|| actor.run(inbox))?;
        Ok(Self(mailbox))
    }

    pub async fn commit<T: Send + 'static>(
        &self,
        store: Store,
        is_synced: bool,
        change: impl FnOnce(&Store, &mut Changes) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let message = |responder: Responder<Result<T, Fault>>| {
            let transaction: Transaction = Box::new(|store, changes| {
                match catch_unwind(AssertUnwindSafe(|| change(store, changes))).unwrap_or_else(|_| Err(Fault::bug())) {
                    Ok(value) => Prepared::Write(Box::new(|written| drop(responder.send(written.map(|()| value))))),
                    Err(fault) => {
                        let _ = responder.send(Err(fault));
                        Prepared::Abort
                    }
                }
            });
            Message::Commit { store, is_synced, transaction }
        };
        self.0.ask(message).await?
    }

    pub async fn seal(&self, store: Store) {
        let _ = self.0.ask(|done| Message::Seal { store, done }).await;
    }
}

struct WriterActor {
    mark: Mark,
    unacknowledged: Vec<Acknowledge>,
    /// Set while the group needs an fsync, with the serial of the last transaction that asked for one.
    unsynced: Option<(Store, u64)>,
}

impl WriterActor {
    fn run(mut self, mut inbox: mpsc::Receiver<Message>) {
        let mut group = Vec::new();
        while inbox.blocking_recv_many(&mut group, LARGEST_GROUP) > 0 {
            for message in group.drain(..) {
                self.handle(message);
            }
            self.acknowledge();
        }
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Commit { store, is_synced, transaction } => {
                let mut changes = Changes::default();
                let Prepared::Write(acknowledge) = transaction(&store, &mut changes) else { return };
                match write(&store, changes) {
                    Ok(serial) => {
                        self.unacknowledged.push(acknowledge);
                        if is_synced {
                            self.unsynced = Some((store, serial));
                        }
                    }
                    Err(error) => acknowledge(Err(error.into())),
                }
            }
            Message::Seal { store, done } => {
                self.acknowledge();
                if !store.has_failed() {
                    let _ = integrity::seal(&store.folder);
                }
                let _ = done.send(());
            }
        }
    }

    fn acknowledge(&mut self) {
        let synced = self.unsynced.take().map_or(Ok(()), |(store, serial)| {
            store.database.persist(PersistMode::SyncAll).map_err(|error| failed(&store, error))?;
            self.mark.set(serial);
            Ok(())
        });
        for acknowledge in self.unacknowledged.drain(..) {
            acknowledge(synced.clone());
        }
    }
}

/// Hands the changes to the operating system, and returns their serial.
fn write(store: &Store, mut changes: Changes) -> Result<u64, StoreError> {
    let serial = store.serial.fetch_add(1, Ordering::Relaxed) + 1;
    changes.put(Key::serial(), &serial);
    let mut batch = store.database.batch().durability(Some(PersistMode::Buffer));
    for (key, value) in changes.into_writes(store)? {
        match value {
            Some(value) => batch.insert(&store.records, key.as_bytes(), value?),
            None => batch.remove(&store.records, key.as_bytes()),
        }
    }
    batch.commit().map_err(|error| failed(store, error))?;
    Ok(serial)
}

fn failed(store: &Store, error: fjall::Error) -> StoreError {
    store.has_failed.store(true, Ordering::Relaxed);
    error.into()
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::config::Home;

    fn append(number: u32) -> impl FnOnce(&Store, &mut Changes) -> Result<(), Fault> {
        move |store, changes| {
            let mut numbers: Vec<u32> = store.get(&Key::sent())?.unwrap_or_default();
            numbers.push(number);
            changes.put(Key::sent(), &numbers);
            Ok(())
        }
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 4)]
    async fn writes_keep_their_order_when_callers_are_cancelled_or_panic() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&Home::at(folder.path())).unwrap();
        for number in 0..100 {
            // One poll sends the request, and then the caller is dropped.
            let _ = tokio::task::unconstrained(store.commit(append(number))).now_or_never();
        }
        let panics = store.commit::<()>(|store, changes| append(0)(store, changes).map(|()| panic!("on purpose")));
        assert_eq!(panics.await, Err(Fault::bug()));
        store.commit_unsynced(append(100)).await.unwrap();
        assert_eq!(store.get(&Key::sent()).unwrap(), Some((0..=100).collect::<Vec<u32>>()));
    }
}
