//! One execution of a script over plain HTTP, or none where the site's answers are the same as last time.

use std::{sync::Mutex, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use serde_json::{Map, Value, json};

use super::{
    FailureClass, Observer, Outcome, RunSpec, Runner, Script,
    call::Call,
    execution::{self, cancelled},
    http_dispatch::{HttpDispatcher, HttpState},
    login_check::{self, LoginCheck, Sight},
    reading::{Backend, ReaderState},
    repeat::{self, Repeat},
};
use crate::{
    domain::{Abilities, Fault, FaultKind, PageDigests, RepeatableRun, text},
    http::{CookieChange, HttpVisit},
    lock::Lock,
    page::{PageEvent, Setup, TabId},
    policy::{
        security::guard::is_sign_in,
        task::{fetching::script_needs_browser, news::Success},
    },
    sandbox::{FromWorker, ToWorker, Worker},
    vault::Contents,
};

const MOST_TIMERS: usize = 1000;

pub struct HttpRun {
    /// A fault of the kind `Browser` says why the run needs one.
    pub outcome: Outcome,
    /// None if it read files and no page.
    pub digests: Option<PageDigests>,
    /// Why a browser might see something else, as a clause.
    pub doubt: Option<&'static str>,
    pub repeatable: Option<RepeatableRun>,
    /// It has yet to be saved.
    pub cookies: Option<CookieChange>,
}

impl HttpRun {
    fn unstarted(fault: Fault) -> Self {
        let (outcome, digests) = (Outcome::unstarted(fault), Some(PageDigests::default()));
        Self { outcome, digests, doubt: None, repeatable: None, cookies: None }
    }
}

impl Runner {
    pub(super) async fn execute_over_http(
        &self,
        spec: &RunSpec,
        script: &Script,
        last: Option<&RepeatableRun>,
        observer: &dyn Observer,
    ) -> HttpRun {
        let opened = async {
            let granted =
                self.grant(spec, Setup { download_mb: Some(spec.limits.download_mb), ..Setup::default() }).await?;
            let cookies = granted.login.as_ref().map(|data| data.cookies.clone());
            let visit = HttpVisit::open(&self.http_clients, granted.setup, cookies.clone().unwrap_or_default()).await?;
            Ok((visit, granted.scrubber, granted.vault, cookies))
        };
        let (visit, scrubber, vault, saved_cookies) = match opened.await {
            Ok(opened) => opened,
            Err(fault) => return HttpRun::unstarted(fault),
        };
        let dispatcher = HttpDispatcher {
            spec,
            observer,
            first_match: script.first_match,
            visit: visit.into(),
            readers: self.readers.lease().into(),
            readers_state: Mutex::new(ReaderState::new(script.readers.clone())),
            scrubber: Mutex::new(scrubber),
            state: Mutex::default(),
        };
        let (mut line, mut is_unchanged) = (None, false);
        let work = async {
            if let Some(repeat) = last.and_then(|last| Repeat::of(&dispatcher, script, last)) {
                let unchanged = repeat.if_answers_are_same().await;
                is_unchanged = unchanged.is_some();
                if let Some(success) = unchanged {
                    return Ok(success);
                } else if let Some(success) = repeat.if_replies_are_same().await {
                    return Ok(success);
                }
            }
            self.run_script(&dispatcher, script, &mut line).await
        };
        let mut ending = tokio::select! {
            biased;
            () = script.cancel.cancelled() => Err(cancelled()),
            () = tokio::time::sleep(execution::time_allowed(&spec.limits)) => Err(execution::too_slow(&spec.limits)),
            ending = work => ending,
        };
        let state = std::mem::take(&mut *dispatcher.state.locked());
        if let Err(fault) = &mut ending {
            dispatcher.scrubber.locked().text(&mut fault.message);
            fault.line = fault.line.or(line.filter(|_| fault.kind != FaultKind::Script));
        }
        let mut outcome =
            Outcome { network_error: dispatcher.visit.lock().await.network_error, ..outcome_of(ending, &state) };
        if saved_cookies.is_some() && !is_unchanged {
            let check = Box::pin(self.check_login(&dispatcher, script, &vault, &state, &mut outcome));
            script.cancel.run_until_cancelled(check).await;
        }
        let visit = dispatcher.visit.into_inner();
        self.note_addresses(&visit.visited, visit.blocked.clone());
        let has_expired = outcome.ending.as_ref().is_err_and(|fault| fault.kind == FaultKind::LoginExpired);
        let cookies = saved_cookies.filter(|before| before != visit.cookies() && !has_expired);
        let cookies = cookies.map(|before| CookieChange { before, after: visit.cookies().into() });
        let repeatable = match last.filter(|_| is_unchanged) {
            Some(last) => Some(last.clone()),
            None => outcome.ending.as_ref().ok().and_then(|success| repeat::record(spec, script, success, &state)),
        };
        let digests = if is_unchanged { last.and_then(|last| last.digests) } else { state.page_digests() };
        HttpRun { outcome, digests, doubt: state.doubt, repeatable, cookies }
    }

    /// What the check fetches stays out of `state`, which is the script's.
    async fn check_login(
        &self,
        dispatcher: &HttpDispatcher<'_>,
        script: &Script,
        vault: &Contents,
        state: &HttpState,
        outcome: &mut Outcome,
    ) {
        let spec = dispatcher.spec;
        let was_sent_to_sign_in = dispatcher.visit.lock().await.blocked.iter().any(|address| is_sign_in(address));
        if let (true, Some(name), Err(fault)) = (was_sent_to_sign_in, &spec.page.grants.login, &mut outcome.ending) {
            *fault = login_check::expired(name, &spec.page.url, "the site asks to sign in").at(fault.line);
            return;
        }
        dispatcher.state.locked().current.clone_from(&state.current);
        let has_scripts = state.page_digests().is_none_or(|digests| digests.scripts.is_some());
        let sight = if has_scripts { Sight::ScriptedHtml } else { Sight::PlainHtml };
        LoginCheck { runner: self, backend: dispatcher, spec, script, sight, has_acted: false }
            .apply(vault, outcome)
            .await;
    }

    async fn run_script(
        &self,
        dispatcher: &HttpDispatcher<'_>,
        script: &Script,
        line: &mut Option<u32>,
    ) -> Result<Success, Fault> {
        let spec = dispatcher.spec;
        let (worker, abilities) = self.workers.start(&execution::job_of(spec, script)).await?;
        if let Some(reason) = script_needs_browser(&abilities, &spec.page.grants) {
            return Err(Fault::needs_browser(reason));
        }
        let (result, state) = serve_script(worker, dispatcher, line).await?;
        *line = None;
        dispatcher.leave_page().await?;
        let messages = std::mem::take(&mut dispatcher.state.locked().messages);
        let read = std::mem::take(&mut dispatcher.readers_state.locked().output);
        let mut success = execution::success(
            &spec.limits,
            &abilities,
            Success { result, state, messages, read, ..Success::default() },
        )?;
        if script.landmarks.is_some() && !success.read.has_checked_page {
            check_result(dispatcher, script, &abilities, &mut success).await?;
        }
        Ok(success)
    }
}

/// Calls are answered one at a time. Only timers overlap with them.
async fn serve_script(
    mut worker: Worker,
    dispatcher: &HttpDispatcher<'_>,
    line: &mut Option<u32>,
) -> Result<(Value, Map<String, Value>), Fault> {
    let mut timers = FuturesUnordered::new();
    loop {
        let report = tokio::select! {
            Some(id) = timers.next() => {
                worker.send(&ToWorker::Value { id, value: Value::Null });
                continue;
            }
            report = worker.next() => report?,
        };
        let (id, step, call) = match report {
            FromWorker::Call { id, line: at, step, call } => {
                *line = at.or(*line);
                (id, step.map(|step| text::shorten(&step, 400)), call)
            }
            FromWorker::Log(text) => {
                dispatcher.log(format!("console: {text}"));
                continue;
            }
            FromWorker::Step(step) => {
                dispatcher.log(text::shorten(&step, 400));
                continue;
            }
            FromWorker::Done { result, state } => return Ok((result, state)),
            FromWorker::Failed(fault) => return Err(execution::from_script(fault)),
            FromWorker::Ready { .. } | FromWorker::Checked(_) => continue,
        };
        step.iter().for_each(|step| dispatcher.log(step.clone()));
        let address = dispatcher.url();
        let outcome = match Call::parse(call.clone()) {
            // On a page, a script waits for the page's own scripts.
            Ok(Call::Sleep { ms }) if timers.len() < MOST_TIMERS && !dispatcher.is_on_page() => {
                dispatcher.state.locked().has_waited = true;
                timers.push(async move { (tokio::time::sleep(Duration::from_millis(ms)).await, id).1 });
                continue;
            }
            Ok(call) => dispatcher.call(call).await,
            Err(fault) => Err(fault),
        };
        match outcome {
            Err(fault) if dispatcher.ends_run(&fault) => return Err(fault),
            Err(_) => dispatcher.state.locked().doubt = Some("a step of the script failed over HTTP"),
            Ok(ref reply) => repeat::note_call(dispatcher, call, step.clone(), reply),
        }
        if let Some(url) = dispatcher.url().filter(|url| Some(url) != address.as_ref()) {
            let mut event = json!(PageEvent::Url { tab: TabId::default(), url });
            dispatcher.scrubber.locked().value(&mut event);
            worker.send(&ToWorker::Event { event });
        }
        worker.send(&execution::reply(id, step, outcome, &dispatcher.scrubber.locked()));
    }
}

/// For a user's own script: it has not succeeded if it has read an error page.
async fn check_result(
    dispatcher: &HttpDispatcher<'_>,
    script: &Script,
    abilities: &Abilities,
    success: &mut Success,
) -> Result<(), Fault> {
    let (expectation, status) =
        (&script.expectation, dispatcher.response(TabId::default()).map(|response| response.status));
    let has_read = dispatcher.state.locked().has_read;
    if let Some(status) = status.filter(|status| has_read && *status >= 400 && !abilities.uses.status) {
        return Err(FaultKind::Navigation
            .because(format!("The site answered HTTP {status}, so what the script read is not taken.")));
    }
    let is_news = expectation.is_new(&success.result) || !success.messages.is_empty();
    if has_read && (is_news || expectation.baseline().is_none()) && status < Some(400) && dispatcher.is_on_page() {
        dispatcher.reader_calls().identify_page(expectation, success).await?;
    }
    if success.messages.is_empty() {
        success.doubt = expectation.doubt(&success.result);
    }
    Ok(())
}

fn outcome_of(ending: Result<Success, Fault>, state: &HttpState) -> Outcome {
    let status = state.current.as_ref().map(|answer| answer.response.status);
    let mut outcome = Outcome { status, ..Outcome::new(ending) };
    match status {
        _ if outcome.is_good() => {}
        Some(408 | 425 | 429 | 500..) => {
            outcome.failure_class = FailureClass::Transient;
            outcome.retry_after =
                state.current.as_ref().and_then(|answer| answer.response.headers.get("retry-after").cloned());
        }
        Some(400..) => outcome.failure_class = FailureClass::Permanent,
        _ if outcome.ending.is_ok() => outcome.failure_class = FailureClass::Permanent,
        _ => {}
    }
    outcome
}
