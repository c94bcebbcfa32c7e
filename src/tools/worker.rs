//! A call runs in a process of its own, which can be killed and has limits on its memory and its files.

use std::{
    error::Error,
    io::{self, Read},
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::Stdio,
    time::Duration,
};

use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};
use tokio::{io::AsyncWriteExt, process::Command};

use super::{
    built_in,
    call::{Call, Done, at, broken},
    gate::check_arguments,
    journal::Journal,
    packages::Packages,
};
use crate::{
    domain::{Fault, FaultKind, JobId, Limits, ToolCall, ToolOutcome, encoding, text},
    workspace::{TextFormat, Workspace},
};

#[derive(Serialize, Deserialize)]
pub struct WorkerRequest {
    pub duty: WorkerTask,
    pub places: Places,
    pub limits: Limits,
}

#[derive(Serialize, Deserialize)]
pub enum WorkerTask {
    /// A rehearsal changes nothing, and gives a preview.
    Call { call: ToolCall, workspace: Option<PathBuf>, piped: Option<PathBuf>, job: Option<JobId>, is_rehearsal: bool },
    /// Its output is the package's name.
    Install { archive: PathBuf },
}

#[derive(Serialize, Deserialize)]
pub struct Places {
    /// errand's own binary.
    pub program: PathBuf,
    pub own_folders: Vec<PathBuf>,
    pub scratch: PathBuf,
    pub journals: PathBuf,
    pub packages: PathBuf,
    pub skills: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct ToolReport {
    pub output: String,
    pub preview: String,
}

impl WorkerRequest {
    /// `extra_ms` is the time that has a limit of its own.
    pub async fn run(&self, extra_ms: u64) -> Result<ToolReport, Fault> {
        // Removed from here, since a worker that is killed cannot tidy up.
        let temporary = std::fs::create_dir_all(&self.places.scratch)
            .and_then(|()| tempfile::tempdir_in(&self.places.scratch))
            .map_err(broken)?;
        let work = async {
            let mut command = Command::new(&self.places.program);
            command.arg0("errand").arg("__tool").env_clear().env("TMPDIR", temporary.path()).kill_on_drop(true);
            command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
            let mut worker = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
            if let Some(mut stdin) = worker.stdin.take() {
                stdin.write_all(&serde_json::to_vec(self)?).await?;
            }
            worker.wait_with_output().await
        };
        let name = if let WorkerTask::Call { call, .. } = &self.duty { &call.tool } else { "The installing" };
        let seconds = self.limits.tool_seconds;
        let late =
            |_| FaultKind::Timeout.because(format!("{name} was stopped after {seconds} s. Raise limits.tool_seconds."));
        let time = Duration::from_secs(seconds).saturating_add(Duration::from_millis(extra_ms));
        let said = tokio::time::timeout(time, work).await.map_err(late)?.map_err(broken)?;
        serde_json::from_slice(&said.stdout).unwrap_or_else(|_| {
            Err(match said.status.signal() {
                Some(libc::SIGXFSZ) => too_much_output(name),
                _ => FaultKind::Limit.because(format!(
                    "{name} died, for want of memory or on input that is nested too deeply. Check the input, or raise limits.tool_memory_mb."
                )),
            })
        })
    }

    fn carry_out(self) -> Result<ToolReport, Fault> {
        let Self { duty, places, .. } = self;
        let (tool_call, folder, piped, job, is_rehearsal) = match duty {
            WorkerTask::Call { call, workspace, piped, job, is_rehearsal } => {
                (call, workspace, piped, job, is_rehearsal)
            }
            WorkerTask::Install { archive } => {
                let output = Packages(places.packages).install(&archive)?;
                return Ok(ToolReport { output, preview: String::new() });
            }
        };
        let workspace = folder.as_ref().map(|folder| Workspace::open(folder, &places.own_folders).map_err(at(folder)));
        let journal = Journal::of(&places.journals, &folder.unwrap_or_default(), job);
        let mut call = Call::new(workspace.transpose()?, journal, places, is_rehearsal)?;
        piped.into_iter().try_for_each(|file| call.pipe_in(std::fs::File::open(file).map_err(broken)?))?;
        match perform(&mut call, tool_call) {
            Err(fault) if call.journal.has_changes() => Err(fault
                .kind
                .because(format!("{} What it changed before that stays; undo takes it back.", fault.message))),
            Err(fault) => Err(fault),
            Ok(()) => Ok(ToolReport {
                output: as_text(call.take_output()?).map_err(broken)?,
                preview: text::shorten(&call.preview, ToolOutcome::LONGEST),
            }),
        }
    }
}

pub fn too_much_output(name: &str) -> Fault {
    FaultKind::Limit.because(format!("{name} was stopped for writing too much. Raise limits.tool_file_mb."))
}

/// One tool, by itself or as a stage.
pub fn perform(call: &mut Call, ToolCall { tool, args }: ToolCall) -> Done {
    match built_in::find(&tool) {
        Some(found) => (found.work)(call, check_arguments(&found.tool, args)?),
        None => Packages(call.places.packages.clone()).run(call, &tool, args),
    }
}

fn as_text(output: std::fs::File) -> io::Result<String> {
    let (size, mut bytes) = (output.metadata()?.len(), Vec::new());
    let is_cut = (output.take(ToolOutcome::LONGEST as u64).read_to_end(&mut bytes)? as u64) < size;
    // Half a character would make the whole look like another encoding.
    let is_whole = |end: &usize| encoding::decode(&bytes[..*end]).is_unicode();
    if is_cut && let Some(end) = (bytes.len().saturating_sub(3)..=bytes.len()).rev().find(is_whole) {
        bytes.truncate(end);
    }
    Ok(match TextFormat::decode(&bytes) {
        Some((text, _)) if is_cut => {
            format!("{text}\n[This is 1 MB of {size} bytes. Pipe it into grep or write_file.]\n")
        }
        Some((text, _)) => text,
        None => format!("[{size} bytes that are not text. Pipe them into write_file or base64.]\n"),
    })
}

/// The worker's `main`.
pub fn serve() -> Result<(), Box<dyn Error>> {
    crate::sandbox::die_with_parent();
    let assignment: WorkerRequest = serde_json::from_reader(io::stdin().lock())?;
    let Limits { tool_memory_mb, tool_file_mb, .. } = assignment.limits;
    for (resource, megabytes) in
        [(Resource::Data, tool_memory_mb), (Resource::Fsize, tool_file_mb), (Resource::Core, 0)]
    {
        let bytes = Some(u64::from(megabytes) << 20);
        // macOS refuses the one on memory.
        let _ = setrlimit(resource, Rlimit { current: bytes, maximum: bytes });
    }
    Ok(serde_json::to_writer(io::stdout().lock(), &assignment.carry_out())?)
}
