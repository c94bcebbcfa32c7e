//! Blanks out the parts of a request that are not the user's own words: code and quotations.
//!
//! The result has the same byte offsets as the request.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::domain::text::pattern;

const BLANK: &str = "\u{1}";

/// A fenced block or an inline span.
static MARKED_CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)```.*?(?:```|\z)|`[^`\n]*`"));
static CODE_LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^\s*(?:(?:const|let|var) \S+ =|(?:async )?(?:function|def|fn) \w+ ?\(|await \S+\(|import \S+$|(?:import .* from|from \S+ import) |#include|#!|\$ |SELECT .* FROM |</?[a-z]+[^:]*>$)|[{}][);,]*\s*$|(?:^|\s)[\w$.]+(?:\(| ?=).*;\s*$"#,
    )
});
/// Where code begins in a line that may start as prose: an assignment, a comparison or a call.
static CODE_START: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"\S+ (?:[+:!=]?==?|=>) |(?:^|\s)[\w$.]*(?:\w\.[\w$]+\(|\w\(['"`)\[{]|\w\([\w$]+\.\w|\w\[['"\d])"#)
});
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#""[^"]*"|“[^”]*”|„[^“”]*[“”]|«[^»]*»|「[^」]*」|『[^』]*』|【[^】]*】|《[^》]*》|\B['‘].+?['’]\B|‘[^’]*’"#,
    )
});

fn blank(text: &mut String, range: Range<usize>) {
    text.replace_range(range.clone(), &BLANK.repeat(range.len()));
}

pub fn without_code(request: &str) -> String {
    let mut text = request.to_owned();
    for span in MARKED_CODE.find_iter(request) {
        let inner = span.as_str().trim_matches('`');
        let is_address = (inner.starts_with("http") || inner.contains('/')) && !inner.contains([' ', '\n', '(']);
        if !is_address {
            blank(&mut text, span.range());
        }
    }
    // From the first line of code to the last, with any indented lines after it.
    let (mut code, mut offset) = (None::<Range<usize>>, 0);
    for line in text.split_inclusive('\n') {
        let is_whole = CODE_LINE.is_match(line.trim_end()) || code.is_some() && line.starts_with([' ', '\t']);
        let start = if is_whole { Some(0) } else { CODE_START.find(line).map(|found| found.start()) };
        if let Some(start) = start {
            code = Some(code.map_or(offset + start, |code| code.start)..offset + line.trim_end_matches('\n').len());
        }
        offset += line.len();
    }
    if let Some(code) = code {
        blank(&mut text, code);
    }
    text
}

pub fn without_quotes(request: &str) -> String {
    QUOTED.replace_all(request, |found: &regex::Captures| BLANK.repeat(found[0].len())).into()
}
