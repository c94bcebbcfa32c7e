//! The figures that a monitor asks for.

use std::{collections::BTreeMap, sync::Mutex};

use jiff::Timestamp;

use super::Engine;
use crate::{domain::*, lock::Lock};

/// The runs that have ended, and their milliseconds.
#[derive(Default)]
pub struct RunCounts(Mutex<(BTreeMap<RunStatus, u64>, u64)>);

impl RunCounts {
    pub fn count(&self, run: &Run) {
        let (runs, milliseconds) = &mut *self.0.locked();
        *runs.entry(run.status).or_default() += 1;
        *milliseconds += run.duration_ms;
    }
}

impl Engine {
    pub fn metrics(&self) -> Result<Metrics, Fault> {
        use RunStatus::*;
        let (mut runs, milliseconds) = self.tally.0.locked().clone();
        // A monitor can tell a rise only from a zero that it has seen.
        [Ok, Failed, Refused, Blocked, Timeout, Cancelled, Interrupted]
            .into_iter()
            .for_each(|status| _ = runs.entry(status).or_default());
        let state_of = |run: &Run| (run.status, run.started_at);
        let active: Vec<_> = self.active.locked().values().map(|active| state_of(&active.run.locked())).collect();
        let since = |wanted| active.iter().filter(move |(status, _)| *status == wanted).map(|(_, since)| *since);
        let earliest = since(Queued).chain(self.timetable.earliest()).min();
        let usage = self.store().usage(None)?;
        Result::Ok(Metrics {
            runs,
            run_seconds: milliseconds as f64 / 1000.0,
            queued: since(Queued).count(),
            running: since(Running).count(),
            late_seconds: earliest.map_or(0.0, |time| Timestamp::now().duration_since(time).as_secs_f64().max(0.0)),
            spent: Spent {
                tokens: usage.iter().map(Usage::tokens).sum(),
                cost_usd: Some(usage.iter().filter_map(|each| each.cost_usd).fold(0.0, |sum, cost| sum + cost)),
            },
            browsers: self.runner.fleet.views(&self.config()?.browsers),
        })
    }
}
