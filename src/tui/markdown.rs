//! Markdown as lines of a terminal. A link's address is always shown, so that its words cannot hide where it leads.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::{
    style::Style,
    text::{Line, Span},
};
use unicode_width::UnicodeWidthStr;

use super::{
    theme::Theme,
    widgets::{self, Flow},
};

struct Writer<'a> {
    theme: &'a Theme,
    width: u16,
    lines: Vec<Line<'static>>,
    /// The text of the block or the cell that is open.
    pieces: Vec<(String, Style)>,
    styles: Vec<Style>,
    /// The next number of each list that is open, or none for bullets.
    lists: Vec<Option<u64>>,
    marker: Option<String>,
    quotes: usize,
    link: String,
    language: String,
    rows: Vec<Vec<String>>,
}

pub fn lines(markdown: &str, theme: &Theme, width: u16) -> Vec<Line<'static>> {
    let mut writer = Writer {
        theme,
        width,
        lines: Vec::new(),
        pieces: Vec::new(),
        styles: Vec::new(),
        lists: Vec::new(),
        marker: None,
        quotes: 0,
        link: String::new(),
        language: String::new(),
        rows: Vec::new(),
    };
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(tag) => writer.open(tag),
            Event::End(tag) => writer.close(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => writer.write(&text, Style::new()),
            Event::Code(code) => writer.write(&code, theme.string),
            Event::SoftBreak => writer.write(" ", Style::new()),
            Event::HardBreak => writer.write("\n", Style::new()),
            Event::Rule => writer.lines.extend([Line::styled("─".repeat(width.into()), theme.border), Line::default()]),
            _ => {}
        }
    }
    writer.flush();
    writer.lines.pop_if(|line| line.width() == 0);
    writer.lines
}

impl Writer<'_> {
    fn write(&mut self, text: &str, own: Style) {
        self.pieces
            .push((text.into(), self.styles.iter().fold(Style::new(), |all, style| all.patch(*style)).patch(own)));
    }

    fn take_text(&mut self) -> String {
        self.pieces.drain(..).map(|(text, _)| text).collect()
    }

    fn flush(&mut self) {
        if self.pieces.is_empty() {
            return;
        }
        let depth = self.lists.len().saturating_sub(self.marker.is_some().into());
        let lead =
            format!("{}{}{}", "│ ".repeat(self.quotes), "  ".repeat(depth), self.marker.take().unwrap_or_default());
        let mut flow = Flow::new(Span::styled(lead, self.theme.muted), self.width);
        self.pieces.drain(..).for_each(|(text, style)| flow.push(&text, style));
        self.lines.extend(flow.lines);
    }

    fn open(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { .. } => self.styles.push(self.theme.accent),
            Tag::Strong => self.styles.push(Style::new().bold()),
            Tag::Emphasis => self.styles.push(Style::new().italic()),
            Tag::Strikethrough => self.styles.push(Style::new().crossed_out()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => self.link = dest_url.into_string(),
            Tag::BlockQuote(_) => self.quotes += 1,
            Tag::CodeBlock(kind) => {
                self.flush();
                self.language = if let CodeBlockKind::Fenced(name) = kind { name.into_string() } else { String::new() };
            }
            Tag::List(start) => {
                self.flush();
                self.lists.push(start);
            }
            Tag::Item => {
                let number =
                    self.lists.last_mut().and_then(Option::as_mut).map(|next| std::mem::replace(next, *next + 1));
                self.marker = Some(number.map_or_else(|| "• ".into(), |number| format!("{number}. ")));
            }
            Tag::TableHead | Tag::TableRow => self.rows.push(Vec::new()),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough => {
                self.styles.pop();
                return;
            }
            TagEnd::Link | TagEnd::Image => {
                let address = std::mem::take(&mut self.link);
                if self.pieces.last().is_none_or(|(text, _)| *text != address) {
                    self.write(" ", Style::new());
                    self.write(&format!("({address})"), self.theme.link);
                }
                return;
            }
            TagEnd::TableCell => {
                let text = self.take_text();
                return self.rows.last_mut().into_iter().for_each(|row| row.push(text.clone()));
            }
            TagEnd::TableHead | TagEnd::TableRow => return,
            TagEnd::Item => return self.flush(),
            TagEnd::Heading(_) => _ = self.styles.pop(),
            TagEnd::BlockQuote(_) => self.quotes = self.quotes.saturating_sub(1),
            TagEnd::List(_) => _ = self.lists.pop(),
            TagEnd::Table => self.lines.extend(table(&std::mem::take(&mut self.rows), self.theme, self.width)),
            TagEnd::CodeBlock => {
                let code = self.take_text();
                self.lines.extend(match self.language.as_str() {
                    "js" | "javascript" | "ts" | "typescript" | "json" => {
                        widgets::script(&code, self.theme, self.width)
                    }
                    "diff" => widgets::diff(&code, self.theme, self.width),
                    _ => widgets::wrapped(Span::raw("  "), code.trim_end(), self.theme.string, self.width),
                });
            }
            _ => {}
        }
        self.flush();
        if self.lists.is_empty() && self.lines.last().is_some_and(|line| line.width() > 0) {
            self.lines.push(Line::default());
        }
    }
}

/// The widest columns give way until it fits, and their cells wrap.
pub fn table(rows: &[Vec<String>], theme: &Theme, width: u16) -> Vec<Line<'static>> {
    const NARROWEST: usize = 8;
    let widest = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width().min(width.into())).max().unwrap_or(0)
    };
    let mut widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(widest).collect();
    while widths.iter().map(|each| each + 3).sum::<usize>() > usize::from(width) + 3
        && let Some(widest) = widths.iter_mut().max().filter(|widest| **widest > NARROWEST)
    {
        *widest -= 1;
    }
    let mut lines = Vec::new();
    for (at, row) in rows.iter().enumerate() {
        let cells: Vec<_> =
            row.iter().zip(&widths).map(|(cell, width)| widgets::paragraph(cell, *width as u16)).collect();
        for depth in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let span = |(cell, width): (&Vec<Line>, &usize)| {
                let text = cell.get(depth).map(ToString::to_string).unwrap_or_default();
                let padded =
                    format!("{}{}", text.trim_end(), " ".repeat(width.saturating_sub(text.trim_end().width())));
                [
                    Span::styled(" │ ", theme.border),
                    Span::styled(padded, if at == 0 { theme.heading } else { Style::new() }),
                ]
            };
            lines.push(cells.iter().zip(&widths).flat_map(span).skip(1).collect());
        }
        let rule = || widths.iter().map(|width| "─".repeat(*width)).collect::<Vec<_>>().join("─┼─");
        lines.extend((at == 0).then(|| Line::styled(rule(), theme.border)));
    }
    lines
}
