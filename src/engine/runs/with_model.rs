//! The runs that need a model every time: one call on a script's result, or a job of the agent's in place of a script.

use std::sync::Arc;

use serde_json::json;

use super::{attempt::RunAttempt, report::RunReport};
use crate::{
    authoring::Models,
    domain::*,
    engine::jobs::{JobHandle, NewJob},
    policy::task::news::{Comparison, Success},
    protocol::Brief,
    run::{FailureClass, Observer, Outcome},
};

impl RunAttempt<'_> {
    /// A result that was judged last time is not judged again. If the model fails the run does, so that it is next time.
    pub(super) async fn judge(&self, report: &mut RunReport, question: &str) -> Result<(), Fault> {
        let (runner, task) = (&self.engine.runner, &report.task);
        let account = *report.account.get_or_insert_with(|| runner.store.new_id());
        let (config, environment, observer) = (self.config, self.environment, self.run_log);
        let models = Models { runner, config, environment, observer, proposal: account, task: Some(task.name.clone()) };
        for row in &mut report.rows {
            let Some(success) = row.outcome.ending.as_mut().ok().filter(|success| success.doubt.is_none()) else {
                continue;
            };
            let earlier = runner.store.memory(task.id, &row.inputs)?.baseline.map(|[result]| result);
            success.decides_itself = true;
            if earlier.as_ref().is_some_and(|old| {
                Comparison::new(&task.task_options.ignore, &task.url)
                    .same(old, success.steadied.as_ref().unwrap_or(&success.result))
            }) {
                continue;
            }
            self.run_log.log("asking the model to judge the result".into());
            let judging =
                self.active.cancel.run_until_cancelled(models.judge(question, &success.result, earlier.as_ref()));
            match judging.await.unwrap_or_else(|| Err(FaultKind::Cancelled.because("The run was cancelled."))) {
                Ok(message) => success.messages.extend(message),
                Err(fault) => (row.outcome.ending, row.outcome.failure_class) = (Err(fault), FailureClass::Permanent),
            }
        }
        Ok(())
    }

    /// The task has a conversation of its own, so each job knows what the last ones found.
    pub(super) async fn run_agent(
        &self,
        report: &mut RunReport,
        goal: &str,
        inputs: &Inputs,
    ) -> Result<Outcome, Fault> {
        let Task { id, name, url, grants, options, .. } = report.task.clone();
        let inputs: Inputs = report.task.inputs.clone().into_iter().chain(inputs.clone()).collect();
        let zone = jiff::tz::TimeZone::system().iana_name().unwrap_or("UTC").into();
        let conversation = Some(u64::from(id).into());
        let job = self.engine.new_job(Brief {
            request: goal.into(),
            url: Some(url),
            grants,
            options,
            zone,
            conversation,
            ..Brief::default()
        })?;
        let job = Job {
            title: name.to_string(),
            task: Some(name),
            instructions: Some(format!(
                "This is one run of that, and errand handles its schedule. Its inputs: {}",
                json!(inputs)
            )),
            settings: JobSettings { mode: Some(Mode::Single), ..job.settings },
            ..job
        };
        // What an agent has done cannot be known beforehand, so such a run is never repeated unasked.
        self.run_log.acting().await?;
        self.run_log.log(format!("the agent has begun: errand jobs {}", job.id));
        let (run, cancel) = (Some(self.active.id), self.active.cancel.child_token());
        let handle = JobHandle { run, cancel, ..JobHandle::new(&job, Arc::new(self.environment.clone())) };
        let new = NewJob { steps: Vec::new(), said: Some(goal.into()) };
        let handle = self.engine.jobs.launch(job.clone(), handle, Some(new)).await?;
        report.account = Some(u64::from(job.id).into());
        let progress = self.engine.await_job(job.id, &handle).await?.progress;
        let success = Success {
            result: json!({"answer": progress.answer, "sources": progress.sources}),
            messages: Vec::from_iter(
                report.task.task_options.judge.is_none().then(|| text::shorten(&progress.report(), 4000)),
            ),
            decides_itself: true,
            ..Success::default()
        };
        let ending = progress.error.as_ref().map_or(Ok(success), |fault| Err(fault.kind.because(progress.ending())));
        Ok(Outcome { acted: true, ..Outcome::new(ending) })
    }
}
