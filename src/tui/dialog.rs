//! What lies over a pane and takes its keys: a question, a form, or something to read.

use crossterm::event::KeyEvent;
use jiff::Timestamp;
use ratatui::{
    Frame,
    layout::{Constraint, Rect},
    style::Style,
    text::Span,
    widgets::Clear,
};

use super::{
    app::{App, Pane},
    form::Form,
    keys::{self, BINDINGS},
    theme::Theme,
    widgets::{self, PAGE, wrapped},
};
use crate::{
    domain::{InboxEntry, text},
    protocol::Command,
};

const WIDEST: u16 = 80;

pub enum Dialog {
    Confirm { question: String, command: Box<Command> },
    Text { title: &'static str, text: String, offset: usize },
    Form(Form),
}

impl Dialog {
    pub fn confirm(question: String, command: Command) -> Self {
        Self::Confirm { question, command: Box::new(command) }
    }

    pub fn text(title: &'static str, text: String) -> Self {
        Self::Text { title, text, offset: 0 }
    }

    pub fn help(pane: Pane) -> Self {
        let keys = BINDINGS.iter().map(|binding| (binding.keys_in(pane).collect::<Vec<_>>().join(", "), binding.label));
        let entries: Vec<_> =
            keys.filter(|(keys, _)| !keys.is_empty()).map(|(keys, label)| format!("{keys:<11}{label:<22}")).collect();
        let (left, right) = entries.split_at(entries.len().div_ceil(2));
        let rows = left
            .iter()
            .enumerate()
            .map(|(at, entry)| format!("{entry}{}\n", right.get(at).map_or("", |entry| entry.trim_end())));
        Self::text("Keys", rows.chain(["\n^ is Ctrl. Tasks keep running after you quit.".into()]).collect())
    }

    pub fn inbox(entries: &[InboxEntry], now: Timestamp) -> Self {
        let entry = |entry: &InboxEntry| {
            let (mark, when) = (if entry.read { ' ' } else { '*' }, text::relative(entry.at, now));
            format!(
                "{mark} {}, {when}\n    {}",
                entry.notification.title,
                entry.notification.body.replace('\n', "\n    ")
            )
        };
        let no_popup = entries.first().and_then(|entry| entry.undelivered.clone()).map(|why| format!("\n{why}"));
        let text = entries.iter().map(entry).chain(no_popup).collect::<Vec<_>>().join("\n");
        Self::text("Inbox", if entries.is_empty() { "Nothing yet.".into() } else { text })
    }

    pub fn hints(&self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Confirm { .. } => &[("y", "yes"), ("n", "no")],
            Self::Text { .. } => &[("Esc", "close"), ("j/k", "scroll")],
            Self::Form(_) => &[("Enter", "save"), ("Tab", "next field"), ("^U", "clear"), ("Esc", "cancel")],
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, theme: &Theme) {
        let width = area.width.min(WIDEST);
        let (title, text, offset) = match self {
            Self::Confirm { question, .. } => ("Are you sure?", question, &mut 0),
            Self::Text { title, text, offset } => (*title, text, offset),
            Self::Form(form) => return form.draw(frame, area, width, theme),
        };
        let lines = wrapped(Span::raw(""), text, Style::new(), width - 4);
        let inside = open_box(frame, area, title, (width, lines.len()), theme);
        widgets::scrolled(frame, inside, lines, offset, theme);
    }
}

/// Draws a centred box with room for some lines, and gives its inside.
pub fn open_box(frame: &mut Frame, area: Rect, title: &str, (width, lines): (u16, usize), theme: &Theme) -> Rect {
    let area = area.centered(Constraint::Length(width), Constraint::Length((lines + 2).min(area.height.into()) as u16));
    let panel = widgets::panel(title, theme).border_style(theme.accent);
    frame.render_widget(Clear, area);
    frame.render_widget(&panel, area);
    panel.inner(area)
}

impl App {
    pub(super) fn dialog_key(&mut self, mut dialog: Dialog, key: KeyEvent) {
        match (&mut dialog, keys::name(key).as_str()) {
            (Dialog::Form(form), "Esc" | "^C") if form.is_signing_in() => return self.request(Command::Interrupt),
            (_, "Esc" | "^C")
            | (Dialog::Confirm { .. }, "n" | "N")
            | (Dialog::Text { .. }, "q" | "Enter" | "?" | "i") => return,
            (Dialog::Confirm { command, .. }, "y" | "Y") => return self.request(Command::clone(command)),
            (Dialog::Text { offset, .. }, "Down" | "j") => *offset += 1,
            (Dialog::Text { offset, .. }, "Up" | "k") => *offset = offset.saturating_sub(1),
            (Dialog::Text { offset, .. }, "PgDn") => *offset += PAGE,
            (Dialog::Text { offset, .. }, "PgUp") => *offset = offset.saturating_sub(PAGE),
            (Dialog::Form(form), "Enter") => form.submit().into_iter().for_each(|command| self.request(command)),
            (Dialog::Form(form), _) => form.key_input(key),
            _ => {}
        }
        self.dialog = Some(dialog);
    }
}
