//! Drafts from what the user has shown on a live page: a value that they picked, or steps that they recorded.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use url::Url;

use super::{Draft, Drafter, fenced, watch::not_understood};
use crate::{
    domain::{Author, Fault, FaultKind, Name, RecordedAction, Schedule, Step, Watch, WatchKind, text},
    policy::{
        script::recording::Body,
        security::scanner::Scanner,
        task::wording::{read_watch, split_schedule},
    },
    protocol::Brief,
    run::PageSnapshot,
};

/// It stands in for looking at the page afresh, where the steps that led to it would be missing.
#[derive(Clone, Default)]
pub struct Shown {
    /// Its downloads are then saved there.
    pub has_workspace: bool,
    pub snapshot: PageSnapshot,
    /// The code of the locator of what was picked.
    pub scope: Option<String>,
    pub steps: Vec<Step>,
    /// The vault's name for each password, by step.
    pub secrets: BTreeMap<u32, Name>,
    /// What the pick looks like. It needs no model, even where there is one.
    pub picked: Option<WatchKind>,
}

impl Shown {
    pub(super) fn body(&self) -> Body {
        Body::of(&self.steps, &self.secrets, self.has_workspace)
    }

    /// For a model, which is to refine the script that these make.
    pub(super) fn in_words(&self) -> Option<String> {
        let line = |(number, step): (usize, &Step)| {
            let element = step
                .element
                .as_ref()
                .map(|element| format!(" (<{}>, role {:?}, label {:?})", element.tag, element.role, element.label));
            format!("{number}. {step}{}", element.unwrap_or_default())
        };
        let steps = (1..).zip(&self.steps).map(line).collect::<Vec<_>>().join("\n");
        let notes = (1..).zip(&self.steps).filter(|(_, step)| !step.note.is_empty());
        let notes: String =
            notes.map(|(number, step)| format!("\nTheir note on step {number}: {}", step.note)).collect();
        let lead = include_str!("../../assets/prompts/refine.md");
        (!self.steps.is_empty())
            .then(|| format!("\n{lead}{}{notes}", fenced("page", &Scanner::default().clean(&steps))))
    }
}

impl Drafter<'_> {
    /// The request, which may be empty, says how it ends and when it runs.
    pub async fn propose_shown(&self, mut brief: Brief, url: Url, mut shown: Shown) -> Result<Draft, Fault> {
        if TimeZone::get(&brief.zone).is_err() {
            brief.zone = "UTC".into();
        }
        let last_read = shown
            .steps
            .iter()
            .rfind(|step| step.recorded_action == RecordedAction::Read)
            .and_then(|step| step.element.as_ref());
        if let Some(element) = last_read.filter(|_| brief.request.contains("this text")) {
            brief.request = brief.request.replace("this text", &format!("\"{}\"", element.text.replace('"', "'")));
            // The words may go with their element, so they are looked for on the whole page.
            shown.scope = None;
        }
        if shown.picked.is_some() {
            shown.steps.clear();
        }
        let (timing, words) = split_schedule(&brief.request, &brief.zone);
        let (body, words) = (shown.body(), words.trim_matches([' ', ',', '.']));
        let mut found = read_watch(words.trim_start_matches("until"));
        let asks_model = shown.picked.is_none() && self.has_model()?;
        let schedule = if asks_model || brief.schedule.is_some() { timing.schedule() } else { timing.or_refuse()? };
        if !found.is_understood() && !words.is_empty() && !asks_model {
            return Err(not_understood(&found));
        }
        // The pick says what is read, unless the words are about something else, such as stock.
        if let Some(picked) = shown.picked {
            let is_list_change = picked == WatchKind::Items && found.is_watch && found.watch == Watch::default();
            let is_unpriced = picked == WatchKind::Price && found.watch.has_text_condition();
            found.subject = None;
            found.watch.kind = found.watch.kind.or(Some(if is_list_change {
                WatchKind::Page
            } else if is_unpriced {
                WatchKind::Value
            } else {
                picked
            }));
        }
        // Where the steps read something, a condition is about that.
        let is_on_reads = body.reads() && found.watch.kind.is_none() && found.subject.is_none();
        let is_watch = shown.picked.is_some() || !words.is_empty() && !asks_model && !is_on_reads;
        let acts = shown.steps.iter().any(|step| {
            !matches!(
                step.recorded_action,
                RecordedAction::Go(_) | RecordedAction::Scroll(_) | RecordedAction::Read | RecordedAction::ReadList
            )
        });
        // Steps that act are repeated on a schedule only when the user says so.
        brief.schedule = brief.schedule.or(schedule).or((acts && words.is_empty()).then_some(Schedule::Manual));
        brief.task_options.until_alert |= words.starts_with("until");
        if words.is_empty() {
            let purpose = if shown.picked.is_some() {
                "watch what I picked"
            } else if body.reads() {
                "tell me when what I marked changes"
            } else {
                "do what I recorded"
            };
            brief.request = text::one_line(&format!("{purpose} {}", brief.request));
        }
        let mut draft = self.blank(brief, url);
        draft.shown = Some(shown);
        self.look(&mut draft).await?;
        if is_watch {
            return self.follow_words(&mut draft, &found).await.map(|()| draft);
        }
        if !asks_model {
            draft.proposal.task_options.watch = found.watch.overridden_by(&draft.brief.task_options.watch)?;
            draft.proposal.task_options.ignore.extend(found.ignore);
        }
        draft.proposal.abilities = self.runner.workers.check(&body.script(), self.config.limits).await?;
        (draft.proposal.source, draft.proposal.author) = (body.script(), Author::Recording);
        if !asks_model || !self.refine(&mut draft, words.is_empty()).await? {
            self.try_if_harmless(&mut draft).await?;
        }
        Ok(draft)
    }

    /// False if the model failed and the steps `suffice` as they are.
    async fn refine(&self, draft: &mut Draft, suffice: bool) -> Result<bool, Fault> {
        match self.write(draft, None).await {
            Err(fault)
                if suffice && fault.kind != FaultKind::Cancelled && draft.proposal.author == Author::Recording =>
            {
                draft
                    .proposal
                    .notes
                    .push(format!("These are your steps as they were, since refining them failed: {fault}"));
                Ok(false)
            }
            outcome => outcome.map(|()| true),
        }
    }
}
