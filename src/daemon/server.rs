//! The daemon's life: its lock, its socket, and stopping when idle.

use std::{
    fs::{self, File, TryLockError},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use futures::StreamExt;
use tokio::{
    net::UnixListener,
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;

use crate::{
    config::Home,
    domain::{Fault, FaultKind},
    engine::{Activity, Engine, next_minute},
    logging,
};

const IDLE_TIME: Duration = Duration::from_secs(600);
const TEND_EVERY: Duration = Duration::from_secs(2);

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
        logging::start(home.log_file()).map_err(|error| home.unusable(&error))?;
        tracing::info!(version = crate::VERSION, pid = std::process::id(), "the daemon is starting");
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
        tokio::spawn(self.stopper().run_until_cancelled_owned(crate::remote::serve(self.engine.clone())));
        let (mut connections, mut events) = (JoinSet::new(), self.engine.events.subscribe());
        let (mut busy_at, mut tend_at, mut activity) = (Instant::now(), Instant::now(), Activity::Busy);
        while activity != Activity::Stuck && busy_at.elapsed() < IDLE_TIME {
            tokio::select! {
                () = self.engine.stopping.cancelled() => break,
                accepted = self.listener.accept() => match accepted {
                    Ok((socket, _)) if super::is_own_user(&socket) => _ = connections.spawn(super::connection::serve(self.engine.clone(), socket)),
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
