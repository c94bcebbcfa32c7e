//! What a tool works with. Input and output are files, so that their size costs no memory.

use std::{
    fmt::Display,
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{journal::Journal, worker::Places};
use crate::{
    domain::{Fault, FaultKind, encoding, text},
    workspace::{TextFormat, Workspace},
};

pub type Done = Result<(), Fault>;

pub struct Call {
    workspace: Option<Workspace>,
    pub journal: Journal,
    pub places: Places,
    /// What would change is described in [`Self::preview`], and nothing is changed.
    pub is_rehearsal: bool,
    pub preview: String,
    /// The rehearsal has left a tool out, so what that would give is unknown.
    pub has_skipped: bool,
    /// The output only tells of a change, and is nothing for a next stage to read.
    is_report: bool,
    /// The output of the stage before.
    piped: Option<File>,
    pub output: BufWriter<File>,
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

/// For input that is not the `format` that the tool reads.
pub fn not<E: Display>(format: &str) -> impl Fn(E) -> Fault {
    move |error| {
        let why = text::shorten(&text::one_line(&error.to_string()), 300);
        FaultKind::Tool.because(format!("The input is not {format}: {}.", why.trim_end_matches('.')))
    }
}

/// A temporary file with this content, read from its start.
pub fn file_of(mut content: impl Read) -> Result<File, Fault> {
    let mut file = tempfile::tempfile().map_err(broken)?;
    io::copy(&mut content, &mut file).and_then(|_| file.rewind()).map(|()| file).map_err(broken)
}

fn no_workspace() -> Fault {
    Fault::usage("There is no workspace. Choose a folder with /workspace.")
}

impl Call {
    pub fn new(
        workspace: Option<Workspace>,
        journal: Journal,
        places: Places,
        is_rehearsal: bool,
    ) -> Result<Self, Fault> {
        let (output, preview) = (BufWriter::new(tempfile::tempfile().map_err(broken)?), String::new());
        Ok(Self {
            workspace,
            journal,
            places,
            is_rehearsal,
            preview,
            has_skipped: false,
            is_report: false,
            piped: None,
            output,
        })
    }

    pub fn workspace(&self) -> Result<&Workspace, Fault> {
        self.workspace.as_ref().ok_or_else(no_workspace)
    }

    /// The file at `path`, or else what was piped in.
    pub fn input(&mut self, path: Option<&str>) -> Result<File, Fault> {
        match path {
            Some(path) => self.workspace()?.place(path).and_then(|place| place.open()).map_err(at(path)),
            None => self
                .piped
                .take()
                .ok_or_else(|| Fault::usage("There is nothing to read. Give a path, or pipe something in.")),
        }
    }

    pub fn has_piped(&self) -> bool {
        self.piped.is_some()
    }

    pub fn piped(&mut self) -> Option<File> {
        self.piped.take()
    }

    pub fn pipe_in(&mut self, content: impl Read) -> Done {
        self.piped = Some(file_of(content)?);
        Ok(())
    }

    /// UTF-16 is turned into UTF-8; other bytes stay as they are.
    pub fn reader(&mut self, path: Option<&str>) -> Result<impl BufRead + use<>, Fault> {
        let input = self.input(path)?;
        Ok(BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)))
    }

    /// The same, but Windows-1252 is turned into UTF-8 too. That takes a pass over all of it first.
    pub fn decoded(&mut self, path: Option<&str>) -> Result<impl BufRead + use<>, Fault> {
        let mut input = self.input(path)?;
        let mut encoding = None;
        for line in BufReader::new(&input).split(b'\n') {
            let line = line.map_err(broken)?;
            let decoded = encoding::decode(&line);
            if !decoded.is_text() {
                encoding = None;
                break;
            }
            encoding = encoding.or((!decoded.is_unicode()).then_some(decoded.encoding));
        }
        input.rewind().map_err(broken)?;
        Ok(BufReader::new(
            DecodeReaderBytesBuilder::new()
                .encoding(encoding)
                .utf8_passthru(true)
                .strip_bom(true)
                .bom_override(true)
                .build(input),
        ))
    }

    /// Each without its line feed.
    pub fn lines(&mut self, path: Option<&str>) -> Result<impl Iterator<Item = Result<Vec<u8>, Fault>> + use<>, Fault> {
        Ok(self.reader(path)?.split(b'\n').map(|line| line.map_err(broken)))
    }

    pub fn bytes(&mut self, path: Option<&str>) -> Result<Vec<u8>, Fault> {
        let mut bytes = Vec::new();
        self.input(path)?.read_to_end(&mut bytes).map(|_| bytes).map_err(broken)
    }

    /// All of it, whatever its encoding.
    pub fn text(&mut self, path: Option<&str>) -> Result<String, Fault> {
        TextFormat::decode(&self.bytes(path)?).map(|(text, _)| text).ok_or("it has zero bytes").map_err(not("text"))
    }

    pub fn say(&mut self, line: impl AsRef<[u8]>) -> Done {
        self.output.write_all(line.as_ref()).and_then(|()| self.output.write_all(b"\n")).map_err(broken)
    }

    pub fn copy_to_output(&mut self, mut content: impl Read) -> Done {
        io::copy(&mut content, &mut self.output).map(drop).map_err(broken)
    }

    /// For another program to write to.
    pub fn output_file(&mut self) -> Result<File, Fault> {
        self.output.flush().and_then(|()| self.output.get_ref().try_clone()).map_err(broken)
    }

    pub fn take_output(&mut self) -> Result<File, Fault> {
        let fresh = BufWriter::new(tempfile::tempfile().map_err(broken)?);
        let mut file = std::mem::replace(&mut self.output, fresh).into_inner().map_err(|error| broken(error.into()))?;
        file.rewind().map(|()| file).map_err(broken)
    }

    pub fn pass_output_on(&mut self) -> Done {
        self.piped = Some(self.take_output()?).filter(|_| !std::mem::take(&mut self.is_report));
        Ok(())
    }

    /// Makes a change; in a rehearsal, only notes `what` it is.
    pub fn change_quietly(&mut self, what: &str, make: impl FnOnce(&Workspace, &mut Journal) -> Done) -> Done {
        if self.is_rehearsal {
            self.preview += &format!("{what}\n");
            return Ok(());
        }
        self.journal.begin().map_err(broken)?;
        make(self.workspace.as_ref().ok_or_else(no_workspace)?, &mut self.journal)
    }

    /// The same, with `what` as the output.
    pub fn change(&mut self, what: String, make: impl FnOnce(&Workspace, &mut Journal) -> Done) -> Done {
        self.change_quietly(&what, make)?;
        self.is_report = true;
        self.say(what)
    }
}
