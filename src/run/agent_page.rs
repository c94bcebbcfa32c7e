//! The agent's page: a visit under the same guard as a script's, with what it was given from the vault.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use tokio::{sync::mpsc, time::timeout};
use url::Url;

use super::{LivePage, Opened, PageSnapshot, RunSpec, Runner, dispatch::secret_to_type, files::Folder, look};
use crate::{
    domain::{Fault, FaultKind, Grant, Name, SiteData},
    lock::Lock,
    page::{OutlineReader, OutlineRequest, PageEvent, Setup, TabId, Text, Visit},
    policy::security::{scanner::Scanner, scrub::Scrubber},
    vault::Contents,
};

const LOOK_TIME: Duration = Duration::from_secs(45);

pub struct AgentPage {
    pub live_page: Arc<LivePage>,
    spec: RunSpec,
    vault: Contents,
    scrubber: Scrubber,
    login: Option<SiteData>,
    log: Arc<Mutex<Log>>,
}

/// What the page has done by itself.
#[derive(Default)]
struct Log {
    accepts_dialogs: bool,
    news: News,
    /// Their ids, oldest first.
    downloads: Vec<String>,
}

#[derive(Default)]
pub struct News {
    /// For the model.
    pub notes: Vec<String>,
    pub has_popup: bool,
    pub has_download: bool,
    pub has_dismissed_dialog: bool,
}

impl Runner {
    pub async fn agent_page(&self, spec: RunSpec) -> Result<AgentPage, Fault> {
        let Opened { visit, vault, scrubber, login } =
            self.open(&spec, None, Setup { sees_requests: true, ..Setup::default() }).await?;
        // A script is granted its address; the agent may have thought of this one itself.
        visit.regrant(spec.page.grants.clone());
        visit.mark_acted();
        visit.hold_posts(true);
        let (events, log) = (visit.events(), Arc::default());
        let live_page = Arc::new(LivePage::of(visit, scrubber.clone()));
        tokio::spawn(listen(Arc::downgrade(&live_page), events, Arc::clone(&log)));
        Ok(AgentPage { live_page, spec, vault, scrubber, login, log })
    }

    /// Keeps what the site has changed of a login.
    pub async fn dismiss(&self, agent_page: AgentPage) -> Result<(), Fault> {
        self.close(&agent_page.spec, agent_page.visit(), agent_page.login.clone()).await
    }
}

async fn listen(live_page: Weak<LivePage>, mut events: mpsc::UnboundedReceiver<PageEvent>, log: Arc<Mutex<Log>>) {
    const MOST_NOTES: usize = 10;
    while let Some(event) = events.recv().await
        && let Some(live_page) = live_page.upgrade()
    {
        let dialog = {
            let Log { accepts_dialogs, news, downloads } = &mut *log.locked();
            news.notes.truncate(MOST_NOTES);
            match event {
                PageEvent::Dialog { tab, r#type, .. } => {
                    news.has_dismissed_dialog |= !*accepts_dialogs && r#type != "alert";
                    Some((tab, *accepts_dialogs))
                }
                PageEvent::Note { text } => {
                    news.notes.push(text);
                    None
                }
                PageEvent::Popup { .. } => {
                    news.has_popup = true;
                    None
                }
                PageEvent::Download { id, name, .. } => {
                    downloads.push(id);
                    news.has_download = true;
                    news.notes.push(format!("Download {} began: {name}", downloads.len()));
                    None
                }
                _ => None,
            }
        };
        if let Some((tab, accepts)) = dialog {
            let _ = live_page.visit().answer_dialog(tab, accepts, None).await;
        }
    }
}

impl AgentPage {
    pub fn visit(&self) -> &Visit {
        self.live_page.visit()
    }

    pub fn tab(&self) -> Result<TabId, Fault> {
        let closed = || FaultKind::Browser.because("The page has been closed.");
        self.visit().front_tab().ok_or_else(|| self.visit().failure().unwrap_or_else(closed))
    }

    pub fn url(&self) -> Option<Url> {
        self.live_page.url().ok().and_then(|url| self.scrubbed(url.into()).parse().ok())
    }

    pub fn accept_dialogs(&self, accepts: bool) {
        self.log.locked().accepts_dialogs = accepts;
    }

    /// Since this was last asked.
    pub fn news(&self) -> News {
        std::mem::take(&mut self.log.locked().news)
    }

    pub fn has_news(&self) -> bool {
        let News { notes, has_popup, .. } = &self.log.locked().news;
        *has_popup || !notes.is_empty()
    }

    pub fn scrubbed(&self, mut text: String) -> String {
        self.scrubber.text(&mut text);
        text
    }

    /// A page's text, fit for a model.
    pub fn cleaned(&self, text: String) -> String {
        Scanner::default().clean(&self.scrubbed(text))
    }

    pub async fn see(&self, wanted: OutlineRequest<'_>, picture: bool) -> Result<PageSnapshot, Fault> {
        let seeing =
            look::see(self.visit(), self.tab()?, &self.scrubber, self.spec.limits.outline_tokens, wanted, picture);
        timeout(LOOK_TIME, seeing).await.map_err(|_| FaultKind::Wait.because("The page does not answer."))?
    }

    /// All of it, with what the readers find.
    pub async fn overview(&self, runner: &Runner, picture: bool) -> Result<PageSnapshot, Fault> {
        let mut snapshot =
            self.see(OutlineRequest { reader: OutlineReader::Agent, ..Default::default() }, picture).await?;
        runner.add_previews(&mut snapshot, self.visit(), self.tab()?, &self.scrubber, &self.spec.limits).await;
        Ok(snapshot)
    }

    /// A digest of what is drawn.
    pub async fn looks(&self) -> Option<String> {
        let picture = timeout(LOOK_TIME / 10, self.visit().screenshot(self.tab().ok()?, false, true, &[])).await;
        Some(crate::domain::text::checksum(&picture.ok()?.ok()?))
    }

    pub fn secret(&mut self, name: &Name, is_code: bool) -> Result<Text, Fault> {
        if !self.spec.page.grants.secrets.contains(name) {
            return Err(Fault::needs(Grant::Secret(name.clone()), &format!("The secret {name} is not granted.")));
        }
        secret_to_type(&self.vault, name, is_code, &mut self.scrubber)
    }

    /// By its number, from 1. It waits until that has arrived.
    pub async fn download(&self, number: usize) -> Result<PathBuf, Fault> {
        let id = number.checked_sub(1).and_then(|at| self.log.locked().downloads.get(at).cloned());
        let id =
            id.ok_or_else(|| Fault::usage(format!("There is no download {number} on this page. Download it again.")))?;
        let late = |_| FaultKind::Wait.because("The download has not ended yet. Try again.");
        Ok(timeout(LOOK_TIME, self.visit().downloaded(&id)).await.map_err(late)??.1)
    }

    /// The full path of a file in the workspace.
    pub fn file(&self, runner: &Runner, path: &str) -> Result<PathBuf, Fault> {
        let workspace =
            self.spec.page.grants.workspace.clone().ok_or_else(|| Fault::usage("There is no workspace."))?;
        Ok(Folder { path: workspace, forbidden: runner.home.folders(), ledger: None }.open(path)?.1)
    }
}
