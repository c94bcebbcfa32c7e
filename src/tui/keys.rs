//! The one table of keys. The footer's hints and the help are drawn from it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::app::Pane;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Send,
    NewLine,
    Accept,
    Try,
    Edit,
    Grant,
    Stop,
    Discard,
    Run,
    Toggle,
    Options,
    Delete,
    Open,
    Cancel,
    Test,
    ListModels,
    Up,
    Down,
    Top,
    Bottom,
    PageUp,
    PageDown,
    NextPane,
    PreviousPane,
    Go(Pane),
    Inbox,
    Answer,
    Help,
    Quit,
}

pub struct Binding {
    /// None for every pane.
    pub pane: Option<Pane>,
    pub keys: &'static [&'static str],
    pub action: Action,
    pub label: &'static str,
    /// Shown in the footer.
    pub hinted: bool,
}

const fn on(pane: Pane, keys: &'static [&'static str], action: Action, label: &'static str) -> Binding {
    Binding { pane: Some(pane), keys, action, label, hinted: true }
}

const fn anywhere(keys: &'static [&'static str], action: Action, label: &'static str, hinted: bool) -> Binding {
    Binding { pane: None, keys, action, label, hinted }
}

pub const BINDINGS: &[Binding] = &[
    anywhere(&["^R"], Action::Answer, "reply to the script", true),
    on(Pane::Chat, &["^Y"], Action::Accept, "save"),
    on(Pane::Chat, &["^T"], Action::Try, "try"),
    on(Pane::Chat, &["^E"], Action::Edit, "edit"),
    on(Pane::Chat, &["^G"], Action::Grant, "grant"),
    on(Pane::Chat, &["Esc"], Action::Stop, "stop"),
    on(Pane::Chat, &["Esc"], Action::Discard, "discard"),
    on(Pane::Chat, &["Enter"], Action::Send, "send"),
    on(Pane::Chat, &["^J"], Action::NewLine, "new line"),
    on(Pane::Tasks, &["y"], Action::Accept, "approve"),
    on(Pane::Tasks, &["a"], Action::Grant, "allow"),
    on(Pane::Tasks, &["r"], Action::Run, "run"),
    on(Pane::Tasks, &["e"], Action::Edit, "edit"),
    on(Pane::Tasks, &["o"], Action::Options, "options"),
    on(Pane::Tasks, &["Space"], Action::Toggle, "on/off"),
    on(Pane::Tasks, &["d"], Action::Delete, "delete"),
    on(Pane::Tasks, &["Enter"], Action::Open, "last run"),
    on(Pane::Runs, &["a"], Action::Grant, "allow"),
    on(Pane::Runs, &["c"], Action::Cancel, "cancel"),
    on(Pane::Runs, &["r"], Action::Run, "run again"),
    on(Pane::Settings, &["Enter"], Action::Open, "change"),
    on(Pane::Settings, &["d"], Action::Delete, "remove"),
    on(Pane::Settings, &["t"], Action::Test, "test model"),
    on(Pane::Settings, &["m"], Action::ListModels, "list models"),
    anywhere(&["Up", "k"], Action::Up, "up", false),
    anywhere(&["Down", "j"], Action::Down, "down", false),
    anywhere(&["Home", "g"], Action::Top, "first", false),
    anywhere(&["End", "G"], Action::Bottom, "last", false),
    anywhere(&["PgUp"], Action::PageUp, "scroll up", false),
    anywhere(&["PgDn"], Action::PageDown, "scroll down", false),
    anywhere(&["Tab"], Action::NextPane, "next pane", true),
    anywhere(&["Shift+Tab"], Action::PreviousPane, "previous pane", false),
    anywhere(&["1"], Action::Go(Pane::Chat), "chat", false),
    anywhere(&["2"], Action::Go(Pane::Tasks), "tasks", false),
    anywhere(&["3"], Action::Go(Pane::Runs), "runs", false),
    anywhere(&["4"], Action::Go(Pane::Settings), "settings", false),
    anywhere(&["i", "^N"], Action::Inbox, "inbox", false),
    anywhere(&["?", "F1"], Action::Help, "help", true),
    anywhere(&["q", "^C"], Action::Quit, "quit", true),
];

impl Binding {
    /// Its keys that work in a pane. In the chat, the editor has those that write or move.
    pub fn keys_in(&self, pane: Pane) -> impl Iterator<Item = &'static str> {
        let is_editors =
            move |key: &str| pane == Pane::Chat && (key.len() == 1 || ["Up", "Down", "Home", "End"].contains(&key));
        let applies = self.pane.is_none_or(|own| own == pane);
        self.keys.iter().copied().filter(move |key| applies && !is_editors(key))
    }
}

/// A key, as the table spells it.
pub fn name(key: KeyEvent) -> String {
    match key.code {
        KeyCode::Char(c) if key.modifiers.contains(KeyModifiers::CONTROL) => format!("^{}", c.to_ascii_uppercase()),
        KeyCode::Enter if !key.modifiers.is_empty() => "^J".into(),
        KeyCode::Char(' ') => "Space".into(),
        KeyCode::Char(c) => c.into(),
        KeyCode::Enter => "Enter".into(),
        KeyCode::BackTab => "Shift+Tab".into(),
        KeyCode::PageUp => "PgUp".into(),
        KeyCode::PageDown => "PgDn".into(),
        other => other.to_string(),
    }
}
