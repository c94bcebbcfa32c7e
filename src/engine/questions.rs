//! Questions from running scripts. Any client can answer one.

use std::{collections::BTreeMap, sync::Mutex};

use jiff::Timestamp;
use tokio::sync::oneshot;

use super::Engine;
use crate::{domain::*, lock::Lock, protocol::Event};

#[derive(Default)]
pub struct Questions(Mutex<BTreeMap<QuestionId, (Question, oneshot::Sender<String>)>>);

impl Questions {
    pub fn open(&self) -> Vec<Question> {
        self.0.locked().values().map(|(question, _)| question.clone()).collect()
    }

    pub fn answer(&self, id: QuestionId, text: &Secret) -> Result<(), Fault> {
        let closed =
            || FaultKind::NotFound.because("That question is no longer open. `errand answer` lists those that are.");
        let (_, asker) = self.0.locked().remove(&id).ok_or_else(closed)?;
        asker.send(text.expose().into()).map_err(|_| closed())
    }
}

/// Takes a question back, however its run ends.
struct Withdrawal<'a>(&'a Engine, QuestionId);

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        self.0.questions.0.locked().remove(&self.1);
        self.0.publish(Event::Questions(self.0.questions.open()));
    }
}

impl Engine {
    pub(super) async fn ask(&self, page: Option<PageId>, run: Run, text: String) -> Result<String, Fault> {
        let (id, (asker, answer)) = (self.store().new_id(), oneshot::channel());
        let body = format!(
            "{text}\n{} in errand, or with `errand answer {id}`.",
            if page.is_some() { "Take over" } else { "Answer" }
        );
        self.questions.0.locked().insert(id, (Question { id, run: run.id, task: run.task.clone(), text, page }, asker));
        let _withdrawal = Withdrawal(self, id);
        self.publish(Event::Questions(self.questions.open()));
        self.vacancy.notify_waiters();
        // Whoever started a trial or an exec is there to see it.
        if let Some(task) = &run.task {
            let notification = Notification { kind: NotificationKind::Question, title: task.to_string(), body };
            let entry = InboxEntry::new(self.store().new_id(), &run, notification, Timestamp::now());
            let posted = self.store().commit(|_, changes| {
                changes.post(&entry);
                Ok(entry)
            });
            self.announce_mail(vec![posted.await?]);
        }
        answer.await.map_err(|_| FaultKind::Cancelled.because("The question was withdrawn."))
    }
}
