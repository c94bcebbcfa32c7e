//! Secrets and saved logins.

use std::time::Duration;

use jiff::Timestamp;
use url::Url;

use crate::{
    domain::*,
    engine::{Caller, Engine},
    protocol::{LoginView, SecretView},
};

/// Between the looks at a window in which the user signs in.
const LOOK_PAUSE: Duration = Duration::from_millis(400);

impl Engine {
    /// Checks that what is granted exists, and adds the grants that come with a login.
    pub(in crate::engine) async fn complete_grants(&self, grants: &mut Grants) -> Result<(), Fault> {
        if grants.secrets.is_empty() && grants.login.is_none() {
            return Ok(());
        }
        let vault = self.runner.vault.read().await?;
        grants.secrets.iter().try_for_each(|name| vault.secret(name).map(drop))?;
        if let Some(name) = grants.login.clone() {
            grants.merge(vault.login(&name)?.grants.clone());
        }
        Ok(())
    }

    pub(in crate::engine) async fn secrets(&self) -> Result<Vec<SecretView>, Fault> {
        Ok(self
            .runner
            .vault
            .read()
            .await?
            .secrets
            .into_iter()
            .map(|(name, secret)| SecretView { name, site: secret.site })
            .collect())
    }

    pub(in crate::engine) async fn set_secret(&self, name: Name, secret: SiteSecret) -> Result<(), Fault> {
        if secret.value.expose().is_empty() {
            return Err(Fault::usage("The secret is empty. Type it at the prompt, or pipe it in."));
        }
        self.runner
            .vault
            .change(|vault| {
                vault.secrets.insert(name, secret);
                Ok(())
            })
            .await
    }

    pub(in crate::engine) async fn remove_secret(&self, name: Name) -> Result<(), Fault> {
        self.runner
            .vault
            .change(move |vault| vault.secret(&name).map(drop).inspect(|()| drop(vault.secrets.remove(&name))))
            .await
    }

    pub(in crate::engine) async fn logins(&self) -> Result<Vec<LoginView>, Fault> {
        Ok(self
            .runner
            .vault
            .read()
            .await?
            .logins
            .into_iter()
            .map(|(name, login)| view(name, login, Grants::default()))
            .collect())
    }

    /// Opens a window, and gives its page once the user has closed it.
    pub(in crate::engine) async fn sign_in(&self, url: Url, caller: &Caller) -> Result<PageId, Fault> {
        let page = self.open_page(url, None, true, false, caller).await?;
        let (live_page, limits) = (self.pages.get(page).await?, self.config()?.limits);
        // Until then it is this command's alone, and closes with it.
        self.pages.close(page).await;
        caller.progress("Sign in in the browser window, then close the window.".into());
        let looking = async {
            loop {
                self.runner.look_for_sign_in(&live_page, &limits).await;
                tokio::time::sleep(LOOK_PAUSE).await;
            }
        };
        tokio::select! {
            () = live_page.visit().all_tabs_closed() => {}
            () = looking => {}
        }
        self.pages.open(page, live_page).await;
        Ok(page)
    }

    pub(in crate::engine) async fn keep_login(
        &self,
        page: PageId,
        name: Name,
        url: Url,
        is_confirmed: bool,
    ) -> Result<Box<LoginView>, Fault> {
        let live_page = self.pages.get(page).await?;
        self.runner.look_for_sign_in(&live_page, &self.config()?.limits).await;
        let sign = match live_page.login_sign() {
            Err(doubt) if !is_confirmed => {
                let question = match self.runner.vault.read().await?.login(&name) {
                    Ok(_) => format!("Replace the saved login {name} anyway?"),
                    Err(_) => format!("Save the login {name} anyway?"),
                };
                return Err(FaultKind::Approval.because(format!("{doubt}, so you may not be signed in. {question}")));
            }
            sign => sign.unwrap_or_default(),
        };
        self.runner.note_traffic(live_page.visit());
        self.save_login(name, url, live_page.site_data().await?, sign, live_page.places()).await
    }

    /// An export often holds a whole browser's cookies; only the site's own are taken.
    pub(in crate::engine) async fn import_login(
        &self,
        name: Name,
        url: Url,
        mut data: SiteData,
    ) -> Result<Box<LoginView>, Fault> {
        data.keep_sites_of(Host::of(&url));
        let has_expired = |cookie: &Cookie| cookie.has_expired(Timestamp::now());
        if !data.cookies.is_empty() && data.cookies.iter().all(has_expired) && data.storage.is_empty() {
            let why = "The site's cookies in that file have all expired, so no login was saved. Sign in, and export them again.";
            return Err(Fault::usage(why));
        }
        self.save_login(name, url, data, None, Grants::default()).await
    }

    /// With no `sign`, that of the login which it replaces on the same site still holds.
    pub(in crate::engine) async fn save_login(
        &self,
        name: Name,
        url: Url,
        mut data: SiteData,
        sign: Option<LoginSign>,
        mut met: Grants,
    ) -> Result<Box<LoginView>, Fault> {
        data.storage.retain(|_, items| !items.is_empty());
        if data == SiteData::default() {
            let site = url.host_str().unwrap_or_default();
            return Err(Fault::usage(format!(
                "There are no cookies and no stored data of {site}, so no login was saved. Sign in there first."
            )));
        }
        let saved = self.runner.vault.change(move |vault| {
            let grants = vault.logins.get(&name).map(|old| old.grants.clone()).unwrap_or_default();
            met.hosts.retain(|host| !grants.hosts.contains(host));
            met.paths.retain(|path| !grants.paths.contains(path));
            let old = vault.logins.get(&name).filter(|old| old.url.origin() == url.origin());
            let sign = sign.or_else(|| old?.sign.clone());
            let login = Login { url, grants, data, refreshed_at: Timestamp::now(), sign };
            vault.logins.insert(name.clone(), login.clone());
            Ok(Box::new(view(name, login, met)))
        });
        saved.await
    }

    pub(in crate::engine) async fn approve_login(&self, name: Name, grants: Grants) -> Result<Box<LoginView>, Fault> {
        let approved = self.runner.vault.change(move |vault| {
            let mut login = vault.login(&name)?.clone();
            login.grants.merge(Grants { hosts: grants.hosts, paths: grants.paths, ..Grants::default() });
            vault.logins.insert(name.clone(), login.clone());
            Ok(Box::new(view(name, login, Grants::default())))
        });
        approved.await
    }

    pub(in crate::engine) async fn remove_login(&self, name: Name) -> Result<(), Fault> {
        self.runner
            .vault
            .change(move |vault| vault.login(&name).map(drop).inspect(|()| drop(vault.logins.remove(&name))))
            .await
    }
}

fn view(name: Name, login: Login, proposed: Grants) -> LoginView {
    LoginView {
        name,
        url: login.url,
        cookies: login.data.cookies.len(),
        grants: login.grants,
        proposed,
        refreshed_at: login.refreshed_at,
    }
}
