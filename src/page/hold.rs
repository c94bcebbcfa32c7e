//! Keeps back the requests with which a page's script answers the agent's action, if they look risky.

use std::{collections::BTreeSet, time::Duration};

use super::{Visit, model::Model};
use crate::{
    browser::{
        PausedRequest, RequestInfo, Session,
        cdp::{fetch, network::ErrorReason},
    },
    policy::security::{
        guard,
        risk::{self, Risk},
    },
};

/// A request that a service worker answers is never paused.
const ARRIVAL_TIME: Duration = Duration::from_secs(10);

/// The page tells of a request in order with its replies, but the request itself is paused elsewhere, and may be so later.
#[derive(Default)]
pub struct RequestHold {
    held: Vec<HeldRequest>,
    expected: BTreeSet<String>,
    accounted_for: BTreeSet<String>,
}

fn risk_of(RequestInfo { url, method, post_data, .. }: &RequestInfo, kind: &str) -> Option<Risk> {
    risk::of_request(method, &url.parse().ok().filter(|_| ["XHR", "Fetch"].contains(&kind))?, post_data)
}

impl RequestHold {
    pub(super) fn expect(&mut self, id: &str, request: &RequestInfo, kind: &str) {
        self.expected.extend(risk_of(request, kind).map(|_| id.into()));
    }

    pub(super) fn account_for(&mut self, id: &str) {
        self.accounted_for.insert(id.into());
    }

    /// Only a request to the page's own site is held.
    pub(super) fn screen(
        &mut self,
        paused: &PausedRequest,
        is_own: bool,
        session: &Session,
        onward: fetch::ContinueRequestParams,
    ) {
        self.accounted_for.extend(paused.network_id.clone());
        match risk_of(&paused.request, &paused.resource_type).filter(|_| is_own) {
            Some(risk) => {
                let what = format!("{} {}", paused.request.method, guard::without_query(&paused.request.url));
                self.held.push(HeldRequest { risk, what, session: session.clone(), onward: Some(onward) });
            }
            None => session.send(onward),
        }
    }
}

impl Visit {
    pub fn begin_hold(&self) {
        self.tracker.model().hold = Some(RequestHold::default());
    }

    /// Returns what was held, once all that the page has begun has arrived.
    pub async fn end_hold(&self) -> Vec<HeldRequest> {
        let is_whole = |model: &Model| {
            model.hold.as_ref().is_none_or(|hold| hold.expected.is_subset(&hold.accounted_for)).then_some(())
        };
        let _ = tokio::time::timeout(ARRIVAL_TIME, self.tracker.until(is_whole)).await;
        self.tracker.model().hold.take().unwrap_or_default().held
    }
}

/// A request that has not left yet. It never does, unless it is released.
pub struct HeldRequest {
    pub risk: Risk,
    /// Its method and its address.
    pub what: String,
    session: Session,
    onward: Option<fetch::ContinueRequestParams>,
}

impl HeldRequest {
    pub fn release(mut self) {
        self.onward.take().into_iter().for_each(|request| self.session.send(request));
    }
}

impl Drop for HeldRequest {
    fn drop(&mut self) {
        let refusal =
            self.onward.take().map(|request| fetch::FailRequestParams::new(request.request_id, ErrorReason::Aborted));
        refusal.into_iter().for_each(|refusal| self.session.send(refusal));
    }
}
