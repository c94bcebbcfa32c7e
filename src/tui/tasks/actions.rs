//! What can be done to the tasks that are chosen, and what comes of it.

use std::{io::Write, path::Path};

use jiff::tz::TimeZone;

use super::{Entry, Export, Order};
use crate::{
    domain::{Fault, Grant, Name, OptionOperation, Task, TaskId, Version, text},
    policy::task::results,
    protocol::{Command, Reply, RowState, TaskChange, TaskDetail},
    tui::{
        app::{App, Pane, Subject, Tone},
        commands::Action,
        dialog::{Choice, Dialog, Passage, Submit},
        form::Form,
        general::path_of,
        widgets,
    },
};

fn change(task: &Task, change: TaskChange) -> Command {
    Command::Change { task: task.name.to_string(), change }
}

/// "kettle", or "3 tasks".
fn in_words(tasks: &[Task]) -> String {
    if let [only] = tasks { only.name.to_string() } else { t!("count-tasks", count = tasks.len()) }
}

fn write_new(file: &Path, content: &str) -> Result<String, Fault> {
    let written = std::fs::File::create_new(file).and_then(|mut file| file.write_all(content.as_bytes()));
    written
        .map(|()| t!("tasks-wrote", file = file.display()))
        .map_err(|error| Fault::usage(t!("tasks-cannot-write-give", file = file.display(), error)))
}

impl App {
    pub(in crate::tui) fn tasks_action(&mut self, action: Action, argument: &str) -> Result<(), Fault> {
        let tasks = &mut self.tasks;
        match (action, tasks.selected().cloned()) {
            (Action::Undo, _) => {
                tasks.deleted.pop().into_iter().for_each(|tasks| self.request(Command::Restore { tasks }))
            }
            (Action::Back, _) => tasks.marked.clear(),
            (Action::PageUp | Action::PageDown, _) => widgets::scroll(&mut tasks.offset, action, widgets::PAGE),
            (Action::MarkAll, _) => {
                tasks.marked.extend(tasks.shown.iter().flat_map(Entry::tasks).map(|at| tasks.all[*at].task.id))
            }
            (Action::Group, _) => {
                let tags = tasks.all.iter().flat_map(|view| &view.task.task_options.tags).cloned().map(Some);
                let folded = tasks.folded.is_none().then(|| tags.chain([None]).collect());
                tasks.rearrange(|tasks| (tasks.folded, tasks.cursor.at) = (folded, 0));
                self.load_detail();
            }
            (Action::Fold, _) | (Action::Open, None) => {
                let mut above = tasks.shown.iter().enumerate().take(tasks.cursor.at + 1).rev();
                if let Some((at, tag)) = above.find_map(|(at, entry)| Some((at, entry.group()?.tag.clone()))) {
                    tasks.cursor.at = at;
                    tasks.rearrange(|tasks| tasks.folded = tasks.folded.take().map(|folded| &folded ^ &[tag].into()));
                }
            }
            (Action::Changes, Some(view)) => self.show_changes(view.task.name.to_string(), None),
            (Action::Details, _) => {
                let zone = TimeZone::get(&self.zone).unwrap_or(TimeZone::UTC);
                self.dialog = tasks.detail().map(|detail| {
                    let passages = vec![
                        Passage::Script(detail.script.source.clone()),
                        Passage::Facts(detail.facts(self.now, &zone)),
                    ];
                    Dialog::text(detail.view.task.name.as_str(), passages)
                });
            }
            (Action::Sort, _) => {
                let next = [Order::Changed, Order::Health, Order::Next, Order::Last, Order::Name][tasks.order as usize];
                tasks.rearrange(|tasks| tasks.order = next);
            }
            (Action::Mark | Action::Up | Action::Down | Action::Top | Action::Bottom, _) => {
                if action == Action::Mark {
                    tasks.marked = &tasks.marked ^ &tasks.under_cursor().iter().map(|view| view.task.id).collect();
                }
                tasks.cursor.step(if action == Action::Mark { Action::Down } else { action }, tasks.shown.len());
                tasks.offset = 0;
                self.load_detail();
            }
            (Action::Grant, Some(view)) => {
                view.wanted_grant().into_iter().for_each(|grant| self.grant(&view.task.name, grant.clone()))
            }
            (Action::Accept, Some(view)) => self.approve(view.task.id),
            (Action::RenewLogin, Some(view)) => self.renew_login(&view.task),
            (Action::Edit, Some(view)) => {
                if let Some(source) = tasks.detail().map(|detail| detail.script.source.clone()) {
                    self.edit(Subject::Task(view.task.name), &source);
                }
            }
            (Action::Open, Some(view)) => view.last_run.into_iter().for_each(|run| self.show_run(run)),
            (Action::Revise, Some(view)) => self.revise(view.task.name.as_str(), argument)?,
            (Action::Versions, Some(view)) => self.request(Command::Versions { task: view.task.name.to_string() }),
            (Action::State, Some(view)) => self.request(Command::State { task: view.task.name.to_string() }),
            _ => self.act_on_chosen(action, argument)?,
        }
        Ok(())
    }

    fn act_on_chosen(&mut self, action: Action, argument: &str) -> Result<(), Fault> {
        let chosen: Vec<Task> = self.tasks.chosen().into_iter().map(|view| view.task.clone()).collect();
        let each = |command: &dyn Fn(&Task) -> Command| chosen.iter().map(command).collect::<Vec<_>>();
        let commands = match action {
            Action::Run => each(&|task| Command::Run { task: task.name.to_string(), inputs: Default::default() }),
            Action::Toggle => {
                let enabled = Some(chosen.iter().all(|task| !task.enabled));
                each(&|task| change(task, TaskChange { enabled, ..TaskChange::default() }))
            }
            Action::Tag | Action::Untag => {
                let tag: Name = argument.trim_start_matches('#').parse()?;
                let operation = if action == Action::Tag { OptionOperation::Add } else { OptionOperation::Remove };
                each(&|task| change(task, TaskChange::of_option(operation.of("tag", &tag))))
            }
            Action::Delete => {
                self.tell(
                    Tone::Good,
                    t!(
                        "tasks-deleted-press-undo",
                        which = in_words(&chosen),
                        key = self.keymap.key(Pane::Tasks, "undo")
                    ),
                );
                vec![Command::Trash { tasks: chosen.iter().map(|task| task.id).collect() }]
            }
            Action::Options => {
                self.dialog = Form::task_options(chosen, self.zone.clone(), self.now).map(Dialog::Form);
                Vec::new()
            }
            Action::Reset => {
                let resets = Submit::Send(each(&|task| Command::ResetState { task: task.name.to_string() }));
                self.dialog = Some(Dialog::confirm(
                    &t!("tasks-forget-state-baseline", which = in_words(&chosen)),
                    Vec::new(),
                    resets,
                ));
                Vec::new()
            }
            Action::Export | Action::Results => {
                let file = path_of(argument);
                if file.exists() {
                    return Err(Fault::usage(t!("tasks-there-already-give", file = file.display())));
                }
                self.tasks.export = Some(Export { file, awaited: chosen.len(), records: Vec::new() });
                match action {
                    Action::Export => {
                        vec![Command::Export { tasks: chosen.iter().map(|task| task.name.to_string()).collect() }]
                    }
                    _ => each(&|task| Command::Runs { task: Some(task.name.to_string()), limit: usize::MAX }),
                }
            }
            _ => Vec::new(),
        };
        commands.into_iter().for_each(|command| self.request(command));
        Ok(())
    }

    pub(in crate::tui) fn grant(&mut self, task: &Name, grant: Grant) {
        let mut change = TaskChange::default();
        change.grant.add(grant.clone());
        let question = t!("tasks-grant", task, grant = grant.flag());
        self.dialog =
            Some(Dialog::confirm(&question, Vec::new(), Command::Change { task: task.to_string(), change }.into()));
    }

    pub(in crate::tui) fn renew_login(&mut self, task: &Task) {
        match task.grants.login.clone() {
            Some(login) => self.sign_in(login, task.url.clone()),
            None => self.sign_in(Name::of_site(&task.url), task.url.clone()),
        }
    }

    /// What is approved is what the daemon has just shown.
    pub(in crate::tui) fn approve(&mut self, id: TaskId) {
        if let Some(view) = self.tasks.all.iter().find(|view| view.task.id == id) {
            self.tasks.approving = Some(id);
            self.request(Command::Show { task: view.task.name.to_string() });
        }
    }

    fn approval(&self, detail: &TaskDetail) -> Dialog {
        let (name, facts) =
            (&detail.view.task.name, detail.facts(self.now, &TimeZone::get(&self.zone).unwrap_or(TimeZone::UTC)));
        let (question, about) = match &detail.repair {
            Some(repair) => {
                let facts = facts.into_iter().filter(|(label, _)| {
                    [msg!("fact-page"), msg!("fact-repair"), msg!("fact-it-may-do"), msg!("fact-model-asks")]
                        .contains(label)
                });
                (
                    t!("tasks-approve-repair", name),
                    [Passage::Facts(facts.collect()), Passage::Diff(repair.script.diff.clone())],
                )
            }
            None => (
                t!("tasks-approve-enable", name),
                [Passage::Facts(facts), Passage::Script(detail.script.source.clone())],
            ),
        };
        Dialog::confirm(&question, about.into(), Command::from(detail.approval()).into())
    }

    pub(in crate::tui) fn save_script(&mut self, task: &Name, source: String) {
        self.request(Command::Change {
            task: task.to_string(),
            change: TaskChange { source: Some(source), ..TaskChange::default() },
        });
    }

    fn version_menu(&self, task: &str, versions: &[Version]) -> Dialog {
        let choice = |(at, version): (usize, &Version)| {
            let rollback =
                Vec::from_iter((at > 0).then(|| Command::RollBack { task: task.into(), to: Some(version.number) }));
            let aside = if at == 0 { t!("tasks-current").into() } else { text::relative(version.created_at, self.now) };
            let mut choice =
                Choice::new([&format!("v{}", version.number), &version.origin(), &aside], Submit::Send(rollback));
            choice.preview = vec![if version.diff.is_empty() {
                Passage::Script(version.source.clone())
            } else {
                Passage::Diff(version.diff.clone())
            }];
            choice
        };
        Dialog::menu(&t!("tasks-versions-enter-rolls", task), versions.iter().enumerate().map(choice).collect())
    }

    pub(in crate::tui) fn tasks_reply(&mut self, command: &Command, reply: Reply) {
        match (command, reply) {
            (_, Reply::Tasks(mut views)) => {
                let before = self.tasks.selected().map(|view| view.task.id);
                match command {
                    Command::Task { id } => self.tasks.replace(*id, views.pop()),
                    _ => self.tasks.replace_all(views),
                }
                let selected = self.tasks.selected().map(|view| view.task.id);
                if !matches!(command, Command::Task { id } if Some(*id) != selected && selected == before) {
                    self.load_detail();
                }
            }
            (Command::Show { .. }, Reply::Task(detail)) => {
                if self.tasks.approving.take_if(|id| *id == detail.view.task.id).is_some() {
                    self.dialog = Some(self.approval(&detail));
                }
                if self.tasks.selected().is_some_and(|view| view.task.id == detail.view.task.id) {
                    self.tasks.detail = Some(detail);
                }
            }
            (Command::Change { .. }, _) if matches!(self.dialog, Some(Dialog::Changes(_))) => self.reload_changes(),
            (_, Reply::Changes(view)) => self.changes_reply(command, view),
            (_, Reply::Task(detail)) => self.tell_of_change(command, &detail),
            (Command::Points { task, .. }, Reply::Points(points)) => self.tasks.points = Some((task.clone(), points)),
            (Command::Trash { tasks }, _) => self.tasks.deleted.push(tasks.clone()),
            (Command::Restore { .. }, _) => self.tell(Tone::Good, t!("tasks-brought-back").into()),
            (Command::Versions { task }, Reply::Versions(versions)) => {
                self.dialog = Some(self.version_menu(task, &versions))
            }
            (Command::State { task }, Reply::States(states)) => {
                let passage = |row: &RowState| Passage::Facts(row.facts());
                self.dialog = Some(Dialog::text(&t!("tasks-state", task), states.iter().map(passage).collect()));
            }
            (_, Reply::Import(report)) if !report.plain_watches.is_empty() => self.dialog = Some(approval_of(&report)),
            (_, Reply::Import(report)) => {
                let advice = t!("tasks-each-waits-for", key = self.keymap.key(Pane::Tasks, "inbox"));
                let passages = [report.in_words()].into_iter().chain((!report.imported.is_empty()).then_some(advice));
                self.dialog = Some(Dialog::text(t!("tasks-import"), passages.map(Passage::Text).collect()));
            }
            (_, reply) => self.export_reply(reply).unwrap_or_else(|fault| self.complain(&fault)),
        }
    }

    fn tell_of_change(&mut self, command: &Command, detail: &TaskDetail) {
        let name = &detail.view.task.name;
        let words = match command {
            Command::Change { change, .. } if !change.grant.flags().is_empty() => {
                t!(
                    "tasks-granted-press-run",
                    name,
                    grant = change.grant.flags().join(" "),
                    key = self.keymap.key(Pane::Tasks, "run")
                )
            }
            Command::Approve { .. } => t!("tasks-approved", name),
            Command::RollBack { .. } => t!("tasks-rolled-back", name, origin = detail.script.origin()),
            Command::ResetState { .. } => t!("tasks-next-run-as", name),
            _ if self.tasks.marked.len() > 1 => t!("tasks-saved-marked-tasks", count = self.tasks.marked.len()),
            _ => t!("tasks-saved", name),
        };
        if matches!(command, Command::Change { change, .. } if change.source.is_some()) {
            self.unsaved.remove(&Subject::Task(name.clone()));
        }
        self.tell(Tone::Good, words);
    }

    fn export_reply(&mut self, reply: Reply) -> Result<(), Fault> {
        let Some(mut export) = self.tasks.export.take() else { return Ok(()) };
        let content = match reply {
            Reply::Text(tasks) => tasks,
            Reply::Runs(runs) => {
                export.records.extend(results::records(&runs));
                export.awaited -= 1;
                if export.awaited > 0 {
                    self.tasks.export = Some(export);
                    return Ok(());
                }
                let is_csv = export.file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
                if is_csv {
                    results::to_csv(&export.records)
                } else {
                    export.records.iter().map(|record| format!("{record}\n")).collect()
                }
            }
            _ => return Ok(()),
        };
        write_new(&export.file, &content).map(|words| self.tell(Tone::Good, words))
    }
}

/// The report of an import, which offers to approve its plain watches at once.
fn approval_of(report: &crate::protocol::ImportReport) -> Dialog {
    let watches = &report.plain_watches;
    let question = t!("tasks-approve-enable-below", count = watches.len());
    let rest = (report.imported.len() > watches.len()).then(|| t!("tasks-others-wait-for"));
    let tasks = report.imported.iter().map(|view| &view.task);
    let pages = tasks.filter(|task| watches.iter().any(|(name, _)| *name == task.name));
    let pages: Vec<String> = pages.map(|task| format!("{}  {}", task.name, task.url)).collect();
    let passages = [
        report.in_words(),
        [question.as_str()].into_iter().chain(rest).collect::<Vec<_>>().join(t!("text-between-sentences")),
        pages.join("\n"),
    ]
    .map(Passage::Text)
    .into();
    let approve = |(name, seen): &(Name, String)| Command::Approve { task: name.to_string(), seen: seen.clone() };
    let submit = Some(Submit::Send(watches.iter().map(approve).collect()));
    Dialog::Text { title: t!("tasks-import").into(), passages, offset: 0, submit }
}
