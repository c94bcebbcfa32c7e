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
    let subject = "it|its|s|this|that|the|page|site|there|any|a|on|here|is|are|drops?|falls?|goes|gets|comes";
    pattern(&format!(r"^(?:\W*\b(?:{asking}|{subject})\b)*\W*$"))
});

pub enum Recipe {
    Price(price::Wish),
    Watch(watch::Wish),
}

/// A script, and a note for the user on what it reads.
pub type Suggestion = (String, String);

impl Recipe {
    pub const EXAMPLES: &str = "\"watch the price\", or tell me \"when it drops below $20\", \"when it is back in stock\", \
        \"about new jobs\", \"when this page changes\" or \"when 'Sold out' disappears\"";

    /// `words` is a request in lower case, without its address and schedule.
    pub fn fitting(words: &str) -> Option<Self> {
        watch::Wish::in_words(words).map(Self::Watch).or_else(|| price::Wish::in_words(words).map(Self::Price))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Price(_) => "price",
            Self::Watch(wish) => wish.name(),
        }
    }

    /// What it needs to know of the page, as operations of `assets/page`.
    pub fn probes(&self) -> &'static [&'static str] {
        match self {
            Self::Price(_) => &["prices", "structuredData"],
            Self::Watch(watch::Wish::NewItems) => &["mainList"],
            Self::Watch(_) => &[],
        }
    }

    /// The scripts to try, best first.
    pub fn suggest(&self, probed: &[Value]) -> Result<Vec<Suggestion>, Fault> {
        match self {
            Self::Price(wish) => wish.scripts(probed),
            Self::Watch(wish) => wish.script(probed).map(|only| vec![only]),
        }
    }
}
