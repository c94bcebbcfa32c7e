//! Recognises phrases such as "sold out" in any of the languages of `assets/words.toml`.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use aho_corasick::AhoCorasick;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    /// On the control that buys the product.
    Buy,
    InStock,
    SoldOut,
    Preorder,
    /// Shortly before [`Self::InStock`], it means the opposite.
    Negation,
    /// In a line about stock, it shows that the line is about something else, such as collecting in a shop.
    Pickup,
    /// Before the price that applies.
    Price,
    /// Before a price that no longer applies.
    OldPrice,
    /// Before an amount that is a fee, a saving or a threshold.
    NotPrice,
    /// After an amount that is a rate, a saving or a threshold.
    PerUnit,
    /// In the heading of teasers for other products or articles.
    Related,
    /// On the link to a list's next page.
    Next,
    /// In place of a list that has no items.
    Empty,
    Challenge,
    NotFound,
    /// On a waiting room, or a page about maintenance or an error.
    Outage,
    Loading,
    Advert,
    /// The name of a day or a month.
    Calendar,
    /// On the control that signs in.
    SignIn,
    SignOut,
    /// Before the name of whoever is signed in.
    SignedIn,
}

struct Phrases {
    /// Each with whether it matches any ending.
    all: Vec<(String, bool)>,
    searcher: OnceLock<AhoCorasick>,
}

type Languages = BTreeMap<String, BTreeMap<Term, String>>;

fn languages() -> Languages {
    toml_edit::de::from_str(include_str!("../../assets/words.toml")).expect("the bundled words")
}

static PHRASES: LazyLock<BTreeMap<Term, Phrases>> = LazyLock::new(|| {
    let mut terms = BTreeMap::new();
    for (term, phrases) in languages().into_values().flatten() {
        let entry = terms.entry(term).or_insert_with(|| Phrases { all: Vec::new(), searcher: OnceLock::new() });
        entry.all.extend(phrases.split('|').map(|phrase| (phrase.trim_end_matches('*').into(), phrase.ends_with('*'))));
    }
    terms
});

/// The form of a text that [`Term::matches`] searches.
pub fn fold(text: &str) -> String {
    let lower = text.to_lowercase();
    let is_plain = lower.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if is_plain { lower } else { lower.replace('’', "'").replace(['\n', '\t'], " ") }
}

/// Thai, Chinese, Japanese and Korean put no space around a phrase.
fn joins_words(c: char) -> bool {
    c.is_alphanumeric() && !matches!(c, '\u{e00}'..='\u{e7f}' | '\u{2e80}'..='\u{d7af}')
}

impl Term {
    /// The places of its phrases in a text that [`fold`] has made.
    pub fn matches(self, folded: &str) -> impl Iterator<Item = Range<usize>> {
        let Phrases { all, searcher } = &PHRASES[&self];
        let searcher =
            searcher.get_or_init(|| AhoCorasick::new(all.iter().map(|(phrase, _)| phrase)).expect("the bundled words"));
        searcher.find_overlapping_iter(folded).filter_map(move |found| {
            let (phrase, is_stem) = &all[found.pattern().as_usize()];
            let starts_inside = phrase.starts_with(joins_words) && folded[..found.start()].ends_with(joins_words);
            let ends_inside = phrase.ends_with(joins_words) && folded[found.end()..].starts_with(joins_words);
            (!starts_inside && (*is_stem || !ends_inside)).then(|| found.range())
        })
    }

    pub fn is_in(self, text: &str) -> bool {
        self.matches(&fold(text)).next().is_some()
    }

    /// Whether a text begins with one of its phrases, apart from signs.
    pub fn starts(self, text: &str) -> bool {
        let folded = fold(text);
        self.matches(&folded).any(|found| !folded[..found.start].contains(char::is_alphanumeric))
    }

    /// Whether a text is one of its phrases, apart from signs.
    pub fn is_all_of(self, text: &str) -> bool {
        let folded = fold(text);
        self.matches(&folded).any(|found| {
            let ending = folded[found.end..].trim_start_matches(joins_words);
            !folded[..found.start].contains(char::is_alphanumeric) && !ending.contains(char::is_alphanumeric)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stock_is_known_in_thirty_languages() {
        let knows_stock = |terms: &&BTreeMap<Term, String>| {
            [Term::Buy, Term::InStock, Term::SoldOut].iter().all(|term| terms.contains_key(term))
        };
        assert!(languages().values().filter(knows_stock).count() >= 30);
        for (phrase, _) in PHRASES.values().flat_map(|phrases| &phrases.all) {
            assert!(!phrase.is_empty() && phrase.trim() == phrase.to_lowercase(), "{phrase:?}");
        }
    }

    #[test]
    fn phrases_match_whole_words_unless_the_script_has_no_spaces() {
        assert!(Term::SoldOut.is_in("SOLD OUT!") && Term::SoldOut.is_in("この商品は売り切れです"));
        assert!(Term::SoldOut.is_in("Agotado") && !Term::Buy.is_in("Buyers' guide"));
        assert!(Term::Next.is_all_of("Nächste ›") && !Term::Next.is_all_of("Next year's plans"));
    }
}
