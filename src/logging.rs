//! The daemon's log.
//!
//! It never holds a secret, because events carry only ids, names, hosts and errand's own error kinds, never a page's
//! text or a full address. Other crates' events and panic messages can hold anything, so they are left out.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::Mutex,
};

use tracing::Level;
use tracing_subscriber::{
    Layer,
    filter::{Targets, filter_fn},
    layer::SubscriberExt,
};

const VARIABLE: &str = "ERRAND_LOG";
const LARGEST_FILE: u64 = 1 << 20;

pub fn open(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path)
}

struct LogFile {
    path: PathBuf,
    file: File,
    /// True for a daemon in the foreground or under a service manager.
    copies_to_stderr: bool,
}

impl LogFile {
    fn new(path: PathBuf) -> io::Result<Self> {
        let file = open(&path)?;
        let (own, stderr) = (rustix::fs::fstat(&file)?, rustix::fs::fstat(io::stderr())?);
        Ok(Self { path, file, copies_to_stderr: (own.st_dev, own.st_ino) != (stderr.st_dev, stderr.st_ino) })
    }
}

impl Write for LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        // The file is copied rather than renamed, because stderr may be open on it too.
        if self.file.metadata()?.len() > LARGEST_FILE {
            let _ = fs::copy(&self.path, self.path.with_extension("log.1"));
            self.file.set_len(0)?;
        }
        if self.copies_to_stderr {
            let _ = io::stderr().write_all(line);
        }
        self.file.write_all(line).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Sends this process's events to the file, as `ERRAND_LOG` filters them.
pub fn start(path: PathBuf) -> io::Result<()> {
    let setting = std::env::var(VARIABLE).ok().filter(|text| !text.is_empty());
    let parsed = setting.map(|text| text.parse::<Targets>()).transpose();
    let is_valid = parsed.is_ok();
    let wanted = parsed.ok().flatten().unwrap_or_else(|| Targets::new().with_default(Level::INFO));
    let filter = filter_fn(move |event| {
        event.target().starts_with("errand") && (event.is_span() || wanted.would_enable(event.target(), event.level()))
    });
    let layer = tracing_subscriber::fmt::layer().with_writer(Mutex::new(LogFile::new(path)?));
    let layer = layer.with_ansi(false).log_internal_errors(false).with_filter(filter);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer)).map_err(io::Error::other)?;
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(at = panic.location().map(tracing::field::display), "panicked");
    }));
    if !is_valid {
        tracing::warn!("{VARIABLE} is not a filter such as debug or errand::engine::runs=debug; using info");
    }
    Ok(())
}

#[cfg(test)]
#[test]
fn the_log_is_bounded_and_keeps_the_latest_lines() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("daemon.log");
    let mut log = LogFile { copies_to_stderr: false, ..LogFile::new(path.clone()).unwrap() };
    for number in 0..5000 {
        log.write_all(format!("{number:01000}\n").as_bytes()).unwrap();
    }
    let sizes = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len());
    assert!(sizes.sum::<u64>() <= 2 * (LARGEST_FILE + 1001));
    assert!(fs::read_to_string(path).unwrap().ends_with("4999\n"));
}
