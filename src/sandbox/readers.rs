//! The readers' process, and the daemon's side of it. A page or a file is a stranger's, so it is never parsed in the daemon.
//!
//! A reader runs no script and keeps only the page that it parsed last, so one process serves many runs. A message is its
//! length and its bytes.

use std::{
    io::{self, Read, Write},
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    process::Stdio,
    sync::Mutex,
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
    sync::Semaphore,
    time::{Instant, timeout},
};

use super::confine;
use crate::{
    actor::unblock,
    domain::{Fault, FaultKind, Limits},
    lock::Lock,
    reader::{self, PageCache, ReadReply, ReadRequest, Reading, Source},
};

const LONGEST_REPLY: u64 = 256 << 20;
/// A process that has had more input than this is not kept, as it would hold on to the memory.
const LARGE_INPUT: usize = 2 << 20;
/// A shorter reply is parsed on the spot, which costs less than a hop to another thread.
const LONG_REPLY: usize = 32 << 10;
/// With fewer, one slow file would hold up all other runs.
const LEAST_AT_ONCE: usize = 4;
const IDLE_TIME: Duration = Duration::from_secs(30);

pub struct Readers {
    program: PathBuf,
    /// The one that was used last comes last.
    idle: Mutex<Vec<Process>>,
    /// Parsing is bound by the processor, so more at once would only take more memory.
    turns: Semaphore,
}

struct Process {
    child: Child,
    memory_mb: u32,
    /// The digest of the page that it has parsed.
    page: Option<String>,
    is_large: bool,
    used_at: Instant,
}

/// Keeps one process between a run's calls, so that its page is parsed once.
pub struct ReaderLease<'r> {
    readers: &'r Readers,
    process: Option<Process>,
}

impl Readers {
    /// `program` is errand's own binary.
    pub fn new(program: PathBuf) -> Self {
        let at_once = std::thread::available_parallelism().map_or(0, usize::from).max(LEAST_AT_ONCE);
        Self { program, idle: Mutex::default(), turns: Semaphore::new(at_once) }
    }

    pub fn lease(&self) -> ReaderLease<'_> {
        ReaderLease { readers: self, process: None }
    }

    /// `bytes` are those of a file.
    pub async fn read(&self, request: &ReadRequest, bytes: &[u8], limits: &Limits) -> Result<Reading, Fault> {
        self.lease().exchange(request, bytes, limits).await?.reading
    }

    /// Ends the processes that have been idle for long. False if none is left.
    pub fn close_idle(&self) -> bool {
        let mut idle = self.idle.locked();
        idle.retain(|process| process.used_at.elapsed() < IDLE_TIME);
        !idle.is_empty()
    }

    fn take(&self, memory_mb: u32) -> Result<Process, Fault> {
        while let Some(mut process) = self.idle.locked().pop() {
            if process.memory_mb == memory_mb && matches!(process.child.try_wait(), Ok(None)) {
                return Ok(process);
            }
        }
        let mut command = Command::new(&self.program);
        command.arg0("errand").args(["__reader", &memory_mb.to_string()]).env_clear().current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
        let child = command.spawn().map_err(|error| {
            FaultKind::Daemon
                .because(format!("The reader did not start: {error}. Run `errand daemon stop` and try again."))
        })?;
        Ok(Process { child, memory_mb, page: None, is_large: false, used_at: Instant::now() })
    }
}

impl ReaderLease<'_> {
    /// `bytes` are those of a file, or of a page's HTML.
    pub async fn exchange(&mut self, request: &ReadRequest, bytes: &[u8], limits: &Limits) -> Result<ReadReply, Fault> {
        let _turn = self.readers.turns.acquire().await;
        // It is put back only once it has answered, so that a call that is cut off leaves no reply for the next.
        let mut process = self.process.take().map_or_else(|| self.readers.take(limits.tool_memory_mb), Ok)?;
        let page = match &request.source {
            Source::Html(source) => Some(source.digest.clone()),
            _ => None,
        };
        let bytes = if page.is_some() && page == process.page { &[] } else { bytes };
        let request = serde_json::to_vec(request).map_err(|_| Fault::bug())?;
        let too_much = |what: &str| {
            FaultKind::Limit.because(format!(
                "The page or file is too large, or too deeply nested, to be read: it took more than {what}."
            ))
        };
        let reply = timeout(Duration::from_secs(limits.tool_seconds), exchange(&mut process.child, [&request, bytes]))
            .await
            .map_err(|_| too_much(&format!("{} s (limits.tool_seconds)", limits.tool_seconds)))?
            .map_err(|_| too_much(&format!("{} MB (limits.tool_memory_mb)", limits.tool_memory_mb)))?;
        let changed =
            |_| FaultKind::Daemon.because("errand's binary has changed. Run `errand daemon stop` and try again.");
        let is_long = reply.len() > LONG_REPLY;
        let parse = move || serde_json::from_slice::<ReadReply>(&reply).map_err(changed);
        let reply = if is_long { unblock(parse).await } else { parse() }?;
        process.page = page.filter(|_| reply.digests.is_some());
        process.is_large |= request.len() + bytes.len() >= LARGE_INPUT;
        self.process = Some(process);
        Ok(reply)
    }

    pub fn release(&mut self) {
        let kept = self.process.take().filter(|process| !process.is_large);
        self.readers.idle.locked().extend(kept.map(|process| Process { used_at: Instant::now(), ..process }));
    }
}

impl Drop for ReaderLease<'_> {
    fn drop(&mut self) {
        self.release();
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
    let mut cache = PageCache::default();
    loop {
        let (request, bytes) = (serde_json::from_slice::<ReadRequest>(&receive()?)?, receive()?);
        let failed = |fault| ReadReply { reading: Err(fault), digests: None };
        let reply = match &confined {
            Ok(()) => {
                catch_unwind(AssertUnwindSafe(|| reader::read(request, &bytes, &mut cache))).unwrap_or_else(|_| {
                    failed(FaultKind::Navigation.because("The page or file is damaged, and cannot be read."))
                })
            }
            Err(error) => failed(
                FaultKind::Daemon
                    .because(format!("The reader could not be locked down: {error}. It needs a kernel with seccomp.")),
            ),
        };
        let reply = serde_json::to_vec(&reply)?;
        let mut output = io::stdout().lock();
        output.write_all(&[&(reply.len() as u64).to_be_bytes()[..], &reply].concat())?;
        output.flush()?;
    }
}

fn receive() -> io::Result<Vec<u8>> {
    let (mut input, mut length) = (io::stdin().lock(), [0; 8]);
    input.read_exact(&mut length)?;
    let mut message = vec![0; u64::from_be_bytes(length).try_into().map_err(io::Error::other)?];
    input.read_exact(&mut message)?;
    Ok(message)
}
