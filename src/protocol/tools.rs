//! Servers, workspaces and Notion, as the front ends show them.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::domain::{Name, text};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServerView {
    pub name: Name,
    /// Its program, or its site.
    pub place: String,
    pub tools: Vec<String>,
    pub error: Option<String>,
    /// None for a program, and for a server whose credentials are in a header.
    pub is_signed_in: Option<bool>,
    /// It was asked, and only a sign-in will make it answer.
    pub needs_sign_in: bool,
}

impl ServerView {
    pub const COLUMNS: [&str; 3] = ["Name", "At", "State"];

    pub fn state(&self) -> String {
        self.error.clone().unwrap_or_else(|| t!("count-tools", count = self.tools.len()))
    }

    pub fn cells(&self) -> [String; 3] {
        [self.name.to_string(), self.place.clone(), self.state()]
    }
}

/// The top of a workspace, each folder followed by what is in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FilesView {
    pub workspace: PathBuf,
    /// Changes when anything here does.
    pub digest: String,
    pub files: Vec<FileView>,
    /// There is more than is shown.
    pub is_cut: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileView {
    pub path: String,
    /// 1 at the top.
    pub depth: usize,
    /// None for a folder.
    pub size: Option<u64>,
    pub modified: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NotionView {
    /// None while it is not connected.
    pub parent: Option<String>,
    /// The changes here that Notion has yet to get.
    pub waiting: usize,
    pub synced_at: Option<Timestamp>,
    pub error: Option<String>,
}

impl NotionView {
    pub fn in_words(&self, now: Timestamp) -> String {
        let synced = self
            .synced_at
            .map_or(t!("notion-not-synced-yet").into(), |at| t!("notion-synced", when = text::relative(at, now)));
        let state = t!("notion-changes-send", synced, count = self.waiting);
        let state = format!("{state} {}", text::list(&self.error));
        self.parent.as_ref().map_or(t!("notion-not-connected"), |_| state.trim_end()).into()
    }
}
