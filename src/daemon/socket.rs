//! The daemon's lock and its socket. If the socket is deleted, the daemon makes it again.

use std::{
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::{FileExt, MetadataExt, PermissionsExt},
    path::PathBuf,
};

use rustix::process::{Pid, Signal, kill_process};
use tokio::net::UnixListener;

use crate::{config::Home, domain::Fault};

/// Asks the daemon to check its socket. Processes ignore it by default, so a reused pid does no harm.
pub const CHECK_SOCKET: Signal = Signal::URG;

fn lock_path(home: &Home) -> PathBuf {
    home.data().join("daemon.lock")
}

/// None while a daemon holds the lock. The system releases it however that daemon dies.
pub fn try_lock(home: &Home) -> Result<Option<File>, Fault> {
    let file = File::options().create(true).write(true).truncate(false).open(lock_path(home));
    let file = file.map_err(|error| home.unusable(&error))?;
    match file.try_lock() {
        Ok(()) => {
            let _ = file.set_len(0);
            Ok(Some(file))
        }
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(home.unusable(&error)),
    }
}

/// For a client that finds no socket. False if no daemon is serving.
pub fn request_socket(home: &Home) -> bool {
    let pid = fs::read_to_string(lock_path(home))
        .ok()
        .and_then(|text| Pid::from_raw(text.parse::<u32>().ok()?.try_into().ok()?));
    pid.is_some_and(|pid| kill_process(pid, CHECK_SOCKET).is_ok()) && matches!(try_lock(home), Ok(None))
}

pub struct Socket {
    pub listener: UnixListener,
    inode: u64,
}

impl Socket {
    /// Binds the socket, and writes this process's id into the lock file.
    pub fn bind(home: &Home, lock: &File) -> io::Result<Self> {
        let _ = fs::remove_file(home.socket());
        let listener = UnixListener::bind(home.socket())?;
        fs::set_permissions(home.socket(), fs::Permissions::from_mode(0o600))?;
        // On a full disk the daemon must still start, to say so.
        let _ = lock.write_all_at(std::process::id().to_string().as_bytes(), 0);
        Ok(Self { listener, inode: fs::metadata(home.socket())?.ino() })
    }

    pub fn restore_if_missing(&mut self, home: &Home, lock: &File) {
        if fs::metadata(home.socket()).is_ok_and(|file| file.ino() == self.inode) {
            return;
        }
        tracing::warn!("the socket was deleted; making it again");
        // A socket under /tmp may have lost its folder too.
        match home.create().and_then(|()| Self::bind(home, lock).map_err(|error| home.unusable(&error))) {
            Ok(socket) => *self = socket,
            Err(fault) => tracing::error!(%fault, "the socket was not made"),
        }
    }

    pub fn close(self, home: &Home, lock: &File) {
        let _ = lock.set_len(0);
        let _ = fs::remove_file(home.socket());
    }
}
