//! Small pieces that the panes share. Text from elsewhere is made harmless here.

use ratatui::{
    Frame,
    layout::Rect,
    style::Style,
    text::{Line, Span},
    widgets::{Block, BorderType, Cell, Padding, Paragraph, TableState},
};
use ratatui_textarea::{TextArea, WrapMode};
use unicode_width::UnicodeWidthStr;

use super::{keys::Action, theme::Theme};
use crate::domain::text::{one_line, plain};

pub const PAGE: usize = 8;
const LABEL_WIDTH: usize = 11;

/// Text wrapped to a width, behind a lead-in that its further lines are indented under.
pub fn wrapped(lead: Span<'static>, text: &str, style: Style, width: u16) -> Vec<Line<'static>> {
    let (indent, text) = (lead.content.width(), plain(text));
    let options = textwrap::Options::new(usize::from(width).saturating_sub(indent).max(8))
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let leads = std::iter::once(lead).chain(std::iter::repeat(Span::raw(" ".repeat(indent))));
    leads
        .zip(textwrap::wrap(&text, options))
        .map(|(lead, part)| Line::from(vec![lead, Span::styled(part.into_owned(), style)]))
        .collect()
}

pub fn facts(rows: &[(&str, String)], theme: &Theme, width: u16) -> Vec<Line<'static>> {
    let row = |(label, value): &(&str, String)| {
        let style = match *label {
            "Trial" if value.starts_with("ok") => theme.good,
            "Trial" if value.starts_with("failed") => theme.bad,
            "Trial" | "Model asks" => theme.warning,
            _ => Style::new(),
        };
        wrapped(Span::styled(format!("{label:<LABEL_WIDTH$}"), theme.heading), value, style, width)
    };
    rows.iter().flat_map(row).collect()
}

pub fn script(source: &str, theme: &Theme, width: u16) -> Vec<Line<'static>> {
    let line =
        |(text, number)| wrapped(Span::styled(format!("{number:>3} │ "), theme.muted), text, Style::new(), width);
    source.lines().zip(1..).flat_map(line).collect()
}

pub fn cell(text: &str, style: Style) -> Cell<'static> {
    Cell::from(one_line(&crate::domain::text::shorten(text, 300))).style(style)
}

pub fn panel(title: &str, theme: &Theme) -> Block<'static> {
    let title = Span::styled(format!(" {} ", one_line(title)), theme.heading.not_dim());
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(theme.muted)
        .padding(Padding::horizontal(1))
        .title(title)
}

pub fn editor(text: &str, wraps: bool) -> TextArea<'static> {
    let mut editor = TextArea::default();
    editor.set_cursor_line_style(Style::new());
    if wraps {
        editor.set_wrap_mode(WrapMode::WordOrGlyph);
    }
    editor.insert_str(plain(text));
    editor
}

/// Draws the part of `lines` that starts at `offset`, which is clamped, and says what lies beyond it.
pub fn scrolled(frame: &mut Frame, area: Rect, lines: Vec<Line<'static>>, offset: &mut usize, theme: &Theme) {
    let height = usize::from(area.height);
    *offset = (*offset).min(lines.len().saturating_sub(height));
    let below = lines.len().saturating_sub(*offset + height);
    let mut shown: Vec<_> = lines.into_iter().skip(*offset).take(height).collect();
    if let Some(first) = shown.first_mut().filter(|_| *offset > 0) {
        *first = Line::styled(format!("↑ {} more lines (PgUp)", *offset + 1), theme.muted);
    }
    if let Some(last) = shown.last_mut().filter(|_| below > 0) {
        *last = Line::styled(format!("↓ {} more lines (PgDn)", below + 1), theme.muted);
    }
    frame.render_widget(Paragraph::new(shown), area);
}

/// Like [`scrolled`], for text that grows at the end. `back` counts lines from there.
pub fn tail(frame: &mut Frame, area: Rect, lines: Vec<Line<'static>>, back: &mut usize, theme: &Theme) {
    let most = lines.len().saturating_sub(area.height.into());
    *back = (*back).min(most);
    scrolled(frame, area, lines, &mut (most - *back), theme);
}

/// Moves a table's selection, if that is what the action does.
pub fn move_selection(state: &mut TableState, action: Action, count: usize) {
    let (at, last) = (state.selected().unwrap_or(0), count.saturating_sub(1));
    state.select(Some(match action {
        Action::Up => at.saturating_sub(1),
        Action::Down => (at + 1).min(last),
        Action::Top => 0,
        Action::Bottom => last,
        _ => at.min(last),
    }));
}
