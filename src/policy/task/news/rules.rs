//! Decides which changes of a result are told, by a watch's rules and the kinds of change that it asks for.

use std::collections::HashSet;

use serde_json::Value;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{Comparison, conditions::text_of};
use crate::domain::{
    ChangeKind, ConditionMemory, Fault, Measure, Test, Watch, WatchKind, price, quantity,
    text::{checksum, shorten},
};

const PAST_LINES_KEPT: usize = 20_000;

#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// Whatever has changed is news.
    Open,
    /// Lines have changed places, and that is news.
    Moved,
    /// A change is not of a kind that is asked for.
    Unwanted,
    /// A rule does not hold. A page's baseline stays, so that the next alert tells all since the last one.
    Blocked { keeps_baseline: bool },
}

pub fn judge(
    watch: &Watch,
    comparison: &Comparison,
    baseline: Option<&Value>,
    result: &Value,
    memory: &mut ConditionMemory,
) -> Result<Verdict, Fault> {
    let is_offer = matches!(watch.kind, Some(WatchKind::Price | WatchKind::Stock));
    if !watch.only_if.is_empty() && !rules_hold(watch, result, is_offer)? {
        return Ok(Verdict::Blocked { keeps_baseline: !is_offer });
    }
    let is_asked = |kind: &ChangeKind| watch.tell_of.is_empty() || watch.tell_of.contains(kind);
    if is_offer {
        let is_open = baseline.is_none_or(|old| offer_changes(watch, old, result).iter().any(is_asked));
        let is_narrowed = !watch.tell_of.is_empty() || watch.min_change.is_some();
        return Ok(if is_open || !is_narrowed { Verdict::Open } else { Verdict::Unwanted });
    } else if baseline == Some(result) || watch.tell_of.is_empty() && !watch.keeps_order && !watch.only_unseen {
        return Ok(Verdict::Open);
    }
    let lines = |value: &Value| {
        let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let mut lines: Vec<String> = all.iter().map(|line| comparison.essence(line, true)).collect();
        lines.retain(|line| !line.is_empty());
        if !watch.keeps_order {
            lines.sort();
        }
        lines
    };
    let (old, new) = (baseline.map(lines), lines(result));
    let has_unseen = !watch.only_unseen || remember(memory, old.iter().flatten(), &new);
    let Some(old) = old.filter(|old| *old != new) else { return Ok(Verdict::Open) };
    let mut kinds = capture_diff_slices(Algorithm::Myers, &old, &new).into_iter().filter_map(|step| match step.tag() {
        DiffTag::Equal => None,
        DiffTag::Insert => Some(ChangeKind::Added),
        DiffTag::Delete => Some(ChangeKind::Removed),
        DiffTag::Replace => Some(ChangeKind::Replaced),
    });
    Ok(match has_unseen && kinds.any(|kind| is_asked(&kind)) {
        false => Verdict::Unwanted,
        true if baseline.is_some_and(|old| comparison.same(old, result)) => Verdict::Moved,
        true => Verdict::Open,
    })
}

/// A line that has moved may mean something else under the line that it now follows.
pub fn moves(old: &Value, new: &Value) -> Vec<String> {
    let texts = [old, new].map(text_of);
    let [old, new] = texts.each_ref().map(|text| text.lines().map(|line| shorten(line, 120)).collect::<Vec<_>>());
    let steps = capture_diff_slices(Algorithm::Myers, &old, &new).into_iter();
    let places = steps.filter(|step| step.tag() != DiffTag::Equal).flat_map(|step| step.new_range());
    let in_words = |at: usize| match at.checked_sub(1) {
        Some(before) => t!("change-moved-after", line = new[at], before = new[before]),
        None => t!("change-moved-first", line = new[at]),
    };
    places.map(in_words).collect()
}

/// A number that is not there passes no limit, unless it is the price of what is sold out.
fn rules_hold(watch: &Watch, result: &Value, is_offer: bool) -> Result<bool, Fault> {
    let text = text_of(result);
    let measured = |measure| match measure {
        Measure::Number if is_offer => result["price"].as_f64(),
        Measure::Number if quantity::only_figure(&text).is_some() => quantity::in_text(&text),
        Measure::Number => price::numbers(&text).next().and_then(|first| price::amount("", &text[first])),
        Measure::Words => Some(text.split_whitespace().count() as f64),
        Measure::Length => Some(text.chars().count() as f64),
    };
    let passes = |test: &Test| match test {
        Test::Has(pattern) => pattern.is_in(&text),
        Test::Lacks(pattern) => pattern.is_in(&text).map(|is_in| !is_in),
        Test::Compare(measure, relation, limit) => {
            Ok(measured(*measure).map_or(is_offer, |value| relation.holds(value, *limit)))
        }
    };
    let answers = watch.only_if.iter().map(|rule| rule.0.iter().map(passes).collect::<Result<Vec<_>, _>>());
    Ok(answers.collect::<Result<Vec<_>, _>>()?.iter().all(|tests| tests.contains(&true)))
}

fn offer_changes(watch: &Watch, old: &Value, new: &Value) -> Vec<ChangeKind> {
    let least = watch.min_change.map_or(0.0, |share| share.0);
    let prices = old["price"].as_f64().zip(new["price"].as_f64());
    let stock = (old["inStock"].as_bool(), new["inStock"].as_bool());
    let kinds = [
        (ChangeKind::Price, prices.is_some_and(|(old, new)| (new - old).abs() * 100.0 > least * old.abs())),
        (ChangeKind::Restock, stock == (Some(false), Some(true))),
        (ChangeKind::Sellout, stock == (Some(true), Some(false))),
    ];
    kinds.into_iter().filter(|(_, has_happened)| *has_happened).map(|(kind, _)| kind).collect()
}

/// Whether one of the new lines has never been seen.
fn remember<'a>(memory: &mut ConditionMemory, old: impl Iterator<Item = &'a String>, new: &[String]) -> bool {
    let key = |line: &String| checksum(&line.to_lowercase())[..12].to_owned();
    let past = memory.rows.get_or_insert_with(|| old.map(key).collect());
    let present: HashSet<String> = new.iter().map(key).collect();
    let has_unseen = !present.is_subset(&past.iter().cloned().collect());
    past.retain(|key| !present.contains(key));
    past.drain(..past.len().saturating_sub(PAST_LINES_KEPT));
    past.extend(new.iter().map(key));
    has_unseen
}
