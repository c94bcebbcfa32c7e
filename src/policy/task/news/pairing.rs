//! Pairs the items that came to a list with those that went, where they are one thing that has changed.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::domain::{diff::tokens, text::share_in_common};

/// Beyond this many on a side, items are paired by their names alone.
const MOST_COMPARED: usize = 200;
const ALIKE: f64 = 0.5;

/// For each of `added`, the index of its earlier form in `gone`.
fn pair(gone: &[&Value], added: &[&Value]) -> Vec<Option<usize>> {
    let (old_names, new_names) = (by_name(gone), by_name(added));
    let (mut pairs, mut is_taken) = (vec![None; added.len()], vec![false; gone.len()]);
    for (name, new) in &new_names {
        let Some(old) = old_names.get(name) else { continue };
        // Lines that share a label are more likely a list under one heading.
        if !added[new[0]].is_string() || old.len() == 1 && new.len() == 1 {
            for (&old, &new) in old.iter().zip(new) {
                (pairs[new], is_taken[old]) = (Some(old), true);
            }
        }
    }
    let texts = |items: &[&Value]| -> Vec<_> { items.iter().take(MOST_COMPARED).map(|item| words_of(item)).collect() };
    let (old_words, mut scores) = (texts(gone), Vec::new());
    for (new, words) in texts(added).iter().enumerate() {
        let scored = old_words.iter().enumerate().map(|(old, others)| (share_in_common(words, others), old, new));
        scores.extend(scored.filter(|(score, ..)| *score >= ALIKE));
    }
    scores.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, old, new) in scores {
        if pairs[new].is_none() && !std::mem::replace(&mut is_taken[old], true) {
            pairs[new] = Some(old);
        }
    }
    pairs
}

/// As `pair`, for what `gone` and `added` are the differences of. A few words that take the place of a few others, in a
/// list of the same length, are a status that has changed.
pub fn pair_in(lists: [&[Value]; 2], gone: &[&Value], added: &[&Value]) -> Vec<Option<usize>> {
    let ([old, new], mut pairs) = (lists, pair(gone, added));
    let is_short = |item: &Value| item.as_str().is_some_and(|text| text.split_whitespace().count() <= 3);
    for at in (0..added.len().min(MOST_COMPARED)).filter(|_| old.len() == new.len()) {
        let place = new.iter().position(|item| std::ptr::eq(item, added[at]));
        let earlier = place.and_then(|place| gone.iter().position(|item| std::ptr::eq(*item, &old[place])));
        if pairs[at].is_none() && !pairs.contains(&earlier) && is_short(added[at]) {
            pairs[at] = earlier.filter(|earlier| is_short(gone[*earlier]));
        }
    }
    pairs
}

/// A row's first text, or a line's label.
pub fn name_of(item: &Value) -> Option<&str> {
    let name = match item {
        Value::String(line) => line.split_once(" | ").or_else(|| line.split_once(": "))?.0,
        Value::Array(cells) => cells.first()?.as_str()?,
        _ => item.as_object()?.values().find_map(Value::as_str)?,
    };
    Some(name).filter(|name| !name.is_empty())
}

fn by_name<'v>(items: &[&'v Value]) -> HashMap<&'v str, Vec<usize>> {
    let mut named: HashMap<_, Vec<_>> = HashMap::new();
    for (at, name) in items.iter().enumerate().filter_map(|(at, item)| Some((at, name_of(item)?))) {
        named.entry(name).or_default().push(at);
    }
    named
}

/// Those of a line. Its links are left out, as all of a site's look alike, and so is its label.
fn words_of(item: &Value) -> BTreeSet<String> {
    let line = item.as_str().unwrap_or_default();
    let parts = line[name_of(item).filter(|_| item.is_string()).map_or(0, str::len)..].split(' ');
    let words = parts.filter(|part| !part.contains("://")).flat_map(tokens);
    words.filter(|word| word.contains(char::is_alphanumeric)).map(str::to_lowercase).collect()
}
