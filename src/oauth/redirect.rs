//! The loopback address that a browser is sent back to after a sign-in.

use std::{net::Ipv4Addr, time::Duration};

use axum::{
    Router,
    http::{StatusCode, Uri},
    routing::get,
};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
};
use url::Url;

use crate::domain::{Fault, FaultKind, Secret, parse_address};

/// Longer than it takes to exchange a code and set a service up.
const CONNECTION_TIME: Duration = Duration::from_secs(120);

/// An address that the browser has come to, or that the user has pasted.
pub struct Arrival {
    pub address: Secret,
    pub outcome: oneshot::Sender<Result<(), Fault>>,
}

impl Arrival {
    /// Hands an address to the sign-in that waits, and returns what came of it.
    pub async fn deliver(arrivals: &mpsc::Sender<Self>, address: Secret) -> Result<(), Fault> {
        let (outcome, answer) = oneshot::channel();
        // If the sign-in is over, the answer's sender is dropped with the message.
        let _ = arrivals.send(Self { address, outcome }).await;
        answer.await.unwrap_or_else(|_| Err(Self::unexpected()))
    }

    pub fn unexpected() -> Fault {
        FaultKind::NotFound.because("No sign-in is waiting for that address. Begin one again.")
    }
}

pub struct Redirect {
    pub url: Url,
    /// None if another program has the port. The address can still be pasted.
    listener: Option<TcpListener>,
}

impl Redirect {
    /// For a client that errand registers itself.
    pub async fn on_free_port() -> Result<Self, Fault> {
        let failed = |error| FaultKind::Daemon.because(format!("No port is free for the sign-in: {error}."));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(failed)?;
        let url = parse_address(&format!("http://{}/callback", listener.local_addr().map_err(failed)?))?;
        Ok(Self { url, listener: Some(listener) })
    }

    /// For a client whose redirect address was registered beforehand.
    pub async fn at(address: &str) -> Result<Self, Fault> {
        let url = parse_address(address)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, url.port().unwrap_or_default())).await.ok();
        Ok(Self { url, listener })
    }

    pub fn is_listening(&self) -> bool {
        self.listener.is_some()
    }

    /// Never returns. Connections outlive it, so that the browser is told the outcome.
    pub async fn serve(self, arrivals: mpsc::Sender<Arrival>) {
        let Some(listener) = self.listener else { return std::future::pending().await };
        // As plain text, since an error may quote the server.
        let answer = move |uri: Uri| async move {
            match Arrival::deliver(&arrivals, uri.to_string().into()).await {
                Ok(()) => (StatusCode::OK, "errand is signed in. You can close this page.".to_owned()),
                Err(fault) => (StatusCode::BAD_REQUEST, fault.message),
            }
        };
        let router: Router = Router::new().route(self.url.path(), get(answer));
        loop {
            let Ok((socket, _)) = listener.accept().await else {
                // Most likely out of descriptors; some will be freed.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let (mut http, service) =
                (hyper::server::conn::http1::Builder::new(), TowerToHyperService::new(router.clone()));
            let connection = http.keep_alive(false).serve_connection(TokioIo::new(socket), service).with_upgrades();
            tokio::spawn(tokio::time::timeout(CONNECTION_TIME, connection));
        }
    }
}
