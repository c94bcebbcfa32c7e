//! What this home last wrote to a folder, or applied from it. It is kept in the home, so that git never sees it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    config::{Home, write_private},
    domain::{Fault, FaultKind, text::checksum},
};

#[derive(Serialize, Deserialize)]
struct Entry {
    checksum: String,
    /// By `export`, and not by the user.
    written: bool,
}

pub struct Ledger {
    path: PathBuf,
    files: BTreeMap<String, Entry>,
}

/// The same for either line end, as git may change them.
fn checksum_of(text: &str) -> String {
    checksum(&text.replace("\r\n", "\n"))
}

impl Ledger {
    /// One that is missing or unreadable is empty, which only makes `export` more careful.
    pub fn of(home: &Home, folder: &Path) -> Self {
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
        let path = home.data().join(format!("folder-{:.16}.json", checksum(&folder.to_string_lossy())));
        let files = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { path, files: files.unwrap_or_default() }
    }

    /// Whether errand has had all that this text says, so that nothing is lost with it.
    pub fn knows(&self, name: &str, text: &str) -> bool {
        self.files.get(name).is_some_and(|entry| entry.checksum == checksum_of(text))
    }

    pub fn written(&self) -> Vec<String> {
        self.files.iter().filter(|(_, entry)| entry.written).map(|(name, _)| name.clone()).collect()
    }

    pub fn note_written(&mut self, name: &str, text: &str) {
        self.files.insert(name.into(), Entry { checksum: checksum_of(text), written: true });
    }

    pub fn note_read(&mut self, name: &str, text: &str) {
        if !self.knows(name, text) {
            self.files.insert(name.into(), Entry { checksum: checksum_of(text), written: false });
        }
    }

    pub fn forget(&mut self, name: &str) {
        self.files.remove(name);
    }

    pub fn save(&self) -> Result<(), Fault> {
        write_private(&self.path, serde_json::json!(self.files).to_string().as_bytes()).map_err(|error| {
            FaultKind::Storage.because(format!("Cannot write {}: {error}. Check the disk.", self.path.display()))
        })
    }
}
