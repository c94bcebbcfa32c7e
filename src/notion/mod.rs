//! Notion's API: its pace, its paging and its limits.

mod databases;
mod pages;
pub mod sync;

use std::time::Duration;

use jiff::Timestamp;
use reqwest::{Method, Response, StatusCode};
use serde_json::{Value, json};
use tokio::{sync::Mutex, time::Instant};

use crate::{
    domain::{Fault, FaultKind, NotionAccount, Secret, Service, text},
    oauth::TokenSource,
    policy::task::timetable,
    vault::Vault,
};

/// It takes three requests a second.
const GAP: Duration = Duration::from_millis(340);
const TRIES: u32 = 5;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Of one piece of rich text, in UTF-16 units.
const LONGEST_PIECE: usize = 2000;
const MOST_PAGES: usize = 200;

/// When the next request may leave, from anywhere in errand.
static TURN: Mutex<Option<Instant>> = Mutex::const_new(None);

pub struct Notion {
    account: NotionAccount,
    /// For an account that has no token of its own.
    tokens: TokenSource,
    client: reqwest::Client,
}

fn trouble(why: impl std::fmt::Display) -> Fault {
    FaultKind::Notion.because(format!("Notion failed: {why}"))
}

/// In as many pieces as it takes.
fn rich_text(text: &str) -> Value {
    let (mut pieces, mut length) = (vec![String::new()], 0);
    for c in text.chars() {
        length += c.len_utf16();
        if length > LONGEST_PIECE {
            pieces.push(String::new());
            length = c.len_utf16();
        }
        pieces.last_mut().into_iter().for_each(|piece| piece.push(c));
    }
    pieces.iter().map(|piece| json!({"type": "text", "text": {"content": piece}})).collect()
}

fn plain_text(pieces: &Value) -> String {
    pieces.as_array().into_iter().flatten().filter_map(|piece| piece["plain_text"].as_str()).collect()
}

/// Whatever its title's column is called.
fn title_of(page: &Value) -> String {
    let title = page["properties"].as_object().into_iter().flatten().find(|(_, property)| property["type"] == "title");
    title.map(|(_, property)| plain_text(&property["title"])).unwrap_or_default()
}

/// How long to wait before asking again, by the rules of Notion's SDK. None if the request may have had its effect.
fn backoff(method: &Method, response: &Response, tries: u32) -> Option<Duration> {
    let status = response.status().as_u16();
    if !(matches!(status, 429 | 529) || matches!(status, 500 | 503) && *method == Method::GET) {
        return None;
    }
    let now = Timestamp::now();
    let asked =
        response.headers().get("retry-after").and_then(|value| timetable::retry_after(value.to_str().ok()?, now));
    let usual = || Duration::from_secs(1 << (tries - 1)).mul_f64(0.5 + fastrand::f64());
    Some(asked.map_or_else(usual, |at| at.duration_since(now).try_into().unwrap_or_default()).min(LONGEST_PAUSE))
}

impl Notion {
    pub fn new(account: NotionAccount, vault: &Vault) -> Result<Self, Fault> {
        let client =
            reqwest::Client::builder().timeout(Duration::from_secs(60)).redirect(reqwest::redirect::Policy::none());
        let tokens = TokenSource::new(vault.clone(), Service::Notion);
        Ok(Self { account, tokens, client: client.build().map_err(trouble)? })
    }

    pub async fn connected(vault: &Vault) -> Result<Self, Fault> {
        Self::new(vault.read().await?.notion.ok_or_else(NotionAccount::missing)?, vault)
    }

    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value, Fault> {
        let token = match &self.account.token {
            Some(token) => token.clone(),
            None => self.tokens.current().await?.ok_or_else(NotionAccount::missing)?,
        };
        let mut response = self.send(&method, path, body.as_ref(), &token).await?;
        if response.status() == StatusCode::UNAUTHORIZED && self.account.token.is_none() {
            response = self.send(&method, path, body.as_ref(), &self.tokens.renew(&token).await?.access_token).await?;
        }
        let (status, answer) = (response.status(), response.json::<Value>().await);
        let said = answer.as_ref().ok().and_then(|answer| answer["message"].as_str()).unwrap_or_default();
        let said = text::shorten(&text::one_line(said), 300);
        match status {
            _ if status.is_success() => answer.map_err(|_| trouble("its answer is not JSON.")),
            StatusCode::UNAUTHORIZED if self.account.token.is_none() => {
                Err(Service::Notion.expired("its token is no longer accepted"))
            }
            StatusCode::UNAUTHORIZED => Err(trouble("it does not take the token. Run `errand notion connect` again.")),
            StatusCode::TOO_MANY_REQUESTS => Err(trouble("it keeps asking for a slower pace.")),
            StatusCode::NOT_FOUND => Err(FaultKind::NotFound.because(
                "Notion does not show that page to errand. Share it with the token's integration, under Connections.",
            )),
            _ => Err(trouble(format!("HTTP {}. {said}", status.as_u16()))),
        }
    }

    /// Keeps to Notion's pace, and asks again while Notion is busy.
    async fn send(&self, method: &Method, path: &str, body: Option<&Value>, token: &Secret) -> Result<Response, Fault> {
        let mut tries = 1;
        loop {
            let mut turn = TURN.lock().await;
            tokio::time::sleep_until(turn.unwrap_or_else(Instant::now)).await;
            let mut request = self.client.request(method.clone(), self.account.endpoint(path));
            request = request.bearer_auth(token.expose()).header("Notion-Version", NotionAccount::API_VERSION);
            if let Some(body) = body {
                request = request.json(body);
            }
            let sent = request.send().await;
            *turn = Some(Instant::now() + GAP);
            let response = sent.map_err(|error| trouble(format!("it cannot be reached ({}).", error.without_url())))?;
            let Some(pause) = backoff(method, &response, tries).filter(|_| tries < TRIES) else { return Ok(response) };
            *turn = Some(Instant::now() + pause.max(GAP));
            tries += 1;
        }
    }

    /// All of a list or none of it, since what is missing would pass for deleted.
    async fn list(&self, path: &str) -> Result<Vec<Value>, Fault> {
        let (mut all, mut request) = (Vec::new(), json!({"page_size": 100}));
        for _ in 0..MOST_PAGES {
            let mut answer = self.call(Method::POST, path, Some(request.clone())).await?;
            let Value::Array(results) = answer["results"].take() else { break };
            all.extend(results);
            match answer["next_cursor"].take() {
                _ if answer["request_status"]["type"] == "incomplete" => break,
                _ if answer["has_more"] == false => return Ok(all),
                cursor => request["start_cursor"] = cursor,
            }
        }
        Err(trouble("it gave only a part of a list."))
    }
}
