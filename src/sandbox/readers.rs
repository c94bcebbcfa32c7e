//! The readers' process, and the daemon's side of it. A page or a file is a stranger's, so it is never parsed in the daemon.
//!
//! A reader keeps no state and runs no script, so one process serves many runs. A message is its length and its bytes.

use std::{
    io::{self, Read, Write},
    panic::catch_unwind,
    path::PathBuf,
    process::Stdio,
    sync::Mutex,
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
    time::timeout,
};

use super::confine;
use crate::{
    actor::unblock,
    domain::{Fault, FaultKind, Limits},
    lock::Lock,
    reader::{self, ReadRequest, Reading},
};

const LONGEST_REPLY: u64 = 256 << 20;
/// A process that has had more input than this is not kept, as it would hold on to the memory.
const LARGE_INPUT: usize = 2 << 20;
const MOST_IDLE: usize = 2;

pub struct Readers {
    program: PathBuf,
    /// Each with its limit on memory.
    idle: Mutex<Vec<(Child, u32)>>,
}

impl Readers {
    /// `program` is errand's own binary.
    pub fn new(program: PathBuf) -> Self {
        Self { program, idle: Mutex::default() }
    }

    /// `bytes` are those of a file.
    pub async fn read(&self, request: &ReadRequest, bytes: &[u8], limits: &Limits) -> Result<Reading, Fault> {
        let request = serde_json::to_vec(request).map_err(|_| Fault::bug())?;
        let mut child = self.take(limits.tool_memory_mb)?;
        let too_much = |what: &str| {
            FaultKind::Limit.because(format!(
                "The page or file is too large, or too deeply nested, to be read: it took more than {what}."
            ))
        };
        let reply = timeout(Duration::from_secs(limits.tool_seconds), exchange(&mut child, [&request, bytes]))
            .await
            .map_err(|_| too_much(&format!("{} s (limits.tool_seconds)", limits.tool_seconds)))?
            .map_err(|_| too_much(&format!("{} MB (limits.tool_memory_mb)", limits.tool_memory_mb)))?;
        if request.len() + bytes.len() < LARGE_INPUT {
            let mut idle = self.idle.locked();
            idle.insert(0, (child, limits.tool_memory_mb));
            idle.truncate(MOST_IDLE);
        }
        let changed =
            |_| FaultKind::Daemon.because("errand's binary has changed. Run `errand daemon stop` and try again.");
        unblock(move || serde_json::from_slice::<Result<Reading, Fault>>(&reply).map_err(changed)?).await
    }

    fn take(&self, memory_mb: u32) -> Result<Child, Fault> {
        while let Some((mut child, own_limit)) = self.idle.locked().pop() {
            if own_limit == memory_mb && matches!(child.try_wait(), Ok(None)) {
                return Ok(child);
            }
        }
        let mut command = Command::new(&self.program);
        command
            .arg0("errand")
            .args(["__reader", &memory_mb.to_string()])
            .env_clear()
            .current_dir("/")
            .kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        command.spawn().map_err(|error| {
            FaultKind::Daemon
                .because(format!("The reader did not start: {error}. Run `errand daemon stop` and try again."))
        })
    }
}

async fn exchange(child: &mut Child, messages: [&[u8]; 2]) -> io::Result<Vec<u8>> {
    let (input, output) = child.stdin.as_mut().zip(child.stdout.as_mut()).ok_or(io::ErrorKind::BrokenPipe)?;
    for message in messages {
        input.write_u64(message.len() as u64).await?;
        input.write_all(message).await?;
    }
    let (length, mut reply) = (output.read_u64().await?, Vec::new());
    let received = output.take(length.min(LONGEST_REPLY)).read_to_end(&mut reply).await?;
    if received as u64 == length { Ok(reply) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// The body of the hidden `__reader` command, whose argument is its limit on memory.
pub fn serve() -> Result<(), Box<dyn std::error::Error>> {
    confine::die_with_parent();
    let confined = confine::confine_reader(std::env::args().nth(2).ok_or("no limit was given")?.parse()?);
    loop {
        let (request, bytes) = (serde_json::from_slice::<ReadRequest>(&receive()?), receive()?);
        let reply = match (request, &confined) {
            (Ok(request), Ok(())) => catch_unwind(|| reader::read(request, &bytes)).unwrap_or_else(|_| {
                Err(FaultKind::Navigation.because("The page or file is damaged, and cannot be read."))
            }),
            (_, Err(error)) => Err(FaultKind::Daemon
                .because(format!("The reader could not be locked down: {error}. It needs a kernel with seccomp."))),
            (Err(error), _) => return Err(error.into()),
        };
        let (reply, mut output) = (serde_json::to_vec(&reply)?, io::stdout().lock());
        output.write_all(&(reply.len() as u64).to_be_bytes())?;
        output.write_all(&reply)?;
        output.flush()?;
    }
}

fn receive() -> io::Result<Vec<u8>> {
    let (mut input, mut length, mut message) = (io::stdin().lock(), [0; 8], Vec::new());
    input.read_exact(&mut length)?;
    input.take(u64::from_be_bytes(length)).read_to_end(&mut message)?;
    Ok(message)
}
