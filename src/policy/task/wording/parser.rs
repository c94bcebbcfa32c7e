//! A request from which clauses are taken one by one, in whichever language, and the watch that they add up to.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::WatchWords;
use crate::domain::{
    ChangeKind, Stock, WatchKind, quoted,
    text::{one_line, pattern},
};

/// Stands where a clause was taken out.
pub const GAP: char = '\u{2}';
/// Stands for a quotation, with its number as a private character.
pub const QUOTE: &str = r"[\x{e000}-\x{e0ff}]";

static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#""([^"]+)"|“([^”]+)”|„([^“”]+)[“”]|«([^»]+)»|「([^」]+)」|『([^』]+)』|【([^】]+)】|《([^》]+)》|\B['‘](.+?)['’]\B|‘([^’]+)’|`([^`]+)`"#,
    )
});

pub struct Parser {
    /// What has not been understood yet.
    pub rest: String,
    quotes: Vec<String>,
    pub found: WatchWords,
    /// Stock is named as a topic, with no wish for it to be in or out.
    pub is_any_stock: bool,
}

impl Parser {
    pub fn new(words: &str) -> Self {
        let mut quotes = Vec::new();
        let rest = QUOTED.replace_all(words, |found: &Captures| {
            quotes.push(found.iter().skip(1).flatten().map(|part| part.as_str()).collect());
            char::from_u32(0xe000 + (quotes.len() as u32 - 1).min(0xff)).map(String::from).unwrap_or_default()
        });
        Self { rest: rest.into(), quotes, found: WatchWords::default(), is_any_stock: false }
    }

    pub fn has(&self, source: &str) -> bool {
        pattern(source).is_match(&self.rest)
    }

    /// Takes the first match out of the request, and returns its groups.
    pub fn take(&mut self, source: &str) -> Option<Vec<String>> {
        let found = pattern(source).captures(&self.rest)?;
        let (range, groups) = (
            found.get_match().range(),
            found.iter().skip(1).map(|group| group.map_or("", |group| group.as_str()).to_owned()).collect(),
        );
        self.rest.replace_range(range, &format!(" {GAP} "));
        self.found.is_watch = true;
        Some(groups)
    }

    /// With its quotations put back.
    pub fn spelled(&self, text: &str) -> String {
        let quoted = |c: char| u32::from(c).checked_sub(0xe000).and_then(|at| self.quotes.get(at as usize)).cloned();
        one_line(&text.replace(GAP, " ").chars().map(|c| quoted(c).unwrap_or(c.into())).collect::<String>())
    }

    /// A pattern for "rust or go", "rust, go" or a quotation. It also finds the singular of a plural.
    pub fn any_of(&self, text: &str) -> String {
        let one = |word: &str| {
            let word = word
                .trim()
                .trim_start_matches("the ")
                .trim_start_matches("any ")
                .trim_start_matches("a ")
                .trim_start_matches("an ");
            let spelled = self.spelled(word);
            if spelled != word {
                return regex::escape(&spelled);
            }
            let stem = word
                .strip_suffix('s')
                .filter(|stem| stem.len() > 3 && !stem.ends_with(['s', 'u', 'i']))
                .unwrap_or(word);
            let edge = |is_wanted: bool| if is_wanted { r"\b" } else { "" };
            let (start, end) = (
                edge(stem.starts_with(|c: char| c.is_ascii_alphanumeric())),
                edge(stem.len() <= 3 && stem.ends_with(|c: char| c.is_ascii_alphabetic())),
            );
            format!("{start}{}{end}", regex::escape(stem).replace(r"\-", "[- ]?"))
        };
        text.split(',')
            .flat_map(|part| part.split(" or "))
            .map(str::trim)
            .filter(|part| !part.is_empty())
            .map(one)
            .collect::<Vec<_>>()
            .join("|")
    }

    /// Takes the `or` between two limits that a watch treats as alternatives, as in "below 2 or above 5".
    pub fn take_or_between_limits(&mut self, or: &str) {
        let watch = &self.found.watch;
        let (bounds, moves) = (watch.above.is_some() || watch.below.is_some(), [watch.drop_by, watch.rise_by]);
        let are_alternatives =
            if bounds { watch.is_outside_range() && moves == [None; 2] } else { !moves.contains(&None) };
        if are_alternatives {
            let between = pattern(&format!("({GAP}[^{GAP}]*?)(?:{or})([^{GAP}]*{GAP})"));
            self.rest = between.replace(&self.rest, "${1}${2}").into();
        }
    }

    /// All of a watch's conditions must hold, so an `or` that is left between them must not pass for "and".
    pub fn refuse_or_between_conditions(&mut self, or: &str) {
        let watch = &self.found.watch;
        let limits = [watch.above.is_some(), watch.below.is_some(), watch.drop_by.or(watch.rise_by).is_some()];
        let others = usize::from(watch.stock.is_some()) + watch.matching.len() + watch.not_matching.len();
        if limits.into_iter().filter(|is_set| *is_set).count() + others > 1
            && let Some(groups) = self.take(&format!("({or})"))
        {
            self.found.unknown.push(groups.concat());
        }
    }

    /// Takes the word for a price, and returns whether the request is about a product.
    pub fn take_offer(&mut self, price: &str, or: &str) -> bool {
        let names_price = self.take(price).is_some();
        let watch = &mut self.found.watch;
        let is_offer = names_price || watch.stock.is_some();
        if watch.kind.is_none() && is_offer {
            let is_stock = watch.stock.is_some() && !watch.has_number_condition();
            watch.kind = Some(if is_stock && !names_price { WatchKind::Stock } else { WatchKind::Price });
            // In "the price and the stock", a change of either is news.
            if is_stock && names_price {
                let wanted = watch.stock.take();
                let kinds = [(Stock::In, ChangeKind::Restock), (Stock::Out, ChangeKind::Sellout)].into_iter();
                let kinds = kinds.filter(|(stock, _)| self.is_any_stock || wanted == Some(*stock));
                watch.tell_of = kinds.map(|(_, kind)| kind).chain([ChangeKind::Price]).collect();
                self.take(or);
            }
        }
        is_offer || self.found.names_money
    }

    /// The runs of words that no clause took become the subject, where they can be one, and else are unknown.
    pub fn leave(&mut self, runs: &[String], can_be_subject: bool) {
        let takes_subject = self.found.is_watch
            && !self.found.acts
            && !matches!(self.found.watch.kind, Some(WatchKind::Items | WatchKind::Text | WatchKind::Up));
        if takes_subject && can_be_subject && (1..=2).contains(&runs.len()) {
            self.found.subject = Some(self.spelled(&runs.join(" ")));
        } else if !self.found.acts {
            self.found.unknown.extend(runs.iter().map(|run| self.spelled(run)).collect::<Vec<_>>());
        }
    }

    /// The result, with patterns for what the request leaves out.
    pub fn without(self, excluded: &[String]) -> WatchWords {
        let mut found = self.found;
        match found.watch.kind {
            Some(WatchKind::Items) => found.watch.not_matching.extend_from_slice(excluded),
            None if !found.watch.has_condition() => {
                found.ignore = excluded.iter().map(|words| format!(".*(?:{words}).*")).collect()
            }
            _ => {
                found.unknown.extend(excluded.iter().map(|words| format!("without {}", quoted(words).replace('"', ""))))
            }
        }
        found
    }
}
