//! A folder that tools and scripts may use. No path leads out of it, or into errand's own folders.
//!
//! A path is resolved once, to an open folder and a name in it. All that follows goes through that handle and follows
//! no link, so a link that is swapped in meanwhile leads nowhere.

mod place;
mod text_format;
mod walk;

use std::{
    io,
    os::unix::fs::MetadataExt as _,
    path::{Component, Path, PathBuf},
};

use cap_std::{
    ambient_authority,
    fs::{Dir, Metadata, MetadataExt},
};
pub use place::{Place, digest_of};
pub use text_format::TextFormat;
pub use walk::Entry;

/// A file's device and inode, which no other spelling of its path changes.
type Identity = (u64, u64);

pub struct Workspace {
    root: Dir,
    path: PathBuf,

    /// errand's folders.
    own: Vec<Identity>,
    /// The folders that hold them, which must not be moved.
    around_own: Vec<Identity>,
}

fn identity_at(path: &Path) -> Option<Identity> {
    std::fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

fn identity(metadata: &Metadata) -> Identity {
    (metadata.dev(), metadata.ino())
}

fn refusal(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, why)
}

fn is_errands() -> io::Error {
    refusal("errand's own folders are out of reach")
}

fn outside() -> io::Error {
    refusal("it is outside the workspace, or not a relative path without ..")
}

/// cap-std's refusals are the denials that have no system error behind them.
fn explained(error: io::Error) -> io::Error {
    if error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none() { outside() } else { error }
}

impl Workspace {
    pub fn open(folder: &Path, own_folders: &[PathBuf]) -> io::Result<Self> {
        let (path, own_folders) = (folder.canonicalize()?, own_folders.iter().flat_map(|own| own.canonicalize()));
        let own_folders: Vec<PathBuf> = own_folders.collect();
        if own_folders.iter().any(|own| path.starts_with(own)) {
            return Err(is_errands());
        }
        Ok(Self {
            root: Dir::open_ambient_dir(&path, ambient_authority())?,
            own: own_folders.iter().filter_map(|own| identity_at(own)).collect(),
            around_own: own_folders.iter().flat_map(|own| own.ancestors()).filter_map(identity_at).collect(),
            path,
        })
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        let (path, own, around_own) = (self.path.clone(), self.own.clone(), self.around_own.clone());
        Ok(Self { root: self.root.try_clone()?, path, own, around_own })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn holds_own_folder(&self) -> bool {
        self.root.dir_metadata().map_or(true, |metadata| self.around_own.contains(&identity(&metadata)))
    }

    /// Where `path` leads, through any links. Nothing need be there, but its folder must.
    pub fn place(&self, path: impl AsRef<Path>) -> io::Result<Place> {
        let entry = self.entry(path)?;
        if !entry.is_link() {
            return Ok(entry);
        }
        self.entry(self.root.canonicalize(&entry.path).map_err(explained)?)
    }

    /// Like [`Self::place`], but a link at the end is itself the place.
    pub fn entry(&self, path: impl AsRef<Path>) -> io::Result<Place> {
        let path = self.within(path.as_ref())?;
        let folder = self.root.canonicalize(path.parent().filter(|parent| *parent != "").unwrap_or(".".as_ref()));
        let (folder, mut parent) = (folder.map_err(explained)?, self.root.try_clone()?);
        // Step by step, so that each folder on the way is known not to be errand's.
        for part in folder.iter() {
            parent = cap_fs_ext::DirExt::open_dir_nofollow(&parent, part)?;
            self.admit(&parent.dir_metadata()?)?;
        }
        let name = path.file_name().unwrap_or(".".as_ref()).to_owned();
        let place = Place { path: self.within(&folder.join(&name))?, parent, name };
        place.metadata().map_or(Ok(()), |metadata| self.admit(&metadata)).map(|()| place)
    }

    /// Like [`Self::entry`], but something must be there.
    pub fn existing(&self, path: impl AsRef<Path>) -> io::Result<Place> {
        let place = self.entry(path)?;
        place.metadata().map(|_| place)
    }

    /// Makes the folder and those above it. Returns the ones that were missing, outermost first.
    pub fn make_folders(&self, path: impl AsRef<Path>) -> io::Result<Vec<PathBuf>> {
        let (mut at, mut made) = (PathBuf::new(), Vec::new());
        for part in self.within(path.as_ref())?.iter() {
            at.push(part);
            let place = self.place(&at)?;
            if !place.metadata().is_ok_and(|metadata| metadata.is_dir()) {
                place.parent.create_dir(&place.name)?;
                made.push(place.path);
            }
        }
        Ok(made)
    }

    /// Like [`Self::make_folders`], for those that a file at `path` needs.
    pub fn make_room_for(&self, path: impl AsRef<Path>) -> io::Result<Vec<PathBuf>> {
        self.make_folders(self.within(path.as_ref())?.parent().unwrap_or("".as_ref()))
    }

    /// What is in a folder, by name, less errand's own folders.
    pub fn entries_of(&self, folder: &Place) -> io::Result<Vec<(PathBuf, Metadata)>> {
        let mut entries = Vec::new();
        for entry in cap_fs_ext::DirExt::open_dir_nofollow(&folder.parent, &folder.name)?.entries()? {
            let entry = entry?;
            // It may have gone since it was listed.
            let metadata = entry.metadata().ok().filter(|metadata| self.admit(metadata).is_ok());
            entries.extend(metadata.map(|metadata| (folder.path.join(entry.file_name()), metadata)));
        }
        entries.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(entries)
    }

    /// Never over something that is there.
    pub fn relocate(&self, from: &Place, to: &Place) -> io::Result<()> {
        if self.around_own.contains(&identity(&from.metadata()?)) {
            return Err(is_errands());
        }
        Ok(rustix::fs::renameat_with(
            &from.parent,
            &from.name,
            &to.parent,
            &to.name,
            rustix::fs::RenameFlags::NOREPLACE,
        )?)
    }

    fn admit(&self, metadata: &Metadata) -> io::Result<()> {
        if self.own.contains(&identity(metadata)) { Err(is_errands()) } else { Ok(()) }
    }

    fn within(&self, path: &Path) -> io::Result<PathBuf> {
        let parts = path.components().filter(|part| *part != Component::CurDir);
        parts.map(|part| if let Component::Normal(name) = part { Ok(name) } else { Err(outside()) }).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    fn write(workspace: &Workspace, path: &str) -> io::Result<()> {
        workspace.make_room_for(path)?;
        workspace.place(path)?.replace(&mut &b"x"[..])
    }

    #[test]
    fn no_path_leads_out_or_into_errands_folders() {
        let top = tempfile::tempdir().unwrap();
        let (inside, own) = (top.path().join("inside"), top.path().join("inside/.config/errand"));
        fs::create_dir_all(&own).unwrap();
        fs::write(own.join("vault.key"), "key").unwrap();
        let links = [
            ("up", ".."),
            ("dangling", "../new"),
            ("alias", ".config/errand"),
            ("key", "alias/vault.key"),
            ("fine", "a/b"),
        ];
        links.iter().for_each(|(link, target)| symlink(target, inside.join(link)).unwrap());
        let workspace = Workspace::open(&inside, std::slice::from_ref(&own)).unwrap();
        let absolute = top.path().join("x").display().to_string();
        for path in ["../x", "a/../../x", "up/x", "dangling", &absolute, ".config/errand/new/x", "alias/x", "key"] {
            assert!(write(&workspace, path).is_err(), "{path}");
        }
        ["a/b", "./fine"].iter().for_each(|path| write(&workspace, path).unwrap());
        let place = |path| workspace.place(path).unwrap();
        assert!(workspace.relocate(&place(".config"), &place("moved")).is_err());
        assert!(workspace.entries_of(&place(".config")).unwrap().is_empty());
        assert!(Workspace::open(&inside.join("alias"), std::slice::from_ref(&own)).is_err());
        assert_eq!([top.path(), &own].map(|folder| fs::read_dir(folder).unwrap().count()), [1, 1]);
    }

    #[test]
    fn a_link_that_is_swapped_in_leads_nowhere() {
        let top = tempfile::tempdir().unwrap();
        let inside = top.path().join("inside");
        fs::create_dir_all(inside.join("a")).unwrap();
        fs::write(top.path().join("private"), "private").unwrap();
        let workspace = Workspace::open(&inside, &[]).unwrap();
        let (in_folder, file) = (workspace.place("a/private").unwrap(), workspace.place("b").unwrap());
        fs::rename(inside.join("a"), inside.join("was-a")).unwrap();
        symlink("..", inside.join("a")).unwrap();
        symlink("../private", inside.join("b")).unwrap();
        assert!(in_folder.open().is_err() && file.open().is_err());
        in_folder.replace(&mut &b"x"[..]).unwrap();
        assert_eq!(fs::read_to_string(top.path().join("private")).unwrap(), "private");
    }
}
