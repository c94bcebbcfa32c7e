//! Runs a WASI module in the wasmi interpreter. It has no network and no environment, and at most one folder.
//!
//! Parsing an untrusted module can take any amount of memory, and a module that is out of time is left running, so
//! only a worker process that is about to end may call this.

mod read_only;

use std::{fs::File, path::PathBuf, sync::mpsc, time::Duration};

use wasmi::{Config, Engine, Linker, Module, ResourceLimiter, Store, TrapCode, TypedFunc, errors::LimiterError};
use wasmi_wasi::{Dir, WasiCtx, WasiCtxBuilder, WasiDir, WasiFile, ambient_authority, dir, file};

use self::read_only::ReadOnlyDir;

const START: &str = "_start";
const MAX_TABLE_ENTRIES: usize = 1 << 20;
/// wasmi's default of 1,000 calls is too few for a recursive parser.
const MAX_CALL_DEPTH: usize = 50_000;
const MAX_STACK_BYTES: usize = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum WasiError {
    #[error("it ran out of its {0} ms")]
    Time(u128),
    #[error("it asked for more than its {0} KiB of memory")]
    Memory(usize),
    #[error("it ended with the status {0}")]
    Status(i32),
    #[error("it crashed: {0}")]
    Crash(TrapCode),
    #[error("{0}")]
    Unusable(String),
}

fn unusable(error: impl ToString) -> WasiError {
    WasiError::Unusable(error.to_string())
}

#[derive(Clone, Copy)]
pub struct Bounds {
    pub memory_bytes: usize,
    pub time: Duration,
}

pub struct Launch {
    pub argv: Vec<String>,
    pub stdin: Option<File>,
    pub stdout: File,
    pub stderr: File,
    /// With whether it may be changed.
    pub folder: Option<(PathBuf, bool)>,
}

impl Launch {
    fn into_context(self) -> Result<WasiCtx, WasiError> {
        let stream = |std: File| -> Box<dyn WasiFile> { Box::new(file::File::from_cap_std(cap_file(std))) };
        let mut builder = WasiCtxBuilder::new();
        builder.args(&self.argv).map_err(unusable)?.stdout(stream(self.stdout)).stderr(stream(self.stderr));
        if let Some(stdin) = self.stdin {
            builder.stdin(stream(stdin));
        }
        let context = builder.build();
        if let Some((path, may_change)) = self.folder {
            let opened = Dir::open_ambient_dir(path, ambient_authority()).map_err(unusable)?;
            let folder: Box<dyn WasiDir> = Box::new(dir::Dir::from_cap_std(opened));
            let folder = if may_change { folder } else { Box::new(ReadOnlyDir(folder)) };
            context.push_preopened_dir(folder, "/").map_err(unusable)?;
        }
        Ok(context)
    }
}

/// The file type of wasmi_wasi's own cap-std, which it does not export.
fn cap_file<F: From<std::os::fd::OwnedFd>>(file: File) -> F {
    F::from(file.into())
}

struct Guest {
    wasi: WasiCtx,
    memory_bytes: usize,
    is_out_of_memory: bool,
}

impl Guest {
    fn explain(&self, error: &wasmi::Error) -> WasiError {
        match (error.i32_exit_status(), error.as_trap_code()) {
            _ if self.is_out_of_memory => WasiError::Memory(self.memory_bytes >> 10),
            (Some(status), _) => WasiError::Status(status),
            (_, Some(trap)) => WasiError::Crash(trap),
            _ => unusable(error),
        }
    }
}

impl ResourceLimiter for Guest {
    fn memory_growing(&mut self, _: usize, wanted: usize, _: Option<usize>) -> Result<bool, LimiterError> {
        self.is_out_of_memory = wanted > self.memory_bytes;
        if self.is_out_of_memory { Err(LimiterError::ResourceLimiterDeniedAllocation) } else { Ok(true) }
    }

    fn table_growing(&mut self, _: usize, wanted: usize, _: Option<usize>) -> Result<bool, LimiterError> {
        Ok(wanted <= MAX_TABLE_ENTRIES)
    }

    fn instances(&self) -> usize {
        1
    }

    fn memories(&self) -> usize {
        1
    }

    fn tables(&self) -> usize {
        4
    }
}

pub struct Program(Module);

impl Program {
    pub fn parse(wasm: &[u8]) -> Result<Self, WasiError> {
        let mut config = Config::default();
        config.set_max_recursion_depth(MAX_CALL_DEPTH).set_max_stack_height(MAX_STACK_BYTES);
        Module::new(&Engine::new(&config), wasm).map(Self).map_err(unusable)
    }

    /// Checks its imports, its entry point and its initial memory. It gets no files, and `_start` is not called.
    pub fn check(self, bounds: Bounds) -> Result<(), WasiError> {
        within(bounds.time, move || self.instantiate(WasiCtxBuilder::new().build(), bounds).map(drop))
    }

    pub fn run(self, launch: Launch, bounds: Bounds) -> Result<(), WasiError> {
        within(bounds.time, move || {
            let (mut store, start) = self.instantiate(launch.into_context()?, bounds)?;
            start.call(&mut store, ()).map_err(|error| store.data().explain(&error))
        })
    }

    fn instantiate(&self, wasi: WasiCtx, bounds: Bounds) -> Result<(Store<Guest>, TypedFunc<(), ()>), WasiError> {
        let mut linker = Linker::new(self.0.engine());
        wasmi_wasi::add_to_linker(&mut linker, |guest: &mut Guest| &mut guest.wasi).map_err(unusable)?;
        let guest = Guest { wasi, memory_bytes: bounds.memory_bytes, is_out_of_memory: false };
        let mut store = Store::new(self.0.engine(), guest);
        store.limiter(|guest| guest);
        let instance =
            linker.instantiate_and_start(&mut store, &self.0).map_err(|error| store.data().explain(&error))?;
        let start = instance.get_typed_func(&store, START);
        Ok((store, start.map_err(|_| unusable(format!("it exports no function {START}")))?))
    }
}

/// Runs `work` on a thread of its own, so that one clock stops a module that spins, sleeps or waits for input.
fn within(time: Duration, work: impl FnOnce() -> Result<(), WasiError> + Send + 'static) -> Result<(), WasiError> {
    let (done, outcome) = mpsc::channel();
    std::thread::spawn(move || done.send(work()));
    match outcome.recv_timeout(time) {
        Ok(Ok(()) | Err(WasiError::Status(0))) => Ok(()),
        Ok(failure) => failure,
        Err(mpsc::RecvTimeoutError::Timeout) => Err(WasiError::Time(time.as_millis())),
        Err(mpsc::RecvTimeoutError::Disconnected) => Err(unusable("the interpreter failed")),
    }
}
