//! Signs in to an MCP server, Notion or ChatGPT, from the link that the user opens to the tokens in the vault.

use std::{sync::Mutex, time::Duration};

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{
    domain::*,
    engine::{Caller, Engine},
    lock::Lock,
    mcp,
    oauth::{Arrival, AuthorizationServer, Flow, Redirect},
    protocol::{AuthorizationOrder, AuthorizationPrompt, Event, Message},
};

const WAITING_TIME: Duration = Duration::from_secs(15 * 60);
/// OpenAI redirects to no other.
const CHATGPT_REDIRECT: &str = "http://localhost:1455/auth/callback";

/// The sign-in that is under way. There is one at a time, since redirects have fixed ports.
#[derive(Default)]
pub struct Authorizing {
    latest: Mutex<Option<(mpsc::Sender<Arrival>, CancellationToken)>>,
    /// Held until its port is free again.
    turn: tokio::sync::Mutex<()>,
}

impl Authorizing {
    pub async fn paste(&self, address: Secret) -> Result<(), Fault> {
        let (arrivals, _) = self.latest.locked().clone().ok_or_else(Arrival::unexpected)?;
        Arrival::deliver(&arrivals, address).await
    }

    pub fn cancel(&self) {
        if let Some((_, cancel)) = self.latest.locked().take() {
            cancel.cancel();
        }
    }
}

/// What the tokens are stored for, once they have come.
enum Target {
    Mcp(Name, McpServer),
    Notion(NotionAccount),
    ChatGpt(Name),
}

impl Engine {
    pub(in crate::engine) async fn authorize(&self, order: AuthorizationOrder, caller: &Caller) -> Result<(), Fault> {
        let ((arrivals, mut arrived), cancel, service) = (mpsc::channel(8), CancellationToken::new(), order.service());
        self.authorizing.cancel();
        *self.authorizing.latest.locked() = Some((arrivals.clone(), cancel.clone()));
        let _turn = self.authorizing.turn.lock().await;
        let waiting = async {
            let (target, server, redirect) = self.prepare_authorization(order).await?;
            let flow = Flow::new(service.clone(), server, redirect.url.clone());
            let prompt = AuthorizationPrompt {
                service: service.clone(),
                url: flow.url.clone(),
                redirect: redirect.url.clone(),
                is_listening: redirect.is_listening(),
            };
            let _ = caller.outgoing.send(Message::Event(Event::Authorize(Box::new(prompt)))).await;
            let mut serving = std::pin::pin!(redirect.serve(arrivals));
            loop {
                let Arrival { address, outcome } = tokio::select! {
                    Some(arrival) = arrived.recv() => arrival,
                    () = &mut serving => return Err(Fault::bug()),
                };
                match flow.recognise(address.expose()) {
                    Ok(callback) => return Ok((target, flow, callback, outcome)),
                    Err(fault) => drop(outcome.send(Err(fault))),
                }
            }
        };
        let (target, flow, callback, outcome) = tokio::select! {
            arrived = waiting => arrived?,
            () = cancel.cancelled() => return Err(FaultKind::Cancelled.because("The sign-in was cancelled, or another has begun.")),
            () = tokio::time::sleep(WAITING_TIME) => {
                return Err(FaultKind::Timeout.because("The sign-in was not finished in 15 minutes. Begin it again."));
            }
        };
        let stored = async { self.store_authorization(target, flow.finish(callback).await?).await }.await;
        let _ = outcome.send(stored.clone());
        stored
    }

    async fn prepare_authorization(
        &self,
        order: AuthorizationOrder,
    ) -> Result<(Target, AuthorizationServer, Redirect), Fault> {
        let mut vault = self.runner.vault.read().await?;
        let last = vault.authorizations.remove(&order.service()).map(|last| last.client);
        let last_own = last.clone().filter(|client| client.is_users_own).map(|client| client.credentials);
        Ok(match order {
            AuthorizationOrder::Mcp { server: name, client, mut scopes } => {
                let server = vault.mcp_servers.remove(&name).ok_or_else(|| McpServer::unknown(&name))?;
                let url = server.sign_in_address().ok_or_else(|| {
                    Fault::usage(format!(
                        "{name} is a program, or has an Authorization header. To sign in, add its address with no such header."
                    ))
                })?;
                let last_origin = last
                    .as_ref()
                    .filter(|_| client.is_none() && last_own.is_some())
                    .map(|last| last.token_url.origin());
                let client = client.or(last_own);
                let redirect = match client {
                    Some(_) => Redirect::at(AuthorizationOrder::REDIRECT).await?,
                    None => Redirect::on_free_port().await?,
                };
                // Asking for one more scope must not lose the others.
                scopes.extend(last.into_iter().flat_map(|client| client.scopes));
                let found = Box::pin(mcp::discover(&name, url, client, scopes, &redirect.url)).await?;
                let origin = found.client.token_url.origin();
                if last_origin.is_some_and(|last| last != origin) {
                    return Err(Fault::usage(format!(
                        "{name} now signs in at {}, where your client was not registered. Give a --client-id for it, or run `errand mcp logout {name}` first.",
                        origin.ascii_serialization()
                    )));
                }
                (Target::Mcp(name, server), found, redirect)
            }
            AuthorizationOrder::Notion(given) => {
                let none =
                    || Fault::usage("There is no sign-in to renew. Run `errand notion connect PAGE --client-id ID`.");
                let (account, client) = given.or(vault.notion.zip(last_own)).ok_or_else(none)?;
                let server = AuthorizationServer::notion(&account, client)?;
                (Target::Notion(account), server, Redirect::at(AuthorizationOrder::REDIRECT).await?)
            }
            AuthorizationOrder::ChatGpt { model } => {
                let token_url = self.config()?.models.get(&model).and_then(|config| config.token_url.clone());
                let server = AuthorizationServer::chatgpt(token_url.as_ref())?;
                (Target::ChatGpt(model), server, Redirect::at(CHATGPT_REDIRECT).await?)
            }
        })
    }

    async fn store_authorization(&self, target: Target, new: Authorization) -> Result<(), Fault> {
        match target {
            Target::Notion(account) => Box::pin(self.connect_notion(Some(account), Some(new))).await.map(drop),
            Target::ChatGpt(_) if new.account.is_none() => Err(FaultKind::Model
                .because("The sign-in names no ChatGPT account. Sign in with an account that has a subscription.")),
            Target::ChatGpt(model) => {
                self.runner.vault.change(|vault| Ok(vault.authorizations.insert(Service::ChatGpt(model), new))).await?;
                Ok(())
            }
            Target::Mcp(name, server) => {
                let key = name.clone();
                let stored = self.runner.vault.change(move |vault| {
                    // Its name may have been given to another address meanwhile, which must not get the tokens.
                    vault
                        .mcp_servers
                        .get(&key)
                        .filter(|now| **now == server)
                        .ok_or_else(|| McpServer::unknown(&key))?;
                    Ok(vault.authorizations.insert(Service::Mcp(key), new))
                });
                stored.await?;
                self.toolbox.servers.forget(&name);
                Ok(())
            }
        }
    }
}
