//! A list that draws only the rows in view, however many it has.

use ratatui::{
    Frame,
    layout::{Constraint, Rect},
    widgets::{HighlightSpacing, Row, Table, TableState},
};
use unicode_width::UnicodeWidthStr;

use super::{commands::Action, theme::Theme};

#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub at: usize,
    top: usize,
    height: usize,
}

impl Cursor {
    /// Moves, if that is what the action does.
    pub fn step(&mut self, action: Action, count: usize) {
        let at = match action {
            Action::Up => self.at.saturating_sub(1),
            Action::Down => self.at + 1,
            Action::PageUp => self.at.saturating_sub(self.height.max(1)),
            Action::PageDown => self.at + self.height.max(1),
            Action::Top => 0,
            Action::Bottom => count,
            _ => self.at,
        };
        self.at = at.min(count.saturating_sub(1));
    }

    /// `columns` are titles with their widths; with no titles there is no header.
    pub fn draw<'a>(
        &mut self,
        frame: &mut Frame,
        area: Rect,
        theme: &Theme,
        columns: &[(&str, Constraint)],
        count: usize,
        row: impl FnMut(usize) -> Row<'a>,
    ) {
        let has_header = columns.iter().any(|(title, _)| !title.is_empty());
        self.height = usize::from(area.height).saturating_sub(has_header.into()).max(1);
        self.at = self.at.min(count.saturating_sub(1));
        self.top =
            self.top.clamp((self.at + 1).saturating_sub(self.height), self.at).min(count.saturating_sub(self.height));
        let mut table =
            Table::new((self.top..count.min(self.top + self.height)).map(row), columns.iter().map(|(_, width)| *width));
        if has_header {
            table = table.header(Row::new(columns.iter().map(|(title, _)| (*title).to_owned())).style(theme.muted));
        }
        let table = table
            .row_highlight_style(theme.selected)
            .highlight_symbol("> ")
            .highlight_spacing(HighlightSpacing::Always);
        frame.render_stateful_widget(table, area, &mut TableState::new().with_selected(self.at - self.top));
        // Text that reaches the edge has been cut there.
        let ends_in_text = matches!(columns.last(), Some((_, Constraint::Fill(_))));
        for row in area.rows().filter(|_| ends_in_text) {
            let buffer = frame.buffer_mut();
            let is_wide_at = |back| {
                buffer.cell((row.right().saturating_sub(back), row.y)).is_some_and(|cell| cell.symbol().width() > 1)
            };
            // A wide character that does not fit leaves the last cell empty.
            let (is_wide, follows_wide) = (is_wide_at(2), is_wide_at(3));
            let last = buffer.cell_mut((row.right() - 1 - u16::from(is_wide), row.y));
            if let Some(last) = last.filter(|last| last.symbol() != " " || follows_wide) {
                last.set_symbol("…");
            }
        }
    }
}

/// Whether each word of a filter is somewhere in the text, in any case.
pub fn matches(filter: &str, text: &str) -> bool {
    let text = text.to_lowercase();
    filter.split_whitespace().all(|word| text.contains(&word.to_lowercase()))
}
