//! The rows of Settings: every key of the config file, and what is in the vault and on the record.

use jiff::Timestamp;
use toml_edit::{DocumentMut, Item as Toml, Key};

use super::Settings;
use crate::{
    config::Config,
    domain::{Host, Lesson, Limits, ModelConfig, Name, RemoteClient, ToolSource, Usage, text},
    tui::commands::COMMANDS,
};

#[derive(Clone, PartialEq)]
pub enum Item {
    /// A dotted key of the config file.
    Key(String),
    /// One that takes one of a few words.
    OneOf(String, Vec<String>),
    Theme,
    ModelKey(Name),
    Server(Name),
    Package(String),
    Site(Host),
    Lesson(Box<Lesson>),
    Notion,
    Token(Name),
    RemoteClient(RemoteClient),
    Browser(Name),
    NewToken,
    NewBrowser,
    NewLesson,
    NewServer,
    NewPackage,
    Channel(Name),
    Secret(Name),
    Login(Name),
    NewModel,
    NewPrice,
    NewTag,
    NewChannel,
    NewChannelByKind,
    NewSecret,
    NewLogin,
    Fact,
}

pub struct Row {
    pub section: String,
    pub item: Item,
    pub label: String,
    /// Empty if it is not set.
    pub value: String,
    /// What it is for, or what holds while it is not set.
    pub about: String,
    /// The model that it belongs to.
    pub model: Option<Name>,
}

const SWITCH: &[&str] = &["true", "false"];
const PROVIDERS: &[&str] = &["openai", "anthropic", "gemini", "openrouter", "ollama", "compatible", "chatgpt"];

/// A section, a key, what it is for, and the words that it takes if they are few.
#[rustfmt::skip]
const PLAIN_KEYS: &[(&str, &str, &str, &[&str])] = &[
    ("Alerts", "desktop", "popups; true", SWITCH),
    ("Alerts", "alerts.quiet_hours", "such as 22:00-07:00", &[]),
    ("Alerts", "alerts.zone", "of the quiet hours; this machine's", &[]),
    ("Alerts", "alerts.per_hour", "for each task; 10", &[]),
    ("Alerts", "alerts.heartbeat", "an address that is told that errand is alive", &[]),
    ("Alerts", "alerts.heartbeat_minutes", "5", &[]),
    ("Agent", "agent.mode", "auto, which asks before it shares a job", &["single", "auto", "swarm"]),
    ("Agent", "agent.all_sites", "open any public site without asking; false", SWITCH),
    ("Agent", "agent.memory", "learn from jobs; true", SWITCH),
    ("Look", "ui.theme", "terminal", &[]),
    ("Look", "ui.pictures", "auto", &["auto", "kitty", "iterm2", "sixel", "blocks"]),
    ("System", "browser", "the path of a Chromium; one is found", &[]),
    ("System", "vault_key", "for a new vault; keyring", &["keyring", "file"]),
    ("Voice", "voice.whisper_model", "a model file of whisper.cpp", &[]),
    ("Voice", "voice.whisper", "its command; whisper-cli", &[]),
    ("Voice", "voice.endpoint", "or an address like OpenAI's /v1/audio/transcriptions", &[]),
    ("Voice", "voice.model", "the endpoint's; whisper-1", &[]),
    ("Voice", "voice.language", "such as en; it is guessed", &[]),
    ("Voice", "voice.recorder", "writes a WAV to {file}; arecord, rec or pw-record", &[]),
    ("Spend", "spend.daily_usd", "no cap", &[]),
    ("Spend", "spend.daily_tokens", "no cap", &[]),
    ("Spend", "spend.task_usd", "no cap", &[]),
    ("Spend", "spend.task_tokens", "no cap", &[]),
    ("Spend", "spend.job_usd", "2", &[]),
    ("Spend", "spend.job_tokens", "2000000", &[]),
];

struct Sheet {
    document: DocumentMut,
    rows: Vec<Row>,
    model: Option<Name>,
}

impl Sheet {
    fn find(&self, dotted: &str) -> Option<&Toml> {
        Key::parse(dotted).ok()?.iter().try_fold(self.document.as_item(), |item, key| item.get(key.get()))
    }

    fn names_under(&self, table: &str) -> Vec<String> {
        self.find(table)
            .and_then(Toml::as_table_like)
            .into_iter()
            .flat_map(|table| table.iter().map(|(name, _)| name.to_owned()))
            .collect()
    }

    fn add(&mut self, section: &str, item: Item, label: &str, value: String, about: &str) {
        self.rows.push(Row {
            section: section.into(),
            item,
            label: label.into(),
            value,
            about: about.into(),
            model: self.model.clone(),
        });
    }

    fn key(&mut self, section: &str, key: &str, label: &str, about: &str, words: &[&str]) {
        let spell = |value: &toml_edit::Value| {
            value.as_str().map_or_else(|| value.clone().decorated("", "").to_string(), str::to_owned)
        };
        let value = self.find(key).and_then(Toml::as_value).map(|value| match value.as_array() {
            Some(items) => items.iter().map(spell).collect::<Vec<_>>().join(", "),
            None => spell(value),
        });
        let item = match words {
            _ if key == "ui.theme" => Item::Theme,
            [] => Item::Key(key.into()),
            _ => Item::OneOf(key.into(), words.iter().map(|word| (*word).into()).collect()),
        };
        self.add(section, item, label, value.unwrap_or_default(), about);
    }
}

pub fn quoted(name: &str) -> String {
    Key::new(name).display_repr().into_owned()
}

impl Settings {
    pub(super) fn lay_out(&self, now: Timestamp) -> Vec<Row> {
        let mut sheet = Sheet { document: self.view.text.parse().unwrap_or_default(), rows: Vec::new(), model: None };
        self.add_models(&mut sheet);
        for channel in &self.channels {
            let value = format!("{} {} {}", channel.kind, channel.destination, channel.backlog());
            sheet.add("Channels", Item::Channel(channel.name.clone()), channel.name.as_str(), value, "");
        }
        sheet.add(
            "Channels",
            Item::NewChannel,
            "+ add a channel",
            String::new(),
            "paste a URL: Telegram, Matrix, ntfy…",
        );
        sheet.add("Channels", Item::NewChannelByKind, "+ add by kind", String::new(), "a webhook, mail or a command");
        let feed = self.remote.url.as_deref().map(crate::protocol::feed_address).unwrap_or_default();
        sheet.add("Channels", Item::Fact, "Atom feed", feed, "enable Remote, and make a token");
        for tag in sheet.names_under("tags") {
            let key = |field| format!("tags.{}.{field}", quoted(&tag));
            sheet.key("Tags", &key("channels"), &format!("#{tag} channels"), "all", &[]);
            sheet.key(
                "Tags",
                &key("priority"),
                &format!("#{tag} priority"),
                "normal",
                &["low", "normal", "high", "urgent"],
            );
        }
        sheet.add("Tags", Item::NewTag, "+ route a tag", String::new(), "");
        for secret in &self.secrets {
            sheet.add(
                "Secrets",
                Item::Secret(secret.name.clone()),
                secret.name.as_str(),
                format!("for {}", secret.site),
                "",
            );
        }
        sheet.add("Secrets", Item::NewSecret, "+ add a secret", String::new(), "");
        for login in &self.logins {
            sheet.add("Logins", Item::Login(login.name.clone()), login.name.as_str(), login.url.to_string(), "");
        }
        sheet.add("Logins", Item::NewLogin, "+ sign in to a site", String::new(), "");
        for (section, key, about, words) in PLAIN_KEYS {
            sheet.key(section, key, key.rsplit('.').next().unwrap_or(key), about, words);
        }
        for model in sheet.names_under("prices") {
            sheet.key(
                "Spend",
                &format!("prices.{}", quoted(&model)),
                &format!("price of {model}"),
                "dollars per million tokens, in and out",
                &[],
            );
        }
        sheet.add("Spend", Item::NewPrice, "+ price a model", String::new(), "");
        self.add_records(&mut sheet, now);
        for (name, default) in serde_json::json!(Limits::default()).as_object().into_iter().flatten() {
            sheet.key("Limits", &format!("limits.{name}"), name, &default.to_string(), &[]);
        }
        self.add_remote(&mut sheet, now);
        self.add_tools(&mut sheet);
        self.add_memory(&mut sheet, now);
        for entry in COMMANDS {
            sheet.key(
                "Keys",
                &format!("keys.{}", entry.name),
                entry.name,
                format!("{} ({})", entry.keys, entry.help).trim(),
                &[],
            );
        }
        sheet.add("File", Item::Fact, "config file", self.view.file.display().to_string(), "");
        sheet.rows
    }

    fn add_models(&self, sheet: &mut Sheet) {
        let mut names: Vec<Name> = self.view.models.iter().map(|model| model.name.clone()).collect();
        names.extend(names.is_empty().then(|| Name::from_words(Config::DEFAULT_MODEL)));
        for name in &names {
            let section = if name.as_str() == Config::DEFAULT_MODEL { "Model".into() } else { format!("Model {name}") };
            let (key, saved) = (
                |field| format!("models.{}.{field}", quoted(name.as_str())),
                self.view.models.iter().find(|model| model.name == *name),
            );
            sheet.model = Some(name.clone());
            sheet.key(&section, &key("model"), "model", &format!("such as {}", ModelConfig::EXAMPLES), &[]);
            let has_key = saved.is_some_and(|model| model.has_key);
            sheet.add(
                &section,
                Item::ModelKey(name.clone()),
                "key",
                if has_key { "saved, encrypted" } else { "" }.into(),
                "none",
            );
            sheet.key(&section, &key("base_url"), "address", "the provider's own", &[]);
            let guess = match saved.map(|model| model.config.known_provider()) {
                Some(Some(provider)) => format!("guessed: {provider}"),
                Some(None) => "unknown: choose one".into(),
                None => "guessed from the model".into(),
            };
            sheet.key(&section, &key("provider"), "provider", &guess, PROVIDERS);
            sheet.key(&section, &key("images"), "images", "screenshots go to hosted providers", SWITCH);
            if sheet.find(&key("token_url")).is_some()
                || saved.is_some_and(|model| model.config.provider() == crate::domain::Provider::ChatGpt)
            {
                sheet.key(&section, &key("token_url"), "token address", "OpenAI's", &[]);
                sheet.key(&section, &key("codex_version"), "Codex version", "the latest that errand knows", &[]);
            }
        }
        sheet.model = None;
        sheet.add("Roles", Item::NewModel, "+ add a model", String::new(), "");
        let choices: Vec<&str> = names.iter().map(Name::as_str).collect();
        for role in ["write", "data_flow_review", "capability_review", "mend", "answer", "agent", "learn", "judge"] {
            sheet.key("Roles", &format!("roles.{role}"), role, "the default model", &choices);
        }
        if let Some(model) = &self.view.model_from_environment {
            sheet.add("Roles", Item::Fact, "ERRAND_MODEL", format!("{model}, which goes first"), "");
        }
    }

    fn add_remote(&self, sheet: &mut Sheet, now: Timestamp) {
        for visitor in &self.remote.visitors {
            sheet.add("Remote", Item::RemoteClient(visitor.clone()), visitor.token.as_str(), visitor.in_words(now), "");
        }
        sheet.key("Remote", "remote.enabled", "enabled", "the HTTP API; false", SWITCH);
        for (key, about) in [
            ("address", "127.0.0.1"),
            ("port", "19988"),
            ("names", "host names besides localhost"),
            ("idle_seconds", "1800"),
        ] {
            sheet.key("Remote", &format!("remote.{key}"), key, about, &[]);
        }
        for token in &self.remote.tokens {
            sheet.add(
                "Remote",
                Item::Token(token.name.clone()),
                &format!("token {}", token.name),
                token.in_words(now),
                "",
            );
        }
        sheet.add("Remote", Item::NewToken, "+ make a token", String::new(), "");
        for browser in &self.browsers {
            sheet.add("Browsers", Item::Browser(browser.name.clone()), browser.name.as_str(), browser.in_words(), "");
        }
        sheet.add("Browsers", Item::NewBrowser, "+ add a browser", String::new(), "on another machine");
    }

    fn add_memory(&self, sheet: &mut Sheet, now: Timestamp) {
        for rule in &self.sites {
            sheet.add("Sites", Item::Site(rule.host.clone()), &rule.host.to_string(), rule.in_words(), "");
        }
        let notion = self.notion.parent.as_ref().map(|_| self.notion.in_words(now));
        sheet.add("Memory", Item::Notion, "Notion", notion.unwrap_or_default(), "not connected");
        sheet.add("Memory", Item::NewLesson, "+ teach a lesson", String::new(), "");
        for lesson in &self.lessons {
            let [_, level, subject, strength, text] = lesson.cells(now);
            sheet.add(
                "Memory",
                Item::Lesson(Box::new(lesson.clone())),
                &subject,
                format!("{text} ({level}, {strength})"),
                "",
            );
        }
    }

    fn add_tools(&self, sheet: &mut Sheet) {
        for server in &self.servers {
            sheet.add("MCP", Item::Server(server.name.clone()), server.name.as_str(), server.place.clone(), "");
        }
        sheet.add("MCP", Item::NewServer, "+ add a server", String::new(), "");
        for tool in &self.tools {
            if let ToolSource::Package { version, may } = &tool.source {
                sheet.add(
                    "Packages",
                    Item::Package(tool.name.clone()),
                    &tool.name,
                    format!("{version}; may {may}"),
                    "",
                );
            }
        }
        sheet.add("Packages", Item::NewPackage, "+ install a package", String::new(), "");
        for tool in &self.tools {
            let about = format!("{} ({})", tool.permission, tool.about);
            sheet.key("Tools", &format!("tools.{}", tool.name), &tool.name, &about, &["always", "ask", "never"]);
        }
    }

    fn add_records(&self, sheet: &mut Sheet, now: Timestamp) {
        sheet.add("Spent", Item::Fact, "total", Usage::total_in_words(&self.usage), "no model has been called");
        for sum in &self.usage {
            let spent = format!("{}, {} tokens, {}, {}", sum.cost_in_words(), sum.tokens(), sum.purpose, sum.model);
            sheet.add(
                "Spent",
                Item::Fact,
                &format!("{} {}", sum.day.strftime("%m-%d"), text::list(&sum.task)),
                spent,
                "",
            );
        }
        for contact in &self.contacts {
            let label = format!("{} ×{}, {}", contact.kind, contact.count, text::relative(contact.last_at, now));
            sheet.add("Network", Item::Fact, &label, contact.target.clone(), "");
        }
    }
}
