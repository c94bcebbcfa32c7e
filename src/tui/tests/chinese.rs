//! Each pane, and the main dialogs, in Chinese at 80x24.

use super::*;

/// Only the start is in the language's scope, so what follows shows that the UI enters it by itself.
fn in_chinese(start: fn() -> Ui) -> Ui {
    Language::Chinese.scope(start)
}

#[track_caller]
fn snapshot(ui: &mut Ui, name: &str) {
    assert_snapshot(&format!("zh_{name}"), &ui.screen());
    ui.screen_of(60, 16);
}

#[test]
fn the_chat_the_help_and_the_palette() {
    let mut ui = in_chinese(Ui::new);
    snapshot(&mut ui, "chat_empty");
    let propose = ui.command("监控shop.example/kettle的价格\n");
    ui.reply(propose, json!({"proposal": chat::proposal()}));
    snapshot(&mut ui, "chat_proposal");
    assert_eq!(ui.command("是\n"), Command::Accept { proposal: 1.into() });
    ui.keys("\t\t?");
    snapshot(&mut ui, "help");
    ui.keys("\x1b:");
    snapshot(&mut ui, "palette");
}

#[test]
fn the_page() {
    snapshot(&mut in_chinese(|| page::showing(page::view()).0), "page");
}

#[test]
fn tasks_runs_and_the_inbox() {
    let mut ui = in_chinese(lists::in_tasks);
    snapshot(&mut ui, "tasks");
    ui.keys("o");
    snapshot(&mut ui, "task_options");
    ui.keys("\x1bGa");
    snapshot(&mut ui, "grant");
    ui.keys("\x1b4");
    let runs = [run(2, "wiki", RunStatus::Failed), run(1, "kettle", RunStatus::Ok)];
    ui.reply(Command::Runs { task: None, limit: 9 }, json!({"runs": runs}));
    snapshot(&mut ui, "runs");
    ui.keys("5");
    snapshot(&mut ui, "inbox");
}

#[test]
fn settings_and_a_sign_in() {
    let mut ui = in_chinese(settings::in_settings);
    snapshot(&mut ui, "settings");
    let prompt = crate::protocol::AuthorizationPrompt {
        service: crate::domain::Service::Notion,
        url: "https://api.notion.com/v1/oauth/authorize?owner=user&response_type=code&state=abc".parse().unwrap(),
        redirect: "http://localhost:19989/callback".parse().unwrap(),
        is_listening: true,
    };
    ui.0.update(Input::Event(Event::Authorize(Box::new(prompt))));
    snapshot(&mut ui, "sign_in");
    assert_eq!(ui.command("\x1b"), Command::CancelAuthorization);
}
