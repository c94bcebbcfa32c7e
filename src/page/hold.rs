//! Keeps back the requests and messages with which a page's script answers the agent's action, if they look risky.

use std::{collections::BTreeSet, time::Duration};

use serde_json::json;
use tokio::time::{Instant, timeout};

use super::{TabId, Visit, model::Model, world::Ask};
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
/// How long after an action a request still counts as its answer, as when a page offers to undo before it sends.
const LATE_TIME: Duration = Duration::from_secs(15);
const MOST_BACKGROUND: usize = 200;

/// The page tells of a request in order with its replies, but the request itself is paused elsewhere, and may be so later.
#[derive(Default)]
pub struct RequestHold {
    /// Until then, requests are held.
    until: Option<Instant>,
    /// The action is over, so what the page also sends by itself is let through.
    is_late: bool,
    held: Vec<HeldRequest>,
    expected: BTreeSet<String>,
    accounted_for: BTreeSet<String>,
    /// The script's requests that have begun and have not ended.
    open: BTreeSet<String>,
    /// What this document sent before the first action on it, such as a heartbeat.
    background: BTreeSet<String>,
    has_acted: bool,
}

fn risk_of(request: &RequestInfo, kind: &str, is_own: bool) -> Option<Risk> {
    let (url, RequestInfo { method, post_data, headers, .. }) = (request.url.parse().ok()?, request);
    let has_credentials = headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
    match kind {
        "XHR" | "Fetch" if is_own || has_credentials => risk::of_request(method, &url, post_data),
        "XHR" | "Fetch" => risk::of_foreign_request(method, &url, post_data),
        "Ping" => risk::of_address(&url),
        _ => None,
    }
}

fn in_words(request: &RequestInfo) -> String {
    format!("{} {}", request.method, guard::without_query(&request.url))
}

impl RequestHold {
    fn is_on(&self) -> bool {
        self.until.is_some_and(|until| Instant::now() < until)
    }

    pub(super) fn expect(&mut self, id: &str, request: &RequestInfo, kind: &str) {
        self.expected.extend(risk_of(request, kind, true).filter(|_| self.is_on()).map(|_| id.into()));
        self.open.extend((["XHR", "Fetch"].contains(&kind) && self.has_acted).then(|| id.into()));
    }

    pub(super) fn account_for(&mut self, id: &str) {
        self.accounted_for.extend(self.is_on().then(|| id.into()));
        self.open.remove(id);
    }

    /// `is_own` says that the request goes to the page's own site, or to a granted one.
    pub(super) fn screen(
        &mut self,
        paused: &PausedRequest,
        is_own: bool,
        session: &Session,
        onward: fetch::ContinueRequestParams,
    ) {
        self.accounted_for.extend(paused.network_id.clone().filter(|_| self.is_on()));
        let Some(risk) = risk_of(&paused.request, &paused.resource_type, is_own) else { return session.send(onward) };
        let what = in_words(&paused.request);
        if self.is_on() && !(self.is_late && self.background.contains(&what)) {
            return self.held.push(HeldRequest { risk, what, onward: Some((session.clone(), onward)) });
        } else if !self.has_acted && self.background.len() < MOST_BACKGROUND {
            self.background.insert(what);
        }
        session.send(onward);
    }
}

impl Visit {
    /// With `is_agreed`, nothing is held.
    pub async fn begin_action(&self, tab: TabId, is_agreed: bool) {
        {
            let hold = &mut self.tracker.model().hold;
            (hold.is_late, hold.has_acted) = (false, true);
            // The end of the action sets the real limit.
            hold.until = (!is_agreed).then(|| Instant::now() + 10 * LATE_TIME);
            for requests in [&mut hold.expected, &mut hold.accounted_for, &mut hold.open] {
                requests.clear();
            }
        }
        if !is_agreed {
            self.held_messages(tab).await;
        }
    }

    /// Returns what was held, once all that the page has begun has arrived. Holding goes on for a while.
    pub async fn end_action(&self, tab: TabId) -> Vec<HeldRequest> {
        let is_whole = |model: &Model| model.hold.expected.is_subset(&model.hold.accounted_for).then_some(());
        let _ = timeout(ARRIVAL_TIME, self.tracker.until(is_whole)).await;
        let mut held = {
            let hold = &mut self.tracker.model().hold;
            (hold.is_late, hold.until) = (true, hold.until.map(|_| Instant::now() + LATE_TIME));
            std::mem::take(&mut hold.held)
        };
        let risky = |(address, text): (String, String)| {
            let what = format!("a message to {}", guard::without_query(&address));
            Some(HeldRequest { risk: risk::of_message(&text)?, what, onward: None })
        };
        held.extend(self.held_messages(tab).await.into_iter().find_map(risky));
        held
    }

    /// What the page has tried to send since its last action ended.
    pub fn late_requests(&self) -> Vec<HeldRequest> {
        std::mem::take(&mut self.tracker.model().hold.held)
    }

    /// Sends what was held, or drops it. The user's agreement also covers what the page sends next.
    pub async fn decide(&self, tab: TabId, held: Vec<HeldRequest>, is_allowed: bool) {
        if is_allowed && !held.is_empty() {
            self.tracker.model().hold.until = None;
            held.into_iter().chain(self.late_requests()).for_each(HeldRequest::release);
        }
        for frame in self.readable_frames(tab) {
            let _ = self.ask::<()>(&frame, Ask::now("releaseMessages", &json!([is_allowed]))).await;
        }
    }

    /// Begins to hold WebSockets' messages, if it has not. Each is an address and a text.
    async fn held_messages(&self, tab: TabId) -> Vec<(String, String)> {
        let mut messages = Vec::new();
        for frame in self.readable_frames(tab) {
            let answer = self.ask::<Vec<_>>(&frame, Ask::now("holdMessages", &json!([]))).await;
            messages.extend(answer.ok().and_then(|answer| answer.ready().ok()).unwrap_or_default());
        }
        messages
    }

    /// Waits for the site's answers to what the last action sent.
    pub async fn wait_for_answers(&self) {
        let _ = timeout(ARRIVAL_TIME, self.tracker.until(|model| model.hold.open.is_empty().then_some(()))).await;
    }
}

/// A request that has not left yet. It never does, unless it is released.
pub struct HeldRequest {
    pub risk: Risk,
    /// Its method and its address.
    pub what: String,
    /// None for a WebSocket's message, which the page holds.
    onward: Option<(Session, fetch::ContinueRequestParams)>,
}

impl HeldRequest {
    fn release(mut self) {
        if let Some((session, request)) = self.onward.take() {
            session.send(request);
        }
    }
}

impl Drop for HeldRequest {
    fn drop(&mut self) {
        if let Some((session, request)) = self.onward.take() {
            session.send(fetch::FailRequestParams::new(request.request_id, ErrorReason::Aborted));
        }
    }
}
