//! The daemon's life: starting, serving, and stopping when idle.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::socket::{CHECK_SOCKET, Socket, try_lock};
use crate::{
    config::Home,
    domain::{Fault, FaultKind},
    engine::{Activity, Engine, next_minute},
    logging,
};

const IDLE_TIME: Duration = Duration::from_secs(600);
const CHECK_EVERY: Duration = Duration::from_secs(2);

pub struct Daemon {
    home: Home,
    engine: Arc<Engine>,
    socket: Socket,
    check_socket: Signal,
    lock: File,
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
        logging::start(home.log_file()).map_err(|error| home.unusable(&error))?;
        tracing::info!(version = crate::VERSION, pid = std::process::id(), "the daemon is starting");
        let engine = Engine::start(home.clone(), super::own_program(), super::environment(), stays).await?;
        let check_socket =
            signal(SignalKind::from_raw(CHECK_SOCKET.as_raw())).map_err(|error| home.unusable(&error))?;
        let socket = Socket::bind(&home, &lock).map_err(|error| home.unusable(&error))?;
        Ok(Self { home, engine, socket, check_socket, lock })
    }

    /// Cancelling it stops the daemon.
    pub fn stopper(&self) -> CancellationToken {
        self.engine.stopping.clone()
    }

    /// Serves until it is stopped, has been idle for long, or its home has been removed. True if it is to be restarted.
    pub async fn serve(mut self) -> bool {
        tokio::spawn(self.stopper().run_until_cancelled_owned(crate::remote::serve(self.engine.clone())));
        let (mut connections, mut events) = (JoinSet::new(), self.engine.events.subscribe());
        let (mut busy_at, mut check_at, mut activity) = (Instant::now(), Instant::now(), Activity::Busy);
        while activity != Activity::Stuck && busy_at.elapsed() < IDLE_TIME {
            tokio::select! {
                () = self.engine.stopping.cancelled() => break,
                accepted = self.socket.listener.accept() => match accepted {
                    Ok((socket, _)) if super::is_own_user(&socket) => _ = connections.spawn(super::connection::serve(self.engine.clone(), socket)),
                    Ok(_) => {}
                    // Most likely out of descriptors; some will be freed.
                    Err(_) => sleep(Duration::from_millis(100)).await,
                },
                Some(_) = connections.join_next() => busy_at = Instant::now(),
                _ = events.recv() => {}
                _ = self.check_socket.recv() => {
                    check_at = Instant::now();
                    continue;
                }
                () = sleep_until(check_at) => {
                    if !self.home.data().exists() {
                        break;
                    }
                    self.socket.restore_if_missing(&self.home, &self.lock);
                    activity = self.engine.close_idle_resources().await;
                    if activity != Activity::Idle || !connections.is_empty() {
                        busy_at = Instant::now();
                    }
                    check_at = if activity == Activity::Busy { Instant::now() + CHECK_EVERY } else { next_minute() };
                    continue;
                }
            }
            check_at = check_at.min(Instant::now() + CHECK_EVERY);
        }
        self.socket.close(&self.home, &self.lock);
        self.engine.stop().await;
        // Time for the last replies to be written, and for the browser to tidy its profile away.
        let is_tidy = || fs::read_dir(self.home.scratch()).map_or(true, |mut entries| entries.next().is_none());
        for _ in 0..150 {
            sleep(Duration::from_millis(20)).await;
            if is_tidy() {
                break;
            }
        }
        self.engine.seal().await;
        tracing::info!("the daemon has stopped");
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
