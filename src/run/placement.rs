//! Where a script runs, and running it again elsewhere when that browser is lost.

use super::{Observer, Outcome, RunSpec, Runner, Script, execution::cancelled};
use crate::{
    domain::{ApiUse, FaultKind},
    page::BrowserConfigs,
};

/// Besides one for each browser.
const SPARE_TRIES: usize = 2;

/// With none, it stays on this machine.
fn fit_for(browsers: &BrowserConfigs, spec: &RunSpec, uses: &ApiUse) -> BrowserConfigs {
    let (grants, options) = (&spec.page.grants, &spec.page.options);
    // Files are those of the browser's machine.
    let has_files = grants.workspace.is_some() || uses.downloads;
    let has_secrets = !grants.secrets.is_empty()
        || grants.login.is_some()
        || options.http_auth.is_some()
        || options.proxy_auth.is_some()
        || !options.headers.is_empty()
        || uses.hand_over;
    let mut fit = browsers.clone();
    fit.retain(|_, remote| !has_files && (remote.trusted || !has_secrets));
    fit
}

impl Runner {
    pub async fn execute_among(
        &self,
        browsers: &BrowserConfigs,
        spec: &RunSpec,
        script: Script,
        observer: &dyn Observer,
    ) -> Outcome {
        if browsers.is_empty() {
            return self.execute(spec, script, observer).await;
        }
        let fit = match self.workers.check(&script.source, spec.limits).await {
            Ok(abilities) => fit_for(browsers, spec, &abilities.uses),
            Err(fault) => return Outcome::unstarted(fault),
        };
        let mut tries_left = fit.len() + SPARE_TRIES;
        loop {
            let free_slot = self.fleet.slot(&fit, spec.limits.parallel_runs);
            let Some(slot) = script.cancel.run_until_cancelled(free_slot).await else {
                return Outcome::unstarted(cancelled());
            };
            observer.log(slot.name().map_or_else(
                || "on this machine's browser, as no other may have its secrets or files".into(),
                |name| format!("on the browser {name}"),
            ));
            let outcome = self.execute_at(Some(&slot), spec, script.clone(), observer).await;
            tries_left -= 1;
            let is_lost = outcome.ending.as_ref().is_err_and(|fault| fault.kind == FaultKind::Browser);
            if is_lost {
                slot.note_loss();
            }
            if !is_lost || outcome.acted || slot.name().is_none() || tries_left == 0 {
                return outcome;
            }
            observer.log("that browser is lost, and the script had only read; trying again".into());
        }
    }
}
