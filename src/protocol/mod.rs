//! Everything that a front end can ask of the daemon, and hear from it. It reads as errand's table of contents.
//!
//! Each [`Request`] gets one reply with its id. On the socket, every message is one line of JSON.

mod environment;
mod models;
mod pages;
mod remote;
mod tools;
mod views;

pub use environment::Environment;
pub use models::{ModelCheck, ModelReport};
pub use pages::*;
pub use remote::*;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
pub use tools::*;
use url::Url;
pub use views::*;

use crate::domain::*;

#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub id: u64,
    pub command: Command,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Comes first. Its shape never changes, so that any two versions can tell that they differ.
    Hello {
        environment: Environment,
    },
    Stop,
    /// Starts the flow of [`Event`]s.
    Subscribe {
        /// A person is shown what jobs ask and answer, so these need not notify at once.
        attended: bool,
    },
    /// Abandons this connection's slow commands.
    Interrupt,
    Doctor,
    Backup {
        file: PathBuf,
    },

    Outline {
        page: PageSpec,
        budget: Option<usize>,
        expand: Option<String>,
    },
    Propose(Brief),
    /// One request for each of several pages.
    ProposeMany {
        brief: Brief,
        urls: Vec<Url>,
    },
    Amend {
        proposal: ProposalId,
        amendment: Amendment,
    },
    Accept {
        proposal: ProposalId,
    },
    Discard {
        proposal: ProposalId,
    },

    /// From another program. It becomes a task that waits for approval. With no `source`, errand writes one.
    Suggest {
        brief: Brief,
        source: Option<String>,
    },

    Check {
        source: String,
    },
    Add {
        name: Name,
        source: String,
        page: PageSpec,
        inputs: Inputs,
        rows: Vec<Inputs>,
        schedule: Schedule,
        task_options: TaskOptions,
    },
    Change {
        task: String,
        change: TaskChange,
    },
    Remove {
        task: String,
    },
    /// Like `Remove`, but `Restore` undoes it for an hour.
    Trash {
        tasks: Vec<TaskId>,
    },
    Restore {
        tasks: Vec<TaskId>,
    },
    Versions {
        task: String,
    },
    /// To the version before the current one, unless another is named.
    RollBack {
        task: String,
        to: Option<u32>,
    },
    State {
        task: String,
    },
    ResetState {
        task: String,
    },
    /// The history of a numeric result.
    Points {
        task: String,
        limit: usize,
    },
    Export {
        tasks: Vec<String>,
    },
    Import {
        text: String,
        url: Option<Url>,
    },
    /// `seen` is the digest of the script and grants that the user was shown.
    Approve {
        task: String,
        seen: String,
    },
    Tasks,
    TaskLines,
    /// Answers with a list of one, or of none if the task is gone.
    Task {
        id: TaskId,
    },
    Show {
        task: String,
    },

    /// Answers with the queued run. The run is not stored, and ends with the connection.
    Exec {
        source: String,
        page: PageSpec,
        inputs: Inputs,
        rows: Vec<Inputs>,
    },
    /// Answers with the queued run.
    Run {
        task: String,
        inputs: Inputs,
    },
    /// Answers when the run is over.
    Wait {
        run: RunId,
    },
    Cancel {
        run: RunId,
    },
    Runs {
        task: Option<String>,
        limit: usize,
    },
    /// `of` is a run's id, or a task's name for its latest run.
    FindRun {
        of: Option<String>,
    },
    Log {
        run: RunId,
        from: u32,
    },
    Questions,
    Answer {
        question: QuestionId,
        text: Secret,
    },
    Inbox {
        mark_read: bool,
    },
    /// Those that have gone out, oldest first, for a follower that has been away.
    Alerts,
    Channels,
    AddChannel {
        name: Name,
        channel: Channel,
    },
    TestChannel {
        name: Name,
    },
    RemoveChannel {
        name: Name,
    },

    /// A page of the user's own. It stays for half an hour after it was last looked at.
    OpenPage {
        url: Url,
        login: Option<Name>,
        window: bool,
        record: bool,
    },
    /// Answers when the page differs from the view whose digest is `seen`. A run's page has the number of the run.
    Look {
        page: PageId,
        seen: String,
        picture: bool,
    },
    Touch {
        page: PageId,
        gesture: PageInput,
    },
    /// Begins a recording, or drops it.
    Record {
        page: PageId,
        on: bool,
    },
    EditStep {
        page: PageId,
        step: u32,
        edit: StepEdit,
    },
    /// Adds a read to the recording.
    MarkRead {
        page: PageId,
        pick: Pick,
    },
    /// Saves what the site has stored in the page.
    KeepLogin {
        page: PageId,
        name: Name,
        url: Url,
    },
    ClosePage {
        page: PageId,
    },
    /// A question about a live page, or else about an address.
    Ask {
        question: String,
        about: Result<PageId, PageSpec>,
    },

    Tools,
    Tool {
        name: String,
    },
    CallTool(ToolOrder),
    InstallTool {
        archive: PathBuf,
    },
    RemoveTool {
        name: String,
    },
    /// With `probing`, each is asked for its tools.
    Servers {
        probing: bool,
    },
    AddServer {
        name: Name,
        server: McpServer,
    },
    RemoveServer {
        name: Name,
    },
    Skills {
        workspace: Option<PathBuf>,
    },
    /// Answers when they differ from the view whose digest is `seen`.
    Files {
        workspace: PathBuf,
        seen: String,
    },

    /// Answers with a proposal if the request is for a task, and else with the job that it has begun.
    Chat(Brief),
    /// Answers with the job that it has begun.
    Do(Brief),
    /// Newest first.
    Jobs {
        limit: usize,
    },
    Job {
        job: JobId,
    },
    Steps {
        job: JobId,
    },
    /// The agent hears it before its next step.
    SteerJob {
        job: JobId,
        words: String,
    },
    StopJob {
        job: JobId,
    },
    /// A job's page has the number of the job. Taking it over comes as a question.
    ControlJob {
        job: JobId,
        control: JobControl,
    },
    /// These two answer with a new job.
    RerunJob {
        job: JobId,
        step: u32,
    },
    RetryNode {
        job: JobId,
        node: String,
    },
    Sites,
    ForgetSite {
        host: Host,
    },
    /// With words, those that fit them, the best first.
    Lessons {
        query: String,
    },
    /// With no id, a new one.
    PutLesson {
        id: Option<LessonId>,
        teaching: LessonContent,
    },
    RemoveLesson {
        id: LessonId,
    },
    Notion,
    /// None disconnects it.
    ConnectNotion(Option<NotionAccount>),
    SyncNotion,

    Conversations,
    Remarks {
        conversation: ConversationId,
    },
    /// Saves a conversation, and adds to it.
    Converse {
        conversation: Conversation,
        remarks: Vec<Remark>,
    },
    RemoveConversation {
        conversation: ConversationId,
    },

    Settings,
    /// Sets dotted keys of the config file, all or none. No value removes a key.
    Configure {
        changes: Vec<(String, Option<String>)>,
    },
    SetKey {
        model: Name,
        key: Option<Secret>,
    },
    SetSubscription {
        model: Name,
        subscription: Subscription,
    },
    TestModel {
        model: Option<Name>,
    },
    ListModels {
        model: Option<Name>,
    },
    ListModelsOf {
        provider: ModelConfig,
        key: Option<Secret>,
    },
    Usage,
    Network,

    Remote,
    AddToken(TokenOrder),
    RemoveToken {
        name: Name,
    },
    CutOff {
        visitor: PageId,
    },
    /// The audit log, newest first.
    RemoteCalls {
        limit: usize,
    },
    /// Those on other machines. With `probing`, each opens a page.
    Browsers {
        probing: bool,
    },

    Secrets,
    SetSecret {
        name: Name,
        secret: SiteSecret,
    },
    RemoveSecret {
        name: Name,
    },
    Logins,
    /// Opens a window, and saves the login when the user has closed it.
    SignIn {
        name: Name,
        url: Url,
    },
    ImportLogin {
        name: Name,
        url: Url,
        data: SiteData,
    },
    /// From now on, granting the login grants these too.
    ApproveLogin {
        name: Name,
        grants: Grants,
    },
    RemoveLogin {
        name: Name,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Reply { id: u64, reply: Result<Reply, Fault> },
    Event(Event),
}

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
                        _ => Err(FaultKind::Daemon.because("The daemon answered out of turn. Run `errand daemon stop`.")),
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
    Status(Status),
    Findings(Vec<Finding>),
    Outline(OutlineView),
    Proposal(Box<Proposal>),
    Batch(Vec<BatchRow>),
    Abilities(Abilities),
    Import(ImportReport),
    Versions(Vec<Version>),
    States(Vec<RowState>),
    Points(Vec<Point>),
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

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A step of one of this connection's own commands. It needs no subscription.
    Progress(String),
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
