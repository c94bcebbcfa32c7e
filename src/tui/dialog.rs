//! What lies over a pane and takes its keys: a question, a menu, a form, or something to read.

use crossterm::event::KeyEvent;
use jiff::Timestamp;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::{Line, Span},
    widgets::{Clear, Paragraph, Row},
};
use ratatui_textarea::TextArea;
use unicode_width::UnicodeWidthStr;

use super::{
    app::App,
    approval::Approval,
    changes::ChangesViewer,
    commands::{Action, Entry},
    form::{self, Form},
    keys,
    list::{self, Cursor},
    markdown,
    picture::Picture,
    theme::Theme,
    widgets::{self, PAGE, cell},
};
use crate::{
    domain::{Fact, Fault, QuestionId},
    protocol::{Brief, Command},
};

const WIDEST: u16 = 100;

/// What a dialog ends in.
#[derive(Clone)]
pub enum Submit {
    Send(Vec<Command>),
    Perform(Action, String),
    Invoke(&'static Entry),
    /// A request, to be worked on in the chat.
    Propose(Box<Brief>),
    /// A command whose reply belongs in the chat.
    Work(Box<Command>),
    /// Something to read, with its title.
    Show(String, Vec<Passage>),
}

impl From<Command> for Submit {
    fn from(command: Command) -> Self {
        Self::Send(vec![command])
    }
}

#[derive(Clone)]
pub enum Passage {
    Text(String),
    Facts(Vec<Fact>),
    Script(String),
    Diff(String),
    Table(Vec<Vec<String>>),
}

impl Passage {
    /// With a blank line between them.
    pub fn lines(passages: &[Self], theme: &Theme, width: u16) -> Vec<Line<'static>> {
        let lines = |passage: &Self| match passage {
            Self::Text(text) => widgets::paragraph(text, width),
            Self::Facts(facts) => widgets::facts(facts, theme, width),
            Self::Script(source) => widgets::script(source, theme, width),
            Self::Diff(diff) => widgets::diff(diff, theme, width),
            Self::Table(rows) => markdown::table(rows, theme, width),
        };
        passages.iter().map(lines).filter(|lines| !lines.is_empty()).collect::<Vec<_>>().join(&Line::default())
    }
}

pub struct Choice {
    /// Its name, what it is, and a short aside.
    cells: [String; 3],
    pub preview: Vec<Passage>,
    submit: Submit,
}

impl Choice {
    pub fn new(cells: [&str; 3], submit: Submit) -> Self {
        Self { cells: cells.map(str::to_owned), preview: Vec::new(), submit }
    }

    pub fn showing(self, preview: Passage) -> Self {
        Self { preview: vec![preview], ..self }
    }
}

pub struct Menu {
    title: String,
    choices: Vec<Choice>,
    query: TextArea<'static>,
    cursor: Cursor,
    offset: usize,
}

impl Menu {
    /// Takes the choices of a later making of the same menu.
    pub fn renew(&mut self, fresh: Self) {
        if fresh.title == self.title {
            self.choices = fresh.choices;
        }
    }

    /// Those whose name fits come first, and an exact one before all.
    fn shown(&self) -> Vec<&Choice> {
        let query = self.query.lines().concat();
        let name = query.split_whitespace().next().unwrap_or_default();
        let fits = |choice: &&Choice| list::matches(&query, &choice.cells.join(" ")) || choice.cells[0] == name;
        let mut shown: Vec<_> = self.choices.iter().filter(fits).collect();
        shown.sort_by_key(|choice| (choice.cells[0] != name, !choice.cells[0].starts_with(name)));
        shown
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, width: u16, theme: &Theme) {
        let has_preview = self.choices.iter().any(|choice| !choice.preview.is_empty());
        let rows = self.choices.len().clamp(1, if has_preview { 5 } else { 16 });
        let inside = open_box(frame, area, &self.title, (width, if has_preview { 30 } else { rows + 1 }), theme);
        let parts = [Constraint::Length(1), Constraint::Length(rows as u16), Constraint::Fill(1)];
        let [top, middle, bottom] = Layout::vertical(parts).areas(inside);
        frame.render_widget(Span::styled(":", theme.accent), top);
        frame.render_widget(&self.query, Rect { x: top.x + 2, width: top.width - 2, ..top });
        let (mut cursor, shown) = (self.cursor, self.shown());
        let widest = |column: usize| {
            self.choices.iter().map(|choice| Line::from(choice.cells[column].as_str()).width()).max().unwrap_or(0)
                as u16
        };
        let columns = [
            ("", Constraint::Length(widest(0).min(width / 2) + 1)),
            ("", Constraint::Fill(1)),
            ("", Constraint::Length(widest(2))),
        ];
        let row = |at: usize| {
            Row::new(
                shown[at]
                    .cells
                    .iter()
                    .zip([Style::new(), theme.muted, theme.accent])
                    .map(|(text, style)| cell(text, style)),
            )
        };
        cursor.draw(frame, middle, theme, &columns, shown.len(), row);
        if shown.is_empty() {
            frame.render_widget(Paragraph::new(t!("dialog-nothing-fits")).style(theme.muted), middle);
        }
        let preview =
            shown.get(cursor.at).map(|choice| Passage::lines(&choice.preview, theme, bottom.width)).unwrap_or_default();
        widgets::scrolled(frame, bottom, [vec![Line::default()], preview].concat(), &mut self.offset, theme);
        self.cursor = cursor;
    }
}

pub enum Dialog {
    /// With something to submit, it is a question.
    Text {
        title: String,
        passages: Vec<Passage>,
        offset: usize,
        submit: Option<Submit>,
    },
    Menu(Box<Menu>),
    Form(Form),
    Approval(Box<Approval>),
    Changes(Box<ChangesViewer>),
}

impl Dialog {
    /// `about` is what the user should read first.
    pub fn confirm(question: &str, mut about: Vec<Passage>, submit: Submit) -> Self {
        about.insert(0, Passage::Text(question.into()));
        Self::Text { title: t!("dialog-are-you-sure").into(), passages: about, offset: 0, submit: Some(submit) }
    }

    pub fn text(title: &str, passages: Vec<Passage>) -> Self {
        Self::Text { title: title.into(), passages, offset: 0, submit: None }
    }

    pub fn menu(title: &str, choices: Vec<Choice>) -> Self {
        Self::Menu(Box::new(Menu {
            title: title.into(),
            choices,
            query: widgets::editor("", false),
            cursor: Cursor::default(),
            offset: 0,
        }))
    }

    /// It closes when another client has answered that.
    pub fn question(&self) -> Option<QuestionId> {
        if let Self::Approval(approval) = self { Some(approval.question()) } else { None }
    }

    pub fn hints(&self) -> Vec<(&'static str, &'static str)> {
        match self {
            Self::Text { submit: Some(_), .. } => {
                vec![("y", t!("hint-yes")), ("n", t!("hint-no")), ("j/k", t!("hint-scroll"))]
            }
            Self::Text { .. } => vec![("Esc", t!("hint-close")), ("j/k", t!("hint-scroll"))],
            Self::Changes(viewer) => viewer.hints(),
            Self::Approval(_) => {
                vec![("Enter", t!("hint-answer")), ("Up/Down", t!("hint-scroll")), ("Esc", t!("hint-later"))]
            }
            Self::Menu(_) => vec![
                ("Enter", t!("hint-choose")),
                ("Up/Down", t!("hint-move")),
                (t!("hint-letters"), t!("hint-filter")),
                ("Esc", t!("hint-cancel")),
            ],
            Self::Form(form) if form.has_one_field() => {
                vec![("Enter", t!("hint-ok")), ("^U", t!("hint-clear")), ("Esc", t!("hint-cancel"))]
            }
            Self::Form(_) => vec![
                ("Enter", t!("hint-save")),
                ("Tab", t!("hint-next-field")),
                ("^U", t!("hint-clear")),
                ("Esc", t!("hint-cancel")),
            ],
        }
    }

    pub fn paste(&mut self, text: &str) {
        match self {
            Self::Form(form) => form.paste(text),
            Self::Menu(menu) => _ = menu.query.insert_str(text.replace(char::is_control, "")),
            Self::Approval(approval) => _ = approval.answer.insert_str(text.replace(char::is_control, " ")),
            Self::Text { .. } | Self::Changes(_) => {}
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, theme: &Theme, picture: &mut Picture, now: Timestamp) {
        let width = area.width.min(WIDEST);
        match self {
            Self::Changes(viewer) => viewer.draw(frame, area, theme, picture, now),
            Self::Text { title, passages, offset, .. } => {
                let lines = Passage::lines(passages, theme, width - 4);
                let inside = open_box(frame, area, title, (width, lines.len()), theme);
                widgets::scrolled(frame, inside, lines, offset, theme);
            }
            Self::Approval(approval) => approval.draw(frame, area, width, theme),
            Self::Menu(menu) => menu.draw(frame, area, width, theme),
            Self::Form(form) => form.draw(frame, area, width, theme),
        }
    }
}

/// Draws a centred box with room for some lines, and gives its inside.
pub fn open_box(frame: &mut Frame, area: Rect, title: &str, (width, lines): (u16, usize), theme: &Theme) -> Rect {
    let area = area.centered(Constraint::Length(width), Constraint::Length((lines + 2).min(area.height.into()) as u16));
    frame.render_widget(Clear, area);
    // A wide character just left of the box would cover its border.
    for y in area.top()..area.bottom() {
        let beside = area.x.checked_sub(1).and_then(|x| frame.buffer_mut().cell_mut((x, y)));
        if let Some(cell) = beside.filter(|cell| cell.symbol().width() > 1) {
            cell.set_symbol(" ");
        }
    }
    widgets::framed(frame, area, &widgets::panel(title, theme).border_style(theme.accent))
}

fn motion(key: &str) -> Option<Action> {
    let motions = [("Up", Action::Up), ("Down", Action::Down), ("PgUp", Action::PageUp), ("PgDn", Action::PageDown)];
    let letters = [("k", Action::Up), ("j", Action::Down), ("g", Action::Top), ("G", Action::Bottom)];
    motions.into_iter().chain(letters).find(|(name, _)| *name == key).map(|(_, action)| action)
}

impl App {
    /// `argument` is what was typed after a command's name.
    fn submit(&mut self, submit: Submit, argument: &str) -> Result<(), Fault> {
        match submit {
            Submit::Send(commands) => commands.into_iter().for_each(|command| self.request(command)),
            Submit::Perform(action, argument) => self.perform(action, &argument)?,
            Submit::Invoke(entry) => self.invoke(entry, argument),
            Submit::Propose(brief) => self.propose(*brief)?,
            Submit::Work(command) => self.work(None, *command)?,
            Submit::Show(title, passages) => self.dialog = Some(Dialog::text(&title, passages)),
        }
        Ok(())
    }

    pub(super) fn dialog_key(&mut self, mut dialog: Dialog, key: KeyEvent) {
        let name = keys::name(key);
        let mut chosen = None;
        match (&mut dialog, name.as_str()) {
            (Dialog::Form(form), "Esc" | "^C") => {
                return form.on_cancel.take().into_iter().for_each(|command| self.request(*command));
            }
            (_, "Esc" | "^C")
            | (Dialog::Text { .. }, "n" | "N" | "q")
            | (Dialog::Changes(_), "q")
            | (Dialog::Text { submit: None, .. }, "Enter" | "?") => return,
            (Dialog::Changes(viewer), key) => self.changes_key(viewer, key),
            (Dialog::Text { submit, .. }, "y" | "Y") => chosen = submit.take().map(|submit| (submit, String::new())),
            (Dialog::Text { offset, .. }, key) => {
                motion(key).into_iter().for_each(|action| widgets::scroll(offset, action, PAGE))
            }
            (Dialog::Approval(approval), key @ ("Up" | "Down" | "PgUp" | "PgDn")) => {
                motion(key).into_iter().for_each(|action| widgets::scroll(&mut approval.offset, action, PAGE))
            }
            (Dialog::Approval(approval), "Enter") => {
                chosen = approval.submit().map(|answer| (answer.into(), String::new()))
            }
            (Dialog::Approval(approval), _) => form::edit_line(&mut approval.answer, key),
            (Dialog::Menu(menu), "Enter") => {
                let query = menu.query.lines().concat();
                let argument =
                    |choice: &Choice| query.strip_prefix(&format!("{} ", choice.cells[0])).unwrap_or_default().into();
                chosen = menu.shown().get(menu.cursor.at).map(|choice| (choice.submit.clone(), argument(choice)));
            }
            (Dialog::Menu(menu), key @ ("PgUp" | "PgDn")) => {
                motion(key).into_iter().for_each(|action| widgets::scroll(&mut menu.offset, action, PAGE))
            }
            (Dialog::Menu(menu), key @ ("Up" | "Down" | "Tab" | "Shift+Tab" | "^N" | "^P")) => {
                let count = menu.shown().len();
                menu.cursor
                    .step(if ["Up", "Shift+Tab", "^P"].contains(&key) { Action::Up } else { Action::Down }, count);
                menu.offset = 0;
            }
            (Dialog::Menu(menu), _) => {
                form::edit_line(&mut menu.query, key);
                menu.cursor.at = 0;
            }
            (Dialog::Form(form), "Enter") => {
                // A form stays open until what it asks for has succeeded, so that nothing typed is lost.
                match form.submit().map(|submit| self.submit(submit, "")) {
                    Some(Ok(())) if !form.is_sent() => return,
                    Some(Err(fault)) => form.refuse(&fault),
                    _ => {}
                }
            }
            (Dialog::Form(form), _) => form.key_input(key),
        }
        match chosen {
            Some((submit, argument)) => self.submit(submit, &argument).unwrap_or_else(|fault| self.complain(&fault)),
            None => self.dialog = Some(dialog),
        }
    }
}
