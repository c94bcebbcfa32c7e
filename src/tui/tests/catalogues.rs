//! The catalogues against each other, and against the source.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use crate::{
    domain::text::pattern,
    language::{Language, lookup, stored},
    tui::commands::COMMANDS,
};

/// Each message's id, with its variables.
fn messages(language: Language) -> BTreeMap<String, BTreeSet<String>> {
    let variable = pattern(r"\$([a-z_]+)");
    let entries = pattern(r"(?m)^([a-z][a-zA-Z0-9-]*) =(.*(?:\n+ .*)*)");
    let message = |entry: regex::Captures| {
        (entry[1].into(), variable.captures_iter(&entry[2]).map(|name| name[1].into()).collect())
    };
    entries.captures_iter(language.source()).map(message).collect()
}

/// Without its comments and its tests.
fn product_source(path: &Path) -> String {
    match fs::read_dir(path) {
        _ if path.ends_with("tests") => String::new(),
        Ok(entries) => entries.map(|entry| product_source(&entry.unwrap().path())).collect(),
        Err(_) => {
            let text = fs::read_to_string(path).unwrap();
            let code = pattern(r"#\[cfg\(test\)\]\n(?:mod tests \{|#\[test\])").split(&text).next().unwrap().to_owned();
            pattern(r"(?m)^\s*//.*").replace_all(&code, "").into()
        }
    }
}

/// Up to the bracket that closes the call which `rest` is inside of.
fn arguments(rest: &str) -> &str {
    let mut depth = 1;
    let closes = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    };
    &rest[..rest.find(closes).unwrap()]
}

#[test]
fn no_message_is_missing_or_unused() {
    let (english, chinese, source) =
        (messages(Language::English), messages(Language::Chinese), product_source(Path::new("src")));
    assert_eq!(Vec::from_iter(english.keys()), Vec::from_iter(chinese.keys()));
    let mut used: BTreeSet<String> = COMMANDS.iter().map(|entry| format!("command-{}", entry.name)).collect();
    for call in pattern(r#"\b(t|msg)!\(\s*"([^"]+)""#).captures_iter(&source) {
        let id = &call[2];
        assert!(english.contains_key(id), "{id} is missing");
        let given = arguments(&source[call.get_match().end()..]);
        for name in english[id].union(&chinese[id]).filter(|_| &call[1] == "t") {
            assert!(pattern(&format!(r",\s*{name}\s*(?:[=,]|$)")).is_match(given), "{id} is not given {name}");
        }
        used.insert(id.into());
    }
    let is_field = |id: &&String| id.strip_prefix("flag-").is_some_and(|flag| source.contains(&format!("\"{flag}\"")));
    used.extend(english.keys().filter(is_field).cloned());
    let lower = source.to_lowercase();
    for id in english.keys().filter(|id| id.starts_with("stored-")) {
        let words = lookup(id).unwrap();
        assert_ne!(Language::Chinese.scope(|| stored(words)), words, "{id} is not named after its words");
        // It is a literal, or a variant that is shown by its name.
        let is_written = source.contains(&format!("\"{words}\"")) || lower.contains(&format!("\n    {words},"));
        used.extend(is_written.then(|| id.clone()));
    }
    let known: BTreeSet<String> = english.into_keys().collect();
    assert_eq!(Vec::from_iter(used.symmetric_difference(&known)), [""; 0]);
}

#[test]
fn a_translation_keeps_its_arguments() {
    let (english, chinese) = (messages(Language::English), messages(Language::Chinese));
    // A cron line has words in English only, and a number may be there only to choose a plural.
    let telling = |names: &BTreeSet<String>| Vec::from_iter(names.iter().filter(|name| *name != "count").cloned());
    for (id, names) in english.iter().filter(|(id, _)| *id != "schedule-cron") {
        assert_eq!(telling(names), telling(&chinese[id]), "{id}");
    }
}
