//! The chat: its conversations and its editor.

mod cockpit;
mod draw;
mod files;
mod jobs;
mod tools;
mod work;

use std::collections::BTreeMap;

use crossterm::event::{KeyCode, KeyEvent};
use jiff::{SignedDuration, Timestamp};
use ratatui_textarea::TextArea;

use super::{
    app::{App, Pane},
    commands::{Action, COMMANDS},
    dialog::{Choice, Dialog, Submit},
    keys, widgets,
};
use crate::{
    domain::{
        Conversation, ConversationId, Fault, Grant, Job, JobId, PageId, Proposal, QuestionId, Remark, RemarkBody,
        Skill, Trial, text,
    },
    language::stored,
    protocol::{Brief, Command, Reply},
};

/// Any that is under way is among the latest few.
const JOBS_FOLLOWED: usize = 50;

pub struct ChatThread {
    pub conversation: Conversation,
    remarks: Vec<Remark>,
    /// The one that waits for a decision.
    pub proposal: Option<Box<Proposal>>,
    /// A request that was blocked before there was a proposal, and what would let it through.
    blocked: Option<(Brief, Grant)>,
    is_loaded: bool,
    /// The latest.
    job: Option<Box<Job>>,
    node_jobs: BTreeMap<JobId, Job>,
    is_paused: bool,
    is_job_saved: bool,
    /// The request for a task that the job is being done for.
    exploring: Option<Brief>,
    /// The agent's words so far.
    thinking: Option<String>,
    /// The last question that came up by itself.
    raised: Option<QuestionId>,
}

impl ChatThread {
    fn of(conversation: Conversation, is_loaded: bool) -> Self {
        let (remarks, proposal, blocked, job, thinking, raised) = Default::default();
        let (node_jobs, is_paused, is_job_saved, exploring) = Default::default();
        Self {
            conversation,
            remarks,
            proposal,
            blocked,
            is_loaded,
            job,
            node_jobs,
            is_paused,
            is_job_saved,
            exploring,
            thinking,
            raised,
        }
    }

    fn begun(now: Timestamp) -> Self {
        let id = now.as_millisecond().unsigned_abs().into();
        Self::of(
            Conversation {
                is_a_tasks: false,
                id,
                name: String::new(),
                page: None,
                workspace: None,
                unread: false,
                used_at: now,
            },
            true,
        )
    }

    fn is_blank(&self) -> bool {
        self.is_loaded
            && self.remarks.is_empty()
            && self.conversation.page.is_none()
            && self.conversation.name.is_empty()
    }

    pub fn title(&self) -> &str {
        if self.conversation.name.is_empty() { t!("chat-untitled") } else { &self.conversation.name }
    }
}

pub struct Chat {
    /// Never empty. The current one is the first.
    pub talks: Vec<ChatThread>,
    editor: TextArea<'static>,
    greeting: Option<String>,
    /// How many lines it is scrolled up.
    back: usize,
    /// The conversation whose request is being worked on.
    working: Option<ConversationId>,
    /// A model's answer so far.
    writing: Option<String>,
    /// How many requests back the editor's text is from.
    recalled: Option<usize>,
    /// For completion, while `/revise` is being typed.
    task_names: Vec<String>,
    has_resumed: bool,
    /// Those of the current workspace, as they were when a slash was last typed.
    skills: Vec<Skill>,
    /// They are to be listed when they come.
    wants_skills: bool,
    files: files::Files,
}

impl Chat {
    pub fn new(now: Timestamp) -> Self {
        Self {
            talks: vec![ChatThread::begun(now)],
            editor: widgets::editor("", true),
            greeting: None,
            back: 0,
            working: None,
            writing: None,
            recalled: None,
            task_names: Vec::new(),
            has_resumed: false,
            skills: Vec::new(),
            wants_skills: false,
            files: files::Files::default(),
        }
    }

    pub fn handshake(&mut self, greeting: String, request: &str) {
        self.greeting = Some(greeting);
        self.paste(request);
    }

    pub fn current(&self) -> &ChatThread {
        &self.talks[0]
    }

    fn talk(&mut self, id: ConversationId) -> Option<&mut ChatThread> {
        self.talks.iter_mut().find(|talk| talk.conversation.id == id)
    }

    pub fn is_working(&self) -> bool {
        self.working.is_some()
    }

    pub fn has_unread(&self) -> bool {
        self.talks.iter().any(|talk| talk.conversation.unread)
    }

    pub fn show_writing(&mut self, markdown: String) {
        self.writing = Some(markdown).filter(|_| self.is_working());
    }

    fn text(&self) -> String {
        self.editor.lines().join("\n").trim().into()
    }

    pub fn set_text(&mut self, text: &str) {
        self.editor = widgets::editor(text, true);
    }

    fn key(&mut self, key: KeyEvent) {
        match keys::name(key).as_str() {
            "^U" => self.set_text(""),
            name if key.code == KeyCode::Enter || ["^J", "Tab"].contains(&name) => {}
            _ => {
                let is_edited = self.editor.input(key);
                self.recalled.take_if(|_| is_edited);
            }
        }
    }

    pub fn paste(&mut self, pasted: &str) {
        self.editor.insert_str(text::plain(&pasted.replace("\r\n", "\n").replace('\r', "\n")));
    }

    pub fn copyable(&self) -> Option<(&'static str, String)> {
        self.current().remarks.iter().rev().find_map(|remark| match &remark.said {
            RemarkBody::Proposal(proposal) => Some((t!("copy-script"), proposal.source.clone())),
            RemarkBody::Markdown(text) | RemarkBody::Notice(text) | RemarkBody::Error(text) => {
                Some((t!("copy-answer"), text.clone()))
            }
            RemarkBody::Yours(_) | RemarkBody::Steer(..) | RemarkBody::Progress(_) | RemarkBody::Step(..) => None,
        })
    }

    fn wanted_grant(&self) -> Option<&Grant> {
        match (&self.current().blocked, self.current().proposal.as_ref().map(|proposal| &proposal.trial)) {
            (Some((_, grant)), _) => Some(grant),
            (None, Some(Trial::Failed { error })) => error.grant.as_ref(),
            _ => None,
        }
    }

    /// The latest first.
    fn requests(&self) -> impl Iterator<Item = &String> {
        self.current()
            .remarks
            .iter()
            .rev()
            .filter_map(|remark| if let RemarkBody::Yours(text) = &remark.said { Some(text) } else { None })
    }

    /// What a slash command that has been begun may become, each with what it does.
    fn completions(&self) -> Vec<(String, String)> {
        let [line] = self.editor.lines() else { return Vec::new() };
        if let Some(begun) = line.strip_prefix("/revise ").filter(|begun| !begun.contains(' ')) {
            let names = self.task_names.iter().filter(|name| name.starts_with(begun));
            return names.take(50).map(|name| (format!("/revise {name} "), String::new())).collect();
        }
        let Some(begun) = line.strip_prefix('/').filter(|begun| !begun.contains(' ')) else { return Vec::new() };
        let entries = COMMANDS
            .iter()
            .filter(|entry| entry.is_in(Pane::Chat) && !entry.is_motion() && entry.name.starts_with(begun));
        let live = entries
            .filter(|entry| entry.panes != [Pane::Chat] || self.offers(entry.action))
            .filter(|entry| entry.action != Action::Answer);
        let skills = self.skills.iter().filter(|skill| skill.name.starts_with(begun) && skill.problem.is_none());
        live.map(|entry| {
            (format!("/{}{}", entry.name, if entry.argument.is_none() { "" } else { " " }), entry.help().into())
        })
        .chain(skills.map(|skill| (format!("/{} ", skill.name), skill.description.clone())))
        .collect()
    }

    pub fn offers(&self, action: Action) -> bool {
        let is_free = self.text().is_empty() || self.recalled.is_some();
        match action {
            Action::Complete => self.completions().first().is_some_and(|(text, _)| *text != self.editor.lines()[0]),
            Action::Stop => self.is_working() || self.current().job_under_way().is_some(),
            Action::NewLine => !self.text().is_empty(),
            Action::Send => !self.text().is_empty() && (!self.is_working() || self.text().starts_with('/')),
            Action::Older => is_free && self.requests().nth(self.recalled.map_or(0, |at| at + 1)).is_some(),
            Action::Newer => self.recalled.is_some(),
            Action::Grant
            | Action::Accept
            | Action::Try
            | Action::Edit
            | Action::Discard
            | Action::Revise
            | Action::Ask
            | Action::SaveJob
            | Action::Rerun
                if self.is_working() =>
            {
                false
            }
            Action::SaveJob
            | Action::Pause
            | Action::Resume
            | Action::TakeOver
            | Action::WatchJob
            | Action::UndoJob
            | Action::Rerun
            | Action::Agents => self.current().offers_for_job(action),
            Action::Grant => self.wanted_grant().is_some(),
            Action::Accept | Action::Try | Action::Edit | Action::Discard => self.current().proposal.is_some(),
            _ => true,
        }
    }
}

impl App {
    pub(super) fn chat_action(&mut self, action: Action, argument: &str) -> Result<(), Fault> {
        let (current, chat) = (self.chat_id(), &mut self.chat);
        match action {
            Action::PageUp => chat.back += widgets::PAGE,
            Action::PageDown => chat.back = chat.back.saturating_sub(widgets::PAGE),
            Action::NewLine => chat.editor.insert_newline(),
            Action::Complete => chat.completions().first().iter().for_each(|(text, _)| chat.set_text(text)),
            Action::Older | Action::Newer => {
                chat.recalled = if action == Action::Older {
                    Some(chat.recalled.map_or(0, |at| at + 1))
                } else {
                    chat.recalled.and_then(|at| at.checked_sub(1))
                };
                chat.set_text(&chat.recalled.and_then(|at| chat.requests().nth(at).cloned()).unwrap_or_default());
            }
            Action::JobSteps
            | Action::SaveJob
            | Action::Pause
            | Action::Resume
            | Action::TakeOver
            | Action::WatchJob
            | Action::UndoJob
            | Action::Rerun
            | Action::Agents => self.job_action(action, argument)?,
            Action::Memory => {
                self.settings.filter = t!("section-memory").into();
                self.go(Pane::Settings);
            }
            Action::Compose => chat.set_text(argument),
            Action::NewChat => {
                let workspace = chat.current().conversation.workspace.clone();
                self.begin_conversation();
                self.chat.talks[0].conversation.workspace = workspace;
            }
            Action::Chats if argument.is_empty() => self.dialog = Some(self.conversation_menu()),
            Action::Chats => self.switch_to(argument.parse()?),
            Action::Rename => {
                chat.talks[0].conversation.name = text::shorten(&text::one_line(argument), 60);
                self.save_conversation(current, Vec::new());
            }
            Action::ForgetChat if argument.is_empty() => {
                let question = t!("chat-remove-conversation-tasks", title = chat.current().title());
                self.dialog =
                    Some(Dialog::confirm(&question, Vec::new(), Submit::Perform(action, current.to_string())));
            }
            Action::ForgetChat => {
                let page = chat.talks.remove(0).conversation.page;
                page.into_iter().for_each(|(page, _)| self.close_page(page));
                self.request(Command::RemoveConversation { conversation: current });
                self.begin_conversation();
            }
            Action::Record if argument.is_empty() && chat.current().conversation.page.is_none() => {
                return Err(Fault::usage(t!("chat-which-page-give")));
            }
            Action::Record if argument.is_empty() => {
                self.go(Pane::Page);
                self.page_action(action, "")?;
            }
            Action::Record => self.open_page(crate::domain::parse_address(argument)?, None, true, false),
            _ => self.work_action(action, argument)?,
        }
        Ok(())
    }

    pub(super) fn chat_key(&mut self, key: KeyEvent) {
        self.chat.key(key);
        if self.chat.text() == "/" {
            self.request(Command::Skills { workspace: self.chat.current().conversation.workspace.clone() });
        }

        if self.chat.text().starts_with('/') {
            self.chat.task_names = self.tasks.all.iter().map(|view| view.task.name.to_string()).collect();
        }
    }

    pub(super) fn chat_id(&self) -> ConversationId {
        self.chat.current().conversation.id
    }

    fn begin_conversation(&mut self) {
        self.chat.talks.retain(|talk| !talk.is_blank());
        let latest =
            self.chat.talks.iter().map(|talk| talk.conversation.used_at + SignedDuration::from_millis(1)).max();
        self.chat.talks.insert(0, ChatThread::begun(latest.unwrap_or(self.now).max(self.now)));
        (self.chat.back, self.chat.recalled) = (0, None);
    }

    pub(super) fn switch_to(&mut self, id: ConversationId) {
        let Some(at) = self.chat.talks.iter().position(|talk| talk.conversation.id == id) else { return };
        self.chat.talks[..=at].rotate_right(1);
        self.chat.talks.retain(|talk| talk.conversation.id == id || !talk.is_blank());
        (self.chat.back, self.chat.recalled) = (0, None);
        self.request(Command::Remarks { conversation: id });
    }

    fn conversation_menu(&self) -> Dialog {
        // The one before comes first, as it is the likeliest.
        let others = self.chat.talks[1..].iter().map(|talk| {
            let Conversation { id, unread, used_at, .. } = talk.conversation;
            let state = talk.job_under_way().map_or(if unread { t!("chat-unread") } else { "" }.into(), |job| {
                stored(&job.progress.status.to_string()).to_owned()
            });
            let cells = [talk.title(), &text::relative(used_at, self.now), &state];
            Choice::new(cells, Submit::Perform(Action::Chats, id.to_string()))
        });
        let fresh = Choice::new([t!("chat-new-conversation"), "", ""], Submit::Perform(Action::NewChat, String::new()));
        Dialog::menu(t!("chat-conversations"), others.chain([fresh]).collect())
    }

    /// Progress is shown, and not kept.
    pub(super) fn say(&mut self, id: ConversationId, said: RemarkBody) {
        let (now, is_in_view) = (self.now, self.pane == Pane::Chat && self.chat_id() == id);
        let Some(talk) = self.chat.talk(id) else { return };
        let after_last = talk.remarks.last().map(|last| last.at + SignedDuration::from_nanos(1));
        let remark = Remark { at: after_last.unwrap_or(now).max(now), said };
        talk.remarks.push(remark.clone());
        match &remark.said {
            RemarkBody::Progress(_) => return,
            RemarkBody::Yours(text) if talk.conversation.name.is_empty() => {
                talk.conversation.name =
                    text::shorten(&text::one_line(&crate::policy::task::wording::split_address(text).1), 40);
            }
            RemarkBody::Yours(_) => {}
            _ => talk.conversation.unread |= !is_in_view,
        }
        talk.conversation.used_at = now;
        self.save_conversation(id, vec![remark]);
    }

    fn save_conversation(&mut self, id: ConversationId, remarks: Vec<Remark>) {
        if let Some(conversation) = self.chat.talk(id).map(|talk| talk.conversation.clone()) {
            self.request(Command::Converse { conversation, remarks });
        }
    }

    pub(super) fn set_conversation_page(&mut self, id: ConversationId, page: Option<(PageId, url::Url)>) {
        if let Some(talk) = self.chat.talk(id).filter(|talk| talk.conversation.page != page) {
            talk.conversation.page = page;
            self.save_conversation(id, Vec::new());
        }
    }

    /// What is on the screen has been read.
    pub(super) fn mark_seen(&mut self) {
        if self.pane == Pane::Chat
            && self.chat.current().is_loaded
            && std::mem::take(&mut self.chat.talks[0].conversation.unread)
        {
            self.save_conversation(self.chat_id(), Vec::new());
        }
        self.mark_inbox_seen();
    }

    pub(super) fn conversations_reply(&mut self, command: &Command, reply: Reply) {
        match (command, reply) {
            (_, Reply::Conversations(mut stored)) => {
                stored.sort_by_key(|conversation| std::cmp::Reverse(conversation.used_at));
                let is_untouched =
                    self.chat.current().is_blank() && !self.page.is_opening() && self.chat.text().is_empty();
                let latest =
                    stored.iter().find(|conversation| !conversation.is_a_tasks).map(|conversation| conversation.id);
                let resumed = latest.filter(|_| !std::mem::replace(&mut self.chat.has_resumed, true) && is_untouched);
                for conversation in stored {
                    match self.chat.talk(conversation.id) {
                        Some(talk) => talk.conversation.unread |= conversation.unread,
                        None => self.chat.talks.push(ChatThread::of(conversation, false)),
                    }
                }
                self.chat.has_resumed = true;
                self.request(Command::Jobs { limit: JOBS_FOLLOWED });
                match resumed {
                    Some(id) => self.switch_to(id),
                    None => self.request(Command::Remarks { conversation: self.chat_id() }),
                }
            }
            (Command::Remarks { conversation }, Reply::Remarks(stored)) => {
                let Some(talk) = self.chat.talk(*conversation) else { return };
                // The stored ones first, since a step may have moved on.
                talk.remarks.splice(..0, stored);
                talk.remarks.sort_by_key(|remark| remark.at);
                talk.remarks.dedup_by_key(|remark| remark.at);
                if !std::mem::replace(&mut talk.is_loaded, true)
                    && let Some(Remark { said: RemarkBody::Proposal(last), .. }) = talk.remarks.last()
                {
                    talk.proposal = Some(last.clone());
                }
            }
            _ => {}
        }
    }
}
