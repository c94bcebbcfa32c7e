//! `errand model` and `errand usage`.

use std::path::{Path, PathBuf};

use clap::Subcommand;

use super::{
    Shell, authorization, input,
    output::{self, Output},
};
use crate::{
    domain::*,
    files,
    protocol::{AuthorizationOrder, ModelView, SettingsView, request},
};

type Settings = Box<SettingsView>;

#[derive(Subcommand)]
pub enum ModelVerb {
    /// Save a model; with no name, choose one from the provider's list
    Add {
        #[arg(help = format!("Such as {}", ModelConfig::EXAMPLES))]
        model: Option<String>,
        /// What to call this configuration
        #[arg(long, default_value = "default")]
        name: Name,
        /// openai, anthropic, gemini, openrouter, ollama, compatible or chatgpt [default: as the name shows]
        #[arg(long)]
        provider: Option<Provider>,
        #[arg(long, value_name = "URL")]
        base_url: Option<String>,
    },
    /// Save a model's key, encrypted; it comes from a hidden prompt or stdin
    Key {
        #[arg(default_value = "default")]
        name: Name,
    },
    /// Use a ChatGPT subscription: sign in to it
    Login {
        /// [default: the saved one, or your choice from its list]
        #[arg(long)]
        model: Option<String>,
        /// What to call this configuration
        #[arg(long, default_value = "default")]
        name: Name,
    },
    /// Take over the ChatGPT sign-in in the Codex CLI's auth.json, which signs Codex out
    Import {
        file: PathBuf,
        #[arg(long)]
        model: String,
        #[arg(long, default_value = "default")]
        name: Name,
    },
    /// List the saved models and their roles
    #[command(alias = "list")]
    Ls,
    /// List the models that a provider offers
    Available {
        /// The saved model whose provider is asked
        name: Option<Name>,
        /// Ask this provider, with the key in its variable, such as OPENAI_API_KEY
        #[arg(long, conflicts_with = "name")]
        provider: Option<Provider>,
    },
    /// Try JSON, a tool loop and an image, and say which roles the model can serve
    Test { name: Option<Name> },
    /// Remove a saved model and its key
    Rm { name: Name },
}

pub async fn run(shell: &mut Shell, verb: ModelVerb) -> Result<Output, Fault> {
    match verb {
        ModelVerb::Add { model, name, provider, base_url } => {
            let base_url = base_url.as_deref().map(parse_address).transpose()?;
            let named = ModelConfig::named(&model.unwrap_or_default());
            add(shell, name, ModelConfig { provider: provider.or(named.provider), base_url, ..named }).await
        }
        ModelVerb::Key { name } => {
            find(shell, &name).await?;
            let key = Some(input::read_secret("The key: ")?);
            shell.call(request::SetKey { model: name.clone(), key }).await?;
            Ok(Output::done(format!("Saved, encrypted. Try it with `errand model test {name}`.")))
        }
        ModelVerb::Login { model, name } => {
            sign_in(shell, name, ModelConfig { model: model.unwrap_or_default(), ..ModelConfig::default() }).await
        }
        ModelVerb::Import { file, model, name } => {
            let subscription = read_subscription(&file)?;
            save(shell, &name, &ModelConfig { provider: Some(Provider::ChatGpt), model, ..ModelConfig::default() })
                .await?;
            shell.call(request::SetSubscription { model: name.clone(), subscription }).await?;
            Ok(Output::done(format!(
                "Saved {name}. Once errand refreshes these tokens, Codex will ask you to sign in again. `errand model login` avoids that."
            )))
        }
        ModelVerb::Ls => list(shell).await,
        ModelVerb::Available { name, provider } => {
            let names = match provider {
                Some(_) => {
                    let provider = ModelConfig { provider, ..ModelConfig::default() };
                    shell.call(request::ListModelsOf { provider, key: None, signed_in_as: None }).await?
                }
                None => shell.call(request::ListModels { model: name }).await?,
            };
            Ok(Output::new(&names, names.join("\n")))
        }
        ModelVerb::Test { name } => {
            let report = shell.call_with_progress(request::TestModel { model: name }).await?;
            let output = Output::new(&report, report.in_words());
            Ok(match report.shortfall() {
                Some(shortfall) => output.with("status", &"failed").failing(1, shortfall),
                None => output.with("status", &"ok"),
            })
        }
        ModelVerb::Rm { name } => {
            // First, since a key or a sign-in outlives a table that was removed by hand.
            shell.call(request::SetKey { model: name.clone(), key: None }).await?;
            find(shell, &name).await?;
            shell.call(request::Configure { changes: vec![(format!("models.\"{name}\""), None)] }).await?;
            Ok(Output::done(format!("Removed {name}.")))
        }
    }
}

/// Nothing is saved until the provider and the model are both known.
async fn add(shell: &mut Shell, name: Name, mut config: ModelConfig) -> Result<Output, Fault> {
    let (mut key, can_ask) = (None, input::has_terminal() && !shell.yes);
    if config.model.is_empty() && !can_ask {
        return Err(Fault::usage(format!(
            "Which model? Name one, such as {}. `errand model available --provider PROVIDER` lists them.",
            ModelConfig::EXAMPLES
        )));
    }
    if config.known_provider().is_none() {
        config.provider = Some(if !config.model.is_empty() && is_in_ollama(shell, &config.model).await {
            Provider::Ollama
        } else if can_ask {
            input::choose("Which provider?", &Provider::ALL)?
        } else {
            return Err(Fault::usage(ModelConfig::unknown_provider(&config.model)));
        });
    }
    if config.provider() == Provider::ChatGpt && config.model.is_empty() {
        return sign_in(shell, name, config).await;
    }
    if config.provider().address().is_none() && config.base_url.is_none() && can_ask {
        config.base_url = Some(parse_address(&input::ask("Its address, such as http://localhost:8080/v1: ")?)?);
    }
    let variable = config.provider().key_variable();
    if config.model.is_empty() {
        if variable.is_some() || config.base_url.is_some() {
            let fallback = variable.map_or_else(|| "none".into(), |variable| format!("${variable}"));
            let typed = input::read_secret(&format!("The key (Enter for {fallback}): "))?;
            key = Some(Secret::from(typed.expose().trim().to_owned())).filter(|key| !key.expose().is_empty());
        }
        let names = shell
            .call(request::ListModelsOf { provider: config.clone(), key: key.clone(), signed_in_as: None })
            .await?;
        config.model = input::choose("Which model?", &names)?;
    }
    let mut settings = save(shell, &name, &config).await?;
    if key.is_some() {
        settings = shell.call(request::SetKey { model: name.clone(), key }).await?;
    }
    let has_key = settings.models.iter().any(|model| model.name == name && model.has_key);
    let next = if variable.is_some() && !has_key {
        format!("Save its key with `errand model key {name}`.")
    } else if config.provider() == Provider::ChatGpt && !has_key {
        format!("Sign in with `{}`.", Service::ChatGpt(name.clone()).login_command())
    } else {
        format!("Try it with `errand model test {name}`.")
    };
    Ok(Output::new(&settings.models, format!("Saved {name}: {} through {}. {next}", config.model, config.provider())))
}

/// A model of another provider under that name stays in use until the sign-in has worked.
async fn sign_in(shell: &mut Shell, name: Name, given: ModelConfig) -> Result<Output, Fault> {
    let mut saved = shell.call(request::Settings).await?.models.into_iter();
    let saved = saved.find(|each| each.name == name && each.config.provider() == Provider::ChatGpt);
    let mut config =
        saved.map_or(ModelConfig { provider: Some(Provider::ChatGpt), ..ModelConfig::default() }, |each| each.config);
    config.base_url = given.base_url.or(config.base_url);
    if !given.model.is_empty() {
        config.model = given.model;
    }
    if config.model.is_empty() && !input::has_terminal() {
        return Err(Fault::usage(
            "Which model? Name one with --model, or run this in a terminal to choose from a list.",
        ));
    }
    authorization::sign_in(shell, AuthorizationOrder::ChatGpt { model: name.clone() }).await?;
    if config.model.is_empty() {
        let listing = request::ListModelsOf { provider: config.clone(), key: None, signed_in_as: Some(name.clone()) };
        config.model = input::choose("Which model?", &shell.call(listing).await?)?;
    }
    let settings = save(shell, &name, &config).await?;
    let words =
        format!("Signed in. {name} is {}, through ChatGPT. Try it with `errand model test {name}`.", config.model);
    Ok(Output::new(&settings.models, words))
}

async fn is_in_ollama(shell: &mut Shell, model: &str) -> bool {
    let provider = ModelConfig { provider: Some(Provider::Ollama), ..ModelConfig::default() };
    let names: Result<Vec<String>, _> =
        shell.call(request::ListModelsOf { provider, key: None, signed_in_as: None }).await;
    names.is_ok_and(|names| names.iter().any(|name| name.trim_end_matches(":latest") == model))
}

async fn find(shell: &mut Shell, name: &Name) -> Result<ModelView, Fault> {
    let unknown = || {
        FaultKind::NotFound
            .because(format!("There is no model named {name}. Save it with `errand model add MODEL --name {name}`."))
    };
    shell.call(request::Settings).await?.models.into_iter().find(|model| model.name == *name).ok_or_else(unknown)
}

async fn save(shell: &mut Shell, name: &Name, config: &ModelConfig) -> Result<Settings, Fault> {
    let fields = [
        ("provider", Some(config.provider().to_string())),
        ("model", Some(config.model.clone())),
        ("base_url", config.base_url.as_ref().map(ToString::to_string)),
    ];
    shell
        .call(request::Configure {
            changes: fields.map(|(key, value)| (format!("models.\"{name}\".{key}"), value)).into(),
        })
        .await
}

fn read_subscription(file: &Path) -> Result<Subscription, Fault> {
    let bad = |why: &str| {
        Fault::usage(format!("Cannot import {}: {why}. Give the auth.json that `codex login` writes.", file.display()))
    };
    let auth: serde_json::Value = serde_json::from_str(&files::read_text(file)?).map_err(|_| bad("it is not JSON"))?;
    let token = |name: &str| {
        auth["tokens"][name].as_str().map(str::to_owned).ok_or_else(|| bad(&format!("it has no text at tokens.{name}")))
    };
    Ok(Subscription {
        access_token: token("access_token")?.into(),
        refresh_token: token("refresh_token")?.into(),
        account_id: token("account_id")?,
    })
}

async fn list(shell: &mut Shell) -> Result<Output, Fault> {
    let settings = shell.call(request::Settings).await?;
    let row = |model: &ModelView| {
        let roles = text::list(settings.roles.iter().filter(|(_, name)| **name == model.name).map(|(role, _)| role));
        let (config, key) = (&model.config, if model.has_key { "saved" } else { "-" });
        [
            model.name.to_string(),
            config.provider().to_string(),
            config.model.clone(),
            key.into(),
            text::list(&config.base_url),
            roles,
        ]
    };
    let header = ["name", "provider", "model", "key", "address", "roles"];
    let mut text = output::table(
        header,
        settings.models.iter().map(row),
        "No models are saved. Add one with `errand model add`.\n",
    );
    text.extend(
        settings
            .model_from_environment
            .as_ref()
            .map(|model| format!("ERRAND_MODEL ({model}) goes before any that is saved.")),
    );
    Ok(Output::new(&settings.models, text))
}

pub async fn usage(shell: &mut Shell) -> Result<Output, Fault> {
    let usage = shell.call(request::Usage).await?;
    let row = |sum: &Usage| {
        let task = sum.task.as_ref().map_or_else(|| "-".into(), Name::to_string);
        let [calls, input, cached, output] =
            [sum.calls, sum.input_tokens, sum.cached_tokens, sum.output_tokens].map(|count| count.to_string());
        [
            sum.day.to_string(),
            task,
            sum.purpose.to_string(),
            sum.model.clone(),
            calls,
            input,
            cached,
            output,
            sum.cost_in_words(),
        ]
    };
    let header = ["day", "task", "purpose", "model", "calls", "tokens in", "cached", "tokens out", "cost"];
    let mut text = output::table(header, usage.iter().map(row), "No model has been called.");
    text.extend((!usage.is_empty()).then(|| format!("In all: {}.", Usage::total_in_words(&usage))));
    Ok(Output::new(&usage, text))
}
