//! Lays a page's items out as lines of text, with the cells of a table in columns.

use std::ops::Range;

use ratatui::{
    style::Style,
    text::{Line, Span},
};

use super::Page;
use crate::{
    domain::text::one_line,
    protocol::{Item, ItemKind, TableCell},
    tui::{list, theme::Theme, widgets::Flow},
};

/// Longer lines are hard to read.
const WIDEST_TEXT: u16 = 110;
const NARROWEST_FIELD: usize = 14;
/// A table whose columns would have to be narrower is shown as running text.
const NARROWEST_COLUMN: usize = 8;
const COLUMN_GAP: usize = 2;

/// A piece of an item: its line, its columns and the item's index.
pub type Placed = (usize, Range<usize>, usize);

#[derive(Default)]
pub struct Block {
    pub lines: Vec<Line<'static>>,
    pub placed: Vec<Placed>,
}

impl Block {
    /// Writes `other` from the line `top` on, and from the column `left`.
    fn put(&mut self, other: Self, top: usize, left: usize) {
        self.lines.resize(self.lines.len().max(top + other.lines.len()), Line::default());
        for (line, added) in self.lines[top..].iter_mut().zip(other.lines) {
            line.push_span(" ".repeat(left.saturating_sub(line.width())));
            line.extend(added.spans);
        }
        let shift = |(line, columns, item): Placed| (top + line, left + columns.start..left + columns.end, item);
        self.placed.extend(other.placed.into_iter().map(shift));
    }
}

impl Page {
    pub(super) fn lay_out(&self, theme: &Theme, width: u16) -> Block {
        let mut page = Block::default();
        for run in self.runs(0..self.view.items.len(), |cell| cell.table) {
            let has_gap = run.start > 0 && self.view.items[run.start].breaks > 1;
            let block = self.lay_out_table(run.clone(), theme, width.into());
            let block = block.unwrap_or_else(|| self.lay_out_text(run, theme, width.min(WIDEST_TEXT)));
            page.put(block, page.lines.len() + usize::from(has_gap), 0);
        }
        page
    }

    /// Splits items where `key` changes, or a table begins or ends.
    fn runs<K: PartialEq>(&self, items: Range<usize>, key: impl Fn(TableCell) -> K) -> Vec<Range<usize>> {
        let mut end = items.start;
        let chunks = self.view.items[items].chunk_by(|a, b| a.cell.map(&key) == b.cell.map(&key));
        let range = |chunk: &[Item]| {
            end += chunk.len();
            end - chunk.len()..end
        };
        chunks.map(range).collect()
    }

    fn lay_out_table(&self, items: Range<usize>, theme: &Theme, width: usize) -> Option<Block> {
        let runs = self.runs(items, |cell| (cell.row, cell.left)).into_iter();
        let cells: Vec<_> = runs.map(|run| Some((self.view.items[run.start].cell?, run))).collect::<Option<_>>()?;
        let mut edges: Vec<i32> = cells.iter().map(|(cell, _)| cell.left).collect();
        edges.sort_unstable();
        edges.dedup();
        (edges.len() > 1).then_some(())?;
        let columns_of = |cell: &TableCell| {
            let first = edges.partition_point(|edge| *edge < cell.left);
            first..edges.partition_point(|edge| *edge < cell.right - 2).max(first + 1)
        };
        let span_width = |widths: &[usize]| widths.iter().map(|each| each + COLUMN_GAP).sum::<usize>();
        let mut widths = vec![0; edges.len()];
        let mut by_span: Vec<_> = cells.iter().collect();
        by_span.sort_by_key(|(cell, _)| columns_of(cell).len());
        for (cell, run) in by_span {
            let text = self.lay_out_text(run.clone(), theme, WIDEST_TEXT);
            let (wanted, columns) = (text.lines.iter().map(Line::width).max().unwrap_or(0), columns_of(cell));
            widths[columns.end - 1] += (wanted + COLUMN_GAP).saturating_sub(span_width(&widths[columns.clone()]));
        }
        while span_width(&widths) > width + COLUMN_GAP {
            *widths.iter_mut().max().filter(|widest| **widest > NARROWEST_COLUMN)? -= 1;
        }
        let (mut table, mut top, mut last) = (Block::default(), 0, None::<TableCell>);
        for (cell, run) in cells {
            if last.replace(cell).is_some_and(|last| last.row != cell.row || last.left > cell.left) {
                top = table.lines.len();
            }
            let columns = columns_of(&cell);
            let room = span_width(&widths[columns.clone()]) - COLUMN_GAP;
            table.put(self.lay_out_text(run, theme, room as u16), top, span_width(&widths[..columns.start]));
        }
        Some(table)
    }

    fn lay_out_text(&self, items: Range<usize>, theme: &Theme, width: u16) -> Block {
        let (mut flow, mut placed) = (Flow::new(Span::raw(""), width), Vec::new());
        for at in items.clone() {
            let item = &self.view.items[at];
            match item.breaks {
                _ if at == items.start => {}
                0 => flow.push(if item.text.starts_with(['.', ',', ';', ':', ')']) { "" } else { " " }, Style::new()),
                count => (0..count).for_each(|_| flow.break_line()),
            }
            if let Some(label) = self.hints.as_ref().and_then(|hints| hints.label_of(at)) {
                flow.push(&label.to_uppercase(), theme.hint);
                flow.push("\u{a0}", Style::new());
            }
            let (text, style) = shown(item, theme);
            let is_match = !self.search.is_empty() && list::matches(&self.search, &item.text);
            flow.push_with(&text, if is_match { style.reversed() } else { style }, |line, columns| {
                placed.push((line, columns, at))
            });
        }
        Block { lines: flow.lines, placed }
    }
}

/// Each kind of control has a shape of its own, so that none is known by colour alone.
fn shown(item: &Item, theme: &Theme) -> (String, Style) {
    let Item { text, value, .. } = item;
    let named = |control: String| {
        if text.is_empty() { control } else { format!("{} {control}", text.trim_end_matches(':').to_owned() + ":") }
    };
    let (text, style) = match item.kind {
        ItemKind::Text => (text.clone(), Style::new()),
        ItemKind::Image => (format!("({text})"), theme.muted),
        ItemKind::Frame => (t!("page-frame", text), theme.muted),
        ItemKind::Link => (if text.is_empty() { t!("page-link").into() } else { text.clone() }, theme.link),
        ItemKind::Button => (format!("[{}]", if text.is_empty() { t!("page-button") } else { text }), theme.accent),
        ItemKind::Field | ItemKind::Password => {
            (named(format!("[{:_<NARROWEST_FIELD$}]", one_line(value))), theme.string)
        }
        ItemKind::Choice => (named(format!("[{value} ▾]")), theme.string),
        ItemKind::Checked => (format!("[x] {text}"), theme.string),
        ItemKind::Unchecked => (format!("[\u{a0}] {text}"), theme.string),
    };
    match (item.heading, item.struck) {
        (_, true) => (format!("~{text}~"), style.crossed_out()),
        (true, _) => (text, theme.heading.patch(style)),
        _ => (text, style),
    }
}
