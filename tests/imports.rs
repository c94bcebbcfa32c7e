//! Tasks from files: checked again, reviewed, and idle until approved.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::*;

fn cohand(source: &str) -> Value {
    let checksum: String = Sha256::digest(source).iter().map(|byte| format!("{byte:02x}")).collect();
    json!({
        "formatVersion": 1,
        "task": {"name": "Top story", "description": "Reads the news", "allowedDomains": ["127.0.0.1"], "activeScriptVersion": 2,
            "schedule": {"type": "interval", "intervalMinutes": 30}},
        "scripts": [{"version": 1}, {"version": 2, "source": source, "checksum": checksum, "securityReviewPassed": true}],
        "state": {"state": {"seen": 3}},
    })
}

#[test]
fn an_export_arrives_unreviewed_and_runs_once_approved() {
    let (errand, site) = (Errand::new(), Site::new(""));
    errand.add(
        "count",
        &site,
        "return context.state.n = (context.state.n ?? 0) + 1",
        &["--every", "1h", "--header", "X-Token: hush"],
    );
    errand.ok(&["run", "count"]);
    let export = errand.ok(&["export"]);
    assert_lacks(&export, "hush");
    assert_eq!(errand.json(&["import", &errand.file("tasks.json", &export)])[0]["name"], "count-2");
    assert_has(errand.ok(&["show", "count-2"]), "unreviewed");
    for command in ["run", "enable"] {
        assert_has(errand.fails(3, &[command, "count-2"]), "errand approve count-2");
    }
    errand.ok(&["set", "count-2", "--allow", "localhost"]);
    errand.fails(3, &["run", "count-2"]);
    errand.fails(3, &["approve", "count-2"]);
    assert!(errand.json(&["approve", "count-2", "--yes"])["next_run"].is_string());
    assert_eq!(errand.ok(&["run", "count-2"]), "2\n");
}

#[test]
fn cohands_scripts_take_the_first_match_and_its_claims_count_for_nothing() {
    let site = Site::new("<h2>First</h2><h2>Second</h2>");
    let source = format!(
        "async function run(page, context) {{ await page.goto('{}'); return [await page.locator('h2').textContent(), context.state.seen] }}",
        site.url("/")
    );
    let refusal = json!({"reason": "Too nosy.", "approve": false});
    let (stern, kind) = (ScriptedModel::reviewing(&[], refusal.clone(), refusal), ScriptedModel::new(&[]));
    let errand = stern.errand();
    let task = &errand.json(&["import", &errand.file("cohand.json", cohand(&source).to_string())])[0];
    assert_eq!(
        (&task["url"], &task["schedule"]["seconds"], &task["enabled"]),
        (&json!(site.url("/")), &json!(1800), &json!(false))
    );
    assert_has(errand.fails(3, &["approve", "top-story", "--yes"]), "Too nosy.");
    let errand = errand.with("ERRAND_BASE_URL", &kind.server.url("/v1"));
    assert_eq!(errand.json(&["approve", "top-story", "--yes"])["script"]["reviews"].as_array().unwrap().len(), 2);
    assert_eq!(errand.json(&["run", "top-story"])["result"], json!(["First", 3]));
}

#[test]
fn a_broken_file_is_refused_whole_by_cause() {
    let (errand, good) = (Errand::new(), cohand("function run() {}").to_string());
    for (code, text, cause) in [
        (2, good.replace("run() {}", "run() { }"), "checksum"),
        (2, good.replace("allowedDomains", "domains"), "task.allowedDomains is missing"),
        (2, good.replace(":30", ":\"30\""), "task.schedule.intervalMinutes"),
        (2, good.replace("127.0.0.1", "com"), "public suffix"),
        (2, good.replace("\"formatVersion\":1", "\"formatVersion\":9"), "format 9"),
        (2, good[..40].into(), "not whole JSON"),
        (3, cohand("function run() { eval('1') }").to_string(), "eval"),
    ] {
        assert_has(errand.fails(code, &["import", &errand.file("file.json", text)]), cause);
    }
    assert_eq!(errand.json(&["ls"]), json!([]));
}
