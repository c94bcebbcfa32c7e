//! Imported watches alert on the changes that the tools they came from alert on.
//!
//! Each case in `fixtures/moving-in` has a watch's settings, the versions of its page, and whether the real tool
//! (changedetection.io 0.60 or urlwatch 2.29) alerted on each version after the first.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::*;

fn cases(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn page(version: &Value) -> Page {
    match version.as_str() {
        None => Page::json(version.clone()),
        Some(text) if text.starts_with("<?xml") => Page::new("application/rss+xml", text),
        Some(text) => Page::new(if text.contains('<') { "text/html" } else { "text/plain" }, text),
    }
}

fn backup(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut backup = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in files {
        backup.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        backup.write_all(&content).unwrap();
    }
    backup.finish().unwrap().into_inner()
}

fn file(name: &str, content: Value) -> (String, Vec<u8>) {
    (name.into(), content.to_string().into())
}

/// The task of the case with a number is called `case-NUMBER`, and its page is at `/NUMBER/page`.
fn assert_same_alerts(errand: &Errand, site: &Site, cases: &[Value]) {
    let show = |number: usize, version: &Value| _ = site.page(&format!("/{number}/page"), page(version));
    cases.iter().enumerate().for_each(|(number, case)| show(number, &case["pages"][0]));
    errand.ok(&["approve", "--all", "--yes"]);
    let mut differences = Vec::new();
    for (number, case) in cases.iter().enumerate() {
        let told = case["pages"].as_array().unwrap().iter().map(|version| {
            show(number, version);
            let run = errand.run(&format!("case-{number}"));
            assert_eq!(run["status"], "ok", "{}: {run}", case["kind"]);
            run["told"].as_str().unwrap().to_owned()
        });
        let later = case["alerts"].as_array().unwrap().iter().map(|count| if count == 1 { "change" } else { "" });
        let (told, expected): (Vec<_>, Vec<_>) = (told.collect(), [""].into_iter().chain(later).collect());
        differences.extend((told != expected).then(|| format!("{}: {told:?}, not {expected:?}", case["kind"])));
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

#[test]
fn changedetections_watches_alert_as_they_did() {
    let (errand, site) = (Errand::new(), Site::new(""));
    let cases = cases(include_str!("fixtures/moving-in/changedetection.jsonl"));
    let settings = json!({"settings": {"application": {"fetch_backend": "html_requests"}}});
    let mut files = vec![file("changedetection.json", settings)];
    for (number, case) in cases.iter().enumerate() {
        let (mut watch, mut tag) = (case["settings"].clone(), case["tag"].clone());
        let lead = watch["url"].as_str().unwrap_or_default();
        watch["url"] = format!("{lead}{}", site.url(&format!("/{number}/page"))).into();
        (watch["title"], watch["paused"]) = (format!("Case {number}").into(), true.into());
        if tag["url_match_pattern"].is_string() {
            tag["url_match_pattern"] = format!("*/{number}/PAGE*").into();
        } else if tag.is_object() {
            watch["tags"] = json!([format!("t{number}")]);
        }
        let restock = watch.as_object_mut().unwrap().remove("processor_config_restock_diff");
        files.extend(restock.map(|own| file(&format!("w{number}/restock_diff.json"), json!({"restock_diff": own}))));
        files.extend(tag.is_object().then(|| file(&format!("t{number}/tag.json"), tag)));
        files.push(file(&format!("w{number}/watch.json"), watch));
    }
    let report = errand.json(&["import", &errand.file("backup.zip", backup(files))]);
    assert_eq!(report["notes"].as_array().unwrap().len(), 1, "only the pause is a loss: {}", report["notes"]);
    assert_same_alerts(&errand, &site, &cases);
}

#[test]
fn urlwatchs_jobs_alert_as_they_did() {
    let (errand, site) = (Errand::new(), Site::new(""));
    let cases = cases(include_str!("fixtures/moving-in/urlwatch.jsonl"));
    let job = |(number, case): (usize, &Value)| {
        let (url, filter) = (site.url(&format!("/{number}/page")), &case["settings"]["filter"]);
        format!("---\nname: Case {number}\nurl: {url}\nenabled: false\nfilter: {filter}\n")
    };
    let yaml: String = cases.iter().enumerate().map(job).collect();
    assert_lacks(errand.ok(&["import", &errand.file("urls.yaml", yaml)]), "did not carry over");
    assert_same_alerts(&errand, &site, &cases);
}

#[test]
fn a_backup_brings_its_channels_and_passwords_and_names_its_losses_first() {
    let (errand, site) = (Errand::new(), Site::new("<h1>Shop</h1><p>Open at 9</p>"));
    site.page("/hook", "")
        .page("/form", "<input id=password oninput=\"out.textContent = value.length\"><p id=out></p>");
    let hook = site.url("/hook").replace("http://", "json://");
    let application = json!({"fetch_backend": "html_requests", "notification_urls": [hook]});
    let step =
        |operation: &str| json!({"operation": operation, "selector": "#password", "optional_value": "hunter2-hunter2"});
    let steps = [step("Enter text in field"), step("Execute JS")];
    let files = [
        file("changedetection.json", json!({"settings": {"application": application}})),
        file(
            "a/watch.json",
            json!({"url": site.url("/"), "title": "Hours", "notification_title": "See {{ watch_title }}", "proxy": "tor"}),
        ),
        file("b/watch.json", json!({"url": site.url("/form"), "browser_steps": steps, "proxy": "tor"})),
        ("a/history.txt".into(), b"1700000000,old.txt\n1700003600,/datastore/a/last.txt.br\n".into()),
        // "Open at 8", as Brotli stores what it cannot shorten.
        ("a/last.txt.br".into(), b"\x0b\x04\x80Open at 8\x03".into()),
    ];
    let said = errand.ok(&["import", &errand.file("backup.zip", backup(files))]);
    assert!(said.find("in 2 tasks: form and hours").unwrap() < said.find("Execute JS").unwrap(), "{said}");
    assert!(said.find("Execute JS").unwrap() < said.find("Imported").unwrap(), "{said}");
    assert_lacks(errand.ok(&["export"]), "hunter2");

    let approved = errand.json(&["approve", "--all", "--yes"]);
    assert_ne!(approved[0]["next_run"], approved[1]["next_run"]);
    for (name, result) in [("hours", json!(["Shop", "Open at 9"])), ("form", json!(["15"]))] {
        let baseline = eventually("a baseline", || errand.ended_runs(name).pop());
        assert_eq!((&baseline["result"], &baseline["notifications"]), (&result, &json!([])), "{baseline}");
    }
    let kept = errand.json(&["changes", "hours", "--list"]);
    assert_eq!(kept.as_array().unwrap().last().unwrap()["at"], "2023-11-14T23:13:20Z");
    errand.add("own", &site, "context.notify('Not for the hook')", &[]);
    errand.run("own");
    site.page("/", "<h1>Shop</h1><p>Open at 10</p>");
    errand.run("hours");
    let posted = eventually("an alert", || site.hits("/hook").into_iter().next());
    assert_has(posted.json(), "10");
    assert_has(posted.json(), "See hours");
    assert_lacks(posted.json(), "Not for the hook");
}

#[test]
fn filters_and_rules_are_flags_of_any_watch() {
    let page = |price: u32, advert: &str| format!("<h1>Fares</h1><p>Oslo from {price} <b class=ad>{advert}</b></p>");
    let flags = ["--watch", "page", "--filter", "remove .ad", "--filter", "keep oslo", "--only-if", "number < 50"];
    let watched = Watched::new(&flags, page(60, "1"));
    assert_eq!(watched.baseline["result"], json!(["Oslo from 60"]));
    assert_eq!(watched.news(page(55, "2")), "");
    assert_has(watched.news(page(45, "3")), "60");
    let errand = &watched.errand;
    errand.ok(&["set", "watch", "--filter", r"extract from (\d+)", "--only-if", "off"]);
    assert_eq!(errand.run("watch")["result"], json!(["45"]));
    for (flag, value, cause) in [
        ("--filter", "grep x", "not a filter"),
        ("--filter", "keep (", "not a regular expression"),
        ("--only-if", "cheap", "not a rule"),
        ("--tell-of", "restock", "does not go with"),
    ] {
        assert_has(errand.fails(2, &["set", "watch", flag, value]), cause);
    }
    errand.ok(&["set", "watch", "--filter", "select #gone"]);
    assert_has(&errand.run("watch")["error"], "finds nothing at #gone");
}
