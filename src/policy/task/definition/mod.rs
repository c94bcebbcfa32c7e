//! A task as its user defines it, without its state: what `export --dir` writes and `apply` reads.

mod fields;
mod file;
mod hidden;
mod script;

use std::collections::BTreeSet;

pub use file::{TaskFile, render};
pub use hidden::HIDDEN;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::recipe;
use crate::domain::*;

/// The fields that decide what a task can reach, or who sees its traffic.
const NEED_APPROVAL: [&str; 12] = [
    "url",
    "allow",
    "allow-path",
    "secret",
    "login",
    "workspace",
    "agent",
    "proxy",
    "proxy-auth",
    "http-auth",
    "accept-self-signed",
    "first-match",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub task: Task,
    pub source: String,
    pub first_match: bool,
    /// errand made the script, after the site had changed.
    pub mended: bool,
}

/// A field's old and new value as a file has them, with secrets hidden. None is the default.
#[derive(Debug, Serialize)]
pub struct FieldChange {
    pub field: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Definition {
    pub fn of(task: Task, script: Version) -> Self {
        Self { task, source: script.source, first_match: script.first_match, mended: script.mended }
    }

    /// What the file of a new task is read into. It has no address or script until then.
    pub fn blank(name: Name, now: Timestamp) -> Result<Self, Fault> {
        let task = Task::new(0.into(), name, "about:blank".parse().map_err(|_| Fault::bug())?, now);
        Ok(Self { task, source: String::new(), first_match: false, mended: false })
    }

    /// It changes with anything that a file can say, and with the approval.
    pub fn fingerprint(&self) -> String {
        text::checksum(&json!([self.task.id, self.fields(), self.source, self.task.approval]).to_string())
    }

    pub fn is_approved(&self) -> bool {
        self.task.require_approval(&self.source).is_ok()
    }

    /// The fields with a secret that a file left out, and that this home has never had.
    pub fn missing_values(&self) -> Vec<String> {
        // No run reads the request.
        let fields = self.all_fields().into_iter().filter(|(key, _)| key != "request");
        fields.filter(|(_, value)| hidden::is_in(value)).map(|(key, _)| key).collect()
    }

    pub fn changes_from(&self, old: Option<&Self>) -> Vec<FieldChange> {
        let (old, new) = (old.map(Self::fields).unwrap_or_default(), self.fields());
        let shown = |key: &str, value: Option<&Value>| Some(file::value_text(&hidden::hide(key, value?)));
        let keys = new.keys().chain(old.keys().filter(|key| !new.contains_key(*key)));
        keys.filter(|key| old.get(*key) != new.get(*key))
            .map(|key| FieldChange { field: key.clone(), old: shown(key, old.get(key)), new: shown(key, new.get(key)) })
            .collect()
    }

    /// Whether the approval of `old` covers it: the grants are the same, and the script has only followed its fields.
    pub fn keeps_approval_of(&self, old: &Self) -> bool {
        let followed = recipe::after_change(&old.source, &old.task.task_options.watch, &self.task.task_options.watch);
        old.is_approved()
            && (old.source == self.source || followed.is_ok_and(|source| source == self.source))
            && self.changes_from(Some(old)).iter().all(|change| !NEED_APPROVAL.contains(&change.field.as_str()))
    }

    /// Whether it is a built-in watch that reads its own page and no more, so that its address says all about it.
    pub fn is_plain_watch(&self) -> bool {
        let watch = &self.task.task_options.watch;
        let powers: BTreeSet<_> = NEED_APPROVAL.into_iter().chain(["header"]).filter(|key| *key != "url").collect();
        watch.kind.is_some()
            && self.source == recipe::script(watch, None)
            && self.fields().keys().all(|key| !powers.contains(key.as_str()))
    }

    /// The name of its script's file, and the text.
    pub fn script_file(&self) -> (String, String) {
        (format!("{}.js", self.task.name), script::to_file(&self.source, &self.task.task_options.watch))
    }
}

#[cfg(test)]
mod tests;
