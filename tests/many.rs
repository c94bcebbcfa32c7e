//! Many tasks at once: running, removing and undoing, and keeping them in a folder.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const COUNT: &str = "return context.state.n = (context.state.n ?? 0) + 1";

fn column(list: &Value, key: &str) -> String {
    list.as_array().unwrap().iter().map(|each| each[key].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn edit(path: &str, old: &str, new: &str) {
    let text = fs::read_to_string(path).unwrap();
    assert_has(&text, old);
    fs::write(path, text.replace(old, new)).unwrap();
}

#[test]
fn several_tasks_are_run_removed_and_brought_back() {
    let (errand, site) = (Errand::new(), Site::new(""));
    for (name, body, tag) in [("a", COUNT, "shop"), ("b", "throw new Error('no')", "shop"), ("c", COUNT, "news")] {
        errand.add(name, &site, body, &["--tag", tag, "--fetch", "http", "--every", "1d"]);
    }
    assert_has(errand.fails(2, &["run", "a", "nope"]), "no task named");
    assert_eq!(column(&errand.json(&["run", "c", "a", "c"]), "task"), "c a");
    assert_eq!(column(&errand.json(&["run", "--tag", "news"]), "status"), "ok");
    assert_has(errand.fails(1, &["run", "--tag", "shop"]), "1 of 2");
    assert_eq!(column(&errand.json(&["ls", "--failing"]), "name"), "b");
    assert_eq!(errand.json(&["ls", "--failing", "--tag", "news"]), json!([]));
    assert_has(errand.ok(&["ls", "--failing", "--tag", "nope"]), "No task has that tag");

    errand.fails(3, &["rm", "--tag", "shop"]);
    errand.fails(2, &["rm", "a", "nope", "--yes"]);
    assert_eq!(errand.json(&["rm", "c", "--yes"]), json!({"status": "ok"}));
    assert_eq!(column(&errand.json(&["rm", "--tag", "shop", "--yes"]), "name"), "a b");
    errand.ok(&["daemon", "stop"]);
    assert_eq!(column(&errand.json(&["undo", "--list"]), "name"), "a b c");
    assert_eq!(column(&errand.json(&["undo"]), "name"), "a b");
    assert_eq!((errand.ended_runs("a").len(), &errand.run("a")["result"]), (2, &json!(3)));
    assert!(errand.json(&["show", "a"])["next_run"].is_string());

    errand.add("c", &site, COUNT, &[]);
    assert_eq!(column(&errand.json(&["undo", "c"]), "name"), "c-2");
    errand.ok(&["rm", "a", "b", "--purge", "--yes"]);
    assert_has(errand.fails(2, &["undo"]), "nothing to bring back");
}

#[test]
fn a_folder_is_applied_without_losing_state_or_skipping_approval() {
    let (errand, site) = (Errand::new(), Site::new(""));
    errand.add("a", &site, COUNT, &["--fetch", "http", "--every", "1d", "--header", "X-Key: s3cret"]);
    errand.add("b", &site, COUNT, &["--fetch", "http", "--cron", "0 9 * * *", "--tz", "Europe/Oslo"]);
    let (folder, a) = (errand.path("tasks"), errand.path("tasks/a.toml"));
    let export = || errand.json(&["export", "--dir", &folder]);
    assert_eq!(export()["written"], json!(["a.toml", "a.js", "b.toml", "b.js"]));
    errand.run("a");
    assert_eq!(export()["written"], json!([]));
    assert_eq!(column(&errand.json(&["apply", &folder])["tasks"], "action"), "unchanged unchanged");

    let other = Errand::new();
    assert_has(other.ok(&["apply", &folder, "--yes", "--approve"]), "stays disabled");
    assert_eq!((&other.run("b")["result"], &other.json(&["show", "a"])["enabled"]), (&json!(1), &json!(false)));
    other.ok(&["export", "--dir", "copy"]);
    let exported = fs::read_to_string(&a).unwrap();
    assert_eq!(fs::read_to_string(other.path("copy/a.toml")).unwrap(), exported);
    assert!(!exported.contains("s3cret"));

    edit(&a, r#"every = "1d""#, r#"every = "2d" # enough"#);
    assert_has(errand.fails(3, &["export", "--dir", &folder]), "a.toml has not been applied");
    let bad = errand.file("tasks/c.toml", "url = 'a.test'\nwatch = 'all'");
    assert_has(errand.fails(2, &["apply", &folder, "--yes"]), "c.toml, line 2, watch:");
    fs::remove_file(bad).unwrap();
    errand.fails(3, &["apply", &folder]);
    assert_has(errand.ok(&["apply", &folder, "--dry-run", "--yes"]), "- every = \"1d\"\n    + every = \"2d\"");
    errand.ok(&["apply", &folder, "--yes"]);
    let task = errand.json(&["show", "a"]);
    assert_eq!(
        (&task["schedule"]["seconds"], &task["options"]["headers"]["X-Key"]),
        (&json!(172_800), &json!("s3cret"))
    );
    assert_eq!(errand.run("a")["result"], 2);
    errand.ok(&["set", "a", "--every", "3d"]);
    export();
    assert_has(fs::read_to_string(&a).unwrap(), r#"every = "3d" # enough"#);

    edit(&errand.path("tasks/a.js"), "+ 1", "+ 10");
    edit(&errand.path("tasks/b.toml"), "cron =", "allow = ['other.test']\ncron =");
    assert_eq!(errand.json(&["apply", &folder, "--yes"])["awaiting_approval"], json!(["a", "b"]));
    assert_eq!(column(&errand.json(&["run", "a", "b"]), "status"), "refused refused");
    errand.ok(&["approve", "a", "--yes"]);
    assert_eq!((&errand.run("a")["result"], errand.ended_runs("a").len()), (&json!(12), 4));

    fs::remove_file(errand.path("tasks/b.toml")).unwrap();
    assert_eq!(errand.json(&["apply", &folder, "--yes"])["kept"], json!(["b"]));
    assert_eq!(errand.json(&["apply", &folder, "--yes", "--prune"])["removed"], json!(["b"]));
    errand.ok(&["rm", "a", "--yes"]);
    assert_eq!(export()["removed"], json!(["b.js"]), "what was edited by hand stays");
}
