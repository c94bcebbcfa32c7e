//! Going to a page, and waiting for one that an action has set off.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use super::{
    LoadState, NetworkError, TabId, Visit, Wait,
    model::{Frame, FrameId, Model, Navigation, Response},
};
use crate::{
    browser::cdp::{page, runtime::EvaluateParams},
    domain::{Fault, FaultKind},
    policy::security::guard::without_query,
};

/// A navigation that the page asked for and then cancelled makes no further event.
const START_TIME: Duration = Duration::from_millis(1000);

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Destination {
    Url(String),
    Reload,
    History(i8),
}

/// The sign that a navigation has arrived. The old page may meanwhile rewrite its address, so not every move is one.
enum Arrival {
    Loader(String),
    AnyDocument,
    WithinDocument,
    /// It may be in this document or in another.
    HistoryEntry,
}

impl Visit {
    /// Returns no response for a download, a move within the page, or the end of the history.
    pub async fn navigate(&self, wait: &Wait, to: &Destination, until: LoadState) -> Result<Option<Response>, Fault> {
        let (tab, session, frame) = (wait.tab, self.tab_session(wait.tab)?, self.main_frame(wait.tab)?);
        let (moves, loader, downloads) = {
            let mut model = self.tracker.model();
            model.tabs[tab.0].opened_file = None;
            let (moves, loader) =
                model.main_frame(tab).map(|frame| (frame.moves, frame.loader.clone())).unwrap_or_default();
            (moves, loader, model.downloads.len())
        };
        let arrival = match to {
            Destination::Url(address) => {
                let address = self.admit_destination(address)?;
                // This stands if the wait times out.
                self.tracker.model().network_error = Some(NetworkError::NoAnswer);
                let reply =
                    wait.for_the("the site to answer", session.call(page::NavigateParams::new(&address))).await?;
                self.tracker.model().network_error = None;
                self.admit(&frame)?;
                let reply = reply?;
                if reply.is_download == Some(true) {
                    let began = self.tracker.until(|model| (model.downloads.len() > downloads).then_some(()));
                    wait.for_the("the download", began).await?;
                    let mut model = self.tracker.model();
                    model.tabs[tab.0].opened_file = Some(model.downloads[downloads].id.clone());
                    for download in &mut model.downloads[downloads..] {
                        download.was_requested = true;
                    }
                    return Ok(None);
                }
                // For an error with an empty body, Chromium shows a page of its own; the status still counts.
                if let Some(error) = reply.error_text.filter(|error| error != "net::ERR_HTTP_RESPONSE_CODE_FAILURE") {
                    if error != "net::ERR_ABORTED" {
                        let _ = timeout(START_TIME, self.until_main_frame(tab, |frame| frame.loader != loader)).await;
                    }
                    self.tracker.model().network_error = Some(classify(&error));
                    return Err(unreachable(&address, &error));
                }
                reply.loader_id.map_or(Arrival::WithinDocument, |loader| Arrival::Loader(loader.into()))
            }
            Destination::Reload => {
                session.send(page::ReloadParams::default());
                Arrival::AnyDocument
            }
            Destination::History(step) => {
                let history: Value = session.call_as(page::GetNavigationHistoryParams {}).await?;
                let index =
                    history["currentIndex"].as_i64().and_then(|index| usize::try_from(index + i64::from(*step)).ok());
                let entry = index.map_or(&Value::Null, |index| &history["entries"][index]);
                let Some(id) = entry["id"].as_i64() else { return Ok(None) };
                if let Some(frame) = self.tracker.model().frames.get_mut(&frame) {
                    frame.awaited_url = entry["url"].as_str().map(str::to_owned);
                }
                session.send(page::NavigateToHistoryEntryParams::new(id));
                Arrival::HistoryEntry
            }
        };
        let has_arrived = |frame: &Frame| match &arrival {
            Arrival::Loader(own) => frame.recent_loaders.contains(own),
            Arrival::AnyDocument => frame.loader != loader,
            Arrival::WithinDocument => frame.moves > moves,
            Arrival::HistoryEntry => frame.loader != loader || frame.awaited_url.is_none(),
        };
        wait.for_the("the site to answer", self.until_main_frame(tab, has_arrived)).await?;
        let response = self.tracker.model().tabs[tab.0].response.clone();
        self.wait_for_load(wait, until).await?;
        let model = self.tracker.model();
        match model.main_frame(tab).filter(|frame| frame.loader != loader && frame.url.starts_with("http")) {
            Some(frame) if frame.unreachable && response.is_none() => Err(unreachable(&frame.url, "it did not answer")),
            // A service worker answers with no request.
            Some(frame) => Ok(response.or_else(|| {
                Some(Response { status: 200, url: frame.url.clone(), headers: [].into(), body: Default::default() })
            })),
            None => Ok(None),
        }
    }

    /// For a person: with no blank page to go back to, and with errors left to the window.
    pub fn start_at(&self, url: &Url) -> Result<(), Fault> {
        let go = EvaluateParams::new(format!("location.replace({})", Value::from(url.as_str())));
        self.tab_session(TabId::default()).map(|session| session.send(go))
    }

    fn admit_destination(&self, address: &str) -> Result<String, Fault> {
        let url = Url::parse(address).map_err(|_| not_an_address(address))?;
        let mut model = self.tracker.model();
        model.admit(url.as_str()).map_err(|fault| model.block(url.as_str(), fault))?;
        Ok(url.into())
    }

    async fn until_main_frame(&self, tab: TabId, holds: impl Fn(&Frame) -> bool) {
        self.tracker.until(|model| model.main_frame(tab).filter(|frame| holds(frame)).map(drop)).await;
    }

    pub async fn wait_for_load(&self, wait: &Wait, until: LoadState) -> Result<(), Fault> {
        let reached = |model: &Model| {
            let frame = model.main_frame(wait.tab)?;
            (frame.load_state >= until || frame.moves == 0 || model.tabs[wait.tab.0].closed).then_some(())
        };
        let awaited = match until {
            LoadState::NetworkIdle => "the network to go quiet; wait for a locator instead",
            _ => "the page to load; try goto(url, {waitUntil: 'domcontentloaded'})",
        };
        self.tab_session(wait.tab)?;
        wait.for_the(awaited, self.tracker.until(reached)).await
    }

    /// After an action: if it set off a navigation, waits until the new document is there.
    pub(super) async fn follow_navigation(&self, wait: &Wait, frame: &FrameId) -> Result<(), Fault> {
        let main = self.tracker.model().tabs[wait.tab.0].main_frame.clone();
        let none_is = |state: Navigation| {
            let main = &main;
            move |model: &Model| {
                let is_in_state = |id: &FrameId| model.frames.get(id).is_some_and(|frame| frame.navigation == state);
                (model.tabs[wait.tab.0].closed || !(is_in_state(frame) || is_in_state(main))).then_some(())
            }
        };
        if timeout(START_TIME, self.tracker.until(none_is(Navigation::Requested))).await.is_err() {
            for frame in
                self.tracker.model().frames.values_mut().filter(|frame| frame.navigation == Navigation::Requested)
            {
                frame.navigation = Navigation::None;
            }
        }
        wait.for_the("the page that the action opens", self.tracker.until(none_is(Navigation::Loading))).await?;
        self.failure().map_or(Ok(()), Err)
    }
}

pub fn not_an_address(address: &str) -> Fault {
    Fault::script(format!("{address:?} is not a whole address. For a relative one, use new URL(path, page.url())."))
}

/// `code` is one of Chromium's network errors.
fn classify(code: &str) -> NetworkError {
    match code.trim_start_matches("net::ERR_") {
        "INTERNET_DISCONNECTED" => NetworkError::Offline,
        "NAME_NOT_RESOLVED"
        | "NAME_RESOLUTION_FAILED"
        | "ADDRESS_UNREACHABLE"
        | "CONNECTION_TIMED_OUT"
        | "TIMED_OUT"
        | "NETWORK_CHANGED" => NetworkError::NoAnswer,
        _ => NetworkError::Refused,
    }
}

fn unreachable(address: &str, error: &str) -> Fault {
    let advice = match error {
        _ if classify(error) == NetworkError::Offline => "This machine is offline. Check its network.",
        _ if error.contains("CERT") => {
            "Its certificate is not trusted. For a site of your own, use --accept-self-signed."
        }
        _ if error.contains("NAME_NOT") => "Check the spelling of the address, and the network.",
        _ if error.contains("PROXY") || error.contains("TUNNEL") => "Check the task's proxy.",
        _ if error.contains("AUTH") => "It asks for a password: use --http-auth USER:SECRET.",
        _ if error.contains("SSL") => "If the site has no https, give the address with http://.",
        _ if error.contains("UNSAFE_PORT") => "Browsers refuse that port; serve the site on another.",
        _ => "The site may be down; check the address, or try again later.",
    };
    FaultKind::Navigation.because(format!("Could not open {} ({error}). {advice}", without_query(address)))
}
