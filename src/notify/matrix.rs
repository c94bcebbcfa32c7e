//! Matrix's client-server API, without end-to-end encryption.

use std::{collections::BTreeMap, sync::Mutex};

use reqwest::{Client, Method, RequestBuilder, header::CONTENT_TYPE};
use serde_json::{Value, json};
use url::Url;

use super::{
    SendError, fit_with_link,
    http::{below, deliver, exchange, request},
    short_title,
};
use crate::{
    domain::{Alert, Matrix, MatrixLogin, Priority, Secret, text},
    lock::Lock,
};

/// A whole event may be 65,536 bytes, and JSON's escapes can double a text.
const LONGEST_TEXT: usize = 30_000;
/// Signing in under one name adds one device to the account. Transaction ids hold for that device across sign-ins.
const DEVICE: &str = "errand";

/// By the checksum of the server and the login. Homeservers allow only a few sign-ins and joins in an hour.
static SESSIONS: Mutex<BTreeMap<String, Session>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
struct Session {
    homeserver: Url,
    token: Secret,
    /// The ids of the rooms that have been joined, by the names that channels give them.
    rooms: BTreeMap<String, String>,
}

pub async fn send(matrix: &Matrix, alert: &Alert, picture: Option<Vec<u8>>) -> Result<(), SendError> {
    let key = text::checksum(&json!([matrix.server, matrix.login]).to_string());
    let known = SESSIONS.locked().get(&key).cloned();
    if let Some(session) = known {
        match session.send(&key, matrix, alert, picture.clone()).await {
            Err(SendError::Http { status: 401, .. }) => _ = SESSIONS.locked().remove(&key),
            sent => return sent,
        }
    }
    Session::open(matrix).await?.send(&key, matrix, alert, picture).await
}

impl Session {
    async fn open(matrix: &Matrix) -> Result<Self, SendError> {
        let delegated = if matrix.discover { discover(&matrix.server).await } else { None };
        let homeserver = delegated.unwrap_or_else(|| matrix.server.clone());
        let token = match &matrix.login {
            MatrixLogin::Token(token) => token.clone(),
            MatrixLogin::Password { user, password } => {
                let login = json!({
                    "type": "m.login.password", "identifier": {"type": "m.id.user", "user": user},
                    "password": password, "device_id": DEVICE, "initial_device_display_name": DEVICE,
                });
                let url = below(&homeserver, &["_matrix", "client", "v3", "login"]);
                field(request(Method::POST, url, None)?.json(&login), "access_token").await?.into()
            }
        };
        Ok(Self { homeserver, token, rooms: BTreeMap::new() })
    }

    /// Keeps the session whatever the outcome, so that a wrong room does not use up the sign-ins.
    async fn send(
        mut self,
        key: &str,
        matrix: &Matrix,
        alert: &Alert,
        picture: Option<Vec<u8>>,
    ) -> Result<(), SendError> {
        let sent = self.post(matrix, alert, picture).await;
        if matches!(sent, Err(SendError::Http { status: 403 | 404, .. })) {
            self.rooms.remove(&matrix.room);
        }
        SESSIONS.locked().insert(key.into(), self);
        sent
    }

    async fn post(&mut self, matrix: &Matrix, alert: &Alert, picture: Option<Vec<u8>>) -> Result<(), SendError> {
        let room = self.join(&matrix.room).await?;
        // A retry has the same transaction id, so the homeserver posts the alert once.
        let put = |part: &str, content: Value| {
            let transaction = format!("errand-{}-{part}", alert.id);
            let call = self.call(Method::PUT, "client", &["rooms", &room, "send", "m.room.message", &transaction]);
            call.map(|call| deliver(call.json(&content)))
        };
        let kind = if matrix.notice || alert.priority == Priority::Low { "m.notice" } else { "m.text" };
        let body = format!("{}\n{}", short_title(alert), fit_with_link(alert, LONGEST_TEXT, char::len_utf8));
        // With empty mentions, an "@room" on a page rings no one.
        put("text", json!({"msgtype": kind, "body": body, "m.mentions": {}}))?.await?;

        let Some(picture) = picture else { return Ok(()) };
        let info = json!({"mimetype": "image/jpeg", "size": picture.len()});
        let upload = self.call(Method::POST, "media", &["upload"])?.header(CONTENT_TYPE, "image/jpeg").body(picture);
        match field(upload, "content_uri").await {
            Ok(uri) => {
                let image =
                    json!({"msgtype": "m.image", "body": "page.jpg", "url": uri, "info": info, "m.mentions": {}});
                put("picture", image)?.await
            }
            // A homeserver that takes no picture has still got the words.
            Err(SendError::Http { status, .. }) if status != 429 => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Joining resolves an alias and accepts an invitation, and does nothing for a member.
    async fn join(&mut self, name: &str) -> Result<String, SendError> {
        if let Some(id) = self.rooms.get(name) {
            return Ok(id.clone());
        }
        // From room version 12 on, an id is a hash of 43 characters with no server's name.
        let is_whole = name.contains(':') || name.starts_with('!') && name.len() == 44;
        let mut whole = name.to_owned();
        if !is_whole {
            let user = field(self.call(Method::GET, "client", &["account", "whoami"])?, "user_id").await?;
            whole += &user[user.find(':').unwrap_or(user.len())..];
        }
        let joined = field(self.call(Method::POST, "client", &["join", &whole])?.json(&json!({})), "room_id").await;
        let id = joined.map_err(|error| match error {
            SendError::Http { status: 400 | 403 | 404, said, .. } => {
                SendError::Setup(format!("{whole} cannot be joined ({said}). Check its name, and invite the user"))
            }
            other => other,
        })?;
        self.rooms.insert(name.into(), id.clone());
        Ok(id)
    }

    fn call(&self, method: Method, api: &str, path: &[&str]) -> Result<RequestBuilder, SendError> {
        request(method, below(&self.homeserver, &[&["_matrix", api, "v3"], path].concat()), Some(&self.token))
    }
}

/// The homeserver that a domain names as its own. One with weaker encryption is not taken.
async fn discover(server: &Url) -> Option<Url> {
    let url = below(server, &[".well-known", "matrix", "client"]);
    let answer = exchange(Client::builder().user_agent("errand").build().ok()?.get(url)).await.ok()?;
    let named = Url::parse(answer["m.homeserver"]["base_url"].as_str()?).ok()?;
    ["https", server.scheme()].contains(&named.scheme()).then_some(named)
}

async fn field(request: RequestBuilder, name: &str) -> Result<String, SendError> {
    let value = exchange(request).await?[name].as_str().map(str::to_owned);
    value.ok_or_else(|| {
        SendError::Setup(format!("its answer has no {name}. Check that the URL names a Matrix homeserver"))
    })
}
