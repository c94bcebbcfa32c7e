//! `tr`, with POSIX's sets. Unlike GNU's, it takes a character of several bytes as one.

use std::{collections::HashMap, io::BufRead, sync::LazyLock};

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::call::{Call, Done, broken};
use crate::domain::{Fault, text::pattern};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Translation {
    path: Option<String>,
    /// A set, such as a-z, [:digit:] or \n.
    from: String,
    to: Option<String>,
    #[serde(default)]
    delete: bool,
    /// Make a run of one character of the last set into one.
    #[serde(default)]
    squeeze: bool,
    /// Take all that is not in `from`.
    #[serde(default)]
    complement: bool,
}

const CHARACTER: &str = r"\\[0-7]{1,3}|\\.|.";

static PART: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?s)\[:(?<class>\w+):\]|\[=(?<same>{CHARACTER})=\]|\[(?<repeated>{CHARACTER})\*(?<times>[0-9]{{0,6}})\]|(?<first>{CHARACTER})(-(?<last>{CHARACTER}))?"
    ))
});

fn character(written: regex::Match) -> char {
    match written.as_str().strip_prefix('\\').filter(|escape| !escape.is_empty()) {
        Some(escape) => u32::from_str_radix(escape, 8).ok().and_then(char::from_u32).or_else(|| {
            let named = "abfnrtv".find(escape).and_then(|at| "\x07\x08\x0c\n\r\t\x0b".chars().nth(at));
            named.or(escape.chars().next())
        }),
        None => written.as_str().chars().next(),
    }
    .unwrap_or_default()
}

/// `[c*]` fills it up to `length`.
fn expand(set: &str, length: usize) -> Result<Vec<char>, Fault> {
    let (mut characters, mut filler) = (Vec::new(), None);
    for part in PART.captures_iter(set) {
        let named = |name| part.name(name).map(character);
        if let Some(class) = part.name("class") {
            let members = Regex::new(&format!("^[[:{}:]]$", class.as_str()))
                .ok()
                .filter(|class| !class.is_match(":") || class.is_match(";"));
            let members =
                members.ok_or_else(|| Fault::usage(format!("{} is not a class like [:alpha:].", &part[0])))?;
            characters.extend(('\0'..='\x7f').filter(|c| members.is_match(&c.to_string())));
        } else if let Some(repeated) = named("repeated") {
            match usize::from_str_radix(&part["times"], if part["times"].starts_with('0') { 8 } else { 10 }) {
                Ok(times @ 1..) => characters.extend(std::iter::repeat_n(repeated, times)),
                _ => filler = Some((characters.len(), repeated)),
            }
        } else if let Some(first) = named("first").or(named("same")) {
            let last = named("last").unwrap_or(first);
            if last < first {
                return Err(Fault::usage(format!("The range {} runs backwards. Turn it round.", &part[0])));
            }
            characters.extend(first..=last);
        }
    }
    if let Some((at, filler)) = filler {
        characters.splice(at..at, vec![filler; length.saturating_sub(characters.len()).max(1)]);
    }
    Ok(characters)
}

pub fn translate(call: &mut Call, Translation { path, from, to, delete, squeeze, complement }: Translation) -> Done {
    let from = expand(&from, 0)?;
    let to = expand(&to.unwrap_or_default(), from.len())?;
    if to.is_empty() && !delete && !squeeze {
        return Err(Fault::usage("There is nothing to do. Give `to`, or set delete or squeeze."));
    }
    let places: HashMap<char, usize> = from.into_iter().zip(0..).collect();
    let is_chosen = |c: char| places.contains_key(&c) != complement;
    let convert = |c: char| match is_chosen(c) {
        true if delete => None,
        true => Some(*places.get(&c).and_then(|at| to.get(*at)).or(to.last()).unwrap_or(&c)),
        false => Some(c),
    };
    let is_squeezed = |c: char| squeeze && if to.is_empty() { is_chosen(c) } else { to.contains(&c) };
    let (mut input, mut line, mut last) = (call.decoded(path.as_deref())?, Vec::new(), None);
    while input.read_until(b'\n', &mut line).map_err(broken)? > 0 {
        for chunk in std::mem::take(&mut line).utf8_chunks() {
            let kept = chunk.valid().chars().filter_map(convert);
            let text: String = kept.filter(|c| last.replace(*c) != Some(*c) || !is_squeezed(*c)).collect();
            call.copy_to_output(&[text.as_bytes(), chunk.invalid()].concat()[..])?;
        }
    }
    Ok(())
}
