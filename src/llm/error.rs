//! What can go wrong with a provider, and whether waiting helps.

use std::time::Duration;

use genai::webc;
use jiff::Timestamp;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::domain::{
    Fault, FaultKind, ModelConfig, Secret,
    text::{one_line, root_cause, shorten},
};

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("The model has no address. Give it one with `errand model add NAME --base-url URL`, or ERRAND_BASE_URL.")]
    NoAddress,
    #[error("The model has no key. Add it in Settings or with `errand model key`, or set {0}.")]
    NoKey(&'static str),
    #[error("{}", ModelConfig::unknown_provider(.0))]
    NoProvider(String),
    #[error(
        "The prompt has about {needed} tokens, and the model's context holds {limit}. Choose a model with a longer one."
    )]
    ContextTooSmall { needed: u64, limit: u64 },
    #[error("The provider's content filter stopped the answer ({0}). Reword the request, or try another model.")]
    Filtered(String),
    #[error("The provider answered {status}: {said} {}", advice(*status, *retry_after))]
    Status { status: u16, said: String, retry_after: Option<Duration> },
    #[error("The provider could not be reached: {0}. Check the model's address and the network.")]
    Unreachable(String),
    #[error("The model gave no answer in {0} s. Try again, or raise limits.model_seconds.")]
    Timeout(u64),
    #[error("The model's answer was cut off. Try again.")]
    CutOff,
    #[error("The provider's answer could not be read: {0}. Check the model's provider and address.")]
    Unreadable(String),
}

fn advice(status: u16, retry_after: Option<Duration>) -> String {
    match (status, retry_after) {
        (401 | 403, _) => {
            "The key was refused: correct it in Settings, with `errand model key`, or in ERRAND_API_KEY.".into()
        }
        (404, _) => "Check the model's name and address; `errand model available` lists the names.".into(),
        (_, Some(pause)) => format!("Try again in {} s.", pause.as_secs_f64().ceil()),
        (402 | 429, _) => "Check your credit and rate limit there.".into(),
        (500.., _) => "Try again later.".into(),
        _ => "Check the model's settings, or try another model.".into(),
    }
}

impl ModelError {
    pub fn is_unauthorized(&self) -> bool {
        matches!(self, Self::Status { status: 401, .. })
    }

    pub(super) fn is_bad_request(&self) -> bool {
        matches!(self, Self::Status { status: 400 | 422, .. })
    }

    pub(super) fn is_missing_route(&self) -> bool {
        matches!(self, Self::Status { status: 404 | 405 | 501, .. })
    }

    /// How long to wait before trying again, if that may help.
    pub(super) fn backoff(&self, tries: u32) -> Option<Duration> {
        let usual = Duration::from_secs(1 << (tries - 1));
        match self {
            Self::Status { status: 408 | 429 | 500.., retry_after, .. } => Some(retry_after.unwrap_or(usual)),
            Self::Unreachable(_) | Self::CutOff => Some(usual),
            _ => None,
        }
    }

    /// Providers quote a wrong key back.
    pub(super) fn without(mut self, key: Option<&Secret>) -> Self {
        if let (Self::Status { said, .. } | Self::Unreachable(said) | Self::Unreadable(said), Some(key)) =
            (&mut self, key)
        {
            *said = said.replace(key.expose(), "[key]");
        }
        self
    }

    pub(super) fn of_response(status: u16, body: &str, headers: &HeaderMap) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let mut said = shorten(&one_line(message_in(&json).unwrap_or(body)), 400);
        // OpenRouter's own message is only "Provider returned error".
        if let Some(raw) = json["error"]["metadata"].get("raw") {
            let raw = raw.as_str().map_or_else(|| raw.to_string(), str::to_owned);
            let inner: Value = serde_json::from_str(&raw).unwrap_or_default();
            said = format!("{said}: {}", shorten(&one_line(message_in(&inner).unwrap_or(&raw)), 400));
        }
        let header = headers.get("retry-after").and_then(|value| value.to_str().ok());
        let mut details = json["error"]["details"].as_array().into_iter().flatten();
        let of_gemini = details.find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s'));
        let status = match status {
            // Gemini calls a wrong key a bad request.
            _ if body.contains("API_KEY_INVALID") => 401,
            // OpenAI calls an empty account a rate limit, but waiting does not help.
            _ if json["error"]["code"] == "insufficient_quota" => 402,
            status => status,
        };
        let (said, retry_after) =
            (format!("{}.", said.trim_end_matches('.')), header.or(of_gemini).and_then(retry_after));
        Self::Status { status, said, retry_after }
    }

    /// An error inside an answer or a stream's event, which comes after the status 200 has been sent.
    pub(super) fn reported_in(event: &Value) -> Option<Self> {
        let places = [&event["error"], &event["response"]["error"], &event["choices"][0]["error"]];
        let error = places.into_iter().find(|error| !error.is_null()).or((event["type"] == "error").then_some(event))?;
        let named = [&error["code"], &error["type"]].into_iter().find_map(|kind| status_of(kind.as_str()?));
        let numbered = error["code"].as_u64().and_then(|code| u16::try_from(code).ok()).filter(|code| *code >= 400);
        let body = serde_json::json!({"error": error}).to_string();
        Some(Self::of_response(numbered.or(named).unwrap_or(500), &body, &HeaderMap::new()))
    }

    fn of_web(error: &webc::Error) -> Self {
        match error {
            webc::Error::ResponseFailedStatus { status, body, headers } => {
                Self::of_response(status.as_u16(), body, headers)
            }
            webc::Error::Reqwest(error) => Self::Unreachable(root_cause(error)),
            other => Self::Unreadable(shorten(&one_line(&other.to_string()), 200)),
        }
    }

    fn of_genai(error: &genai::Error) -> Self {
        match error {
            genai::Error::WebModelCall { webc_error, .. } | genai::Error::WebAdapterCall { webc_error, .. } => {
                Self::of_web(webc_error)
            }
            genai::Error::HttpError { status, body, headers, .. } => Self::of_response(status.as_u16(), body, headers),
            genai::Error::ChatResponse { body, .. } if let Some(error) = Self::reported_in(body) => error,
            genai::Error::ChatResponseGeneration { response_body, cause, .. } => {
                Self::reported_in(response_body).unwrap_or_else(|| Self::Unreadable(shorten(&one_line(cause), 200)))
            }
            // A stream's error hides its status until it is unwrapped.
            genai::Error::WebStream { error, .. } => {
                match (error.downcast_ref(), error.downcast_ref::<reqwest::Error>()) {
                    (Some(inner), _) => Self::of_genai(inner),
                    (_, Some(error)) if error.is_connect() => Self::Unreachable(root_cause(error)),
                    _ => Self::CutOff,
                }
            }
            other => Self::Unreadable(shorten(&one_line(&other.to_string()), 200)),
        }
    }
}

fn message_in(body: &Value) -> Option<&str> {
    [&body["error"]["message"], &body["error"], &body["message"], &body["detail"]].into_iter().find_map(Value::as_str)
}

/// The status that Anthropic or OpenAI gives an error of this kind outside a stream.
fn status_of(kind: &str) -> Option<u16> {
    Some(match kind {
        "invalid_request_error" | "invalid_prompt" | "context_length_exceeded" => 400,
        "authentication_error" => 401,
        "billing_error" | "usage_limit_reached" => 402,
        "permission_error" => 403,
        "not_found_error" | "model_not_found" => 404,
        "request_too_large" => 413,
        "rate_limit_error" | "rate_limit_exceeded" => 429,
        "overloaded_error" | "server_is_overloaded" => 529,
        _ => return None,
    })
}

/// Seconds, or a date.
fn retry_after(value: &str) -> Option<Duration> {
    let until = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok();
    let seconds =
        value.parse().ok().or_else(|| Some(until()?.duration_since(Timestamp::now()).as_secs_f64().max(0.0)))?;
    Duration::try_from_secs_f64(seconds).ok()
}

impl From<genai::Error> for ModelError {
    fn from(error: genai::Error) -> Self {
        Self::of_genai(&error)
    }
}

impl From<reqwest::Error> for ModelError {
    fn from(error: reqwest::Error) -> Self {
        if error.is_decode() { Self::Unreadable(root_cause(&error)) } else { Self::Unreachable(root_cause(&error)) }
    }
}

impl From<ModelError> for Fault {
    fn from(error: ModelError) -> Self {
        FaultKind::Model.because(error.to_string())
    }
}
