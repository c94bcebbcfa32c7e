//! A request from which clauses are taken one by one, in whichever language, and the watch that they add up to.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::WatchWords;
use crate::domain::{
    WatchKind, quoted,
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
}

impl Parser {
    pub fn new(words: &str) -> Self {
        let mut quotes = Vec::new();
        let rest = QUOTED.replace_all(words, |found: &Captures| {
            quotes.push(found.iter().skip(1).flatten().map(|part| part.as_str()).collect());
            char::from_u32(0xe000 + (quotes.len() as u32 - 1).min(0xff)).map(String::from).unwrap_or_default()
        });
        Self { rest: rest.into(), quotes, found: WatchWords::default() }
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

    /// Takes the word for a price, and returns whether the request is about a product.
    pub fn take_offer(&mut self, price: &str) -> bool {
        let is_offer = self.take(price).is_some() || self.found.watch.stock.is_some();
        if self.found.watch.kind.is_none() && is_offer {
            let is_stock = self.found.watch.stock.is_some() && !self.found.watch.has_number_condition();
            self.found.watch.kind = Some(if is_stock { WatchKind::Stock } else { WatchKind::Price });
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
