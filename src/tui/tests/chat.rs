use super::*;
use crate::{
    domain::Grant,
    tui::{app::Subject, commands::Action},
};

fn proposal() -> Value {
    json!({
        "id": id(1), "name": "kettle", "request": "", "url": "https://shop.example/kettle", "source": SOURCE,
        "author": {"kind": "model", "name": "gpt-5-mini"}, "abilities": {"actions": ["click"]}, "grants": {}, "asked": [],
        "schedule": {"kind": "every", "seconds": 3600}, "upcoming": "Mon 1 Mar 10:00, Mon 1 Mar 11:00, Mon 1 Mar 12:00", "options": {},
        "habits": {}, "choices": [], "reviews": [], "notes": [], "tokens": 0, "trial": {"status": "waiting", "reason": "it acts"},
    })
}

#[test]
fn a_request_becomes_a_proposal() {
    let mut ui = Ui::new();
    ui.snapshot("chat_empty");
    let propose = ui.command("watch the price^jof shop.example/kettle --allow cdn.example --tag home --until-alert\n");
    let Command::Propose(brief) = &propose else { panic!() };
    assert_eq!(
        (brief.request.as_str(), brief.grants.flags()),
        ("watch the price\nof shop.example/kettle", vec!["--allow cdn.example".into()])
    );
    assert!(brief.habits.until_alert && brief.habits.tags.len() == 1);
    ui.event(json!({"progress": "Looking at https://shop.example/kettle"}));
    ui.event(json!({"writing": "````js\nasync function run(page, context) {\n  await page.go"}));
    ui.snapshot("chat_working");
    assert_eq!(ui.command("\x1b"), Command::Interrupt);
    ui.reply(propose, json!({"proposal": proposal()}));
    ui.snapshot("chat_proposal");
    assert_eq!(
        ui.keys("^e"),
        [Effect::Edit(Subject::Proposal(ui.0.chat.current().proposal.as_ref().unwrap().id), SOURCE.into())]
    );
    assert_eq!(ui.command("^y"), Command::Accept { proposal: 1.into() });
}

#[test]
fn a_request_that_fails_comes_back_to_the_editor() {
    let mut ui = Ui::new();
    let propose = ui.command("watch shop.example/a\n");
    ui.refuse(
        propose,
        Fault::needs(
            Grant::Host("shop.test".parse().unwrap()),
            "Blocked https://shop.test/: shop.test is not a granted host.",
        ),
    );
    ui.snapshot("chat_blocked");
    assert!(matches!(ui.command("^g"), Command::Propose(brief) if brief.grants.flags() == ["--allow shop.test"]));
}

#[test]
fn an_answer_is_markdown_and_earlier_requests_come_back() {
    let mut ui = Ui::new();
    let ask = ui.command("/ask what does shop.example/tea cost?\n");
    let answer = "## Teas\n\n| Tea | Price | Note |\n|---|---|---|\n| 煎茶 | **$4** | Grassy, and best brewed at about seventy degrees for one short minute |\n\n\
        1. See [the list](https://shop.example/all)\n   - or `ask`\n\n> \x1b[2J\n\n```js\nconst cost = 4; // each\n```";
    ui.reply(ask, json!({"text": answer}));
    ui.keys("↑");
    ui.snapshot("chat_markdown");
    assert!(matches!(ui.command("\n"), Command::Ask { about: Err(_), .. }));
}

#[test]
fn slash_commands_and_task_names_complete() {
    let mut ui = Ui::new();
    ui.reply(Command::Tasks, json!({"tasks": [task(1, "kettle", &run(1, "kettle", RunStatus::Ok))]}));
    ui.keys("/re");
    ui.snapshot("chat_completion");
    assert!(
        matches!(ui.command("v\tk\tbelow $15\n"), Command::Propose(brief) if brief.revises.as_deref() == Some("kettle") && brief.request == "below $15")
    );
    ui.keys("/nonsense\n");
    assert!(ui.screen().contains("no command /nonsense") && ui.screen().contains("│ /nonsense"));
}

#[test]
fn an_answer_that_comes_elsewhere_is_marked_unread() {
    let mut ui = Ui::new();
    let propose = ui.command("watch the kettle at shop.example/kettle\n");
    ui.keys("/new\n");
    ui.reply(propose, json!({"proposal": proposal()}));
    ui.keys("^l");
    ui.snapshot("conversations");
    ui.keys("\n");
    assert!(!ui.0.chat.has_unread() && ui.0.offers(Action::Accept));
    ui.keys("/forget\n");
    ui.snapshot("conversation_removal");
    assert!(matches!(ui.command("y"), Command::RemoveConversation { .. }));
}

#[test]
fn several_addresses_are_approved_from_one_table() {
    let mut ui = Ui::new();
    let batch = ui.command("watch the price^jshop.example/kettle^jshop.example/gone\n");
    assert!(
        matches!(&batch, Command::ProposeMany { urls, brief } if urls.len() == 2 && brief.request == "watch the price")
    );
    let gone = json!({"url": "https://shop.example/gone", "proposal": {"Err": Fault::usage("It answered HTTP 404.")}});
    ui.reply(batch, json!({"batch": [{"url": "https://shop.example/kettle", "proposal": {"Ok": proposal()}}, gone]}));
    ui.snapshot("batch");
    assert_eq!(ui.commands("y"), [Command::Accept { proposal: 1.into() }]);
}

#[test]
fn speech_lands_in_the_editor() {
    let mut ui = Ui::new();
    assert_eq!(ui.keys("/talk\n"), [Effect::Listen]);
    ui.snapshot("listening");
    assert_eq!(ui.keys("/talk\n"), [Effect::StopListening]);
    ui.0.update(Input::Heard(Ok("Watch the price".into())));
    assert!(ui.screen().contains("│ Watch the price"));
}
