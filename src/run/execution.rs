//! The loop between a worker and its visit, from the check to the outcome.

use std::{sync::Mutex, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until, timeout};

use super::{
    LivePage, Observer, Opened, Outcome, RunSpec, Runner, Script,
    dispatch::{Dispatcher, Progress},
    files::Folder,
    login_check::{LoginCheck, Sight},
    post_run,
    reading::ReaderState,
    trace::Tracer,
};
use crate::{
    domain::{Abilities, Fault, FaultKind, Limits, WaitOutcome, text::shorten},
    lock::Lock,
    page::{BrowserSlot, PageEvent, Setup, SkippedResources},
    policy::{security::scrub::Scrubber, task::news::Success},
    sandbox::{FromWorker, ToWorker, Worker, WorkerJob},
};

const MOST_OPEN_CALLS: usize = 20_000;
/// How long a script that has ended waits for a download that it left running.
const DOWNLOAD_TIME: Duration = Duration::from_secs(30);
const LOGIN_TIME: Duration = Duration::from_secs(20);

impl Runner {
    pub async fn execute(&self, spec: &RunSpec, script: Script, observer: &dyn Observer) -> Outcome {
        self.execute_at(None, spec, script, observer).await
    }

    pub(super) async fn execute_at(
        &self,
        slot: Option<&BrowserSlot<'_>>,
        spec: &RunSpec,
        script: Script,
        observer: &dyn Observer,
    ) -> Outcome {
        let job = job_of(spec, &script);
        let start = async {
            let (worker, abilities) = self.workers.start(&job).await?;
            let skipped = match abilities.acts() || abilities.asks || abilities.uses.pictures || script.picture {
                true => SkippedResources::None,
                false if abilities.uses.images => SkippedResources::MediaAndFonts,
                false => SkippedResources::PicturesToo,
            };
            let setup = Setup { keeps_bodies: abilities.uses.readers, skipped, ..Setup::default() };
            Ok((worker, abilities, self.open(spec, slot, setup).await?))
        };
        let (worker, abilities, opened) =
            match script.cancel.run_until_cancelled(start).await.unwrap_or_else(|| Err(cancelled())) {
                Ok(started) => started,
                Err(fault) => return Outcome::unstarted(fault),
            };
        let Opened { visit, vault, scrubber, mut login } = opened;
        observer.page_changed(Some(LivePage::of(visit.guest(), scrubber.clone()).into()));
        let dispatcher = Dispatcher {
            visit: &visit,
            spec,
            abilities: &abilities,
            vault: &vault,
            readers: &self.readers,
            readers_state: Mutex::new(ReaderState::new(script.readers.clone())),
            observer,
            folder: Folder { path: script.folder.clone(), forbidden: Vec::new(), ledger: None },
            workspace: spec.page.grants.workspace.clone().map(|path| Folder {
                path,
                forbidden: self.home.folders(),
                ledger: Some(self.home.ledger()),
            }),
            first_match: script.first_match,
            scrubber: Mutex::new(scrubber),
            progress: Mutex::default(),
            tracer: script.landmarks.clone().map(Tracer::new).map(Mutex::new),
            acted: tokio::sync::OnceCell::new(),
            file_turn: tokio::sync::Mutex::default(),
            formatter: tokio::sync::OnceCell::new(),
        };
        let mut line = None;
        let ending = tokio::select! {
            biased;
            () = script.cancel.cancelled() => Err(cancelled()),
            fault = out_of_time(&dispatcher) => Err(fault),
            ending = serve_script(worker, &dispatcher, &mut line) => ending,
        };
        let ending = script
            .cancel
            .run_until_cancelled(post_run::check_browser(&dispatcher, &ending))
            .await
            .flatten()
            .map_or(ending, Err);
        let mut outcome =
            Outcome::new(ending.map_err(|fault| if fault.kind == FaultKind::Script { fault } else { fault.at(line) }));
        if let (Ok(success), Some(tracer)) = (&mut outcome.ending, &dispatcher.tracer) {
            success.landmarks = std::mem::take(&mut tracer.locked().found);
        }
        script.cancel.run_until_cancelled(post_run::examine(&dispatcher, &script, &mut outcome)).await;
        observer.page_changed(None);
        let (status, network_error) = (visit.status(), visit.network_error());
        let has_acted = dispatcher.acted.initialized();
        let check =
            LoginCheck { runner: self, backend: &dispatcher, spec, script: &script, sight: Sight::Browser, has_acted };
        script.cancel.run_until_cancelled(Box::pin(check.apply(&vault, &mut outcome))).await;
        login.take_if(|_| outcome.ending.as_ref().is_err_and(|fault| fault.kind == FaultKind::LoginExpired));
        if let Ok(Err(fault)) = timeout(LOGIN_TIME, self.close(spec, &visit, login)).await {
            dispatcher.log(format!("the login was not refreshed: {fault}"));
        }
        match &mut outcome.ending {
            Ok(success) => success.doubt.iter().for_each(|doubt| dispatcher.log(format!("flagged: {doubt}"))),
            Err(fault) => {
                dispatcher.scrubber.locked().text(&mut fault.message);
                observer.log(format!("failed: {}", fault.located()));
            }
        }
        let Progress { files, downloads, actions, .. } = std::mem::take(&mut *dispatcher.progress.locked());
        Outcome { acted: actions > 0, status, network_error, files, has_downloads: !downloads.is_empty(), ..outcome }
    }
}

pub(super) fn job_of(spec: &RunSpec, script: &Script) -> WorkerJob {
    WorkerJob {
        source: script.source.clone(),
        check_only: false,
        is_new: false,
        url: spec.page.url.to_string(),
        inputs: script.inputs.clone(),
        state: script.state.clone(),
        limits: spec.limits,
        locale: spec.page.options.locale.clone(),
        time_zone: spec.page.options.time_zone.clone(),
    }
}

pub(super) fn time_allowed(limits: &Limits) -> Duration {
    Duration::from_secs(limits.run_seconds.min(u32::MAX.into()))
}

pub(super) fn too_slow(limits: &Limits) -> Fault {
    let seconds = limits.run_seconds;
    FaultKind::Timeout
        .because(format!("The run took longer than {seconds} s. Do less in one run, or raise limits.run_seconds."))
}

pub(super) fn cancelled() -> Fault {
    FaultKind::Cancelled.because("The run was cancelled.")
}

async fn out_of_time(dispatcher: &Dispatcher<'_>) -> Fault {
    let end = Instant::now() + time_allowed(&dispatcher.spec.limits);
    loop {
        let (excused, asking) = {
            let progress = dispatcher.progress.locked();
            (progress.excused, progress.asking_since.map(|since| since.elapsed()))
        };
        let end = end + excused + asking.unwrap_or_default();
        if asking.is_none() && Instant::now() >= end {
            return too_slow(&dispatcher.spec.limits);
        }
        sleep_until(end.max(Instant::now() + Duration::from_millis(100))).await;
    }
}

/// Serves the script until it ends. `line` follows its latest call, for a failure that comes from elsewhere.
async fn serve_script(
    mut worker: Worker,
    dispatcher: &Dispatcher<'_>,
    line: &mut Option<u32>,
) -> Result<Success, Fault> {
    let mut events = dispatcher.visit.events();
    let mut calls = FuturesUnordered::new();
    let mut failed = std::pin::pin!(dispatcher.visit.failed());
    let pass_on = |worker: &Worker, event| match event {
        PageEvent::Note { text } => dispatcher.log(text),
        event => {
            let mut event = json!(event);
            dispatcher.scrubber.locked().value(&mut event);
            worker.send(&ToWorker::Event { event });
        }
    };
    let (result, state) = loop {
        tokio::select! {
            biased;
            fault = &mut failed => return Err(fault),
            Some(event) = events.recv() => pass_on(&worker, event),
            Some(reply) = calls.next() => {
                // What happened during a call, such as a new address, is known to the script before the call returns.
                while let Ok(event) = events.try_recv() {
                    pass_on(&worker, event);
                }
                worker.send(&reply);
            }
            report = worker.next() => match report? {
                FromWorker::Call { .. } if calls.len() >= MOST_OPEN_CALLS => {
                    return Err(FaultKind::Limit.because(format!("More than {MOST_OPEN_CALLS} calls are open at once. Await each one.")));
                }
                FromWorker::Call { id, line: at, step, call } => {
                    *line = at.or(*line);
                    calls.push(answer(dispatcher, id, step.map(|step| shorten(&step, 400)), call));
                }
                FromWorker::Log(text) => dispatcher.log(format!("console: {text}")),
                FromWorker::Step(text) => dispatcher.log(shorten(&text, 400)),
                FromWorker::Done { result, state } => break (result, state),
                FromWorker::Failed(fault) => return Err(dispatcher.visit.failure().unwrap_or_else(|| from_script(fault))),
                FromWorker::Ready { .. } | FromWorker::Checked(_) => {}
            },
        }
    };
    drop(worker);
    // A notify or a file write that was not awaited has been received, but may not have had its turn.
    loop {
        while let Some(Some(_)) = futures::FutureExt::now_or_never(calls.next()) {}
        if dispatcher.file_turn.try_lock().is_ok() || calls.next().await.is_none() {
            break;
        }
    }
    drop(calls);
    for (id, was_requested) in dispatcher.visit.downloads() {
        if !was_requested && !dispatcher.abilities.uses.downloads {
            dispatcher.log("a download that the page started by itself was not kept".into());
            continue;
        }
        tokio::select! {
            fault = &mut failed => return Err(fault),
            kept = timeout(DOWNLOAD_TIME, dispatcher.keep_download(&id)) => match kept {
                Ok(Ok(_)) => {}
                Ok(Err(fault)) if fault.kind == FaultKind::Limit => return Err(fault),
                _ => dispatcher.log("a download was not kept: it broke off, or the script did not wait for it".into()),
            },
        }
    }
    *line = None;
    dispatcher.visit.failure().map_or(Ok(()), Err)?;
    let messages = std::mem::take(&mut dispatcher.progress.locked().messages);
    let read = std::mem::take(&mut dispatcher.readers_state.locked().output);
    success(
        &dispatcher.spec.limits,
        dispatcher.abilities,
        Success { result, state, messages, read, ..Success::default() },
    )
}

/// A worker's word is not taken for what only errand can find, or the UI would offer a grant of the script's choosing.
pub(super) fn from_script(fault: Fault) -> Fault {
    use FaultKind::*;
    let kind = if matches!(fault.kind, Element | Wait | Navigation | Limit | Browser | NotFound) {
        fault.kind
    } else {
        Script
    };
    Fault { kind, grant: None, wait: None, ..fault }
}

async fn answer(dispatcher: &Dispatcher<'_>, id: u64, step: Option<String>, call: Value) -> ToWorker {
    step.iter().for_each(|step| dispatcher.log(step.clone()));
    let outcome = dispatcher.call(call).await;
    reply(id, step, outcome, &dispatcher.scrubber.locked())
}

pub(super) fn reply(id: u64, step: Option<String>, outcome: Result<Value, Fault>, scrubber: &Scrubber) -> ToWorker {
    match outcome {
        Ok(mut value) => {
            scrubber.value(&mut value);
            ToWorker::Value { id, value }
        }
        Err(mut error) => {
            if let Some(step) = step.filter(|_| error.wait != Some(WaitOutcome::Yielded)) {
                error.message = format!("{step}: {}", error.message);
            }
            scrubber.text(&mut error.message);
            ToWorker::Error { id, error }
        }
    }
}

/// Holds what a script has given against the limits.
pub(super) fn success(limits: &Limits, abilities: &Abilities, given: Success) -> Result<Success, Fault> {
    let Success { result, state, messages, read, .. } = &given;
    for (what, size, most) in [
        ("result", result.to_string().len().saturating_sub(read.allowance), limits.result_kb),
        ("state", json!(state).to_string().len(), limits.state_kb),
    ] {
        if size > most.saturating_mul(1024) {
            let why = format!(
                "The {what} is {} kB, and may be {most} kB. Keep less, or raise limits.{what}_kb.",
                size.div_ceil(1024)
            );
            return Err(FaultKind::Limit.because(why));
        }
    }
    // Stored inside a record, anything deeper could be written but never read back.
    if std::iter::once(result).chain(state.values()).any(|value| depth(value) > 100) {
        return Err(FaultKind::Limit.because("The result or the state is nested more than 100 deep. Flatten it."));
    }
    Ok(Success { decides_itself: abilities.notifies || !messages.is_empty(), ..given })
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
