//! Tasks from files: checked again, reviewed, and idle until approved.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::*;

fn cohand(source: &str) -> Value {
    let checksum: String = Sha256::digest(source).iter().map(|byte| format!("{byte:02x}")).collect();
    json!({
        "formatVersion": 1,
        "task": {"name": "Top story", "description": "Reads the news", "allowedDomains": ["127.0.0.1"], "activeScriptVersion": 2, "notifyEnabled": false,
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
    let file = errand.file("tasks.json", &export);
    assert_eq!(errand.json(&["import", &file])["skipped"], json!(["count"]));
    errand.ok(&["set", "count", "--url", &site.url("/other")]);
    assert_eq!(errand.json(&["import", &file])["imported"][0]["name"], "count-2");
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
    let task = &errand.json(&["import", &errand.file("cohand.json", cohand(&source).to_string())])["imported"][0];
    assert_eq!(
        (&task["url"], &task["schedule"]["seconds"], &task["enabled"]),
        (&json!(site.url("/")), &json!(1800), &json!(false))
    );
    assert_eq!(task["habits"]["channels"], json!(["inbox"]));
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

const HOURS: &str = "<h1>Shop</h1><div id=hours><p>Open at 9</p><p>Visitor 17</p><p class=ad>Buy hats</p></div>";

#[test]
fn a_backup_of_changedetection_carries_over_and_says_what_does_not() {
    use std::io::Write;
    let (errand, site) = (Errand::new(), Site::new(HOURS));
    let watch = json!({"url": site.url("/"), "title": "Opening hours", "include_filters": ["#hours"], "subtractive_selectors": [".ad"],
        "ignore_text": ["/visitor \\d+/"], "tags": ["t1"], "method": "POST", "time_between_check_use_default": true});
    let mut backup = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in [
        (
            "changedetection.json",
            json!({"settings": {"requests": {"time_between_check": {"hours": 2, "minutes": null}}}}),
        ),
        ("url-watches.json", json!({"watching": {"old": {"url": site.url("/stale")}}})),
        ("w1/watch.json", watch.clone()),
        ("w2/watch.json", watch),
        ("w3/watch.json", json!({"url": "https://a.test/{{ year }}"})),
        ("t1/tag.json", json!({"title": "My shops"})),
    ] {
        backup.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        backup.write_all(content.to_string().as_bytes()).unwrap();
    }
    let backup = backup.finish().unwrap().into_inner();
    assert_has(errand.fails(2, &["import", &errand.file("cut.zip", &backup[..200])]), "whole backup");
    let report = errand.json(&["import", &errand.file("backup.zip", backup)]);
    let task = &report["imported"][0];
    assert_eq!((&task["schedule"]["seconds"], &task["habits"]["tags"]), (&json!(7200), &json!(["my-shops"])));
    assert_eq!((report["imported"].as_array().unwrap().len(), &report["skipped"]), (1, &json!(["opening-hours"])));
    for note in ["the method POST did not carry over", "a.test/{{ year }}: left out"] {
        assert_has(&report["notes"], note);
    }
    errand.fails(3, &["run", "opening-hours"]);
    errand.ok(&["approve", "--all", "--yes"]);
    assert_eq!(errand.json(&["run", "opening-hours"])["result"], json!(["Open at 9"]));
}

#[test]
fn urlwatchs_jobs_carry_over_in_any_encoding() {
    let (errand, site) = (Errand::new(), Site::new(HOURS));
    let yaml = format!(
        "\u{feff}# mine\r\nname: Hours\r\nurl: {}\r\nfilter:\r\n  - element-by-id: hours\r\n  - html2text\r\n  - grep: '(?i)OPEN'\r\n  - ocr\r\n---\r\ncommand: ls\r\n",
        site.url("/")
    );
    let wide: Vec<u8> = yaml.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let said = errand.ok(&["import", &errand.file("urls.yaml", wide)]);
    for note in ["the filter ocr did not carry over, in hours", "job 2: left out"] {
        assert_has(&said, note);
    }
    errand.ok(&["approve", "hours", "--yes"]);
    assert_eq!(errand.json(&["run", "hours"])["result"], json!(["Open at 9"]));
    assert_has(errand.fails(2, &["import", &errand.file("bad.yaml", "url: a.test\n---\nname: x")]), "job 2 has no url");
}
