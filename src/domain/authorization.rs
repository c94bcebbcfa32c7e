//! errand's sign-ins to services by OAuth. They are kept in the vault.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Fault, FaultKind, Name, Secret};

/// What a sign-in is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Service {
    Mcp(Name),
    Notion,
    /// With the name of the model's configuration.
    ChatGpt(Name),
}

impl Service {
    pub fn title(&self) -> String {
        match self {
            Self::Mcp(name) => name.to_string(),
            Self::Notion => "Notion".into(),
            Self::ChatGpt(_) => "ChatGPT".into(),
        }
    }

    /// The command that signs in.
    pub fn login_command(&self) -> String {
        match self {
            Self::Mcp(name) => format!("errand mcp login {name}"),
            Self::Notion => "errand notion login".into(),
            Self::ChatGpt(name) => format!("errand model login --name {name}"),
        }
    }

    pub fn fault(&self, message: String) -> Fault {
        match self {
            Self::Mcp(_) => FaultKind::Tool,
            Self::Notion => FaultKind::Notion,
            Self::ChatGpt(_) => FaultKind::Model,
        }
        .because(message)
    }

    /// For a sign-in that only the user can renew.
    pub fn expired(&self, why: &str) -> Fault {
        let (title, command) = (self.title(), self.login_command());
        self.fault(format!("The sign-in to {title} has ended: {why}. Renew it with `{command}`, or in Settings."))
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mcp(name) => write!(f, "mcp/{name}"),
            Self::Notion => f.write_str("notion"),
            Self::ChatGpt(name) => write!(f, "chatgpt/{name}"),
        }
    }
}

impl std::str::FromStr for Service {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        match text.split_once('/') {
            Some(("mcp", name)) => name.parse().map(Self::Mcp),
            Some(("chatgpt", name)) => name.parse().map(Self::ChatGpt),
            None if text == "notion" => Ok(Self::Notion),
            _ => Err(Fault::usage(format!("{text:?} is not a service."))),
        }
    }
}

string_form!(Service);

/// Who errand is to an authorization server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClientCredentials {
    pub id: String,
    pub secret: Option<Secret>,
}

/// How a token endpoint wants to be asked.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenDialect {
    /// A form, with any client secret in the Authorization header.
    Standard,
    SecretInBody,
    /// JSON, with the API's version in a header, and no PKCE.
    Notion,
    /// A form for the code, and JSON to refresh.
    ChatGpt,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OAuthClient {
    pub credentials: ClientCredentials,
    /// The user registered it, so the next sign-in uses it again.
    pub is_users_own: bool,
    pub token_url: Url,
    pub dialect: TokenDialect,
    /// The only server that the tokens are to be valid for (RFC 8707).
    pub resource: Option<String>,
    pub scopes: Vec<String>,
}

impl OAuthClient {
    /// OpenAI lets only the Codex CLI's public client use a subscription.
    pub fn chatgpt(token_url: Option<&Url>) -> Result<Self, Fault> {
        Ok(Self {
            credentials: ClientCredentials { id: "app_EMoamEEZ73f0CkXaXp7hrann".into(), secret: None },
            is_users_own: false,
            token_url: super::parse_address(token_url.map_or("https://auth.openai.com/oauth/token", Url::as_str))?,
            dialect: TokenDialect::ChatGpt,
            resource: None,
            scopes: ["openid", "profile", "email", "offline_access"].map(String::from).into(),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Authorization {
    pub client: OAuthClient,
    pub access_token: Secret,
    pub refresh_token: Option<Secret>,
    /// A little before the access token expires, if the server said when it does.
    pub refresh_at: Option<Timestamp>,
    /// ChatGPT wants it with each request.
    pub account: Option<String>,
}

impl Authorization {
    pub fn is_due(&self, now: Timestamp) -> bool {
        self.refresh_token.is_some() && self.refresh_at.is_some_and(|at| at <= now)
    }

    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        [&self.access_token].into_iter().chain(&self.refresh_token).chain(&self.client.credentials.secret)
    }
}

/// The tokens of the Codex CLI's ChatGPT sign-in, as `errand model import` reads them and format 1 of the vault has them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subscription {
    pub access_token: Secret,
    pub refresh_token: Secret,
    pub account_id: String,
}

impl Subscription {
    pub fn into_authorization(self) -> Result<Authorization, Fault> {
        Ok(Authorization {
            client: OAuthClient::chatgpt(None)?,
            access_token: self.access_token,
            refresh_token: Some(self.refresh_token),
            refresh_at: None,
            account: Some(self.account_id),
        })
    }
}
