//! Drafts of built-in watches: from words, flags or one small model call to fields, and from those to a tried script.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{ADD_A_MODEL, Draft, Drafter, schema};
use crate::{
    domain::{Author, Fault, FaultKind, Options, Purpose, Schedule, Trial, Watch, WatchKind, text},
    llm::Prompt,
    policy::task::{recipe, wording::WatchWords},
};

const EXAMPLES: &str = "\"watch the price\", or tell me \"when it drops below $20\", \"when size M is back in stock\", \
    \"about new jobs that mention rust\", \"when this page changes\" or \"when 'Sold out' disappears\", or \
    \"every Monday, send me the price\"";
const MODEL_FIELDS: [&str; 12] = [
    "watch", "label", "section", "variant", "above", "below", "drop-by", "rise-by", "stock", "report", "every", "cron",
];
const MODEL_LISTS: [&str; 3] = ["matching", "not-matching", "ignore"];
/// In bytes. A longer request is a job, and is not worth the call.
const LONGEST_WATCH_REQUEST: usize = 400;

/// For a request that needs a model, where there is none.
pub fn not_understood(found: &WatchWords) -> Fault {
    let quoted = text::list(found.unknown.iter().map(|words| format!("\"{}\"", text::shorten(words, 60))));
    let which = if quoted.is_empty() {
        "That request is not understood.".into()
    } else {
        format!("These words are not understood: {quoted}.")
    };
    let watch = found
        .readings(&Watch::default())
        .into_iter()
        .next()
        .filter(|_| found.watch != Watch::default())
        .unwrap_or_default();
    let flag = |(name, value): (&str, String)| {
        value
            .lines()
            .map(|line| format!(" --{name} {}", shlex::try_quote(line).unwrap_or_default()))
            .collect::<String>()
    };
    let advice = match watch.fields().into_iter().map(flag).collect::<String>() {
        flags if flags.is_empty() => format!("Without a model you can say {EXAMPLES}, or give --watch and its flags."),
        flags => format!("The rest comes to these flags:{flags}"),
    };
    Fault::usage(format!(
        "{which} {advice}\nFor steps such as a sign-in or a download, record them. Anything else needs a model: {ADD_A_MODEL}."
    ))
}

impl Drafter<'_> {
    /// Has the model fill in the fields from the request alone. It sees no page and writes no code, so nothing is
    /// reviewed. None if the request is more than a watch.
    pub(super) async fn ask_for_fields(
        &self,
        draft: &mut Draft,
        found: &WatchWords,
    ) -> Result<Option<WatchWords>, Fault> {
        let brief = &draft.brief;
        let has_more =
            !brief.grants.secrets.is_empty() || brief.grants.workspace.is_some() || !brief.trial_inputs().is_empty();
        if found.acts || has_more || brief.request.len() > LONGEST_WATCH_REQUEST {
            return Ok(None);
        }
        self.observer.log("Asking the model what to watch".into());
        let (word, list) = (json!({"type": "string"}), json!({"type": "array", "items": {"type": "string"}}));
        let schema = schema(
            MODEL_FIELDS
                .map(|name| (name, word.clone()))
                .into_iter()
                .chain(MODEL_LISTS.map(|name| (name, list.clone())))
                .collect(),
        );
        let prompt = Prompt {
            system: include_str!("../../assets/prompts/watch.md"),
            user: &brief.request,
            schema: Some(&schema),
            ..Prompt::default()
        };
        let models = self.models(draft.proposal.id);
        let answer = models.ask::<BTreeMap<String, Value>>(Purpose::Write, prompt).await?.1;
        draft.proposal.tokens = models.spent()?.iter().map(crate::domain::Usage::tokens).sum();
        let reports = answer.as_ref().is_ok_and(|answer| answer.get("report").is_some_and(|word| word == "yes"));
        // An answer that cannot be used is no reason to give up, as the model can still write a script.
        let Ok((found, schedule)) = answer.and_then(|answer| fields_in(&answer, &brief.zone)) else { return Ok(None) };
        if let Some(schedule) = schedule.filter(|_| brief.schedule.is_none()) {
            draft.proposal.schedule = schedule;
        }
        draft.proposal.task_options.tell_every_run |= reports;
        Ok(Some(found).filter(|found| found.watch.kind.is_some()))
    }

    /// Tries each way in which the words can be meant, until one finds something on the page.
    pub(super) async fn follow_words(&self, draft: &mut Draft, found: &WatchWords) -> Result<(), Fault> {
        let given = draft.brief.task_options.watch.clone();
        draft.proposal.task_options.ignore = [&draft.brief.task_options.ignore[..], &found.ignore].concat();
        let mut first_fault = None;
        for watch in found.readings(&given) {
            let is_loose = found.subject.is_some()
                && watch.kind == Some(WatchKind::Price)
                && watch.variant.is_none()
                && given == Watch::default();
            match self.try_watch(draft, watch.overridden_by(&given)?).await {
                Err(fault) if fault.kind == FaultKind::Element => _ = first_fault.get_or_insert(fault),
                Err(fault) => return Err(fault),
                Ok(()) => {
                    let subject = found.subject.iter().filter(|_| is_loose);
                    draft.proposal.notes.extend(subject.map(|name| {
                        format!("The page does not name \"{name}\", so that is taken for its own product.")
                    }));
                    return match draft.brief.pick {
                        Some(number) => self.pick(draft, number).await,
                        None => Ok(()),
                    };
                }
            }
        }
        Err(first_fault.unwrap_or_else(Fault::bug))
    }

    /// Makes it the proposal, and tries it. A failure that no edit of the script could mend is an error.
    pub(super) async fn try_watch(&self, draft: &mut Draft, watch: Watch) -> Result<(), Fault> {
        watch.check()?;
        let script = recipe::script(&watch, draft.shown.as_ref().and_then(|shown| shown.scope.as_deref()));
        let source = draft.shown.iter().fold(script, |script, shown| shown.body().lead_into(&script, recipe::OPENING));
        let (kind, has_steps) = (watch.kind, draft.shown.as_ref().is_some_and(|shown| !shown.steps.is_empty()));
        draft.proposal.abilities = self.runner.workers.check(&source, self.config.limits).await?;
        (draft.proposal.source, draft.proposal.author) = (source, Author::Recipe(text::list(kind)));
        (draft.proposal.task_options.watch, draft.proposal.notes, draft.proposal.reviews) =
            (watch, Vec::new(), Vec::new());
        if has_steps {
            return self.try_if_harmless(draft).await.map(drop);
        }
        let Some(fault) = self.trial(draft).await? else { return Ok(()) };
        draft.awaits_page =
            matches!(kind, Some(WatchKind::Page | WatchKind::Text)) && matches!(draft.status, Some(404 | 410 | 500..));
        if !draft.awaits_page {
            return Err(Fault { line: None, ..fault });
        }
        draft.proposal.trial = Trial::Needless;
        draft.proposal.notes.push(format!(
            "The page answers HTTP {} now. If its address is right, you will hear when it is there.",
            text::list(draft.status)
        ));
        Ok(())
    }

    /// Takes one of the proposal's choices, counted from 1. The first is the reader's own.
    pub(super) async fn pick(&self, draft: &mut Draft, number: usize) -> Result<(), Fault> {
        let (choices, selectors) = (draft.proposal.choices.clone(), draft.selectors.clone());
        if !(1..=selectors.len() + 1).contains(&number) {
            return Err(Fault::usage(format!(
                "There is no choice {number}. Pick one from 1 to {}.",
                selectors.len() + 1
            )));
        }
        let select =
            number.checked_sub(2).map(|at| selectors[at].clone()).or(draft.brief.task_options.watch.select.clone());
        self.try_watch(draft, Watch { select, ..draft.proposal.task_options.watch.clone() }).await?;
        (draft.proposal.choices, draft.selectors) = (choices, selectors);
        Ok(())
    }
}

fn fields_in(answer: &BTreeMap<String, Value>, zone: &str) -> Result<(WatchWords, Option<Schedule>), Fault> {
    let text_of = |name: &str| match answer.get(name) {
        Some(Value::Array(lines)) => lines.iter().map(text::value_in_words).collect::<Vec<_>>().join("\n"),
        None | Some(Value::Null) => String::new(),
        Some(other) => text::value_in_words(other),
    };
    let mut found = WatchWords { is_watch: true, ..WatchWords::default() };
    for name in MODEL_FIELDS.iter().chain(&MODEL_LISTS).filter(|name| Watch::spec(name).is_some()) {
        found.watch.set(name, &text_of(name))?;
    }
    found.watch.check()?;
    found.ignore = text_of("ignore")
        .lines()
        .map(|line| text::user_pattern(line).map(|_| line.into()))
        .collect::<Result<_, _>>()?;
    let schedule = match (text_of("cron"), text_of("every")) {
        (cron, _) if !cron.is_empty() => Some(Schedule::cron(&cron, zone)?),
        (_, every) => (!every.is_empty()).then(|| Schedule::every(&every)).transpose()?,
    };
    Ok((found, schedule))
}
