//! What is known of a visit's tabs and frames, kept current by the browser's events.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::{Stopped, hold::RequestHold, subscriptions::Subscriptions};
use crate::{
    browser::{Session, cdp::input::DragData},
    domain::{Fault, Grants, PageOptions, Secret, SiteSecret},
    policy::security::guard,
    protocol::PageDialog,
};

/// A visit's first tab is 0; popups count up from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TabId(pub(super) usize);

impl From<TabId> for usize {
    fn from(tab: TabId) -> Self {
        tab.0
    }
}

pub type FrameId = String;

/// What a visit may reach, and how its browser behaves.
#[derive(Clone, Default)]
pub struct Setup {
    pub grants: Grants,
    pub options: PageOptions,
    pub credentials: Credentials,
    /// It is a person's, who goes where they please.
    pub attended: bool,
    pub in_window: bool,
    /// An outside tool drives it. Raw commands could read or click a third party's frame, so none loads; and a block ends nothing.
    pub is_relayed: bool,
    /// The requests of its pages' scripts can be held.
    pub sees_requests: bool,
    /// The bodies of its pages and files are kept, for the readers.
    pub keeps_bodies: bool,
    pub skipped: SkippedResources,
    /// The most that all of its downloads may take together.
    pub download_mb: Option<u64>,
}

/// What a page is not given, because its run only reads.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum SkippedResources {
    #[default]
    None,
    MediaAndFonts,
    PicturesToo,
}

#[derive(Clone, Default)]
pub struct Credentials {
    pub site: Option<(String, SiteSecret)>,
    pub proxy: Option<(String, Secret)>,
}

/// What a script, or a recording, hears of.
#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum PageEvent {
    Url {
        tab: TabId,
        url: String,
    },
    Popup {
        tab: TabId,
        popup: TabId,
        url: String,
    },
    Dialog {
        tab: TabId,
        r#type: String,
        message: String,
        default_value: String,
    },
    Download {
        tab: TabId,
        id: String,
        name: String,
        url: String,
    },
    Closed {
        tab: TabId,
    },
    Console {
        tab: TabId,
        /// "log", "error" and so on; "pageerror" for an exception that the page has not caught.
        r#type: String,
        text: String,
    },
    Response {
        tab: TabId,
        /// None for a redirect, which has no body.
        id: Option<String>,
        url: String,
        status: u16,
        status_text: String,
        headers: BTreeMap<String, String>,
        method: String,
        resource_type: String,
    },
    /// What a person has done, as the recorder reports it.
    Heard {
        tab: TabId,
        frame: FrameId,
        url: String,
        payload: String,
    },
    /// A person has used the address bar or the history.
    Steered {
        tab: TabId,
        url: String,
    },
    DialogAccepted {
        text: String,
    },
    /// For the log alone.
    Note {
        text: String,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LoadState {
    Commit,
    DomContentLoaded,
    #[default]
    Load,
    NetworkIdle,
}

#[derive(Clone, Debug, Serialize)]
pub struct Response {
    pub status: u16,
    pub url: String,
    pub headers: BTreeMap<String, String>,
    /// Set before the browser sees the response, if it is kept.
    #[serde(skip)]
    pub body: Arc<OnceLock<Arc<[u8]>>>,
}

pub struct Tab {
    pub session: Session,
    pub main_frame: FrameId,
    pub opener: TabId,
    /// The script has been told of it.
    pub announced: bool,
    pub closed: bool,
    /// errand's own, for reaching an origin's storage.
    pub is_spare: bool,
    pub response: Option<Response>,
    /// The download that its last navigation turned out to be.
    pub opened_file: Option<String>,
    pub pointer: (f64, f64),
    pub drag: Option<DragData>,
}

/// errand's isolated world in one document.
#[derive(Clone)]
pub struct World {
    pub id: String,
    pub number: i64,
    pub session: Session,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Navigation {
    #[default]
    None,
    Requested,
    Loading,
}

#[derive(Default)]
pub struct Frame {
    pub tab: TabId,
    pub url: String,
    pub world: Option<World>,
    /// The session and the number of the world in which its own scripts run.
    pub page_world: Option<(Option<String>, i64)>,
    pub loader: String,
    pub load_state: LoadState,
    pub navigation: Navigation,
    /// Where the last navigation that the page asked for goes.
    pub requested_url: String,
    pub submits_form: bool,
    /// Counts its navigations, also those within a document.
    pub moves: u64,
    /// The loaders of its last few documents, since one may be replaced before its navigation is answered.
    pub recent_loaders: VecDeque<String>,
    /// The address of a history entry that it has been sent to, until it arrives.
    pub awaited_url: Option<String>,
    /// It shows the browser's error page.
    pub unreachable: bool,
}

pub struct Download {
    pub id: String,
    pub name: String,
    pub state: DownloadState,
    pub bytes: f64,
    /// It followed an action or a `goto`, and was not started by the page alone.
    pub was_requested: bool,
    /// A reader has taken it, so it is not kept.
    pub is_read: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum DownloadState {
    InProgress,
    Complete,
    Broken,
    TooLarge,
}

/// Why a navigation got no response.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NetworkError {
    /// This machine has no network.
    Offline,
    /// The name did not resolve, or nothing answered. Either end can be the cause.
    NoAnswer,
    /// Something answered, but not with a page.
    Refused,
}

#[derive(Default)]
pub struct Model {
    pub setup: Setup,
    pub tabs: Vec<Tab>,
    pub frames: HashMap<FrameId, Frame>,
    pub sessions: HashMap<String, TabId>,
    pub downloads: Vec<Download>,
    /// That of the latest navigation that the script asked for.
    pub network_error: Option<NetworkError>,
    pub clipboard: String,
    pub events: Option<mpsc::UnboundedSender<PageEvent>>,
    /// What ends the run, whatever the script catches: a block, or a crash.
    pub failure: Option<Fault>,
    /// The request that the failure is a block of.
    pub stopped: Option<Stopped>,
    /// No form may be sent, as the agent has not been allowed to.
    pub holds_posts: bool,
    pub hold: RequestHold,
    pub subscriptions: Subscriptions,
    pub acted: bool,
    /// A script has handed the page to a person for now.
    pub is_lent: bool,
    /// One that waits for a person.
    pub dialog: Option<(TabId, PageDialog)>,
    pub typed_secrets: Vec<SiteSecret>,
    pub next_popup_is_blank: bool,
    /// Requests are answered with an empty page, to reach an origin's storage.
    pub offline: bool,
    pub answered_challenges: BTreeSet<String>,
    /// Every top-level address that was asked for, without its query.
    pub visited: BTreeSet<String>,
    /// Those of them since the route was last begun.
    pub route: BTreeSet<String>,
    pub blocked: BTreeSet<String>,
}

impl Model {
    /// True if a script is there to hear it.
    pub fn emit(&self, event: PageEvent) -> bool {
        // Where a person goes with a lent page is not for its script to know.
        !self.is_lent && self.events.as_ref().is_some_and(|events| events.send(event).is_ok())
    }

    pub fn has_person(&self) -> bool {
        self.setup.attended || self.is_lent
    }

    pub fn note(&self, text: String) {
        self.emit(PageEvent::Note { text });
    }

    pub fn fail(&mut self, fault: Fault) -> Fault {
        self.failure.get_or_insert(fault).clone()
    }

    pub fn block(&mut self, address: &str, fault: Fault) -> Fault {
        self.blocked.insert(guard::without_query(address));
        if self.setup.is_relayed {
            return fault;
        }
        if self.failure.is_none() {
            self.stopped = Some(Stopped { address: address.into(), posts: false });
        }
        self.fail(fault)
    }

    /// For going there.
    pub fn admit(&self, address: &str) -> Result<(), Fault> {
        if self.is_lent { Ok(()) } else { self.admit_script(address) }
    }

    fn admit_script(&self, address: &str) -> Result<(), Fault> {
        if self.setup.attended || self.offline || address.is_empty() || address.starts_with("about:blank") {
            return Ok(());
        }
        match address.strip_prefix("blob:") {
            Some(origin) => guard::admit_host(&self.setup.grants, origin).map(drop),
            None => guard::admit(&self.setup.grants, address),
        }
    }

    /// For reading or acting. A frame with no address of its own holds what its parent put there.
    pub fn admit_frame(&self, address: &str) -> Result<(), Fault> {
        if address.starts_with("about:") || address.starts_with("data:") { Ok(()) } else { self.admit_script(address) }
    }

    pub fn is_main(&self, frame: &str) -> bool {
        self.tabs.iter().any(|tab| tab.main_frame == frame)
    }

    pub fn main_frame(&self, tab: TabId) -> Option<&Frame> {
        self.frames.get(&self.tabs.get(tab.0)?.main_frame)
    }
}
