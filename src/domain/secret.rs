//! Text that must not be printed.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Host;

/// A password or key. It has no `Display`, and its `Debug` hides it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// A secret and the only site that it may be typed into.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SiteSecret {
    pub site: Host,
    pub value: Secret,
}
