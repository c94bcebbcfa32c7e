//! The tools that make, move and delete files. Each change goes through the journal.

use std::{
    io::{self, Read, Seek},
    path::Path,
};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    call::{Call, Done, at, broken},
    edit::{LARGEST_TEXT, read_text, rewrite},
    reading::Target,
};
use crate::{
    domain::{Fault, text},
    workspace::TextFormat,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Content {
    pub path: String,
    /// Left out in a pipe, to write what the stage before gave.
    pub content: Option<String>,
    /// Do not give text the encoding and line ends of the file that it replaces.
    #[serde(default)]
    pub exact: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Transfer {
    path: String,
    /// The new path, with the name.
    to: String,
}

/// Fails as the change would, so that a rehearsal does too.
pub fn require_free(call: &Call, path: &str) -> Done {
    if path.ends_with('/') {
        return Err(Fault::usage(format!("{path:?} has no name at its end. Give the whole new path.")));
    }
    match call.workspace()?.existing(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => Err(at(path)(outcome.err().unwrap_or(io::ErrorKind::AlreadyExists.into()))),
    }
}

pub fn create(call: &mut Call, Content { path, content, .. }: Content) -> Done {
    require_free(call, &path)?;
    let shown =
        content.as_ref().filter(|_| call.is_rehearsal).map(|new| format!("\n{}", text::diff("", new).trim_end()));
    let mut content: Box<dyn Read> = match (content, call.piped()) {
        (None, Some(piped)) => Box::new(piped),
        (text, _) => Box::new(io::Cursor::new(text.unwrap_or_default())),
    };
    call.change(format!("Create {path:?}.{}", shown.unwrap_or_default()), |workspace, journal| {
        journal.create(workspace, &path, &mut content, None).map_err(at(&path))
    })
}

pub fn write(call: &mut Call, Content { path, content, exact }: Content) -> Done {
    if content.is_none() && !call.has_piped() {
        return Err(Fault::usage("There is nothing to write. Give content, or pipe something in."));
    }
    if require_free(call, &path).is_ok() {
        return create(call, Content { path, content, exact });
    }
    call.input(Some(&path))?;
    let old = read_text(call, &path)
        .ok()
        .map(|(old, text_format)| (old, if exact { TextFormat::default() } else { text_format }));
    let mut new: Box<dyn Read> = match (content, call.piped(), old) {
        (Some(text), _, Some((old, text_format))) => return rewrite(call, &path, &old, &text, text_format),

        (None, Some(mut piped), old) => {
            let mut start = Vec::new();
            (&piped).take(LARGEST_TEXT).read_to_end(&mut start).and_then(|_| piped.rewind()).map_err(broken)?;
            // Bytes that are not UTF-8 may be anything, and stay as they are.
            let is_text = !exact && (start.len() as u64) < LARGEST_TEXT && str::from_utf8(&start).is_ok();
            match old.zip(TextFormat::decode(&start).filter(|_| is_text)) {
                Some(((old, text_format), (text, _))) => return rewrite(call, &path, &old, &text, text_format),
                None => Box::new(piped),
            }
        }
        (text, ..) => Box::new(io::Cursor::new(text.unwrap_or_default())),
    };
    call.change(format!("Replace {path:?}."), |workspace, journal| {
        journal.replace(workspace, &path, &mut new).map_err(at(&path))
    })
}

pub fn copy(call: &mut Call, Transfer { path, to }: Transfer) -> Done {
    let mut content = call.input(Some(&path))?;
    let mode = call.workspace()?.place(&path).and_then(|place| place.mode()).map_err(at(&path))?;
    require_free(call, &to)?;
    call.change(format!("Copy {path:?} to {to:?}."), |workspace, journal| {
        journal.create(workspace, &to, &mut content, Some(mode)).map_err(at(&to))
    })
}

pub fn relocate(call: &mut Call, Transfer { path, to }: Transfer) -> Done {
    call.workspace()?.existing(&path).map_err(at(&path))?;
    require_free(call, &to)?;
    if Path::new(&to).starts_with(&path) {
        return Err(Fault::usage(format!("{path:?} cannot be moved into itself. Give another path.")));
    }
    call.change(format!("Move {path:?} to {to:?}."), |workspace, journal| {
        journal.relocate(workspace, &path, &to).map_err(at(&path))
    })
}

pub fn delete(call: &mut Call, Target { path }: Target) -> Done {
    let place = call.workspace()?.entry(&path).map_err(at(&path))?;
    if place.metadata().map_err(at(&path))?.is_dir()
        && !call.workspace()?.entries_of(&place).map_err(at(&path))?.is_empty()
    {
        return Err(at(&path)(io::Error::other("the folder is not empty. Delete what is in it first")));
    }
    call.change(format!("Delete {path:?}."), |workspace, journal| journal.delete(workspace, &path).map_err(at(&path)))
}

pub fn make_folder(call: &mut Call, Target { path }: Target) -> Done {
    call.change(format!("Make the folder {path:?}."), |workspace, journal| {
        journal.note_folders(workspace.make_folders(&path)).map_err(at(&path))
    })
}

pub fn touch(call: &mut Call, Target { path }: Target) -> Done {
    if require_free(call, &path).is_ok() {
        call.piped();
        return create(call, Content { path, content: None, exact: true });
    }
    call.input(Some(&path))?;
    call.change(format!("Touch {path:?}."), |workspace, journal| journal.touch(workspace, &path).map_err(at(&path)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Truncation {
    path: String,
    /// In bytes.
    size: u64,
}

pub fn truncate(call: &mut Call, Truncation { path, size }: Truncation) -> Done {
    let mut content = call.input(Some(&path))?.chain(io::repeat(0)).take(size);
    call.change(format!("Make {path:?} {size} bytes long."), |workspace, journal| {
        journal.replace(workspace, &path, &mut content).map_err(at(&path))
    })
}
