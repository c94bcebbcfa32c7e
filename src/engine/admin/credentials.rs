//! Secrets and saved logins.

use jiff::Timestamp;
use url::Url;

use crate::{
    domain::*,
    engine::{Caller, Engine},
    protocol::{LoginView, SecretView},
    run::LivePage,
};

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

    pub(in crate::engine) async fn sign_in(
        &self,
        name: Name,
        url: Url,
        caller: &Caller,
    ) -> Result<Box<LoginView>, Fault> {
        let page = self.open_page(url.clone(), None, true, false, caller).await?;
        let live_page = self.pages.get(page).await?;
        // It is this command's alone, and closes with it.
        self.pages.close(page).await;
        caller.progress("Sign in in the browser window, then close the window.".into());
        live_page.visit().all_tabs_closed().await;
        self.keep_login(&live_page, name, url).await
    }

    pub(in crate::engine) async fn keep_login(
        &self,
        live_page: &LivePage,
        name: Name,
        url: Url,
    ) -> Result<Box<LoginView>, Fault> {
        self.runner.note_traffic(live_page.visit());
        self.save_login(name, url, live_page.site_data().await?, live_page.places()).await
    }

    /// An export often holds a whole browser's cookies; only the site's own are taken.
    pub(in crate::engine) async fn import_login(
        &self,
        name: Name,
        url: Url,
        mut data: SiteData,
    ) -> Result<Box<LoginView>, Fault> {
        data.keep_sites_of(Host::of(&url));
        self.save_login(name, url, data, Grants::default()).await
    }

    pub(in crate::engine) async fn save_login(
        &self,
        name: Name,
        url: Url,
        mut data: SiteData,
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
            let login = Login { url, grants, data, refreshed_at: Timestamp::now() };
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
