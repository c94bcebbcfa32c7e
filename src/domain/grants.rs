//! What the user lets a script reach.

use std::{collections::BTreeSet, path::PathBuf};

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Fault, Host, Name};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    pub hosts: BTreeSet<Host>,
    /// Sensitive pages, each with everything below it.
    pub paths: BTreeSet<String>,
    pub secrets: BTreeSet<Name>,
    pub login: Option<Name>,
    pub workspace: Option<PathBuf>,
}

/// One thing that can be granted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Host(Host),
    Path(String),
    Secret(Name),
    Login(Name),
}

impl Grant {
    /// How it is granted on the command line.
    pub fn flag(&self) -> String {
        match self {
            Self::Host(host) => format!("--allow {host}"),
            Self::Path(path) => format!("--allow-path {path}"),
            Self::Secret(name) => format!("--secret {name}"),
            Self::Login(name) => format!("--login {name}"),
        }
    }
}

impl Grants {
    pub fn add(&mut self, grant: Grant) {
        match grant {
            Grant::Host(host) => _ = self.hosts.insert(host),
            Grant::Path(path) => _ = self.paths.insert(path),
            Grant::Secret(name) => _ = self.secrets.insert(name),
            Grant::Login(name) => self.login = Some(name),
        }
    }

    pub fn with(&self, more: &[Grant]) -> Self {
        let mut grants = self.clone();
        more.iter().cloned().for_each(|grant| grants.add(grant));
        grants
    }

    pub fn merge(&mut self, more: Self) {
        self.hosts.extend(more.hosts);
        self.paths.extend(more.paths);
        self.secrets.extend(more.secrets);
        self.login = more.login.or(self.login.take());
        self.workspace = more.workspace.or(self.workspace.take());
    }

    /// Grants one thing, by the name of its flag.
    pub fn set(&mut self, flag: &str, value: &str) -> Result<(), Fault> {
        match flag {
            "allow" => self.add(Grant::Host(value.parse()?)),
            "allow-path" if value.trim_matches('/').is_empty() || value.contains("://") => {
                return Err(Fault::usage(format!(
                    "{value:?} is not the path of a sensitive page. Give one like /login."
                )));
            }
            "allow-path" => self.add(Grant::Path(format!("/{}", value.trim_start_matches('/')))),
            "secret" => self.add(Grant::Secret(value.parse()?)),
            "login" => self.login = Some(value.parse()?),
            _ => {
                return Err(Fault::usage(format!(
                    "--{flag} is not a grant. There are --allow, --allow-path, --secret and --login."
                )));
            }
        }
        Ok(())
    }

    /// Each grant, as it is given on the command line.
    pub fn flags(&self) -> Vec<String> {
        let hosts = self.hosts.iter().cloned().map(Grant::Host);
        let listed = hosts
            .chain(self.paths.iter().cloned().map(Grant::Path))
            .chain(self.secrets.iter().cloned().map(Grant::Secret));
        let login = self.login.iter().map(|name| format!("--login {name}"));
        let workspace = self.workspace.iter().map(|folder| format!("--workspace {}", folder.display()));
        listed.map(|grant| grant.flag()).chain(login).chain(workspace).collect()
    }

    /// Typing an address grants its host and its path.
    pub fn with_address(&self, url: &Url) -> Self {
        let mut grants = self.clone();
        grants.hosts.extend(Host::of(url));
        grants.paths.insert(Self::route(url));
        grants
    }

    /// The path of a page, with the `#/route` of a single-page app.
    pub fn route(url: &Url) -> String {
        let fragment = url.fragment().unwrap_or_default().trim_start_matches('!');
        match fragment.split('?').next().filter(|route| route.starts_with('/')) {
            Some(route) => format!("{}{route}", url.path().trim_end_matches('/')),
            None => url.path().to_owned(),
        }
    }

    pub fn covers_host(&self, url: &Url) -> bool {
        self.hosts.iter().any(|host| host.covers(url))
    }
}
