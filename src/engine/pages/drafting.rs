//! Drafts a task from a live page: from a recording, a picked element, or the page as it is.

use std::collections::BTreeMap;

use url::Url;

use crate::{
    authoring::{Draft, Drafter, Shown},
    domain::*,
    engine::Engine,
    policy::{script::recording::Recording, security::scrub::MASK},
    protocol::{Brief, FromPage, PagePart},
    run::LivePage,
};

impl Engine {
    pub(in crate::engine) async fn draft_from_page(
        &self,
        drafter: &Drafter<'_>,
        mut brief: Brief,
        from: FromPage,
    ) -> Result<Draft, Fault> {
        let (live_page, limits) = (self.pages.get(from.page).await?, drafter.config.limits);
        let scene = live_page.scene(&limits, false).await;
        let (mut shown, mut notes) = (Shown::default(), Vec::new());
        if let Ok(scene) = &scene {
            shown.snapshot = scene.snapshot.clone();
        }
        // A recording outlives its window; the others need the page.
        let (mut recording, data) = match &from.part {
            PagePart::Recording => live_page.recording()?,
            _ => {
                let scene = scene?;
                notes.extend(scene.is_altered.then(|| {
                    "It opens this address in a new page. If what you did on the page matters, record it instead."
                        .into()
                }));
                (Recording::new(scene.url), live_page.site_data_if_used().await?)
            }
        };
        if let PagePart::Picked(pick) = &from.part {
            let (picked, add_read) = live_page.pick(pick).await?;
            add_read(&mut recording);
            let kind = match pick.as_list {
                true => WatchKind::Items,
                false if picked.is_price => WatchKind::Price,
                false => WatchKind::Value,
            };
            (shown.steps, shown.picked, shown.scope) = (recording.steps(), Some(kind), Some(picked.scope));
        }
        if from.part == PagePart::Recording {
            (shown.steps, shown.secrets) = (recording.steps(), self.keep_passwords(&recording).await?);
            brief.grants.merge(Grants { secrets: shown.secrets.values().cloned().collect(), ..live_page.places() });
            let is_masked = |step: &Step| matches!(&step.recorded_action, RecordedAction::Go(text) | RecordedAction::Fill(text) if text.contains(MASK));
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
        if let Some(name) = self.grant_login_of(&live_page, &url, data, &mut brief.grants).await? {
            notes.push(format!(
                "What the site has stored in this page, such as a sign-in, is saved as the login {name}."
            ));
        }
        self.complete_grants(&mut brief.grants).await?;
        let mut draft = match from.part {
            PagePart::AsItStands => drafter.propose(Brief { url: Some(url), ..brief }).await?,
            _ => drafter.propose_shown(brief, url, shown).await?,
        };
        draft.proposal.notes.extend(notes);
        Ok(draft)
    }

    /// Lets other pages start signed in as this one is. Returns the name of the login, if `data` was saved as one.
    pub(in crate::engine) async fn grant_login_of(
        &self,
        live_page: &LivePage,
        url: &Url,
        mut data: Option<SiteData>,
        grants: &mut Grants,
    ) -> Result<Option<Name>, Fault> {
        grants.login = grants.login.take().or(live_page.login.clone());
        if let Some(data) = data.as_mut().filter(|_| live_page.login.is_none()) {
            data.keep_sites_of(grants.with_address(url).hosts);
        }
        let Some(data) = data.filter(|data| *data != SiteData::default()) else { return Ok(None) };
        grants.login = Some(self.keep_site_data(live_page.login.clone(), url, data).await?);
        Ok(grants.login.clone())
    }

    /// A login that is there already is replaced only if the page was opened with it.
    async fn keep_site_data(&self, opened_with: Option<Name>, url: &Url, data: SiteData) -> Result<Name, Fault> {
        let logins = self.runner.vault.read().await?.logins;
        let is_free = |name: &Name| logins.get(name).is_none_or(|login| login.data == data);
        let name = opened_with.unwrap_or_else(|| Name::of_site(url).first_that(is_free));
        self.save_login(name, url.clone(), data, None, Grants::default()).await.map(|login| login.name)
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
}
