//! The UI by keystrokes, with a snapshot of each screen at 80x24.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use jiff::Timestamp;
use ratatui::{Terminal, backend::TestBackend};
use serde_json::{Value, json};

use super::{
    Opening,
    app::{App, Effect, Input, Subject},
    view,
};
use crate::{
    domain::{Fault, Grant, Run, RunStatus, Trigger},
    protocol::{Command, Event},
};

const NOW: &str = "2027-03-01T09:00:00Z";
const SOURCE: &str =
    "async function run(page, context) {\n  await page.goto(context.url);\n  return page.textContent('.price');\n}\n";

struct Ui(App);

impl Ui {
    fn new() -> Self {
        Self(App::new(Opening::default(), NOW.parse().unwrap(), "UTC".into()))
    }

    /// `\t` is Tab, `\n` Enter, `\x1b` Esc, and `^` holds Ctrl for the next key.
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
                c => KeyCode::Char(c),
            };
            effects =
                self.0.update(Input::Key(KeyEvent::new(code, std::mem::replace(&mut modifiers, KeyModifiers::NONE))));
        }
        effects
    }

    fn command(&mut self, keys: &str) -> Command {
        match self.keys(keys).pop() {
            Some(Effect::Request(command)) => *command,
            other => panic!("{other:?}"),
        }
    }

    fn reply(&mut self, command: Command, reply: Value) {
        self.0.update(Input::Reply(Box::new(command), Ok(serde_json::from_value(reply).unwrap())));
    }

    fn screen_of(&mut self, width: u16, height: u16) -> String {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| view::draw(frame, &mut self.0)).unwrap();
        terminal.backend().to_string()
    }

    fn snapshot(&mut self, name: &str) {
        for (width, height) in [(1, 1), (50, 14), (300, 90)] {
            self.screen_of(width, height);
        }
        let screen = self.screen_of(80, 24);
        insta::with_settings!({snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, screen);
        });
    }

    fn with_tasks() -> Self {
        let mut ui = Self::new();
        let mut blocked = run(2, "wiki", RunStatus::Blocked);
        blocked.fail(Fault::needs(
            Grant::Path("/login".into()),
            "Blocked https://shop.example/login: it is a sensitive page.",
        ));
        let tasks = [task(1, "kettle", &run(1, "kettle", RunStatus::Ok)), task(2, "wiki", &blocked)];
        ui.reply(Command::Tasks, json!({"tasks": tasks}));
        let mut detail = tasks[0].clone();
        detail["state"] = json!({"lowest": 19.99});
        detail["script"] = json!({"number": 1, "source": SOURCE, "author": {"kind": "user"}, "abilities": {}, "reviews": [], "created_at": NOW});
        ui.reply(Command::Show { task: "kettle".into() }, json!({"task": detail}));
        ui
    }
}

fn run(id: u64, task: &str, status: RunStatus) -> Run {
    let started: Timestamp = "2027-03-01T08:55:00Z".parse().unwrap();
    Run {
        task: task.parse().ok(),
        status,
        result: json!({"price": "19.99 \x1b[2J円"}),
        duration_ms: 212,
        ..Run::queued(id.into(), Trigger::Schedule, started)
    }
}

fn task(id: u64, name: &str, last_run: &Run) -> Value {
    json!({
        "id": format!("{id:012x}"), "name": name, "request": "watch the price", "url": "https://shop.example/kettle", "grants": {},
        "schedule": {"kind": "every", "seconds": 900}, "options": {}, "inputs": {}, "enabled": true, "version": 1, "approval": "",
        "created_at": NOW, "next_run": "2027-03-01T09:10:00Z", "running": false, "last_run": last_run,
    })
}

#[test]
fn the_chat_goes_from_a_request_to_a_proposal() {
    let mut ui = Ui::new();
    ui.snapshot("chat_empty");
    let propose = ui.command("watch the price^jof shop.example/kettle --allow cdn.example\n");
    let Command::Propose(brief) = &propose else { panic!() };
    assert_eq!(
        (brief.request.as_str(), brief.grants.flags()),
        ("watch the price\nof shop.example/kettle", vec!["--allow cdn.example".into()])
    );
    ui.0.update(Input::Event(Event::Progress("Looking at https://shop.example/kettle".into())));
    ui.snapshot("chat_working");
    assert_eq!(ui.command("\x1b"), Command::Interrupt);
    ui.reply(propose, json!({"proposal": {
        "id": "000000000001", "name": "kettle", "request": "", "url": "https://shop.example/kettle", "source": SOURCE,
        "author": {"kind": "model", "name": "gpt-5-mini"}, "abilities": {"actions": ["click"]}, "grants": {}, "asked": [{"host": "pay.example"}],
        "schedule": {"kind": "manual"}, "options": {}, "reviews": [], "notes": [], "tokens": 0, "trial": {"status": "waiting", "reason": "it acts"},
    }}));
    ui.snapshot("chat_proposal");
    assert_eq!(ui.keys("\n"), []);
    assert_eq!(ui.command("^y"), Command::Accept { proposal: 1.into() });
}

#[test]
fn a_request_that_fails_comes_back_to_the_editor() {
    let mut ui = Ui::new();
    let propose = ui.command("watch shop.example\n");
    let blocked = Fault::needs(
        Grant::Host("shop.test".parse().unwrap()),
        "Blocked https://shop.test/: shop.test is not a granted host.",
    );
    ui.0.update(Input::Reply(Box::new(propose), Err(blocked)));
    ui.snapshot("chat_blocked");
    assert!(matches!(ui.command("^g"), Command::Propose(brief) if brief.grants.flags() == ["--allow shop.test"]));
}

#[test]
fn the_tasks_pane() {
    let mut ui = Ui::with_tasks();
    ui.keys("\t");
    ui.snapshot("tasks");
    ui.keys("o\t\t^usometimes\n");
    ui.snapshot("task_options");
    ui.keys("\x1bd");
    ui.snapshot("task_removal");
    assert_eq!(ui.keys("na"), []);
    assert!(
        matches!(ui.command("ja"), Command::Change { task, change } if task == "wiki" && change.grant.paths.contains("/login"))
    );
}

#[test]
fn a_refused_edit_is_not_lost() {
    let (mut ui, subject) = (Ui::with_tasks(), Subject::Task("kettle".parse().unwrap()));
    assert_eq!(ui.keys("\te"), [Effect::Edit(subject.clone(), SOURCE.into())]);
    let Some(Effect::Request(save)) = ui.0.update(Input::Edited(subject.clone(), Ok("eval".into()))).pop() else {
        panic!()
    };
    ui.0.update(Input::Reply(save, Err(Fault::script("refused"))));
    assert_eq!(ui.keys("e"), [Effect::Edit(subject, "eval".into())]);
}

#[test]
fn the_runs_pane_follows_a_log_and_fills_its_gaps() {
    let mut ui = Ui::new();
    ui.reply(Command::Tasks, json!({"runs": [run(2, "kettle", RunStatus::Running), run(1, "kettle", RunStatus::Ok)]}));
    ui.keys("\t\t");
    let mut log = |index: u32| {
        let lines =
            serde_json::from_value(json!([{"index": index, "ms": 12, "text": "goto('https://shop.example/kettle')"}]))
                .unwrap();
        ui.0.update(Input::Event(Event::Log { run: 2.into(), lines }))
    };
    assert_eq!(log(0), []);
    assert_eq!(log(5), [Effect::Request(Box::new(Command::Log { run: 2.into(), from: 1 }))]);
    ui.snapshot("runs");
    assert_eq!(ui.command("c"), Command::Cancel { run: 2.into() });
}

#[test]
fn the_settings_pane_hides_a_key() {
    let mut ui = Ui::new();
    ui.keys("\t4");
    let model = json!({"name": "default", "model": "gpt-5-mini", "has_key": false});
    ui.reply(
        Command::Settings,
        json!({"settings": {"file": "config.toml", "desktop": true, "models": [model], "roles": {}}}),
    );
    ui.reply(Command::Secrets, json!({"secrets": [{"name": "wiki", "site": "wiki.example"}]}));
    ui.reply(Command::Usage, json!({"usage": [{"day": "2027-03-01", "task": "kettle", "purpose": "write", "model": "local", "calls": 1, "input_tokens": 900, "output_tokens": 90}]}));
    ui.reply(
        Command::Network,
        json!({"network": [{"kind": "blocked", "target": "https://ads.example/", "count": 2, "last_at": NOW}]}),
    );
    ui.snapshot("settings");
    ui.keys("jjj\nsk-123");
    ui.snapshot("settings_key");
    assert!(matches!(ui.command("\n"), Command::SetKey { key: Some(key), .. } if key.expose() == "sk-123"));
}

#[test]
fn help_and_the_inbox() {
    let mut ui = Ui::with_tasks();
    ui.keys("\t?");
    ui.snapshot("help");
    let inbox = ui.command("\x1bi");
    let entry = json!({"id": "000000000001", "at": NOW, "run": "000000000001", "kind": "change", "title": "kettle", "body": "price 24.5 → 19.99", "read": false});
    ui.reply(inbox, json!({"inbox": [entry]}));
    ui.snapshot("inbox");
}
