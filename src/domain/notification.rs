//! What errand tells the user.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Name, NotificationId, Run, RunId};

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
    Question,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InboxEntry {
    pub id: NotificationId,
    pub at: Timestamp,
    pub task: Option<Name>,
    pub run: RunId,
    #[serde(flatten)]
    pub notification: Notification,
    pub read: bool,
    /// Why no popup was shown.
    #[serde(default)]
    pub undelivered: Option<String>,
}

impl InboxEntry {
    pub fn new(id: NotificationId, run: &Run, notification: Notification, at: Timestamp) -> Self {
        Self { id, at, task: run.task.clone(), run: run.id, notification, read: false, undelivered: None }
    }
}
