//! Recognises a value that a script reads. Its text is expected to change, so it is matched by its kind and its context.

use std::collections::BTreeSet;

use crate::domain::{
    Fingerprint, Landmark, price,
    text::{likeness, words},
};

pub const ENOUGH: f64 = 2.5;
pub const LEAD: f64 = 1.5;
/// A number with more words than this beside it is prose.
const MOST_UNIT_WORDS: usize = 3;

/// None for a candidate that must not be taken, whatever speaks for it.
pub fn score(old: &Landmark, candidate: &Fingerprint) -> Option<f64> {
    let own = allowed_score(&old.element, candidate)?;
    // When the value is gone, its likest neighbour is left standing.
    let is_a_rival = old.rivals.iter().any(|rival| allowed_score(rival, candidate).is_some_and(|score| score >= own));
    (!is_a_rival).then_some(own)
}

fn allowed_score(old: &Fingerprint, new: &Fingerprint) -> Option<f64> {
    let is_relabelled = !old.label.is_empty() && !new.label.is_empty() && !has_same_label(old, new);
    let is_elsewhere =
        old.margin != new.margin && !(old.margin.is_empty() && new.margin == "header" && old.text == new.text);
    let fits = Shape::of(&old.text) == Shape::of(&new.text) && old.struck == new.struck;
    (fits && !is_relabelled && !is_elsewhere && !is_of_another(old, new)).then(|| evidence(old, new))
}

/// A figure under "Phone 16" is not that of "Phone 15", and one under "Pro Max" not that of "Pro".
fn is_of_another(old: &Fingerprint, new: &Fingerprint) -> bool {
    let (was, is) = (words(&old.heading), words(&new.heading));
    let is_reworded = old.text == new.text && (was.is_subset(&is) || is.is_subset(&was));
    Shape::of(&old.text) != Shape::Prose
        && !was.is_empty()
        && !is.is_empty()
        && was != is
        && !is_reworded
        && !has_same_identity(old, new)
}

fn has_same_identity(old: &Fingerprint, new: &Fingerprint) -> bool {
    !old.mark.is_empty() && old.mark == new.mark || !old.id.is_empty() && old.id == new.id
}

/// None for a candidate that is not even the same sort of thing.
pub fn plausibility(old: &Fingerprint, new: &Fingerprint) -> Option<f64> {
    let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    let is_same_shape = Shape::of(&old.text) == Shape::of(&new.text);
    let fits = old.text.is_empty() == new.text.is_empty() && new.text.len() <= 3 * old.text.len() + 20;
    (is_same_shape || fits && has_digit(&old.text) == has_digit(&new.text))
        .then(|| evidence(old, new) + weigh(3.0, is_same_shape))
}

fn evidence(old: &Fingerprint, new: &Fingerprint) -> f64 {
    let is_prose = Shape::of(&old.text) == Shape::Prose;
    // An old price that stays on beside the new one has the same text too.
    let text = if is_prose { 3.0 * likeness(&old.text, &new.text) } else { weigh(1.0, old.text == new.text) };
    let label = match (old.label.is_empty(), new.label.is_empty()) {
        (true, true) => 0.0,
        (false, false) => weigh(3.0, has_same_label(old, new)),
        (true, false) if is_named_by(old, &new.label) => 1.5,
        (false, true) if is_named_by(new, &old.label) => 1.5,
        _ if is_prose && old.text == new.text => 0.0,
        _ => -2.5,
    };
    let heading = match (old.heading.is_empty() || new.heading.is_empty(), likeness(&old.heading, &new.heading) >= 0.5)
    {
        (true, _) => 0.0,
        // Under one heading there are few numbers of a kind, but many words.
        (_, true) => {
            if is_prose {
                0.5
            } else {
                2.0
            }
        }
        _ => -2.0,
    };
    let names = 2.0 * likeness(&names_of(old), &names_of(new));
    let identity = weigh(2.0, has_same_identity(old, new));
    // A page has one main heading, as it has one title.
    let tag = weigh(if old.tag == "h1" { 1.0 } else { 0.5 }, old.tag == new.tag);
    let looks = weigh(0.5, (old.font_size - new.font_size).abs() <= 0.15 * old.font_size);
    text + label + heading + names + identity + tag + looks
}

pub fn weigh(weight: f64, holds: bool) -> f64 {
    if holds { weight } else { 0.0 }
}

/// "Price" and "Price:" are one label; "Price" and "List price" are two.
pub fn has_same_label(old: &Fingerprint, new: &Fingerprint) -> bool {
    !old.label.is_empty() && words(&old.label) == words(&new.label)
}

fn names_of(element: &Fingerprint) -> String {
    format!("{} {} {} {}", element.id, element.class, element.name, element.mark)
}

/// A label that only says what the markup used to, as "Price:" does for `class="price"`.
fn is_named_by(element: &Fingerprint, label: &str) -> bool {
    words(label).is_subset(&words(&names_of(element)))
}

/// What kind of value a text is.
#[derive(Debug, PartialEq)]
pub enum Shape {
    Empty,
    Prose,
    /// The words and signs around a number, such as its unit.
    Figure {
        currency: Option<&'static str>,
        around: BTreeSet<String>,
    },
}

impl Shape {
    pub fn of(text: &str) -> Self {
        let letters = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        let mut around: BTreeSet<String> =
            letters.map(|word| word.to_lowercase().trim_end_matches('s').into()).collect();
        if !text.contains(|c: char| c.is_ascii_digit()) || around.len() > MOST_UNIT_WORDS {
            return if text.is_empty() { Self::Empty } else { Self::Prose };
        }
        let currency = price::parse(text).and_then(|price| price.currency);
        around.retain(|word| currency.is_none_or(|code| !code.eq_ignore_ascii_case(word)));
        around.extend(text.matches(['%', '/', '°']).map(str::to_owned));
        Self::Figure { currency, around }
    }
}
