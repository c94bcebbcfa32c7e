//! The variables that a client passes on, since the daemon may have been started from another shell.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    domain::{Provider, Secret},
    language::Language,
};

const MODEL: [&str; 3] = ["ERRAND_MODEL", "ERRAND_BASE_URL", "ERRAND_API_KEY"];
const DESKTOP: [&str; 5] = ["DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Environment(BTreeMap<String, Secret>);

impl Environment {
    pub const BROWSER: &str = "ERRAND_BROWSER";
    /// The first that is set counts.
    pub const LOCALE: [&str; 3] = ["LC_ALL", "LC_MESSAGES", "LANG"];

    pub fn model_variables() -> impl Iterator<Item = &'static str> {
        MODEL.into_iter().chain(Provider::ALL.into_iter().filter_map(Provider::key_variable))
    }

    pub fn collect(look_up: impl Fn(&str) -> Option<String>) -> Self {
        let names = Self::model_variables().chain(DESKTOP).chain([Self::BROWSER]);
        let value = |name: &str| look_up(name).filter(|value| !value.is_empty());
        let locale = Self::LOCALE.into_iter().find_map(value).map(|locale| ("LANG", locale));
        let found = names.filter_map(|name| Some((name, value(name)?))).chain(locale);
        Self(found.map(|(name, value)| (name.into(), value.into())).collect())
    }

    pub fn language(&self) -> Language {
        Language::of_locale(self.get("LANG").unwrap_or_default())
    }

    pub fn without_model(mut self) -> Self {
        self.0.retain(|name, _| !Self::model_variables().any(|variable| variable == name));
        self
    }

    pub fn without_browser(mut self) -> Self {
        self.0.remove(Self::BROWSER);
        self
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(Secret::expose)
    }

    pub fn browser(&self) -> Option<PathBuf> {
        self.get(Self::BROWSER).map(PathBuf::from)
    }

    pub fn desktop(&self) -> BTreeMap<String, String> {
        DESKTOP.into_iter().filter_map(|name| Some((name.into(), self.get(name)?.into()))).collect()
    }

    pub fn has_display(&self) -> bool {
        !cfg!(target_os = "linux") || self.get("DISPLAY").or(self.get("WAYLAND_DISPLAY")).is_some()
    }

    /// Takes over a later client's browser, desktop and locale, for the runs that no client starts.
    pub fn absorb(&mut self, later: &Self) {
        self.0.extend(later.clone().without_model().0);
    }
}
