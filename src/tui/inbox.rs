//! The inbox: all that waits for the user, and then what errand has told them.

use std::collections::BTreeSet;

use ratatui::{
    Frame,
    layout::{Constraint, Rect},
    style::Style,
    widgets::Row,
};

use super::{
    app::{App, Pane, Tone},
    commands::Action,
    dialog::Passage,
    list::{self, Cursor},
    widgets::{self, PAGE, cell},
};
use crate::{
    domain::{ConversationId, FaultKind, InboxEntry, NotificationId, NotificationKind, Question, text},
    language::stored,
    protocol::{Command, Reply, TaskView},
};

const ENTRIES_KEPT: usize = 5000;

#[derive(Default)]
pub struct Inbox {
    /// Newest first.
    entries: Vec<InboxEntry>,
    pub questions: Vec<Question>,
    pub filter: String,
    /// Those that were unread when the pane was entered, which keep their mark while it is open.
    fresh: BTreeSet<NotificationId>,
    cursor: Cursor,
    offset: usize,
}

impl Inbox {
    pub fn unread(&self) -> usize {
        self.entries.iter().filter(|entry| !entry.read).count()
    }
}

#[derive(Clone, Copy)]
pub enum Item<'a> {
    Question(&'a Question),
    Proposal(ConversationId, &'a str),
    Approval(&'a TaskView),
    Grant(&'a TaskView),
    Login(&'a TaskView),
    Told(&'a InboxEntry),
}

impl Item<'_> {
    /// What it is, whose it is, and what there is to say.
    fn words(self) -> [String; 3] {
        let of_task = |kind: &str, view: &TaskView, body| [kind.into(), view.task.name.to_string(), body];
        let error = |view: &TaskView| text::list(view.last_run.as_ref().and_then(|run| run.error.as_ref()));
        match self {
            Self::Question(question) => [
                if question.page.is_some() { t!("inbox-take-over") } else { t!("inbox-question") }.into(),
                question.asker().into(),
                question.in_full(),
            ],
            Self::Proposal(_, name) => [t!("inbox-proposal").into(), name.into(), t!("inbox-waits-in-chat").into()],
            Self::Approval(view) if view.has_repair => {
                of_task(t!("inbox-repair"), view, t!("inbox-site-changed-look").into())
            }
            Self::Approval(view) => of_task(t!("inbox-import"), view, t!("inbox-runs-once-you").into()),
            Self::Grant(view) => of_task(t!("inbox-blocked"), view, error(view)),
            Self::Login(view) => of_task(t!("inbox-sign-in"), view, error(view)),
            Self::Told(InboxEntry { notification, .. }) => [
                stored(&format!("{:?}", notification.kind).to_lowercase()).into(),
                notification.title.clone(),
                notification.body.clone(),
            ],
        }
    }
}

impl App {
    /// All that needs the user's decision.
    pub(super) fn waiting(&self) -> Vec<Item<'_>> {
        let of_task = |view| match TaskView::trouble(view) {
            _ if view.awaits_approval() => Some(Item::Approval(view)),
            Some(fault) if fault.kind == FaultKind::LoginExpired => Some(Item::Login(view)),
            _ => view.wanted_grant().map(|_| Item::Grant(view)),
        };
        // The one on the screen needs no pointer to it.
        let talks = self.chat.talks.iter().skip(usize::from(self.pane == Pane::Chat));
        let proposals =
            talks.filter_map(|talk| Some(Item::Proposal(talk.conversation.id, talk.proposal.as_ref()?.name.as_str())));
        self.inbox
            .questions
            .iter()
            .map(Item::Question)
            .chain(proposals)
            .chain(self.tasks.all.iter().filter_map(of_task))
            .collect()
    }

    fn inbox_items(&self) -> Vec<Item<'_>> {
        let mut items = self.waiting();
        items.extend(self.inbox.entries.iter().map(Item::Told));
        items.retain(|item| self.inbox.filter.is_empty() || list::matches(&self.inbox.filter, &item.words().join(" ")));
        items
    }

    pub(super) fn selected_notification(&self) -> Option<&InboxEntry> {
        if let Item::Told(entry) = *self.inbox_items().get(self.inbox.cursor.at)? { Some(entry) } else { None }
    }

    pub(super) fn inbox_offers(&self, action: Action) -> bool {
        match action {
            Action::Open => !self.inbox_items().is_empty(),
            Action::Changes => self.selected_notification().is_some_and(|entry| entry.notification.kind.is_news()),
            _ => true,
        }
    }

    pub(super) fn inbox_action(&mut self, action: Action) {
        let items = self.inbox_items();
        match (action, items.get(self.inbox.cursor.at).copied()) {
            (Action::Open, Some(Item::Question(question))) => self.answer(&question.clone()),
            (
                Action::Open,
                Some(
                    Item::Proposal(conversation, _) | Item::Told(&InboxEntry { conversation: Some(conversation), .. }),
                ),
            ) => {
                self.switch_to(conversation);
                self.go(Pane::Chat);
            }
            (Action::Open, Some(Item::Approval(view))) => self.approve(view.task.id),
            (Action::Open, Some(Item::Grant(view))) => {
                let name = view.task.name.clone();
                view.wanted_grant().cloned().into_iter().for_each(|grant| self.grant(&name, grant));
            }
            (Action::Open, Some(Item::Login(view))) => self.renew_login(&view.task.clone()),
            (
                Action::Open,
                Some(Item::Told(&InboxEntry {
                    task_id: Some(task),
                    notification:
                        crate::domain::Notification { kind: NotificationKind::Healed | NotificationKind::Approval, .. },
                    ..
                })),
            ) => self.show_task(task),
            (Action::Open | Action::Changes, Some(Item::Told(entry)))
                if let Some(task) = &entry.task
                    && (action == Action::Changes || entry.notification.kind == NotificationKind::Change) =>
            {
                self.show_changes(task.to_string(), entry.run)
            }
            (Action::Open, Some(Item::Told(entry))) => {
                self.request(Command::FindRun { of: entry.run.map(|run| run.to_string()) })
            }
            (Action::PageUp | Action::PageDown, _) => widgets::scroll(&mut self.inbox.offset, action, PAGE),
            _ => {
                let count = items.len();
                self.inbox.cursor.step(action, count);
                self.inbox.offset = 0;
            }
        }
    }

    pub(super) fn on_notification(&mut self, entry: InboxEntry) {
        let task = self.tasks.all.iter().find(|view| Some(view.task.id) == entry.task_id);
        let is_in_view = self.pane == Pane::Inbox
            || self.pane == Pane::Chat && entry.conversation == Some(self.chat_id())
            || self.pane == Pane::Chat && task.is_some_and(|view| view.task.conversation == Some(self.chat_id()));
        if !is_in_view {
            let tone = if entry.notification.kind == NotificationKind::Failure { Tone::Bad } else { Tone::Good };
            self.tell(tone, format!("{}: {}", entry.notification.title, entry.notification.body));
        }
        self.inbox.entries.truncate(ENTRIES_KEPT);
        self.inbox.entries.insert(0, entry);
    }

    pub(super) fn mark_inbox_seen(&mut self) {
        if self.pane != Pane::Inbox {
            self.inbox.fresh.clear();
        } else if self.inbox.unread() > 0 {
            for entry in self.inbox.entries.iter_mut().filter(|entry| !entry.read) {
                entry.read = true;
                self.inbox.fresh.insert(entry.id);
            }
            self.request(Command::Inbox { mark_read: true });
        }
    }

    pub(super) fn inbox_reply(&mut self, command: &Command, reply: Reply) {
        match (command, reply) {
            (Command::Inbox { mark_read }, Reply::Inbox(entries)) => {
                self.inbox.entries =
                    entries.into_iter().map(|entry| InboxEntry { read: entry.read || *mark_read, ..entry }).collect();
            }
            (_, Reply::Questions(questions)) => self.inbox.questions = questions,
            _ if self.page.is_handed_over() && self.pane == Pane::Page => {
                let pane = if self.page.is_the_agents() { Pane::Chat } else { Pane::Runs };
                self.finish_page(t!("inbox-handed-back-goes").into());
                self.go(pane);
            }
            _ => {}
        }
    }

    pub(super) fn draw_inbox(&mut self, frame: &mut Frame, area: Rect) {
        let (items, theme, mut cursor, mut offset) =
            (self.inbox_items(), &self.theme, self.inbox.cursor, self.inbox.offset);
        if items.is_empty() {
            return widgets::vacant(
                frame,
                area,
                if self.inbox.filter.is_empty() {
                    t!("inbox-nothing-yet-alerts")
                } else {
                    t!("inbox-nothing-fits-filter")
                },
            );
        }
        let [list, below] = widgets::list_and_detail(area, items.len());
        let row = |at: usize| {
            let [kind, whose, body] = items[at].words();
            let (mark, when, style) = match items[at] {
                Item::Told(entry) => {
                    let style =
                        if entry.notification.kind == NotificationKind::Failure { theme.bad } else { theme.good };
                    (
                        if self.inbox.fresh.contains(&entry.id) { "*" } else { "" },
                        text::relative(entry.at, self.now),
                        style,
                    )
                }
                _ => ("!", t!("inbox-waits").into(), theme.warning),
            };
            Row::new([
                cell(mark, style),
                cell(&when, Style::new()),
                cell(&kind, style),
                cell(&whose, Style::new()),
                cell(&body, Style::new()),
            ])
        };
        let columns = [
            ("", Constraint::Length(1)),
            (t!("column-when"), Constraint::Length(8)),
            (t!("column-what"), Constraint::Length(9)),
            (t!("column-task"), Constraint::Length(18)),
            ("", Constraint::Fill(1)),
        ];
        cursor.draw(frame, list, theme, &columns, items.len(), row);
        let [_, whose, body] = items[cursor.at].words();
        let inside = widgets::framed(frame, below, &widgets::panel(&whose, theme));
        let undelivered = self.selected_notification().and_then(|entry| entry.undelivered.clone());
        let passages =
            [Passage::Text(body), Passage::Facts(Vec::from_iter(undelivered.map(|why| (msg!("fact-not-sent"), why))))];
        widgets::scrolled(frame, inside, Passage::lines(&passages, theme, inside.width), &mut offset, theme);
        (self.inbox.cursor, self.inbox.offset) = (cursor, offset);
    }
}
