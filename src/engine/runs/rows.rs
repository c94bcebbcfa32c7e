//! Commits the rows that have ended: their state, their baselines, any repair, and their notifications.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{
    ActiveRun,
    report::{Row, RunReport, judge_of, may_retry},
};
use crate::{
    domain::*,
    engine::Engine,
    language::Language,
    policy::alerts::template::Facts,
    policy::task::{
        news::{Assessment, Judge, number_in},
        timetable,
    },
    run::{FailureClass, Outcome},
    store::{Changes, Store},
};

/// One transaction on a run and its task.
pub struct RunCommit<'a> {
    pub store: &'a Store,
    pub changes: &'a mut Changes,
    pub limits: Limits,
    /// Of its notifications. All else that it stores is in English.
    pub language: Language,
    pub run: Run,
    /// As it is stored now. The user may have changed it during the run.
    pub task: Task,
}

/// For a run that has more rows to do. The last rows are committed with the run's end.
pub async fn commit_rows(
    engine: &Engine,
    active: &ActiveRun,
    report: &mut RunReport,
    limits: Limits,
) -> Result<(), Fault> {
    let (run, first, mut batch) = (*active.snapshot(), report.records.len(), report.take_rows());
    let language = engine.language();
    let committed = engine.store().commit(move |store, changes| {
        let task = store.task(batch.task.id)?.ok_or_else(task_removed)?;
        let mut commit = RunCommit { store, changes, limits, language, run, task: task.clone() };
        let (mut records, mut entries) = (commit.assess_rows(&mut batch)?, Vec::new());
        for (record, index) in records.iter_mut().zip(first..) {
            let own = record.notices.iter_mut().filter(|notice| !notice.notification.kind.is_once_per_run());
            entries.extend(commit.post(own)?);
            commit.changes.put_row_record(commit.run.id, index, record);
        }
        let is_task_changed = commit.task != task;
        if is_task_changed {
            commit.changes.put_task(store, &commit.task)?;
        }
        commit.changes.put_run(&commit.run);
        Ok((commit.run, batch, records, entries, is_task_changed))
    });
    let (committed, batch, records, entries, is_task_changed) = committed.await?;
    active.update(|run| *run = committed);
    report.records.extend(records);
    (report.mended, report.repair, report.has_new_repair) = (batch.mended, batch.repair, false);
    engine.publish_notifications(entries);
    if is_task_changed {
        engine.task_changed(report.task.id).await;
    }
    Ok(())
}

pub fn task_removed() -> Fault {
    FaultKind::Cancelled.because("The task has been removed.")
}

impl RunCommit<'_> {
    pub fn assess_rows(&mut self, report: &mut RunReport) -> Result<Vec<RowRecord>, Fault> {
        let of_repair = if report.has_new_repair { self.save_repair(report)? } else { None };
        let rows = std::mem::take(&mut report.rows);
        let mut records = rows.into_iter().map(|row| self.assess(row, report)).collect::<Result<Vec<_>, _>>()?;
        if let Some(first) = records.first_mut() {
            first.notices.splice(..0, of_repair);
        }
        self.stop_after_alert(&mut records);
        Ok(records)
    }

    /// Puts the notices that are not posted yet in the inbox, and in the task's conversation.
    pub fn post<'n>(&mut self, notices: impl Iterator<Item = &'n mut Notice>) -> Result<Vec<InboxEntry>, Fault> {
        let (now, mut entries) = (Timestamp::now(), Vec::new());
        for (notice, order) in notices.filter(|notice| !notice.is_posted).zip(0..) {
            notice.is_posted = true;
            let Notice { notification, picture, outage, .. } = notice.clone();
            if let Some(conversation) = self.task.conversation {
                let is_failure = notification.kind == NotificationKind::Failure;
                let body = if is_failure { RemarkBody::Error } else { RemarkBody::Notice };
                // A remark is keyed by its time.
                let at = now.checked_add(SignedDuration::from_nanos(order)).unwrap_or(now);
                let said = body(format!("{}: {}", notification.title, notification.body));
                self.changes.put_unread_remark(self.store, conversation, &Remark { at, said })?;
            }
            let entry =
                InboxEntry { picture, outage, ..InboxEntry::new(self.store.new_id(), &self.run, notification, now) };
            self.changes.post(&entry);
            entries.push(entry);
        }
        Ok(entries)
    }

    pub fn notice(&self, kind: NotificationKind, body: String) -> Notice {
        Notice::new(kind, self.run.task.as_ref().map_or_else(|| "errand".into(), ToString::to_string), body)
    }

    /// A repair belongs to the script that ran. If the user has changed the task meanwhile, it is dropped.
    fn save_repair(&mut self, report: &mut RunReport) -> Result<Option<Notice>, Fault> {
        let name = self.task.name.clone();
        if self.task.version != report.script.number || self.task.approval != report.task.approval {
            (report.mended, report.repair) = (None, None);
        }
        if let Some(version) = &report.mended {
            self.changes.adopt_version(self.store, &mut self.task, version, self.limits.versions_kept)?;
            self.task.approve(&version.source);
            (self.run.healed, self.run.version) = (true, Some(version.number));
            let body = self.language.scope(|| t!("alert-mended", name, origin = version.origin()));
            return Ok(Some(self.notice(NotificationKind::Healed, body)));
        }
        let Some(repair) = &report.repair else { return Ok(None) };
        self.changes.put_repair(self.task.id, Some(repair));
        let body = self.language.scope(|| t!("alert-repair-waits", name));
        Ok(Some(self.notice(NotificationKind::Approval, body)))
    }

    fn assess(&mut self, Row { inputs, outcome, start, outage }: Row, report: &RunReport) -> Result<RowRecord, Fault> {
        let has_own_inputs = !self.run.inputs.is_empty();
        // A row that overlaps a reset, or a change of the address or inputs, counts as having come before that.
        let is_kept = !has_own_inputs && self.store.resets(self.task.id)? == start.resets;
        let is_same_page = self.task.url == report.task.url && self.task.inputs == report.task.inputs;
        let mut memory = if is_kept && is_same_page { self.store.memory(self.task.id, &inputs)? } else { start.memory };
        memory.model_asks += report.model_asks;
        memory.last_page = outcome.last_page.or(memory.last_page);
        if let Some(fetch) = outcome.fetch_memory {
            memory.fetch = *fetch;
        }

        let awaits_repair = report.repair.is_some()
            || outcome.failure_class == FailureClass::PageChanged && self.store.repair(self.task.id)?.is_some();
        let is_permanent = awaits_repair || report.long_wait().is_some();
        let failure_class = if is_permanent { FailureClass::Permanent } else { outcome.failure_class };
        let judge = Judge {
            page: &report.task.url,
            may_retry: may_retry(&self.run, &self.task, &memory, failure_class, &self.limits),
            ..judge_of(&self.task, report.current(), &self.run)
        };
        let old = memory.baseline.as_ref().filter(|_| self.task.task_options.has_own_words()).map(|[old]| old.clone());
        let currency = outcome.ending.as_ref().ok().and_then(|success| success.read.currency.clone());
        let is_history = is_kept && is_same_page;
        let earlier_baseline = memory.baseline.as_ref().filter(|_| is_history && !memory.is_baseline_kept).cloned();
        let (result, error, mut assessment) = self.language.scope(|| match outcome.ending {
            Ok(success) => (success.result.clone(), None, judge.success(&mut memory, success)),
            Err(fault) => (Value::Null, Some(fault.clone()), judge.failure(&mut memory, &fault)),
        });
        if has_own_inputs {
            assessment.notifications.retain(|(kind, _)| *kind == NotificationKind::Message);
            assessment.reason = "it had inputs of its own".into();
        } else if let Some(value) = number_in(&result).filter(|_| assessment.flag.is_none()) {
            let point = Point { at: self.run.started_at, value, row: inputs.clone() };
            self.changes.put_point(self.store, self.task.id, &point);
        }
        // An action that went through is not repeated just because the result looks odd.
        let has_acted = !self.task.task_options.may_repeat(outcome.acted);
        let is_done = error.is_none() && (assessment.flag.is_none() || has_acted);
        if is_done {
            memory.done_until = timetable::end_of_period(&self.task, Timestamp::now());
        }

        let is_picture = |file: &&PathBuf| file.ends_with(Outcome::PAGE_FILE) || file.ends_with(Outcome::PICTURE_FILE);
        let picture = outcome.files.iter().find(is_picture).filter(|_| self.task.task_options.screenshot);
        if let Some([baseline]) = earlier_baseline {
            self.keep_earlier_baseline(&inputs, &baseline)?;
            memory.is_baseline_kept = true;
        }
        if let Some([baseline]) = &memory.baseline
            && is_history
            && (assessment.is_first || !assessment.changes.is_empty())
        {
            self.keep_result(&inputs, baseline, &assessment, picture.cloned());
            memory.is_baseline_kept = true;
        }
        let facts = Facts {
            task_options: &self.task.task_options,
            task: self.task.name.as_str(),
            url: report.task.url.as_str(),
            inputs: &self.task.inputs.clone().into_iter().chain(inputs.clone()).collect(),
            result: &result,
            old: old.as_ref(),
            currency: currency.as_deref(),
        };
        let mut notices = Vec::new();
        for (kind, body) in assessment.notifications {
            let mut notice = Notice { picture: picture.cloned(), ..self.notice(kind, body) };
            self.language.scope(|| facts.reword(&mut notice.notification));
            match kind {
                NotificationKind::Failure => (memory.outage, notice.outage) = (outage.clone(), outage.clone()),
                NotificationKind::Healed => self.run.healed = true,
                NotificationKind::Recovery => notice.outage = memory.outage.take(),
                _ if kind.is_news() && !inputs.is_empty() => {
                    notice.notification.title += &format!(" ({})", table::row_label(&inputs));
                }
                _ => {}
            }
            notices.push(notice);
        }
        let retries = assessment.retry.then(|| memory.retries - 1);
        if is_kept {
            let memory = if is_same_page { memory } else { memory.for_another_page() };
            self.changes.put_memory(self.task.id, &inputs, &memory);
        }
        let (changed, flag, reason) = (!assessment.changes.is_empty(), assessment.flag, assessment.reason);
        Ok(RowRecord {
            row: RowRun { inputs, changed, flag, error, reason },
            result,
            files: outcome.files,
            changes: assessment.changes,
            notices,
            acted: outcome.acted,
            is_done,
            retries,
        })
    }

    fn keep_result(&mut self, row: &Inputs, result: &Value, assessment: &Assessment, picture: Option<PathBuf>) {
        // "out of stock" says more than "inStock true → false".
        let kind = self.task.task_options.watch.kind;
        let is_state = matches!(kind, Some(WatchKind::Stock | WatchKind::Text | WatchKind::Up)) && !assessment.is_first;
        let changes = if is_state { &[result_text::summary(result)] } else { &assessment.changes[..] };
        let has_alerted = assessment.notifications.iter().any(|(kind, _)| kind.is_news());
        let kept = KeptResult::new(self.run.id, self.run.started_at, row.clone(), changes);
        self.changes.keep_result(self.task.id, &KeptResult { has_alerted, picture, ..kept }, result);
    }

    /// For a baseline that was set before results were kept apart from their runs, or by a trial.
    fn keep_earlier_baseline(&mut self, row: &Inputs, baseline: &Value) -> Result<(), Fault> {
        let kept = match self.store.last_run(self.task.id)? {
            Some(run) => {
                KeptResult::new(run.id, run.started_at, row.clone(), if row.is_empty() { &run.changes } else { &[] })
            }
            None => KeptResult::new((u64::from(self.run.id) - 1).into(), self.task.created_at, row.clone(), &[]),
        };
        self.changes.keep_result(self.task.id, &kept, baseline);
        Ok(())
    }

    fn stop_after_alert(&mut self, records: &mut [RowRecord]) {
        let task = &mut self.task;
        let mut notices = records.iter_mut().flat_map(|record| &mut record.notices);
        let news = notices.rfind(|notice| notice.notification.kind.is_news());
        if let Some(last) = news.filter(|_| task.task_options.until_alert && task.enabled && self.run.inputs.is_empty())
        {
            last.notification.body +=
                &format!("\n{}", self.language.scope(|| t!("alert-task-stopped", name = task.name)));
            task.enabled = false;
            timetable::plan(task, Timestamp::now());
        }
    }
}
