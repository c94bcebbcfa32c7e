//! The remote API: one more front end, served by the daemon while it is enabled.

mod auth;
mod events;
mod feed;
mod metrics;
mod relay;
mod routes;

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use serde_json::json;
use tokio::{net::TcpListener, task::JoinSet};

use crate::{
    domain::{Fault, FaultKind},
    engine::Engine,
    protocol::Request,
};

const MOST_CONNECTIONS: usize = 128;
/// For a request's head, and again for its body. A connection that is kept open ends after it too.
const READ_TIME: Duration = Duration::from_secs(10);
const LONGEST_HEAD: usize = 32 << 10;

#[derive(Clone)]
struct Api {
    engine: Arc<Engine>,
    failures: Arc<auth::Failures>,
    backlog: Arc<events::Backlog>,
}

impl Api {
    async fn call<R: Request>(&self, request: R) -> Result<R::Reply, Fault> {
        Box::pin(self.engine.handle(request.into(), &self.engine.unattended_caller())).await?.try_into()
    }
}

/// Who has connected.
#[derive(Clone)]
struct Peer(String);

struct ApiError(StatusCode, Fault);

impl From<Fault> for ApiError {
    fn from(fault: Fault) -> Self {
        let status = match fault.kind {
            FaultKind::Usage => StatusCode::BAD_REQUEST,
            FaultKind::NotFound => StatusCode::NOT_FOUND,
            FaultKind::Refused | FaultKind::Blocked | FaultKind::Approval => StatusCode::FORBIDDEN,
            FaultKind::Limit => StatusCode::TOO_MANY_REQUESTS,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self(status, fault)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let advice = match self.0 {
            StatusCode::UNAUTHORIZED => Some([("www-authenticate", "Bearer")]),
            StatusCode::TOO_MANY_REQUESTS => Some([("retry-after", "60")]),
            _ => None,
        };
        (self.0, advice, Json(json!({"error": self.1}))).into_response()
    }
}

pub async fn serve(engine: Arc<Engine>) {
    let mut listeners = engine.listeners();
    loop {
        let listener = listeners.borrow_and_update().clone();
        let serving = async {
            let Some(listener) = listener else { return std::future::pending().await };
            let api = Api { engine: engine.clone(), failures: Arc::default(), backlog: Arc::default() };
            tokio::join!(api.backlog.keep(&api), accept(&listener, &api));
        };
        tokio::select! {
            _ = listeners.changed() => {}
            () = serving => {}
        }
    }
}

/// Dropping it ends every connection.
async fn accept(listener: &TcpListener, api: &Api) {
    let (router, mut connections) = (routes::router(api.clone()), JoinSet::new());
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MOST_CONNECTIONS => {
                let Ok((socket, address)) = accepted else {
                    // Most likely out of descriptors; some will be freed.
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                };
                let _ = socket.set_nodelay(true);
                let service = TowerToHyperService::new(router.clone().layer(Extension(Peer(address.to_string()))));
                let mut http = hyper::server::conn::http1::Builder::new();
                http.timer(TokioTimer::new()).header_read_timeout(READ_TIME).max_buf_size(LONGEST_HEAD);
                connections.spawn(http.serve_connection(TokioIo::new(socket), service).with_upgrades());
            }
        }
    }
}
