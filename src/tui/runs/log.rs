//! A run's log as a timeline. Only the lines in view are laid out, so its length does not matter.

use ratatui::{
    Frame,
    layout::Rect,
    style::Style,
    text::{Line, Span},
    widgets::Paragraph,
};
use regex::{Regex, RegexBuilder};

use crate::{
    domain::LogLine,
    tui::{commands::Action, theme::Theme, widgets::Flow},
};

/// A step that took this long has its time shown, and one that took ten times as long stands out.
const NOTABLE_MS: u64 = 50;

#[derive(Default)]
pub struct Log {
    lines: Vec<LogLine>,
    /// The last line in view. None follows the end.
    paused_at: Option<usize>,
    search: String,
    pattern: Option<Regex>,
    found: Option<usize>,
    /// How many lines were last in view.
    in_view: usize,
}

impl Log {
    pub fn next_index(&self) -> u32 {
        self.lines.last().map_or(0, |line| line.index + 1)
    }

    /// False if lines are missing before these.
    pub fn extend(&mut self, lines: Vec<LogLine>) -> bool {
        let next = self.next_index();
        let follows = lines.first().is_none_or(|line| line.index <= next);
        self.lines.extend(lines.into_iter().filter(|line| follows && line.index >= next));
        follows
    }

    pub fn is_paused(&self) -> bool {
        self.paused_at.is_some()
    }

    pub fn search(&self) -> &str {
        &self.search
    }

    fn last_in_view(&self) -> usize {
        self.paused_at.unwrap_or(usize::MAX).min(self.lines.len().saturating_sub(1))
    }

    pub fn scroll(&mut self, action: Action) {
        let (last, page) = (self.last_in_view(), self.in_view.max(2) - 1);
        self.paused_at = match action {
            Action::Follow => self.paused_at.is_none().then_some(last),
            Action::Up => Some(last.saturating_sub(1)),
            Action::PageUp => Some(last.saturating_sub(page)),
            Action::Top => Some(0),
            Action::Down | Action::PageDown => {
                Some(last + if action == Action::Down { 1 } else { page }).filter(|at| *at < self.lines.len())
            }
            Action::Bottom => None,
            _ => self.paused_at,
        };
    }

    pub fn search_for(&mut self, text: String) {
        self.pattern =
            RegexBuilder::new(&regex::escape(&text)).case_insensitive(true).build().ok().filter(|_| !text.is_empty());
        (self.search, self.found) = (text, None);
        self.seek(true);
    }

    /// Goes round at either end. False if nothing matches.
    pub fn seek(&mut self, forwards: bool) -> bool {
        let (Some(pattern), count) = (&self.pattern, self.lines.len()) else { return false };
        let from = self.found.unwrap_or(count.saturating_sub(1));
        let mut round = (1..=count).map(|by| if forwards { from + by } else { from + count - by } % count);
        self.found = round.find(|at| pattern.is_match(&self.lines[*at].text));
        self.paused_at = self.found.map(|at| at + 2).or(self.paused_at);
        self.found.is_some()
    }

    pub fn place(&self, is_over: bool) -> String {
        match self.paused_at {
            None if is_over => String::new(),
            None => format!(" {} ", t!("runs-log-following")),
            Some(_) => {
                let place = if is_over { msg!("runs-log-line") } else { msg!("runs-log-paused") };
                format!(" {} ", place.with(&[("line", &(self.last_in_view() + 1)), ("all", &self.lines.len())]))
            }
        }
    }

    /// `end` is when the run ended, if it has.
    pub fn draw(&mut self, frame: &mut Frame, area: Rect, theme: &Theme, end: Option<u64>) {
        let (height, mut first, mut last) =
            (usize::from(area.height), self.lines.len().min(self.last_in_view() + 1), self.last_in_view());
        let mut shown = Vec::new();
        while shown.len() < height && first > 0 {
            first -= 1;
            shown.splice(..0, self.lay_out(first, theme, area.width, end));
        }
        shown.drain(..shown.len().saturating_sub(height));
        // At the top there may be room left.
        while shown.len() < height && last + 1 < self.lines.len() {
            last += 1;
            shown.extend(self.lay_out(last, theme, area.width, end));
        }
        (self.in_view, self.paused_at) = (last + 1 - first.min(last), self.paused_at.map(|_| last));
        frame.render_widget(Paragraph::new(shown), area);
    }

    fn lay_out(&self, at: usize, theme: &Theme, width: u16, end: Option<u64>) -> Vec<Line<'static>> {
        let LogLine { ms, text, .. } = &self.lines[at];
        let took = self.lines.get(at + 1).map(|next| next.ms).or(end).map_or(0, |next| next.saturating_sub(*ms));
        let took_text = if took < NOTABLE_MS { String::new() } else { format!("+{:.2}s", took as f64 / 1000.0) };
        let mark = if self.found == Some(at) { '>' } else { '│' };
        let lead = format!("{:>7.3}s {took_text:>7} {mark} ", *ms as f64 / 1000.0);
        let mut flow =
            Flow::new(Span::styled(lead, if took >= 10 * NOTABLE_MS { theme.warning } else { theme.muted }), width);
        let styles =
            [("failed:", theme.bad), ("flagged:", theme.warning), ("mending:", theme.warning), ("notify:", theme.good)];
        let style =
            styles.into_iter().find(|(start, _)| text.starts_with(start)).map_or(Style::new(), |(_, style)| style);
        let mut from = 0;
        for found in self.pattern.iter().flat_map(|pattern| pattern.find_iter(text)) {
            flow.push(&text[from..found.start()], style);
            flow.push(found.as_str(), theme.hint);
            from = found.end();
        }
        flow.push(&text[from..], style);
        flow.lines
    }
}
