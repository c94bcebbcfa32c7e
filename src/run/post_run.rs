//! What is done with the page once a script has ended: a diagnosis, evidence, and a search for what was lost.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use std::io::Cursor;
use tokio::time::timeout;

use super::{
    FailureClass, Outcome, Script,
    diagnosis::{classify_failure, diagnose},
    dispatch::Dispatcher,
    look::{self, PageSnapshot},
    search::{LostElement, Search},
};
use crate::{
    actor::unblock,
    domain::{Fault, FaultKind},
    lock::Lock,
    page::{NetworkError, TabId},
    policy::{script::relocate::is_list, task::news::Success},
};

/// A failed page may be hung, so the looks at it are brief.
const LOOK_TIME: Duration = Duration::from_secs(5);
const SEARCH_TIME: Duration = Duration::from_secs(20);

/// Returns a fault if it was the browser that timed out, so that the site is not blamed.
pub async fn check_browser(dispatcher: &Dispatcher<'_>, ending: &Result<Success, Fault>) -> Option<Fault> {
    let visit = dispatcher.visit;
    let has_timed_out = match ending {
        Err(fault) => matches!(fault.kind, FaultKind::Wait | FaultKind::Timeout | FaultKind::Element),
        // The script has caught the timeout, and may have taken it for the site's.
        Ok(_) => visit.network_error() == Some(NetworkError::NoAnswer) && !dispatcher.acted.initialized(),
    };
    visit.note_run(has_timed_out);
    let why = "The browser stopped responding, so this says nothing about the site. The next run gets a new browser.";
    (has_timed_out && visit.is_browser_hung().await).then(|| FaultKind::Browser.because(why))
}

pub async fn examine(dispatcher: &Dispatcher<'_>, script: &Script, outcome: &mut Outcome) {
    let Dispatcher { visit, spec, abilities, .. } = dispatcher;
    let has_read = dispatcher.progress.locked().has_read;
    let is_news = |success: &Success| script.expectation.is_new(&success.result) || !success.messages.is_empty();
    // A reader has made these checks, and may have left the tab on a later page of its list.
    let is_checked = outcome.ending.as_ref().is_ok_and(|success| success.read.has_checked_page);
    let is_new = has_read && !is_checked && script.landmarks.is_some() && outcome.ending.as_ref().is_ok_and(is_news);
    if !is_checked
        && let Ok(Some(fault)) =
            timeout(LOOK_TIME / 2, diagnose(visit, spec, abilities, outcome.ending.as_ref().err(), is_new)).await
    {
        outcome.ending = Err(fault);
    }
    let tracer = dispatcher.tracer.as_ref().map(|tracer| std::mem::take(&mut *tracer.locked())).unwrap_or_default();
    let scrubber = dispatcher.scrubber.locked().clone();
    let search = Search { visit, source: &script.source, tracer: &tracer, scrubber: &scrubber };
    if let Ok(success) = &mut outcome.ending
        && script.landmarks.is_some()
        && !is_checked
    {
        if has_read && let Err(fault) = reject_error_page(dispatcher, script, success, is_new).await {
            outcome.ending = Err(fault);
        } else if success.messages.is_empty() && success.doubt.is_none() {
            success.doubt = script.expectation.doubt(&success.result);
            // A list may be empty. One whose items stand elsewhere on the page is not.
            if is_new
                && success.doubt.is_none()
                && let Ok(Some(LostElement { was, winner: Some(_), .. })) =
                    timeout(SEARCH_TIME, search.lost_element()).await
            {
                success.doubt = is_list(&was).then(|| "the list that it reads has moved".into());
            }
        }
    }
    let fault = outcome.ending.as_ref().err();
    let has_page = fault.is_none_or(|fault| fault.kind != FaultKind::Browser) && visit.url().starts_with("http");
    if outcome.is_good() {
        let mut address = visit.url();
        scrubber.text(&mut address);
        outcome.last_page = address.parse().ok().filter(|_| has_page);
        if script.picture && has_page {
            timeout(LOOK_TIME, keep_picture(dispatcher)).await.ok();
        }
        return;
    }
    outcome.failure_class =
        timeout(LOOK_TIME, classify_failure(visit, abilities, fault)).await.unwrap_or(FailureClass::Transient);
    outcome.retry_after = visit.retry_after().filter(|_| outcome.failure_class == FailureClass::Transient);
    if has_page {
        outcome.snapshot = keep_evidence(dispatcher).await;
    }
    if outcome.failure_class == FailureClass::PageChanged {
        outcome.lost_element = timeout(SEARCH_TIME, search.lost_element()).await.ok().flatten();
    }
}

/// A task's script that has read an error page has not succeeded, whatever it made of it. One that has acted keeps
/// its state regardless, or it might act again.
async fn reject_error_page(
    dispatcher: &Dispatcher<'_>,
    script: &Script,
    success: &mut Success,
    is_new: bool,
) -> Result<(), Fault> {
    let (visit, expectation) = (dispatcher.visit, &script.expectation);
    let (is_first, has_acted) = (expectation.baseline().is_none(), dispatcher.acted.initialized());
    let page = match is_new || is_first {
        true => timeout(LOOK_TIME, visit.diagnose()).await.unwrap_or_default(),
        false => Default::default(),
    };
    let asks_to_sign_in = page.asks_password && page.bare && dispatcher.abilities.secrets.is_empty();
    success.looks_odd = page.outage || asks_to_sign_in;
    let trouble = match visit.status().filter(|status| *status >= 400 && !dispatcher.abilities.uses.status) {
        Some(status) => format!("answered HTTP {status}"),
        None if success.looks_odd && !is_first && !expectation.looks_odd => {
            if page.outage { "shows an error page, or nothing" } else { "asks to sign in" }.into()
        }
        None => {
            if (is_new || is_first) && !has_acted && visit.status().is_some_and(|status| status < 400) {
                let calls = dispatcher.reader_calls();
                timeout(LOOK_TIME, calls.identify_page(expectation, success)).await.unwrap_or(Ok(()))?;
            }
            let is_partial = page.loading && success.messages.is_empty() && expectation.has_shrunk(&success.result);
            success.doubt = is_partial.then(|| "the page was still loading".into());
            return Ok(());
        }
    };
    success.looks_odd = false;
    let kind = if asks_to_sign_in { FaultKind::LoginExpired } else { FaultKind::Navigation };
    has_acted
        .then_some(())
        .ok_or_else(|| kind.because(format!("The site {trouble}, so what the script read is not taken.")))
}

async fn keep_picture(dispatcher: &Dispatcher<'_>) -> Option<()> {
    let encoded = dispatcher.visit.screenshot(TabId::default(), false, true, &dispatcher.secrets()).await.ok()?;
    let (folder, picture) = (dispatcher.folder.clone(), BASE64_STANDARD.decode(encoded).ok()?);
    let file = unblock(move || folder.keep(Outcome::PAGE_FILE, Cursor::new(picture), true)).await.ok()?;
    dispatcher.progress.locked().files.push(file);
    Some(())
}

async fn keep_evidence(dispatcher: &Dispatcher<'_>) -> Option<PageSnapshot> {
    let scrubber = dispatcher.scrubber.locked().clone();
    let budget = dispatcher.spec.limits.outline_tokens;
    let snapshot =
        timeout(LOOK_TIME, look::see(dispatcher.visit, TabId::default(), &scrubber, budget, Default::default(), true))
            .await
            .ok()?
            .ok()?;
    let picture = snapshot.picture().map(|picture| (Outcome::PICTURE_FILE, picture));
    for (name, content) in picture.into_iter().chain([(Outcome::OUTLINE_FILE, snapshot.to_string().into_bytes())]) {
        let folder = dispatcher.folder.clone();
        let kept = unblock(move || folder.keep(name, Cursor::new(content), true)).await;
        dispatcher.progress.locked().files.extend(kept);
    }
    Some(snapshot)
}
