//! One name in one open folder of a workspace.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read},
    path::PathBuf,
};

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{
    Dir, DirBuilder, DirBuilderExt, Metadata, MetadataExt, OpenOptions, OpenOptionsExt, Permissions, PermissionsExt,
};
use rustix::fs::{RenameFlags, renameat_with};
use sha2::{Digest, Sha256};

pub struct Place {
    /// From the top of the workspace, with no link in it.
    pub path: PathBuf,
    pub(super) parent: Dir,
    pub(super) name: OsString,
}

pub fn digest_of<D: Digest>(mut content: impl Read) -> io::Result<Vec<u8>> {
    let (mut digest, mut block) = (D::new(), vec![0; 1 << 16]);
    while let count @ 1.. = content.read(&mut block)? {
        digest.update(&block[..count]);
    }
    Ok(digest.finalize().to_vec())
}

impl Place {
    pub fn digest(&self) -> io::Result<Vec<u8>> {
        digest_of::<Sha256>(self.open()?)
    }

    pub fn metadata(&self) -> io::Result<Metadata> {
        self.parent.symlink_metadata(&self.name)
    }

    pub fn is_link(&self) -> bool {
        self.metadata().is_ok_and(|metadata| metadata.is_symlink())
    }

    pub fn mode(&self) -> io::Result<u32> {
        Ok(self.metadata()?.permissions().mode() & 0o777)
    }

    pub fn open(&self) -> io::Result<File> {
        self.open_with(OpenOptions::new().read(true))
    }

    pub fn open_to_append(&self) -> io::Result<File> {
        self.open_with(OpenOptions::new().read(true).append(true).create(true))
    }

    fn open_with(&self, options: &mut OpenOptions) -> io::Result<File> {
        // Opening a named pipe would otherwise wait for ever.
        let file =
            self.parent.open_with(&self.name, options.follow(FollowSymlinks::No).custom_flags(libc::O_NONBLOCK))?;
        if file.metadata()?.is_file() { Ok(file.into_std()) } else { Err(io::Error::other("it is not a file")) }
    }

    /// All at once or not at all. A file that is there keeps its mode, and its owner where that is allowed.
    pub fn replace(&self, content: &mut dyn Read) -> io::Result<()> {
        let old = self.metadata().ok().filter(Metadata::is_file);
        self.put(
            content,
            old.as_ref().map(|old| old.permissions().mode()),
            old.map(|old| (old.uid(), old.gid())),
            RenameFlags::empty(),
        )
    }

    /// Like [`Self::replace`], but fails if anything is there.
    pub fn create(&self, content: &mut dyn Read, mode: Option<u32>) -> io::Result<()> {
        self.put(content, mode, None, RenameFlags::NOREPLACE)
    }

    pub fn link_target(&self) -> io::Result<PathBuf> {
        self.parent.read_link_contents(&self.name)
    }

    pub fn create_link(&self, target: &std::path::Path) -> io::Result<()> {
        self.parent.symlink_contents(target, &self.name)
    }

    pub fn create_folder(&self, mode: u32) -> io::Result<()> {
        self.parent.create_dir_with(&self.name, DirBuilder::new().mode(mode))
    }

    fn put(
        &self,
        content: &mut dyn Read,
        mode: Option<u32>,
        owner: Option<(u32, u32)>,
        flags: RenameFlags,
    ) -> io::Result<()> {
        let draft = format!(".errand-{:016x}", fastrand::u64(..));
        let mut file = self.parent.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
        let _ = std::os::unix::fs::fchown(&file, owner.map(|(user, _)| user), owner.map(|(_, group)| group));
        let mut fill = || {
            mode.map_or(Ok(()), |mode| file.set_permissions(Permissions::from_mode(mode)))?;
            io::copy(content, &mut file)?;
            file.sync_all()?;
            Ok(renameat_with(&self.parent, &draft, &self.parent, &self.name, flags)?)
        };
        fill().inspect_err(|_| drop(self.parent.remove_file(&draft)))
    }

    /// A file, a link or an empty folder.
    pub fn remove(&self) -> io::Result<()> {
        if self.metadata()?.is_dir() { self.parent.remove_dir(&self.name) } else { self.parent.remove_file(&self.name) }
    }
}
