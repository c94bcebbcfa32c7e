//! A page's responses and console messages, for a script that listens. It hears nothing of hosts that it may not read.

use std::{collections::HashMap, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::Value;

use super::{
    TabId, Visit,
    model::{Frame, Model, PageEvent},
};
use crate::{
    browser::{Event, LoggedValue, ResponseInfo, Session, cdp::network},
    domain::{Fault, FaultKind},
    policy::security::guard,
};

/// A page can log or fetch without end.
const MOST_BYTES: usize = 16 << 20;
const BODY_TIME: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Subscription {
    Console,
    Response,
}

#[derive(Default)]
pub struct Subscriptions {
    wanted: Vec<Subscription>,
    requests: HashMap<String, Request>,
    bytes: usize,
}

struct Request {
    method: String,
    resource_type: String,
    session: Session,
    /// The script has been told of its response, and so may read the body.
    is_announced: bool,
    has_ended: bool,
}

impl Subscriptions {
    pub fn includes(&self, subscription: Subscription) -> bool {
        self.wanted.contains(&subscription) && self.bytes < MOST_BYTES
    }
}

pub fn pass_on(model: &mut Model, tab: TabId, session: &Session, event: &Event) -> Option<()> {
    match event {
        Event::WorldCreated { context } if context.name.is_empty() => {
            let frame = model.frames.get_mut(&context.aux_data.frame_id)?;
            frame.page_world = Some((session.id().map(str::to_owned), context.id));
        }
        Event::Logged { r#type, args, execution_context_id } => {
            console(model, session, *execution_context_id, r#type, args)?;
        }
        Event::Thrown { exception_details: thrown } => {
            console(model, session, thrown.execution_context_id?, "pageerror", thrown.exception.as_slice())?;
        }
        Event::RequestEnded { request_id } => model.subscriptions.requests.get_mut(request_id)?.has_ended = true,
        _ if !model.subscriptions.includes(Subscription::Response) => {}
        Event::RequestBegan { request_id, request, r#type, redirect_response } => {
            if let Some(redirect) = redirect_response {
                announce(model, tab, request_id, redirect, false);
            }
            let (method, resource_type) = (request.method.clone(), r#type.as_deref().unwrap_or("other").to_lowercase());
            let request =
                Request { method, resource_type, session: session.clone(), is_announced: false, has_ended: false };
            model.subscriptions.requests.insert(request_id.clone(), request);
            count(model, size_of::<Request>());
        }
        Event::ResponseBegan { request_id, response } => announce(model, tab, request_id, response, true)?,
        _ => {}
    }
    Some(())
}

fn count(model: &mut Model, bytes: usize) {
    model.subscriptions.bytes += bytes;
    if model.subscriptions.bytes >= MOST_BYTES {
        let why =
            "The page has sent more than 16 MB of console messages and response headers. Listen for less of the run.";
        model.fail(FaultKind::Limit.because(why));
    }
}

fn console(model: &mut Model, session: &Session, world: i64, kind: &str, values: &[LoggedValue]) -> Option<()> {
    model.subscriptions.includes(Subscription::Console).then_some(())?;
    let source = Some((session.id().map(str::to_owned), world));
    let is_source = |frame: &&Frame| frame.page_world == source;
    let frame = model.frames.values().find(is_source)?;
    // A frame with no address of its own may be a third party's.
    guard::admit(&model.setup.grants, &frame.url).ok()?;
    let word = |logged: &LoggedValue| match &logged.value {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => logged.description.clone().unwrap_or_else(|| "undefined".into()),
    };
    let (tab, text) = (frame.tab, values.iter().map(word).collect::<Vec<_>>().join(" "));
    count(model, text.len() + size_of::<PageEvent>());
    model.emit(PageEvent::Console { tab, r#type: kind.into(), text }).then_some(())
}

fn announce(model: &mut Model, tab: TabId, id: &str, response: &ResponseInfo, has_body: bool) -> Option<()> {
    guard::admit(&model.setup.grants, &response.url).ok()?;
    let Request { method, resource_type, .. } = model.subscriptions.requests.get(id)?;
    let headers = response.headers.iter().map(|(name, value)| (name.to_lowercase(), value.clone()));
    let is_heard = model.emit(PageEvent::Response {
        tab,
        id: has_body.then(|| id.into()),
        url: response.url.clone(),
        status: response.status,
        status_text: response.status_text.clone(),
        headers: headers.filter(|(name, _)| name != "set-cookie").collect(),
        method: method.clone(),
        resource_type: resource_type.clone(),
    });
    model.subscriptions.requests.get_mut(id)?.is_announced = is_heard && has_body;
    count(model, response.url.len() + response.headers.values().map(String::len).sum::<usize>());
    Some(())
}

impl Visit {
    /// It holds for all that the script does afterwards, since a session takes its commands in order.
    pub fn subscribe(&self, subscription: Subscription) {
        let mut model = self.tracker.model();
        if !model.subscriptions.wanted.contains(&subscription) {
            model.subscriptions.wanted.push(subscription);
            for id in model.sessions.keys().filter(|_| subscription == Subscription::Response) {
                self.tracker.browser.root.child(id).send(network::EnableParams::default());
            }
        }
    }

    pub async fn response_body(&self, id: &str) -> Result<String, Fault> {
        let ended = self.tracker.until(|model| match model.subscriptions.requests.get(id) {
            Some(request) if request.is_announced => request.has_ended.then(|| Some(request.session.clone())),
            _ => Some(None),
        });
        let late = |_| FaultKind::Wait.because(format!("The response has not ended in {} s.", BODY_TIME.as_secs()));
        let session = tokio::time::timeout(BODY_TIME, ended).await.map_err(late)?;
        let gone = || Fault::script("The response's body is gone. Read it before the page navigates.");
        let answer = session.ok_or_else(gone)?.call(network::GetResponseBodyParams::new(id.to_owned())).await;
        match answer.map_err(|_| gone())? {
            answer if answer.base64_encoded => {
                Ok(String::from_utf8_lossy(&BASE64_STANDARD.decode(answer.body).unwrap_or_default()).into())
            }
            answer => Ok(answer.body),
        }
    }
}
