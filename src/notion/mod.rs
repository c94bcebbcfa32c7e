//! Notion's API: its pace, its paging and its limits.

mod databases;
mod pages;
pub mod sync;

use std::time::Duration;

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::{sync::Mutex, time::Instant};

use crate::domain::{Fault, FaultKind, NotionAccount, text};

const VERSION: &str = "2025-09-03";
/// It takes three requests a second.
const GAP: Duration = Duration::from_millis(340);
const TRIES: usize = 5;
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// Of one piece of rich text, in UTF-16 units.
const LONGEST_PIECE: usize = 2000;
const MOST_PAGES: usize = 200;

/// When the next request may leave, from anywhere in errand.
static TURN: Mutex<Option<Instant>> = Mutex::const_new(None);

pub struct Notion {
    account: NotionAccount,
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

impl Notion {
    pub fn new(account: NotionAccount) -> Result<Self, Fault> {
        let client =
            reqwest::Client::builder().timeout(Duration::from_secs(60)).redirect(reqwest::redirect::Policy::none());
        Ok(Self { account, client: client.build().map_err(trouble)? })
    }

    /// Only a request that was turned away for its pace is made again, since any other may have had its effect.
    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value, Fault> {
        let address = format!("{}/{path}", self.account.api.as_str().trim_end_matches('/'));
        for _ in 0..TRIES {
            let mut turn = TURN.lock().await;
            tokio::time::sleep_until(turn.unwrap_or_else(Instant::now)).await;
            let request = self.client.request(method.clone(), &address).bearer_auth(self.account.token.expose());
            let sent = body
                .iter()
                .fold(request.header("Notion-Version", VERSION), |request, body| request.json(body))
                .send()
                .await;
            *turn = Some(Instant::now() + GAP);
            let response = sent.map_err(|error| trouble(format!("it cannot be reached ({}).", error.without_url())))?;
            let status = response.status();
            if status == StatusCode::TOO_MANY_REQUESTS {
                let asked = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
                *turn = Some(Instant::now() + Duration::from_secs(asked.unwrap_or(1)).min(LONGEST_PAUSE));
                continue;
            }
            let answer = response.json::<Value>().await;
            let said = answer.as_ref().ok().and_then(|answer| answer["message"].as_str()).unwrap_or_default();
            let said = text::shorten(&text::one_line(said), 300);
            return match status {
                _ if status.is_success() => answer.map_err(|_| trouble("its answer is not JSON.")),
                StatusCode::UNAUTHORIZED => Err(trouble("it does not take the token. Run `errand notion connect` again.")),
                StatusCode::NOT_FOUND => Err(FaultKind::NotFound.because(
                    "Notion does not show that page to errand. Share it with the token's integration, under Connections.",
                )),
                _ => Err(trouble(format!("HTTP {}. {said}", status.as_u16()))),
            };
        }
        Err(trouble("it keeps asking for a slower pace."))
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
