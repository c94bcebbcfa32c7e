//! A service's tokens in the vault, refreshed when they are due or refused.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use jiff::Timestamp;
use url::Url;

use super::endpoint::{self, TokenError};
use crate::{
    domain::{Authorization, Fault, FaultKind, McpServer, Secret, Service},
    lock::Lock,
    vault::{Contents, Vault},
};

/// A refresh token works once, so two refreshes for one service must not overlap.
static TURNS: Mutex<BTreeMap<Service, Arc<tokio::sync::Mutex<()>>>> = Mutex::new(BTreeMap::new());

static IS_STOPPING: AtomicBool = AtomicBool::new(false);

/// For a daemon that is about to exit, which would lose the tokens that are on their way. No refresh begins after it.
pub async fn await_refreshes() {
    IS_STOPPING.store(true, Ordering::SeqCst);
    let turns: Vec<_> = TURNS.locked().values().cloned().collect();
    for turn in turns {
        drop(turn.lock().await);
    }
}

#[derive(Clone)]
pub struct TokenSource {
    vault: Vault,
    pub service: Service,
    /// Goes before the address that is stored with the tokens.
    pub token_url: Option<Url>,
    /// An MCP server's. Once its name stands for another address, the tokens under that name are not for this one.
    pub address: Option<Url>,
}

impl TokenSource {
    pub fn new(vault: Vault, service: Service) -> Self {
        Self { vault, service, token_url: None, address: None }
    }

    fn entry<'v>(&self, vault: &'v mut Contents) -> Option<&'v mut Authorization> {
        if let Service::Mcp(name) = &self.service
            && vault.mcp_servers.get(name).and_then(McpServer::sign_in_address) != self.address.as_ref()
        {
            return None;
        }
        vault.authorizations.get_mut(&self.service)
    }

    /// None if the user has not signed in.
    pub async fn stored(&self) -> Result<Option<Authorization>, Fault> {
        Ok(self.entry(&mut self.vault.read().await?).cloned())
    }

    /// The stored access token, or a new one if that is due. If none is to be had, the old one may still work.
    pub async fn current(&self) -> Result<Option<Secret>, Fault> {
        let Some(mut stored) = self.stored().await? else { return Ok(None) };
        if stored.is_due(Timestamp::now()) {
            stored = self.renew(&stored.access_token).await.unwrap_or(stored);
        }
        Ok(Some(stored.access_token))
    }

    /// Replaces the access token `stale`, unless another caller already has.
    pub async fn renew(&self, stale: &Secret) -> Result<Authorization, Fault> {
        let turn = TURNS.locked().entry(self.service.clone()).or_default().clone();
        let turn = turn.lock_owned().await;
        let old = self.stored().await?.ok_or_else(|| self.service.expired("it was removed"))?;
        if old.access_token != *stale {
            return Ok(old);
        }
        if IS_STOPPING.load(Ordering::SeqCst) {
            return Err(FaultKind::Cancelled.because("errand is stopping."));
        }
        // On a task of its own: given up half way, it would lose the only valid token.
        let source = self.clone();
        let refreshing = tokio::spawn(async move {
            let _turn = turn;
            source.refresh(old).await
        });
        refreshing.await.unwrap_or_else(|_| Err(Fault::bug()))
    }

    async fn refresh(&self, old: Authorization) -> Result<Authorization, Fault> {
        let service = self.service.clone();
        let token = old.refresh_token.as_ref().ok_or_else(|| service.expired("its token is no longer accepted"))?;
        let mut client = old.client.clone();
        client.token_url = self.token_url.clone().unwrap_or(client.token_url);
        let new = endpoint::refresh(&client, token).await.map_err(|error| match error {
            TokenError::Refused(_) => service.expired(&error.to_string()),
            _ => service.fault(format!(
                "The sign-in to {} could not be refreshed: {error}. It is kept; try again later, or renew it with `{}`.",
                service.title(),
                service.login_command()
            )),
        })?;
        let new = Authorization {
            client: old.client,
            refresh_token: new.refresh_token.or(old.refresh_token),
            account: old.account.or(new.account),
            ..new
        };
        let source = self.clone();
        let stored = self.vault.change(move |vault| match source.entry(vault) {
            Some(stored) if stored.access_token == old.access_token => {
                *stored = new.clone();
                Ok(new)
            }
            // The user has signed in again meanwhile.
            Some(stored) => Ok(stored.clone()),
            None => Err(service.expired("it was removed")),
        });
        stored.await
    }
}
