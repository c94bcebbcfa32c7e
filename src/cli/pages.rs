//! The commands that open a page in the terminal, ask about one, or listen.

use std::path::PathBuf;

use super::{
    Shell, input,
    output::{self, Output},
};
use crate::{
    config::Config,
    daemon,
    domain::{Fault, FaultKind, Name, parse_address},
    protocol::{PageSpec, request},
    tui::{self, Opening},
    voice,
};

pub async fn open_ui(shell: &Shell, opening: Opening) -> Result<Output, Fault> {
    tui::run(&shell.home, daemon::environment(), opening).await.map(Output::done)
}

pub async fn browse(
    shell: &Shell,
    url: &str,
    login: Option<Name>,
    record: bool,
    window: bool,
) -> Result<Output, Fault> {
    let url = parse_address(url)?;
    if !input::has_terminal() {
        return Err(FaultKind::Approval.because("This needs you at a terminal. Over SSH, use ssh -t."));
    }
    open_ui(shell, Opening::Browse { url, login, record, window }).await
}

/// A task that is not running is started, so that there is something to see.
pub async fn watch(shell: &mut Shell, of: String) -> Result<Output, Fault> {
    tui::require_terminal()?;
    let run = match shell.call(request::FindRun { of: Some(of.clone()) }).await {
        Ok(run) if !run.status.is_over() => run,
        Ok(run) if run.id.to_string() == of => {
            return Err(Fault::usage(format!("That run is over. `errand logs {of}` has its log.")));
        }
        _ => {
            shell.call(request::Show { task: of.clone() }).await?;
            shell.confirm(&format!("{of} is not running. Run it now?"))?;
            shell.call(request::Run { task: of, inputs: Default::default() }).await?
        }
    };
    open_ui(shell, Opening::Watch(run)).await
}

pub async fn ask(shell: &mut Shell, question: String, page: PageSpec) -> Result<Output, Fault> {
    let answer = shell.call_with_progress(request::Ask { question, about: Err(page) }).await?;
    Ok(Output::done(answer.clone()).with("answer", &answer))
}

pub async fn transcribe(shell: &Shell, file: Option<PathBuf>) -> Result<Output, Fault> {
    let settings = Config::load(&shell.home)?.voice;
    let words = match file {
        Some(file) => voice::transcribe(&settings, &file).await?,
        None if !input::has_terminal() => {
            return Err(Fault::usage("There is no terminal to speak at. Give a WAV file."));
        }
        None => {
            let pressed = async {
                output::tell("Listening. Press Enter when you are done.");
                let _ = tokio::task::spawn_blocking(|| input::ask("")).await;
            };
            voice::listen(&settings, pressed).await?
        }
    };
    Ok(Output::done(words.clone()).with("text", &words))
}
