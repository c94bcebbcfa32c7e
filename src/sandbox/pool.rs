//! The daemon's side of a worker: starting it ahead of need, and talking to it.

use std::{os::unix::process::ExitStatusExt, path::PathBuf, process::Stdio, time::Duration};

use futures::StreamExt;
use serde::Serialize;
use tokio::{
    io::AsyncWriteExt,
    process::{Child, ChildStdout, Command},
    sync::{Mutex, mpsc},
};
use tokio_util::codec::{FramedRead, LinesCodec};

use super::{FromWorker, WorkerJob};
use crate::domain::{Abilities, Fault, FaultKind, Limits};

const LONGEST_MESSAGE: usize = 64 << 20;
const CHECK_TIME: Duration = Duration::from_secs(20);

pub struct Workers {
    program: PathBuf,
    spare: Mutex<Option<Worker>>,
}

impl Workers {
    /// `program` is errand's own binary.
    pub fn new(program: PathBuf) -> Self {
        Self { program, spare: Mutex::new(None) }
    }

    /// Starts a worker for the next job.
    pub async fn warm(&self) {
        let mut spare = self.spare.lock().await;
        if spare.is_none() {
            *spare = self.spawn().await.ok();
        }
    }

    /// Hands `job` to a worker, and waits for the static check's verdict.
    pub async fn start(&self, job: &WorkerJob) -> Result<(Worker, Abilities), Fault> {
        if job.source.len() > job.limits.source_kb.saturating_mul(1024) {
            return Err(FaultKind::Refused.because(format!(
                "The script is larger than {} kB. Shorten it, or raise limits.source_kb.",
                job.limits.source_kb
            )));
        }
        let mut spare = self.spare.lock().await.take();
        let mut worker = match spare.take_if(|worker| matches!(worker.child.try_wait(), Ok(None))) {
            Some(worker) => worker,
            None => self.spawn().await?,
        };
        worker.send(job);
        match tokio::time::timeout(CHECK_TIME, worker.next()).await {
            Ok(Ok(FromWorker::Checked(abilities))) => Ok((worker, abilities)),
            Ok(Ok(FromWorker::Failed(fault)) | Err(fault @ Fault { kind: FaultKind::Daemon, .. })) => Err(fault),
            _ => Err(FaultKind::Refused.because("The script is nested too deeply to be checked. Flatten it.")),
        }
    }

    pub async fn check(&self, source: &str, limits: Limits) -> Result<Abilities, Fault> {
        let job = WorkerJob { source: source.into(), check_only: true, limits, ..WorkerJob::default() };
        Ok(self.start(&job).await?.1)
    }

    /// As `check`, and also refuses what cannot run.
    pub async fn check_new(&self, source: &str, limits: Limits) -> Result<Abilities, Fault> {
        let job = WorkerJob { source: source.into(), check_only: true, is_new: true, limits, ..WorkerJob::default() };
        Ok(self.start(&job).await?.1)
    }

    async fn spawn(&self) -> Result<Worker, Fault> {
        let failed = |why: &str| {
            FaultKind::Daemon
                .because(format!("The script sandbox did not start: {why}. Run `errand daemon stop` and try again."))
        };
        let mut command = Command::new(&self.program);
        command.arg0("errand").arg("__worker").env_clear().current_dir("/").kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(|error| failed(&error.to_string()))?;
        let (Some(mut stdin), Some(stdout)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(failed("it has no pipes"));
        };
        // A script that spins reads nothing, and must not be able to stall its run's loop.
        let (outgoing, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            while let Some(line) = queue.recv().await
                && stdin.write_all(&line).await.is_ok()
            {}
        });
        let reports = FramedRead::new(stdout, LinesCodec::new_with_max_length(LONGEST_MESSAGE));
        let mut worker = Worker { child, outgoing, reports };
        match worker.next().await {
            Ok(FromWorker::Ready { version }) if version == crate::VERSION => Ok(worker),
            Err(fault @ Fault { kind: FaultKind::Daemon, .. }) => Err(fault),
            _ => Err(failed("errand's binary has changed")),
        }
    }
}

/// Dropping it kills the process.
pub struct Worker {
    child: Child,
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    reports: FramedRead<ChildStdout, LinesCodec>,
}

impl Worker {
    /// A worker that has died is noticed by [`Self::next`].
    pub fn send(&self, message: &impl Serialize) {
        if let Ok(mut line) = serde_json::to_vec(message) {
            line.push(b'\n');
            let _ = self.outgoing.send(line);
        }
    }

    pub async fn next(&mut self) -> Result<FromWorker, Fault> {
        match self.reports.next().await {
            Some(Ok(line)) => serde_json::from_str(&line)
                .map_err(|error| Fault::script(format!("The script gave a value that errand cannot keep: {error}."))),
            Some(Err(_)) => Err(FaultKind::Limit.because("The script gave a value larger than 64 MB.")),
            None => {
                let signal = self.child.wait().await.ok().and_then(|status| status.signal()).unwrap_or_default();
                if signal == libc::SIGKILL {
                    return Err(FaultKind::Daemon.because("The script's sandbox was killed from outside, as when the machine runs out of memory. Try again."));
                }
                Err(FaultKind::Limit.because(format!(
                    "The script's sandbox died (signal {signal}), most likely out of memory or stack. Keep less, and nest less."
                )))
            }
        }
    }
}
