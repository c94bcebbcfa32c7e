//! One client's connection: it hands each command to the engine, and writes back the replies and events.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use tokio::{
    io::AsyncWriteExt,
    net::{UnixStream, unix::OwnedWriteHalf},
    sync::{broadcast::error::RecvError, mpsc},
};
use tokio_util::{
    codec::{FramedRead, LinesCodec},
    sync::CancellationToken,
};

use super::json_line;
use crate::{
    domain::{Fault, FaultKind},
    engine::{Caller, Engine},
    protocol::{Command, Envelope, Event, Message, Reply},
};

const LONGEST_REQUEST: usize = 64 << 20;

/// The commands run concurrently within this one task, so they begin in the order in which they were sent.
pub async fn serve(engine: Arc<Engine>, socket: UnixStream) {
    let (reader, writer) = socket.into_split();
    let (outgoing, queue) = mpsc::channel(256);
    tokio::spawn(write_messages(queue, writer));
    let closed = CancellationToken::new();
    let close = closed.clone().drop_guard();
    let mut caller = Caller {
        environment: Arc::default(),
        outgoing,
        is_subscribed: false,
        interrupted: closed.child_token(),
        closed,
    };
    let mut lines = FramedRead::new(reader, LinesCodec::new_with_max_length(LONGEST_REQUEST));
    let mut commands = FuturesUnordered::new();
    loop {
        tokio::select! {
            biased;
            Some(()) = commands.next() => {}
            line = lines.next() => {
                let Some(Ok(line)) = line else { break };
                let (id, command) = parse(&line);
                if let Ok(command) = &command {
                    apply_to_connection(&engine, &mut caller, command);
                }
                commands.push(answer(&engine, caller.clone(), id, command));
            }
        }
    }
    drop(close);
    // A change is carried through even if its client has gone.
    while commands.next().await.is_some() {}
}

fn parse(line: &str) -> (u64, Result<Command, Fault>) {
    match serde_json::from_str(line) {
        Ok(Envelope { id, command }) => (id, Ok(command)),
        Err(error) => {
            let id = serde_json::from_str::<serde_json::Value>(line).ok().and_then(|request| request["id"].as_u64());
            let why =
                format!("The daemon did not understand the request ({error}). Run `errand daemon stop` and try again.");
            (id.unwrap_or(0), Err(FaultKind::Daemon.because(why)))
        }
    }
}

fn apply_to_connection(engine: &Engine, caller: &mut Caller, command: &Command) {
    match command {
        Command::Hello { environment } => caller.environment = Arc::new(environment.clone()),
        Command::Subscribe { attended } => {
            caller.is_subscribed = true;
            let forwarding = forward_events(engine, *attended, caller.outgoing.clone());
            tokio::spawn(caller.closed.clone().run_until_cancelled_owned(forwarding));
        }
        Command::Interrupt => std::mem::replace(&mut caller.interrupted, caller.closed.child_token()).cancel(),
        Command::Stop => engine.stopping.cancel(),
        _ => {}
    }
}

async fn answer(engine: &Arc<Engine>, caller: Caller, id: u64, command: Result<Command, Fault>) {
    let handling = AssertUnwindSafe(async { engine.handle(command?, &caller).await });
    let reply = handling.catch_unwind().await.unwrap_or_else(|_| Err(Fault::bug()));
    let _ = caller.outgoing.send(Message::Reply { id, reply }).await;
}

fn forward_events(
    engine: &Engine,
    attended: bool,
    outgoing: mpsc::Sender<Message>,
) -> impl Future<Output = ()> + use<> {
    let (mut events, presence) = (engine.events.subscribe(), attended.then(|| engine.events.attend()));
    async move {
        let _presence = presence;
        loop {
            let event = match events.recv().await {
                Ok(event) => event,
                Err(RecvError::Lagged(_)) => Event::Lagged,
                Err(RecvError::Closed) => return,
            };
            if outgoing.send(Message::Event(event)).await.is_err() {
                return;
            }
        }
    }
}

async fn write_messages(mut messages: mpsc::Receiver<Message>, mut socket: OwnedWriteHalf) {
    while let Some(message) = messages.recv().await {
        let line = match message {
            Message::Event(_)
            | Message::Reply { reply: Ok(Reply::Done(()) | Reply::Run(_) | Reply::Status(_)), .. } => {
                json_line(&message)
            }
            // A list can be many megabytes of JSON.
            Message::Reply { .. } => tokio::task::spawn_blocking(move || json_line(&message)).await.ok().flatten(),
        };
        let Some(line) = line else { return };
        if socket.write_all(&line).await.is_err() {
            return;
        }
    }
}
