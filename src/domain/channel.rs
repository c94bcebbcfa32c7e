//! The ways by which an alert reaches the user.

use std::{collections::BTreeSet, path::Path};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Fault, Gotify, JsonPost, Matrix, MatrixLogin, Name, Pushover, Secret, Telegram, parse_address};

/// Kept in the vault, since an address is often all that it takes to post.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Channel {
    Ntfy {
        topic: Url,
        token: Option<Secret>,
    },
    Webhook {
        url: Url,
        token: Option<Secret>,
    },
    /// Only a legacy webhook can post to another room than its own.
    Slack {
        url: Url,
        #[serde(default)]
        room: Option<String>,
    },
    Discord {
        url: Url,
    },
    Email {
        to: String,
        from: String,
        server: Url,
        password: Option<Secret>,
    },
    Command {
        program: String,
        arguments: Vec<String>,
    },
    Telegram(Telegram),
    Matrix(Matrix),
    Gotify(Gotify),
    Pushover(Pushover),
    Json(JsonPost),
    /// A URL that is handed to the `apprise` program, and why errand does not send to it itself.
    Apprise {
        url: Secret,
        reason: String,
        /// Where the client found it, since a service's PATH is shorter than the user's.
        #[serde(default)]
        program: Option<String>,
    },
    /// The chats, rooms or recipients of one URL.
    Several {
        channels: Vec<Channel>,
    },
}

impl Channel {
    /// Those that every errand has. The inbox gets everything, so choosing it alone silences a task.
    pub const BUILT_IN: [&str; 3] = [Self::INBOX, Self::DESKTOP, Self::TERMINAL];
    pub const INBOX: &str = "inbox";
    pub const DESKTOP: &str = "desktop";
    pub const TERMINAL: &str = "terminal";

    /// A channel that is reached over HTTP, by the name of its flag.
    pub fn posting(kind: &str, address: &str, token: Option<Secret>) -> Result<Self, Fault> {
        let url = parse_address(address)?;
        match kind {
            "ntfy" if url.path().trim_matches('/').is_empty() => {
                Err(Fault::usage("The address names no topic. Give one like https://ntfy.sh/my-topic."))
            }
            "ntfy" => Ok(Self::Ntfy { topic: url, token }),
            "webhook" => Ok(Self::Webhook { url, token }),
            "slack" => Ok(Self::Slack { url, room: None }),
            "discord" => Ok(Self::Discord { url }),
            _ => Err(Fault::usage(format!(
                "There is no channel of the kind {kind:?}. There are ntfy, webhook, slack, discord, email and command."
            ))),
        }
    }

    pub fn email(to: &str, from: Option<&str>, server: &str, password: Option<Secret>) -> Result<Self, Fault> {
        let usable = |url: &Url| matches!(url.scheme(), "smtp" | "smtps") && url.has_host() && url.password().is_none();
        let server = Url::parse(server).ok().filter(usable).ok_or_else(|| {
            Fault::usage(
                "That is not a mail server. Give one like smtps://ada@mail.example or smtp://localhost:25, \
                 with no password in it.",
            )
        })?;
        Ok(Self::Email { to: to.trim().into(), from: from.unwrap_or(to).trim().into(), server, password })
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Ntfy { .. } => "ntfy",
            Self::Webhook { .. } => "webhook",
            Self::Slack { .. } => "slack",
            Self::Discord { .. } => "discord",
            Self::Email { .. } => "email",
            Self::Command { .. } => "command",
            Self::Telegram(_) => "telegram",
            Self::Matrix(_) => "matrix",
            Self::Gotify(_) => "gotify",
            Self::Pushover(_) => "pushover",
            Self::Json(_) => "json",
            Self::Apprise { .. } => "apprise",
            Self::Several { channels } => channels.first().map_or("none", Self::kind),
        }
    }

    pub fn host(&self) -> Option<&str> {
        match self {
            Self::Ntfy { topic: url, .. }
            | Self::Webhook { url, .. }
            | Self::Slack { url, .. }
            | Self::Telegram(Telegram { server: url, .. })
            | Self::Matrix(Matrix { server: url, .. })
            | Self::Gotify(Gotify { server: url, .. })
            | Self::Pushover(Pushover { server: url, .. })
            | Self::Json(JsonPost { url, .. })
            | Self::Discord { url }
            | Self::Email { server: url, .. } => url.host_str(),
            Self::Command { .. } | Self::Apprise { .. } => None,
            Self::Several { channels } => channels.first()?.host(),
        }
    }

    /// Each is sent to on its own.
    pub fn targets(&self) -> &[Self] {
        match self {
            Self::Several { channels } => channels,
            one => std::slice::from_ref(one),
        }
    }

    /// What must be kept out of a target's errors.
    pub fn secrets(&self) -> Vec<String> {
        let whole = |secrets: &[&Secret]| secrets.iter().map(|secret| secret.expose().to_owned()).collect();
        // Which parts of an unknown URL are secret is not known, so all that are long enough count.
        let parts = |text: &str| {
            let words = text.split(|letter: char| "/:@?&=#,".contains(letter));
            words.filter(|word| word.len() >= 6).map(str::to_owned).collect()
        };
        match self {
            Self::Telegram(Telegram { token, .. }) => parts(token.expose()),
            Self::Gotify(Gotify { token, .. })
            | Self::Matrix(Matrix {
                login: MatrixLogin::Token(token) | MatrixLogin::Password { password: token, .. },
                ..
            }) => whole(&[token]),
            Self::Pushover(Pushover { token, user, .. }) => whole(&[token, user]),
            Self::Json(JsonPost { url, .. }) | Self::Slack { url, .. } | Self::Discord { url } => {
                parts(&url[url::Position::BeforePath..])
            }
            Self::Apprise { url, .. } => parts(url.expose().split_once("://").unwrap_or_default().1),
            _ => Vec::new(),
        }
    }

    /// For a channel that is handed to Apprise, notes where `find` says that the program is.
    pub fn locating_apprise(mut self, find: impl FnOnce(&Path) -> Result<String, Fault>) -> Self {
        if let Self::Apprise { program, .. } = &mut self {
            *program = find(Path::new("apprise")).ok();
        }
        self
    }

    /// Where it leads, without what would let another post there.
    pub fn destination(&self) -> String {
        match self {
            Self::Email { to, .. } => to.clone(),
            Self::Command { program, .. } => program.clone(),
            Self::Telegram(Telegram { chat, .. }) => format!("chat {chat}"),
            Self::Matrix(Matrix { room, .. }) => room.clone(),
            Self::Apprise { url, .. } => format!("{}://…", url.expose().split(':').next().unwrap_or_default()),
            Self::Several { channels } => {
                let mut all: Vec<String> = channels.iter().map(Self::destination).collect();
                all.dedup();
                all.join(", ")
            }
            _ => self.host().unwrap_or_default().into(),
        }
    }
}

word_enum! {
    /// An urgent alert passes quiet hours.
    Priority, "a priority" { Low = "low", Normal = "normal", High = "high", Urgent = "urgent" }
}

/// Where a task's or a tag's alerts go, and how loudly.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Route {
    pub channels: BTreeSet<Name>,
    pub priority: Option<Priority>,
}

/// An alert that one channel has yet to take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub alert: super::Alert,
    pub channel: Name,
    pub attempts: u32,
    pub due: Timestamp,
    /// Why the last attempt failed.
    pub error: Option<String>,
    /// The channel answered the last attempt, so the fault may lie with this alert and not with the channel.
    #[serde(default)]
    pub was_refused: bool,
    /// The places of the channel's targets that have it already.
    #[serde(default)]
    pub reached: BTreeSet<usize>,
}

impl Delivery {
    /// Alerts keep their order while a channel is down, but one that is refused twice lets later ones pass.
    pub fn blocks_channel(&self) -> bool {
        !self.was_refused || self.attempts < 2
    }
}
