//! The ways out: desktop popups, the terminal, HTTP services, mail, and a command of the user's.

mod command;
mod desktop;
mod email;
mod http;
pub mod terminal;

use std::time::Duration;

pub use desktop::{pop_up, show_from_stdin};
use futures::future::OptionFuture;
pub use http::heartbeat;
use serde_json::{Value, json};

use crate::domain::{Alert, Channel, Fault, FaultKind, text};

const SEND_TIME: Duration = Duration::from_secs(30);
const LONGEST_BODY: usize = 64 << 10;
const CUT_MARK: &str = "…\n(the rest is in `errand inbox`)";

#[derive(Debug, thiserror::Error)]
pub enum SendError {
    #[error("it answered HTTP {status} {said}")]
    Http { status: u16, said: String, retry_after: Option<String> },
    #[error("it gave no answer in {} s", SEND_TIME.as_secs())]
    Silent,
    #[error("{0}")]
    Failed(String),
    /// A mail server's answer, with its code.
    #[error("{1}")]
    Smtp(u16, String),
    /// A command ended with an error.
    #[error("{0}")]
    Exit(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    /// The channel is down or busy, and would fail with any alert.
    Unavailable,
    /// The cause may be the channel or this alert.
    Refused,
    /// This alert will never be accepted.
    Final,
}

impl SendError {
    pub fn kind(&self) -> FailureKind {
        match self {
            Self::Http { status: 400 | 413 | 422, .. } | Self::Smtp(552 | 554, _) => FailureKind::Final,
            Self::Http { status: 408 | 429 | 502..=504, .. } | Self::Failed(_) => FailureKind::Unavailable,
            Self::Http { .. } | Self::Smtp(..) | Self::Exit(_) | Self::Silent => FailureKind::Refused,
        }
    }
}

impl From<SendError> for Fault {
    fn from(error: SendError) -> Self {
        let why = error.to_string();
        FaultKind::Channel
            .because(format!("The channel failed: {}. Check it, or add it again.", why.trim_end_matches([' ', '.'])))
    }
}

/// Finds what is wrong with a channel without using it.
pub fn validate(channel: &Channel) -> Result<(), Fault> {
    match channel {
        Channel::Email { to, from, .. } => email::validate(to, from),
        _ => Ok(()),
    }
}

pub async fn send(channel: &Channel, alert: &Alert) -> Result<(), SendError> {
    // A picture that retention has removed meanwhile is done without.
    let picture = OptionFuture::from(alert.picture.as_ref().map(tokio::fs::read)).await.and_then(Result::ok);
    let sending = async {
        match channel {
            Channel::Ntfy { topic, token } => http::ntfy(topic, token.as_ref(), alert, picture).await,
            Channel::Webhook { url, token } => http::webhook(url, token.as_ref(), alert, picture).await,
            Channel::Slack { url, .. } => http::slack(url, alert).await,
            Channel::Discord { url } => http::discord(url, alert, picture).await,
            Channel::Email { to, from, server, password } => {
                email::send(to, from, server, password.as_ref(), alert, picture).await
            }
            Channel::Command { program, arguments } => command::run(program, arguments, alert).await,
            _ => Err(SendError::Failed(format!("errand cannot send to {} yet", channel.kind()))),
        }
    };
    tokio::time::timeout(SEND_TIME, sending).await.unwrap_or(Err(SendError::Silent))
}

/// What a webhook and a command are given.
fn as_json(alert: &Alert) -> Value {
    json!({
        "id": alert.id, "at": alert.at, "task": alert.task, "kind": alert.notification.kind, "priority": alert.priority,
        "title": alert.notification.title, "body": fit(&alert.notification.body, LONGEST_BODY), "url": alert.url,
    })
}

/// Harmless text of at most `bytes` bytes, that says so if it was cut.
fn fit(whole: &str, bytes: usize) -> String {
    let plain = text::plain(whole);
    if plain.len() <= bytes {
        return plain;
    }
    format!("{}{CUT_MARK}", &plain[..plain.floor_char_boundary(bytes - CUT_MARK.len())])
}

/// An error with its causes, which is where "connection refused" is.
fn explained(error: &(dyn std::error::Error + 'static)) -> SendError {
    let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    SendError::Failed(text::shorten(&text::one_line(&cause.to_string()), 200))
}
