//! A read-only view of a folder, which wasi-common lacks.
//!
//! The traits refuse every operation by default, so only those that read are forwarded.

use std::{
    any::Any,
    io::{IoSliceMut, SeekFrom},
    os::fd::BorrowedFd,
    path::PathBuf,
};

use async_trait::async_trait;
use wasmi_wasi::{
    Error, WasiDir, WasiFile,
    wasi_common::{
        ErrorExt,
        dir::{OpenResult, ReaddirCursor, ReaddirEntity},
        file::{Advice, FdFlags, FileType, Filestat, OFlags},
    },
};

pub struct ReadOnlyDir(pub Box<dyn WasiDir>);

#[async_trait]
impl WasiDir for ReadOnlyDir {
    /// Not the inner folder: `rename` and `hard_link` find their target through this.
    fn as_any(&self) -> &dyn Any {
        self
    }

    async fn open_file(
        &self,
        follow_links: bool,
        path: &str,
        open_flags: OFlags,
        read: bool,
        write: bool,
        flags: FdFlags,
    ) -> Result<OpenResult, Error> {
        if write || open_flags.intersects(OFlags::CREATE | OFlags::TRUNCATE) || flags.contains(FdFlags::APPEND) {
            return Err(Error::perm());
        }
        Ok(match self.0.open_file(follow_links, path, open_flags, read, false, flags).await? {
            OpenResult::File(file) => OpenResult::File(Box::new(ReadOnlyFile(file))),
            OpenResult::Dir(folder) => OpenResult::Dir(Box::new(Self(folder))),
        })
    }

    async fn readdir(
        &self,
        cursor: ReaddirCursor,
    ) -> Result<Box<dyn Iterator<Item = Result<ReaddirEntity, Error>> + Send>, Error> {
        self.0.readdir(cursor).await
    }

    async fn read_link(&self, path: &str) -> Result<PathBuf, Error> {
        self.0.read_link(path).await
    }

    async fn get_filestat(&self) -> Result<Filestat, Error> {
        self.0.get_filestat().await
    }

    async fn get_path_filestat(&self, path: &str, follow_links: bool) -> Result<Filestat, Error> {
        self.0.get_path_filestat(path, follow_links).await
    }
}

/// Opening a file for reading is not enough, since its times could still be set.
struct ReadOnlyFile(Box<dyn WasiFile>);

#[async_trait]
impl WasiFile for ReadOnlyFile {
    fn as_any(&self) -> &dyn Any {
        self
    }

    fn pollable(&self) -> Option<BorrowedFd<'_>> {
        self.0.pollable()
    }

    fn num_ready_bytes(&self) -> Result<u64, Error> {
        self.0.num_ready_bytes()
    }

    async fn get_filetype(&self) -> Result<FileType, Error> {
        self.0.get_filetype().await
    }

    async fn get_fdflags(&self) -> Result<FdFlags, Error> {
        self.0.get_fdflags().await
    }

    async fn get_filestat(&self) -> Result<Filestat, Error> {
        self.0.get_filestat().await
    }

    async fn advise(&self, offset: u64, length: u64, advice: Advice) -> Result<(), Error> {
        self.0.advise(offset, length, advice).await
    }

    async fn read_vectored<'a>(&self, buffers: &mut [IoSliceMut<'a>]) -> Result<u64, Error> {
        self.0.read_vectored(buffers).await
    }

    async fn read_vectored_at<'a>(&self, buffers: &mut [IoSliceMut<'a>], offset: u64) -> Result<u64, Error> {
        self.0.read_vectored_at(buffers, offset).await
    }

    async fn seek(&self, position: SeekFrom) -> Result<u64, Error> {
        self.0.seek(position).await
    }
}
