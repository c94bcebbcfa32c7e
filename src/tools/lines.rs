//! The tools that work line by line, as their namesakes do in the C locale. Only sort holds all of its input.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
    io::{BufRead, BufReader},
    sync::LazyLock,
};

use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{CaseMatching, Normalization, Pattern},
};
use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    call::{Call, Done, broken},
    reading::Source,
};
use crate::domain::{Fault, encoding, text};

const USUAL_LINES: usize = 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Part {
    path: Option<String>,
    /// How many; 10 by default.
    lines: Option<usize>,
    /// How many to pass over first, at that end.
    #[serde(default)]
    skip: usize,
}

/// Without what is left of a CRLF.
fn bare(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r").unwrap_or(line)
}

pub fn head(call: &mut Call, Part { path, lines, skip }: Part) -> Done {
    call.lines(path.as_deref())?.skip(skip).take(lines.unwrap_or(USUAL_LINES)).try_for_each(|line| call.say(line?))
}

pub fn tail(call: &mut Call, Part { path, lines, skip }: Part) -> Done {
    let mut last = VecDeque::new();
    for line in call.lines(path.as_deref())? {
        last.push_back(line?);
        if last.len() > lines.unwrap_or(USUAL_LINES).saturating_add(skip) {
            last.pop_front();
        }
    }
    last.truncate(last.len().saturating_sub(skip));
    last.into_iter().try_for_each(|line| call.say(line))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grep {
    pattern: String,
    path: Option<String>,
    #[serde(default)]
    ignore_case: bool,
    /// Give the lines that do not match.
    #[serde(default)]
    invert: bool,
    #[serde(default)]
    line_numbers: bool,
}

pub fn grep(call: &mut Call, Grep { pattern, path, ignore_case, invert, line_numbers }: Grep) -> Done {
    let bad = |error: regex::Error| {
        Fault::usage(format!("The pattern cannot be used: {}", text::one_line(&error.to_string())))
    };
    let pattern = RegexBuilder::new(&pattern).case_insensitive(ignore_case).build().map_err(bad)?;
    for (number, line) in (1_u64..).zip(call.lines(path.as_deref())?) {
        let line = line?;
        if pattern.is_match(encoding::decode(bare(&line)).text.as_bytes()) != invert {
            call.say(if line_numbers { [format!("{number}:").into(), line].concat() } else { line })?;
        }
    }
    Ok(())
}

pub fn count(call: &mut Call, Source { path }: Source) -> Done {
    let mut input = BufReader::new(call.input(path.as_deref())?);
    let (mut lines, mut words, mut bytes, mut is_in_word) = (0_u64, 0_u64, 0, false);
    while let block @ [_, ..] = input.fill_buf().map_err(broken)? {
        for byte in block {
            let was_in_word = std::mem::replace(&mut is_in_word, !matches!(byte, b' ' | b'\t'..=b'\r'));
            lines += u64::from(*byte == b'\n');
            words += u64::from(is_in_word && !was_in_word);
        }
        let length = block.len();
        bytes += length;
        input.consume(length);
    }
    call.say(format!("{lines} {words} {bytes}"))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sort {
    path: Option<String>,
    reverse: bool,
    /// By the number that each line starts with.
    numeric: bool,
    unique: bool,
    ignore_case: bool,
}

fn leading_number(line: &[u8]) -> f64 {
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[ \t]*-?[0-9]*\.?[0-9]*").expect("a valid pattern"));
    let number = NUMBER.find(line).and_then(|found| str::from_utf8(found.as_bytes()).ok()?.trim().parse().ok());
    // Adding zero turns -0 into 0.
    number.unwrap_or(0.0) + 0.0
}

pub fn sort(call: &mut Call, Sort { path, reverse, numeric, unique, ignore_case }: Sort) -> Done {
    type Line = (f64, Vec<u8>);
    let numbered = |line: Vec<u8>| (if numeric { leading_number(&line) } else { 0.0 }, line);
    let mut lines: Vec<Line> = call.lines(path.as_deref())?.map(|line| line.map(numbered)).collect::<Result<_, _>>()?;
    let by_key = |a: &Line, b: &Line| match (numeric, ignore_case) {
        (true, _) => a.0.total_cmp(&b.0),
        (_, true) => bare(&a.1).iter().map(u8::to_ascii_uppercase).cmp(bare(&b.1).iter().map(u8::to_ascii_uppercase)),
        _ => bare(&a.1).cmp(bare(&b.1)),
    };
    // With `unique`, the first of equal lines is the one that stays.
    lines.sort_by(|a, b| if unique { by_key(a, b) } else { by_key(a, b).then_with(|| a.1.cmp(&b.1)) });
    lines.dedup_by(|a, b| unique && by_key(a, b).is_eq());
    if reverse {
        lines.reverse();
    }
    lines.into_iter().try_for_each(|(_, line)| call.say(line))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Uniq {
    path: Option<String>,
    /// Put the number of repeats before each line.
    count: bool,
    /// Give only the lines that repeat.
    repeated: bool,
    ignore_case: bool,
}

pub fn uniq(call: &mut Call, Uniq { path, count, repeated, ignore_case }: Uniq) -> Done {
    let mut lines = call.lines(path.as_deref())?.peekable();
    while let Some(line) = lines.next().transpose()? {
        let is_same = |next: &Vec<u8>| {
            if ignore_case { bare(next).eq_ignore_ascii_case(bare(&line)) } else { bare(next) == bare(&line) }
        };
        let times = 1 + std::iter::from_fn(|| lines.next_if(|next| next.as_ref().is_ok_and(is_same))).count();
        if times > 1 || !repeated {
            call.say(if count { [format!("{times:7} ").into(), line].concat() } else { line })?;
        }
    }
    Ok(())
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Cut {
    path: Option<String>,
    /// Such as 1,3-5,7-.
    fields: Option<String>,
    /// The same, in place of fields.
    characters: Option<String>,
    /// A tab by default.
    #[schemars(length(min = 1))]
    delimiter: Option<String>,
}

fn ranges_in(list: &str) -> Option<Vec<std::ops::RangeInclusive<usize>>> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').filter(|_| part != "-").unwrap_or((part, part));
        let end = |text: &str, open| if text.is_empty() && !part.is_empty() { Some(open) } else { text.parse().ok() };
        Some(end(first, 1)?..=end(last, usize::MAX)?).filter(|range| *range.start() > 0 && !range.is_empty())
    };
    list.split(',').map(str::trim).map(range).collect()
}

pub fn cut(call: &mut Call, Cut { path, fields, characters, delimiter }: Cut) -> Done {
    let bad = || Fault::usage("Give either fields or characters, like \"1,3-5\". They are counted from 1.");
    let ranges = fields.as_ref().xor(characters.as_ref()).and_then(|list| ranges_in(list)).ok_or_else(bad)?;
    let is_wanted = |number: usize| ranges.iter().any(|range| range.contains(&number));
    let delimiter = delimiter.unwrap_or_else(|| "\t".into());
    for line in call.lines(path.as_deref())? {
        let line = line?;
        let line = encoding::decode(bare(&line)).text;
        call.say(match fields {
            None => line.chars().zip(1..).filter(|(_, number)| is_wanted(*number)).map(|(c, _)| c).collect(),
            Some(_) if !line.contains(&delimiter) => line.into_owned(),
            Some(_) => {
                let wanted = line.split(&delimiter).zip(1..).filter(|(_, number)| is_wanted(*number));
                wanted.map(|(field, _)| field).collect::<Vec<_>>().join(&delimiter)
            }
        })?;
    }
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fuzzy {
    /// Words, each of which may be 'exact, ^at-the-start, at-the-end$ or !absent.
    query: String,
    path: Option<String>,
    /// How many at most; 100 by default.
    limit: Option<usize>,
}

pub fn fuzzy(call: &mut Call, Fuzzy { query, path, limit }: Fuzzy) -> Done {
    let (pattern, mut matcher) =
        (Pattern::parse(&query, CaseMatching::Smart, Normalization::Smart), Matcher::new(Config::DEFAULT));
    let (mut best, mut room) = (BinaryHeap::new(), Vec::new());
    for (number, line) in call.lines(path.as_deref())?.enumerate() {
        let line = line?;
        let text = encoding::decode(bare(&line)).text;
        if let Some(score) = pattern.score(Utf32Str::new(&text, &mut room), &mut matcher) {
            best.push((Reverse(score), line.len(), number, line));
        }
        if best.len() > limit.unwrap_or(100) {
            best.pop();
        }
    }
    best.into_sorted_vec().into_iter().try_for_each(|(.., line)| call.say(line))
}
