//! Backups, damage, old stores, and what goes on around a running daemon.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::support::*;

const COUNT: &str = "return context.state.n = (context.state.n ?? 0) + 1";

#[test]
fn a_backup_holds_everything_and_a_bad_one_changes_nothing() {
    let (site, desktop) = (Site::new("<input type=password>"), Desktop::new().with_keyring());
    let old = desktop.host(Errand::new()).configured("limits.retries = 1");
    old.set_secret("key", "127.0.0.1", "hunter-two");
    let body = format!("await page.fill('input', context.secret('key')); await page.screenshot(); {COUNT}");
    old.add("count", &site, &body, &["--secret", "key", "--every", "1h"]);
    old.file("home/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nTidy up.");
    old.file("home/files/exec/kept.csv", "a");
    assert_eq!((&old.run("count")["result"], old.shell("ls home").contains("vault.key")), (&json!(1), false));
    let file = old.path("all.tar.gz");
    old.ok(&["backup", &file]);
    assert_has(old.fails(3, &["backup", &file]), "Replace");
    assert_has(old.shell("ls -l all.tar.gz"), "-rw-------");

    let new = Errand::new();
    new.add("other", &site, "", &[]);
    let whole = fs::read(&file).unwrap();
    for broken in [&whole[..whole.len() - 4], b"tasks"] {
        assert_has(new.fails(2, &["restore", &new.file("broken", broken), "--yes"]), "Nothing was changed");
    }
    new.fails(3, &["restore", &file]);
    assert_eq!(new.json(&["daemon", "status"])["running"], true);
    assert_has(new.ok(&["ls"]), "other");
    assert_has(new.ok(&["restore", &file, "--yes"]), "before-restore");
    assert_eq!((new.json(&["ls"]), new.json(&["runs"])), (old.json(&["ls"]), old.json(&["runs"])));
    assert_eq!(new.run("count")["result"], 2);
    assert_eq!(new.shell("cat home/config.toml home/files/exec/kept.csv"), "limits.retries = 1a");
    assert_has(new.ok(&["skills"]), "Tidies");
    new.ok(&["daemon", "stop"]);
    assert_eq!(new.run("count")["result"], 3);
}

#[test]
fn a_damaged_store_is_named_and_left_untouched() {
    let (site, errand) = (Site::new(""), Errand::new());
    ["first", "second"].iter().for_each(|name| errand.add(name, &site, COUNT, &[]));
    errand.ok(&["daemon", "stop"]);
    errand.shell("cp -a home/store whole");
    let overwrite = |at| format!("printf 'damage%.0s' $(seq 40) | dd of=0.jnl bs=1 seek={at} conv=notrunc");
    let damages = [
        overwrite(0),
        overwrite(1500),
        "truncate -s 900 0.jnl".into(),
        "rm 0.jnl".into(),
        "rm -r keyspaces/1".into(),
        "rm version".into(),
    ];
    for damage in damages.iter().map(String::as_str).chain(["echo x > keyspaces/1/current"]) {
        errand.shell(&format!("rm -r home/store && cp -a whole home/store && cd home/store && ({damage}) 2>&1"));
        let listing = || errand.shell("find home/store -type f | sort | xargs cksum");
        let before = listing();
        assert_has(format!("{damage}: {}", errand.call(&["ls"]).err), "The store is damaged");
        assert_eq!(listing(), before, "{damage}");
    }
    errand.shell("rm -r home/store && cp -a whole home/store");
    assert_has(errand.ok(&["ls"]), "second");
}

/// These files are never made again. Every later errand must open them.
fn fixture(folder: &str, name: &str) -> String {
    fs::canonicalize(format!("tests/fixtures/{folder}/{name}")).unwrap().display().to_string()
}

/// Whether `now` has all that `then` had.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(key, value)| holds(&now[key], value)),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(a, b)| holds(a, b))
        }
        _ => now == then,
    }
}

/// Opens a fixture's home and its backup, and checks that each still gives the answers that it gave.
fn opened_whole(folder: &str) -> ([Errand; 2], Value) {
    let [stored, restored] = [(); 2].map(|()| Errand::new());
    stored.shell(&format!("mkdir home && tar xzf {} --no-same-owner -C home", fixture(folder, "home.tar.gz")));
    restored.ok(&["restore", &fixture(folder, "backup.tar.gz"), "--yes"]);
    let answers: Value = serde_json::from_slice(&fs::read(fixture(folder, "answers.json")).unwrap()).unwrap();
    for (command, then) in answers.as_object().unwrap() {
        for errand in [&stored, &restored] {
            let now = errand.json(&command.split(' ').collect::<Vec<_>>());
            assert!(holds(&now, then), "{command}: {now}");
        }
    }
    ([stored, restored], answers)
}

#[test]
fn kept_changes_a_fetch_history_and_a_sign_in_of_errand_0_2_open_whole() {
    let (homes, _) = opened_whole("errand-0.2");
    homes.iter().for_each(|errand| assert_has(errand.ok(&["changes", "club"]), "nine"));
}

#[test]
fn the_store_the_backup_and_the_export_of_format_1_open_whole() {
    let (([stored, restored], answers), imported) = (opened_whole("format-1"), Errand::new());
    imported.ok(&["import", &fixture("format-1", "export.json")]);
    [&stored, &restored].iter().for_each(|errand| assert_has(errand.ok(&["ls"]), "kettle  disabled"));
    let (now, then) = (imported.json(&["show", "kettle"]), &answers["show kettle"]);
    assert!(["url", "schedule", "state", "inputs"].iter().all(|key| now[key] == then[key]));
    assert_eq!(now["script"]["source"], then["script"]["source"]);
}

#[test]
fn a_stalled_client_and_a_replaced_binary_stop_no_run() {
    let (site, errand) = (Site::new(""), Errand::new());
    let copy = errand.path("errand");
    // By another process, since one that has held the file open for writing cannot run it at once.
    errand.shell(&format!("cp {} {copy}", Errand::BINARY));
    assert!(Command::new(&copy).arg("ls").env_clear().envs(&errand.env).finish().status.success());
    errand.shell(&format!("rm {copy} && echo exit 1 > {copy}"));
    let mut stalled = std::os::unix::net::UnixStream::connect(errand.path("home/daemon.sock")).unwrap();
    std::io::Write::write_all(&mut stalled, b"{\"id\": 1, \"command\": \"subscribe\"}\n").unwrap();
    errand.add("loud", &site, &format!("for (let n = 0; n < 900; n++) console.log('x'.repeat(999)); {COUNT}"), &[]);
    assert_eq!([(); 3].map(|()| errand.run("loud")["result"].take()), [1, 2, 3]);
}

#[test]
fn huge_endless_and_deep_inputs_are_refused_by_their_limits() {
    let (site, errand) = (Site::new(format!("<pre hidden>{}</pre>", "x".repeat(50 << 20))), Errand::new());
    assert_has(&errand.error(&site, "failed", "return page.textContent('pre')", &[])["message"], "limits.memory_mb");
    site.page("/", "");
    assert_has(
        &errand.error(&site, "failed", "let deep = []; for (let n = 0; n < 120; n++) deep = [deep]; return deep", &[])
            ["message"],
        "nested",
    );
    let deep = errand.file("deep.json", "[".repeat(100_000));
    errand.fails(2, &["import", &deep]);
    assert_has(errand.fails(2, &["check", "/dev/zero"]), "16 MB");
    errand.fails(2, &["tool", "run", "uuid", "--args", &"[".repeat(100_000)]);
}
