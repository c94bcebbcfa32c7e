//! What a script can do, as the static check derives it and the run enforces it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Grants, Host, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Abilities {
    pub actions: BTreeSet<Action>,
    pub secrets: BTreeSet<String>,
    /// It calls `context.notify`, and so decides for itself what is news.
    pub notifies: bool,
    pub asks: bool,
    /// Absent from versions that errand 0.1 stored, so a decision takes it from a fresh check.
    pub uses: ApiUse,
}

/// The parts of the API that a script uses and that need no approval.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ApiUse {
    /// It waits or listens for downloads.
    pub downloads: bool,
    pub hand_over: bool,
    /// It calls a reader, which may need the bytes of a page or a file.
    pub readers: bool,
    /// It looks at the HTTP status, and so decides for itself what an error page means.
    pub status: bool,
    /// It takes a screenshot or a PDF, or measures an element.
    pub pictures: bool,
    /// What it reads may depend on whether the page's images have loaded.
    pub images: bool,
    /// How many calls of `goto` it contains.
    pub gotos: u32,
    /// It reads or writes in a workspace.
    pub files: bool,
    /// Those that its source spells out, in order: each a whole address, or a path.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub addresses: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Click,
    Type,
    Select,
    Drag,
    Upload,
    AcceptDialog,
}

impl Action {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Click => t!("may-click"),
            Self::Type => t!("may-type"),
            Self::Select => t!("may-choose-options"),
            Self::Drag => t!("may-drag"),
            Self::Upload => t!("may-upload-files"),
            Self::AcceptDialog => t!("may-accept-dialogs"),
        }
    }
}

impl Abilities {
    pub fn acts(&self) -> bool {
        !self.actions.is_empty()
    }

    pub fn verbs(&self) -> impl Iterator<Item = &'static str> {
        [t!("may-read")].into_iter().chain(self.actions.iter().map(|action| action.verb()))
    }

    /// What the script may do and where, one sentence each.
    pub fn in_words(&self, url: &Url, grants: &Grants) -> Vec<String> {
        let hosts = text::localized_list(grants.hosts.iter().chain(&Host::of(url)).collect::<BTreeSet<_>>());
        let mut sentences = vec![if self.acts() {
            t!("may-act", actions = text::localized_list(self.verbs()), hosts)
        } else {
            t!("may-only-reads-pages", hosts)
        }];
        if !grants.paths.is_empty() {
            sentences.push(t!("may-can-open-sensitive", paths = text::localized_list(&grants.paths)));
        }
        if !self.secrets.is_empty() {
            sentences.push(t!("may-can-type-secrets", secrets = text::localized_list(&self.secrets)));
        }
        if let Some(login) = &grants.login {
            sentences.push(t!("may-signed-in-with", login));
        }
        if let Some(folder) = &grants.workspace {
            sentences.push(t!("may-can-read-write", folder = folder.display()));
        }
        if self.asks {
            sentences.push(t!("may-can-stop-ask").into());
        }
        sentences
    }
}
