//! The rows of Settings: every key of the config file, and what is in the vault and on the record.

use jiff::Timestamp;
use toml_edit::{DocumentMut, Item as Toml, Key};

use super::Settings;
use crate::{
    config::Config,
    domain::{Host, Lesson, Limits, ModelConfig, Name, Provider, RemoteClient, ToolSource, Usage, text},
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
    ChatGptSignIn(Name),
    Server {
        name: Name,
        can_sign_in: bool,
    },
    Package(String),
    Site(Host),
    Lesson(Box<Lesson>),
    Notion,
    NotionSignIn,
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
fn plain_keys() -> Vec<(&'static str, &'static str, &'static str, &'static [&'static str])> { vec![
    (t!("section-alerts"), "desktop", t!("row-popups-true"), SWITCH),
    (t!("section-alerts"), "alerts.quiet_hours", t!("row-such-as-22"), &[]),
    (t!("section-alerts"), "alerts.zone", t!("row-quiet-hours-machines"), &[]),
    (t!("section-alerts"), "alerts.per_hour", t!("row-for-each-task"), &[]),
    (t!("section-alerts"), "alerts.heartbeat", t!("row-address-told-errand"), &[]),
    (t!("section-alerts"), "alerts.heartbeat_minutes", "5", &[]),
    (t!("section-agent"), "agent.mode", t!("row-auto-which-asks"), &["single", "auto", "swarm"]),
    (t!("section-agent"), "agent.all_sites", t!("row-open-any-public"), SWITCH),
    (t!("section-agent"), "agent.memory", t!("row-learn-from-jobs"), SWITCH),
    (t!("section-look"), "language", t!("row-ui-alerts-as"), &["en", "zh-CN"]),
    (t!("section-look"), "ui.theme", "terminal", &[]),
    (t!("section-look"), "ui.pictures", "auto", &["auto", "kitty", "iterm2", "sixel", "blocks"]),
    (t!("section-system"), "browser", t!("row-path-chromium-one"), &[]),
    (t!("section-system"), "vault_key", t!("row-for-new-vault"), &["keyring", "file"]),
    (t!("section-voice"), "voice.whisper_model", t!("row-model-file-whisper"), &[]),
    (t!("section-voice"), "voice.whisper", t!("row-command-whisper-cli"), &[]),
    (t!("section-voice"), "voice.endpoint", t!("row-address-like-openais"), &[]),
    (t!("section-voice"), "voice.model", t!("row-endpoints-whisper-1"), &[]),
    (t!("section-voice"), "voice.language", t!("row-such-as-en"), &[]),
    (t!("section-voice"), "voice.recorder", t!("row-writes-wav-file"), &[]),
    (t!("section-spend"), "spend.daily_usd", t!("row-no-cap"), &[]),
    (t!("section-spend"), "spend.daily_tokens", t!("row-no-cap"), &[]),
    (t!("section-spend"), "spend.task_usd", t!("row-no-cap"), &[]),
    (t!("section-spend"), "spend.task_tokens", t!("row-no-cap"), &[]),
    (t!("section-spend"), "spend.job_usd", "2", &[]),
    (t!("section-spend"), "spend.job_tokens", "2000000", &[]),
]}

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
            let value = format!(
                "{} {} {}",
                crate::language::stored(&channel.kind),
                crate::language::stored(&channel.destination),
                channel.backlog()
            );
            sheet.add(t!("section-channels"), Item::Channel(channel.name.clone()), channel.name.as_str(), value, "");
        }
        sheet.add(
            t!("section-channels"),
            Item::NewChannel,
            t!("row-add-channel"),
            String::new(),
            t!("row-paste-url-telegram"),
        );
        sheet.add(
            t!("section-channels"),
            Item::NewChannelByKind,
            t!("row-add-by-kind"),
            String::new(),
            t!("row-webhook-mail-command"),
        );
        let feed = self.remote.url.as_deref().map(crate::protocol::feed_address).unwrap_or_default();
        sheet.add(t!("section-channels"), Item::Fact, t!("row-atom-feed"), feed, t!("row-enable-remote-make"));
        for tag in sheet.names_under("tags") {
            let key = |field| format!("tags.{}.{field}", quoted(&tag));
            sheet.key(t!("section-tags"), &key("channels"), &t!("row-channels", tag), t!("row-all"), &[]);
            sheet.key(
                t!("section-tags"),
                &key("priority"),
                &t!("row-priority", tag),
                "normal",
                &["low", "normal", "high", "urgent"],
            );
        }
        sheet.add(t!("section-tags"), Item::NewTag, t!("row-route-tag"), String::new(), "");
        for secret in &self.secrets {
            sheet.add(
                t!("section-secrets"),
                Item::Secret(secret.name.clone()),
                secret.name.as_str(),
                t!("row-for-site", site = secret.site),
                "",
            );
        }
        sheet.add(t!("section-secrets"), Item::NewSecret, t!("row-add-secret"), String::new(), "");
        for login in &self.logins {
            sheet.add(
                t!("section-logins"),
                Item::Login(login.name.clone()),
                login.name.as_str(),
                login.url.to_string(),
                "",
            );
        }
        sheet.add(t!("section-logins"), Item::NewLogin, t!("row-sign-in-site"), String::new(), "");
        for (section, key, about, words) in plain_keys() {
            sheet.key(section, key, key.rsplit('.').next().unwrap_or(key), about, words);
        }
        for model in sheet.names_under("prices") {
            sheet.key(
                t!("section-spend"),
                &format!("prices.{}", quoted(&model)),
                &t!("row-price", model),
                t!("row-dollars-per-million"),
                &[],
            );
        }
        sheet.add(t!("section-spend"), Item::NewPrice, t!("row-price-model"), String::new(), "");
        self.add_records(&mut sheet, now);
        for (name, default) in serde_json::json!(Limits::default()).as_object().into_iter().flatten() {
            sheet.key(t!("section-limits"), &format!("limits.{name}"), name, &default.to_string(), &[]);
        }
        self.add_remote(&mut sheet, now);
        self.add_tools(&mut sheet);
        self.add_memory(&mut sheet, now);
        for entry in COMMANDS {
            sheet.key(
                t!("section-keys"),
                &format!("keys.{}", entry.name),
                entry.name,
                format!("{} ({})", entry.keys, entry.help()).trim(),
                &[],
            );
        }
        sheet.add(t!("section-file"), Item::Fact, t!("row-config-file"), self.view.file.display().to_string(), "");
        sheet.rows
    }

    fn add_models(&self, sheet: &mut Sheet) {
        let mut names: Vec<Name> = self.view.models.iter().map(|model| model.name.clone()).collect();
        names.extend(names.is_empty().then(|| Name::from_words(Config::DEFAULT_MODEL)));
        for name in &names {
            let section = if name.as_str() == Config::DEFAULT_MODEL {
                t!("section-model").into()
            } else {
                t!("section-named-model", name)
            };
            let (key, saved) = (
                |field| format!("models.{}.{field}", quoted(name.as_str())),
                self.view.models.iter().find(|model| model.name == *name),
            );
            sheet.model = Some(name.clone());
            sheet.key(
                &section,
                &key("model"),
                t!("row-model"),
                &t!("row-model-examples", example = ModelConfig::EXAMPLES.replace(" or ", t!("text-or"))),
                &[],
            );
            let has_key = saved.is_some_and(|model| model.has_key);
            let (item, label, about) = match saved.is_some_and(|model| model.config.provider() == Provider::ChatGpt) {
                true => (Item::ChatGptSignIn(name.clone()), t!("row-sign-in"), t!("row-enter-signs-in")),
                false => (Item::ModelKey(name.clone()), t!("row-key"), t!("row-none")),
            };
            sheet.add(&section, item, label, if has_key { t!("row-saved-encrypted") } else { "" }.into(), about);
            sheet.key(&section, &key("base_url"), t!("row-address"), t!("row-providers-own"), &[]);
            let guess = match saved.map(|model| model.config.known_provider()) {
                Some(Some(provider)) => t!("row-guessed", provider),
                Some(None) => t!("row-unknown-choose-one").into(),
                None => t!("row-guessed-from-model").into(),
            };
            sheet.key(&section, &key("provider"), t!("row-provider"), &guess, PROVIDERS);
            sheet.key(&section, &key("images"), t!("row-images"), t!("row-screenshots-go-hosted"), SWITCH);
            if sheet.find(&key("token_url")).is_some()
                || saved.is_some_and(|model| model.config.provider() == Provider::ChatGpt)
            {
                sheet.key(&section, &key("token_url"), t!("row-token-address"), t!("row-openais"), &[]);
                sheet.key(&section, &key("codex_version"), t!("row-codex-version"), t!("row-latest-errand-knows"), &[]);
            }
        }
        sheet.model = None;
        sheet.add(t!("section-roles"), Item::NewModel, t!("row-add-model"), String::new(), "");
        let choices: Vec<&str> = names.iter().map(Name::as_str).collect();
        for role in ["write", "data_flow_review", "capability_review", "mend", "answer", "agent", "learn", "judge"] {
            sheet.key(t!("section-roles"), &format!("roles.{role}"), role, t!("row-default-model"), &choices);
        }
        if let Some(model) = &self.view.model_from_environment {
            sheet.add(t!("section-roles"), Item::Fact, "ERRAND_MODEL", t!("row-which-goes-first", model), "");
        }
    }

    fn add_remote(&self, sheet: &mut Sheet, now: Timestamp) {
        for visitor in &self.remote.visitors {
            sheet.add(
                t!("section-remote"),
                Item::RemoteClient(visitor.clone()),
                visitor.token.as_str(),
                visitor.in_words(now),
                "",
            );
        }
        sheet.key(t!("section-remote"), "remote.enabled", "enabled", t!("row-http-api-false"), SWITCH);
        for (key, about) in [
            ("address", "127.0.0.1"),
            ("port", "19988"),
            ("names", t!("row-host-names-besides")),
            ("idle_seconds", "1800"),
        ] {
            sheet.key(t!("section-remote"), &format!("remote.{key}"), key, about, &[]);
        }
        for token in &self.remote.tokens {
            sheet.add(
                t!("section-remote"),
                Item::Token(token.name.clone()),
                &t!("row-token", name = token.name),
                token.in_words(now),
                "",
            );
        }
        sheet.add(t!("section-remote"), Item::NewToken, t!("row-make-token"), String::new(), "");
        for browser in &self.browsers {
            sheet.add(
                t!("section-browsers"),
                Item::Browser(browser.name.clone()),
                browser.name.as_str(),
                browser.in_words(),
                "",
            );
        }
        sheet.add(
            t!("section-browsers"),
            Item::NewBrowser,
            t!("row-add-browser"),
            String::new(),
            t!("row-on-another-machine"),
        );
    }

    fn add_memory(&self, sheet: &mut Sheet, now: Timestamp) {
        for rule in &self.sites {
            sheet.add(t!("section-sites"), Item::Site(rule.host.clone()), &rule.host.to_string(), rule.in_words(), "");
        }
        let notion = self.notion.parent.as_ref().map(|_| self.notion.in_words(now));
        sheet.add(t!("section-memory"), Item::Notion, "Notion", notion.unwrap_or_default(), t!("notion-not-connected"));
        sheet.add(
            t!("section-memory"),
            Item::NotionSignIn,
            t!("row-sign-in-notion"),
            String::new(),
            t!("row-by-oauth-in"),
        );
        sheet.add(t!("section-memory"), Item::NewLesson, t!("row-teach-lesson"), String::new(), "");
        for lesson in &self.lessons {
            let [_, level, subject, strength, text] = lesson.cells(now);
            sheet.add(
                t!("section-memory"),
                Item::Lesson(Box::new(lesson.clone())),
                &subject,
                format!("{text} ({level}, {strength})"),
                "",
            );
        }
    }

    fn add_tools(&self, sheet: &mut Sheet) {
        for server in &self.servers {
            let place = &server.place;
            let value = match server.is_signed_in {
                Some(true) => t!("row-signed-in", place),
                Some(false) => t!("row-can-sign-in", place),
                None => place.clone(),
            };
            let item = Item::Server { name: server.name.clone(), can_sign_in: server.is_signed_in.is_some() };
            sheet.add("MCP", item, server.name.as_str(), value, "");
        }
        sheet.add("MCP", Item::NewServer, t!("row-add-server"), String::new(), "");
        for tool in &self.tools {
            if let ToolSource::Package { version, may } = &tool.source {
                sheet.add(
                    t!("section-packages"),
                    Item::Package(tool.name.clone()),
                    &tool.name,
                    t!("row-may", version, may),
                    "",
                );
            }
        }
        sheet.add(t!("section-packages"), Item::NewPackage, t!("row-install-package"), String::new(), "");
        for tool in &self.tools {
            let about = format!("{} ({})", tool.permission, tool.about);
            sheet.key(
                t!("section-tools"),
                &format!("tools.{}", tool.name),
                &tool.name,
                &about,
                &["always", "ask", "never"],
            );
        }
    }

    fn add_records(&self, sheet: &mut Sheet, now: Timestamp) {
        sheet.add(
            t!("section-spent"),
            Item::Fact,
            t!("row-total"),
            Usage::total_in_words(&self.usage),
            t!("row-no-model-been"),
        );
        for sum in &self.usage {
            let spent = format!("{}, {} tokens, {}, {}", sum.cost_in_words(), sum.tokens(), sum.purpose, sum.model);
            sheet.add(
                t!("section-spent"),
                Item::Fact,
                &format!("{} {}", sum.day.strftime("%m-%d"), text::list(&sum.task)),
                spent,
                "",
            );
        }
        for contact in &self.contacts {
            let label = format!("{} ×{}, {}", contact.kind, contact.count, text::relative(contact.last_at, now));
            sheet.add(t!("section-network"), Item::Fact, &label, contact.target.clone(), "");
        }
    }
}
