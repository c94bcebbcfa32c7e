//! A ChatGPT sign-in: the headers of its requests, and refreshing its tokens.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::{Model, ModelError, error::root_cause};
use crate::domain::{Secret, Subscription};

const TOKEN_URL: &str = "https://auth.openai.com/oauth/token";
/// The public id of the Codex CLI, to which the imported tokens were issued.
const CLIENT_ID: &str = "app_EMoamEEZ73f0CkXaXp7hrann";

/// The service withholds newer models from older versions of that CLI.
const CODEX_VERSION: &str = "0.177.3";

pub(super) fn version(model: &Model) -> &str {
    model.config.codex_version.as_deref().unwrap_or(CODEX_VERSION)
}

/// Empty for a model that is not a subscription's.
pub(super) fn headers(model: &Model) -> Vec<(&'static str, String)> {
    let Some(account) = &model.account else { return Vec::new() };
    vec![
        ("chatgpt-account-id", account.clone()),
        ("originator", "codex_cli_rs".into()),
        ("version", version(model).into()),
    ]
}

#[derive(Deserialize)]
struct Tokens {
    access_token: Secret,
    refresh_token: Option<Secret>,
}

/// Returns the new tokens, and the address that was asked. The old refresh token is spent by this.
pub async fn refresh(old: &Subscription, token_url: Option<&Url>) -> (Result<Subscription, ModelError>, String) {
    let address = token_url.map_or(TOKEN_URL, Url::as_str);
    let request = json!({"client_id": CLIENT_ID, "grant_type": "refresh_token", "refresh_token": old.refresh_token});
    let exchange = async {
        let client = reqwest::Client::builder().timeout(Duration::from_secs(30)).build()?;
        client.post(address).json(&request).send().await?.error_for_status()?.json::<Tokens>().await
    };
    let renewed = exchange.await.map_err(|error| ModelError::Refresh(root_cause(&error))).map(|tokens| Subscription {
        access_token: tokens.access_token,
        refresh_token: tokens.refresh_token.unwrap_or_else(|| old.refresh_token.clone()),
        account_id: old.account_id.clone(),
    });
    (renewed, address.into())
}
