//! Where errand keeps things. All of it is the owner's alone.

use std::{
    fs::{self, DirBuilder},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;

use crate::domain::{Fault, FaultKind, RunId, TaskId, text::checksum};

/// The shortest limit among the systems' socket addresses.
const LONGEST_SOCKET_PATH: usize = 100;

#[derive(Clone, Debug)]
pub struct Home {
    config: PathBuf,
    data: PathBuf,
}

impl Home {
    pub const VARIABLE: &str = "ERRAND_HOME";
    pub const LAST_GOOD_CONFIG: &str = "last-good-config.toml";

    pub fn find() -> Result<Self, Fault> {
        let lost = || FaultKind::Config.because("There is no home folder. Set ERRAND_HOME to a folder for errand.");
        if let Some(folder) = std::env::var_os(Self::VARIABLE).filter(|folder| !folder.is_empty()) {
            return Ok(Self::at(&std::path::absolute(folder).map_err(|_| lost())?));
        }
        let usual = etcetera::choose_base_strategy().map_err(|_| lost())?;
        Ok(Self { config: usual.config_dir().join("errand"), data: usual.data_dir().join("errand") })
    }

    pub fn at(folder: &Path) -> Self {
        Self { config: folder.into(), data: folder.into() }
    }

    pub fn create(&self) -> Result<(), Fault> {
        let socket = self.socket();
        for folder in [&self.config, &self.data, socket.parent().unwrap_or(&self.data)] {
            make_private(folder).map_err(|error| unusable(folder, &error))?;
        }
        Ok(())
    }

    pub fn unusable(&self, error: &io::Error) -> Fault {
        unusable(&self.data, error)
    }

    pub fn config(&self) -> &Path {
        &self.config
    }

    pub fn data(&self) -> &Path {
        &self.data
    }

    /// All that are errand's own.
    pub fn folders(&self) -> Vec<PathBuf> {
        vec![self.config.clone(), self.data.clone()]
    }

    /// What the tools need to undo their changes.
    pub fn journals(&self) -> PathBuf {
        self.data.join("undo")
    }

    pub fn packages(&self) -> PathBuf {
        self.data.join("packages")
    }

    /// The user's own, each in a folder.
    pub fn skills(&self) -> PathBuf {
        self.config.join("skills")
    }

    /// What scripts last wrote to each file of a workspace.
    pub fn ledger(&self) -> PathBuf {
        self.data.join("written")
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// A copy of the config file from when it last had no error.
    pub fn last_good_config(&self) -> PathBuf {
        self.data.join(Self::LAST_GOOD_CONFIG)
    }

    /// The user's own, each as NAME.toml.
    pub fn themes(&self) -> PathBuf {
        self.config.join("themes")
    }

    pub fn log_file(&self) -> PathBuf {
        self.data.join("daemon.log")
    }

    pub fn socket(&self) -> PathBuf {
        let socket = self.data.join("daemon.sock");
        if socket.as_os_str().len() <= LONGEST_SOCKET_PATH {
            return socket;
        }
        let name = &checksum(&self.data.to_string_lossy())[..24];
        format!("/tmp/errand-{}/{name}.sock", rustix::process::geteuid().as_raw()).into()
    }

    /// Browser profiles and trials' files. It is emptied when the daemon starts.
    pub fn scratch(&self) -> PathBuf {
        self.data.join("scratch")
    }

    pub fn files(&self) -> PathBuf {
        self.data.join("files")
    }

    /// The files of a task's runs, or of runs without a task.
    pub fn task_folder(&self, task: Option<TaskId>) -> PathBuf {
        self.files().join(task.map_or_else(|| "exec".into(), |task| task.to_string()))
    }

    pub fn run_folder(&self, task: Option<TaskId>, run: RunId) -> PathBuf {
        self.task_folder(task).join(run.to_string())
    }
}

fn unusable(folder: &Path, error: &io::Error) -> Fault {
    let folder = folder.display();
    FaultKind::Storage
        .because(format!("Cannot use {folder}: {error}. Fix it, or set ERRAND_HOME to a folder of your own."))
}

fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = fs::metadata(folder)?;
    if metadata.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("it belongs to another user"));
    }
    // The sticky bit marks a folder such as /tmp, which must not be taken from everyone else.
    if metadata.mode() & 0o1000 != 0 {
        return Err(io::Error::other("it is shared with other users"));
    }
    if metadata.mode() & 0o077 != 0 {
        fs::set_permissions(folder, fs::Permissions::from_mode(metadata.mode() & 0o700))?;
    }
    Ok(rustix::fs::access(folder, rustix::fs::Access::WRITE_OK)?)
}

/// Replaces a file whole or not at all, readable by its owner only.
pub fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    // A link into the user's dotfiles stays a link.
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    fs::File::open(folder)?.sync_all()
}
