//! Learns across runs which lines of a page change with no news: a date, a counter, or two versions in turn.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Comparison;
use crate::domain::{
    Flip, MovingLine, Noise,
    lexicon::{Term, fold},
    price,
    text::{pattern, shorten},
};

/// A line is ignored once it has moved on this many runs in a row.
const MOVES_TO_LEARN: u32 = 2;
/// A version that has lasted this many runs is no longer part of a flip.
const RUNS_TO_FLIP_BACK: u32 = 3;
const RUNS_TO_FORGET_FLIP: u32 = 24;
/// More changed lines than this are an edit.
const MOST_LINES: usize = 12;
const MOST_KEPT: usize = 20;

/// Below this, a count is of seats or slots rather than of visitors.
const SMALLEST_COUNTER: f64 = 10.0;

static DATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\d{4}[-/.年] ?\d\d?[-/.月] ?\d\d?|\b\d\d?/\d\d?/\d{2,4}|\b\d\d?\.\d\d?\.\d{4}|\d\d?:\d\d(?::\d\d)?(?: ?§)?|(?:§\.?,? )?\b\d\d?(?:st|nd|rd|th|\.| de)? §\.?(?:,?(?: de)? \d{4})?|(?:§\.?,? )?§\.? \d\d?(?:st|nd|rd|th)?\b(?:,? \d{4})?",
    )
});
static COUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\d+(?:[.,]\d+)*"));

pub struct Filtered {
    /// The lines that went and came, less the noise.
    pub gone: Value,
    pub new: Value,
    pub has_ignored: bool,
    /// What is ignored from now on, each as a phrase.
    pub learned: Vec<String>,
}

/// `today` is the day of the month. `may_count` is false where a rising number may be what the user watches.
pub fn filter(
    noise: &mut Noise,
    comparison: &Comparison,
    [old, current]: [&[Value]; 2],
    today: i8,
    may_count: bool,
) -> Filtered {
    let texts = |lines: Vec<&Value>| lines.into_iter().filter_map(Value::as_str).map(str::to_owned).collect::<Vec<_>>();
    let (mut gone, mut new) = (texts(comparison.missing(old, current)), texts(comparison.missing(current, old)));
    let (before, mut learned) = (gone.len() + new.len(), Vec::new());
    // If these lines are all that the page has, they are what it is watched for.
    let has_more = current.len() > new.len() + 1;
    let mut moves = Vec::new();
    for line in new.iter().take(200).filter(|_| has_more) {
        moves.extend(
            gone.iter()
                .take(200)
                .find_map(|earlier| Some((mask_of(earlier, line, may_count)?, earlier.clone(), line.clone()))),
        );
    }
    noise.lines.retain(|line| line.is_ignored || line.shows_today || moves.iter().any(|(mask, ..)| *mask == line.mask));
    let is_edit = moves.len() > MOST_LINES;
    for (mask, earlier, line) in moves {
        let at = match noise.lines.iter().position(|known| known.mask == mask) {
            Some(at) => at,
            None if is_edit || noise.lines.len() == MOST_KEPT => continue,
            None => {
                noise.lines.push(MovingLine { mask, ..MovingLine::default() });
                noise.lines.len() - 1
            }
        };
        let known = &mut noise.lines[at];
        // A clock that shows today's date moves once a day, however often it is checked.
        let shows_today = known.mask.contains('§')
            && COUNT.find_iter(&line).flat_map(|found| found.as_str().split('.')).any(|day| day.parse() == Ok(today))
            && !line.contains(':');
        (known.moves, known.shows_today, known.example) = (known.moves + 1, shows_today, shorten(&line, 80));
        if known.is_ignored {
            gone.retain(|other| *other != earlier);
            new.retain(|other| *other != line);
        } else if known.moves >= MOVES_TO_LEARN {
            known.is_ignored = true;
            learned.push(known.in_words());
        }
    }
    learned.extend(follow_flips(noise, &mut gone, &mut new));
    Filtered { has_ignored: gone.len() + new.len() < before, gone: gone.into(), new: new.into(), learned }
}

/// What two lines have in common, if they differ only in a date or in counts that have grown.
fn mask_of(earlier: &str, later: &str, may_count: bool) -> Option<String> {
    let without_dates = |line: &str| {
        let mut folded = fold(line);
        let mut names: Vec<_> = Term::Calendar.matches(&folded).collect();
        names.dedup_by_key(|name| name.start);
        for name in names.into_iter().rev() {
            folded.replace_range(name, "§");
        }
        (DATE.replace_all(&folded, "§").into_owned(), DATE.is_match(&folded))
    };
    if earlier.len() > 300 || links_of(earlier) != links_of(later) || is_about_an_offer(later) {
        return None;
    }
    let ((old, had_date), (new, has_date)) = (without_dates(earlier), without_dates(later));
    if old == new {
        return (had_date && has_date).then_some(new);
    }
    let is_count = |figure: &str| figure.split(['.', ',']).skip(1).all(|group| group.len() == 3);
    let has_grown = |(old, new): (regex::Match, regex::Match)| {
        let [from, to] = [old, new].map(|figure| price::amount("", figure.as_str()));
        old.as_str() == new.as_str()
            || is_count(old.as_str()) && is_count(new.as_str()) && to > from && from >= Some(SMALLEST_COUNTER)
    };
    let mask = COUNT.replace_all(&new, "#");
    let is_counter = may_count && !later.contains(['|', '%']) && mask == COUNT.replace_all(&old, "#");
    (is_counter && COUNT.find_iter(&old).zip(COUNT.find_iter(&new)).all(has_grown)).then(|| mask.into())
}

fn links_of(line: &str) -> Vec<&str> {
    line.split(' ').filter(|word| word.contains("://")).collect()
}

/// A price or stock that goes back and forth is news each time.
fn is_about_an_offer(line: &str) -> bool {
    price::parse(line).is_some_and(|price| price.currency.is_some())
        || [Term::SoldOut, Term::InStock, Term::Buy].iter().any(|term| term.is_in(line))
}

/// Removes the lines of known flips. Returns a phrase if this change makes a new one.
fn follow_flips(noise: &mut Noise, gone: &mut Vec<String>, new: &mut Vec<String>) -> Option<String> {
    let mut learned = None;
    for flip in &mut noise.flips {
        let holds = |lines: &[String], version: &[String]| version.iter().all(|line| lines.contains(line));
        let [first, second] = &flip.versions;
        flip.quiet_runs += 1;
        if !(holds(gone, first) && holds(new, second) || holds(gone, second) && holds(new, first)) {
            continue;
        }
        flip.quiet_runs = 0;
        if std::mem::replace(&mut flip.is_ignored, true) {
            gone.retain(|line| !first.contains(line) && !second.contains(line));
            new.retain(|line| !first.contains(line) && !second.contains(line));
        } else {
            learned = Some(flip.in_words());
        }
    }
    noise.flips.retain(|flip| flip.quiet_runs < if flip.is_ignored { RUNS_TO_FORGET_FLIP } else { RUNS_TO_FLIP_BACK });
    let may_flip = learned.is_none()
        && (1..=MOST_LINES).contains(&gone.len().min(new.len()))
        && gone.len().max(new.len()) <= MOST_LINES;
    if may_flip && noise.flips.len() < MOST_KEPT && !gone.iter().chain(&*new).any(|line| is_about_an_offer(line)) {
        noise.flips.push(Flip { versions: [gone.clone(), new.clone()], ..Flip::default() });
    }
    learned
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each version after the first: "!" if it is news, "+" if it also teaches, and "-" if it is not.
    fn told(versions: &[&str]) -> String {
        let (mut noise, page) = (Noise::default(), "http://a.test".parse().unwrap());
        let step = |pair: &[&str]| {
            let [old, new] = [pair[0], pair[1]].map(|line| ["Club", "We meet weekly.", line].map(Value::from));
            let filtered = filter(&mut noise, &Comparison::new(&[], &page), [&old, &new], 28, true);
            match filtered.new.as_array().unwrap().len() {
                0 => '-',
                _ if filtered.learned.is_empty() => '!',
                _ => '+',
            }
        };
        versions.windows(2).map(step).collect()
    }

    #[test]
    fn what_moves_every_time_is_learned() {
        assert_eq!(
            told(&[
                "Montag, 30. März 2026",
                "Dienstag, 31. März 2026",
                "Mittwoch, 1. April 2026",
                "Freitag, 3. April 2026"
            ]),
            "!+-"
        );
        assert_eq!(told(&["998 views", "999 views", "1,430 views", "1,466 views", "3 views"]), "!+-!");
        assert_eq!(told(&["A", "B", "A", "B", "A", "C"]), "!+--!");
    }

    #[test]
    fn what_may_matter_is_not() {
        assert_eq!(told(&["Free slots: 0", "Free slots: 1", "Free slots: 2", "Free slots: 9"]), "!!!");
        assert_eq!(told(&["12", "15", "19", "2"].map(|day| &*format!("Available on {day} May 2027").leak())), "!!!");
        assert_eq!(told(&["$10", "$11", "$12", "$13"]), "!!!");
        assert_eq!(told(&["Release 2.1", "Release 2.2", "Release 2.3", "Release 2.4"]), "!!!");
        assert_eq!(told(&["9 seats", "8 seats", "7 seats", "6 seats"]), "!!!");
        assert_eq!(told(&["Sold out", "Tickets", "Sold out", "Tickets"]), "!!!");
        assert_eq!(
            told(&["Next: 3 May", "Next: 4 June", "Next: 4 June", "Next: 2 July", "Next: 2 July", "Next: 6 August"]),
            "!-!-!"
        );
        assert_eq!(told(&["A", "B", "B", "B", "B", "A", "A", "A", "A", "B"]), "!---!---!");
    }
}
