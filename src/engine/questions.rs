//! Questions from running scripts and jobs. Any client can answer one.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use jiff::Timestamp;
use tokio::sync::oneshot;

use super::Engine;
use crate::{domain::*, lock::Lock, protocol::Event};

/// How long someone at a terminal has to answer, before their phone rings too.
const GRACE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Questions(Mutex<BTreeMap<QuestionId, (Question, oneshot::Sender<String>)>>);

impl Questions {
    pub fn open(&self) -> Vec<Question> {
        self.0.locked().values().map(|(question, _)| question.clone()).collect()
    }

    /// An answer that does not fit leaves the question open.
    pub fn answer(&self, id: QuestionId, text: &Secret) -> Result<(), Fault> {
        let closed =
            || FaultKind::NotFound.because("That question is no longer open. `errand answer` lists those that are.");
        let mut open = self.0.locked();
        let answer = open.get(&id).ok_or_else(closed)?.0.accept(text.expose())?;
        open.remove(&id).and_then(|(_, asker)| asker.send(answer).ok()).ok_or_else(closed)
    }
}

/// Takes a question back, however its asker ends.
struct OpenQuestionGuard<'a>(&'a Engine, QuestionId);

impl Drop for OpenQuestionGuard<'_> {
    fn drop(&mut self) {
        self.0.questions.0.locked().remove(&self.1);
        self.0.publish(Event::Questions(self.0.questions.open()));
    }
}

impl Engine {
    /// For a script.
    pub(super) async fn ask(&self, page: Option<PageId>, run: Run, text: String) -> Result<String, Fault> {
        let question =
            Question { run: Some(run.id), task: run.task.clone(), page, ..Question::new(self.store().new_id(), text) };
        // Whoever started a trial or an exec is there to see it.
        let entry = run.task.as_ref().map(|task| {
            let notification =
                Notification { kind: NotificationKind::Question, title: task.to_string(), body: question.in_brief() };
            InboxEntry::new(self.store().new_id(), &run, notification, Timestamp::now())
        });
        self.open_question(question, entry, false).await
    }

    /// `entry` tells the user of it. `with_grace`, that waits a little if a client is there.
    pub(super) async fn open_question(
        &self,
        question: Question,
        entry: Option<InboxEntry>,
        with_grace: bool,
    ) -> Result<String, Fault> {
        let (id, (asker, mut answer)) = (question.id, oneshot::channel());
        let withdrawn = |_| FaultKind::Cancelled.because("The question was withdrawn.");
        self.questions.0.locked().insert(id, (question, asker));
        let _withdrawal = OpenQuestionGuard(self, id);
        self.publish(Event::Questions(self.questions.open()));
        self.vacancy.notify_waiters();
        if with_grace
            && self.is_attended()
            && let Ok(answer) = tokio::time::timeout(GRACE, &mut answer).await
        {
            return answer.map_err(withdrawn);
        }
        if let Some(entry) = entry {
            let posted = self.store().commit(|_, changes| {
                changes.post(&entry);
                Ok(entry)
            });
            self.publish_notifications(vec![posted.await?]);
        }
        answer.await.map_err(withdrawn)
    }
}
