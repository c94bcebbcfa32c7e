//! The viewer of a task's changes: a diff between any two kept results, in which a changed line can be ignored.

use jiff::Timestamp;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    text::{Line, Span},
    widgets::{Clear, Paragraph},
};

use super::{
    app::{App, Tone},
    dialog::Dialog,
    diff,
    picture::Picture,
    theme::Theme,
    widgets,
};
use crate::{
    domain::{KeptResult, OptionOperation, Options, RunId, text},
    protocol::{ChangesQuery, ChangesView, Command, TaskChange},
};

const PICTURE_SUBJECT: &str = "changes";
const SILENCED_SHOWN: usize = 4;

pub struct ChangesViewer {
    task: String,
    query: ChangesQuery,
    view: Option<Box<ChangesView>>,
    /// Which of the lines that differ is selected.
    cursor: usize,
    offset: usize,
    /// The selected line is to be brought into view.
    follows_cursor: bool,
    shows_picture: bool,
    /// For each pattern that has been added here, what takes it back.
    undoings: Vec<Command>,
}

impl ChangesViewer {
    pub fn hints(&self) -> Vec<(&'static str, &'static str)> {
        let all = [
            ("u", t!("hint-undo")),
            ("h/l", t!("hint-older-newer")),
            ("j/k", t!("hint-line")),
            ("i", t!("hint-ignore")),
            ("I", t!("hint-its-kind")),
            ("Esc", t!("hint-close")),
            ("H/L", t!("hint-compare-from")),
            ("a", t!("hint-all-lines")),
            ("p", t!("hint-picture")),
        ];
        all[usize::from(self.undoings.is_empty())..].into()
    }

    fn request(&self) -> Command {
        Command::Changes { task: self.task.clone(), query: self.query.clone() }
    }

    /// The kept run next to another.
    fn neighbour(&self, of: Option<&KeptResult>, is_older: bool) -> Option<RunId> {
        let (runs, of) = (self.view.as_ref()?.kept.iter().map(|kept| kept.run), of?.run);
        if is_older { runs.filter(|run| *run < of).max() } else { runs.filter(|run| *run > of).min() }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, theme: &Theme, picture: &mut Picture, now: Timestamp) {
        frame.render_widget(Clear, area);
        let panel = widgets::panel(&t!("changes-changes", task = self.task), theme).border_style(theme.accent);
        let inside = widgets::framed(frame, area, &panel);
        let Some(view) = &self.view else { return };
        let mut top = vec![heading(view, theme, now)];
        top.extend(self.query.ignoring.iter().flat_map(|pattern| silenced(view, pattern, theme, inside.width, now)));
        let [top_area, body] =
            Layout::vertical([Constraint::Length(top.len() as u16), Constraint::Fill(1)]).areas(inside);
        frame.render_widget(Paragraph::new(top), top_area);
        if self.shows_picture && view.picture.is_some() {
            return picture.draw(frame, body, PICTURE_SUBJECT);
        } else if self.shows_picture {
            return widgets::vacant(frame, body, t!("changes-there-no-picture"));
        } else if let Some(absence) = view.absence() {
            return widgets::vacant(frame, body, absence);
        }
        let (mut rows, mut differing) = (Vec::new(), 0);
        for line in &view.lines {
            let (is_selected, start) = (line.differs() && differing == self.cursor, rows.len());
            differing += usize::from(line.differs());
            for mut row in diff::draw_line(line, theme, body.width - 2) {
                row.spans.insert(0, Span::styled(if is_selected { "> " } else { "  " }, theme.accent));
                rows.push(row);
            }
            if is_selected && std::mem::take(&mut self.follows_cursor) {
                let least = (rows.len() + 1).saturating_sub(body.height.into());
                self.offset = self.offset.max(least).min(start.saturating_sub(1));
            }
        }
        widgets::scrolled(frame, body, rows, &mut self.offset, theme);
    }
}

fn heading(view: &ChangesView, theme: &Theme, now: Timestamp) -> Line<'static> {
    let Some(to) = &view.to else { return Line::default() };
    let times: Vec<String> = view.from.iter().chain([to]).map(|kept| text::relative(kept.at, now)).collect();
    let number = |kept: &KeptResult| view.kept.iter().filter(|other| other.run <= kept.run).count().to_string();
    let numbers: Vec<String> = view.from.iter().chain([to]).map(number).collect();
    let alert = if to.has_alerted { t!("changes-alerted") } else { "" };
    Line::from(vec![
        Span::styled(times.join(" → "), theme.heading),
        Span::raw("  "),
        Span::styled(t!("changes-result", compared = numbers.join(" → "), count = view.kept.len(), alert), theme.muted),
    ])
}

fn silenced(view: &ChangesView, pattern: &str, theme: &Theme, width: u16, now: Timestamp) -> Vec<Line<'static>> {
    let lead = t!("changes-ignoring-would-have", pattern = text::shorten(pattern, 100), share = view.share_silenced());
    let mut lines = widgets::wrapped(Span::raw(""), &lead, theme.warning, width);
    let line = |kept: &KeptResult| {
        format!("  {}{}", widgets::padded(&text::relative(kept.at, now), 9), text::one_line(&kept.summary()))
    };
    lines.extend(view.silenced.iter().take(SILENCED_SHOWN).map(|kept| Line::styled(line(kept), theme.muted)));
    let more = view.silenced.len().saturating_sub(SILENCED_SHOWN);
    lines.extend((more > 0).then(|| Line::styled(format!("  {}", t!("text-and-more", more)), theme.muted)));
    lines
}

impl App {
    /// With no run, the last change.
    pub(super) fn show_changes(&mut self, task: String, to: Option<RunId>) {
        let query = ChangesQuery { to, ..ChangesQuery::default() };
        let (view, cursor, offset, shows_picture, undoings) = Default::default();
        let viewer = ChangesViewer { task, query, view, cursor, offset, follows_cursor: true, shows_picture, undoings };
        self.request(viewer.request());
        self.dialog = Some(Dialog::Changes(Box::new(viewer)));
    }

    pub(super) fn changes_reply(&mut self, command: &Command, view: Box<ChangesView>) {
        let Some(Dialog::Changes(viewer)) = &mut self.dialog else { return };
        if viewer.request() == *command {
            let jpeg = view.picture.as_ref().and_then(|file| std::fs::read(file).ok());
            self.picture.show(PICTURE_SUBJECT, jpeg.unwrap_or_default());
            (viewer.view, viewer.follows_cursor) = (Some(view), true);
        }
    }

    /// What is ignored has changed, so the diff has too.
    pub(super) fn reload_changes(&mut self) {
        if let Some(Dialog::Changes(viewer)) = &self.dialog {
            self.request(viewer.request());
        }
    }

    pub(super) fn changes_key(&mut self, viewer: &mut ChangesViewer, key: &str) {
        let Some(view) = &viewer.view else { return };
        let (before, last) = (viewer.query.clone(), view.lines.iter().filter(|line| line.differs()).count().max(1) - 1);
        let is_older = ["h", "H", "Left"].contains(&key);
        match key {
            "j" | "Down" => (viewer.cursor, viewer.follows_cursor) = ((viewer.cursor + 1).min(last), true),
            "k" | "Up" => (viewer.cursor, viewer.follows_cursor) = (viewer.cursor.saturating_sub(1), true),
            "g" | "Home" => (viewer.cursor, viewer.follows_cursor) = (0, true),
            "G" | "End" => (viewer.cursor, viewer.follows_cursor) = (last, true),
            "PgDn" | "Space" => viewer.offset += widgets::PAGE,
            "PgUp" => viewer.offset = viewer.offset.saturating_sub(widgets::PAGE),
            "h" | "l" | "Left" | "Right" => {
                if let Some(run) = viewer.neighbour(view.to.as_ref(), is_older) {
                    (viewer.query.from, viewer.query.to, viewer.cursor) = (None, Some(run), 0);
                }
            }
            "H" | "L" => {
                let to = view.to.as_ref().map(|to| to.run);
                if let Some(run) = viewer.neighbour(view.from.as_ref(), is_older).filter(|run| Some(*run) < to) {
                    (viewer.query.from, viewer.query.to, viewer.cursor) = (Some(run), to, 0);
                }
            }
            "a" => viewer.query.shows_all_lines ^= true,
            "p" => viewer.shows_picture ^= true,
            "i" | "I" => return self.ignore_line(viewer, key == "I"),
            "u" => {
                viewer.query.ignoring = None;
                return viewer.undoings.pop().into_iter().for_each(|undoing| self.request(undoing));
            }
            _ => {}
        }
        if viewer.query != before {
            self.request(viewer.request());
        }
    }

    fn ignore_line(&mut self, viewer: &mut ChangesViewer, is_kind: bool) {
        let Some(view) = &viewer.view else { return };
        let Some(line) = view.lines.iter().filter(|line| line.differs()).nth(viewer.cursor) else { return };
        let task = self.tasks.all.iter().map(|each| &each.task).find(|task| task.name == view.task);
        let pattern = if is_kind { &line.ignore_kind } else { &line.ignore_line };
        let Some((task, pattern)) = task.zip(pattern.clone()).filter(|_| !line.ignored) else {
            let why = match line.ignored {
                true => t!("changes-line-ignored-already"),
                false => {
                    t!("changes-line-cannot-ignored")
                }
            };
            return self.tell(Tone::Plain, why.into());
        };
        let mut fields = task.task_options.fields().into_iter().chain(task.task_options.watch.fields());
        let (_, current) = fields.find(|(name, _)| *name == view.ignore_option).unwrap_or_default();
        let change = |operation: OptionOperation, text: &str| Command::Change {
            task: viewer.task.clone(),
            change: TaskChange::of_option(operation.of(&view.ignore_option, text)),
        };
        let (ignoring, undoing) = (change(OptionOperation::Add, &pattern), change(OptionOperation::Set, &current));
        viewer.undoings.push(undoing);
        viewer.query.ignoring = Some(pattern);
        self.request(ignoring);
    }
}
