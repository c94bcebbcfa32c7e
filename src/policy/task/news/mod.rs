//! Decides what a finished script changes in its task's memory, and what the user is told.

mod compare;
mod conditions;
mod diff;
mod ignoring;
mod learning;
mod noise;
mod pairing;
mod rules;
mod shape;

use std::collections::BTreeMap;

pub use compare::Comparison;
use conditions::Conditions;
pub use conditions::key_of as conditions_key;
pub use diff::Differ;
pub use noise::steady;
use rules::Verdict;
use serde_json::{Map, Value};
pub use shape::{Expectation, number_in};
use url::Url;

use crate::{
    domain::{
        Fault, FaultKind, Landmarks, Memory, Noise, NotificationKind, TaskOptions, WatchKind,
        text::{self, value_in_words},
    },
    language::Language,
};

const MOST_DIFFERENCES: usize = 20;
const DIFFERENCES_KEPT: usize = 200;
const READERS_KEPT: usize = 20;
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
    pub read: ReaderOutput,
}

/// What a script's readers leave behind.
#[derive(Clone, Debug, Default)]
pub struct ReaderOutput {
    pub memories: BTreeMap<String, Value>,
    /// A reader has checked that the page is the right one, and has finished drawing.
    pub has_checked_page: bool,
    /// What the last one read, as a phrase.
    pub summary: String,
    pub title: String,
    pub currency: Option<String>,
    /// What else it could read: a label and a selector each.
    pub choices: Vec<(String, String)>,
    /// Each says how a value was found again after the page had changed.
    pub repairs: Vec<String>,
    /// The bytes of a page's lines, which do not count against the limit on a result.
    pub allowance: usize,
    /// The page as `readable()` gives it, on the one run that compares it with an earlier script's baseline.
    pub readable: Option<String>,
}

impl Success {
    /// What is held against the baseline.
    pub fn compared(&self) -> Value {
        self.read.readable.as_deref().map_or_else(|| self.result.clone(), super::upgrade::old_lines)
    }
}

impl ReaderOutput {
    /// The key of the memory that a task brings from its earlier script.
    pub const INHERITED: &str = "inherited";
}

#[derive(Debug, Default)]
pub struct Assessment {
    pub changes: Vec<String>,
    pub flag: Option<String>,
    pub notifications: Vec<(NotificationKind, String)>,
    /// Why the user is or is not told.
    pub reason: String,
    pub retry: bool,
    /// The result has become the baseline with nothing to compare it to.
    pub is_first: bool,
}

#[derive(Default)]
struct Differences {
    /// In English, for the run's record.
    changes: Vec<String>,
    /// The same in the language of alerts.
    told: Vec<String>,
    /// Some were left out as noise.
    has_ignored: bool,
    /// Says what has just been learned to be noise.
    advice: String,
}

impl Differences {
    fn of(describe: impl Fn() -> Vec<String>) -> Self {
        let told = describe();
        let changes =
            if Language::current() == Language::English { told.clone() } else { Language::English.scope(describe) };
        Self { changes, told, ..Self::default() }
    }
}

pub struct Judge<'a> {
    pub task_options: &'a TaskOptions,
    /// What relative links are relative to.
    pub page: &'a Url,
    pub version: Option<u32>,
    /// The script is a mended form of the one that gave the baseline.
    pub is_mended: bool,
    pub name: &'a str,
    /// The day of the month.
    pub today: i8,
    /// A failure now would be tried again.
    pub may_retry: bool,
}

impl Judge<'_> {
    pub fn success(&self, memory: &mut Memory, success: Success) -> Assessment {
        let comparison = Comparison::new(&self.task_options.ignore, self.page);
        let compared = success.compared();
        let Success { result, state, messages, decides_itself, doubt, steadied, landmarks, looks_odd, read } = success;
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
        // What a new script gives says nothing of a change on the site.
        if !self.is_mended && memory.good_version.is_some_and(|good| Some(good) != self.version) {
            memory.baseline = None;
            (memory.conditions.last, memory.conditions.highest, memory.conditions.lowest) = (None, None, None);
        }
        let (watch, is_unsteady) = (&self.task_options.watch, steadied.is_some());
        let compared = steadied.unwrap_or(compared);
        let current = if read.readable.is_some() { result.clone() } else { compared.clone() };
        let conditions = Conditions {
            watch,
            comparison: &comparison,
            result: &current,
            baseline: memory.baseline.as_ref().map(|[old]| old),
            currency: read.currency.as_deref(),
            page: self.page.as_str(),
        };
        let mut remembered = memory.conditions.clone();
        let met = match conditions.apply(&mut remembered) {
            Ok(met) => met,
            Err(doubt) => return self.unfit(memory, doubt),
        };
        let old = memory.baseline.as_ref().map(|[old]| old);
        let verdict = match rules::judge(watch, &comparison, old, &current, &mut remembered) {
            Ok(verdict) => verdict,
            Err(fault) => return self.unfit(memory, fault.message.trim_end_matches('.').to_lowercase()),
        };
        let is_held = verdict == Verdict::Blocked { keeps_baseline: true };
        let (mut assessment, baseline) = (Assessment::default(), memory.baseline.take());
        let has_failed = std::mem::take(&mut memory.failing);
        if std::mem::take(&mut memory.awaits_page) && watch.kind == Some(WatchKind::Page) {
            assessment.notifications.push((NotificationKind::Change, t!("alert-page-there-now", page = self.page)));
        } else if has_failed {
            assessment.notifications.push((NotificationKind::Recovery, t!("alert-working-again").into()));
        }
        assessment
            .notifications
            .extend(read.repairs.into_iter().take(1).map(|repair| (NotificationKind::Healed, repair)));
        let Differences { changes, told, has_ignored, advice } = match &baseline {
            Some([old]) if verdict == Verdict::Moved => Differences::of(|| rules::moves(old, &current)),
            Some([old]) if !is_held => self.differences(&comparison, old, &compared, &mut memory.noise),
            _ => Differences::default(),
        };
        let changed = !changes.is_empty();
        assessment.is_first = baseline.is_none();
        assessment.changes = changes.iter().take(DIFFERENCES_KEPT).cloned().collect();
        assessment.reason = match &baseline {
            _ if !messages.is_empty() => "the script asked to notify",
            _ if met.as_ref().is_some_and(|met| !met.is_empty()) => "the condition is met",
            _ if met.is_some() && remembered.holds => "the condition still holds, and you have been told",
            _ if met.is_some() && watch.kind == Some(WatchKind::Items) => "there is no new item to tell of",
            _ if met.is_some() => "the condition is not met",
            _ if decides_itself => "the script decides, and had nothing to say",
            None => "the first result is the baseline",
            Some(_) if matches!(verdict, Verdict::Blocked { .. }) => "a rule of --only-if does not hold",
            Some(_) if changed && verdict == Verdict::Unwanted => "the change is not of a kind that you asked for",
            Some(_) if changed => "the result changed",
            Some([old]) if *old == result => "the result is the same",
            Some(_) if has_ignored => "only what has been learned to be noise has changed",
            Some(_) if is_unsteady => "only what differs between two loads in a row has changed",
            Some(_) => "only order, spelling, relative times, tracking or what you ignore has changed",
        }
        .into();
        if changed && !decides_itself && met.is_none() && matches!(verdict, Verdict::Open | Verdict::Moved) {
            assessment.notifications.push((NotificationKind::Change, summary(told) + &advice));
        }
        memory.conditions = remembered;
        // Those of branches not taken may be needed again.
        memory.readers.retain(|key, _| key != ReaderOutput::INHERITED && baseline.is_some());
        if memory.readers.len() > read.memories.len() + READERS_KEPT {
            memory.readers.clear();
        }
        memory.readers.extend(read.memories);
        let messages = messages.into_iter().chain(met.into_iter().flatten());
        assessment.notifications.extend(messages.map(|message| (NotificationKind::Message, message)));
        if self.task_options.tell_every_run && !assessment.notifications.iter().any(|(kind, _)| kind.is_news()) {
            // Its words are the report, which `Facts::reword` writes.
            assessment.notifications.push((NotificationKind::Done, String::new()));
            assessment.reason += "; every run is told";
        }
        // The locators of branches not taken, and of older versions, may be needed again.
        if memory.landmarks.len() > LANDMARKS_KEPT {
            memory.landmarks.clear();
        }
        memory.landmarks.extend(landmarks);
        memory.looks_odd |= looks_odd;
        memory.often_empty.extend(shape::empty_parts(&current));
        let next = baseline.filter(|_| is_held).unwrap_or([current]);
        (memory.baseline, memory.suspect, memory.good_version) = (Some(next), None, self.version);
        (memory.retries, memory.model_asks) = (0, 0);
        assessment
    }

    /// Only a whole page's lines are searched for noise, since whatever else is read has been asked for.
    fn differences(&self, comparison: &Comparison, old: &Value, new: &Value, noise: &mut Noise) -> Differences {
        let watch = &self.task_options.watch;
        if let Some(items) = new["new"].as_array().filter(|_| watch.kind == Some(WatchKind::Items)) {
            let change = |item: &Value| t!("change-new", text = value_in_words(&item["title"]));
            return Differences::of(|| items.iter().map(change).collect());
        }
        if matches!(watch.kind, Some(WatchKind::Price | WatchKind::Stock))
            && let (Some(was_in_stock), Some(is_in_stock)) = (old["inStock"].as_bool(), new["inStock"].as_bool())
            && was_in_stock != is_in_stock
        {
            // An alert says it in words, where the run's record has "inStock true → false".
            let mut same_stock = old.clone();
            same_stock["inStock"] = is_in_stock.into();
            let stock = if is_in_stock { t!("alert-in-stock") } else { t!("alert-out-stock") };
            let told = [stock.to_owned()].into_iter().chain(comparison.differences(&same_stock, new)).collect();
            return Differences { told, ..Differences::of(|| comparison.differences(old, new)) };
        }
        let learns = watch.kind == Some(WatchKind::Page) && !watch.is_exact() && !watch.keeps_noise;
        let Some((old, new)) = old
            .as_array()
            .zip(new.as_array())
            .filter(|(old, new)| learns && old.iter().chain(*new).all(Value::is_string))
        else {
            *noise = Noise::default();
            return Differences::of(|| comparison.differences(old, new));
        };
        let filtered = learning::filter(noise, comparison, [old, new], self.today, watch.section.is_none());
        let advice = match &filtered.learned[..] {
            [] => String::new(),
            learned => {
                format!("\n{}", t!("alert-noise-learned", noise = text::localized_list(learned), name = self.name))
            }
        };
        Differences {
            has_ignored: filtered.has_ignored,
            advice,
            ..Differences::of(|| comparison.differences(&filtered.gone, &filtered.new))
        }
    }

    /// For a result that the task's conditions cannot be applied to.
    fn unfit(&self, memory: &mut Memory, doubt: String) -> Assessment {
        let body = t!("alert-unfit", doubt);
        Assessment { flag: Some(doubt), ..self.trouble(memory, body) }
    }

    fn flag(&self, memory: &mut Memory, comparison: &Comparison, result: Value, doubt: String) -> Assessment {
        let changes =
            memory.baseline.as_ref().map(|[old]| summary(comparison.differences(old, &result))).unwrap_or_default();
        let body = t!("alert-flagged", doubt, changes);
        memory.suspect = Some([result]);
        Assessment { flag: Some(doubt), ..self.trouble(memory, body.trim_end().into()) }
    }

    /// A failure moves neither the state nor the baseline.
    pub fn failure(&self, memory: &mut Memory, fault: &Fault) -> Assessment {
        match fault.kind {
            FaultKind::Cancelled | FaultKind::Interrupted => {
                Assessment { reason: "the run was stopped".into(), ..Assessment::default() }
            }
            _ => self.trouble(memory, t!("alert-failed", error = fault.located())),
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
    changes.extend((more > 0).then(|| t!("text-and-more", more)));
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
            let judge = Judge {
                task_options: &task_options,
                page: &page,
                version: Some(1),
                is_mended: false,
                name: "t",
                today: 1,
                may_retry: *may_retry,
            };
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
