//! Which model is asked, and where.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Fault, text::list};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Provider {
    OpenAi,
    Anthropic,
    Gemini,
    OpenRouter,
    Ollama,
    /// Any server that speaks OpenAI's chat completions.
    Compatible,
    /// A ChatGPT subscription.
    ChatGpt,
}

impl Provider {
    pub const ALL: [Self; 7] =
        [Self::OpenAi, Self::Anthropic, Self::Gemini, Self::OpenRouter, Self::Ollama, Self::Compatible, Self::ChatGpt];

    pub fn address(self) -> Option<&'static str> {
        match self {
            Self::OpenAi => Some("https://api.openai.com/v1/"),
            Self::Anthropic => Some("https://api.anthropic.com/v1/"),
            Self::Gemini => Some("https://generativelanguage.googleapis.com/v1beta/"),
            Self::OpenRouter => Some("https://openrouter.ai/api/v1/"),
            Self::Ollama => Some("http://localhost:11434/"),
            Self::ChatGpt => Some("https://chatgpt.com/backend-api/codex/"),
            Self::Compatible => None,
        }
    }

    pub fn key_variable(self) -> Option<&'static str> {
        match self {
            Self::OpenAi => Some("OPENAI_API_KEY"),
            Self::Anthropic => Some("ANTHROPIC_API_KEY"),
            Self::Gemini => Some("GEMINI_API_KEY"),
            Self::OpenRouter => Some("OPENROUTER_API_KEY"),
            _ => None,
        }
    }

    /// The provider that a model's name shows, if it shows one.
    fn serving(model: &str) -> Option<Self> {
        let starts_with = |starts: &[&str]| starts.iter().any(|start| model.starts_with(start));
        match model {
            _ if starts_with(&["hf.co/"]) => Some(Self::Ollama),
            _ if starts_with(&["ft:"]) => Some(Self::OpenAi),
            _ if model.contains('/') => Some(Self::OpenRouter),
            _ if model.contains(':') => Some(Self::Ollama),
            _ if starts_with(&["claude"]) => Some(Self::Anthropic),
            _ if starts_with(&["gemini"]) => Some(Self::Gemini),
            _ if starts_with(&["gpt-oss"]) => None,
            _ => starts_with(&["gpt", "o1", "o3", "o4"]).then_some(Self::OpenAi),
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Provider {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        let found = Self::ALL.into_iter().find(|provider| provider.to_string().eq_ignore_ascii_case(text));
        found.ok_or_else(|| Fault::usage(format!("{text:?} is not a provider. There are {}.", list(Self::ALL))))
    }
}

string_form!(Provider);

/// A `[models.NAME]` table of the config file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelConfig {
    pub provider: Option<Provider>,
    pub model: String,
    pub base_url: Option<Url>,
    /// Whether it is sent screenshots.
    pub images: Option<bool>,
    /// Where a subscription's tokens come from.
    pub token_url: Option<Url>,
    /// The version of the Codex CLI that a subscription's requests name.
    pub codex_version: Option<String>,
}

impl ModelConfig {
    /// The only model names that errand suggests. All others come from the providers' own lists.
    pub const EXAMPLES: &str = "gpt-6.2-sol, claude-sonnet-5-5 or qwen3:8b";

    /// Reads `name` or `provider:name`.
    pub fn named(name: &str) -> Self {
        let prefixed = name.split_once(':').and_then(|(provider, model)| Some((provider.parse().ok()?, model)));
        let (provider, model) = prefixed.map_or((None, name), |(provider, model)| (Some(provider), model));
        Self { provider, model: model.into(), ..Self::default() }
    }

    /// The provider that is set, or that the address or the name shows.
    pub fn known_provider(&self) -> Option<Provider> {
        let shown =
            || if self.base_url.is_some() { Some(Provider::Compatible) } else { Provider::serving(&self.model) };
        self.provider.or_else(shown)
    }

    /// With no known provider, a local Ollama is asked whether it has the model, and sent nothing else unless it does.
    pub fn provider(&self) -> Provider {
        self.known_provider().unwrap_or(Provider::Ollama)
    }

    pub fn unknown_provider(model: &str) -> String {
        format!(
            "Which provider serves {model}? Name it in Settings, with `errand model add {model} --provider PROVIDER`, or as ERRAND_MODEL=PROVIDER:{model}. There are {}.",
            list(Provider::ALL)
        )
    }

    pub fn takes_images(&self) -> bool {
        self.images.unwrap_or(!matches!(self.provider(), Provider::Ollama | Provider::Compatible))
    }
}
