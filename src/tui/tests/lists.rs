use super::*;
use crate::{domain::Grant, tui::app::Subject};

pub fn tasks() -> [Value; 3] {
    let mut blocked = run(2, "wiki", RunStatus::Blocked);
    blocked.fail(Fault::needs(
        Grant::Path("/login".into()),
        "Blocked https://shop.example/login: it is a sensitive page.",
    ));
    let (mut kettle, mut loans) =
        (task(1, "kettle", &run(1, "kettle", RunStatus::Ok)), task(3, "loans", &run(3, "loans", RunStatus::Failed)));
    (kettle["trend"], kettle["habits"], loans["has_repair"]) =
        (json!([24.5, 22, 23, 19.99]), json!({"tags": ["home"]}), json!(true));
    [kettle, loans, task(2, "wiki", &blocked)]
}

pub fn in_tasks() -> Ui {
    let mut ui = Ui::new();
    ui.reply(Command::Tasks, json!({"tasks": tasks()}));
    ui.keys("\t3");
    ui.reply(Command::Show { task: "kettle".into() }, json!({"task": detail(tasks()[0].clone())}));
    ui
}

#[test]
fn empty_panes_say_what_to_do() {
    let mut ui = Ui::new();
    ui.reply(Command::Tasks, json!({"tasks": []}));
    for pane in ["page", "tasks", "runs", "inbox"] {
        ui.keys("\t");
        ui.snapshot(&format!("{pane}_empty"));
    }
}

#[test]
fn tasks_show_their_health_and_their_numbers() {
    let mut ui = in_tasks();
    let points: Vec<_> = (1..)
        .zip([24.5, 22.0, 23.0, 19.99])
        .map(|(hour, value)| json!({"at": format!("2027-03-01T0{hour}:00:00Z"), "value": value}))
        .collect();
    ui.reply(Command::Points { task: "kettle".into(), limit: 1 }, json!({"points": points}));
    ui.snapshot("tasks");
    ui.keys("o\t\t^usometimes");
    ui.snapshot("task_options");
    ui.keys("^uevery weekday at nine");
    assert!(ui.screen().contains("Next: Tue 2 Mar 09:00, Wed 3 Mar 09:00, Thu 4 Mar 09:00"));
    ui.keys("\x1bGa");
    ui.snapshot("grant");
    assert!(
        matches!(ui.command("y"), Command::Change { task, change } if task == "wiki" && change.grant.paths.contains("/login"))
    );
}

#[test]
fn many_tasks_fill_the_screen_and_fold_into_groups() {
    let many = (1..=40).map(|number| {
        let mut view = task(number, &format!("council-planning-notices-{number:02}"), &run(number, "a", RunStatus::Ok));
        view["habits"] = json!({"tags": [if number % 4 == 0 { "shops" } else { "town" }]});
        view["last_change"] = json!({"at": "2027-03-01T07:00:00Z", "summary": "new: A bridge at Mill Lane"});
        view
    });
    let mut ui = Ui::new();
    ui.reply(Command::Tasks, json!({"tasks": many.collect::<Vec<_>>()}));
    ui.keys("\t3");
    assert!(ui.screen().contains("council-planning-notices-15"));
    ui.keys("#\n");
    ui.snapshot("tasks_grouped");
    assert_eq!(ui.commands("r").len(), 10);
}

#[test]
fn a_diff_stands_side_by_side_where_there_is_room() {
    use crate::domain::diff::{DiffLine, LineKind};
    let mut ui = in_tasks();
    ui.0.show_changes("kettle".into(), None);
    let kept = |run, at| json!({"run": id(run), "at": at, "changes": ["a"], "change_count": 1, "has_alerted": true});
    let kept = [kept(8, "2027-03-01T08:00:00Z"), kept(7, "2027-02-26T08:00:00Z")];
    let lines = [
        DiffLine::whole(LineKind::Note, "12 unchanged lines".into()),
        DiffLine::whole(LineKind::Same, "Opening hours".into()),
        DiffLine::changed(
            "We open at nine on weekdays, and an hour later on \x1b[31mSaturdays",
            "We open at ten on weekdays",
        ),
        DiffLine::whole(LineKind::Added, "Closed on 1 May".into()),
        DiffLine { ignored: true, ..DiffLine::changed("41 views", "42 views") },
    ];
    let view = json!({
        "task": "kettle", "from": kept[1], "to": kept[0], "lines": lines, "kept": kept, "ignore_option": "ignore", "silenced": [],
    });
    ui.reply(Command::Changes { task: "kettle".into(), query: Default::default() }, json!({"changes": view}));
    ui.keys("j");
    ui.snapshot("changes");
    assert!(matches!(ui.command("h"), Command::Changes { query, .. } if query.to == Some(7.into())));
}

#[test]
fn tasks_are_filtered_sorted_and_acted_on_together() {
    let mut ui = in_tasks();
    ui.keys("/#home");
    ui.snapshot("tasks_filter");
    assert_eq!(ui.commands("\nr"), [Command::Run { task: "kettle".into(), inputs: Default::default() }]);
    ui.keys("\x1bssg  ");
    ui.snapshot("tasks_marked");
    assert_eq!(ui.commands("+work\n").len(), 2);
    let trash = ui.command("d");
    assert_eq!(trash, Command::Trash { tasks: vec![3.into(), 2.into()] });
    ui.reply(trash, json!({"done": null}));
    assert_eq!(ui.command("u"), Command::Restore { tasks: vec![3.into(), 2.into()] });
}

#[test]
fn versions_state_and_an_import_have_their_dialogs() {
    let mut ui = in_tasks();
    let (versions, mut mended) = (ui.command("v"), version(2));
    (mended["note"], mended["diff"]) = (
        json!("mended: .cost is now .price"),
        json!(crate::domain::text::diff(&SOURCE.replace(".price", ".cost"), SOURCE)),
    );
    ui.reply(versions, json!({"versions": [mended, version(1)]}));
    ui.snapshot("versions");
    assert_eq!(ui.command("↓\n"), Command::RollBack { task: "kettle".into(), to: Some(1) });
    let state = ui.command("S");
    ui.reply(state, json!({"states": [{"inputs": {"city": "Oslo"}, "state": {"lowest": 19.99}, "baseline": 24.5}]}));
    ui.snapshot("state");
    let report =
        json!({"imported": [tasks()[0]], "skipped": ["wiki"], "notes": ["kettle: trigger_text did not carry over"]});
    ui.reply(Command::Import { text: String::new(), url: None }, json!({"import": report}));
    ui.snapshot("import");
}

#[test]
fn a_refused_edit_is_not_lost() {
    let (mut ui, subject) = (in_tasks(), Subject::Task("kettle".parse().unwrap()));
    assert_eq!(ui.keys("e"), [Effect::Edit(subject.clone(), SOURCE.into())]);
    let Some(Effect::Request(save)) = ui.0.update(Input::Edited(subject.clone(), Ok("eval".into()))).pop() else {
        panic!()
    };
    ui.refuse(*save, Fault::script("refused"));
    assert_eq!(ui.keys("e"), [Effect::Edit(subject, "eval".into())]);
}

#[test]
fn a_long_log_follows_pauses_and_is_searched() {
    let mut ui = Ui::new();
    ui.keys("\t4");
    let changed = Run {
        changed: true,
        changes: vec!["price 24.5 → 19.99".into(), "tags new: sale".into()],
        ..run(1, "kettle", RunStatus::Ok)
    };
    ui.reply(Command::Runs { task: None, limit: 9 }, json!({"runs": [run(2, "kettle", RunStatus::Running), changed]}));
    let log = |ui: &mut Ui, indexes: std::ops::Range<u32>| {
        let lines: Vec<_> = indexes
            .map(|index| json!({"index": index, "ms": index + index / 99_998 * 700, "text": format!("step {index}")}))
            .collect();
        ui.event(json!({"log": {"run": id(2), "lines": lines}}))
    };
    assert_eq!(log(&mut ui, 0..100_000), []);
    assert_eq!(
        log(&mut ui, 100_005..100_006),
        [Effect::Request(Box::new(Command::Log { run: 2.into(), from: 100_000 }))]
    );
    ui.snapshot("runs");
    ui.keys(" ");
    log(&mut ui, 100_000..100_050);
    assert!(ui.screen().contains("paused, line 100000 of 100050"));
    ui.keys("\n/STEP 5432\nn");
    ui.snapshot("runs_search");
    assert_eq!(ui.command("c"), Command::Cancel { run: 2.into() });
    ui.keys("\x1b\x1bjl");
    ui.snapshot("runs_result");
    ui.keys("l");
    ui.snapshot("runs_no_picture");
}

#[test]
fn the_inbox_has_all_that_waits_and_counts_what_is_unread() {
    let mut ui = in_tasks();
    let entry = json!({"id": id(1), "at": NOW, "run": id(1), "kind": "change", "title": "kettle", "body": "price 24.5 → 19.99", "read": false});
    ui.event(json!({"questions": [{"id": id(7), "run": id(1), "task": "bank", "text": "The code from your phone?"}]}));
    ui.event(json!({"notified": entry}));
    ui.snapshot("toast");
    assert_eq!(ui.command("5"), Command::Inbox { mark_read: true });
    ui.snapshot("inbox");
    ui.keys("\n123");
    ui.snapshot("question");
    let (show, mut loans) = (ui.command("\x1bj\n"), detail(tasks()[1].clone()));
    loans["repair"] = json!({"script": version(2), "asked": [{"host": "pay.example"}], "landmarks": {}});
    loans["repair"]["script"]["diff"] =
        json!("@@ -3 +3 @@\n-  await page.click('#renew');\n+  await page.click('#b7');\n");
    ui.reply(show, json!({"task": loans}));
    ui.snapshot("repair");
    assert!(matches!(ui.command("y"), Command::Approve { task, .. } if task == "loans"));
}
