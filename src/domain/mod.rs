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

mod abilities;
mod address;
mod fault;
mod grants;
mod id;
mod login;
mod model;
mod notification;
mod options;
pub mod price;
mod proposal;
mod records;
mod run;
mod schedule;
mod secret;
mod task;
pub mod text;

pub use abilities::{Abilities, Action};
pub use address::{Host, parse_address};
pub use fault::{Fault, FaultKind};
pub use grants::{Grant, Grants};
pub use id::{NotificationId, ProposalId, QuestionId, RunId, TaskId};
pub use login::{Cookie, Login, SiteData};
pub use model::{ModelConfig, Provider, Subscription};
pub use notification::{InboxEntry, Notification, NotificationKind};
pub use options::{Limits, PageOptions};
pub use proposal::{Proposal, Trial};
pub use records::{Contact, ContactKind, Purpose, Question, Usage};
pub use run::{LogLine, Run, RunStatus, Trigger};
pub use schedule::Schedule;
pub use secret::{Secret, SiteSecret};
pub use task::{Author, Inputs, Memory, Name, Review, Task, Version};
