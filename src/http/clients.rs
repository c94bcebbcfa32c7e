//! The HTTP clients, which all runs share so that connections are reused. They hold no cookies.

use std::{sync::Mutex, time::Duration};

use reqwest::{Client, Proxy, redirect};

use crate::{
    actor::unblock,
    domain::{Fault, Secret},
    lock::Lock,
    page::Setup,
};

const USER_AGENT: &str = concat!("errand/", env!("CARGO_PKG_VERSION"));
/// Each open connection holds its buffers, and a thousand watches may be on as many hosts.
const IDLE_TIME: Duration = Duration::from_secs(30);
const MOST_CLIENTS: usize = 8;

#[derive(Clone, PartialEq)]
struct Settings {
    proxy: Option<String>,
    proxy_login: Option<(String, Secret)>,
    accepts_any_certificate: bool,
}

/// The latest first.
#[derive(Default)]
pub struct HttpClients(Mutex<Vec<(Settings, Client)>>);

impl HttpClients {
    pub(super) async fn client_for(&self, setup: &Setup) -> Result<Client, Fault> {
        let settings = Settings {
            proxy: setup.options.proxy.clone(),
            proxy_login: setup.credentials.proxy.clone(),
            accepts_any_certificate: setup.options.accept_self_signed,
        };
        if let Some((_, client)) = self.0.locked().iter().find(|(own, _)| *own == settings) {
            return Ok(client.clone());
        }
        // It reads the system's certificates from disk.
        let wanted = settings.clone();
        let unusable = |error: reqwest::Error| Fault::needs_browser(format!("no HTTP client could be made ({error})"));
        let client = unblock(move || build(&wanted).map_err(unusable)).await?;
        let mut clients = self.0.locked();
        clients.insert(0, (settings, client.clone()));
        clients.truncate(MOST_CLIENTS);
        Ok(client)
    }
}

fn build(settings: &Settings) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(USER_AGENT)
        // The guard sees every redirect.
        .redirect(redirect::Policy::none())
        .pool_idle_timeout(IDLE_TIME)
        .danger_accept_invalid_certs(settings.accepts_any_certificate);
    if let Some(address) = &settings.proxy {
        // As in Chromium, a SOCKS 5 proxy looks the name up.
        let mut proxy = Proxy::all(address.replace("socks5://", "socks5h://"))?;
        if let Some((user, password)) = settings.proxy_login.as_ref().filter(|_| address.starts_with("http")) {
            proxy = proxy.basic_auth(user, password.expose());
        }
        builder = builder.proxy(proxy);
    }
    builder.build()
}
