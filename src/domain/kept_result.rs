//! The results that differ from the one before. They are kept apart from the runs, so that quiet runs do not push them out.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Inputs, RunId, table, text};

const CHANGES_KEPT: usize = 5;

/// What is known of a kept result without its value, which may be large.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptResult {
    pub run: RunId,
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "Inputs::is_empty")]
    pub row: Inputs,
    /// The first few. A baseline has none.
    pub changes: Vec<String>,
    pub change_count: usize,
    pub has_alerted: bool,
    pub picture: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastChange {
    pub at: Timestamp,
    pub summary: String,
}

/// Shows a change, which is stored in English, in the user's language.
pub fn change_in_words(change: &str) -> String {
    let counted = change.strip_suffix(" more)").and_then(|rest| rest.rsplit_once(" (and "));
    if let Some((first, count)) = counted.filter(|(_, count)| count.parse::<usize>().is_ok()) {
        return t!("change-and-more", first = change_in_words(first), count);
    }
    match change.split_once(": ") {
        Some(("new", text)) => t!("change-new", text),
        Some(("gone", text)) => t!("change-gone", text),
        _ => crate::language::stored(change).into(),
    }
}

impl KeptResult {
    pub fn new(run: RunId, at: Timestamp, row: Inputs, changes: &[String]) -> Self {
        let first = changes.iter().take(CHANGES_KEPT).map(|change| text::shorten(change, 300)).collect();
        Self { run, at, row, changes: first, change_count: changes.len(), has_alerted: false, picture: None }
    }

    pub fn is_change(&self) -> bool {
        self.change_count > 0
    }

    /// On one line.
    pub fn summary(&self) -> String {
        let row = if self.row.is_empty() { String::new() } else { format!("{}: ", table::row_label(&self.row)) };
        match (self.changes.first(), self.change_count) {
            (None, _) => format!("{row}{}", t!("change-baseline")),
            (Some(only), 1) => format!("{row}{}", change_in_words(only)),
            (Some(first), count) => {
                format!("{row}{}", t!("change-and-more", first = change_in_words(first), count = count - 1))
            }
        }
    }
}
