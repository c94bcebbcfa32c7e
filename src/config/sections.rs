//! The tables of `config.toml` that stand alone.

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    num::NonZero,
    path::PathBuf,
};

use jiff::tz::TimeZone;
use serde::Deserialize;
use url::Url;

use crate::{
    domain::{Hours, Mode},
    policy::alerts::limits::AlertLimits,
};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    quiet_hours: Option<Hours>,
    /// Of the quiet hours; the default is this machine's.
    pub(super) zone: Option<String>,
    per_hour: NonZero<usize>,
    pub heartbeat: Option<Url>,
    pub heartbeat_minutes: NonZero<u64>,
}

impl Default for Alerts {
    fn default() -> Self {
        let (per_hour, heartbeat_minutes) = const { (NonZero::new(10).unwrap(), NonZero::new(5).unwrap()) };
        Self { quiet_hours: None, zone: None, per_hour, heartbeat: None, heartbeat_minutes }
    }
}

impl Alerts {
    pub fn alert_limits(&self) -> AlertLimits {
        let zone = self.zone.as_ref().and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(TimeZone::system);
        AlertLimits { quiet_hours: self.quiet_hours, zone, per_hour: self.per_hour.get() }
    }
}

/// Caps on model calls.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spend {
    pub daily_usd: Option<f64>,
    pub daily_tokens: Option<u64>,
    pub task_usd: Option<f64>,
    pub task_tokens: Option<u64>,
    pub job_usd: f64,
    pub job_tokens: u64,
}

impl Default for Spend {
    fn default() -> Self {
        Self {
            daily_usd: None,
            daily_tokens: None,
            task_usd: None,
            task_tokens: None,
            job_usd: 2.0,
            job_tokens: 2_000_000,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub mode: Mode,
    pub all_sites: bool,
    /// Whether it learns from its jobs, and is told what it has learnt.
    pub memory: bool,
}

impl Default for AgentSettings {
    fn default() -> Self {
        Self { mode: Mode::Auto, all_sites: false, memory: true }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Remote {
    pub enabled: bool,
    address: IpAddr,
    port: NonZero<u16>,
    /// The host names that it answers to, besides localhost.
    pub names: Vec<String>,
    pub idle_seconds: u64,
}

impl Default for Remote {
    fn default() -> Self {
        let port = const { NonZero::new(19988).unwrap() };
        Self { enabled: false, address: Ipv4Addr::LOCALHOST.into(), port, names: Vec::new(), idle_seconds: 30 * 60 }
    }
}

impl Remote {
    pub fn socket(&self) -> Option<SocketAddr> {
        self.enabled.then(|| (self.address, self.port.get()).into())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ui {
    pub theme: Option<String>,
    pub pictures: Pictures,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pictures {
    #[default]
    Auto,
    Kitty,
    Iterm2,
    Sixel,
    Blocks,
}

/// By a command's name, its keys with spaces between them.
pub type Keys = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Voice {
    /// A command line that writes a WAV to `{file}` until it is interrupted.
    pub recorder: Option<String>,
    pub whisper: Option<String>,
    pub whisper_model: Option<PathBuf>,
    pub endpoint: Option<Url>,
    /// The endpoint's.
    pub model: Option<String>,
    pub language: Option<String>,
}
