//! Imports point down only, and each outside crate has one home.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use regex::Regex;

/// From the bottom. Modules on one line do not know each other.
const LAYERS: &[&[&str]] = &[
    &["bundle", "lock", "logging"],
    &["language"],
    &["domain"],
    &["actor", "policy", "reader"],
    &["protocol"],
    &["config", "files", "workspace"],
    &["vault"],
    &["oauth"],
    &["browser", "sandbox", "llm", "mcp", "notify", "notion", "store", "voice"],
    &["page"],
    &["http"],
    &["run", "tools"],
    &["authoring"],
    &["agent", "mend"],
    &["engine"],
    &["remote"],
    &["daemon"],
    &["tui"],
    &["cli"],
];

fn sources(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path.with_extension("rs")).unwrap(),
    }
}

fn modules() -> impl Iterator<Item = (usize, &'static str, String)> {
    let code = |module| {
        sources(&Path::new("src").join(module))
            .lines()
            .filter(|line| !line.trim().starts_with("//"))
            .collect::<Vec<_>>()
            .join("\n")
    };
    (0..).zip(LAYERS).flat_map(move |(level, layer)| layer.iter().map(move |module| (level, *module, code(module))))
}

fn imports(code: &str) -> Vec<String> {
    let paths = Regex::new(r"crate::(\w+)|crate::\{([^;]*);").unwrap();
    let (nested, first_word) = (Regex::new(r"\{[^{}]*\}").unwrap(), Regex::new(r"^\s*(\w+)").unwrap());
    let mut found = Vec::new();
    for path in paths.captures_iter(code) {
        let mut list = path.get(1).or(path.get(2)).unwrap().as_str().to_owned();
        while nested.is_match(&list) {
            list = nested.replace_all(&list, "").into();
        }
        found.extend(list.split(',').filter_map(|item| Some(first_word.captures(item)?[1].to_owned())));
    }
    found
}

#[test]
fn every_module_has_a_layer() {
    for entry in fs::read_dir("src").unwrap() {
        let name = entry.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
        assert!(
            ["lib", "main", "properties"].contains(&name.as_str()) || LAYERS.concat().contains(&name.as_str()),
            "{name}"
        );
    }
}

#[test]
fn imports_point_down() {
    assert_eq!(imports("use crate::{a::{b, c}, d}; crate::e::f()"), ["a", "d", "e"]);
    for (level, module, code) in modules() {
        let is_front_end = matches!(module, "tui" | "cli");
        for import in imports(&code).iter().filter(|import| *import != module && *import != "VERSION") {
            assert!(LAYERS[..level].concat().contains(&import.as_str()), "{module} imports {import}");
            let reaches_past_the_protocol =
                ["engine", "agent", "mend", "authoring", "run", "page", "browser", "llm", "oauth", "store", "vault"]
                    .contains(&import.as_str());
            assert!(!(is_front_end && reaches_past_the_protocol), "{module} imports {import}");
        }
    }
}

#[test]
fn each_crate_has_one_home() {
    let homes = [
        ("chromiumoxide_cdp", "browser"),
        ("rquickjs", "sandbox"),
        ("oxc", "policy"),
        ("dom_smoothie", "reader"),
        ("feed_rs", "reader"),
        ("html5ever", "reader"),
        ("pdf_extract", "reader"),
        ("fjall", "store"),
        ("genai", "llm"),
        ("lettre", "notify"),
        ("rmcp", "mcp"),
        ("oauth2", "oauth"),
        ("fluent_bundle", "language"),
        ("wasmi", "sandbox"),
        ("rusqlite", "tools"),
        ("zip", "files"),
        ("cap_std", "workspace"),
        ("serde_saphyr", "policy"),
        ("notify_rust", "notify"),
        ("aes_gcm", "vault"),
        ("ratatui", "tui"),
        ("crossterm", "tui"),
        ("clap", "cli"),
    ];
    for (_, module, code) in modules() {
        for (library, home) in homes {
            assert_eq!(code.contains(&format!("{library}::")), module == home, "{library} in {module}");
        }
    }
}

#[test]
fn the_lowest_layers_have_no_io_and_no_clock() {
    for (_, module, code) in
        modules().filter(|(_, module, _)| ["domain", "policy", "protocol", "reader"].contains(module))
    {
        for impure in ["tokio", "fs::", "env::", "process::", "::now()"] {
            assert!(!code.contains(impure), "{impure} in {module}");
        }
    }
}

/// The files and folders of `folder` that each of them imports.
fn sibling_imports(folder: &str) -> BTreeMap<String, BTreeSet<String>> {
    let root = Path::new("src").join(folder);
    let stem =
        |entry: std::io::Result<fs::DirEntry>| entry.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
    let names: BTreeSet<String> = fs::read_dir(&root).unwrap().map(stem).filter(|name| name != "mod").collect();
    let of = |name: &String| {
        let path = root.join(name);
        // In a folder, `super` leads to a sibling only from its mod.rs.
        let near = sources(&if path.is_dir() { path.join("mod") } else { path.clone() });
        let far = Regex::new(&format!(r"\b{}::", folder.rsplit('/').next().unwrap())).unwrap();
        let code = [near.replace("crate::", "").replace("super::", "crate::"), sources(&path).replace("crate::", "")];
        let code = [code[0].clone(), far.replace_all(&code[1], "crate::").into()];
        code.iter().flat_map(|code| imports(code)).filter(|other| other != name && names.contains(other)).collect()
    };
    names.iter().map(|name| (name.clone(), of(name))).collect()
}

#[test]
fn siblings_do_not_import_each_other_in_a_circle() {
    assert!(sibling_imports("engine")["scheduler"].contains("runs"));
    for folder in ["agent", "cli", "daemon", "engine", "engine/jobs", "engine/runs", "policy", "remote"] {
        let mut left = sibling_imports(folder);
        while let Some(leaf) = left.keys().find(|name| left[*name].iter().all(|other| !left.contains_key(other))) {
            left.remove(&leaf.clone());
        }
        assert!(left.is_empty(), "in {folder}: {left:?}");
    }
}
