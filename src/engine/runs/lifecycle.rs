//! One run, from when it leaves the queue until it is committed.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures::FutureExt;
use jiff::Timestamp;
use tokio::time::Instant;

use super::{
    ActiveRun, Message,
    attempt::RunAttempt,
    commit::{self, interrupted},
    log::RunLog,
    report::{Row, RowStart, RunReport},
    rows::task_removed,
};
use crate::{
    domain::{Fault, FaultKind, Host, Run, RunStatus, Trigger},
    engine::Engine,
    protocol::{Environment, Event},
    run::Outcome,
};

/// A short Retry-After is a rate limit, which concerns the whole host. A longer one delays only its own task.
const LONGEST_HOST_PAUSE: Duration = Duration::from_secs(60);

/// Leaves the final record in `active`. `exec` is the script of a run that has no task.
pub async fn execute(
    engine: &Engine,
    active: &ActiveRun,
    is_admitted: bool,
    exec: Option<RunReport>,
    environment: &Environment,
) {
    if is_admitted {
        active
            .update(|run| (run.status, run.started_at, run.waiting_for) = (RunStatus::Running, Timestamp::now(), None));
        tracing::debug!("started");
    }
    let committed = attempt_and_commit(engine, active, is_admitted, exec, environment).await;
    let run = match committed {
        Ok(run) => run,
        Err(fault) => end_without_commit(engine, *active.snapshot(), fault).await,
    };
    // The message of an error can quote the page, so only its kind is logged.
    match &run.error {
        Some(fault) => tracing::info!(status = %run.status, kind = ?fault.kind, ms = run.duration_ms, "ended"),
        None => tracing::debug!(status = %run.status, ms = run.duration_ms, "ended"),
    }
    active.update(|active| *active = run);
}

/// For a run whose task is gone or unreadable, or whose store has failed.
async fn end_without_commit(engine: &Engine, mut run: Run, fault: Fault) -> Run {
    run.fail(fault);
    run.waiting_for = None;
    let ended = run.clone();
    // A run that acted stays open, so that the next daemon pauses its task.
    let _ = engine
        .store()
        .commit_unsynced(move |store, changes| {
            if !ended.acted && store.run(ended.id)?.is_some() {
                changes.remove_row_records(store, ended.id)?;
                changes.put_run(&ended);
            }
            Ok(())
        })
        .await;
    run
}

async fn attempt_and_commit(
    engine: &Engine,
    active: &ActiveRun,
    is_admitted: bool,
    exec: Option<RunReport>,
    environment: &Environment,
) -> Result<Run, Fault> {
    let config = engine.fresh_config().await;
    let limits = config.as_ref().map(|config| config.limits).unwrap_or_default();
    let (started, run_log) = (Instant::now(), RunLog::new(engine, active, limits.log_kb));
    if let Some(task) = active.task.filter(|_| is_admitted)
        && let Err(fault) = engine.upgrade_recipe(task).await
    {
        tracing::warn!(kind = ?fault.kind, "the task runs as it is, since it could not be moved to the readers");
    }
    let mut report = exec.map_or_else(|| load(engine, active), Ok)?;
    let attempt = async {
        if !is_admitted {
            return Err(FaultKind::Cancelled.because("The run was cancelled before it started."));
        }
        begin(engine, active, &report).await?;
        let config = config?;
        let attempt = RunAttempt { engine, active, run_log: &run_log, config: &config, environment };
        run_log.flushing(attempt.run_rows(&mut report)).await
    };
    if let Err(fault) = AssertUnwindSafe(attempt).catch_unwind().await.unwrap_or_else(|_| Err(Fault::bug())) {
        let acting_row = active.snapshot().acting_row;
        for inputs in std::mem::take(&mut report.pending) {
            let outcome = Outcome { acted: acting_row.as_ref() == Some(&inputs), ..Outcome::unstarted(fault.clone()) };
            let start = RowStart { resets: engine.store().resets(report.task.id)?, ..RowStart::default() };
            report.rows.push(Row { inputs, outcome, start, outage: None });
        }
    }
    run_log.flush().await;
    let run = Run { duration_ms: started.elapsed().as_millis().try_into().unwrap_or(u64::MAX), ..*active.snapshot() };
    for fault in report.rows.iter_mut().filter_map(|row| row.outcome.ending.as_mut().err()) {
        if engine.stopping.is_cancelled() && fault.kind == FaultKind::Cancelled {
            *fault = interrupted(run.acted);
        }
    }
    if let Some((host, time)) = Host::of(&report.task.url).zip(report.not_before) {
        let pause = time.duration_since(Timestamp::now()).try_into().unwrap_or_default();
        if pause <= LONGEST_HOST_PAUSE {
            engine.runs.mailbox.send(Message::PauseHost(host, pause)).await;
        }
    }
    commit::finish(engine, run, report, limits).await
}

/// The task is read only now, so that a run that was queued sees what the one before it left.
fn load(engine: &Engine, active: &ActiveRun) -> Result<RunReport, Fault> {
    let Run { task_id, inputs, .. } = *active.snapshot();
    let mut task = engine.store().task(task_id.ok_or_else(task_removed)?)?.ok_or_else(task_removed)?;
    if !inputs.is_empty() {
        task.inputs.extend(inputs);
        task.rows.clear();
    }
    let script = engine.store().script(&task)?;
    Ok(RunReport::new(task, script))
}

async fn begin(engine: &Engine, active: &ActiveRun, RunReport { task, script, .. }: &RunReport) -> Result<(), Fault> {
    if active.task.is_some() {
        task.require_approval(&script.source)?;
        if active.snapshot().trigger != Trigger::Manual && !task.enabled {
            return Err(FaultKind::Cancelled.because("The task was disabled while this run waited."));
        }
        active.update(|run| run.version = Some(task.version));
        engine.store().save_run_unsynced(*active.snapshot()).await?;
    }
    engine.events.publish(Event::Run(active.snapshot()));
    Ok(())
}
