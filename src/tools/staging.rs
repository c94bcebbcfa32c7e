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

use super::{
    call::{Call, Done, at, broken},
    journal::Journal,
};
use crate::{
    domain::{Fault, FaultKind},
    workspace::{Entry, Workspace},
};

const MOST_ENTRIES: usize = 20_000;
const MOST_BYTES: u64 = 1 << 30;

/// A file's inode, length and time of change.
type FileStamp = (u64, u64, SystemTime);

fn stamp_of(file: &File) -> io::Result<FileStamp> {
    file.metadata().and_then(|metadata| Ok((metadata.ino(), metadata.len(), metadata.modified()?)))
}

pub struct Staging {
    folder: TempDir,
    has_files: bool,
    /// What was copied, and for a file what shows that it is untouched.
    copied: BTreeMap<PathBuf, Option<FileStamp>>,
}

impl Staging {
    /// The folders, and `with_files` what is in them. Links are left out.
    pub fn of(workspace: &Workspace, with_files: bool) -> Result<Self, Fault> {
        let (mut staging, mut bytes) =
            (Self { folder: tempfile::tempdir().map_err(broken)?, has_files: with_files, copied: BTreeMap::new() }, 0);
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
                staging.copied.insert(entry.path, None);
                continue;
            }
            let copy = || {
                let (mut original, mut copy) = (workspace.entry(&entry.path)?.open()?, File::create(place)?);
                io::copy(&mut original, &mut copy)?;
                copy.set_permissions(original.metadata()?.permissions())?;
                copy.set_modified(original.metadata()?.modified()?)?;
                stamp_of(&copy)
            };
            let stamp = copy().map_err(at(&entry.path))?;
            staging.copied.insert(entry.path, Some(stamp));
        }
        Ok(staging)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn carry_over(self, call: &mut Call) -> Done {
        // As a workspace, so that a link that the package has made is not followed.
        let copy = Workspace::open(self.folder.path(), &[]).map_err(broken)?;
        let left: BTreeMap<PathBuf, Entry> =
            copy.walk("", usize::MAX).map_err(broken)?.map(|entry| (entry.path.clone(), entry)).collect();
        let is_gone = |(path, stamp): &(&PathBuf, &Option<FileStamp>)| {
            left.get(*path).is_none_or(|entry| entry.is_folder != stamp.is_none())
        };
        call.change_quietly("", |workspace, journal| {
            // It could not see that file, and may have meant to add to it.
            if let Some(unseen) =
                left.values().find(|entry| entry.is_file && !self.has_files && workspace.existing(&entry.path).is_ok())
            {
                return Err(at(&unseen.path)(io::ErrorKind::AlreadyExists.into()));
            }
            for (path, _) in self.copied.iter().rev().filter(is_gone) {
                // A folder may hold what the copy did not.
                if !workspace.walk(path, 1).is_ok_and(|mut inside| inside.next().is_some()) {
                    journal.delete(workspace, &path.to_string_lossy()).map_err(at(path))?;
                }
            }
            left.values().try_for_each(|entry| self.carry(entry, &copy, workspace, journal).map_err(at(&entry.path)))
        })
    }

    fn carry(&self, entry: &Entry, copy: &Workspace, workspace: &Workspace, journal: &mut Journal) -> io::Result<()> {
        let path = entry.path.to_string_lossy();
        if !entry.is_file {
            return if entry.is_folder { journal.note_folders(workspace.make_folders(&*path)) } else { Ok(()) };
        }
        let place = copy.entry(&entry.path)?;
        let mut file = place.open()?;
        match workspace.existing(&entry.path) {
            _ if self.copied.get(&entry.path) == Some(&Some(stamp_of(&file)?)) => Ok(()),
            Ok(_) => journal.replace(workspace, &path, &mut file),
            Err(_) => journal.create(workspace, &path, &mut file, Some(place.mode()?)),
        }
    }
}
