//! Makes the patterns that would ignore a changed line, or all lines of its kind.

use regex::escape;

use crate::domain::diff::{Piece, by_words, tokens};

const NUMBER: &str = r"\d[\d.,:]*";
/// In bytes. A longer line is known by its start, or by the words around its changes.
const LONGEST_LITERAL: usize = 160;

/// A pattern for the line, and one for its kind.
pub type Rules = [Option<String>; 2];

/// For a line that came or went.
pub fn for_whole(line: &str) -> Rules {
    let start = &line[..line.floor_char_boundary(LONGEST_LITERAL)];
    [Some(format!("^{}{}$", escape(start), if start.len() < line.len() { ".*" } else { "" })), by_start(line)]
}

/// A row of cells is ignored whole or not at all, so its patterns must cover all of it.
pub fn for_changed(old: &str, new: &str, is_row: bool) -> Rules {
    let [was, is] = by_words(old, new);
    let is_number = |piece: &Piece| tokens(&piece.text).len() == 1 && piece.text.starts_with(char::is_numeric);
    let are_numbers = |at: usize| is_number(&was[at]) && is_number(&is[at]);
    let part = |at: usize| match &is[at] {
        Piece { changed: false, text } => escape(text),
        _ if are_numbers(at) => NUMBER.into(),
        _ => ".*?".into(),
    };
    let changes = || (0..is.len()).filter(|at| is[*at].changed);
    let in_context = |at: usize, before: usize, after: usize| {
        let lead = at.checked_sub(1).map_or("^".into(), |at| escape(&words_at_edge(&is[at].text, before, true)));
        let trail = is.get(at + 1).map_or("$".into(), |next| escape(&words_at_edge(&next.text, after, false)));
        format!("{lead}{}{trail}", part(at))
    };
    let line = match new.len() <= LONGEST_LITERAL || is_row {
        true => format!("^{}$", (0..is.len()).map(part).collect::<String>()),
        false => changes().map(|at| in_context(at, 3, 3)).collect::<Vec<_>>().join("|"),
    };
    // A number is known by the word after it, as in "12 views", or else by the one before.
    let has_unit =
        |at: usize| is.get(at + 1).is_some_and(|next| next.text.trim_start().starts_with(char::is_alphabetic));
    let with_word = |at: usize| match at.checked_sub(1).filter(|_| !has_unit(at)) {
        Some(before) => format!("{}{NUMBER}", escape(&words_at_edge(&is[before].text, 1, true))),
        None => format!(
            "{NUMBER}{}",
            escape(&is.get(at + 1).map_or(String::new(), |next| words_at_edge(&next.text, 1, false)))
        ),
    };
    let has_constant_word = is.iter().any(|piece| !piece.changed && piece.text.contains(char::is_alphabetic));
    let kind = match is.first() {
        _ if !is_row && changes().all(are_numbers) => Some(changes().map(with_word).collect::<Vec<_>>().join("|")),
        Some(Piece { changed: false, text }) => by_start(text),
        _ => None,
    };
    // With no word to go by, a pattern would silence lines that have nothing to do with this one.
    [Some(line), kind].map(|rule| rule.filter(|_| has_constant_word))
}

/// Lines with the same label, or the same first two words.
fn by_start(line: &str) -> Option<String> {
    let label = [": ", " | "].iter().find_map(|mark| Some(&line[..line.find(mark)? + mark.len()]));
    let start = label.filter(|label| label.len() <= 60).map_or_else(|| words_at_edge(line, 2, false), str::to_owned);
    let general = |token: &str| if token.starts_with(char::is_numeric) { NUMBER.into() } else { escape(token) };
    start
        .contains(char::is_alphabetic)
        .then(|| format!("^{}.*$", tokens(&start).into_iter().map(general).collect::<String>()))
}

/// The first or last `count` words of a text, with the signs between them and its edge.
fn words_at_edge(text: &str, count: usize, is_end: bool) -> String {
    let all = tokens(text);
    let words: Vec<usize> = (0..all.len()).filter(|at| all[*at].contains(char::is_alphanumeric)).collect();
    match is_end {
        true => all[words.iter().rev().nth(count - 1).copied().unwrap_or(0)..].concat(),
        false => all[..words.get(count - 1).map_or(all.len(), |at| at + 1)].concat(),
    }
}

#[cfg(test)]
#[test]
fn patterns_keep_what_is_constant() {
    let said = |rules: Rules| rules.map(|rule| rule.unwrap_or("none".into()).replace(NUMBER, "N"));
    assert_eq!(said(for_changed("Intro, 98 views", "Intro, 1,204 views", false)), ["^Intro, N views$", "N views"]);
    assert_eq!(said(for_changed("Tip: sleep", "Tip: eat well", false)), [r"^Tip: .*?$", "^Tip: .*$"]);
    assert_eq!(said(for_changed("Ann | 1", "Ann | 2", true)), [r"^Ann \| N$", r"^Ann \| .*$"]);
    assert_eq!(said(for_changed("12", "13", false)), ["none", "none"]);
    assert_eq!(said(for_whole("Build 77 (c++) passed")), [r"^Build 77 \(c\+\+\) passed$", "^Build N.*$"]);
}
