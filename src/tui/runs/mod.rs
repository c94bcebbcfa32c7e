//! The history of runs, and the selected one's log, result and picture.

mod log;

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::{Line, Span},
    widgets::Row,
};

use self::log::Log;
use super::{
    app::{App, Pane, Tone},
    commands::Action,
    dialog::Passage,
    list::{self, Cursor},
    widgets::{self, PAGE, cell},
};
use crate::{
    domain::{LogLine, Run, RunId, change_in_words, text},
    language::stored,
    protocol::{Command, Reply},
};

const RUNS_SHOWN: usize = 500;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum View {
    #[default]
    Log,
    Result,
    Outline,
    Picture,
}

impl View {
    fn title(self) -> &'static str {
        match self {
            Self::Log => t!("runs-view-log"),
            Self::Result => t!("runs-view-result"),
            Self::Outline => t!("runs-view-outline"),
            Self::Picture => t!("runs-view-picture"),
        }
    }
}

const VIEWS: [View; 4] = [View::Log, View::Result, View::Outline, View::Picture];

#[derive(Default)]
pub struct Runs {
    /// Newest first.
    all: Vec<Run>,
    /// The indexes of those that pass the filter.
    shown: Vec<usize>,
    filter: String,
    cursor: Cursor,
    view: View,
    /// The keys move in the detail, and not in the list.
    is_in_detail: bool,
    log: Log,
    /// The page as the selected run left it, if that failed.
    outline: String,
    offset: usize,
}

fn picture_of(run: &Run) -> Option<&std::path::PathBuf> {
    run.files.iter().find(|file| file.ends_with("failure.jpg") || file.ends_with("page.jpg"))
}

impl Runs {
    fn selected(&self) -> Option<&Run> {
        self.all.get(*self.shown.get(self.cursor.at)?)
    }

    pub fn filter(&self) -> &str {
        if self.is_in_detail { self.log.search() } else { &self.filter }
    }

    pub fn offers(&self, action: Action) -> bool {
        self.selected().map_or(action == Action::Back, |run| match action {
            Action::Cancel | Action::Live => !run.status.is_over(),
            Action::Changes => run.changed,
            Action::Run => run.status.is_over(),
            Action::Grant => run.error.as_ref().is_some_and(|fault| fault.grant.is_some()),
            Action::Follow => self.view == View::Log && (!run.status.is_over() || self.log.is_paused()),
            Action::NextMatch | Action::PreviousMatch => self.is_in_detail && !self.log.search().is_empty(),
            _ => true,
        })
    }

    pub fn copyable(&self) -> Option<(&'static str, String)> {
        let run = self.selected().filter(|run| run.status.is_over())?;
        Some(run.error.as_ref().map_or_else(
            || (t!("copy-result"), text::shorten(&run.result.to_string(), 50_000)),
            |fault| (t!("copy-error"), fault.located()),
        ))
    }

    /// An event and a reply can cross, so a run never goes back to an earlier status.
    fn merge(&mut self, run: Run) {
        match self.all.binary_search_by(|each| run.id.cmp(&each.id)) {
            Ok(at) if self.all[at].status.is_over() || run.status < self.all[at].status => {}
            Ok(at) => self.all[at] = run,
            Err(at) => {
                self.all.truncate(RUNS_SHOWN.max(at));
                self.all.insert(at, run);
            }
        }
    }
}

impl App {
    pub(super) fn load_runs(&mut self) {
        self.request(Command::Runs { task: None, limit: RUNS_SHOWN });
        self.load_run();
    }

    fn load_run(&mut self) {
        let Some(run) = self.runs.selected().filter(|_| self.pane == Pane::Runs) else { return };
        let (id, subject) = (run.id, format!("run {}", run.id));
        if let Some(file) = picture_of(run).filter(|_| self.runs.view == View::Picture) {
            self.picture.show(&subject, std::fs::read(file).unwrap_or_default());
        }
        let outline = run.files.iter().find(|file| file.ends_with("failure.txt") && self.runs.view == View::Outline);
        self.runs.outline = outline.and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
        self.request(Command::Log { run: id, from: self.runs.log.next_index() });
    }

    /// Changes the list or the selection, and fetches the log if another run is then selected.
    fn reselect(&mut self, change: impl FnOnce(&mut Runs) -> Option<RunId>) {
        let (before, runs) = (self.runs.selected().map(|run| run.id), &mut self.runs);
        let wanted = change(runs);
        let fits = |run: &Run| {
            let words = || format!("{} {} {}", text::list(&run.task), run.state(), stored(&run.state()));
            runs.filter.is_empty() || list::matches(&runs.filter, &words())
        };
        runs.shown = (0..runs.all.len()).filter(|at| fits(&runs.all[*at])).collect();
        runs.cursor.at = runs.shown.iter().position(|at| Some(runs.all[*at].id) == wanted).unwrap_or(0);
        if runs.selected().map(|run| run.id) != before {
            (runs.log, runs.offset) = (Log::default(), 0);
            self.load_run();
        }
    }

    /// The run to stay on while the list changes. None follows the newest, which is done while no one is reading.
    fn held_run(&self) -> Option<RunId> {
        self.runs.selected().map(|run| run.id).filter(|_| self.pane == Pane::Runs)
    }

    pub(super) fn filter_runs(&mut self, text: String) {
        if self.runs.is_in_detail {
            self.runs.view = View::Log;
            return self.runs.log.search_for(text);
        }
        let held = self.held_run();
        self.reselect(|runs| {
            runs.filter = text;
            held
        });
    }

    pub(super) fn show_run(&mut self, run: Run) {
        self.go(Pane::Runs);
        self.reselect(|runs| {
            runs.filter.clear();
            Some(run.id).inspect(|_| runs.merge(run))
        });
    }

    pub(super) fn on_run(&mut self, run: Run) {
        let held = self.held_run();
        self.reselect(|runs| {
            runs.merge(run);
            held
        });
    }

    pub(super) fn on_log(&mut self, run: RunId, lines: Vec<LogLine>) {
        if self.held_run() == Some(run) && !self.runs.log.extend(lines) {
            self.request(Command::Log { run, from: self.runs.log.next_index() });
        }
    }

    pub(super) fn runs_action(&mut self, action: Action) {
        let Some(run) = self.runs.selected().cloned() else { return };
        let runs = &mut self.runs;
        match (action, &run.task) {
            (Action::Cancel, _) => self.request(Command::Cancel { run: run.id }),
            (Action::Changes, Some(task)) => self.show_changes(task.to_string(), Some(run.id)),
            (Action::Live, _) => self.watch_run(&run),
            (Action::Run, Some(task)) => {
                self.request(Command::Run { task: task.to_string(), inputs: Default::default() })
            }
            (Action::Grant, Some(task)) => {
                run.error.and_then(|fault| fault.grant).into_iter().for_each(|grant| self.grant(task, grant))
            }
            (Action::Open | Action::Back, _) => runs.is_in_detail = action == Action::Open && !runs.is_in_detail,
            (Action::NextView | Action::PreviousView, _) => {
                let by = if action == Action::NextView { 1 } else { VIEWS.len() - 1 };
                runs.view = VIEWS[(runs.view as usize + by) % VIEWS.len()];
                self.load_run();
            }
            (Action::NextMatch | Action::PreviousMatch, _) => {
                if !runs.log.seek(action == Action::NextMatch) {
                    self.tell(Tone::Plain, t!("runs-nothing-in-log").into());
                }
            }
            _ if runs.is_in_detail || matches!(action, Action::PageUp | Action::PageDown | Action::Follow) => {
                match runs.view {
                    View::Log => runs.log.scroll(action),
                    _ => widgets::scroll(&mut runs.offset, action, PAGE),
                }
            }
            _ => self.reselect(|runs| {
                runs.cursor.step(action, runs.shown.len());
                runs.selected().map(|run| run.id)
            }),
        }
    }

    pub(super) fn runs_reply(&mut self, command: &Command, reply: Reply) {
        match (command, reply) {
            (Command::Run { .. }, Reply::Run(run)) if self.pane != Pane::Runs => self.on_run(*run),
            (_, Reply::Run(run)) => self.show_run(*run),
            (Command::Log { run, .. }, Reply::Log(lines)) => self.on_log(*run, lines),
            (_, Reply::Runs(stored)) => {
                let held = self.held_run();
                self.reselect(|runs| {
                    runs.all.retain(|run| !run.status.is_over() || Some(run.id) == held);
                    stored.into_iter().for_each(|run| runs.merge(run));
                    held
                });
            }
            _ => {}
        }
    }

    pub(super) fn draw_runs(&mut self, frame: &mut Frame, area: Rect) {
        let (runs, theme, now) = (&mut self.runs, &self.theme, self.now);
        if runs.shown.is_empty() {
            let none = t!("runs-no-runs-yet", key = self.keymap.key(Pane::Runs, "tasks"));
            return widgets::vacant(frame, area, if runs.all.is_empty() { &none } else { t!("runs-no-run-fits") });
        }
        let [list, below] =
            widgets::list_and_detail(area, if runs.is_in_detail { runs.shown.len().min(2) } else { runs.shown.len() });
        let row = |at: usize| {
            let run = &runs.all[runs.shown[at]];
            let took =
                if run.status.is_over() { format!("{:.1}s", run.duration_ms as f64 / 1000.0) } else { String::new() };
            let style = if run.flag.is_some() { theme.warning } else { theme.status(run.status) };
            let summary = format!("{}{}", if run.changed { "Δ " } else { "" }, run.summary());
            let plain = [text::relative(run.started_at, now), took, summary].map(|text| cell(&text, Style::new()));
            Row::new(
                [cell(&text::list(&run.task), Style::new()), cell(stored(&run.state()), style)]
                    .into_iter()
                    .chain(plain),
            )
        };
        let columns = [
            (t!("column-task"), Constraint::Length(20)),
            (t!("column-status"), Constraint::Length(11)),
            (t!("column-when"), Constraint::Length(8)),
            (t!("column-took"), Constraint::Length(6)),
            (t!("column-result"), Constraint::Fill(1)),
        ];
        runs.cursor.draw(frame, list, theme, &columns, runs.shown.len(), row);

        let run = &runs.all[runs.shown[runs.cursor.at]];
        let tab = |view: View| {
            if view == runs.view {
                Span::styled(format!("[{}]", view.title()), theme.accent.not_dim())
            } else {
                Span::styled(format!(" {} ", view.title()), theme.muted)
            }
        };
        let panel = widgets::panel(&t!("runs-run", id = run.id), theme).title(Line::from_iter(VIEWS.map(tab)));
        let place = Line::styled(
            if runs.view == View::Log { runs.log.place(run.status.is_over()) } else { String::new() },
            theme.muted,
        );
        let panel = panel.title_bottom(place.right_aligned()).border_style(if runs.is_in_detail {
            theme.accent
        } else {
            theme.border
        });
        let inside = widgets::framed(frame, below, &panel);
        match runs.view {
            View::Log => {
                let ending = if run.status.is_over() {
                    widgets::facts(
                        &[(
                            if run.notifications.is_empty() { msg!("fact-no-alert") } else { msg!("fact-alert") },
                            stored(&run.reason).to_owned(),
                        )],
                        theme,
                        inside.width,
                    )
                } else {
                    Vec::new()
                };
                let [log, end] =
                    Layout::vertical([Constraint::Fill(1), Constraint::Length(ending.len().min(2) as u16)])
                        .areas(inside);
                runs.log.draw(frame, log, theme, run.status.is_over().then_some(run.duration_ms));
                frame.render_widget(ratatui::widgets::Paragraph::new(ending), end);
            }
            View::Result => widgets::scrolled(
                frame,
                inside,
                Passage::lines(&outcome(run), theme, inside.width),
                &mut runs.offset,
                theme,
            ),
            View::Outline if runs.outline.is_empty() => widgets::vacant(frame, inside, t!("runs-no-outline")),
            View::Outline => widgets::scrolled(
                frame,
                inside,
                widgets::paragraph(&runs.outline, inside.width),
                &mut runs.offset,
                theme,
            ),
            View::Picture if picture_of(run).is_none() => widgets::vacant(frame, inside, t!("runs-no-picture")),
            View::Picture if self.dialog.is_none() => self.picture.draw(frame, inside, &format!("run {}", run.id)),
            View::Picture => {}
        }
    }
}

fn outcome(run: &Run) -> Vec<Passage> {
    let mut facts: Vec<_> = run.error.iter().map(|fault| (msg!("fact-error"), fault.located())).collect();
    facts.extend(run.flag.iter().map(|flag| (msg!("fact-flagged"), flag.clone())));
    facts.extend(run.notifications.iter().map(|each| (msg!("fact-told-you"), each.body.clone())));
    facts.extend((!run.reason.is_empty()).then(|| (msg!("fact-because"), stored(&run.reason).to_owned())));
    facts.extend(run.fetch_in_words().map(|way| (msg!("fact-fetched"), way)));
    facts.extend(run.files.iter().map(|file| (msg!("fact-kept"), file.display().to_string())));
    let sign = |change: &String| {
        if change.contains(" → ") {
            '~'
        } else if change.contains("new: ") {
            '+'
        } else {
            '-'
        }
    };
    let changes = run.changes.iter().map(|change| format!("{} {}\n", sign(change), change_in_words(change))).collect();
    let result = (!run.result.is_null()).then(|| Passage::Script(text::shorten(&format!("{:#}", run.result), 50_000)));
    [Passage::Diff(changes), Passage::Facts(facts)].into_iter().chain(result).collect()
}
