//! Commands, replies and events, whatever carries them.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use chromiumoxide_types::Command;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tokio::{
    sync::{mpsc, oneshot},
    time::Instant,
};

use super::{
    Event,
    cdp::{fetch, network::ErrorReason, runtime::RunIfWaitingForDebuggerParams},
};
use crate::{
    domain::{Fault, FaultKind},
    lock::Lock,
};

const DIVERTED_BUFFERED: usize = 4096;
/// How long a request from an unknown frame is held before it is refused.
const HOLD_TIME: Duration = Duration::from_secs(30);
/// On a shared browser, it is then let through instead, as one of the owner's own.
const SHARED_HOLD_TIME: Duration = Duration::from_millis(200);
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, thiserror::Error)]
pub enum BrowserError {
    #[error("No Chromium was found. Install it (Debian: apt install chromium-headless-shell), or set ERRAND_BROWSER.")]
    NotFound,
    #[error("The browser {0} does not exist. Correct ERRAND_BROWSER or the browser setting.")]
    Missing(String),
    #[error(
        "The browser could not start its own sandbox. Install chromium-sandbox, or allow unprivileged user \
         namespaces; errand does not run pages without it."
    )]
    NoSandbox,
    #[error("The browser {path} did not start: {why}. Run `errand doctor`, or set ERRAND_BROWSER to another.")]
    Launch { path: String, why: String },
    #[error("The browser closed unexpectedly. The next run gets a new one.")]
    Disconnected,
    #[error("The browser refused a command: {0}.")]
    Refused(String),
}

impl From<BrowserError> for Fault {
    fn from(error: BrowserError) -> Self {
        FaultKind::Browser.because(error.to_string())
    }
}

/// Hears events in the order of the pipe, so it has seen every event that came before a reply.
pub trait Listener: Send + Sync {
    /// True if the event was this listener's own. It must not block.
    fn on_event(&self, session: Option<&str>, event: &Event) -> bool;
}

struct Pending {
    session: Option<Arc<str>>,
    reply: oneshot::Sender<Result<Box<RawValue>, BrowserError>>,
}

#[derive(Default)]
struct Routes {
    last_id: i64,
    pending: HashMap<i64, Pending>,
    listeners: Vec<Weak<dyn Listener>>,
    /// None once the browser has gone.
    outgoing: Option<mpsc::UnboundedSender<String>>,
    is_shared: bool,
    /// By session.
    diverted: HashMap<String, mpsc::Sender<String>>,
}

/// The browser itself, or one of its pages or frames.
#[derive(Clone)]
pub struct Session {
    routes: Arc<Mutex<Routes>>,
    id: Option<Arc<str>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outgoing<'a, C> {
    id: i64,
    method: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<&'a str>,
    params: &'a C,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming<'a> {
    id: Option<i64>,
    session_id: Option<&'a str>,
    result: Option<Box<RawValue>>,
    error: Option<ProtocolError>,
}

#[derive(Deserialize)]
struct ProtocolError {
    message: String,
}

impl Session {
    /// With the messages that are to be sent. A browser that `is_shared` has pages that are not errand's.
    pub(super) fn open(is_shared: bool) -> (Self, mpsc::UnboundedReceiver<String>) {
        let (outgoing, queue) = mpsc::unbounded_channel();
        let routes = Routes { outgoing: Some(outgoing), is_shared, ..Routes::default() };
        (Self { routes: Arc::new(Mutex::new(routes)), id: None }, queue)
    }

    pub fn child(&self, id: &str) -> Self {
        Self { routes: self.routes.clone(), id: Some(id.into()) }
    }

    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    pub fn is_connected(&self) -> bool {
        self.routes.locked().outgoing.is_some()
    }

    pub fn listen(&self, listener: Weak<dyn Listener>) {
        let listeners = &mut self.routes.locked().listeners;
        listeners.retain(|each| each.strong_count() > 0);
        listeners.push(listener);
    }

    /// Sends a command now, in order with all others, and ignores its reply.
    pub fn send(&self, command: impl Command) {
        self.write(&command, None);
    }

    /// Sends a command now; the reply can be awaited later.
    pub fn call<C: Command>(&self, command: C) -> impl Future<Output = Result<C::Response, BrowserError>> + use<C> {
        self.call_as(command)
    }

    /// Like [`Self::call`], for a reply of which only a part is wanted.
    pub fn call_as<C: Command, R: DeserializeOwned>(
        &self,
        command: C,
    ) -> impl Future<Output = Result<R, BrowserError>> + use<C, R> {
        let (reply, replied) = oneshot::channel();
        self.write(&command, Some(Pending { session: self.id.clone(), reply }));
        async move {
            let result = replied.await.map_err(|_| BrowserError::Disconnected)??;
            serde_json::from_str(result.get()).map_err(|error| BrowserError::Refused(error.to_string()))
        }
    }

    fn write(&self, command: &impl Command, pending: Option<Pending>) {
        let mut routes = self.routes.locked();
        routes.last_id += 1;
        let id = routes.last_id;
        let message = Outgoing { id, method: &command.identifier(), session_id: self.id(), params: command };
        if let (Some(outgoing), Ok(text)) = (&routes.outgoing, serde_json::to_string(&message)) {
            let _ = outgoing.send(text);
            routes.pending.extend(pending.map(|pending| (id, pending)));
        }
    }

    /// From now on all of this session's replies and events go there, as they are. It ends if it fills up.
    pub fn divert(&self) -> mpsc::Receiver<String> {
        let (sender, receiver) = mpsc::channel(DIVERTED_BUFFERED);
        self.routes.locked().diverted.extend(self.id().map(|id| (id.into(), sender)));
        receiver
    }

    /// For a session that is diverted, where the ids are the caller's.
    pub fn send_raw(&self, id: i64, method: &str, params: &impl Serialize) {
        let message = serde_json::to_string(&Outgoing { id, method, session_id: self.id(), params });
        let _ = self.routes.locked().outgoing.as_ref().zip(message.ok()).map(|(outgoing, text)| outgoing.send(text));
    }

    /// False if the session is not diverted.
    fn pass_on(&self, session: &str, message: &[u8]) -> bool {
        let diverted = &mut self.routes.locked().diverted;
        let Some(taker) = diverted.get_mut(session) else { return false };
        let mut fields: BTreeMap<&str, &RawValue> = serde_json::from_slice(message).unwrap_or_default();
        fields.remove("sessionId");
        if taker.try_send(serde_json::to_string(&fields).unwrap_or_default()).is_err() {
            // Its ids must never be taken for errand's own, so it stays diverted, to nowhere.
            *taker = mpsc::channel(1).0;
        }
        true
    }

    pub(super) fn receive(&self, message: &[u8]) {
        let Ok(incoming) = serde_json::from_slice::<Incoming>(message) else { return };
        if incoming.session_id.is_some_and(|session| self.pass_on(session, message)) {
            return;
        }
        if let Some(id) = incoming.id {
            if let Some(pending) = self.routes.locked().pending.remove(&id) {
                let refusal = || BrowserError::Refused(incoming.error.map(|error| error.message).unwrap_or_default());
                let _ = pending.reply.send(incoming.result.ok_or_else(refusal));
            }
        } else if let Ok(event) = serde_json::from_slice(message) {
            self.announce(incoming.session_id, event);
        }
    }

    fn is_claimed(&self, session: Option<&str>, event: &Event) -> bool {
        let listeners: Vec<_> = self.routes.locked().listeners.iter().filter_map(Weak::upgrade).collect();
        listeners.iter().any(|listener| listener.on_event(session, event))
    }

    fn announce(&self, session: Option<&str>, event: Event) {
        let (claimed, is_shared) = (self.is_claimed(session, &event), self.routes.locked().is_shared);
        let from = session.map_or_else(|| self.clone(), |id| self.child(id));
        match &event {
            Event::Detached { session_id } => {
                self.routes.locked().diverted.remove(session_id);
                self.abandon(Some(session_id))
            }
            Event::Crashed {} => self.abandon(session),
            _ if claimed => {}
            Event::Attached { session_id, .. } => self.child(session_id).send(RunIfWaitingForDebuggerParams {}),
            // On a shared browser this is most likely one of the owner's own tabs.
            Event::RequestPaused(paused) if is_shared && paused.request.method == "GET" => {
                from.send(fetch::ContinueRequestParams::new(paused.request_id.clone()));
            }
            Event::RequestPaused(paused) => {
                let request = paused.request_id.clone();
                tokio::spawn(from.hold_until_claimed(event, request, is_shared));
            }
            Event::AuthRequired { request_id, .. } => {
                use fetch::AuthChallengeResponseResponse as Answer;
                let answer =
                    fetch::AuthChallengeResponse::new(if is_shared { Answer::Default } else { Answer::CancelAuth });
                from.send(fetch::ContinueWithAuthParams::new(request_id.clone(), answer));
            }
            _ => {}
        }
    }

    /// A frame's request can arrive before the event that announces the frame. Until then, no guard knows it.
    async fn hold_until_claimed(self, event: Event, request: String, is_shared: bool) {
        let (end, mut pause) = (Instant::now() + if is_shared { SHARED_HOLD_TIME } else { HOLD_TIME }, FIRST_PAUSE);
        while Instant::now() < end && self.is_connected() {
            tokio::time::sleep(pause).await;
            if self.is_claimed(self.id(), &event) {
                return;
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
        if is_shared {
            self.send(fetch::ContinueRequestParams::new(request));
        } else {
            self.send(fetch::FailRequestParams::new(request, ErrorReason::Aborted));
        }
    }

    /// A page that has closed or crashed answers nothing more.
    fn abandon(&self, session: Option<&str>) {
        for (_, pending) in self.routes.locked().pending.extract_if(|_, pending| pending.session.as_deref() == session)
        {
            let _ = pending.reply.send(Err(BrowserError::Refused("the page has closed".into())));
        }
    }

    /// Closing its pipe is what tells Chromium to exit.
    pub(super) fn disconnect(&self) {
        let mut routes = self.routes.locked();
        routes.outgoing = None;
        routes.pending.clear();
        routes.diverted.clear();
        drop(routes);
        self.announce(None, Event::Disconnected);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use serde_json::json;

    use super::*;

    /// Lets a request through once it knows the frame.
    struct Guard(Session, AtomicBool);

    impl Listener for Guard {
        fn on_event(&self, _: Option<&str>, _: &Event) -> bool {
            let knows_frame = self.1.load(Ordering::Relaxed);
            if knows_frame {
                self.0.send(fetch::ContinueRequestParams::new("by the guard".to_owned()));
            }
            knows_frame
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_from_an_unknown_frame_waits_for_its_guard_or_is_refused() {
        let (root, mut sent) = Session::open(false);
        let guard = Arc::new(Guard(root.clone(), AtomicBool::new(false)));
        root.listen(Arc::downgrade(&guard) as Weak<dyn Listener>);
        let request = json!({"url": "http://a.test", "method": "GET", "headers": {}});
        let params = json!({"requestId": "r", "request": request, "frameId": "f", "resourceType": "Document"});
        let paused = json!({"method": "Fetch.requestPaused", "params": params}).to_string();

        root.receive(paused.as_bytes());
        assert!(sent.recv().await.unwrap().contains("Fetch.failRequest"));
        root.receive(paused.as_bytes());
        tokio::time::sleep(Duration::from_secs(1)).await;
        guard.1.store(true, Ordering::Relaxed);
        assert!(sent.recv().await.unwrap().contains("by the guard"));
    }
}
