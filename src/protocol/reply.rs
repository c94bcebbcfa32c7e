//! A reply as it is sent over the socket: one variant for each type that a command can return.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::*;
use crate::{domain::*, policy::task::definition::Definition};

macro_rules! replies {
    ($($variant:ident($content:ty),)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Reply {
            $($variant($content),)*
        }
        $(
            impl From<$content> for Reply {
                fn from(content: $content) -> Self {
                    Self::$variant(content)
                }
            }

            impl TryFrom<Reply> for $content {
                type Error = Fault;

                fn try_from(reply: Reply) -> Result<Self, Fault> {
                    match reply {
                        Reply::$variant(content) => Ok(content),
                        _ => Err(FaultKind::Daemon.because("The daemon sent an unexpected reply. Run `errand daemon stop`.")),
                    }
                }
            }
        )*
    };
}

replies! {
    Done(()),
    Text(String),
    Texts(Vec<String>),
    WrittenJson(Box<RawValue>),
    Status(Status),
    Findings(Vec<Finding>),
    Outline(OutlineView),
    Proposal(Box<Proposal>),
    Batch(Vec<BatchRow>),
    Abilities(Abilities),
    Import(ImportReport),
    Definitions(Vec<Definition>),
    Removed(Vec<RemovedTask>),
    Versions(Vec<Version>),
    States(Vec<RowState>),
    Points(Vec<Point>),
    Changes(Box<ChangesView>),
    Alerts(Vec<Alert>),
    Page(PageId),
    View(Box<PageView>),
    Conversations(Vec<Conversation>),
    Remarks(Vec<Remark>),
    Channels(Vec<ChannelView>),
    Tasks(Vec<TaskView>),
    TaskLines(Vec<TaskLine>),
    Task(Box<TaskDetail>),
    Run(Box<Run>),
    Runs(Vec<Run>),
    Log(Vec<LogLine>),
    Questions(Vec<Question>),
    Inbox(Vec<InboxEntry>),
    Settings(Box<SettingsView>),
    ModelReport(ModelReport),
    Usage(Vec<Usage>),
    Network(Vec<Contact>),
    Secrets(Vec<SecretView>),
    Login(Box<LoginView>),
    Logins(Vec<LoginView>),
    Tools(Vec<Tool>),
    Tool(Box<Tool>),
    Outcome(ToolOutcome),
    Servers(Vec<ServerView>),
    Server(ServerView),
    Skills(Vec<Skill>),
    Files(FilesView),
    Job(Box<Job>),
    Jobs(Vec<Job>),
    Steps(Vec<JobStep>),
    Sites(Vec<SiteRule>),
    Lessons(Vec<Lesson>),
    Lesson(Box<Lesson>),
    Notion(Box<NotionView>),
    Remote(RemoteView),
    NewToken(NewToken),
    RemoteCalls(Vec<RemoteCall>),
    Browsers(Vec<BrowserView>),
}

pub enum ChatReply {
    Proposal(Box<Proposal>),
    Job(Box<Job>),
}

impl From<ChatReply> for Reply {
    fn from(reply: ChatReply) -> Self {
        match reply {
            ChatReply::Proposal(proposal) => proposal.into(),
            ChatReply::Job(job) => job.into(),
        }
    }
}

impl TryFrom<Reply> for ChatReply {
    type Error = Fault;

    fn try_from(reply: Reply) -> Result<Self, Fault> {
        match reply {
            Reply::Proposal(proposal) => Ok(Self::Proposal(proposal)),
            other => other.try_into().map(Self::Job),
        }
    }
}
