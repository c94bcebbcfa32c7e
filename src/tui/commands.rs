//! The one table of commands. Keys, the footer's hints, the help, the palette and slash commands all come from it.

use super::app::Pane::{self, *};

#[derive(Clone, Copy, Debug, PartialEq)]
#[rustfmt::skip]
pub enum Action {
    // Anywhere.
    Answer, Palette, Help, Quit, Suspend, NextPane, PreviousPane, Go(Pane), Browse, SignIn, Import, Theme, Talk, Copy, Service,
    Install, ImportServers,
    Up, Down, Top, Bottom, PageUp, PageDown, Filter, Back,
    // In several panes, each in its own sense.
    Open, Accept, Edit, Grant, Run, Delete, Revise, Record, Test,
    // Chat.
    Send, NewLine, Complete, Older, Newer, Try, Stop, Discard, Ask, NewChat, Chats, Rename, ForgetChat,
    Workspace, Files, Tools, CallTool, Skills, Task, WatchForm,
    JobSteps, SaveJob, Pause, Resume, TakeOver, WatchJob, Rerun, UndoJob, Agents, Memory,
    // Puts its argument in the editor. It has no entry.
    Compose,
    // Page.
    Hints, Pick, PickList, Watch, Backward, Forward, Reload, Look, PressEnter, Press, CloseTab, ClosePage, Steps, Note,
    MarkRead, Fields, KeepLogin, DropRecording, RecordInWindow,
    // Tasks.
    Mark, MarkAll, Toggle, Options, Undo, Sort, Tag, Untag, Versions, State, Reset, Export, Results, RenewLogin, Changes,
    Details, Group, Fold, Restore,
    // Runs and Settings.
    Cancel, Live, NextView, PreviousView, Follow, NextMatch, PreviousMatch, ListModels,
}

pub struct Entry {
    pub action: Action,
    /// In the palette, after a slash, and under `[keys]`.
    pub name: &'static str,
    /// None for all.
    pub panes: &'static [Pane],
    /// With spaces between them. `^` is Ctrl.
    pub keys: &'static str,
    /// For the footer; with none, it is not shown there.
    pub hint: &'static str,
    pub help: &'static str,
    /// What it must be told, if anything.
    pub argument: &'static str,
}

const fn entry(
    action: Action,
    name: &'static str,
    panes: &'static [Pane],
    keys: &'static str,
    hint: &'static str,
    help: &'static str,
) -> Entry {
    Entry { action, name, panes, keys, hint, help, argument: "" }
}

impl Entry {
    const fn taking(self, argument: &'static str) -> Self {
        Self { argument, ..self }
    }

    pub fn is_in(&self, pane: Pane) -> bool {
        self.panes.is_empty() || self.panes.contains(&pane)
    }

    /// It only moves about, so a list of commands has no use for it.
    pub fn is_motion(&self) -> bool {
        use Action::*;
        matches!(
            self.action,
            Up | Down
                | Top
                | Bottom
                | PageUp
                | PageDown
                | Back
                | Send
                | NewLine
                | Complete
                | Older
                | Newer
                | Palette
                | NextPane
                | PreviousPane
        )
    }
}

const ANY: &[Pane] = &[];
const LISTS: &[Pane] = &[Page, Tasks, Runs, Inbox, Settings];

/// Of those that share a key, the first that can be taken wins.
#[rustfmt::skip]
pub const COMMANDS: &[Entry] = { use Action::*; &[
    entry(Answer, "reply", ANY, "^R", "reply", "reply to a script or the agent, or take over its page"),

    entry(Complete, "complete", &[Chat], "Tab", "complete", "complete a slash command"),
    entry(Accept, "save", &[Chat], "^Y", "save", "save the proposal"),
    entry(SaveJob, "save-as-task", &[Chat], "^Y", "save as task", "make a task of the job, to repeat it with no model"),
    entry(Try, "try", &[Chat], "^T", "try", "run the proposal once, for real"),
    entry(Edit, "edit-proposal", &[Chat], "^E", "edit", "edit the proposal in $EDITOR"),
    entry(Grant, "grant", &[Chat], "^G", "grant", "grant what was blocked"),
    entry(Stop, "stop", &[Chat], "Esc", "stop", "stop the work"),
    entry(Pause, "pause", &[Chat], "^S", "pause", "hold the agent before its next call"),
    entry(Resume, "resume", &[Chat], "^S", "resume", "let the agent go on"),
    entry(TakeOver, "take-over", &[Chat], "^T", "take over", "have the agent's page until you hand it back"),
    entry(Discard, "discard", &[Chat], "Esc", "discard", "discard the proposal"),
    entry(Send, "send", &[Chat], "Enter", "send", "send"),
    entry(NewLine, "new-line", &[Chat], "^J", "new line", "break the line"),
    entry(Older, "older", &[Chat], "Up", "", "an earlier request"),
    entry(Newer, "newer", &[Chat], "Down", "", "a later request"),
    entry(Revise, "revise", &[Chat], "", "", "change a task in plain words").taking("TASK and what to change"),
    entry(Ask, "ask", &[Chat], "", "", "ask the model about the page").taking("QUESTION"),
    entry(Task, "task", &[Chat], "", "", "make a task, without the agent").taking("REQUEST"),
    entry(WatchForm, "watch-form", &[Chat], "", "", "make a watch by filling in its fields"),
    entry(JobSteps, "history", &[Chat], "", "", "go through the agent's steps and their whole outputs"),
    entry(WatchJob, "live-page", &[Chat], "", "", "watch the agent's page"),
    entry(Agents, "agents", &[Chat], "", "", "watch, take over, stop or retry an agent of the swarm"),
    entry(Rerun, "rerun", &[Chat], "", "", "run the job again from a step").taking("STEP"),
    entry(Memory, "memory", &[Chat], "", "", "browse, edit and delete what the agent has learnt"),
    entry(Workspace, "workspace", &[Chat], "", "", "choose the folder that tools work in"),
    entry(Files, "files", &[Chat], "", "", "show the workspace's files"),
    entry(Skills, "skills", &[Chat], "", "", "list the skills"),
    entry(CallTool, "tool", &[Chat], "", "", "call a tool in the workspace").taking("NAME and its arguments as JSON"),
    entry(Tools, "tools", &[Chat], "", "", "list the tools"),
    entry(Undo, "undo-files", &[Chat], "", "", "take back the last change to the workspace"),
    entry(UndoJob, "undo-job", &[Chat], "", "", "take back all that the last job did to files"),
    entry(NewChat, "new", &[Chat], "", "", "begin another conversation"),
    entry(Chats, "chats", &[Chat], "^L", "chats", "switch conversation"),
    entry(Rename, "rename", &[Chat], "", "", "name this conversation").taking("NAME"),
    entry(ForgetChat, "forget", &[Chat], "", "", "remove this conversation"),

    entry(Accept, "done", &[Page], "^Y", "done", "hand back, save the sign-in, or end the recording"),
    entry(Delete, "delete-step", &[Page], "d", "delete", "delete the step"),
    entry(Note, "note", &[Page], "n", "note", "add a note to the step").taking("NOTE"),
    entry(MarkRead, "read-this", &[Page], "m", "read this", "make the click a read, or back"),
    entry(Fields, "fields", &[Page], "Tab", "fill in", "fill in the sign-in form"),
    entry(Hints, "click", &[Page], "f", "click", "click, type or choose, by letters"),
    entry(Pick, "pick", &[Page], "p", "pick", "watch a value; while recording, read it"),
    entry(PickList, "pick-list", &[Page], "P", "pick list", "the same, for a whole list"),
    entry(Steps, "steps", &[Page], "s", "steps", "go to the recorded steps, or back"),
    entry(Watch, "watch", &[Page], "w", "watch", "make a task of this page, in words"),
    entry(Record, "record", &[Page, Chat], "r", "record", "record steps on this page"),
    entry(RecordInWindow, "record-window", &[Page, Chat], "", "", "record in a real browser window").taking("ADDRESS"),
    entry(DropRecording, "drop-recording", &[Page], "", "", "discard the recording"),
    entry(Look, "view", &[Page], "v", "view", "picture or text"),
    entry(Browse, "go", &[Page], "o", "open", "go to an address").taking("ADDRESS"),
    entry(Backward, "back", &[Page], "H Left Backspace", "back", "back in the history"),
    entry(Forward, "forward", &[Page], "L Right", "", "forward in the history"),
    entry(Reload, "reload", &[Page], "R", "", "reload"),
    entry(PressEnter, "press-enter", &[Page], "Enter", "", "press Enter in the page"),
    entry(Press, "press", &[Page], "K", "", "press a key in the page").taking("KEY, such as Escape"),
    entry(CloseTab, "close-tab", &[Page], "x", "close tab", "close this tab"),
    entry(KeepLogin, "keep-login", &[Page], "", "", "save this page's sign-in").taking("NAME"),
    entry(ClosePage, "close", &[Page], "X", "", "close the page"),

    entry(Undo, "undo", &[Tasks], "u", "undo", "bring back what was deleted"),
    entry(Accept, "approve", &[Tasks], "A", "approve", "review an import or a repair"),
    entry(Grant, "allow", &[Tasks, Runs], "a", "allow", "grant what was blocked"),
    entry(RenewLogin, "renew-login", &[Tasks], "l", "sign in", "sign in again for its login"),
    entry(Changes, "changes", &[Tasks], "Enter D", "changes", "see what has changed, and ignore lines"),
    entry(Changes, "diff", &[Runs, Inbox], "D", "changes", "see what this changed"),
    entry(Run, "run", &[Tasks, Runs], "r", "run", "run now"),
    entry(Details, "script", &[Tasks], "i", "script", "show its script and all its settings"),
    entry(Group, "group", &[Tasks], "#", "group", "group by tag, or not"),
    entry(Fold, "fold", &[Tasks], "z Left Right", "fold", "fold or unfold the group"),
    entry(Edit, "edit", &[Tasks], "e", "edit", "edit the script in $EDITOR"),
    entry(Options, "options", &[Tasks], "o", "options", "schedule, grants, alerts, browser"),
    entry(Toggle, "toggle", &[Tasks], "t", "on/off", "enable or disable"),
    entry(Mark, "mark", &[Tasks], "Space", "mark", "mark, to act on several"),
    entry(Delete, "delete", &[Tasks], "d", "delete", "delete"),
    entry(Versions, "versions", &[Tasks], "v", "versions", "versions, diffs and rollback"),
    entry(Sort, "sort", &[Tasks], "s", "sort", "sort by the next column"),
    entry(Open, "last-run", &[Tasks], "L Enter", "", "show its last run"),
    entry(Revise, "change", &[Tasks], "c", "", "change it in plain words").taking("WHAT TO CHANGE"),
    entry(MarkAll, "mark-all", &[Tasks], "^A", "", "mark all that are shown"),
    entry(Tag, "tag", &[Tasks], "+", "", "give a tag").taking("TAG"),
    entry(Untag, "untag", &[Tasks], "-", "", "take a tag away").taking("TAG"),
    entry(State, "state", &[Tasks], "S", "", "show its state and baseline"),
    entry(Reset, "reset", &[Tasks], "", "", "forget its state and baseline"),
    entry(Export, "export", &[Tasks], "", "", "write the tasks to a file").taking("FILE"),
    entry(Results, "results", &[Tasks], "", "", "write results to a .csv or .jsonl").taking("FILE"),

    entry(Cancel, "cancel", &[Runs], "c", "cancel", "cancel the run"),
    entry(Live, "live", &[Runs], "v", "watch", "watch its page"),
    entry(Open, "scroll-detail", &[Runs], "Enter", "scroll", "move in the log, or the list again"),
    entry(NextView, "next-view", &[Runs], "l Right", "result/picture", "log, result, outline or picture"),
    entry(PreviousView, "previous-view", &[Runs], "h Left", "", "the same, backwards"),
    entry(Follow, "follow", &[Runs], "Space", "pause/follow", "pause the log, or follow it"),
    entry(NextMatch, "next-match", &[Runs], "n", "next", "the next match"),
    entry(PreviousMatch, "previous-match", &[Runs], "N", "", "the previous match"),

    entry(Open, "see-to", &[Inbox], "Enter", "open", "act on it, or show its run"),

    entry(Open, "set", &[Settings], "Enter", "change", "change it"),
    entry(Delete, "unset", &[Settings], "d", "remove", "remove it, or restore its default"),
    entry(Test, "test", &[Settings], "t", "test", "test the model or the channel"),
    entry(ListModels, "list-models", &[Settings], "m", "list models", "choose one of the provider's models"),

    entry(Browse, "open", &[Chat, Tasks, Runs, Inbox, Settings], "^O", "", "open a page to browse").taking("ADDRESS"),
    entry(SignIn, "login", ANY, "", "", "sign in to a site, for tasks to use").taking("ADDRESS"),
    entry(Import, "import", ANY, "", "", "read tasks from a file").taking("FILE"),
    entry(Restore, "restore", ANY, "", "", "bring back the tasks that were last removed, here or by errand rm"),
    entry(Install, "install", ANY, "", "", "install a tool package").taking("ZIP"),
    entry(ImportServers, "import-mcp", ANY, "", "", "add the MCP servers of another client").taking("FILE"),
    entry(Theme, "theme", ANY, "", "", "choose a theme"),
    entry(Service, "service", ANY, "", "", "have errand start with the system"),
    entry(Talk, "talk", &[Chat, Page], "F2", "talk", "speak, until pressed again"),
    entry(Copy, "copy", ANY, "y Alt+y", "", "copy to the clipboard"),
    entry(Filter, "filter", LISTS, "/", "filter", "filter, or search"),
    entry(Back, "escape", LISTS, "Esc", "", "clear the filter or the marks"),
    entry(Up, "up", LISTS, "Up k", "", "up"),
    entry(Down, "down", LISTS, "Down j", "", "down"),
    entry(Top, "top", LISTS, "Home g", "", "first"),
    entry(Bottom, "bottom", LISTS, "End G", "", "last"),
    entry(PageUp, "page-up", ANY, "PgUp", "", "scroll up"),
    entry(PageDown, "page-down", ANY, "PgDn", "", "scroll down"),
    entry(NextPane, "next-pane", ANY, "Tab", "next pane", "next pane"),
    entry(PreviousPane, "previous-pane", ANY, "Shift+Tab", "", "previous pane"),
    entry(Go(Chat), "chat", ANY, "1 Alt+1", "", "the chat"),
    entry(Go(Page), "page", ANY, "2 Alt+2", "", "the page"),
    entry(Go(Tasks), "tasks", ANY, "3 Alt+3", "", "the tasks"),
    entry(Go(Runs), "runs", ANY, "4 Alt+4", "", "the runs"),
    entry(Go(Inbox), "inbox", ANY, "5 Alt+5 ^N", "", "alerts, and all that waits for you"),
    entry(Go(Settings), "settings", ANY, "6 Alt+6", "", "the settings"),
    entry(Palette, "palette", ANY, ": ^P", "commands", "all commands"),
    entry(Help, "help", ANY, "? F1", "help", "this help"),
    entry(Suspend, "suspend", ANY, "^Z", "", "suspend"),
    entry(Quit, "quit", ANY, "q ^C", "quit", "quit; tasks go on running"),
]};
