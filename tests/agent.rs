//! The agent with tools, from the chat and from `errand do`.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn last_output(request: &Value) -> String {
    let messages = request["messages"].as_array().unwrap();
    messages.iter().rfind(|message| message["role"] == "tool").unwrap()["content"].as_str().unwrap().into()
}

#[test]
fn the_chat_reads_pipes_edits_and_undoes_with_one_call_denied() {
    let sorted = pipe(&[("sort", json!({"path": "list.txt"})), ("uniq", json!({"count": true}))]);
    let edit = json!({"path": "list.txt", "edits": [{"old_text": "eggs", "new_text": "flour"}]});
    let model = ScriptedModel::new(&[
        step("Reading the list.", &[("cat", json!({"path": "list.txt"})), ("pipe", sorted)]),
        step("Tidying up.", &[("edit_file", edit), ("delete_file", json!({"path": "old.txt"}))]),
        json!("The list has **flour** now."),
        step("Taking it back.", &[("undo", json!({}))]),
        json!("It is as it was."),
    ]);
    let errand = model.errand();
    let (list, old) = (errand.file("w/list.txt", "milk\neggs\nmilk\n"), errand.file("w/old.txt", "old"));
    let terminal = Terminal::open(&errand, "");
    let send = |line: &str| terminal.write(line).press(&["Enter"]);
    terminal.expect("Request");
    send(&format!("/workspace {}", errand.path("w"))).expect("The workspace is");
    send("swap the eggs for flour").expect("Allow these 2 calls?").expect("+flour").expect(r#"delete file "old.txt""#);
    assert_has(fs::read_to_string(&list).unwrap(), "eggs");
    terminal.write("1").press(&["Enter"]).expect("The list has flour now.").expect("⊘ delete file");
    assert_eq!([&list, &old].map(|file| fs::read_to_string(file).unwrap()), ["milk\nflour\nmilk\n", "old"]);
    let requests = model.requests("agent");
    assert_has(last_output(&requests[1]), "2 milk");
    assert_eq!(last_output(&requests[2]), "The user denied this call.");

    send("/history")
        .expect("1.2 pipe")
        .write("1.2")
        .press(&["Enter"])
        .expect("1 eggs")
        .press(&["Escape"])
        .expect("Tab next pane");
    send("undo that").expect("Allow this call?").expect("Restore").press(&["y", "Enter"]).expect("It is as it was.");
    assert_eq!(fs::read_to_string(&list).unwrap(), "milk\neggs\nmilk\n");
    assert_has(said_in(&model.requests("agent")[3]), "swap the eggs for flour\nThe list has **flour** now.\nundo that");
    send("/files").expect("old.txt");
    errand.file("w/from-outside.txt", "");
    terminal.expect("from-outside.txt");
}

#[test]
fn a_big_output_is_paged_and_a_wrong_call_is_told_why() {
    let model = ScriptedModel::new(&[
        step("", &[("cat", json!({"path": "big.log"}))]),
        step("", &[("read_output", json!({"handle": "1.1", "pattern": "entry 4321$"}))]),
        step(
            "",
            &[
                ("head", json!({"path": "big.log", "lines": "3"})),
                ("rm", json!({})),
                ("sort", json!({"path": "big.log"})),
            ],
        ),
        json!("Found it."),
    ]);
    let errand = model.errand().configured("tools.sort = 'never'");
    let log: String = (0..5000).map(|number| format!("entry {number}\n")).collect();
    errand.file("w/big.log", &log);
    let job = errand.json(&["do", "find entry 4321", "--workspace", "w"]);
    assert_eq!((&job["status"], &job["answer"], &job["tokens"]), (&json!("ok"), &json!("Found it."), &json!(4400)));
    let requests = model.requests("agent");
    let summary = last_output(&requests[1]);
    assert!(summary.len() < 2048 && summary.contains("5000 lines") && summary.contains("\"1.1\""), "{summary}");
    assert_has(last_output(&requests[2]), ": entry 4321\n");
    for why in ["in lines, want integer", "no tool \"rm\"", "sort is set to never"] {
        assert_has(said_in(&requests[3]), why);
    }
    assert_eq!(
        ["uniq", "sort", "open_file"].map(|name| offered(&requests[0]).contains(&name.into())),
        [true, false, false]
    );
    assert_eq!(errand.json(&["jobs", job["id"].as_str().unwrap()])["history"][0]["calls"][0]["output"], log);
}

#[test]
fn unattended_a_question_waits_notifies_and_outlives_the_daemon() {
    let writing = step(
        "",
        &[
            ("write_file", json!({"path": "a.txt", "content": "private words"})),
            ("cp", json!({"path": "a.txt", "to": "b.txt"})),
        ],
    );
    let model = ScriptedModel::answering(move |_, request| {
        if request["messages"].as_array().unwrap().len() < 3 { writing.clone() } else { json!("Written.") }
    });
    let errand = model.errand();
    fs::create_dir(errand.path("w")).unwrap();
    assert_has(errand.fails(3, &["do", "write it", "--workspace", "w"]), "--yes");
    let job = errand.json(&["do", "write it", "--workspace", "w", "--detach"]);
    let told = errand.during_job("the notification", || errand.json(&["inbox"]).get(0).cloned());
    assert_eq!(told["kind"], "question");
    assert_lacks(&told, "private words");
    errand.shell(&format!("kill -9 {}", errand.json(&["daemon", "status"])["pid"]));
    let question = errand.job_question();
    let id = question["id"].as_str().unwrap();
    assert_eq!((errand.feed(&["answer", id], "perhaps").code, errand.shell("ls w")), (2, String::new()));
    assert_eq!(errand.feed(&["answer", id], "always").code, 0);
    errand.during_job("the end", || (errand.json(&["inbox"])[0]["kind"] == "done").then_some(()));
    assert_eq!(errand.json(&["jobs", job["id"].as_str().unwrap()])["answer"], "Written.");
    assert_eq!(errand.shell("cat w/b.txt; rm w/*"), "private words");
    errand.ok(&["do", "write it", "--workspace", "w"]);
}

#[test]
fn a_client_that_only_follows_alerts_is_told_of_a_jobs_end() {
    let model = ScriptedModel::new(&[json!("Nothing to do.")]);
    let errand = model.errand();
    let mut follower = Program::of(&errand, &["inbox", "--follow", "--relayed"]);
    follower.first_line();
    errand.job_when_over(&errand.json(&["do", "tidy up", "--detach"]));
    assert_eq!(errand.json(&["inbox"])[0]["kind"], "done");
}

#[test]
fn a_job_is_begun_once_however_many_clients_come_meanwhile() {
    let model = ScriptedModel::new(&[json!("Nothing to do.")]);
    let errand = model.errand();
    errand.ok(&["ls"]);
    let clients: Vec<_> = (0..12).map(|_| errand.spawn(&["do", "tidy up", "--detach", "--json"])).collect();
    for client in clients {
        errand.job_when_over(&serde_json::from_slice(&client.finish().stdout).unwrap());
    }
    assert_eq!(model.requests("agent").len(), 12);
}

#[test]
fn skills_are_listed_loaded_called_and_written() {
    let skill =
        json!({"name": "shelve", "description": "Use when: shelving", "instructions": "Shelve $ARGUMENTS by colour."});
    let model = ScriptedModel::new(&[
        step(
            "",
            &[
                ("load_skill", json!({"name": "invoices", "arguments": "May"})),
                ("load_skill", json!({"name": "invoices", "file": "rates.md"})),
                ("write_skill", skill),
            ],
        ),
        json!("Done."),
    ]);
    let errand = model.errand();
    errand.file(
        "w/.claude/skills/any/SKILL.md",
        "\u{feff}---\r\nname: invoices\r\ndescription: Filing invoices\r\n---\r\nFile those of $ARGUMENTS.\r\n",
    );
    errand.file("w/.claude/skills/any/rates.md", "VAT is 25");
    errand.file("w/.skills/broken/SKILL.md", "No front matter");
    errand.file("home/skills/own/SKILL.md", "---\ndescription: Mine everywhere\n---\nBe brief.");
    errand.ok(&["do", "file May", "--workspace", "w", "--yes"]);
    let requests = model.requests("agent");
    assert_has(said_in(&requests[0]), "- invoices: Filing invoices\n");
    assert_has(said_in(&requests[0]), "- own: Mine everywhere\n");
    assert_lacks(said_in(&requests[0]), "File those");
    assert_has(said_in(&requests[1]), "File those of May.\n\nVAT is 25");
    assert_has(errand.ok(&["skills", "--workspace", "w"]), "Broken: it must begin with");
    assert_has(errand.tool_error("load_skill", json!({"name": "own", "file": "../../config.toml"})), "outside");

    let terminal = Terminal::open(&errand, "");
    terminal
        .expect("Done.")
        .write("/she")
        .expect("> /shelve ")
        .expect("Use when: shelving")
        .press(&["Tab"])
        .write("the books")
        .press(&["Enter"]);
    assert_has(
        said_in(&errand.during_job("the request", || model.requests("agent").get(2).cloned())),
        "Shelve the books by colour.",
    );
}

#[test]
fn making_and_revising_a_task_are_tools() {
    let site = Site::new("<h1>Tea</h1><p>Open</p>");
    let model = ScriptedModel::new(&[
        step("", &[("make_task", json!({"request": "read the heading", "url": site.elsewhere("/")}))]),
        step("", &[("make_task", json!({"request": "read the heading", "url": site.url("/")}))]),
        script_answer("return page.textContent('h1')", &[]),
        json!("Here is the task."),
        step(
            "",
            &[("list_tasks", json!({})), ("revise_task", json!({"task": "chore", "change": "read the paragraph"}))],
        ),
        script_answer("return page.textContent('p')", &[]),
        json!("Changed."),
    ]);
    let (errand, goal) = (model.errand(), format!("I want a task for the heading of {}", site.url("/")));
    assert_has(errand.fails(3, &["do", &goal, "--yes"]), "localhost");
    assert!(site.hits("/").is_empty());
    let terminal = Terminal::open(&errand, "");
    terminal
        .expect("Stopped.")
        .write(&goal)
        .press(&["Enter"])
        .expect("Save it with")
        .press(&["C-y"])
        .expect("Saved chore");
    assert_eq!(errand.run("chore")["result"], "Tea");
    errand.ok(&["do", "have my task read the paragraph", "--yes"]);
    assert_eq!(errand.run("chore")["result"], "Open");
}

#[test]
fn words_head_off_calls_and_a_failure_holds_back_what_changes() {
    let edit =
        |old: &str| ("edit_file", json!({"path": "a", "edits": [{"old_text": old, "new_text": old.to_uppercase()}]}));
    let model = ScriptedModel::new(&[
        step(
            "",
            &[
                ("cp", json!({"path": "a", "to": "b"})),
                ("delete_file", json!({"path": "a"})),
                ("wc", json!({"path": "a"})),
            ],
        ),
        step("", &[edit("one"), edit("two")]),
        step("", &[("delete_file", json!({"path": "b"}))]),
        step("", &[("list_tasks", json!({}))]),
        json!("Carrying on."),
    ]);
    let errand = model.errand().configured("[tools]\nlist_tasks = 'ask'\npage_goto = 'never'");
    let [a, b] = [errand.file("w/a", "one\ntwo\n"), errand.file("w/b", "b")];
    let terminal = Terminal::open(&errand, "");
    let send = |line: &str| terminal.write(line).press(&["Enter"]);
    terminal.expect("Request");
    send(&format!("/workspace {}", errand.path("w"))).expect("The workspace is");
    send("tidy up as --verbose would").expect("Allow these 2 calls?").expect("For \"tidy up");
    send("y").expect("Delete \"b\"");
    send("Actually, you must keep b").expect("list tasks").expect("Allow this call?");
    errand.ok(&["jobs", errand.json(&["jobs"])[0]["id"].as_str().unwrap(), "--stop"]);
    terminal.expect("Stopped.");
    send("continue").expect("Carrying on.");
    assert_eq!([a, b].map(|file| fs::read_to_string(file).unwrap()), ["ONE\nTWO\n", "b"]);
    let requests = model.requests("agent");
    assert!(!offered(&requests[0]).contains(&"page_goto".into()));
    for part in
        ["Actually, you must keep b", "1.2 delete_file {\"path\":\"a\"} (denied)", "1.3 wc {\"path\":\"a\"} (ok)"]
    {
        assert_has(said_in(&requests[4]), part);
    }
}
