//! Where an address starts and ends in Chinese, which puts no spaces around it.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{WATCH, has_han};
use crate::domain::text::pattern;

const PUNCTUATION: &str = "，。；：、！？「」『』“”【】《》";

/// Words with which a request goes on, and a path seldom does.
static REQUEST_WORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        "{WATCH}|的|[上里中](?:的|面|有|出现)|这个|价格|[低高]于|[降涨][价到了]|[有到补缺]货|售罄|有新|有?(?:变化|更新)|每|如果|是否|宕机|打不开|通知|提醒|告诉|出现|页面"
    ))
});
static START: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[a-zA-Z]+://[!-~]*|[a-zA-Z0-9-]+(?:\.[a-zA-Z0-9-]+)+[!-~]*|localhost[!-~]*"));

/// The parts of a run of characters with no space that may be addresses. With no Chinese around it, that is the whole.
pub fn addresses_within(text: &str, word: Range<usize>) -> Vec<Range<usize>> {
    let (whole, mut found) = (&text[word.clone()], Vec::new());
    let is_alone = whole.starts_with("http") || !has_han(whole) || !whole.contains(|c: char| c.is_ascii_alphabetic());
    if whole.is_ascii() || is_alone && !whole.contains(|c| PUNCTUATION.contains(c)) && !REQUEST_WORD.is_match(whole) {
        return vec![word];
    }
    let mut searched = 0;
    while let Some(start) = START.find_at(whole, searched) {
        searched = start.end() + length_of_rest(start.as_str(), &whole[start.end()..]);
        let is_mail = whole[..start.start()].ends_with('@') || start.as_str().contains('@') && !whole.contains("://");
        found.extend((!is_mail).then_some(word.start + start.start()..word.start + searched));
    }
    found
}

/// How much of `rest` belongs to the address that begins as `start`. A path may be in Chinese too.
fn length_of_rest(start: &str, rest: &str) -> usize {
    if !start.rsplit("://").next().is_some_and(|address| address.contains(['/', '?', '#'])) {
        return 0;
    }
    let is_end = |c: char| PUNCTUATION.contains(c) || c == '）' && !rest.contains('（');
    let rest = &rest[..rest.find(is_end).unwrap_or(rest.len())];
    let starts_request = |word: &regex::Match| {
        let (before, after) = (rest[..word.start()].chars().last().or(start.chars().last()), &rest[word.start()..]);
        match before {
            Some('/' | '=') => after.starts_with('的') || after.contains('我'),
            before => before.is_some_and(|c| c.is_ascii()),
        }
    };
    REQUEST_WORD.find_iter(rest).find(starts_request).map_or(rest.len(), |word| word.start())
}
