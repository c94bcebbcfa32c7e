//! The UI by keystrokes, with a snapshot of each screen and dialog at 80x24 and at 150x36.

mod catalogues;
mod chat;
mod chinese;
mod lists;
mod page;
mod settings;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::{Terminal, backend::TestBackend};
use serde_json::{Value, json};

use super::{
    app::{App, Effect, Input},
    view,
};
use crate::{
    domain::{Fault, Run, RunStatus, Trigger},
    language::Language,
    protocol::{Command, Event},
};

const NOW: &str = "2027-03-01T09:00:00Z";
const SOURCE: &str =
    "async function run(page, context) {\n  await page.goto(context.url);\n  return page.textContent('.price');\n}\n";

struct Ui(App);

impl Ui {
    fn new() -> Self {
        let mut app = App::new(NOW.parse().unwrap(), "UTC".into(), Language::current(), "themes-of-no-one".into());
        app.update(Input::Opened(Box::new(super::Opening::Usual)));
        Self(app)
    }

    /// `\t` is Tab, `\n` Enter, `\x1b` Esc, `↑` and `↓` the arrows, and `^` holds Ctrl for the next key.
    /// As in a terminal, the screen is drawn between them. Returns the effects of the last.
    fn keys(&mut self, keys: &str) -> Vec<Effect> {
        let (mut effects, mut modifiers) = (Vec::new(), KeyModifiers::NONE);
        for c in keys.chars() {
            let code = match c {
                '^' => {
                    modifiers = KeyModifiers::CONTROL;
                    continue;
                }
                '\t' => KeyCode::Tab,
                '\n' => KeyCode::Enter,
                '\x1b' => KeyCode::Esc,
                '↑' => KeyCode::Up,
                '↓' => KeyCode::Down,
                c => KeyCode::Char(c),
            };
            self.screen_of(80, 24);
            effects =
                self.0.update(Input::Key(KeyEvent::new(code, std::mem::replace(&mut modifiers, KeyModifiers::NONE))));
        }
        effects
    }

    /// Less the keeping of the conversation, and the looking at the page.
    fn commands(&mut self, keys: &str) -> Vec<Command> {
        let requests = self
            .keys(keys)
            .into_iter()
            .filter_map(|effect| if let Effect::Request(command) = effect { Some(*command) } else { None });
        requests.filter(|command| !matches!(command, Command::Converse { .. } | Command::Look { .. })).collect()
    }

    fn command(&mut self, keys: &str) -> Command {
        self.commands(keys).pop().unwrap_or_else(|| panic!("no command for {keys:?}:\n{}", self.screen()))
    }

    fn reply(&mut self, command: Command, reply: Value) -> Vec<Effect> {
        self.0.update(Input::Reply(Box::new(command), Ok(serde_json::from_value(reply).unwrap())))
    }

    fn refuse(&mut self, command: Command, fault: Fault) -> Vec<Effect> {
        self.0.update(Input::Reply(Box::new(command), Err(fault)))
    }

    fn event(&mut self, event: Value) -> Vec<Effect> {
        self.0.update(Input::Event(serde_json::from_value::<Event>(event).unwrap()))
    }

    fn screen_of(&mut self, width: u16, height: u16) -> String {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| view::draw(frame, &mut self.0)).unwrap();
        let row = |line: &str| format!("{}\n", line.split("\" Hidden by").next().unwrap().trim_matches('"').trim_end());
        terminal.backend().to_string().lines().map(row).collect()
    }

    fn screen(&mut self) -> String {
        self.screen_of(80, 24)
    }

    fn snapshot(&mut self, name: &str) {
        let both = format!("{}\n{}", self.screen(), self.screen_of(150, 36));
        assert_snapshot(name, &both);
        for (width, height) in [(1, 1), (60, 16), (300, 90)] {
            self.screen_of(width, height);
        }
    }
}

fn assert_snapshot(name: &str, screen: &str) {
    insta::with_settings!({snapshot_path => "../../../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, screen);
    });
}

fn id(number: u64) -> String {
    format!("{number:012x}")
}

fn run(id: u64, task: &str, status: RunStatus) -> Run {
    Run {
        task: task.parse().ok(),
        task_id: Some(id.into()),
        status,
        result: json!({"price": "19.99 \x1b[2J円"}),
        duration_ms: 2120,
        reason: "the result changed".into(),
        ..Run::queued(id.into(), Trigger::Schedule, "2027-03-01T08:55:00Z".parse().unwrap())
    }
}

fn task(number: u64, name: &str, last_run: &Run) -> Value {
    json!({
        "id": id(number), "name": name, "request": "watch the price", "url": "https://shop.example/kettle", "grants": {},
        "schedule": {"kind": "every", "seconds": 900}, "options": {}, "inputs": {}, "enabled": true, "version": 1, "approval": "a",
        "created_at": NOW, "next_run": "2027-03-01T09:10:00Z", "running": false, "has_repair": false, "last_run": last_run,
    })
}

fn version(number: u32) -> Value {
    json!({"number": number, "source": SOURCE, "author": {"kind": "user"}, "abilities": {}, "reviews": [], "created_at": NOW})
}

fn detail(mut task: Value) -> Value {
    (task["state"], task["script"]) = (json!({"lowest": 19.99}), version(1));
    task
}

#[test]
fn the_help_and_the_palette_come_from_the_table() {
    let mut ui = Ui::new();
    ui.keys("\t\t?");
    ui.snapshot("help");
    ui.keys("\x1b:");
    ui.snapshot("palette");
    ui.keys("theme\n");
    ui.snapshot("theme_menu");
    assert_eq!(
        ui.command("high\n"),
        Command::Configure { changes: vec![("ui.theme".into(), Some("high-contrast".into()))] }
    );
    ui.keys(":import\n");
    ui.snapshot("argument");
    assert!(
        matches!(ui.command("\x1b:open shop.example\n"), Command::OpenPage { url, .. } if url.as_str() == "https://shop.example/")
    );
}

#[test]
fn rebound_keys_work_and_show() {
    let mut ui = Ui::new();
    let config = crate::config::Config::parse("[keys]\nhelp = 'Ctrl+K'\n[ui]\ntheme = 'dark'").unwrap();
    assert_eq!(ui.0.update(Input::Configured(Box::new(Ok(config)))), [Effect::Restyle("dark".into())]);
    assert!(ui.screen().contains("^K help"));
    ui.keys("^k");
    assert!(ui.screen().contains("Keys in Chat"));
}

#[test]
fn a_small_window_and_a_lost_daemon_say_so() {
    let mut ui = Ui::new();
    assert!(ui.screen_of(59, 20).contains("too small"));
    ui.0.update(Input::Disconnected);
    ui.snapshot("disconnected");
    assert!(ui.0.update(Input::Connected).contains(&Effect::Request(Box::new(Command::Subscribe { attended: true }))));
}
