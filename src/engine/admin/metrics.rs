//! The figures that a monitor asks for.

use jiff::Timestamp;

use crate::{
    domain::*,
    engine::{Engine, runs::RunCounts},
};

impl Engine {
    pub async fn metrics(&self) -> Result<Metrics, Fault> {
        use RunStatus::*;
        let RunCounts { by_status: mut runs, milliseconds } = self.runs.counts();
        // A monitor can tell a rise only from a zero that it has seen.
        [Ok, Failed, Refused, Blocked, Timeout, Cancelled, Interrupted]
            .into_iter()
            .for_each(|status| _ = runs.entry(status).or_default());
        let state_of = |run: &Run| (run.status, run.started_at);
        let active: Vec<_> = self.runs.all().iter().map(|active| state_of(&active.snapshot())).collect();
        let since = |wanted| active.iter().filter(move |(status, _)| *status == wanted).map(|(_, since)| *since);
        let earliest = since(Queued).chain(self.scheduler.next_due()).min();
        let usage = self.store().scan(|store| store.usage(None)).await?;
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
