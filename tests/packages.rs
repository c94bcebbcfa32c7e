//! WASI packages, from C and from a few lines of WebAssembly.

use std::{fs, io::Write};

use serde_json::{Value, json};

use crate::support::*;

fn manifest(name: &str, execution: Value) -> Vec<u8> {
    let mut manifest = json!({
        "name": name, "version": "1.0.0", "description": "A probe", "category": "test", "pipeable": true,
        "parameters": {"type": "object", "properties": {"verb": {"type": "string"}, "path": {"type": "string"}}},
        "returns": {"type": "string", "description": ""}, "execution": {"argStyle": "positional", "fileAccess": "none"},
    });
    manifest["execution"].as_object_mut().unwrap().extend(execution.as_object().unwrap().clone());
    manifest.to_string().into()
}

fn zipped(errand: &Errand, files: &[(&str, &[u8])]) -> String {
    let mut zip = zip::ZipWriter::new(fs::File::create(errand.path("package.zip")).unwrap());
    for (name, content) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap();
    errand.path("package.zip")
}

fn install(errand: &Errand, name: &str, execution: Value, module: &[u8]) {
    errand.ok(&[
        "tool",
        "install",
        &zipped(errand, &[("x/manifest.json", &manifest(name, execution)), ("x/y/m.wasm", module)]),
    ]);
}

fn module(imports: &str, body: &str) -> Vec<u8> {
    wat::parse_str(format!(r#"(module {imports} (memory (export "memory") 1) (func (export "_start") {body}))"#))
        .unwrap()
}

#[test]
fn the_package_of_the_manual_builds_installs_and_joins_a_pipe() {
    let errand = Errand::new();
    let manual = include_str!("../docs/tools.md").split_once("## Building a package").unwrap().1;
    let block = |language: &str| manual.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0;
    errand.file("shout.c", block("c"));
    errand.file("manifest.json", block("json"));
    errand.shell(&format!(
        "set -e; ERRAND_HOME=$PWD/home; export ERRAND_HOME; errand() {{ {} \"$@\"; }}\n{}",
        Errand::BINARY,
        block("sh")
    ));
    assert_eq!(errand.tool_with("shout", json!({"text": "tea", "end": "?"}), &[])["output"], "TEA?\n");
    errand.file("a.txt", "one\ntwo");
    let stages = [("cat", json!({"path": "a.txt"})), ("shout", json!({})), ("grep", json!({"pattern": "W"}))];
    assert_eq!(errand.tool("pipe", pipe(&stages)), "TWO!\n");
    assert_has(errand.tool_error("shout", json!({"text": 1})), "want string, but got number");
    // Version 0.1.0 kept machine code beside the module.
    errand.file("home/packages/shout/module.compiled", "stale");
    assert_eq!(errand.tool("shout", json!({"text": "a"})), "A!\n");
    errand.ok(&["config", "tools.shout", "ask"]);
    errand.ok(&["tool", "rm", "shout"]);
    assert_lacks(errand.ok(&["tool", "ls"]) + &fs::read_to_string(errand.path("home/config.toml")).unwrap(), "shout");
    assert_has(errand.fails(2, &["tool", "rm", "cat"]), "built in");
}

#[test]
fn a_module_that_spins_sleeps_or_grows_is_stopped() {
    let errand = Errand::new();
    let poll = r#"(import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))"#;
    let an_hour = "(i32.store (i32.const 16) (i32.const 1)) (i64.store (i32.const 24) (i64.const 3600000000000))
        (drop (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128)))";
    for (name, timeout, module, why) in [
        ("spin", 200, module("", "(loop (br 0))"), "ran out of its 200 ms"),
        ("sleep", 200, module(poll, an_hour), "ran out of its 200 ms"),
        ("grow", 60_000, module("", "(loop (drop (memory.grow (i32.const 1))) (br 0))"), "more than its 256 KiB"),
        ("recurse", 60_000, module("", "(call 0)"), "crashed"),
    ] {
        install(&errand, name, json!({"timeout": timeout, "memoryLimit": 4}), &module);
        assert_has(errand.tool_error(name, json!({})), why);
    }
}

const PROBE: &str = r#"
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
extern char **environ;
int main(int count, char **words) {
  char line[99] = "";
  FILE *file;
  switch (words[1][0]) {
    case 'r': if (!(file = fopen(words[2], "r"))) return 1; fgets(line, 99, file); puts(line); return environ[0] != NULL;
    case 'w': case 'f': if (!(file = fopen(words[2], "a"))) return 1; fputs("+", file); fclose(file); return words[1][0] == 'f';
    case 't': return futimens(fileno(fopen(words[2], "r")), (struct timespec[]){{1}, {1}}) != 0;
    case 'm': return rename(words[2], "moved") != 0;
    case 'd': return unlink(words[2]) != 0;
    default: return symlink(words[2], "link") != 0;
  }
}"#;

#[test]
fn a_package_has_the_files_that_it_declares_and_its_changes_can_be_undone() {
    let errand = Errand::new().configured("# private");
    errand.file("probe.c", PROBE);
    errand.shell("clang --target=wasm32-wasi -Os -o probe.wasm probe.c; mkdir w; ln -s .. w/up");
    let (wasm, kept, outside) =
        (fs::read(errand.path("probe.wasm")).unwrap(), errand.file("w/kept", "k"), errand.file("outside", "o"));
    ["none", "read", "write", "readwrite"]
        .iter()
        .for_each(|access| install(&errand, access, json!({"fileAccess": access}), &wasm));
    let run = |tool: &str, args: Value, flags: &[&str]| {
        errand.json(
            &[&["tool", "run", tool, "--args", &args.to_string(), "--workspace", &errand.path("w")], flags].concat(),
        )
    };
    let can = |tool, verb, path: &str| run(tool, json!({"verb": verb, "path": path}), &["--yes"])["status"] == "ok";
    for (tool, reads) in [("none", false), ("read", true), ("write", false), ("readwrite", true)] {
        assert_eq!(can(tool, "r", "kept"), reads, "{tool}");
        for path in ["../outside", "up/outside", &outside] {
            assert!(!can(tool, "r", path) && !can(tool, "w", path), "{tool} {path}");
        }
        assert_eq!(
            errand.tool_with(tool, json!({"verb": "r", "path": "home/config.toml"}), &["--yes"])["status"],
            "failed"
        );
    }
    assert!(
        !can("write", "w", "kept")
            && !can("read", "w", "kept")
            && ["d", "t", "m", "l"].iter().all(|verb| !can("read", verb, "kept"))
            && !can("readwrite", "f", "kept")
    );
    assert_eq!(run("write", json!({"verb": "w", "path": "new"}), &[])["status"], "refused");
    can("readwrite", "l", "../outside");
    assert_eq!(errand.shell("ls w; cat w/kept outside"), "kept\nup\nko");
    assert!(can("write", "w", "new") && can("readwrite", "w", "kept") && can("readwrite", "d", "new"));
    assert_eq!(errand.shell("ls w; cat w/kept"), "kept\nup\nk+");
    (0..2).for_each(|_| drop(run("undo", json!({}), &["--yes"])));
    assert_eq!((fs::read_to_string(kept).unwrap(), errand.shell("cat w/new")), ("k".into(), "+".into()));
}

#[test]
fn a_bad_package_is_refused_by_its_cause() {
    let errand = Errand::new();
    let (good, fine, zeros) = (manifest("fine", json!({})), module("", ""), vec![0; 21 << 20]);
    let (about, wasm) = (("manifest.json", &good[..]), ("m.wasm", &fine[..]));
    let names: Vec<String> = (0..99).map(|number| number.to_string()).collect();
    let crowd: Vec<(&str, &[u8])> = names.iter().map(|name| (name.as_str(), &b""[..])).chain([about, wasm]).collect();
    let network = module(r#"(import "env" "fetch" (func))"#, "");
    for (files, cause) in [
        (&[wasm][..], "one manifest.json, and has 0"),
        (&[about, wasm, ("n.wasm", &fine)], "one .wasm file, and has 2"),
        (&[about, wasm, ("../x", b"")], ".. in it"),
        (&[about, wasm, ("/x", b"")], "absolute"),
        (&crowd, "more than 100 files"),
        (&[about, ("m.wasm", &zeros)], "more than 20 MiB"),
        (&[about, wasm, ("a", &zeros), ("b", &zeros), ("c", &zeros)], "more than 50 MiB"),
        (&[about, ("m.wasm", b"MZ")], "not a program for WASI"),
        (&[about, ("m.wasm", &network)], "fetch"),
        (&[about, ("m.wasm", &wat::parse_str("(module (memory 600))").unwrap())], "starts with more memory"),
        (&[about, ("m.wasm", &wat::parse_str("(module)").unwrap())], "_start"),
        (&[("manifest.json", b"{\"name\": 1}"), wasm], "name: invalid type"),
        (&[("manifest.json", &manifest("Grep", json!({}))), wasm], "built-in"),
        (&[("manifest.json", &manifest("../up", json!({}))), wasm], "name must be"),
    ] {
        assert_has(errand.fails(2, &["tool", "install", &zipped(&errand, files)]), cause);
    }
    assert_has(errand.fails(2, &["tool", "install", &errand.file("not.zip", "text")]), "not a whole ZIP");
    assert_eq!(fs::read_dir(errand.path("home/packages")).into_iter().flatten().count(), 0);
    let package = zipped(&errand, &[about, wasm, ("__MACOSX/._m.wasm", b"")]);
    errand.ok(&["tool", "install", &package]);
    assert_has(errand.fails(2, &["tool", "install", &package]), "installed already");
}
