//! The HTTP client of a session. It adds the access token to each request, and renews one that is refused.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use futures::{FutureExt, future::BoxFuture, stream::BoxStream};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::{
    model::ClientJsonRpcMessage,
    transport::streamable_http_client::{
        SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse, StreamableHttpResponseLimits,
    },
};
use sse_stream::Sse;

use crate::{
    domain::{Fault, Secret, text},
    lock::Lock,
    oauth::TokenSource,
    policy::security::scrub::Scrubber,
};

type HttpError = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, SseError>>;

/// Why a request could not be authorized. It passes through rmcp inside an I/O error.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Unauthorized(Fault);

/// Finds such a reason among an error's causes.
pub fn authorization_fault(error: &(dyn std::error::Error + 'static)) -> Option<Fault> {
    let inner = |cause: &(dyn std::error::Error + 'static)| {
        let Unauthorized(fault) = cause.downcast_ref::<std::io::Error>()?.get_ref()?.downcast_ref()?;
        Some(fault.clone())
    };
    std::iter::successors(Some(error), |error| error.source()).find_map(inner)
}

fn unauthorized(fault: Fault) -> HttpError {
    std::io::Error::other(Unauthorized(fault)).into()
}

fn is_401<T>(outcome: &Result<T, HttpError>) -> bool {
    match outcome {
        Err(HttpError::AuthRequired(_)) => true,
        // rmcp has no type for one that lacks its WWW-Authenticate header.
        Err(HttpError::UnexpectedServerResponse(said)) => said.starts_with("HTTP 401"),
        _ => false,
    }
}

#[derive(Clone)]
pub struct AuthorizedClient {
    pub http: reqwest::Client,
    /// None for a server whose credentials are in a header.
    pub tokens: Option<TokenSource>,
    /// Learns each token that is sent, since the server may repeat it.
    pub scrubber: Arc<Mutex<Scrubber>>,
}

impl AuthorizedClient {
    /// A request that gets 401 has had no effect, so it is safe to make it again.
    async fn send<'a, T>(
        &self,
        request: impl Fn(Option<String>) -> BoxFuture<'a, Result<T, HttpError>>,
    ) -> Result<T, HttpError> {
        let Some(tokens) = &self.tokens else { return request(None).await };
        let service = &tokens.service;
        let with = |token: Option<&Secret>| {
            if let Some(token) = token {
                self.scrubber.locked().add(token);
            }
            request(token.map(|token| token.expose().to_owned()))
        };
        let token = tokens.current().await.map_err(unauthorized)?;
        let mut outcome = with(token.as_ref()).await;
        if let Some(stale) = token.as_ref().filter(|_| is_401(&outcome)) {
            outcome = with(Some(&tokens.renew(stale).await.map_err(unauthorized)?.access_token)).await;
        }
        let (title, command) = (service.title(), service.login_command());
        Err(unauthorized(match &outcome {
            _ if is_401(&outcome) && token.is_some() => service.expired("its token is no longer accepted"),
            _ if is_401(&outcome) => service.fault(format!("The server {title} needs a sign-in. Run `{command}`.")),
            Err(HttpError::InsufficientScope(error)) if let Some(scope) = error.get_required_scope() => {
                let scope = text::shorten(&text::one_line(scope), 200);
                let scope = shlex::try_quote(&scope).unwrap_or_default();
                service.fault(format!("The server {title} needs more permission. Run `{command} --scope {scope}`."))
            }
            _ => return outcome,
        }))
    }
}

impl StreamableHttpClient for AuthorizedClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        self.post_message_with_response_limits(uri, message, session, token, headers, Default::default()).await
    }

    async fn post_message_with_response_limits(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
        limits: StreamableHttpResponseLimits,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let post = |token| {
            let (uri, message, session, headers) = (uri.clone(), message.clone(), session.clone(), headers.clone());
            self.http.post_message_with_response_limits(uri, message, session, token, headers, limits).boxed()
        };
        self.send(post).await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        // Sessions end as the daemon exits, which is no time for a refresh.
        let stored = if let Some(tokens) = &self.tokens { tokens.stored().await.ok().flatten() } else { None };
        self.http.delete_session(uri, session, stored.map(|stored| stored.access_token.expose().into()), headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        self.send(|token| {
            self.http.get_stream(uri.clone(), session.clone(), last_event.clone(), token, headers.clone()).boxed()
        })
        .await
    }
}
