//! The list of tasks, and the selected one in full.

use jiff::Timestamp;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::Line,
    widgets::{Paragraph, Row, Table, TableState},
};

use super::{
    app::{App, Pane, Subject, Tone},
    dialog::Dialog,
    form::Form,
    keys::Action,
    theme::Theme,
    widgets::{self, PAGE, cell},
};
use crate::{
    domain::{Grant, Name, Run, text},
    protocol::{Command, Reply, TaskChange, TaskDetail, TaskView},
};

#[derive(Default)]
pub struct Tasks {
    list: Vec<TaskView>,
    table: TableState,
    detail: Option<Box<TaskDetail>>,
    offset: usize,
}

impl Tasks {
    fn selected(&self) -> Option<&TaskView> {
        self.list.get(self.table.selected()?)
    }

    fn detail(&self) -> Option<&TaskDetail> {
        self.detail.as_deref().filter(|detail| self.selected().is_some_and(|view| view.task.id == detail.view.task.id))
    }

    pub fn offers(&self, action: Action) -> bool {
        self.selected().is_some_and(|view| match action {
            Action::Grant => view.wanted_grant().is_some(),
            Action::Accept => view.task.approval.is_empty(),
            Action::Open => view.last_run.is_some(),
            _ => true,
        })
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, theme: &Theme, now: Timestamp) {
        if self.list.is_empty() {
            return frame.render_widget(Paragraph::new("\nNo tasks yet. Describe one in the chat (1)."), area);
        }
        let height = (self.list.len() + 1).min(usize::from(area.height) * 2 / 5);
        let [above, below] = Layout::vertical([Constraint::Length(height as u16), Constraint::Fill(1)]).areas(area);
        let row = |view: &TaskView| {
            let style = view
                .last_run
                .as_ref()
                .filter(|_| view.task.enabled && !view.running)
                .map_or(theme.muted, |run| theme.status(run.status));
            Row::new([
                cell(view.task.name.as_str(), Style::new()),
                cell(&view.state(), style),
                cell(
                    &view.task.plan.next_run.map_or_else(|| "-".into(), |next| text::relative(next, now)),
                    Style::new(),
                ),
                cell(&view.last_run.as_ref().map(Run::summary).unwrap_or_default(), Style::new()),
            ])
        };
        let widths = [Constraint::Length(24), Constraint::Length(11), Constraint::Length(8), Constraint::Fill(1)];
        let table = Table::new(self.list.iter().map(row), widths)
            .header(Row::new(["NAME", "STATE", "NEXT", "LAST RESULT"]).style(theme.muted));
        frame.render_stateful_widget(
            table.row_highlight_style(theme.selected).highlight_symbol("> "),
            above,
            &mut self.table,
        );

        let Some(detail) = self.detail() else { return };
        let panel = widgets::panel(detail.view.task.name.as_str(), theme);
        let inside = panel.inner(below);
        let script = widgets::script(&detail.script.source, theme, inside.width);
        let lines = [
            widgets::facts(&detail.facts(now, &jiff::tz::TimeZone::UTC), theme, inside.width),
            vec![Line::default()],
            script,
        ]
        .concat();
        frame.render_widget(panel, below);
        widgets::scrolled(frame, inside, lines, &mut self.offset, theme);
    }
}

impl App {
    pub(super) fn tasks_action(&mut self, action: Action) {
        let Some(view) = self.tasks.selected().cloned() else { return };
        let (name, task) = (&view.task.name, view.task.name.to_string());
        match action {
            Action::Run => self.request(Command::Run { task }),
            Action::Toggle => self.request(Command::Change {
                task,
                change: TaskChange { enabled: Some(!view.task.enabled), ..TaskChange::default() },
            }),
            Action::Options => self.dialog = Some(Dialog::Form(Form::task_options(&view.task, &self.zone))),
            Action::Delete => {
                self.dialog = Some(Dialog::confirm(
                    format!("Remove {task}, with its runs and downloads?"),
                    Command::Remove { task },
                ))
            }
            Action::Grant => view.wanted_grant().into_iter().for_each(|grant| self.grant(name, grant.clone())),
            Action::Accept => {
                let confirm = |detail: &TaskDetail| {
                    Dialog::confirm(format!("Approve and enable {task}, as it is shown?"), detail.approval())
                };
                self.dialog = self.tasks.detail().map(confirm);
            }
            Action::Edit => {
                if let Some(source) = self.tasks.detail().map(|detail| detail.script.source.clone()) {
                    self.edit(Subject::Task(name.clone()), &source);
                }
            }
            Action::Open => {
                self.go(Pane::Runs);
                view.last_run.into_iter().for_each(|run| self.show_run(run));
            }
            Action::PageUp => self.tasks.offset = self.tasks.offset.saturating_sub(PAGE),
            Action::PageDown => self.tasks.offset += PAGE,
            _ => {
                widgets::move_selection(&mut self.tasks.table, action, self.tasks.list.len());
                self.tasks.offset = 0;
                self.load_detail();
            }
        }
    }

    pub(super) fn grant(&mut self, task: &Name, grant: Grant) {
        let mut change = TaskChange::default();
        change.grant.add(grant);
        self.request(Command::Change { task: task.to_string(), change });
    }

    pub(super) fn save_script(&mut self, task: &Name, source: String) {
        self.request(Command::Change {
            task: task.to_string(),
            change: TaskChange { source: Some(source), ..TaskChange::default() },
        });
    }

    fn load_detail(&mut self) {
        if let Some(task) = self.tasks.selected().map(|view| view.task.name.to_string()) {
            self.request(Command::Show { task });
        }
    }

    pub(super) fn tasks_reply(&mut self, command: &Command, reply: Reply) {
        match (command, reply) {
            (_, Reply::Tasks(list)) => {
                let kept =
                    self.tasks.selected().and_then(|old| list.iter().position(|view| view.task.id == old.task.id));
                self.tasks
                    .table
                    .select(Some(kept.or(self.tasks.table.selected()).unwrap_or(0).min(list.len().saturating_sub(1))));
                self.tasks.list = list;
                self.load_detail();
            }
            (Command::Change { change, .. }, Reply::Task(detail)) => {
                let name = &detail.view.task.name;
                if change.source.is_some() {
                    self.unsaved.remove(&Subject::Task(name.clone()));
                }
                let granted = Some(change.grant.flags().join(" ")).filter(|flags| !flags.is_empty());
                self.tell(
                    Tone::Good,
                    granted.map_or_else(
                        || format!("Saved {name}."),
                        |flags| format!("Granted {name} {flags}. Press r to run it."),
                    ),
                );
            }
            (_, Reply::Task(detail)) => self.tasks.detail = Some(detail),
            _ => {}
        }
    }
}
