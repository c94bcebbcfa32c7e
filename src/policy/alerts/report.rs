//! A run's whole result in words, for a task that reports on every run.

use serde_json::Value;

use crate::domain::{
    Watch, WatchKind, quoted,
    text::{localized_list, one_line, shorten},
};

const MOST_LINES: usize = 40;
const LONGEST_LINE: usize = 300;

pub fn report(result: &Value, watch: &Watch, currency: Option<&str>) -> String {
    let said = match watch.kind {
        Some(WatchKind::Price | WatchKind::Stock) => offer(result, currency),
        Some(WatchKind::Up) => result["up"].as_bool().map(|is_up| match is_up {
            true => t!("report-site-up").into(),
            false => t!("report-site-down", reason = phrase(&result["reason"])),
        }),
        Some(WatchKind::Text) => shown(result, watch),
        Some(WatchKind::Items) => items(result),
        Some(WatchKind::Value) => watch.label.as_ref().map(|label| format!("{label}: {}", in_words(result))),
        Some(WatchKind::Page) => result.as_array().map(|lines| capped(lines.iter().map(page_line).collect())),
        None => None,
    };
    let said = said.unwrap_or_else(|| in_words(result));
    if result.is_null() || said.trim().is_empty() { t!("report-ran-gave-no").into() } else { said }
}

/// Any value without JSON's punctuation: a line for each field or item.
pub fn in_words(value: &Value) -> String {
    let item = |item: &Value| format!("• {}", phrase(item));
    capped(match value {
        Value::Array(items) if !items.is_empty() => items.iter().map(item).collect(),
        Value::Object(fields) => {
            let lines = |(name, value): (&String, &Value)| match value.as_array().filter(|items| !items.is_empty()) {
                Some(items) => [format!("{name}:")].into_iter().chain(items.iter().map(item)).collect(),
                None => vec![format!("{name}: {}", phrase(value))],
            };
            fields.iter().flat_map(lines).collect()
        }
        Value::String(text) => return shorten(text, MOST_LINES * LONGEST_LINE),
        other => vec![phrase(other)],
    })
}

fn phrase(value: &Value) -> String {
    let nested = |value: &Value| {
        if value.is_object() || value.is_array() { format!("({})", phrase(value)) } else { phrase(value) }
    };
    match value {
        Value::Null => t!("report-none").into(),
        Value::Bool(is_true) => if *is_true { t!("report-yes") } else { t!("report-no") }.into(),
        Value::Number(number) => number.to_string().trim_end_matches(".0").into(),
        Value::String(text) => one_line(text),
        Value::Array(items) if items.is_empty() => t!("report-none").into(),
        Value::Array(items) => items.iter().map(nested).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => {
            let filled = fields.iter().filter(|(_, value)| !value.is_null());
            filled.map(|(name, value)| format!("{name}: {}", nested(value))).collect::<Vec<_>>().join(", ")
        }
    }
}

fn capped(mut lines: Vec<String>) -> String {
    lines.retain(|line| !line.is_empty());
    let more = lines.split_off(lines.len().min(MOST_LINES)).len();
    lines.extend((more > 0).then(|| t!("report-more-lines", count = more)));
    lines.iter().map(|line| shorten(line, LONGEST_LINE)).collect::<Vec<_>>().join("\n")
}

fn page_line(line: &Value) -> String {
    let line = phrase(line);
    line.trim_start_matches('#').strip_prefix(' ').unwrap_or(&line).into()
}

/// 19.5 is "19.50", and 19 and 1.859 stay as they are.
pub fn amount(price: f64) -> String {
    let has_cents = price.fract() != 0.0 && format!("{price:.2}").parse() == Ok(price);
    if has_cents { format!("{price:.2}") } else { price.to_string() }
}

fn offer(result: &Value, currency: Option<&str>) -> Option<String> {
    let currency = result["currency"].as_str().or(currency).map(|code| format!(" {code}")).unwrap_or_default();
    let price = result["price"].as_f64().map(|price| t!("report-price", amount = amount(price), currency));
    let stock = result["inStock"]
        .as_bool()
        .map(|has| if has { t!("report-in-stock") } else { t!("report-out-stock") }.to_owned());
    price.into_iter().chain(stock).reduce(|price, stock| format!("{price} {stock}"))
}

fn shown(result: &Value, watch: &Watch) -> Option<String> {
    let groups = [&watch.matching, &watch.not_matching].into_iter().filter(|patterns| !patterns.is_empty());
    let sentence = |(patterns, field): (&Vec<String>, &str)| {
        let words = localized_list(patterns.iter().map(|words| quoted(words)));
        Some(if result[field].as_bool()? { t!("report-page-shows", words) } else { t!("report-page-does-not", words) })
    };
    groups.zip(["shown", "unwantedShown"]).filter_map(sentence).reduce(|first, second| format!("{first} {second}"))
}

/// New items that meet the task's conditions are told as alerts, in place of a report.
fn items(result: &Value) -> Option<String> {
    let all = t!("count-items", count = result["items"].as_u64()?);
    Some(match result["new"].as_array()?.len() {
        0 => t!("report-nothing-new-among", all),
        new => t!("report-new-among-but", new, all),
    })
}

#[cfg(test)]
#[test]
fn a_result_reads_without_json() {
    use serde_json::json;

    let of = |kind, result| {
        let watch = Watch { kind, not_matching: vec!["sold out".into()], ..Watch::default() };
        report(&result, &watch, Some("EUR"))
    };
    assert_eq!(
        of(Some(WatchKind::Price), json!({"price": 19.5, "inStock": false})),
        "The price is 19.50 EUR. It is out of stock."
    );
    assert_eq!(of(Some(WatchKind::Text), json!({"shown": false})), "The page does not show \"sold out\".");
    assert_eq!(of(Some(WatchKind::Items), json!({"items": 20, "new": []})), "Nothing is new among 20 items.");
    assert_eq!(
        of(None, json!({"open": true, "top": [{"name": "A", "votes": 3.0}, "B"]})),
        "open: yes\ntop:\n• name: A, votes: 3\n• B"
    );
    assert!(of(None, json!(vec![1; 43])).ends_with("• 1\nand 3 more lines"));
}
