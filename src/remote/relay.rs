//! `GET /relay`: a WebSocket that is the DevTools endpoint of one new page, which ends with it.

use std::time::Duration;

use axum::{
    Extension,
    extract::{
        RawQuery, State, WebSocketUpgrade,
        ws::{CloseFrame, Message, WebSocket, close_code, rejection::WebSocketUpgradeRejection},
    },
    response::Response,
};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    Api, ApiError, Peer,
    auth::{Bearer, LARGEST_BODY},
};
use crate::{
    domain::{Fault, Host, Name, RemoteCall, Scope, text},
    engine::{Admission, Relay, RelayCommand},
};

const WRITE_TIME: Duration = Duration::from_secs(30);

pub async fn open(
    State(api): State<Api>,
    Extension(token): Bearer,
    Extension(Peer(peer)): Extension<Peer>,
    RawQuery(query): RawQuery,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, ApiError> {
    token.require(Scope::Relay)?;
    let upgrade = upgrade.map_err(|_| Fault::usage("The relay is a WebSocket. Connect with a DevTools client."))?;
    let query = query.unwrap_or_default();
    let named = url::form_urlencoded::parse(query.as_bytes()).filter(|(key, _)| key != "token");
    let host = |(key, host): (std::borrow::Cow<str>, std::borrow::Cow<str>)| match &*key {
        "allow" => host.parse(),
        _ => Err(Fault::usage("The relay takes the parameters token and allow.")),
    };
    let hosts: Vec<Host> = named.map(host).collect::<Result<_, _>>()?;
    let pass = api.engine.admit_client(&token, &peer, true)?;
    let relay = api.engine.open_relay(&token, &hosts).await?;
    pass.show(&relay);
    let mut session = Session { api, pass, relay, token: token.name, peer };
    Ok(upgrade.max_message_size(LARGEST_BODY).max_frame_size(LARGEST_BODY).on_upgrade(async move |mut socket| {
        let reason = session.converse(&mut socket).await;
        let Session { api, pass, relay, .. } = session;
        api.engine.close_relay(relay);
        drop(pass);
        let farewell = Message::Close(Some(CloseFrame { code: close_code::POLICY, reason: reason.into() }));
        let _ = timeout(WRITE_TIME, socket.send(farewell)).await;
    }))
}

struct Session {
    api: Api,
    pass: Admission,
    relay: Relay,
    token: Name,
    peer: String,
}

impl Session {
    /// Returns why it has ended. Only the tool's commands count against idleness, not what the page does by itself.
    async fn converse(&mut self, socket: &mut WebSocket) -> &'static str {
        loop {
            let command = {
                let (messages, ended) = (&mut self.relay.messages, self.pass.ended());
                let next_command = async {
                    loop {
                        tokio::select! {
                            heard = socket.recv() => match heard {
                                Some(Ok(Message::Text(command))) => return Ok(command),
                                Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
                                _ => return Err("A message must be text, of 1 MB at most."),
                            },
                            message = messages.recv() => {
                                let message = message.ok_or("The page has closed, or its events were not taken in time.")?;
                                socket.send(Message::text(message)).await.map_err(|_| "")?;
                            }
                        }
                    }
                };
                tokio::select! {
                    biased;
                    reason = ended => return reason,
                    command = next_command => command,
                }
            };
            let refusal = match command {
                Ok(command) => self.pass_on(&command).await,
                Err(reason) => return reason,
            };
            if let Some(refusal) = refusal
                && !matches!(timeout(WRITE_TIME, socket.send(Message::text(refusal.to_string()))).await, Ok(Ok(())))
            {
                return "";
            }
        }
    }

    /// Returns the reply to a command that is refused.
    async fn pass_on(&self, message: &str) -> Option<Value> {
        let loose: Value = serde_json::from_str(message).unwrap_or_default();
        let command = serde_json::from_str::<RelayCommand>(message)
            .map_err(|error| Fault::usage(format!("That is no command for this one page: {error}.")));
        let refusal = command.and_then(|command| self.relay.pass(command)).err().map(ApiError::from);
        let call = text::shorten(&format!("relay {}", loose["method"].as_str().unwrap_or_default()), 200);
        let (status, token) = (refusal.as_ref().map_or(200, |refusal| refusal.0.as_u16()), Some(self.token.clone()));
        self.api.engine.audit(RemoteCall { at: Timestamp::now(), peer: self.peer.clone(), token, call, status }).await;
        refusal
            .map(|ApiError(_, fault)| json!({"id": loose["id"], "error": {"code": -32000, "message": fault.message}}))
    }
}
