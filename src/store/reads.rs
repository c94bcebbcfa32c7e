//! Looking things up.

use serde::de::DeserializeOwned;

use super::{Key, Store, StoreError};
use crate::{
    domain::*,
    policy::alerts::{limits::Sent, outages::Outages},
    protocol::{ChannelView, TaskLine},
};

type Found<T> = Result<T, StoreError>;

impl Store {
    pub(super) fn get<T: DeserializeOwned>(&self, key: &Key) -> Found<Option<T>> {
        Ok(self.records.get(key.as_bytes())?.map(|value| serde_json::from_slice(&value)).transpose()?)
    }

    /// The records under a key, oldest first.
    pub(super) fn entries<T: DeserializeOwned>(
        &self,
        start: &Key,
    ) -> impl DoubleEndedIterator<Item = Found<(Key, T)>> + use<T> {
        self.records.prefix(start.as_bytes()).map(|entry| {
            let (key, value) = entry.into_inner()?;
            Ok((Key::found(&key), serde_json::from_slice(&value)?))
        })
    }

    fn values<T: DeserializeOwned>(&self, start: &Key) -> impl DoubleEndedIterator<Item = Found<T>> + use<T> {
        self.entries(start).map(|entry| Ok(entry?.1))
    }

    pub fn tasks(&self) -> Found<Vec<Task>> {
        self.values(&Key::tasks()).collect()
    }

    pub fn task_lines(&self) -> Found<Vec<TaskLine>> {
        self.values(&Key::task_lines()).collect()
    }

    pub fn last_run(&self, task: TaskId) -> Found<Option<Run>> {
        let mut runs =
            self.values(&Key::history(task)).rev().filter_map(|id| id.and_then(|id| self.run(id)).transpose());
        runs.find(|run| run.as_ref().map_or(true, Run::counts_as_last_run)).transpose()
    }

    pub fn task(&self, id: TaskId) -> Found<Option<Task>> {
        self.get(&Key::task(id))
    }

    pub fn is_taken(&self, name: &Name) -> Found<bool> {
        Ok(self.get::<TaskId>(&Key::name(name))?.is_some())
    }

    /// `wanted`, or else its first numbered form that no task has and that is not `claimed`.
    pub fn free_name(&self, wanted: &Name, claimed: impl Fn(&Name) -> bool) -> Found<Name> {
        let (mut name, mut number) = (wanted.clone(), 1);
        while self.is_taken(&name)? || claimed(&name) {
            number += 1;
            name = wanted.numbered(number);
        }
        Ok(name)
    }

    pub fn task_named(&self, name: &str) -> Result<Task, Fault> {
        let id = name.parse().ok().map(|name| self.get(&Key::name(&name))).transpose()?.flatten();
        if let Some(task) = id.map(|id| self.task(id)).transpose()?.flatten() {
            return Ok(task);
        }
        let tasks = self.tasks()?;
        let names: Vec<&str> = tasks.iter().map(|task| task.name.as_str()).collect();
        let name = text::shorten(name, 80);
        let advice = match similar::get_close_matches(name.as_str(), &names, 1, 0.6).first() {
            Some(closest) => format!("Did you mean {closest}?"),
            None => "`errand ls` lists them.".into(),
        };
        Err(FaultKind::NotFound.because(format!("There is no task named {name:?}. {advice}")))
    }

    pub fn script(&self, task: &Task) -> Result<Version, Fault> {
        let lost = || {
            FaultKind::Storage
                .because(format!("The script of {} is missing. Restore errand's home from a backup.", task.name))
        };
        self.get(&Key::version(task.id, task.version))?.ok_or_else(lost)
    }

    /// Newest first.
    pub fn versions(&self, task: TaskId) -> Found<Vec<Version>> {
        self.values(&Key::versions(task)).rev().collect()
    }

    pub fn repair(&self, task: TaskId) -> Found<Option<Repair>> {
        self.get(&Key::repair(task))
    }

    pub fn memory(&self, task: TaskId, row: &Inputs) -> Found<Memory> {
        Ok(self.get(&Key::memory(task, row))?.unwrap_or_default())
    }

    /// The latest, oldest first.
    pub fn points(&self, task: TaskId, limit: usize) -> Found<Vec<Point>> {
        let mut points: Vec<Point> = self.values(&Key::points(task)).rev().take(limit).collect::<Found<_>>()?;
        points.reverse();
        Ok(points)
    }

    /// Newest first.
    pub fn kept_results(&self, task: TaskId) -> Found<Vec<KeptResult>> {
        self.values(&Key::kept_results(task)).rev().collect()
    }

    /// Newest first.
    pub fn recent_changes(&self, task: TaskId, limit: usize) -> Found<Vec<KeptResult>> {
        let all = self.values(&Key::kept_results(task)).rev();
        all.filter(|kept| kept.as_ref().map_or(true, KeptResult::is_change)).take(limit).collect()
    }

    pub fn kept_value(&self, task: TaskId, kept: &KeptResult) -> Found<Option<serde_json::Value>> {
        self.get(&Key::kept_value(task, kept))
    }

    pub fn last_change(&self, task: TaskId) -> Found<Option<LastChange>> {
        self.get(&Key::last_change(task))
    }

    pub fn run(&self, id: RunId) -> Found<Option<Run>> {
        self.get(&Key::run(id))
    }

    /// Newest first.
    pub fn runs(&self, task: Option<TaskId>, limit: usize) -> Found<Vec<Run>> {
        match task {
            Some(task) => self
                .values(&Key::history(task))
                .rev()
                .take(limit)
                .filter_map(|id| id.and_then(|id| self.run(id)).transpose())
                .collect(),
            None => {
                let trashed: Vec<_> = self.trash()?.into_iter().map(|(task, _)| Some(task.id)).collect();
                let is_shown = |run: &Found<Run>| !run.as_ref().is_ok_and(|run| trashed.contains(&run.task_id));
                self.values(&Key::runs()).rev().filter(is_shown).take(limit).collect()
            }
        }
    }

    pub fn unfinished_runs(&self) -> Found<Vec<Run>> {
        self.values(&Key::open_runs()).filter_map(|id| id.and_then(|id| self.run(id)).transpose()).collect()
    }

    /// The rows that an unfinished run has committed, in order.
    pub fn row_records(&self, run: RunId) -> Found<Vec<RowRecord>> {
        self.values(&Key::row_records(run)).collect()
    }

    pub fn finished_rows(&self, task: TaskId) -> Found<FinishedRows> {
        let is_current = |rows: &FinishedRows| rows.expires_at.is_none_or(|time| time > jiff::Timestamp::now());
        Ok(self.get(&Key::finished_rows(task))?.filter(is_current).unwrap_or_default())
    }

    /// The rows that the planned retry is for. None for a retry that errand 0.1 planned.
    pub fn retry_rows(&self, task: TaskId) -> Found<Option<Vec<Inputs>>> {
        self.get(&Key::retry_rows(task))
    }

    /// How often the user has reset the task's state. A row that began before a reset must not write its state back.
    pub fn resets(&self, task: TaskId) -> Found<u64> {
        Ok(self.get(&Key::resets(task))?.unwrap_or(0))
    }

    /// True if the user has been notified of a failure, and the task has not recovered.
    pub fn is_failing(&self, id: TaskId) -> Found<bool> {
        let Some(task) = self.task(id)? else { return Ok(false) };
        task.each_row().iter().try_fold(false, |found, row| Ok(found || self.memory(id, row)?.failing))
    }

    pub fn log(&self, run: RunId) -> Found<Vec<LogLine>> {
        Ok(self.values(&Key::log(run)).collect::<Found<Vec<Vec<LogLine>>>>()?.concat())
    }

    /// Newest first.
    pub fn inbox(&self) -> Found<Vec<InboxEntry>> {
        self.values(&Key::inbox()).rev().collect()
    }

    pub fn inbox_entry(&self, id: NotificationId) -> Found<Option<InboxEntry>> {
        self.get(&Key::inbox_entry(id))
    }

    /// What has not left for its channels yet, oldest first, and whether it has been held back.
    pub fn outbox(&self) -> Found<Vec<(NotificationId, bool)>> {
        self.values(&Key::outbox()).collect()
    }

    /// With the time that each was removed.
    pub fn trash(&self) -> Found<Vec<(Task, jiff::Timestamp)>> {
        self.values(&Key::trash()).collect()
    }

    pub fn conversations(&self) -> Found<Vec<Conversation>> {
        self.values(&Key::conversations()).collect()
    }

    /// Oldest first.
    pub fn remarks(&self, conversation: ConversationId) -> Found<Vec<Remark>> {
        self.values(&Key::remarks(conversation)).collect()
    }

    pub fn conversation(&self, id: ConversationId) -> Found<Option<Conversation>> {
        self.get(&Key::conversation(id))
    }

    pub fn job(&self, id: JobId) -> Result<Job, Fault> {
        self.get(&Key::job(id))?
            .ok_or_else(|| FaultKind::NotFound.because(format!("There is no job {id}. `errand jobs` lists them.")))
    }

    /// Newest first, with their nodes, which do not count.
    pub fn jobs(&self, limit: usize) -> Found<Vec<Job>> {
        let mut left = limit;
        let is_in = |job: &Found<Job>| {
            let is_in = left > 0;
            left = left.saturating_sub(usize::from(!job.as_ref().is_ok_and(|job| job.parent.is_some())));
            is_in
        };
        self.values(&Key::jobs()).rev().take_while(is_in).collect()
    }

    pub fn open_jobs(&self) -> Result<Vec<Job>, Fault> {
        self.values(&Key::open_jobs()).map(|id| self.job(id?)).collect()
    }

    /// The last few of its conversation, oldest first.
    pub fn jobs_before(&self, job: &Job, limit: usize) -> Result<Vec<Job>, Fault> {
        let all = self.values(&Key::jobs_of(job.conversation)).rev().map(|id| self.job(id?));
        let earlier =
            all.filter(|other| !other.as_ref().is_ok_and(|other| other.id >= job.id || other.parent.is_some()));
        let mut jobs: Vec<Job> = earlier.take(limit).collect::<Result<_, _>>()?;
        jobs.reverse();
        Ok(jobs)
    }

    pub fn pending_learning(&self) -> Found<Vec<PendingLearning>> {
        self.values(&Key::all_pending_learning()).collect()
    }

    pub fn lessons(&self) -> Found<Vec<Lesson>> {
        self.values(&Key::lessons()).collect()
    }

    pub fn lesson(&self, id: LessonId) -> Result<Lesson, Fault> {
        self.get(&Key::lesson(id))?.ok_or_else(|| {
            FaultKind::NotFound.because(format!("There is no lesson {id}. `errand memory ls` lists them."))
        })
    }

    pub fn notion_link(&self) -> Found<Option<NotionLink>> {
        self.get(&Key::notion_link())
    }

    pub fn synced(&self) -> Found<std::collections::BTreeMap<LessonId, Synced>> {
        self.values::<(LessonId, Synced)>(&Key::all_synced()).collect()
    }

    pub fn site_rules(&self) -> Found<Vec<SiteRule>> {
        self.values(&Key::site_rules()).collect()
    }

    pub fn steps(&self, job: JobId) -> Found<Vec<JobStep>> {
        self.values(&Key::steps(job)).collect()
    }

    pub fn outages(&self) -> Found<Outages> {
        Ok(self.get(&Key::outages())?.unwrap_or_default())
    }

    /// The error in config.toml that the user was last notified of, until it is corrected.
    pub fn config_error(&self) -> Found<Option<String>> {
        Ok(self.get(&Key::config_error())?.flatten())
    }

    pub fn sent(&self) -> Found<Sent> {
        Ok(self.get(&Key::sent())?.unwrap_or_default())
    }

    /// Oldest first.
    pub fn alerts(&self) -> Found<Vec<Alert>> {
        self.values(&Key::alerts()).collect()
    }

    /// Oldest first.
    pub fn deliveries(&self) -> Found<Vec<Delivery>> {
        self.values(&Key::deliveries()).collect()
    }

    pub fn has_pending_alerts(&self) -> bool {
        [Key::outbox(), Key::deliveries()].iter().any(|start| self.records.prefix(start.as_bytes()).next().is_some())
    }

    /// Their names are here, so that alerts can be addressed to them while the vault is locked.
    pub fn channels(&self) -> Found<Vec<ChannelView>> {
        self.values(&Key::channels()).collect()
    }

    /// One record for each model call.
    pub fn usage(&self, of: Option<ProposalId>) -> Found<Vec<Usage>> {
        self.values(&of.map_or_else(Key::usages, Key::usages_of)).collect()
    }

    pub fn tokens(&self) -> Found<Vec<Token>> {
        self.values(&Key::tokens()).collect()
    }

    /// Newest first.
    pub fn remote_calls(&self, limit: usize) -> Found<Vec<RemoteCall>> {
        self.values(&Key::remote_calls()).rev().take(limit).collect()
    }

    pub fn contacts(&self) -> Found<Vec<Contact>> {
        self.values(&Key::contacts()).collect()
    }
}
