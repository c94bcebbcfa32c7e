//! The settings of the services that a channel can lead to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;

use super::Secret;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Telegram {
    pub server: Url,
    pub token: Secret,
    /// A number, or `@name`.
    pub chat: String,
    pub topic: Option<u64>,
    pub silent: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Matrix {
    pub server: Url,
    /// `server` may only point to the homeserver, in its `.well-known`.
    pub discover: bool,
    pub login: MatrixLogin,
    /// `#alias` or `!id`. Without a server's name, it is on the user's own.
    pub room: String,
    pub notice: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MatrixLogin {
    Token(Secret),
    Password { user: String, password: Secret },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gotify {
    pub server: Url,
    pub token: Secret,
    /// For alerts of normal priority, from 0 to 10.
    pub priority: Option<i8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pushover {
    pub server: Url,
    pub token: Secret,
    pub user: Secret,
    /// None means all of them.
    pub devices: Vec<String>,
    /// For alerts of normal priority, from -2 to 2.
    pub priority: Option<i8>,
    pub sound: Option<String>,
    /// Shown in place of the task's page.
    pub link: Option<String>,
    /// How often, and for how long, an emergency is repeated.
    pub retry_s: Option<u32>,
    pub expire_s: Option<u32>,
}

/// A receiver that was written for the JSON that Apprise posts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JsonPost {
    pub url: Url,
    pub headers: BTreeMap<String, Secret>,
    /// A field that is posted anyway is renamed to the value, or left out if that is empty. Others are added.
    pub fields: BTreeMap<String, String>,
}
