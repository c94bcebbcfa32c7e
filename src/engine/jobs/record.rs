//! Stores a job's progress, together with what its conversation shows of it.

use jiff::{SignedDuration, Timestamp};

use super::NewJob;
use crate::{agent, domain::*, engine::Engine, protocol::Event};

/// The end of a longer job is sent as a notification, since the user has likely turned to something else.
const LONG_JOB: SignedDuration = SignedDuration::from_secs(60);

impl Engine {
    pub(super) async fn store_new_job(&self, job: Job, NewJob { steps, said }: NewJob) -> Result<(), Fault> {
        let (Job { conversation: id, started_at: at, .. }, kept) = (job.clone(), self.config()?.limits.runs_kept);
        let saved = self.store().commit(move |store, changes| {
            if store.conversation(id)?.is_none() {
                let (name, workspace) = (job.title.clone(), job.grants.workspace.clone());
                changes.put_conversation(&Conversation {
                    id,
                    name,
                    page: None,
                    workspace,
                    unread: false,
                    used_at: at,
                    is_a_tasks: job.task.is_some(),
                });
            }
            // A task's conversation would grow for ever.
            if job.task.is_some() {
                changes.trim_conversation(store, id, kept)?;
            }
            said.into_iter().for_each(|words| changes.put_remark(id, &Remark { at, said: RemarkBody::Yours(words) }));
            steps.iter().for_each(|step| changes.put_step(job.id, step));
            changes.put_job(&job);
            Ok(())
        });
        saved.await.inspect(|()| self.events.publish(Event::Conversation(id)))
    }

    /// Commits the job, its latest step, their remarks and any notification of its end as one.
    pub(super) async fn record_job(&self, job: Job, step: Option<JobStep>) -> Result<(), Fault> {
        let (now, is_attended) = (Timestamp::now(), self.events.is_attended());
        let kept = self.store().commit(move |store, changes| {
            // A job that has ended stays ended, even if it was stopped just as a client resumed it.
            if !job.progress.status.is_over()
                && let Ok(stored) = store.job(job.id)
                && stored.progress.status.is_over()
            {
                return Ok((stored, Vec::new(), Vec::new()));
            }
            if job.progress.status.is_over() && job.task.is_none() {
                changes.put_pending_learning(PendingLearning { job: job.id, tries: 0 });
            }
            changes.put_job(&job);
            step.iter().for_each(|step| changes.put_step(job.id, step));
            let (progress, mut remarks, mut entries) = (&job.progress, Vec::new(), Vec::new());
            // The last step is the answer, which is shown as that.
            let is_work = |call: &StepCall| call.call.tool != agent::FINISH || call.state == CallState::Failed;
            let step = step.filter(|step| job.parent.is_none() && step.calls.iter().any(is_work));
            remarks.extend(
                step.map(|step| Remark { at: step.at, said: RemarkBody::Step(job.id, Box::new(step.abridged())) }),
            );
            if progress.status.is_over() && job.parent.is_none() {
                let answer = Some(progress.report()).filter(|report| !report.is_empty()).map(RemarkBody::Markdown);
                let error = progress.error.as_ref().map(|fault| RemarkBody::Error(fault.message.clone()));
                let said = progress
                    .table()
                    .map(RemarkBody::Markdown)
                    .into_iter()
                    .chain(answer)
                    .chain(error)
                    .chain(progress.proposal.clone().map(RemarkBody::Proposal));
                remarks.extend(
                    said.zip(0..).map(|(said, order)| Remark { at: now + SignedDuration::from_nanos(order), said }),
                );
                if let Some(conversation) = store.conversation(job.conversation)? {
                    changes.put_conversation(&Conversation { unread: true, used_at: now, ..conversation });
                }
                let is_missed = !is_attended || now.duration_since(job.started_at) > LONG_JOB;
                // A run tells of its job itself.
                if is_missed && progress.status != JobStatus::Cancelled && job.task.is_none() {
                    let kind =
                        if progress.error.is_some() { NotificationKind::Failure } else { NotificationKind::Done };
                    let notification =
                        Notification { kind, title: job.title.clone(), body: text::shorten(&progress.ending(), 1000) };
                    entries.push(InboxEntry::of_conversation(store.new_id(), job.conversation, notification, now));
                }
            }
            remarks.iter().for_each(|remark| changes.put_remark(job.conversation, remark));
            entries.iter().for_each(|entry| changes.post(entry));
            Ok((job, remarks, entries))
        });
        let (job, remarks, entries) = kept.await?;
        remarks
            .into_iter()
            .for_each(|remark| self.events.publish(Event::Remark { conversation: job.conversation, remark }));
        self.events.publish(Event::Job(Box::new(job)));
        self.publish_notifications(entries);
        Ok(())
    }
}
