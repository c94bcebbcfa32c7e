//! What errand talks about: tasks, runs, grants, schedules. Plain data, with no I/O and no clock.

/// Lets serde store a type as the text of its `Display`, validated by its `FromStr`.
macro_rules! string_form {
    ($name:ident) => {
        impl TryFrom<String> for $name {
            type Error = $crate::domain::Fault;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }
    };
}

/// An enum that is written as one word, in files, in JSON and on the command line.
macro_rules! word_enum {
    ($(#[$doc:meta])* $name:ident, $noun:literal { $($variant:ident = $word:literal),* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant,)*
        }

        impl std::str::FromStr for $name {
            type Err = $crate::domain::Fault;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match text {
                    $($word => Ok(Self::$variant),)*
                    _ => {
                        let words = $crate::domain::text::list([$($word),*]);
                        Err(Self::Err::usage(format!("{text:?} is not {}. There are {words}.", $noun)))
                    }
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $word,)* })
            }
        }
    };
}

mod abilities;
mod address;
mod authorization;
mod call_text;
mod channel;
mod channel_services;
mod channel_url;
mod conversation;
pub mod diff;
pub mod encoding;
mod fault;
mod fetch;
mod filter;
mod grants;
mod id;
mod job;
mod job_step;
mod kept_result;
mod landmark;
mod lesson;
pub mod lexicon;
mod limits;
mod login;
mod mcp;
mod memory;
mod model;
mod notification;
mod notion;
mod option_table;
mod page_options;
pub mod price;
mod proposal;
pub mod quantity;
mod question;
mod recording;
mod records;
mod remote;
pub mod result_text;
mod rule;
mod run;
mod schedule;
mod secret;
pub mod table;
mod task;
mod task_options;
pub mod text;
mod tokens;
mod tool;
mod version;
pub mod volatile;
mod watch;

pub use abilities::{Abilities, Action, ApiUse};
pub use address::{Host, is_local, is_public, parse_address};
pub use authorization::{Authorization, ClientCredentials, OAuthClient, Service, Subscription, TokenDialect};
pub use channel::{Channel, Delivery, Priority, Route};
pub use channel_services::{Gotify, JsonPost, Matrix, MatrixLogin, Pushover, Telegram};
pub use conversation::{Conversation, Remark, RemarkBody};
pub use fault::{Fault, FaultKind, WaitOutcome};
pub use fetch::{FetchMemory, FetchMode, Fetched, FetchedBy, KnownAnswer, KnownCall, PageDigests, RepeatableRun};
pub use filter::{Filter, Pattern};
pub use grants::{Grant, Grants};
pub use id::{ConversationId, JobId, LessonId, NotificationId, PageId, ProposalId, QuestionId, RunId, TaskId};
pub use job::{Job, JobControl, JobSettings, JobStatus, Mode, Node, NodeState, Progress, Row, SiteRule, Spent};
pub use job_step::{Binding, CallState, JobStep, Reasoning, StepCall, StepMode, Trail};
pub use kept_result::{KeptResult, LastChange, change_in_words};
pub use landmark::{Fingerprint, Landmark, Landmarks};
pub use lesson::{Lesson, LessonContent, Level, PendingLearning};
pub use limits::Limits;
pub use login::{Cookie, Login, LoginSign, SiteData};
pub use mcp::McpServer;
pub use memory::{ConditionMemory, Flip, Memory, MovingLine, Noise, Point};
pub use model::{ModelConfig, Provider};
pub use notification::{Alert, InboxEntry, Notice, Notification, NotificationKind, OutageCause};
pub use notion::{NotionAccount, NotionLink, Synced};
pub use option_table::{OptionEdit, OptionKind, OptionOperation, OptionSpec, Options};
pub use page_options::PageOptions;
pub use proposal::{Fact, Proposal, Trial};
pub use question::{ApprovalAnswer, PendingCall, Question};
pub use recording::{Element, RecordedAction, Step, StepEdit};
pub use records::{Contact, ContactKind, Purpose, Usage};
pub use remote::{BrowserKind, BrowserView, Metrics, RemoteBrowser, RemoteCall, RemoteClient, Scope, Token};
pub use rule::{ChangeKind, Measure, Relation, Rule, Test};
pub use run::{FinishedRows, LogLine, RowRecord, RowRun, Run, RunStatus, Trigger};
pub use schedule::Schedule;
pub use secret::{Secret, SiteSecret};
pub use task::{Inputs, Name, Plan, Task};
pub use task_options::{Hours, TaskOptions};
pub use tokens::{TokenPrices, Tokens};
pub use tool::{Consent, Permission, Skill, Tool, ToolCall, ToolOrder, ToolOutcome, ToolOutput, ToolSource};
pub use version::{Author, Repair, Review, Version};
pub use watch::{Bound, Share, Stock, Watch, WatchKind, quoted};
