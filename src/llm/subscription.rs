//! The headers of a ChatGPT subscription's requests.

use super::Model;

/// The service withholds newer models from older versions of the Codex CLI.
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
