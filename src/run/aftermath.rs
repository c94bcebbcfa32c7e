//! What is done with the page once a script has ended: a diagnosis, evidence, and a search for what was lost.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use tokio::time::timeout;

use super::{
    Outcome, Script, Setback,
    diagnosis::{diagnose, setback_of},
    dispatch::Dispatcher,
    look::{self, Sight},
    search::Search,
};
use crate::{domain::FaultKind, lock::Lock, page::TabId};

/// A failed page may be hung, so the looks at it are brief.
const LOOK_TIME: Duration = Duration::from_secs(5);
const SEARCH_TIME: Duration = Duration::from_secs(20);

pub async fn examine(dispatcher: &Dispatcher<'_>, script: &Script, outcome: &mut Outcome) {
    let Dispatcher { visit, outing, abilities, .. } = dispatcher;
    let has_read = dispatcher.progress.locked().has_read;
    let is_new = outcome.ending.as_ref().is_ok_and(|success| has_read && script.expectation.is_new(&success.result));
    if let Ok(Some(fault)) =
        timeout(LOOK_TIME / 2, diagnose(visit, outing, abilities, outcome.ending.as_ref().err(), is_new)).await
    {
        outcome.ending = Err(fault);
    }
    if let Ok(success) = &mut outcome.ending
        && success.messages.is_empty()
    {
        success.doubt = match visit.status().filter(|status| is_new && *status >= 400) {
            Some(status) => Some(format!("the site answered HTTP {status}")),
            None if is_new && timeout(LOOK_TIME, visit.diagnose()).await.is_ok_and(|page| page.outage) => {
                Some("the site shows an error page, or nothing".into())
            }
            None => script.expectation.doubt(&success.result),
        };
    }
    let fault = outcome.ending.as_ref().err();
    let has_page = fault.is_none_or(|fault| fault.kind != FaultKind::Browser) && visit.url().starts_with("http");
    if outcome.is_good() {
        if script.picture && has_page {
            timeout(LOOK_TIME, keep_picture(dispatcher)).await.ok();
        }
        return;
    }
    outcome.setback = timeout(LOOK_TIME, setback_of(visit, abilities, fault)).await.unwrap_or(Setback::Passing);
    outcome.retry_after = visit.retry_after().filter(|_| outcome.setback == Setback::Passing);
    if has_page {
        outcome.sight = keep_evidence(dispatcher).await;
    }
    let tracer = dispatcher.tracer.as_ref().map(|tracer| std::mem::take(&mut *tracer.locked()));
    if let Some(tracer) = tracer.filter(|_| outcome.setback == Setback::PageChanged) {
        let scrubber = dispatcher.scrubber.locked().clone();
        let search = Search { visit, source: &script.source, tracer: &tracer, scrubber: &scrubber };
        outcome.clue = timeout(SEARCH_TIME, search.clue()).await.ok().flatten();
    }
}

async fn keep_picture(dispatcher: &Dispatcher<'_>) -> Option<()> {
    let encoded = dispatcher.visit.screenshot(TabId::default(), false, true, &dispatcher.secrets()).await.ok()?;
    let file = dispatcher.folder.write(Outcome::PAGE_FILE, &BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    dispatcher.progress.locked().files.push(file);
    Some(())
}

async fn keep_evidence(dispatcher: &Dispatcher<'_>) -> Option<Sight> {
    let scrubber = dispatcher.scrubber.locked().clone();
    let budget = dispatcher.outing.limits.outline_tokens;
    let sight = timeout(LOOK_TIME, look::see(dispatcher.visit, &scrubber, budget, None, true)).await.ok()?.ok()?;
    let outline = dispatcher.folder.write(Outcome::OUTLINE_FILE, sight.to_string().as_bytes());
    let picture = sight.picture().map(|picture| dispatcher.folder.write(Outcome::PICTURE_FILE, &picture));
    dispatcher.progress.locked().files.extend(picture.into_iter().chain([outline]).flatten());
    Some(sight)
}
