//! Settings: the model, the browser, secrets and logins, what has been spent, and who has been contacted.

use jiff::Timestamp;
use ratatui::{
    Frame,
    layout::{Constraint, Rect},
    style::Style,
    widgets::{Row, Table, TableState},
};

use super::{
    app::{App, Tone},
    dialog::Dialog,
    form::Form,
    keys::Action,
    theme::Theme,
    widgets::{self, PAGE, cell},
};
use crate::{
    config::Config,
    domain::{Contact, Name, Provider, Usage, text},
    protocol::{Command, LoginView, ModelView, Reply, SecretView, SettingsView},
};

#[derive(Default)]
pub struct Settings {
    view: SettingsView,
    secrets: Vec<SecretView>,
    logins: Vec<LoginView>,
    usage: Vec<Usage>,
    contacts: Vec<Contact>,
    table: TableState,
}

/// What a row stands for.
#[derive(Clone, PartialEq)]
enum Item {
    Provider,
    /// A key of the config file, with an example.
    Text(String, &'static str),
    Key,
    Popups,
    NewSecret,
    Secret(Name),
    NewLogin,
    Login(Name),
    Fact,
}

struct Line {
    section: &'static str,
    item: Item,
    label: String,
    value: String,
}

impl Settings {
    /// The one that is edited here; others are shown.
    fn model(&self) -> Option<&ModelView> {
        self.view.models.iter().find(|model| model.name.as_str() == Config::DEFAULT_MODEL).or(self.view.models.first())
    }

    fn model_name(&self) -> Name {
        self.model().map_or_else(|| Name::from_words(Config::DEFAULT_MODEL), |model| model.name.clone())
    }

    fn model_key(&self, field: &str) -> String {
        format!("models.\"{}\".{field}", self.model_name())
    }

    fn lines(&self, now: Timestamp) -> Vec<Line> {
        let line = |section, item, label: &str, value: String| Line { section, item, label: label.into(), value };
        let (model, name) = (self.model(), self.model_name());
        let config = model.map(|model| model.config.clone()).unwrap_or_default();
        let text = |field, example| Item::Text(self.model_key(field), example);
        let mut lines = vec![
            line("Model", Item::Provider, "Provider", model.map(|_| config.provider().to_string()).unwrap_or_default()),
            line("Model", text("model", "Such as gpt-5-mini, claude-sonnet-5 or qwen3:8b."), "Model", config.model),
            line(
                "Model",
                text("base_url", "Such as http://localhost:8080/v1. Empty is the provider's own."),
                "Address",
                text::list(config.base_url),
            ),
            line(
                "Model",
                Item::Key,
                "Key",
                model.filter(|model| model.has_key).map(|_| "saved, encrypted".into()).unwrap_or_default(),
            ),
        ];
        let others = self.view.models.iter().filter(|other| other.name != name);
        lines.extend(others.map(|other| {
            line(
                "Model",
                Item::Fact,
                other.name.as_str(),
                format!("{} through {}", other.config.model, other.config.provider()),
            )
        }));
        lines.extend(
            self.view
                .roles
                .iter()
                .map(|(role, name)| line("Model", Item::Fact, &role.to_string(), format!("uses {name}"))),
        );
        lines.extend(
            self.view
                .model_from_environment
                .iter()
                .map(|model| line("Model", Item::Fact, "ERRAND_MODEL", format!("{model}, which goes first"))),
        );
        let browser = self.view.browser.as_ref().map(|path| path.display().to_string()).unwrap_or_default();
        lines.push(line(
            "System",
            Item::Text("browser".into(), "The path of a Chromium. Empty finds one."),
            "Browser",
            browser,
        ));
        lines.push(line("System", Item::Popups, "Desktop popups", if self.view.desktop { "on" } else { "off" }.into()));
        lines.push(line("System", Item::Fact, "Config file", self.view.file.display().to_string()));
        lines.extend(self.secrets.iter().map(|secret| {
            line("Secrets", Item::Secret(secret.name.clone()), secret.name.as_str(), format!("for {}", secret.site))
        }));
        lines.push(line("Secrets", Item::NewSecret, "+ add a secret", " ".into()));
        lines.extend(
            self.logins.iter().map(|login| {
                line("Logins", Item::Login(login.name.clone()), login.name.as_str(), login.url.to_string())
            }),
        );
        lines.push(line("Logins", Item::NewLogin, "+ sign in to a site", " ".into()));
        lines.push(line(
            "Spend",
            Item::Fact,
            "Total",
            if self.usage.is_empty() { "no model has been called".into() } else { Usage::total_in_words(&self.usage) },
        ));
        lines.extend(self.usage.iter().map(|sum| {
            let spent = format!("{}, {} tokens, {}, {}", sum.cost_in_words(), sum.tokens(), sum.purpose, sum.model);
            line("Spend", Item::Fact, &format!("{} {}", sum.day.strftime("%m-%d"), text::list(&sum.task)), spent)
        }));
        lines.extend(self.contacts.iter().map(|contact| {
            line(
                "Network",
                Item::Fact,
                &format!("{} ×{}, {}", contact.kind, contact.count, text::relative(contact.last_at, now)),
                contact.target.clone(),
            )
        }));
        lines
    }

    fn selected(&self) -> Option<Line> {
        self.lines(Timestamp::UNIX_EPOCH).into_iter().nth(self.table.selected().unwrap_or(0))
    }

    pub fn offers(&self, action: Action) -> bool {
        let item = self.selected().map_or(Item::Fact, |line| line.item);
        match action {
            Action::Open => !matches!(item, Item::Fact | Item::Secret(_) | Item::Login(_)),
            Action::Delete => matches!(item, Item::Key | Item::Secret(_) | Item::Login(_)),
            _ => true,
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, theme: &Theme, now: Timestamp) {
        let mut last_section = "";
        let rows = self.lines(now).into_iter().map(|line| {
            let starts_section = std::mem::replace(&mut last_section, line.section) != line.section;
            let value =
                if line.value.is_empty() { cell("not set", theme.muted) } else { cell(&line.value, Style::new()) };
            Row::new([
                cell(if starts_section { line.section } else { "" }, theme.heading),
                cell(&line.label, Style::new()),
                value,
            ])
            .top_margin(starts_section.into())
        });
        let table = Table::new(rows, [Constraint::Length(8), Constraint::Length(22), Constraint::Fill(1)]);
        self.table.select(self.table.selected().or(Some(0)));
        frame.render_stateful_widget(
            table.row_highlight_style(theme.selected).highlight_symbol("> "),
            area,
            &mut self.table,
        );
    }
}

impl App {
    pub(super) fn load_settings(&mut self) {
        [Command::Settings, Command::Secrets, Command::Logins, Command::Usage, Command::Network]
            .into_iter()
            .for_each(|command| self.request(command));
    }

    pub(super) fn settings_action(&mut self, action: Action) {
        let Some(Line { item, label, value, .. }) = self.settings.selected() else { return };
        let (model, count) = (self.settings.model_name(), self.settings.lines(self.now).len());
        let set = |key: String, value: String| Command::Configure { changes: vec![(key, Some(value))] };
        match (action, item) {
            (Action::Test, _) => {
                self.tell(Tone::Plain, "Asking the model…".into());
                self.request(Command::TestModel { model: None });
            }
            (Action::ListModels, _) => self.request(Command::ListModels { model: None }),
            (Action::Open, Item::Provider) => {
                let at = Provider::ALL.iter().position(|provider| provider.to_string() == value);
                let next = Provider::ALL[at.map_or(0, |at| (at + 1) % Provider::ALL.len())];
                self.request(set(self.settings.model_key("provider"), next.to_string()));
            }
            (Action::Open, Item::Popups) => {
                self.request(set("desktop".into(), (!self.settings.view.desktop).to_string()))
            }
            (Action::Open, Item::Text(key, example)) => {
                self.dialog = Some(Dialog::Form(Form::setting(&label, key, &value, example)))
            }
            (Action::Open, Item::Key) => self.dialog = Some(Dialog::Form(Form::key(model))),
            (Action::Open, Item::NewSecret) => self.dialog = Some(Dialog::Form(Form::secret())),
            (Action::Open, Item::NewLogin) => self.dialog = Some(Dialog::Form(Form::sign_in())),
            (Action::Delete, item) => {
                let command = match item {
                    Item::Secret(name) => Command::RemoveSecret { name },
                    Item::Login(name) => Command::RemoveLogin { name },
                    _ => Command::SetKey { model, key: None },
                };
                self.dialog = Some(Dialog::confirm(format!("Remove {label} from the vault?"), command));
            }
            (Action::PageUp, _) => {
                (0..PAGE).for_each(|_| widgets::move_selection(&mut self.settings.table, Action::Up, count))
            }
            (Action::PageDown, _) => {
                (0..PAGE).for_each(|_| widgets::move_selection(&mut self.settings.table, Action::Down, count))
            }
            _ => widgets::move_selection(&mut self.settings.table, action, count),
        }
    }

    pub(super) fn settings_reply(&mut self, command: &Command, reply: Reply) {
        match reply {
            Reply::Settings(view) => self.settings.view = *view,
            Reply::Secrets(secrets) => self.settings.secrets = secrets,
            Reply::Logins(logins) => self.settings.logins = logins,
            Reply::Usage(usage) => self.settings.usage = usage,
            Reply::Network(contacts) => self.settings.contacts = contacts,
            Reply::Text(verdict) => self.tell(Tone::Good, verdict),
            Reply::Texts(names) => self.dialog = Some(Dialog::text("The provider's models", names.join("\n"))),
            Reply::Login(login) => {
                let flags = login.proposed.flags().join(" ");
                if !flags.is_empty() {
                    let question = format!(
                        "Signing in went through: {flags}\nGrant these together with the login {}?",
                        login.name
                    );
                    self.dialog = Some(Dialog::confirm(
                        question,
                        Command::ApproveLogin { name: login.name, grants: login.proposed },
                    ));
                }
            }
            _ => {}
        }
        use Command::*;
        if matches!(
            command,
            SetSecret { .. } | RemoveSecret { .. } | SignIn { .. } | RemoveLogin { .. } | TestModel { .. }
        ) {
            self.load_settings();
        }
    }
}
