//! What a job and its nodes share: one cap on their spend, and the user's decision on each site.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Mutex,
};

use crate::{
    config::Spend,
    domain::{Fault, FaultKind, Host, Job, JobId, Spent},
    lock::Lock,
};

#[derive(Default)]
pub struct JobGroup {
    spent: Mutex<HashMap<JobId, Spent>>,
    /// Whether each is allowed. Held while the user is asked, so that they are asked once.
    pub(super) sites: tokio::sync::Mutex<BTreeMap<Host, bool>>,
}

impl JobGroup {
    /// `own` is what the job's own calls have used. Returns that, or for the head of the family the sum.
    pub(super) fn note_spend(&self, job: &Job, own: Spent) -> Spent {
        let mut all = self.spent.locked();
        all.insert(job.id, own);
        if job.parent.is_some() { own } else { all.values().copied().sum() }
    }

    pub(super) fn check_spend(&self, caps: &Spend) -> Result<(), Fault> {
        let spent: Spent = self.spent.locked().values().copied().sum();
        let unit = match spent {
            Spent { cost_usd: Some(cost), .. } if cost >= caps.job_usd => "usd",
            Spent { tokens, .. } if tokens >= caps.job_tokens => "tokens",
            _ => return Ok(()),
        };
        Err(FaultKind::Limit
            .because(format!("The job was stopped at its cap, having used {spent}. Raise spend.job_{unit}.")))
    }
}
