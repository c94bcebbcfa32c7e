//! Mistakes, races and crashes, after which nothing is lost or done twice.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::support::*;

const COUNT: &str = "return context.state.n = (context.state.n ?? 0) + 1";
const PAY: &str = "if (!await page.isVisible('input')) throw 'no form'; await page.fill('input', context.inputs.who); await page.click('button'); await page.waitForURL('**/pay*'); await context.notify('paid')";
const FORM: &str = "<form action=/pay><input name=who><button>Pay</button></form>";

fn length(list: Value) -> usize {
    list.as_array().unwrap().len()
}

fn signal(name: &str, pids: &[String]) {
    Command::new("kill").arg(name).args(pids).finish();
}

fn daemon_pid(errand: &Errand) -> Vec<String> {
    vec![errand.json(&["daemon", "status"])["pid"].to_string()]
}

#[test]
fn a_typo_in_the_config_keeps_the_last_good_one_and_is_told_once() {
    let good = "desktop = false\n[tags.private]\nchannels = ['phone']\n[limits]\nruns_kept = 2\n";
    let (errand, site) = (Errand::new().configured(good), Site::new(""));
    for name in ["phone", "team"] {
        site.page(&format!("/{name}"), "ok");
        errand.ok(&["channel", "add", name, "--webhook", &site.url(&format!("/{name}"))]);
    }
    errand.add("t", &site, "await context.notify('salary')", &["--tag", "private"]);
    errand.file("home/config.toml", format!("{good}paralel_runs = 2"));
    for _ in 0..3 {
        assert_has(errand.call(&["run", "t"]).err, "the last good config is in use");
        errand.ok(&["daemon", "stop"]);
    }
    assert_eq!(length(errand.json(&["runs"])), 3);
    assert_has(errand.call(&["doctor"]).out, "line 6: unknown field `paralel_runs`");
    let got = |path, text| site.hits(path).iter().filter(|hit| hit.body.contains(text)).count();
    eventually("the alerts", || (got("/phone", "salary") >= 3 && got("/team", "paralel_runs") > 0).then_some(()));
    assert_eq!((got("/team", "salary"), length(errand.json(&["inbox"]))), (0, 4));

    errand.file("home/config.toml", good);
    assert_lacks(errand.call(&["run", "t"]).err, "config");
    assert_eq!(length(errand.json(&["runs"])), 2);
}

#[test]
fn with_no_good_config_nothing_runs_and_nothing_is_deleted() {
    let (errand, site) = (Errand::new(), Site::new(""));
    errand.add("t", &site, COUNT, &[]);
    errand.ok(&["daemon", "stop"]);
    fs::remove_file(errand.path("home/last-good-config.toml")).unwrap();
    errand.file("home/config.toml", "limits.runs_kept = 'many'");
    assert_eq!(errand.run("t")["error"]["kind"], "config");
    assert_has(errand.ok(&["inbox"]), "No task can run");
}

#[test]
fn rows_that_acted_before_a_crash_are_not_repeated() {
    for victim in ["daemon", "browser"] {
        let (errand, site) = (Errand::new().configured("limits.host_gap_seconds = 0"), Site::new(FORM));
        site.in_turn("/pay", vec!["ok".into(), "ok".into(), Page::from("").slow(600_000), "ok".into()]);
        let rows = errand.file("rows.csv", "who\na\nb\nc\nd");
        errand.add("pay", &site, PAY, &["--inputs", &rows, "--every", "1d"]);
        let client = errand.spawn(&["run", "pay"]);
        eventually("the third row", || site.hits("/pay").get(2).cloned());
        signal("-9", &if victim == "daemon" { daemon_pid(&errand) } else { errand.browser_processes("") });
        client.finish();

        let task = errand.json(&["show", "pay"]);
        assert_eq!((&task["enabled"], &task["next_run"]), (&json!(false), &Value::Null), "{victim}");
        assert_eq!(task["last_run"]["rows"][1]["error"], Value::Null);
        let inbox = errand.ok(&["inbox"]);
        for part in ["pay (b)", "went through: c", "errand enable pay"] {
            assert_has(&inbox, part);
        }
        site.page("/", Page::from("down").status(503));
        errand.ok(&["set", "pay", "--manual"]);
        assert_eq!(errand.run("pay")["status"], "failed");
        site.page("/", FORM);
        let paid = || site.hits("/pay").iter().map(|hit| hit.path.replace("/pay?who=", "")).collect::<String>();
        errand.ok(&["run", "pay"]);
        let expected = if victim == "daemon" { "abccd" } else { "abcdc" };
        assert_eq!(paid(), expected);
        errand.ok(&["run", "pay"]);
        assert_eq!(paid(), format!("{expected}abcd"));
    }
}

#[test]
fn a_cut_off_run_names_every_row_in_doubt_and_cancels_what_is_queued() {
    let (errand, site) = (Errand::new().configured("limits.host_gap_seconds = 0"), Site::new(FORM));
    site.in_turn("/pay", vec!["<title>declined</title>".into(), Page::from("").slow(600_000), "ok".into()]);
    let script = format!("{PAY}; if (await page.title()) throw new Error('card declined')");
    errand.add("pay", &site, &script, &["--inputs", &errand.file("rows.csv", "who\na\nb")]);
    let first = errand.spawn(&["run", "pay"]);
    eventually("the second row", || site.hits("/pay").get(1).cloned());
    let mut second = Program::of(&errand, &["run", "pay"]);
    second.until_it_says("waiting for the task's previous run");
    signal("-9", &errand.browser_processes(""));
    first.finish();
    second.until_it_says("cancelled");
    let inbox = errand.ok(&["inbox"]);
    for part in ["card declined", "went through: a", "went through: b"] {
        assert_has(&inbox, part);
    }
    assert_eq!(site.hits("/pay").len(), 2);
}

#[test]
fn a_retry_runs_only_its_own_rows() {
    let errand = Errand::new().configured("[limits]\nhost_gap_seconds = 0\nretry_seconds = 1");
    let site = Site::new("");
    let busy = Page::from("busy").status(503);
    site.in_turn("/", vec![busy.clone(), FORM.into(), busy.header("retry-after", "1"), FORM.into()]).page("/pay", "ok");
    let rows = errand.file("rows.csv", "who\na\nb");
    errand.add("pay", &site, PAY, &["--inputs", &rows, "--cron", &soon(), "--tz", "UTC"]);
    eventually("two retries", || (errand.ended_runs("pay").len() == 3).then_some(()));
    assert_eq!(site.hits("/pay").iter().map(|hit| &hit.path).collect::<Vec<_>>(), ["/pay?who=b", "/pay?who=a"]);
}

#[test]
fn concurrent_changes_and_runs_all_count_on_any_number_of_threads() {
    let (errand, site) = (Errand::new().with("TOKIO_WORKER_THREADS", "4"), Site::new(""));
    errand.add("t", &site, COUNT, &[]);
    let clients = (0..8).flat_map(|number| {
        let name = format!("n{number}");
        [&["set", "t", "--tag", &name][..], &["set", "t", "--ignore", &name], &["run", "t"]]
            .map(|args| errand.spawn(args))
    });
    for client in clients.collect::<Vec<_>>() {
        assert!(client.finish().status.success());
    }
    let mut task = errand.json(&["show", "t"]);
    assert_eq!([length(task["habits"]["tags"].take()), length(task["habits"]["ignore"].take())], [8, 8]);
    assert_eq!((&task["state"]["n"], &task["running"]), (&json!(8), &json!(false)));
    assert_eq!(errand.ended_runs("t").iter().filter(|run| run["status"] == "ok").count(), 8);
}

#[test]
fn a_reset_outlasts_a_run_that_is_under_way() {
    let (errand, site) = (Errand::new(), Site::new(""));
    errand.add("t", &site, &format!("await context.ask('Go on?'); {COUNT}"), &[]);
    let run = |meanwhile: &[&str]| {
        let client = errand.spawn(&["run", "t"]);
        eventually("the question", || errand.json(&["answer"]).get(0).cloned());
        errand.ok(meanwhile);
        errand.feed(&["answer"], "yes");
        String::from_utf8(client.finish().stdout).unwrap()
    };
    let reset = ["state", "t", "--reset", "--yes"];
    assert_eq!([run(&reset), run(&["ls"]), run(&reset), run(&["ls"])], ["1\n", "1\n", "2\n", "1\n"]);
}

#[test]
fn a_hung_browser_is_blamed_and_replaced() {
    let (errand, site) = (Errand::new(), Site::new("<title>Fine</title>"));
    let script = "async function run(page, context) { await page.goto(context.url, {timeout: +context.inputs.ms}) }";
    let exec = |ms| errand.json(&["exec", &errand.file("go.js", script), "--url", &site.url("/"), "--input", ms]);
    assert_eq!(exec("ms=0")["status"], "ok");
    let hung = errand.browser_processes("NetworkService");
    signal("-STOP", &hung);
    assert_has(&exec("ms=1000")["error"]["message"], "The browser stopped responding");
    assert_eq!(exec("ms=0")["status"], "ok");
    eventually("the hung process to go", || (!errand.browser_processes("").contains(&hung[0])).then_some(()));
}

#[test]
fn a_deleted_socket_is_made_again() {
    let errand = Errand::new();
    errand.ok(&["ls"]);
    let pid = daemon_pid(&errand);
    fs::remove_file(errand.path("home/daemon.sock")).unwrap();
    assert_eq!(daemon_pid(&errand), pid);
    fs::remove_file(errand.path("home/daemon.sock")).unwrap();
    assert_has(errand.ok(&["daemon", "stop"]), "has stopped");
    assert_eq!(errand.json(&["daemon", "status"])["running"], false);
}

#[test]
fn the_inbox_shows_all_that_is_unread_and_says_what_it_leaves_out() {
    let (errand, site) = (Errand::new().configured("desktop = false"), Site::new(""));
    errand.add("many", &site, "for (let n = 0; n < 90; n++) await context.notify(n)", &[]);
    for _ in 0..6 {
        errand.ok(&["run", "many"]);
    }
    assert_eq!([(); 2].map(|()| length(errand.json(&["inbox"]))), [540, 500]);
    assert_has(errand.call(&["inbox"]).err, "40 older entries");
    assert_eq!(length(errand.json(&["inbox", "-n", "540"])), 540);
}

#[test]
fn only_downloads_that_a_script_caused_are_kept_and_they_survive_a_restore() {
    let (errand, site) = (Errand::new(), Site::new("<iframe hidden src=/file></iframe>"));
    site.page(
        "/file",
        Page::new("application/octet-stream", "abc").header("content-disposition", "attachment; filename=a.bin"),
    );
    errand.add("reads", &site, "await page.waitForLoadState('networkidle')", &[]);
    assert_eq!(errand.run("reads")["files"], json!([]));

    site.page("/", "");
    errand.add("fetches", &site, "await page.goto(context.url + 'file')", &["--screenshot", "--tell-every-run"]);
    errand.ok(&["run", "fetches"]);
    errand.ok(&["backup", &errand.path("all.tar.gz")]);
    let restored = Errand::new();
    restored.ok(&["restore", &errand.path("all.tar.gz"), "--yes"]);
    let (run, inbox) = (restored.json(&["runs", "fetches"]), restored.json(&["inbox"]));
    for file in [&run[0]["files"][0], &inbox[0]["picture"]].map(|file| file.as_str().unwrap()) {
        assert!(file.starts_with(&restored.path("home")) && fs::exists(file).unwrap(), "{file}");
    }
}

#[test]
fn a_page_that_grows_and_a_large_download_fail_at_their_limits() {
    let errand = Errand::new().configured("[limits]\nbrowser_memory_mb = 300\ndownload_mb = 1");
    let site = Site::new(
        "<script>const kept = []; setInterval(() => kept.length < 50 && kept.push(new Uint8Array(2e7).fill(1)), 20)</script>",
    );
    let error = errand.error(&site, "failed", "await page.waitForEvent('popup', {timeout: 0})", &[]);
    assert_has(&error["message"], "more than 300 MB of memory");

    site.page("/", "").page("/large", Page::new("application/octet-stream", vec![0; 3 << 20]));
    assert_has(
        &errand.error(&site, "failed", "await page.goto(context.url + 'large')", &[])["message"],
        "limits.download_mb",
    );
}

#[test]
fn the_log_has_a_span_for_each_run_and_no_secret() {
    let errand = Errand::new().with("ERRAND_LOG", "trace");
    let site = Site::new("<input>");
    site.page("/hook-hunter2", Page::from("hunter2").status(500));
    errand.ok(&["channel", "add", "hook", "--webhook", &site.url("/hook-hunter2")]);
    errand.set_secret("key", "127.0.0.1", "hunter2");
    let script =
        "await page.fill('input', context.secret('key')); await page.goto(context.url + '?hunter2'); throw 'hunter2'";
    errand.add("t", &site, script, &["--secret", "key"]);
    let run = errand.run("t");
    let log = eventually("the log", || {
        fs::read_to_string(errand.path("home/daemon.log")).ok().filter(|log| log.contains("not delivered"))
    });
    assert_has(&log, &format!("run{{id={} task=\"t\"}}", run["id"].as_str().unwrap()));
    assert_lacks(&log, "hunter2");
}
