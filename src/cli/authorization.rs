//! A sign-in by OAuth at the command line: it shows the link, and takes a pasted address.

use std::io::{IsTerminal, stdin};

use tokio::sync::mpsc;

use super::{Shell, input, output};
use crate::{
    domain::{ClientCredentials, Fault, FaultKind},
    protocol::{AuthorizationOrder, AuthorizationPrompt, Event, request},
    tui::open_in_browser,
};

/// Refuses where no one may be there to sign in. Call it before reading anything else from the user.
pub fn require_user(shell: &Shell) -> Result<(), Fault> {
    if shell.yes || input::has_terminal() {
        return Ok(());
    }
    Err(FaultKind::Approval
        .because("Signing in waits for you, and there is no terminal. Add --yes to wait all the same."))
}

pub fn read_client(id: String, has_secret: bool) -> Result<ClientCredentials, Fault> {
    // From a pipe it is one line, since a pasted address may follow.
    let read = || match stdin().is_terminal() {
        true => input::read_secret("The client's secret: ").map(|typed| typed.expose().to_owned()),
        false => Ok(stdin().lines().next().and_then(Result::ok).unwrap_or_default()),
    };
    let secret = has_secret.then(read).transpose()?.map(|typed| typed.trim_start_matches('\u{feff}').trim().to_owned());
    if secret.as_ref().is_some_and(String::is_empty) {
        return Err(Fault::usage("The client's secret is empty. Type it at the prompt, or give it on stdin."));
    }
    Ok(ClientCredentials { id: id.trim().into(), secret: secret.map(Into::into) })
}

pub async fn sign_in(shell: &mut Shell, order: AuthorizationOrder) -> Result<(), Fault> {
    require_user(shell)?;
    let (client, events) = shell.link().await?;
    let mut signed_in = std::pin::pin!(client.call(request::Authorize(order)));
    let (typed, mut lines) = mpsc::unbounded_channel::<String>();
    loop {
        tokio::select! {
            biased;
            outcome = &mut signed_in => return outcome,
            Some(event) = events.recv() => if let Event::Authorize(prompt) = event {
                output::tell(&instructions(&prompt));
                open_in_browser(&prompt.url);
                read_lines(typed.clone());
            },
            Some(line) = lines.recv() => {
                // Any other failure is the sign-in's own, and ends it.
                if let Err(fault) = client.call(request::PasteRedirect { address: line.into() }).await
                    && fault.kind == FaultKind::Usage
                {
                    output::tell(&fault.message);
                }
            }
        }
    }
}

fn instructions(AuthorizationPrompt { service, url, redirect, is_listening }: &AuthorizationPrompt) -> String {
    let case = if *is_listening { "If that browser is on another machine" } else { "As another program has the port" };
    format!(
        "To sign in to {}, open this in a browser:\n\n{url}\n\n\
        {case}, it ends on an error page at {redirect}. Paste that page's whole address here, and press Enter.",
        service.title()
    )
}

fn read_lines(typed: mpsc::UnboundedSender<String>) {
    let send = move |line: String| !line.trim().is_empty() && typed.send(line).is_err();
    if input::has_terminal() {
        // A later question takes the terminal back from it.
        return input::ask_aside("", move |line| std::future::ready(send(line)));
    }
    std::thread::spawn(move || stdin().lines().map_while(Result::ok).any(send));
}
