//! Live pages: opening them, finding them, and making tasks and logins of them.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
    time::Duration,
};

use url::Url;

use super::{Caller, Engine, proposals::Narrator};
use crate::{
    authoring::{Draft, Drafter, Shown},
    domain::*,
    lock::Lock,
    policy::{recording::Recording, scrub::MASK},
    protocol::{Brief, FromPage, Gesture, PagePart, PageSpec, PageView, Pick},
    run::{Outing, Stage},
};

/// Long enough for a dropped SSH connection to come back to its recording.
const KEPT_UNSEEN: Duration = Duration::from_secs(30 * 60);
const MOST_PAGES: usize = 12;

#[derive(Default)]
pub struct Pages(Mutex<HashMap<PageId, Arc<Stage>>>);

impl Pages {
    pub fn close(&self, id: PageId) {
        self.0.locked().remove(&id);
    }

    /// So that a script on trial can hand its page over.
    pub fn show_trial(&self, id: PageId, stage: Option<Arc<Stage>>) {
        match stage {
            Some(stage) => drop(self.0.locked().insert(id, stage)),
            None => self.close(id),
        }
    }

    /// Closes those that no one looks at. True if none is left.
    pub fn tend(&self) -> bool {
        let mut pages = self.0.locked();
        pages.retain(|_, stage| stage.idle_time() < KEPT_UNSEEN);
        pages.is_empty()
    }
}

impl Engine {
    /// A run's page has the number of the run, and a job's that of the job.
    pub(super) fn stage(&self, id: PageId) -> Result<Arc<Stage>, Fault> {
        let of_run = || self.active.locked().get(&u64::from(id).into())?.stage.locked().clone();
        let own = self.pages.0.locked().get(&id).cloned();
        let of_job = || self.jobs.handle(u64::from(id).into()).ok()?.stage.locked().clone();
        own.or_else(of_run)
            .or_else(of_job)
            .or_else(|| self.access.stage(id))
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
        let stage = self.runner.open_stage(browser.as_deref(), display, login).await?;
        if record {
            stage.record(Some(url.clone())).await?;
        }
        if window {
            stage.visit().start_at(&url)?
        } else {
            stage.touch(Gesture::Go(url)).await?
        }
        let (id, mut pages) = (self.store().new_id(), self.pages.0.locked());
        let stalest = pages.iter().max_by_key(|(_, stage)| stage.idle_time()).map(|(id, _)| *id);
        stalest.filter(|_| pages.len() >= MOST_PAGES).map(|id| pages.remove(&id));
        pages.insert(id, stage);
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
            match self.stage(id) {
                Ok(stage) => {
                    let replaced = async {
                        while self.stage(id).is_ok_and(|current| Arc::ptr_eq(&current, &stage)) {
                            tokio::time::sleep(Duration::from_millis(100)).await;
                        }
                    };
                    tokio::select! {
                        view = stage.look(seen, picture) => if !(view.closed && is_running) { return Ok(Box::new(view)) },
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
        let stage = self.stage(id)?;
        let (_, add_read) = stage.pick(pick).await?;
        stage.change_recording(|recording| {
            add_read(recording);
            Ok(())
        })
    }

    /// Taking a page's stored data opens a tab in it, which a running script must not meet.
    pub(super) fn own_stage(&self, id: PageId) -> Result<Arc<Stage>, Fault> {
        let closed = || FaultKind::NotFound.because("That page is closed. Open it again.");
        self.pages.0.locked().get(&id).cloned().ok_or_else(closed)
    }

    pub(super) async fn draft_from_page(
        &self,
        drafter: &Drafter<'_>,
        mut brief: Brief,
        from: FromPage,
    ) -> Result<Draft, Fault> {
        let (stage, limits) = (self.own_stage(from.page)?, drafter.config.limits);
        let scene = stage.scene(Shown::PROBES, &limits, false).await;
        let (mut shown, mut notes) = (Shown::default(), Vec::new());
        if let Ok(scene) = &scene {
            (shown.sight, shown.probes) = (scene.sight.clone(), scene.probes.clone());
        }
        // A recording outlives its window; the others need the page.
        let (mut recording, mut data) = match &from.part {
            PagePart::Recording => stage.recording()?,
            _ => {
                let scene = scene?;
                notes.extend(scene.is_altered.then(|| {
                    "It opens this address afresh. If what you did on the page matters, record it instead.".into()
                }));
                (Recording::new(scene.url), stage.site_data_if_used().await?)
            }
        };
        if let PagePart::Picked(pick) = &from.part {
            let (picked, add_read) = stage.pick(pick).await?;
            add_read(&mut recording);
            (shown.steps, shown.is_pick) = (recording.steps(), true);
            brief.request =
                format!("{} {}", shown.narrow(picked.price, picked.list).unwrap_or_default(), brief.request)
                    .trim()
                    .into();
        }
        if from.part == PagePart::Recording {
            (shown.steps, shown.secrets) = (recording.steps(), self.keep_passwords(&recording).await?);
            brief.grants.merge(Grants { secrets: shown.secrets.values().cloned().collect(), ..stage.places() });
            let is_masked =
                |step: &Step| matches!(&step.deed, Deed::Go(text) | Deed::Fill(text) if text.contains(MASK));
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
        brief.grants.login = brief.grants.login.or(stage.login.clone());
        if let Some(data) = data.as_mut().filter(|_| stage.login.is_none()) {
            data.keep_sites_of(brief.grants.with_address(&url).hosts);
        }
        if let Some(data) = data.filter(|data| *data != SiteData::default()) {
            let name = self.keep_site_data(stage.login.clone(), &url, data).await?;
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
        let (config, narrator) = (self.config()?, Narrator::new(self, caller));
        let models = self.models(&config, &narrator);
        models.choose(Purpose::Answer, None)?;
        let sight = match about {
            Ok(page) => self.own_stage(page)?.scene(&[], &config.limits, false).await?.sight,
            Err(mut page) => {
                self.complete_grants(&mut page.grants).await?;
                let outing = Outing { page, browser: config.browser(&caller.environment), limits: config.limits };
                self.runner.look(&outing, None, false, &[]).await?
            }
        };
        models.answer(question, &sight).await
    }
}
