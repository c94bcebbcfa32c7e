//! The chat: a request goes in, and a proposal comes back.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::{Line, Span},
};
use ratatui_textarea::TextArea;

use super::{
    Opening,
    app::{App, Subject},
    keys::Action,
    theme::Theme,
    widgets::{self, PAGE, wrapped},
};
use crate::{
    domain::{Fault, FaultKind, Grant, Proposal, Trial, text},
    protocol::{Amendment, Brief, Command, Reply},
};

const GREETING: &str = "Describe a web chore, with its address. For example:\n\n  \
    tell me when shop.example.com/kettle drops below $20\n\n\
    Watching a price, stock, a list or a page needs no model; for anything else, add one in Settings. \
    Grants go at the end, as in --allow HOST, --secret NAME or --login NAME.";
const ENTRIES_KEPT: usize = 1000;

enum Entry {
    Greeting(String),
    Yours(String),
    Progress(String),
    Proposal(Box<Proposal>),
    Notice(String),
    Error(String),
}

pub struct Chat {
    editor: TextArea<'static>,
    entries: Vec<Entry>,
    back: usize,
    working: bool,
    /// The proposal that waits for a decision.
    proposal: Option<Box<Proposal>>,
    /// A request that was blocked before there was a proposal, and what would let it through.
    blocked: Option<(Brief, Grant)>,
}

impl Chat {
    pub fn new(opening: Opening) -> Self {
        let entries = vec![Entry::Greeting(opening.greeting.unwrap_or_else(|| GREETING.into()))];
        Self {
            editor: widgets::editor(&opening.request, true),
            entries,
            back: 0,
            working: false,
            proposal: None,
            blocked: None,
        }
    }

    pub fn is_working(&self) -> bool {
        self.working
    }

    fn text(&self) -> String {
        self.editor.lines().join("\n").trim().into()
    }

    fn add(&mut self, entry: Entry) {
        self.entries.drain(..self.entries.len().saturating_sub(ENTRIES_KEPT));
        self.entries.push(entry);
    }

    pub fn progress(&mut self, text: String) {
        self.add(Entry::Progress(text));
    }

    pub fn notice(&mut self, text: String) {
        self.add(Entry::Notice(text));
    }

    pub fn error(&mut self, text: String) {
        self.add(Entry::Error(text));
    }

    pub fn key(&mut self, key: KeyEvent) {
        if key.code != KeyCode::Enter && super::keys::name(key) != "^J" {
            self.editor.input(key);
        }
    }

    pub fn paste(&mut self, pasted: &str) {
        self.editor.insert_str(text::plain(&pasted.replace("\r\n", "\n").replace('\r', "\n")));
    }

    fn wanted_grant(&self) -> Option<&Grant> {
        match self.proposal.as_ref().map(|proposal| &proposal.trial) {
            Some(Trial::Failed { error }) => error.grant.as_ref(),
            _ => self.blocked.as_ref().map(|(_, grant)| grant),
        }
    }

    pub fn offers(&self, action: Action) -> bool {
        match action {
            Action::Stop => self.working,
            Action::PageUp | Action::PageDown => true,
            _ if self.working => false,
            Action::Send | Action::NewLine => !self.text().is_empty(),
            Action::Grant => self.wanted_grant().is_some(),
            _ => self.proposal.is_some(),
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, theme: &Theme) {
        let rows =
            wrapped(Span::raw(""), &self.editor.lines().join("\n"), Style::new(), area.width - 5).len().clamp(1, 6);
        let [talk, input] = Layout::vertical([Constraint::Fill(1), Constraint::Length(rows as u16 + 2)]).areas(area);
        let lines = self.entries.iter().flat_map(|entry| lines_of(entry, theme, talk.width)).collect();
        widgets::tail(frame, talk, lines, &mut self.back, theme);
        let title = match &self.proposal {
            _ if self.working => "Working…",
            Some(_) => "Save it with Ctrl+Y, or say what to change",
            None => "Request",
        };
        self.editor.set_block(widgets::panel(title, theme));
        frame.render_widget(&self.editor, input);
    }
}

fn lines_of(entry: &Entry, theme: &Theme, width: u16) -> Vec<Line<'static>> {
    let marked = |mark, text, style| wrapped(Span::styled(mark, style), text, style, width);
    let spaced = |lines: Vec<Line<'static>>| [vec![Line::default()], lines].concat();
    match entry {
        Entry::Greeting(text) => spaced(marked("", text, Style::new())),
        Entry::Yours(text) => spaced(marked("> ", text, theme.accent)),
        Entry::Progress(text) => marked("· ", text, theme.muted),
        Entry::Notice(text) => spaced(marked("✓ ", text, theme.good)),
        Entry::Error(text) => spaced(marked("✗ ", text, theme.bad)),
        Entry::Proposal(proposal) => [
            spaced(widgets::script(&proposal.source, theme, width)),
            spaced(widgets::facts(&proposal.facts(), theme, width)),
        ]
        .concat(),
    }
}

/// Splits the grants off the end of a request.
fn brief_of(text: &str, zone: &str) -> Result<Brief, Fault> {
    let start =
        ["--allow", "--secret", "--login"].iter().filter_map(|flag| text.find(flag)).min().unwrap_or(text.len());
    let mut brief = Brief { request: text[..start].trim().into(), zone: zone.into(), ..Brief::default() };
    brief.grants = super::form::parse_grants(&text[start..])?;
    Ok(brief)
}

impl App {
    pub(super) fn chat_action(&mut self, action: Action) {
        let proposal = self.chat.proposal.as_ref().map(|proposal| proposal.id);
        match (action, proposal) {
            (Action::PageUp, _) => self.chat.back += PAGE,
            (Action::PageDown, _) => self.chat.back = self.chat.back.saturating_sub(PAGE),
            (Action::NewLine, _) => self.chat.editor.insert_newline(),
            (Action::Stop, _) => self.request(Command::Interrupt),
            (Action::Send, _) => self.send(),
            (Action::Grant, None) => {
                if let Some((mut brief, grant)) = self.chat.blocked.take() {
                    self.chat.add(Entry::Yours(grant.flag()));
                    self.chat.editor.clear();
                    brief.grants.add(grant);
                    self.work(Command::Propose(brief));
                }
            }
            (Action::Grant, _) => {
                self.chat.wanted_grant().cloned().into_iter().for_each(|grant| self.amend(Amendment::Grant(grant)))
            }
            (Action::Try, _) => self.amend(Amendment::Try),
            (Action::Edit, _) => self.edit(
                Subject::Proposal,
                &self.chat.proposal.as_ref().map(|proposal| proposal.source.clone()).unwrap_or_default(),
            ),
            (Action::Accept, Some(proposal)) => self.work(Command::Accept { proposal }),
            (Action::Discard, Some(proposal)) => {
                self.chat.proposal = None;
                self.chat.progress("Discarded.".into());
                self.request(Command::Discard { proposal });
            }
            _ => {}
        }
    }

    fn send(&mut self) {
        let text = self.chat.text();
        let command = match &self.chat.proposal {
            Some(proposal) => Ok(Command::Amend { proposal: proposal.id, amendment: Amendment::Revise(text.clone()) }),
            None => brief_of(&text, &self.zone).map(Command::Propose),
        };
        match command {
            Ok(command) => {
                self.chat.editor.clear();
                self.chat.add(Entry::Yours(text));
                self.work(command);
            }
            Err(fault) => self.complain(&fault),
        }
    }

    fn work(&mut self, command: Command) {
        (self.chat.working, self.chat.back, self.chat.blocked) = (true, 0, None);
        self.request(command);
    }

    fn amend(&mut self, amendment: Amendment) {
        if let Some(proposal) = self.chat.proposal.as_ref().map(|proposal| proposal.id) {
            self.work(Command::Amend { proposal, amendment });
        }
    }

    pub(super) fn amend_source(&mut self, source: String) {
        if self.chat.proposal.as_ref().is_some_and(|proposal| proposal.source != source) {
            self.amend(Amendment::Source(source));
        }
    }

    pub(super) fn chat_reply(&mut self, command: Command, reply: Result<Reply, Fault>) {
        let chat = &mut self.chat;
        (chat.working, chat.back) = (false, 0);
        match reply {
            Ok(Reply::Proposal(proposal)) => {
                chat.add(Entry::Proposal(proposal.clone()));
                chat.proposal = Some(proposal);
                self.unsaved.remove(&Subject::Proposal);
            }
            Ok(Reply::Task(detail)) => {
                let task = &detail.view.task;
                chat.proposal = None;
                chat.notice(match task.plan.next_run {
                    Some(next) => format!(
                        "Saved {}. It first runs {}; Tasks (Tab) shows how it is doing.",
                        task.name,
                        text::relative(next, self.now)
                    ),
                    None => format!("Saved {}. It has no schedule; run it from Tasks (Tab).", task.name),
                });
            }
            Ok(_) => {}
            Err(fault) => {
                let hint = if fault.grant.is_some() { " Ctrl+G does that." } else { "" };
                chat.error(format!("{}{hint}", fault.located()));
                chat.proposal.take_if(|_| fault.kind == FaultKind::NotFound);
                // The words go back in the editor, to be corrected rather than typed again.
                let words = match command {
                    Command::Propose(brief) => {
                        let words = [vec![brief.request.clone()], brief.grants.flags()].concat().join(" ");
                        chat.blocked = fault.grant.map(|grant| (brief, grant));
                        words
                    }
                    Command::Amend { amendment: Amendment::Revise(words), .. } => words,
                    _ => String::new(),
                };
                if chat.text().is_empty() {
                    chat.paste(&words);
                }
            }
        }
    }
}
