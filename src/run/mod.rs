//! One execution of a script: a worker and a visit, and every call between them.

mod agent_page;
mod browser_reading;
mod call;
mod choice;
mod diagnosis;
mod dispatch;
mod execution;
mod files;
mod http_dispatch;
mod http_run;
mod live_page;
mod login_check;
mod look;
mod placement;
mod post_run;
mod reading;
mod repeat;
mod search;
pub mod totp;
mod trace;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

pub use agent_page::{AgentPage, News};
pub use choice::FetchPlan;
pub use diagnosis::FailureClass;
use futures::future::{BoxFuture, OptionFuture};
pub use live_page::LivePage;
pub use look::PageSnapshot;
pub use search::{LostElement, Patch};
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use crate::{
    config::{ConfigHandle, Home},
    domain::{ContactKind, Cookie, Fault, FetchMemory, Fetched, Host, Inputs, Landmarks, Limits, SiteData},
    http::HttpClients,
    page::{BrowserSlot, Browsers, Credentials, Fleet, NetworkError, Setup, Visit},
    policy::{
        security::scrub::Scrubber,
        task::news::{Expectation, Success},
    },
    protocol::PageSpec,
    sandbox::{Readers, Workers},
    store::Store,
    vault::{Contents, Vault},
};

/// What runs are made with.
pub struct Runner {
    pub home: Home,
    pub config: ConfigHandle,
    pub store: Store,
    pub vault: Vault,
    pub browsers: Browsers,
    pub fleet: Fleet,
    pub http_clients: HttpClients,
    pub workers: Workers,
    pub readers: Readers,
}

/// A page to open, and what with.
#[derive(Clone)]
pub struct RunSpec {
    pub page: PageSpec,
    pub browser: Option<PathBuf>,
    pub limits: Limits,
}

#[derive(Clone, Default)]
pub struct Script {
    pub source: String,
    pub first_match: bool,
    pub inputs: Inputs,
    pub state: Map<String, Value>,
    /// Those of earlier runs. With none, no fingerprints are taken.
    pub landmarks: Option<Landmarks>,
    /// What its readers chose on earlier runs.
    pub readers: BTreeMap<String, Value>,
    pub expectation: Expectation,
    /// Keep a screenshot of a run that ends well too.
    pub picture: bool,
    /// Where its downloads, and the evidence of a failure, are kept.
    pub folder: PathBuf,
    pub cancel: CancellationToken,
}

/// Whoever started a run.
pub trait Observer: Sync {
    fn log(&self, text: String);
    /// The script is about to act for the first time. The action waits for this.
    fn acting(&self) -> BoxFuture<'_, Result<(), Fault>>;
    /// With `hands_over`, the person is to do a step on the page before they answer.
    fn ask(&self, question: String, hands_over: bool) -> BoxFuture<'_, Result<String, Fault>>;
    /// What the person who started the run types at `page.pause()`. None if no one is there.
    fn pause(&self, _text: String) -> BoxFuture<'_, Result<Option<String>, Fault>> {
        Box::pin(async { Ok(None) })
    }
    /// The run is about to use a browser, and waits for this.
    fn awaiting_browser(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
    /// The script's page has opened, or has closed.
    fn page_changed(&self, _stage: Option<Arc<LivePage>>) {}
    /// Who is to see a model's answer so far, as Markdown, if anyone is.
    fn reader(&self) -> Option<Box<dyn Fn(String) + Send + Sync + '_>> {
        None
    }
}

pub struct Outcome {
    pub ending: Result<Success, Fault>,
    pub acted: bool,
    pub files: Vec<PathBuf>,
    /// The page as it was when the script failed.
    pub snapshot: Option<PageSnapshot>,
    pub has_downloads: bool,
    pub failure_class: FailureClass,
    /// The header of a site that turned the run away.
    pub retry_after: Option<String>,
    pub lost_element: Option<LostElement>,
    /// The HTTP status of the last page, if the site answered.
    pub status: Option<u16>,
    /// Where a good run in the browser ended.
    pub last_page: Option<url::Url>,
    pub network_error: Option<NetworkError>,
    pub fetched: Option<Fetched>,
    /// What the task is to remember of that, whatever the ending.
    pub fetch_memory: Option<Box<FetchMemory>>,
}

impl Outcome {
    /// The files that show the page of a failed run.
    pub const OUTLINE_FILE: &str = "failure.txt";
    pub const PICTURE_FILE: &str = "failure.jpg";

    /// The picture of a run that ended well.
    pub const PAGE_FILE: &str = "page.jpg";

    pub fn new(ending: Result<Success, Fault>) -> Self {
        let failure_class = ending.as_ref().err().map_or(FailureClass::None, FailureClass::of_kind);
        Self {
            ending,
            acted: false,
            files: Vec::new(),
            snapshot: None,
            has_downloads: false,
            failure_class,
            retry_after: None,
            lost_element: None,
            status: None,
            last_page: None,
            network_error: None,
            fetched: None,
            fetch_memory: None,
        }
    }

    pub fn unstarted(fault: Fault) -> Self {
        Self::new(Err(fault))
    }

    pub fn is_good(&self) -> bool {
        self.ending.as_ref().is_ok_and(|success| success.doubt.is_none())
    }
}

/// What a run is given from the vault.
struct Granted {
    setup: Setup,
    vault: Contents,
    scrubber: Scrubber,
    login: Option<SiteData>,
}

/// A visit, with what it was given from the vault.
struct Opened {
    visit: Visit,
    vault: Contents,
    scrubber: Scrubber,
    login: Option<SiteData>,
}

impl Runner {
    /// Readies a worker and a page for the next run.
    pub async fn warm(&self) {
        tokio::join!(self.workers.warm(), self.browsers.warm());
    }

    async fn grant(&self, spec: &RunSpec, base: Setup) -> Result<Granted, Fault> {
        let PageSpec { url, grants, options } = &spec.page;
        let passwords = options.http_auth.iter().chain(&options.proxy_auth).map(|(_, secret)| secret);
        let names: Vec<_> = grants.secrets.iter().chain(passwords).collect();
        let vault =
            if names.is_empty() && grants.login.is_none() { Contents::default() } else { self.vault.read().await? };
        let mut scrubber = Scrubber::default();
        for name in names {
            scrubber.add(&vault.secret(name)?.value);
        }
        let with_password = |pair: &Option<(String, _)>| {
            pair.as_ref().map(|(user, name)| Ok::<_, Fault>((user.clone(), vault.secret(name)?.clone()))).transpose()
        };
        let proxy = options.proxy.as_deref().and_then(|proxy| crate::domain::parse_address(proxy).ok());
        let for_proxy =
            with_password(&options.proxy_auth)?.filter(|(_, secret)| proxy.is_some_and(|url| secret.site.covers(&url)));
        let credentials = Credentials {
            site: with_password(&options.http_auth)?,
            proxy: for_proxy.map(|(user, secret)| (user, secret.value)),
        };
        let setup = Setup { grants: grants.with_address(url), options: options.clone(), credentials, ..base };
        let login = grants.login.as_ref().map(|name| vault.login(name)).transpose()?.map(|login| login.data.clone());
        Ok(Granted { setup, vault, scrubber, login })
    }

    async fn open(&self, spec: &RunSpec, slot: Option<&BrowserSlot<'_>>, base: Setup) -> Result<Opened, Fault> {
        let Granted { setup, vault, scrubber, login: saved } = self.grant(spec, base).await?;
        let visit = match OptionFuture::from(slot.map(|slot| Box::pin(slot.visit(setup.clone())))).await.flatten() {
            Some(elsewhere) => elsewhere?,
            None => self.browsers.visit(spec.browser.as_deref(), setup).await?,
        };
        let login = match saved {
            Some(saved) => Some(visit.restore(&saved).await?),
            None => None,
        };
        Ok(Opened { visit, vault, scrubber, login })
    }

    /// Keeps what the site has changed of a login, and notes the hosts that were contacted.
    async fn close(&self, spec: &RunSpec, visit: &Visit, login: Option<SiteData>) -> Result<(), Fault> {
        self.note_traffic(visit);
        let Some(before) = login else { return Ok(()) };
        // A browser that has crashed has nothing newer to give.
        let Ok(after) = visit.site_data().await else { return Ok(()) };
        self.refresh_login(spec, before, after).await
    }

    /// A vault that cannot be read fails the run elsewhere.
    async fn saved_cookies(&self, spec: &RunSpec) -> Vec<Cookie> {
        let Some(name) = &spec.page.grants.login else { return Vec::new() };
        self.vault.read().await.and_then(|vault| Ok(vault.login(name)?.data.cookies.clone())).unwrap_or_default()
    }

    async fn refresh_login(&self, spec: &RunSpec, before: SiteData, after: SiteData) -> Result<(), Fault> {
        let Some(name) = spec.page.grants.login.clone() else { return Ok(()) };
        let refresh = move |vault: &mut Contents| {
            if let Some(login) = vault.logins.get_mut(&name) {
                login.data.refresh(&before, &after);
                login.refreshed_at = jiff::Timestamp::now();
            }
            Ok(())
        };
        self.vault.change(refresh).await
    }

    pub fn note_traffic(&self, visit: &Visit) {
        let (visited, blocked) = visit.traffic();
        self.note_addresses(&visited, blocked);
    }

    fn note_addresses(&self, visited: &BTreeSet<String>, blocked: BTreeSet<String>) {
        let host = |address: &String| Some((ContactKind::Site, Host::of(&address.parse().ok()?)?.to_string()));
        let mut contacts: Vec<_> = visited.iter().filter_map(host).collect();
        contacts.dedup();
        contacts.extend(blocked.into_iter().take(100).map(|address| (ContactKind::Blocked, address)));
        let store = self.store.clone();
        tokio::spawn(async move {
            store
                .commit_unsynced(move |store, changes| {
                    Ok(contacts.iter().try_for_each(|(kind, target)| changes.count_contact(store, *kind, target))?)
                })
                .await
        });
    }
}
