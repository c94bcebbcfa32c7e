//! The script API as TypeScript declarations, made from the tables of the reference.

use std::fmt::Write;

use super::api::{ENTRIES, Entry, REFERENCE, under};

#[rustfmt::skip]
const OWNERS: &[&str] = &[
    "page", "locator", "frame", "keyboard", "mouse", "dialog", "download", "response", "context", "files", "expectation",
];

pub fn declarations() -> String {
    let data = REFERENCE.rsplit("```ts\n").next().and_then(|block| block.split("```").next()).unwrap_or_default();
    let mut text = format!("// errand {}'s script API. `errand help scripts` describes it.\n\n{data}", crate::VERSION);
    let events: String = under("Events").map(|event| format!("  {}: {};\n", event.code, type_in(event))).collect();
    let _ = write!(text, "\ninterface PageEvents {{\n{events}}}\n");
    for owner in OWNERS {
        let own = ENTRIES.iter().filter(|entry| entry.owners().any(|each| each == *owner));
        let members: String = own.map(|entry| member(owner, entry)).collect();
        let _ = write!(text, "\ninterface {} {{\n{members}}}\n", interface_name(owner));
    }
    text
}

/// The names that the DOM's declarations have taken get a prefix.
fn interface_name(owner: &str) -> String {
    match owner {
        "frame" => "FrameLocator".into(),
        "response" => "PageResponse".into(),
        _ => owner[..1].to_uppercase() + &owner[1..],
    }
}

/// The first piece of code in the second column, where "or" stands for the bar that a table cannot hold.
fn type_in(entry: &Entry) -> String {
    entry.notes.split('`').nth(1).unwrap_or("unknown").replace(" or ", " | ")
}

/// By the table under `heading`, in which `scope.name` goes before `name`.
fn type_of(heading: &str, scope: &str, name: &str) -> Option<String> {
    let find = |wanted: &str| under(heading).find(|entry| entry.code == wanted);
    find(&format!("{scope}.{name}")).or_else(|| find(name)).map(type_in)
}

fn member(owner: &str, entry: &Entry) -> String {
    let (name, given) = (entry.name(), type_of("What methods give", owner, entry.name()));
    let comment =
        if entry.notes.is_empty() { String::new() } else { format!("  /** {} */\n", entry.notes.replace("*/", "* /")) };
    let given = given.unwrap_or_else(|| "Promise<void>".into());
    let Some(inside) = entry.code.strip_suffix(')').and_then(|call| call.split_once('(')).map(|(_, inside)| inside)
    else {
        return format!("{comment}  {name}: {given};\n");
    };
    let takes_selector = owner == "page" && entry.lead.contains("take a selector first");
    let mut parameters = Vec::from_iter(takes_selector.then(|| "selector: string".to_owned()));
    let mut options = "Options".to_owned();
    for spelled in split_parameters(inside) {
        match spelled.strip_prefix('{').and_then(|keys| keys.strip_suffix('}')) {
            Some(keys) if !keys.contains(':') => {
                options += &format!(
                    " & {{ {} }}",
                    keys.split(", ").map(|key| format!("{key}?: any")).collect::<Vec<_>>().join("; ")
                );
            }
            Some(_) => parameters.push("fields: Record<string, string>".into()),
            None => {
                let word = spelled.split(' ').next().unwrap_or(spelled);
                let kind = type_of("What methods take", name, word).unwrap_or_else(|| "string".into());
                let is_optional = kind.ends_with("| undefined");
                parameters.push(format!("{word}{}: {kind}", if is_optional { "?" } else { "" }));
            }
        }
    }
    let generic = if inside.starts_with("event") { "<E extends keyof PageEvents>" } else { "" };
    parameters.push(format!("options?: {options}"));
    format!("{comment}  {name}{generic}({}): {given};\n", parameters.join(", "))
}

/// At the commas that are not inside braces.
fn split_parameters(inside: &str) -> impl Iterator<Item = &str> {
    let mut is_in_braces = false;
    let ends_parameter = move |letter: char| {
        is_in_braces = letter == '{' || is_in_braces && letter != '}';
        letter == ',' && !is_in_braces
    };
    inside.split(ends_parameter).map(str::trim).filter(|parameter| !parameter.is_empty())
}
