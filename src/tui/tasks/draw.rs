//! Draws the tasks, and the selected one in full with the chart of its numbers.

use jiff::{Timestamp, tz::TimeZone};
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    symbols::Marker,
    text::{Line, Span},
    widgets::{Axis, Chart, Dataset, GraphType, Row},
};

use super::{Health, Order};
use crate::{
    domain::{Point, Run, text},
    tui::{
        app::{App, Pane},
        dialog::Passage,
        theme::Theme,
        widgets::{self, cell},
    },
};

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
            let none = format!(
                "No tasks yet. Describe one in the chat ({}), or bring yours along with :import.",
                self.keymap.key(Pane::Tasks, "chat")
            );
            return widgets::vacant(
                frame,
                area,
                if !tasks.is_loaded {
                    ""
                } else if tasks.all.is_empty() {
                    &none
                } else {
                    "No task fits the filter."
                },
            );
        }
        let [summary, area] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        let mut counts = [0; 5];
        tasks.all.iter().for_each(|view| counts[Health::of(view) as usize] += 1);
        let kinds = [
            (Health::Failing, "failing"),
            (Health::NeedsYou, "need you"),
            (Health::Running, "running"),
            (Health::Good, "ok"),
            (Health::Idle, "idle"),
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
        let marked = if tasks.marked.is_empty() { String::new() } else { format!("{} marked · ", tasks.marked.len()) };
        let order =
            if tasks.order == Order::Name { String::new() } else { format!("by {:?} · ", tasks.order).to_lowercase() };
        frame.render_widget(
            Line::styled(format!("{marked}{order}{}/{}", tasks.cursor.at + 1, tasks.shown.len()), theme.muted)
                .right_aligned(),
            summary,
        );

        let [list, below] = widgets::list_and_detail(area, tasks.shown.len());
        let row = |at: usize| {
            let view = &tasks.all[tasks.shown[at]];
            let (mark, style) = Health::of(view).mark(theme);
            let tags: String = view.task.task_options.tags.iter().map(|tag| format!(" #{tag}")).collect();
            let name = format!("{}{}", if tasks.marked.contains(&view.task.id) { "* " } else { "" }, view.task.name);
            Row::new([
                Line::from(vec![Span::raw(name), Span::styled(tags, theme.muted)]).into(),
                cell(&format!("{mark} {}", view.state()), style),
                cell(&view.task.plan.due().map_or_else(|| "-".into(), |next| text::relative(next, now)), Style::new()),
                cell(&widgets::sparkline(&view.trend), theme.accent),
                cell(&view.last_run.as_ref().map(Run::summary).unwrap_or_default(), Style::new()),
            ])
        };
        let columns = [
            ("NAME", Constraint::Length((list.width / 4).max(16))),
            ("STATE", Constraint::Length(14)),
            ("NEXT", Constraint::Length(7)),
            ("TREND", Constraint::Length(if list.width < 80 { 5 } else { 12 })),
            ("LAST RESULT", Constraint::Fill(1)),
        ];
        tasks.cursor.draw(frame, list, theme, &columns, tasks.shown.len(), row);

        let name = tasks.selected().map(|view| view.task.name.to_string()).unwrap_or_default();
        let inside = widgets::framed(frame, below, &widgets::panel(&name, theme));
        let Some(detail) = tasks.detail() else { return };
        let points =
            tasks.points.as_ref().filter(|(task, points)| *task == name && points.len() > 1 && tasks.offset == 0);
        let height = if points.is_some() && inside.height >= 10 { (inside.height * 2 / 5).min(12) } else { 0 };
        let [chart_area, text_area] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(inside);
        points.into_iter().for_each(|(_, points)| chart(frame, chart_area, points, theme, now));
        let facts = Passage::Facts(detail.facts(now, &TimeZone::get(&self.zone).unwrap_or(TimeZone::UTC)));
        let repair = detail.repair.as_ref().map(|repair| Passage::Diff(repair.script.diff.clone()));
        let passages: Vec<_> =
            [facts].into_iter().chain(repair).chain([Passage::Script(detail.script.source.clone())]).collect();
        widgets::scrolled(frame, text_area, Passage::lines(&passages, theme, inside.width), &mut tasks.offset, theme);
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
