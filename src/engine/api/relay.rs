//! A page for an outside tool, under the site guard.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::mpsc;

use crate::{
    domain::{Fault, Grants, Host, Scope, Token},
    engine::Engine,
    page::{RelaySession, Setup},
    policy::security::relay,
    run::LivePage,
};

pub struct Relay {
    pub(super) live_page: Arc<LivePage>,
    relay_session: RelaySession,
    token: Token,
    grants: Grants,
    /// The browser's replies and events, as JSON.
    pub messages: mpsc::Receiver<String>,
}

/// It is serialised again, so that the browser reads exactly what was checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RelayCommand {
    pub id: i32,
    pub method: String,
    params: Option<Map<String, Value>>,
}

impl Engine {
    pub async fn open_relay(&self, token: &Token, hosts: &[Host]) -> Result<Relay, Fault> {
        token.require(Scope::Relay)?;
        let (grants, browser) =
            (relay::narrow(&token.grants, hosts)?, self.config()?.browser(&self.unattended_environment()));

        let setup = Setup { grants: grants.clone(), is_relayed: true, ..Setup::default() };
        let visit = self.runner.browsers.visit(browser.as_deref(), setup).await?;
        let (relay_session, messages) = visit.relay_session().await?;
        Ok(Relay {
            live_page: Arc::new(LivePage::of(visit, Default::default())),
            relay_session,
            token: token.clone(),
            grants,
            messages,
        })
    }

    pub fn close_relay(&self, relay: Relay) {
        self.runner.note_traffic(relay.live_page.visit());
    }
}

impl Relay {
    pub fn pass(&self, RelayCommand { id, method, params }: RelayCommand) -> Result<(), Fault> {
        let params = params.unwrap_or_default();
        relay::permit(&self.token, &self.grants, &method, &params.clone().into())?;
        // The way off a page that it may not be on stays open.
        self.live_page
            .visit()
            .admit_relay()
            .or_else(|fault| if method == "Page.navigate" { Ok(()) } else { Err(fault) })?;
        self.relay_session.pass(id.into(), &method, params);
        Ok(())
    }
}
