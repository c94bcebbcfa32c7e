//! The MCP servers that errand is a client of. Each is started when it is first needed, and again after it has died.

mod content;
mod discovery;
mod http;
mod serving;
mod session;

pub use discovery::discover;
pub use serving::{Offer, OfferedTool, serve};

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::Value;
use tokio::time::{Instant, timeout};

use self::session::{Session, SessionError};
use crate::{
    domain::{Fault, FaultKind, McpServer, Name, Service, Tool, ToolOutput},
    lock::Lock,
    oauth::TokenSource,
    vault::Vault,
};

/// How long a list of all tools waits for one server.
const PATIENCE: Duration = Duration::from_secs(5);
/// A server may have to download itself first.
const STARTING_TIME: Duration = Duration::from_secs(60);
/// Not every server says when its tools change.
const LIST_LIFE: Duration = Duration::from_secs(60);
const IDLE_TIME: Duration = Duration::from_secs(600);

type Listing = Result<Vec<Tool>, Fault>;

pub struct Servers {
    links: Mutex<HashMap<Name, Arc<Link>>>,
    vault: Vault,
}

struct Link {
    name: Name,
    server: McpServer,
    tokens: TokenSource,
    /// Held while it is started or listed, and not during a call.
    session: tokio::sync::Mutex<Option<Arc<Session>>>,
    state: Mutex<State>,
}

struct State {
    listing: Option<(Instant, Listing)>,
    /// It has kept a list waiting, and the next does not wait for it.
    is_slow: bool,
    /// Its last failure was for want of a sign-in.
    needs_sign_in: bool,
    used_at: Instant,
}

impl Link {
    fn failure(&self, why: impl std::fmt::Display) -> Fault {
        FaultKind::Tool.because(format!("The server {} failed: {why}. `errand mcp ls` tries it again.", self.name))
    }

    fn fault(&self, error: SessionError) -> Fault {
        self.state.locked().needs_sign_in = matches!(error, SessionError::Unauthorized(_));
        match error {
            SessionError::Unauthorized(fault) => fault,
            SessionError::Failed(why) => self.failure(why),
        }
    }

    async fn session(&self) -> Result<Arc<Session>, Fault> {
        let mut held = self.session.lock().await;
        if let Some(session) = held.clone()
            && session.is_open().await
        {
            return Ok(session);
        }
        let started = timeout(STARTING_TIME, Box::pin(Session::start(&self.server, &self.tokens))).await;
        let session = started.map_err(|_| self.failure("it does not answer"))?.map_err(|error| self.fault(error))?;
        Ok(held.insert(Arc::new(session)).clone())
    }

    async fn list(&self) -> Listing {
        let listed = async {
            let session = self.session().await?;
            let tools = timeout(STARTING_TIME / 4, session.tools(&self.name)).await;
            tools.map_err(|_| self.failure("it does not answer"))?.map_err(|error| self.fault(error))
        };
        let listing = listed.await;
        if listing.is_err() {
            self.session.lock().await.take();
        }
        let mut state = self.state.locked();
        (state.listing, state.is_slow) = (Some((Instant::now(), listing.clone())), listing.is_err());
        listing
    }

    /// The last listing, while nothing says that it is out of date.
    fn fresh_listing(&self) -> Option<Listing> {
        let has_changed =
            self.session.try_lock().is_ok_and(|held| held.as_ref().is_some_and(|session| session.has_changed()));
        let state = self.state.locked();
        state
            .listing
            .as_ref()
            .filter(|(at, _)| at.elapsed() < LIST_LIFE && !has_changed)
            .map(|(_, listing)| listing.clone())
    }
}

impl Servers {
    pub fn new(vault: Vault) -> Self {
        Self { links: Mutex::default(), vault }
    }

    fn link(&self, name: &Name, server: &McpServer) -> Arc<Link> {
        let mut links = self.links.locked();
        let link = links.get(name).filter(|link| link.server == *server).cloned().unwrap_or_else(|| {
            let state =
                Mutex::new(State { listing: None, is_slow: false, needs_sign_in: false, used_at: Instant::now() });
            let mut tokens = TokenSource::new(self.vault.clone(), Service::Mcp(name.clone()));
            tokens.address = server.sign_in_address().cloned();
            Arc::new(Link { name: name.clone(), server: server.clone(), tokens, session: Default::default(), state })
        });
        link.state.locked().used_at = Instant::now();
        links.insert(name.clone(), link.clone());
        link
    }

    /// Asks the server, and waits for it.
    pub async fn tools(&self, name: &Name, server: &McpServer) -> Listing {
        self.link(name, server).list().await
    }

    /// For a list of all tools, which one server must not hold up.
    pub async fn known_tools(&self, name: &Name, server: &McpServer) -> Listing {
        let link = self.link(name, server);
        if let Some(listing) = link.fresh_listing() {
            return listing;
        }
        let was_slow = std::mem::replace(&mut link.state.locked().is_slow, true);
        let is_under_way = link.session.try_lock().is_err();
        if !(was_slow && is_under_way) {
            let lister = link.clone();
            let listing = tokio::spawn(async move { lister.list().await });
            if !was_slow && let Ok(Ok(listing)) = timeout(PATIENCE, listing).await {
                return listing;
            }
        }
        let last = link.state.locked().listing.clone();
        last.map_or_else(|| Err(link.failure("it has not answered yet")), |(_, listing)| listing)
    }

    pub async fn find(&self, name: &Name, server: &McpServer, tool: &str) -> Result<Option<Tool>, Fault> {
        let (link, among) =
            (self.link(name, server), |tools: Vec<Tool>| tools.into_iter().find(|each| each.name == tool));
        match link.fresh_listing().and_then(Result::ok).and_then(among) {
            Some(tool) => Ok(Some(tool)),
            None => link.list().await.map(among),
        }
    }

    /// `tool` is the server's own name for it. A call is never made twice, since the first may have had its effect.
    pub async fn call(
        &self,
        name: &Name,
        server: &McpServer,
        tool: &str,
        args: Value,
        seconds: u64,
    ) -> Result<ToolOutput, Fault> {
        let link = self.link(name, server);
        let session = link.session().await?;
        let outcome = match timeout(Duration::from_secs(seconds), session.call(tool, args)).await {
            Ok(Ok(answer)) => return answer.map_err(|said| FaultKind::Tool.because(format!("{name} says: {said}"))),
            Ok(Err(error)) => link.fault(error),
            Err(_) => FaultKind::Timeout.because(format!(
                "The server {name} did not answer in {seconds} s. Try again, or raise limits.tool_seconds."
            )),
        };
        // It is checked before its next call, and restarted if it is stuck.
        link.state.locked().listing = None;
        Err(outcome)
    }

    pub fn needs_sign_in(&self, name: &Name) -> bool {
        self.links.locked().get(name).is_some_and(|link| link.state.locked().needs_sign_in)
    }

    pub fn forget(&self, name: &Name) {
        self.links.locked().remove(name);
    }

    /// Ends those that have been idle for long, or else all.
    pub fn close(&self, only_idle: bool) {
        self.links.locked().retain(|_, link| only_idle && link.state.locked().used_at.elapsed() < IDLE_TIME);
    }
}
