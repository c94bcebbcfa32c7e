//! What a command reads from files, stdin and the user.

use std::{
    fmt::Display,
    io::{IsTerminal, Write, stderr, stdin},
    os::fd::AsFd,
    path::Path,
    sync::Mutex,
};

use tokio::{net::unix::pipe::Receiver, task::AbortHandle};

use crate::{
    domain::{Fault, FaultKind, Secret, text},
    files::read_text,
    lock::Lock,
};

/// What waits for a line in the background. The next question ends it, or it would take that one's answer.
static WAITING: Mutex<Option<AbortHandle>> = Mutex::new(None);

pub fn has_terminal() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

/// Never waits where there is no one to answer.
pub fn ask(question: &str) -> Result<String, Fault> {
    let unanswered = || {
        FaultKind::Approval.because(format!(
            "{}This needs your decision, and there is no terminal to ask in. Add --yes to agree.",
            question.strip_suffix("[y/N] ").unwrap_or_default()
        ))
    };
    if !has_terminal() {
        return Err(unanswered());
    }
    WAITING.locked().take().inspect(AbortHandle::abort);
    let mut answer = String::new();
    match write!(stderr(), "{}", text::plain(question)).and_then(|()| stdin().read_line(&mut answer)) {
        Ok(1..) => Ok(answer.trim().into()),
        _ => Err(FaultKind::Approval.because("No answer was given, so nothing was changed.")),
    }
}

/// Lists the choices, and takes one by its number or its name. Other words narrow the list.
pub fn choose<T: Clone + Display>(question: &str, choices: &[T]) -> Result<T, Fault> {
    if choices.is_empty() {
        return Err(FaultKind::NotFound.because(format!("{question} There are none to choose from.")));
    }
    let mut shown: Vec<&T> = choices.iter().collect();
    loop {
        let list: String = (1..).zip(&shown).map(|(number, choice)| format!("{number:>3}. {choice}\n")).collect();
        let answer = ask(&format!("{list}{question} Give its number, or a part of its name: "))?.to_lowercase();
        let numbered = answer.parse::<usize>().ok().and_then(|number| shown.get(number.checked_sub(1)?).copied());
        let matching: Vec<&T> =
            choices.iter().filter(|choice| choice.to_string().to_lowercase().contains(&answer)).collect();
        let named =
            matching.iter().copied().find(|choice| matching.len() == 1 || choice.to_string().to_lowercase() == answer);
        if let Some(choice) = numbered.or(named) {
            return Ok(choice.clone());
        }
        if !matching.is_empty() {
            shown = matching;
        }
    }
}

/// Hands each line that is typed to `take`, until that gives true.
pub fn ask_aside<F: Future<Output = bool> + Send>(prompt: &'static str, take: impl Fn(String) -> F + Send + 'static) {
    let waiting = tokio::spawn(async move {
        loop {
            let _ = write!(stderr(), "{prompt}");
            // A terminal is readable once it has a whole line.
            let terminal = Receiver::from_owned_fd_unchecked(stdin().as_fd().try_clone_to_owned().ok()?).ok()?;
            terminal.readable().await.ok()?;
            let mut line = String::new();
            if stdin().read_line(&mut line).ok()? == 0 || take(line.trim().into()).await {
                return Some(());
            }
        }
    });
    WAITING.locked().replace(waiting.abort_handle()).inspect(AbortHandle::abort);
}

pub fn read_secret(prompt: &str) -> Result<Secret, Fault> {
    if stdin().is_terminal() {
        return rpassword::prompt_password(prompt)
            .map(Secret::from)
            .map_err(|error| Fault::usage(format!("Nothing was read: {error}.")));
    }
    Ok(read_text(Path::new("-"))?.trim_end_matches('\n').to_owned().into())
}
