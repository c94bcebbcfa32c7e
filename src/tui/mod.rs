//! The terminal UI. [`App`] is a pure state machine; this file gives it a terminal and a daemon.

mod app;
mod chat;
mod dialog;
mod editor;
mod form;
mod keys;
mod runs;
mod settings;
mod tasks;
#[cfg(test)]
mod tests;
mod theme;
mod view;
mod widgets;

use std::{
    io::{IsTerminal, stdin, stdout},
    time::Duration,
};

use crossterm::{
    event::{DisableBracketedPaste, EnableBracketedPaste, Event as TerminalEvent, EventStream, KeyEventKind},
    execute,
};
pub use editor::edit_script;
use futures::StreamExt;
use jiff::{Timestamp, tz::TimeZone};
use ratatui::DefaultTerminal;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::mpsc,
};

use self::app::{App, Effect, Input};
use crate::{
    config::Home,
    daemon::{self, Client, Events},
    domain::Fault,
    protocol::Environment,
};

/// What the chat starts with.
#[derive(Default)]
pub struct Opening {
    pub greeting: Option<String>,
    pub request: String,
}

pub fn local_zone() -> String {
    TimeZone::system().iana_name().unwrap_or("UTC").into()
}

pub fn require_terminal() -> Result<(), Fault> {
    let none = || Fault::usage("The UI needs a terminal. In a script, use the commands that `errand --help` lists.");
    (stdin().is_terminal() && stdout().is_terminal()).then_some(()).ok_or_else(none)
}

/// The terminal in raw mode. Dropping it, as a panic does too, gives the terminal back.
struct Screen {
    terminal: DefaultTerminal,
    keys: EventStream,
}

impl Screen {
    fn take() -> Result<Self, Fault> {
        // This also installs a panic hook, so that the message is printed after the terminal is restored.
        let terminal = ratatui::try_init().map_err(terminal_fault)?;
        let _ = execute!(stdout(), EnableBracketedPaste);
        Ok(Self { terminal, keys: EventStream::new() })
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = execute!(stdout(), DisableBracketedPaste, crossterm::cursor::Show);
        let _ = ratatui::try_restore();
    }
}

fn terminal_fault(error: std::io::Error) -> Fault {
    Fault::usage(format!("The terminal cannot be used: {error}."))
}

pub async fn run(home: &Home, environment: Environment, opening: Opening) -> Result<(), Fault> {
    require_terminal()?;
    let mut link = Some(daemon::connect(home, environment.clone()).await?);
    let (mut hung_up, mut ended) = (
        signal(SignalKind::hangup()).map_err(terminal_fault)?,
        signal(SignalKind::terminate()).map_err(terminal_fault)?,
    );
    let mut screen = Screen::take()?;
    let mut app = App::new(opening, Timestamp::now(), local_zone());
    let mut ticks = tokio::time::interval(Duration::from_secs(1));
    let (feed, mut inputs) = mpsc::unbounded_channel();
    let _ = feed.send(Input::Connected);
    loop {
        if inputs.is_empty() && link.as_ref().is_none_or(|(_, events)| events.is_empty()) {
            screen.terminal.draw(|frame| view::draw(frame, &mut app)).map_err(terminal_fault)?;
        }
        let input = tokio::select! {
            _ = hung_up.recv() => return Ok(()),
            _ = ended.recv() => return Ok(()),
            Some(input) = inputs.recv() => input,
            input = next_event(&mut link) => input,
            event = screen.keys.next() => match event {
                Some(Ok(TerminalEvent::Key(key))) if key.kind != KeyEventKind::Release => Input::Key(key),
                Some(Ok(TerminalEvent::Paste(text))) => Input::Paste(text),
                Some(Ok(_)) => continue,
                _ => return Ok(()),
            },
            _ = ticks.tick() => {
                // A daemon that the user has stopped is not started again until they ask for something.
                if link.is_none() && let Ok(Some((client, events, _))) = daemon::connect_if_running(home, environment.clone()).await {
                    link = Some((client, events));
                    let _ = feed.send(Input::Connected);
                }
                Input::Tick
            }
        };
        app.now = Timestamp::now();
        for effect in app.update(input) {
            match effect {
                Effect::Quit => return Ok(()),
                Effect::Edit(subject, source) => {
                    drop(screen);
                    let edited = tokio::task::spawn_blocking(move || edit_script(&source)).await;
                    screen = Screen::take()?;
                    if let Ok(edited) = edited {
                        let _ = feed.send(Input::Edited(subject, edited));
                    }
                }
                Effect::Request(command) => {
                    let client = match &link {
                        Some((client, _)) => Ok(client.clone()),
                        None => daemon::connect(home, environment.clone()).await.map(|fresh| {
                            let _ = feed.send(Input::Connected);
                            link.insert(fresh).0.clone()
                        }),
                    };
                    let feed = feed.clone();
                    tokio::spawn(async move {
                        let reply = async { client?.request((*command).clone()).await }.await;
                        let _ = feed.send(Input::Reply(command, reply));
                    });
                }
            }
        }
    }
}

async fn next_event(link: &mut Option<(Client, Events)>) -> Input {
    let Some((_, events)) = link else { return std::future::pending().await };
    events.recv().await.map_or_else(
        || {
            *link = None;
            Input::Disconnected
        },
        Input::Event,
    )
}
