//! Notices a script that still succeeds, but no longer finds what it used to.

use std::{collections::BTreeSet, mem::discriminant, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use crate::domain::{Memory, TaskOptions, price, quantity, text::pattern};

/// What a page shows before it has its data.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^[\s.…–—\p{Sc}-]*(?:(?:loading|fetching)(?: \w+){0,2}|please wait|\p{Sc} ?0[.,]00|0[.,]00 ?\p{Sc}|nan|undefined|null|\{\{.*\}\})?[\s.…]*$",
    )
});

/// What a result should look like, going by the last good one.
#[derive(Clone, Default)]
pub struct Expectation {
    baseline: Option<Value>,
    often_empty: BTreeSet<String>,
    takes_any_shape: bool,
    pub looks_odd: bool,
}

impl Expectation {
    pub fn of(memory: &Memory, task_options: &TaskOptions) -> Self {
        let baseline = memory.baseline.clone().map(|[baseline]| baseline);
        Self {
            baseline,
            often_empty: memory.often_empty.clone(),
            takes_any_shape: task_options.empty_ok,
            looks_odd: memory.looks_odd,
        }
    }

    pub fn baseline(&self) -> Option<&Value> {
        self.baseline.as_ref()
    }

    pub fn is_new(&self, result: &Value) -> bool {
        self.baseline().is_some_and(|baseline| baseline != result)
    }

    pub fn has_shrunk(&self, result: &Value) -> bool {
        self.baseline().is_some_and(|baseline| baseline.to_string().len() > result.to_string().len())
    }

    /// What is amiss with a result, in words.
    pub fn doubt(&self, result: &Value) -> Option<String> {
        self.doubt_at("", self.baseline.as_ref().filter(|_| !self.takes_any_shape)?, result)
    }

    fn doubt_at(&self, path: &str, old: &Value, new: &Value) -> Option<String> {
        let subject = if path.is_empty() { "its result".into() } else { format!("{:?}", path.trim_start_matches('.')) };
        match (old, new) {
            _ if is_empty(old) => None,
            _ if is_empty(new) => (!self.often_empty.contains(path)).then(|| format!("{subject} is empty now")),
            (Value::Object(old), Value::Object(new)) => {
                // An object may be a map whose keys come and go.
                if 2 * old.keys().filter(|key| new.contains_key(*key)).count() < old.len().min(new.len() + 1) {
                    return Some(format!("{subject} has other fields now"));
                }
                old.iter().find_map(|(key, old)| self.doubt_at(&format!("{path}.{key}"), old, new.get(key)?))
            }
            (Value::Array(old), Value::Array(new)) => {
                let columns = old[0].as_object().into_iter().flat_map(|fields| fields.keys());
                let mut lost = columns.filter(|key| {
                    old.iter().all(|row| !is_empty(&row[*key])) && new.iter().all(|row| is_empty(&row[*key]))
                });
                let lost = lost.find(|key| !self.often_empty.contains(&format!("{path}.{key}")));
                lost.map(|key| format!("{key:?} is empty in every row now"))
            }
            // `false` often stands for "none yet".
            (Value::Bool(_), _) | (_, Value::Bool(_)) => None,
            _ => (discriminant(old) != discriminant(new)).then(|| format!("{subject} is another kind of value now")),
        }
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => PLACEHOLDER.is_match(text),
        Value::Array(items) => items.iter().all(is_empty),
        Value::Object(fields) => fields.values().all(is_empty),
        _ => false,
    }
}

/// The paths at which a result is empty, as [`Expectation`] spells them.
pub(super) fn empty_parts(result: &Value) -> Vec<String> {
    let within = |key: &String, value: &Value| {
        empty_parts(value).into_iter().map(|rest| format!(".{key}{rest}")).collect::<Vec<_>>()
    };
    let mut parts = match result {
        Value::Object(fields) => fields.iter().take(100).flat_map(|(key, value)| within(key, value)).collect(),
        Value::Array(rows) => {
            rows.iter().take(100).filter(|row| row.is_object() && !is_empty(row)).flat_map(empty_parts).collect()
        }
        _ => Vec::new(),
    };
    parts.extend(is_empty(result).then(String::new));
    parts
}

/// Two results in a row that hold something, in one shape.
pub(super) fn is_alive(earlier: &Value, later: &Value) -> bool {
    !is_empty(earlier) && !is_empty(later) && is_alike(earlier, later)
}

fn is_alike(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            old.len() == new.len() && old.keys().all(|key| new.contains_key(key))
        }
        (Value::Array(old), Value::Array(new)) => {
            old.first().zip(new.first()).is_none_or(|(old, new)| is_alike(old, new))
        }
        _ => old.is_null() || new.is_null() || discriminant(old) == discriminant(new),
    }
}

/// The number that a result is, or its first field that is one. A price in text counts.
pub fn number_in(result: &Value) -> Option<f64> {
    let in_text = |text: &str| {
        let priced =
            || price::parse(text).filter(|price| price.currency.is_some() && text.len() < 40).map(|price| price.amount);
        text.trim().parse().ok().filter(|number: &f64| number.is_finite()).or_else(priced)
    };
    match result {
        Value::String(text) => in_text(text),
        Value::Object(fields)
            if fields.len() == 1
                && let Some(text) = result["value"].as_str() =>
        {
            quantity::in_text(text).filter(|_| quantity::is_figure(text)).or_else(|| in_text(text))
        }
        Value::Object(fields) => {
            fields.values().find_map(Value::as_f64).or_else(|| fields.values().find_map(number_in))
        }
        other => other.as_f64(),
    }
}
