//! Names for another tool's watches, from their titles and addresses.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use url::Url;

use crate::domain::Name;

const LONGEST: usize = 40;
const MOST_TELLING_WORDS: usize = 2;
const FILLERS: &[&str] = &["a", "an", "the", "of", "at", "in", "on", "for", "and", "to"];
const ADDRESS_FILLERS: &[&str] = &["www", "index", "html", "htm", "php", "aspx"];

fn words_in(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace(['\'', '’'], "");
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// The site's name, the end of the path, and what the query asks for.
fn words_of(url: &Url) -> Vec<String> {
    let site = url.domain().map_or("", |domain| domain.rsplit_once('.').map_or(domain, |(site, _)| site));
    let path: Vec<&str> = url.path().split('/').filter(|part| !part.is_empty()).collect();
    let path = path[path.len().saturating_sub(3)..].join(" ");
    let asked = url.query_pairs().filter(|(key, _)| ["q", "query", "search", "s", "id", "page"].contains(&&**key));
    let asked: Vec<String> = asked.map(|(_, value)| value.into()).collect();
    let mut words = words_in(&format!("{site} {} {}", percent_decode_str(&path).decode_utf8_lossy(), asked.join(" ")));
    words.retain(|word| !ADDRESS_FILLERS.contains(&word.as_str()));
    words.dedup();
    if words.is_empty() { words_in(url.host_str().unwrap_or_default()) } else { words }
}

/// Whole words, as many as fit. Small words go first.
fn short_name(title: &str, url: &Url) -> String {
    // A page's title ends with the name of its site.
    let mut words = words_in(title.split(" | ").next().unwrap_or_default());
    if words.is_empty() {
        words = words_of(url);
    }
    let is_too_long = |words: &[String]| words.join("-").chars().count() > LONGEST;
    if is_too_long(&words) {
        words.retain(|word| !FILLERS.contains(&word.as_str()));
    }
    while words.len() > 1 && is_too_long(&words) {
        words.pop();
    }
    words.join("-").chars().take(LONGEST).collect()
}

/// Watches that would share a name each get the words that tell them apart.
pub fn of(watches: &[(&str, &Url)]) -> Vec<Name> {
    let names: Vec<String> = watches.iter().map(|(title, url)| short_name(title, url)).collect();
    let words: Vec<Vec<String>> =
        watches.iter().map(|(title, url)| [words_in(title), words_of(url)].concat()).collect();
    let mut groups = BTreeMap::<&str, Vec<&Vec<String>>>::new();
    for (name, words) in names.iter().zip(&words) {
        groups.entry(name).or_default().push(words);
    }
    let full_name = |(name, words): (&String, &Vec<String>)| {
        let mut parts = vec![name.as_str()];
        for word in words.iter().filter(|word| !groups[name.as_str()].iter().all(|others| others.contains(word))) {
            if parts.len() <= MOST_TELLING_WORDS && !parts.contains(&word.as_str()) {
                parts.push(word);
            }
        }
        parts.join("-").parse().unwrap_or_else(|_| Name::from_words(name))
    };
    names.iter().zip(&words).map(full_name).collect()
}

#[cfg(test)]
#[test]
fn names_say_what_is_watched_and_tell_watches_apart() {
    let watches = [
        ("The history of the Ada's Wharf lock and of its keepers | Canal Trust", "https://a.test"),
        ("", "https://www.forge.test/ada/loom/releases/index.html?utm_source=x"),
        ("Pricing", "https://north.test/plans"),
        ("Pricing", "https://south.test/plans"),
        ("★", "http://10.0.0.2"),
    ]
    .map(|(title, address)| (title, address.parse().unwrap()));
    let names = of(&watches.each_ref().map(|(title, url)| (*title, url)));
    assert_eq!(
        names.iter().map(Name::as_str).collect::<Vec<_>>(),
        ["history-adas-wharf-lock-its-keepers", "forge-loom-releases", "pricing-north", "pricing-south", "10-0-0-2"]
    );
}
