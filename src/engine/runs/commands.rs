//! The commands that start, cancel and look up runs.

use jiff::Timestamp;

use super::{Exec, RunRequest, report::RunReport};
use crate::{
    domain::*,
    engine::{Caller, Engine},
    policy::task::timetable,
};

const MOST_QUEUED: usize = 100;

impl Engine {
    pub(in crate::engine) async fn exec(
        &self,
        mut task: Task,
        source: String,
        caller: &Caller,
    ) -> Result<Box<Run>, Fault> {
        self.complete_grants(&mut task.grants).await?;
        let run = Run::queued(self.store().new_id(), Trigger::Manual, Timestamp::now());
        let (url, script) =
            (task.url.clone(), Version::first(source, Author::User, Abilities::default(), task.created_at));
        let exec = Some(Exec { report: RunReport::new(task, script), closed: caller.closed.clone() });
        self.runs.enqueue(RunRequest { run, url, exec, environment: (*caller.environment).clone() }).await
    }

    pub(in crate::engine) async fn run_now(
        &self,
        name: &str,
        inputs: Inputs,
        caller: &Caller,
    ) -> Result<Box<Run>, Fault> {
        let task = self.store().task_named(name)?;
        if self.runs.of_task(task.id).len() >= MOST_QUEUED {
            return Err(FaultKind::Limit.because(format!("{name} has {MOST_QUEUED} runs waiting. Let some end first.")));
        }
        if task.plan.awaits_baseline && inputs.is_empty() {
            self.forgo_early_baseline(task.id).await?;
        }
        let run = Run { inputs, ..Run::of_task(self.store().new_id(), &task, Trigger::Manual, Timestamp::now()) };
        self.store().save_run_unsynced(run.clone()).await?;
        self.runs
            .enqueue(RunRequest { run, url: task.url, exec: None, environment: (*caller.environment).clone() })
            .await
    }

    /// A run by hand takes the baseline, so the schedule starts as any other does.
    async fn forgo_early_baseline(&self, id: TaskId) -> Result<(), Fault> {
        let planned = self.store().commit(move |store, changes| {
            let Some(mut task) = store.task(id)?.filter(|task| task.plan.awaits_baseline) else { return Ok(()) };
            timetable::plan(&mut task, Timestamp::now());
            changes.put_task(store, &task)
        });
        planned.await
    }

    pub(in crate::engine) async fn wait(&self, run: RunId) -> Result<Box<Run>, Fault> {
        let Some(active) = self.runs.get(run) else { return self.find_run(Some(&run.to_string())) };
        active.ended.cancelled().await;
        Ok(active.snapshot())
    }

    pub(in crate::engine) async fn cancel(&self, run: RunId) -> Result<Box<Run>, Fault> {
        if let Some(active) = self.runs.get(run) {
            active.cancel.cancel();
        }
        self.wait(run).await
    }

    pub(in crate::engine) fn list_runs(&self, task: Option<&str>, limit: usize) -> Result<Vec<Run>, Fault> {
        let task = task.map(|name| self.store().task_named(name)).transpose()?;
        let mut runs = self.store().runs(task.map(|task| task.id), limit)?;
        for run in runs.iter_mut().filter(|run| run.status == RunStatus::Queued) {
            run.waiting_for = self.runs.get(run.id).and_then(|active| active.snapshot().waiting_for);
        }
        Ok(runs)
    }

    pub(in crate::engine) fn find_run(&self, of: Option<&str>) -> Result<Box<Run>, Fault> {
        if let Some(id) = of.and_then(|text| text.parse().ok())
            && let Some(run) = self.runs.get(id).map(|active| active.snapshot()).or(self.store().run(id)?.map(Box::new))
        {
            return Ok(run);
        }
        let never = || {
            FaultKind::NotFound
                .because(format!("There is no run yet. Start one with `errand run {}`.", of.unwrap_or("NAME")))
        };
        self.list_runs(of, 1)?.pop().map(Box::new).ok_or_else(never)
    }

    pub(in crate::engine) async fn log(&self, run: RunId, from: u32) -> Result<Vec<LogLine>, Fault> {
        if let Some(active) = self.runs.get(run) {
            return Ok(active.log_from(from as usize));
        }
        let mut lines = self.store().scan(move |store| store.log(run)).await?;
        lines.retain(|line| line.index >= from);
        Ok(lines)
    }
}
