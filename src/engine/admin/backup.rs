//! A backup is a .tar.gz of `format`, `records`, and the files under `config/` and `data/`.

use std::{
    fs::{self, File},
    io::{self, BufReader, BufWriter, Seek},
    path::{Path, PathBuf},
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};

use crate::{
    config::Home,
    domain::{Fault, FaultKind},
    engine::Engine,
    store::{FORMAT, Store},
    vault::Vault,
};

const CONFIG: &[&str] = &["config.toml", "themes", "skills"];
const DATA: &[&str] = &["files", "packages", "undo", "written", Home::LAST_GOOD_CONFIG];
/// These go in and come out by other ways than as they lie.
const MADE: &[&str] = &["format", "store", "vault.json", "vault.key"];

/// Where each lies in a backup, and in a home.
fn parts<'a>(home: &'a Home, data: &'a [&str]) -> impl Iterator<Item = (PathBuf, PathBuf)> + 'a {
    let config = CONFIG.iter().map(|name| (Path::new("config").join(name), home.config().join(name)));
    config.chain(data.iter().map(|name| (Path::new("data").join(name), home.data().join(name))))
}

/// Runs go on meanwhile, so a file may go between being listed and being read.
fn pack(archive: &mut tar::Builder<impl io::Write>, name: &Path, path: &Path, depth: usize) -> io::Result<()> {
    let packed = (|| {
        // A link at the top leads into the user's dotfiles. Those further down are kept as links.
        archive.follow_symlinks(depth == 0);
        archive.append_path_with_name(path, name)?;
        if path.is_dir() && (depth == 0 || !path.is_symlink()) {
            for entry in fs::read_dir(path)? {
                let inner = entry?.file_name();
                pack(archive, &name.join(&inner), &path.join(inner), depth + 1)?;
            }
        }
        Ok(())
    })();
    packed.or_else(|error: io::Error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn write(home: &Home, store: &Store, staging: &Path, file: &Path) -> Result<(), Fault> {
    let failed = |error: io::Error| {
        FaultKind::Storage.because(format!("Cannot write {}: {error}. Nothing was changed.", file.display()))
    };
    let mut records = BufWriter::new(File::create(staging.join("records")).map_err(failed)?);
    store.dump(&mut records)?;
    let packing = || {
        records.into_inner()?.rewind()?;
        fs::write(staging.join("format"), format!("{FORMAT}\n"))?;
        let draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
        let mut archive = tar::Builder::new(GzEncoder::new(draft, Compression::fast()));
        let staged = ["format", "records", "data"].map(|name| (name.into(), staging.join(name)));
        staged.into_iter().chain(parts(home, DATA)).try_for_each(|(name, path)| pack(&mut archive, &name, &path, 0))?;
        let draft = archive.into_inner()?.finish()?;
        draft.as_file().sync_all()?;
        draft.persist(file).map(drop).map_err(|error| error.error)
    };
    packing().map_err(failed)
}

impl Engine {
    pub(in crate::engine) async fn back_up(&self, file: PathBuf) -> Result<(), Fault> {
        let (home, store) = (self.runner.home.clone(), self.store().clone());
        let staging = fs::create_dir_all(home.scratch()).and_then(|()| tempfile::tempdir_in(home.scratch()));
        let staging = staging.map_err(|error| home.unusable(&error))?;
        // A vault of its own, with its key in a file, since a keyring does not move.
        let copy = Home::at(&staging.path().join("data"));
        copy.create()?;
        Vault::new(copy).fill(self.runner.vault.read().await?).await?;
        let writing = tokio::task::spawn_blocking(move || write(&home, &store, staging.path(), &file));
        writing.await.map_err(|error| FaultKind::Storage.because(error.to_string()))?
    }
}

/// A backup that has been read whole, and waits in the data folder.
pub struct Unpacked(tempfile::TempDir);

pub fn unpack(home: &Home, file: &Path) -> Result<Unpacked, Fault> {
    let unread = |error: io::Error| {
        Fault::usage(format!(
            "Cannot restore {}: {error}. Give a whole file from `errand backup`. Nothing was changed.",
            file.display()
        ))
    };
    let staging =
        tempfile::Builder::new().prefix("restoring-").tempdir_in(home.data()).map_err(|error| home.unusable(&error))?;
    let mut archive = tar::Archive::new(GzDecoder::new(BufReader::new(File::open(file).map_err(unread)?)));
    archive.unpack(staging.path()).map_err(unread)?;
    // The checksum is at the very end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(unread)?;
    let (records, data) = (File::open(staging.path().join("records")).map_err(unread)?, staging.path().join("data"));
    Store::check_format(&staging.path().join("format"))?;
    fs::create_dir_all(&data).map_err(unread)?;
    Store::open(&Home::at(&data))?.fill(BufReader::new(records), home)?;
    Ok(Unpacked(staging))
}

/// While no daemon runs. Returns where the old things now are.
pub fn restore(home: &Home, Unpacked(staging): Unpacked) -> Result<PathBuf, Fault> {
    let aside = home.data().join(format!("before-restore-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f")));
    let swap = || {
        let names = [DATA, MADE].concat();
        ["config", "data"].iter().try_for_each(|folder| fs::create_dir_all(aside.join(folder)))?;
        parts(home, &names).try_for_each(|(name, path)| relocate(&path, &aside.join(name)))?;
        parts(home, &names).try_for_each(|(name, path)| relocate(&staging.path().join(name), &path))
    };
    let stuck = |error| {
        FaultKind::Storage.because(format!(
            "The restore stopped halfway: {error}. What was here is in {}. Try again.",
            aside.display()
        ))
    };
    swap().map_err(stuck).map(|()| aside.clone())
}

/// The config can be on another disk than the data.
fn relocate(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        _ if from.symlink_metadata().is_err() => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            let moved = std::process::Command::new("mv").args([from, to]).status()?;
            if moved.success() { Ok(()) } else { Err(error) }
        }
        outcome => outcome,
    }
}
