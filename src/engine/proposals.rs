//! Proposals, from the request until the user accepts or discards them.

use std::{collections::BTreeMap, sync::Mutex};

use futures::{FutureExt, future::BoxFuture};
use jiff::Timestamp;

use super::{Caller, Engine};
use crate::{
    authoring::{Draft, Drafter},
    domain::*,
    lock::Lock,
    protocol::{Amendment, Brief, OutlineView, PageSpec, TaskDetail},
    run::{Observer, Outing},
};

const DRAFTS_KEPT: usize = 32;

#[derive(Default)]
pub struct Drafts(Mutex<BTreeMap<ProposalId, Draft>>);

impl Drafts {
    fn get(&self, id: ProposalId) -> Result<Draft, Fault> {
        self.0
            .locked()
            .get(&id)
            .cloned()
            .ok_or_else(|| FaultKind::NotFound.because("That proposal is gone. Send the request again."))
    }

    fn keep(&self, draft: Draft) -> Box<Proposal> {
        let (mut drafts, proposal) = (self.0.locked(), draft.proposal.clone());
        if drafts.len() >= DRAFTS_KEPT {
            drafts.pop_first();
        }
        drafts.insert(proposal.id, draft);
        Box::new(proposal)
    }

    pub fn discard(&self, id: ProposalId) {
        self.0.locked().remove(&id);
    }
}

/// Tells a caller of the steps of its own command.
pub struct Narrator<'a>(pub &'a Engine, pub &'a Caller);

impl Observer for Narrator<'_> {
    fn log(&self, text: String) {
        self.1.progress(text);
    }

    fn acting(&self) -> BoxFuture<'_, Result<(), Fault>> {
        futures::future::ok(()).boxed()
    }

    fn ask(&self, question: String) -> BoxFuture<'_, Result<String, Fault>> {
        self.1.progress(format!("The script asks: {question} (answer in errand, or with `errand answer`)"));
        self.0.ask(Run::queued(self.0.store().new_id(), Trigger::Manual, Timestamp::now()), question).boxed()
    }
}

impl Engine {
    pub(super) async fn propose(&self, mut brief: Brief, caller: &Caller) -> Result<Box<Proposal>, Fault> {
        self.complete_grants(&mut brief.grants).await?;
        let drafter = Drafter {
            runner: &self.runner,
            config: &self.config()?,
            environment: &caller.environment,
            observer: &Narrator(self, caller),
        };
        Ok(self.drafts.keep(drafter.propose(brief).await?))
    }

    /// An amendment that fails leaves the proposal as it was.
    pub(super) async fn amend(
        &self,
        id: ProposalId,
        amendment: Amendment,
        caller: &Caller,
    ) -> Result<Box<Proposal>, Fault> {
        let drafter = Drafter {
            runner: &self.runner,
            config: &self.config()?,
            environment: &caller.environment,
            observer: &Narrator(self, caller),
        };
        Ok(self.drafts.keep(drafter.amend(self.drafts.get(id)?, amendment).await?))
    }

    pub(super) async fn accept(&self, id: ProposalId) -> Result<Box<TaskDetail>, Fault> {
        let proposal = self.drafts.get(id)?.proposal;
        let grants = proposal.all_grants();
        let Proposal { name, request, url, source, author, abilities, schedule, options, reviews, .. } = proposal;
        let task = Task { request: Some(request), ..self.new_task(name, PageSpec { url, grants, options }, schedule) };
        let version =
            Version { number: 1, source, author, abilities, reviews, first_match: false, created_at: Timestamp::now() };
        self.create(task, version, Some(id)).await.inspect(|_| self.drafts.discard(id))
    }

    pub(super) async fn outline(
        &self,
        mut page: PageSpec,
        budget: Option<usize>,
        expand: Option<String>,
        caller: &Caller,
    ) -> Result<OutlineView, Fault> {
        self.complete_grants(&mut page.grants).await?;
        let config = self.config()?;
        let limits = Limits { outline_tokens: budget.unwrap_or(config.limits.outline_tokens), ..config.limits };
        let outing = Outing { page, browser: config.browser(&caller.environment), limits };
        let sight = self.runner.look(&outing, expand.as_deref(), false, &[]).await?;
        Ok(OutlineView { url: sight.url, title: sight.title, outline: sight.outline, flagged: sight.flagged })
    }
}
