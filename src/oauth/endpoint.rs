//! Requests to a token endpoint. The oauth2 crate makes them; this file sends them in each service's dialect.

use std::{borrow::Cow, collections::BTreeMap, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures::{FutureExt, future::BoxFuture};
use jiff::Timestamp;
use oauth2::{
    AccessToken, AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret, EndpointNotSet, EndpointSet,
    HttpRequest, HttpResponse, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, Scope,
    StandardRevocableToken, TokenResponse, TokenUrl,
    basic::{BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse, BasicTokenType},
};
use reqwest::{StatusCode, header::CONTENT_TYPE};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::{Authorization, NotionAccount, OAuthClient, Secret, TokenDialect, text};

const TIMEOUT: Duration = Duration::from_secs(30);
/// The part of its life after which an access token is refreshed.
const REFRESH_AFTER: f64 = 0.9;

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    /// Asking again will not help.
    #[error("the server refused it ({0})")]
    Refused(String),
    #[error("the server answered {0}")]
    Unavailable(StatusCode),
    #[error("the server could not be reached ({0})")]
    Unreachable(String),
    #[error("the server's answer holds no token")]
    Unreadable,
}

impl From<reqwest::Error> for TokenError {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(text::root_cause(&error.without_url()))
    }
}

impl From<RequestTokenError<Self, BasicErrorResponse>> for TokenError {
    fn from(error: RequestTokenError<Self, BasicErrorResponse>) -> Self {
        if let RequestTokenError::Request(error) = error { error } else { Self::Unreadable }
    }
}

/// More lenient than the crate's own: servers leave out `token_type`, and give `expires_in` as text.
#[derive(Debug, Serialize, Deserialize)]
pub struct Issued {
    access_token: AccessToken,
    refresh_token: Option<RefreshToken>,
    #[serde(default)]
    expires_in: Value,
    id_token: Option<Secret>,
}

impl TokenResponse for Issued {
    type TokenType = BasicTokenType;

    fn access_token(&self) -> &AccessToken {
        &self.access_token
    }

    fn token_type(&self) -> &BasicTokenType {
        &BasicTokenType::Bearer
    }

    fn expires_in(&self) -> Option<Duration> {
        let seconds = self.expires_in.as_u64().or_else(|| self.expires_in.as_str()?.parse().ok());
        seconds.filter(|seconds| *seconds > 0).map(Duration::from_secs)
    }

    fn refresh_token(&self) -> Option<&RefreshToken> {
        self.refresh_token.as_ref()
    }

    fn scopes(&self) -> Option<&Vec<Scope>> {
        None
    }
}

impl Issued {
    /// The ID token came straight from the token endpoint, so its signature need not be checked.
    fn chatgpt_account(&self) -> Option<String> {
        let payload = self.id_token.as_ref()?.expose().split('.').nth(1)?;
        let claims: Value = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?).ok()?;
        claims["https://api.openai.com/auth"]["chatgpt_account_id"].as_str().map(str::to_owned)
    }

    fn into_authorization(self, client: &OAuthClient) -> Authorization {
        Authorization {
            client: client.clone(),
            refresh_at: self
                .expires_in()
                .and_then(|life| Timestamp::now().checked_add(life.mul_f64(REFRESH_AFTER)).ok()),
            account: self.chatgpt_account(),
            access_token: self.access_token.into_secret().into(),
            refresh_token: self.refresh_token.map(|token| token.into_secret().into()),
        }
    }
}

type LibraryClient = oauth2::Client<
    BasicErrorResponse,
    Issued,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointSet,
>;

pub fn library_client(client: &OAuthClient) -> LibraryClient {
    let auth_type =
        if client.dialect == TokenDialect::SecretInBody { AuthType::RequestBody } else { AuthType::BasicAuth };
    let library = oauth2::Client::new(ClientId::new(client.credentials.id.clone()))
        .set_token_uri(TokenUrl::from_url(client.token_url.clone()))
        .set_auth_type(auth_type);
    match &client.credentials.secret {
        Some(secret) => library.set_client_secret(ClientSecret::new(secret.expose().into())),
        None => library,
    }
}

struct Sender(TokenDialect);

impl<'a> AsyncHttpClient<'a> for Sender {
    type Error = TokenError;
    type Future = BoxFuture<'a, Result<HttpResponse, TokenError>>;

    fn call(&'a self, request: HttpRequest) -> Self::Future {
        send(self.0, request).boxed()
    }
}

async fn send(dialect: TokenDialect, request: HttpRequest) -> Result<HttpResponse, TokenError> {
    let (mut head, form) = request.into_parts();
    let fields: BTreeMap<String, String> = url::form_urlencoded::parse(&form).into_owned().collect();
    let is_json =
        dialect == TokenDialect::Notion || dialect == TokenDialect::ChatGpt && fields.contains_key("refresh_token");
    if is_json {
        head.headers.remove(CONTENT_TYPE);
    }
    // A redirect would take the code or the token elsewhere.
    let client = reqwest::Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none()).build()?;
    let mut request = client.post(head.uri.to_string()).headers(head.headers);
    if dialect == TokenDialect::Notion {
        request = request.header("Notion-Version", NotionAccount::API_VERSION);
    }
    let response = if is_json { request.json(&fields) } else { request.body(form) }.send().await?;
    let (status, body) = (response.status(), response.bytes().await?);
    let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
    match status {
        // Some servers refuse with the status 200.
        _ if status.is_success() && answer["error"].is_null() => Ok(HttpResponse::new(body.into())),
        StatusCode::OK | StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED => {
            Err(TokenError::Refused(reason_in(&answer, &fields).unwrap_or_else(|| status.to_string())))
        }
        _ => Err(TokenError::Unavailable(status)),
    }
}

/// RFC 6749's words for a refusal, or OpenAI's or Notion's, without any secret that they quote back.
fn reason_in(answer: &Value, sent: &BTreeMap<String, String>) -> Option<String> {
    let places = [&answer["error"], &answer["error_description"], &answer["error"]["message"], &answer["message"]];
    let mut reason = text::list(places.into_iter().filter_map(Value::as_str));
    for secret in
        ["code", "code_verifier", "refresh_token", "client_secret"].into_iter().filter_map(|name| sent.get(name))
    {
        reason = reason.replace(secret, "[secret]");
    }
    Some(text::shorten(text::one_line(&reason).trim_end_matches('.'), 300)).filter(|reason| !reason.is_empty())
}

pub async fn exchange(
    client: &OAuthClient,
    code: &str,
    verifier: Option<PkceCodeVerifier>,
    redirect_url: RedirectUrl,
) -> Result<Authorization, TokenError> {
    let library = library_client(client);
    let mut request =
        library.exchange_code(AuthorizationCode::new(code.into())).set_redirect_uri(Cow::Owned(redirect_url));
    if let Some(verifier) = verifier {
        request = request.set_pkce_verifier(verifier);
    }
    if let Some(resource) = &client.resource {
        request = request.add_extra_param("resource", resource);
    }
    Ok(request.request_async(&Sender(client.dialect)).await?.into_authorization(client))
}

/// Most servers take a refresh token only once.
pub async fn refresh(client: &OAuthClient, token: &Secret) -> Result<Authorization, TokenError> {
    let (library, token) = (library_client(client), RefreshToken::new(token.expose().into()));
    let mut request = library.exchange_refresh_token(&token);
    if let Some(resource) = &client.resource {
        request = request.add_extra_param("resource", resource);
    }
    Ok(request.request_async(&Sender(client.dialect)).await?.into_authorization(client))
}
