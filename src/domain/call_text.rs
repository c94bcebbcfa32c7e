//! A tool's call as a sentence, for the user.

use serde_json::Value;

use super::{McpServer, ToolCall, text};

/// Arguments that hold a file's new content, which a preview shows as a diff.
const CONTENT: &[&str] = &["content", "edits", "patch"];
/// Arguments that need no name.
const SUBJECTS: &[&str] = &["path", "url", "words", "question", "key", "steps", "names", "ref", "name"];

impl ToolCall {
    /// With every argument, unless `has_diff` says that the content is shown as that.
    pub fn in_words(&self, has_diff: bool) -> String {
        let Some(arguments) = self.args.as_object() else { return self.to_string() };
        if let Some(stages) = arguments.get("commands").and_then(Value::as_array).filter(|_| self.tool == "pipe") {
            let stage = |stage: &Value| Self::of_model(stage["tool"].as_str().unwrap_or_default(), &stage["args"]);
            return stages.iter().map(|each| stage(each).in_words(false)).collect::<Vec<_>>().join(", then ");
        }
        // A server's tool keeps its name, which says whose it is.
        let verb = match self.tool.contains(McpServer::JOINT) {
            true => self.tool.clone(),
            false => self.tool.trim_start_matches("page_").replace("goto", "open").replace('_', " "),
        };
        let subject = SUBJECTS.iter().find_map(|name| arguments.get_key_value(*name));
        let others = arguments.iter().filter(|argument| Some(*argument) != subject);
        let others: Vec<String> = others
            .filter(|(name, _)| !has_diff || !CONTENT.contains(&name.as_str()))
            .map(|(name, value)| format!("{} {}", name.replace('_', " "), in_words(value)))
            .collect();
        let subject = subject.map(|(_, value)| format!(" {}", in_words(value))).unwrap_or_default();
        format!("{verb}{subject}{}{}", if others.is_empty() { "" } else { " with " }, text::list(others))
    }
}

/// A text is quoted and escaped, so that it cannot pass for a further argument.
fn in_words(value: &Value) -> String {
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().map(in_words).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => {
            let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name} {}", in_words(value))).collect();
            format!("({})", fields.join(", "))
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
#[test]
fn a_call_reads_as_a_sentence() {
    let said = |tool, args, has_diff| ToolCall::parse(tool, args).unwrap().in_words(has_diff);
    let write = r#"{"content": "a\nb", "path": "x.txt"}"#;
    assert_eq!(said("write_file", write, true), r#"write file "x.txt""#);
    assert_eq!(said("write_file", write, false), r#"write file "x.txt" with content "a\nb""#);
    let pipe = r#"{"commands": [{"tool": "cat", "args": {"path": "a"}}, {"tool": "head", "args": {"lines": 2}}]}"#;
    assert_eq!(said("pipe", pipe, false), r#"cat "a", then head with lines 2"#);
}
