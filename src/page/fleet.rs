//! Browsers on other machines: which of them takes a run, and waiting until one can.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use tokio::{sync::Notify, time::Instant};

use super::{Setup, Visit};
use crate::{
    browser::Browser,
    domain::{BrowserKind, BrowserView, Fault, FaultKind, Name, RemoteBrowser},
    lock::Lock,
};

/// How long one that was not reached is passed over, if there is another.
const REST: Duration = Duration::from_secs(30);

pub type BrowserConfigs = BTreeMap<Name, RemoteBrowser>;

#[derive(Default)]
pub struct Fleet {
    /// This machine's has no name.
    members: Mutex<HashMap<Option<Name>, Member>>,
    vacancy: Notify,
}

#[derive(Default)]
struct Member {
    busy: usize,
    trouble: Option<(Instant, String)>,
    /// Runs share the connection to a DevTools address, and the last of them closes it.
    connection: Arc<tokio::sync::Mutex<Weak<Browser>>>,
}

/// One run's place at a browser.
pub struct BrowserSlot<'a> {
    fleet: &'a Fleet,
    /// None for this machine's.
    remote: Option<(Name, RemoteBrowser)>,
}

impl Fleet {
    /// At the least busy of `browsers` that is healthy; or, if that is empty, at this machine's, which has `own_slots`.
    pub async fn slot(&self, browsers: &BrowserConfigs, own_slots: usize) -> BrowserSlot<'_> {
        loop {
            let vacancy = self.vacancy.notified();
            if let Some(slot) = self.free_slot(browsers, own_slots) {
                return slot;
            }
            vacancy.await;
        }
    }

    fn free_slot(&self, browsers: &BrowserConfigs, own_slots: usize) -> Option<BrowserSlot<'_>> {
        let mut members = self.members.locked();
        let busy = |name: Option<&Name>| members.get(&name.cloned()).map_or(0, |member| member.busy);
        let failed_at =
            |name: &Name| Some(members.get(&Some(name.clone()))?.trouble.as_ref()?.0).filter(|at| at.elapsed() < REST);
        // With none that is healthy, the one that failed longest ago.
        let best = browsers.keys().map(failed_at).min().flatten();
        let free =
            browsers.iter().filter(|(name, remote)| failed_at(name) == best && busy(Some(name)) < remote.slots.get());
        let remote = free.min_by_key(|(name, remote)| busy(Some(name)) * 1000 / remote.slots);
        if remote.is_none() && (!browsers.is_empty() || busy(None) >= own_slots) {
            return None;
        }
        Some(self.take(&mut members, remote))
    }

    fn take(
        &self,
        members: &mut HashMap<Option<Name>, Member>,
        remote: Option<(&Name, &RemoteBrowser)>,
    ) -> BrowserSlot<'_> {
        members.entry(remote.map(|(name, _)| name.clone())).or_default().busy += 1;
        BrowserSlot { fleet: self, remote: remote.map(|(name, remote)| (name.clone(), remote.clone())) }
    }

    /// Opens a page in each, so that `views` knows how they are.
    pub async fn probe(&self, browsers: &BrowserConfigs) {
        let seats: Vec<BrowserSlot> =
            browsers.iter().map(|remote| self.take(&mut self.members.locked(), Some(remote))).collect();
        futures::future::join_all(seats.iter().map(|slot| slot.visit(Setup::default()))).await;
    }

    pub fn views(&self, browsers: &BrowserConfigs) -> Vec<BrowserView> {
        let members = self.members.locked();
        let view = |(name, remote): (&Name, &RemoteBrowser)| {
            let member = members.get(&Some(name.clone()));
            BrowserView {
                name: name.clone(),
                kind: remote.kind,
                place: remote.place(),
                trusted: remote.trusted,
                slots: remote.slots.get(),
                busy: member.map_or(0, |member| member.busy),
                error: member.and_then(|member| Some(member.trouble.as_ref()?.1.clone())),
            }
        };
        browsers.iter().map(view).collect()
    }
}

impl BrowserSlot<'_> {
    pub fn name(&self) -> Option<&Name> {
        self.remote.as_ref().map(|(name, _)| name)
    }

    fn member<T>(&self, with: impl FnOnce(&mut Member) -> T) -> T {
        with(self.fleet.members.locked().entry(self.name().cloned()).or_default())
    }

    /// A Grid that has lost a node has others.
    pub fn note_loss(&self) {
        if self.remote.as_ref().is_some_and(|(_, remote)| remote.kind == BrowserKind::Cdp) {
            self.member(|member| _ = member.trouble.get_or_insert((Instant::now(), "it was lost during a run".into())));
        }
    }

    /// None at this machine's.
    pub async fn visit(&self, setup: Setup) -> Option<Result<Visit, Fault>> {
        let (name, remote) = self.remote.as_ref()?;
        let opened =
            async { Visit::open(self.connect(remote).await?, setup).await.map_err(|fault| fault.message) }.await;
        self.member(|member| member.trouble = opened.as_ref().err().map(|why| (Instant::now(), why.clone())));
        Some(opened.map_err(|why| {
            let why = why.trim_end_matches('.');
            FaultKind::Browser
                .because(format!("The browser {name} was not reached: {why}. `errand browser ls` tries each."))
        }))
    }

    async fn connect(&self, remote: &RemoteBrowser) -> Result<Arc<Browser>, String> {
        if remote.kind == BrowserKind::Grid {
            return Browser::reach(remote).await.map(Arc::new);
        }
        let mut shared = self.member(|member| member.connection.clone()).lock_owned().await;
        match shared.upgrade().filter(|browser| browser.root.is_connected()) {
            Some(browser) => Ok(browser),
            None => Browser::reach(remote).await.map(Arc::new).inspect(|browser| *shared = Arc::downgrade(browser)),
        }
    }
}

impl Drop for BrowserSlot<'_> {
    fn drop(&mut self) {
        self.member(|member| member.busy -= 1);
        self.fleet.vacancy.notify_waiters();
    }
}
