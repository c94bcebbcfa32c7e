//! The file tools, on a real folder.

use std::{fs, io::Write, os::unix::fs::PermissionsExt, process::Command};

use serde_json::json;

use crate::support::*;

#[test]
fn the_line_tools_agree_with_their_namesakes() {
    let errand = Errand::new();
    let file =
        errand.file("a.txt", "pear\nPear\n10 figs\n9 limes\n-2.5 owed\n\nfig\nfig\n_x\n9 dates\nçay ☕\n  3 nuts\n");
    for (tool, mut args, line) in [
        ("cat", json!({}), "cat"),
        ("head_file", json!({}), "head"),
        ("tail_file", json!({"lines": 3}), "tail -n 3"),
        ("grep", json!({"pattern": "^p|figs?$", "ignore_case": true, "line_numbers": true}), "grep -Ein '^p|figs?$'"),
        ("grep", json!({"pattern": "[0-9]", "invert": true}), "grep -v '[0-9]'"),
        ("wc", json!({}), "LC_ALL=C.UTF-8 wc | xargs"),
        ("sort", json!({}), "sort"),
        ("sort", json!({"numeric": true, "reverse": true}), "sort -nr"),
        ("sort", json!({"ignore_case": true, "unique": true}), "sort -fu"),
        ("uniq", json!({"count": true, "ignore_case": true}), "uniq -ci"),
        ("uniq", json!({"repeated": true}), "uniq -d"),
    ] {
        args["path"] = json!("a.txt");
        let theirs = Command::new("sh").args(["-c", &format!("< {file} {line}")]).env("LC_ALL", "C").finish();
        assert_eq!(errand.tool(tool, args), String::from_utf8(theirs.stdout).unwrap(), "{line}");
    }
    assert_has(errand.tool_error("grep", json!({"path": "a.txt", "patern": "x"})), "'patern' not allowed");
}

#[test]
fn an_edit_keeps_the_encoding_the_line_ends_and_the_mode_and_is_whole_or_nothing() {
    let errand = Errand::new();
    let spellings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.chars().map(|c| c as u8).collect(),
    ];
    for spell in spellings {
        let file = errand.file("menu", spell("café\ntea\ntea\njam"));
        fs::set_permissions(&file, PermissionsExt::from_mode(0o751)).unwrap();
        let edit = |edits| json!({"path": "menu", "edits": edits});
        for (edits, why) in [
            (json!([{"line": 1, "new_text": "x"}, {"old_text": "tea", "new_text": ""}]), "2 times"),
            (json!([{"line": 1, "new_text": "x"}, {"old_text": "caf", "new_text": ""}]), "overlap"),
            (json!([{"line": 5, "new_text": "x"}]), "lines 1 to 4"),
        ] {
            assert_has(errand.tool_error("edit_file", edit(edits)), why);
        }
        let edits =
            json!([{"old_text": "tea\njam", "new_text": "thé\nbun"}, {"line": 1, "end_line": 2, "new_text": "milk"}]);
        assert_has(errand.tool("edit_file", edit(edits)), "+thé");
        assert_eq!(fs::read(&file).unwrap(), spell("milk\nthé\nbun"));
        errand.tool("write_file", json!({"path": "menu", "content": "pâté\n"}));
        assert_eq!(fs::read(&file).unwrap(), spell("pâté\n"));
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o751);
    }
    assert_has(errand.tool_error("write_file", json!({"path": "menu", "content": "茶"})), "windows-1252");
}

#[test]
fn every_change_can_be_undone_and_nothing_is_overwritten_unasked() {
    let (errand, bytes) = (Errand::new(), [0, 159, 146, 13, 10, 255]);
    errand.file("w/blob", bytes);
    let listing = || errand.tool("list_files", json!({"path": "w"}));
    let mut before = Vec::new();
    for (tool, args) in [
        ("create_file", json!({"path": "w/new/a.txt", "content": "a"})),
        ("cp", json!({"path": "w/blob", "to": "w/copy"})),
        ("pipe", pipe(&[("cat", json!({"path": "w/blob"})), ("write_file", json!({"path": "w/new/a.txt"}))])),
        ("move_file", json!({"path": "w/new", "to": "w/old/new"})),
        ("delete_file", json!({"path": "w/blob"})),
        ("mkdir", json!({"path": "w/x/y"})),
        ("delete_file", json!({"path": "w/x/y"})),
    ] {
        before.push(listing());
        errand.tool(tool, args);
    }
    assert_eq!(listing(), "w/copy\nw/old/\nw/old/new/\nw/old/new/a.txt\nw/x/\n");
    assert_eq!(fs::read(errand.path("w/old/new/a.txt")).unwrap(), bytes);
    assert_has(errand.tool("get_file_metadata", json!({"path": "w/copy"})), "\"size\":6");
    for tool in ["cp", "rename_file"] {
        assert_has(errand.tool_error(tool, json!({"path": "w/copy", "to": "w/old/new/a.txt"})), "there already");
    }
    errand.ok(&["daemon", "stop"]);
    for listed in before.drain(2..).rev() {
        errand.tool("undo", json!({}));
        assert_eq!(listing(), listed);
    }
    assert_eq!(fs::read_to_string(errand.path("w/new/a.txt")).unwrap(), "a");
    errand.file("w/copy", "the user's work");
    assert_has(errand.tool_error("undo", json!({})), "changed since");
    [true, false].iter().for_each(|force| drop(errand.tool("undo", json!({"force": force}))));
    assert_eq!(
        (listing(), fs::read(errand.path("w/blob")).unwrap()),
        ("w/blob\nw/copy.before-undo\n".into(), bytes.into())
    );
    assert_has(errand.tool_error("undo", json!({})), "nothing to undo");
}

#[test]
fn the_gate_holds_for_each_stage_and_errands_folders_are_out_of_reach() {
    let errand = Errand::new().configured("tools.sort = 'never'");
    let file = errand.file("a.txt", "b\na\n");
    let (read, write) = (("cat", json!({"path": "a.txt"})), ("write_file", json!({"path": "b.txt"})));
    assert_eq!(errand.tool_with("pipe", pipe(&[read.clone(), write]), &[])["status"], "refused");
    assert!(fs::metadata(errand.path("b.txt")).is_err());
    assert_has(errand.tool_error("pipe", pipe(&[read, ("sort", json!({}))])), "sort is set to never");
    assert_has(errand.fails(2, &["config", "tools.srot", "never"]), "no tool");
    for path in ["home/config.toml", "../a.txt", &file] {
        assert_eq!(errand.tool_with("cat", json!({"path": path}), &[])["status"], "blocked", "{path}");
    }
    assert_lacks(errand.tool("list_files", json!({})), "config.toml");
    let stolen = errand.exec(
        &Site::new(""),
        "return context.files.read('home/config.toml')",
        &["--workspace", &errand.path("")],
    );
    assert_has(&stolen["error"], "out of reach");
}

#[test]
fn the_line_tools_take_a_file_far_larger_than_their_memory() {
    let errand = Errand::new().configured("[limits]\ntool_memory_mb = 24\ntool_seconds = 600");
    let mut file = fs::File::create(errand.path("big")).unwrap();
    (0..100_000).for_each(|number| file.write_all(format!("{number:0999}\n").as_bytes()).unwrap());
    let big = || json!({"path": "big"});
    let stages =
        [("uniq", big()), ("tail_file", json!({"lines": 20})), ("grep", json!({"pattern": "9$"})), ("wc", json!({}))];
    let more = [
        ("cut", json!({"path": "big", "characters": "2-"})),
        ("sed", json!({"script": "s/0/o/"})),
        ("tr", json!({"from": "9", "to": "x"})),
        ("awk", json!({"program": "END { print NR }"})),
    ];
    assert_eq!(errand.tool("pipe", pipe(&more)), "100000\n");
    assert_eq!(errand.tool("pipe", pipe(&stages)), "2 2 2000\n");
    assert_has(errand.tool("cat", big()), "1 MB of 100000000 bytes");
    #[cfg(target_os = "linux")]
    assert_has(errand.tool_error("sort", big()), "tool_memory_mb");
}

#[test]
fn a_file_is_read_edited_and_restored_from_the_chat() {
    let errand = Errand::new();
    let (file, terminal) = (errand.file("w/list.txt", "milk\neggs\n"), Terminal::open(&errand, ""));
    let send = |line: &str| terminal.write(line).press(&["Enter"]);
    let edit = r#"/tool edit_file {"path": "list.txt", "edits": [{"line": 2, "new_text": "flour"}]}"#;
    terminal.expect("Request");
    send(&format!("/workspace {}", errand.path("w"))).expect("The workspace is");
    send("/tools").expect("get_file_metadata").press(&["Escape"]).expect("Tab next pane");
    send(r#"/tool cat {"path": "list.txt"}"#).expect("eggs");
    send(r#"/tool delete_file {"path": "list.txt"}"#).expect("Run delete_file?").press(&["n"]);
    send(edit).expect("Run edit_file?").expect("+flour").press(&["y"]).expect("\n  +flour");
    eventually("the edit", || (fs::read_to_string(&file).unwrap() == "milk\nflour\n").then_some(()));
    send("/undo-files").expect("Run undo?").press(&["y"]);
    eventually("the undoing", || (fs::read_to_string(&file).unwrap() == "milk\neggs\n").then_some(()));
}

#[test]
fn a_preview_names_every_change_and_a_yes_is_for_that_preview_only() {
    let errand = Errand::new().configured("tools.move_file = 'never'");
    let file = errand.file("w/a", "one\n");
    let stages =
        [("create_file", json!({"path": "n"})), ("cat", json!({"path": "n"})), ("delete_file", json!({"path": "a"}))];
    let asked = errand
        .fails(3, &["tool", "run", "pipe", "--args", &pipe(&stages).to_string(), "--workspace", &errand.path("w")]);
    assert_has(asked, "delete_file");
    assert_has(errand.tool_error("rename_file", json!({"path": "w/a", "to": "w/b"})), "never");
    let dry = json!({"path": "w/a", "edits": [{"line": 1, "new_text": "X"}], "dry_run": true});
    assert_has(&errand.tool_with("edit_file", dry, &[])["output"], "+X");

    let edit = r#"'{"path": "a", "edits": [{"line": 1, "new_text": "X"}]}'"#;
    let terminal =
        Terminal::open(&errand, &format!("tool run edit_file --workspace {} --args {edit}", errand.path("w")));
    terminal.expect("-one").expect("[y/N]");
    errand.file("w/a", "zero\none\n");
    terminal.press(&["y", "Enter"]).expect("-zero").press(&["n", "Enter"]).expect("exit 3");
    assert_eq!(fs::read_to_string(file).unwrap(), "zero\none\n");
}

#[test]
fn undo_gets_past_what_the_user_has_removed_since() {
    let errand = Errand::new();
    let file = errand.file("w/key", "old");
    fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
    errand.tool("write_file", json!({"path": "w/key", "content": "new"}));
    errand.tool("move_file", json!({"path": "w/key", "to": "w/d/key"}));
    fs::remove_dir_all(errand.path("w")).unwrap();
    assert_has(errand.tool_error("undo", json!({})), "changed since");
    (0..2).for_each(|_| drop(errand.tool("undo", json!({"force": true}))));
    let mode = fs::metadata(&file).unwrap().permissions().mode() & 0o777;
    assert_eq!((fs::read_to_string(&file).unwrap(), mode), ("old".into(), 0o600));
}

#[test]
fn a_misspelled_permission_stops_every_tool() {
    let errand = Errand::new().configured("tools.delte_file = 'never'");
    assert_has(errand.tool_error("delete_file", json!({"path": errand.file("a", "")})), "names delte_file");
    assert_has(errand.json(&["doctor"]), "delte_file");
}

#[test]
fn a_script_overwrites_nothing_of_the_users_unasked() {
    let (errand, site) = (Errand::new(), Site::new("<a href=/report download>Get</a>"));
    let (mine, flags) = (errand.file("w/mine.csv", "mine"), ["--workspace", "w"]);
    let save = "const [file] = await Promise.all([page.waitForEvent('download'), page.click('a')]); return file.saveAs('mine.csv')";
    for (week, name) in [("one", "mine-2.csv"), ("one", "mine-2.csv"), ("two", "mine-3.csv")] {
        site.page("/report", Page::new("text/csv", week));
        assert_eq!(errand.result(&site, save, &flags), name);
    }
    assert_has(errand.error(&site, "failed", "await context.files.write('mine.csv', 'x')", &flags), "overwrite: true");
    assert_eq!(fs::read_to_string(&mine).unwrap(), "mine");
    errand.result(&site, "await context.files.write('mine.csv', 'a', {overwrite: true})", &flags);
    errand.result(&site, "await context.files.write('mine.csv', 'b')", &flags);
    assert_eq!(errand.shell("cat w/mine.csv w/mine-*"), "bonetwo");
}
