//! Signs in to services by OAuth's authorization code flow, and keeps their tokens fresh.

mod endpoint;
mod redirect;
mod tokens;

use oauth2::{AuthUrl, CsrfToken, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope};
pub use redirect::{Arrival, Redirect};
pub use tokens::{TokenSource, await_refreshes};
use url::Url;

use crate::domain::{
    Authorization, ClientCredentials, Fault, NotionAccount, OAuthClient, Service, TokenDialect, parse_address, text,
};

/// Where the user is sent to sign in, and as whose client.
pub struct AuthorizationServer {
    pub client: OAuthClient,
    pub authorization_url: Url,
    /// If a redirect names its issuer, it must be this one (RFC 9207).
    pub issuer: Option<String>,
    pub always_names_issuer: bool,
}

impl AuthorizationServer {
    fn beside_token_endpoint(client: OAuthClient, parameters: &[(&str, &str)]) -> Result<Self, Fault> {
        let mut authorization_url = client
            .token_url
            .join("authorize")
            .map_err(|error| Fault::usage(format!("The token address is bad: {error}.")))?;
        authorization_url.query_pairs_mut().extend_pairs(parameters);
        Ok(Self { client, authorization_url, issuer: None, always_names_issuer: false })
    }

    pub fn chatgpt(token_url: Option<&Url>) -> Result<Self, Fault> {
        let parameters = [
            ("id_token_add_organizations", "true"),
            ("codex_cli_simplified_flow", "true"),
            ("originator", "codex_cli_rs"),
        ];
        Self::beside_token_endpoint(OAuthClient::chatgpt(token_url)?, &parameters)
    }

    pub fn notion(account: &NotionAccount, credentials: ClientCredentials) -> Result<Self, Fault> {
        let client = OAuthClient {
            credentials,
            is_users_own: true,
            token_url: parse_address(&account.endpoint("oauth/token"))?,
            dialect: TokenDialect::Notion,
            resource: None,
            scopes: Vec::new(),
        };
        Self::beside_token_endpoint(client, &[("owner", "user")])
    }
}

/// A sign-in that waits for its redirect.
pub struct Flow {
    service: Service,
    server: AuthorizationServer,
    redirect_url: RedirectUrl,
    state: CsrfToken,
    verifier: Option<PkceCodeVerifier>,
    /// For the user to open.
    pub url: Url,
}

/// The query of a redirect that belongs to a flow.
pub struct Callback(Vec<(String, String)>);

impl Callback {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

impl Flow {
    pub fn new(service: Service, server: AuthorizationServer, redirect_url: Url) -> Self {
        let (client, redirect_url) = (&server.client, RedirectUrl::from_url(redirect_url));
        let library = endpoint::library_client(client)
            .set_auth_uri(AuthUrl::from_url(server.authorization_url.clone()))
            .set_redirect_uri(redirect_url.clone());
        let mut request =
            library.authorize_url(CsrfToken::new_random).add_scopes(client.scopes.iter().cloned().map(Scope::new));
        if let Some(resource) = &client.resource {
            request = request.add_extra_param("resource", resource);
        }
        let mut verifier = None;
        if client.dialect != TokenDialect::Notion {
            let (challenge, secret) = PkceCodeChallenge::new_random_sha256();
            (request, verifier) = (request.set_pkce_challenge(challenge), Some(secret));
        }
        let (url, state) = request.url();
        Self { service, server, redirect_url, state, verifier, url }
    }

    /// Checks that an address is this flow's redirect. After an error the flow can go on waiting.
    pub fn recognise(&self, address: &str) -> Result<Callback, Fault> {
        // A copied address may lack its scheme, have quotes around it, or be broken across lines.
        let address = address.replace(|c: char| c.is_whitespace() || "\"'<>".contains(c), "");
        let query = address.split_once('?').and_then(|(_, rest)| rest.split('#').next()).unwrap_or_default();
        let callback = Callback(url::form_urlencoded::parse(query.as_bytes()).into_owned().collect());
        if callback.get("code").or(callback.get("error")).is_none() {
            return Err(Fault::usage(format!(
                "That address has no code. Sign in first, and then copy the whole address that begins with {}.",
                self.redirect_url.as_str()
            )));
        }
        if callback.get("state") != Some(self.state.secret()) {
            return Err(Fault::usage(
                "That address is cut short, or belongs to another sign-in. Open the latest link, and copy the whole address.",
            ));
        }
        Ok(callback)
    }

    /// Exchanges the redirect's code for tokens.
    pub async fn finish(self, callback: Callback) -> Result<Authorization, Fault> {
        let Self { service, server, redirect_url, verifier, .. } = self;
        let failed = |why: String| {
            let why = text::shorten(&text::one_line(&why), 400);
            service.fault(format!("The sign-in to {} failed: {why}. Nothing was changed; try again.", service.title()))
        };
        let is_from_issuer = match (callback.get("iss"), &server.issuer) {
            (Some(named), Some(expected)) => named == expected,
            (named, _) => named.is_some() || !server.always_names_issuer,
        };
        if !is_from_issuer {
            return Err(failed("the answer does not come from the server that was asked".into()));
        }
        let Some(code) = callback.get("code") else {
            let said = ["error", "error_description"].into_iter().filter_map(|name| callback.get(name));
            return Err(failed(format!("it was refused ({})", text::list(said))));
        };
        endpoint::exchange(&server.client, code, verifier, redirect_url)
            .await
            .map_err(|error| failed(error.to_string()))
    }
}
