//! The one error that reaches users: a kind for programs, and a message with the next step.

use serde::{Deserialize, Serialize};

use super::Grant;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    /// The line in the user's script.
    pub line: Option<u32>,
    /// What would have let a blocked run through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant: Option<Grant>,
    /// Set if the fault is the end of a wait.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wait: Option<WaitOutcome>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitOutcome {
    TimedOut,
    /// It timed out with no element matching, so the step certainly did nothing.
    NoMatch,
    /// The step has done nothing yet, and yields so that the script's locator handlers can run.
    Yielded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    Usage,
    NotFound,
    Config,
    Syntax,
    Refused,
    Blocked,
    Approval,
    /// The script threw, or misused the API.
    Script,
    /// An element was missing, ambiguous or never ready.
    Element,
    /// A wait for something other than an element ran out.
    Wait,
    Navigation,
    Challenge,
    LoginExpired,
    Limit,
    Timeout,
    Cancelled,
    Interrupted,
    Browser,
    Model,
    Storage,
    Desktop,
    Voice,
    Channel,
    Tool,
    Notion,
    /// The agent could not do all of a job.
    Unfinished,
    /// A script cannot be written from one look at the page.
    Unexplored,

    Daemon,
}

impl FaultKind {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Usage | Self::NotFound | Self::Config => 2,
            Self::Syntax | Self::Refused | Self::Blocked | Self::Approval => 3,
            _ => 1,
        }
    }

    pub fn because(self, message: impl Into<String>) -> Fault {
        Fault { kind: self, message: message.into(), line: None, grant: None, wait: None }
    }
}

impl Fault {
    pub fn usage(message: impl Into<String>) -> Self {
        FaultKind::Usage.because(message)
    }

    pub fn script(message: impl Into<String>) -> Self {
        FaultKind::Script.because(message)
    }

    /// Ends a run over HTTP. `why` completes "It needs a browser, as …".
    pub fn needs_browser(why: impl Into<String>) -> Self {
        FaultKind::Browser.because(why)
    }

    /// Stands in for a panic.
    pub fn bug() -> Self {
        FaultKind::Daemon.because("errand hit a bug. Please report it, with daemon.log from errand's home.")
    }

    /// A block that `grant` would lift.
    pub fn needs(grant: Grant, why: &str) -> Self {
        let message = format!("{why} To allow it, grant {}.", grant.flag());
        Self { grant: Some(grant), ..FaultKind::Blocked.because(message) }
    }

    /// Adds the script line, unless one is known already.
    pub fn at(mut self, line: Option<u32>) -> Self {
        self.line = self.line.or(line);
        self
    }

    /// The message, led by its line.
    pub fn located(&self) -> String {
        match self.line {
            Some(line) => format!("line {line}: {}", self.message),
            None => self.message.clone(),
        }
    }
}
