//! Whether a run uses the browser or plain HTTP, and what a task has shown about that.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

word_enum! {
    FetchMode, "a way to fetch" { Auto = "auto", Browser = "browser", Http = "http" }
}

word_enum! {
    FetchedBy, "a way to fetch" { Browser = "browser", Http = "http" }
}

/// The way that a run took.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fetched {
    pub by: FetchedBy,
    /// A clause that completes "because".
    pub reason: String,
}

/// Digests of the parts of a page that can change what it shows without changing its text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PageDigests {
    /// None if it has no script and no frame.
    pub scripts: Option<u64>,
    /// Its elements, with their classes and styles.
    pub markup: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FetchMemory {
    /// A digest of the script and the page's options. The rest holds only for those.
    pub subject: String,
    /// It reads feeds, JSON or other files, and no page.
    pub reads_files: bool,
    /// How many times in a row HTTP and the browser have agreed.
    pub agreements: u32,
    pub disagreements: u32,
    /// Until when it stays in the browser, and why.
    pub setback: Option<(Timestamp, String)>,
    /// When it was last checked: a page in the browser, and a file by fetching all of it.
    pub checked_at: Option<Timestamp>,
    pub unchecked_runs: u32,
    /// As they were at that check.
    pub digests: PageDigests,
    /// At how many checks in a row its scripts had changed.
    pub script_changes: u32,
    pub markup_changes: u32,
    /// What the readers chose in the HTML, which lacks some styles and so is kept apart from the browser's view.
    pub readers: BTreeMap<String, Value>,
    pub last_run: Option<RepeatableRun>,
}

/// A run over HTTP that would give the same result again if its calls had the same replies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RepeatableRun {
    /// A digest of the script and all that it started with.
    pub input: String,
    /// A digest of what its readers started with.
    pub readers: String,
    /// A digest of its result, which is the task's baseline.
    pub result: String,
    pub answers: Vec<KnownAnswer>,
    /// Empty if there were many.
    pub calls: Vec<KnownCall>,
    pub digests: Option<PageDigests>,
    pub currency: Option<String>,
    pub has_checked_page: bool,
    pub decides_itself: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownCall {
    pub call: Value,
    /// The call as the script spelled it.
    pub step: Option<String>,
    /// A digest of the reply, and of the page's address after it.
    pub reply: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KnownAnswer {
    /// The address that the script asked for.
    pub address: String,
    /// The address that answered, after any redirects.
    pub url: String,
    pub etag: Option<String>,
    pub last_modified: Option<String>,
    /// Of its address, status, type and body.
    pub digest: String,
}
