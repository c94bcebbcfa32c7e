//! Puts a saved login into a visit, and takes it out again.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc::UnboundedSender;
use url::Url;

use super::{Destination, LoadState, PageEvent, TabId, Visit, Wait, tracker::Tracker};
use crate::{
    browser::cdp::{dom_storage, network, storage, target::CreateTargetParams},
    domain::{Cookie, Fault, Secret, SiteData},
};

const STEP_MS: u64 = 10_000;

type Items = BTreeMap<String, Secret>;

impl Visit {
    /// Returns the data as the browser has taken it, to be compared with what the visit leaves.
    pub async fn restore(&self, data: &SiteData) -> Result<SiteData, Fault> {
        let browser_context_id = Some(self.tracker.context.clone().into());
        for cookie in &data.cookies {
            // One at a time, since a cookie that the browser refuses would take the others with it.
            let one = storage::SetCookiesParams {
                cookies: vec![parameter(cookie)],
                browser_context_id: browser_context_id.clone(),
            };
            self.tracker.browser.root.send(one);
        }
        Ok(SiteData { cookies: self.cookies().await?, storage: self.visit_origins(&data.storage).await? })
    }

    /// The visit's cookies, and the local storage of the origins that it has been to.
    pub async fn site_data(&self) -> Result<SiteData, Fault> {
        let cookies = self.cookies().await?;
        let origin = |address: &String| Some(Url::parse(address).ok()?.origin().ascii_serialization());
        let origins: BTreeSet<String> = self.tracker.model().visited.iter().filter_map(origin).collect();
        let storage = self.visit_origins(&origins.into_iter().map(|origin| (origin, Items::new())).collect()).await?;
        Ok(SiteData { cookies, storage })
    }

    async fn cookies(&self) -> Result<Vec<Cookie>, Fault> {
        #[derive(Deserialize)]
        struct Jar {
            cookies: Vec<Cookie>,
        }
        let all = storage::GetCookiesParams { browser_context_id: Some(self.tracker.context.clone().into()) };
        Ok(self.tracker.browser.root.call_as::<_, Jar>(all).await?.cookies)
    }

    pub async fn open_tab(&self) -> Result<TabId, Fault> {
        let (root, context) = (&self.tracker.browser.root, || Some(self.tracker.context.clone().into()));
        let created =
            root.call(CreateTargetParams { browser_context_id: context(), ..CreateTargetParams::new("about:blank") });
        let id = created.await?.target_id;
        let ready =
            self.tracker.until(|model| model.frames.get(id.inner()).filter(|it| it.world.is_some()).map(|it| it.tab));
        let tab = Wait::new(TabId::default(), STEP_MS).for_the("a tab", ready).await?;
        let own = &mut self.tracker.model().tabs[tab.0];
        own.announced = !own.is_spare;
        Ok(tab)
    }

    /// Drops the cookies, and the storage of the pages so far.
    pub async fn clear_site_data(&self, tab: TabId) -> Result<(), Fault> {
        let (session, browser_context_id) = (self.tab_session(tab)?, Some(self.tracker.context.clone().into()));
        self.tracker.browser.root.call(storage::ClearCookiesParams { browser_context_id }).await?;
        let pages = self.traffic().0.into_iter().filter_map(|address| Url::parse(&address).ok());
        for origin in pages.map(|url| url.origin().ascii_serialization()).collect::<BTreeSet<_>>() {
            let security_origin = Some(origin.clone());
            // Refused for an origin that the tab has left.
            session.send(dom_storage::ClearParams::new(dom_storage::StorageId {
                security_origin,
                ..dom_storage::StorageId::new(false)
            }));
            session.call(storage::ClearDataForOriginParams::new(origin, "all")).await?;
        }
        Ok(())
    }

    /// Storage can be reached only from its origin, so a spare tab opens each, with no request leaving.
    async fn visit_origins(&self, additions: &BTreeMap<String, Items>) -> Result<BTreeMap<String, Items>, Fault> {
        let mut found = BTreeMap::new();
        if additions.is_empty() {
            return Ok(found);
        }
        let _aside = OfflineGuard::begin(&self.tracker);
        let tab = self.open_tab().await?;
        for (origin, items) in additions {
            let mut wait = Wait::new(tab, STEP_MS);
            self.navigate(&wait, &Destination::Url(origin.clone()), LoadState::Commit).await?;
            found.insert(origin.clone(), self.settle(&mut wait, None, "localStorage", &json!([items])).await?.0);
        }
        self.close_tab(tab).await?;

        Ok(found)
    }
}

/// While it lasts, no request leaves and no event is passed on. It also ends when the work is interrupted.
struct OfflineGuard<'t> {
    tracker: &'t Tracker,
    failure: Option<Fault>,
    events: Option<UnboundedSender<PageEvent>>,
}

impl<'t> OfflineGuard<'t> {
    fn begin(tracker: &'t Tracker) -> Self {
        let mut model = tracker.model();
        model.offline = true;
        Self { tracker, failure: model.failure.take(), events: model.events.take() }
    }
}

impl Drop for OfflineGuard<'_> {
    fn drop(&mut self) {
        let mut model = self.tracker.model();
        (model.offline, model.failure, model.events) = (false, self.failure.take(), self.events.take());
    }
}

fn parameter(cookie: &Cookie) -> network::CookieParam {
    // Naming a domain would open a host's own cookie to its subdomains.
    let for_subdomains = cookie.domain.starts_with('.');
    let scheme = if cookie.secure { "https" } else { "http" };
    network::CookieParam {
        domain: for_subdomains.then(|| cookie.domain.clone()),
        url: (!for_subdomains).then(|| format!("{scheme}://{}/", cookie.domain)),
        path: Some(cookie.path.clone()),
        secure: Some(cookie.secure),
        http_only: Some(cookie.http_only),
        same_site: cookie
            .same_site
            .as_deref()
            .filter(|rule| cookie.secure || *rule != "None")
            .and_then(|rule| rule.parse().ok()),
        expires: (cookie.expires > 0.0).then(|| network::TimeSinceEpoch::new(cookie.expires)),
        ..network::CookieParam::new(&cookie.name, cookie.value.expose())
    }
}
