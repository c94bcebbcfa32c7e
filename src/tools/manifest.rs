//! A tool package's `manifest.json`, and how it turns arguments into a command line.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::domain::{Fault, McpServer, Permission, Tool, ToolSource};

#[derive(Deserialize)]
pub struct Manifest {
    pub name: String,
    version: String,
    description: String,
    #[serde(rename = "category")]
    _category: String,
    #[serde(default)]
    pipeable: bool,
    parameters: Parameters,
    #[serde(rename = "returns")]
    _returns: Map<String, Value>,
    pub execution: Execution,
}

#[derive(Deserialize)]
struct Parameters {
    #[serde(default)]
    required: Vec<String>,
    /// In the order in which they are written, which is a positional tool's order of arguments.
    properties: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Execution {
    arg_style: ArgStyle,
    pub file_access: FileAccess,
    /// In pages of 64 KiB.
    memory_limit: Option<usize>,
    timeout: Option<u64>,
    stdin_param: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum ArgStyle {
    Cli,
    Positional,
    Json,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileAccess {
    None,
    Read,
    Write,
    ReadWrite,
}

impl FileAccess {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::ReadWrite)
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::None => "use no files",
            Self::Read => "read the workspace",
            Self::Write => "write to the workspace",
            Self::ReadWrite => "read and change the workspace",
        }
    }
}

impl Execution {
    pub fn memory_bytes(&self) -> usize {
        self.memory_limit.unwrap_or(512) << 16
    }

    pub fn timeout_ms(&self) -> u64 {
        self.timeout.unwrap_or(30_000)
    }
}

#[derive(Debug, PartialEq)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub stdin: Option<Vec<u8>>,
}

fn word(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(word).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

impl Manifest {
    /// The error names the field that is wrong.
    pub fn parse(text: &str) -> Result<Self, String> {
        let manifest: Self = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text))
            .map_err(|error| error.to_string())?;
        manifest.find_error().map_or(Ok(manifest), Err)
    }

    fn find_error(&self) -> Option<String> {
        let Parameters { required, properties } = &self.parameters;
        let Execution { memory_limit, timeout, stdin_param, .. } = &self.execution;
        let kinds = ["string", "number", "boolean", "array", "binary"];
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        let is_name = self.name.starts_with(|c: char| c.is_ascii_alphabetic())
            && self.name.len() <= 64
            && self.name.chars().all(is_plain)
            && !self.name.contains(McpServer::JOINT);
        Some(if !is_name {
            "name must be a letter and then up to 63 letters, digits, - and single _".into()
        } else if memory_limit.is_some_and(|pages| !(1..=4096).contains(&pages)) {
            "execution.memoryLimit must be from 1 to 4096 pages".into()
        } else if timeout.is_some_and(|ms| !(100..=300_000).contains(&ms)) {
            "execution.timeout must be from 100 to 300000 ms".into()
        } else if let Some((name, _)) =
            properties.iter().find(|(_, each)| !kinds.iter().any(|kind| each["type"] == *kind))
        {
            format!("parameters.properties.{name}.type must be one of {}", kinds.join(", "))
        } else if let Some(name) = required.iter().chain(stdin_param).find(|name| !properties.contains_key(*name)) {
            format!("{name} is required or is the stdinParam, and is not among parameters.properties")
        } else if properties.values().filter(|each| each["type"] == "binary").count() > 1 {
            "only one parameter can be binary, since it goes to stdin".into()
        } else {
            return None;
        })
    }

    fn stdin_parameter(&self) -> Option<&String> {
        let binary = self.parameters.properties.iter().find(|(_, each)| each["type"] == "binary");
        self.execution.stdin_param.as_ref().or(binary.map(|(name, _)| name))
    }

    pub fn tool(&self) -> Tool {
        let mut properties = Map::new();
        for (name, written) in &self.parameters.properties {
            let kept = ["type", "description", "enum", "default", "items"].into_iter();
            let mut property: Value = kept.filter_map(|key| Some((key, written.get(key)?.clone()))).collect();
            if written["type"] == "binary" {
                property["type"] = json!("string");
                property["description"] =
                    json!(format!("In base64. {}", written["description"].as_str().unwrap_or_default()));
            } else if written["type"] == "array" && !written["items"].is_object() {
                property["items"] = json!({});
            }
            properties.insert(name.clone(), property);
        }
        // A pipe may give it instead.
        let is_piped = |name: &&String| self.pipeable && Some(*name) == self.stdin_parameter();
        let required: Vec<_> = self.parameters.required.iter().filter(|name| !is_piped(name)).collect();
        let access = self.execution.file_access;
        Tool {
            name: self.name.clone(),
            about: self.description.clone(),
            permission: if access.writes() { Permission::Ask } else { Permission::Always },
            schema: json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false}),
            source: ToolSource::Package { version: self.version.clone(), may: access.in_words().into() },
            pipeable: self.pipeable,
            needs_workspace: access != FileAccess::None,
        }
    }

    /// `is_piped` is whether stdin has something already.
    pub fn invocation(&self, args: &Value, is_piped: bool) -> Result<Invocation, Fault> {
        let Parameters { required, properties } = &self.parameters;
        let order = required.iter().filter(|_| matches!(self.execution.arg_style, ArgStyle::Positional));
        let mut given = Map::new();
        for name in order.chain(properties.keys()) {
            given.extend(args.get(name).or(properties[name].get("default")).map(|value| (name.clone(), value.clone())));
        }
        let mut stdin = None;
        if let Some(name) = self.stdin_parameter() {
            stdin = match given.shift_remove(name).filter(|_| !is_piped || args.get(name).is_some()) {
                Some(value) if properties[name]["type"] == "binary" => Some(
                    BASE64_STANDARD
                        .decode(word(&value))
                        .map_err(|error| Fault::usage(format!("{}: {name} is not base64: {error}.", self.name)))?,
                ),
                None if !is_piped && required.contains(name) => {
                    return Err(Fault::usage(format!("{}: give {name}, or pipe something in.", self.name)));
                }
                value => value.map(|value| word(&value).into()),
            };
        }
        let mut argv = vec![self.name.clone()];
        match self.execution.arg_style {
            ArgStyle::Json if is_piped || stdin.is_some() => argv.push(Value::Object(given).to_string()),
            ArgStyle::Json => stdin = Some(Value::Object(given).to_string().into()),
            ArgStyle::Positional => argv.extend(given.values().map(word)),
            ArgStyle::Cli => {
                for (name, value) in given.iter().filter(|(_, value)| *value != false) {
                    argv.extend([format!("--{name}")].into_iter().chain((*value != true).then(|| word(value))));
                }
            }
        }
        Ok(Invocation { argv, stdin })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn manifest(execution: Value) -> Result<Manifest, String> {
        let properties = json!({
            "loud": {"type": "boolean"}, "quiet": {"type": "boolean"}, "tags": {"type": "array"},
            "width": {"type": "number", "default": 3}, "text": {"type": "string"},
        });
        let manifest = json!({
            "name": "t", "version": "1", "description": "", "category": "text", "returns": {}, "unknown": 1,
            "parameters": {"type": "object", "required": ["text"], "properties": properties}, "execution": execution,
        });
        Manifest::parse(&manifest.to_string())
    }

    #[test]
    fn each_style_passes_its_arguments_its_own_way() {
        let args = json!({"text": "a b", "tags": ["x", 1], "loud": true, "quiet": false});
        let object = r#"{"loud":true,"quiet":false,"tags":["x",1],"width":3"#;
        for (style, stdin_param, argv, stdin) in [
            ("cli", None, "t|--loud|--tags|x,1|--width|3|--text|a b".into(), None),
            ("cli", Some("text"), "t|--loud|--tags|x,1|--width|3".into(), Some("a b".into())),
            ("positional", None, "t|a b|true|false|x,1|3".into(), None),
            ("json", None, "t".into(), Some(format!(r#"{object},"text":"a b"}}"#))),
            ("json", Some("text"), format!("t|{object}}}"), Some("a b".into())),
        ] {
            let manifest = manifest(json!({"argStyle": style, "fileAccess": "none", "stdinParam": stdin_param}));
            let made = manifest.unwrap().invocation(&args, false).unwrap();
            assert_eq!((made.argv.join("|"), made.stdin), (argv, stdin.map(String::into_bytes)));
        }
    }

    #[test]
    fn a_wrong_field_is_named() {
        for (execution, name) in [
            (json!({"argStyle": "cli"}), "fileAccess"),
            (json!({"argStyle": "shell", "fileAccess": "none"}), "execution.argStyle"),
            (json!({"argStyle": "cli", "fileAccess": "none", "timeout": "1"}), "execution.timeout"),
            (json!({"argStyle": "cli", "fileAccess": "none", "timeout": 99}), "execution.timeout"),
            (json!({"argStyle": "cli", "fileAccess": "none", "memoryLimit": 4097}), "execution.memoryLimit"),
            (json!({"argStyle": "cli", "fileAccess": "none", "stdinParam": "other"}), "other"),
        ] {
            let why = manifest(execution).err().unwrap();
            assert!(why.contains(name), "{why}");
        }
    }
}
