//! The daemon killed at random moments.

use std::{process::Command, time::Duration};

use serde_json::Value;

use crate::support::*;

#[test]
fn state_runs_and_alerts_agree_after_any_kill() {
    let (errand, site) =
        (Errand::new().configured("[alerts]\nper_hour = 1000\n[limits]\nhost_gap_seconds = 0"), Site::new(""));
    site.page("/hook", "ok").page("/never", Page::from("").slow(600_000));
    errand.ok(&["channel", "add", "hook", "--webhook", &site.url("/hook")]);
    errand.add(
        "count",
        &site,
        "const n = context.state.n = (context.state.n ?? 0) + 1; await context.notify(n); return n",
        &[],
    );
    errand.add("stuck", &site, "await page.goto(context.url + 'never')", &[]);
    let mut chance = fastrand::Rng::new();
    eprintln!("seed {}", chance.get_seed());
    for round in 1..=8 {
        errand.ok(&["run", "count"]);
        let daemon = errand.json(&["daemon", "status"])["pid"].to_string();
        let _stuck = Program::of(&errand, &["run", "stuck"]);
        eventually("a run to hang", || (errand.json(&["runs", "stuck"]).as_array()?.len() == round).then_some(()));
        let mut clients: Vec<_> = (0..4).map(|_| errand.spawn(&["run", "count"])).collect();
        std::thread::sleep(Duration::from_millis(chance.u64(..900)));
        // First the clients, or one that has yet to connect would start the next daemon.
        clients.iter_mut().for_each(|client| drop(client.kill().and(client.wait())));
        assert!(Command::new("kill").args(["-9", &daemon]).status().unwrap().success());
        eventually("the browser to go", || errand.browser_processes("").is_empty().then_some(()));
    }
    let runs = errand.json(&["runs"]).as_array().unwrap().clone();
    assert!(
        runs.iter().all(|run| run["status"] == "ok" && run["task"] == "count" || run["status"] == "interrupted"),
        "{runs:?}"
    );
    let sorted = |values: Vec<&Value>| {
        let mut numbers: Vec<u64> =
            values.iter().map(|value| value.to_string().trim_matches('"').parse().unwrap()).collect();
        numbers.sort_unstable();
        numbers
    };
    let counted: Vec<u64> = (1..=errand.json(&["show", "count"])["state"]["n"].as_u64().unwrap()).collect();
    assert_eq!(sorted(runs.iter().filter(|run| run["status"] == "ok").map(|run| &run["result"]).collect()), counted);
    assert_eq!(
        sorted(errand.json(&["inbox"]).as_array().unwrap().iter().map(|entry| &entry["body"]).collect()),
        counted
    );
    // A kill between sending and noting it down repeats an alert, and never loses one.
    eventually("every alert", || {
        let posted: Vec<_> = site.hits("/hook").iter().map(|hit| hit.json()["body"].take()).collect();
        counted.iter().all(|n| posted.contains(&n.to_string().into())).then_some(())
    });
}
