//! The commands that stop, steer and pause jobs, and that keep their conversations.

use jiff::Timestamp;

use crate::{domain::*, engine::Engine, lock::Lock, protocol::Event};

impl Engine {
    /// Called at the start: a job that belonged to a run ended with that run.
    pub(in crate::engine) async fn end_jobs_of_runs(&self) -> Result<(), Fault> {
        for job in self.store().open_jobs()?.into_iter().filter(|job| job.task.is_some()) {
            self.stop_job(job.id).await?;
        }
        Ok(())
    }

    /// Returns when the job has stopped.
    pub(in crate::engine) async fn stop_job(&self, id: JobId) -> Result<(), Fault> {
        self.jobs.cancel(|job, _| job == id).await;
        self.store().job(id)?;
        // A job that waits to be resumed has no task to record its end, and neither have its nodes.
        let is_left = |job: &Job| (job.id == id || job.parent == Some(id)) && self.jobs.handle(job.id).is_err();
        for mut job in self.store().open_jobs()?.into_iter().filter(is_left) {
            job.progress.end(Some(FaultKind::Cancelled.because("Stopped.")));
            self.record_job(job, None).await?;
        }
        // A client may have resumed it meanwhile.
        self.jobs.cancel(|job, _| job == id).await;
        Ok(())
    }

    /// Passes the words to the job and its nodes. Any open request for approval is refused, so that they apply at once.
    pub(in crate::engine) async fn steer_job(&self, id: JobId, words: String) -> Result<(), Fault> {
        let (group, conversation) = (self.jobs.with_nodes(id)?, self.jobs.handle(id)?.conversation);
        let remark = Remark { at: Timestamp::now(), said: RemarkBody::Steer(id, words.clone()) };
        let kept = self.store().commit(move |_, changes| {
            changes.put_remark(conversation, &remark);
            Ok(remark)
        });
        self.events.publish(Event::Remark { conversation, remark: kept.await? });
        let asked =
            self.questions.open().into_iter().find(|question| question.job == Some(id) && question.page.is_none());
        // Any words answer a plain question.
        if asked.as_ref().is_none_or(Question::needs_approval) {
            group.iter().for_each(|handle| handle.heard.locked().push(words.clone()));
        }
        let is_nodes = |job| self.jobs.handle(job).is_ok_and(|node| node.parent == Some(id));
        for question in self
            .questions
            .open()
            .iter()
            .filter(|question| question.needs_approval() && question.job.is_some_and(is_nodes))
        {
            let _ = self.questions.answer(question.id, &"no".to_owned().into());
        }
        if let Some(question) = asked {
            let answer = if question.needs_approval() { "no".into() } else { words };
            let _ = self.questions.answer(question.id, &answer.into());
        }
        Ok(())
    }

    pub(in crate::engine) async fn control_job(&self, id: JobId, control: JobControl) -> Result<(), Fault> {
        if control != JobControl::TakeOver {
            self.jobs.with_nodes(id)?.iter().for_each(|handle| _ = handle.control.send_replace(control));
            // An agent notes it only between its calls, and a restart before then must not lose it.
            let noted = self.store().commit(move |store, changes| {
                let mut group = store.open_jobs()?;
                group.retain(|job| job.id == id || job.parent == Some(id));
                group.iter_mut().for_each(|job| job.progress.apply_control(control));
                group.iter().for_each(|job| changes.put_job(job));
                Ok(group)
            });
            noted.await?.into_iter().for_each(|job| self.events.publish(Event::Job(Box::new(job))));
            return Ok(());
        }
        let handle = self.jobs.handle(id)?;
        if self.store().job(id)?.progress.page.is_none() {
            return Err(Fault::usage("That agent has no page to take over."));
        }
        handle.control.send_replace(control);
        Ok(())
    }

    pub(in crate::engine) async fn save_conversation(
        &self,
        conversation: Conversation,
        remarks: Vec<Remark>,
    ) -> Result<(), Fault> {
        let saved = self.store().commit_unsynced(move |_, changes| {
            changes.put_conversation(&conversation);
            remarks.iter().for_each(|remark| changes.put_remark(conversation.id, remark));
            Ok(())
        });
        saved.await
    }

    pub(in crate::engine) async fn remove_conversation(&self, id: ConversationId) -> Result<(), Fault> {
        self.jobs.cancel(|_, handle| handle.conversation == id).await;
        self.store().commit(move |store, changes| Ok(changes.remove_conversation(store, id)?)).await
    }
}
