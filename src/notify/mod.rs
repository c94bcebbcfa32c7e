//! The ways out: desktop popups, the terminal, HTTP services, mail, Apprise, and a command of the user's.

mod apprise;
mod command;
mod desktop;
mod email;
mod html;
mod http;
mod matrix;
mod push;
mod telegram;
pub mod terminal;

use std::{collections::BTreeSet, time::Duration};

pub use desktop::{pop_up, show_from_stdin};
use futures::future::OptionFuture;
pub use http::heartbeat;
use serde_json::{Value, json};

use crate::domain::{Alert, Channel, Fault, FaultKind, text};

const SEND_TIME: Duration = Duration::from_secs(30);
const LONGEST_BODY: usize = 64 << 10;
/// Pushover takes no more, in characters.
const LONGEST_TITLE: usize = 250;

#[derive(Debug, thiserror::Error)]
pub enum SendError {
    #[error("it answered HTTP {status} {}", text::shorten(said, 120))]
    Http { status: u16, said: String, retry_after: Option<String>, answer: Box<Value> },
    #[error("it gave no answer in {} s", SEND_TIME.as_secs())]
    Silent,
    #[error("{0}")]
    Failed(String),
    /// A mail server's answer, with its code.
    #[error("{1}")]
    Smtp(u16, String),
    /// A command ended with an error.
    #[error("{}", text::shorten(.0, 300))]
    Exit(String),
    /// The service works, but the user has yet to put something right there.
    #[error("{}", text::shorten(.0, 300))]
    Setup(String),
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
            Self::Http { .. } | Self::Smtp(..) | Self::Exit(_) | Self::Setup(_) | Self::Silent => FailureKind::Refused,
        }
    }

    /// A server or a program may quote the request, and the error is stored and shown.
    fn without(mut self, secrets: &[String]) -> Self {
        if let Self::Http { said, .. } | Self::Exit(said) | Self::Setup(said) = &mut self {
            *said = secrets.iter().fold(said.clone(), |said, secret| said.replace(secret, "…"));
        }
        self
    }
}

impl From<SendError> for Fault {
    fn from(error: SendError) -> Self {
        let why = error.to_string();
        let advice = if matches!(error, SendError::Setup(_)) { "" } else { " Check it, or add it again." };
        FaultKind::Channel.because(format!("The channel failed: {}.{advice}", why.trim_end_matches([' ', '.'])))
    }
}

/// Finds what is wrong with a channel without using it.
pub fn validate(channel: &Channel) -> Result<(), Fault> {
    channel.targets().iter().try_for_each(|target| match target {
        Channel::Email { to, from, .. } => email::validate(to, from),
        _ => Ok(()),
    })
}

/// As `validate`, and also asks Apprise about a URL that is for it.
pub async fn check(channel: &Channel) -> Result<(), Fault> {
    match channel {
        Channel::Apprise { url, reason, program } => apprise::check(program.as_deref(), url, reason).await,
        _ => validate(channel),
    }
}

/// `reached` holds the places of the channel's targets that have this alert, so that a retry for one does
/// not repeat it to the others. The error is one that calls for a retry, if there is such.
pub async fn send(channel: &Channel, alert: &Alert, reached: &mut BTreeSet<usize>) -> Result<(), SendError> {
    let mut errors = Vec::new();
    for (place, target) in channel.targets().iter().enumerate() {
        if !reached.contains(&place) {
            let error = send_to(target, alert).await.err().map(|error| error.without(&target.secrets()));
            reached.extend(error.is_none().then_some(place));
            errors.extend(error);
        }
    }
    errors.into_iter().min_by_key(|error| error.kind() == FailureKind::Final).map_or(Ok(()), Err)
}

async fn send_to(channel: &Channel, alert: &Alert) -> Result<(), SendError> {
    // A picture that retention has removed meanwhile is done without.
    let picture = OptionFuture::from(alert.picture.as_ref().map(tokio::fs::read)).await.and_then(Result::ok);
    let sending = async {
        match channel {
            Channel::Ntfy { topic, token } => http::ntfy(topic, token.as_ref(), alert, picture).await,
            Channel::Webhook { url, token } => http::webhook(url, token.as_ref(), alert, picture).await,
            Channel::Slack { url, room } => http::slack(url, room.as_deref(), alert).await,
            Channel::Discord { url } => http::discord(url, alert, picture).await,
            Channel::Email { to, from, server, password } => {
                email::send(to, from, server, password.as_ref(), alert, picture).await
            }
            Channel::Command { program, arguments } => command::run(program, arguments, alert).await,
            Channel::Telegram(bot) => telegram::send(bot, alert, picture).await,
            Channel::Matrix(room) => matrix::send(room, alert, picture).await,
            Channel::Gotify(server) => push::gotify(server, alert).await,
            Channel::Pushover(account) => push::pushover(account, alert, picture).await,
            Channel::Json(receiver) => apprise::post_json(receiver, alert, picture).await,
            Channel::Apprise { url, program, .. } => apprise::run(program.as_deref(), url, alert).await,
            Channel::Several { .. } => Err(SendError::Setup("its targets are lists themselves".into())),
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
    fit_units(whole, bytes, char::len_utf8)
}

/// As `fit`, for a service that measures each character by `size`.
fn fit_units(whole: &str, most: usize, size: fn(char) -> usize) -> String {
    let (plain, length) = (text::plain(whole), |text: &str| text.chars().map(size).sum::<usize>());
    if length(&plain) <= most {
        return plain;
    }
    let mark = format!("…\n{}", t!("alert-cut"));
    let mut used = length(&mark);
    let fits = |letter: &char| {
        used += size(*letter);
        used <= most
    };
    plain.chars().take_while(fits).chain(mark.chars()).collect()
}

/// The body and the page's address, which outlasts a cut unless it is very long itself.
fn fit_with_link(alert: &Alert, most: usize, size: fn(char) -> usize) -> String {
    let body = body_or_title(alert);
    let Some(link) = alert.url.as_ref().map(|url| url.as_str()).filter(|link| link.len() < most / 2) else {
        return fit_units(body, most, size);
    };
    let body = fit_units(body, most - link.len() - 1, size);
    if body.contains(link) { body } else { format!("{body}\n{link}") }
}

/// Services refuse an empty message.
fn body_or_title(alert: &Alert) -> &str {
    Some(&alert.notification.body).filter(|body| !body.trim().is_empty()).unwrap_or(&alert.notification.title)
}

fn short_title(alert: &Alert) -> String {
    text::shorten(&text::one_line(&alert.notification.title), LONGEST_TITLE)
}

/// An error with its causes, which is where "connection refused" is.
fn explained(error: &(dyn std::error::Error + 'static)) -> SendError {
    let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    SendError::Failed(text::shorten(&text::one_line(&cause.to_string()), 200))
}
