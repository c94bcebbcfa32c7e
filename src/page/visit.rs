//! One browser context, used by one run and then thrown away.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use tokio::{sync::mpsc, time::timeout};

use super::{
    NetworkError, PageEvent, Setup, TabId,
    model::{FrameId, Model},
    pace::Pace,
    tracker::Tracker,
};
use crate::{
    browser::{
        Browser, BrowserError, Listener, Session,
        cdp::{browser as chrome, page, target},
    },
    domain::{Fault, FaultKind},
    lock::Lock,
};

const OPEN_TIME: Duration = Duration::from_secs(60);

pub struct Visit {
    pub(super) tracker: Arc<Tracker>,
    /// There is one pointer and one keyboard, so overlapping actions take turns.
    pub(super) input: tokio::sync::Mutex<()>,
    pub(super) pace: Mutex<Option<Pace>>,
    /// It is a person's handle on another's context: the guard is not for it, and it does not end that context.
    is_guest: bool,
}

impl Visit {
    pub(super) async fn open(browser: Arc<Browser>, setup: Setup) -> Result<Self, Fault> {
        let hung =
            |_| FaultKind::Browser.because("The browser did not open a page in time. The machine may be overloaded.");
        timeout(OPEN_TIME, Self::open_context(browser, setup)).await.map_err(hung)?
    }

    async fn open_context(browser: Arc<Browser>, setup: Setup) -> Result<Self, Fault> {
        let root = browser.root.clone();
        let proxy_server = setup.options.proxy.clone();
        // Chromium would otherwise go around the proxy for loopback addresses.
        let proxy_bypass_list = proxy_server.as_ref().map(|_| "<-loopback>".into());
        let context = target::CreateBrowserContextParams {
            proxy_server,
            proxy_bypass_list,
            dispose_on_detach: Some(true),
            ..Default::default()
        };
        let context = root.call(context).await?.browser_context_id;
        use chrome::SetDownloadBehaviorBehavior::{AllowAndName, Deny};
        let download_path = browser.download_folder().map(|folder| folder.to_string_lossy().into_owned());
        root.send(chrome::SetDownloadBehaviorParams {
            behavior: if download_path.is_some() { AllowAndName } else { Deny },
            browser_context_id: Some(context.clone()),
            download_path,
            events_enabled: Some(true),
        });
        let tracker = Arc::new(Tracker::new(
            browser,
            context.inner().clone(),
            Model { setup: setup.clone(), ..Model::default() },
        ));
        root.listen(Arc::downgrade(&tracker) as Weak<dyn Listener>);
        let visit = Self { tracker, input: tokio::sync::Mutex::default(), pace: Mutex::default(), is_guest: false };
        visit.assign(setup);
        let blank = target::CreateTargetParams::new("about:blank");
        root.call(target::CreateTargetParams { browser_context_id: Some(context), ..blank }).await?;
        let ready = |model: &Model| match &model.failure {
            Some(fault) => Some(Err(fault.clone())),
            None => model.main_frame(TabId::default())?.world.as_ref().map(|_| Ok(())),
        };
        visit.tracker.until(ready).await?;
        Ok(visit)
    }

    pub fn guest(&self) -> Self {
        Self {
            tracker: self.tracker.clone(),
            input: tokio::sync::Mutex::default(),
            pace: Mutex::default(),
            is_guest: true,
        }
    }

    /// Gives a visit that was opened ahead its grants.
    pub(super) fn assign(&self, setup: Setup) {
        *self.pace.locked() = setup.options.pace.map(Pace::new);
        let mut model = self.tracker.model();
        for tab in &model.tabs {
            super::network::intercept(&setup, &tab.session);
        }
        model.setup = setup;
    }

    /// From now on, dialogs wait for an answer from whoever hears these.
    pub fn events(&self) -> mpsc::UnboundedReceiver<PageEvent> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.tracker.model().events = Some(sender);
        receiver
    }

    pub fn failure(&self) -> Option<Fault> {
        self.tracker.model().failure.clone()
    }

    /// Waits for a block or a crash.
    pub async fn failed(&self) -> Fault {
        self.tracker.until(|model| model.failure.clone()).await
    }

    /// Ends the run for a reason of the caller's.
    pub fn fail(&self, fault: Fault) -> Fault {
        self.tracker.model().fail(fault)
    }

    pub fn mark_acted(&self) {
        self.tracker.model().acted = true;
    }

    /// The addresses that were opened, and those that were blocked.
    pub fn traffic(&self) -> (BTreeSet<String>, BTreeSet<String>) {
        let model = self.tracker.model();
        (model.visited.clone(), model.blocked.clone())
    }

    pub fn begin_route(&self) {
        self.tracker.model().route.clear();
    }

    /// The addresses that were opened since then.
    pub fn route(&self) -> BTreeSet<String> {
        self.tracker.model().route.clone()
    }

    pub fn url(&self) -> String {
        self.url_of(TabId::default())
    }

    pub fn url_of(&self, tab: TabId) -> String {
        self.tracker.model().main_frame(tab).map(|frame| frame.url.clone()).unwrap_or_default()
    }

    /// The HTTP status of the first tab's page.
    pub fn status(&self) -> Option<u16> {
        Some(self.tracker.model().tabs.first()?.response.as_ref()?.status)
    }

    /// That page's Retry-After header.
    pub fn retry_after(&self) -> Option<String> {
        let model = self.tracker.model();
        let mut headers = model.tabs.first()?.response.as_ref()?.headers.iter();
        headers.find(|(name, _)| name.eq_ignore_ascii_case("retry-after")).map(|(_, value)| value.clone())
    }

    pub(super) fn tab_session(&self, tab: TabId) -> Result<Session, Fault> {
        let model = self.tracker.model();
        let open = model.tabs.get(tab.0).filter(|tab| !tab.closed).map(|tab| tab.session.clone());
        model.failure.clone().map_or(open.ok_or_else(|| Fault::script("The page has been closed.")), Err)
    }

    pub(super) fn main_frame(&self, tab: TabId) -> Result<FrameId, Fault> {
        self.tab_session(tab)?;
        Ok(self.tracker.model().tabs[tab.0].main_frame.clone())
    }

    /// A tab's frames that may not be read or acted in.
    pub(super) fn foreign_frames(&self, tab: TabId) -> Vec<FrameId> {
        let model = self.tracker.model();
        let inner = model.frames.iter().filter(|(id, frame)| frame.tab == tab && !model.is_main(id));
        inner.filter(|(_, frame)| model.admit_frame(&frame.url).is_err()).map(|(id, _)| id.clone()).collect()
    }

    /// The guard, for reading or acting in a frame as it is now.
    pub(super) fn admit(&self, frame: &FrameId) -> Result<(), Fault> {
        let mut model = self.tracker.model();
        if let Some(fault) = &model.failure {
            return Err(fault.clone());
        }
        let Some(url) = model.frames.get(frame).filter(|_| !self.is_guest).map(|frame| frame.url.clone()) else {
            return Ok(());
        };
        model.admit_frame(&url).map_err(|fault| model.block(&url, fault))
    }

    pub async fn answer_dialog(&self, tab: TabId, accept: bool, prompt_text: Option<String>) -> Result<(), Fault> {
        match self.tab_session(tab)?.call(page::HandleJavaScriptDialogParams { accept, prompt_text }).await {
            // A navigation may have closed it already.
            Ok(_) | Err(BrowserError::Refused(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    pub async fn close_tab(&self, tab: TabId) -> Result<(), Fault> {
        let Ok(frame) = self.main_frame(tab) else { return Ok(()) };
        self.tracker.browser.root.send(target::CloseTargetParams::new(frame));
        self.tracker.until(|model| model.tabs[tab.0].closed.then_some(())).await;
        Ok(())
    }

    /// Waits until a person has closed every tab.
    pub async fn all_tabs_closed(&self) {
        self.tracker
            .until(|model| (model.failure.is_some() || model.tabs.iter().all(|tab| tab.closed)).then_some(()))
            .await;
    }

    pub fn network_error(&self) -> Option<NetworkError> {
        self.tracker.model().network_error
    }

    pub async fn is_browser_hung(&self) -> bool {
        self.tracker.browser.is_hung(&self.tracker.context).await
    }

    pub fn note_run(&self, has_timed_out: bool) {
        self.tracker.browser.note_run(has_timed_out);
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        if self.is_guest {
            return;
        }
        let tracker = self.tracker.clone();
        let disposed = tracker.browser.root.call(target::DisposeBrowserContextParams::new(tracker.context.clone()));
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        // The tracker lives on until the pages are gone, so that the guard does too.
        runtime.spawn(async move {
            let _ = timeout(OPEN_TIME, disposed).await;
            let downloads: Vec<_> = tracker.model().downloads.iter().map(|download| download.id.clone()).collect();
            for file in downloads.iter().filter_map(|id| Some(tracker.browser.download_folder()?.join(id))) {
                let _ = tokio::fs::remove_file(file).await;
            }
        });
    }
}
