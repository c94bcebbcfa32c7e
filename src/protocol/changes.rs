//! Asking what has changed in a task's results.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::domain::{KeptResult, Name, RunId, diff::DiffLine};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChangesQuery {
    /// None for the result before `to`.
    pub from: Option<RunId>,
    /// None for the last change.
    pub to: Option<RunId>,
    /// Unchanged lines are left out, unless they are near a change.
    pub shows_all_lines: bool,
    /// A field or a pattern, which is taken as ignored whether the task ignores it or not.
    pub ignoring: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangesView {
    pub task: Name,
    pub from: Option<KeptResult>,
    pub to: Option<KeptResult>,
    pub lines: Vec<DiffLine>,
    /// The page at `to`, with the areas that differ marked.
    pub picture: Option<PathBuf>,
    /// Newest first.
    pub kept: Vec<KeptResult>,
    /// The option of the task that takes the lines' patterns.
    pub ignore_option: String,
    /// The alerts that would not have been sent, had the query's pattern been ignored.
    pub silenced: Vec<KeptResult>,
}

impl ChangesView {
    /// Says why there is no difference to show.
    pub fn absence(&self) -> Option<&'static str> {
        match (&self.from, &self.to) {
            _ if self.lines.iter().any(DiffLine::differs) => None,
            _ if self.kept.is_empty() => Some(t!("changes-no-result-yet")),
            (None, Some(to)) if to.is_change() => Some(t!("changes-result-before-one")),
            (None, Some(_)) => Some(t!("changes-result-baseline-so")),
            (_, Some(to)) if to.summary().starts_with("moved: ") => Some(t!("changes-lines-have-only")),
            _ => Some(t!("changes-nothing-changed")),
        }
    }

    /// "2 of its 5 kept alerts".
    pub fn share_silenced(&self) -> String {
        let alerts = self.kept.iter().filter(|kept| kept.has_alerted).count();
        t!("changes-past-alerts", silenced = self.silenced.len(), count = alerts)
    }
}
