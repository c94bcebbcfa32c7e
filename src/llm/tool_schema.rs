//! Rewrites a tool's JSON Schema into the subset that every provider accepts.
//!
//! One refused schema fails the whole request, and MCP servers write theirs freely. The result is only what the model
//! is shown; a call is still checked against the original.

use serde_json::{Map, Value, json};

/// Bounds the work on a schema that refers to itself.
const MAX_DEPTH: usize = 4;
const REFUSED_AT_THE_TOP: [&str; 11] =
    ["$schema", "$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const", "if", "then", "else"];

pub fn portable(schema: &Value) -> Value {
    let Arguments { properties, required, choices } = Arguments::of(schema, schema, 0);
    let mut top = schema.as_object().cloned().unwrap_or_default();
    top.retain(|key, _| !REFUSED_AT_THE_TOP.contains(&key.as_str()));
    top.insert("type".into(), "object".into());
    top.insert("properties".into(), properties.into());
    if !required.is_empty() {
        top.insert("required".into(), required.into());
    }
    if !choices.is_empty() {
        let about = top.get("description").and_then(Value::as_str).unwrap_or_default();
        top.insert("description".into(), format!("{about} {}", choices.join(" ")).trim().into());
    }
    let mut top = top.into();
    add_missing_items(&mut top);
    top
}

/// What a schema and the schemas that it combines say about the arguments.
#[derive(Default)]
struct Arguments {
    properties: Map<String, Value>,
    required: Vec<Value>,
    /// The alternatives that a flat schema cannot express, as sentences.
    choices: Vec<String>,
}

impl Arguments {
    fn of(schema: &Value, root: &Value, depth: usize) -> Self {
        let mut all = Self {
            properties: schema["properties"].as_object().cloned().unwrap_or_default(),
            required: schema["required"].as_array().cloned().unwrap_or_default(),
            choices: Vec::new(),
        };
        if depth == MAX_DEPTH {
            return all;
        }
        let parts = |key: &str| schema[key].as_array().into_iter().flatten();
        let target = schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
        for part in parts("allOf").chain(target) {
            all.add(Self::of(part, root, depth + 1));
        }
        for key in ["anyOf", "oneOf"] {
            all.add(Self::either(parts(key).map(|part| Self::of(part, root, depth + 1)).collect()));
        }
        all
    }

    /// Only what every alternative requires stays required.
    fn either(alternatives: Vec<Self>) -> Self {
        let mut merged = Self::default();
        let sets: Vec<_> = alternatives.iter().map(|each| Value::from(each.required.clone()).to_string()).collect();
        if sets.iter().any(|set| *set != sets[0]) {
            merged.choices.push(format!("Give one of these sets of arguments: {}.", sets.join(" or ")));
        }
        let mut common = alternatives.first().map(|first| first.required.clone()).unwrap_or_default();
        for alternative in alternatives {
            common.retain(|name| alternative.required.contains(name));
            merged.add(Self { required: Vec::new(), ..alternative });
        }
        Self { required: common, ..merged }
    }

    fn add(&mut self, other: Self) {
        for (name, schema) in other.properties {
            let known = self.properties.entry(name).or_insert_with(|| schema.clone());
            if *known != schema {
                let mut forms = known["anyOf"].as_array().cloned().unwrap_or_else(|| vec![known.clone()]);
                if !forms.contains(&schema) {
                    forms.push(schema);
                }
                *known = json!({"anyOf": forms});
            }
        }
        for name in other.required {
            if !self.required.contains(&name) {
                self.required.push(name);
            }
        }
        self.choices.extend(other.choices);
    }
}

/// OpenAI and Gemini refuse an array that does not describe its items.
fn add_missing_items(schema: &mut Value) {
    match schema {
        Value::Object(fields) => {
            if fields.get("type").is_some_and(|kind| kind == "array") {
                fields.entry("items").or_insert_with(|| json!({}));
            }
            fields.values_mut().for_each(add_missing_items);
        }
        Value::Array(items) => items.iter_mut().for_each(add_missing_items),
        _ => {}
    }
}

#[cfg(test)]
#[test]
fn combinators_at_the_top_are_flattened() {
    let schema = json!({
        "$defs": {"base": {"properties": {"tags": {"type": "array"}}, "required": ["tags"]}},
        "allOf": [{"$ref": "#/$defs/base"}],
        "oneOf": [
            {"properties": {"by": {"const": "id"}, "id": {"type": "integer"}}, "required": ["by", "id"]},
            {"properties": {"by": {"const": "url"}, "url": {"type": "string"}}, "required": ["by", "url"]},
        ],
    });
    let mut flat = portable(&schema);
    flat.as_object_mut().unwrap().remove("$defs");
    let expected = json!({
        "type": "object",
        "required": ["tags", "by"],
        "description": r#"Give one of these sets of arguments: ["by","id"] or ["by","url"]."#,
        "properties": {
            "tags": {"type": "array", "items": {}}, "by": {"anyOf": [{"const": "id"}, {"const": "url"}]},
            "id": {"type": "integer"}, "url": {"type": "string"},
        },
    });
    assert_eq!(flat, expected);
    assert_eq!(portable(&json!({"$ref": "#"})), json!({"type": "object", "properties": {}}));
}
