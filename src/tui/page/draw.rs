//! Draws a live page as text or as a picture, with its recorded steps beside it.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::{Line, Span},
    widgets::{Paragraph, Row},
};

use super::{
    Page, Purpose,
    layout::{Block, Placed},
};
use crate::{
    domain::text::one_line,
    tui::{
        app::{App, Pane},
        list,
        theme::Theme,
        widgets::{self, cell},
    },
};

impl App {
    pub(in crate::tui) fn draw_page(&mut self, frame: &mut Frame, area: Rect) {
        let key = |name| self.keymap.key(Pane::Page, name);
        let Some(id) = self.page.id else {
            let how = t!("page-none", key = key("go"));
            return widgets::vacant(frame, area, if self.page.is_opening() { t!("page-opening-page") } else { &how });
        };
        let banner = match &self.page.purpose {
            Some(Purpose::SignIn { name, .. }) => {
                t!("page-sign-in-fills", fill = key("fields"), done = key("done"), name)
            }
            Some(Purpose::HandOver(question)) => {
                t!("page-press-hand-page", reason = question.text.trim_end_matches(['.', '!']), key = key("done"))
            }
            Some(Purpose::Watch(whose)) => t!("page-watching-esc-goes", whose),
            _ if self.page.view.closed && self.page.is_recording() => {
                t!("page-window-closed-press", key = key("done"))
            }
            _ if self.page.view.closed => t!("page-page-closed-press", key = key("go")),
            _ => String::new(),
        };
        // A dialog cannot be drawn over real pixels, nor can letters.
        let is_picture =
            self.shows_picture() && !self.page.is_hinting() && !(self.picture.is_sharp && self.dialog.is_some());
        let (page, theme) = (&mut self.page, &self.theme);
        let banner = if banner.is_empty() {
            Vec::new()
        } else {
            widgets::wrapped(Span::styled("! ", theme.warning), &banner, theme.warning, area.width)
        };
        let [above, area] =
            Layout::vertical([Constraint::Length(banner.len().min(3) as u16), Constraint::Fill(1)]).areas(area);
        frame.render_widget(Paragraph::new(banner), above);
        let [main, side] = match page.view.steps.as_ref().map(Vec::len) {
            None => [area, Rect::ZERO],
            Some(_) if area.width >= 110 => Layout::horizontal([Constraint::Fill(2), Constraint::Fill(1)]).areas(area),
            Some(count) => Layout::vertical([
                Constraint::Fill(1),
                Constraint::Length(count.clamp(1, usize::from(area.height) / 4) as u16 + 2),
            ])
            .areas(area),
        };
        let tabs =
            if page.view.tabs > 1 { format!(" · {}", t!("page-tabs", count = page.view.tabs)) } else { String::new() };
        let title = if page.view.title.is_empty() { t!("pane-page") } else { &page.view.title };
        let address = Line::styled(format!(" {}{tabs} ", one_line(&page.view.url)), theme.muted);
        let inside = widgets::framed(frame, main, &widgets::panel(title, theme).title_bottom(address));
        page.places.clear();
        if is_picture {
            self.picture.draw(frame, inside, &id.to_string())
        } else {
            page.draw_text(frame, inside, theme)
        }
        page.draw_steps(frame, side, theme);
    }
}

impl Page {
    fn draw_text(&mut self, frame: &mut Frame, area: Rect, theme: &Theme) {
        let (width, height) = (area.width, usize::from(area.height));
        let Block { mut lines, mut placed } = self.lay_out(theme, width);
        if std::mem::take(&mut self.seeks) && !self.search.is_empty() {
            let found = placed.iter().find(|(_, _, item)| list::matches(&self.search, &self.view.items[*item].text));
            self.top = found.map_or(self.top, |(line, ..)| line.saturating_sub(1));
        }
        self.top = self.top.min(lines.len().saturating_sub(height));
        let in_view = self.top..self.top + height;
        if let Some(hints) = self.hints.as_mut().filter(|hints| hints.labels.is_none()) {
            let mut items: Vec<usize> =
                placed.iter().filter(|(line, ..)| in_view.contains(line)).map(|(.., item)| *item).collect();
            items.dedup();
            items.retain(|item| hints.fits(&self.view.items[*item]));
            hints.label(items);
            Block { lines, placed } = self.lay_out(theme, width);
        }
        (self.height, self.is_at_end) = (height, in_view.end >= lines.len());
        let place = |(line, columns, item): Placed| {
            (
                Rect::new(
                    area.x + columns.start as u16,
                    area.y + (line - in_view.start) as u16,
                    columns.len() as u16,
                    1,
                ),
                item,
            )
        };
        self.places = placed.into_iter().filter(|(line, ..)| in_view.contains(line)).map(place).collect();
        let below = lines.len().saturating_sub(in_view.end);
        frame.render_widget(Paragraph::new(lines.into_iter().skip(self.top).take(height).collect::<Vec<_>>()), area);
        if below > 0 {
            let more = Line::styled(t!("page-more-lines", below), theme.muted).right_aligned();
            frame.render_widget(more, Rect { y: area.bottom(), height: 1, ..area });
        }
    }

    fn draw_steps(&mut self, frame: &mut Frame, area: Rect, theme: &Theme) {
        let Some(steps) = &self.view.steps else { return };
        let panel = widgets::panel(&t!("page-recording-steps", count = steps.len()), theme);
        let inside = widgets::framed(
            frame,
            area,
            &panel.border_style(if self.is_in_steps { theme.accent } else { theme.border }),
        );
        let row = |at: usize| {
            let note = if steps[at].note.is_empty() { String::new() } else { format!(" — {}", steps[at].note) };
            Row::new([
                cell(&(at + 1).to_string(), theme.muted),
                cell(&format!("{}{note}", steps[at].in_words()), Style::new()),
            ])
        };
        let theme = &Theme { selected: if self.is_in_steps { theme.selected } else { Style::new() }, ..*theme };
        self.steps.draw(
            frame,
            inside,
            theme,
            &[("", Constraint::Length(2)), ("", Constraint::Fill(1))],
            steps.len(),
            row,
        );
        if steps.is_empty() {
            frame.render_widget(Line::styled(t!("page-what-you-do"), theme.muted), inside);
        }
    }
}
