//! The terminal UI. [`App`] is a state machine; this file gives it a terminal and a daemon, and carries out its effects.

mod app;
mod approval;
mod authorization;
mod changes;
mod chat;
mod colours;
mod commands;
mod dialog;
mod diff;
mod editor;
mod form;
mod forms;
mod general;
mod highlight;
mod inbox;
mod keys;
mod link;
mod list;
mod markdown;
mod opener;
mod page;
mod picture;
mod runs;
mod screen;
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

use crossterm::event::{Event as TerminalEvent, KeyEventKind};
pub use diff::diff_for_terminal;
pub use editor::edit_script;
use jiff::{Timestamp, tz::TimeZone};
pub use keys::check_binding;
pub use opener::open_in_browser;
use ratatui_image::picker::ProtocolType;
use rustix::process::{Signal, kill_current_process_group};
pub use theme::check_theme;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::{mpsc, oneshot},
    task::spawn_blocking,
};
use url::Url;

use self::{
    app::{App, Effect, Input},
    link::Link,
    screen::Screen,
    theme::Theme,
};
use crate::{
    config::{Config, Home},
    daemon,
    domain::{Fault, Name, Question, Run},
    notify,
    protocol::{Command, Environment},
    voice,
};

/// How long what was just asked for gets to reach the daemon, when the user quits.
const PARTING_TIME: Duration = Duration::from_millis(300);

/// What the UI opens on.
pub enum Opening {
    Usual,
    /// With the address of its shop.
    Demo(String),
    Browse {
        url: Url,
        login: Option<Name>,
        record: bool,
        window: bool,
    },
    Watch(Box<Run>),
    /// The UI closes when these are done.
    SignIn {
        name: Name,
        url: Url,
    },
    TakeOver(Question),
}

pub fn local_zone() -> String {
    TimeZone::system().iana_name().unwrap_or("UTC").into()
}

pub fn require_terminal() -> Result<(), Fault> {
    let none = || Fault::usage("The UI needs a terminal. In a script, use the commands that `errand --help` lists.");
    (stdin().is_terminal() && stdout().is_terminal()).then_some(()).ok_or_else(none)
}

fn terminal_fault(error: std::io::Error) -> Fault {
    Fault::usage(format!("The terminal cannot be used: {error}."))
}

struct Shell<'a> {
    home: &'a Home,
    environment: Environment,
    link: Option<Link>,
    screen: Screen,
    app: App,
    feed: mpsc::UnboundedSender<Input>,
    /// Dropping it ends the listening.
    listening: Option<oneshot::Sender<()>>,
}

/// Returns what is left to say when the UI has closed.
pub async fn run(home: &Home, environment: Environment, opening: Opening) -> Result<String, Fault> {
    require_terminal()?;
    let link = Some(Link::new(daemon::connect(home, environment.clone()).await?));
    // A hang-up is left to end the process: crossterm reads a terminal that has gone for ever, on this thread.
    let mut ended = signal(SignalKind::terminate()).map_err(terminal_fault)?;
    let ((feed, mut inputs), screen) = (mpsc::unbounded_channel(), Screen::take().map_err(terminal_fault)?);
    let app = App::new(Timestamp::now(), local_zone(), environment.language(), home.themes());
    let mut shell = Shell { home, environment, link, screen, app, feed, listening: None };
    // From the file itself, so that the first frame has the user's language, theme and keys.
    for input in [Input::Configured(Box::new(Config::load(home))), Input::Opened(Box::new(opening)), Input::Connected] {
        let _ = shell.feed.send(input);
    }
    let mut ticks = tokio::time::interval(Duration::from_secs(1));
    loop {
        if inputs.is_empty() && shell.link.as_ref().is_none_or(Link::is_quiet) {
            shell.draw()?;
        }
        let input = tokio::select! {
            _ = ended.recv() => break,
            Some(input) = inputs.recv() => input,
            input = next_input(&mut shell.link) => input,
            event = shell.screen.next_event() => match event {
                Some(TerminalEvent::Key(key)) if key.kind != KeyEventKind::Release => Input::Key(key),
                Some(TerminalEvent::Paste(text)) => Input::Paste(text),
                Some(TerminalEvent::Mouse(mouse)) => Input::Mouse(mouse),
                Some(_) => continue,
                None => break,
            },
            _ = ticks.tick() => {
                shell.reconnect().await;
                Input::Tick
            }
        };
        shell.app.now = Timestamp::now();
        for effect in shell.app.update(input) {
            shell.carry_out(effect).await?;
        }
        if shell.app.is_over() {
            break;
        }
    }
    if let Some(link) = &mut shell.link {
        let _ = tokio::time::timeout(PARTING_TIME, link.settle()).await;
    }
    Ok(shell.app.startup_error.take().unwrap_or_default())
}

impl Shell<'_> {
    fn draw(&mut self) -> Result<(), Fault> {
        self.screen.draw(&mut self.app).map_err(terminal_fault)?;
        if let Some(painting) = self.app.picture.next_painting() {
            let (picker, feed) = (self.screen.picker(self.app.config.ui.pictures), self.feed.clone());
            spawn_blocking(move || feed.send(Input::Painted(Box::new(painting.paint(&picker)))).is_ok());
        }
        Ok(())
    }

    /// A daemon that the user has stopped is not started again until they ask for something.
    async fn reconnect(&mut self) {
        if self.link.is_none()
            && let Ok(Some((client, events, status))) =
                daemon::connect_if_running(self.home, self.environment.clone()).await
            && status.version == crate::VERSION
        {
            self.link = Some(Link::new((client, events)));
            let _ = self.feed.send(Input::Connected);
        }
    }

    async fn post(&mut self, command: &Command) -> Result<(), Fault> {
        if let Some(link) = &mut self.link {
            return link.post(command);
        }
        let link = Link::new(daemon::connect(self.home, self.environment.clone()).await?);
        let _ = self.feed.send(Input::Connected);
        self.link.insert(link).post(command)
    }

    async fn carry_out(&mut self, effect: Effect) -> Result<(), Fault> {
        let feed = self.feed.clone();
        match effect {
            Effect::Request(command) => {
                if let Err(fault) = self.post(&command).await {
                    let _ = feed.send(Input::Reply(command, Err(fault)));
                }
            }
            Effect::Edit(subject, source) => {
                let edited = self
                    .screen
                    .lend(async { spawn_blocking(move || edit_script(&source)).await })
                    .await
                    .map_err(terminal_fault)?;
                if let Ok(edited) = edited {
                    let _ = feed.send(Input::Edited(subject, edited));
                }
            }
            Effect::Suspend => {
                _ = self
                    .screen
                    .lend(async { kill_current_process_group(Signal::TSTP) })
                    .await
                    .map_err(terminal_fault)?
            }
            Effect::Copy(text) => Screen::copy(&text),
            Effect::OpenLink(url) => open_in_browser(&url),
            Effect::Ring(notification) => notify::terminal::ring(&notification),
            Effect::Restyle(name) => {
                let is_auto = name == theme::AUTO;
                let name = if !is_auto {
                    &name
                } else if self.screen.has_light_background() {
                    "light"
                } else {
                    "dark"
                };
                let _ = feed.send(Input::Restyled(Box::new(Theme::load(name, &self.home.themes()))));
            }
            Effect::ProbePictures => {
                let is_sharp =
                    self.screen.picker(self.app.config.ui.pictures).protocol_type() != ProtocolType::Halfblocks;
                let _ = feed.send(Input::Probed { is_sharp });
            }
            Effect::Listen => {
                let ((stop, stopped), settings) = (oneshot::channel(), self.app.config.voice.clone());
                self.listening = Some(stop);
                tokio::spawn(async move {
                    feed.send(Input::Heard(voice::listen(&settings, async { drop(stopped.await) }).await)).is_ok()
                });
            }
            Effect::StopListening => self.listening = None,
            Effect::InstallService => {
                let home = self.home.clone();
                tokio::spawn(async move { feed.send(Input::Told(daemon::service::install(&home).await)).is_ok() });
            }
        }
        Ok(())
    }
}

async fn next_input(link: &mut Option<Link>) -> Input {
    let Some(open) = link else { return std::future::pending().await };
    let input = open.next().await;
    link.take_if(|_| matches!(input, Input::Disconnected));
    input
}
