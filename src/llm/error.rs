//! What can go wrong with a provider, and whether waiting helps.

use std::time::Duration;

use genai::webc;
use jiff::Timestamp;
use reqwest::{StatusCode, header::HeaderMap};
use serde_json::Value;

use crate::domain::{
    Fault, FaultKind, Secret,
    text::{one_line, shorten},
};

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("The model has no address. Give it one with `errand model add NAME --base-url URL`, or ERRAND_BASE_URL.")]
    NoAddress,
    #[error("The model has no key. Add it in Settings or with `errand model key`, or set {0}.")]
    NoKey(&'static str),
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
    #[error(
        "The ChatGPT sign-in could not be refreshed: {0}. Sign in with Codex again, and repeat `errand model import`."
    )]
    Refresh(String),
}

fn advice(status: u16, retry_after: Option<Duration>) -> String {
    match (status, retry_after) {
        (401 | 403, _) => {
            "The key was refused: correct it in Settings, with `errand model key`, or in ERRAND_API_KEY.".into()
        }
        (404, _) => "Check the model's name and address; `errand model available` lists the names.".into(),
        (_, Some(pause)) => format!("Try again in {} s.", pause.as_secs()),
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

    fn status(status: StatusCode, body: &str, headers: &HeaderMap) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let message = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]]
            .into_iter()
            .find_map(Value::as_str);
        let said = format!("{}.", shorten(&one_line(message.unwrap_or(body)), 400).trim_end_matches('.'));
        let retry_after = headers.get("retry-after").and_then(|value| retry_after(value.to_str().ok()?));
        // Gemini calls a wrong key a bad request.
        let status = if body.contains("API_KEY_INVALID") { 401 } else { status.as_u16() };
        Self::Status { status, said, retry_after }
    }

    fn of_web(error: &webc::Error) -> Self {
        match error {
            webc::Error::ResponseFailedStatus { status, body, headers } => Self::status(*status, body, headers),
            webc::Error::Reqwest(error) => Self::Unreachable(root_cause(error)),
            other => Self::Unreadable(shorten(&one_line(&other.to_string()), 200)),
        }
    }

    fn of_genai(error: &genai::Error) -> Self {
        match error {
            genai::Error::WebModelCall { webc_error, .. } | genai::Error::WebAdapterCall { webc_error, .. } => {
                Self::of_web(webc_error)
            }
            genai::Error::HttpError { status, body, headers, .. } => Self::status(*status, body, headers),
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

/// Seconds, or a date.
fn retry_after(value: &str) -> Option<Duration> {
    let until = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok();
    let seconds =
        value.parse().ok().or_else(|| Some(until()?.duration_since(Timestamp::now()).as_secs_f64().max(0.0)))?;
    Duration::try_from_secs_f64(seconds).ok()
}

pub(super) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}

impl From<genai::Error> for ModelError {
    fn from(error: genai::Error) -> Self {
        Self::of_genai(&error)
    }
}

impl From<ModelError> for Fault {
    fn from(error: ModelError) -> Self {
        FaultKind::Model.because(error.to_string())
    }
}
