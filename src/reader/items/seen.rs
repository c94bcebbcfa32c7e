//! Tells the items that are new from those that only look so.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use url::Url;

use crate::{
    domain::volatile::{is_token, untracked, without_relative_times},
    reader::key_of,
};

/// How many keys are kept of items that are no longer listed.
const PAST_KEYS: usize = 8000;
const SESSION_PARAMETERS: &[&str] =
    &["sid", "s", "session", "sess", "token", "nonce", "_wpnonce", "sig", "signature", "_"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Item {
    pub title: String,
    pub link: Option<String>,
    pub date: Option<String>,
    pub text: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KeyedItem {
    pub item: Item,
    /// Any one of them identifies it for good.
    pub keys: Vec<u64>,
    /// Identifies it against an item that has just vanished, whose link may have had another token.
    pub loose_key: u64,
    /// It may have been there before, out of the reader's sight, so it is not news.
    pub is_presumed_old: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Seen {
    /// Those of the last run come last.
    pub keys: Vec<u64>,
    /// The first key and the loose key of each item of the last run.
    pub last: Vec<(u64, u64)>,
    pub has_baseline: bool,
    /// How many pages were read, if the list went on beyond them.
    pub horizon: Option<usize>,
    /// The keys come from the script that the task had before, which saw only some rows.
    pub is_inherited: bool,
}

/// A link without what differs from visit to visit.
pub fn clean_link(link: &str) -> String {
    let Ok(mut url) = Url::parse(&untracked(link)) else { return link.into() };
    let is_session =
        |name: &str, value: &str| SESSION_PARAMETERS.contains(&name.to_lowercase().as_str()) && is_token(value);
    let kept: Vec<&str> = url
        .query()
        .unwrap_or_default()
        .split('&')
        .filter(|pair| pair.split_once('=').is_none_or(|(name, value)| !is_session(name, value)))
        .collect();
    // A link's only parameter is what it leads to, however it is named.
    if let Some(query) = Some(kept.join("&")).filter(|query| !query.is_empty()) {
        url.set_query(Some(&query));
    }
    url.into()
}

pub fn link_key(link: &str) -> u64 {
    key_of(&[
        "link",
        clean_link(link)
            .split_once("://")
            .map_or(link, |(_, rest)| rest)
            .trim_start_matches("www.")
            .trim_end_matches('/'),
    ])
}

pub fn text_key(parts: &[&str]) -> u64 {
    key_of(&["text", &without_relative_times(&parts.join("\n")).to_lowercase()])
}

pub fn loose_key(item: &Item) -> u64 {
    let link = item.link.as_deref().map(clean_link).unwrap_or_default();
    let path = link.split(['?', '#', ';']).next().unwrap_or_default();
    let lasting: Vec<&str> = path.split('/').filter(|part| !is_token(part)).collect();
    text_key(&[&lasting.join("/"), &item.title])
}

impl Seen {
    /// Marks the items after the last known one.
    pub fn presume_tail_old(&self, items: &mut [KeyedItem]) {
        let known: HashSet<&u64> = self.keys.iter().collect();
        for item in items.iter_mut().rev().take_while(|item| !item.keys.iter().any(|key| known.contains(key))) {
            item.is_presumed_old = true;
        }
    }

    /// Takes in all that is listed now, and returns up to `most` items that are new. Any further ones stay unseen.
    pub fn update(&mut self, items: Vec<KeyedItem>, most: usize) -> Vec<Item> {
        let known: HashSet<u64> = self.keys.iter().copied().collect();
        let present: HashSet<u64> = items.iter().flat_map(|item| item.keys.iter().copied()).collect();
        let mut vanished: HashMap<u64, usize> = HashMap::new();
        for (_, loose_key) in self.last.iter().filter(|(key, _)| !present.contains(key)) {
            *vanished.entry(*loose_key).or_default() += 1;
        }
        self.keys.retain(|key| !present.contains(key));
        self.keys.drain(..self.keys.len().saturating_sub(PAST_KEYS));
        self.last.clear();
        let (mut fresh, mut taken) = (Vec::new(), HashSet::new());
        for KeyedItem { item, keys, loose_key, is_presumed_old } in items {
            let Some(&first) = keys.first().filter(|first| taken.insert(**first)) else { continue };
            let is_known = keys.iter().any(|key| known.contains(key))
                || vanished.get_mut(&loose_key).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
            if self.has_baseline && !is_known && !is_presumed_old {
                if fresh.len() == most {
                    continue;
                }
                fresh.push(item);
            }
            self.keys.extend(keys);
            self.last.push((first, loose_key));
        }
        (self.has_baseline, self.is_inherited) = (true, false);
        fresh
    }
}
