//! Runs a WASI module in wasmtime. It has no network and no environment, and at most one folder.
//!
//! Compiling a stranger's module can take any amount of memory, and a module that is out of time is left running, so
//! only a worker process that is about to end may call this.

use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::mpsc,
    time::Duration,
};

use wasmtime::{Engine, ExternType, InstancePre, Linker, Module, ResourceLimiter, Store, Trap};
use wasmtime_wasi::{
    FsPerms, I32Exit, WasiCtx,
    cli::{InputFile, OutputFile},
    p1::{self, WasiP1Ctx},
};

const START: &str = "_start";
const MOST_TABLE_ENTRIES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum WasiError {
    #[error("it ran out of its {0} ms")]
    Time(u128),
    #[error("it asked for more than its {0} KiB of memory")]
    Memory(usize),
    #[error("it ended with the status {0}")]
    Status(i32),
    #[error("it crashed: {0}")]
    Crash(Trap),
    #[error("{0}")]
    Unusable(String),
}

impl From<wasmtime::Error> for WasiError {
    fn from(error: wasmtime::Error) -> Self {
        let exit = error.downcast_ref::<I32Exit>().map(|exit| Self::Status(exit.0));
        let known = exit.or_else(|| error.downcast_ref::<Trap>().copied().map(Self::Crash));
        known.unwrap_or_else(|| error.downcast().unwrap_or_else(|error| Self::Unusable(format!("{error:#}"))))
    }
}

pub struct Launch {
    pub argv: Vec<String>,
    pub stdin: Option<File>,
    pub stdout: File,
    pub stderr: File,
    /// With whether it may be changed.
    pub folder: Option<(PathBuf, bool)>,
    pub memory_bytes: usize,
    pub time: Duration,
}

struct Guest {
    wasi: WasiP1Ctx,
    memory_bytes: usize,
}

impl ResourceLimiter for Guest {
    fn memory_growing(&mut self, _: usize, wanted: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if wanted > self.memory_bytes { Err(WasiError::Memory(self.memory_bytes >> 10).into()) } else { Ok(true) }
    }

    fn table_growing(&mut self, _: usize, wanted: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(wanted <= MOST_TABLE_ENTRIES)
    }

    fn memories(&self) -> usize {
        1
    }

    fn tables(&self) -> usize {
        4
    }
}

pub struct Program(InstancePre<Guest>);

impl Program {
    fn linked(module: &Module) -> Result<Self, WasiError> {
        let mut linker = Linker::new(module.engine());
        p1::add_to_linker_sync(&mut linker, |guest: &mut Guest| &mut guest.wasi)?;
        if !matches!(module.get_export(START), Some(ExternType::Func(_))) {
            return Err(WasiError::Unusable(format!("it exports no function {START}")));
        }
        Ok(Self(linker.instantiate_pre(module)?))
    }

    pub fn compile(wasm: &[u8]) -> Result<Self, WasiError> {
        Self::linked(&Module::from_binary(&Engine::default(), wasm)?)
    }

    pub fn least_memory_bytes(&self) -> u64 {
        self.0.module().resources_required().max_initial_memory_size.unwrap_or(0).saturating_mul(1 << 16)
    }

    pub fn machine_code(&self) -> Result<Vec<u8>, WasiError> {
        Ok(self.0.module().serialize()?)
    }

    /// `file` holds [`Self::machine_code`], and is in a folder that only errand writes to. That of another version of
    /// wasmtime, or of another machine, is refused.
    pub fn load(file: &Path) -> Result<Self, WasiError> {
        // SAFETY: the file is wasmtime's own output. It is written whole, never changed in place, and no tool,
        // package or script can reach its folder.
        Self::linked(&unsafe { Module::deserialize_file(&Engine::default(), file) }?)
    }

    /// On a thread of its own, so that one clock stops a module that spins, sleeps or waits for input.
    pub fn run(self, launch: Launch) -> Result<(), WasiError> {
        let ((done, outcome), time) = (mpsc::channel(), launch.time);
        std::thread::spawn(move || done.send(self.run_here(launch)));
        match outcome.recv_timeout(time) {
            Ok(Ok(()) | Err(WasiError::Status(0))) => Ok(()),
            Ok(failure) => failure,
            Err(_) => Err(WasiError::Time(time.as_millis())),
        }
    }

    fn run_here(
        self,
        Launch { argv, stdin, stdout, stderr, folder, memory_bytes, .. }: Launch,
    ) -> Result<(), WasiError> {
        let mut wasi = WasiCtx::builder();
        wasi.args(&argv).stdout(OutputFile::new(stdout)).stderr(OutputFile::new(stderr));
        wasi.allow_blocking_current_thread(true);
        if let Some(stdin) = stdin {
            wasi.stdin(InputFile::new(stdin));
        }
        if let Some((folder, may_change)) = folder {
            wasi.preopened_dir(folder, "/", if may_change { FsPerms::ReadWrite } else { FsPerms::ReadOnly })?;
        }
        let mut store = Store::new(self.0.module().engine(), Guest { wasi: wasi.build_p1(), memory_bytes });
        store.limiter(|guest| guest);
        let start = self.0.instantiate(&mut store)?.get_typed_func::<(), ()>(&mut store, START)?;
        Ok(start.call(&mut store, ())?)
    }
}
