//! All that is below a folder, by name and depth first. Links are not followed.

use std::{
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{Place, Workspace};

pub struct Entry {
    /// From the top of the workspace.
    pub path: PathBuf,
    /// 1 for what is right in the folder.
    pub depth: usize,
    pub is_folder: bool,
    pub is_file: bool,
    pub size: u64,
    pub modified: Option<SystemTime>,
}

impl Workspace {
    /// A folder below the top that cannot be read counts as empty.
    pub fn walk(&self, top: impl AsRef<Path>, deepest: usize) -> io::Result<Walk> {
        let waiting = self.last_first(&self.place(top)?, 1)?;
        Ok(Walk { workspace: self.try_clone()?, waiting, deepest, unopened: None })
    }

    fn last_first(&self, folder: &Place, depth: usize) -> io::Result<Vec<Entry>> {
        let entries = self.entries_of(folder)?.into_iter().rev().map(|(path, metadata)| Entry {
            path,
            depth,
            is_folder: metadata.is_dir(),
            is_file: metadata.is_file(),
            size: metadata.len(),
            modified: metadata.modified().ok().map(|time| time.into_std()),
        });
        Ok(entries.collect())
    }
}

pub struct Walk {
    workspace: Workspace,
    waiting: Vec<Entry>,
    deepest: usize,
    /// The folder that was given last, with its depth.
    unopened: Option<(PathBuf, usize)>,
}

impl Walk {
    /// Leaves out what is in the folder that was given last.
    pub fn skip_folder(&mut self) {
        self.unopened = None;
    }
}

impl Iterator for Walk {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        if let Some((path, depth)) = self.unopened.take() {
            let inside = self.workspace.entry(path).and_then(|place| self.workspace.last_first(&place, depth + 1));
            self.waiting.extend(inside.unwrap_or_default());
        }
        let entry = self.waiting.pop()?;
        self.unopened = (entry.is_folder && entry.depth < self.deepest).then(|| (entry.path.clone(), entry.depth));
        Some(entry)
    }
}
