//! The actions that are the same in every pane, and speech.

use std::path::PathBuf;

use super::{
    app::{App, Effect, Pane, Tone},
    commands::Action,
    dialog::{Choice, Dialog, Passage, Submit},
    keys::Keymap,
    theme::Theme,
};
use crate::{
    config::Config,
    domain::{Fault, Name, parse_address},
    files,
    protocol::Command,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Voice {
    Idle,
    /// With the step that is being narrated, if the words are not for the chat.
    Listening(Option<u32>),
    Transcribing(Option<u32>),
}

/// A path as a shell would take it, where there is no shell.
pub fn path_of(typed: &str) -> PathBuf {
    let typed = typed.trim().trim_matches(['\'', '"']);
    match typed.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        // "-" would be the terminal itself.
        None => std::path::absolute(typed).unwrap_or_default(),
    }
}

impl App {
    /// None for an action that belongs to a pane.
    pub(super) fn offers_anywhere(&self, action: Action) -> Option<bool> {
        use Action::*;
        Some(match action {
            Answer => !self.inbox.questions.is_empty() && (self.pane != Pane::Page || !self.page.is_handed_over()),
            Talk => {
                matches!(self.voice, Voice::Listening(_))
                    || self.voice == Voice::Idle && (self.pane == Pane::Chat || self.page.current_step().is_some())
            }
            Copy => self.copyable().is_some(),
            Filter => self.pane != Pane::Page || self.page.is_open(),
            Browse => self.pane != Pane::Page || !self.page.is_only_watched(),
            Palette | Help | Quit | Suspend | NextPane | PreviousPane | Go(_) | SignIn | Import | Theme | Service
            | RecordInWindow | Install | ImportServers | Restore => true,
            _ => return None,
        })
    }

    pub(super) fn general_action(&mut self, action: Action, argument: &str) -> Result<(), Fault> {
        let step = |by: usize| Pane::ALL[(self.pane as usize + by) % Pane::ALL.len()];
        match action {
            Action::NextPane => self.go(step(1)),
            Action::PreviousPane => self.go(step(Pane::ALL.len() - 1)),
            Action::Go(pane) => self.go(pane),
            Action::Answer => {
                let own = self.inbox.questions.iter().find(|question| question.conversation == Some(self.chat_id()));
                own.or(self.inbox.questions.first()).cloned().iter().for_each(|question| self.answer(question));
            }
            Action::Palette => self.dialog = Some(self.palette()),
            Action::Help => self.dialog = Some(self.help()),
            Action::Quit => self.startup_error = Some(String::new()),
            Action::Suspend => self.cause(Effect::Suspend),
            Action::Browse => self.browse(parse_address(argument)?),
            Action::RecordInWindow => self.open_page(parse_address(argument)?, None, true, true),
            Action::SignIn => {
                let (address, name) = argument.split_once(' ').unzip();
                let url = parse_address(address.unwrap_or(argument))?;
                self.sign_in(name.map_or_else(|| Ok(Name::of_site(&url)), |name| name.trim().parse())?, url);
            }
            Action::Import => self.request(Command::Import { text: files::read_tasks(&path_of(argument))?, url: None }),
            Action::Restore => self.request(Command::Restore { tasks: Vec::new() }),
            Action::Install => self.request(Command::InstallTool { archive: path_of(argument) }),
            Action::ImportServers => self.import_servers(argument)?,
            Action::Theme => self.dialog = Some(self.theme_menu()),
            Action::Service if argument.is_empty() => {
                let question = t!("dialog-have-system-start");
                self.dialog = Some(Dialog::confirm(question, Vec::new(), Submit::Perform(action, "agreed".into())));
            }
            Action::Service => self.cause(Effect::InstallService),
            Action::Copy => {
                if let Some((what, text)) = self.copyable() {
                    self.cause(Effect::Copy(crate::domain::text::plain(&text)));
                    self.tell(Tone::Good, t!("dialog-copied", what));
                }
            }
            Action::Talk => self.talk(),
            _ => {}
        }
        Ok(())
    }

    /// What it is, and its text.
    fn copyable(&self) -> Option<(&'static str, String)> {
        match self.pane {
            Pane::Chat => self.chat.copyable(),
            Pane::Page => self.page.address().map(|url| (t!("copy-address"), url.into())),
            Pane::Tasks => self.tasks.detail().map(|detail| (t!("copy-script"), detail.script.source.clone())),
            Pane::Runs => self.runs.copyable(),
            Pane::Inbox => {
                self.selected_notification().map(|entry| (t!("copy-alert"), entry.notification.body.clone()))
            }
            Pane::Settings => self.settings.copyable(),
        }
    }

    fn palette(&self) -> Dialog {
        let entries = self.keymap.of(self.pane).filter(|(entry, _)| !entry.is_motion() && self.offers(entry.action));
        let choice = |(entry, keys): (&'static super::commands::Entry, Vec<&str>)| {
            Choice::new([entry.name, entry.help(), keys.first().unwrap_or(&"")], Submit::Invoke(entry))
        };
        Dialog::menu(t!("dialog-commands"), entries.map(choice).collect())
    }

    fn help(&self) -> Dialog {
        let (own, general): (Vec<_>, Vec<_>) =
            self.keymap.of(self.pane).partition(|(entry, _)| (1..4).contains(&entry.panes.len()));
        let lead = if self.pane == Pane::Chat { '/' } else { ':' };
        let lines = |entries: Vec<(&super::commands::Entry, Vec<&str>)>| {
            let line = |(entry, keys): &(&super::commands::Entry, Vec<&str>)| {
                format!(
                    "{:<19}{}",
                    if keys.is_empty() { format!("{lead}{}", entry.name) } else { keys.join(" ") },
                    entry.help()
                )
            };
            Passage::Text(entries.iter().map(line).collect::<Vec<_>>().join("\n"))
        };
        Dialog::text(&t!("dialog-keys-in-ctrl", pane = self.pane.title()), vec![lines(own), lines(general)])
    }

    pub(super) fn theme_menu(&self) -> Dialog {
        let current = self.config.ui.theme.as_deref().unwrap_or("terminal");
        let choice = |name: String| {
            let choose = Command::Configure { changes: vec![("ui.theme".into(), Some(name.clone()))] };
            let about = if name == super::theme::AUTO { t!("dialog-dark-light-by") } else { "" };
            Choice::new(
                [&name, about, if name == current { t!("dialog-in-use") } else { "" }],
                Submit::Send(vec![choose]),
            )
        };
        Dialog::menu(t!("dialog-theme"), Theme::names(&self.themes_folder).into_iter().map(choice).collect())
    }

    /// What is wrong with it is said, and the rest is used.
    pub(super) fn adopt_config(&mut self, config: Result<Config, Fault>) {
        let config = match config {
            Ok(config) => config,
            Err(fault) => return self.complain(&fault),
        };
        if config.ui.theme != self.config.ui.theme {
            self.cause(Effect::Restyle(config.ui.theme.clone().unwrap_or_else(|| "terminal".into())));
        }
        if config.keys != self.config.keys {
            Keymap::new(&config.keys).map(|keymap| self.keymap = keymap).unwrap_or_else(|fault| self.complain(&fault));
        }
        self.config = config;
    }

    /// A terminal does not say when a key is let go, so one press begins and the next ends.
    fn talk(&mut self) {
        let (voice, effect) = match self.voice {
            Voice::Listening(step) => (Voice::Transcribing(step), Effect::StopListening),
            _ => (Voice::Listening(self.page.current_step().filter(|_| self.pane == Pane::Page)), Effect::Listen),
        };
        self.voice = voice;
        self.cause(effect);
    }

    /// Words for the chat go into its editor, to be looked over before they are sent.
    pub(super) fn on_speech(&mut self, words: Result<String, Fault>) {
        match (std::mem::replace(&mut self.voice, Voice::Idle), words) {
            (_, Err(fault)) => self.complain(&fault),
            (Voice::Listening(Some(step)) | Voice::Transcribing(Some(step)), Ok(words)) => self.annotate(step, words),
            (_, Ok(words)) => self.chat.paste(&format!("{words} ")),
        }
    }
}
