//! A run's life: queued, running, and then settled in one transaction.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::FutureExt;
use jiff::Timestamp;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{Caller, Engine, journal::Journal};
use crate::{
    config::Config,
    domain::*,
    lock::Lock,
    policy::alerts,
    protocol::{Environment, Event, PageSpec},
    run::{Outcome, Outing, Script},
};

/// Lets the reply reach its client before the next run's page takes the processor.
const WARM_DELAY: Duration = Duration::from_millis(15);
const FREQUENT: Duration = Duration::from_secs(120);

pub struct Active {
    pub run: Mutex<Run>,
    pub log: Mutex<Vec<LogLine>>,
    cancel: CancellationToken,
    over: CancellationToken,
}

/// A script that has no task.
struct Once {
    source: String,
    page: PageSpec,
    inputs: Inputs,
    /// Its record is kept as long as its connection.
    closed: CancellationToken,
}

impl Active {
    pub fn snapshot(&self) -> Box<Run> {
        Box::new(self.run.locked().clone())
    }
}

impl Engine {
    pub(super) async fn exec(
        self: &Arc<Self>,
        source: String,
        mut page: PageSpec,
        inputs: Inputs,
        caller: &Caller,
    ) -> Result<Box<Run>, Fault> {
        self.complete_grants(&mut page.grants).await?;
        let run = Run::queued(self.store().new_id(), Trigger::Manual, Timestamp::now());
        let once = Once { source, page, inputs, closed: caller.closed.clone() };
        Ok(self.enqueue(run, Some(once), Environment::clone(&caller.environment)))
    }

    pub(super) async fn run_now(self: &Arc<Self>, name: &str, caller: &Caller) -> Result<Box<Run>, Fault> {
        self.run_task(&self.store().task_named(name)?, Trigger::Manual, Environment::clone(&caller.environment)).await
    }

    pub(super) async fn run_task(
        self: &Arc<Self>,
        task: &Task,
        trigger: Trigger,
        environment: Environment,
    ) -> Result<Box<Run>, Fault> {
        let queued = Run::queued(self.store().new_id(), trigger, Timestamp::now());
        let run = Run { task: Some(task.name.clone()), task_id: Some(task.id), ..queued };
        self.jot_run(run.clone()).await?;
        Ok(self.enqueue(run, None, environment))
    }

    async fn jot_run(&self, run: Run) -> Result<(), Fault> {
        self.store()
            .jot(move |_, changes| {
                changes.put_run(&run);
                Ok(())
            })
            .await
    }

    fn enqueue(self: &Arc<Self>, run: Run, once: Option<Once>, environment: Environment) -> Box<Run> {
        let cancel = once.as_ref().map_or_else(CancellationToken::new, |once| once.closed.child_token());
        let active = Arc::new(Active {
            run: Mutex::new(run.clone()),
            log: Mutex::default(),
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
                engine.runner.warm().await;
            }
        });
        Box::new(run)
    }

    /// True if another run is likely to come soon.
    async fn carry_out(&self, active: &Active, once: Option<Once>, environment: &Environment) -> bool {
        let config = self.config();
        let limits = config.as_ref().map(|config| config.limits).unwrap_or_default();
        let admitted = active.cancel.run_until_cancelled(self.wait_for_turn(active, limits.parallel_runs)).await;
        let (started, journal) = (Instant::now(), Journal::new(self, active, limits.log_kb));
        let attempt = async {
            admitted.ok_or_else(|| FaultKind::Cancelled.because("The run was cancelled before it started."))?;
            let (outing, script) = self.prepare(active, once, &config?, environment).await?;
            Ok(journal.flushing(self.runner.execute(&outing, script, &journal)).await)
        };
        let crashed = |_| {
            Err(FaultKind::Daemon
                .because("errand hit a bug in this run. Please report it, with daemon.log from errand's home."))
        };
        let outcome = std::panic::AssertUnwindSafe(attempt).catch_unwind().await.unwrap_or_else(crashed);
        let outcome = outcome.unwrap_or_else(Outcome::unstarted);
        journal.flush().await;

        let mut run = *active.snapshot();
        run.duration_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        let (trigger, unsettled) = (run.trigger, run.clone());
        *active.run.locked() = self.settle(run, outcome, limits.runs_kept).await.unwrap_or_else(|fault| {
            let mut run = unsettled;
            run.fail(fault);
            run
        });
        !self.stopping.is_cancelled() && (trigger == Trigger::Manual || self.timetable.has_run_within(FREQUENT))
    }

    /// First come, first served, up to the limit; and a task never overlaps itself.
    async fn wait_for_turn(&self, active: &Active, most: usize) {
        let Run { id, task_id: task, .. } = *active.snapshot();
        loop {
            let vacancy = self.vacancy.notified();
            let others: Vec<_> = self
                .active
                .locked()
                .values()
                .map(|other| other.snapshot())
                .filter(|run| !run.status.is_over())
                .collect();
            // A run that waits for a person uses no processor, and must not hold up the rest.
            let asking: Vec<_> = self.questions.open().iter().map(|question| question.run).collect();
            let working =
                others.iter().filter(|run| run.status == RunStatus::Running && !asking.contains(&run.id)).count();
            // Runs are queued after a write, so a later id can have started before this one arrived.
            let is_ahead = |run: &Run| run.id < id || run.status == RunStatus::Running;
            if working < most && !others.iter().any(|run| task.is_some() && run.task_id == task && is_ahead(run)) {
                let mut run = active.run.locked();
                (run.status, run.started_at) = (RunStatus::Running, Timestamp::now());
                return;
            }
            vacancy.await;
        }
    }

    /// A task is read only now, so that a run that has queued sees the state that the one before it left.
    async fn prepare(
        &self,
        active: &Active,
        once: Option<Once>,
        config: &Config,
        environment: &Environment,
    ) -> Result<(Outing, Script), Fault> {
        let Run { id, task_id: task, .. } = *active.snapshot();
        let (source, page, inputs, state, first_match) = match once {
            Some(once) => (once.source, once.page, once.inputs, serde_json::Map::new(), false),
            None => {
                let gone = || FaultKind::Cancelled.because("The task has been removed.");
                let task = self.store().task(task.ok_or_else(gone)?)?.ok_or_else(gone)?;
                let Version { source, first_match, .. } = self.store().script(&task)?;
                task.require_approval(&source)?;
                active.run.locked().version = Some(task.version);
                self.jot_run(*active.snapshot()).await?;
                let page = PageSpec { url: task.url, grants: task.grants, options: task.options };
                (source, page, task.inputs, self.store().memory(task.id)?.state, first_match)
            }
        };
        self.publish(Event::Run(active.snapshot()));
        let script = Script {
            source,
            first_match,
            inputs,
            state,
            folder: self.runner.home.run_folder(task, id),
            cancel: active.cancel.clone(),
        };
        Ok((Outing { page, browser: config.browser(environment), limits: config.limits }, script))
    }

    /// The outcome, the state, the baseline and the notifications are committed together or not at all.
    async fn settle(&self, mut run: Run, outcome: Outcome, kept: usize) -> Result<Run, Fault> {
        (run.acted, run.files) = (outcome.acted, outcome.files);
        let stopping = self.stopping.is_cancelled();
        let conclude = move |run: &mut Run, memory: &mut Memory| match outcome.ending {
            Ok(success) => alerts::settle_success(run, memory, success),
            Err(fault) => {
                run.fail(if stopping && fault.kind == FaultKind::Cancelled { interrupted(run.acted) } else { fault });
                alerts::settle_failure(run, memory);
            }
        };
        let Some(task) = run.task_id else {
            conclude(&mut run, &mut Memory::default());
            if !run.files.is_empty() {
                self.trim_exec_files(kept);
            }
            return Ok(run);
        };
        let settled = self.store().commit(move |store, changes| {
            let mut memory = store.memory(task)?;
            conclude(&mut run, &mut memory);
            if store.task(task)?.is_none() {
                return Ok((run, Vec::new(), Vec::new()));
            }
            let expired = changes.trim_runs(store, task, kept)?;
            changes.put_run(&run);
            changes.put_memory(task, &memory);
            let entries: Vec<_> = run
                .notifications
                .iter()
                .map(|each| InboxEntry::new(store.new_id(), &run, each.clone(), Timestamp::now()))
                .collect();
            entries.iter().for_each(|entry| changes.post(entry));
            Ok((run, entries, expired))
        });
        let (run, entries, expired) = settled.await?;
        self.announce_mail(entries);
        for old in expired {
            // Downloads are the user's, and stay; a folder that holds nothing else goes.
            let folder = self.runner.home.run_folder(Some(task), old);
            let _ = [Outcome::OUTLINE_FILE, Outcome::PICTURE_FILE].map(|name| std::fs::remove_file(folder.join(name)));
            let _ = std::fs::remove_dir(folder);
        }
        Ok(run)
    }

    fn trim_exec_files(&self, kept: usize) {
        let entries = std::fs::read_dir(self.runner.home.task_folder(None)).into_iter().flatten().flatten();
        let mut folders: Vec<_> = entries.map(|entry| entry.path()).collect();
        folders.sort();
        folders.iter().rev().skip(kept).for_each(|folder| drop(std::fs::remove_dir_all(folder)));
    }

    pub(super) async fn mark_interrupted(&self) -> Result<(), Fault> {
        let mark = |store: &crate::store::Store, changes: &mut crate::store::Changes| {
            for mut run in store.unfinished_runs()? {
                run.fail(interrupted(run.acted));
                changes.put_run(&run);
            }
            Ok(changes.trim_inbox(store)?)
        };
        self.store().commit(mark).await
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

fn interrupted(acted: bool) -> Fault {
    let advice = if acted {
        "It had begun to act on the site: check there before you run it again."
    } else {
        "Nothing of it was kept."
    };
    FaultKind::Interrupted.because(format!("errand stopped during this run. {advice}"))
}
