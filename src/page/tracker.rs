//! Applies the browser's events to a visit's model, and sets up each tab and frame as it appears.

use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::Notify;

use super::{
    model::{Download, DownloadState, Frame, FrameId, LoadState, Model, Navigation, PageEvent, Tab, TabId, World},
    network, subscriptions, world,
};
use crate::{
    browser::{
        Browser, BrowserError, Event, Listener, Session, TargetInfo,
        cdp::{
            browser::CancelDownloadParams, emulation, input::DragDataItem, network::EnableParams as EnableNetwork,
            page, runtime, security,
        },
    },
    domain::{FaultKind, text::shorten},
    lock::Lock,
    protocol::PageDialog,
};

const MOST_TABS: usize = 200;
const LOADERS_KEPT: usize = 8;

pub struct Tracker {
    pub browser: Arc<Browser>,
    pub context: String,
    model: Mutex<Model>,
    changed: Notify,
}

impl Listener for Tracker {
    fn on_event(&self, session: Option<&str>, event: &Event) -> bool {
        let own = self.apply(&mut self.model(), session, event).is_some();
        if own || matches!(event, Event::Disconnected) {
            self.changed.notify_waiters();
        }
        own
    }
}

impl Tracker {
    pub fn new(browser: Arc<Browser>, context: String, model: Model) -> Self {
        Self { browser, context, model: Mutex::new(model), changed: Notify::new() }
    }

    pub fn model(&self) -> MutexGuard<'_, Model> {
        self.model.locked()
    }

    /// Waits until the model gives an answer.
    pub async fn until<T>(&self, look: impl Fn(&Model) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(answer) = look(&self.model()) {
                return answer;
            }
            changed.await;
        }
    }

    /// None if the event is another visit's.
    fn apply(&self, model: &mut Model, session: Option<&str>, event: &Event) -> Option<()> {
        let root = &self.browser.root;
        match (session, event) {
            (_, Event::Disconnected) => {
                model.fail(BrowserError::Disconnected.into());
                return None;
            }
            (None, Event::Attached { session_id, target_info }) => {
                (target_info.browser_context_id.as_ref() == Some(&self.context)).then_some(())?;
                // A relay has a second session on a tab that is known.
                if !model.is_main(&target_info.target_id) {
                    self.add_tab(model, root.child(session_id), target_info);
                }
            }
            (_, Event::Detached { session_id }) => {
                let tab = model.sessions.remove(session_id)?;
                if model.tabs[tab.0].session.id() == Some(session_id) {
                    close_tab(model, tab);
                }
            }
            (None, Event::RequestPaused(paused)) => network::guard_document(model, root, paused)?,
            (_, Event::AuthRequired { request_id, frame_id, auth_challenge }) => {
                model.frames.get(frame_id)?;
                let from = session.map_or_else(|| root.clone(), |id| root.child(id));
                let from_proxy = auth_challenge.source.as_deref() == Some("Proxy");
                network::authenticate(model, &from, request_id, from_proxy, &auth_challenge.origin);
            }
            (_, Event::DownloadBegan { frame_id, guid, url, suggested_filename }) => {
                let frame = model.frames.get_mut(frame_id)?;
                frame.navigation = Navigation::None;
                let tab =
                    Some(frame.tab).filter(|tab| model.tabs[tab.0].announced).unwrap_or(model.tabs[frame.tab.0].opener);
                let (id, name) = (guid.clone(), suggested_filename.clone());
                let (state, was_requested) = (DownloadState::InProgress, model.acted);
                model.downloads.push(Download {
                    id: id.clone(),
                    name: name.clone(),
                    state,
                    bytes: 0.0,
                    was_requested,
                    is_read: false,
                });
                model.emit(PageEvent::Download { tab, id, name, url: url.clone() });
            }
            (_, Event::DownloadProgress { guid, state, received_bytes, total_bytes }) => {
                if let Some(cancel) = model.note_download(guid, state, received_bytes.max(*total_bytes))? {
                    root.send(CancelDownloadParams { browser_context_id: Some(self.context.clone().into()), ..cancel });
                }
            }
            (None, _) => return None,
            (Some(id), _) => {
                let tab = *model.sessions.get(id)?;
                self.apply_in_tab(model, tab, &root.child(id), event);
            }
        }
        Some(())
    }

    fn apply_in_tab(&self, model: &mut Model, tab: TabId, session: &Session, event: &Event) -> Option<()> {
        fn frame<'m>(model: &'m mut Model, tab: TabId, id: &FrameId) -> &'m mut Frame {
            model.frames.entry(id.clone()).or_insert_with(|| Frame { tab, ..Frame::default() })
        }
        subscriptions::pass_on(model, tab, session, event);
        match event {
            Event::Attached { session_id, target_info } => {
                model.sessions.insert(session_id.clone(), tab);
                frame(model, tab, &target_info.target_id).url.clone_from(&target_info.url);
                self.prepare(model, &session.child(session_id), false);
            }
            Event::Crashed {} if model.tabs[tab.0].session.id() == session.id() => {
                model.fail(match self.browser.exceeded_memory_limit() {
                    Some(limit) => FaultKind::Limit.because(format!(
                        "The page used more than {limit} MB of memory, and was closed. Raise limits.browser_memory_mb."
                    )),
                    None => {
                        FaultKind::Browser.because("The page crashed, most likely out of memory. Other runs go on.")
                    }
                });
            }
            Event::RequestPaused(paused) => network::pass_request(model, session, paused),
            Event::RequestBegan { request_id, request, r#type, .. } if model.setup.sees_requests => {
                model.hold.expect(request_id, request, r#type.as_deref()?)
            }
            Event::RequestEnded { request_id } => model.hold.account_for(request_id),
            Event::FrameAttached { frame_id } => _ = frame(model, tab, frame_id),
            Event::FrameDetached { frame_id, reason } if reason != "swap" => _ = model.frames.remove(frame_id),
            Event::NavigationRequested { frame_id, reason, url, disposition } if disposition == "currentTab" => {
                let frame = frame(model, tab, frame_id);
                frame.submits_form = reason.starts_with("formSubmission");
                if url.starts_with("http") {
                    frame.navigation = Navigation::Requested;
                    frame.requested_url.clone_from(url);
                }
            }
            Event::StartedLoading { frame_id } => {
                let frame = model.frames.get_mut(frame_id)?;
                if frame.navigation == Navigation::Requested {
                    frame.navigation = Navigation::Loading;
                }
            }
            Event::StoppedLoading { frame_id } => {
                let frame = model.frames.get_mut(frame_id)?;
                if frame.navigation == Navigation::Loading {
                    frame.navigation = Navigation::None;
                }
            }
            Event::Navigated { frame: info } => {
                let is_front = model.setup.attended && model.is_main(&info.id) && model.tabs[tab.0].announced;
                let frame = frame(model, tab, &info.id);
                let is_steered =
                    is_front && frame.navigation == Navigation::None && (frame.moves > 0 || tab == TabId::default());
                frame.loader.clone_from(&info.loader_id);
                frame.recent_loaders.truncate(LOADERS_KEPT - 1);
                frame.recent_loaders.push_front(info.loader_id.clone());
                frame.navigation = Navigation::None;
                frame.load_state = LoadState::Commit;
                frame.unreachable = info.unreachable_url.is_some();
                let url = info.unreachable_url.clone().unwrap_or_else(|| format!("{}{}", info.url, info.url_fragment));
                // What a new document asks for is no answer to an action in the old.
                if model.is_main(&info.id) {
                    model.hold = Default::default();
                }
                if is_steered {
                    model.emit(PageEvent::Steered { tab, url: url.clone() });
                }
                moved(model, &info.id, url);
            }
            Event::NavigatedWithinDocument { frame_id, url } => {
                let frame = model.frames.get_mut(frame_id)?;
                // The old page may rewrite its address while another document is on its way.
                if frame.requested_url == *url {
                    frame.navigation = Navigation::None;
                }
                frame.awaited_url.take_if(|awaited| awaited == url);
                moved(model, frame_id, url.clone());
            }
            Event::Lifecycle { frame_id, loader_id, name } => {
                let frame = model.frames.get_mut(frame_id).filter(|frame| frame.loader == *loader_id)?;
                let reached = match name.as_str() {
                    "DOMContentLoaded" => LoadState::DomContentLoaded,
                    "load" => LoadState::Load,
                    "networkIdle" => LoadState::NetworkIdle,
                    _ => return None,
                };
                if reached > frame.load_state {
                    frame.load_state = reached;
                }
            }
            Event::WorldCreated { context } if context.name == world::NAME => {
                let world = World { id: context.unique_id.clone(), number: context.id, session: session.clone() };
                frame(model, tab, &context.aux_data.frame_id).world = Some(world);
                let frame = model.frames.get(&context.aux_data.frame_id)?;
                model.typed_secrets.iter().for_each(|secret| world::share_secret(frame, secret));
            }
            Event::WorldDestroyed { execution_context_unique_id: id } => forget_worlds(model, |world| world.id == *id),
            Event::WorldsCleared {} => forget_worlds(model, |world| world.session.id() == session.id()),
            Event::WindowOpen { url } => model.next_popup_is_blank = url.is_empty() || url == "about:blank",
            Event::BindingCalled { name, payload, execution_context_id } if name == world::RECORDER_BINDING => {
                let is_source =
                    |world: &World| world.number == *execution_context_id && world.session.id() == session.id();
                let (frame, source) =
                    model.frames.iter().find(|(_, frame)| frame.world.as_ref().is_some_and(is_source))?;
                model.emit(PageEvent::Heard {
                    tab,
                    frame: frame.clone(),
                    url: source.url.clone(),
                    payload: payload.clone(),
                });
            }
            Event::BindingCalled { payload, .. } => model.clipboard = shorten(payload, 1 << 20),
            Event::DragIntercepted { data } => {
                let data = model.tabs[tab.0].drag.insert(data.clone());
                // The protocol's types leave out an empty list, which the browser requires.
                if data.items.is_empty() {
                    data.items.push(DragDataItem::new("application/x-empty", ""));
                }
            }
            Event::Dialog { message, r#type, .. } if model.has_person() => {
                model.dialog =
                    Some((tab, PageDialog { message: shorten(message, 1000), takes_text: r#type == "prompt" }));
            }
            Event::DialogClosed { result, user_input } => {
                let was_a_persons = model.dialog.take().is_some();
                if was_a_persons && *result {
                    model.emit(PageEvent::DialogAccepted { text: user_input.clone() });
                }
            }
            Event::Dialog { message, r#type, default_prompt } => {
                let leaving = r#type == "beforeunload";
                let default_value = default_prompt.clone().unwrap_or_default();
                let dialog = PageEvent::Dialog { tab, r#type: r#type.clone(), message: message.clone(), default_value };
                model.note(format!("{type} dialog: {}", shorten(message, 200), r#type = r#type));
                if leaving || !model.tabs[tab.0].announced || !model.emit(dialog) {
                    session.send(page::HandleJavaScriptDialogParams::new(leaving));
                }
            }
            _ => {}
        }
        Some(())
    }

    fn add_tab(&self, model: &mut Model, session: Session, info: &TargetInfo) {
        let tab = TabId(model.tabs.len());
        if model.tabs.iter().filter(|tab| !tab.closed).count() >= MOST_TABS {
            model.fail(
                FaultKind::Limit.because(format!("More than {MOST_TABS} tabs are open. Close popups when done.")),
            );
        }
        let opener =
            info.opener_id.as_ref().and_then(|id| model.frames.get(id)).map(|frame| frame.tab).unwrap_or_default();
        model.sessions.extend(session.id().map(|id| (id.to_owned(), tab)));
        model.frames.insert(info.target_id.clone(), Frame { tab, url: "about:blank".into(), ..Frame::default() });
        self.prepare(model, &session, true);
        let (main_frame, announced) = (info.target_id.clone(), tab == TabId::default());
        model.tabs.push(Tab {
            session,
            main_frame,
            opener,
            announced,
            closed: false,
            is_spare: model.offline,
            response: None,
            opened_file: None,
            pointer: (0.0, 0.0),
            drag: None,
        });
        if std::mem::take(&mut model.next_popup_is_blank) {
            announce(model, tab, "about:blank".into());
        }
    }

    /// The target is paused until the last of these commands, so it runs nothing unobserved.
    fn prepare(&self, model: &Model, session: &Session, is_tab: bool) {
        let options = &model.setup.options;
        session.send(page::EnableParams::default());
        session.send(page::SetLifecycleEventsEnabledParams::new(true));
        session.send(runtime::EnableParams {});
        world::install(session, model.setup.attended);
        session.send(Browser::attach_to("iframe"));
        if is_tab && !model.setup.in_window {
            let viewport = options.viewport.unwrap_or_default();
            session.send(emulation::SetDeviceMetricsOverrideParams::new(viewport.width, viewport.height, 1.0, false));
            session.send(emulation::SetFocusEmulationEnabledParams::new(true));
            session.send(page::SetPrerenderingAllowedParams::new(false));
        }
        if let Some(locale) = &options.locale {
            session.send(emulation::SetLocaleOverrideParams { locale: Some(locale.clone()) });
            let same_agent = emulation::SetUserAgentOverrideParams::new(&self.browser.user_agent);
            session.send(emulation::SetUserAgentOverrideParams { accept_language: Some(locale.clone()), ..same_agent });
        }
        if let Some(zone) = &options.time_zone {
            session.send(emulation::SetTimezoneOverrideParams::new(zone));
        }
        if options.accept_self_signed {
            session.send(security::SetIgnoreCertificateErrorsParams::new(true));
        }
        network::intercept(&model.setup, session);
        if model.setup.sees_requests {
            let unbuffered = EnableNetwork {
                max_total_buffer_size: Some(1),
                max_resource_buffer_size: Some(1),
                ..Default::default()
            };
            session.send(unbuffered);
            let sockets = include_str!("../../assets/page/sockets.js");
            session.send(page::AddScriptToEvaluateOnNewDocumentParams::new(sockets));
        }
        if model.subscriptions.includes(subscriptions::Subscription::Response) {
            session.send(EnableNetwork::default());
        }
        session.send(runtime::RunIfWaitingForDebuggerParams {});
    }
}

/// `pushState` and service workers change the address with no request, so the guard looks here too.
fn moved(model: &mut Model, id: &FrameId, url: String) -> Option<()> {
    let is_main = model.is_main(id);
    let frame = model.frames.get_mut(id)?;
    // A third party's frame does not become the page's own by moving to an address that has no host.
    if is_main || url.starts_with("http") || !frame.url.starts_with("http") {
        frame.url.clone_from(&url);
    }
    frame.moves += 1;
    let tab = frame.tab;
    if is_main {
        match model.admit(&url) {
            Ok(()) => announce(model, tab, url),
            Err(fault) => drop(model.block(&url, fault)),
        }
    }
    Some(())
}

fn announce(model: &mut Model, tab: TabId, url: String) {
    let known = std::mem::replace(&mut model.tabs[tab.0].announced, true);
    let opener = model.tabs[tab.0].opener;
    model.emit(if known { PageEvent::Url { tab, url } } else { PageEvent::Popup { tab: opener, popup: tab, url } });
}

fn close_tab(model: &mut Model, tab: TabId) {
    model.tabs[tab.0].closed = true;
    model.dialog.take_if(|(own, _)| *own == tab);
    // Its main frame stays known, for a download that it has started.
    let main = model.tabs[tab.0].main_frame.clone();
    model.frames.retain(|id, frame| frame.tab != tab || *id == main);
    model.emit(PageEvent::Closed { tab });
}

fn forget_worlds(model: &mut Model, is_gone: impl Fn(&World) -> bool) {
    for frame in model.frames.values_mut() {
        frame.world.take_if(|world| is_gone(world));
    }
}
