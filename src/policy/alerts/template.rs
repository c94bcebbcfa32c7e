//! Applies a task's own choices to what a run tells: a report of its result, and its own title and body.

use std::collections::BTreeSet;

use regex::Captures;
use serde_json::{Value, json};

use super::report::{amount, in_words, report};
use crate::domain::{Inputs, Notification, NotificationKind, TaskOptions, text};

/// What one row of a good run has to tell from.
pub struct Facts<'a> {
    pub task_options: &'a TaskOptions,
    pub task: &'a str,
    pub url: &'a str,
    pub inputs: &'a Inputs,
    pub result: &'a Value,
    /// The baseline before this run.
    pub old: Option<&'a Value>,
    pub currency: Option<&'a str>,
}

impl Facts<'_> {
    /// Failures, recoveries and repairs keep errand's words, since they have no result to speak of.
    pub fn reword(&self, notification: &mut Notification) {
        let TaskOptions { alert_title, alert_body, watch, tell_every_run, .. } = self.task_options;
        let whole = || report(self.result, watch, self.currency);
        match notification.kind {
            NotificationKind::Done => notification.body = whole(),
            // A change alone would leave out the rest of the report.
            NotificationKind::Change if *tell_every_run => notification.body += &format!("\n\n{}", whole()),
            NotificationKind::Change | NotificationKind::Message => {}
            _ => return,
        }
        if !self.task_options.has_own_words() {
            return;
        }
        let own = json!({
            "task": self.task, "url": self.url, "message": notification.body, "report": whole(),
            "currency": self.currency.unwrap_or_default(), "result": self.result, "old": self.old, "inputs": self.inputs,
        });
        let mut unknown = BTreeSet::new();
        if let Some(title) = alert_title {
            notification.title = text::one_line(&self.fill(title, &own, &mut unknown));
        }
        if let Some(body) = alert_body {
            notification.body = self.fill(&body.replace("\\n", "\n"), &own, &mut unknown);
        }
        if !unknown.is_empty() {
            let fields = [self.result, &own].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
            notification.body += &format!(
                "\n{}",
                t!(
                    "alert-not-filled-fields",
                    names = text::localized_list(unknown),
                    fields = text::localized_list(fields.take(30))
                )
            );
        }
    }

    /// One pass, so that braces in a page's text are never read as fields.
    fn fill(&self, template: &str, own: &Value, unknown: &mut BTreeSet<String>) -> String {
        let field = |found: &Captures| {
            let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str().trim());
            let has_no_past = self.old.is_none() && name.split('.').next() == Some("old");
            match find(self.result, name).or_else(|| find(own, name)) {
                _ if has_no_past => "none".into(),
                Some(value) if name.ends_with("price") => value.as_f64().map_or_else(|| in_words(&value), amount),
                Some(value) => in_words(&value),
                None => {
                    unknown.insert(name.to_owned());
                    found[0].to_owned()
                }
            }
        };
        text::pattern(r#"\{\{([^{}"\n]+)\}\}|\{([^{}"\n]+)\}"#).replace_all(template, field).into_owned()
    }
}

/// `path` has dots between its steps. In a list, a number takes one item, and a name takes that field of each.
fn find(value: &Value, path: &str) -> Option<Value> {
    if let Some(field) = value.get(path) {
        return Some(field.clone());
    }
    let (step, rest) = path.split_once('.').map_or((path, None), |(step, rest)| (step, Some(rest)));
    let next = match (value, step.parse::<usize>()) {
        // A report on a quiet run has no new items.
        (Value::Array(items), _) if items.is_empty() => return Some("none".into()),
        (Value::Array(items), Ok(index)) => items.get(index)?,
        (Value::Array(items), Err(_)) => {
            let found: Vec<Value> = items.iter().filter_map(|item| find(item, path)).collect();
            return (!found.is_empty()).then(|| found.into());
        }
        _ => value.get(step)?,
    };
    rest.map_or_else(|| Some(next.clone()), |rest| find(next, rest))
}
