//! A job that is shared among agents.

use serde_json::{Value, json};

use crate::support::*;

fn spawn(nodes: &[(&str, &[&str])]) -> Value {
    let node = |(id, after): &(&str, &[&str])| json!({"id": id, "title": format!("Part {id}"), "goal": format!("do node-{id}"), "dependsOn": after});
    step("Sharing it out.", &[("spawn", json!({"nodes": nodes.iter().map(node).collect::<Vec<_>>()}))])
}

#[test]
fn a_diamond_with_a_failing_node_skips_what_waits_and_the_node_can_be_retried() {
    let site = Site::new("");
    site.handle("/", |hit| {
        Page::from(format!("<p>Cookie: {}</p>", hit.header("cookie"))).header("set-cookie", "seen=1")
    });
    let visit = step("", &[("page_goto", json!({"url": site.url("/")}))]);
    let diamond = spawn(&[("a", &[]), ("b", &["a"]), ("c", &["a"]), ("d", &["b", "c"])]);
    let gave_up = step("", &[("finish", json!({"answer": "The shop is shut.", "complete": false}))]);
    let model = ScriptedModel::cast(&[
        ("do node-a", &[visit.clone(), finish("Result of a.", &[&site.url("/")])]),
        ("do node-b", &[visit, spawn(&[("x", &[])]), finish("Result of b.", &[])]),
        ("do node-c", &[gave_up, finish("Result of c.", &[])]),
        ("do node-d", &[finish("Result of d.", &[])]),
        ("compare", &[spawn(&[("a", &["b"]), ("b", &["a"])]), diamond, finish("All went well!", &[&site.url("/")])]),
    ]);
    let errand = model.errand();
    let job = errand.json(&["do", "compare them", "--mode", "swarm", "--allow", "127.0.0.1"]);
    assert_eq!(
        (&job["status"], &job["error"]["message"]),
        (&json!("failed"), &json!("Not done: Part c (failed) and Part d (skipped)."))
    );
    assert_eq!((&job["tokens"], &job["sources"]), (&json!(9900), &json!([site.url("/")])));
    let of = |goal: &str| {
        model
            .requests("agent")
            .iter()
            .filter(|request| said_in(request).contains(goal))
            .map(said_in)
            .collect::<Vec<_>>()
    };
    assert_has(&of("do node-b\n")[0], "Result of a.");
    assert_has(&of("do node-b\n")[2], "spawn cannot be called");
    assert_has(&of("a and b wait for each other")[1], "The shop is shut.");
    assert!(of("do node-d\n").is_empty() && site.hits("/").iter().all(|hit| hit.header("cookie").is_empty()));

    let again = errand.json(&["jobs", job["id"].as_str().unwrap(), "--retry", "c"]);
    assert_eq!((&again["status"], site.hits("/").len()), (&json!("ok"), 2));
    assert!(["Result of b.", "Result of c."].iter().all(|result| of("do node-d\n")[0].contains(result)));
}

#[test]
fn auto_asks_first_the_cockpit_shows_who_waits_and_a_swarm_outlives_the_daemon() {
    let site = Site::new("<p>Open</p>");
    let visit = step("", &[("page_goto", json!({"url": site.elsewhere("/")}))]);
    let asking = [step("", &[("ask_user", json!({"question": "Which size?"}))]), visit.clone(), finish("Large.", &[])];
    let model = ScriptedModel::cast(&[
        ("do node-a", &[visit, finish("Seen.", &[])]),
        ("do node-b", &asking),
        ("compare", &[spawn(&[("a", &[]), ("b", &["a"])]), finish("Both are done.", &[])]),
    ]);
    let errand = model.errand();
    let terminal = Terminal::open(&errand, "");
    terminal
        .expect("Request")
        .write("compare them")
        .press(&["Enter"])
        .expect("Share this job among 2 agents?")
        .write("y")
        .press(&["Enter"]);
    terminal.expect("Part a: Let the agent use localhost?").write("this").press(&["Enter"]);
    terminal.expect("Which size?").press(&["Escape"]).expect("needs you").expect("a Part a");
    errand.shell(&format!("kill -9 {}", errand.json(&["daemon", "status"])["pid"]));
    let job = errand.job_when_over(&errand.json(&["jobs"])[0]);
    assert_eq!((&job["answer"], site.hits("/").len()), (&json!("Both are done."), 2));
    terminal.expect("Both are done.");
}
