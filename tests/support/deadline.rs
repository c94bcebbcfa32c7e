//! Every wait in a test has a deadline. It only keeps a broken test from hanging, and `PATIENCE_S` shortens it.

use std::{
    process::{Child, Command, Output, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};

fn patience() -> Duration {
    Duration::from_secs(std::env::var("PATIENCE_S").map_or(120, |seconds| seconds.parse().unwrap()))
}

/// Polls until `look` gives something.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + patience();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// Runs `wait`, which blocks on a child process. If that takes too long, it kills the process and fails the test.
#[track_caller]
pub fn waiting_on<T>(pid: u32, wait: impl FnOnce() -> T) -> T {
    let (done, is_done) = mpsc::channel::<()>();
    let watchdog = std::thread::spawn(move || {
        // One command can be a whole job, of many steps.
        let is_late = is_done.recv_timeout(patience() * 3) == Err(mpsc::RecvTimeoutError::Timeout);
        is_late && Command::new("kill").args(["-9", &pid.to_string()]).status().is_ok()
    });
    let value = wait();
    drop(done);
    assert!(!watchdog.join().unwrap() || std::thread::panicking(), "gave up waiting for process {pid}");
    value
}

pub trait Finish {
    /// Waits for the process to end, with a deadline.
    fn finish(self) -> Output;
}

impl Finish for Child {
    #[track_caller]
    fn finish(self) -> Output {
        waiting_on(self.id(), || self.wait_with_output().unwrap())
    }
}

impl Finish for &mut Command {
    #[track_caller]
    fn finish(self) -> Output {
        self.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap().finish()
    }
}
