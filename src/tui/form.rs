//! A form: a few one-line fields or one longer text, checked as they are typed.

use crossterm::event::KeyEvent;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::Span,
    widgets::Paragraph,
};
use ratatui_textarea::TextArea;

use super::{
    commands::Entry,
    dialog::{Submit, open_box},
    keys,
    theme::Theme,
    widgets::{self, wrapped},
};
use crate::{domain::Fault, language::Message, protocol::Command};

type Build = Box<dyn Fn(&[String]) -> Result<Submit, Fault>>;
type Advise = Box<dyn Fn(&[String]) -> Option<String>>;

pub struct Form {
    title: String,
    advice: String,
    /// Advice that follows what is typed.
    live_advice: Option<Advise>,
    fields: Vec<(String, TextArea<'static>)>,
    at: usize,
    /// More than one only where the text may have line breaks.
    field_height: u16,
    build: Build,
    error: Option<String>,
    is_at_the_bottom: bool,
    sent: Option<Box<Command>>,
    pub on_cancel: Option<Box<Command>>,
}

pub fn edit_line(editor: &mut TextArea, key: KeyEvent) {
    match keys::name(key).as_str() {
        "^U" => _ = editor.clear(),
        "^J" | "^M" | "Enter" | "Tab" => {}
        _ => _ = editor.input(key),
    }
}

impl Form {
    pub fn new<S: Into<Submit>>(
        title: &str,
        advice: &str,
        fields: &[(&str, &str)],
        build: impl Fn(&[String]) -> Result<S, Fault> + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            advice: advice.into(),
            live_advice: None,
            fields: fields.iter().map(|(label, value)| ((*label).into(), widgets::editor(value, false))).collect(),
            at: 0,
            field_height: 1,
            build: Box::new(move |values| build(values).map(Into::into)),
            error: None,
            is_at_the_bottom: false,
            sent: None,
            on_cancel: None,
        }
    }

    pub fn argument(entry: &'static Entry) -> Self {
        let mut title = entry.help().to_owned();
        if let Some(first) = title.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        Self::new(&title, "", &[(entry.argument.map_or("", Message::text), "")], |values| {
            Ok(Submit::Perform(entry.action, values[0].trim().into()))
        })
    }

    pub fn hiding_last(self) -> Self {
        let count = self.fields.len();
        self.hiding(|field| field + 1 == count)
    }

    pub fn hiding(mut self, is_secret: impl Fn(usize) -> bool) -> Self {
        let secret = self.fields.iter_mut().enumerate().filter(|(field, _)| is_secret(*field));
        secret.for_each(|(_, (_, editor))| editor.set_mask_char('•'));
        self
    }

    pub fn starting_at(self, at: usize) -> Self {
        Self { at, ..self }
    }

    pub fn taking_lines(self) -> Self {
        Self { field_height: 6, ..self }
    }

    pub fn advising(self, advise: impl Fn(&[String]) -> Option<String> + 'static) -> Self {
        Self { live_advice: Some(Box::new(advise)), ..self }
    }

    pub fn has_one_field(&self) -> bool {
        self.fields.len() == 1
    }

    fn values(&self) -> Vec<String> {
        self.fields.iter().map(|(_, editor)| editor.lines().join("\n")).collect()
    }

    pub fn key_input(&mut self, key: KeyEvent) {
        let count = self.fields.len();
        match keys::name(key).as_str() {
            "^J" if self.field_height > 1 => self.fields[self.at].1.insert_newline(),
            "Up" | "Down" if self.field_height > 1 => _ = self.fields[self.at].1.input(key),
            "Tab" | "Down" => self.at = (self.at + 1) % count,
            "Shift+Tab" | "Up" => self.at = (self.at + count - 1) % count,
            _ => {
                edit_line(&mut self.fields[self.at].1, key);
                self.validate();
            }
        }
    }

    pub fn paste(&mut self, pasted: &str) {
        let is_dropped = |c: char| c.is_control() && (c != '\n' || self.field_height == 1);
        let text = pasted.replace("\r\n", "\n").replace('\r', "\n").replace(is_dropped, "");
        self.fields[self.at].1.insert_str(text);
        self.validate();
    }

    /// A field that has not been reached yet is no mistake.
    fn validate(&mut self) {
        let values = self.values();
        let is_unfinished = values.len() <= 5 && values[self.at..].iter().any(String::is_empty);
        self.error = (self.build)(&values).err().filter(|_| !is_unfinished).map(|fault| fault.message);
    }

    pub fn submit(&mut self) -> Option<Submit> {
        let submit = (self.build)(&self.values())
            .inspect_err(|fault| self.refuse(fault))
            .ok()
            .filter(|_| self.sent.is_none())?;
        self.sent = if let Submit::Send(commands) = &submit { commands.last().cloned().map(Box::new) } else { None };
        self.error = None;
        Some(submit)
    }

    pub fn is_sent(&self) -> bool {
        self.sent.is_some()
    }

    pub fn awaits(&self, command: &Command) -> bool {
        self.sent.as_deref() == Some(command)
    }

    pub fn refuse(&mut self, fault: &Fault) {
        (self.sent, self.error) = (None, Some(fault.message.clone()));
    }

    /// For a form about the page behind it.
    pub fn at_the_bottom(self) -> Self {
        Self { is_at_the_bottom: true, ..self }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, width: u16, theme: &Theme) {
        let advice =
            self.live_advice.as_ref().and_then(|advise| advise(&self.values())).unwrap_or_else(|| self.advice.clone());
        let (mark, text, style) =
            self.error.as_ref().map_or(("", &advice, theme.muted), |error| ("✗ ", error, theme.bad));
        let mut note = wrapped(Span::styled(mark, style), text, style, width - 4);
        // Its room is kept, so that the fields stay where they are while the note changes.
        note.resize(note.len().max(2), ratatui::text::Line::default());
        let height = if self.is_at_the_bottom { note.len() as u16 + 3 } else { area.height };
        let [_, area] = Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(area);
        let inside = open_box(
            frame,
            area,
            &self.title,
            (width, note.len() + self.fields.len() * usize::from(self.field_height)),
            theme,
        );
        let [above, below] =
            Layout::vertical([Constraint::Min(1), Constraint::Length(note.len() as u16)]).areas(inside);
        frame.render_widget(Paragraph::new(note), below);
        let label_width =
            self.fields.iter().map(|(label, _)| Span::raw(label).width()).max().unwrap_or(0).min(30) as u16 + 4;
        let hidden = (self.at + 1).saturating_sub(above.height.into());
        for ((at, (label, editor)), row) in self.fields.iter_mut().enumerate().skip(hidden).zip(above.rows()) {
            let row = Rect { height: self.field_height, ..row }.intersection(above);
            let [left, right] = Layout::horizontal([Constraint::Length(label_width), Constraint::Fill(1)]).areas(row);
            let (pointer, style, cursor) = if at == self.at {
                (">", theme.accent, Style::new().reversed())
            } else {
                (" ", Style::new(), Style::new())
            };
            editor.set_cursor_style(cursor);
            frame.render_widget(Span::styled(format!("{pointer} {label}"), style), left);
            frame.render_widget(&*editor, right);
        }
    }
}
