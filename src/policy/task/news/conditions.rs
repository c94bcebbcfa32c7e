//! Applies a task's conditions to any result, and words the alert.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use super::compare::Change;
use super::{Comparison, number_in, summary};
use crate::domain::{
    Bound, ConditionMemory, Options, Share, Stock, Watch, WatchKind, price, quantity, quoted,
    text::{self, shorten, user_pattern, value_in_words},
};

const ITEMS_PER_MESSAGE: usize = 15;
const PAST_ROWS_KEPT: usize = 4000;

pub struct Conditions<'a> {
    pub watch: &'a Watch,
    pub comparison: &'a Comparison<'a>,
    pub result: &'a Value,
    pub baseline: Option<&'a Value>,
    /// That of the price or value that a reader has read.
    pub currency: Option<&'a str>,
    pub page: &'a str,
}

/// What a result lacks for the conditions to be applied, as a clause.
type Doubt = String;

struct Patterns {
    wanted: Vec<Regex>,
    unwanted: Vec<Regex>,
}

impl Patterns {
    fn of(watch: &Watch) -> Self {
        let compile = |sources: &[String]| sources.iter().filter_map(|source| user_pattern(source).ok()).collect();
        Self { wanted: compile(&watch.matching), unwanted: compile(&watch.not_matching) }
    }

    fn accept(&self, text: &str) -> bool {
        self.wanted.iter().all(|pattern| pattern.is_match(text))
            && !self.unwanted.iter().any(|pattern| pattern.is_match(text))
    }
}

impl Conditions<'_> {
    /// The messages to send. None if the task has no conditions, so that any change is news.
    pub fn apply(&self, memory: &mut ConditionMemory) -> Result<Option<Vec<String>>, Doubt> {
        let (watch, result) = (self.watch, self.result);
        let key = key_of(watch);
        if memory.key != key {
            *memory = ConditionMemory { key, rows: memory.rows.take(), ..ConditionMemory::default() };
        }
        let messages = match (watch.kind, result) {
            (Some(WatchKind::Items), Value::Array(rows)) => self.new_rows(rows, memory),
            (Some(WatchKind::Items), _) if let Some(items) = result["new"].as_array() => self.new_items(items),
            (Some(WatchKind::Up), _) if let Some(is_up) = result["up"].as_bool() => {
                let news = if is_up {
                    t!("alert-up-again").into()
                } else {
                    t!("alert-down", reason = value_in_words(&result["reason"]))
                };
                Vec::from_iter((std::mem::replace(&mut memory.holds, !is_up) == is_up).then(|| self.with_page(&news)))
            }
            (Some(WatchKind::Text), _) if let Some(shown) = result["shown"].as_bool() => {
                self.words_shown(shown, memory)
            }
            _ if !watch.has_condition() && watch.wanted_stock().is_none() => return Ok(None),
            (None | Some(WatchKind::Value), Value::Array(rows)) if watch.drop_by.or(watch.rise_by).is_none() => {
                self.changed_rows(rows)
            }
            _ => Vec::from_iter(self.whole_result(memory)?),
        };
        Ok(Some(messages))
    }

    fn with_page(&self, news: &str) -> String {
        format!("{news}\n{}", self.page)
    }

    /// An item that shows no price is told, since it may well be within the limits.
    fn new_items(&self, items: &[Value]) -> Vec<String> {
        let (patterns, mut lines) = (Patterns::of(self.watch), Vec::new());
        for item in items {
            let [title, text, link] = ["title", "text", "link"].map(|field| item[field].as_str().unwrap_or_default());
            let amount = price_of_item(text);
            if patterns.accept(&format!("{title}\n{text}")) && amount.is_none_or(|price| self.is_within(price.amount)) {
                lines.push(format!("{title}\n{link}").trim_end().to_owned());
            }
        }
        lines.chunks(ITEMS_PER_MESSAGE).map(|lines| lines.join("\n")).collect()
    }

    /// The rows of a script's own list that it has never given before.
    fn new_rows(&self, rows: &[Value], memory: &mut ConditionMemory) -> Vec<String> {
        let keys: Vec<String> =
            rows.iter().map(|row| text::checksum(&self.comparison.essence(row, true))[..12].into()).collect();
        let (present, earlier): (HashSet<&String>, _) =
            (keys.iter().collect(), memory.rows.take().filter(|_| self.baseline.is_some()));
        let known: Option<HashSet<&String>> = earlier.as_ref().map(|earlier| earlier.iter().collect());
        let fresh = rows.iter().zip(&keys).filter(|(_, key)| known.as_ref().is_some_and(|known| !known.contains(key)));
        let messages = self.rows_in_words(fresh.map(|(row, _)| row));
        let past: Vec<&String> = earlier.iter().flatten().filter(|key| !present.contains(key)).collect();
        memory.rows =
            Some(past[past.len().saturating_sub(PAST_ROWS_KEPT)..].iter().copied().chain(&keys).cloned().collect());
        messages
    }

    /// Of a list, each row that is new or has changed is judged by itself.
    fn changed_rows(&self, rows: &[Value]) -> Vec<String> {
        match self.baseline.and_then(Value::as_array) {
            Some(earlier) => self.rows_in_words(self.comparison.missing(rows, earlier).into_iter()),
            None if self.watch.has_number_condition() => self.rows_in_words(rows.iter()),
            None => Vec::new(),
        }
    }

    fn rows_in_words<'v>(&self, rows: impl Iterator<Item = &'v Value>) -> Vec<String> {
        let patterns = Patterns::of(self.watch);
        let is_within = |row: &&Value| {
            !self.watch.has_number_condition() || self.number_of(row).is_some_and(|number| self.is_within(number))
        };
        let is_stocked = |row: &&Value| self.watch.stock.is_none_or(|stock| row["inStock"] == (stock == Stock::In));
        let lines: Vec<String> = rows
            .filter(is_within)
            .filter(is_stocked)
            .filter(|row| patterns.accept(&text_of(row)))
            .map(|row| shorten(&self.comparison.in_words(row), 600))
            .collect();
        Vec::from_iter((!lines.is_empty()).then(|| summary(lines)))
    }

    fn words_shown(&self, shown: bool, memory: &mut ConditionMemory) -> Vec<String> {
        let Watch { matching, not_matching, .. } = self.watch;
        let holds = if matching.is_empty() { !shown } else { shown && self.result["unwantedShown"] != true };
        let there = matching.iter().map(|pattern| t!("alert-words-appeared", words = quoted(pattern)));
        let news = text::localized_list(
            there.chain(not_matching.iter().map(|pattern| t!("alert-words-gone", words = quoted(pattern)))),
        );
        Vec::from_iter((!std::mem::replace(&mut memory.holds, holds) && holds).then(|| self.with_page(&news)))
    }

    fn whole_result(&self, memory: &mut ConditionMemory) -> Result<Option<String>, Doubt> {
        let (watch, patterns) = (self.watch, Patterns::of(self.watch));
        let in_stock = self.result["inStock"].as_bool().or(self.result.as_bool());
        let is_stocked = match watch.wanted_stock() {
            Some(stock) => {
                in_stock.ok_or("its result has no inStock for the condition on stock")? == (stock == Stock::In)
            }
            None => true,
        };
        let number = match self.number_of(self.result).filter(|_| watch.has_number_condition()) {
            Some(number) => Some(self.follow(number, memory)?),
            None if watch.has_number_condition() && is_stocked => {
                return Err("its result has no single number to hold against the limit".into());
            }
            None => None,
        };
        let holds =
            is_stocked && patterns.accept(&text_of(self.result)) && number.as_ref().is_none_or(|number| number.holds);
        let has_begun = !std::mem::replace(&mut memory.holds, holds);
        if !holds {
            memory.extreme = None;
            return Ok(None);
        }
        let stock = watch
            .wanted_stock()
            .map(|stock| if stock == Stock::In { t!("alert-in-stock") } else { t!("alert-out-stock") });
        if let Some(number) = number {
            let is_further = memory.extreme.is_none_or(|extreme| number.direction * (number.value - extreme) > 0.0);
            let is_news = has_begun || is_further || number.is_step;
            memory.extreme = if is_news { Some(number.value) } else { memory.extreme };
            return Ok(is_news.then(|| {
                self.with_page(
                    &stock
                        .map_or(number.words.clone(), |stock| t!("alert-stock-and-price", stock, price = number.words)),
                )
            }));
        }
        let changes = self.baseline.map(|old| self.comparison.changes(old, self.result)).unwrap_or_default();
        // While it holds, a change counts only if it brings the wanted words again.
        let brings_words =
            |change: &Change| change.new.as_ref().is_some_and(|new| patterns.wanted.iter().any(|it| it.is_match(new)));
        let is_changed = watch.kind != Some(WatchKind::Stock)
            && !changes.is_empty()
            && (patterns.wanted.is_empty() || changes.iter().any(brings_words));
        let news = match stock {
            Some(stock) if has_begun => stock.into(),
            _ if changes.is_empty() => self.first_match_in_words(&patterns),
            _ => summary(changes.iter().map(Change::in_words).collect()),
        };
        // A page or a value that never had the unwanted words has brought no news by lacking them.
        let is_baseline = self.baseline.is_none() && stock.is_none() && patterns.wanted.is_empty();
        Ok((has_begun && !is_baseline || is_changed).then(|| self.with_page(&news)))
    }

    fn first_match_in_words(&self, patterns: &Patterns) -> String {
        let text = text_of(self.result);
        let line = text.lines().find(|line| patterns.wanted.iter().any(|pattern| pattern.is_match(line)));
        t!("alert-now", now = shorten(line.unwrap_or(&text), 300))
    }

    /// The field that the label names, a field with a usual name, or else the first number.
    fn number_of(&self, result: &Value) -> Option<f64> {
        let names = self.watch.label.as_deref().into_iter().chain(["price", "value", "amount"]);
        match (names.filter_map(|name| result.get(name)).next(), result) {
            (Some(field), _) if field.is_object() => self.number_of(field),
            (Some(field), _) => quantity::in_value(field),
            (_, Value::Array(_)) => quantity::in_text(&text_of(result)),
            (_, Value::Object(fields)) => number_in(result).or_else(|| fields.values().find_map(quantity::in_value)),
            _ => quantity::in_value(result),
        }
    }

    fn is_within(&self, number: f64) -> bool {
        let passes = |bound: &Option<Bound>, direction: f64| {
            bound
                .as_ref()
                .map(|bound| direction * (number - bound.amount) > 0.0 || bound.is_inclusive && number == bound.amount)
        };
        match (passes(&self.watch.above, 1.0), passes(&self.watch.below, -1.0)) {
            (Some(above), Some(below)) if self.watch.is_outside_range() => above || below,
            (above, below) => above.unwrap_or(true) && below.unwrap_or(true),
        }
    }

    /// Holds a number against the limits and the earlier numbers, and remembers it.
    fn follow(&self, value: f64, memory: &mut ConditionMemory) -> Result<Followed, Doubt> {
        let watch = self.watch;
        let written = price::parse(&value_in_words(self.result))
            .filter(|price| price.amount == value)
            .and_then(|price| price.currency);
        let currency = self.currency.or(self.result["currency"].as_str()).or(written);
        let expected = memory.currency.as_deref().or(watch
            .below
            .iter()
            .chain(&watch.above)
            .find_map(|bound| bound.currency.as_deref()));
        if let Some((now, expected)) =
            currency.zip(expected).filter(|(now, expected)| !price::may_be_same_currency(now, expected))
        {
            return Err(format!("its amount is in {now}, not {expected}"));
        }
        memory.currency = currency.map(str::to_owned).or(memory.currency.take());
        let last = memory.last.replace(value);
        let highest = *memory.highest.insert(memory.highest.map_or(value, |highest| highest.max(value)));
        let lowest = *memory.lowest.insert(memory.lowest.map_or(value, |lowest| lowest.min(value)));
        // For a share, the limit that it comes to. For any drop or rise, the last number.
        let moved = |share: Option<Share>, from: f64, direction: f64| match share? {
            Share(0.0) => Some((last.is_some_and(|last| direction * (value - last) > 0.0), None)),
            Share(percent) => {
                let limit = ((from + direction * from.abs() * percent / 100.0) * 1e6).round() / 1e6;
                Some((value != from && direction * (value - limit) >= 0.0, Some(limit)))
            }
        };
        let (dropped, risen) = (moved(watch.drop_by, highest, -1.0), moved(watch.rise_by, lowest, 1.0));
        let passed = [(dropped, -1.0), (risen, 1.0)]
            .into_iter()
            .find_map(|(moved, direction)| moved.filter(|(has, _)| *has).map(|(_, limit)| (limit, direction)));
        let bound = match (&watch.above, &watch.below) {
            (Some(above), Some(_)) if watch.is_outside_range() && value >= above.amount => {
                Some((Some(above.amount), 1.0))
            }
            (Some(_), Some(_)) if !watch.is_outside_range() => Some((None, 0.0)),
            (_, Some(below)) => Some((Some(below.amount), -1.0)),
            (above, None) => above.as_ref().map(|above| (Some(above.amount), 1.0)),
        };
        let (limit, direction) = passed.or(bound).unwrap_or((None, 0.0));
        let is_step = passed.is_some_and(|(limit, _)| limit.is_none());
        let is_money = currency.is_some() || matches!(watch.kind, Some(WatchKind::Price | WatchKind::Stock));
        let figure = |number: f64| {
            if is_money && (number * 100.0).round() / 100.0 == number {
                format!("{number:.2}")
            } else {
                number.to_string()
            }
        };
        let now = match self.result["value"].as_str() {
            Some(text) => shorten(text, 80),
            None => format!("{} {}", figure(value), currency.unwrap_or_default()).trim_end().into(),
        };
        let remarks = [
            last.filter(|last| *last != value).map(|last| t!("alert-was", old = figure(last))),
            limit.map(|limit| t!("alert-limit", limit)),
        ];
        let remarks = remarks.into_iter().flatten().collect::<Vec<_>>().join(t!("text-comma"));
        let words = match last.filter(|_| is_step) {
            Some(last) => {
                let message = if direction < 0.0 { msg!("alert-fell") } else { msg!("alert-rose") };
                message.with(&[("old", &figure(last)), ("now", &now)])
            }
            None if remarks.is_empty() => t!("alert-now", now),
            None => t!("alert-now-with-remarks", now, remarks),
        };
        let holds = self.is_within(value) && (passed.is_some() || dropped.or(risen).is_none());
        Ok(Followed { value, holds, direction, is_step, words })
    }
}

struct Followed {
    value: f64,
    holds: bool,
    /// 1 where a higher number is further past the limit, and -1 where a lower one is.
    direction: f64,
    /// It has moved the wanted way since the last run, which is news each time.
    is_step: bool,
    words: String,
}

/// Names a task's conditions, so that what is remembered for some is not applied to others.
pub fn key_of(watch: &Watch) -> String {
    text::settings(Watch { keeps_noise: false, pages: None, ..watch.clone() }.fields())
}

/// The values of a result, a line each, without its keys.
pub(super) fn text_of(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        Value::Object(fields) => fields.values().map(text_of).collect::<Vec<_>>().join("\n"),
        other => value_in_words(other),
    }
}

/// A record's price has its name in place of a currency.
fn price_of_item(text: &str) -> Option<price::Price> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)\bprice:? ([0-9.,]*[0-9])"));
    let named = || price::parse(NAMED.captures(text)?.get(1)?.as_str());
    price::parse(text).filter(|price| price.currency.is_some()).or_else(named)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The first line of what each result in turn tells, or "?" for a doubt.
    fn told(flags: &[(&str, &str)], results: Value) -> Vec<String> {
        let (mut watch, mut memory, page) =
            (Watch::default(), ConditionMemory::default(), "http://a.test".parse().unwrap());
        for (name, text) in flags {
            watch.set(name, text).unwrap();
        }
        let (comparison, results) = (Comparison::new(&[], &page), results.as_array().unwrap());
        let step = |(at, result): (usize, &Value)| {
            let baseline = at.checked_sub(1).map(|last| &results[last]);
            let conditions =
                Conditions { watch: &watch, comparison: &comparison, result, baseline, currency: None, page: "" };
            match conditions.apply(&mut memory) {
                Ok(messages) => messages.unwrap().concat().lines().next().unwrap_or_default().into(),
                Err(_) => "?".into(),
            }
        };
        results.iter().enumerate().map(step).collect()
    }

    #[test]
    fn a_limit_is_told_on_crossing_and_on_each_new_extreme() {
        assert_eq!(
            told(&[("above", "5")], json!([5, 7, 7, 6, 8, 3, 6])),
            ["", "Now 7 (was 5, limit 5)", "", "", "Now 8 (was 6, limit 5)", "", "Now 6 (was 3, limit 5)"]
        );
        assert_eq!(
            told(&[("below", "0 or less")], json!(["3 °C", "0 °C", "calm"])),
            ["", "Now 0 (was 3, limit 0)", "?"]
        );
    }

    #[test]
    fn two_limits_are_a_range_or_its_outside() {
        let is_told =
            |flags| told(flags, json!([5, 15, 16, 25])).iter().map(|line| !line.is_empty()).collect::<Vec<_>>();
        assert_eq!(is_told(&[("above", "10"), ("below", "20")]), [false, true, false, false]);
        assert_eq!(is_told(&[("above", "20"), ("below", "10")]), [true, false, false, true]);
    }

    #[test]
    fn shares_and_steps() {
        assert_eq!(told(&[("rise-by", "50%")], json!([10, 8, 11, 12])), ["", "", "", "Now 12 (was 11, limit 12)"]);
        assert_eq!(told(&[("drop-by", "any")], json!([9, 5, 8, 7])), ["", "Down from 9 to 5", "", "Down from 8 to 7"]);
    }

    #[test]
    fn another_currency_is_no_drop() {
        assert_eq!(
            told(&[("below", "50")], json!(["$58", "£44", "$49"])),
            ["", "?", "Now 49.00 USD (was 58.00, limit 50)"]
        );
    }

    #[test]
    fn price_and_stock_must_both_hold() {
        let offers =
            json!([{"price": null, "inStock": false}, {"price": 18, "inStock": false}, {"price": 18, "inStock": true}]);
        assert_eq!(told(&[("below", "20"), ("stock", "in")], offers), ["", "", "In stock. Now 18 (limit 20)"]);
    }

    #[test]
    fn patterns_apply_to_a_text_or_to_each_changed_row() {
        assert_eq!(told(&[("matching", "open")], json!(["Shut", "Open", "Open", "Shut"])), ["", "Shut → Open", "", ""]);
        assert_eq!(
            told(&[("not-matching", "rc")], json!(["v1", "v2-rc", "v2", "v3"])),
            ["", "", "v2-rc → v2", "v2 → v3"]
        );
        assert_eq!(
            told(&[("matching", "nurse")], json!([["Nurse"], ["Nurse", "Cook"], ["Head nurse"]])),
            ["", "", "Head nurse"]
        );
        assert_eq!(told(&[("watch", "items")], json!([["a"], ["b"], ["a", "c"]])), ["", "b", "c"]);
    }
}
