//! The work of one run: its script for each row, a second load to tell changes from noise, and mending.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    ActiveRun,
    log::RunLog,
    report::{Row, RowStart, RunReport, judge_of, may_retry},
    rows::commit_rows,
};
use crate::{
    authoring::Models,
    config::Config,
    domain::*,
    engine::Engine,
    mend::{MOST_MODEL_ASKS, Mender, Mending},
    policy::task::{
        fetching::{script_needs_browser, task_needs_browser},
        news::{Comparison, Expectation, Success, steady},
        timetable,
    },
    protocol::{Environment, PageSpec},
    run::{FailureClass, FetchPlan, Observer, Outcome, RunSpec, Script},
};

/// One row that fails may be the row's fault. This many, with none that works, is the script's.
const ROWS_BEFORE_MENDING: usize = 2;

pub struct RunAttempt<'a> {
    pub engine: &'a Engine,
    pub active: &'a ActiveRun,
    pub run_log: &'a RunLog<'a>,
    pub config: &'a Config,
    pub environment: &'a Environment,
}

impl RunAttempt<'_> {
    pub async fn run_rows(&self, report: &mut RunReport) -> Result<(), Fault> {
        report.pending = self.rows_to_run(report)?.into();
        let mend_after = report.pending.len().min(ROWS_BEFORE_MENDING);
        let mut all_look_changed = true;
        while let Some(inputs) = report.pending.front().cloned() {
            let row = self.attempt_row(report, inputs).await?;
            let is_cancelled = row.outcome.ending.as_ref().is_err_and(|fault| fault.kind == FaultKind::Cancelled);
            let has_acted = !report.task.task_options.may_repeat(row.outcome.acted);
            all_look_changed &= row.outcome.failure_class == FailureClass::PageChanged;
            report.pending.pop_front();
            report.rows.push(row);
            if all_look_changed && report.rows_ended() == mend_after {
                self.mend(report).await?;
            } else if all_look_changed && report.rows_ended() < mend_after && !has_acted {
                // The row stays uncommitted, since a repair would run it again.
                continue;
            }
            if let Some(question) = report.task.task_options.judge.clone() {
                Box::pin(self.judge(report, &question)).await?;
            }
            if is_cancelled {
                report.pending.clear();
            } else if self.active.task.is_some() && !report.pending.is_empty() {
                commit_rows(self.engine, self.active, report, self.config.limits).await?;
            } else if let Some(Row { outcome, .. }) = report.rows.last_mut() {
                // These are large, and only mending needed them.
                (outcome.snapshot, outcome.lost_element) = (None, None);
            }
        }
        Ok(())
    }

    fn rows_to_run(&self, report: &RunReport) -> Result<Vec<Inputs>, Fault> {
        let (mut rows, trigger) = (report.task.each_row(), self.active.snapshot().trigger);
        if !report.task.rows.is_empty() {
            for finished in self.engine.store().finished_rows(report.task.id)?.rows {
                if let Some(at) = rows.iter().position(|row| *row == finished) {
                    let label = table::row_label(&rows.remove(at));
                    self.run_log.log(format!("skipping a row that the interrupted run finished: {label}"));
                }
            }
        }
        if trigger != Trigger::Manual && report.task.task_options.once_per.is_some() {
            rows.retain(|row| !self.memory(report, row).is_ok_and(|memory| memory.done_until > Some(Timestamp::now())));
        }
        if trigger == Trigger::Retry {
            let awaits_retry = |row: &Inputs| self.memory(report, row).is_ok_and(|memory| memory.retries > 0);
            match self.engine.store().retry_rows(report.task.id)? {
                Some(wanted) => rows.retain(|row| wanted.contains(row)),
                None if rows.iter().any(awaits_retry) => rows.retain(awaits_retry),
                None => {}
            }
        }
        Ok(rows)
    }

    async fn attempt_row(&self, report: &mut RunReport, inputs: Inputs) -> Result<Row, Fault> {
        self.run_log.begin_row(&inputs);
        if !inputs.is_empty() && report.rows_ended() > 0 && report.not_before.is_none() {
            let gap = Duration::from_secs(self.config.limits.host_gap_seconds.into());
            self.active.cancel.run_until_cancelled(tokio::time::sleep(gap)).await;
        }
        let resets = self.engine.store().resets(report.task.id)?;
        let memory = self.memory(report, &inputs)?;
        let mut outcome = match report.task.task_options.agent.clone() {
            Some(goal) => Box::pin(self.run_agent(report, &goal, &inputs)).await?,
            None => self.run_script(report, &inputs, &memory).await,
        };
        if let (Some(file), Ok(success)) = (report.task.task_options.write_to.clone(), &outcome.ending)
            && outcome.is_good()
        {
            let (task, result, folders) =
                (report.task.clone(), success.result.clone(), self.engine.runner.home.folders());
            if let Err(fault) =
                crate::actor::unblock(move || super::table::write(&task, &file, &result, &folders)).await
            {
                (outcome.ending, outcome.failure_class) = (Err(fault), crate::run::FailureClass::Permanent);
            }
        }
        self.active.update(|run| {
            run.acting_row = None;
            let is_telling = |fetched: &Fetched| report.rows_ended() == 0 || fetched.by == FetchedBy::Browser;
            if let Some(Fetched { by, reason }) = outcome.fetched.take().filter(is_telling) {
                (run.fetched_by, run.fetch_reason) = (by, reason);
            }
        });
        let is_last = report.pending.len() == 1 && outcome.ending.is_ok();
        if let Some(way) = self.active.snapshot().fetch_in_words().filter(|_| is_last && self.active.task.is_some()) {
            self.run_log.log(format!("fetched {way}"));
        }
        let now = Timestamp::now();
        let not_before = outcome.retry_after.as_deref().and_then(|header| timetable::retry_after(header, now));
        report.not_before = report.not_before.max(not_before);
        if let (Err(fault), Some(time)) = (&mut outcome.ending, not_before.and(report.long_wait())) {
            fault.message +=
                &format!(" The site asked errand to wait, so the next try is {}.", text::relative(time, now));
        }
        let outage = self.engine.runs.outage_of(&report.task, &mut outcome).await;
        Ok(Row { inputs, outcome, start: RowStart { memory, resets }, outage })
    }

    fn memory(&self, report: &RunReport, row: &Inputs) -> Result<Memory, Fault> {
        let has_own_inputs = !self.active.snapshot().inputs.is_empty();
        Ok(if has_own_inputs { Memory::default() } else { self.engine.store().memory(report.task.id, row)? })
    }

    fn spec(&self, task: &Task) -> RunSpec {
        let page = PageSpec { url: task.url.clone(), grants: task.grants.clone(), options: task.options.clone() };
        RunSpec { page, browser: self.config.browser(self.environment), limits: self.config.limits }
    }

    /// A script that the user has changed has no record yet: nothing is expected of it, and it is not mended.
    fn is_proven(version: &Version, memory: &Memory) -> bool {
        version.mended || memory.good_version == Some(version.number)
    }

    fn script(&self, report: &RunReport, row: &Inputs, memory: &Memory) -> Script {
        let Run { id, task_id, .. } = *self.active.snapshot();
        let (task, version) = (&report.task, report.current());
        let mut folder = self.engine.runner.home.run_folder(task_id, id);
        folder.extend(task.rows.iter().position(|other| other == row).map(|at| format!("row-{}", at + 1)));
        Script {
            source: version.source.clone(),
            first_match: version.first_match,
            inputs: task.inputs.clone().into_iter().chain(row.clone()).collect(),
            state: memory.state.clone(),
            landmarks: task_id.map(|_| memory.landmarks.clone()),
            readers: if version.mended || memory.good_version.is_none_or(|good| good == version.number) {
                memory.readers.clone()
            } else {
                Default::default()
            },
            expectation: if Self::is_proven(version, memory) {
                Expectation::of(memory, &task.task_options)
            } else {
                Expectation::default()
            },
            picture: task.task_options.screenshot,
            folder,
            cancel: self.active.cancel.clone(),
        }
    }

    async fn run_script(&self, report: &RunReport, row: &Inputs, memory: &Memory) -> Outcome {
        if report.not_before.is_some_and(|time| time > Timestamp::now()) {
            return Outcome::unstarted(FaultKind::Navigation.because("The site has asked errand to wait."));
        }
        if !row.is_empty() {
            self.run_log.log(format!("row: {}", table::row_label(row)));
        }
        let (mut spec, script) = (self.spec(&report.task), self.script(report, row, memory));
        let had_acted = self.active.snapshot().acted;
        let mut first = self.fetch(report, &spec, script.clone(), memory).await;
        self.active.update(|run| run.acted = had_acted || first.acted);
        let (Ok(success), Some([baseline])) = (&mut first.ending, &memory.baseline) else { return first };
        let (task, abilities) = (&report.task, &report.current().abilities);
        let comparison = Comparison::new(&task.task_options.ignore, &task.url);
        let has_effects = first.acted || abilities.asks || task.grants.workspace.is_some() || first.has_downloads;
        let compared = success.compared();
        let is_new = !comparison.same(baseline, &compared) && Self::is_proven(report.current(), memory);
        let is_exact = task.task_options.watch.is_exact() && success.doubt.is_none();
        if !is_new || is_exact || success.decides_itself || has_effects || first.retry_after.is_some() {
            return first;
        }
        self.run_log.log("the result has changed; loading again, to tell news from noise".into());
        let is_http = first.fetched.as_ref().is_some_and(|fetched| fetched.by == FetchedBy::Http);
        spec.page.options.fetch = Some(if is_http { FetchMode::Http } else { FetchMode::Browser });
        let second = self.fetch(report, &spec, script, &Memory::default()).await;
        match &second.ending {
            _ if success.doubt.is_some() && second.is_good() => {
                return Outcome { fetched: first.fetched, fetch_memory: first.fetch_memory, ..second };
            }
            Ok(again) if second.is_good() && !comparison.same(&compared, &again.compared()) => {
                success.steadied = Some(steady(&comparison, baseline, &compared, &again.compared()));
            }
            _ => {}
        }
        first
    }

    async fn fetch(&self, report: &RunReport, spec: &RunSpec, script: Script, memory: &Memory) -> Outcome {
        let (task, version, run) = (&report.task, report.current(), self.active.snapshot());
        let priority = self.config.route(&task.task_options).priority;
        // The run's own judgement, on a copy of the memory.
        let is_quiet = |success: &Success| {
            let assessment = judge_of(task, version, &run).success(&mut memory.clone(), success.clone());
            let is_silent = assessment.notifications.iter().all(|(kind, _)| *kind == NotificationKind::Done);
            memory.baseline.is_some() && is_silent && assessment.changes.is_empty() && assessment.flag.is_none()
        };
        let plan = FetchPlan {
            browsers: &self.config.browsers,
            memory: (run.task_id.is_some() && run.inputs.is_empty()).then_some(&memory.fetch),
            needs_browser: script_needs_browser(&version.abilities, &task.grants)
                .or(task_needs_browser(&task.task_options, priority)),
            uses_readers: version.abilities.uses.readers,
            is_quiet: &is_quiet,
        };
        self.engine.runner.fetch(plan, spec, script, self.run_log).await
    }

    async fn mend(&self, report: &mut RunReport) -> Result<(), Fault> {
        let (run, store) = (self.active.snapshot(), self.engine.store());
        let Row { inputs, outcome, .. } = &report.rows[0];
        let memory = self.memory(report, inputs)?;
        if run.task_id.is_none() || !Self::is_proven(&report.script, &memory) || store.repair(report.task.id)?.is_some()
        {
            return Ok(());
        }
        // A page that was only slow costs nothing to wait for, so the model comes after the retries.
        let waits = may_retry(&run, &report.task, &memory, FailureClass::PageChanged, &self.config.limits);
        let asks = if waits { 0 } else { MOST_MODEL_ASKS.saturating_sub(memory.model_asks) };
        let account = store.new_id();
        let mut mender = Mender {
            models: Models {
                runner: &self.engine.runner,
                config: self.config,
                environment: self.environment,
                observer: self.run_log,
                proposal: account,
                task: Some(report.task.name.clone()),
            },
            task: &report.task,
            broken: &report.script,
            spec: &self.spec(&report.task),
            script: &self.script(report, inputs, &memory),
            asks_left: asks,
        };
        let mending = self.active.cancel.run_until_cancelled(Box::pin(mender.mend(outcome))).await.flatten();
        (report.model_asks, report.account) = (asks - mender.asks_left, Some(account));
        report.has_new_repair = mending.is_some();
        match mending {
            Some(Mending::Done(done)) => {
                let (version, outcome) = *done;
                (report.mended, report.rows[0].outcome) = (Some(version), outcome);
                for at in 1..report.rows.len() {
                    let Row { inputs, start, .. } = &report.rows[at];
                    self.run_log.begin_row(inputs);
                    report.rows[at].outcome = self.run_script(report, inputs, &start.memory).await;
                    self.active.update(|run| run.acting_row = None);
                }
            }
            Some(Mending::Waiting(repair)) => report.repair = Some(*repair),
            None => self.run_log.log("mending: no replacement for the missing element was found".into()),
        }
        Ok(())
    }
}
