//! What every request passes: the checks of its host, origin, token and size, and the audit log.

use std::{collections::VecDeque, sync::Mutex, time::Duration};

use axum::{
    Extension,
    body::{Body, to_bytes},
    extract::{Request, State},
    http::StatusCode,
    middleware::Next,
    response::{IntoResponse, Response},
};
use jiff::Timestamp;
use tokio::time::{Instant, timeout};
use url::Url;

use super::{Api, ApiError, Peer, READ_TIME};
use crate::{
    domain::{Fault, FaultKind, Name, RemoteCall, Token, text},
    lock::Lock,
};

/// The token that the request was admitted with.
pub type Bearer = Extension<Token>;

pub const LARGEST_BODY: usize = 1 << 20;
const MOST_FAILURES: usize = 5;
const FAILURES_COUNT_FOR: Duration = Duration::from_secs(60);

/// Of all peers together, since through a tunnel they are one. A good token is never held up by them.
#[derive(Default)]
pub struct Failures(Mutex<VecDeque<Instant>>);

impl Failures {
    fn refuse(&self, why: &str) -> ApiError {
        let mut times = self.0.locked();
        times.retain(|time| time.elapsed() < FAILURES_COUNT_FOR);
        if times.len() >= MOST_FAILURES {
            return FaultKind::Limit.because(format!("{why} Too many calls have failed; wait a minute.")).into();
        }
        times.push_back(Instant::now());
        ApiError(StatusCode::UNAUTHORIZED, FaultKind::Refused.because(why))
    }
}

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or("?"))
}

/// A web page can reach loopback by a name of its own, or from its own origin. Any port will do, for a tunnel's sake.
fn check_place(request: &Request, names: &[String]) -> Result<(), Fault> {
    let host = header(request, "host").unwrap_or_default();
    let is_ours = Url::parse(&format!("http://{host}")).is_ok_and(|url| {
        url.domain().is_none_or(|name| name == "localhost" || names.iter().any(|own| own.eq_ignore_ascii_case(name)))
    });
    if !is_ours {
        return Err(FaultKind::Refused.because("errand does not answer to that host name. Add it to remote.names."));
    }
    match header(request, "origin") {
        Some(origin) if origin.split_once("://").is_none_or(|(_, own)| own != host) => {
            Err(FaultKind::Refused.because("A web page may not call errand."))
        }
        _ => Ok(()),
    }
}

/// Many DevTools clients and feed readers can set no header, so their two routes take it from the query too.
fn secret_in(request: &Request) -> Option<String> {
    let bearer = header(request, "authorization").and_then(|value| value.split_once(' '));
    let bearer =
        bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, secret)| secret.trim().into());
    let query =
        request.uri().query().filter(|_| ["/relay", "/feed.atom"].contains(&request.uri().path())).unwrap_or_default();
    bearer.or_else(|| {
        url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == "token").map(|(_, secret)| secret.into())
    })
}

async fn admit(api: &Api, request: Request, bearer: &mut Option<Name>) -> Result<(Request, Token), ApiError> {
    let unread = |_| FaultKind::Config.because("errand cannot read its config. Run `errand doctor`.");
    let settings = api.engine.fresh_config().await.map_err(unread)?.remote.clone();
    if !settings.enabled {
        return Err(FaultKind::Config.because("The remote API is off.").into());
    }
    check_place(&request, &settings.names)?;
    let secret =
        secret_in(&request).ok_or_else(|| api.failures.refuse("Send a token, as Authorization: Bearer TOKEN."))?;
    let token: Token = api.engine.token_of(&secret)?.ok_or_else(|| api.failures.refuse("That token is not known."))?;
    *bearer = Some(token.name.clone());
    if token.expires_at <= Timestamp::now() {
        return Err(api.failures.refuse("That token has expired."));
    }
    let (mut head, body) = request.into_parts();
    let late = |_| ApiError(StatusCode::REQUEST_TIMEOUT, Fault::usage("The body did not arrive in time."));
    let large = |_| ApiError(StatusCode::PAYLOAD_TOO_LARGE, Fault::usage("A body can be 1 MB at most."));
    let body = timeout(READ_TIME, to_bytes(body, LARGEST_BODY)).await.map_err(late)?.map_err(large)?;
    head.extensions.insert(token.clone());
    Ok((Request::from_parts(head, Body::from(body)), token))
}

/// A call that waits, as for a run, ends with its token. Its work is left to finish, so that nothing is half done.
async fn answer(api: &Api, token: &Token, request: Request, next: Next) -> Response {
    tokio::select! {
        biased;
        () = api.engine.until_invalid(token) => {
            ApiError(StatusCode::UNAUTHORIZED, FaultKind::Refused.because("That token is no longer valid.")).into_response()
        }
        response = tokio::spawn(next.run(request)) => {
            response.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
        }
    }
}

pub async fn guard(
    State(api): State<Api>,
    Extension(Peer(peer)): Extension<Peer>,
    request: Request,
    next: Next,
) -> Response {
    let (at, call) = (Timestamp::now(), text::shorten(&format!("{} {}", request.method(), request.uri().path()), 200));
    // On a task of its own, so that hanging up cannot keep a call out of the log.
    let answering = tokio::spawn(async move {
        let mut token = None;
        let response = match admit(&api, request, &mut token).await {
            Ok((request, token)) => answer(&api, &token, request, next).await,
            Err(refusal) => refusal.into_response(),
        };
        api.engine.audit(RemoteCall { at, peer, token, call, status: response.status().as_u16() }).await;
        response
    });
    answering.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}
