//! The end of a run. Its last rows, its outcome, its notifications and the task's next time are committed as one.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use tokio::task::spawn_blocking;

use super::{
    report::{RunReport, is_repeatable},
    retention,
    rows::{RunCommit, task_removed},
};
use crate::{
    domain::*,
    engine::Engine,
    language::Language,
    policy::task::timetable,
    store::{Changes, Store},
};

const FINISHED_ROWS_KEPT: SignedDuration = SignedDuration::from_hours(12);

struct Ended {
    run: Run,
    entries: Vec<InboxEntry>,
    needs_user: bool,
}

pub fn interrupted(acted: bool) -> Fault {
    let advice = if acted {
        "It had begun to act on the site: check there before you run it again."
    } else {
        "It had not acted on the site."
    };
    FaultKind::Interrupted.because(format!("errand stopped during this run. {advice}"))
}

pub async fn finish(engine: &Engine, run: Run, report: RunReport, limits: Limits) -> Result<Run, Fault> {
    let (home, task_id, language) = (engine.runner.home.clone(), report.task.id, engine.language());
    // Nothing is deleted while the config has an error, since the user may just have raised the limit.
    let valid = engine.runner.config.valid();
    let (kept, changes_kept) =
        valid.map_or((usize::MAX, usize::MAX), |config| (config.limits.runs_kept, config.limits.changes_kept));
    if run.task_id.is_none() {
        let (store, changes, task) = (engine.store(), &mut Changes::default(), report.task.clone());
        let Ended { run, .. } = RunCommit { store, changes, limits, language, run, task }.finish(report)?;
        if !run.files.is_empty() {
            let _ = spawn_blocking(move || retention::trim_exec_files(&home.task_folder(None), kept)).await;
        }
        return Ok(run);
    }
    let committed = engine.store().commit(move |store, changes| {
        let task = store.task(task_id)?.ok_or_else(task_removed)?;
        let (mut expired, has_pictures) = (changes.trim_runs(store, task_id, kept)?, task.task_options.screenshot);
        let ended = RunCommit { store, changes, limits, language, run, task }.finish(report)?;
        let trimmed = if ended.run.changed {
            changes.trim_kept_results(store, task_id, changes_kept.max(1))?
        } else {
            Vec::new()
        };
        // A picture stays for as long as either its run or its result does.
        if has_pictures {
            let results = store.kept_results(task_id)?;
            expired.retain(|run| !results.iter().any(|result| result.run == *run && !trimmed.contains(result)));
        }
        for result in trimmed.iter().filter(|result| result.picture.is_some()) {
            expired.extend(store.run(result.run)?.is_none().then_some(result.run));
        }
        Ok((ended, expired))
    });
    let (Ended { run, entries, needs_user }, expired) = committed.await?;
    // A run that is queued behind this one would repeat the row in doubt before the user has looked.
    for other in engine.runs.of_task(task_id).iter().filter(|other| needs_user && other.id != run.id) {
        other.cancel.cancel();
    }
    engine.publish_notifications(entries);
    engine.task_changed(task_id).await;
    for old in expired {
        let folder = home.run_folder(Some(task_id), old);
        let _ = spawn_blocking(move || retention::remove_evidence(&folder)).await;
    }
    Ok(run)
}

/// Ends the runs that the last daemon left open. Each has its own transaction, as several may change one task.
pub async fn recover_interrupted(store: &Store, language: Language) -> Result<(), Fault> {
    for mut run in store.unfinished_runs()? {
        tracing::warn!(run = %run.id, acted = run.acted, "a run was interrupted");
        let recovered =
            store.commit_unsynced(move |store, changes| match run.task_id.map(|id| store.task(id)).transpose()? {
                Some(Some(task)) => {
                    RunCommit { store, changes, limits: Limits::default(), language, run, task }.recover()
                }
                _ => {
                    run.fail(task_removed());
                    changes.put_run(&run);
                    Ok(())
                }
            });
        recovered.await?;
    }
    Ok(())
}

/// The row acted and was then cut off by a crash or a limit, so no one knows whether that went through.
fn was_cut_off(record: &RowRecord) -> bool {
    use FaultKind::{Browser, Daemon, Interrupted, Limit};
    record.acted
        && record.row.error.as_ref().is_some_and(|fault| matches!(fault.kind, Browser | Daemon | Interrupted | Limit))
}

impl RunCommit<'_> {
    fn finish(mut self, mut report: RunReport) -> Result<Ended, Fault> {
        let mut records = std::mem::take(&mut report.records);
        records.extend(self.assess_rows(&mut report)?);
        if let Some(account) = report.account {
            self.run.tokens = self.store.usage(Some(account))?.iter().map(Usage::tokens).sum();
        }
        sum_up(&mut self.run, &mut records, !report.task.rows.is_empty());
        if self.run.inputs.is_empty() {
            self.plan(&records, &report);
        }
        self.save(records)
    }

    fn recover(mut self) -> Result<(), Fault> {
        let (mut records, fault) = (self.store.row_records(self.run.id)?, interrupted(self.run.acted));
        let reason = "the run was stopped".to_owned();
        if let Some(inputs) = self.run.acting_row.take() {
            let row = RowRun { inputs, changed: false, flag: None, error: Some(fault.clone()), reason: reason.clone() };
            let (result, files, changes, notices, is_done, retries) = Default::default();
            records.push(RowRecord { row, result, files, changes, notices, acted: true, is_done, retries });
        }
        let has_rows = records.iter().any(|record| !record.row.inputs.is_empty());
        sum_up(&mut self.run, &mut records, has_rows);
        self.run.fail(fault);
        self.run.reason = reason;
        if self.needs_rerun() {
            self.plan_rerun();
        }
        self.save(records).map(drop)
    }

    fn save(mut self, records: Vec<RowRecord>) -> Result<Ended, Fault> {
        let mut notices = self.language.scope(|| merge_notices(&records));
        let is_interrupted = self.run.status == RunStatus::Interrupted && self.run.acted;
        let needs_user = self.run.task_id.is_some()
            && !self.task.task_options.safe_to_repeat
            && (is_interrupted || records.iter().any(was_cut_off));
        let finished = self.update_finished_rows(&records, needs_user)?;
        if needs_user {
            self.language.scope(|| self.wait_for_user(&records, finished, &mut notices));
        }
        let entries = self.post(notices.iter_mut())?;
        let Self { store, changes, mut run, task, .. } = self;
        run.notifications = notices.into_iter().map(|notice| notice.notification).collect();
        (run.waiting_for, run.acting_row) = (None, None);
        if run.task_id.is_some() {
            changes.remove_row_records(store, run.id)?;
            changes.put_task(store, &task)?;
            changes.put_run(&run);
        }
        Ok(Ended { run, entries, needs_user })
    }

    /// Returns how many rows the next run will skip.
    fn update_finished_rows(&mut self, records: &[RowRecord], needs_user: bool) -> Result<usize, Fault> {
        let mut finished = self.store.finished_rows(self.task.id)?;
        if !self.run.inputs.is_empty() || finished.rows.is_empty() && !needs_user {
            return Ok(0);
        }
        finished.rows.extend(records.iter().filter(|record| record.is_done).map(|record| record.row.inputs.clone()));
        match self.run.status {
            _ if needs_user => finished.expires_at = None,
            RunStatus::Ok => finished = FinishedRows::default(),
            RunStatus::Cancelled | RunStatus::Interrupted => {}
            _ => finished.expires_at = finished.expires_at.or(Timestamp::now().checked_add(FINISHED_ROWS_KEPT).ok()),
        }
        self.changes.put_finished_rows(self.task.id, &finished);
        Ok(finished.rows.len())
    }

    /// Pauses the schedule, because only the user can find out what went through.
    fn wait_for_user(&mut self, records: &[RowRecord], finished: usize, notices: &mut Vec<Notice>) {
        let mut body = self.run.summary();
        for record @ RowRecord { row, .. } in records.iter().filter(|record| !record.row.inputs.is_empty()) {
            let label = table::row_label(&row.inputs);
            let error = row.error.as_ref().filter(|fault| fault.kind != FaultKind::Interrupted).map(Fault::located);
            if let Some(trouble) = error.or(row.flag.clone()).filter(|trouble| !body.contains(trouble)) {
                body += &format!("\n{label}: {}", text::shorten(&trouble, 300));
            }
            if record.acted && !record.is_done {
                body += &format!("\n{}", t!("alert-check-row", label));
            }
        }
        if finished > 0 {
            body += &format!("\n{}", t!("alert-rows-skipped", count = finished));
        }
        let task = &mut self.task;
        if task.enabled && task.schedule != Schedule::Manual && self.run.inputs.is_empty() {
            task.enabled = false;
            timetable::plan(task, Timestamp::now());
            body += &format!("\n{}", t!("alert-schedule-paused", name = task.name));
        }
        self.run.reason = "it was cut off while acting".into();
        // It replaces any other failure, and is never grouped with an outage.
        notices.retain(|notice| notice.notification.kind != NotificationKind::Failure);
        notices.push(self.notice(NotificationKind::Failure, body));
    }

    fn needs_rerun(&self) -> bool {
        let run = &self.run;
        run.status == RunStatus::Interrupted && run.trigger != Trigger::Manual && is_repeatable(run, &self.task)
    }

    /// An interrupted retry keeps its own rows.
    fn plan_rerun(&mut self) {
        self.task.plan.retry_at = Some(self.run.started_at);
        if self.run.trigger != Trigger::Retry {
            self.changes.put_retry_rows(self.task.id, &self.task.each_row());
        }
    }

    fn plan(&mut self, records: &[RowRecord], report: &RunReport) {
        let (now, long_wait) = (Timestamp::now(), report.long_wait());
        let is_safe = |record: &RowRecord| self.task.task_options.may_repeat(record.acted);
        let is_retried =
            |record: &&RowRecord| record.retries.is_some() || long_wait.is_some() && !record.is_done && is_safe(record);
        let retried: Vec<_> = records.iter().filter(is_retried).map(|record| record.row.inputs.clone()).collect();
        self.task.plan.retry_at = None;
        if self.needs_rerun() {
            self.plan_rerun();
        } else if !retried.is_empty() && self.task.plan.next_run.is_some() {
            let retries = records.iter().filter_map(|record| record.retries).max().unwrap_or(0);
            timetable::plan_retry(&mut self.task, retries, report.not_before.unwrap_or(now), &self.limits, now);
            self.changes.put_retry_rows(self.task.id, &retried);
        } else if records.iter().all(|record| record.is_done) {
            timetable::after_success(&mut self.task, now);
        }
        let task = &mut self.task;
        if let Some(time) = report.not_before {
            timetable::defer(task, time);
        }
        if self.run.status == RunStatus::Ok && self.run.flag.is_none() {
            self.changes.put_repair(task.id, None);
        }
    }
}

/// An outage is one failure, however many rows it affects.
fn merge_notices(records: &[RowRecord]) -> Vec<Notice> {
    let mut merged: Vec<Notice> = Vec::new();
    for record in records {
        let label = table::row_label(&record.row.inputs);
        for mut notice in record.notices.iter().cloned() {
            let Notification { kind, body, .. } = &mut notice.notification;
            if !record.row.inputs.is_empty() && kind.is_once_per_run() {
                *body = format!("{label}: {body}");
                if let Some(first) = merged.iter_mut().find(|first| first.notification.kind == *kind) {
                    let line = if *kind == NotificationKind::Done { body.clone() } else { t!("alert-also", label) };
                    first.notification.body += &format!("\n{line}");
                    continue;
                }
            }
            merged.push(notice);
        }
    }
    merged
}

/// Moves the rows' results into the run. A run is as bad as its worst row.
fn sum_up(run: &mut Run, records: &mut [RowRecord], has_rows: bool) {
    let mut results = Vec::new();
    for RowRecord { row, result, files, changes, .. } in records {
        let lead = if row.inputs.is_empty() { String::new() } else { format!("{}: ", table::row_label(&row.inputs)) };
        run.changes.extend(changes.iter().map(|change| format!("{lead}{change}")));
        run.files.append(files);
        run.rows.push(row.clone());
        results.push(result.take());
    }
    let mut reasons: Vec<&str> = run.rows.iter().map(|row| row.reason.as_str()).collect();
    reasons.sort_unstable();
    reasons.dedup();
    (run.status, run.reason) = (RunStatus::Ok, reasons.join("; "));
    run.changed = run.rows.iter().any(|row| row.changed);
    run.flag = run.rows.iter().find_map(|row| row.flag.clone());
    let failed: Vec<_> = run.rows.iter().filter_map(|row| Some((&row.inputs, row.error.clone()?))).collect();
    let stopped = failed.iter().find(|(_, fault)| matches!(fault.kind, FaultKind::Cancelled | FaultKind::Interrupted));
    if let Some((row, mut fault)) = stopped.or(failed.first()).cloned() {
        if !row.is_empty() {
            fault.message =
                format!("{} of {} rows failed. {}: {fault}", failed.len(), run.rows.len(), table::row_label(row));
        }
        run.fail(fault);
    }
    if has_rows {
        run.result = Value::Array(results);
    } else {
        (run.result, run.rows) = (results.pop().unwrap_or_default(), Vec::new());
    }
}
