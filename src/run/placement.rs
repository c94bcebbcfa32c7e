//! Where a script runs, and running it again elsewhere when that browser is lost.

use super::{Observer, Outcome, Outing, Runner, Script, execution::cancelled};
use crate::{domain::FaultKind, page::Roster};

/// Besides one for each browser.
const SPARE_TRIES: usize = 2;

/// With none, it stays on this machine.
fn fit_for(roster: &Roster, outing: &Outing, source: &str) -> Roster {
    let (grants, options) = (&outing.page.grants, &outing.page.options);
    // Files are those of the browser's machine.
    let has_files = grants.workspace.is_some() || source.split(['"', '\'', '`']).any(|text| text == "download");
    let has_secrets = !grants.secrets.is_empty()
        || grants.login.is_some()
        || options.http_auth.is_some()
        || options.proxy_auth.is_some()
        || !options.headers.is_empty()
        || source.contains("handOver");
    let mut fit = roster.clone();
    fit.retain(|_, remote| !has_files && (remote.trusted || !has_secrets));
    fit
}

impl Runner {
    pub async fn execute_among(
        &self,
        roster: &Roster,
        outing: &Outing,
        script: Script,
        observer: &dyn Observer,
    ) -> Outcome {
        if roster.is_empty() {
            return self.execute(outing, script, observer).await;
        }
        let fit = fit_for(roster, outing, &script.source);
        let mut tries_left = fit.len() + SPARE_TRIES;
        loop {
            let seating = self.fleet.seat(&fit, outing.limits.parallel_runs);
            let Some(seat) = script.cancel.run_until_cancelled(seating).await else {
                return Outcome::unstarted(cancelled());
            };
            observer.log(seat.name().map_or_else(
                || "on this machine's browser, as no other may have its secrets or files".into(),
                |name| format!("on the browser {name}"),
            ));
            let outcome = self.execute_at(Some(&seat), outing, script.clone(), observer).await;
            tries_left -= 1;
            let is_lost = outcome.ending.as_ref().is_err_and(|fault| fault.kind == FaultKind::Browser);
            if is_lost {
                seat.note_loss();
            }
            if !is_lost || outcome.acted || seat.name().is_none() || tries_left == 0 {
                return outcome;
            }
            observer.log("that browser is lost, and the script had only read; trying again".into());
        }
    }
}
