//! The remote API's port, its tokens, who is connected, and the audit log.

mod relay;

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex},
};

use jiff::Timestamp;
pub use relay::{Relay, RelayCommand};
use subtle::ConstantTimeEq;
use tokio::{net::TcpListener, sync::watch};
use tokio_util::sync::CancellationToken;

use super::{Engine, timer::sleep_toward};
use crate::{
    config::Config,
    domain::*,
    lock::Lock,
    protocol::{Event, NewToken, RemoteView, TokenOrder},
    run::LivePage,
};

const MOST_CLIENTS: usize = 32;
const MOST_RELAYS: usize = 8;

#[derive(Default)]
pub struct Access {
    listener: watch::Sender<Option<Arc<TcpListener>>>,
    /// Marked as changed whenever a token is removed.
    removals: watch::Sender<()>,
    /// Held while the port is moved, which takes several steps.
    moving: tokio::sync::Mutex<()>,
    visitors: Mutex<BTreeMap<PageId, Connection>>,
}

struct Connection {
    visitor: RemoteClient,
    live_page: Option<Arc<LivePage>>,
    dismissed: CancellationToken,
}

/// A visitor is listed for as long as it holds this.
pub struct Admission {
    engine: Arc<Engine>,
    id: PageId,
    dismissed: CancellationToken,
    token: Token,
}

impl Access {
    pub fn address(&self) -> Option<SocketAddr> {
        self.listener.borrow().as_ref()?.local_addr().ok()
    }

    pub fn live_page(&self, id: PageId) -> Option<Arc<LivePage>> {
        self.visitors.locked().get(&id)?.live_page.clone()
    }

    fn visitors(&self) -> Vec<RemoteClient> {
        self.visitors.locked().values().map(|each| each.visitor.clone()).collect()
    }

    fn dismiss(&self, is_meant: impl Fn(&RemoteClient) -> bool) -> usize {
        self.visitors
            .locked()
            .values()
            .filter(|each| is_meant(&each.visitor))
            .inspect(|each| each.dismissed.cancel())
            .count()
    }

    fn url(&self) -> Option<String> {
        let mut address = self.address()?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        Some(format!("http://{address}"))
    }
}

impl Engine {
    /// What the API is to serve on, now and whenever that changes.
    pub fn listeners(&self) -> watch::Receiver<Option<Arc<TcpListener>>> {
        self.access.listener.subscribe()
    }

    pub(super) async fn listen_as_configured(&self) -> Result<(), Fault> {
        let _moving = self.access.moving.lock().await;
        self.listen(self.config().ok().and_then(|config| config.remote.socket())).await
    }

    /// Changes the remote settings. If the new port cannot be opened, nothing changes.
    pub(super) async fn configure_remote(&self, changes: Vec<(String, Option<String>)>) -> Result<(), Fault> {
        let _moving = self.access.moving.lock().await;
        let edited = Config::edited(&Config::text(&self.runner.home)?, &changes).and_then(|text| Config::parse(&text));
        let held = self.access.address();
        if let Ok(wanted) = edited
            && let Err(fault) = self.listen(wanted.remote.socket()).await
        {
            return self.listen(held).await.and(Err(fault));
        }
        self.runner.config.change(changes).await
    }

    /// Opens, moves or closes the port.
    async fn listen(&self, wanted: Option<SocketAddr>) -> Result<(), Fault> {
        let held = self.access.address();
        if wanted == held {
            return Ok(());
        }
        // The old port goes first, as the two may differ only in their addresses.
        let old = self.access.listener.send_replace(None).map(|old| Arc::downgrade(&old));
        self.access.dismiss(|_| true);
        if let Some(old) = old {
            // The socket closes just after its last reference goes, so one more pause follows that.
            let mut is_open = true;
            while is_open {
                is_open = old.strong_count() > 0;
                tokio::time::sleep(std::time::Duration::from_millis(5)).await;
            }
        }
        let Some(address) = wanted else { return Ok(()) };
        let listener = TcpListener::bind(address).await.map_err(|error| {
            FaultKind::Daemon
                .because(format!("The remote API cannot listen on {address}: {error}. Choose another --port."))
        })?;
        self.access.listener.send_replace(Some(Arc::new(listener)));
        Ok(())
    }

    pub(in crate::engine) fn remote_view(&self) -> Result<RemoteView, Fault> {
        Ok(RemoteView { url: self.access.url(), tokens: self.store().tokens()?, visitors: self.access.visitors() })
    }

    pub(in crate::engine) async fn add_token(&self, order: TokenOrder) -> Result<NewToken, Fault> {
        let (expires_at, mut random) = (order.check(Timestamp::now())?, [0; 32]);
        getrandom::fill(&mut random)
            .map_err(|error| FaultKind::Daemon.because(format!("There is no randomness: {error}.")))?;
        let secret = format!("errand_{}", hex::encode(random));
        let digest = text::checksum(&secret);
        let saved = self.store().commit(move |store, changes| {
            let (TokenOrder { name, scopes, tasks, grants, .. }, known) = (order, store.tokens()?);
            let is_free = |name: &Name| known.iter().all(|token| token.name != *name);
            let name = name.unwrap_or_else(|| Name::from_words("default").first_that(is_free));
            if !is_free(&name) {
                return Err(Fault::usage(format!(
                    "There is a token {name} already. Choose another name, or remove that first."
                )));
            }
            let tasks = tasks.iter().map(|name| store.task_named(name).map(|task| (task.id, task.name)));
            let tasks = tasks.collect::<Result<_, _>>()?;
            changes.put_token(&Token { name: name.clone(), digest, scopes, tasks, grants, expires_at });
            Ok(name)
        });
        Ok(NewToken { name: saved.await?, url: self.access.url(), token: secret.into(), expires_at })
    }

    pub(in crate::engine) async fn remove_token(&self, name: Name) -> Result<(), Fault> {
        let removed = self.store().commit(move |store, changes| {
            if store.tokens()?.iter().all(|token| token.name != name) {
                return Err(FaultKind::NotFound
                    .because(format!("There is no token {name}. `errand remote status` lists them.")));
            }
            changes.remove_token(&name);
            Ok(())
        });
        removed.await?;
        self.access.removals.send_replace(());
        Ok(())
    }

    pub(in crate::engine) fn disconnect_client(&self, id: PageId) -> Result<(), Fault> {
        match self.access.dismiss(|visitor| visitor.id == id) {
            0 => Err(FaultKind::NotFound.because("No one is connected by that id. `errand remote status` lists them.")),
            _ => Ok(()),
        }
    }

    /// Returns when the token has been removed or has expired.
    pub async fn until_invalid(&self, token: &Token) {
        let mut removals = self.access.removals.subscribe();
        let is_stored = || self.store().tokens().is_ok_and(|all| all.iter().any(|other| other.digest == token.digest));
        while is_stored() && Timestamp::now() < token.expires_at {
            tokio::select! {
                _ = removals.changed() => {}
                () = sleep_toward(Some(token.expires_at)) => {}
            }
        }
    }

    /// It may have expired.
    pub fn token_of(&self, secret: &str) -> Result<Option<Token>, Fault> {
        let digest = text::checksum(secret);
        Ok(self.store().tokens()?.into_iter().find(|token| token.digest.as_bytes().ct_eq(digest.as_bytes()).into()))
    }

    pub fn admit_client(self: &Arc<Self>, token: &Token, peer: &str, has_page: bool) -> Result<Admission, Fault> {
        let present = self.access.visitors();
        if present.len() >= MOST_CLIENTS
            || has_page && present.iter().filter(|each| each.has_page).count() >= MOST_RELAYS
        {
            return Err(FaultKind::Limit
                .because(format!("There can be {MOST_CLIENTS} streams, {MOST_RELAYS} of them relays. Close one.")));
        }
        let (id, dismissed) = (self.store().new_id(), self.stopping.child_token());
        let visitor =
            RemoteClient { id, token: token.name.clone(), peer: peer.into(), has_page, since: Timestamp::now() };
        self.access.visitors.locked().insert(id, Connection { visitor, live_page: None, dismissed: dismissed.clone() });
        self.events.publish(Event::Visitors(self.access.visitors()));
        Ok(Admission { engine: self.clone(), id, dismissed, token: token.clone() })
    }

    pub async fn audit(&self, call: RemoteCall) {
        let noted = self.store().commit_unsynced(move |store, changes| Ok(changes.put_remote_call(store, &call)?));
        if let Err(fault) = noted.await {
            tracing::error!(%fault, "a remote call was not logged");
        }
    }
}

impl Admission {
    /// So that the user can watch it.
    pub fn show(&self, relay: &Relay) {
        self.engine
            .access
            .visitors
            .locked()
            .entry(self.id)
            .and_modify(|own| own.live_page = Some(relay.live_page.clone()));
    }

    /// Returns the reason. The time of idleness counts from this call.
    pub async fn ended(&self) -> &'static str {
        let idle = std::time::Duration::from_secs(self.engine.config().unwrap_or_default().remote.idle_seconds);
        tokio::select! {
            biased;
            () = self.dismissed.cancelled() => "errand has ended this session.",
            () = tokio::time::sleep(idle) => "This session has been idle for too long.",
            () = self.engine.until_invalid(&self.token) => "The token has expired, or was removed.",
        }
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        self.engine.access.visitors.locked().remove(&self.id);
        self.engine.events.publish(Event::Visitors(self.engine.access.visitors()));
    }
}
