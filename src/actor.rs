//! The mailbox through which an actor receives its messages.
//!
//! An actor is a struct with private state and a loop over one bounded mailbox. Its handle wraps a [`Mailbox`].

use tokio::sync::{mpsc, oneshot};

use crate::domain::{Fault, FaultKind};

const CAPACITY: usize = 256;

/// Carries the answer to one message.
pub type Responder<T> = oneshot::Sender<T>;

/// Delivers messages in the order in which they were sent. A sender waits while it is full.
pub struct Mailbox<M>(mpsc::Sender<M>);

pub fn mailbox<M>() -> (Mailbox<M>, mpsc::Receiver<M>) {
    let (sender, receiver) = mpsc::channel(CAPACITY);
    (Mailbox(sender), receiver)
}

impl<M> Clone for Mailbox<M> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<M: Send + 'static> Mailbox<M> {
    /// Drops the message if the actor has stopped, which happens only while the daemon stops.
    pub async fn send(&self, message: M) {
        let _ = self.0.send(message).await;
    }

    /// Sends without waiting. If the mailbox is full, later messages may overtake this one.
    pub fn post(&self, message: M) {
        if let Err(mpsc::error::TrySendError::Full(message)) = self.0.try_send(message) {
            let mailbox = self.clone();
            tokio::spawn(async move { mailbox.send(message).await });
        }
    }

    /// Sends a message and waits for its answer. Once it is sent, the actor handles it even if the caller is cancelled.
    pub async fn ask<T>(&self, message: impl FnOnce(Responder<T>) -> M) -> Result<T, Fault> {
        let (responder, answer) = oneshot::channel();
        self.send(message(responder)).await;
        answer.await.map_err(|_| FaultKind::Daemon.because("errand is stopping. Try again."))
    }
}

/// Runs work that blocks, such as file I/O or a long read of the store, off the thread that serves the browser.
pub async fn unblock<T: Send + 'static>(work: impl FnOnce() -> Result<T, Fault> + Send + 'static) -> Result<T, Fault> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err(Fault::bug()))
}
