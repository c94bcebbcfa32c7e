//! Commands, replies and events as NUL-delimited JSON.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
};

use chromiumoxide::types::Command;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::unix::pipe,
    sync::{mpsc, oneshot},
};

use super::{
    Event,
    cdp::{fetch, network::ErrorReason, runtime::RunIfWaitingForDebuggerParams},
};
use crate::{
    domain::{Fault, FaultKind},
    lock::Lock,
};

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
    #[error("The browser closed unexpectedly. The next run starts a new one.")]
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
    fn hear(&self, session: Option<&str>, event: &Event) -> bool;
}

struct Pending {
    session: Option<Arc<str>>,
    reply: oneshot::Sender<Result<Box<RawValue>, BrowserError>>,
}

#[derive(Default)]
struct Routes {
    last_id: u64,
    pending: HashMap<u64, Pending>,
    listeners: Vec<Weak<dyn Listener>>,
    /// None once the browser has gone.
    outgoing: Option<mpsc::UnboundedSender<Vec<u8>>>,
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
    id: u64,
    method: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<&'a str>,
    params: &'a C,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming<'a> {
    id: Option<u64>,
    session_id: Option<&'a str>,
    result: Option<Box<RawValue>>,
    error: Option<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    message: String,
}

impl Session {
    pub(super) fn connect(mut to_browser: pipe::Sender, from_browser: pipe::Receiver) -> Self {
        let (outgoing, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while queue.recv_many(&mut batch, 64).await > 0 && to_browser.write_all(&batch.concat()).await.is_ok() {
                batch.clear();
            }
        });
        let root =
            Self { routes: Arc::new(Mutex::new(Routes { outgoing: Some(outgoing), ..Routes::default() })), id: None };
        let reader = root.clone();
        tokio::spawn(async move {
            let (mut from_browser, mut message) = (BufReader::with_capacity(1 << 16, from_browser), Vec::new());
            while from_browser.read_until(0, &mut message).await.is_ok() && message.pop().is_some() {
                reader.receive(&message);
                message.clear();
                message.shrink_to(1 << 20);
            }
            reader.disconnect();
        });
        root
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
        if let (Some(outgoing), Ok(mut bytes)) = (&routes.outgoing, serde_json::to_vec(&message)) {
            bytes.push(0);
            let _ = outgoing.send(bytes);
            routes.pending.extend(pending.map(|pending| (id, pending)));
        }
    }

    fn receive(&self, message: &[u8]) {
        let Ok(incoming) = serde_json::from_slice::<Incoming>(message) else { return };
        if let Some(id) = incoming.id {
            if let Some(pending) = self.routes.locked().pending.remove(&id) {
                let refusal = || BrowserError::Refused(incoming.error.map(|error| error.message).unwrap_or_default());
                let _ = pending.reply.send(incoming.result.ok_or_else(refusal));
            }
        } else if let Ok(event) = serde_json::from_slice(message) {
            self.announce(incoming.session_id, &event);
        }
    }

    fn announce(&self, session: Option<&str>, event: &Event) {
        let listeners: Vec<_> = self.routes.locked().listeners.iter().filter_map(Weak::upgrade).collect();
        let claimed = listeners.iter().any(|listener| listener.hear(session, event));
        let from = session.map_or_else(|| self.clone(), |id| self.child(id));
        match event {
            Event::Detached { session_id } => self.abandon(Some(session_id)),
            Event::Crashed {} => self.abandon(session),
            _ if claimed => {}
            Event::Attached { session_id, .. } => self.child(session_id).send(RunIfWaitingForDebuggerParams {}),
            // Every page is known before it asks for anything, so this is a frame whose news is still on its way.
            Event::RequestPaused(paused) if paused.request.method == "GET" => {
                from.send(fetch::ContinueRequestParams::new(paused.request_id.clone()));
            }
            Event::RequestPaused(paused) => {
                from.send(fetch::FailRequestParams::new(paused.request_id.clone(), ErrorReason::Aborted));
            }
            Event::AuthRequired { request_id, .. } => {
                let cancel = fetch::AuthChallengeResponse::new(fetch::AuthChallengeResponseResponse::CancelAuth);
                from.send(fetch::ContinueWithAuthParams::new(request_id.clone(), cancel));
            }
            _ => {}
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
        drop(routes);
        self.announce(None, &Event::Disconnected);
    }
}
