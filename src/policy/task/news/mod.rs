//! Decides what a finished script changes in its task's memory, and what the user is told.

mod compare;
mod noise;
mod shape;

pub use compare::Comparison;
pub use noise::steady;
use serde_json::{Map, Value};
pub use shape::{Expectation, number_in};
use url::Url;

use crate::domain::{
    Fault, FaultKind, Landmarks, Memory, NotificationKind, TaskOptions,
    text::{shorten, value_in_words},
};

const MOST_DIFFERENCES: usize = 20;
const DIFFERENCES_KEPT: usize = 200;
const LANDMARKS_KEPT: usize = 120;

/// What a script that ended well leaves behind.
#[derive(Clone, Debug, Default)]
pub struct Success {
    pub result: Value,
    pub state: Map<String, Value>,
    pub messages: Vec<String>,
    /// The script calls `context.notify` somewhere.
    pub decides_itself: bool,
    /// Why the result may not be what it seems.
    pub doubt: Option<String>,
    /// The result with the baseline's values wherever a second load differed.
    pub steadied: Option<Value>,
    pub landmarks: Landmarks,
    /// The page looks like an error or a sign-in form.
    pub looks_odd: bool,
}

#[derive(Debug, Default)]
pub struct Assessment {
    pub changes: Vec<String>,
    pub flag: Option<String>,
    pub notifications: Vec<(NotificationKind, String)>,
    /// Why the user is or is not told.
    pub reason: String,
    pub retry: bool,
}

pub struct Judge<'a> {
    pub task_options: &'a TaskOptions,
    /// What relative links are relative to.
    pub page: &'a Url,
    pub version: Option<u32>,
    /// A failure now would be tried again.
    pub may_retry: bool,
}

impl Judge<'_> {
    pub fn success(&self, memory: &mut Memory, success: Success) -> Assessment {
        let comparison = Comparison::new(&self.task_options.ignore, self.page);
        let Success { result, state, messages, decides_itself, doubt, steadied, landmarks, looks_odd } = success;
        memory.state = state;
        if let Some(doubt) = doubt {
            // A result that goes on changing in its new shape is alive, and to hold it back would be to miss news.
            let is_alive =
                |[suspect]: &[Value; 1]| shape::is_alive(suspect, &result) && !comparison.same(suspect, &result);
            let Some(suspect) = memory.suspect.take().filter(is_alive) else {
                return self.flag(memory, &comparison, result, doubt);
            };
            (memory.baseline, memory.failing) = (Some(suspect), false);
        }
        let mut assessment = Assessment::default();
        if std::mem::take(&mut memory.failing) {
            assessment.notifications.push((NotificationKind::Recovery, "Working again.".into()));
        }
        let is_unsteady = steadied.is_some();
        let current = steadied.unwrap_or_else(|| result.clone());
        // A new script that answers in another shape is no news of the site.
        let comparable = |[old]: &[Value; 1]| memory.good_version == self.version || shape::is_alike(old, &current);
        let baseline = memory.baseline.take().filter(comparable);
        let changes = baseline.as_ref().map(|[old]| comparison.differences(old, &current)).unwrap_or_default();
        let changed = !changes.is_empty();
        assessment.changes = changes.iter().take(DIFFERENCES_KEPT).cloned().collect();
        assessment.reason = match &baseline {
            _ if !messages.is_empty() => "the script asked to notify",
            _ if decides_itself => "the script decides, and had nothing to say",
            None => "the first result is the baseline",
            Some(_) if changed => "the result changed",
            Some([old]) if *old == result => "the result is the same",
            Some(_) if is_unsteady => "only what differs between two loads in a row has changed",
            Some(_) => "only order, spelling, relative times, tracking or what you ignore has changed",
        }
        .into();
        if changed && !decides_itself {
            assessment.notifications.push((NotificationKind::Change, summary(changes)));
        }
        assessment.notifications.extend(messages.into_iter().map(|message| (NotificationKind::Message, message)));
        if self.task_options.tell_every_run && !assessment.notifications.iter().any(|(kind, _)| kind.is_news()) {
            assessment.notifications.push((NotificationKind::Done, shorten(&value_in_words(&result), 1000)));
            assessment.reason += "; every run is told";
        }
        // The locators of branches not taken, and of older versions, may be needed again.
        if memory.landmarks.len() > LANDMARKS_KEPT {
            memory.landmarks.clear();
        }
        memory.landmarks.extend(landmarks);
        memory.looks_odd |= looks_odd;
        memory.often_empty.extend(shape::empty_parts(&current));
        (memory.baseline, memory.suspect, memory.good_version) = (Some([current]), None, self.version);
        (memory.retries, memory.model_asks) = (0, 0);
        assessment
    }

    fn flag(&self, memory: &mut Memory, comparison: &Comparison, result: Value, doubt: String) -> Assessment {
        let changes =
            memory.baseline.as_ref().map(|[old]| summary(comparison.differences(old, &result))).unwrap_or_default();
        let body = format!(
            "It ran, but {doubt}. The baseline is kept, and you will hear when it is back. If this is normal for \
             it, set --empty-ok.\n{changes}"
        );
        memory.suspect = Some([result]);
        Assessment { flag: Some(doubt), ..self.trouble(memory, body.trim_end().into()) }
    }

    /// A failure moves neither the state nor the baseline.
    pub fn failure(&self, memory: &mut Memory, fault: &Fault) -> Assessment {
        match fault.kind {
            FaultKind::Cancelled | FaultKind::Interrupted => {
                Assessment { reason: "the run was stopped".into(), ..Assessment::default() }
            }
            _ => self.trouble(memory, format!("It failed, and you will hear when it works again. {}", fault.located())),
        }
    }

    /// Told once, when the retries are spent.
    fn trouble(&self, memory: &mut Memory, body: String) -> Assessment {
        memory.retries = if self.may_retry { memory.retries + 1 } else { 0 };
        let is_told = !self.may_retry && self.version.is_some() && !std::mem::replace(&mut memory.failing, true);
        let reason = match (self.may_retry, is_told) {
            (true, _) => "it will be tried again first",
            (_, true) => "it has stopped working",
            _ if self.version.is_none() => "the run has no task",
            _ => "you have been told of this failure already",
        };
        let notifications = is_told.then_some((NotificationKind::Failure, body)).into_iter().collect();
        Assessment { notifications, reason: reason.into(), retry: self.may_retry, ..Assessment::default() }
    }
}

fn summary(mut changes: Vec<String>) -> String {
    let more = changes.split_off(changes.len().min(MOST_DIFFERENCES)).len();
    changes.extend((more > 0).then(|| format!("and {more} more")));
    changes.join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// None stands for a failure. Returns the kinds told, through a memory that is stored between the runs.
    fn told(history: &[(Option<Value>, bool)]) -> Vec<String> {
        let (mut memory, task_options, page) =
            (Memory::default(), TaskOptions::default(), "http://a.test".parse().unwrap());
        let step = |(result, may_retry): &(Option<Value>, bool)| {
            let judge = Judge { task_options: &task_options, page: &page, version: Some(1), may_retry: *may_retry };
            let assessment = match result.clone() {
                Some(result) => {
                    let doubt = Expectation::of(&memory, &task_options).doubt(&result);
                    judge.success(&mut memory, Success { result, doubt, ..Success::default() })
                }
                None => judge.failure(&mut memory, &Fault::script("broke")),
            };
            memory = serde_json::from_value(json!(memory)).unwrap();
            assessment.notifications.iter().map(|(kind, _)| format!("{kind:?}")).collect()
        };
        history.iter().map(step).collect()
    }

    fn results(results: Value) -> Vec<String> {
        told(&results.as_array().unwrap().iter().map(|result| (Some(result.clone()), false)).collect::<Vec<_>>())
    }

    #[test]
    fn a_failure_is_told_once_when_retries_are_spent() {
        let good = (Some(json!(1)), false);
        let history = [good.clone(), (None, true), good.clone(), (None, true), (None, false), (None, false), good];
        assert_eq!(told(&history), ["", "", "", "", "Failure", "", "Recovery"]);
    }

    #[test]
    fn an_empty_result_is_flagged_unless_that_is_normal() {
        assert_eq!(results(json!([["a"], [], [], ["a"]])), ["", "Failure", "", "Recovery"]);
        assert_eq!(results(json!(["$5", "Loading…", "$6"])), ["", "Failure", "RecoveryChange"]);
        assert_eq!(results(json!([null, "in stock", null])), ["", "Change", "Change"]);
    }

    #[test]
    fn a_new_shape_that_lives_on_becomes_the_baseline() {
        let history =
            json!([{"p": 5, "tag": "sale"}, {"p": 5, "tag": null}, {"p": 5, "tag": null}, {"p": 6, "tag": null}]);
        assert_eq!(results(history), ["", "Failure", "", "Change"]);
    }
}
