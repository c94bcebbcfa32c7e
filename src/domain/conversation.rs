//! The chat, as it is kept.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{ConversationId, JobId, JobStep, PageId, Proposal};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: ConversationId,
    /// Empty until its first request names it.
    pub name: String,
    /// Its current page, and the address at which to open that again once it has closed.
    pub page: Option<(PageId, Url)>,
    #[serde(default)]
    pub workspace: Option<std::path::PathBuf>,
    pub unread: bool,
    /// It holds the jobs of a task's runs.
    #[serde(default)]
    pub is_a_tasks: bool,
    pub used_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    /// It orders them, so no two of a conversation share one.
    pub at: Timestamp,
    pub said: RemarkBody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RemarkBody {
    Yours(String),
    /// The user's too, to a job under way.
    Steer(JobId, String),
    Markdown(String),
    Progress(String),
    Notice(String),
    Error(String),
    Proposal(Box<Proposal>),
    /// Abridged.
    Step(JobId, Box<JobStep>),
}
