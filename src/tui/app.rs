//! The UI's state, and how each input changes it. But for the files that the user names, it does no I/O: it asks for
//! effects.

use std::{collections::HashMap, path::PathBuf};

use crossterm::event::{KeyEvent, MouseEvent};
use jiff::{SignedDuration, Timestamp};
use ratatui_textarea::TextArea;

use super::{
    Opening,
    chat::Chat,
    commands::{Action, Entry},
    dialog::Dialog,
    form::Form,
    general::Voice,
    inbox::Inbox,
    keys::{self, Keymap},
    page::Page,
    picture::{Painted, Picture},
    runs::Runs,
    settings::Settings,
    tasks::Tasks,
    theme::Theme,
    widgets,
};
use crate::{
    config::Config,
    domain::{Channel, Fault, FaultKind, Name, Notification, ProposalId, Question},
    language::Language,
    protocol::{Command, Event, PageInput, Reply},
};

const TOAST_TIME: SignedDuration = SignedDuration::from_secs(8);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pane {
    Chat,
    Page,
    Tasks,
    Runs,
    Inbox,
    Settings,
}

impl Pane {
    pub const ALL: [Self; 6] = [Self::Chat, Self::Page, Self::Tasks, Self::Runs, Self::Inbox, Self::Settings];

    pub fn title(self) -> &'static str {
        match self {
            Self::Chat => t!("pane-chat"),
            Self::Page => t!("pane-page"),
            Self::Tasks => t!("pane-tasks"),
            Self::Runs => t!("pane-runs"),
            Self::Inbox => t!("pane-inbox"),
            Self::Settings => t!("pane-settings"),
        }
    }
}

pub enum Input {
    Opened(Box<Opening>),
    Key(KeyEvent),
    Paste(String),
    Mouse(MouseEvent),
    Tick,
    Connected,
    Disconnected,
    Event(Event),
    Reply(Box<Command>, Result<Reply, Fault>),
    Edited(Subject, Result<String, Fault>),
    Configured(Box<Result<Config, Fault>>),
    Restyled(Box<Result<Theme, Fault>>),
    Probed { is_sharp: bool },
    Painted(Box<Painted>),
    Heard(Result<String, Fault>),
    Told(Result<String, Fault>),
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Request(Box<Command>),
    Edit(Subject, String),
    Suspend,
    Copy(String),
    OpenLink(url::Url),
    Ring(Notification),
    Restyle(String),
    ProbePictures,
    Listen,
    StopListening,
    InstallService,
}

/// Whose script is in the editor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Proposal(ProposalId),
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
    /// The language unless the config names one.
    pub locale: Language,
    pub config: Config,
    pub keymap: Keymap,
    pub theme: Theme,
    pub themes_folder: PathBuf,
    pub pane: Pane,
    pub chat: Chat,
    pub page: Page,
    pub tasks: Tasks,
    pub runs: Runs,
    pub inbox: Inbox,
    pub settings: Settings,
    pub picture: Picture,
    pub voice: Voice,
    pub dialog: Option<Dialog>,
    /// The pane's filter, while it is being typed.
    pub filter: Option<TextArea<'static>>,
    pub toast: Option<Toast>,
    pub connected: bool,
    /// Edits that were refused, for the next one to start from.
    pub unsaved: HashMap<Subject, String>,
    /// It was opened for one job, and closes when that is done.
    pub has_one_job: bool,
    /// Once there are any, the UI closes.
    pub startup_error: Option<String>,
    effects: Vec<Effect>,
}

impl App {
    pub fn new(now: Timestamp, zone: String, locale: Language, themes_folder: PathBuf) -> Self {
        Self {
            now,
            zone,
            locale,
            config: Config::default(),
            keymap: Keymap::default(),
            theme: Theme::default(),
            themes_folder,
            pane: Pane::Chat,
            chat: Chat::new(now),
            page: Page::default(),
            tasks: Tasks::default(),
            runs: Runs::default(),
            inbox: Inbox::default(),
            settings: Settings::default(),
            picture: Picture::default(),
            voice: Voice::Idle,
            dialog: None,
            filter: None,
            toast: None,
            connected: true,
            unsaved: HashMap::new(),
            has_one_job: false,
            startup_error: None,
            effects: Vec::new(),
        }
    }

    pub fn language(&self) -> Language {
        self.config.language(self.locale)
    }

    fn open(&mut self, opening: Opening) {
        self.has_one_job = matches!(opening, Opening::SignIn { .. } | Opening::TakeOver(_));
        match opening {
            Opening::Usual => {}
            Opening::Demo(url) => self.chat.handshake(t!("demo-greeting").into(), &t!("demo-request", url)),
            Opening::Browse { url, login, record, window } => self.open_page(url, login, record, window),
            Opening::Watch(run) => self.watch_run(&run),
            Opening::SignIn { name, url } => self.sign_in(name, url),
            Opening::TakeOver(question) => self.answer(&question),
        }
    }

    pub fn update(&mut self, input: Input) -> Vec<Effect> {
        self.language().scope(|| self.take(input));
        std::mem::take(&mut self.effects)
    }

    fn take(&mut self, input: Input) {
        match input {
            Input::Opened(opening) => self.open(*opening),
            Input::Key(key) => self.on_key(key),
            Input::Paste(text) => self.on_paste(&text),
            Input::Mouse(mouse) if self.wants_mouse() => self.page_mouse(mouse),
            Input::Mouse(_) => {}
            Input::Tick => {
                self.toast.take_if(|toast| toast.until < self.now);
                self.lay_out_settings();
            }
            Input::Connected => {
                self.connected = true;
                self.request(Command::Subscribe { attended: true });
                self.refresh();
            }
            Input::Disconnected => self.connected = false,
            Input::Event(event) => self.on_event(event),
            Input::Reply(command, reply) => self.on_reply(*command, reply),
            Input::Edited(subject, Ok(source)) => {
                self.unsaved.insert(subject.clone(), source.clone());
                match subject {
                    Subject::Proposal(_) => self.amend_source(source),
                    Subject::Task(name) => self.save_script(&name, source),
                }
            }
            Input::Configured(config) => self.adopt_config(*config),
            Input::Restyled(theme) => {
                (*theme).map(|theme| self.theme = theme).unwrap_or_else(|fault| self.complain(&fault))
            }
            Input::Probed { is_sharp } => self.picture.is_sharp = is_sharp,
            Input::Painted(painted) => self.picture.take(*painted),
            Input::Heard(words) => self.on_speech(words),
            Input::Told(Ok(text)) => self.tell(Tone::Good, text),
            Input::Edited(_, Err(fault)) | Input::Told(Err(fault)) => self.complain(&fault),
        }
        self.keep_looking();
        self.keep_watching_files();
        self.raise_question();
        self.mark_seen();
    }

    pub fn is_over(&self) -> bool {
        self.startup_error.is_some() && self.dialog.is_none()
    }

    pub fn wants_mouse(&self) -> bool {
        self.pane == Pane::Page && self.dialog.is_none() && self.page.is_open()
    }

    pub fn cause(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn request(&mut self, command: Command) {
        self.cause(Effect::Request(Box::new(command)));
    }

    pub fn edit(&mut self, subject: Subject, saved: &str) {
        let source = self.unsaved.get(&subject).cloned().unwrap_or_else(|| saved.into());
        self.cause(Effect::Edit(subject, source));
    }

    pub fn tell(&mut self, tone: Tone, text: String) {
        self.toast = Some(Toast { text, tone, until: self.now.checked_add(TOAST_TIME).unwrap_or(self.now) });
    }

    pub fn complain(&mut self, fault: &Fault) {
        self.tell(Tone::Bad, fault.located());
    }

    /// The list of tasks comes last, since it may be long.
    fn refresh(&mut self) {
        for command in [
            Command::Conversations,
            Command::Inbox { mark_read: false },
            Command::Questions,
            Command::Settings,
            Command::Remote,
        ] {
            self.request(command);
        }
        self.go(self.pane);
        self.request(Command::Tasks);
    }

    pub fn go(&mut self, pane: Pane) {
        self.pane = pane;
        match pane {
            Pane::Page => self.enter_page(),
            Pane::Tasks => self.load_detail(),
            Pane::Runs => self.load_runs(),
            Pane::Settings => self.load_settings(),
            Pane::Chat | Pane::Inbox => {}
        }
    }

    /// Whether an action can be taken now. Only then is its key live, and its hint shown.
    pub fn offers(&self, action: Action) -> bool {
        self.offers_anywhere(action).unwrap_or_else(|| match self.pane {
            Pane::Chat => self.chat.offers(action),
            Pane::Page => self.page.offers(action),
            Pane::Tasks => self.tasks.offers(action),
            Pane::Runs => self.runs.offers(action),
            Pane::Inbox => self.inbox_offers(action),
            Pane::Settings => self.settings.offers(action),
        })
    }

    fn on_key(&mut self, key: KeyEvent) {
        self.toast = None;
        let name = keys::name(key);
        if let Some(dialog) = self.dialog.take() {
            return self.dialog_key(dialog, key);
        }
        if let Some(mut editor) = self.filter.take() {
            match name.as_str() {
                "Esc" | "^C" => return self.set_filter(String::new()),
                "Enter" | "Up" | "Down" => return,
                _ => super::form::edit_line(&mut editor, key),
            }
            self.set_filter(editor.lines().concat());
            return self.filter = Some(editor);
        }
        if self.pane == Pane::Page && self.page.is_hinting() {
            return self.hint_key(&name);
        }
        let bound =
            self.keymap.of(self.pane).find(|(entry, keys)| keys.contains(&name.as_str()) && self.offers(entry.action));
        match bound.map(|(entry, _)| entry) {
            Some(entry) => self.invoke(entry, ""),
            None if self.pane == Pane::Chat => self.chat_key(key),
            None => {}
        }
    }

    fn on_paste(&mut self, text: &str) {
        match (&mut self.dialog, &mut self.filter) {
            (Some(dialog), _) => dialog.paste(text),
            (_, Some(editor)) => {
                editor.insert_str(text.replace(char::is_control, ""));
                let filter = editor.lines().concat();
                self.set_filter(filter);
            }
            _ if self.pane == Pane::Chat => self.chat.paste(text),
            _ => {}
        }
    }

    pub fn filter_text(&self) -> &str {
        match self.pane {
            Pane::Chat => "",
            Pane::Page => &self.page.search,
            Pane::Tasks => self.tasks.filter(),
            Pane::Runs => self.runs.filter(),
            Pane::Inbox => &self.inbox.filter,
            Pane::Settings => &self.settings.filter,
        }
    }

    fn set_filter(&mut self, text: String) {
        match self.pane {
            Pane::Chat => {}
            Pane::Page => self.page.search_for(text),
            Pane::Tasks => self.filter_tasks(text),
            Pane::Runs => self.filter_runs(text),
            Pane::Inbox => self.inbox.filter = text,
            Pane::Settings => self.settings.filter = text,
        }
    }

    /// Asks for its argument first, if it needs one and has none.
    pub fn invoke(&mut self, entry: &'static Entry, argument: &str) {
        if entry.argument.is_none() || !argument.trim().is_empty() {
            self.perform(entry.action, argument.trim()).unwrap_or_else(|fault| self.complain(&fault));
        } else {
            self.dialog = Some(Dialog::Form(Form::argument(entry)));
        }
    }

    pub fn perform(&mut self, action: Action, argument: &str) -> Result<(), Fault> {
        match (action, self.pane) {
            (Action::Filter, _) => self.filter = Some(widgets::editor(self.filter_text(), false)),
            (Action::Back, _) if !self.filter_text().is_empty() => self.set_filter(String::new()),
            _ if self.offers_anywhere(action).is_some() => self.general_action(action, argument)?,
            (_, Pane::Chat) => self.chat_action(action, argument)?,
            (_, Pane::Page) => self.page_action(action, argument)?,
            (_, Pane::Tasks) => self.tasks_action(action, argument)?,
            (_, Pane::Runs) => self.runs_action(action),
            (_, Pane::Inbox) => self.inbox_action(action),
            (_, Pane::Settings) => self.settings_action(action),
        }
        Ok(())
    }

    fn on_event(&mut self, event: Event) {
        match event {
            Event::Progress(text) if self.chat.is_working() => self.progress(text),
            Event::Progress(text) => self.tell(Tone::Plain, text),
            Event::Authorize(prompt) => self.ask_to_authorize(*prompt),
            Event::Writing(markdown) => self.chat.show_writing(markdown),
            Event::Conversation(_) => self.request(Command::Conversations),
            Event::Remark { conversation, remark } => self.on_remark(conversation, remark),
            Event::Thinking { conversation, text } => self.on_thinking(conversation, text),
            Event::Job(job) => self.on_job(job, true),
            Event::Lagged => self.refresh(),
            Event::Tasks => self.request(Command::Tasks),
            Event::Task(id) => self.request(Command::Task { id }),
            Event::Run(run) => {
                if self.has_one_job && self.page.paused_run == Some(run.id) && run.status.is_over() {
                    (self.startup_error, self.dialog) = (Some(String::new()), None);
                }
                if let Some(id) = run.task_id {
                    self.on_run(*run);
                    self.request(Command::Task { id });
                }
            }
            Event::Log { run, lines } => self.on_log(run, lines),
            Event::Notified(entry) => self.on_notification(entry),
            Event::Alert(alert) => {
                // A test has no entry in the inbox to announce it.
                if alert.entries.is_empty() {
                    self.tell(Tone::Good, alert.notification.body.clone());
                }
                if alert.goes_to(Channel::TERMINAL) {
                    self.cause(Effect::Ring(alert.notification));
                }
            }
            Event::Visitors(visitors) => self.on_visitors(visitors),
            Event::Questions(questions) => {
                let is_new_pause = |each: &&Question| each.is_pause && !self.inbox.questions.contains(each);
                if let Some(pause) = questions.iter().find(is_new_pause).filter(|_| self.dialog.is_none()) {
                    self.answer(pause);
                }
                self.inbox.questions = questions;
            }
        }
    }

    fn on_reply(&mut self, command: Command, reply: Result<Reply, Fault>) {
        if let Some(Dialog::Form(form)) = &mut self.dialog
            && form.awaits(&command)
        {
            match &reply {
                Ok(_) => self.dialog = None,
                Err(fault) => return form.refuse(fault),
            }
        }
        use Command::*;
        match (&command, reply) {
            (
                Chat(_) | Propose(_) | ProposeMany { .. } | Amend { .. } | Accept { .. } | Ask { .. } | CallTool(_),
                reply,
            ) => self.work_reply(command, reply),
            (Authorize(order), reply) => self.authorization_ended(order, reply.map(drop)),
            (Files { workspace, .. }, reply) => self.files_reply(workspace, reply),
            (Tools | Skills { .. } | InstallTool { .. } | AddServer { .. }, Ok(reply)) => {
                self.tools_reply(&command, reply)
            }
            (Jobs { .. } | Steps { .. }, Ok(reply)) => self.jobs_reply(reply),
            (Look { .. } | OpenPage { .. }, reply) => self.page_reply(&command, reply),
            // It was removed while it was being asked for, or the daemon has gone, which the header says.
            (Show { .. } | Points { .. } | Task { .. }, Err(_)) => {}
            // The look that fails with it opens the page again.
            (Touch { gesture: PageInput::Go(_), .. }, Err(Fault { kind: FaultKind::NotFound, .. })) => {}
            (Change { change, .. }, Err(fault)) if change.source.is_some() => {
                let key = self.keymap.key(Pane::Tasks, "edit");
                self.tell(Tone::Bad, t!("tasks-edit-kept", error = fault.located(), key));
            }
            (KeepLogin { .. }, Err(doubt)) if doubt.kind == FaultKind::Approval => self.confirm_login(command, &doubt),
            (_, Err(fault)) => self.complain(&fault),
            (Conversations | Remarks { .. }, Ok(reply)) => self.conversations_reply(&command, reply),
            (Inbox { .. } | Questions | Answer { .. }, Ok(reply)) => self.inbox_reply(&command, reply),
            (Run { .. } | Runs { task: None, .. } | Log { .. } | FindRun { .. }, Ok(reply)) => {
                self.runs_reply(&command, reply)
            }
            (
                Tasks
                | Task { .. }
                | Show { .. }
                | Points { .. }
                | Changes { .. }
                | Change { .. }
                | Approve { .. }
                | Trash { .. }
                | Restore { .. },
                Ok(reply),
            )
            | (Versions { .. } | RollBack { .. } | State { .. } | ResetState { .. }, Ok(reply))
            | (Import { .. } | Export { .. } | Runs { .. }, Ok(reply)) => self.tasks_reply(&command, reply),
            (_, Ok(reply)) => self.settings_reply(&command, reply),
        }
    }
}
