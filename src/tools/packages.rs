//! The installed WASI packages. Each has a folder with its manifest and its module.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::Value;

use super::{
    built_in,
    call::{Call, Done, broken, file_of},
    gate::check_arguments,
    manifest::{FileAccess, Invocation, Manifest},
    no_such_tool,
    programs::startup_error,
    staging::Staging,
};
use crate::{
    config::write_private,
    domain::{Fault, FaultKind, Tool},
    files::{self, Package},
    sandbox::wasi::{Bounds, Launch, Program, WasiError},
};

const MANIFEST: &str = "manifest.json";
const MODULE: &str = "module.wasm";

/// The folder that holds them all.
pub struct Packages(pub PathBuf);

impl Packages {
    fn manifest(&self, name: &str) -> Option<Manifest> {
        let text = fs::read_to_string(self.0.join(name).join(MANIFEST)).ok()?;
        Manifest::parse(&text).ok().filter(|manifest| manifest.name == name)
    }

    /// By name. One whose name a later errand has come to use is left out.
    pub fn tools(&self) -> Vec<Tool> {
        let names = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut tools: Vec<Tool> = names.filter_map(|name| Some(self.manifest(name.to_str()?)?.tool())).collect();
        tools.retain(|tool| !is_reserved(&tool.name));
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools
    }

    /// 0 for a tool that is no package.
    pub fn timeout_ms(&self, name: &str) -> u64 {
        self.manifest(name).map_or(0, |manifest| manifest.execution.timeout_ms())
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_dir_all(self.0.join(name))
    }

    /// All of it or none. Returns its name.
    pub fn install(&self, archive: &Path) -> Result<String, Fault> {
        let refused = |why: String| Fault::usage(format!("Nothing was installed: {why}. See docs/tools.md."));
        let Package { manifest: text, module } = files::read_package(archive).map_err(refused)?;
        let manifest = Manifest::parse(&text).map_err(|why| refused(format!("in {MANIFEST}, {why}")))?;
        let name = &manifest.name;
        if is_reserved(name) {
            return Err(refused(format!("{name} is the name of a built-in tool. Give it another in {MANIFEST}")));
        }
        if self.0.join(name).exists() {
            return Err(refused(format!(
                "{name} is installed already. To replace it, run `errand tool rm {name}` first"
            )));
        }
        Program::parse(&module).and_then(|program| program.check(bounds(&manifest))).map_err(|error| match error {
            WasiError::Memory(_) => {
                refused("its module starts with more memory than execution.memoryLimit allows".into())
            }
            other => refused(format!("its module is not a program for WASI preview 1: {other}")),
        })?;
        let put = || {
            fs::create_dir_all(&self.0)?;
            let draft = tempfile::tempdir()?;
            for (file, content) in [(MANIFEST, text.as_bytes()), (MODULE, &module)] {
                write_private(&draft.path().join(file), content)?;
            }
            fs::rename(draft.path(), self.0.join(name))
        };
        put().map(|()| name.clone()).map_err(broken)
    }

    fn program(&self, name: &str) -> Result<Program, WasiError> {
        let module =
            fs::read(self.0.join(name).join(MODULE)).map_err(|error| WasiError::Unusable(error.to_string()))?;
        Program::parse(&module)
    }

    pub fn run(&self, call: &mut Call, name: &str, args: Value) -> Done {
        let manifest = self.manifest(name).ok_or_else(|| no_such_tool(name))?;
        let Invocation { argv, stdin } =
            manifest.invocation(&check_arguments(&manifest.tool(), args)?, call.has_piped())?;
        let access = manifest.execution.file_access;
        if call.is_rehearsal && access.writes() {
            call.has_skipped = true;
            return call
                .change_quietly(&format!("Run the package {name}, which may {}.", access.in_words()), |_, _| Ok(()));
        }
        // A module cannot be told to keep out of a folder inside the one that it is given.
        let is_staged = access.writes() || access == FileAccess::Read && call.workspace()?.holds_own_folder();
        let staging = is_staged.then(|| Staging::of(call.workspace()?, access != FileAccess::Write)).transpose()?;
        let folder = match &staging {
            Some(staging) => Some((staging.path().into(), access.writes())),
            None if access == FileAccess::Read => Some((call.workspace()?.path().into(), false)),
            None => None,
        };
        let (piped, complaints) = (call.piped(), tempfile::tempfile().map_err(broken)?);
        let launch = Launch {
            argv,
            stdin: stdin.map(|bytes| file_of(&bytes[..])).transpose()?.or(piped),
            stdout: call.output_file()?,
            stderr: complaints.try_clone().map_err(broken)?,
            folder,
        };
        if let Err(error) = self.program(name).and_then(|program| program.run(launch, bounds(&manifest))) {
            let kind = match error {
                WasiError::Time(_) => FaultKind::Timeout,
                WasiError::Memory(_) => FaultKind::Limit,
                _ => FaultKind::Tool,
            };

            return Err(kind.because(format!("{name} failed: {error}. {}", startup_error(complaints)).trim_end()));
        }
        staging.filter(|_| access.writes()).map_or(Ok(()), |staging| staging.carry_over(call))
    }
}

fn bounds(Manifest { execution, .. }: &Manifest) -> Bounds {
    Bounds { memory_bytes: execution.memory_bytes(), time: Duration::from_millis(execution.timeout_ms()) }
}

fn is_reserved(name: &str) -> bool {
    let name = name.to_lowercase();
    built_in::find(&name).is_some() || Tool::is_the_agents(&name) || name.starts_with(super::notion::PREFIX)
}
