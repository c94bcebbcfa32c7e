//! Finds an element again after a redesign, from its fingerprint. Unless one candidate clearly wins, it declines.

mod control;
mod list;
pub mod patch;
mod value;

use crate::domain::{Fingerprint, Landmark};

const SHORTLIST: usize = 8;

pub struct Ranking {
    pub winner: Option<usize>,
    /// The likeliest candidates, best first, for a model to choose among.
    pub shortlist: Vec<usize>,
}

/// Finds a link, button or field among the elements of a changed page.
pub fn relocate(old: &Fingerprint, candidates: &[Fingerprint]) -> Option<usize> {
    control::pick(old, candidates)
}

/// A script that counts one element before it reads it has no list in mind.
pub fn is_list(old: &Landmark) -> bool {
    old.listed && !(old.count == 1 && old.element.read)
}

/// Whether what a locator finds now may be what it found then.
pub fn could_be(old: &Landmark, new: &Landmark) -> bool {
    match (is_list(old), old.element.read) {
        (true, _) => list::score(old, new).is_some_and(|score| score > 0.0),
        (_, true) => value::score(old, &new.element).is_some(),
        _ => old.element.margin == new.element.margin,
    }
}

pub fn rank(old: &Landmark, candidates: &[Landmark]) -> Ranking {
    let elements: Vec<Fingerprint> = candidates.iter().map(|candidate| candidate.element.clone()).collect();
    let (winner, ranked) = if is_list(old) {
        let ranked = best_first(candidates.iter().map(|candidate| list::score(old, candidate)));
        (clear_winner(&ranked, &elements, list::ENOUGH, list::LEAD), ranked)
    } else if old.element.read {
        let allowed = best_first(elements.iter().map(|candidate| value::score(old, candidate)));
        // A model may see past a new label or wording, which the rules must not.
        let plausible = best_first(elements.iter().map(|candidate| value::plausibility(&old.element, candidate)));
        // Where another value stands in the old place, it may be the text that has changed and not the page.
        let in_old_place = allowed
            .iter()
            .map(|(at, _)| &elements[*at])
            .find(|element| element.xpath == old.element.xpath && element.label == old.element.label);
        let winner = clear_winner(&allowed, &elements, value::ENOUGH, value::LEAD);
        (winner.filter(|at| in_old_place.is_none_or(|other| is_nested(other, &elements[*at]))), plausible)
    } else {
        (relocate(&old.element, &elements), control::rank(&old.element, &elements))
    };
    let mut shortlist: Vec<usize> = Vec::new();
    for (at, _) in ranked {
        let repeats =
            |other: &usize| is_nested(&elements[*other], &elements[at]) && elements[*other].text == elements[at].text;
        if shortlist.len() < SHORTLIST && !shortlist.iter().any(repeats) {
            shortlist.push(at);
        }
    }
    Ranking { winner, shortlist }
}

/// Of two that score alike the later goes first, which of nested elements is the inner.
fn best_first(scores: impl Iterator<Item = Option<f64>>) -> Vec<(usize, f64)> {
    let mut ranked: Vec<_> = scores.enumerate().filter_map(|(at, score)| Some((at, score?))).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    ranked
}

fn clear_winner(ranked: &[(usize, f64)], elements: &[Fingerprint], enough: f64, lead: f64) -> Option<usize> {
    let (&(best, score), rest) = ranked.split_first()?;
    let rival = rest.iter().find(|(other, _)| !is_nested(&elements[best], &elements[*other]));
    (score >= enough && rival.is_none_or(|(_, second)| score - second >= lead)).then_some(best)
}

fn is_nested(a: &Fingerprint, b: &Fingerprint) -> bool {
    a.xpath.starts_with(&b.xpath) || b.xpath.starts_with(&a.xpath)
}
