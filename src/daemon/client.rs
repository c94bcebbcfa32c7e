//! A front end's connection to the daemon.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::UnixStream,
    sync::{mpsc, oneshot},
};

use crate::{
    domain::{Fault, FaultKind},
    lock::Lock,
    protocol::{Command, Event, Message, Reply, Request},
};

/// It ends when the connection does.
pub type Events = mpsc::UnboundedReceiver<Event>;

/// None once the connection has ended.
type Pending = Mutex<Option<HashMap<u64, oneshot::Sender<Result<Reply, Fault>>>>>;

#[derive(Clone)]
pub struct Client {
    outgoing: mpsc::Sender<Request>,
    pending: Arc<Pending>,
    last_id: Arc<AtomicU64>,
}

impl Client {
    pub(super) fn over(socket: UnixStream) -> (Self, Events) {
        let (reader, writer) = socket.into_split();
        let ((outgoing, queue), (announce, events)) = (mpsc::channel(64), mpsc::unbounded_channel());
        tokio::spawn(super::write_lines(queue, writer));
        let pending: Arc<Pending> = Arc::new(Mutex::new(Some(HashMap::new())));
        let waiting = pending.clone();
        tokio::spawn(async move {
            let mut lines = BufReader::new(reader).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                match serde_json::from_str(&line) {
                    Ok(Message::Event(event)) => _ = announce.send(event),
                    Ok(Message::Reply { id, reply }) => {
                        let asker = waiting.locked().as_mut().and_then(|waiting| waiting.remove(&id));
                        let _ = asker.map(|asker| asker.send(reply));
                    }
                    Err(_) => break,
                }
            }
            waiting.locked().take();
        });
        (Self { outgoing, pending, last_id: Arc::default() }, events)
    }

    pub async fn call<T: TryFrom<Reply, Error = Fault>>(&self, command: Command) -> Result<T, Fault> {
        self.request(command).await?.try_into()
    }

    pub async fn request(&self, command: Command) -> Result<Reply, Fault> {
        let lost = || FaultKind::Daemon.because("The daemon has stopped. Try again; what was stored is safe.");
        let (id, (asker, reply)) = (self.last_id.fetch_add(1, Ordering::Relaxed) + 1, oneshot::channel());
        serde_json::to_string(&command)
            .map_err(|error| Fault::usage(format!("That cannot be sent to the daemon: {error}.")))?;
        self.pending.locked().as_mut().ok_or_else(lost)?.insert(id, asker);
        self.outgoing.send(Request { id, command }).await.map_err(|_| lost())?;
        reply.await.map_err(|_| lost())?
    }
}
