//! Live pages: opening them, finding them, and making tasks and logins of them.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
    time::Duration,
};

use url::Url;

use super::{Caller, Engine, proposals::ProgressReporter};
use crate::{
    authoring::{Draft, Drafter, Shown},
    domain::*,
    lock::Lock,
    policy::{script::recording::Recording, security::scrub::MASK},
    protocol::{Brief, FromPage, PageInput, PagePart, PageSpec, PageView, Pick},
    run::{LivePage, RunSpec},
};

/// Long enough for a dropped SSH connection to come back to its recording.
const KEPT_UNSEEN: Duration = Duration::from_secs(30 * 60);
const MOST_PAGES: usize = 12;

#[derive(Default)]
pub struct Pages(Mutex<HashMap<PageId, Arc<LivePage>>>);

impl Pages {
    pub fn close(&self, id: PageId) {
        self.0.locked().remove(&id);
    }

    /// So that a script on trial can hand its page over.
    pub fn show_trial(&self, id: PageId, live_page: Option<Arc<LivePage>>) {
        match live_page {
            Some(live_page) => drop(self.0.locked().insert(id, live_page)),
            None => self.close(id),
        }
    }

    /// Closes those that no one looks at. True if none is left.
    pub fn close_idle(&self) -> bool {
        let mut pages = self.0.locked();
        pages.retain(|_, live_page| live_page.idle_time() < KEPT_UNSEEN);
        pages.is_empty()
    }
}

impl Engine {
    /// A run's page has the number of the run, and a job's that of the job.
    pub(super) fn live_page(&self, id: PageId) -> Result<Arc<LivePage>, Fault> {
        let of_run = || self.active.locked().get(&u64::from(id).into())?.live_page.locked().clone();
        let own = self.pages.0.locked().get(&id).cloned();
        let of_job = || self.jobs.handle(u64::from(id).into()).ok()?.live_page.locked().clone();
        own.or_else(of_run)
            .or_else(of_job)
            .or_else(|| self.access.live_page(id))
            .ok_or_else(|| FaultKind::NotFound.because("That page is closed."))
    }

    pub(super) async fn open_page(
        &self,
        url: Url,
        login: Option<Name>,
        window: bool,
        record: bool,
        caller: &Caller,
    ) -> Result<PageId, Fault> {
        if window && !caller.environment.has_display() {
            return Err(Fault::usage(
                "There is no display for a browser window. Do it in a terminal instead, or use `errand login URL --import FILE`.",
            ));
        }
        let (browser, display) =
            (self.config()?.browser(&caller.environment), window.then(|| caller.environment.desktop()));
        let live_page = self.runner.open_live_page(browser.as_deref(), display, login).await?;
        if record {
            live_page.record(Some(url.clone())).await?;
        }
        if window {
            live_page.visit().start_at(&url)?
        } else {
            live_page.touch(PageInput::Go(url)).await?
        }
        let (id, mut pages) = (self.store().new_id(), self.pages.0.locked());
        let stalest = pages.iter().max_by_key(|(_, live_page)| live_page.idle_time()).map(|(id, _)| *id);
        stalest.filter(|_| pages.len() >= MOST_PAGES).map(|id| pages.remove(&id));
        pages.insert(id, live_page);
        Ok(id)
    }

    /// A run goes from page to page when it has rows or is mended, and has none before it has started.
    pub(super) async fn look_at(&self, id: PageId, seen: &str, picture: bool) -> Result<Box<PageView>, Fault> {
        loop {
            let is_running = self
                .active
                .locked()
                .get(&u64::from(id).into())
                .is_some_and(|active| !active.run.locked().status.is_over())
                || self.jobs.handle(u64::from(id).into()).is_ok();
            let pause = tokio::time::sleep(Duration::from_millis(100));
            match self.live_page(id) {
                Ok(live_page) => {
                    let replaced = async {
                        while self.live_page(id).is_ok_and(|current| Arc::ptr_eq(&current, &live_page)) {
                            tokio::time::sleep(Duration::from_millis(100)).await;
                        }
                    };
                    tokio::select! {
                        view = live_page.look(seen, picture) => if !(view.closed && is_running) { return Ok(Box::new(view)) },
                        () = replaced => {}
                    }
                }
                Err(fault) if !is_running => return Err(fault),
                Err(_) => {}
            }
            pause.await;
        }
    }

    pub(super) async fn mark_read(&self, id: PageId, pick: &Pick) -> Result<(), Fault> {
        let live_page = self.live_page(id)?;
        let (_, add_read) = live_page.pick(pick).await?;
        live_page.change_recording(|recording| {
            add_read(recording);
            Ok(())
        })
    }

    /// Taking a page's stored data opens a tab in it, which a running script must not meet.
    pub(super) fn own_page(&self, id: PageId) -> Result<Arc<LivePage>, Fault> {
        let closed = || FaultKind::NotFound.because("That page is closed. Open it again.");
        self.pages.0.locked().get(&id).cloned().ok_or_else(closed)
    }

    pub(super) async fn draft_from_page(
        &self,
        drafter: &Drafter<'_>,
        mut brief: Brief,
        from: FromPage,
    ) -> Result<Draft, Fault> {
        let (live_page, limits) = (self.own_page(from.page)?, drafter.config.limits);
        let scene = live_page.scene(Shown::PROBES, &limits, false).await;
        let (mut shown, mut notes) = (Shown::default(), Vec::new());
        if let Ok(scene) = &scene {
            (shown.snapshot, shown.probes) = (scene.snapshot.clone(), scene.probes.clone());
        }
        // A recording outlives its window; the others need the page.
        let (mut recording, mut data) = match &from.part {
            PagePart::Recording => live_page.recording()?,
            _ => {
                let scene = scene?;
                notes.extend(scene.is_altered.then(|| {
                    "It opens this address afresh. If what you did on the page matters, record it instead.".into()
                }));
                (Recording::new(scene.url), live_page.site_data_if_used().await?)
            }
        };
        if let PagePart::Picked(pick) = &from.part {
            let (picked, add_read) = live_page.pick(pick).await?;
            add_read(&mut recording);
            (shown.steps, shown.is_pick) = (recording.steps(), true);
            brief.request =
                format!("{} {}", shown.narrow(picked.price, picked.list).unwrap_or_default(), brief.request)
                    .trim()
                    .into();
        }
        if from.part == PagePart::Recording {
            (shown.steps, shown.secrets) = (recording.steps(), self.keep_passwords(&recording).await?);
            brief.grants.merge(Grants { secrets: shown.secrets.values().cloned().collect(), ..live_page.places() });
            let is_masked = |step: &Step| matches!(&step.deed, RecordedAction::Go(text) | RecordedAction::Fill(text) if text.contains(MASK));
            notes.extend(
                shown
                    .steps
                    .iter()
                    .any(is_masked)
                    .then(|| format!("Another step held your password too. Edit the script where it says {MASK}.")),
            );
            notes.extend(
                shown.secrets.values().map(|name| format!("A password that you typed is in the vault, as {name}.")),
            );
        }
        shown.has_workspace = brief.grants.workspace.is_some();
        let url = recording.start;
        brief.grants.hosts.extend(recording.hosts);
        brief.grants.hosts.retain(|host| Some(host) != Host::of(&url).as_ref());
        brief.grants.login = brief.grants.login.or(live_page.login.clone());
        if let Some(data) = data.as_mut().filter(|_| live_page.login.is_none()) {
            data.keep_sites_of(brief.grants.with_address(&url).hosts);
        }
        if let Some(data) = data.filter(|data| *data != SiteData::default()) {
            let name = self.keep_site_data(live_page.login.clone(), &url, data).await?;
            notes.push(format!(
                "What the site has stored in this page, such as a sign-in, is saved as the login {name}."
            ));
            brief.grants.login = Some(name);
        }
        self.complete_grants(&mut brief.grants).await?;
        let mut draft = match from.part {
            PagePart::AsItStands => drafter.propose(Brief { url: Some(url), ..brief }).await?,
            _ => drafter.propose_shown(brief, url, shown).await?,
        };
        draft.proposal.notes.extend(notes);
        Ok(draft)
    }

    /// A login that is there already is replaced only if the page was opened with it.
    async fn keep_site_data(&self, opened_with: Option<Name>, url: &Url, data: SiteData) -> Result<Name, Fault> {
        let logins = self.runner.vault.read().await?.logins;
        let is_free = |name: &Name| logins.get(name).is_none_or(|login| login.data == data);
        let name = opened_with.unwrap_or_else(|| Name::of_site(url).first_that(is_free));
        self.save_login(name, url.clone(), data, Grants::default()).await.map(|login| login.name)
    }

    async fn keep_passwords(&self, recording: &Recording) -> Result<BTreeMap<u32, Name>, Fault> {
        let passwords: Vec<(u32, SiteSecret)> =
            recording.passwords().map(|(step, secret)| (step, secret.clone())).collect();
        if passwords.is_empty() {
            return Ok(BTreeMap::new());
        }
        let saved = self.runner.vault.change(|vault| {
            let keep = |(step, secret): (u32, SiteSecret)| {
                let stem = Name::from_words(&format!("password {}", secret.site));
                let name = stem.first_that(|name| vault.secrets.get(name).is_none_or(|kept| *kept == secret));
                vault.secrets.insert(name.clone(), secret);
                (step, name)
            };
            Ok(passwords.into_iter().map(keep).collect())
        });
        saved.await
    }

    /// Answers in Markdown, from a live page or from an address.
    pub(super) async fn answer_question(
        &self,
        question: &str,
        about: Result<PageId, PageSpec>,
        caller: &Caller,
    ) -> Result<String, Fault> {
        let (config, reporter) = (self.config()?, ProgressReporter::new(self, caller));
        let models = self.models(&config, &reporter);
        models.choose(Purpose::Answer, None)?;
        let snapshot = match about {
            Ok(page) => self.own_page(page)?.scene(&[], &config.limits, false).await?.snapshot,
            Err(mut page) => {
                self.complete_grants(&mut page.grants).await?;
                let spec = RunSpec { page, browser: config.browser(&caller.environment), limits: config.limits };
                self.runner.look(&spec, None, false, &[]).await?
            }
        };
        models.answer(question, &snapshot).await
    }
}
