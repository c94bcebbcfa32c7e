//! Drafts that start from a script: a change to a proposal or a task in plain words, or one script for another page.

use url::Url;

use super::{ADD_A_MODEL, Draft, Drafter, TRIES, recipes::Recipe};
use crate::{
    domain::{Author, Fault, Host, Proposal, Task, Trial, Version},
    policy::task::wording::{Timing, split_schedule},
    protocol::Brief,
};

impl Drafter<'_> {
    /// `brief` holds the change in words, and any further grants.
    pub async fn revise_task(&self, task: Task, script: Version, brief: Brief) -> Result<Draft, Fault> {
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
        draft.first_match = first_match;
        self.revise(&mut draft, words).await.map(|()| draft)
    }

    pub(super) async fn revise(&self, draft: &mut Draft, words: String) -> Result<(), Fault> {
        let number = words.trim().to_lowercase().trim_start_matches("pick").trim().parse();
        if let Some(number) = number.ok().filter(|number| (1..=draft.suggestions.len()).contains(number)) {
            return self.pick(draft, number).await.map(drop);
        }
        if draft.proposal.offers_model && [Proposal::USE_MODEL, "model"].contains(&words.trim().to_lowercase().as_str())
        {
            return self.write_new_script(draft).await;
        }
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
        let filler = ["check", "run", "it", "make", "do", "instead", "please", "only", "just", "and", "but", "no", ""];
        if schedule.is_some() && rest.split(|c: char| !c.is_alphanumeric()).all(|word| filler.contains(&word)) {
            return Ok(());
        }
        let request = format!("{}; then: {words}", draft.proposal.request);
        let recipe = Recipe::fitting(&rest).or_else(|| Recipe::fitting(&rest.replace("make it ", "below ")));
        // A new limit for the price recipe needs no model.
        let is_same_recipe = recipe.as_ref().is_some_and(|recipe| {
            draft.proposal.author == Author::Recipe(recipe.name().into()) && recipe.covers(&rest) && !is_timing_unclear
        });
        if has_model && !is_same_recipe {
            if draft.snapshot.outline.is_empty() {
                self.look(draft, None).await?;
            }
            draft.revisions.push(words);
            draft.tries_left = TRIES;
            self.write(draft, None).await?;
        } else {
            let beyond = || {
                Fault::usage(format!(
                    "A recipe can change its amount (\"below $15\") or its schedule (\"every 10 minutes\"). For more, \
                     edit the script, or use a model: {ADD_A_MODEL}."
                ))
            };
            self.revise_by_recipe(draft, &recipe.ok_or_else(beyond)?).await?;
        }
        draft.proposal.request = request;
        Ok(())
    }

    /// Never drops what the user picked, recorded or wrote.
    async fn revise_by_recipe(&self, draft: &mut Draft, recipe: &Recipe) -> Result<(), Fault> {
        let Proposal { source, author, .. } = draft.proposal.clone();
        let abilities = self.runner.workers.check(&source, self.config.limits).await?;
        let grafted = recipe.graft_onto(&source);
        let is_plain = matches!(author, Author::Recipe(_)) && !abilities.acts() && abilities.uses.gotos == 1;
        if is_plain || draft.shown.is_some() {
            self.look(draft, Some(recipe)).await?;
            draft.brief.pick = recipe.same_choice(&draft.snapshot.probed, &source);
            if draft.brief.pick.is_some() || grafted.is_none() {
                return self.follow_recipe(draft, recipe).await;
            }
        }
        let own_steps = || {
            Fault::usage(format!(
                "A recipe would replace this script's own steps. Record them again with that ending, edit the script, \
                 or use a model: {ADD_A_MODEL}."
            ))
        };
        draft.proposal.source =
            grafted.filter(|_| matches!(author, Author::Recipe(_) | Author::User)).ok_or_else(own_steps)?;
        draft.proposal.abilities = self.runner.workers.check(&draft.proposal.source, self.config.limits).await?;
        draft.proposal.notes = vec!["It reads the price as before. A limit is in that price's currency.".into()];
        self.try_if_harmless(draft).await.map(drop)
    }

    /// A model's script often fits the other pages of its site, which then cost nothing.
    pub async fn adapt(&self, earlier: &Draft, brief: Brief, url: Url) -> Option<Draft> {
        let Proposal { source, author, abilities, reviews, schedule, asked, .. } = earlier.proposal.clone();
        if !matches!(author, Author::Model(_)) || Host::of(&url) != Host::of(&earlier.proposal.url) {
            return None;
        }
        let mut draft = self.blank(brief, url);
        self.look(&mut draft, None).await.ok()?;
        draft.proposal = Proposal { source, author, abilities, reviews, schedule, asked, ..draft.proposal };
        self.try_if_harmless(&mut draft).await.ok()?.is_none().then_some(draft)
    }
}
