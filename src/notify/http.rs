//! ntfy, webhooks and the heartbeat, and the requests that every service over HTTP makes.

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::{Client, Method, RequestBuilder, Response, header::RETRY_AFTER, multipart, redirect};
use serde_json::{Value, json};
use url::Url;

use super::{SEND_TIME, SendError, as_json, explained, fit, push::level};
use crate::domain::{Alert, Secret, text};

/// ntfy turns a longer message into an attachment.
const NTFY_BYTES: usize = 4000;
/// Beside a picture the message goes in the address, where each byte may take three.
const NTFY_CAPTION_BYTES: usize = 1500;
const SLACK_BYTES: usize = 4000;
const DISCORD_BYTES: usize = 2000;
const ANSWER_BYTES: usize = 64 << 10;
/// Where Telegram, Gotify, Pushover, and Matrix and ntfy say why they refuse.
const REASON_FIELDS: [&str; 4] = ["/description", "/errorDescription", "/errors/0", "/error"];

impl From<reqwest::Error> for SendError {
    // The address is a secret.
    fn from(error: reqwest::Error) -> Self {
        explained(&error.without_url())
    }
}

/// A redirect would turn a POST into a GET, and its 200 would pass for delivery.
pub(super) fn request(method: Method, url: Url, token: Option<&Secret>) -> Result<RequestBuilder, SendError> {
    let request =
        Client::builder().redirect(redirect::Policy::none()).user_agent("errand").build()?.request(method, url);
    Ok(match token {
        Some(token) => request.bearer_auth(token.expose()),
        None => request,
    })
}

pub(super) fn post(url: Url, token: Option<&Secret>) -> Result<RequestBuilder, SendError> {
    request(Method::POST, url, token)
}

/// `base` with more segments in its path.
pub(super) fn below(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

pub(super) async fn deliver(request: RequestBuilder) -> Result<(), SendError> {
    accepted(request).await.map(drop)
}

/// The answer's JSON, or null if it has none.
pub(super) async fn exchange(request: RequestBuilder) -> Result<Value, SendError> {
    Ok(serde_json::from_slice(&start_of(accepted(request).await?).await).unwrap_or_default())
}

async fn accepted(request: RequestBuilder) -> Result<Response, SendError> {
    let response = request.send().await?;
    if response.status().is_success() {
        return Ok(response);
    }
    let status = response.status().as_u16();
    let header = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()).map(str::to_owned);
    let body = start_of(response).await;
    let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
    // Telegram gives its wait in seconds and Matrix in milliseconds, and not always in the header too.
    let seconds =
        answer["parameters"]["retry_after"].as_u64().or(answer["retry_after_ms"].as_u64().map(|ms| ms.div_ceil(1000)));
    let reason = REASON_FIELDS.iter().find_map(|field| answer.pointer(field)?.as_str());
    let said = text::one_line(reason.unwrap_or(&String::from_utf8_lossy(&body)));
    let retry_after = header.or(seconds.map(|seconds| seconds.to_string()));
    Err(SendError::Http { status, said, retry_after, answer: Box::new(answer) })
}

async fn start_of(mut response: Response) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < ANSWER_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend(chunk);
    }
    body
}

/// A server that takes no picture still gets the words.
pub(super) fn is_settled(sent: &Result<(), SendError>) -> bool {
    !matches!(sent, Err(SendError::Http { status: 400 | 413, .. }))
}

pub async fn ntfy(
    topic: &Url,
    token: Option<&Secret>,
    alert: &Alert,
    picture: Option<Vec<u8>>,
) -> Result<(), SendError> {
    let (own, others): (Vec<_>, Vec<_>) = topic.query_pairs().partition(|(key, _)| key == "priority");
    let priority = level(alert.priority, own.first().and_then(|(_, level)| level.parse().ok()), [2, 3, 4, 5]);
    let mut url = topic.clone();
    // Of two values for one key, ntfy takes the first, which is the user's.
    url.query_pairs_mut()
        .clear()
        .extend_pairs(others)
        .append_pair("title", &text::one_line(&alert.notification.title))
        .append_pair("priority", &priority.to_string())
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

pub async fn slack(url: &Url, room: Option<&str>, alert: &Alert) -> Result<(), SendError> {
    // Escaped, so that a page cannot mention the channel or disguise a link.
    let words = format!("{}: {}", alert.notification.title, alert.text());
    let words = words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut payload = json!({"text": fit(&words, SLACK_BYTES), "mrkdwn": false});
    if let Some(room) = room {
        payload["channel"] = json!(room);
    }
    deliver(post(url.clone(), None)?.json(&payload)).await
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
