//! The config file, the models in it, and what they have cost.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    authoring::Models,
    config::{ChosenModel, Config},
    domain::*,
    engine::{Caller, Engine, caller::ProgressReporter},
    protocol::{ModelReport, ModelView, SettingsView},
};

impl Engine {
    pub(in crate::engine) async fn settings(&self, caller: &Caller) -> Result<Box<SettingsView>, Fault> {
        let config = self.runner.config.valid()?;
        // A vault that is locked must not lock the user out of the settings.
        let vault = self.runner.vault.read().await.unwrap_or_default();
        let view = |(name, config): (&Name, &ModelConfig)| ModelView {
            has_key: vault.key(name, config).is_some()
                || config.provider() == Provider::ChatGpt
                    && vault.authorizations.contains_key(&Service::ChatGpt(name.clone())),
            name: name.clone(),
            config: config.clone(),
        };
        Ok(Box::new(SettingsView {
            file: self.runner.home.config_file(),
            text: Config::text(&self.runner.home)?,
            desktop: config.desktop(),
            models: config.models.iter().map(view).collect(),
            model_from_environment: caller.environment.get("ERRAND_MODEL").map(str::to_owned),
            browser: config.browser.clone(),
            roles: config.roles.clone(),
        }))
    }

    pub(in crate::engine) async fn configure(
        &self,
        changes: Vec<(String, Option<String>)>,
        caller: &Caller,
    ) -> Result<Box<SettingsView>, Fault> {
        if let Some((_, Some(browser))) = changes.iter().find(|(key, _)| key == "browser") {
            crate::browser::find_browser(Some(browser.as_ref()), false)?;
        }
        // A misspelled "never" would forbid nothing.
        for (key, _) in changes.iter().filter(|(_, value)| value.is_some()) {
            if let Some(name) = key.strip_prefix("tools.").filter(|name| !Tool::is_the_agents(name)) {
                self.toolbox.find(name).await?;
            }
        }
        let subscribed = self.subscribed_models();
        if changes.iter().any(|(key, _)| key.starts_with("remote")) {
            self.configure_remote(changes).await?;
        } else {
            self.runner.config.change(changes).await?;
        }
        // Left in the vault, a subscription's tokens would go to whatever address the name is given later.
        for name in subscribed.difference(&self.subscribed_models()).cloned() {
            self.runner.vault.change(|vault| Ok(vault.authorizations.remove(&Service::ChatGpt(name)))).await?;
        }
        self.settings(caller).await
    }

    fn subscribed_models(&self) -> BTreeSet<Name> {
        let Ok(config) = self.config() else { return BTreeSet::new() };
        let subscribed = config.models.iter().filter(|(_, model)| model.provider() == Provider::ChatGpt);
        subscribed.map(|(name, _)| name.clone()).collect()
    }

    pub(in crate::engine) async fn set_key(
        &self,
        model: Name,
        key: Option<Secret>,
        caller: &Caller,
    ) -> Result<Box<SettingsView>, Fault> {
        let key = key.map(|key| Secret::from(key.expose().trim().to_owned()));
        if key
            .as_ref()
            .is_some_and(|key| key.expose().is_empty() || !key.expose().chars().all(|c| c.is_ascii_graphic()))
        {
            return Err(Fault::usage(
                "That is not a key: a key is one word of plain letters, digits and signs. Paste it again.",
            ));
        }
        let (saved, service) = (self.runner.vault.read().await?, Service::ChatGpt(model.clone()));
        if key.is_some() || saved.keys.contains_key(&model) || saved.authorizations.contains_key(&service) {
            let provider =
                self.config()?.models.get(&model).filter(|named| !named.model.is_empty()).map(ModelConfig::provider);
            let change = self.runner.vault.change(move |vault| {
                vault.key_providers.remove(&model);
                vault.key_providers.extend(provider.map(|provider| (model.clone(), provider)));
                vault.authorizations.remove(&service);
                vault.keys.remove(&model);
                vault.keys.extend(key.map(|key| (model, key)));
                Ok(())
            });
            change.await?;
        }
        self.settings(caller).await
    }

    pub(in crate::engine) async fn set_subscription(
        &self,
        model: Name,
        subscription: Subscription,
    ) -> Result<(), Fault> {
        self.runner
            .vault
            .change(|vault| {
                vault.authorizations.insert(Service::ChatGpt(model), subscription.into_authorization()?);
                Ok(())
            })
            .await
    }

    pub(in crate::engine) fn models<'a>(&'a self, config: &'a Config, reporter: &'a ProgressReporter) -> Models<'a> {
        Models {
            runner: &self.runner,
            config,
            environment: &reporter.caller.environment,
            observer: reporter,
            proposal: self.store().new_id(),
            task: None,
        }
    }

    pub(in crate::engine) async fn test_model(
        &self,
        name: Option<Name>,
        caller: &Caller,
    ) -> Result<ModelReport, Fault> {
        let (config, reporter) = (self.config()?, ProgressReporter::new(self, caller));
        let models = self.models(&config, &reporter);
        models.check(&models.choose(Purpose::Write, name.as_ref())?).await
    }

    pub(in crate::engine) async fn list_models(
        &self,
        name: Option<Name>,
        caller: &Caller,
    ) -> Result<Vec<String>, Fault> {
        let (config, reporter) = (self.config()?, ProgressReporter::new(self, caller));
        let models = self.models(&config, &reporter);
        models.available(&models.choose(Purpose::Write, name.as_ref())?).await
    }

    /// For a provider that is being set up, and so is not saved yet.
    pub(in crate::engine) async fn list_models_of(
        &self,
        provider: ModelConfig,
        key: Option<Secret>,
        signed_in_as: Option<Name>,
        caller: &Caller,
    ) -> Result<Vec<String>, Fault> {
        let (config, reporter) = (self.config()?, ProgressReporter::new(self, caller));
        let chosen = ChosenModel::new(provider, signed_in_as, &caller.environment)?;
        self.models(&config, &reporter).available(&ChosenModel { key: key.or(chosen.key), ..chosen }).await
    }

    /// Summed by day, task, purpose and model; the latest day first.
    pub(in crate::engine) fn usage(&self) -> Result<Vec<Usage>, Fault> {
        let mut sums = BTreeMap::new();
        for call in self.store().usage(None)? {
            let group = (
                std::cmp::Reverse(call.day),
                call.task.clone(),
                call.purpose,
                call.model.clone(),
                call.cost_usd.is_some(),
            );
            let add = |sum: &mut Usage| {
                sum.calls += call.calls;
                sum.input_tokens += call.input_tokens;
                sum.cached_tokens += call.cached_tokens;
                sum.output_tokens += call.output_tokens;
                sum.cost_usd = sum.cost_usd.zip(call.cost_usd).map(|(a, b)| a + b);
            };
            sums.entry(group).and_modify(add).or_insert(call);
        }
        Ok(sums.into_values().collect())
    }
}
