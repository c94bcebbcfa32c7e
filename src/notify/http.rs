//! ntfy, webhooks and the heartbeat.

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::{Client, RequestBuilder, header::RETRY_AFTER, multipart, redirect};
use serde_json::json;
use url::Url;

use super::{SEND_TIME, SendError, as_json, explained, fit};
use crate::domain::{Alert, Priority, Secret, text};

/// ntfy turns a longer message into an attachment.
const NTFY_BYTES: usize = 4000;
/// Beside a picture the message goes in the address, where each byte may take three.
const NTFY_CAPTION_BYTES: usize = 1500;
const SLACK_BYTES: usize = 4000;
const DISCORD_BYTES: usize = 2000;

impl From<reqwest::Error> for SendError {
    // The address is a secret.
    fn from(error: reqwest::Error) -> Self {
        explained(&error.without_url())
    }
}

/// A redirect would turn a POST into a GET, and its 200 would pass for delivery.
fn post(url: Url, token: Option<&Secret>) -> Result<RequestBuilder, SendError> {
    let request = Client::builder().redirect(redirect::Policy::none()).user_agent("errand").build()?.post(url);
    Ok(match token {
        Some(token) => request.bearer_auth(token.expose()),
        None => request,
    })
}

async fn deliver(request: RequestBuilder) -> Result<(), SendError> {
    let mut response = request.send().await?;
    if response.status().is_success() {
        return Ok(());
    }
    let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()).map(str::to_owned);
    let said = response.chunk().await.ok().flatten().unwrap_or_default();
    let said = text::shorten(&text::one_line(&String::from_utf8_lossy(&said)), 120);
    Err(SendError::Http { status: response.status().as_u16(), said, retry_after })
}

/// A server that takes no picture still gets the words.
fn is_settled(sent: &Result<(), SendError>) -> bool {
    !matches!(sent, Err(SendError::Http { status: 400 | 413, .. }))
}

pub async fn ntfy(
    topic: &Url,
    token: Option<&Secret>,
    alert: &Alert,
    picture: Option<Vec<u8>>,
) -> Result<(), SendError> {
    let priority = match alert.priority {
        Priority::Low => "2",
        Priority::Normal => "3",
        Priority::High => "4",
        Priority::Urgent => "5",
    };
    let mut url = topic.clone();
    url.query_pairs_mut()
        .append_pair("title", &text::one_line(&alert.notification.title))
        .append_pair("priority", priority)
        .extend_pairs(alert.url.iter().map(|page| ("click", page.as_str())));
    if let Some(picture) = picture {
        let mut url = url.clone();
        url.query_pairs_mut()
            .append_pair("filename", "page.jpg")
            .append_pair("message", &fit(&alert.notification.body, NTFY_CAPTION_BYTES));
        let sent = deliver(post(url, token)?.body(picture)).await;
        if is_settled(&sent) {
            return sent;
        }
    }
    deliver(post(url, token)?.body(fit(&alert.notification.body, NTFY_BYTES))).await
}

pub async fn webhook(
    url: &Url,
    token: Option<&Secret>,
    alert: &Alert,
    picture: Option<Vec<u8>>,
) -> Result<(), SendError> {
    let mut payload = as_json(alert);
    payload["screenshot_base64"] = json!(picture.map(|picture| BASE64_STANDARD.encode(picture)));
    deliver(post(url.clone(), token)?.json(&payload)).await
}

pub async fn slack(url: &Url, alert: &Alert) -> Result<(), SendError> {
    // Escaped, so that a page cannot mention the channel or disguise a link.
    let words = format!("{}: {}", alert.notification.title, alert.text());
    let words = words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    deliver(post(url.clone(), None)?.json(&json!({"text": fit(&words, SLACK_BYTES), "mrkdwn": false}))).await
}

pub async fn discord(url: &Url, alert: &Alert, picture: Option<Vec<u8>>) -> Result<(), SendError> {
    let marks = text::pattern(r"(?<link>https?://[^\s<>\[\]]+)|[\\*_~`|>#\[\]<]");
    let escape =
        |found: &regex::Captures| format!("{}{}", if found.name("link").is_some() { "" } else { "\\" }, &found[0]);
    let words = marks.replace_all(&format!("{}: {}", alert.notification.title, alert.text()), escape).into_owned();
    let payload = json!({"content": fit(&words, DISCORD_BYTES), "allowed_mentions": {"parse": []}});
    if let Some(picture) = picture {
        let file = multipart::Part::bytes(picture).file_name("page.jpg");
        let form = multipart::Form::new().text("payload_json", payload.to_string()).part("files[0]", file);
        let sent = deliver(post(url.clone(), None)?.multipart(form)).await;
        if is_settled(&sent) {
            return sent;
        }
    }
    deliver(post(url.clone(), None)?.json(&payload)).await
}

/// Tells a monitor that errand is alive.
pub async fn heartbeat(url: &Url) -> Result<(), SendError> {
    deliver(Client::builder().user_agent("errand").timeout(SEND_TIME).build()?.get(url.clone())).await
}
