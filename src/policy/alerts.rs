//! Decides what a finished run changes in its task's memory, and what the user is told.

use serde_json::{Map, Value};

use crate::domain::{
    Memory, Notification, NotificationKind, Run, RunStatus,
    text::{shorten, value_in_words},
};

const MOST_DIFFERENCES: usize = 10;

/// What a script that ended well leaves behind.
#[derive(Clone, Debug, Default)]
pub struct Success {
    pub result: Value,
    pub state: Map<String, Value>,
    pub messages: Vec<String>,
    /// The script calls `context.notify` somewhere.
    pub decides_itself: bool,
}

pub fn settle_success(run: &mut Run, memory: &mut Memory, success: Success) {
    if std::mem::take(&mut memory.failing) {
        tell(run, NotificationKind::Recovery, "Working again.".into());
    }
    let mut changes = Vec::new();
    if let Some([baseline]) = &memory.baseline {
        differences("", baseline, &success.result, &mut changes);
    }
    run.status = RunStatus::Ok;
    run.changed = !changes.is_empty();
    if run.changed && !success.decides_itself {
        let more = changes.split_off(changes.len().min(MOST_DIFFERENCES)).len();
        changes.extend((more > 0).then(|| format!("and {more} more")));
        tell(run, NotificationKind::Change, changes.join("\n"));
    }
    for message in success.messages {
        tell(run, NotificationKind::Message, message);
    }
    run.result = success.result.clone();
    memory.baseline = Some([success.result]);
    memory.state = success.state;
}

/// A failure is told once, and moves neither the state nor the baseline.
pub fn settle_failure(run: &mut Run, memory: &mut Memory) {
    let stopped = matches!(run.status, RunStatus::Cancelled | RunStatus::Interrupted);
    if run.task.is_some() && !stopped && !std::mem::replace(&mut memory.failing, true) {
        tell(
            run,
            NotificationKind::Failure,
            format!("It failed, and you will hear when it works again. {}", run.summary()),
        );
    }
}

fn tell(run: &mut Run, kind: NotificationKind, body: String) {
    let title = run.task.as_ref().map_or_else(|| "errand".into(), ToString::to_string);
    run.notifications.push(Notification { kind, title, body });
}

fn differences(path: &str, old: &Value, new: &Value, found: &mut Vec<String>) {
    let show = |value: &Value| shorten(&value_in_words(value), 300);
    let label = if path.is_empty() { String::new() } else { format!("{path} ") };
    match (old, new) {
        _ if same(old, new) => {}
        (Value::Object(old), Value::Object(new)) => {
            for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))) {
                let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                let [old, new] = [old, new].map(|side| side.get(key).unwrap_or(&Value::Null));
                differences(&path, old, new, found);
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            let mut gone: Vec<&Value> = old.iter().collect();
            for item in new {
                match gone.iter().position(|other| same(item, other)) {
                    Some(at) => drop(gone.remove(at)),
                    None => found.push(format!("{label}new: {}", show(item))),
                }
            }
            found.extend(gone.into_iter().map(|item| format!("{label}gone: {}", show(item))));
        }
        _ => found.push(format!("{label}{} → {}", show(old), show(new))),
    }
}

/// Key order, white space and the spelling of a number are not news.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::String(a), Value::String(b)) => a.split_whitespace().eq(b.split_whitespace()),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::{Fault, Trigger};

    fn settle(memory: &mut Memory, result: Option<Value>) -> Vec<String> {
        let mut run = Run::queued(1.into(), Trigger::Manual, jiff::Timestamp::UNIX_EPOCH);
        run.task = "kettle".parse().ok();
        match result {
            Some(result) => settle_success(&mut run, memory, Success { result, ..Success::default() }),
            None => {
                run.fail(Fault::script("broke"));
                settle_failure(&mut run, memory);
            }
        }
        run.notifications.into_iter().map(|notification| notification.body).collect()
    }

    #[test]
    fn only_real_changes_are_told() {
        let memory = &mut Memory::default();
        assert!(settle(memory, Some(json!({"price": 24.5, "tags": ["a b", "c"]}))).is_empty());
        assert!(settle(memory, Some(json!({"tags": ["c", "a  b"], "price": 24.50}))).is_empty());
        assert_eq!(
            settle(memory, Some(json!({"price": 19.99, "tags": ["c", "d"]}))),
            ["price 24.5 → 19.99\ntags new: d\ntags gone: a  b"]
        );
    }

    #[test]
    fn failure_and_recovery_are_each_told_once() {
        let memory = &mut Memory::default();
        settle(memory, Some(json!(1)));
        assert!(settle(memory, None)[0].ends_with("broke"));
        assert!(settle(memory, None).is_empty());
        assert_eq!(settle(memory, Some(json!(1))), ["Working again."]);
    }

    #[test]
    fn null_is_a_baseline_too() {
        let mut memory = Memory::default();
        settle(&mut memory, Some(Value::Null));
        let mut stored: Memory = serde_json::from_str(&serde_json::to_string(&memory).unwrap()).unwrap();
        assert_eq!(settle(&mut stored, Some(json!("in stock"))), ["null → in stock"]);
    }
}
