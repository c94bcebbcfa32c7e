//! What errand tells the user.

use std::{collections::BTreeSet, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{ConversationId, Host, Name, NotificationId, Priority, Run, RunId, TaskId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notification {
    pub kind: NotificationKind,
    pub title: String,
    pub body: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NotificationKind {
    Change,
    Message,
    Failure,
    Recovery,
    Healed,
    Done,
    Question,
    /// A repair waits for the user.
    Approval,
    /// Several that were held back, as one.
    Digest,
}

impl NotificationKind {
    /// It is about the site, and not about errand.
    pub fn is_news(self) -> bool {
        matches!(self, Self::Change | Self::Message)
    }

    /// A run sends at most one of this kind, for all of its rows together.
    pub fn is_once_per_run(self) -> bool {
        matches!(self, Self::Failure | Self::Recovery | Self::Done)
    }
}

/// A cause of failure that many tasks can share. Their alerts are grouped by it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutageCause {
    /// This machine has no connection.
    Offline,
    Browser,
    Unreachable(Host),
    /// The host answers with errors, challenges or too slowly.
    Unavailable(Host),
    LoginExpired(Name),
}

/// A notification that a run has produced, on its way to the inbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    pub notification: Notification,
    pub picture: Option<PathBuf>,
    pub outage: Option<OutageCause>,
    pub is_posted: bool,
}

impl Notice {
    pub fn new(kind: NotificationKind, title: String, body: String) -> Self {
        Self { notification: Notification { kind, title, body }, picture: None, outage: None, is_posted: false }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InboxEntry {
    pub id: NotificationId,
    pub at: Timestamp,
    pub task: Option<Name>,
    #[serde(default)]
    pub task_id: Option<TaskId>,
    pub run: Option<RunId>,
    /// That of the job that it is from.
    #[serde(default)]
    pub conversation: Option<ConversationId>,
    #[serde(flatten)]
    pub notification: Notification,
    #[serde(default)]
    pub picture: Option<PathBuf>,
    pub read: bool,
    /// Why a channel has not taken it.
    #[serde(default)]
    pub undelivered: Option<String>,
    /// For a failure or a recovery.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outage: Option<OutageCause>,
}

impl InboxEntry {
    pub fn new(id: NotificationId, run: &Run, notification: Notification, at: Timestamp) -> Self {
        Self { task: run.task.clone(), task_id: run.task_id, run: Some(run.id), ..Self::bare(id, notification, at) }
    }

    pub fn of_conversation(
        id: NotificationId,
        conversation: ConversationId,
        notification: Notification,
        at: Timestamp,
    ) -> Self {
        Self { conversation: Some(conversation), ..Self::bare(id, notification, at) }
    }

    pub fn bare(id: NotificationId, notification: Notification, at: Timestamp) -> Self {
        let (task, task_id, run, conversation, picture, undelivered, outage) = Default::default();
        Self { id, at, task, task_id, run, conversation, notification, picture, read: false, undelivered, outage }
    }
}

/// A notification, or a digest of several, as it leaves for its channels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub id: NotificationId,
    pub at: Timestamp,
    pub task: Option<Name>,
    #[serde(flatten)]
    pub notification: Notification,
    /// The task's page.
    pub url: Option<Url>,
    pub priority: Priority,
    pub picture: Option<PathBuf>,
    pub channels: BTreeSet<Name>,
    /// What it stands for in the inbox.
    pub entries: Vec<NotificationId>,
    /// Filled in when it is sent.
    #[serde(skip)]
    pub diff: Vec<super::diff::DiffLine>,
}

impl Alert {
    pub fn goes_to(&self, channel: &str) -> bool {
        self.channels.iter().any(|name| name.as_str() == channel)
    }

    /// Its body, and then its page unless the body names that already.
    pub fn text(&self) -> String {
        let body = &self.notification.body;
        match self.url.as_ref().filter(|url| !body.contains(url.as_str())) {
            Some(url) => format!("{body}\n{url}"),
            None => body.clone(),
        }
    }
}
