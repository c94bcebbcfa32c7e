//! A run's life: queued, running, and then settled in one transaction.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::FutureExt;
use jiff::Timestamp;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use url::Url;

use super::{
    Caller, Engine,
    attempt::{Row, RunAttempt, RunReport},
    commit::interrupted,
    run_log::RunLog,
};
use crate::{
    domain::*,
    lock::Lock,
    protocol::{Environment, Event},
    run::{LivePage, Outcome},
    store::Store,
};

/// Lets the reply reach its client before the next run's page takes the processor.
const WARM_DELAY: Duration = Duration::from_millis(15);
const MOST_QUEUED: usize = 100;
const FREQUENT: Duration = Duration::from_secs(120);

pub struct Active {
    pub run: Mutex<Run>,
    pub log: Mutex<Vec<LogLine>>,
    pub live_page: Mutex<Option<Arc<LivePage>>>,
    pub host: Option<Host>,
    pub cancel: CancellationToken,
    over: CancellationToken,
}

/// A script that has no task.
pub struct Once {
    report: RunReport,
    /// Its record is kept as long as its connection.
    closed: CancellationToken,
}

impl Active {
    pub fn snapshot(&self) -> Box<Run> {
        Box::new(self.run.locked().clone())
    }
}

pub fn queued(store: &Store, task: &Task, trigger: Trigger) -> Run {
    Run {
        task: Some(task.name.clone()),
        task_id: Some(task.id),
        ..Run::queued(store.new_id(), trigger, Timestamp::now())
    }
}

impl Engine {
    pub(super) async fn exec(
        self: &Arc<Self>,
        mut task: Task,
        source: String,
        caller: &Caller,
    ) -> Result<Box<Run>, Fault> {
        self.complete_grants(&mut task.grants).await?;
        let run = Run::queued(self.store().new_id(), Trigger::Manual, Timestamp::now());

        let script = Version::first(source, Author::User, Abilities::default(), task.created_at);
        let (url, closed) = (task.url.clone(), caller.closed.clone());
        Ok(self.enqueue(
            run,
            &url,
            Some(Once { report: RunReport::new(task, script), closed }),
            Environment::clone(&caller.environment),
        ))
    }

    pub(super) async fn run_now(
        self: &Arc<Self>,
        name: &str,
        inputs: Inputs,
        caller: &Caller,
    ) -> Result<Box<Run>, Fault> {
        let task = self.store().task_named(name)?;
        if self.runs_of(task.id).len() >= MOST_QUEUED {
            return Err(FaultKind::Limit.because(format!("{name} has {MOST_QUEUED} runs waiting. Let some end first.")));
        }
        let run = Run { inputs, ..queued(self.store(), &task, Trigger::Manual) };
        self.store_run(run.clone()).await?;
        Ok(self.enqueue(run, &task.url, None, Environment::clone(&caller.environment)))
    }

    async fn store_run(&self, run: Run) -> Result<(), Fault> {
        self.store()
            .commit_unsynced(move |_, changes| {
                changes.put_run(&run);
                Ok(())
            })
            .await
    }

    pub(super) fn enqueue(
        self: &Arc<Self>,
        run: Run,
        url: &Url,
        once: Option<Once>,
        environment: Environment,
    ) -> Box<Run> {
        let cancel = once.as_ref().map_or_else(CancellationToken::new, |once| once.closed.child_token());
        let active = Arc::new(Active {
            run: Mutex::new(run.clone()),
            log: Mutex::default(),
            live_page: Mutex::default(),
            host: Host::of(url),
            cancel,
            over: CancellationToken::new(),
        });
        self.active.locked().insert(run.id, active.clone());
        self.publish(Event::Run(active.snapshot()));
        let (engine, id) = (self.clone(), run.id);
        tokio::spawn(async move {
            let closed = once.as_ref().map(|once| once.closed.clone());
            let warm = engine.carry_out(&active, once, &environment).await;
            active.over.cancel();
            engine.vacancy.notify_waiters();
            if let Some(closed) = closed {
                let engine = engine.clone();
                tokio::spawn(closed.cancelled_owned().map(move |()| drop(engine.active.locked().remove(&id))));
            } else {
                engine.active.locked().remove(&id);
            }
            engine.publish(Event::Run(active.snapshot()));
            if warm {
                sleep(WARM_DELAY).await;
                // While runs are under way there is no idle time to use, and they would wait for it.
                if engine.active.locked().values().all(|other| other.run.locked().status.is_over()) {
                    engine.runner.warm().await;
                }
            }
        });
        Box::new(run)
    }

    /// True if another run is likely to come soon.
    async fn carry_out(&self, active: &Active, once: Option<Once>, environment: &Environment) -> bool {
        let config = self.config();
        let limits = config.as_ref().map(|config| config.limits).unwrap_or_default();
        let slots = config
            .iter()
            .flat_map(|config| config.browsers.values())
            .map(|browser| browser.slots.get())
            .fold(0, usize::saturating_add);
        let turn = Limits { parallel_runs: if slots > 0 { slots } else { limits.parallel_runs }, ..limits };
        let admitted = active.cancel.run_until_cancelled(self.wait_for_turn(active, &turn)).await;
        // A browser may have lost the user's trust while this run waited.
        let config = if slots > 0 { self.config() } else { config };
        let (started, run_log) = (Instant::now(), RunLog::new(self, active, limits.log_kb));
        let settled = async {
            let mut report = once.map_or_else(|| self.load(active), |once| Ok(once.report))?;
            let attempt = async {
                admitted.ok_or_else(|| FaultKind::Cancelled.because("The run was cancelled before it started."))?;
                self.begin(active, &report).await?;
                let attempt = RunAttempt { engine: self, active, run_log: &run_log, config: &config?, environment };
                run_log.flushing(attempt.follow(&mut report)).await
            };
            let crashed = |_| {
                Err(FaultKind::Daemon
                    .because("errand hit a bug in this run. Please report it, with daemon.log from errand's home."))
            };
            if let Err(fault) = std::panic::AssertUnwindSafe(attempt).catch_unwind().await.unwrap_or_else(crashed) {
                let unplayed = report
                    .task
                    .each_row()
                    .into_iter()
                    .filter(|inputs| report.rows.iter().all(|row| row.inputs != *inputs));
                report.rows.extend(
                    unplayed
                        .map(|inputs| Row { inputs, outcome: Outcome::unstarted(fault.clone()) })
                        .collect::<Vec<_>>(),
                );
            }
            run_log.flush().await;
            let run =
                Run { duration_ms: started.elapsed().as_millis().try_into().unwrap_or(u64::MAX), ..*active.snapshot() };
            for fault in report.rows.iter_mut().filter_map(|row| row.outcome.ending.as_mut().err()) {
                if self.stopping.is_cancelled() && fault.kind == FaultKind::Cancelled {
                    *fault = interrupted(run.acted);
                }
            }
            self.settle(run, report, limits).await
        };
        let settled = settled.await;
        let mut run = active.run.locked();
        match settled {
            Ok(settled) => *run = settled,
            Err(fault) => run.fail(fault),
        }
        self.tally.count(&run);
        !self.stopping.is_cancelled() && (run.trigger == Trigger::Manual || self.timetable.has_run_within(FREQUENT))
    }

    /// A task is read only when its turn has come, so that a run that has queued sees what the one before it left.
    fn load(&self, active: &Active) -> Result<RunReport, Fault> {
        let gone = || FaultKind::Cancelled.because("The task has been removed.");
        let Run { task_id, inputs, .. } = *active.snapshot();
        let mut task = self.store().task(task_id.ok_or_else(gone)?)?.ok_or_else(gone)?;
        if !inputs.is_empty() {
            task.inputs.extend(inputs);
            task.rows.clear();
        }
        Ok(RunReport::new(task.clone(), self.store().script(&task)?))
    }

    async fn begin(&self, active: &Active, RunReport { task, script, .. }: &RunReport) -> Result<(), Fault> {
        let Run { task_id, trigger, .. } = *active.run.locked();
        if task_id.is_some() {
            task.require_approval(&script.source)?;
            if trigger != Trigger::Manual && !task.enabled {
                return Err(FaultKind::Cancelled.because("The task was disabled while this run waited."));
            }
            active.run.locked().version = Some(task.version);
            self.store_run(*active.snapshot()).await?;
        }
        self.publish(Event::Run(active.snapshot()));
        Ok(())
    }

    pub(super) async fn drain_runs(&self) {
        let all: Vec<_> = self.active.locked().values().cloned().collect();
        all.iter().for_each(|active| active.cancel.cancel());
        let _ = timeout(
            Duration::from_secs(10),
            futures::future::join_all(all.iter().map(|active| active.over.cancelled())),
        )
        .await;
    }

    pub(super) fn runs_of(&self, task: TaskId) -> Vec<RunId> {
        self.active
            .locked()
            .iter()
            .filter(|(_, active)| active.run.locked().task_id == Some(task))
            .map(|(id, _)| *id)
            .collect()
    }

    fn active(&self, run: RunId) -> Option<Arc<Active>> {
        self.active.locked().get(&run).cloned()
    }

    pub(super) async fn wait(&self, run: RunId) -> Result<Box<Run>, Fault> {
        let Some(active) = self.active(run) else { return self.find_run(Some(&run.to_string())) };
        active.over.cancelled().await;
        Ok(active.snapshot())
    }

    pub(super) async fn cancel(&self, run: RunId) -> Result<Box<Run>, Fault> {
        self.active(run).iter().for_each(|active| active.cancel.cancel());
        self.wait(run).await
    }

    pub(super) fn runs(&self, task: Option<&str>, limit: usize) -> Result<Vec<Run>, Fault> {
        let task = task.map(|name| self.store().task_named(name)).transpose()?;
        Ok(self.store().runs(task.map(|task| task.id), limit)?)
    }

    pub(super) fn find_run(&self, of: Option<&str>) -> Result<Box<Run>, Fault> {
        if let Some(id) = of.and_then(|text| text.parse().ok())
            && let Some(run) = self.active(id).map(|active| active.snapshot()).or(self.store().run(id)?.map(Box::new))
        {
            return Ok(run);
        }
        let never = || {
            FaultKind::NotFound
                .because(format!("There is no run yet. Start one with `errand run {}`.", of.unwrap_or("NAME")))
        };
        self.runs(of, 1)?.pop().map(Box::new).ok_or_else(never)
    }

    pub(super) fn log(&self, run: RunId, from: u32) -> Result<Vec<LogLine>, Fault> {
        let mut lines =
            self.active(run).map_or_else(|| self.store().log(run), |active| Ok(active.log.locked().clone()))?;
        lines.retain(|line| line.index >= from);
        Ok(lines)
    }
}
