//! Tasks and the daemon, from the command line.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::*;

#[test]
fn a_task_runs_on_its_schedule_and_outlives_the_daemon() {
    let (errand, site) = (Errand::new(), Site::new("<p>open</p>"));
    errand.add("door", &site, "return {door: await page.textContent('p')}", &["--every", "1s"]);
    let latest = || errand.json(&["show", "door"])["last_run"].take();
    eventually("a scheduled run", || (latest()["status"] == "ok").then_some(()));
    assert_eq!((&latest()["trigger"], errand.json(&["inbox"])), (&json!("schedule"), json!([])));

    errand.ok(&["daemon", "stop"]);
    assert_eq!(errand.json(&["daemon", "status"])["running"], false);
    site.page("/", "<p>shut</p>");
    let entry = eventually("the change", || {
        errand.json(&["inbox"]).get(0).filter(|entry| entry["undelivered"].is_string()).cloned()
    });
    assert_eq!((&entry["kind"], &entry["body"]), (&json!("change"), &json!("door open → shut")));
    assert_has(&entry["undelivered"], "errand inbox");

    assert_eq!(errand.json(&["disable", "door"])["next_run"], json!(null));
    assert!(errand.json(&["enable", "door"])["next_run"].is_string());
    assert_has(errand.fails(3, &["rm", "door"]), "--yes");
    errand.ok(&["rm", "door", "--yes"]);
    assert_eq!((errand.json(&["ls"]), errand.json(&["runs"])), (json!([]), json!([])));
}

#[test]
fn a_failed_run_keeps_no_state_and_sends_no_messages() {
    let (errand, site) = (Errand::new(), Site::new(""));
    let script =
        "context.state.count = (context.state.count ?? 0) + 1; context.notify(`number ${context.state.count}`);
        if (await page.title()) throw new Error('broken');";
    errand.add("count", &site, script, &[]);
    let told = |html: &str| {
        site.page("/", html);
        let run = errand.json(&["run", "count"]);
        run["notifications"]
            .as_array()
            .unwrap()
            .iter()
            .map(|each| format!("{} {}", each["kind"], each["body"]).replace('"', ""))
            .collect::<Vec<_>>()
    };
    assert_eq!(told(""), ["message number 1"]);
    assert_eq!(told("<title>x</title>"), ["failure It failed, and you will hear when it works again. line 4: broken"]);
    assert_eq!(told("<title>x</title>"), [""; 0]);
    assert_eq!(told(""), ["recovery Working again.", "message number 2"]);
    let statuses: Vec<_> =
        errand.json(&["runs", "count"]).as_array().unwrap().iter().map(|run| run["status"].clone()).collect();
    assert_eq!(statuses, ["ok", "failed", "failed", "ok"]);
}

#[test]
fn clients_share_one_daemon_and_a_task_never_overlaps_itself() {
    let (errand, site) = (Errand::new(), Site::new(""));
    errand.add("count", &site, "return context.state.count = (context.state.count ?? 0) + 1", &[]);
    assert_has(errand.fails(2, &["config", "ui.theme", "mauve"]), "There is no theme mauve");
    errand.ok(&["config", "ui.theme", "auto"]);
    errand.ok(&["config", "limits.runs_kept", "4"]);
    assert_eq!(errand.ok(&["config", "limits.runs_kept"]), "4\n");
    errand.ok(&["daemon", "stop"]);
    let clients: Vec<_> = (0..4).map(|_| errand.spawn(&["run", "count"])).collect();
    let mut counts: Vec<_> = clients.into_iter().map(|client| client.finish().stdout).collect();
    counts.sort();
    assert_eq!(counts, [b"1\n", b"2\n", b"3\n", b"4\n"]);
    errand.ok(&["run", "count"]);
    assert_eq!(errand.json(&["runs"]).as_array().unwrap().len(), 4);
}

#[test]
fn a_question_waits_for_any_client_and_the_log_can_be_followed() {
    let (errand, site) = (Errand::new(), Site::new(""));
    errand.add("bank", &site, "console.log('got', await context.ask('The code?'))", &[]);
    let running = errand.spawn(&["run", "bank"]);
    eventually("the question", || errand.ok(&["inbox"]).contains("The code?").then_some(()));
    assert_eq!(errand.json(&["answer"])[0]["text"], "The code?");
    let following = errand.spawn(&["logs", "-f", "bank"]);
    assert_eq!(errand.feed(&["answer", "bank"], "4711\n").code, 0);
    assert_has(String::from_utf8(running.finish().stderr).unwrap(), "console: got 4711");
    let log = String::from_utf8(following.finish().stdout).unwrap();
    assert_eq!(log, errand.ok(&["logs", "bank"]));
    assert_eq!(log.lines().count(), 4);
    assert_has(&log, "fetched in the browser, as the script asks questions");
}

#[test]
fn the_clock_stops_while_a_question_is_open() {
    let (errand, site) = (Errand::new(), Site::new("<title>Here</title>"));
    errand.result(&site, "", &[]);
    errand.ok(&["config", "limits.run_seconds", "3"]);
    let script = errand.file("asks.js", "async function run(page, context) { setTimeout(() => console.log('past the limit'), 3500); return context.ask('Well?') }");
    errand.ok(&["add", "asks", "--script", &script, "--url", &site.url("/")]);
    let running = errand.spawn(&["run", "asks"]);
    eventually("the limit to pass", || errand.call(&["logs", "asks"]).out.contains("past the limit").then_some(()));
    errand.feed(&["answer"], "fine");
    assert_eq!(running.finish().stdout, b"fine\n");
}

#[test]
fn an_edit_is_checked_and_a_refused_one_is_kept() {
    let (errand, site) = (Errand::new().with("EDITOR", "perl -pi -e 's/2/eval(2)/; s/1/2/'"), Site::new(""));
    errand.add("sum", &site, "return 1", &[]);
    assert_eq!(errand.json(&["edit", "sum"])["version"], 2);
    assert_has(errand.fails(3, &["edit", "sum"]), "refused-edit.js");
    assert_has(std::fs::read_to_string(errand.path("home/refused-edit.js")).unwrap(), "eval(2)");
    assert_eq!(errand.ok(&["run", "sum"]), "2\n");
}

#[test]
fn bad_input_gets_its_exit_code_and_the_next_step() {
    let (errand, site) = (Errand::new(), Site::new(""));
    errand.add("kettle", &site, "", &[]);
    let (script, url, down) = (errand.script(""), site.url("/"), format!("127.0.0.1:{}", free_port()));
    let add = |more: &[&'static str]| [&["add", "other", "--script", &script, "--url", &url][..], more].concat();
    for (code, arguments, advice) in [
        (2, vec!["run", "ketle"], "Did you mean kettle?"),
        (2, vec!["show", ""], "errand ls"),
        (2, vec!["add", "kettle", "--script", &script, "--url", &url], "already a task"),
        (2, vec!["add", "../up", "--script", &script, "--url", &url], "cannot be a name"),
        (2, add(&["--every", "often"]), "15m"),
        (2, add(&["--cron", "0 9 * * *", "--tz", "Mars/Base"]), "Europe/Oslo"),
        (2, add(&["--secret", "none"]), "errand secret set"),
        (2, vec!["exec", "missing.js", "--url", &url], "Check the path"),
        (2, vec!["frobnicate"], "--help"),
        (2, vec![], "needs a terminal"),
        (1, vec!["exec", &script, "--url", &down], "may be down"),
    ] {
        assert_has(errand.fails(code, &arguments), advice);
        assert_has(&errand.json(&arguments)["error"]["message"], advice);
    }
    assert_eq!(errand.json(&["ls"]).as_array().unwrap().len(), 1);

    errand.file("home/config.toml", "\nbrowsr = 1");
    assert_has(errand.fails(2, &["check", &script]), "line 2: unknown field `browsr`");
    let under_a_file = Errand::new().with("ERRAND_HOME", &format!("{script}/home"));
    assert_has(under_a_file.fails(1, &["ls"]), "set ERRAND_HOME");
}

#[test]
fn a_newer_store_is_refused_by_name_and_left_whole() {
    let (errand, site) = (Errand::new(), Site::new(""));
    errand.add("kept", &site, "", &[]);
    errand.ok(&["daemon", "stop"]);
    errand.file("home/format", "7\n");
    assert_has(errand.fails(1, &["ls"]), "format 7");
    errand.file("home/format", "1\n");
    assert_has(errand.ok(&["ls"]), "kept");
}

#[test]
fn the_home_is_private_however_long_its_path() {
    let errand = Errand::new();
    let home = errand.path(&"long/".repeat(30));
    let errand = errand.with("ERRAND_HOME", &home);
    errand.set_secret("pin", "a.test", "1234");
    let mode = |name: &str| std::fs::metadata(format!("{home}{name}")).unwrap().permissions().mode() & 0o777;
    assert_eq!(["", "vault.key", "vault.json"].map(mode), [0o700, 0o600, 0o600]);
}

#[test]
fn a_pages_escape_codes_never_reach_the_terminal() {
    let (errand, site) = (Errand::new(), Site::new("<p>a\x1b]0;title\x07\u{9b}2J</p>"));
    errand.add(
        "loud",
        &site,
        "const text = await page.textContent('p'); console.log(text); await context.notify(text); return text",
        &[],
    );
    for arguments in [
        &["run", "loud"][..],
        &["run", "loud", "--json"],
        &["ls"],
        &["show", "loud"],
        &["runs"],
        &["logs"],
        &["inbox"],
        &["outline", &site.url("/")],
    ] {
        let said = errand.call(arguments);
        assert_has(&said.out, "]0;title");
        assert!(!(said.out + &said.err).contains(['\x1b', '\x07', '\u{9b}']), "{arguments:?}");
    }
}
