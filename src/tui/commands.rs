//! The one table of commands. Keys, the footer's hints, the help, the palette and slash commands all come from it.

use super::app::Pane::{self, *};
use crate::language::{Message, lookup};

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
    hint: Option<Message>,
    /// What it must be told, if anything.
    pub argument: Option<Message>,
}

const fn entry(action: Action, name: &'static str, panes: &'static [Pane], keys: &'static str) -> Entry {
    Entry { action, name, panes, keys, hint: None, argument: None }
}

impl Entry {
    const fn hinted(self, hint: Message) -> Self {
        Self { hint: Some(hint), ..self }
    }

    const fn taking(self, argument: Message) -> Self {
        Self { argument: Some(argument), ..self }
    }

    pub fn hint(&self) -> Option<&'static str> {
        self.hint.map(Message::text)
    }

    /// What it does: the message `command-NAME`.
    pub fn help(&self) -> &'static str {
        lookup(&format!("command-{}", self.name)).unwrap_or_default()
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
    entry(Answer, "reply", ANY, "^R").hinted(msg!("hint-reply")),

    entry(Complete, "complete", &[Chat], "Tab").hinted(msg!("hint-complete")),
    entry(Accept, "save", &[Chat], "^Y").hinted(msg!("hint-save")),
    entry(SaveJob, "save-as-task", &[Chat], "^Y").hinted(msg!("hint-save-as-task")),
    entry(Try, "try", &[Chat], "^T").hinted(msg!("hint-try")),
    entry(Edit, "edit-proposal", &[Chat], "^E").hinted(msg!("hint-edit")),
    entry(Grant, "grant", &[Chat], "^G").hinted(msg!("hint-grant")),
    entry(Stop, "stop", &[Chat], "Esc").hinted(msg!("hint-stop")),
    entry(Pause, "pause", &[Chat], "^S").hinted(msg!("hint-pause")),
    entry(Resume, "resume", &[Chat], "^S").hinted(msg!("hint-resume")),
    entry(TakeOver, "take-over", &[Chat], "^T").hinted(msg!("hint-take-over")),
    entry(Discard, "discard", &[Chat], "Esc").hinted(msg!("hint-discard")),
    entry(Send, "send", &[Chat], "Enter").hinted(msg!("hint-send")),
    entry(NewLine, "new-line", &[Chat], "^J").hinted(msg!("hint-new-line")),
    entry(Older, "older", &[Chat], "Up"),
    entry(Newer, "newer", &[Chat], "Down"),
    entry(Revise, "revise", &[Chat], "").taking(msg!("argument-task-and-what-to")),
    entry(Ask, "ask", &[Chat], "").taking(msg!("argument-question")),
    entry(Task, "task", &[Chat], "").taking(msg!("argument-request")),
    entry(WatchForm, "watch-form", &[Chat], ""),
    entry(JobSteps, "history", &[Chat], ""),
    entry(WatchJob, "live-page", &[Chat], ""),
    entry(Agents, "agents", &[Chat], ""),
    entry(Rerun, "rerun", &[Chat], "").taking(msg!("argument-step")),
    entry(Memory, "memory", &[Chat], ""),
    entry(Workspace, "workspace", &[Chat], ""),
    entry(Files, "files", &[Chat], ""),
    entry(Skills, "skills", &[Chat], ""),
    entry(CallTool, "tool", &[Chat], "").taking(msg!("argument-name-and-its-arguments")),
    entry(Tools, "tools", &[Chat], ""),
    entry(Undo, "undo-files", &[Chat], ""),
    entry(UndoJob, "undo-job", &[Chat], ""),
    entry(NewChat, "new", &[Chat], ""),
    entry(Chats, "chats", &[Chat], "^L").hinted(msg!("hint-chats")),
    entry(Rename, "rename", &[Chat], "").taking(msg!("argument-name")),
    entry(ForgetChat, "forget", &[Chat], ""),

    entry(Accept, "done", &[Page], "^Y").hinted(msg!("hint-done")),
    entry(Delete, "delete-step", &[Page], "d").hinted(msg!("hint-delete")),
    entry(Note, "note", &[Page], "n").hinted(msg!("hint-note")).taking(msg!("argument-note")),
    entry(MarkRead, "read-this", &[Page], "m").hinted(msg!("hint-read-this")),
    entry(Fields, "fields", &[Page], "Tab").hinted(msg!("hint-fill-in")),
    entry(Hints, "click", &[Page], "f").hinted(msg!("hint-click")),
    entry(Pick, "pick", &[Page], "p").hinted(msg!("hint-pick")),
    entry(PickList, "pick-list", &[Page], "P").hinted(msg!("hint-pick-list")),
    entry(Steps, "steps", &[Page], "s").hinted(msg!("hint-steps")),
    entry(Watch, "watch", &[Page], "w").hinted(msg!("hint-make-watch")),
    entry(Record, "record", &[Page, Chat], "r").hinted(msg!("hint-record")),
    entry(RecordInWindow, "record-window", &[Page, Chat], "").taking(msg!("argument-address")),
    entry(DropRecording, "drop-recording", &[Page], ""),
    entry(Look, "view", &[Page], "v").hinted(msg!("hint-view")),
    entry(Browse, "go", &[Page], "o").hinted(msg!("hint-open")).taking(msg!("argument-address")),
    entry(Backward, "back", &[Page], "H Left Backspace").hinted(msg!("hint-back")),
    entry(Forward, "forward", &[Page], "L Right"),
    entry(Reload, "reload", &[Page], "R"),
    entry(PressEnter, "press-enter", &[Page], "Enter"),
    entry(Press, "press", &[Page], "K").taking(msg!("argument-key-such-as-escape")),
    entry(CloseTab, "close-tab", &[Page], "x").hinted(msg!("hint-close-tab")),
    entry(KeepLogin, "keep-login", &[Page], "").taking(msg!("argument-name")),
    entry(ClosePage, "close", &[Page], "X"),

    entry(Undo, "undo", &[Tasks], "u").hinted(msg!("hint-undo")),
    entry(Accept, "approve", &[Tasks], "A").hinted(msg!("hint-approve")),
    entry(Grant, "allow", &[Tasks, Runs], "a").hinted(msg!("hint-allow")),
    entry(RenewLogin, "renew-login", &[Tasks], "l").hinted(msg!("hint-sign-in")),
    entry(Changes, "changes", &[Tasks], "Enter D").hinted(msg!("hint-changes")),
    entry(Changes, "diff", &[Runs, Inbox], "D").hinted(msg!("hint-changes")),
    entry(Run, "run", &[Tasks, Runs], "r").hinted(msg!("hint-run")),
    entry(Details, "script", &[Tasks], "i").hinted(msg!("hint-script")),
    entry(Group, "group", &[Tasks], "#").hinted(msg!("hint-group")),
    entry(Fold, "fold", &[Tasks], "z Left Right").hinted(msg!("hint-fold")),
    entry(Edit, "edit", &[Tasks], "e").hinted(msg!("hint-edit")),
    entry(Options, "options", &[Tasks], "o").hinted(msg!("hint-options")),
    entry(Toggle, "toggle", &[Tasks], "t").hinted(msg!("hint-on-off")),
    entry(Mark, "mark", &[Tasks], "Space").hinted(msg!("hint-mark")),
    entry(Delete, "delete", &[Tasks], "d").hinted(msg!("hint-delete")),
    entry(Versions, "versions", &[Tasks], "v").hinted(msg!("hint-versions")),
    entry(Sort, "sort", &[Tasks], "s").hinted(msg!("hint-sort")),
    entry(Open, "last-run", &[Tasks], "L Enter"),
    entry(Revise, "change", &[Tasks], "c").taking(msg!("argument-what-to-change")),
    entry(MarkAll, "mark-all", &[Tasks], "^A"),
    entry(Tag, "tag", &[Tasks], "+").taking(msg!("argument-tag")),
    entry(Untag, "untag", &[Tasks], "-").taking(msg!("argument-tag")),
    entry(State, "state", &[Tasks], "S"),
    entry(Reset, "reset", &[Tasks], ""),
    entry(Export, "export", &[Tasks], "").taking(msg!("argument-file")),
    entry(Results, "results", &[Tasks], "").taking(msg!("argument-file")),

    entry(Cancel, "cancel", &[Runs], "c").hinted(msg!("hint-cancel")),
    entry(Live, "live", &[Runs], "v").hinted(msg!("hint-watch")),
    entry(Open, "scroll-detail", &[Runs], "Enter").hinted(msg!("hint-scroll")),
    entry(NextView, "next-view", &[Runs], "l Right").hinted(msg!("hint-result-picture")),
    entry(PreviousView, "previous-view", &[Runs], "h Left"),
    entry(Follow, "follow", &[Runs], "Space").hinted(msg!("hint-pause-follow")),
    entry(NextMatch, "next-match", &[Runs], "n").hinted(msg!("hint-next")),
    entry(PreviousMatch, "previous-match", &[Runs], "N"),

    entry(Open, "see-to", &[Inbox], "Enter").hinted(msg!("hint-open")),

    entry(Open, "set", &[Settings], "Enter").hinted(msg!("hint-change")),
    entry(Delete, "unset", &[Settings], "d").hinted(msg!("hint-remove")),
    entry(Test, "test", &[Settings], "t").hinted(msg!("hint-test")),
    entry(ListModels, "list-models", &[Settings], "m").hinted(msg!("hint-list-models")),

    entry(Browse, "open", &[Chat, Tasks, Runs, Inbox, Settings], "^O").taking(msg!("argument-address")),
    entry(SignIn, "login", ANY, "").taking(msg!("argument-address")),
    entry(Import, "import", ANY, "").taking(msg!("argument-file")),
    entry(Restore, "restore", ANY, ""),
    entry(Install, "install", ANY, "").taking(msg!("argument-zip")),
    entry(ImportServers, "import-mcp", ANY, "").taking(msg!("argument-file")),
    entry(Theme, "theme", ANY, ""),
    entry(Service, "service", ANY, ""),
    entry(Talk, "talk", &[Chat, Page], "F2").hinted(msg!("hint-talk")),
    entry(Copy, "copy", ANY, "y Alt+y"),
    entry(Filter, "filter", LISTS, "/").hinted(msg!("hint-filter")),
    entry(Back, "escape", LISTS, "Esc"),
    entry(Up, "up", LISTS, "Up k"),
    entry(Down, "down", LISTS, "Down j"),
    entry(Top, "top", LISTS, "Home g"),
    entry(Bottom, "bottom", LISTS, "End G"),
    entry(PageUp, "page-up", ANY, "PgUp"),
    entry(PageDown, "page-down", ANY, "PgDn"),
    entry(NextPane, "next-pane", ANY, "Tab").hinted(msg!("hint-next-pane")),
    entry(PreviousPane, "previous-pane", ANY, "Shift+Tab"),
    entry(Go(Chat), "chat", ANY, "1 Alt+1"),
    entry(Go(Page), "page", ANY, "2 Alt+2"),
    entry(Go(Tasks), "tasks", ANY, "3 Alt+3"),
    entry(Go(Runs), "runs", ANY, "4 Alt+4"),
    entry(Go(Inbox), "inbox", ANY, "5 Alt+5 ^N"),
    entry(Go(Settings), "settings", ANY, "6 Alt+6"),
    entry(Palette, "palette", ANY, ": ^P").hinted(msg!("hint-commands")),
    entry(Help, "help", ANY, "? F1").hinted(msg!("hint-help")),
    entry(Suspend, "suspend", ANY, "^Z"),
    entry(Quit, "quit", ANY, "q ^C").hinted(msg!("hint-quit")),
]};
