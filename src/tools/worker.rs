//! A call runs in a process of its own, which can be killed and has a limit on its memory.

use std::{
    error::Error,
    io::{self, Read},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};
use tokio::{io::AsyncWriteExt, process::Command};

use super::{
    call::{Call, at, broken},
    journal::Journal,
    registry,
};
use crate::{
    domain::{Fault, FaultKind, Limits, ToolCall, text},
    workspace::{Spelling, Workspace},
};

const LONGEST_OUTPUT: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub call: ToolCall,
    pub workspace: PathBuf,
    pub own_folders: Vec<PathBuf>,
    pub journals: PathBuf,
    /// It changes nothing, and gives what would change in place of the output.
    pub is_rehearsal: bool,
    pub limits: Limits,
}

impl Job {
    /// `program` is errand's own. What passes between stages is kept in `scratch`.
    pub async fn run(&self, program: &Path, scratch: &Path) -> Result<String, Fault> {
        let work = async {
            let mut command = Command::new(program);
            command.arg0("errand").arg("__tool").env_clear().env("TMPDIR", scratch).kill_on_drop(true);
            let mut worker = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
            if let Some(mut stdin) = worker.stdin.take() {
                stdin.write_all(&serde_json::to_vec(self)?).await?;
            }
            worker.wait_with_output().await
        };
        let (name, seconds) = (&self.call.tool, self.limits.tool_seconds);
        let late =
            |_| FaultKind::Timeout.because(format!("{name} was stopped after {seconds} s. Raise limits.tool_seconds."));
        let said = tokio::time::timeout(Duration::from_secs(seconds), work).await.map_err(late)?.map_err(broken)?;
        serde_json::from_slice(&said.stdout).unwrap_or_else(|_| {
            Err(FaultKind::Limit
                .because(format!("{name} died, most likely for want of memory. Raise limits.tool_memory_mb.")))
        })
    }

    fn carry_out(self) -> Result<String, Fault> {
        let workspace = Workspace::open(&self.workspace, &self.own_folders).map_err(at(&self.workspace))?;
        let journal = Journal::open(&self.journals, &self.workspace).map_err(broken)?;
        let mut call = Call::new(workspace, journal, self.is_rehearsal)?;
        let outcome = (registry::find(&self.call.tool)?.work)(&mut call, self.call.args);
        match outcome {
            Err(fault) if call.journal.has_changes() => Err(fault
                .kind
                .because(format!("{} What it changed before that stays; undo takes it back.", fault.message))),
            Err(fault) => Err(fault),
            _ if self.is_rehearsal => Ok(text::shorten(&call.preview, LONGEST_OUTPUT)),
            _ => as_text(call.take_output()?).map_err(broken),
        }
    }
}

fn as_text(output: std::fs::File) -> io::Result<String> {
    let (size, mut bytes) = (output.metadata()?.len(), Vec::new());
    let is_cut = (output.take(LONGEST_OUTPUT as u64).read_to_end(&mut bytes)? as u64) < size;
    // Half a character would make the whole look like another encoding.
    if let Some(cut_short) = str::from_utf8(&bytes).err().filter(|error| is_cut && error.error_len().is_none()) {
        bytes.truncate(cut_short.valid_up_to());
    }
    Ok(match Spelling::decode(&bytes) {
        Some((text, _)) if is_cut => {
            format!("{text}\n[This is 1 MB of {size} bytes. Pipe it into grep or write_file.]\n")
        }
        Some((text, _)) => text,
        None => format!("[{size} bytes that are not text. Pipe them into write_file.]\n"),
    })
}

/// The worker's `main`.
pub fn serve() -> Result<(), Box<dyn Error>> {
    let job: Job = serde_json::from_reader(io::stdin().lock())?;
    let bytes = Some(u64::from(job.limits.tool_memory_mb) << 20);
    // macOS refuses it, and is left with the limit on time.
    let _ = setrlimit(Resource::Data, Rlimit { current: bytes, maximum: bytes });
    Ok(serde_json::to_writer(io::stdout().lock(), &job.carry_out())?)
}
