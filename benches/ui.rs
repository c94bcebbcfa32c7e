//! Times the UI through a pseudo-terminal, with 10,000 tasks stored. docs/performance.md has the method.

use std::{
    error::Error,
    io::{Read, Write},
    path::Path,
    process::{Child, Command, Stdio},
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use pty_process::blocking::Pty;

const ERRAND: &str = env!("CARGO_BIN_EXE_errand");
const TASKS: usize = 10_000;
const ROUNDS: usize = 41;
/// Output that pauses for this long is a whole frame.
const SETTLED: Duration = Duration::from_millis(60);
const IDLE: Duration = Duration::from_secs(10);

type Outcome<T> = Result<T, Box<dyn Error>>;

struct Terminal {
    pty: Arc<Pty>,
    ui: Child,
    output: mpsc::Receiver<(Instant, String)>,
}

impl Terminal {
    fn open(home: &Path) -> Outcome<Self> {
        let (pty, seat) = pty_process::blocking::open()?;
        pty.resize(pty_process::Size::new(50, 160))?;
        let command = pty_process::blocking::Command::new(ERRAND).env_remove("TMUX").env("TERM", "xterm-256color");
        let (ui, pty) = (command.env("ERRAND_HOME", home).spawn(seat)?, Arc::new(pty));
        let ((sender, output), line) = (mpsc::channel(), pty.clone());
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = (&*line).read(&mut buffer) {
                let text = String::from_utf8_lossy(&buffer[..count]).into_owned();
                // A real terminal says what its background is, and what kind it is.
                for (query, answer) in [("\x1b]11;?", "\x1b]11;rgb:0000/0000/0000\x07"), ("\x1b[c", "\x1b[?62c")] {
                    if text.contains(query) {
                        let _ = (&*line).write_all(answer.as_bytes());
                    }
                }
                let _ = sender.send((Instant::now(), text));
            }
        });
        Ok(Self { pty, ui, output })
    }

    fn shows(&self, wanted: &str) -> Outcome<Instant> {
        let mut seen = String::new();
        loop {
            let (at, text) = self.output.recv_timeout(IDLE).map_err(|_| format!("{wanted} never showed"))?;
            seen += &text;
            if seen.contains(wanted) {
                return Ok(at);
            }
        }
    }

    /// When the last of the output came.
    fn settles(&self) -> Option<Instant> {
        std::iter::from_fn(|| self.output.recv_timeout(SETTLED).ok()).last().map(|(at, _)| at)
    }

    fn press(&self, key: &str) -> Outcome<Duration> {
        let start = Instant::now();
        (&*self.pty).write_all(key.as_bytes())?;
        let first = self.shows("")?;
        Ok(self.settles().unwrap_or(first) - start)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.ui.kill().and(self.ui.wait());
    }
}

fn report(what: &str, mut measure: impl FnMut(usize) -> Outcome<Duration>) -> Outcome<()> {
    let mut times = (0..ROUNDS).map(&mut measure).collect::<Outcome<Vec<_>>>()?;
    times.sort();
    println!("{what:<24} median {:>8.1?}   slowest {:>8.1?}", times[ROUNDS / 2], times[ROUNDS - 1]);
    Ok(())
}

fn measure(home: &Path) -> Outcome<()> {
    report("first frame", |_| {
        let start = Instant::now();
        let terminal = Terminal::open(home)?;
        let time = terminal.shows("Settings")? - start;
        // The next round should not compete with this one's list of tasks.
        thread::sleep(Duration::from_millis(500));
        Ok(time)
    })?;
    let terminal = Terminal::open(home)?;
    terminal.shows("Settings")?;
    terminal.press("\x1b3")?;
    thread::sleep(Duration::from_secs(2));
    terminal.settles();
    report("move down", |_| terminal.press("j"))?;
    report("jump to an end", |round| terminal.press(["G", "g"][round % 2]))?;
    report("sort", |_| terminal.press("s"))?;
    terminal.press("/")?;
    report("filter", |round| terminal.press(["7", "\x7f"][round % 2]))?;
    terminal.press("\r")?;
    thread::sleep(IDLE);
    let written: usize = terminal.output.try_iter().map(|(_, text)| text.len()).sum();
    println!("idle for {IDLE:?}: {written} bytes written");
    Ok(())
}

fn main() -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let (home, jobs) = (folder.path().join("home"), folder.path().join("urls.yaml"));
    let errand = |arguments: &[&str]| -> Outcome<()> {
        let status = Command::new(ERRAND).args(arguments).env("ERRAND_HOME", &home).stdout(Stdio::null()).status()?;
        status.success().then_some(()).ok_or_else(|| format!("errand {arguments:?} ended with {status}").into())
    };
    // Imports arrive disabled, so none of these is ever fetched.
    let job = |number| format!("name: shop-{number}\nurl: https://shop-{number}.example/\n");
    std::fs::write(&jobs, (0..TASKS).map(job).collect::<Vec<_>>().join("---\n"))?;
    let measured = errand(&["import", &jobs.to_string_lossy()]).and_then(|()| measure(&home));
    errand(&["daemon", "stop"]).and(measured)
}
