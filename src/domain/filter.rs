//! The filters that cut a page or a file down to the lines that are compared.

use std::{cell::RefCell, collections::HashMap, fmt, str::FromStr, sync::Arc};

use fancy_regex::Regex;
use serde::{Deserialize, Serialize};

use super::Fault;

/// A user's regular expression, which may look around. It ignores case, unless it starts with `(?-i)`.
#[derive(Clone, Debug)]
pub struct Pattern {
    source: String,
    pub expression: Arc<Regex>,
}

impl Pattern {
    pub fn is_in(&self, text: &str) -> Result<bool, Fault> {
        self.expression.is_match(text).map_err(|error| self.failure(&error))
    }

    /// For one that backtracks too long.
    pub fn failure(&self, error: &fancy_regex::Error) -> Fault {
        Fault::script(format!("The pattern {:?} has failed: {error}. Make it simpler.", self.source))
    }
}

/// A task's patterns are parsed whenever it is read from the store, which is too often to compile them.
fn compiled(source: &str) -> Option<Arc<Regex>> {
    const MOST_KEPT: usize = 2000;
    thread_local!(static KEPT: RefCell<HashMap<String, Arc<Regex>>> = RefCell::default());
    KEPT.with_borrow_mut(|kept| {
        if !kept.contains_key(source) {
            if kept.len() >= MOST_KEPT {
                kept.clear();
            }
            kept.insert(source.into(), Regex::new(&format!("(?i){source}")).ok()?.into());
        }
        kept.get(source).cloned()
    })
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl FromStr for Pattern {
    type Err = Fault;

    fn from_str(source: &str) -> Result<Self, Fault> {
        let expression = compiled(source).filter(|_| !source.contains(['\n', '\r']));
        let bad = || format!("{source:?} is not a regular expression. Put \\ before signs such as ( and *.");
        Ok(Self { expression: expression.ok_or_else(|| Fault::usage(bad()))?, source: source.into() })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

/// Each works on what the one before it has left. A selector is CSS, `xpath=PATH` or `jq:FILTER`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Filter {
    Select(String),
    /// Adds to the selection before it, from the same input.
    Also(String),
    Remove(String),
    /// From here on, a line is a line of the markup.
    Source,
    /// From here on, a line is a line of the text.
    Text,
    Keep(Pattern),
    Drop(Pattern),
    Extract(Pattern),
    Replace(Pattern, String),
    Unique,
}

impl FromStr for Filter {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        let (verb, rest) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
        Ok(match (verb, rest.trim()) {
            ("source", "") => Self::Source,
            ("text", "") => Self::Text,
            ("unique", "") => Self::Unique,
            ("select", rest) if !rest.is_empty() => Self::Select(rest.into()),
            ("also", rest) if !rest.is_empty() => Self::Also(rest.into()),
            ("remove", rest) if !rest.is_empty() => Self::Remove(rest.into()),
            ("keep", rest) if !rest.is_empty() => Self::Keep(rest.parse()?),
            ("drop", rest) if !rest.is_empty() => Self::Drop(rest.parse()?),
            ("extract", rest) if !rest.is_empty() => Self::Extract(rest.parse()?),
            ("replace", rest) if !rest.is_empty() => {
                let (pattern, with) = rest.rsplit_once(" => ").unwrap_or((rest, ""));
                Self::Replace(pattern.parse()?, with.into())
            }
            _ => {
                return Err(Fault::usage(format!(
                    "{text:?} is not a filter. Give select, also or remove with a selector; keep, drop, extract or \
                     replace with a pattern; or source, text or unique."
                )));
            }
        })
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Select(selector) => write!(f, "select {selector}"),
            Self::Also(selector) => write!(f, "also {selector}"),
            Self::Remove(selector) => write!(f, "remove {selector}"),
            Self::Source => f.write_str("source"),
            Self::Text => f.write_str("text"),
            Self::Keep(pattern) => write!(f, "keep {pattern}"),
            Self::Drop(pattern) => write!(f, "drop {pattern}"),
            Self::Extract(pattern) => write!(f, "extract {pattern}"),
            Self::Replace(pattern, with) if with.is_empty() => write!(f, "replace {pattern}"),
            Self::Replace(pattern, with) => write!(f, "replace {pattern} => {with}"),
            Self::Unique => f.write_str("unique"),
        }
    }
}

string_form!(Filter);
