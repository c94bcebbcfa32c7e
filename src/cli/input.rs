//! What a command reads from files, stdin and the user.

use std::{
    fs::File,
    io::{IsTerminal, Read, Write, stderr, stdin},
    path::Path,
};

use crate::domain::{Fault, FaultKind, Secret, text};

const LARGEST_FILE: u64 = 16 << 20;

/// `-` is stdin.
pub fn read_file(path: &Path) -> Result<String, Fault> {
    let unreadable = |why: &str| Fault::usage(format!("Cannot read {}: {why}.", path.display()));
    let mut bytes = Vec::new();
    let mut read = |source: &mut dyn Read| source.take(LARGEST_FILE + 1).read_to_end(&mut bytes);
    let size =
        if path == Path::new("-") { read(&mut stdin()) } else { File::open(path).and_then(|mut file| read(&mut file)) };
    if size.map_err(|error| unreadable(&format!("{error}. Check the path")))? as u64 > LARGEST_FILE {
        return Err(unreadable("it is larger than 16 MB. Check that it is the right file"));
    }
    text::decode(&bytes).map_err(unreadable)
}

pub fn has_terminal() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

/// Never waits where there is no one to answer.
pub fn ask(question: &str) -> Result<String, Fault> {
    let unanswered = || {
        FaultKind::Approval.because("This needs your decision, and there is no terminal to ask in. Add --yes to agree.")
    };
    if !has_terminal() {
        return Err(unanswered());
    }
    let mut answer = String::new();
    match write!(stderr(), "{}", text::plain(question)).and_then(|()| stdin().read_line(&mut answer)) {
        Ok(1..) => Ok(answer.trim().into()),
        _ => Err(FaultKind::Approval.because("No answer was given, so nothing was changed.")),
    }
}

pub fn read_secret(prompt: &str) -> Result<Secret, Fault> {
    if stdin().is_terminal() {
        return rpassword::prompt_password(prompt)
            .map(Secret::from)
            .map_err(|error| Fault::usage(format!("Nothing was read: {error}.")));
    }
    Ok(read_file(Path::new("-"))?.trim_end_matches('\n').to_owned().into())
}
