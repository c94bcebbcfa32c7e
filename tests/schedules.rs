//! What the daemon does by itself: retries, the gap between runs on a host, and stopping.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::*;

const READ: &str = "return page.textContent('p', {timeout: 200})";

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

fn runs(errand: &Errand, name: &str, count: usize) -> Vec<Value> {
    eventually("runs to end", || Some(errand.ended_runs(name)).filter(|runs| runs.len() >= count))
}

#[test]
fn a_passing_failure_is_retried_when_the_site_allows_and_told_only_if_it_lasts() {
    let (errand, site) = (Errand::new().configured("[limits]\nretry_seconds = 1\nretries = 1"), Site::new(""));
    let busy = Page::from("busy").status(503);
    site.in_turn("/", vec![busy.clone().header("retry-after", "4"), "<p>up</p>".into()]).page("/down", busy);
    errand.add("blip", &site, READ, &["--cron", &soon(), "--tz", "UTC"]);
    let blip = runs(&errand, "blip", 2);
    assert_eq!(
        [&blip[0]["reason"], &blip[1]["trigger"], &blip[1]["result"]],
        ["it will be tried again first", "retry", "up"]
    );
    assert!(time(&blip[1]["started_at"]).duration_since(time(&blip[0]["started_at"])).as_secs() >= 4);
    assert_eq!(errand.json(&["inbox"]), json!([]));

    errand.ok(&["set", "blip", "--url", &site.url("/down"), "--cron", &soon()]);
    assert_eq!(runs(&errand, "blip", 4)[3]["notifications"][0]["kind"], "failure");
    assert_eq!(
        (errand.json(&["inbox"]).as_array().unwrap().len(), &errand.json(&["show", "blip"])["retry_at"]),
        (1, &Value::Null)
    );
}

#[test]
fn a_run_that_has_acted_is_retried_only_if_that_is_safe() {
    let (errand, site) = (Errand::new().configured("limits.retry_seconds = 3600"), Site::new("<button>Go</button>"));
    let script = format!("await page.click('button'); {READ}");
    errand.add("once", &site, &script, &["--every", "2s"]);
    errand.add("safe", &site, &script, &["--every", "2s", "--safe-to-repeat"]);
    assert_eq!(runs(&errand, "once", 1)[0]["reason"], "it has stopped working");
    assert_eq!(runs(&errand, "safe", 1)[0]["reason"], "it will be tried again first");
}

#[test]
fn a_run_by_hand_that_acts_ends_a_waiting_retry() {
    let (errand, site) = (Errand::new().configured("limits.retry_seconds = 3600"), Site::new(""));
    site.in_turn("/", vec![Page::from("busy").status(503), "<button>Pay</button>".into()]);
    errand.add(
        "pay",
        &site,
        &format!("await page.click('button', {{timeout: 2000}}); {READ}"),
        &["--cron", &soon(), "--tz", "UTC"],
    );
    assert_eq!(runs(&errand, "pay", 1)[0]["reason"], "it will be tried again first");
    assert_eq!(errand.run("pay")["status"], "failed");
    assert_eq!(errand.json(&["show", "pay"])["retry_at"], Value::Null);
}

#[test]
fn a_row_that_has_succeeded_rests_while_another_is_tried_again() {
    let (errand, site) = (Errand::new().configured("limits.host_gap_seconds = 0\nlimits.retries = 0"), Site::new(""));
    site.page("/a", "<p>paid</p>").in_turn("/b", vec![Page::from("busy").status(503), "<p>paid</p>".into()]);
    let script = format!("await page.goto(context.url + context.inputs.bill); {READ}");
    let bills = errand.file("bills.csv", "bill\na\nb");
    errand.add("bills", &site, &script, &["--inputs", &bills, "--every", "1s", "--once-per", "year"]);
    eventually("the task to rest", || errand.json(&["show", "bills"])["rests_until"].as_str().map(drop));
    assert_eq!((site.hits("/a").len(), site.hits("/b").len()), (1, 2));
}

#[test]
fn scheduled_runs_keep_a_gap_on_one_host() {
    let (errand, site) = (Errand::new().configured("limits.host_gap_seconds = 2"), Site::new("<p>a</p>"));
    let names = ["a", "b", "c"];
    for name in names {
        errand.add(name, &site, READ, &["--every", "1s", "--once-per", "year"]);
    }
    let mut starts = names.map(|name| time(&runs(&errand, name, 1)[0]["started_at"]));
    starts.sort();
    assert!(starts.windows(2).all(|pair| pair[1].duration_since(pair[0]).as_secs() >= 2), "{starts:?}");
    let task = errand.json(&["show", "a"]);
    assert!(time(&task["next_run"]) >= time(&task["rests_until"]));
}

#[test]
fn a_task_can_stop_after_its_first_alert() {
    let (errand, site) = (Errand::new(), Site::new(""));
    errand.add("once", &site, "await context.notify('Tickets!')", &["--every", "1s", "--until-alert"]);
    assert_has(&runs(&errand, "once", 1)[0]["notifications"][0]["body"], "has now stopped");
    let task = errand.json(&["show", "once"]);
    assert_eq!((&task["enabled"], &task["next_run"]), (&json!(false), &Value::Null));
}

#[test]
fn the_next_three_times_are_shown_before_saving() {
    let (errand, site) = (Errand::new(), Site::new("<h1>Fan</h1><p class=price>$5</p>"));
    let flags = ["--cron", "30 6,9 1 * *", "--tz", "Asia/Tokyo", "--hours", "8-18"];
    let upcoming = errand.propose("watch the price", &site, &flags)["proposal"]["upcoming"].take();
    assert_eq!(upcoming.as_str().unwrap().matches("09:30").count(), 3, "{upcoming}");
    let never =
        ["add", "x", "--script", &errand.script(""), "--url", &site.url("/"), "--cron", "0 3 * * *", "--hours", "8-18"];
    assert_has(errand.fails(2, &never), "never comes");
}

#[test]
#[cfg(target_os = "linux")]
fn the_service_is_a_user_unit_that_lingers_and_takes_over() {
    let errand = Errand::new();
    for program in ["systemctl", "loginctl"] {
        let file = errand
            .file(&format!("bin/{program}"), format!("#!/bin/sh\necho {program} \"$@\" >> {}\n", errand.path("calls")));
        std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:{}", errand.path("bin"), errand.env["PATH"]);
    let errand = errand.with("PATH", &path);
    errand.ok(&["ls"]);
    let _service = Program::of(&errand, &["daemon", "run", "--stay"]);
    errand.ok(&["service", "install"]);
    let read = |name| std::fs::read_to_string(errand.path(name));
    assert_has(
        read(".config/systemd/user/errand.service").unwrap(),
        &format!("ExecStart=\"{}\" daemon run --stay", Errand::BINARY),
    );
    assert_has(read("calls").unwrap(), "systemctl --user enable --now errand.service\nloginctl enable-linger");
    eventually("the service to take over", || (errand.json(&["daemon", "status"])["stays"] == true).then_some(()));
    errand.ok(&["service", "uninstall"]);
    assert!(read(".config/systemd/user/errand.service").is_err());
}
