//! The binary, with a home of its own and none of the developer's settings.

use std::{
    collections::BTreeMap,
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
};

use serde_json::Value;

use super::{Finish, Site};

pub struct Errand {
    folder: tempfile::TempDir,
    pub env: BTreeMap<String, String>,
    scripts: AtomicUsize,
}

pub struct Said {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Errand {
    pub const BINARY: &str = env!("CARGO_BIN_EXE_errand");

    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let inherited =
            ["PATH", "ERRAND_BROWSER"].into_iter().filter_map(|name| Some((name.into(), std::env::var(name).ok()?)));
        let errand = Self { folder, env: inherited.collect(), scripts: AtomicUsize::new(0) };
        let (home, no_bus) = (errand.path("home"), format!("unix:path={}", errand.path("no-bus")));
        let user = errand.path("");
        errand
            .with("ERRAND_HOME", &home)
            .with("HOME", &user)
            .with("DBUS_SESSION_BUS_ADDRESS", &no_bus)
            .with("LANG", "C.UTF-8")
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.env.remove(name);
        self
    }

    pub fn job_when_over(&self, job: &Value) -> Value {
        let is_over = |job: &Value| ["ok", "failed", "cancelled"].iter().any(|status| job["status"] == *status);
        super::eventually("the job's end", || Some(self.json(&["jobs", job["id"].as_str().unwrap()])).filter(is_over))
    }

    /// Like `eventually`, for something that the latest job is to bring about. It fails as soon as that job has.
    #[track_caller]
    pub fn during_job<T>(&self, what: &str, mut look: impl FnMut() -> Option<T>) -> T {
        super::eventually(what, || {
            let jobs = self.json(&["jobs"]);
            let latest = jobs.as_array()?.iter().find(|job| job["parent"].is_null());
            let (failed, found) = (latest.filter(|job| job["status"] == "failed"), look());
            assert!(found.is_some() || failed.is_none(), "the job failed before {what}: {failed:?}");
            found
        })
    }

    /// The question that the latest job asks.
    #[track_caller]
    pub fn job_question(&self) -> Value {
        self.during_job("a question", || self.json(&["answer"]).get(0).cloned())
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().into()
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        std::fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// A script that opens its page on line 2, and has `body` from line 3.
    pub fn script(&self, body: &str) -> String {
        let name = format!("script-{}.js", self.scripts.fetch_add(1, Ordering::Relaxed));
        self.file(&name, format!("async function run(page, context) {{\nawait page.goto(context.url);\n{body}\n}}\n"))
    }

    pub fn spawn(&self, args: &[&str]) -> Child {
        let mut command = Command::new(Self::BINARY);
        command.args(args).env_clear().envs(&self.env).current_dir(self.folder.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn feed(&self, args: &[&str], input: &str) -> Said {
        let mut child = self.spawn(args);
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.finish();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Said { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    pub fn call(&self, args: &[&str]) -> Said {
        self.feed(args, "")
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        let said = self.call(&[args, &["--json"]].concat());
        serde_json::from_str(&said.out).unwrap_or_else(|_| panic!("no JSON: {} {}", said.out, said.err))
    }

    /// Gives its stdout.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let said = self.call(args);
        assert_eq!(said.code, 0, "{args:?}: {}", said.err);
        said.out
    }

    /// Gives its stderr.
    #[track_caller]
    pub fn fails(&self, code: i32, args: &[&str]) -> String {
        let said = self.call(args);
        assert_eq!(said.code, code, "{args:?}: {} {}", said.out, said.err);
        said.err
    }

    pub fn exec(&self, site: &Site, body: &str, flags: &[&str]) -> Value {
        self.json(&[&["exec", &self.script(body), "--url", &site.url("/")], flags].concat())
    }

    /// The result of a script that must succeed.
    #[track_caller]
    pub fn result(&self, site: &Site, body: &str, flags: &[&str]) -> Value {
        let mut run = self.exec(site, body, flags);
        assert_eq!(run["status"], "ok", "{body}\n{}", run["error"]);
        run["result"].take()
    }

    /// The error of a script that must end with `status`.
    #[track_caller]
    pub fn error(&self, site: &Site, status: &str, body: &str, flags: &[&str]) -> Value {
        let mut run = self.exec(site, body, flags);
        assert_eq!(run["status"], status, "{body}\n{run}");
        run["error"].take()
    }

    #[track_caller]
    pub fn add(&self, name: &str, site: &Site, body: &str, flags: &[&str]) {
        self.ok(&[&["add", name, "--script", &self.script(body), "--url", &site.url("/")], flags].concat());
    }

    /// Runs a task, and gives the run with the kinds of its notifications as one text under `told`.
    pub fn run(&self, name: &str) -> Value {
        let mut run = self.json(&["run", name]);
        let kinds = run["notifications"].as_array().unwrap().iter().map(|each| each["kind"].as_str().unwrap());
        run["told"] = kinds.collect::<Vec<_>>().join(" ").into();
        run
    }

    /// Those that are over, oldest first.
    pub fn ended_runs(&self, name: &str) -> Vec<Value> {
        let runs = self.json(&["runs", name]).as_array().unwrap().clone();
        runs.into_iter().rev().filter(|run| run["status"] != "running" && run["status"] != "queued").collect()
    }

    pub fn configured(self, toml: &str) -> Self {
        self.file("home/config.toml", toml);
        self
    }

    pub fn propose(&self, request: &str, site: &Site, flags: &[&str]) -> Value {
        self.json(&[&["new", request, "--url", &site.url("/")], flags].concat())
    }

    pub fn set_secret(&self, name: &str, site: &str, value: &str) {
        assert_eq!(self.feed(&["secret", "set", name, "--site", site], &format!("{value}\n")).code, 0);
    }

    /// The files in the home that hold `text`.
    pub fn files_with(&self, text: &str) -> Vec<PathBuf> {
        fn walk(folder: &Path, text: &[u8], found: &mut Vec<PathBuf>) {
            for path in std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
                if path.is_dir() {
                    walk(&path, text, found);
                } else if std::fs::read(&path).is_ok_and(|bytes| {
                    regex::bytes::Regex::new(&regex::escape(&String::from_utf8_lossy(text))).unwrap().is_match(&bytes)
                }) {
                    found.push(path);
                }
            }
        }
        let mut found = Vec::new();
        walk(Path::new(&self.path("home")), text.as_bytes(), &mut found);
        found
    }

    /// The ids of this errand's browser processes whose command line has `part`.
    pub fn browser_processes(&self, part: &str) -> Vec<String> {
        let listing = Command::new("ps").args(["axww", "-o", "pid=,pgid=,args="]).finish().stdout;
        let (listing, profile) = (String::from_utf8_lossy(&listing), format!("--user-data-dir={}", self.path("home")));
        let field = |line: &str, at| line.split_whitespace().nth(at).unwrap().to_owned();
        let groups: Vec<_> =
            listing.lines().filter(|line| line.contains(&profile)).map(|line| field(line, 1)).collect();
        let own = listing.lines().filter(|line| groups.contains(&field(line, 1)) && line.contains(part));
        own.map(|line| field(line, 0)).collect()
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        // The home goes with the test, so a failure takes along what the daemon knew.
        if std::thread::panicking() {
            eprintln!("daemon.log:\n{}", std::fs::read_to_string(self.path("home/daemon.log")).unwrap_or_default());
            for args in [&["jobs"][..], &["answer"], &["inbox"], &["remote", "status"]] {
                let Said { out, err, .. } = self.call(args);
                eprintln!("errand {}:\n{out}{err}", args.join(" "));
            }
        }
        self.spawn(&["daemon", "stop"]).finish();
    }
}
