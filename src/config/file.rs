//! `config.toml`, which holds only what the user has set.

use std::{collections::BTreeMap, io::ErrorKind, path::PathBuf, sync::LazyLock};

use jiff::tz::TimeZone;
use serde::Deserialize;
use toml_edit::{DocumentMut, Item, Key, Table, TableLike, Value};

use super::{Home, sections::*, write_private};
use crate::{
    domain::{
        BrowserKind, Fault, FaultKind, Limits, ModelConfig, Name, Permission, Provider, Purpose, RemoteBrowser, Route,
        Secret, TaskOptions, TokenPrices, encoding, parse_address, text,
    },
    language::Language,
    protocol::Environment,
};

type Prices = BTreeMap<String, TokenPrices>;

static PRICES: LazyLock<Prices> =
    LazyLock::new(|| toml_edit::de::from_str(include_str!("../../assets/prices.toml")).expect("the bundled prices"));

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub browser: Option<PathBuf>,
    desktop: Option<bool>,
    language: Option<Language>,
    pub vault_key: KeyPlace,
    pub models: BTreeMap<Name, ModelConfig>,
    pub roles: BTreeMap<Purpose, Name>,
    pub alerts: Alerts,
    tags: BTreeMap<Name, Route>,
    pub spend: Spend,
    prices: Prices,
    pub limits: Limits,
    pub ui: Ui,
    pub keys: Keys,
    pub voice: Voice,
    pub agent: AgentSettings,
    pub tools: BTreeMap<String, Permission>,
    pub remote: Remote,
    pub browsers: BTreeMap<Name, RemoteBrowser>,
}

/// Where a new vault's key goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyPlace {
    /// Where there is none, a file.
    #[default]
    Keyring,
    File,
}

#[derive(Clone, Debug)]
pub struct ChosenModel {
    pub config: ModelConfig,
    /// The name under which the vault may hold its key.
    pub saved_as: Option<Name>,
    /// `ERRAND_API_KEY`, which goes before the vault's.
    pub key: Option<Secret>,
    /// The provider's own variable, which comes after.
    pub fallback_key: Option<Secret>,
}

impl ChosenModel {
    /// Applies the variables that give a model its address and key.
    pub fn new(mut config: ModelConfig, mut saved_as: Option<Name>, environment: &Environment) -> Result<Self, Fault> {
        if let Some(address) = environment.get("ERRAND_BASE_URL") {
            // A saved key is for its saved address only.
            (config.base_url, saved_as) = (Some(parse_address(address)?), None);
        }
        let secret = |variable: &str| environment.get(variable).map(|key| Secret::from(key.trim().to_owned()));
        let fallback_key = config.provider().key_variable().and_then(secret);
        Ok(Self { key: secret("ERRAND_API_KEY"), fallback_key, config, saved_as })
    }
}

impl Config {
    pub const DEFAULT_MODEL: &str = "default";

    /// The setting goes before the locale.
    pub fn language(&self, of_locale: Language) -> Language {
        self.language.unwrap_or(of_locale)
    }

    pub fn load(home: &Home) -> Result<Self, Fault> {
        Self::parse_file(home, &read(home)?)
    }

    pub(super) fn parse_file(home: &Home, text: &str) -> Result<Self, Fault> {
        Self::parse(text).map_err(|why| broken(home, &why))
    }

    pub fn text(home: &Home) -> Result<String, Fault> {
        read(home)
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let config: Self = toml_edit::de::from_str(text).map_err(|error| {
            let line = error.span().map(|span| text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1);
            format!(
                "{}{}",
                line.map(|line| format!("line {line}: ")).unwrap_or_default(),
                error.message().trim_end_matches('.')
            )
        })?;
        if let Some((role, name)) = config.roles.iter().find(|(_, name)| !config.models.contains_key(*name)) {
            return Err(format!("the {role} role names the model {name}, which is not among [models]"));
        }
        if let Some(zone) = config.alerts.zone.as_ref().filter(|zone| TimeZone::get(zone).is_err()) {
            return Err(format!("alerts.zone, {zone}, is not a time zone such as Europe/Oslo"));
        }
        if config.alerts.heartbeat.as_ref().is_some_and(|url| !url.scheme().starts_with("http")) {
            return Err("alerts.heartbeat is not an http or https address".into());
        }
        for (name, RemoteBrowser { kind, url, .. }) in &config.browsers {
            if !matches!((kind, url.scheme()), (_, "http" | "https") | (BrowserKind::Cdp, "ws" | "wss")) {
                return Err(format!(
                    "the address of the browser {name} must begin with http://, or for DevTools with ws://"
                ));
            }
        }
        let is_too_low = |(name, value): &(&String, &serde_json::Value)| {
            *value == 0 && !["retries", "host_gap_seconds"].contains(&name.as_str())
        };
        match serde_json::json!(config.limits).as_object().and_then(|all| all.iter().find(is_too_low)) {
            Some((name, _)) => Err(format!("limits.{name} must be at least 1")),
            None => Ok(config),
        }
    }

    pub(super) fn change(home: &Home, changes: &[(String, Option<String>)]) -> Result<(), Fault> {
        let refused =
            |why| FaultKind::Config.because(format!("Nothing was changed: {why}. See docs/configuration.md."));
        let text = Self::edited(&read(home)?, changes).map_err(refused)?;
        write_private(&home.config_file(), text.as_bytes()).map_err(|error| broken(home, &error.to_string()))
    }

    /// Sets or removes dotted keys. The user's comments and order are kept.
    pub fn edited(text: &str, changes: &[(String, Option<String>)]) -> Result<String, String> {
        let document: DocumentMut =
            text.parse().map_err(|_| Self::parse(text).err().unwrap_or_else(|| "the file is not TOML".into()))?;
        let attempt = |typed: bool| {
            let mut document = document.clone();
            for (key, value) in changes {
                let literal = |text: &String| text.parse().ok().filter(|_| typed && !key.ends_with(".model"));
                set(
                    document.as_table_mut(),
                    key,
                    value.as_ref().map(|text| literal(text).unwrap_or_else(|| text.into())),
                )?;
            }
            Self::parse(&document.to_string()).map(|_| document.to_string())
        };
        attempt(true).or_else(|why| attempt(false).map_err(|_| why))
    }

    pub fn browser_key(name: &Name) -> String {
        format!("browsers.{}", Key::new(name.as_str()).display_repr())
    }

    pub fn browser_changes(
        name: &Name,
        kind: BrowserKind,
        url: &str,
        slots: u16,
        trusted: bool,
    ) -> Vec<(String, Option<String>)> {
        let url = if url.contains("://") { url.into() } else { format!("http://{url}") };
        let fields =
            [("kind", kind.to_string()), ("url", url), ("slots", slots.to_string()), ("trusted", trusted.to_string())];
        fields.map(|(field, value)| (format!("{}.{field}", Self::browser_key(name)), Some(value))).into()
    }

    pub fn desktop(&self) -> bool {
        self.desktop.unwrap_or(true)
    }

    /// A task's own channels and priority go before those of its tags.
    pub fn route(&self, task_options: &TaskOptions) -> Route {
        let of_tags = || task_options.tags.iter().filter_map(|tag| self.tags.get(tag));
        let inherited = || of_tags().flat_map(|route| route.channels.clone()).collect();
        Route {
            channels: if task_options.channels.is_empty() { inherited() } else { task_options.channels.clone() },
            priority: task_options.priority.or_else(|| of_tags().filter_map(|route| route.priority).max()),
        }
    }

    pub fn browser(&self, environment: &Environment) -> Option<PathBuf> {
        environment.browser().or_else(|| self.browser.clone())
    }

    /// A dated snapshot costs what its model does.
    pub fn price(&self, model: &ModelConfig) -> Option<TokenPrices> {
        let name = model.model.rsplit('/').next().unwrap_or_default();
        let undated = name.find("-20").map_or(name, |at| &name[..at]);
        let own = [&model.model, name, undated].into_iter().find_map(|name| self.prices.get(name));
        own.copied().or_else(|| match model.provider() {
            Provider::ChatGpt => Some(TokenPrices::default()),
            Provider::Ollama if model.base_url.is_none() => Some(TokenPrices::default()),
            Provider::Ollama | Provider::Compatible => None,
            _ => PRICES.get(undated).copied(),
        })
    }

    /// A warning that the dollar caps which apply to `purpose` cannot count the calls to `model`.
    pub fn unpriced(&self, model: &str, purpose: Purpose) -> Option<String> {
        let has_jobs = matches!(purpose, Purpose::Agent | Purpose::Test);
        let caps =
            [("daily", self.spend.daily_usd.is_some()), ("task", self.spend.task_usd.is_some()), ("job", has_jobs)];
        let caps = text::list(caps.iter().filter(|(_, is_set)| *is_set).map(|(scope, _)| format!("spend.{scope}_usd")));
        (!caps.is_empty()).then(|| {
            format!(
                "The price of {model} is unknown, so {caps} cannot limit it. Give its dollars per million tokens with `errand config 'prices.{}' '[IN, OUT]'`.",
                Key::new(model).display_repr()
            )
        })
    }

    /// The model for a purpose: `ERRAND_MODEL`, else its role's, else the default, else the only one.
    pub fn model_for(&self, purpose: Purpose, environment: &Environment) -> Result<Option<ChosenModel>, Fault> {
        let saved = |name: &str| self.models.keys().find(|key| key.as_str() == name);
        let usable = || self.models.iter().filter(|(_, config)| !config.model.is_empty()).map(|(name, _)| name);
        let name = match environment.get("ERRAND_MODEL") {
            Some(model) if saved(model).is_none() => {
                return ChosenModel::new(ModelConfig::named(model), None, environment).map(Some);
            }
            Some(model) => saved(model),
            None => self
                .roles
                .get(&purpose)
                .or(usable().find(|name| name.as_str() == Self::DEFAULT_MODEL))
                .or(usable().next()),
        };
        name.map(|name| self.model_named(name, environment)).transpose()
    }

    pub fn model_named(&self, name: &Name, environment: &Environment) -> Result<ChosenModel, Fault> {
        let unknown =
            || FaultKind::NotFound.because(format!("There is no model named {name}. `errand model ls` lists them."));
        ChosenModel::new(self.models.get(name).ok_or_else(unknown)?.clone(), Some(name.clone()), environment)
    }
}

fn read(home: &Home) -> Result<String, Fault> {
    match std::fs::read(home.config_file()) {
        Ok(bytes) => encoding::decode_unicode(&bytes).map_err(|why| broken(home, why)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(broken(home, &error.to_string())),
    }
}

fn broken(home: &Home, why: &str) -> Fault {
    FaultKind::Config.because(format!(
        "Cannot use {}: {why}. Correct the file; it has not been touched.",
        home.config_file().display()
    ))
}

fn set(mut table: &mut dyn TableLike, dotted: &str, value: Option<Value>) -> Result<(), String> {
    let bad = || format!("{dotted:?} is not a key");
    let mut keys = Key::parse(dotted).map_err(|_| bad())?;
    let last = keys.pop().ok_or_else(bad)?;
    for key in &keys {
        let mut inner = Table::new();
        inner.set_implicit(true);
        table = table.entry(key.get()).or_insert(Item::Table(inner)).as_table_like_mut().ok_or_else(bad)?;
    }
    match (value, table.get_mut(last.get()).and_then(Item::as_value_mut)) {
        (Some(mut value), Some(old)) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        (Some(value), None) => _ = table.insert(last.get(), Item::Value(value)),
        (None, _) => _ = table.remove(last.get()),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_keeps_comments_and_a_bad_one_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        std::fs::write(home.config_file(), "# mine\n[limits]\nrun_seconds = 5 # short\n").unwrap();
        let change = |key: &str, value: &str| Config::change(&home, &[(key.into(), Some(value.into()))]);
        change("limits.run_seconds", "9").unwrap();
        change("models.default.model", "4").unwrap();
        assert!(change("limits.run_secs", "9").unwrap_err().message.contains("run_secs"));
        assert!(change("limits.parallel_runs", "0").is_err());
        let text = std::fs::read_to_string(home.config_file()).unwrap();
        assert_eq!(text, "# mine\n[limits]\nrun_seconds = 9 # short\n\n[models.default]\nmodel = \"4\"\n");
    }

    #[test]
    fn the_suggested_models_have_a_provider_and_a_price() {
        for name in ModelConfig::EXAMPLES.split([',', ' ']).filter(|word| word.len() > 2) {
            let model = ModelConfig::named(name);
            assert!(model.known_provider().is_some() && Config::default().price(&model).is_some(), "{name}");
        }
        let manual = [
            include_str!("../../README.md"),
            include_str!("../../docs/configuration.md"),
            include_str!("../../docs/models.md"),
        ]
        .concat();
        for name in text::pattern(r"(gpt|claude|gemini)-[\w.-]*\w").find_iter(&manual) {
            assert!(ModelConfig::EXAMPLES.contains(name.as_str()), "{name:?}");
        }
    }

    #[test]
    fn a_key_goes_only_to_its_own_address() {
        let config = Config::parse("[models.default]\nmodel = 'gpt-6-sol'").unwrap();
        let chosen = |variables: &[(&str, &str)]| {
            let environment = Environment::collect(|name| {
                variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).into())
            });
            config.model_for(Purpose::Write, &environment).unwrap().unwrap()
        };
        let usual = chosen(&[("OPENAI_API_KEY", "k")]);
        assert!(usual.saved_as.is_some() && usual.fallback_key.is_some());
        assert_eq!(config.price(&usual.config), vec![2.0, 10.0, 0.2, 2.5].try_into().ok());
        let elsewhere = chosen(&[("OPENAI_API_KEY", "k"), ("ERRAND_BASE_URL", "localhost:9/v1")]);
        assert!(elsewhere.saved_as.is_none() && elsewhere.fallback_key.is_none());
        assert_eq!(config.price(&elsewhere.config), None);
    }
}
