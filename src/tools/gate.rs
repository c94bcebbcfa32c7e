//! Whether a call is well formed, and whether it may be made.

use std::collections::BTreeMap;

use boon::{Compiler, Schemas, SchemeUrlLoader, ValidationError};
use serde_json::Value;

use crate::domain::{Fault, FaultKind, Permission, Tool, ToolSource, text};

const SYNONYMS: [&[&str]; 5] = [
    &["cat", "open_file", "read_file_content"],
    &["move_file", "rename_file"],
    &["head", "head_file"],
    &["tail", "tail_file"],
    &["stat", "get_file_metadata"],
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum GateDecision {
    Allowed,
    /// A tool that asks by default need not when a call of it turns out to change nothing, as a query does.
    AskIfItChanges,
    Ask,
}

pub fn is_second_name(name: &str) -> bool {
    SYNONYMS.iter().any(|names| names[1..].contains(&name))
}

/// What the user chose for any of a tool's names holds for all of them.
pub fn chosen_for(name: &str, chosen: &BTreeMap<String, Permission>) -> Option<Permission> {
    let names = SYNONYMS.into_iter().find(|names| names.contains(&name)).unwrap_or(std::slice::from_ref(&name));
    names.iter().filter_map(|name| chosen.get(*name)).max().copied()
}

/// The strictest for the tools that one call uses.
pub fn verdict(used: &[Tool], chosen: &BTreeMap<String, Permission>) -> Result<GateDecision, Fault> {
    used.iter().try_fold(GateDecision::Allowed, |strictest, Tool { name, permission, .. }| {
        Ok(strictest.max(match (chosen_for(name, chosen), permission) {
            (Some(Permission::Never), _) => {
                return Err(FaultKind::Refused.because(format!(
                    "The tool {name} is set to never. To allow it, run `errand config tools.{name} ask`."
                )));
            }
            (Some(Permission::Ask), _) => GateDecision::Ask,
            (Some(Permission::Always), _) | (None, Permission::Always) => GateDecision::Allowed,
            (None, _) => GateDecision::AskIfItChanges,
        }))
    })
}

/// Of two previews. The lines around a change may differ, as they do after another edit of the same file.
pub fn is_same_change(agreed: &str, now: &str) -> bool {
    let is_change = |line: &&str| !line.starts_with(' ') && !line.starts_with("@@");
    agreed.lines().filter(is_change).eq(now.lines().filter(is_change))
}

/// Some models give null for every argument that they mean to leave out.
fn drop_nulls(value: &mut Value, schema: &Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, value| !value.is_null() || schema["properties"][name].is_null());
            fields.iter_mut().for_each(|(name, value)| drop_nulls(value, &schema["properties"][name]));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| drop_nulls(item, &schema["items"])),
        _ => {}
    }
}

pub fn parse_arguments<A: serde::de::DeserializeOwned>(args: Value) -> Result<A, Fault> {
    serde_json::from_value(args).map_err(|error| Fault::usage(format!("A wrong argument: {error}.")))
}

/// Returns the arguments as the tool is to get them.
pub fn check_arguments(tool: &Tool, mut args: Value) -> Result<Value, Fault> {
    let bad = |why: String| {
        let takes = Some(text::list(tool.arguments())).filter(|names| !names.is_empty());
        Fault::usage(format!("{}: {why}. It takes {}.", tool.name, takes.as_deref().unwrap_or("no arguments")))
    };
    if !args.is_object() {
        return Err(bad("its arguments must be a JSON object".into()));
    }
    if !matches!(tool.source, ToolSource::Server { .. }) {
        drop_nulls(&mut args, &tool.schema);
    }
    let violations = violations(&tool.schema, &args);
    if violations.is_empty() { Ok(args) } else { Err(bad(violations.join("; "))) }
}

/// Describes the first few ways in which `args` breaks `schema`. A server whose schema is invalid has to check for itself.
fn violations(schema: &Value, args: &Value) -> Vec<String> {
    const LOCATION: &str = "errand:///arguments";
    fn collect(error: &ValidationError, found: &mut Vec<String>) {
        for cause in &error.causes {
            collect(cause, found);
        }
        if error.causes.is_empty() {
            let what = text::shorten(&error.kind.to_string(), 200);
            found.push(match error.instance_location.to_string().strip_prefix('/') {
                Some(place) => format!("in {place}, {what}"),
                None => what,
            });
        }
    }
    let (mut compiler, mut schemas, mut found) = (Compiler::new(), Schemas::new(), Vec::new());
    // The default loader would follow a server's `$ref` into local files.
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    if compiler.add_resource(LOCATION, schema.clone()).is_ok()
        && let Ok(index) = compiler.compile(LOCATION, &mut schemas)
        && let Err(error) = schemas.validate(args, index)
    {
        collect(&error, &mut found);
    }
    found.truncate(3);
    found
}

#[cfg(test)]
#[test]
fn a_schema_is_checked_without_reading_files() {
    use serde_json::json;
    let schema = json!({"properties": {"size": {"$ref": "#/$defs/size"}}, "$defs": {"size": {"type": "integer"}}});
    assert_eq!(violations(&schema, &json!({"size": "3"})), ["in size, want integer, but got string"]);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "false").unwrap();
    assert!(violations(&json!({"$ref": format!("file://{}", file.path().display())}), &json!({})).is_empty());
}
