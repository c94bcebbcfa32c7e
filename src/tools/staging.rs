//! A copy of the workspace for a package to change, so that its changes reach the real one through the journal: whole,
//! able to be undone, and not at all if it fails.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use tempfile::TempDir;

use super::call::{Call, Done, at, broken};
use crate::{
    domain::{Fault, FaultKind},
    workspace::Workspace,
};

const MOST_ENTRIES: usize = 20_000;
const MOST_BYTES: u64 = 1 << 30;

pub struct Staging {
    folder: TempDir,
    /// The inode of each copied file. With a time of change that is still zero, it shows that the file is untouched.
    files: BTreeMap<PathBuf, u64>,
}

impl Staging {
    /// The folders, and `with_files` what is in them. Links are left out.
    pub fn of(workspace: &Workspace, with_files: bool) -> Result<Self, Fault> {
        let (mut staging, mut bytes) =
            (Self { folder: tempfile::tempdir().map_err(broken)?, files: BTreeMap::new() }, 0);
        let wanted = workspace
            .walk("", usize::MAX)
            .map_err(broken)?
            .filter(|entry| entry.is_folder || with_files && entry.is_file);
        for (count, entry) in wanted.enumerate() {
            bytes += entry.size;
            if count >= MOST_ENTRIES || bytes > MOST_BYTES {
                return Err(FaultKind::Limit.because(format!(
                    "This package works on a copy of the workspace, which has over {MOST_ENTRIES} files or 1 GB. Choose a smaller one."
                )));
            }
            let place = staging.path().join(&entry.path);
            if entry.is_folder {
                fs::create_dir(place).map_err(at(&entry.path))?;
                continue;
            }
            let copy = || {
                let mut copy = File::create(place)?;
                io::copy(&mut workspace.entry(&entry.path)?.open()?, &mut copy)?;
                copy.set_modified(SystemTime::UNIX_EPOCH)?;
                Ok(copy.metadata()?.ino())
            };
            let inode = copy().map_err(at(&entry.path))?;
            staging.files.insert(entry.path, inode);
        }
        Ok(staging)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn carry_over(mut self, call: &mut Call) -> Done {
        // As a workspace, so that a link that the package has made is not followed.
        let copy = Workspace::open(self.folder.path(), &[]).map_err(broken)?;
        for entry in copy.walk("", usize::MAX).map_err(broken)? {
            let path = entry.path.to_string_lossy();
            let exists = call.workspace()?.existing(&entry.path).is_ok();
            if entry.is_folder && !exists {
                call.change_quietly("", |workspace, journal| {
                    journal.note_folders(workspace.make_folders(&*path)).map_err(at(&*path))
                })?;
            } else if entry.is_file {
                let mut file = copy.entry(&entry.path).and_then(|place| place.open()).map_err(at(&*path))?;
                let metadata = file.metadata().map_err(broken)?;
                if self.files.remove(&entry.path) == Some(metadata.ino()) && metadata.mtime() == 0 {
                    continue;
                }
                call.change_quietly("", |workspace, journal| {
                    match exists {
                        true => journal.replace(workspace, &path, &mut file),
                        false => journal.create(workspace, &path, &mut file, None),
                    }
                    .map_err(at(&*path))
                })?;
            }
        }
        self.files.keys().try_for_each(|gone| {
            call.change_quietly("", |workspace, journal| {
                journal.delete(workspace, &gone.to_string_lossy()).map_err(at(gone))
            })
        })
    }
}
