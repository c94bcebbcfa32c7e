//! Real programs that tests run beside errand. Each ends with its test.

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
};

use super::{Errand, Finish, eventually, waiting_on};

pub struct Program(Child);

impl Program {
    pub fn start(command: &mut Command) -> Self {
        let child = std::os::unix::process::CommandExt::process_group(command, 0)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn();
        Self(child.unwrap_or_else(|error| {
            panic!("{:?}: {error}. `make test` installs what tests need.", command.get_program())
        }))
    }

    pub fn serving(command: &mut Command, port: u16) -> Self {
        let program = Self::start(command);
        eventually("a server to listen", || std::net::TcpStream::connect(("127.0.0.1", port)).ok());
        program
    }

    /// One of errand's commands, that goes on until it is dropped.
    pub fn of(errand: &Errand, arguments: &[&str]) -> Self {
        Self(errand.spawn(arguments))
    }

    /// Reads its stderr up to a line with `text`.
    pub fn until_it_says(&mut self, text: &str) {
        let (pid, stderr) = (self.0.id(), BufReader::with_capacity(1, self.0.stderr.as_mut().unwrap()));
        assert!(waiting_on(pid, || stderr.lines().any(|line| line.unwrap().contains(text))), "{text}");
    }

    /// With all that it has started, as when its machine dies.
    pub fn kill_all(&self) {
        let _ = Command::new("kill").args(["-9", "--", &format!("-{}", self.0.id())]).stderr(Stdio::null()).status();
    }

    pub fn first_line(&mut self) -> String {
        waiting_on(self.0.id(), || BufReader::new(self.0.stdout.as_mut().unwrap()).lines().next()).unwrap().unwrap()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = Command::new("kill").arg(self.0.id().to_string()).stderr(Stdio::null()).status();
        let _ = waiting_on(self.0.id(), || self.0.wait());
        self.kill_all();
    }
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A display and a session bus of their own.
pub struct Desktop {
    pub display: String,
    pub bus: String,
    folder: tempfile::TempDir,
    programs: Vec<Program>,
}

impl Desktop {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        // With no service folders, the bus starts nothing by itself.
        let config = format!(
            "<busconfig><type>session</type><listen>unix:dir={}</listen><policy context='default'>\
             <allow send_destination='*'/><allow receive_sender='*'/><allow own='*'/></policy></busconfig>",
            folder.path().display()
        );
        std::fs::write(folder.path().join("bus.conf"), config).unwrap();
        let mut bus = Program::start(
            Command::new("dbus-daemon").args(["--print-address", "--config-file"]).arg(folder.path().join("bus.conf")),
        );
        let mut screen = Program::start(Command::new("Xvfb").args(["-displayfd", "1", "-nolisten", "tcp", "-noreset"]));
        Self {
            display: format!(":{}", screen.first_line()),
            bus: bus.first_line(),
            folder,
            programs: vec![bus, screen],
        }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap())
            .env("HOME", self.folder.path())
            .env("LANG", "C.UTF-8");
        command.env("DISPLAY", &self.display).env("DBUS_SESSION_BUS_ADDRESS", &self.bus);
        command
    }

    fn with_service(mut self, program: Program, name: &str) -> Self {
        self.programs.insert(0, program);
        let ask = [
            "--session",
            "--print-reply",
            "--dest=org.freedesktop.DBus",
            "/",
            "org.freedesktop.DBus.GetNameOwner",
            &format!("string:{name}"),
        ];
        eventually(name, || self.command("dbus-send").args(ask).finish().status.success().then_some(()));
        self
    }

    pub fn with_dunst(self) -> Self {
        let dunst = Program::start(&mut self.command("dunst"));
        self.with_service(dunst, "org.freedesktop.Notifications")
    }

    pub fn with_keyring(self) -> Self {
        let keyring = Program::start(
            self.command("bash")
                .args(["-c", "exec gnome-keyring-daemon --foreground --unlock --components=secrets <<< password"]),
        );
        self.with_service(keyring, "org.freedesktop.secrets")
    }

    pub fn xdotool(&self, arguments: &[&str]) {
        assert!(self.command("xdotool").args(arguments).status().unwrap().success());
    }

    /// What dunst has shown, as JSON text.
    pub fn popups(&self) -> String {
        self.command("dunstctl").arg("close-all").finish();
        let list = [
            "--session",
            "--print-reply",
            "--dest=org.freedesktop.Notifications",
            "/org/freedesktop/Notifications",
            "org.dunstproject.cmd0.NotificationListHistory",
        ];
        String::from_utf8(self.command("dbus-send").args(list).finish().stdout).unwrap()
    }

    pub fn host(&self, errand: Errand) -> Errand {
        errand.with("DISPLAY", &self.display).with("DBUS_SESSION_BUS_ADDRESS", &self.bus)
    }
}

/// A program that `make test` has put in `target/tools`, or else one on the PATH.
pub fn tool(name: &str) -> Command {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools/bin").join(name);
    Command::new(if own.exists() { own } else { name.into() })
}

/// An sshd on loopback, and an `ssh` that reaches it as `box`.
pub struct Ssh {
    folder: tempfile::TempDir,
    port: u16,
    _server: Program,
}

impl Ssh {
    pub fn new() -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        let at = folder.path().display().to_string();
        assert!(
            Command::new("ssh-keygen")
                .args(["-q", "-t", "ed25519", "-N", "", "-f", &format!("{at}/key")])
                .status()
                .unwrap()
                .success()
        );
        let client = format!(
            "#!/bin/sh\necho $$ > {at}/pid\nexec /usr/bin/ssh -F /dev/null -p {port} -i {at}/key -o HostName=127.0.0.1 -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=error \"$@\"\n"
        );
        std::fs::write(folder.path().join("ssh"), client).unwrap();
        Command::new("chmod").args(["+x", &format!("{at}/ssh")]).status().unwrap();
        // As root, sshd will not start without it.
        let _ = std::fs::create_dir("/run/sshd");
        let mut sshd = Command::new("/usr/sbin/sshd");
        sshd.args([
            "-D",
            "-f",
            "/dev/null",
            "-h",
            &format!("{at}/key"),
            "-o",
            &format!("ListenAddress=127.0.0.1:{port}"),
            "-o",
            &format!("AuthorizedKeysFile={at}/key.pub"),
            "-o",
            "StrictModes=no",
            "-o",
            "PidFile=none",
        ]);
        Self { _server: Program::serving(&mut sshd, port), folder, port }
    }

    pub fn client(&self, errand: Errand) -> Errand {
        let path = format!("{}:{}", self.folder.path().display(), errand.env["PATH"]);
        errand.with("PATH", &path)
    }

    pub fn cut_connection(&self) {
        let client = std::fs::read_to_string(self.folder.path().join("pid")).unwrap();
        assert!(
            Command::new("kill").args(["-9", client.trim()]).status().unwrap().success(),
            "no client on {}",
            self.port
        );
    }
}

/// The binary in an 80x24 tmux of its own.
pub struct Terminal {
    socket: String,
    _folder: tempfile::TempDir,
}

impl Terminal {
    pub fn open(errand: &Errand, arguments: &str) -> Self {
        Self::running(errand, &format!("'{}' {arguments}", Errand::BINARY))
    }

    pub fn running(errand: &Errand, command: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let terminal = Self { socket: folder.path().join("tmux").display().to_string(), _folder: folder };
        let line = format!("{command}; echo \"exit $? $(stty -a | grep -o -- '-*icanon')\"; exec sleep 600");
        let mut tmux = Command::new("tmux");
        tmux.env_clear().envs(&errand.env).args([
            "-u",
            "-f",
            "/dev/null",
            "-S",
            &terminal.socket,
            "new",
            "-d",
            "-x",
            "80",
            "-y",
            "24",
            &line,
        ]);
        assert!(tmux.status().expect("tmux; `make test` installs it").success());
        terminal
    }

    fn tmux(&self, args: &[&str]) -> std::process::Output {
        Command::new("tmux").args(["-u", "-S", &self.socket]).args(args).finish()
    }

    pub fn press(&self, keys: &[&str]) -> &Self {
        let sent = self.tmux(&[&["send-keys"], keys].concat());
        assert!(sent.status.success(), "{keys:?}: {}", String::from_utf8_lossy(&sent.stderr));
        self
    }

    pub fn write(&self, text: &str) -> &Self {
        self.press(&["-l", text])
    }

    pub fn screen(&self) -> String {
        String::from_utf8(self.tmux(&["capture-pane", "-p"]).stdout).unwrap()
    }

    /// The screen with its escape sequences.
    pub fn colours(&self) -> String {
        String::from_utf8(self.tmux(&["capture-pane", "-p", "-e"]).stdout).unwrap()
    }

    /// Gives a way to read all that the program writes from now on.
    pub fn listen(&self) -> impl Fn() -> String + use<> {
        let file = format!("{}.out", self.socket);
        self.tmux(&["pipe-pane", &format!("cat > '{file}'")]);
        move || String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).into()
    }

    /// Shows the page's letters with `key`, and types those before `text`.
    #[track_caller]
    pub fn point(&self, key: &str, text: &str) -> &Self {
        let labelled = regex::Regex::new(&format!("([A-Z]{{1,2}})\u{a0}{}", regex::escape(text))).unwrap();
        eventually(text, || {
            self.screen().lines().any(|line| line.starts_with('│') && line.contains(text)).then_some(())
        });
        self.write(key);
        self.write(&eventually("its letters", || Some(labelled.captures(&self.screen())?[1].to_lowercase())))
    }

    #[track_caller]
    pub fn expect(&self, text: &str) -> &Self {
        eventually(text, || self.screen().contains(text).then_some(()));
        self
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.screen());
        }
        self.tmux(&["kill-server"]);
    }
}
