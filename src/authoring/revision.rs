//! Drafts that start from a script: a change to a proposal or a task in plain words, or one script for another page.

use url::Url;

use super::{ADD_A_MODEL, Draft, Drafter, TRIES, watch::not_understood};
use crate::{
    domain::{Author, Fault, Host, Proposal, Task, Trial, Version, WatchKind, text},
    policy::{
        security::{guard, risk},
        task::{
            recipe,
            wording::{
                Timing, WatchWords, addresses_in, asks_for_alerts_only, is_only_filler, read_revision, split_report,
                split_schedule,
            },
        },
    },
    protocol::Brief,
};

impl Drafter<'_> {
    /// `brief` holds the change in words, and any further grants.
    pub async fn revise_task(
        &self,
        task: Task,
        script: Version,
        last_page: Option<Url>,
        brief: Brief,
    ) -> Result<Draft, Fault> {
        let Task { id, name, request, url, mut grants, schedule, options, task_options, inputs, rows, .. } = task;
        grants.merge(brief.grants);
        let request = request.unwrap_or_else(|| "do what the script does".into());
        let schedule = brief.schedule.or(Some(schedule));
        let (words, zone, name) = (brief.request, brief.zone, Some(name));
        let mut draft = self.blank(
            Brief { request, name, grants, options, task_options, inputs, rows, schedule, zone, ..Brief::default() },
            url,
        );
        let Version { source, author, abilities, reviews, first_match, .. } = script;
        let trial = Trial::Needless;
        draft.proposal = Proposal { source, author, abilities, reviews, trial, revises: Some(id), ..draft.proposal };
        (draft.first_match, draft.last_page) = (first_match, last_page);
        self.revise(&mut draft, words).await.map(|()| draft)
    }

    pub(super) async fn revise(&self, draft: &mut Draft, words: String) -> Result<(), Fault> {
        let number = words.trim().to_lowercase().trim_start_matches("pick").trim().parse();
        if let Some(number) = number.ok().filter(|number| (1..=draft.proposal.choices.len()).contains(number)) {
            return self.pick(draft, number).await;
        }
        if draft.proposal.offers_model && [Proposal::USE_MODEL, "model"].contains(&words.trim().to_lowercase().as_str())
        {
            return self.write_new_script(draft).await;
        }
        draft.unrevised.get_or_insert_with(|| draft.proposal.source.clone());
        let ((timing, rest), has_model) = (split_schedule(&words, &draft.brief.zone), self.has_model()?);
        let is_timing_unclear = matches!(timing, Timing::Unclear(_));
        let schedule = if has_model { timing.schedule() } else { timing.or_refuse()? };
        if is_timing_unclear {
            // The model is told the present schedule, and decides whether the words change it.
            draft.brief.schedule = None;
        }
        if let Some(schedule) = &schedule {
            draft.brief.schedule = Some(schedule.clone());
            draft.proposal.schedule = schedule.clone();
        }
        let (is_report, rest) = split_report(&rest, schedule.is_some());
        if is_report || asks_for_alerts_only(&rest) {
            (draft.brief.task_options.tell_every_run, draft.proposal.task_options.tell_every_run) =
                (is_report, is_report);
        }
        if (schedule.is_some() || is_report) && is_only_filler(&rest) {
            return Ok(());
        }
        let request = format!("{}; then: {words}", draft.proposal.request);
        let found = &read_revision(&rest);
        let Proposal { source, task_options, abilities, .. } = &draft.proposal;
        let is_built_in = recipe::parts_of(source, &task_options.watch).is_some();
        // A script that notifies by itself holds its old condition, which only an edit can change. One that acts
        // cannot be tried to see whether the condition fits its result.
        let is_condition =
            found.watch.has_condition() && found.subject.is_none() && !abilities.notifies && !abilities.acts();
        let fits = found.is_understood() && !is_timing_unclear && (is_built_in || is_condition);
        if fits && (!has_model || is_built_in && found.subject.is_none()) {
            self.revise_watch(draft, found, is_built_in).await?;
        } else if has_model {
            if draft.snapshot.outline.is_empty() {
                self.look(draft).await?;
            }
            self.look_further(draft, &words).await;
            // The model writes the whole of it anew, so it is told the conditions in place of their being applied.
            let condition =
                is_built_in.then(|| std::mem::take(&mut draft.proposal.task_options.watch).in_words()).flatten();
            draft.revisions.extend(condition.map(|condition| format!("Notify me when {condition}")));
            draft.revisions.push(words);
            draft.tries_left = TRIES;
            self.write(draft, None).await?;
        } else if is_built_in {
            return Err(not_understood(found));
        } else {
            return Err(Fault::usage(format!(
                "With no model, words can change only this script's schedule (\"every 10 minutes\"), or give one that only reads a \
                 condition (\"below $15\"). For more, use `errand set`, edit the script, or use a model: {ADD_A_MODEL}."
            )));
        }
        draft.proposal.request = request;
        Ok(())
    }

    /// A change mostly concerns the page that the script reads, which need not be the one that it starts on.
    async fn look_further(&self, draft: &mut Draft, words: &str) {
        let mut spec = self.spec(&draft.proposal);
        spec.page.grants = spec.page.grants.with_address(&spec.page.url);
        let is_worth_it = |url: &Url| {
            *url != draft.proposal.url
                && risk::of_address(url).is_none()
                && guard::admit(&spec.page.grants, url.as_str()).is_ok()
        };
        let Some(url) = addresses_in(words).into_iter().chain(draft.last_page.clone()).find(is_worth_it) else {
            return;
        };
        self.observer.log(format!("Looking at {url}"));
        spec.page.url = url;
        match self.runner.look(&spec, Default::default(), false).await {
            Ok(snapshot) => draft.further_page = snapshot.to_string(),
            Err(fault) => self.observer.log(format!("That page cannot be opened by itself: {fault}")),
        }
    }

    /// Never drops what the user picked, recorded or wrote.
    async fn revise_watch(&self, draft: &mut Draft, found: &WatchWords, is_built_in: bool) -> Result<(), Fault> {
        let old = draft.proposal.task_options.watch.clone();
        let watch = found.revision_of(&old, is_built_in)?;
        watch.check()?;
        draft.proposal.source = recipe::after_change(&draft.proposal.source, &old, &watch)?;
        draft.proposal.abilities = self.runner.workers.check(&draft.proposal.source, self.config.limits).await?;
        if is_built_in {
            draft.proposal.author = Author::Recipe(text::list(watch.kind));
        }
        draft.proposal.task_options.watch = watch;
        draft
            .proposal
            .task_options
            .ignore
            .extend(found.ignore.iter().filter(|_| old.kind != Some(WatchKind::Items)).cloned());
        self.try_if_harmless(draft).await.map(drop)
    }

    /// A model's script often fits the other pages of its site, which then cost nothing.
    pub async fn adapt(&self, earlier: &Draft, brief: Brief, url: Url) -> Option<Draft> {
        let Proposal { source, author, abilities, reviews, schedule, asked, .. } = earlier.proposal.clone();
        if !matches!(author, Author::Model(_)) || Host::of(&url) != Host::of(&earlier.proposal.url) {
            return None;
        }
        let mut draft = self.blank(brief, url);
        self.look(&mut draft).await.ok()?;
        draft.proposal = Proposal { source, author, abilities, reviews, schedule, asked, ..draft.proposal };
        self.try_if_harmless(&mut draft).await.ok()?.is_none().then_some(draft)
    }
}
