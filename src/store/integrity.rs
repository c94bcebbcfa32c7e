//! Finding damage before fjall does, since it takes a damaged journal for one that a crash has torn, and cuts it short.
//!
//! A mark says how far the store has come. A store that is not as the last daemon sealed it is first opened as a copy,
//! and must come as far as the mark.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use super::{Store, StoreError};

const MARK: &str = "errand-mark";
const SEAL: &str = "errand-seal";

/// It is written after each commit that is synced, and is not synced itself. So it can lag, but never lead.
pub struct Mark(File);

impl Mark {
    pub fn open(folder: &Path) -> io::Result<Self> {
        File::options().create(true).write(true).truncate(false).open(folder.join(MARK)).map(Self)
    }

    pub fn set(&self, serial: u64) {
        let _ = self.0.write_all_at(format!("{serial:020}").as_bytes(), 0);
    }
}

/// Relative to `root`, in order.
fn files_in(root: &Path, folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    let mut entries = fs::read_dir(root.join(folder))?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries.iter().filter(|entry| entry.file_name() != SEAL) {
        files.push(folder.join(entry.file_name()));
        if entry.file_type()?.is_dir() {
            files_in(root, &folder.join(entry.file_name()), files)?;
        }
    }
    Ok(())
}

/// These are large, never change, and have checksums that each read verifies.
fn is_table(file: &Path) -> bool {
    file.parent().is_some_and(|folder| folder.ends_with("tables"))
}

/// A new journal is mostly a hole.
fn content(path: &Path) -> io::Result<io::Take<File>> {
    use rustix::fs::{SeekFrom, seek};
    let file = File::open(path)?;
    let hole = seek(&file, SeekFrom::Hole(0)).ok().filter(|hole| seek(&file, SeekFrom::Data(*hole)).is_err());
    seek(&file, SeekFrom::Start(0))?;
    Ok(file.take(hole.unwrap_or(u64::MAX)))
}

fn digest(folder: &Path) -> io::Result<String> {
    let (mut files, mut sum) = (Vec::new(), flate2::CrcWriter::new(io::sink()));
    files_in(folder, Path::new(""), &mut files)?;
    for path in files.iter().map(|file| folder.join(file)).filter(|path| path.is_file()) {
        io::copy(&mut format!("{} {}", path.display(), path.metadata()?.len()).as_bytes(), &mut sum)?;
        if !is_table(&path) {
            io::copy(&mut content(&path)?, &mut sum)?;
        }
    }
    Ok(sum.crc().sum().to_string())
}

pub fn seal(folder: &Path) -> io::Result<()> {
    fs::write(folder.join(SEAL), digest(folder)?)
}

fn copy(folder: &Path, to: &Path) -> io::Result<()> {
    let mut files = Vec::new();
    files_in(folder, Path::new(""), &mut files)?;
    for (old, new) in files.iter().map(|file| (folder.join(file), to.join(file))) {
        if old.is_dir() {
            fs::create_dir(new)?;
        } else if !is_table(&old) || fs::hard_link(&old, &new).is_err() {
            io::copy(&mut content(&old)?, &mut File::create(new)?)?;
        }
    }
    Ok(())
}

/// It changes nothing in `folder`.
pub fn verify(folder: &Path, scratch: &Path) -> Result<(), StoreError> {
    if !folder.join("version").exists() {
        return Err(StoreError::Damaged("its files are missing".into()));
    }
    if fs::read_to_string(folder.join(SEAL)).ok() == Some(digest(folder)?) {
        return Ok(());
    }
    fs::create_dir_all(scratch)?;
    let trial = tempfile::tempdir_in(scratch)?;
    copy(folder, trial.path())?;
    let store = Store::load(trial.path()).map_err(|error| match error {
        StoreError::Io(error) if error.kind() != io::ErrorKind::StorageFull => StoreError::Damaged(error.to_string()),
        error => error,
    })?;
    store.tasks()?;
    let mark = fs::read_to_string(folder.join(MARK)).ok().and_then(|text| text.parse().ok());
    if Some(store.stored_serial()?) < mark { Err(StoreError::Shortened(folder.join(MARK))) } else { Ok(()) }
}
