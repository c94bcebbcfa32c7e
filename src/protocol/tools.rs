//! Servers and workspaces, as the front ends show them.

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
}

impl ServerView {
    pub const COLUMNS: [&str; 3] = ["Name", "At", "State"];

    pub fn state(&self) -> String {
        self.error.clone().unwrap_or_else(|| text::count(self.tools.len(), "tool"))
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
