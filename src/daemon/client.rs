//! A front end's connection to the daemon.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
    sync::{mpsc, oneshot},
};

use crate::{
    domain::{Fault, FaultKind},
    lock::Lock,
    protocol::{Command, Envelope, Event, Message, Reply, Request},
};

/// The events, and the replies to what was posted, in the order that the daemon sent them. It ends with the connection.
pub struct Events(mpsc::UnboundedReceiver<Message>);

impl Events {
    pub async fn recv(&mut self) -> Option<Event> {
        loop {
            if let Message::Event(event) = self.next_message().await? {
                return Some(event);
            }
        }
    }

    pub async fn next_message(&mut self) -> Option<Message> {
        self.0.recv().await
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// None once the connection has ended.
type Pending = Mutex<Option<HashMap<u64, oneshot::Sender<Result<Reply, Fault>>>>>;

#[derive(Clone)]
pub struct Client {
    outgoing: mpsc::UnboundedSender<Envelope>,
    pending: Arc<Pending>,
    last_id: Arc<AtomicU64>,
    /// As the daemon reported it when this client connected.
    pub has_config_error: bool,
}

impl Client {
    pub(super) fn over(socket: UnixStream) -> (Self, Events) {
        let (reader, mut writer) = socket.into_split();
        let ((outgoing, mut queue), (announce, events)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        tokio::spawn(async move {
            while let Some(line) = queue.recv().await.and_then(|envelope| super::json_line(&envelope))
                && writer.write_all(&line).await.is_ok()
            {}
        });
        let pending: Arc<Pending> = Arc::new(Mutex::new(Some(HashMap::new())));
        let waiting = pending.clone();
        tokio::spawn(async move {
            let mut lines = BufReader::new(reader).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                match serde_json::from_str(&line) {
                    Ok(Message::Reply { id, reply }) => {
                        match waiting.locked().as_mut().and_then(|waiting| waiting.remove(&id)) {
                            Some(asker) => _ = asker.send(reply),
                            None => _ = announce.send(Message::Reply { id, reply }),
                        }
                    }
                    Ok(event) => _ = announce.send(event),
                    Err(_) => break,
                }
            }
            waiting.locked().take();
        });
        (Self { outgoing, pending, last_id: Arc::default(), has_config_error: false }, Events(events))
    }

    pub async fn call<R: Request>(&self, request: R) -> Result<R::Reply, Fault> {
        self.exchange(request.into()).await?.try_into()
    }

    async fn exchange(&self, command: Command) -> Result<Reply, Fault> {
        let (envelope, (asker, reply)) = (self.number(command)?, oneshot::channel());
        self.pending.locked().as_mut().ok_or_else(Self::lost)?.insert(envelope.id, asker);
        self.outgoing.send(envelope).map_err(|_| Self::lost())?;
        reply.await.map_err(|_| Self::lost())?
    }

    /// Its reply comes among the events, under the id given, and so cannot undo one that is newer.
    pub fn post(&self, command: Command) -> Result<u64, Fault> {
        let envelope = self.number(command)?;
        let id = envelope.id;
        // If the connection has ended, the events end too, and tell the caller so.
        let _ = self.outgoing.send(envelope);
        Ok(id)
    }

    pub fn lost() -> Fault {
        FaultKind::Daemon.because("The daemon has stopped. Try again; what was stored is safe.")
    }

    fn number(&self, command: Command) -> Result<Envelope, Fault> {
        serde_json::to_string(&command)
            .map_err(|error| Fault::usage(format!("That cannot be sent to the daemon: {error}.")))?;
        Ok(Envelope { id: self.last_id.fetch_add(1, Ordering::Relaxed) + 1, command })
    }
}
