//! Makes changes so that they can be undone. Each call that changes something has a folder here, outside the
//! workspace, with the list of its changes and the files as they were.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    time::SystemTime,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::call::{Call, Done, at, broken};
use crate::{
    config::write_private,
    domain::{FaultKind, JobId, text},
    workspace::{Place, Workspace},
};

const CALLS_KEPT: usize = 100;
const LIST: &str = "changes.json";
/// It holds the id of the job that made a call.
const JOB: &str = "job";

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
    Replaced { digest: Vec<u8>, mode: u32 },
    Deleted { mode: u32 },
    Moved { from: PathBuf },
    Touched { modified: SystemTime },
    LinkDeleted { target: PathBuf },
    FolderMade,
    FolderDeleted { mode: u32 },
}

pub struct Journal {
    /// The workspace's, with a folder for each call.
    top: PathBuf,
    /// Those of earlier calls, oldest first.
    earlier: Vec<PathBuf>,
    folder: PathBuf,
    changes: Vec<Change>,
    /// Calls that change one workspace take turns.
    lock: Option<File>,
    job: Option<JobId>,
}

fn save(folder: &Path, changes: &[Change]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    write_private(&folder.join(LIST), &serde_json::to_vec(changes)?)
}

impl Journal {
    /// `all` holds the journals of all workspaces.
    pub fn of(all: &Path, workspace: &Path, job: Option<JobId>) -> Self {
        let top = all.join(&text::checksum(&workspace.to_string_lossy())[..24]);
        Self { top, earlier: Vec::new(), folder: PathBuf::new(), changes: Vec::new(), lock: None, job }
    }

    /// Before the first change, and before reading what is to be changed.
    pub fn begin(&mut self) -> io::Result<()> {
        if self.lock.is_some() {
            return Ok(());
        }
        let top = self.top.clone();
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
        (self.earlier, self.folder, self.lock) = (earlier, folder, Some(lock));
        Ok(())
    }

    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    fn note(&mut self, path: PathBuf, kind: Kind) -> io::Result<()> {
        self.changes.push(Change { path, kind });
        save(&self.folder, &self.changes)?;
        self.job.map_or(Ok(()), |job| fs::write(self.folder.join(JOB), job.to_string()))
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
        let digest = place.digest()?;
        self.note(place.path, Kind::Created { digest })
    }

    pub fn replace(&mut self, workspace: &Workspace, path: &str, content: &mut dyn Read) -> io::Result<()> {
        let place = workspace.place(path)?;
        self.keep(&place)?;
        place.replace(content)?;
        let (digest, mode) = (place.digest()?, place.mode()?);
        self.note(place.path, Kind::Replaced { digest, mode })
    }

    pub fn delete(&mut self, workspace: &Workspace, path: &str) -> io::Result<()> {
        let place = workspace.entry(path)?;

        let kind = match place.metadata()?.is_dir() {
            _ if place.is_link() => Kind::LinkDeleted { target: place.link_target()? },

            true => Kind::FolderDeleted { mode: place.mode()? },
            false => Kind::Deleted { mode: self.keep(&place).and_then(|()| place.mode())? },
        };
        place.remove()?;
        self.note(place.path, kind)
    }

    pub fn touch(&mut self, workspace: &Workspace, path: &str) -> io::Result<()> {
        let place = workspace.place(path)?;
        let modified = place.metadata()?.modified()?.into_std();
        place.open()?.set_modified(SystemTime::now())?;
        self.note(place.path, Kind::Touched { modified })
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

            Kind::Moved { from } => format!("Move {path:?} back to {from:?}."),
            _ => format!("Restore {path:?}."),
        }
    }

    /// Whether the place is as the change left it, as far as undoing it goes.
    fn is_as_left(&self, workspace: &Workspace) -> bool {
        let present = |path| workspace.existing(path).ok();
        match (&self.kind, present(&self.path)) {
            (Kind::Created { digest } | Kind::Replaced { digest, .. }, Some(place)) => {
                place.digest().is_ok_and(|now| now == *digest)
            }
            (Kind::Replaced { .. } | Kind::Moved { .. }, None)
            | (Kind::Deleted { .. } | Kind::LinkDeleted { .. }, Some(_)) => false,
            (Kind::Moved { from }, Some(_)) => present(from).is_none(),
            _ => true,
        }
    }

    fn undo(&self, workspace: &Workspace, kept: &Path) -> io::Result<()> {
        let present = workspace.existing(&self.path).ok();
        let with_room = |path| workspace.make_room_for(path).and_then(|_| workspace.entry(path));
        match (&self.kind, present) {
            (Kind::Created { .. } | Kind::FolderMade | Kind::Moved { .. } | Kind::Touched { .. }, None)
            | (Kind::FolderDeleted { .. } | Kind::LinkDeleted { .. }, Some(_)) => Ok(()),
            (Kind::Touched { modified }, Some(place)) => place.open()?.set_modified(*modified),
            (Kind::LinkDeleted { target }, None) => with_room(&self.path)?.create_link(target),
            // What others have put into it since is theirs.
            (Kind::FolderMade, Some(place)) if !workspace.entries_of(&place).is_ok_and(|inside| inside.is_empty()) => {
                Ok(())
            }
            (Kind::Created { .. } | Kind::FolderMade, Some(place)) => place.remove(),
            (Kind::Replaced { .. } | Kind::Deleted { .. }, Some(place)) => place.replace(&mut File::open(kept)?),
            (Kind::Replaced { mode, .. } | Kind::Deleted { mode }, None) => {
                with_room(&self.path)?.create(&mut File::open(kept)?, Some(*mode))
            }
            (Kind::Moved { from }, Some(place)) => workspace.relocate(&place, &with_room(from)?),
            (Kind::FolderDeleted { mode }, None) => with_room(&self.path)?.create_folder(*mode),
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Undo {
    /// Also where a file has been changed since, which is then kept as NAME.before-undo.
    force: bool,
    /// The id of a job, to undo all of its calls.
    job: Option<String>,
}

pub fn undo(call: &mut Call, Undo { force, job }: Undo) -> Done {
    let mut calls = call.journal.earlier.clone();
    let all = calls.len();
    match &job {
        Some(job) => calls.retain(|folder| fs::read_to_string(folder.join(JOB)).is_ok_and(|own| own == *job)),
        None => drop(calls.drain(..all.saturating_sub(1))),
    }
    if calls.is_empty() {
        let whose = if job.is_some() { " of that job" } else { "" };
        return Err(FaultKind::Tool.because(format!("There is nothing{whose} to undo in this workspace.")));
    }
    call.journal.earlier.retain(|folder| !calls.contains(folder));
    calls.iter().rev().try_for_each(|folder| undo_call(call, folder, force))?;
    let left = text::count(all - calls.len(), "other call");
    if all >= CALLS_KEPT && job.is_some() {
        call.say(format!("Only the last {CALLS_KEPT} calls are kept, so earlier changes of the job may remain."))?;
    }
    if all > calls.len() && !call.is_rehearsal { call.say(format!("The changes of {left} remain.")) } else { Ok(()) }
}

fn undo_call(call: &mut Call, folder: &Path, force: bool) -> Done {
    let list = fs::read(folder.join(LIST)).and_then(|list| Ok(serde_json::from_slice(&list)?));
    let mut changes: Vec<Change> = list.map_err(broken)?;
    while let Some(change) = changes.pop() {
        call.change(change.undoing_in_words(), |workspace, _| {
            if !force && !change.is_as_left(workspace) {
                return Err(at(&change.path)(io::Error::other(
                    "it has been changed since. To undo all the same, set force",
                )));
            }
            if !change.is_as_left(workspace) {
                set_aside(workspace, &change).map_err(at(&change.path))?;
            }
            change.undo(workspace, &folder.join(changes.len().to_string())).map_err(at(&change.path))?;
            if changes.is_empty() { fs::remove_dir_all(folder) } else { save(folder, &changes) }.map_err(broken)
        })?;
    }
    Ok(())
}

/// Moves the file that is in the way of an undoing.
fn set_aside(workspace: &Workspace, change: &Change) -> io::Result<()> {
    let path = if let Kind::Moved { from } = &change.kind { from } else { &change.path };
    let Ok(place) = workspace.existing(path) else { return Ok(()) };
    let names = (1..).map(|number| {
        format!("{}.before-undo{}", path.display(), if number > 1 { number.to_string() } else { String::new() })
    });
    let free = names.into_iter().find(|name| workspace.existing(name).is_err()).unwrap_or_default();
    workspace.relocate(&place, &workspace.entry(free)?)
}
