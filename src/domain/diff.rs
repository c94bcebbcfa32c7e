//! The lines of a diff, with the words that have changed in them.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

use super::text::{pattern, shorten};

/// Beyond this many tokens between the first and the last difference, all of them count as changed. Myers is quadratic.
const MOST_TOKENS: usize = 3000;
/// In characters. A longer line is cut down to what has changed.
const LONGEST_WHOLE_LINE: usize = 120;
const CONTEXT_CHARACTERS: usize = 40;

/// A number with its separators, a word, or one other character. Chinese, Japanese and Thai have no spaces to go by.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\d+(?:[.,:]\d+)*|[\p{L}\p{M}--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+|(?s:.)"));

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub text: String,
    pub changed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LineKind {
    Same,
    Added,
    Removed,
    Changed,
    /// It stands for lines that are left out, or names a row of inputs.
    Note,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiffLine {
    pub kind: LineKind,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub old: Vec<Piece>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub new: Vec<Piece>,
    /// It has changed, but the task ignores that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ignored: bool,
    /// The field or pattern that would ignore this line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignore_line: Option<String>,
    /// The same for all lines of its kind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignore_kind: Option<String>,
}

impl DiffLine {
    /// For any kind but `Changed`.
    pub fn whole(kind: LineKind, text: String) -> Self {
        let pieces = vec![Piece { text, changed: false }];
        let (old, new) = if kind == LineKind::Removed { (pieces, Vec::new()) } else { (Vec::new(), pieces) };
        Self { kind, old, new, ignored: false, ignore_line: None, ignore_kind: None }
    }

    pub fn changed(old: &str, new: &str) -> Self {
        let [old, new] = by_words(old, new);
        Self { kind: LineKind::Changed, old, new, ignored: false, ignore_line: None, ignore_kind: None }
    }

    pub fn differs(&self) -> bool {
        !matches!(self.kind, LineKind::Same | LineKind::Note)
    }

    pub fn is_news(&self) -> bool {
        self.differs() && !self.ignored
    }

    /// Its sides, each with its sign in a unified diff.
    pub fn sides(&self) -> Vec<(char, &[Piece])> {
        match self.kind {
            LineKind::Same | LineKind::Note => vec![(' ', &self.new)],
            LineKind::Added => vec![('+', &self.new)],
            LineKind::Removed => vec![('-', &self.old)],
            LineKind::Changed => vec![('-', &self.old), ('+', &self.new)],
        }
    }
}

pub fn tokens(text: &str) -> Vec<&str> {
    TOKEN.find_iter(text).map(|token| token.as_str()).collect()
}

pub fn joined(pieces: &[Piece]) -> String {
    pieces.iter().map(|piece| piece.text.as_str()).collect()
}

/// The old and the new text in pieces. Both have the same number, and their unchanged pieces are the same.
pub fn by_words(old: &str, new: &str) -> [Vec<Piece>; 2] {
    let (old, new) = (tokens(old), tokens(new));
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old_middle, new_middle) = (&old[start..old.len() - end], &new[start..new.len() - end]);
    let mut runs = vec![(false, old[..start].concat(), new[..start].concat())];
    if old_middle.len() + new_middle.len() > MOST_TOKENS {
        runs.push((true, old_middle.concat(), new_middle.concat()));
    } else {
        for operation in similar::capture_diff_slices(Algorithm::Myers, old_middle, new_middle) {
            let (was, is) = (old_middle[operation.old_range()].concat(), new_middle[operation.new_range()].concat());
            // Spaces and signs between two changed words belong to the change.
            let changed = operation.tag() != DiffTag::Equal || !is.contains(char::is_alphanumeric);
            match runs.last_mut().filter(|last| last.0 == changed) {
                Some(last) => {
                    (last.1, last.2) = (std::mem::take(&mut last.1) + &was, std::mem::take(&mut last.2) + &is)
                }
                None => runs.push((changed, was, is)),
            }
        }
    }
    runs.push((false, old[old.len() - end..].concat(), new[new.len() - end..].concat()));
    runs.retain(|(_, was, is)| !was.is_empty() || !is.is_empty());
    let pieces = |(changed, was, is)| (Piece { text: was, changed }, Piece { text: is, changed });
    <(Vec<_>, Vec<_>)>::from_iter(runs.into_iter().map(pieces)).into()
}

/// A long line with only the words near its changes.
pub fn excerpt(pieces: &[Piece]) -> Vec<Piece> {
    if pieces.iter().map(|piece| piece.text.chars().count()).sum::<usize>() <= LONGEST_WHOLE_LINE {
        return pieces.into();
    }
    let cut = |(at, piece): (usize, &Piece)| {
        if piece.changed {
            return Piece { text: shorten(&piece.text, 300), changed: true };
        }
        let head = if at == 0 && pieces.len() > 1 { "" } else { first_words(&piece.text) };
        let tail = if at + 1 == pieces.len() { "" } else { last_words(&piece.text) };
        let is_worth_it = head.len() + tail.len() + 10 < piece.text.len();
        Piece { text: if is_worth_it { format!("{head}…{tail}") } else { piece.text.clone() }, changed: false }
    };
    pieces.iter().enumerate().map(cut).collect()
}

fn first_words(text: &str) -> &str {
    let head = &text[..text.char_indices().nth(CONTEXT_CHARACTERS).map_or(text.len(), |(at, _)| at)];
    head.rsplit_once(' ').filter(|(words, _)| !words.is_empty()).map_or(head, |(words, _)| words)
}

fn last_words(text: &str) -> &str {
    let tail = &text[text.char_indices().rev().nth(CONTEXT_CHARACTERS).map_or(0, |(at, _)| at)..];
    tail.split_once(' ').filter(|(_, words)| !words.is_empty()).map_or(tail, |(_, words)| words)
}

/// Replaces the lines that are more than `context` lines from any difference by a note.
pub fn with_context(lines: Vec<DiffLine>, context: usize) -> Vec<DiffLine> {
    let is_near = |at: usize| {
        let near = at.saturating_sub(context)..at.saturating_add(context).saturating_add(1).min(lines.len());
        lines[at].kind == LineKind::Note || lines[near].iter().any(DiffLine::differs)
    };
    let marked: Vec<(bool, &DiffLine)> = lines.iter().enumerate().map(|(at, line)| (is_near(at), line)).collect();
    let shown = |run: &[(bool, &DiffLine)]| match run {
        [(false, _), _, ..] => vec![DiffLine::whole(LineKind::Note, format!("{} unchanged lines", run.len()))],
        _ => run.iter().map(|(_, line)| (*line).clone()).collect(),
    };
    marked.chunk_by(|a, b| a.0 == b.0).flat_map(shown).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(pieces: &[Piece]) -> String {
        pieces
            .iter()
            .map(|piece| if piece.changed { format!("[{}]", piece.text) } else { piece.text.clone() })
            .collect()
    }

    #[test]
    fn changed_words_are_marked_whole() {
        for (old, new, expected) in [
            ("Tea $4.50 a pot", "Tea $4.75 a pot", "Tea $[4.75] a pot"),
            ("We meet on Monday night", "We meet at noon tonight", "We meet [at noon tonight]"),
            ("图书馆今天开馆", "图书馆明天开馆", "图书馆[明]天开馆"),
            ("one", "one two", "one[ two]"),
        ] {
            let sides = by_words(old, new);
            assert_eq!((joined(&sides[0]).as_str(), marked(&sides[1]).as_str()), (old, expected));
        }
    }

    #[test]
    fn a_long_line_is_cut_to_each_of_its_changes() {
        let line = |first, second| format!("{0}{first} {0}{second} {0}", "lorem ipsum ".repeat(30));
        let cut = marked(&excerpt(&by_words(&line("red", "30"), &line("blue", "14"))[1]));
        assert!(
            cut.starts_with('…') && cut.contains("ipsum [blue] lorem") && cut.contains("ipsum [14] lorem"),
            "{cut}"
        );
        assert!(cut.len() < 190, "{cut}");
    }
}
