//! The end of a run. Its outcome, the state, the baselines, a repair and the notifications are committed as one.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::report::{Row, RunReport, may_retry};
use crate::{
    domain::*,
    engine::Engine,
    policy::task::{
        news::{Judge, number_in},
        timetable,
    },
    run::{FailureClass, Outcome},
    store::{Changes, Store},
};

struct RunCommit<'a> {
    store: &'a Store,
    changes: &'a mut Changes,
    limits: Limits,
    run: Run,
    /// As it is now, which the user may have changed during the run.
    task: Task,
    /// With the picture of its row.
    notifications: Vec<(Notification, Option<PathBuf>)>,
    /// The most retries of any row that is to be tried again.
    retries: Option<u32>,
    /// Every row has done its job.
    is_done: bool,
}

pub async fn finish(engine: &Engine, run: Run, report: RunReport, limits: Limits) -> Result<Run, Fault> {
    let Some(task) = run.task_id else {
        let (run, _) = conclude(engine.store(), &mut Changes::default(), run, report, limits)?;
        if !run.files.is_empty() {
            trim_exec_files(engine, limits.runs_kept);
        }
        return Ok(run);
    };
    let settled = engine.store().commit(move |store, changes| {
        if store.task(task)?.is_none() {
            return Err(FaultKind::Cancelled.because("The task has been removed."));
        }
        let expired = changes.trim_runs(store, task, limits.runs_kept)?;
        Ok((conclude(store, changes, run, report, limits)?, expired))
    });
    let ((run, entries), expired) = settled.await?;
    engine.publish_notifications(entries);
    engine.task_changed(task).await;
    expired.into_iter().for_each(|old| remove_evidence(&engine.runner.home.run_folder(Some(task), old)));
    Ok(run)
}

fn trim_exec_files(engine: &Engine, kept: usize) {
    let mut folders = entries_of(&engine.runner.home.task_folder(None));
    folders.sort();
    folders.iter().rev().skip(kept).for_each(|folder| drop(std::fs::remove_dir_all(folder)));
}

/// For the start: what the last daemon left open. A run that had not acted is owed again.
pub async fn recover_interrupted(store: &Store) -> Result<(), Fault> {
    let mark = |store: &Store, changes: &mut Changes| {
        for mut run in store.unfinished_runs()? {
            run.fail(interrupted(run.acted));
            run.reason = "the run was stopped".into();
            changes.put_run(&run);
            let Some(mut task) = run.task_id.map(|task| store.task(task)).transpose()?.flatten() else { continue };
            if run.acted && !task.task_options.safe_to_repeat {
                let notification =
                    Notification { kind: NotificationKind::Failure, title: task.name.to_string(), body: run.summary() };
                changes.post(&InboxEntry::new(store.new_id(), &run, notification.clone(), Timestamp::now()));
                changes.put_run(&Run {
                    notifications: vec![notification],
                    reason: "it was cut off while acting".into(),
                    ..run
                });
            } else if needs_rerun(&run, &task) {
                task.plan.retry_at = Some(run.started_at);
                changes.put_task(store, &task)?;
            }
        }
        Ok(())
    };
    store.commit(mark).await
}

fn needs_rerun(run: &Run, task: &Task) -> bool {
    let is_repeatable = !run.acted || task.task_options.safe_to_repeat;
    run.status == RunStatus::Interrupted
        && run.trigger != Trigger::Manual
        && is_repeatable
        && task.plan.next_run.is_some()
}

pub fn interrupted(acted: bool) -> Fault {
    let advice = if acted {
        "It had begun to act on the site: check there before you run it again."
    } else {
        "Nothing of it was kept."
    };
    FaultKind::Interrupted.because(format!("errand stopped during this run. {advice}"))
}

fn conclude(
    store: &Store,
    changes: &mut Changes,
    run: Run,
    mut report: RunReport,
    limits: Limits,
) -> Result<(Run, Vec<InboxEntry>), Fault> {
    let task = store.task(report.task.id)?.unwrap_or_else(|| report.task.clone());
    let mut commit =
        RunCommit { store, changes, limits, run, task, notifications: Vec::new(), retries: None, is_done: true };
    commit.keep_mending(&mut report)?;
    for row in std::mem::take(&mut report.rows) {
        commit.judge(row, &report)?;
    }
    commit.sum_up(&report);
    if commit.run.inputs.is_empty() {
        commit.plan(&report);
    }
    let RunCommit { mut run, task, notifications, .. } = commit;
    run.notifications = notifications.iter().map(|(notification, _)| notification.clone()).collect();
    let entry = |(notification, picture)| InboxEntry {
        picture,
        ..InboxEntry::new(store.new_id(), &run, notification, Timestamp::now())
    };
    let entries: Vec<_> = notifications.into_iter().map(entry).collect();
    for (InboxEntry { at, notification: Notification { kind, title, body }, .. }, order) in entries.iter().zip(0..) {
        let said = if *kind == NotificationKind::Failure { RemarkBody::Error } else { RemarkBody::Notice };
        let remark = Remark {
            at: at.checked_add(SignedDuration::from_nanos(order)).unwrap_or(*at),
            said: said(format!("{title}: {body}")),
        };
        task.conversation.map(|conversation| changes.put_unread_remark(store, conversation, &remark)).transpose()?;
    }
    entries.iter().for_each(|entry| changes.post(entry));
    changes.put_task(store, &task)?;
    changes.put_run(&run);
    Ok((run, entries))
}

impl RunCommit<'_> {
    fn tell(&mut self, kind: NotificationKind, row: &Inputs, mut body: String, picture: Option<PathBuf>) {
        let mut title = self.run.task.as_ref().map_or_else(|| "errand".into(), ToString::to_string);
        let label = table::row_label(row);
        let earlier = self.notifications.iter_mut().find(|(earlier, _)| earlier.kind == kind);
        match earlier {
            _ if row.is_empty() => {}
            _ if kind.is_news() => title = format!("{title} ({label})"),
            // An outage is one failure, however many rows it takes.
            Some((earlier, _)) if kind == NotificationKind::Done => {
                return earlier.body += &format!("\n{label}: {body}");
            }
            Some((earlier, _)) => return earlier.body += &format!("\nAlso: {label}"),
            None => body = format!("{label}: {body}"),
        }
        self.notifications.push((Notification { kind, title, body }, picture));
    }

    /// A repair is of the script that ran. If the user has changed the task meanwhile, theirs stands.
    fn keep_mending(&mut self, report: &mut RunReport) -> Result<(), Fault> {
        let (name, none) = (self.task.name.clone(), &Inputs::new());
        if let Some(account) = report.account {
            self.run.tokens = self.store.usage(Some(account))?.iter().map(Usage::tokens).sum();
        }
        if self.task.version != report.script.number || self.task.approval != report.task.approval {
            (report.mended, report.repair) = (None, None);
        }
        if let Some(version) = &report.mended {
            self.changes.adopt_version(self.store, &mut self.task, version, self.limits.versions_kept)?;
            self.task.approve(&version.source);
            (self.run.healed, self.run.version) = (true, Some(version.number));
            let body = format!(
                "The site changed, and the script was {}.\nSee `errand diff {name}`, or undo it with `errand rollback {name}`.",
                version.origin()
            );
            self.tell(NotificationKind::Healed, none, body, None);
        }
        if let Some(repair) = &report.repair {
            self.changes.put_repair(self.task.id, Some(repair));
            let body = format!("The site changed. A repair needs your approval: `errand approve {name}`.");
            self.tell(NotificationKind::Approval, none, body, None);
        }
        Ok(())
    }

    fn judge(&mut self, Row { inputs, outcome }: Row, report: &RunReport) -> Result<(), Fault> {
        let is_usual = self.run.inputs.is_empty();
        let mut memory = if is_usual { self.store.memory(self.task.id, &inputs)? } else { Memory::default() };
        memory.model_asks += report.model_asks;
        let is_hopeless = report.repair.is_some()
            || outcome.failure_class == FailureClass::PageChanged && self.store.repair(self.task.id)?.is_some();
        let failure_class = if is_hopeless { FailureClass::Permanent } else { outcome.failure_class };
        let judge = Judge {
            task_options: &self.task.task_options,
            page: &report.task.url,
            version: self.run.task_id.map(|_| report.current().number),
            may_retry: may_retry(&self.run, &self.task, &memory, failure_class, &self.limits),
            has_acted: outcome.acted && !self.task.task_options.safe_to_repeat,
        };
        let (result, error, mut assessment) = match outcome.ending {
            Ok(success) => (success.result.clone(), None, judge.success(&mut memory, success)),
            Err(fault) => (Value::Null, Some(fault.clone()), judge.failure(&mut memory, &fault)),
        };
        if !is_usual {
            assessment.notifications.retain(|(kind, _)| *kind == NotificationKind::Message);
            assessment.reason = "it had inputs of its own".into();
        }
        if let Some(value) = number_in(&result).filter(|_| is_usual && assessment.flag.is_none()) {
            self.changes.put_point(
                self.store,
                self.task.id,
                &Point { at: self.run.started_at, value, row: inputs.clone() },
            );
        }
        // A deed that went through is not done again for the sake of an odd result.
        if error.is_none() && (assessment.flag.is_none() || judge.has_acted) {
            memory.done_until = timetable::end_of_period(&self.task, Timestamp::now());
        } else {
            self.is_done = false;
        }
        // What was learnt of one page or input says nothing of the next.
        if is_usual && self.task.url == report.task.url && self.task.inputs == report.task.inputs {
            self.changes.put_memory(self.task.id, &inputs, &memory);
        }
        self.retries = self.retries.max(assessment.retry.then(|| memory.retries - 1));
        let is_picture = |file: &&PathBuf| file.ends_with(Outcome::PAGE_FILE) || file.ends_with(Outcome::PICTURE_FILE);
        let picture = outcome.files.iter().find(is_picture).filter(|_| self.task.task_options.screenshot).cloned();
        assessment.notifications.into_iter().for_each(|(kind, body)| self.tell(kind, &inputs, body, picture.clone()));
        self.run.files.extend(outcome.files);
        let lead = if inputs.is_empty() { String::new() } else { format!("{}: ", table::row_label(&inputs)) };
        self.run.changes.extend(assessment.changes.iter().map(|change| format!("{lead}{change}")));
        self.run.rows.push(RowRun {
            inputs,
            changed: !assessment.changes.is_empty(),
            flag: assessment.flag,
            error,
            reason: assessment.reason,
        });
        match &mut self.run.result {
            Value::Array(results) if self.run.rows.len() > 1 => results.push(result),
            first => *first = vec![result].into(),
        }
        Ok(())
    }

    /// A run is as bad as its worst row.
    fn sum_up(&mut self, report: &RunReport) {
        let run = &mut self.run;
        let mut reasons: Vec<&str> = run.rows.iter().map(|row| row.reason.as_str()).collect();
        reasons.sort_unstable();
        reasons.dedup();
        (run.status, run.reason) = (RunStatus::Ok, reasons.join("; "));
        run.changed = run.rows.iter().any(|row| row.changed);
        run.flag = run.rows.iter().find_map(|row| row.flag.clone());
        let failed: Vec<_> = run.rows.iter().filter_map(|row| Some((&row.inputs, row.error.clone()?))).collect();
        let stopped =
            failed.iter().find(|(_, fault)| matches!(fault.kind, FaultKind::Cancelled | FaultKind::Interrupted));
        let fault = stopped.or(failed.first()).map(|(row, fault)| match row.is_empty() {
            true => fault.clone(),
            false => {
                let lead = format!("{} of {} rows failed. {}", failed.len(), run.rows.len(), table::row_label(row));
                Fault { message: format!("{lead}: {fault}"), ..fault.clone() }
            }
        });
        fault.into_iter().for_each(|fault| run.fail(fault));
        if report.task.rows.is_empty() {
            (run.result, run.rows) = (run.result.get_mut(0).map(Value::take).unwrap_or_default(), Vec::new());
        }
    }

    fn plan(&mut self, report: &RunReport) {
        let (task, now) = (&mut self.task, Timestamp::now());
        task.plan.retry_at = None;
        if let Some(retries) = self.retries {
            timetable::plan_retry(task, retries, report.not_before.unwrap_or(now), &self.limits, now);
        } else if needs_rerun(&self.run, task) {
            task.plan.retry_at = Some(now);
        } else if self.is_done {
            timetable::after_success(task, now);
        }
        if self.run.status == RunStatus::Ok && self.run.flag.is_none() {
            self.changes.put_repair(task.id, None);
        }
        let news = self.notifications.iter_mut().rfind(|(notification, _)| notification.kind.is_news());
        if let Some((last, _)) = news.filter(|_| task.task_options.until_alert && task.enabled) {
            last.body += &format!("\nThe task has now stopped; `errand enable {}` starts it again.", task.name);
            task.enabled = false;
            timetable::plan(task, now);
        }
    }
}

fn entries_of(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Downloads are the user's, and stay; a folder that holds nothing else goes.
fn remove_evidence(folder: &Path) {
    entries_of(folder)
        .iter()
        .filter(|entry| entry.is_dir() && !entry.is_symlink())
        .for_each(|row| remove_evidence(row));
    let _ = [Outcome::OUTLINE_FILE, Outcome::PICTURE_FILE, Outcome::PAGE_FILE]
        .map(|name| std::fs::remove_file(folder.join(name)));
    let _ = std::fs::remove_dir(folder);
}
