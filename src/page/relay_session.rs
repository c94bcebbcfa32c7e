//! An outside tool's own DevTools session on a visit's first tab. What it enables or disables there is nothing to the guard.

use serde_json::{Map, Value};
use tokio::sync::mpsc;

use super::{TabId, Visit};
use crate::{
    browser::{Session, cdp::target},
    domain::Fault,
};

pub struct RelaySession(Session);

impl Visit {
    /// The replies and events end with the page, or when they are not taken in time.
    pub async fn relay_session(&self) -> Result<(RelaySession, mpsc::Receiver<String>), Fault> {
        let (root, page) =
            (&self.tracker.browser.root, target::AttachToTargetParams::new(self.main_frame(TabId::default())?));
        let attached = root.call(target::AttachToTargetParams { flatten: Some(true), ..page }).await?;
        let session = root.child(attached.session_id.inner());
        Ok((RelaySession(session.clone()), session.divert()))
    }

    /// For reading or acting.
    pub fn admit_relay(&self) -> Result<(), Fault> {
        self.admit(&self.main_frame(TabId::default())?)
    }
}

impl RelaySession {
    pub fn pass(&self, id: i64, method: &str, params: Map<String, Value>) {
        self.0.send_raw(id, method, &params);
    }
}
