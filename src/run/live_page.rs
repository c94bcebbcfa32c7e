//! A page that a person can look at from a terminal: a run's, or one of their own, which they can also record.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use serde_json::json;
use tokio::{
    sync::{Notify, mpsc},
    time::{Instant, timeout},
};
use url::Url;

use super::{PageSnapshot, Runner, login_check, look};
use crate::{
    domain::*,
    lock::Lock,
    page::{PageEvent, Picked, Setup, Visit, Wait},
    policy::{
        script::recording::{RecorderEvent, Recording},
        security::{guard, scrub::Scrubber},
    },
    protocol::{PageInput, PageView, Pick},
    reader::{ReadRequest, Reader, SignInState, Source},
};

/// A page is looked at often after a change, and ever less while it rests.
const PAUSES: [Duration; 2] = [Duration::from_millis(120), Duration::from_millis(1000)];
/// A client that has turned to something else does not ask again, and the looking ends.
const LONGEST_LOOK: Duration = Duration::from_secs(20);
/// A tab that opens later than this after a step is not that step's.
const OPENING_TIME: Duration = Duration::from_secs(10);
const SIGN_IN_LOOK: Duration = Duration::from_secs(5);

pub struct LivePage {
    visit: Visit,
    /// The saved login that it was opened with.
    pub login: Option<Name>,
    state: Mutex<State>,
    touched: Notify,
}

struct State {
    scrubber: Scrubber,
    recording: Option<Recording>,
    /// What the site had stored when the recording began.
    data_at_start: Option<SiteData>,
    /// The person has done something, which the site may remember.
    is_used: bool,
    /// They have done so since the address last changed.
    is_altered: bool,
    /// As it was at the last look for it.
    sign_in: Option<(Url, SignInState)>,
    last_step_at: Instant,
    last_view: PageView,
    looked_at: Instant,
}

/// All that a task can be made from.
pub struct PageCapture {
    pub url: Url,
    pub snapshot: PageSnapshot,
    pub is_altered: bool,
}

impl Runner {
    /// A page of the user's own: in a window on the given display, or else for a terminal.
    pub async fn open_live_page(
        &self,
        browser: Option<&Path>,
        window: Option<BTreeMap<String, String>>,
        login: Option<Name>,
    ) -> Result<Arc<LivePage>, Fault> {
        let visit = match window {
            Some(display) => self.browsers.window(browser, display).await?,
            None => self.browsers.visit(browser, Setup { attended: true, ..Setup::default() }).await?,
        };
        if let Some(name) = &login {
            visit.restore(&self.vault.read().await?.login(name)?.data).await?;
        }
        let events = visit.events();
        let live_page = Arc::new(LivePage { login, ..LivePage::of(visit, Scrubber::default()) });
        tokio::spawn(LivePage::listen(Arc::downgrade(&live_page), events));
        Ok(live_page)
    }

    /// Notes whether the page looks signed in, if it answers. A window can no longer be asked once it has closed.
    pub async fn look_for_sign_in(&self, live_page: &LivePage, limits: &Limits) -> Option<()> {
        let wait = Wait::new(live_page.visit.front_tab()?, SIGN_IN_LOOK.as_millis() as u64);
        let snapshot = timeout(SIGN_IN_LOOK, live_page.visit.snapshot(&wait, None)).await.ok()?.ok()?.snapshot;
        let url = snapshot.url.parse::<Url>().ok().filter(|url| url.scheme().starts_with("http"))?;
        let (options, memory) = Default::default();
        let request =
            ReadRequest { reader: Reader::SignIn, options, url: url.clone(), source: Source::Page(snapshot), memory };
        let state = serde_json::from_value(self.readers.read(&request, &[], limits).await.ok()?.value).ok()?;
        live_page.state.locked().sign_in = Some((url, state));
        Some(())
    }
}

impl LivePage {
    pub fn of(visit: Visit, scrubber: Scrubber) -> Self {
        let now = Instant::now();
        let state = State {
            scrubber,
            recording: None,
            data_at_start: None,
            is_used: false,
            is_altered: false,
            sign_in: None,
            last_step_at: now,
            last_view: PageView::default(),
            looked_at: now,
        };
        Self { visit, login: None, state: Mutex::new(state), touched: Notify::new() }
    }

    async fn listen(live_page: Weak<Self>, mut events: mpsc::UnboundedReceiver<PageEvent>) {
        let mut scopes = HashMap::new();
        while let Some(event) = events.recv().await
            && let Some(live_page) = live_page.upgrade()
        {
            // Asked again while the frame is there, and remembered for the click that takes it away.
            if let PageEvent::Heard { frame, .. } = &event
                && live_page.state.locked().recording.is_some()
                && let Ok(Some(scope)) = timeout(PAUSES[1], live_page.visit.scope_of(frame)).await
            {
                scopes.insert(frame.clone(), scope);
            }
            live_page.state.locked().note(event, &scopes);
            live_page.touched.notify_waiters();
        }
    }

    pub fn idle_time(&self) -> Duration {
        self.state.locked().looked_at.elapsed()
    }

    /// Waits until the page differs from what the client has `seen`. One that asks only when it has drawn the last
    /// view gets no backlog, however slow its link.
    pub async fn look(&self, seen: &str, wants_picture: bool) -> PageView {
        let (mut pause, started) = (PAUSES[0], Instant::now());
        loop {
            let touched = self.touched.notified();
            let mut view = self.state.locked().last_view.clone();
            self.visit.refresh(&mut view, wants_picture).await;
            {
                let mut state = self.state.locked();
                (view.steps, view.takes_input) =
                    (state.recording.as_ref().map(Recording::steps), self.visit.takes_input());
                let shown = view.items.iter_mut().flat_map(|item| [&mut item.text, &mut item.value]);
                shown.chain([&mut view.url, &mut view.title]).for_each(|text| state.scrubber.text(text));
                view.digest.clear();
                view.digest = text::checksum(&json!(view).to_string());
                (state.last_view, state.looked_at) = (view.clone(), Instant::now());
            }
            if view.digest != seen || started.elapsed() > LONGEST_LOOK {
                return view;
            }
            pause = if timeout(pause, touched).await.is_ok() { PAUSES[0] } else { (pause * 3 / 2).min(PAUSES[1]) };
        }
    }

    pub async fn touch(self: &Arc<Self>, gesture: PageInput) -> Result<(), Fault> {
        if !self.visit.takes_input() {
            return Err(Fault::usage("A script has this page, so you can only watch."));
        }
        let is_answer = matches!(gesture, PageInput::AnswerDialog(_));
        let (live_page, guest) = (self.clone(), self.visit.guest());
        let mut input = Box::pin(async move {
            let outcome = guest.perform(gesture).await;
            live_page.touched.notify_waiters();
            outcome
        });
        // The input begins here, so that inputs reach the page in the order in which they were given.
        if let std::task::Poll::Ready(outcome) = futures::poll!(&mut input) {
            return outcome;
        }
        // It ends on a task of its own, because a click that raises a dialog lasts until that is answered.
        tokio::select! {
            outcome = tokio::spawn(input) => outcome.unwrap_or(Ok(())),
            () = self.visit.dialog_open(), if !is_answer => Ok(()),
        }
    }

    pub fn url(&self) -> Result<Url, Fault> {
        let url = self.visit.front_tab().and_then(|tab| self.visit.url_of(tab).parse::<Url>().ok());
        url.filter(|url| url.scheme().starts_with("http"))
            .ok_or_else(|| Fault::usage("No page is open. Open an address first."))
    }

    /// Begins a recording, from `start` or else from the page as it stands. One that is under way goes on.
    pub async fn record(&self, start: Option<Url>) -> Result<(), Fault> {
        if self.state.locked().recording.is_some() {
            return Ok(());
        }
        let (start, data) = (start.map_or_else(|| self.url(), Ok)?, self.site_data_if_used().await?);
        self.visit.begin_route();
        let mut state = self.state.locked();
        (state.recording, state.data_at_start) = (Some(Recording::new(start)), data);
        self.touched.notify_waiters();
        Ok(())
    }

    pub fn drop_recording(&self) {
        self.state.locked().recording = None;
        self.touched.notify_waiters();
    }

    pub fn change_recording<T>(&self, change: impl FnOnce(&mut Recording) -> Result<T, Fault>) -> Result<T, Fault> {
        let none = || FaultKind::NotFound.because("Nothing is being recorded on this page.");
        change(self.state.locked().recording.as_mut().ok_or_else(none)?).inspect(|_| self.touched.notify_waiters())
    }

    /// With what the site had stored at its start.
    pub fn recording(&self) -> Result<(Recording, Option<SiteData>), Fault> {
        Ok((self.change_recording(|recording| Ok(recording.clone()))?, self.state.locked().data_at_start.clone()))
    }

    /// Adds a read of it to `recording`.
    pub async fn pick(&self, pick: &Pick) -> Result<(Picked, impl FnOnce(&mut Recording) + use<>), Fault> {
        let (mut picked, tab, scope, url) = self.visit.guest().pick(pick).await?;
        picked.scope.insert_str(0, &scope);
        let recorded_action = if pick.as_list { RecordedAction::ReadList } else { RecordedAction::Read };
        let heard = RecorderEvent { recorded_action, element: Some(picked.element.clone()), key: 0, secret: false };
        Ok((picked, move |recording: &mut Recording| recording.on_event(tab.into(), &scope, &url, heard)))
    }

    pub async fn scene(&self, limits: &Limits, wants_picture: bool) -> Result<PageCapture, Fault> {
        let (url, tab) = (self.url()?, self.visit.front_tab().unwrap_or_default());
        let (scrubber, is_altered) = {
            let state = self.state.locked();
            (state.scrubber.clone(), state.is_altered)
        };
        let looking = async {
            let snapshot =
                look::see(&self.visit, tab, &scrubber, limits.outline_tokens, Default::default(), wants_picture)
                    .await?;
            Ok(PageCapture { url, snapshot, is_altered })
        };
        Wait::new(tab, 20_000).bound(Duration::ZERO, looking).await
    }

    pub async fn site_data(&self) -> Result<SiteData, Fault> {
        self.visit.site_data().await
    }

    /// None for a page that a script would find the same without it.
    pub async fn site_data_if_used(&self) -> Result<Option<SiteData>, Fault> {
        if !self.state.locked().is_used {
            return Ok(None);
        }
        let mut data = self.site_data().await?;
        data.storage.retain(|_, items| !items.is_empty());
        Ok(Some(data).filter(|data| *data != SiteData::default()))
    }

    /// The error says why the page does not look signed in.
    pub fn login_sign(&self) -> Result<Option<LoginSign>, &'static str> {
        let Some((url, state)) = self.state.locked().sign_in.clone() else { return Ok(None) };
        match state.signed_in_words {
            None if state.asks_password || guard::is_sign_in(url.as_str()) => Err("The sign-in form is still showing"),
            None if state.offers_sign_in => Err("The page still offers to sign in"),
            _ => Ok(login_check::sign_of(url, state, false)),
        }
    }

    /// The hosts and the sensitive pages that the person has been to, since any recording began.
    pub fn places(&self) -> Grants {
        let mut places = Grants::default();
        for address in self.visit.route().iter().filter_map(|address| Url::parse(address).ok()) {
            places.hosts.extend(Host::of(&address));
            places.paths.extend(guard::sensitive_route(&address));
        }
        places
    }

    pub fn visit(&self) -> &Visit {
        &self.visit
    }
}

impl State {
    fn note(&mut self, event: PageEvent, scopes: &HashMap<String, String>) {
        let follows_a_step = self.last_step_at.elapsed() < OPENING_TIME;
        match (event, &mut self.recording) {
            (PageEvent::Heard { tab, frame, url, payload }, recording) => {
                let Ok(heard) = serde_json::from_str::<RecorderEvent>(&payload) else { return };
                if !matches!(heard.recorded_action, RecordedAction::Scroll(_)) {
                    (self.is_used, self.is_altered, self.last_step_at) = (true, true, Instant::now());
                }
                if let Some(recording) = recording {
                    recording.on_event(tab.into(), scopes.get(&frame).map_or("", String::as_str), &url, heard);
                    self.scrubber = recording.scrubber();
                }
            }
            (PageEvent::Url { .. }, _) => self.is_altered = false,
            (PageEvent::Steered { tab, url }, Some(recording)) => recording.note_navigation(tab.into(), &url),
            (PageEvent::Popup { popup, url, .. }, Some(recording)) => {
                recording.opened(popup.into(), &url, follows_a_step)
            }
            (PageEvent::Download { .. }, Some(recording)) => recording.downloaded(),
            (PageEvent::DialogAccepted { text }, Some(recording)) => recording.accepted_dialog(text),
            _ => {}
        }
    }
}
