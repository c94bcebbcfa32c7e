//! What a tool works with. Input and output are files, so that their size costs no memory.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Seek, Write},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::journal::Journal;
use crate::{
    domain::{Fault, FaultKind},
    workspace::Workspace,
};

pub type Done = Result<(), Fault>;

pub struct Call {
    pub workspace: Workspace,
    pub journal: Journal,
    /// What would change is described in [`Self::preview`], and nothing is changed.
    pub is_rehearsal: bool,
    pub preview: String,
    /// The output of the stage before.
    piped: Option<File>,
    output: BufWriter<File>,
}

/// Names the path in an error.
pub fn at(path: impl AsRef<Path>) -> impl Fn(io::Error) -> Fault {
    move |error| {
        let (kind, why) = match error.kind() {
            io::ErrorKind::PermissionDenied if error.raw_os_error().is_none() => {
                (FaultKind::Blocked, error.to_string())
            }
            io::ErrorKind::NotFound => (FaultKind::Tool, "it is not there. list_files shows what is".into()),
            io::ErrorKind::AlreadyExists => {
                (FaultKind::Tool, "something is there already. Give another path, or delete that first".into())
            }
            _ => (FaultKind::Tool, error.to_string()),
        };
        kind.because(format!("Cannot use {:?}: {why}.", path.as_ref()))
    }
}

pub fn broken(error: io::Error) -> Fault {
    FaultKind::Tool.because(format!("The tool could not go on: {error}."))
}

impl Call {
    pub fn new(workspace: Workspace, journal: Journal, is_rehearsal: bool) -> Result<Self, Fault> {
        let output = BufWriter::new(tempfile::tempfile().map_err(broken)?);
        Ok(Self { workspace, journal, is_rehearsal, preview: String::new(), piped: None, output })
    }

    /// The file at `path`, or else what was piped in.
    pub fn input(&mut self, path: Option<&str>) -> Result<File, Fault> {
        match path {
            Some(path) => self.workspace.place(path).and_then(|place| place.open()).map_err(at(path)),
            None => self
                .piped
                .take()
                .ok_or_else(|| Fault::usage("There is nothing to read. Give a path, or pipe something in.")),
        }
    }

    pub fn piped(&mut self) -> Option<File> {
        self.piped.take()
    }

    /// Each without its line feed. UTF-16 is turned into UTF-8; other bytes stay as they are.
    pub fn lines(&mut self, path: Option<&str>) -> Result<impl Iterator<Item = Result<Vec<u8>, Fault>> + use<>, Fault> {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self.input(path)?);
        Ok(BufReader::new(text).split(b'\n').map(|line| line.map_err(broken)))
    }

    pub fn say(&mut self, line: impl AsRef<[u8]>) -> Done {
        self.output.write_all(line.as_ref()).and_then(|()| self.output.write_all(b"\n")).map_err(broken)
    }

    pub fn pour(&mut self, mut content: impl io::Read) -> Done {
        io::copy(&mut content, &mut self.output).map(drop).map_err(broken)
    }

    pub fn take_output(&mut self) -> Result<File, Fault> {
        let fresh = BufWriter::new(tempfile::tempfile().map_err(broken)?);
        let mut file = std::mem::replace(&mut self.output, fresh).into_inner().map_err(|error| broken(error.into()))?;
        file.rewind().map(|()| file).map_err(broken)
    }

    pub fn pass_output_on(&mut self) -> Done {
        self.piped = Some(self.take_output()?);
        Ok(())
    }

    /// Makes a change and says `what` it was; in a rehearsal, only notes it.
    pub fn change(&mut self, what: String, make: impl FnOnce(&Workspace, &mut Journal) -> Done) -> Done {
        if self.is_rehearsal {
            self.preview += &format!("{what}\n");
        } else {
            make(&self.workspace, &mut self.journal)?;
        }
        self.say(what)
    }
}
