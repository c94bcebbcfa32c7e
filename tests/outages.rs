//! Sites and channels that fail: one of them must not flood the user, or hold up the rest.

use serde_json::{Value, json};

use crate::support::*;

const READ: &str = "return page.textContent('p', {timeout: 200})";

#[test]
fn an_outage_sends_a_few_alerts_that_name_every_task() {
    let (errand, site, phone) = (Errand::new(), Site::new(Page::from("down").status(503)), Site::new("ok"));
    errand.ok(&["channel", "add", "phone", "--webhook", &phone.url("/")]);
    let names = ["t1", "t2", "t3", "t4", "t5", "t6", "t7", "t8"];
    for name in names {
        errand.add(name, &site, READ, &[]);
        assert_eq!(errand.run(name)["told"], "failure");
    }
    errand.ok(&["daemon", "stop"]);
    site.page("/", "<p>up</p>");
    for name in names {
        assert_eq!(errand.run(name)["told"], "recovery");
    }
    let of_kind = |kind: &str| {
        let posts = phone.hits("/").into_iter().map(|hit| hit.json()).filter(|post| post["kind"] == kind);
        posts.map(|post| format!("{} {}", post["title"], post["body"])).collect::<Vec<_>>()
    };
    eventually("the last recovery", || of_kind("recovery").concat().contains("t8").then_some(()));
    for alerts in [of_kind("failure"), of_kind("recovery")] {
        assert!(alerts.len() < names.len() && names.iter().all(|name| alerts.concat().contains(name)), "{alerts:?}");
    }
    assert_has(of_kind("failure").concat(), "127.0.0.1 is not working for");
    assert_eq!(errand.json(&["inbox"]).as_array().unwrap().len(), 16);
}

#[test]
fn an_alert_that_a_channel_refuses_holds_up_no_other_and_doctor_says_so() {
    let (errand, site) = (Errand::new(), Site::new(""));
    site.handle("/hook", |hit| Page::from("").status(if hit.body.contains("casino") { 500 } else { 200 }));
    errand.ok(&["channel", "add", "hook", "--webhook", &site.url("/hook")]);
    // The command leaves a child behind, which lives as long as the test's folder.
    let said = errand.file("said", "");
    let command = format!("grep -q casino && exit 1; echo x >> {said}; while [ -e {said} ]; do sleep 1; done &");
    errand.ok(&["channel", "add", "command", "--", "sh", "-c", &command]);
    errand.add("t", &site, "for (const text of ['casino', 'one', 'two']) await context.notify(text)", &[]);
    errand.ok(&["run", "t"]);
    eventually("the later alerts", || (errand.ok(&["channel", "ls"]).matches("1 waiting").count() == 2).then_some(()));
    assert_eq!(std::fs::read_to_string(said).unwrap(), "x\nx\n");
    let doctor = errand.call(&["doctor"]);
    assert_eq!(doctor.code, 1);
    assert_has(doctor.out, "hook has 1 waiting. The channel failed: it answered HTTP 500");
}

#[test]
fn a_site_that_hangs_gets_only_its_share_and_a_waiting_run_says_why() {
    let errand = Errand::new().configured("[limits]\nhost_gap_seconds = 0\nparallel_runs = 2");
    let site = Site::new("<p>fine</p>");
    site.page("/hang", Page::from("").slow(600_000));
    let hang = "await page.goto(context.url + 'hang', {timeout: 0})";
    for name in ["slow1", "slow2"] {
        errand.add(name, &site, hang, &["--every", "1s"]);
    }
    eventually("a run to wait", || errand.ok(&["ls"]).contains("waiting for its turn on 127.0.0.1").then_some(()));
    errand.add("mine", &site, READ, &[]);
    assert_eq!(errand.run("mine")["result"], "fine");

    errand.add("stuck", &site, hang, &[]);
    let _stuck = Program::of(&errand, &["run", "stuck"]);
    eventually("both slots to be taken", || (site.hits("/hang").len() == 2).then_some(()));
    Program::of(&errand, &["run", "mine"]).until_it_says("waiting for a free slot");
    assert_has(errand.ok(&["runs", "mine"]), "waiting for a free slot");
    errand.ok(&["cancel", "stuck"]);
    eventually("the manual run", || (errand.ended_runs("mine").len() == 2).then_some(()));
}

#[test]
fn a_long_retry_after_is_told_and_delays_only_its_own_task() {
    let (errand, site) = (Errand::new(), Site::new("<p>fine</p>"));
    site.page("/busy", Page::from("later").status(503).header("retry-after", "86400"));
    errand.add("busy", &site, &format!("await page.goto(context.url + 'busy'); {READ}"), &["--every", "1s"]);
    let told = eventually("the alert", || errand.json(&["inbox"]).get(0).cloned());
    assert_has(&told["body"], "the next try is in 24h");
    errand.add("other", &site, READ, &["--every", "1s"]);
    eventually("the other task's runs", || (errand.ended_runs("other").len() >= 2).then_some(()));
    let task: Value = errand.json(&["show", "busy"]);
    assert_eq!((site.hits("/busy").len(), &task["running"]), (1, &json!(false)));
}
