//! Untrusted text, made safe and short enough to show.

use std::{collections::BTreeSet, fmt::Display};

use jiff::Timestamp;
use regex::{Regex, RegexBuilder};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Fault;

/// Replaces what a terminal would obey, or what would reorder or hide the text around it.
pub fn plain(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => safe.push(c),
            '\t' => safe.push_str("  "),
            '\r' => {}
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}' => safe.push('\u{fffd}'),
            _ if c.is_control() => safe.push('\u{fffd}'),
            _ => safe.push(c),
        }
    }
    safe
}

pub fn one_line(text: &str) -> String {
    plain(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub fn shorten(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() {
        return text.to_owned();
    }
    text.chars().take(most.saturating_sub(1)).chain(['…']).collect()
}

/// "1 step" and "2 steps".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b and c", in English whatever the language, since some lists are stored.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    join(items.into_iter().map(|item| item.to_string()).collect(), ", ", " and ")
}

pub fn localized_list(items: impl IntoIterator<Item = impl Display>) -> String {
    join(items.into_iter().map(|item| item.to_string()).collect(), t!("text-list-comma"), t!("text-and"))
}

/// For clauses, which some languages join by other words than things.
pub fn localized_conditions(clauses: Vec<String>) -> String {
    join(clauses, t!("text-comma"), t!("text-and-also"))
}

fn join(mut items: Vec<String>, comma: &str, and: &str) -> String {
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{}{and}{last}", items.join(comma)),
        last => last.unwrap_or_default(),
    }
}

/// Those that are set, as in "locale de-DE and screenshot on".
pub fn settings(fields: impl IntoIterator<Item = (&'static str, String)>) -> String {
    list(
        fields
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| format!("{name} {}", one_line(&value))),
    )
}

/// A result without JSON's punctuation, where it is flat enough to do without.
pub fn value_in_words(value: &Value) -> String {
    let scalar = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().map(|(key, value)| format!("{key} {}", scalar(value))).collect::<Vec<_>>().join(", ")
        }
        other => scalar(other),
    }
}

/// "in 5m" or "2h ago".
pub fn relative(time: Timestamp, now: Timestamp) -> String {
    let seconds = time.duration_since(now).as_secs_f64().round() as i64;
    let units = [(86_400, msg!("time-days")), (3600, msg!("time-hours")), (60, msg!("time-minutes"))];
    let (size, unit) =
        units.into_iter().find(|(size, _)| seconds.abs() >= size * 3 / 2).unwrap_or((1, msg!("time-seconds")));
    match ((seconds.abs() + size / 2) / size, unit.text()) {
        (0, _) => t!("time-now").into(),
        (number, unit) if seconds > 0 => t!("time-ahead", number, unit),
        (number, unit) => t!("time-ago", number, unit),
    }
}

/// A regular expression that is written in the source, and so cannot fail to compile once it has been tested.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a fixed pattern")
}

/// A user's regular expression, which ignores case.
pub fn user_pattern(source: &str) -> Result<Regex, Fault> {
    let bad = |_| Fault::usage(format!("{source:?} is not a regular expression. Put \\ before signs such as ( and *."));
    RegexBuilder::new(source).case_insensitive(true).build().map_err(bad)
}

/// In lower case, split at signs and at the humps of camelCase.
pub fn words(text: &str) -> BTreeSet<String> {
    let mut spaced = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The share of their words that two texts have in common, from 0 to 1.
pub fn likeness(a: &str, b: &str) -> f64 {
    share_in_common(&words(a), &words(b))
}

pub fn share_in_common(a: &BTreeSet<String>, b: &BTreeSet<String>) -> f64 {
    2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()).max(1) as f64
}

/// A unified diff.
pub fn diff(old: &str, new: &str) -> String {
    similar::TextDiff::from_lines(old, new).unified_diff().missing_newline_hint(false).to_string()
}

/// SHA-256, in hex.
pub fn checksum(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The innermost error, which says more than a library's own words around it.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_direction_overrides_do_not_pass() {
        assert_eq!(plain("a\x1b]52;c;x\x07\u{9b}b\u{202e}\r\n東"), "a�]52;c;x��b�\n東");
    }
}
