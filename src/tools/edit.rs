//! Changes to a text file, which keep its encoding and its line ends.

use std::{io::Read, ops::Range};

use schemars::JsonSchema;
use serde::Deserialize;

use super::call::{Call, Done, at};
use crate::{
    domain::{Fault, FaultKind, text},
    workspace::TextFormat,
};

pub const LARGEST_TEXT: u64 = 16 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edits {
    path: String,
    /// Each is found in the file as it was before any of them.
    edits: Vec<Edit>,
    /// Give the diff, and change nothing.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Edit {
    /// Text that occurs in the file once, unless replace_all is set.
    old_text: Option<String>,
    #[serde(default)]
    replace_all: bool,
    /// In place of old_text: the first line to replace, counted from 1.
    line: Option<usize>,
    /// The last; by default the same.
    end_line: Option<usize>,
    new_text: String,
}

impl Edit {
    fn replacements(&self, text: &str, text_format: TextFormat) -> Result<Vec<(Range<usize>, String)>, String> {
        match (self.old_text.as_deref(), self.line) {
            (Some(old), None) if !old.is_empty() => {
                let old = text_format.with_its_line_ends(old);
                let found: Vec<_> =
                    text.match_indices(&old).map(|(at, _)| (at..at + old.len(), self.new_text.clone())).collect();
                match found.len() {
                    0 => Err("its old_text is not in the file. Copy it exactly".into()),
                    times if !self.replace_all && text.find(&old) != text.rfind(&old) => {
                        let times = times.max(2);
                        Err(format!("its old_text is there {times} times. Give more of it, or set replace_all"))
                    }
                    _ => Ok(found),
                }
            }
            (None, Some(first)) => {
                let (last, lines) = (self.end_line.unwrap_or(first), text.split_inclusive('\n'));
                let count = lines.clone().count();
                if first == 0 || last < first || last > count {
                    return Err(format!("the file has lines 1 to {count}, and not {first} to {last}"));
                }
                let after = |number| lines.clone().take(number).map(str::len).sum::<usize>();
                let range = after(first - 1)..after(last);
                let needs_end =
                    text[range.clone()].ends_with('\n') && !self.new_text.is_empty() && !self.new_text.ends_with('\n');
                let end = if text[range.clone()].ends_with("\r\n") { "\r\n" } else { "\n" };
                Ok(vec![(range, format!("{}{}", self.new_text, if needs_end { end } else { "" }))])
            }
            _ => Err("it needs either old_text or line".into()),
        }
    }
}

fn unchanged(why: String) -> Fault {
    FaultKind::Tool.because(format!("Nothing was changed: {why}."))
}

pub fn read_text(call: &mut Call, path: &str) -> Result<(String, TextFormat), Fault> {
    let mut bytes = Vec::new();
    let size = call.input(Some(path))?.take(LARGEST_TEXT + 1).read_to_end(&mut bytes).map_err(at(path))?;
    let text = TextFormat::decode(&bytes).filter(|_| size as u64 <= LARGEST_TEXT);
    text.ok_or_else(|| unchanged(format!("{path:?} is not a text of up to 16 MB")))
}

fn diff(path: &str, old: &str, new: &str) -> String {
    format!("--- {path}\n+++ {path}\n{}", text::diff(old, new)).trim_end_matches('\n').into()
}

pub fn rewrite(call: &mut Call, path: &str, old: &str, new: &str, text_format: TextFormat) -> Done {
    let lacks = |encoding| unchanged(format!("{path:?} is in {encoding}, which lacks a character of the new text"));
    let bytes = text_format.encode(new).map_err(lacks)?;
    call.change(diff(path, old, &text_format.with_its_line_ends(new)), |workspace, journal| {
        journal.replace(workspace, path, &mut &bytes[..]).map_err(at(path))
    })
}

pub fn edit(call: &mut Call, Edits { path, edits, dry_run }: Edits) -> Done {
    let ((old, text_format), mut replacements) = (read_text(call, &path)?, Vec::new());
    for (number, edit) in (1..).zip(&edits) {
        replacements
            .extend(edit.replacements(&old, text_format).map_err(|why| unchanged(format!("in edit {number}, {why}")))?);
    }
    replacements.sort_by_key(|(range, _)| range.start);
    let (mut new, mut done) = (String::new(), 0);
    for (range, text) in replacements {
        new += old.get(done..range.start).ok_or_else(|| unchanged("two edits overlap. Make them one".into()))?;
        new += &text;
        done = range.end;
    }
    new += &old[done..];
    if dry_run {
        return call.say(diff(&path, &old, &text_format.with_its_line_ends(&new)));
    }
    rewrite(call, &path, &old, &new, text_format)
}
