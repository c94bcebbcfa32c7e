//! The proposals that wait for the user's decision. They are kept in memory only.

use std::{collections::BTreeMap, sync::Mutex};

use jiff::{Timestamp, tz::TimeZone};

use crate::{
    authoring::Draft,
    domain::{Fault, FaultKind, Proposal, ProposalId, text},
    lock::Lock,
    policy::task::timetable::{Calendar, next_times},
};

/// Room for the largest batch.
const DRAFTS_KEPT: usize = 600;

#[derive(Default)]
pub struct Drafts(Mutex<BTreeMap<ProposalId, Draft>>);

impl Drafts {
    pub fn get(&self, id: ProposalId) -> Result<Draft, Fault> {
        self.0
            .locked()
            .get(&id)
            .cloned()
            .ok_or_else(|| FaultKind::NotFound.because("That proposal is gone. Send the request again."))
    }

    pub fn keep(&self, mut draft: Draft) -> Box<Proposal> {
        let calendar = Calendar { schedule: &draft.proposal.schedule, task_options: &draft.proposal.task_options };
        let zone = TimeZone::get(&draft.brief.zone).unwrap_or(TimeZone::UTC);
        draft.proposal.upcoming = next_times(calendar, calendar.slots(Timestamp::now()).next(), &zone);
        let diff = draft.unrevised.as_ref().map(|old| text::diff(old, &draft.proposal.source));
        draft.proposal.diff = diff.unwrap_or_default();
        let (mut drafts, mut proposal) = (self.0.locked(), draft.proposal.clone());
        proposal.notes.extend(draft.standing_notes.clone());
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
