//! What a command reads from files, stdin and the user.

use std::{
    io::{IsTerminal, Write, stderr, stdin},
    path::Path,
};

use crate::{
    domain::{Fault, FaultKind, Secret, text},
    files::read_text,
};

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
    Ok(read_text(Path::new("-"))?.trim_end_matches('\n').to_owned().into())
}
