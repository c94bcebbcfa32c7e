use super::*;
use crate::{
    domain::Grant,
    tui::{app::Subject, commands::Action},
};

pub fn proposal() -> Value {
    json!({
        "id": id(1), "name": "kettle", "request": "", "url": "https://shop.example/kettle", "source": SOURCE,
        "author": {"kind": "model", "name": "gpt-6.2-sol"}, "abilities": {"actions": ["click"]}, "grants": {}, "asked": [],
        "schedule": {"kind": "every", "seconds": 3600}, "upcoming": "Mon 1 Mar 10:00, Mon 1 Mar 11:00, Mon 1 Mar 12:00", "options": {},
        "habits": {}, "choices": [], "reviews": [], "notes": [], "tokens": 0, "trial": {"status": "waiting", "reason": "it acts on the site for real"},
    })
}

#[test]
fn a_plain_yes_saves_a_proposal_and_more_words_revise_it() {
    for (words, saves) in [("Yes\n", true), ("yes but hourly\n", false)] {
        let mut ui = Ui::new();
        let propose = ui.command("watch the price of shop.example/kettle\n");
        ui.reply(propose, json!({"proposal": proposal()}));
        assert_eq!(ui.command(words) == Command::Accept { proposal: 1.into() }, saves);
    }
}

#[test]
fn a_request_becomes_a_proposal() {
    let mut ui = Ui::new();
    ui.snapshot("chat_empty");
    let propose = ui.command("watch the price^jof shop.example/kettle --allow cdn.example --tag home --until-alert\n");
    let Command::Chat(brief) = &propose else { panic!() };
    assert_eq!(
        (brief.request.as_str(), brief.grants.flags()),
        ("watch the price\nof shop.example/kettle", vec!["--allow cdn.example".into()])
    );
    assert!(brief.task_options.until_alert && brief.task_options.tags.len() == 1);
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

fn job(status: &str) -> Value {
    json!({
        "id": id(7), "conversation": id(1_803_891_600_000), "goal": "tidy the list", "title": "tidy the list", "grants": {}, "options": {}, "zone": "UTC",
        "status": status, "answer": "", "steps": 2, "tokens": 5200, "cost_usd": 0.0031, "started_at": NOW,
    })
}

#[test]
fn a_job_shows_its_steps_and_asks_once_for_several_calls() {
    let mut ui = Ui::new();
    ui.0.chat.talks[0].conversation.workspace = Some("/home/me/shop".into());
    let chat = ui.command("tidy the list\n");
    ui.reply(chat, json!({"job": job("running")}));
    let file = |path, depth, size: Option<u64>| json!({"path": path, "depth": depth, "size": size, "modified": NOW});
    for size in [5, 9] {
        let files = [file("list.txt", 1, Some(size)), file("old", 1, None), file("old/a.csv", 2, Some(1))];
        let view = json!({"workspace": "/home/me/shop", "digest": size.to_string(), "files": files, "is_cut": false});
        ui.reply(Command::Files { workspace: "/home/me/shop".into(), seen: String::new() }, json!({"files": view}));
    }
    let call = |tool, path, state, output| json!({"id": "", "tool": tool, "args": {"path": path}, "state": state, "output": output});
    let calls = [
        call("cat", "list.txt", "ok", "milk\neggs\x1b[2J"),
        call("cat", "x", "failed", "It is not there."),
        call("wc", "list.txt", "running", ""),
    ];
    let step =
        json!({"number": 1, "at": NOW, "heard": [], "thought": "Reading the list.", "calls": calls, "signatures": []});
    let remark = json!({"at": "2027-03-01T09:00:01Z", "said": {"step": [id(7), step]}});
    ui.event(json!({"remark": {"conversation": job("")["conversation"], "remark": remark}}));
    ui.snapshot("chat_job");
    assert_eq!(ui.command("be quick\n"), Command::SteerJob { job: 7.into(), words: "be quick".into() });

    let pending = |tool, preview| json!({"tool": tool, "args": {"path": "list.txt"}, "preview": preview});
    let calls = [
        pending("edit_file", "@@ -1,2 +1,2 @@\n milk\n-eggs\n+flour\n"),
        pending("delete_file", "Delete \"list.txt\".\n"),
    ];
    let question = json!({"id": id(9), "job": id(7), "conversation": job("")["conversation"], "text": "Allow these 2 calls?", "calls": calls});
    ui.keys("y");
    ui.event(json!({"questions": [question]}));
    assert!(ui.0.dialog.is_none(), "a key meant for the editor must not answer it");
    ui.keys("^u");
    assert_eq!(ui.command("Always ask\n"), Command::SteerJob { job: 7.into(), words: "Always ask".into() });
    ui.keys("^r");
    ui.snapshot("approval");
    assert_eq!(ui.command("1\n"), Command::Answer { question: 9.into(), text: "1".to_owned().into() });
    assert_eq!(ui.command("\x1b"), Command::StopJob { job: 7.into() });
    ui.keys("/workspace\n");
    ui.snapshot("workspaces");
}

#[test]
fn the_cockpit_shows_each_agent_and_who_needs_a_person() {
    let mut ui = Ui::new();
    let node = |name, after: &[&str], state, job: Option<u64>| json!({"id": name, "title": format!("Shop {name}"), "goal": "Find the price", "dependsOn": after, "step": 1, "state": state, "job": job.map(id)});
    let mut whole = job("running");
    whole["nodes"] = json!([
        node("a", &[], "failed", Some(8)),
        node("b", &[], "running", Some(9)),
        node("c", &["a", "b"], "skipped", None)
    ]);
    whole["all_sites"] = json!(true);
    ui.event(json!({"job": whole}));
    for (number, status) in [(8, "failed"), (9, "waiting")] {
        let mut part = job(status);
        (part["id"], part["parent"], part["page"]) =
            (json!(id(number)), json!(id(7)), json!("https://shop.example/kettle"));
        ui.event(json!({"job": part}));
    }
    ui.snapshot("cockpit");
    assert_eq!(
        ui.command("/agents\nb\ntake\n"),
        Command::ControlJob { job: 9.into(), control: crate::domain::JobControl::TakeOver }
    );
    whole["status"] = json!("failed");
    ui.event(json!({"job": whole}));
    assert_eq!(ui.command("/agents a\nretry\n"), Command::RetryNode { job: 7.into(), node: "a".into() });
}
