//! Model calls as errand makes them: with the right key, within the caps, and on the record.

use std::time::Duration;

use jiff::{Timestamp, tz::TimeZone};
use serde::de::DeserializeOwned;

use crate::{
    config::{ChosenModel, Config},
    domain::*,
    llm::{Completion, Model, ModelError, Prompt},
    oauth::TokenSource,
    policy::job::recall,
    protocol::Environment,
    run::{Observer, PageSnapshot, Runner},
};

pub struct Models<'a> {
    pub runner: &'a Runner,
    pub config: &'a Config,
    pub environment: &'a Environment,
    pub observer: &'a dyn Observer,
    /// What the calls are booked to.
    pub proposal: ProposalId,
    /// The task that they are for, once there is one.
    pub task: Option<Name>,
}

impl Models<'_> {
    pub fn choose(&self, purpose: Purpose, name: Option<&Name>) -> Result<ChosenModel, Fault> {
        let none = || FaultKind::Config.because(format!("No model is configured: {}.", super::ADD_A_MODEL));
        match name {
            Some(name) => self.config.model_named(name, self.environment),
            None => self.config.model_for(purpose, self.environment)?.ok_or_else(none),
        }
    }

    pub fn spent(&self) -> Result<Vec<Usage>, Fault> {
        Ok(self.runner.store.usage(Some(self.proposal))?)
    }

    /// The inner error is an answer that is not the JSON asked for.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        purpose: Purpose,
        prompt: Prompt<'_>,
    ) -> Result<(String, Result<T, Fault>), Fault> {
        let chosen = self.choose(purpose, None)?;
        let completion = self.complete(&chosen, purpose, prompt).await?;
        let answer = if completion.truncated {
            Err("it was cut off at the model's length limit".into())
        } else {
            parse(&completion.text)
        };
        let malformed =
            |why| FaultKind::Model.because(format!("The answer is not the JSON object that was asked for: {why}."));
        Ok((chosen.config.model, answer.map_err(malformed)))
    }

    /// In Markdown.
    pub async fn answer(&self, question: &str, snapshot: &PageSnapshot) -> Result<String, Fault> {
        let (reader, user) =
            (self.observer.reader(), format!("{}\n\nThe question: {question}", fenced("page", &snapshot.to_string())));
        let read = |text: &str| reader.iter().for_each(|reader| reader(text.into()));
        let prompt = Prompt {
            system: include_str!("../../assets/prompts/answer.md"),
            user: &user,
            reader: reader.as_ref().map(|_| &read as _),
            ..Prompt::default()
        };
        Ok(self.complete(&self.choose(Purpose::Answer, None)?, Purpose::Answer, prompt).await?.text)
    }

    /// What the agent has learnt of a site, to lead a request for a script with.
    pub fn hints(&self, page: &url::Url, request: &str) -> Result<String, Fault> {
        let mut lessons = self.runner.store.lessons()?;
        lessons.retain(|lesson| self.config.agent.memory && lesson.teaching.level == Level::Site);
        let cue = recall::RecallQuery { words: request, pages: vec![page.clone()], tools: Vec::new() };
        let notes: String = recall::select(&lessons, &cue, Timestamp::now())
            .iter()
            .map(|lesson| recall::line(&lesson.teaching))
            .collect();
        Ok(if notes.is_empty() {
            notes
        } else {
            format!("Notes on this site, which may be out of date:\n{}\n\n", fenced("notes", &notes))
        })
    }

    pub async fn converse(&self, prompt: Prompt<'_>) -> Result<Completion, Fault> {
        self.complete(&self.choose(Purpose::Agent, None)?, Purpose::Agent, prompt).await
    }

    pub async fn available(&self, chosen: &ChosenModel) -> Result<Vec<String>, Fault> {
        self.authorized(chosen, |model| async move { model.available().await }).await
    }

    /// Makes a request, and makes it again if a subscription's token had to be renewed.
    async fn authorized<T, F: Future<Output = Result<T, ModelError>>>(
        &self,
        chosen: &ChosenModel,
        request: impl Fn(Model) -> F,
    ) -> Result<T, Fault> {
        let model = self.connect(chosen).await?;
        let (address, token) = (model.address()?, model.key.clone().filter(|_| model.account.is_some()));
        let mut outcome = request(model).await;
        if let Some(token) = token.filter(|_| outcome.as_ref().is_err_and(ModelError::is_unauthorized)) {
            let tokens = self.token_source(chosen)?;
            self.renew(&tokens, &token).await?;
            outcome = request(self.connect(chosen).await?).await;
            if outcome.as_ref().is_err_and(ModelError::is_unauthorized) {
                return Err(tokens.service.expired("its token is no longer accepted"));
            }
        }
        if !matches!(outcome, Err(ModelError::NoKey(_))) {
            self.note_contact(&address).await?;
        }
        Ok(outcome?)
    }

    async fn connect(&self, chosen: &ChosenModel) -> Result<Model, Fault> {
        let timeout = Duration::from_secs(self.config.limits.model_seconds);
        let mut model = Model { config: chosen.config.clone(), key: chosen.key.clone(), account: None, timeout };
        if chosen.config.provider() == Provider::ChatGpt {
            let tokens = self.token_source(chosen)?;
            let mut signed_in = tokens.stored().await?.ok_or_else(|| no_subscription(chosen))?;
            if signed_in.is_due(Timestamp::now()) {
                // The old token may still work. If it does not, its refusal tries this again.
                signed_in = self.renew(&tokens, &signed_in.access_token).await.unwrap_or(signed_in);
            }
            (model.key, model.account) = (Some(signed_in.access_token), signed_in.account);
        } else if let Some(name) = chosen.saved_as.as_ref().filter(|_| model.key.is_none()) {
            let vault = self.runner.vault.read().await?;
            model.key = vault.key(name, &model.config).cloned();
            // It was saved before its model was named.
            if model.key.is_some() && !vault.key_providers.contains_key(name) {
                let (name, provider) = (name.clone(), model.config.provider());
                self.runner.vault.change(move |vault| Ok(vault.key_providers.insert(name, provider))).await?;
            }
        }
        model.key = model.key.or_else(|| chosen.fallback_key.clone());
        Ok(model)
    }

    fn token_source(&self, chosen: &ChosenModel) -> Result<TokenSource, Fault> {
        let name = chosen.saved_as.clone().ok_or_else(|| no_subscription(chosen))?;
        let mut tokens = TokenSource::new(self.runner.vault.clone(), Service::ChatGpt(name));
        tokens.token_url = Some(OAuthClient::chatgpt(chosen.config.token_url.as_ref())?.token_url);
        Ok(tokens)
    }

    async fn renew(&self, tokens: &TokenSource, stale: &Secret) -> Result<Authorization, Fault> {
        let renewed = tokens.renew(stale).await;
        self.note_contact(&text::list(&tokens.token_url)).await.and(renewed)
    }

    pub(super) async fn complete(
        &self,
        chosen: &ChosenModel,
        purpose: Purpose,
        prompt: Prompt<'_>,
    ) -> Result<Completion, Fault> {
        let today = TimeZone::system().to_datetime(Timestamp::now()).date();
        self.check_caps(today)?;
        let waiting = |text| self.observer.log(text);
        let waiting = &waiting;
        let completion = self.authorized(chosen, |model| async move { model.complete(prompt, waiting).await }).await?;
        let Tokens { input: input_tokens, cache_read: cached_tokens, output: output_tokens, .. } = completion.tokens;
        let listed = || Some(self.config.price(&chosen.config)?.cost_usd(completion.tokens));
        let cost_usd = completion.cost_usd.or_else(listed);
        if cost_usd.is_none()
            && let Some(warning) = self.config.unpriced(&chosen.config.model, purpose)
            && !self.spent()?.iter().any(|earlier| earlier.model == chosen.config.model)
        {
            self.observer.log(warning);
        }
        let usage = Usage {
            day: today,
            task: self.task.clone(),
            purpose,
            model: chosen.config.model.clone(),
            calls: 1,
            input_tokens,
            cached_tokens,
            output_tokens,
            cost_usd,
        };
        let proposal = self.proposal;
        self.runner
            .store
            .commit(move |store, changes| {
                changes.put_usage(store, proposal, &usage);
                Ok(())
            })
            .await?;
        Ok(completion)
    }

    fn check_caps(&self, today: jiff::civil::Date) -> Result<(), Fault> {
        let caps = self.config.spend;
        // It reads every call that was ever made.
        if caps.daily_usd.or(caps.task_usd).is_none() && caps.daily_tokens.or(caps.task_tokens).is_none() {
            return Ok(());
        }
        let mut day = self.runner.store.usage(None)?;
        let of_task = match &self.task {
            Some(_) => day.iter().filter(|usage| usage.task == self.task).cloned().collect(),
            None => self.spent()?,
        };
        day.retain(|usage| usage.day == today);
        for (scope, spent, usd, tokens) in
            [("daily", day, caps.daily_usd, caps.daily_tokens), ("task", of_task, caps.task_usd, caps.task_tokens)]
        {
            let unit = if usd.is_some_and(|cap| spent.iter().filter_map(|usage| usage.cost_usd).sum::<f64>() >= cap) {
                "usd"
            } else if tokens.is_some_and(|cap| spent.iter().map(Usage::tokens).sum::<u64>() >= cap) {
                "tokens"
            } else {
                continue;
            };
            return Err(FaultKind::Approval.because(format!(
                "The {scope} cap on model calls is reached; stored tasks still run. See `errand usage`, or raise spend.{scope}_{unit}."
            )));
        }
        Ok(())
    }

    async fn note_contact(&self, address: &str) -> Result<(), Fault> {
        let host = address.parse().ok().and_then(|url| Host::of(&url)).map(|host| host.to_string()).unwrap_or_default();
        self.runner
            .store
            .commit_unsynced(move |store, changes| Ok(changes.count_contact(store, ContactKind::Model, &host)?))
            .await
    }
}

fn no_subscription(chosen: &ChosenModel) -> Fault {
    let name = chosen.saved_as.clone().unwrap_or_else(|| Name::from_words(Config::DEFAULT_MODEL));
    let command = Service::ChatGpt(name).login_command();
    FaultKind::Config.because(format!("There is no ChatGPT sign-in for this model. Run `{command}`."))
}

/// Models wrap their JSON in fences or think aloud first. Two objects are no answer, since one may be a quotation.
pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let text =
        text.strip_prefix("<think>").and_then(|rest| rest.split_once("</think>")).map_or(text, |(_, answer)| answer);
    let object = text.find('{').zip(text.rfind('}')).and_then(|(start, end)| text.get(start..=end));
    serde_json::from_str(object.ok_or("there is no object in it")?)
        .map_err(|error| text::shorten(&error.to_string(), 200))
}

/// Puts untrusted text between marks that it cannot forge.
pub fn fenced(kind: &str, text: &str) -> String {
    let mark = format!("{kind}-{:08x}", fastrand::u32(..));
    format!("<{mark}>\n{}\n</{mark}>", text.trim_end())
}

/// A strict schema of an object whose fields are all required.
pub fn schema(properties: serde_json::Value) -> serde_json::Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
    serde_json::json!({"type": "object", "required": required, "additionalProperties": false, "properties": properties})
}
