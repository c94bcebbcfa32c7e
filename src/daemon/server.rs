//! Listens on the socket, and hands each request to the engine.

use std::{
    fs::{self, File, TryLockError},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use futures::StreamExt;
use tokio::{
    net::{UnixListener, UnixStream},
    sync::{broadcast::error::RecvError, mpsc},
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::{
    codec::{FramedRead, LinesCodec},
    sync::CancellationToken,
};

use crate::{
    config::Home,
    domain::{Fault, FaultKind},
    engine::{Activity, Caller, Engine, next_minute},
    protocol::{Command, Event, Message, Request},
};

const IDLE_TIME: Duration = Duration::from_secs(600);
const TEND_EVERY: Duration = Duration::from_secs(2);
const LONGEST_REQUEST: usize = 64 << 20;

pub struct Daemon {
    home: Home,
    engine: Arc<Engine>,
    listener: UnixListener,
    _lock: File,
}

/// None while a daemon holds it. The system frees it however that one dies.
pub(super) fn try_lock(home: &Home) -> Result<Option<File>, Fault> {
    let file = File::create(home.data().join("daemon.lock")).map_err(|error| home.unusable(&error))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(home.unusable(&error)),
    }
}

impl Daemon {
    /// One that `stays` is a service: it waits for its turn, and does not exit when idle.
    pub async fn open(home: Home, stays: bool) -> Result<Self, Fault> {
        home.create()?;
        let taken = || FaultKind::Daemon.because("A daemon is running already. Stop it with `errand daemon stop`.");
        let lock = loop {
            match try_lock(&home)? {
                None if stays => sleep(Duration::from_millis(200)).await,
                lock => break lock.ok_or_else(taken)?,
            }
        };
        let engine = Engine::start(home.clone(), super::own_program(), super::environment(), stays).await?;
        let bind = || {
            let _ = fs::remove_file(home.socket());
            let listener = UnixListener::bind(home.socket())?;
            fs::set_permissions(home.socket(), fs::Permissions::from_mode(0o600)).map(|()| listener)
        };
        let listener = bind().map_err(|error| home.unusable(&error))?;
        Ok(Self { home, engine, listener, _lock: lock })
    }

    /// Cancelling it stops the daemon.
    pub fn stopper(&self) -> CancellationToken {
        self.engine.stopping.clone()
    }

    /// Serves until it is stopped, has been idle for long, or its home has been removed. True if it is to be started afresh.
    pub async fn serve(self) -> bool {
        tokio::spawn(
            self.stopper().run_until_cancelled_owned(crate::remote::serve(self.engine.clone(), self.home.clone())),
        );
        let (mut connections, mut events) = (JoinSet::new(), self.engine.subscribe());
        let (mut busy_at, mut tend_at, mut activity) = (Instant::now(), Instant::now(), Activity::Busy);
        while activity != Activity::Stuck && busy_at.elapsed() < IDLE_TIME {
            tokio::select! {
                () = self.engine.stopping.cancelled() => break,
                accepted = self.listener.accept() => match accepted {
                    Ok((socket, _)) if super::is_own_user(&socket) => _ = connections.spawn(converse(self.engine.clone(), socket)),
                    Ok(_) => {}
                    // Most likely out of descriptors; some will be freed.
                    Err(_) => sleep(Duration::from_millis(100)).await,
                },
                Some(_) = connections.join_next() => busy_at = Instant::now(),
                _ = events.recv() => {}
                () = sleep_until(tend_at) => {
                    if !self.home.data().exists() {
                        break;
                    }
                    activity = self.engine.close_idle_resources().await;
                    if activity != Activity::Idle || !connections.is_empty() {
                        busy_at = Instant::now();
                    }
                    tend_at = if activity == Activity::Busy { Instant::now() + TEND_EVERY } else { next_minute() };
                    continue;
                }
            }
            tend_at = tend_at.min(Instant::now() + TEND_EVERY);
        }
        let _ = fs::remove_file(self.home.socket());
        self.engine.stop().await;
        // Time for the last replies to be written, and for the browser to tidy its profile away.
        let is_tidy = || fs::read_dir(self.home.scratch()).map_or(true, |mut entries| entries.next().is_none());
        for _ in 0..150 {
            sleep(Duration::from_millis(20)).await;
            if is_tidy() {
                break;
            }
        }
        self.engine.seal();
        activity == Activity::Stuck
    }
}

/// It stops any daemon, once the file is known to be good. Returns where the things that it has replaced now are.
pub async fn restore(home: &Home, file: &Path) -> Result<PathBuf, Fault> {
    home.create()?;
    let backup = crate::engine::unpack(home, file)?;
    super::stop(home).await?;
    let taken = || {
        FaultKind::Daemon.because("The daemon has been started again. Close errand, stop any service, and try again.")
    };
    let _lock = try_lock(home)?.ok_or_else(taken)?;
    crate::engine::restore(home, backup)
}

async fn converse(engine: Arc<Engine>, socket: UnixStream) {
    let (reader, writer) = socket.into_split();
    let (outgoing, queue) = mpsc::channel(256);
    tokio::spawn(super::write_lines(queue, writer));
    let closed = CancellationToken::new();
    let _close = closed.clone().drop_guard();
    let mut caller = Caller {
        environment: Arc::default(),
        outgoing,
        is_subscribed: false,
        interrupted: closed.child_token(),
        closed,
    };
    let mut lines = FramedRead::new(reader, LinesCodec::new_with_max_length(LONGEST_REQUEST));
    while let Some(Ok(line)) = lines.next().await {
        let Request { id, command } = match serde_json::from_str(&line) {
            Ok(request) => request,
            Err(error) => {
                let id = serde_json::from_str::<serde_json::Value>(&line)
                    .ok()
                    .and_then(|request| request["id"].as_u64())
                    .unwrap_or(0);
                let why = format!(
                    "The daemon did not understand the request ({error}). Run `errand daemon stop` and try again."
                );
                let _ = caller.outgoing.send(Message::Reply { id, reply: Err(FaultKind::Daemon.because(why)) }).await;
                continue;
            }
        };
        match &command {
            Command::Hello { environment } => caller.environment = Arc::new(environment.clone()),
            Command::Subscribe { attended } => {
                caller.is_subscribed = true;
                let forwarding = forward(&engine, *attended, caller.outgoing.clone());
                tokio::spawn(caller.closed.clone().run_until_cancelled_owned(forwarding));
            }
            Command::Interrupt => std::mem::replace(&mut caller.interrupted, caller.closed.child_token()).cancel(),
            Command::Stop => engine.stopping.cancel(),
            _ => {}
        }
        let (engine, caller) = (engine.clone(), caller.clone());
        // On its own task, so that a change is carried through even if its client goes away.
        tokio::spawn(async move {
            let crashed = |_| {
                Err(FaultKind::Daemon
                    .because("errand hit a bug. Please report it, with daemon.log from errand's home."))
            };
            let handled =
                futures::FutureExt::catch_unwind(std::panic::AssertUnwindSafe(engine.handle(command, &caller)));
            let _ = caller.outgoing.send(Message::Reply { id, reply: handled.await.unwrap_or_else(crashed) }).await;
        });
    }
}

fn forward(engine: &Engine, attended: bool, outgoing: mpsc::Sender<Message>) -> impl Future<Output = ()> + use<> {
    let (mut events, presence) = (engine.subscribe(), attended.then(|| engine.attend()));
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
