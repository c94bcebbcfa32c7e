//! Questions from running scripts and jobs. Any client can answer one.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use tokio::sync::{oneshot, watch};

use super::Engine;
use crate::{domain::*, protocol::Event};

/// How long someone at a terminal has to answer, before the question is sent to their channels.
const GRACE: Duration = Duration::from_secs(30);

type Table = BTreeMap<QuestionId, (Question, oneshot::Sender<String>)>;

#[derive(Default)]
pub struct Questions(watch::Sender<Table>);

impl Questions {
    pub fn open(&self) -> Vec<Question> {
        self.0.borrow().values().map(|(question, _)| question.clone()).collect()
    }

    /// The receiver is marked as changed whenever a question opens or closes.
    pub fn subscribe(&self) -> watch::Receiver<Table> {
        self.0.subscribe()
    }

    /// An answer that does not fit leaves the question open.
    pub fn answer(&self, id: QuestionId, text: &Secret) -> Result<(), Fault> {
        let closed =
            || FaultKind::NotFound.because("That question is no longer open. `errand answer` lists those that are.");
        let answer = self.0.borrow().get(&id).ok_or_else(closed)?.0.accept(text.expose())?;
        self.remove(id).and_then(|asker| asker.send(answer).ok()).ok_or_else(closed)
    }

    fn remove(&self, id: QuestionId) -> Option<oneshot::Sender<String>> {
        let mut removed = None;
        self.0.send_modify(|open| removed = open.remove(&id));
        removed.map(|(_, asker)| asker)
    }
}

/// Closes a question when its asker ends, for whatever reason.
struct OpenQuestionGuard<'a>(&'a Engine, QuestionId);

impl Drop for OpenQuestionGuard<'_> {
    fn drop(&mut self) {
        self.0.questions.remove(self.1);
        self.0.events.publish(Event::Questions(self.0.questions.open()));
    }
}

impl Engine {
    /// For a script.
    pub(super) async fn ask(&self, page: Option<PageId>, run: Run, text: String) -> Result<String, Fault> {
        let question =
            Question { run: Some(run.id), task: run.task.clone(), page, ..Question::new(self.store().new_id(), text) };
        // Whoever started a trial or an exec is there to see it.
        let entry = run.task.as_ref().map(|task| {
            let notification = Notification {
                kind: NotificationKind::Question,
                title: task.to_string(),
                body: self.language().scope(|| question.in_brief()),
            };
            InboxEntry::new(self.store().new_id(), &run, notification, Timestamp::now())
        });
        self.open_question(question, entry, false).await
    }

    /// Only a run that was started by hand pauses, and only while someone is at a terminal.
    pub(super) async fn pause(&self, run: Run, text: String) -> Result<Option<String>, Fault> {
        if run.trigger != crate::domain::Trigger::Manual || !self.events.is_attended() {
            return Ok(None);
        }
        let question = Question {
            run: Some(run.id),
            task: run.task,
            is_pause: true,
            ..Question::new(self.store().new_id(), text)
        };
        self.open_question(question, None, false).await.map(Some)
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
        self.questions.0.send_modify(|open| drop(open.insert(id, (question, asker))));
        let _guard = OpenQuestionGuard(self, id);
        self.events.publish(Event::Questions(self.questions.open()));
        if with_grace
            && self.events.is_attended()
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
