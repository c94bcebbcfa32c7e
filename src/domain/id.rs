//! Typed ids that sort by the time they were made.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::Fault;

macro_rules! id {
    ($name:ident, $noun:literal) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String", into = "String")]
        pub struct $name(u64);

        impl From<u64> for $name {
            fn from(serial: u64) -> Self {
                Self(serial)
            }
        }

        impl From<$name> for u64 {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl fmt::Display for $name {
            // A fixed width keeps text order and time order the same in the store's keys.
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:012x}", self.0)
            }
        }

        impl FromStr for $name {
            type Err = Fault;

            fn from_str(text: &str) -> Result<Self, Fault> {
                u64::from_str_radix(text, 16)
                    .ok()
                    .filter(|_| text.len() == 12)
                    .map(Self)
                    .ok_or_else(|| Fault::usage(format!("{text:?} is not the id of a {}.", $noun)))
            }
        }

        string_form!($name);
    };
}

id!(TaskId, "task");
id!(RunId, "run");
id!(NotificationId, "notification");
id!(ProposalId, "proposal");
id!(QuestionId, "question");
id!(PageId, "page");
id!(ConversationId, "conversation");
id!(JobId, "job");
id!(LessonId, "lesson");
