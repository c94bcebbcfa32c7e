//! The list of tasks: filtered, sorted and marked.

mod actions;
mod draw;
mod groups;

use std::{collections::BTreeSet, path::PathBuf};

use self::groups::{Entry, Group};
use super::{
    app::{App, Pane},
    commands::Action,
    list::Cursor,
};
use crate::{
    domain::{FaultKind, Name, Point, Run, RunStatus, TaskId},
    language::stored,
    protocol::{Command, TaskDetail, TaskView},
};

const POINTS_CHARTED: usize = 500;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Order {
    #[default]
    Name,
    Changed,
    Health,
    Next,
    Last,
}

/// The worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Health {
    Failing,
    NeedsYou,
    Running,
    Good,
    Idle,
}

impl Health {
    fn of(view: &TaskView) -> Self {
        match view.last_run.as_ref().map(|run| (run.status, run.flag.is_some())) {
            _ if view.running => Self::Running,
            _ if view.awaits_approval() => Self::NeedsYou,
            Some(_) if !view.task.enabled => Self::Idle,
            Some((RunStatus::Ok, false)) => Self::Good,
            Some((RunStatus::Ok | RunStatus::Interrupted, _)) => Self::NeedsYou,
            None | Some((RunStatus::Cancelled, _)) => Self::Idle,
            Some(_) => Self::Failing,
        }
    }
}

/// A file that is written once the daemon has answered for every task.
struct Export {
    file: PathBuf,
    awaited: usize,
    records: Vec<serde_json::Value>,
}

#[derive(Default)]
pub struct Tasks {
    pub all: Vec<TaskView>,
    /// For each of `all`, what a filter looks at, in lower case.
    haystacks: Vec<String>,
    /// Those that pass the filter, in order.
    shown: Vec<Entry>,
    /// While the tasks are grouped by tag, the groups that are folded.
    folded: Option<BTreeSet<Option<Name>>>,
    filter: String,
    order: Order,
    cursor: Cursor,
    marked: BTreeSet<TaskId>,
    detail: Option<Box<TaskDetail>>,
    points: Option<(String, Vec<Point>)>,
    offset: usize,
    /// Each deletion that can be undone, the latest last.
    deleted: Vec<Vec<TaskId>>,
    export: Option<Export>,
    /// The task whose approval dialog is to open when its detail has come.
    approving: Option<TaskId>,
    is_loaded: bool,
}

fn has_expired_login(run: &Run) -> bool {
    run.error.as_ref().is_some_and(|fault| fault.kind == FaultKind::LoginExpired)
}

fn haystack(view: &TaskView) -> String {
    let tags: String = view.task.task_options.tags.iter().map(|tag| format!(" #{tag}")).collect();
    let state = view.state();
    format!("{} {state} {} {}{tags}", view.task.name, stored(&state), view.task.url).to_lowercase()
}

impl Tasks {
    pub fn filter(&self) -> &str {
        &self.filter
    }

    fn selected(&self) -> Option<&TaskView> {
        self.all.get(self.shown.get(self.cursor.at)?.task()?)
    }

    fn selected_group(&self) -> Option<&Group> {
        self.shown.get(self.cursor.at)?.group()
    }

    /// The selected task, or all of the selected group.
    fn under_cursor(&self) -> Vec<&TaskView> {
        self.shown.get(self.cursor.at).into_iter().flat_map(Entry::tasks).map(|at| &self.all[*at]).collect()
    }

    /// Those that are marked, or else those under the cursor.
    fn chosen(&self) -> Vec<&TaskView> {
        match self.marked.is_empty() {
            true => self.under_cursor(),
            false => self.all.iter().filter(|view| self.marked.contains(&view.task.id)).collect(),
        }
    }

    pub fn detail(&self) -> Option<&TaskDetail> {
        self.detail.as_deref().filter(|detail| self.selected().is_some_and(|view| view.task.id == detail.view.task.id))
    }

    /// Those whose last run found this login expired.
    pub fn stalled_by(&self, login: &Name) -> Vec<Name> {
        let is_stalled = |view: &&TaskView| {
            view.task.grants.login.as_ref() == Some(login) && view.last_run.as_ref().is_some_and(has_expired_login)
        };
        self.all.iter().filter(is_stalled).map(|view| view.task.name.clone()).collect()
    }

    pub fn offers(&self, action: Action) -> bool {
        match (action, self.selected()) {
            (Action::Undo, _) => !self.deleted.is_empty(),
            (Action::Back, _) => true,
            (Action::Fold, _) => self.folded.is_some(),
            (Action::Open, None) => self.selected_group().is_some(),
            (Action::Edit | Action::Revise | Action::Versions | Action::State | Action::Details, None) => false,
            (Action::Changes | Action::Grant | Action::Accept | Action::RenewLogin, None) => false,
            (_, None) => self.selected_group().is_some(),
            (Action::Changes, Some(view)) => view.last_change.is_some(),
            (Action::Grant, Some(view)) => view.wanted_grant().is_some(),
            (Action::Accept, Some(view)) => view.awaits_approval(),
            (Action::Open, Some(view)) => view.last_run.is_some(),
            (Action::RenewLogin, Some(view)) => view.last_run.as_ref().is_some_and(has_expired_login),
            _ => true,
        }
    }

    /// Changes the list, and keeps the cursor on its task.
    fn rearrange(&mut self, change: impl FnOnce(&mut Self)) {
        let held = self.selected().map(|view| view.task.id);
        change(self);
        let words: Vec<String> = self.filter.to_lowercase().split_whitespace().map(str::to_owned).collect();
        let mut shown: Vec<usize> =
            (0..self.all.len()).filter(|at| words.iter().all(|word| self.haystacks[*at].contains(word))).collect();
        // `all` is in the order of the names, which a stable sort keeps among equals.
        let all = &self.all;
        match self.order {
            Order::Name => {}
            Order::Changed => {
                shown.sort_by_key(|at| std::cmp::Reverse(all[*at].last_change.as_ref().map(|change| change.at)))
            }
            Order::Health => shown.sort_by_key(|at| Health::of(&all[*at])),
            Order::Next => shown.sort_by_key(|at| all[*at].task.plan.due().unwrap_or(jiff::Timestamp::MAX)),
            Order::Last => {
                shown.sort_by_key(|at| std::cmp::Reverse(all[*at].last_run.as_ref().map(|run| run.started_at)))
            }
        }
        self.shown = groups::arrange(all, shown, self.folded.as_ref());
        self.select(held);
    }

    fn select(&mut self, id: Option<TaskId>) {
        // A task with several tags is listed under each.
        let is_it = |at: &usize| self.shown[*at].task().is_some_and(|task| Some(self.all[task].task.id) == id);
        let at = (0..self.shown.len()).filter(is_it).min_by_key(|at| at.abs_diff(self.cursor.at));
        self.cursor.at = at.unwrap_or(self.cursor.at).min(self.shown.len().saturating_sub(1));
    }

    fn replace_all(&mut self, views: Vec<TaskView>) {
        self.rearrange(|tasks| {
            let ids: BTreeSet<_> = views.iter().map(|view| view.task.id).collect();
            tasks.marked.retain(|id| ids.contains(id));
            (tasks.haystacks, tasks.all, tasks.is_loaded) = (views.iter().map(haystack).collect(), views, true);
        });
    }

    /// With no view, the task is gone.
    fn replace(&mut self, id: TaskId, view: Option<TaskView>) {
        self.rearrange(|tasks| {
            if let Some(at) = tasks.all.iter().position(|old| old.task.id == id) {
                drop((tasks.all.remove(at), tasks.haystacks.remove(at)));
            }
            let Some(view) = view else {
                tasks.marked.remove(&id);
                return;
            };
            let at = tasks.all.partition_point(|other| other.task.name < view.task.name);
            tasks.haystacks.insert(at, haystack(&view));
            tasks.all.insert(at, view);
        });
    }
}

impl App {
    pub(super) fn filter_tasks(&mut self, filter: String) {
        self.tasks.rearrange(|tasks| (tasks.filter, tasks.cursor.at) = (filter, 0));
        self.load_detail();
    }

    pub(super) fn load_detail(&mut self) {
        let Some(view) = self.tasks.selected().filter(|_| self.pane == Pane::Tasks) else { return };
        let (task, has_numbers) = (view.task.name.to_string(), view.trend.len() > 1 || !view.task.rows.is_empty());
        self.request(Command::Show { task: task.clone() });
        if has_numbers {
            self.request(Command::Points { task, limit: POINTS_CHARTED });
        }
    }

    /// Goes to a task, whatever the filter was.
    pub(super) fn show_task(&mut self, id: TaskId) {
        self.tasks.rearrange(|tasks| {
            (tasks.filter, tasks.folded) = (String::new(), tasks.folded.take().map(|_| BTreeSet::new()))
        });
        self.tasks.marked.clear();
        self.tasks.select(Some(id));
        self.go(Pane::Tasks);
    }
}
