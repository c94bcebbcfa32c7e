//! The layout of the store. fjall is ruined for good by an empty or huge key, so none is made anywhere else.

use crate::domain::{
    ContactKind, ConversationId, Host, Inputs, JobId, KeptResult, LessonId, Name, NotificationId, ProposalId, RunId,
    TaskId,
    text::{checksum, shorten},
};

/// A record's key, or the start that a group of them shares.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(Vec<u8>);

macro_rules! keys {
    ($($name:ident($($part:ident: $kind:ty),*) = $layout:literal;)*) => {
        impl Key {
            $(pub fn $name($($part: $kind),*) -> Self {
                Self(format!($layout).into_bytes())
            })*
        }
    };
}

keys! {
    serial() = "serial";
    tasks() = "task/";
    task(task: TaskId) = "task/{task}";
    task_lines() = "task-line/";
    task_line(task: TaskId) = "task-line/{task}";
    name(name: &Name) = "name/{name}";
    memories(task: TaskId) = "memory/{task}";
    repair(task: TaskId) = "repair/{task}";
    points(task: TaskId) = "point/{task}/";
    point(task: TaskId, serial: u64) = "point/{task}/{serial:020}";
    kept_results(task: TaskId) = "kept/{task}/";
    last_change(task: TaskId) = "last-change/{task}";
    versions(task: TaskId) = "version/{task}/";
    version(task: TaskId, number: u32) = "version/{task}/{number:010}";
    runs() = "run/";
    run(run: RunId) = "run/{run}";
    history(task: TaskId) = "history/{task}/";
    history_entry(task: TaskId, run: RunId) = "history/{task}/{run}";
    open_runs() = "open/";
    open_run(run: RunId) = "open/{run}";
    all_row_records() = "row/";
    row_records(run: RunId) = "row/{run}/";
    row_record(run: RunId, index: usize) = "row/{run}/{index:010}";
    finished_rows(task: TaskId) = "finished-rows/{task}";
    retry_rows(task: TaskId) = "retry-rows/{task}";
    resets(task: TaskId) = "resets/{task}";
    log(run: RunId) = "log/{run}/";
    log_batch(run: RunId, first: u32) = "log/{run}/{first:010}";
    inbox() = "inbox/";
    inbox_entry(id: NotificationId) = "inbox/{id}";
    outbox() = "outbox/";
    outbox_entry(id: NotificationId) = "outbox/{id}";
    sent() = "sent";
    outages() = "outages";
    config_error() = "config-error";
    trash() = "trash/";
    trashed(task: TaskId) = "trash/{task}";
    conversations() = "conversation/";
    conversation(id: ConversationId) = "conversation/{id}";
    remarks(id: ConversationId) = "remark/{id}/";
    remark(id: ConversationId, nanosecond: i128) = "remark/{id}/{nanosecond:024}";
    jobs() = "job/";
    job(job: JobId) = "job/{job}";
    open_jobs() = "open-job/";
    open_job(job: JobId) = "open-job/{job}";
    jobs_of(id: ConversationId) = "job-of/{id}/";
    job_of(id: ConversationId, job: JobId) = "job-of/{id}/{job}";
    steps(job: JobId) = "step/{job}/";
    step(job: JobId, number: u32) = "step/{job}/{number:010}";
    all_pending_learning() = "pending-learning/";
    pending_learning(job: JobId) = "pending-learning/{job}";
    lessons() = "lesson/";
    lesson(id: LessonId) = "lesson/{id}";
    notion_link() = "notion";
    all_synced() = "synced/";
    synced(id: LessonId) = "synced/{id}";
    site_rules() = "site/";
    alerts() = "alert/";
    alert(id: NotificationId) = "alert/{id}";
    deliveries() = "letter/";
    delivery(id: NotificationId, channel: &Name) = "letter/{id}/{channel}";
    channels() = "channel/";
    channel(name: &Name) = "channel/{name}";
    usages() = "usage/";
    usages_of(proposal: ProposalId) = "usage/{proposal}/";
    usage(proposal: ProposalId, serial: u64) = "usage/{proposal}/{serial:020}";
    contacts() = "contact/";
    tokens() = "token/";
    token(name: &Name) = "token/{name}";
    remote_calls() = "call/";
    remote_call(number: u64) = "call/{number:020}";
    remote_call_count() = "calls";
}

fn row_suffix(row: &Inputs) -> String {
    if row.is_empty() { String::new() } else { format!("/{}", checksum(&serde_json::json!(row).to_string())) }
}

impl Key {
    /// A row is keyed by its values, so that it keeps its memory when the CSV is reordered.
    pub fn memory(task: TaskId, row: &Inputs) -> Self {
        Self(format!("memory/{task}{}", row_suffix(row)).into_bytes())
    }

    pub fn kept_result(task: TaskId, kept: &KeptResult) -> Self {
        Self(format!("kept/{task}/{}{}", kept.run, row_suffix(&kept.row)).into_bytes())
    }

    pub fn kept_value(task: TaskId, kept: &KeptResult) -> Self {
        Self(format!("kept-value/{task}/{}{}", kept.run, row_suffix(&kept.row)).into_bytes())
    }

    pub fn contact(kind: ContactKind, target: &str) -> Self {
        Self(format!("contact/{kind}/{}", shorten(target, 300)).into_bytes())
    }

    pub fn site_rule(host: &Host) -> Self {
        Self(format!("site/{}", shorten(&host.to_string(), 300)).into_bytes())
    }

    /// A key that the database has given back.
    pub(super) fn found(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}
