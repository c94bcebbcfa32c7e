//! Small pieces that the panes share. Text from elsewhere is made harmless here.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::{Line, Span},
    widgets::{Block, BorderType, Cell, Padding, Paragraph},
};
use ratatui_textarea::{TextArea, WrapMode};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{commands::Action, highlight, theme::Theme};
use crate::domain::{
    Fact,
    text::{one_line, plain, shorten},
};

pub const PAGE: usize = 8;
const LABEL_WIDTH: usize = 11;
/// From here on, a list and its detail stand side by side.
pub const WIDE: u16 = 130;

/// Styled text that is being wrapped to a width.
pub struct Flow {
    pub lines: Vec<Line<'static>>,
    pub column: usize,
    /// Of the lines after the first.
    pub indent: usize,
    width: usize,
}

impl Flow {
    pub fn new(lead: Span<'static>, width: u16) -> Self {
        let indent = lead.width();
        Self { lines: vec![lead.into()], column: indent, indent, width: usize::from(width).max(indent + 8) }
    }

    pub fn break_line(&mut self) {
        self.lines.push(" ".repeat(self.indent).into());
        self.column = self.indent;
    }

    /// Calls `placed` with the line and the columns of each piece.
    pub fn push_with(&mut self, text: &str, style: Style, mut placed: impl FnMut(usize, std::ops::Range<usize>)) {
        for word in words(&plain(text)) {
            let (mut rest, ends_line) = word.strip_suffix('\n').map_or((word, false), |word| (word, true));
            let needed = rest.trim_end().width();
            if self.column + needed > self.width && needed <= self.width - self.indent && needed > 0 {
                self.break_line();
            }
            while !rest.is_empty() {
                let mut column = self.column;
                let overflows = |c: char| {
                    column += c.width().unwrap_or(0);
                    column > self.width && c != ' '
                };
                let (piece, later) = rest.split_at(rest.find(overflows).unwrap_or(rest.len()));
                placed(self.lines.len() - 1, self.column..self.column + piece.width());
                self.column += piece.width();
                self.append(piece, style);
                rest = later;
                if !rest.is_empty() {
                    self.break_line();
                }
            }
            if ends_line {
                self.break_line();
            }
        }
    }

    pub fn push(&mut self, text: &str, style: Style) {
        self.push_with(text, style, |_, _| {});
    }

    fn append(&mut self, piece: &str, style: Style) {
        let Some(line) = self.lines.last_mut() else { return };
        match line.spans.last_mut().filter(|span| span.style == style) {
            Some(span) => span.content.to_mut().push_str(piece),
            None => line.push_span(Span::styled(piece.to_owned(), style)),
        }
    }
}

/// The pieces between which a line may break. Chinese has no spaces, and breaks anywhere but at the wrong side of a sign.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let may_break = |before: char, after: char| {
        let is_wide = before.width() == Some(2) && before.is_alphabetic()
            || "，。、；：！？）”".contains(before) && after.width() == Some(2);
        [' ', '\n'].contains(&before) || is_wide && !" \n，。、；：！？）”…,.;:!?)".contains(after)
    };
    let mut rest = text;
    std::iter::from_fn(move || {
        let mut pairs = rest.chars().zip(rest.char_indices().skip(1));
        let end = pairs.find(|(before, (_, after))| may_break(*before, *after)).map_or(rest.len(), |(_, (at, _))| at);
        let word;
        (word, rest) = rest.split_at(end);
        Some(word).filter(|word| !word.is_empty())
    })
}

/// Like `{:<width$}`, but by columns and not by characters.
pub fn padded(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// Text wrapped to a width, behind a lead-in that its further lines are indented under.
pub fn wrapped(lead: Span<'static>, text: &str, style: Style, width: u16) -> Vec<Line<'static>> {
    let mut flow = Flow::new(lead, width);
    flow.push(text, style);
    flow.lines
}

pub fn paragraph(text: &str, width: u16) -> Vec<Line<'static>> {
    wrapped(Span::raw(""), text, Style::new(), width)
}

pub fn facts(rows: &[Fact], theme: &Theme, width: u16) -> Vec<Line<'static>> {
    let warnings = [msg!("fact-trial"), msg!("fact-model-asks"), msg!("fact-repair"), msg!("fact-flagged")];
    let row = |(label, value): &Fact| {
        let style = match *label {
            msg!("fact-trial-ok") => theme.good,
            label if [msg!("fact-trial-failed"), msg!("fact-error")].contains(&label) => theme.bad,
            label if warnings.contains(&label) => theme.warning,
            _ => Style::new(),
        };
        wrapped(Span::styled(padded(label.text(), LABEL_WIDTH), theme.heading), value, style, width)
    };
    rows.iter().flat_map(row).collect()
}

/// Highlighted, with its lines numbered.
pub fn script(source: &str, theme: &Theme, width: u16) -> Vec<Line<'static>> {
    let line = |(pieces, number): (Vec<(&str, Style)>, usize)| {
        let mut flow = Flow::new(Span::styled(format!("{number:>3} │ "), theme.border), width);
        pieces.into_iter().for_each(|(text, style)| flow.push(text, style));
        flow.lines
    };
    highlight::lines(source.trim_end(), theme).into_iter().zip(1..).flat_map(line).collect()
}

pub fn diff(unified: &str, theme: &Theme, width: u16) -> Vec<Line<'static>> {
    let line = |text: &str| {
        let (mark, rest) = text.split_at_checked(1).unwrap_or((" ", text));
        let style =
            [("+", theme.good), ("-", theme.bad), ("@", theme.muted)].into_iter().find(|(sign, _)| *sign == mark);
        let style = style.map(|(_, style)| style).unwrap_or_default();
        wrapped(Span::styled(plain(mark), style), rest, style, width)
    };
    unified.lines().flat_map(line).collect()
}

pub fn cell(text: &str, style: Style) -> Cell<'static> {
    Cell::from(one_line(&shorten(text, 300))).style(style)
}

pub fn panel(title: &str, theme: &Theme) -> Block<'static> {
    let title = Span::styled(format!(" {} ", one_line(title)), theme.heading.not_dim());
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(theme.border)
        .padding(Padding::horizontal(1))
        .title(title)
}

/// Draws a panel, and gives its inside.
pub fn framed(frame: &mut Frame, area: Rect, panel: &Block) -> Rect {
    frame.render_widget(panel, area);
    panel.inner(area)
}

/// The areas of a list of so many rows, and of its detail.
pub fn list_and_detail(area: Rect, rows: usize) -> [Rect; 2] {
    if area.width >= WIDE {
        return Layout::horizontal([Constraint::Percentage(52), Constraint::Fill(1)]).spacing(1).areas(area);
    }
    let height = (rows + 1).min(usize::from(area.height) * 2 / 5);
    Layout::vertical([Constraint::Length(height as u16), Constraint::Fill(1)]).areas(area)
}

/// What an empty pane says.
pub fn vacant(frame: &mut Frame, area: Rect, text: &str) {
    frame.render_widget(
        Paragraph::new(wrapped(Span::raw("  "), &format!("\n{text}"), Style::new(), area.width - 2)),
        area,
    );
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
        *first = Line::styled(t!("frame-lines-above", count = *offset + 1), theme.muted);
    }
    if let Some(last) = shown.last_mut().filter(|_| below > 0) {
        *last = Line::styled(t!("frame-lines-below", count = below + 1), theme.muted);
    }
    frame.render_widget(Paragraph::new(shown), area);
}

/// Moves an offset, if that is what the action does. Drawing clamps it.
pub fn scroll(offset: &mut usize, action: Action, page: usize) {
    *offset = match action {
        Action::Up => offset.saturating_sub(1),
        Action::Down => offset.saturating_add(1),
        Action::PageUp => offset.saturating_sub(page),
        Action::PageDown => offset.saturating_add(page),
        Action::Top => 0,
        Action::Bottom => usize::MAX,
        _ => *offset,
    };
}

pub fn sparkline(values: &[f64]) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let [low, high] = bounds(values.iter().copied());
    let bar =
        |value: &f64| BARS[if high > low { ((value - low) / (high - low) * 7.0).round() as usize } else { 3 }.min(7)];
    if values.len() < 2 { String::new() } else { values.iter().map(bar).collect() }
}

pub fn bounds(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| [low.min(value), high.max(value)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_wrap_by_their_width() {
        let lines = wrapped(Span::raw("> "), "東京の天気は晴れ 🌞🌞🌞 and\ta-very-long-word", Style::new(), 11);
        let lines: Vec<String> = lines.iter().map(|line| line.to_string().trim_end().into()).collect();
        assert_eq!(lines, ["> 東京の天", "  気は晴れ", "  🌞🌞🌞", "  and  a-ve", "  ry-long-w", "  ord"]);
    }
}
