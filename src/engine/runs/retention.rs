//! Removes the files of runs that are no longer kept.

use std::path::{Path, PathBuf};

use crate::{engine::marked_picture, run::Outcome};

/// Removes all but the newest `kept` run folders in `folder`.
pub fn trim_exec_files(folder: &Path, kept: usize) {
    let mut runs = entries_of(folder);
    runs.sort();
    for run in runs.iter().rev().skip(kept) {
        let _ = std::fs::remove_dir_all(run);
    }
}

fn entries_of(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Downloads that the script asked for are the user's, and stay; a folder that holds nothing else goes.
pub fn remove_evidence(folder: &Path) {
    entries_of(folder)
        .iter()
        .filter(|entry| entry.is_dir() && !entry.is_symlink())
        .for_each(|row| remove_evidence(row));
    let _ = [Outcome::OUTLINE_FILE, Outcome::PICTURE_FILE, Outcome::PAGE_FILE]
        .map(|name| std::fs::remove_file(folder.join(name)));
    let is_marked = |file: &&PathBuf| {
        file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(marked_picture::FILE_PREFIX))
    };
    for file in entries_of(folder).iter().filter(is_marked) {
        let _ = std::fs::remove_file(file);
    }
    let _ = std::fs::remove_dir(folder);
}
