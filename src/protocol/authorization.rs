//! A sign-in by OAuth, as the front ends begin and show it.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::domain::{ClientCredentials, Name, NotionAccount, Service};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuthorizationOrder {
    /// With no `client`, the user's last one is used again, or else errand registers itself.
    Mcp {
        server: Name,
        client: Option<ClientCredentials>,
        scopes: Vec<String>,
    },
    /// With none, the last sign-in is renewed.
    Notion(Option<(NotionAccount, ClientCredentials)>),
    ChatGpt {
        model: Name,
    },
}

impl AuthorizationOrder {
    /// What users register for a client of their own.
    pub const REDIRECT: &str = "http://localhost:19989/callback";

    pub fn for_server(server: Name) -> Self {
        Self::Mcp { server, client: None, scopes: Vec::new() }
    }

    pub fn service(&self) -> Service {
        match self {
            Self::Mcp { server, .. } => Service::Mcp(server.clone()),
            Self::Notion(_) => Service::Notion,
            Self::ChatGpt { model } => Service::ChatGpt(model.clone()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuthorizationPrompt {
    pub service: Service,
    /// For the user to open.
    pub url: Url,
    /// Where the browser ends up.
    pub redirect: Url,
    /// False if another program has the redirect's port, so that the address must be pasted.
    pub is_listening: bool,
}
