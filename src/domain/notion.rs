//! The link between errand's lessons and a user's Notion.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Fault, Level, Secret, text::pattern};

/// In the vault. The token is for this address only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NotionAccount {
    pub api: Url,
    /// None after a sign-in by OAuth, whose tokens are kept with the other sign-ins.
    pub token: Option<Secret>,
    /// The page that the databases are made in.
    pub parent: String,
}

impl NotionAccount {
    pub const API: &str = "https://api.notion.com/v1/";
    pub const API_VERSION: &str = "2025-09-03";

    pub fn endpoint(&self, path: &str) -> String {
        format!("{}/{path}", self.api.as_str().trim_end_matches('/'))
    }

    pub fn missing() -> Fault {
        Fault::usage("Notion is not connected. Run `errand notion connect PAGE`.")
    }

    /// From a page's address, or from its id with or without dashes.
    pub fn page_id(page: &str) -> Result<String, Fault> {
        let bare = page.trim().split(['?', '#']).next().unwrap_or_default().replace('-', "").to_lowercase();
        let none = || Fault::usage("That is not a Notion page. Give its address, from Share and Copy link.");
        Ok(pattern("([0-9a-f]{32})/?$").captures(&bare).ok_or_else(none)?[1].into())
    }
}

/// In the store.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NotionLink {
    pub parent: String,
    /// The data source of each level's database.
    pub sources: BTreeMap<Level, String>,
    pub synced_at: Option<Timestamp>,
    pub error: Option<String>,
}

/// How a lesson stood after the last exchange. What differs from these is the queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Synced {
    pub page: String,
    pub level: Level,
    /// Of what both sides said.
    pub digest: String,
}
