//! The writes of one transaction. Each keeps the indexes that go with its record.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{
    Serialize,
    de::{DeserializeOwned, IgnoredAny},
};

use super::{Key, Store, StoreError};
use crate::{
    domain::*,
    policy::alerts::{limits::Sent, outages::Outages},
    protocol::{ChannelView, TaskView},
};

const INBOX_KEPT: usize = 5000;
const REMARKS_KEPT: usize = 1000;
const ALERTS_KEPT: usize = 1000;
const REMOTE_CALLS_KEPT: u64 = 100_000;
const BLOCKED_KEPT: usize = 1000;

type Write = Option<serde_json::Result<Vec<u8>>>;

#[derive(Default)]
pub struct Changes {
    writes: BTreeMap<Key, Write>,
    /// The tasks whose lines are to be rebuilt, each with any run that has ended.
    touched: BTreeMap<TaskId, Option<Run>>,
}

impl Changes {
    pub(super) fn put(&mut self, key: Key, value: &impl Serialize) {
        self.writes.insert(key, Some(serde_json::to_vec(value)));
    }

    pub(super) fn into_writes(mut self, store: &Store) -> Result<impl Iterator<Item = (Key, Write)>, StoreError> {
        for (id, ended) in std::mem::take(&mut self.touched) {
            let Some(task) = self.get(store, &Key::task(id))? else {
                self.remove(Key::task_line(id));
                continue;
            };
            let last_run = ended.map_or_else(|| store.last_run(id), |run| Ok(Some(run)))?;
            let has_repair = self.get::<IgnoredAny>(store, &Key::repair(id))?.is_some();
            let (last_change, trend) = (self.get(store, &Key::last_change(id))?, Vec::new());
            let view = TaskView { task, running: false, waiting_for: None, has_repair, trend, last_run, last_change };
            self.put(Key::task_line(id), &view.line());
        }
        Ok(self.writes.into_iter())
    }

    /// As it will be.
    fn get<T: DeserializeOwned>(&self, store: &Store, key: &Key) -> Result<Option<T>, StoreError> {
        match self.writes.get(key) {
            Some(Some(Ok(value))) => Ok(Some(serde_json::from_slice(value)?)),
            Some(_) => Ok(None),
            None => store.get(key),
        }
    }

    fn remove(&mut self, key: Key) {
        self.writes.insert(key, None);
    }

    /// Removes the records under a key, but for the newest `kept`.
    fn trim(&mut self, store: &Store, start: &Key, kept: usize) -> Result<(), StoreError> {
        for entry in store.entries::<IgnoredAny>(start).rev().skip(kept) {
            self.remove(entry?.0);
        }
        Ok(())
    }

    pub fn put_task(&mut self, store: &Store, task: &Task) -> Result<(), Fault> {
        let old_name = store.task(task.id)?.map(|old| old.name);
        if old_name.as_ref() != Some(&task.name) {
            if store.is_taken(&task.name)? {
                let name = &task.name;
                return Err(Fault::usage(format!(
                    "There is already a task named {name}. Choose another name, or `errand edit {name}`."
                )));
            }
            old_name.iter().for_each(|name| self.remove(Key::name(name)));
            self.put(Key::name(&task.name), &task.id);
        }
        self.put(Key::task(task.id), task);
        self.touched.entry(task.id).or_default();
        Ok(())
    }

    /// Makes it the task's script. The user's last version outlives `kept`, since mending goes back to it.
    pub fn adopt_version(
        &mut self,
        store: &Store,
        task: &mut Task,
        version: &Version,
        kept: usize,
    ) -> Result<(), StoreError> {
        let mut all = store.versions(task.id)?;
        all.retain(|other| other.number != version.number);
        let users_last = all.iter().position(|other| !other.mended).filter(|_| version.mended);
        for (_, old) in all.iter().enumerate().skip(kept.saturating_sub(1)).filter(|(at, _)| Some(*at) != users_last) {
            self.remove(Key::version(task.id, old.number));
        }
        task.version = version.number;
        self.put(Key::version(task.id, version.number), version);
        self.put_repair(task.id, None);
        Ok(())
    }

    pub fn put_repair(&mut self, task: TaskId, repair: Option<&Repair>) {
        self.touched.entry(task).or_default();
        match repair {
            Some(repair) => self.put(Key::repair(task), repair),
            None => self.remove(Key::repair(task)),
        }
    }

    pub fn put_memory(&mut self, task: TaskId, row: &Inputs, memory: &Memory) {
        self.put(Key::memory(task, row), memory);
    }

    /// Changes the memory of every row.
    pub fn map_memories(
        &mut self,
        store: &Store,
        task: TaskId,
        change: impl Fn(Memory) -> Memory,
    ) -> Result<(), StoreError> {
        store
            .entries(&Key::memories(task))
            .try_for_each(|entry| entry.map(|(key, memory)| self.put(key, &change(memory))))
    }

    pub fn put_point(&mut self, store: &Store, task: TaskId, point: &Point) {
        self.put(Key::point(task, store.new_id()), point);
    }

    pub fn keep_result(&mut self, task: TaskId, kept: &KeptResult, value: &serde_json::Value) {
        self.put(Key::kept_result(task, kept), kept);
        self.put(Key::kept_value(task, kept), value);
        if kept.is_change() {
            self.put(Key::last_change(task), &LastChange { at: kept.at, summary: kept.summary() });
        }
    }

    /// Down to the newest `most` of each row, not counting those of this transaction. Returns the others.
    pub fn trim_kept_results(
        &mut self,
        store: &Store,
        task: TaskId,
        most: usize,
    ) -> Result<Vec<KeptResult>, StoreError> {
        let (mut counts, mut old) = (BTreeMap::<Inputs, usize>::new(), store.kept_results(task)?);
        old.retain(|kept| *counts.entry(kept.row.clone()).and_modify(|count| *count += 1).or_insert(1) > most);
        for kept in &old {
            self.remove(Key::kept_result(task, kept));
            self.remove(Key::kept_value(task, kept));
        }
        Ok(old)
    }

    /// The task is no longer found, and its name is free; all else of it stays until it is purged.
    pub fn trash(&mut self, task: &Task, now: Timestamp) {
        self.remove(Key::task(task.id));
        self.touched.entry(task.id).or_default();
        self.remove(Key::name(&task.name));
        self.put(Key::trashed(task.id), &(task, now));
    }

    pub fn restore(&mut self, store: &Store, task: &Task) -> Result<(), Fault> {
        self.remove(Key::trashed(task.id));
        self.put_task(store, task)
    }

    /// False if it has been restored meanwhile.
    pub fn purge(&mut self, store: &Store, task: TaskId) -> Result<bool, StoreError> {
        if store.task(task)?.is_some() {
            return Ok(false);
        }
        self.remove(Key::trashed(task));
        for key in [Key::repair(task), Key::finished_rows(task), Key::retry_rows(task), Key::resets(task)] {
            self.remove(key);
        }
        self.remove(Key::last_change(task));
        self.trim_kept_results(store, task, 0)?;
        for start in [Key::versions(task), Key::memories(task), Key::points(task)] {
            self.trim(store, &start, 0)?;
        }
        self.trim_runs(store, task, 0).map(|_| true)
    }

    pub fn put_conversation(&mut self, conversation: &Conversation) {
        self.put(Key::conversation(conversation.id), conversation);
    }

    pub fn put_remark(&mut self, conversation: ConversationId, remark: &Remark) {
        self.put(Key::remark(conversation, remark.at.as_nanosecond()), remark);
    }

    /// From errand, while the user may be elsewhere. False if the conversation is gone.
    pub fn put_unread_remark(
        &mut self,
        store: &Store,
        id: ConversationId,
        remark: &Remark,
    ) -> Result<bool, StoreError> {
        let Some(conversation) = store.get(&Key::conversation(id))? else { return Ok(false) };
        self.put_conversation(&Conversation { unread: true, ..conversation });
        self.put_remark(id, remark);
        Ok(true)
    }

    pub fn remove_conversation(&mut self, store: &Store, id: ConversationId) -> Result<(), StoreError> {
        self.remove(Key::conversation(id));
        self.trim_conversation(store, id, 0)
    }

    /// Down to its last jobs, and about what was said of them.
    pub fn trim_conversation(&mut self, store: &Store, id: ConversationId, jobs: usize) -> Result<(), StoreError> {
        for entry in store.entries::<JobId>(&Key::jobs_of(id)).rev().skip(jobs) {
            let (key, job) = entry?;
            [key, Key::job(job), Key::open_job(job), Key::pending_learning(job)]
                .into_iter()
                .for_each(|key| self.remove(key));
            self.trim(store, &Key::steps(job), 0)?;
        }
        self.trim(store, &Key::remarks(id), jobs.saturating_mul(10))
    }

    pub fn put_job(&mut self, job: &Job) {
        self.put(Key::job(job.id), job);
        self.put(Key::job_of(job.conversation, job.id), &job.id);
        if job.progress.status.is_over() {
            self.remove(Key::open_job(job.id))
        } else {
            self.put(Key::open_job(job.id), &job.id)
        }
    }

    pub fn put_pending_learning(&mut self, pending: PendingLearning) {
        self.put(Key::pending_learning(pending.job), &pending);
    }

    pub fn remove_pending_learning(&mut self, job: JobId) {
        self.remove(Key::pending_learning(job));
    }

    pub fn put_lesson(&mut self, lesson: &Lesson) {
        self.put(Key::lesson(lesson.id), lesson);
    }

    pub fn remove_lesson(&mut self, id: LessonId) {
        self.remove(Key::lesson(id));
    }

    pub fn put_notion_link(&mut self, link: Option<&NotionLink>) {
        match link {
            Some(link) => self.put(Key::notion_link(), link),
            None => self.remove(Key::notion_link()),
        }
    }

    pub fn put_synced(&mut self, id: LessonId, synced: Option<&Synced>) {
        match synced {
            Some(synced) => self.put(Key::synced(id), &(id, synced)),
            None => self.remove(Key::synced(id)),
        }
    }

    pub fn put_site_rule(&mut self, rule: &SiteRule) {
        self.put(Key::site_rule(&rule.host), rule);
    }

    pub fn remove_site_rule(&mut self, host: &Host) {
        self.remove(Key::site_rule(host));
    }

    pub fn put_step(&mut self, job: JobId, step: &JobStep) {
        self.put(Key::step(job, step.number), step);
    }

    /// A run without a task is not stored.
    pub fn put_run(&mut self, run: &Run) {
        let Some(task) = run.task_id else { return };
        self.put(Key::run(run.id), run);
        self.put(Key::history_entry(task, run.id), &run.id);
        self.touched.extend(run.counts_as_last_run().then(|| (task, Some(run.clone()))));
        if run.status.is_over() { self.remove(Key::open_run(run.id)) } else { self.put(Key::open_run(run.id), &run.id) }
    }

    /// Returns the runs that it removes.
    pub fn trim_runs(&mut self, store: &Store, task: TaskId, kept: usize) -> Result<Vec<RunId>, StoreError> {
        let mut removed = Vec::new();
        for entry in store.entries::<RunId>(&Key::history(task)).rev().skip(kept) {
            let (key, run) = entry?;
            [key, Key::run(run), Key::open_run(run)].into_iter().for_each(|key| self.remove(key));
            self.trim(store, &Key::log(run), 0)?;
            self.remove_row_records(store, run)?;
            removed.push(run);
        }
        Ok(removed)
    }

    pub fn put_row_record(&mut self, run: RunId, index: usize, record: &RowRecord) {
        self.put(Key::row_record(run, index), record);
    }

    pub fn remove_row_records(&mut self, store: &Store, run: RunId) -> Result<(), StoreError> {
        self.trim(store, &Key::row_records(run), 0)
    }

    pub fn put_finished_rows(&mut self, task: TaskId, finished: &FinishedRows) {
        self.put(Key::finished_rows(task), finished);
    }

    pub fn put_retry_rows(&mut self, task: TaskId, rows: &[Inputs]) {
        self.put(Key::retry_rows(task), &rows);
    }

    pub fn note_reset(&mut self, store: &Store, task: TaskId) -> Result<(), StoreError> {
        self.remove(Key::finished_rows(task));
        self.put(Key::resets(task), &(store.resets(task)? + 1));
        Ok(())
    }

    pub fn put_log(&mut self, run: RunId, lines: &[LogLine]) {
        if let Some(first) = lines.first() {
            self.put(Key::log_batch(run, first.index), &lines);
        }
    }

    /// Puts a notification in the inbox, and in the outbox for delivery.
    pub fn post(&mut self, entry: &InboxEntry) {
        self.put_inbox_entry(entry);
        self.put(Key::outbox_entry(entry.id), &(entry.id, false));
    }

    pub fn put_inbox_entry(&mut self, entry: &InboxEntry) {
        self.put(Key::inbox_entry(entry.id), entry);
    }

    pub fn hold(&mut self, id: NotificationId) {
        self.put(Key::outbox_entry(id), &(id, true));
    }

    pub fn remove_from_outbox(&mut self, id: NotificationId) {
        self.remove(Key::outbox_entry(id));
    }

    pub fn put_outages(&mut self, outages: &Outages) {
        self.put(Key::outages(), outages);
    }

    pub fn put_config_error(&mut self, error: Option<&str>) {
        self.put(Key::config_error(), &error);
    }

    pub fn put_sent(&mut self, sent: &Sent) {
        self.put(Key::sent(), sent);
    }

    pub fn put_alert(&mut self, alert: &Alert) {
        self.put(Key::alert(alert.id), alert);
    }

    pub fn put_delivery(&mut self, delivery: &Delivery) {
        self.put(Key::delivery(delivery.alert.id, &delivery.channel), delivery);
    }

    pub fn remove_delivery(&mut self, delivery: &Delivery) {
        self.remove(Key::delivery(delivery.alert.id, &delivery.channel));
    }

    pub fn put_channel(&mut self, channel: &ChannelView) {
        self.put(Key::channel(&channel.name), channel);
    }

    pub fn remove_channel(&mut self, store: &Store, name: &Name) -> Result<(), StoreError> {
        self.remove(Key::channel(name));
        store
            .deliveries()?
            .iter()
            .filter(|delivery| delivery.channel == *name)
            .for_each(|delivery| self.remove_delivery(delivery));
        Ok(())
    }

    /// The inbox, the alerts that have gone out, the conversations, and each task's numbers. What is held back stays.
    pub fn trim_history(&mut self, store: &Store, points_kept: usize) -> Result<(), StoreError> {
        self.trim(store, &Key::inbox(), INBOX_KEPT)?;
        store.outbox()?.iter().for_each(|(id, _)| drop(self.writes.remove(&Key::inbox_entry(*id))));
        self.trim(store, &Key::alerts(), ALERTS_KEPT)?;
        store.conversations()?.iter().try_for_each(|each| self.trim(store, &Key::remarks(each.id), REMARKS_KEPT))?;
        store.tasks()?.iter().try_for_each(|task| {
            self.trim(store, &Key::points(task.id), points_kept.saturating_mul(task.rows.len().max(1)))
        })
    }

    pub fn put_usage(&mut self, store: &Store, proposal: ProposalId, usage: &Usage) {
        self.put(Key::usage(proposal, store.new_id()), usage);
    }

    /// Books what a proposal has cost to the task that it became.
    pub fn assign_usage(&mut self, store: &Store, proposal: ProposalId, task: &Name) -> Result<(), StoreError> {
        for entry in store.entries::<Usage>(&Key::usages_of(proposal)) {
            let (key, usage) = entry?;
            self.put(key, &Usage { task: Some(task.clone()), ..usage });
        }
        Ok(())
    }

    pub fn put_token(&mut self, token: &Token) {
        self.put(Key::token(&token.name), token);
    }

    pub fn remove_token(&mut self, name: &Name) {
        self.remove(Key::token(name));
    }

    pub fn put_remote_call(&mut self, store: &Store, call: &RemoteCall) -> Result<(), StoreError> {
        let number: u64 = store.get(&Key::remote_call_count())?.unwrap_or(0);
        self.put(Key::remote_call_count(), &(number + 1));
        self.put(Key::remote_call(number), call);
        number.checked_sub(REMOTE_CALLS_KEPT).into_iter().for_each(|oldest| self.remove(Key::remote_call(oldest)));
        Ok(())
    }

    pub fn count_contact(&mut self, store: &Store, kind: ContactKind, target: &str) -> Result<(), StoreError> {
        let key = Key::contact(kind, target);
        let count = store.get::<Contact>(&key)?.map_or(0, |contact| contact.count) + 1;
        if count == 1 && kind == ContactKind::Blocked {
            let mut blocked: Vec<(Key, Contact)> = store.entries(&Key::contact(kind, "")).collect::<Result<_, _>>()?;
            blocked.sort_by_key(|(_, contact)| std::cmp::Reverse(contact.last_at));
            blocked.into_iter().skip(BLOCKED_KEPT).for_each(|(key, _)| self.remove(key));
        }
        self.put(key, &Contact { kind, target: text::shorten(target, 300), count, last_at: Timestamp::now() });
        Ok(())
    }
}
