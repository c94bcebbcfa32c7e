//! Which model is asked, and where.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Fault, Secret, text::list};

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

    /// Guesses from a model's name.
    pub fn serving(model: &str) -> Self {
        match model {
            _ if model.contains('/') => Self::OpenRouter,
            _ if model.contains(':') => Self::Ollama,
            _ if model.starts_with("claude") => Self::Anthropic,
            _ if model.starts_with("gemini") => Self::Gemini,
            _ if ["gpt", "o1", "o3", "o4"].iter().any(|start| model.starts_with(start)) => Self::OpenAi,
            _ => Self::Ollama,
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
    /// Where a subscription's token is refreshed.
    pub token_url: Option<Url>,
}

impl ModelConfig {
    pub fn provider(&self) -> Provider {
        let guess = || if self.base_url.is_some() { Provider::Compatible } else { Provider::serving(&self.model) };
        self.provider.unwrap_or_else(guess)
    }

    pub fn takes_images(&self) -> bool {
        self.images.unwrap_or(!matches!(self.provider(), Provider::Ollama | Provider::Compatible))
    }
}

/// The tokens of a ChatGPT sign-in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subscription {
    pub access_token: Secret,
    pub refresh_token: Secret,
    pub account_id: String,
}
