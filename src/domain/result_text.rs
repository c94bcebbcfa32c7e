//! A result as a person would say it, with no JSON and no Markdown.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::text::{one_line, pattern, shorten};
use crate::language::stored;

/// Each with what takes its place.
static MARKDOWN: LazyLock<[(Regex, &str); 6]> = LazyLock::new(|| {
    [
        (r"(?m)^\s*(?:#{1,6} +|> +|```\w*$|\|? ?:?-{3,}[-:| ]*$)", ""),
        (r"(?m)^\| (.*) \|$", "$1"),
        (r"!?\[([^\]]*)\]\(((?:https?:|mailto:|[/#])[^)\s]*)\)", "$1 ($2)"),
        (r"\*\*(\S(?:[^*]*\S)?)\*\*", "$1"),
        (r"`([^`]+)`", "$1"),
        (r"\\([*_\[\]#|])", "$1"),
    ]
    .map(|(source, replacement)| (pattern(source), replacement))
});

/// On one line. Scripts often return `page.readable()`, which is Markdown.
pub fn without_markdown(text: &str) -> String {
    let strip = |text: String, (markup, replacement): &(Regex, &str)| markup.replace_all(&text, *replacement).into();
    one_line(&MARKDOWN.iter().fold(text.to_owned(), strip))
}

/// The list or object that a text holds, as when a script returns the body of an API's answer.
pub fn embedded_json(text: &str) -> Option<Value> {
    text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())?
}

/// For one line of a list. The fields of the built-in watches are known by name.
pub fn summary(result: &Value) -> String {
    let field = |(key, value): (&String, &Value)| match (key.as_str(), value) {
        ("shown", Value::Bool(shown)) => {
            stored(if *shown { "the words are there" } else { "the words are not there" }).into()
        }
        ("unwantedShown", Value::Bool(shown)) => format!("the unwanted ones are{}", if *shown { "" } else { " not" }),
        ("inStock", Value::Bool(is_in)) => stored(if *is_in { "in stock" } else { "out of stock" }).into(),
        ("up", Value::Bool(is_up)) => stored(if *is_up { "up" } else { "down" }).into(),
        ("items", Value::Number(number)) => t!("result-items", number),
        ("new", Value::Array(items)) => t!("result-new", count = items.len()),
        ("value", _) if result.as_object().is_some_and(|fields| fields.len() == 1) => summary(value),
        _ => format!("{key} {}", summary(value)),
    };
    match result {
        Value::String(text) if let Some(json) = embedded_json(text) => summary(&json),
        Value::String(text) => without_markdown(&shorten(text, 1000)),
        Value::Array(items) if items.is_empty() => "none".into(),
        Value::Array(items) => {
            let first = items.iter().take(3).map(summary).collect::<Vec<_>>().join(" · ");
            let many = if items.iter().all(Value::is_string) { msg!("result-lines") } else { msg!("result-rows") };
            if items.len() > 3 { many.with(&[("count", &items.len()), ("first", &first)]) } else { first }
        }
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().take(20).map(field).collect::<Vec<_>>().join(t!("text-comma"))
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
#[test]
fn a_result_is_summed_up_without_markup() {
    use serde_json::json;
    for (result, said) in [
        (
            json!(["homelab", "### Table of **contents**", "| a | b |", "x"]),
            "4 lines: homelab · Table of contents · a | b",
        ),
        (json!({"shown": false}), "the words are not there"),
        (json!({"price": 19.99, "inStock": true}), "price 19.99, in stock"),
        (json!(r#"{"tag":"v2","assets":[]}"#), "tag v2, assets none"),
        (json!("See [the fees](https://a.test/f_1). 2 * 3 = #6"), "See the fees (https://a.test/f_1). 2 * 3 = #6"),
    ] {
        assert_eq!(summary(&result), said);
    }
}
