//! The models that a provider offers, from its own list.

use std::sync::LazyLock;

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use regex::Regex;
use reqwest::Method;
use serde_json::Value;

use super::{Model, ModelError, fetch, subscription};
use crate::domain::{Provider, text::pattern};

/// OpenAI's list does not say what a model is for, and Gemini's says that these generate content.
static NOT_FOR_CHAT: LazyLock<Regex> = LazyLock::new(|| {
    pattern("embedding|moderation|whisper|transcribe|tts|audio|realtime|image|dall-e|sora|lyria|^davinci|^babbage")
});

impl Model {
    /// The names of the chat models that are still served, sorted.
    pub async fn available(&self) -> Result<Vec<String>, ModelError> {
        let provider = self.config.provider();
        let (path, list, name) = match provider {
            Provider::OpenAi | Provider::OpenRouter | Provider::Compatible => ("models".into(), "data", "id"),
            Provider::Anthropic => ("models?limit=1000".into(), "data", "id"),
            Provider::Gemini => ("models?pageSize=1000".into(), "models", "name"),
            Provider::Ollama => ("api/tags".into(), "models", "name"),
            Provider::ChatGpt => (format!("models?client_version={}", subscription::version(self)), "models", "slug"),
        };
        let body: Value =
            self.in_time(async { Ok(fetch(self.request(Method::GET, &path)?).await?.json().await?) }).await?;
        let entries = body[list].as_array().ok_or_else(|| ModelError::Unreadable("it has no list of models".into()))?;
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let mut names: Vec<String> = entries
            .iter()
            .filter(|entry| is_served(entry, today))
            .filter_map(|entry| Some(entry[name].as_str()?.trim_start_matches("models/").to_owned()))
            .filter(|name| !(matches!(provider, Provider::OpenAi | Provider::Gemini) && NOT_FOR_CHAT.is_match(name)))
            .collect();
        names.sort();
        Ok(names)
    }
}

fn is_served(entry: &Value, today: Date) -> bool {
    let shutdown = entry["shutdown_date"].as_str().and_then(|date| date.parse::<Date>().ok());
    let methods = entry["supportedGenerationMethods"].as_array();
    shutdown.is_none_or(|date| date > today)
        && entry["lifecycle"] != "retired"
        && entry["visibility"] != "hide"
        && methods.is_none_or(|methods| methods.iter().any(|method| method == "generateContent"))
}
