//! Measures a browser's memory, and kills the process of a page that outgrows its limit. It needs /proc.

use std::{
    fs,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};

use crate::lock::Lock;

const CHECK_EVERY: Duration = Duration::from_millis(500);
/// Ordinary pages need this much, so a lower limit only has the browser replaced sooner.
const SMALLEST_LIMIT_MB: u64 = 200;
/// A crash that is reported within this time of a kill is put down to it.
const REPORT_TIME: Duration = Duration::from_secs(5);

pub struct MemoryWatch {
    group: Option<Pid>,
    /// When a page was last killed, and the limit then.
    last_kill: Mutex<Option<(Instant, u64)>>,
}

impl MemoryWatch {
    pub fn new(group: Option<Pid>) -> Self {
        Self { group, last_kill: Mutex::default() }
    }

    pub fn total_mb(&self) -> u64 {
        self.private_kb().map(|(_, kb)| kb).sum::<u64>() / 1024
    }

    pub fn just_exceeded(&self) -> Option<u64> {
        self.last_kill.locked().filter(|(at, _)| at.elapsed() < REPORT_TIME).map(|(_, limit)| limit)
    }

    /// Never returns.
    pub async fn enforce(self: Arc<Self>, limit_mb: impl Fn() -> u64) {
        loop {
            tokio::time::sleep(CHECK_EVERY).await;
            let (watch, limit) = (self.clone(), limit_mb().max(SMALLEST_LIMIT_MB));
            let _ = tokio::task::spawn_blocking(move || watch.kill_pages_over(limit)).await;
        }
    }

    fn kill_pages_over(&self, limit_mb: u64) {
        for (process, kb) in self.private_kb().filter(|(_, kb)| kb / 1024 > limit_mb) {
            let command = fs::read_to_string(format!("/proc/{}/cmdline", process.as_raw_pid())).unwrap_or_default();
            if command.contains("--type=renderer") {
                tracing::warn!(mb = kb / 1024, limit_mb, "killing a page that has outgrown its limit");
                *self.last_kill.locked() = Some((Instant::now(), limit_mb));
                let _ = kill_process(process, Signal::KILL);
            }
        }
    }

    /// Each of the browser's processes, with the memory that it shares with no other.
    fn private_kb(&self) -> impl Iterator<Item = (Pid, u64)> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| {
            let process = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            // rustix's getpgid is not used, as a kernel thread's group is 0, which a `Pid` cannot hold.
            // SAFETY: getpgid takes any number, and touches no memory.
            (unsafe { libc::getpgid(process.as_raw_pid()) } == self.group?.as_raw_pid()).then_some(())?;
            let status = fs::read_to_string(entry.path().join("status")).ok()?;
            let field = |name: &str| {
                status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse::<u64>().ok())
            };
            Some((process, field("RssAnon:")? + field("VmSwap:").unwrap_or(0)))
        })
    }
}
