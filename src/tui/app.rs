//! The UI's state, and how each input changes it. It does no I/O: it asks for effects.

use std::collections::HashMap;

use crossterm::event::KeyEvent;
use jiff::{SignedDuration, Timestamp};

use super::{
    Opening,
    chat::Chat,
    dialog::Dialog,
    form::Form,
    keys::{self, Action, BINDINGS},
    runs::Runs,
    settings::Settings,
    tasks::Tasks,
    theme::Theme,
};
use crate::{
    domain::{Fault, FaultKind, InboxEntry, Name, NotificationKind, Question},
    protocol::{Command, Event, Reply},
};

const TOAST_TIME: SignedDuration = SignedDuration::from_secs(8);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pane {
    Chat,
    Tasks,
    Runs,
    Settings,
}

impl Pane {
    pub const ALL: [Self; 4] = [Self::Chat, Self::Tasks, Self::Runs, Self::Settings];
}

pub enum Input {
    Key(KeyEvent),
    Paste(String),
    Tick,
    Connected,
    Disconnected,
    Event(Event),
    Reply(Box<Command>, Result<Reply, Fault>),
    Edited(Subject, Result<String, Fault>),
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Request(Box<Command>),
    Edit(Subject, String),
    Quit,
}

/// Whose script is in the editor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Proposal,
    Task(Name),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Good,
    Bad,
}

pub struct Toast {
    pub text: String,
    pub tone: Tone,
    until: Timestamp,
}

pub struct App {
    pub now: Timestamp,
    pub zone: String,
    pub theme: Theme,
    pub pane: Pane,
    pub chat: Chat,
    pub tasks: Tasks,
    pub runs: Runs,
    pub settings: Settings,
    pub inbox: Vec<InboxEntry>,
    pub questions: Vec<Question>,
    pub dialog: Option<Dialog>,
    pub toast: Option<Toast>,
    pub connected: bool,
    /// Edits that were refused, for the next one to start from.
    pub unsaved: HashMap<Subject, String>,
    effects: Vec<Effect>,
}

impl App {
    pub fn new(opening: Opening, now: Timestamp, zone: String) -> Self {
        Self {
            now,
            zone,
            theme: Theme::default(),
            pane: Pane::Chat,
            chat: Chat::new(opening),
            tasks: Tasks::default(),
            runs: Runs::default(),
            settings: Settings::default(),
            inbox: Vec::new(),
            questions: Vec::new(),
            dialog: None,
            toast: None,
            connected: true,
            unsaved: HashMap::new(),
            effects: Vec::new(),
        }
    }

    pub fn update(&mut self, input: Input) -> Vec<Effect> {
        match input {
            Input::Key(key) => self.on_key(key),
            Input::Paste(text) => match &mut self.dialog {
                Some(Dialog::Form(form)) => form.paste(&text),
                None if self.pane == Pane::Chat => self.chat.paste(&text),
                _ => {}
            },
            Input::Tick => _ = self.toast.take_if(|toast| toast.until < self.now),
            Input::Connected => {
                self.connected = true;
                self.request(Command::Subscribe);
                self.refresh();
            }
            Input::Disconnected => self.connected = false,
            Input::Event(event) => self.on_event(event),
            Input::Reply(command, reply) => self.on_reply(*command, reply),
            Input::Edited(subject, Ok(source)) => {
                self.unsaved.insert(subject.clone(), source.clone());
                match subject {
                    Subject::Proposal => self.amend_source(source),
                    Subject::Task(name) => self.save_script(&name, source),
                }
            }
            Input::Edited(_, Err(fault)) => self.complain(&fault),
        }
        std::mem::take(&mut self.effects)
    }

    pub fn request(&mut self, command: Command) {
        self.effects.push(Effect::Request(Box::new(command)));
    }

    pub fn edit(&mut self, subject: Subject, saved: &str) {
        let source = self.unsaved.get(&subject).cloned().unwrap_or_else(|| saved.into());
        self.effects.push(Effect::Edit(subject, source));
    }

    pub fn tell(&mut self, tone: Tone, text: String) {
        self.toast = Some(Toast { text, tone, until: self.now.checked_add(TOAST_TIME).unwrap_or(self.now) });
    }

    pub fn complain(&mut self, fault: &Fault) {
        self.tell(Tone::Bad, fault.located());
    }

    fn refresh(&mut self) {
        self.request(Command::Tasks);
        self.request(Command::Inbox { mark_read: false });
        self.request(Command::Questions);
        self.load_runs();
        self.load_settings();
    }

    pub fn go(&mut self, pane: Pane) {
        self.pane = pane;
        match pane {
            Pane::Settings => self.load_settings(),
            Pane::Runs => self.load_runs(),
            Pane::Chat | Pane::Tasks => {}
        }
    }

    /// Whether an action can be taken now. Only then is its key live, and its hint shown.
    pub fn offers(&self, action: Action) -> bool {
        match (action, self.pane) {
            (Action::Answer, _) => !self.questions.is_empty(),
            (
                Action::NextPane | Action::PreviousPane | Action::Go(_) | Action::Inbox | Action::Help | Action::Quit,
                _,
            ) => true,
            (_, Pane::Chat) => self.chat.offers(action),
            (_, Pane::Tasks) => self.tasks.offers(action),
            (_, Pane::Runs) => self.runs.offers(action),
            (_, Pane::Settings) => self.settings.offers(action),
        }
    }

    fn on_key(&mut self, key: KeyEvent) {
        self.toast = None;
        if let Some(dialog) = self.dialog.take() {
            return self.dialog_key(dialog, key);
        }
        let name = keys::name(key);
        let bound = BINDINGS.iter().filter(|binding| binding.keys_in(self.pane).any(|each| each == name));
        match bound.map(|binding| binding.action).find(|action| self.offers(*action)) {
            Some(action) => self.perform(action),
            None if self.pane == Pane::Chat => self.chat.key(key),
            None => {}
        }
    }

    fn perform(&mut self, action: Action) {
        let step = |by: usize| Pane::ALL[(self.pane as usize + by) % Pane::ALL.len()];
        match (action, self.pane) {
            (Action::NextPane, _) => self.go(step(1)),
            (Action::PreviousPane, _) => self.go(step(Pane::ALL.len() - 1)),
            (Action::Go(pane), _) => self.go(pane),
            (Action::Inbox, _) => self.request(Command::Inbox { mark_read: true }),
            (Action::Answer, _) => {
                self.dialog = self.questions.first().map(|question| Dialog::Form(Form::answer(question)))
            }
            (Action::Help, pane) => self.dialog = Some(Dialog::help(pane)),
            (Action::Quit, _) => self.effects.push(Effect::Quit),
            (_, Pane::Chat) => self.chat_action(action),
            (_, Pane::Tasks) => self.tasks_action(action),
            (_, Pane::Runs) => self.runs_action(action),
            (_, Pane::Settings) => self.settings_action(action),
        }
    }

    fn on_event(&mut self, event: Event) {
        match event {
            Event::Progress(text) if self.chat.is_working() => self.chat.progress(text),
            Event::Progress(text) => self.tell(Tone::Plain, text),
            Event::Lagged => self.refresh(),
            Event::Tasks | Event::Task(_) => self.request(Command::Tasks),
            Event::Alert(_) => {}
            Event::Run(run) if run.task.is_some() => {
                self.on_run(*run);
                self.request(Command::Tasks);
            }
            Event::Run(_) => {}
            Event::Log { run, lines } => self.on_log(run, lines),
            Event::Notified(entry) => {
                let text = format!("{}: {}", entry.notification.title, entry.notification.body);
                match (self.pane, entry.notification.kind) {
                    (Pane::Chat, NotificationKind::Failure) => self.chat.error(text),
                    (Pane::Chat, _) => self.chat.notice(text),
                    (_, NotificationKind::Failure) => self.tell(Tone::Bad, text),
                    _ => self.tell(Tone::Good, text),
                }
                self.inbox.insert(0, entry);
            }
            Event::Questions(questions) => self.questions = questions,
        }
    }

    fn on_reply(&mut self, command: Command, reply: Result<Reply, Fault>) {
        if matches!(command, Command::Propose(_) | Command::Amend { .. } | Command::Accept { .. }) {
            return self.chat_reply(command, reply);
        }
        if let Some(Dialog::Form(form)) = &mut self.dialog
            && form.awaits(&command)
        {
            match &reply {
                Ok(_) => self.dialog = None,
                Err(fault) => return form.refuse(fault),
            }
        }
        match (command, reply) {
            // The task was removed while it was being asked for.
            (Command::Show { .. }, Err(Fault { kind: FaultKind::NotFound, .. })) => {}
            (Command::Change { change, .. }, Err(fault)) if change.source.is_some() => {
                self.tell(Tone::Bad, format!("{} Your edit is kept: press e to go on.", fault.located()));
            }
            (_, Err(fault)) => self.complain(&fault),
            (Command::Inbox { mark_read }, Ok(Reply::Inbox(entries))) => {
                if mark_read {
                    self.dialog = Some(Dialog::inbox(&entries, self.now));
                }
                self.inbox =
                    entries.into_iter().map(|entry| InboxEntry { read: entry.read || mark_read, ..entry }).collect();
            }
            (_, Ok(Reply::Questions(questions))) => self.questions = questions,
            (command, Ok(reply @ (Reply::Tasks(_) | Reply::Task(_)))) => self.tasks_reply(&command, reply),
            (command, Ok(reply @ (Reply::Run(_) | Reply::Runs(_) | Reply::Log(_)))) => self.runs_reply(&command, reply),
            (command, Ok(reply)) => self.settings_reply(&command, reply),
        }
    }
}
