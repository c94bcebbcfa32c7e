//! Settings: all that the config file holds, the vault's contents, and the record of spend and contacts.

mod forms;
mod rows;

use ratatui::{
    Frame,
    layout::{Constraint, Rect},
    style::Style,
    widgets::Row as TableRow,
};

use self::rows::{Item, Row};
use super::{
    app::{App, Pane, Tone},
    commands::Action,
    dialog::{Choice, Dialog, Passage, Submit},
    list::{self, Cursor},
    theme::Theme,
    widgets::{self, cell},
};
use crate::{
    config::Config,
    domain::{BrowserView, Channel, Contact, FaultKind, Lesson, RemoteClient, SiteRule, Tool, Usage, text},
    protocol::{
        AuthorizationOrder, ChannelView, Command, LoginView, NotionView, RemoteView, Reply, SecretView, ServerView,
        SettingsView,
    },
};

#[derive(Default)]
pub struct Settings {
    view: SettingsView,
    channels: Vec<ChannelView>,
    secrets: Vec<SecretView>,
    logins: Vec<LoginView>,
    usage: Vec<Usage>,
    contacts: Vec<Contact>,
    tools: Vec<Tool>,
    sites: Vec<SiteRule>,
    lessons: Vec<Lesson>,
    notion: NotionView,
    servers: Vec<ServerView>,
    remote: RemoteView,
    browsers: Vec<BrowserView>,
    rows: Vec<Row>,
    pub filter: String,
    cursor: Cursor,
}

fn set(key: &str, value: Option<String>) -> Command {
    Command::Configure { changes: vec![(key.into(), value)] }
}

impl Settings {
    fn shown(&self) -> Vec<&Row> {
        let is_section = self.rows.iter().any(|row| row.section == self.filter);
        let fits = |row: &&Row| {
            if is_section {
                return row.section == self.filter;
            }
            // Many labels are keys of the config, so words of another language are found in the explanation.
            let about = if self.filter.is_ascii() { "" } else { &row.about };
            self.filter.is_empty()
                || list::matches(&self.filter, &format!("{} {} {} {about}", row.section, row.label, row.value))
        };
        self.rows.iter().filter(fits).collect()
    }

    fn selected(&self) -> Option<&Row> {
        let shown = self.shown();
        shown.get(self.cursor.at).or(shown.last()).copied()
    }

    pub fn visitors(&self) -> usize {
        self.remote.visitors.len()
    }

    pub fn copyable(&self) -> Option<(&'static str, String)> {
        self.selected().filter(|row| !row.value.is_empty()).map(|row| (t!("copy-value"), row.value.clone()))
    }

    pub fn offers(&self, action: Action) -> bool {
        let Some(Row { item, value, model, .. }) = self.selected() else { return action == Action::Back };
        match (action, item) {
            (Action::Open, Item::RemoteClient(visitor)) => visitor.has_page,
            (Action::Open, _) => !matches!(
                item,
                Item::Token(_)
                    | Item::Browser(_)
                    | Item::Fact
                    | Item::Secret(_)
                    | Item::Channel(_)
                    | Item::Server { can_sign_in: false, .. }
                    | Item::Package(_)
                    | Item::Site(_)
            ),
            (Action::Delete, Item::Channel(name)) => !Channel::BUILT_IN.contains(&name.as_str()),
            (Action::Delete, _) => *item != Item::Fact && !value.is_empty(),
            (Action::Test, Item::Notion) => !value.is_empty(),
            (Action::Test, _) => {
                model.is_some() || matches!(item, Item::Channel(_) | Item::Server { .. } | Item::Browser(_))
            }
            (Action::ListModels, _) => model.is_some(),
            _ => true,
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, theme: &Theme) {
        let (mut cursor, shown) = (self.cursor, self.shown());
        if shown.is_empty() && !self.rows.is_empty() {
            return widgets::vacant(frame, area, t!("settings-no-setting-fits"));
        }
        let mut last_section = None;
        let row = |at: usize| {
            let Row { section, label, value, about, .. } = shown[at];
            let section = if last_section.replace(section) == Some(section) { "" } else { section };
            let value = if value.is_empty() { cell(about, theme.muted) } else { cell(value, theme.string) };
            TableRow::new([cell(section, theme.heading), cell(label, Style::new()), value])
        };
        let columns = [
            ("", Constraint::Length(if area.width < 100 { 9 } else { 18 })),
            ("", Constraint::Length(22)),
            ("", Constraint::Fill(1)),
        ];
        cursor.draw(frame, Rect { y: area.y + 1, height: area.height - 1, ..area }, theme, &columns, shown.len(), row);
        self.cursor = cursor;
    }
}

impl App {
    pub(super) fn load_settings(&mut self) {
        for command in [
            Command::Settings,
            Command::Channels,
            Command::Secrets,
            Command::Logins,
            Command::Usage,
            Command::Network,
            Command::Servers { probing: false },
            Command::Tools,
            Command::Sites,
            Command::Notion,
            Command::Remote,
            Command::Browsers { probing: false },
            Command::Lessons { query: String::new() },
        ] {
            self.request(command);
        }
    }

    pub(super) fn settings_action(&mut self, action: Action) {
        let Some(row) = self.settings.selected() else { return };
        let (label, model) = (row.label.clone(), row.model.clone());
        let removal = |command: Command| {
            Some(Dialog::confirm(&t!("settings-remove-from-vault", label), Vec::new(), command.into()))
        };
        match (action, row.item.clone()) {
            (Action::Test, item) => {
                self.tell(Tone::Plain, t!("settings-trying").into());
                self.request(match item {
                    Item::Channel(name) => Command::TestChannel { name },
                    Item::Server { .. } => Command::Servers { probing: true },
                    Item::Notion => Command::SyncNotion,
                    Item::Browser(_) => Command::Browsers { probing: true },
                    _ => Command::TestModel { model },
                });
            }
            (Action::ListModels, _) => self.request(Command::ListModels { model }),
            (Action::Open, Item::Theme) => self.dialog = Some(self.theme_menu()),
            (Action::Open, Item::OneOf(key, words)) => {
                let choice = |word: &String| {
                    let language = (key == "language").then(|| crate::language::Language::of_locale(word).own_name());
                    Choice::new(
                        [word, language.unwrap_or_default(), if *word == row.value { t!("dialog-in-use") } else { "" }],
                        set(&key, Some(word.clone())).into(),
                    )
                };
                let default = Choice::new([t!("settings-default"), &row.about, ""], set(&key, None).into());
                self.dialog = Some(Dialog::menu(&key, words.iter().map(choice).chain([default]).collect()));
            }
            (Action::Open, Item::RemoteClient(visitor)) => {
                self.watch_page(t!("settings-relay", token = visitor.token), visitor.id)
            }
            (Action::Delete, Item::RemoteClient(visitor)) => self.request(Command::CutOff { visitor: visitor.id }),
            (Action::Delete, Item::Token(name)) => {
                self.dialog = Some(Dialog::confirm(
                    &t!("settings-revoke-token", name),
                    Vec::new(),
                    Command::RemoveToken { name }.into(),
                ));
            }
            (Action::Delete, Item::Browser(name)) => {
                self.dialog = Some(Dialog::confirm(
                    &t!("settings-stop-using", name),
                    Vec::new(),
                    set(&Config::browser_key(&name), None).into(),
                ));
            }
            (Action::Open, Item::Server { name, .. }) => {
                self.request(Command::Authorize(AuthorizationOrder::for_server(name)))
            }
            (Action::Open, Item::ChatGptSignIn(model)) => {
                self.request(Command::Authorize(AuthorizationOrder::ChatGpt { model }))
            }
            (Action::Open, Item::NewLogin) => self.dialog = Some(Dialog::Form(forms::login())),
            (Action::Open, Item::Login(name)) => {
                let url = self.settings.logins.iter().find(|login| login.name == name).map(|login| login.url.clone());
                url.into_iter().for_each(|url| self.sign_in(name.clone(), url));
            }
            (Action::Open, _) => self.dialog = forms::of(row, &self.settings.view.text).map(Dialog::Form),
            (Action::Delete, Item::Key(key) | Item::OneOf(key, _)) => self.request(set(&key, None)),
            (Action::Delete, Item::Theme) => self.request(set("ui.theme", None)),
            (Action::Delete, Item::ModelKey(model) | Item::ChatGptSignIn(model)) => {
                self.dialog = removal(Command::SetKey { model, key: None })
            }
            (Action::Delete, Item::Channel(name)) => self.dialog = removal(Command::RemoveChannel { name }),
            (Action::Delete, Item::Notion) => self.dialog = removal(Command::ConnectNotion(None)),
            (Action::Delete, Item::Site(host)) => self.request(Command::ForgetSite { host }),
            (Action::Delete, Item::Lesson(lesson)) => {
                let about = vec![Passage::Text(lesson.teaching.text)];
                self.dialog = Some(Dialog::confirm(
                    t!("settings-forget-lesson"),
                    about,
                    Command::RemoveLesson { id: lesson.id }.into(),
                ));
            }
            (Action::Delete, Item::Server { name, .. }) => self.dialog = removal(Command::RemoveServer { name }),
            (Action::Delete, Item::Package(name)) => {
                self.dialog = Some(Dialog::confirm(
                    &t!("settings-remove-package", name),
                    Vec::new(),
                    Command::RemoveTool { name }.into(),
                ));
            }
            (Action::Delete, Item::Secret(name)) => self.dialog = removal(Command::RemoveSecret { name }),
            (Action::Delete, Item::Login(name)) => self.dialog = removal(Command::RemoveLogin { name }),
            _ => {
                let count = self.settings.shown().len();
                self.settings.cursor.step(action, count);
            }
        }
    }

    pub(super) fn settings_reply(&mut self, command: &Command, reply: Reply) {
        match reply {
            Reply::Settings(view) => {
                self.adopt_config(Config::parse(&view.text).map_err(|why| FaultKind::Config.because(why)));
                self.settings.view = *view;
            }
            Reply::Channels(channels) => self.settings.channels = channels,
            Reply::Secrets(secrets) => self.settings.secrets = secrets,
            Reply::Logins(logins) => self.settings.logins = logins,
            Reply::Tools(tools) => self.settings.tools = tools,
            Reply::Servers(servers) if *command == (Command::Servers { probing: true }) => {
                let states = servers.iter().map(|server| Passage::Text(format!("{}: {}", server.name, server.state())));
                (self.toast, self.dialog) = (None, Some(Dialog::text(t!("settings-mcp-servers"), states.collect())));
            }
            Reply::Servers(servers) => self.settings.servers = servers,
            Reply::Remote(remote) => self.settings.remote = remote,
            Reply::NewToken(new) => {
                let words = t!("settings-not-shown-again", token = new.token.expose());
                self.dialog = Some(Dialog::text(&t!("settings-token", name = new.name), vec![Passage::Text(words)]));
            }
            Reply::Browsers(browsers) => {
                self.toast.take_if(|_| *command == Command::Browsers { probing: true });
                self.settings.browsers = browsers;
            }
            Reply::Sites(sites) => self.settings.sites = sites,
            Reply::Lessons(lessons) => self.settings.lessons = lessons,
            Reply::Notion(notion) => {
                self.toast.take_if(|_| *command == Command::SyncNotion);
                self.settings.notion = *notion;
            }
            Reply::Usage(usage) => self.settings.usage = usage,
            Reply::Network(contacts) => self.settings.contacts = contacts,
            Reply::Text(verdict) => self.tell(Tone::Good, verdict),
            Reply::ModelReport(report) => {
                let passages = [report.in_words()].into_iter().chain(report.shortfall()).map(Passage::Text);
                (self.dialog, self.toast) = (Some(Dialog::text(t!("settings-models-test"), passages.collect())), None);
            }
            Reply::Texts(names) if let Command::ListModels { model: Some(model) } = command => {
                let key = format!("models.{}.model", rows::quoted(model.as_str()));
                let choice = |name: &String| Choice::new([name, "", ""], set(&key, Some(name.clone())).into());
                self.dialog = Some(Dialog::menu(t!("settings-providers-models"), names.iter().map(choice).collect()));
            }
            Reply::Login(login) if !matches!(command, Command::ApproveLogin { .. }) => self.on_login(*login),
            _ => {}
        }
        if self.pane != Pane::Settings {
            return;
        }
        self.lay_out_settings();
        if matches!(command, Command::Configure { .. }) {
            [Command::Remote, Command::Browsers { probing: false }]
                .into_iter()
                .for_each(|command| self.request(command));
        }
        use Command::*;
        if matches!(
            command,
            SetSecret { .. }
                | RemoveSecret { .. }
                | ImportLogin { .. }
                | RemoveLogin { .. }
                | TestModel { .. }
                | AddChannel { .. }
                | RemoveChannel { .. }
                | RemoveServer { .. }
                | RemoveTool { .. }
                | ForgetSite { .. }
                | PutLesson { .. }
                | RemoveLesson { .. }
                | AddToken(_)
                | RemoveToken { .. }
                | SyncNotion
                | ConnectNotion(_)
        ) {
            self.load_settings();
        }
    }

    pub(super) fn on_visitors(&mut self, visitors: Vec<RemoteClient>) {
        self.settings.remote.visitors = visitors;
        self.lay_out_settings();
    }

    /// Its rows say how long ago things were, so they also change with time.
    pub(super) fn lay_out_settings(&mut self) {
        if self.pane == Pane::Settings {
            self.settings.rows = self.settings.lay_out(self.now);
        }
    }

    fn on_login(&mut self, LoginView { name, cookies, proposed, .. }: LoginView) {
        let stalled = self.tasks.stalled_by(&name);
        let words = match stalled[..] {
            [] => t!("settings-saved-login-with", name, count = cookies),
            _ => t!("settings-renewed-login", name),
        };
        if self.page.is_signing_in() {
            self.finish_page(words)
        } else {
            self.tell(Tone::Good, words)
        }
        if !proposed.flags().is_empty() {
            let question = t!("settings-signing-in-went", grant = proposed.flags().join(" "), name);
            self.dialog = Some(Dialog::confirm(
                &question,
                Vec::new(),
                Submit::from(Command::ApproveLogin { name, grants: proposed }),
            ));
        } else if !stalled.is_empty() {
            let runs = stalled
                .iter()
                .map(|task| Command::Run { task: task.to_string(), inputs: Default::default() })
                .collect();
            self.dialog = Some(Dialog::confirm(
                &t!("settings-run-again-now", tasks = text::localized_list(&stalled)),
                Vec::new(),
                Submit::Send(runs),
            ));
        }
    }
}
