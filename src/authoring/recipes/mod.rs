//! Recipes: scripts for the most common requests, with no model. One fits a request only if it does all that is asked.

mod price;
mod watch;

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::{Fault, text::pattern};

static ONLY_FILLER: LazyLock<Regex> = LazyLock::new(|| {
    let asking =
        "tell|let|me|know|notify|alert|ping|watch|check|please|make|instead|when|whenever|if|once|about|of|for|and";
    let subject = "it|its|s|this|that|the|page|site|there|any|a|on|here|one|is|are|drops?|falls?|goes|gets|comes";
    pattern(&format!(r"^(?:\W*\b(?:{asking}|{subject})\b)*\W*$"))
});

pub enum Recipe {
    Price(price::PriceRequest),
    Watch(watch::WatchRequest),
}

#[derive(Clone)]
pub struct Suggestion {
    pub source: String,
    /// What it reads: in a sentence, and in a few words for a list of choices.
    pub note: String,
    pub label: String,
    pub is_runner_up: bool,
}

impl Suggestion {
    fn new(source: String, note: String) -> Self {
        Self { source, label: note.clone(), note, is_runner_up: false }
    }
}

impl Recipe {
    pub const EXAMPLES: &str = "\"watch the price\", or tell me \"when it drops below $20\", \"when it is back in stock\", \
        \"about new jobs\", \"when this page changes\" or \"when 'Sold out' disappears\"";

    pub const ALL_PROBES: &[&str] = &["prices", "product", "feed", "mainLists"];

    /// `words` is a request in lower case, without its address and schedule.
    pub fn fitting(words: &str) -> Option<Self> {
        watch::WatchRequest::in_words(words)
            .map(Self::Watch)
            .or_else(|| price::PriceRequest::in_words(words).map(Self::Price))
    }

    /// Whether it accounts for every one of the `words` that it fits. The price recipe ignores words that it takes for
    /// the product's name, though they may pick one of several products or add a condition.
    pub fn covers(&self, words: &str) -> bool {
        match self {
            Self::Price(_) => price::is_all_about_the_price(words),
            Self::Watch(_) => true,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Price(_) => "price",
            Self::Watch(wanted) => wanted.name(),
        }
    }

    /// What it needs to know of the page, as operations of `assets/page`.
    pub fn probes(&self) -> &'static [&'static str] {
        match self {
            Self::Price(_) => &Self::ALL_PROBES[..2],
            Self::Watch(watch::WatchRequest::NewItems) => &Self::ALL_PROBES[2..],
            Self::Watch(_) => &[],
        }
    }

    /// The number of the suggestion that reads what `source` reads, so that a revision keeps the user's pick.
    pub fn same_choice(&self, probed: &[Value], source: &str) -> Option<usize> {
        let reading = |source: &str| {
            source.lines().find(|line| line.contains(".price()") || line.contains(".extract(")).map(str::to_owned)
        };
        let at =
            self.suggest(probed).ok()?.iter().position(|suggestion| reading(&suggestion.source) == reading(source))?;
        Some(at + 1)
    }

    /// A script that reads as `source` does, and tells as this recipe does.
    pub fn graft_onto(&self, source: &str) -> Option<String> {
        if let Self::Price(wanted) = self { wanted.graft_onto(source) } else { None }
    }

    /// The scripts to try, best first.
    pub fn suggest(&self, probed: &[Value]) -> Result<Vec<Suggestion>, Fault> {
        match self {
            Self::Price(wanted) => wanted.scripts(probed),
            Self::Watch(wanted) => wanted.scripts(probed),
        }
    }
}
