//! Everything that a front end can ask of the daemon, and hear from it.
//!
//! Each [`Envelope`] gets one reply with its id. On the socket, every message is one line of JSON.

mod authorization;
mod bulk;
mod changes;
mod commands;
mod environment;
mod models;
mod pages;
mod remote;
mod reply;
mod task_change;
mod tools;
mod views;

pub use authorization::{AuthorizationOrder, AuthorizationPrompt};
pub use bulk::{RemovedTask, TaskUpdate};
pub use changes::{ChangesQuery, ChangesView};
pub use commands::{Command, Request, request};
pub use environment::Environment;
pub use models::{ModelCheck, ModelReport};
pub use pages::*;
pub use remote::*;
pub use reply::{ChatReply, Reply};
use serde::{Deserialize, Serialize};
pub use task_change::TaskChange;
pub use tools::*;
pub use views::*;

use crate::domain::*;

#[derive(Debug, Serialize, Deserialize)]
pub struct Envelope {
    pub id: u64,
    pub command: Command,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Reply { id: u64, reply: Result<Reply, Fault> },
    Event(Event),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A step of one of this connection's own commands. It needs no subscription.
    Progress(String),
    /// This connection's sign-in waits for the user. It needs no subscription.
    Authorize(Box<AuthorizationPrompt>),
    /// A model's answer so far, as Markdown, for a connection that has subscribed. Any of these may be dropped.
    Writing(String),
    /// errand has said something in it.
    Conversation(ConversationId),
    /// It replaces any with the same time.
    Remark {
        conversation: ConversationId,
        remark: Remark,
    },
    /// The agent's words so far.
    Thinking {
        conversation: ConversationId,
        text: String,
    },
    Job(Box<Job>),
    /// The client was too slow and missed events. It asks again for what it shows; no run waits for it.
    Lagged,
    /// Many have changed.
    Tasks,
    Task(TaskId),
    Run(Box<Run>),
    /// Lines carry their index, so a gap can be filled with [`Command::Log`].
    Log {
        run: RunId,
        lines: Vec<LogLine>,
    },
    Notified(InboxEntry),
    /// It leaves for its channels, which may be hours after it was notified.
    Alert(Box<Alert>),
    Questions(Vec<Question>),
    Visitors(Vec<RemoteClient>),
}
