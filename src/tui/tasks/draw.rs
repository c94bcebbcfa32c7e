//! Draws the tasks, and the selected one in full with the chart of its numbers.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    symbols::Marker,
    text::{Line, Span},
    widgets::{Axis, Cell, Chart, Dataset, GraphType, Row},
};

use unicode_width::UnicodeWidthStr;

use super::{Entry, Group, Health, Order, Tasks};
use crate::{
    domain::{KeptResult, LastChange, Point, Run, change_in_words, text},
    language::stored,
    protocol::TaskView,
    tui::{
        app::{App, Pane},
        dialog::Passage,
        theme::Theme,
        widgets::{self, cell},
    },
};

/// The rows that the detail keeps under a long list, with its frame.
const LEAST_DETAIL: u16 = 5;
/// From this width on, the detail stands beside the list.
const WIDE: u16 = 150;

impl Health {
    fn mark(self, theme: &Theme) -> (&'static str, Style) {
        match self {
            Self::Failing => ("✗", theme.bad),
            Self::NeedsYou => ("!", theme.warning),
            Self::Running => ("»", theme.accent),
            Self::Good => ("✓", theme.good),
            Self::Idle => ("·", theme.muted),
        }
    }
}

impl App {
    pub(in crate::tui) fn draw_tasks(&mut self, frame: &mut Frame, area: Rect) {
        let (tasks, theme, now) = (&mut self.tasks, &self.theme, self.now);
        if tasks.shown.is_empty() {
            let none = t!("tasks-no-tasks-yet", key = self.keymap.key(Pane::Tasks, "chat"));
            return widgets::vacant(
                frame,
                area,
                if !tasks.is_loaded {
                    ""
                } else if tasks.all.is_empty() {
                    &none
                } else {
                    t!("tasks-no-task-fits")
                },
            );
        }
        let [summary, area] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        let mut counts = [0; 5];
        tasks.all.iter().for_each(|view| counts[Health::of(view) as usize] += 1);
        let kinds = [
            (Health::Failing, t!("tasks-failing")),
            (Health::NeedsYou, t!("tasks-need-you")),
            (Health::Running, t!("tasks-running")),
            (Health::Good, t!("tasks-ok")),
            (Health::Idle, t!("tasks-idle")),
        ];
        let count = |(health, words): (Health, &str)| {
            Span::styled(
                format!("  {} {} {words}", health.mark(theme).0, counts[health as usize]),
                health.mark(theme).1,
            )
        };
        frame.render_widget(
            Line::from_iter(kinds.into_iter().filter(|(health, _)| counts[*health as usize] > 0).map(count)),
            summary,
        );
        let marked = if tasks.marked.is_empty() {
            String::new()
        } else {
            format!("{} · ", t!("tasks-marked", count = tasks.marked.len()))
        };
        let order = match tasks.order {
            Order::Name => "",
            Order::Changed => t!("tasks-by-changed"),
            Order::Health => t!("tasks-by-health"),
            Order::Next => t!("tasks-by-next"),
            Order::Last => t!("tasks-by-last"),
        };
        let order = if order.is_empty() { String::new() } else { format!("{order} · ") };
        frame.render_widget(
            Line::styled(format!("{marked}{order}{}/{}", tasks.cursor.at + 1, tasks.shown.len()), theme.muted)
                .right_aligned(),
            summary,
        );

        let [list, below] = if area.width >= WIDE {
            Layout::horizontal([Constraint::Percentage(64), Constraint::Fill(1)]).spacing(1).areas(area)
        } else {
            let most = area.height.saturating_sub(LEAST_DETAIL.max(area.height / 4));
            let height = usize::from(most).min(tasks.shown.len() + 1) as u16;
            Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area)
        };
        tasks.draw_list(frame, list, theme, now);

        let name = tasks.selected().map(|view| view.task.name.to_string());
        let name = name.or(tasks.selected_group().map(Group::name)).unwrap_or_default();
        let inside = widgets::framed(frame, below, &widgets::panel(&name, theme));
        if tasks.selected_group().is_some() {
            let mut changed: Vec<_> =
                tasks.under_cursor().into_iter().filter_map(|view| Some((view.last_change.as_ref()?, view))).collect();
            changed.sort_by_key(|(change, _)| std::cmp::Reverse(change.at));
            let line = |(change, view): &(&LastChange, &TaskView)| {
                dated(
                    change.at,
                    &format!("{}: {}", view.task.name, change_in_words(&change.summary)),
                    theme,
                    inside.width,
                    now,
                )
            };
            let lines = changed.iter().take(50).flat_map(line).collect();
            return widgets::scrolled(frame, inside, lines, &mut tasks.offset, theme);
        }
        let Some(detail) = tasks.detail() else { return };
        let points =
            tasks.points.as_ref().filter(|(task, points)| *task == name && points.len() > 1 && tasks.offset == 0);
        let height = if points.is_some() && inside.height >= 10 { (inside.height * 2 / 5).min(12) } else { 0 };
        let [text_area, chart_area] = Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(inside);
        points.into_iter().for_each(|(_, points)| chart(frame, chart_area, points, theme, now));
        let change = |kept: &KeptResult| dated(kept.at, &kept.summary(), theme, inside.width, now);
        // What is wrong now matters more than what changed before.
        let shows_changes = detail.view.trouble().is_none() && !detail.view.awaits_approval();
        let mut lines: Vec<Line> = detail.recent_changes.iter().filter(|_| shows_changes).flat_map(change).collect();
        lines.extend((!lines.is_empty() && inside.height > LEAST_DETAIL).then(Line::default));
        let facts = Passage::Facts(detail.facts(now, &TimeZone::get(&self.zone).unwrap_or(TimeZone::UTC)));
        let repair = detail.repair.as_ref().map(|repair| Passage::Diff(repair.script.diff.clone()));
        lines.extend(Passage::lines(&Vec::from_iter([facts].into_iter().chain(repair)), theme, inside.width));
        widgets::scrolled(frame, text_area, lines, &mut tasks.offset, theme);
    }
}

fn dated(at: Timestamp, words: &str, theme: &Theme, width: u16, now: Timestamp) -> Vec<Line<'static>> {
    let lead = Span::styled(widgets::padded(&text::relative(at, now), 11), theme.accent);
    widgets::wrapped(lead, &text::shorten(&text::one_line(words), 200), Style::new(), width)
}

impl Tasks {
    /// Each column is as wide as its content, and one with no content is left out.
    fn draw_list(&mut self, frame: &mut Frame, area: Rect, theme: &Theme, now: Timestamp) {
        let Self { all, shown, marked, folded, cursor, .. } = self;
        let indent = if folded.is_some() { "  " } else { "" };
        let widest = |width_of: &dyn Fn(&TaskView) -> usize| all.iter().map(width_of).max().unwrap_or(0) as u16;
        let name_width =
            widest(&|view| view.task.name.as_str().width()) + indent.len() as u16 + 2 * u16::from(!marked.is_empty());
        let name_width = name_width.max(if folded.is_some() { 22 } else { 4 }).min(area.width * 2 / 5);
        let room = area.width.saturating_sub(name_width);
        let tags_of = |view: &TaskView| {
            view.task.task_options.tags.iter().map(|tag| format!("#{tag}")).collect::<Vec<_>>().join(" ")
        };
        let tags_width = |view: &TaskView| view.task.task_options.tags.iter().map(|tag| tag.as_str().width() + 2).sum();
        let states: BTreeSet<String> = all.iter().map(TaskView::state).collect();
        let state_width = states.iter().map(|state| stored(state).width()).max().unwrap_or(0) as u16;
        let longest_wait = now.checked_add(SignedDuration::from_hours(30)).unwrap_or(now);
        let next_width = text::relative(longest_wait, now).width() as u16;
        let columns = [
            (t!("column-name"), name_width),
            (t!("column-tags"), if room >= 70 && folded.is_none() { widest(&tags_width).min(16) } else { 0 }),
            (t!("column-state"), (state_width + 2).max(5)),
            (t!("column-next"), next_width * u16::from(all.iter().any(|view| view.task.plan.due().is_some()))),
            (t!("column-changed"), text::relative(now, longest_wait).width() as u16),
            (
                t!("column-trend"),
                if room >= 64 {
                    widest(&|view| if view.trend.len() > 1 { view.trend.len().clamp(5, 8) } else { 0 })
                } else {
                    0
                },
            ),
            (t!("column-last-change"), u16::MAX),
        ];
        let task_cells = |view: &TaskView| {
            let (mark, style) = Health::of(view).mark(theme);
            let name = format!("{indent}{}{}", if marked.contains(&view.task.id) { "* " } else { "" }, view.task.name);
            let time = |time: Option<Timestamp>| time.map_or_else(|| "-".into(), |time| text::relative(time, now));
            let what = match &view.last_change {
                Some(change) if view.trouble().is_none() => cell(&change_in_words(&change.summary), Style::new()),
                _ => cell(&view.last_run.as_ref().map(Run::summary).unwrap_or_default(), theme.muted),
            };
            [
                text::shorten(&name, name_width.into()).into(),
                cell(&text::shorten(&tags_of(view), 16), theme.muted),
                cell(&format!("{mark} {}", stored(&view.state())), style),
                cell(&time(view.task.plan.due()), Style::new()),
                cell(&time(view.last_change.as_ref().map(|change| change.at)), Style::new()),
                cell(&widgets::sparkline(&view.trend[view.trend.len().saturating_sub(8)..]), theme.accent),
                what,
            ]
        };
        let group_cells = |group: &Group| {
            let views = || group.tasks.iter().map(|at| &all[*at]);
            let worst = views().map(Health::of).min().unwrap_or(Health::Idle);
            let ((mark, style), count) = (worst.mark(theme), views().filter(|view| Health::of(view) == worst).count());
            let latest =
                views().filter_map(|view| Some((view.last_change.as_ref()?, view))).max_by_key(|(change, _)| change.at);
            let mut cells: [Cell; 7] = std::array::from_fn(|_| "".into());
            let sign = if group.is_folded { '▸' } else { '▾' };
            cells[0] = cell(&format!("{sign} {} ({})", group.name(), group.tasks.len()), theme.heading);
            cells[2] = cell(&format!("{mark} {count}"), style);
            if let Some((change, view)) = latest {
                cells[4] = cell(&text::relative(change.at, now), Style::new());
                cells[6] = cell(&format!("{}: {}", view.task.name, change_in_words(&change.summary)), theme.muted);
            }
            cells
        };
        let row = |at: usize| {
            let cells = match &shown[at] {
                Entry::Task(task) => task_cells(&all[*task]),
                Entry::Group(group) => group_cells(group),
            };
            Row::new(cells.into_iter().zip(columns).filter(|(_, (_, width))| *width > 0).map(|(cell, _)| cell))
        };
        let constraint = |width| if width == u16::MAX { Constraint::Fill(1) } else { Constraint::Length(width) };
        let used = columns.into_iter().filter(|(_, width)| *width > 0);
        let used: Vec<_> = used.map(|(title, width)| (title, constraint(width))).collect();
        cursor.draw(frame, area, theme, &used, shown.len(), row);
    }
}

/// A line for each row.
fn chart(frame: &mut Frame, area: Rect, points: &[Point], theme: &Theme, now: Timestamp) {
    let place = |point: &Point| (point.at.as_millisecond() as f64, point.value);
    let mut series = std::collections::BTreeMap::<_, Vec<_>>::new();
    points.iter().for_each(|point| series.entry(&point.row).or_default().push(place(point)));
    let styles = [theme.accent, theme.good, theme.keyword, theme.warning].into_iter().cycle();
    let line = |(data, style)| {
        Dataset::default().data(Vec::as_slice(data)).marker(Marker::Braille).graph_type(GraphType::Line).style(style)
    };
    let [low, high] = widgets::bounds(points.iter().map(|point| point.value));
    let margin = if high > low { 0.0 } else { 1.0 };
    let times =
        [points.first(), points.last()].map(|point| text::list(point.map(|point| text::relative(point.at, now))));
    let chart = Chart::new(series.values().zip(styles).map(line).collect())
        .x_axis(
            Axis::default()
                .bounds(widgets::bounds(points.iter().map(|point| place(point).0)))
                .labels(times)
                .style(theme.muted),
        )
        .y_axis(
            Axis::default()
                .bounds([low - margin, high + margin])
                .labels([low - margin, high + margin].map(|value| value.to_string()))
                .style(theme.muted),
        );
    frame.render_widget(chart, area);
}
