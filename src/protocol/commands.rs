//! Every command that a front end can send, each with the type of its reply.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use url::Url;

use super::*;
use crate::{domain::*, policy::task::definition::Definition};

/// A command whose reply type is known, so that the compiler checks both the caller and the handler.
pub trait Request: Into<Command> {
    type Reply: Into<Reply> + TryFrom<Reply, Error = Fault>;
}

macro_rules! request_struct {
    ($name:ident) => {
        pub struct $name;
        request_struct!(@into $name, _request => Command::$name);
    };
    ($name:ident($inner:ty)) => {
        pub struct $name(pub $inner);
        request_struct!(@into $name, request => Command::$name(request.0));
    };
    ($name:ident { $($field:ident: $type:ty),* }) => {
        pub struct $name { $(pub $field: $type),* }
        request_struct!(@into $name, request => Command::$name { $($field: request.$field),* });
    };
    (@into $name:ident, $request:ident => $command:expr) => {
        impl From<$name> for Command {
            fn from($request: $name) -> Self {
                $command
            }
        }
    };
}

/// Declares each command as a variant of [`Command`], and as a struct in [`request`] that implements [`Request`].
macro_rules! commands {
    ($($(#[$doc:meta])* $name:ident $({ $($field:ident: $type:ty),* $(,)? })? $(($inner:ty))? -> $reply:ty;)*) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Command {
            $($(#[$doc])* $name $({ $($field: $type),* })? $(($inner))?,)*
        }

        pub mod request {
            use super::*;
            $(request_struct!($name $({ $($field: $type),* })? $(($inner))?);)*
        }

        $(impl Request for request::$name {
            type Reply = $reply;
        })*
    };
}

commands! {
    /// Comes first. Its shape never changes, so that any two versions can tell that they differ.
    Hello { environment: Environment } -> Status;
    Stop -> ();
    /// Starts the flow of events. With `attended`, a person sees them, so jobs need not notify at once.
    Subscribe { attended: bool } -> ();
    /// Abandons this connection's slow commands.
    Interrupt -> ();
    Doctor -> Vec<Finding>;
    Backup { file: PathBuf } -> ();

    Outline { page: PageSpec, budget: Option<usize>, expand: Option<String>, find: Option<String> } -> OutlineView;
    Propose(Brief) -> Box<Proposal>;
    /// One request for each of several pages.
    ProposeMany { brief: Brief, urls: Vec<Url> } -> Vec<BatchRow>;
    Amend { proposal: ProposalId, amendment: Amendment } -> Box<Proposal>;
    Accept { proposal: ProposalId } -> Box<TaskDetail>;
    Discard { proposal: ProposalId } -> ();

    /// From another program. It becomes a task that waits for approval. With no `source`, errand writes one.
    Suggest { brief: Brief, source: Option<String> } -> Box<TaskDetail>;

    Check { source: String, is_new: bool } -> Abilities;
    Port { source: String } -> String;
    Add {
        name: Name,
        source: String,
        page: PageSpec,
        inputs: Inputs,
        rows: Vec<Inputs>,
        schedule: Schedule,
        task_options: TaskOptions,
    } -> Box<TaskDetail>;
    Change { task: String, change: TaskChange } -> Box<TaskDetail>;
    Remove { task: String } -> ();
    /// Like `Remove`, but `Restore` undoes it for some days.
    Trash { tasks: Vec<TaskId> } -> ();
    /// With no tasks, those of the latest removal. Returns their names.
    Restore { tasks: Vec<TaskId> } -> Vec<String>;
    /// The latest first.
    Removed -> Vec<RemovedTask>;
    Versions { task: String } -> Vec<Version>;
    /// To the version before the current one, unless another is named.
    RollBack { task: String, to: Option<u32> } -> Box<TaskDetail>;
    State { task: String } -> Vec<RowState>;
    ResetState { task: String } -> Box<TaskDetail>;
    /// The history of a numeric result.
    Points { task: String, limit: usize } -> Vec<Point>;
    Changes { task: String, query: ChangesQuery } -> Box<ChangesView>;
    Export { tasks: Vec<String> } -> String;
    Import { text: String, url: Option<Url> } -> ImportReport;
    Definitions -> Vec<Definition>;
    Apply { updates: Vec<TaskUpdate> } -> ();
    /// `seen` is the digest of the script and grants that the user was shown.
    Approve { task: String, seen: String } -> Box<TaskDetail>;
    Tasks -> Vec<TaskView>;
    /// The same, for a client that only prints them. Parsing ten thousand would take longer than all the rest.
    TasksAsJson { tag: Option<Name> } -> Box<RawValue>;
    TaskLines -> Vec<TaskLine>;
    /// Returns a list of one, or of none if the task is gone.
    Task { id: TaskId } -> Vec<TaskView>;
    Show { task: String } -> Box<TaskDetail>;

    /// Returns the queued run. The run is not stored, and ends with the connection.
    Exec { source: String, page: PageSpec, inputs: Inputs, rows: Vec<Inputs> } -> Box<Run>;
    /// Returns the queued run.
    Run { task: String, inputs: Inputs } -> Box<Run>;
    /// Returns when the run is over.
    Wait { run: RunId } -> Box<Run>;
    Cancel { run: RunId } -> Box<Run>;
    Runs { task: Option<String>, limit: usize } -> Vec<Run>;
    /// `of` is a run's id, or a task's name for its latest run.
    FindRun { of: Option<String> } -> Box<Run>;
    Log { run: RunId, from: u32 } -> Vec<LogLine>;
    Questions -> Vec<Question>;
    Answer { question: QuestionId, text: Secret } -> ();
    Inbox { mark_read: bool } -> Vec<InboxEntry>;
    /// Those that have gone out, oldest first, for a follower that has been away.
    Alerts -> Vec<Alert>;
    Channels -> Vec<ChannelView>;
    AddChannel { name: Name, channel: Channel } -> ();
    TestChannel { name: Name } -> String;
    RemoveChannel { name: Name } -> ();

    /// A page of the user's own. It stays for half an hour after it was last looked at.
    OpenPage { url: Url, login: Option<Name>, window: bool, record: bool } -> PageId;
    /// Returns when the page differs from the view whose digest is `seen`. A run's page has the number of the run.
    Look { page: PageId, seen: String, picture: bool } -> Box<PageView>;
    Touch { page: PageId, gesture: PageInput } -> ();
    /// Begins a recording, or drops it.
    Record { page: PageId, on: bool } -> ();
    EditStep { page: PageId, step: u32, edit: StepEdit } -> ();
    /// Adds a read to the recording.
    MarkRead { page: PageId, pick: Pick } -> ();
    /// Saves what the site has stored in the page. If that does not look signed in, it fails as `Approval` with a question.
    KeepLogin { page: PageId, name: Name, url: Url, is_confirmed: bool } -> Box<LoginView>;
    ClosePage { page: PageId } -> ();
    /// A question about a live page, or else about an address.
    Ask { question: String, about: Result<PageId, PageSpec> } -> String;

    Tools -> Vec<Tool>;
    Tool { name: String } -> Box<Tool>;
    CallTool(ToolOrder) -> ToolOutcome;
    InstallTool { archive: PathBuf } -> Box<Tool>;
    RemoveTool { name: String } -> ();
    /// With `probing`, each is asked for its tools.
    Servers { probing: bool } -> Vec<ServerView>;
    AddServer { name: Name, server: McpServer } -> ServerView;
    RemoveServer { name: Name } -> ();
    /// Asks it for its tools.
    TryServer { name: Name } -> ServerView;
    SignOutOfServer { name: Name } -> ();
    Skills { workspace: Option<PathBuf> } -> Vec<Skill>;
    /// Returns when they differ from the view whose digest is `seen`.
    Files { workspace: PathBuf, seen: String } -> FilesView;

    /// Returns a proposal if the request is for a task, and else with the job that it has begun.
    Chat(Brief) -> ChatReply;
    /// Returns the job that it has begun.
    Do(Brief) -> Box<Job>;
    /// Newest first.
    Jobs { limit: usize } -> Vec<Job>;
    Job { job: JobId } -> Box<Job>;
    Steps { job: JobId } -> Vec<JobStep>;
    /// The agent hears it before its next step.
    SteerJob { job: JobId, words: String } -> ();
    StopJob { job: JobId } -> ();
    /// A job's page has the number of the job. Taking it over comes as a question.
    ControlJob { job: JobId, control: JobControl } -> ();
    /// Returns a new job, as `RetryNode` does.
    RerunJob { job: JobId, step: u32 } -> Box<Job>;
    RetryNode { job: JobId, node: String } -> Box<Job>;
    Sites -> Vec<SiteRule>;
    ForgetSite { host: Host } -> ();
    /// With words, those that fit them, the best first.
    Lessons { query: String } -> Vec<Lesson>;
    /// With no id, a new one.
    PutLesson { id: Option<LessonId>, teaching: LessonContent } -> Box<Lesson>;
    RemoveLesson { id: LessonId } -> ();
    Notion -> Box<NotionView>;
    /// None disconnects it.
    ConnectNotion(Option<NotionAccount>) -> Box<NotionView>;
    SyncNotion -> Box<NotionView>;

    Conversations -> Vec<Conversation>;
    Remarks { conversation: ConversationId } -> Vec<Remark>;
    /// Saves a conversation, and adds to it.
    Converse { conversation: Conversation, remarks: Vec<Remark> } -> ();
    RemoveConversation { conversation: ConversationId } -> ();

    Settings -> Box<SettingsView>;
    /// Sets dotted keys of the config file, all or none. No value removes a key.
    Configure { changes: Vec<(String, Option<String>)> } -> Box<SettingsView>;
    SetKey { model: Name, key: Option<Secret> } -> Box<SettingsView>;
    SetSubscription { model: Name, subscription: Subscription } -> ();
    TestModel { model: Option<Name> } -> ModelReport;
    ListModels { model: Option<Name> } -> Vec<String>;
    ListModelsOf { provider: ModelConfig, key: Option<Secret>, signed_in_as: Option<Name> } -> Vec<String>;
    Usage -> Vec<Usage>;
    Network -> Vec<Contact>;

    /// Signs in by OAuth. It sends [`Event::Authorize`], and returns when the redirect has come and the tokens are stored.
    Authorize(AuthorizationOrder) -> ();
    /// For a browser that cannot reach this machine. A wrong address leaves the sign-in waiting.
    PasteRedirect { address: Secret } -> ();
    CancelAuthorization -> ();

    Remote -> RemoteView;
    AddToken(TokenOrder) -> NewToken;
    RemoveToken { name: Name } -> ();
    CutOff { visitor: PageId } -> ();
    /// The audit log, newest first.
    RemoteCalls { limit: usize } -> Vec<RemoteCall>;
    /// Those on other machines. With `probing`, each opens a page.
    Browsers { probing: bool } -> Vec<BrowserView>;

    Secrets -> Vec<SecretView>;
    SetSecret { name: Name, secret: SiteSecret } -> ();
    RemoveSecret { name: Name } -> ();
    Logins -> Vec<LoginView>;
    /// Opens a window, and gives its page for `KeepLogin` when the user has closed it.
    SignIn { url: Url } -> PageId;
    ImportLogin { name: Name, url: Url, data: SiteData } -> Box<LoginView>;
    /// From now on, granting the login grants these too.
    ApproveLogin { name: Name, grants: Grants } -> Box<LoginView>;
    RemoveLogin { name: Name } -> ();
}
