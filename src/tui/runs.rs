//! The history of runs, and the selected one's log as it grows.

use jiff::Timestamp;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::Span,
    widgets::{Paragraph, Row, Table, TableState},
};

use super::{
    app::{App, Pane},
    keys::Action,
    theme::Theme,
    widgets::{self, PAGE, cell, wrapped},
};
use crate::{
    domain::{LogLine, Run, RunId, RunStatus, text},
    protocol::{Command, Reply},
};

const RUNS_SHOWN: usize = 200;

#[derive(Default)]
pub struct Runs {
    /// Newest first.
    list: Vec<Run>,
    table: TableState,
    /// The selected run's.
    log: Vec<LogLine>,
    back: usize,
}

impl Runs {
    fn selected(&self) -> Option<&Run> {
        self.list.get(self.table.selected()?)
    }

    pub fn offers(&self, action: Action) -> bool {
        self.selected().is_some_and(|run| match action {
            Action::Cancel => !run.status.is_over(),
            Action::Run => run.status.is_over(),
            Action::Grant => run.error.as_ref().is_some_and(|fault| fault.grant.is_some()),
            _ => true,
        })
    }

    /// An event and a reply can cross, so a run that is over stays over.
    fn merge(&mut self, run: Run) {
        match self.list.binary_search_by(|each| run.id.cmp(&each.id)) {
            Ok(at) if self.list[at].status.is_over() || run.status == RunStatus::Queued => {}
            Ok(at) => self.list[at] = run,
            Err(at) => self.list.insert(at, run),
        }
        self.list.truncate(RUNS_SHOWN);
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, theme: &Theme, now: Timestamp) {
        let Some(run) = self.selected().cloned() else {
            return frame.render_widget(Paragraph::new("\nNo runs yet. Start one from Tasks (2)."), area);
        };
        let height = (self.list.len() + 1).min(usize::from(area.height) * 2 / 5);
        let [above, below] = Layout::vertical([Constraint::Length(height as u16), Constraint::Fill(1)]).areas(area);
        let row = |run: &Run| {
            Row::new([
                cell(&text::list(&run.task), Style::new()),
                cell(&run.status.to_string(), theme.status(run.status)),
                cell(&text::relative(run.started_at, now), Style::new()),
                cell(
                    &if run.status.is_over() {
                        format!("{:.1}s", run.duration_ms as f64 / 1000.0)
                    } else {
                        String::new()
                    },
                    Style::new(),
                ),
                cell(&run.summary(), Style::new()),
            ])
        };
        let widths = [
            Constraint::Length(20),
            Constraint::Length(11),
            Constraint::Length(8),
            Constraint::Length(6),
            Constraint::Fill(1),
        ];
        let table = Table::new(self.list.iter().map(row), widths)
            .header(Row::new(["TASK", "STATUS", "WHEN", "TOOK", "RESULT"]).style(theme.muted));
        frame.render_stateful_widget(
            table.row_highlight_style(theme.selected).highlight_symbol("> "),
            above,
            &mut self.table,
        );

        let panel = widgets::panel(&format!("Log of run {}", run.id), theme);
        let inside = panel.inner(below);
        let line = |line: &LogLine| {
            wrapped(
                Span::styled(format!("{:>7.3}s ", line.ms as f64 / 1000.0), theme.muted),
                &line.text,
                Style::new(),
                inside.width,
            )
        };
        let mut ending =
            vec![(if run.error.is_some() { "Error" } else { "Result" }, text::shorten(&run.summary(), 4000))];
        ending.extend(
            run.notifications.iter().filter(|_| run.error.is_none()).map(|each| ("Told you", each.body.clone())),
        );
        ending.extend(run.files.iter().map(|file| ("Kept", file.display().to_string())));
        ending.retain(|_| run.status.is_over());
        let lines = self.log.iter().flat_map(line).chain(widgets::facts(&ending, theme, inside.width)).collect();
        frame.render_widget(panel, below);
        widgets::tail(frame, inside, lines, &mut self.back, theme);
    }
}

impl App {
    pub(super) fn load_runs(&mut self) {
        self.request(Command::Runs { task: None, limit: RUNS_SHOWN });
    }

    /// Changes the list or the selection, and fetches the log if another run is then selected.
    fn reselect(&mut self, change: impl FnOnce(&mut Runs) -> Option<RunId>) {
        let before = self.runs.selected().map(|run| run.id);
        let wanted = change(&mut self.runs);
        self.runs.table.select(Some(self.runs.list.iter().position(|run| Some(run.id) == wanted).unwrap_or(0)));
        if let Some(run) = self.runs.selected().map(|run| run.id).filter(|run| Some(*run) != before) {
            (self.runs.log, self.runs.back) = (Vec::new(), 0);
            self.request(Command::Log { run, from: 0 });
        }
    }

    /// The run to stay on while the list changes. None follows the newest, which is done while no one is reading.
    fn held_run(&self) -> Option<RunId> {
        self.runs.selected().map(|run| run.id).filter(|_| self.pane == Pane::Runs)
    }

    pub(super) fn show_run(&mut self, run: Run) {
        self.reselect(|runs| Some(run.id).inspect(|_| runs.merge(run)));
    }

    pub(super) fn on_run(&mut self, run: Run) {
        let held = self.held_run();
        self.reselect(|runs| {
            runs.merge(run);
            held
        });
    }

    pub(super) fn on_log(&mut self, run: RunId, lines: Vec<LogLine>) {
        if self.runs.selected().is_none_or(|selected| selected.id != run) {
            return;
        }
        let next = self.runs.log.last().map_or(0, |line| line.index + 1);
        if lines.first().is_some_and(|line| line.index > next) {
            return self.request(Command::Log { run, from: next });
        }
        self.runs.log.extend(lines.into_iter().filter(|line| line.index >= next));
    }

    pub(super) fn runs_action(&mut self, action: Action) {
        let Some(run) = self.runs.selected().cloned() else { return };
        match (action, &run.task) {
            (Action::Cancel, _) => self.request(Command::Cancel { run: run.id }),
            (Action::Run, Some(task)) => self.request(Command::Run { task: task.to_string() }),
            (Action::Grant, Some(task)) => {
                run.error.and_then(|fault| fault.grant).into_iter().for_each(|grant| self.grant(task, grant))
            }
            (Action::PageUp, _) => self.runs.back += PAGE,
            (Action::PageDown, _) => self.runs.back = self.runs.back.saturating_sub(PAGE),
            _ => self.reselect(|runs| {
                widgets::move_selection(&mut runs.table, action, runs.list.len());
                runs.selected().map(|run| run.id)
            }),
        }
    }

    pub(super) fn runs_reply(&mut self, command: &Command, reply: Reply) {
        match (command, reply) {
            (Command::Run { .. }, Reply::Run(run)) => self.show_run(*run),
            (Command::Log { run, .. }, Reply::Log(lines)) => self.on_log(*run, lines),
            (_, Reply::Runs(stored)) => {
                let held = self.held_run();
                self.reselect(|runs| {
                    runs.list.retain(|run| stored.iter().any(|each| each.id == run.id) || !run.status.is_over());
                    stored.into_iter().for_each(|run| runs.merge(run));
                    held
                });
            }
            _ => {}
        }
    }
}
