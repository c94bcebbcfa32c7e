//! A running Chromium. It ends when its last user drops it, or when errand dies.

use std::{
    collections::BTreeMap,
    io,
    os::fd::{AsRawFd, OwnedFd},
    path::{Path, PathBuf},
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use serde::de::IgnoredAny;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::unix::pipe,
    process::{Child, ChildStderr, Command},
    sync::oneshot,
    time::timeout,
};

use super::{
    BrowserError, Session,
    cdp::{browser::GetVersionParams, fetch, network::ResourceType, storage, target},
    memory::MemoryWatch,
};
use crate::domain::text::{one_line, shorten};

const START_TIME: Duration = Duration::from_secs(60);
const EXIT_TIME: Duration = Duration::from_secs(2);
const PROBE_TIME: Duration = Duration::from_secs(5);
const MOST_TIMEOUTS: u32 = 3;

pub(super) const FLAGS: &[&str] = &[
    "--no-first-run",
    "--no-default-browser-check",
    "--site-per-process",
    "--mute-audio",
    "--password-store=basic",
    "--use-mock-keychain",
    "--disable-dev-shm-usage",
    "--disable-popup-blocking",
    "--disable-hang-monitor",
    "--disable-search-engine-choice-screen",
    // The browser talks to no one of its own accord.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-component-extensions-with-background-pages",
    "--disable-client-side-phishing-detection",
    "--disable-domain-reliability",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-breakpad",
    "--disable-sync",
    "--no-pings",
    "--metrics-recording-only",
    // Every page counts as the one in front, and takes input from its first moment.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    "--allow-pre-commit-input",
    // A preloaded or cached page would be shown without a request for the site guard to stop.
    "--disable-back-forward-cache",
    // The headless shell reads no preferences and has no switch for prefetching, but its queue can be given no room.
    "--enable-features=PrefetchSchedulerTesting:kPrefetchSchedulerTestingActiveSetSizeLimitForBase/0/\
     kPrefetchSchedulerTestingActiveSetSizeLimitForBurst/0",
    // A spare renderer belongs to one context, so each run would start two more only to throw them away.
    "--disable-features=SpareRendererForSitePerProcess,\
     Prerender2,Prerender2FallbackPrefetchSpecRules,PaintHolding,HttpsUpgrades,Translate,MediaRouter,\
     OptimizationHints,AutofillServerCommunication,NetworkTimeServiceQuerying,RenderDocument",
];
pub(super) const HEADLESS_FLAGS: &[&str] = &[
    "--headless",
    "--hide-scrollbars",
    "--disable-gpu",
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
];

pub(super) fn preferences() -> serde_json::Value {
    serde_json::json!({"net": {"network_prediction_options": 2}, "plugins": {"always_open_pdf_externally": true}})
}

#[derive(Clone, PartialEq)]
pub struct Launch {
    pub program: PathBuf,
    /// The variables that name a display, for a browser with a window.
    pub window: Option<BTreeMap<String, String>>,
}

pub(super) struct Process {
    launch: Launch,
    profile: PathBuf,
    memory: Arc<MemoryWatch>,
}

pub struct Browser {
    pub root: Session,
    pub product: String,
    pub user_agent: String,
    /// None for one on another machine.
    process: Option<Process>,
    /// How many runs in a row have timed out.
    timeouts: AtomicU32,
    /// Dropping it starts the clean-up.
    _alive: oneshot::Sender<()>,
}

impl Browser {
    /// Starts a browser with a new profile under `scratch`. `memory_mb` gives the current limit on a page's memory.
    pub async fn start(
        launch: Launch,
        scratch: &Path,
        memory_mb: impl Fn() -> u64 + Send + 'static,
    ) -> Result<Self, BrowserError> {
        let failed = |why: String| BrowserError::Launch { path: launch.program.display().to_string(), why };
        let profile = new_profile(scratch).map_err(|error| failed(error.to_string()))?;
        let (mut child, root) = spawn(&launch, profile.path()).map_err(|error| failed(error.to_string()))?;
        let said = tokio::spawn(read_stderr_start(child.stderr.take()));
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let (alive, dropped) = oneshot::channel();
        let (folder, connection) = (profile.path().to_owned(), root.clone());
        let memory = Arc::new(MemoryWatch::new(group));
        let watch = memory.clone().enforce(memory_mb);
        tokio::spawn(async move {
            tokio::select! {
                _ = dropped => {}
                () = watch => {}
            }
            connection.disconnect();
            let _ = timeout(EXIT_TIME, child.wait()).await;
            // A hung process outlives even a main process that has exited by itself.
            let _ = group.map(|group| kill_process_group(group, Signal::KILL));
            let _ = child.wait().await;
            tokio::task::spawn_blocking(move || drop(profile));
        });
        let process = Process { launch: launch.clone(), profile: folder, memory };
        let Ok(Ok(browser)) = timeout(START_TIME, Self::handshake(root, Some(process), alive)).await else {
            let said = timeout(EXIT_TIME * 2, said).await.ok().and_then(Result::ok).unwrap_or_default();
            if said.to_lowercase().contains("sandbox") {
                return Err(BrowserError::NoSandbox);
            }
            let last = said.lines().rfind(|line| !line.trim().is_empty());
            return Err(failed(
                last.map_or_else(|| "it does not answer as Chromium".into(), |line| shorten(&one_line(line), 200)),
            ));
        };
        Ok(browser)
    }

    pub(super) async fn handshake(
        root: Session,
        process: Option<Process>,
        alive: oneshot::Sender<()>,
    ) -> Result<Self, BrowserError> {
        let version = root.call(GetVersionParams {}).await?;
        // On the browser's own session, this also catches popups and cross-site frames.
        let documents = fetch::RequestPattern { resource_type: Some(ResourceType::Document), ..Default::default() };
        root.call(fetch::EnableParams { patterns: Some(vec![documents]), handle_auth_requests: Some(true) }).await?;
        root.call(Self::attach_to("page")).await?;
        let (product, user_agent) = (version.product, version.user_agent);
        Ok(Self { root, product, user_agent, process, timeouts: AtomicU32::new(0), _alive: alive })
    }

    pub fn is_of(&self, launch: &Launch) -> bool {
        self.process.as_ref().is_some_and(|process| process.launch == *launch)
    }

    /// Holds each new target of a kind until it has been set up.
    pub fn attach_to(kind: &str) -> target::SetAutoAttachParams {
        let only = target::FilterEntry { exclude: None, r#type: Some(kind.into()) };
        let filter = Some(target::TargetFilter::new(vec![only]));
        target::SetAutoAttachParams { flatten: Some(true), filter, ..target::SetAutoAttachParams::new(true, true) }
    }

    /// Where downloads arrive, under their ids. None on another machine.
    pub fn download_folder(&self) -> Option<PathBuf> {
        Some(self.process.as_ref()?.profile.join("downloads"))
    }

    /// The memory that its processes do not share with others. It is 0 where there is no /proc.
    pub fn memory_mb(&self) -> u64 {
        self.process.as_ref().map_or(0, |process| process.memory.total_mb())
    }

    /// The limit for which a page's process has just been killed, if one has.
    pub fn exceeded_memory_limit(&self) -> Option<u64> {
        self.process.as_ref()?.memory.just_exceeded()
    }

    /// False once it has gone, or seems to have a hung process. New runs then get a new browser.
    pub fn is_usable(&self) -> bool {
        self.root.is_connected() && self.timeouts.load(Ordering::Relaxed) < MOST_TIMEOUTS
    }

    /// Any of a browser's processes can hang, and most show it only by making runs time out.
    pub fn note_run(&self, has_timed_out: bool) {
        let count = |timeouts| (timeouts < MOST_TIMEOUTS).then_some(if has_timed_out { timeouts + 1 } else { 0 });
        let _ = self.timeouts.fetch_update(Ordering::Relaxed, Ordering::Relaxed, count);
    }

    /// Asks for cookies, which takes both the main process and the network process.
    pub async fn is_hung(&self, context: &str) -> bool {
        let probe = storage::GetCookiesParams { browser_context_id: Some(context.to_owned().into()) };
        let is_hung = timeout(PROBE_TIME, self.root.call_as::<_, IgnoredAny>(probe)).await.is_err();
        if is_hung {
            tracing::warn!("the browser has hung, and will be replaced");
            self.timeouts.store(MOST_TIMEOUTS, Ordering::Relaxed);
        }
        is_hung
    }
}

fn new_profile(scratch: &Path) -> io::Result<tempfile::TempDir> {
    std::fs::create_dir_all(scratch)?;
    let profile = tempfile::Builder::new().prefix("browser-").tempdir_in(scratch)?;
    std::fs::create_dir(profile.path().join("Default"))?;
    std::fs::write(profile.path().join("Default/Preferences"), preferences().to_string())?;
    Ok(profile)
}

fn spawn(launch: &Launch, profile: &Path) -> io::Result<(Child, Session)> {
    let (to_browser, its_input) = pipe::pipe()?;
    let (its_output, from_browser) = pipe::pipe()?;
    // Moved clear of 3 and 4, so that placing one cannot close the other.
    let raise = |fd: OwnedFd| rustix::io::fcntl_dupfd_cloexec(fd, 5);
    let ends = [raise(its_input.into_blocking_fd()?)?, raise(its_output.into_blocking_fd()?)?];

    let mut command = Command::new(&launch.program);
    command
        .args(["--remote-debugging-pipe", "--no-startup-window"])
        .args(FLAGS)
        .arg(format!("--user-data-dir={}", profile.display()));
    match &launch.window {
        Some(display) => command.envs(display),
        None => command.args(HEADLESS_FLAGS).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY"),
    };
    if rustix::process::geteuid().is_root() {
        // Chromium refuses to sandbox itself as root.
        command.arg("--no-sandbox");
    }
    command.env("DBUS_SESSION_BUS_ADDRESS", "disabled:");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0);
    let place_ends = move || {
        for (end, place) in ends.iter().zip(3..) {
            // SAFETY: both are plain descriptor numbers, and `end` is open.
            if unsafe { libc::dup2(end.as_raw_fd(), place) } < 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    };
    // SAFETY: the closure calls only dup2, which is safe between fork and exec.
    let child = unsafe { command.pre_exec(place_ends) }.spawn()?;
    Ok((child, connect(to_browser, from_browser)))
}

/// On the pipes, a NUL ends each message.
fn connect(mut to_browser: pipe::Sender, from_browser: pipe::Receiver) -> Session {
    let (root, mut queue) = Session::open(false);
    tokio::spawn(async move {
        let mut batch = Vec::new();
        while queue.recv_many(&mut batch, 64).await > 0
            && to_browser.write_all((batch.join("\0") + "\0").as_bytes()).await.is_ok()
        {
            batch.clear();
        }
    });
    let reader = root.clone();
    tokio::spawn(async move {
        let (mut from_browser, mut message) = (BufReader::with_capacity(1 << 16, from_browser), Vec::new());
        while from_browser.read_until(0, &mut message).await.is_ok() && message.pop().is_some() {
            reader.receive(&message);
            message.clear();
            message.shrink_to(1 << 20);
        }
        reader.disconnect();
    });
    root
}

/// Keeps the start of the browser's complaints, and drains the rest so that it never blocks.
async fn read_stderr_start(stderr: Option<ChildStderr>) -> String {
    let Some(mut stderr) = stderr else { return String::new() };
    let mut start = Vec::new();
    let _ = (&mut stderr).take(16 << 10).read_to_end(&mut start).await;
    let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
    String::from_utf8_lossy(&start).into_owned()
}
