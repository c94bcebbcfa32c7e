//! Makes changes so that they can be undone. Each call that changes something has a folder here, outside the
//! workspace, with the list of its changes and the files as they were.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::call::{Call, Done, at, broken};
use crate::{
    config::write_private,
    domain::{FaultKind, text},
    workspace::{Place, Workspace},
};

const CALLS_KEPT: usize = 100;
const LIST: &str = "changes.json";

#[derive(Serialize, Deserialize)]
struct Change {
    path: PathBuf,
    kind: Kind,
}

/// A digest is of the file as the change left it. The old file is kept under the change's number.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Created { digest: Vec<u8> },
    Replaced { digest: Vec<u8> },
    Deleted { mode: u32 },
    Moved { from: PathBuf },
    FolderMade,
    FolderDeleted,
}

pub struct Journal {
    /// Those of earlier calls, oldest first.
    earlier: Vec<PathBuf>,
    folder: PathBuf,
    changes: Vec<Change>,
    /// Calls in one workspace take turns.
    _lock: File,
}

fn digest_of(place: &Place) -> io::Result<Vec<u8>> {
    let (mut file, mut digest, mut block) = (place.open()?, Sha256::new(), vec![0; 1 << 16]);
    while let count @ 1.. = file.read(&mut block)? {
        digest.update(&block[..count]);
    }
    Ok(digest.finalize().to_vec())
}

fn save(folder: &Path, changes: &[Change]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    write_private(&folder.join(LIST), &serde_json::to_vec(changes)?)
}

impl Journal {
    /// `all` holds the journals of all workspaces.
    pub fn open(all: &Path, workspace: &Path) -> io::Result<Self> {
        let top = all.join(&text::checksum(&workspace.to_string_lossy())[..24]);
        fs::create_dir_all(&top)?;
        let lock = File::open(&top)?;
        lock.lock()?;
        let names = fs::read_dir(&top)?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let mut numbers: Vec<u64> = names.collect();
        numbers.sort_unstable();
        let folder = top.join(numbers.last().map_or(1, |last| last + 1).to_string());
        let mut earlier: Vec<PathBuf> = numbers.iter().map(|number| top.join(number.to_string())).collect();
        earlier.drain(..earlier.len().saturating_sub(CALLS_KEPT)).try_for_each(fs::remove_dir_all)?;
        earlier.retain(|folder| folder.join(LIST).exists());
        Ok(Self { earlier, folder, changes: Vec::new(), _lock: lock })
    }

    fn note(&mut self, path: PathBuf, kind: Kind) -> io::Result<()> {
        self.changes.push(Change { path, kind });
        save(&self.folder, &self.changes)
    }

    /// For the change that is noted next.
    fn keep(&self, place: &Place) -> io::Result<()> {
        let mut old = place.open()?;
        fs::create_dir_all(&self.folder)?;
        let mut copy = File::create(self.folder.join(self.changes.len().to_string()))?;
        io::copy(&mut old, &mut copy).and_then(|_| copy.sync_all())
    }

    pub fn note_folders(&mut self, made: io::Result<Vec<PathBuf>>) -> io::Result<()> {
        made?.into_iter().try_for_each(|path| self.note(path, Kind::FolderMade))
    }

    pub fn create(
        &mut self,
        workspace: &Workspace,
        path: &str,
        content: &mut dyn Read,
        mode: Option<u32>,
    ) -> io::Result<()> {
        self.note_folders(workspace.make_room_for(path))?;
        let place = workspace.entry(path)?;
        place.create(content, mode)?;
        let digest = digest_of(&place)?;
        self.note(place.path, Kind::Created { digest })
    }

    pub fn replace(&mut self, workspace: &Workspace, path: &str, content: &mut dyn Read) -> io::Result<()> {
        let place = workspace.place(path)?;
        self.keep(&place)?;
        place.replace(content)?;
        let digest = digest_of(&place)?;
        self.note(place.path, Kind::Replaced { digest })
    }

    pub fn delete(&mut self, workspace: &Workspace, path: &str) -> io::Result<()> {
        let place = workspace.entry(path)?;
        if place.is_link() {
            return Err(io::Error::other("it is a link, which could not be brought back. Move it aside instead"));
        }
        let kind = match place.metadata()?.is_dir() {
            true => Kind::FolderDeleted,
            false => Kind::Deleted { mode: self.keep(&place).and_then(|()| place.mode())? },
        };
        place.remove()?;
        self.note(place.path, kind)
    }

    pub fn relocate(&mut self, workspace: &Workspace, from: &str, to: &str) -> io::Result<()> {
        self.note_folders(workspace.make_room_for(to))?;
        let (from, to) = (workspace.entry(from)?, workspace.entry(to)?);
        workspace.relocate(&from, &to)?;
        self.note(to.path, Kind::Moved { from: from.path })
    }
}

impl Change {
    fn undoing_in_words(&self) -> String {
        let path = &self.path;
        match &self.kind {
            Kind::Created { .. } | Kind::FolderMade => format!("Delete {path:?}."),
            Kind::Replaced { .. } | Kind::Deleted { .. } | Kind::FolderDeleted => format!("Restore {path:?}."),
            Kind::Moved { from } => format!("Move {path:?} back to {from:?}."),
        }
    }

    fn undo(&self, workspace: &Workspace, kept: &Path, force: bool) -> io::Result<()> {
        let place = workspace.entry(&self.path)?;
        let is_gone = place.metadata().is_err();
        match &self.kind {
            Kind::Created { .. } | Kind::FolderMade if is_gone => Ok(()),
            Kind::Created { digest } | Kind::Replaced { digest }
                if !force && !is_gone && digest_of(&place)? != *digest =>
            {
                Err(io::Error::other("it has been changed since. To lose that change too, set force"))
            }
            Kind::Created { .. } => place.remove(),
            // What others have put into it since is theirs.
            Kind::FolderMade if !workspace.entries_of(&place)?.is_empty() => Ok(()),
            Kind::FolderMade => place.remove(),
            Kind::Replaced { .. } => place.replace(&mut File::open(kept)?),
            Kind::Deleted { mode } => place.create(&mut File::open(kept)?, Some(*mode)),
            Kind::Moved { from } => workspace.relocate(&place, &workspace.entry(from)?),
            Kind::FolderDeleted => workspace.make_folders(&self.path).map(drop),
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Undo {
    /// Also where a file has been changed since.
    force: bool,
}

pub fn undo(call: &mut Call, Undo { force }: Undo) -> Done {
    let folder = call
        .journal
        .earlier
        .pop()
        .ok_or_else(|| FaultKind::Tool.because("There is nothing to undo in this workspace."))?;
    let list = fs::read(folder.join(LIST)).and_then(|list| Ok(serde_json::from_slice(&list)?));
    let mut changes: Vec<Change> = list.map_err(broken)?;
    while let Some(change) = changes.pop() {
        call.change(change.undoing_in_words(), |workspace, _| {
            change.undo(workspace, &folder.join(changes.len().to_string()), force).map_err(at(&change.path))?;
            if changes.is_empty() { fs::remove_dir_all(&folder) } else { save(&folder, &changes) }.map_err(broken)
        })?;
    }
    Ok(())
}
