//! Compares results as values, and says how they differ.

use std::{collections::HashMap, sync::LazyLock};

use regex::{Captures, Regex, RegexBuilder};
use serde_json::Value;
use url::Url;

use super::pairing;
use crate::domain::{
    diff::{by_words, excerpt, joined},
    price,
    result_text::{embedded_json, without_markdown},
    text::{pattern, shorten},
    volatile::{untracked, without_relative_times},
};

const LONGEST_SHOWN: usize = 300;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)(?:\bv(?:ersion ?)?)?\d+(?:[.,]\d+)*"));
static GROUPED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?$"));
static CONTINENTAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+),\d{1,2}$"));

/// Sees past order, white space, the spelling of numbers, relative times, tracking, and what the user ignores.
pub struct Comparison<'a> {
    fields: &'a [String],
    patterns: Vec<Regex>,
    page: &'a Url,
}

impl<'a> Comparison<'a> {
    pub fn new(ignore: &'a [String], page: &'a Url) -> Self {
        let patterns = ignore.iter().flat_map(|source| RegexBuilder::new(source).case_insensitive(true).build());
        Self { fields: ignore, patterns: patterns.collect(), page }
    }

    pub fn same(&self, a: &Value, b: &Value) -> bool {
        match (a, b) {
            _ if a == b => true,
            (Value::Array(a), Value::Array(b)) => self.missing(a, b).is_empty() && self.missing(b, a).is_empty(),
            _ => self.essence(a, false) == self.essence(b, false),
        }
    }

    /// Equal for values that are the same. A list in a list is a row of cells, whose order does count.
    pub(super) fn essence(&self, value: &Value, in_list: bool) -> String {
        let joined = |mut parts: Vec<String>, sorts: bool| {
            if sorts {
                parts.retain(|part| !part.is_empty());
                parts.sort();
            }
            Value::from(parts).to_string()
        };
        match value {
            Value::Array(_) | Value::Object(_) if in_list && self.ignores_row(value) => String::new(),
            Value::String(text) => self.essence_of_text(text),
            Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
            Value::Array(items) => joined(items.iter().map(|item| self.essence(item, true)).collect(), !in_list),
            Value::Object(fields) => {
                let kept = fields.iter().filter(|(key, value)| !self.fields.contains(key) && !value.is_null());
                joined(kept.map(|(key, value)| format!("{key}:{}", self.essence(value, false))).collect(), true)
            }
            other => other.to_string(),
        }
    }

    /// Only a pattern from `^` to `$` is held against a whole row.
    fn ignores_row(&self, row: &Value) -> bool {
        let is_whole = |pattern: &&Regex| pattern.as_str().starts_with('^') && pattern.as_str().ends_with('$');
        self.patterns.iter().filter(is_whole).any(|pattern| pattern.is_match(&self.as_row(row)))
    }

    fn essence_of_text(&self, text: &str) -> String {
        let text = self.patterns.iter().fold(squeeze(text), |text, ignored| ignored.replace_all(&text, "").into());
        let text = untracked(&without_relative_times(&text)).into_owned();
        let is_money = price::parse(&text).is_some_and(|price| price.currency.is_some());
        squeeze(&NUMBER.replace_all(&text, |found: &Captures| plain_number(&found[0], is_money)))
    }

    pub fn differences(&self, old: &Value, new: &Value) -> Vec<String> {
        self.changes(old, new).iter().map(Change::in_words).collect()
    }

    pub(super) fn changes(&self, old: &Value, new: &Value) -> Vec<Change> {
        let mut found = Vec::new();
        self.compare("", old, new, &mut found);
        found
    }

    fn compare(&self, path: &str, old: &Value, new: &Value, found: &mut Vec<Change>) {
        let label = if path.is_empty() { String::new() } else { format!("{path} ") };
        match (old, new) {
            _ if self.same(old, new) => {}
            _ if let Some([old, new]) = as_structure(old, new) => self.compare(path, &old, &new, found),
            (Value::Object(old), Value::Object(new)) => {
                let keys = new.keys().chain(old.keys().filter(|key| !new.contains_key(*key)));
                for key in keys.filter(|key| !self.fields.contains(key)) {
                    let [old, new] = [old, new].map(|side| side.get(key).unwrap_or(&Value::Null));
                    self.compare(&format!("{label}{key}"), old, new, found);
                }
            }
            (Value::Array(old), Value::Array(new)) => self.compare_lists(&label, old, new, found),
            _ => {
                let mut texts = [old, new].map(|value| self.in_words(value));
                if texts[0] == texts[1] {
                    // Only the markup or the type has changed.
                    texts = [old, new].map(Value::to_string);
                }
                let [old, new] = texts.map(Some);
                found.push(Change { label, old, new });
            }
        }
    }

    fn compare_lists(&self, label: &str, old: &[Value], new: &[Value], found: &mut Vec<Change>) {
        let (gone, added) = (self.missing(old, new), self.missing(new, old));
        let (pairs, mut gone) =
            (pairing::pair_in([old, new], &gone, &added), Vec::from_iter(gone.into_iter().map(Some)));
        let change = |old: Option<&Value>, new: Option<&Value>| {
            let [old, new] = [old, new].map(|item| item.map(|item| self.as_row(item)));
            Change { label: label.into(), old, new }
        };
        for (item, pair) in added.into_iter().zip(pairs) {
            match (pair.and_then(|at| gone[at].take()), item) {
                (Some(earlier), Value::Object(_)) => {
                    let name = shorten(pairing::name_of(item).unwrap_or_default(), 80);
                    self.compare(&format!("{label}{name}:"), earlier, item, found);
                }
                (Some(earlier), Value::String(_)) => self.compare(label.trim_end(), earlier, item, found),
                (earlier, _) => found.push(change(earlier, Some(item))),
            }
        }
        found.extend(gone.into_iter().flatten().map(|item| change(Some(item), None)));
    }

    /// The items that have no match among `others`. Each of those matches once.
    pub(super) fn missing<'v>(&self, items: &'v [Value], others: &[Value]) -> Vec<&'v Value> {
        // Most lines are the very same, and need no closer look.
        let mut identical: HashMap<&Value, usize> = HashMap::new();
        for other in others {
            *identical.entry(other).or_default() += 1;
        }
        let mut left: Vec<&Value> = items.iter().filter(|item| !take_one(identical.get_mut(item))).collect();
        let mut alike: HashMap<String, usize> = HashMap::new();
        for (other, count) in identical.into_iter().filter(|(_, count)| *count > 0 && !left.is_empty()) {
            *alike.entry(self.essence(other, true)).or_default() += count;
        }
        left.retain(|item| {
            let essence = self.essence(item, true);
            !take_one(alike.get_mut(&essence)) && !essence.is_empty()
        });
        left
    }

    /// With links that can be followed from anywhere.
    pub(super) fn in_words(&self, value: &Value) -> String {
        let link = |text: &str| self.page.join(text).map_or_else(|_| text.into(), |url| untracked(url.as_str()).into());
        let is_path = |text: &str| {
            text.len() > 1
                && !text.contains(char::is_whitespace)
                && ["/", "./", "../", "http://", "https://"].iter().any(|start| text.starts_with(start))
        };
        let field = |(key, value): (&String, &Value)| match value.as_str() {
            Some(text)
                if ["href", "link", "url", "src"].contains(&key.as_str())
                    && !text.contains(' ')
                    && !text.is_empty() =>
            {
                format!("{key} {}", link(text))
            }
            _ => format!("{key} {}", self.in_words(value)),
        };
        match value {
            Value::String(text) if is_path(text) => link(text),
            Value::String(text) if let Some(json) = embedded_json(text) => self.in_words(&json),
            Value::String(text) => without_markdown(text),
            Value::Array(items) if !items.is_empty() => {
                items.iter().map(|item| self.in_words(item)).collect::<Vec<_>>().join(", ")
            }
            Value::Object(fields) if !fields.is_empty() => fields.iter().map(field).collect::<Vec<_>>().join(", "),
            Value::Null | Value::Array(_) | Value::Object(_) => "none".into(),
            other => other.to_string(),
        }
    }

    /// As an item of a list.
    pub(super) fn as_row(&self, item: &Value) -> String {
        match item {
            Value::Array(cells) => cells.iter().map(|cell| self.in_words(cell)).collect::<Vec<_>>().join(" | "),
            other => self.in_words(other),
        }
    }

    /// The text that the patterns to ignore are held against.
    pub(super) fn as_matched(&self, item: &Value) -> String {
        item.as_str().map_or_else(|| self.as_row(item), squeeze)
    }
}

/// Two texts as what they hold: JSON, or lines.
pub(super) fn as_structure(old: &Value, new: &Value) -> Option<[Value; 2]> {
    let texts = [old.as_str()?, new.as_str()?];
    if let [Some(old), Some(new)] = texts.map(embedded_json) {
        return Some([old, new]);
    }
    let lines = |text: &str| text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    texts.iter().any(|text| text.trim().contains('\n')).then(|| texts.map(lines))
}

fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// "2,879.20" and "2.879,2" become "2879.2". Dates and versions stay as they are, and 2.10 may be a version.
fn plain_number(number: &str, is_money: bool) -> String {
    if !is_money && !number.contains(',') {
        return number.into();
    }
    let plain = match (GROUPED.is_match(number), CONTINENTAL.is_match(number)) {
        (true, _) => number.replace(',', ""),
        (_, true) => number.replace('.', "").replace(',', "."),
        _ => return number.into(),
    };
    if plain.contains('.') { plain.trim_end_matches('0').trim_end_matches('.').into() } else { plain }
}

fn take_one(count: Option<&mut usize>) -> bool {
    count.filter(|left| **left > 0).map(|left| *left -= 1).is_some()
}

/// One difference, with both sides in full. An item that came has no old side, and one that went no new one.
pub(super) struct Change {
    label: String,
    old: Option<String>,
    pub new: Option<String>,
}

impl Change {
    pub fn in_words(&self) -> String {
        let Self { label, old, new } = self;
        match (old, new) {
            (Some(old), Some(new)) => {
                let [old, new] = by_words(old, new).map(|side| shorten(&joined(&excerpt(&side)), 2 * LONGEST_SHOWN));
                format!("{label}{old} → {new}")
            }
            (Some(old), None) => format!("{label}{}", t!("change-gone", text = shorten(old, LONGEST_SHOWN))),
            (None, new) => {
                format!(
                    "{label}{}",
                    t!("change-new", text = shorten(new.as_deref().unwrap_or_default(), 2 * LONGEST_SHOWN))
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn differences(old: &Value, new: &Value) -> String {
        let ignore = ["views".into(), r"visitor \d+".into()];
        Comparison::new(&ignore, &"https://a.test/jobs/".parse().unwrap()).differences(old, new).join("; ")
    }

    #[test]
    fn what_is_not_news() {
        for (old, new) in [
            (json!({"a": 20, "b": [{"c": [1, 2]}, "x  y"]}), json!({"b": ["x y", {"c": [2, 1]}], "a": 20.0})),
            (json!("$2879.2"), json!("$2,879.20")),
            (json!("1.299,00 €"), json!("1299 €")),
            (json!("Posted 3 minutes ago"), json!("Posted about an hour ago")),
            (json!("vor 2 Stunden"), json!("gerade eben")),
            (json!("/a?utm_source=x&utm_medium=y&id=1"), json!("/a?id=1&fbclid=z")),
            (json!({"views": 1, "t": ["Visitor 17"]}), json!({"views": 2, "t": []})),
        ] {
            assert_eq!(differences(&old, &new), "", "{old}");
        }
    }

    #[test]
    fn what_is_and_how_it_is_said() {
        let long = "word ".repeat(200);
        for (old, new, said) in [
            (json!({"price": 24.5}), json!({"price": 19.99}), "price 24.5 → 19.99"),
            (json!("v1.2.1"), json!("v1.2.10"), "v1.2.1 → v1.2.10"),
            (json!("Ships in 3 days"), json!("Ships in 9 days"), "Ships in 3 days → Ships in 9 days"),
            (json!([["Ann", 1, 2]]), json!([["Ann", 2, 1]]), "Ann | 1 | 2 → Ann | 2 | 1"),
            (json!(["a", "a"]), json!(["a"]), "gone: a"),
            (json!([{"n": "Pot", "p": 5}]), json!([{"n": "Pot", "p": 4}]), "Pot: p 5 → 4"),
            (json!([]), json!([{"t": "Cook", "href": "7?utm_id=1"}]), "new: t Cook, href https://a.test/jobs/7"),
            (json!("one\ntwo\nsix"), json!("one\nten\nsix"), "two → ten"),
            (json!("one\ntwo\nsix"), json!("ten\none\nsix"), "new: ten; gone: two"),
            (json!(["Hi", "We meet on Monday"]), json!(["We meet on Friday", "Hi"]), "on Monday → We meet on Friday"),
            (json!(r#"{"a":1,"tag":"v1"}"#), json!(r#"{"a":1,"tag":"v2"}"#), "tag v1 → v2"),
            (json!("# Jobs\nnone"), json!("# Jobs\nnone\n## [Cook](https://a.test/7)"), "new: Cook (https://a.test/7)"),
            (json!(format!("{long}open")), json!(format!("{long}shut")), "word shut"),
        ] {
            assert!(differences(&old, &new).ends_with(said), "{}", differences(&old, &new));
        }
    }
}
