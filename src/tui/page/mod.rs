//! A live page: the conversation's own, one to sign in on, or a run's.

mod draw;
mod fields;
mod layout;
mod touch;

use base64::{Engine, prelude::BASE64_STANDARD};
use ratatui::layout::Rect;
use url::Url;

use self::touch::Hints;
use super::{
    app::{App, Effect, Pane, Tone},
    approval::Approval,
    commands::Action,
    dialog::{Dialog, Submit},
    form::Form,
    forms::read_request,
    list::Cursor,
};
use crate::{
    domain::{ConversationId, Fault, FaultKind, Name, PageId, Question, Run, StepEdit, parse_address, text},
    protocol::{Brief, Command, FromPage, PageDialog, PageInput, PagePart, PageView, Reply},
};

#[derive(Clone, PartialEq)]
enum Purpose {
    Browse(ConversationId),
    SignIn { name: Name, url: Url },
    Watch(String),
    HandOver(Question),
}

#[derive(Default)]
pub struct Page {
    /// The run that it shows, if that has stopped at `page.pause()`.
    pub paused_run: Option<crate::domain::RunId>,
    purpose: Option<Purpose>,
    /// None while it is being opened.
    id: Option<PageId>,
    view: PageView,
    /// The opening or the look that is under way. There is never a second, which is what drops frames on a slow link.
    looking: Option<Command>,
    /// The last look was for a picture too.
    looked_for_picture: bool,
    /// The page's dialog has yet to be put to the user.
    has_new_dialog: bool,
    /// The user's choice; with none, a picture where it is sharp.
    wants_picture: Option<bool>,
    /// The first line of text in view.
    top: usize,
    pub search: String,
    /// The next drawing is to bring the search's match into view.
    seeks: bool,
    /// Where the items in view were last drawn, by their index.
    places: Vec<(Rect, usize)>,
    height: usize,
    is_at_end: bool,
    hints: Option<Hints>,
    steps: Cursor,
    is_in_steps: bool,
    /// The conversation's proposal was made from the recording.
    pub is_concluded: bool,
}

impl Page {
    pub fn is_open(&self) -> bool {
        self.id.is_some()
    }

    pub fn is_opening(&self) -> bool {
        self.purpose.is_some() && self.id.is_none()
    }

    pub fn is_recording(&self) -> bool {
        self.view.steps.is_some()
    }

    pub fn is_hinting(&self) -> bool {
        self.hints.is_some()
    }

    pub fn is_handed_over(&self) -> bool {
        matches!(self.purpose, Some(Purpose::HandOver(_)))
    }

    pub fn is_the_agents(&self) -> bool {
        matches!(&self.purpose, Some(Purpose::HandOver(question)) if question.job.is_some())
    }

    pub fn is_signing_in(&self) -> bool {
        matches!(self.purpose, Some(Purpose::SignIn { .. }))
    }

    pub fn is_only_watched(&self) -> bool {
        matches!(self.purpose, Some(Purpose::Watch(_)))
    }

    pub fn address(&self) -> Option<&str> {
        Some(self.view.url.as_str()).filter(|url| !url.is_empty())
    }

    /// The one that is selected, or else the last.
    pub fn current_step(&self) -> Option<u32> {
        let steps = self.view.steps.as_ref()?;
        if self.is_in_steps { steps.get(self.steps.at) } else { steps.last() }.map(|step| step.id)
    }

    /// For what was held back while the letters showed.
    fn request_new_view(&mut self) {
        (self.view.digest, self.looking) = (String::new(), None);
    }

    pub fn search_for(&mut self, text: String) {
        (self.search, self.seeks, self.wants_picture) = (text, true, Some(false));
    }

    pub fn offers(&self, action: Action) -> bool {
        let is_own = matches!(self.purpose, Some(Purpose::Browse(_)));
        let is_live = self.view.takes_input && !self.view.closed;
        self.is_open()
            && match action {
                Action::Accept => self.is_recording() || !is_own && !self.is_only_watched(),
                Action::Delete | Action::MarkRead | Action::Note => {
                    self.current_step().is_some() && (self.is_in_steps || action == Action::Note)
                }
                Action::Steps => self.current_step().is_some(),
                Action::DropRecording => self.is_recording(),
                Action::Pick | Action::PickList | Action::KeepLogin => is_own && is_live,
                Action::Record | Action::Watch => is_own && is_live && !self.is_recording(),
                Action::Fields => is_live && self.is_signing_in() && self.first_sign_in_field().is_some(),
                Action::CloseTab => is_live && self.view.tabs > 1,
                Action::Hints
                | Action::Backward
                | Action::Forward
                | Action::Reload
                | Action::PressEnter
                | Action::Press => is_live,
                _ => true,
            }
    }
}

impl App {
    fn show_page(&mut self, purpose: Purpose, id: Option<PageId>) {
        if let (Some(Purpose::SignIn { .. }), Some(page)) = (&self.page.purpose, self.page.id) {
            self.request(Command::ClosePage { page });
        }
        self.page = Page { purpose: Some(purpose), id, wants_picture: self.page.wants_picture, ..Page::default() };
        self.pane = Pane::Page;
    }

    /// In the page that is open, if there is one.
    pub(super) fn browse(&mut self, url: Url) {
        if self.page.is_only_watched() {
            self.page = Page::default();
        }
        self.go(Pane::Page);
        let view = &self.page.view;
        let is_live = view.digest.is_empty() || view.takes_input && !view.closed;
        let Some(page) = self.page.id.filter(|_| is_live) else { return self.open_page(url, None, false, false) };
        // Should the page turn out to be closed, this is where it is opened again.
        if let Some(Purpose::Browse(conversation)) = self.page.purpose {
            self.set_conversation_page(conversation, Some((page, url.clone())));
        }
        self.request(Command::Touch { page, gesture: PageInput::Go(url) });
    }

    /// It takes the place of the conversation's page.
    pub(super) fn open_page(&mut self, url: Url, login: Option<Name>, record: bool, window: bool) {
        if self.page.current_step().is_some() {
            return self.tell(Tone::Bad, t!("page-recording-under-way").into());
        }
        if let Some((page, _)) = self.chat.current().conversation.page {
            self.request(Command::ClosePage { page });
        }
        self.open_for(Purpose::Browse(self.chat_id()), Command::OpenPage { url, login, window, record });
    }

    pub(super) fn sign_in(&mut self, name: Name, url: Url) {
        let opening = Command::OpenPage { url: url.clone(), login: None, window: false, record: false };
        self.open_for(Purpose::SignIn { name, url }, opening);
    }

    fn open_for(&mut self, purpose: Purpose, opening: Command) {
        self.show_page(purpose, None);
        self.page.looking = Some(opening.clone());
        self.request(opening);
    }

    pub(super) fn watch_run(&mut self, run: &Run) {
        self.watch_page(t!("page-run", task = text::list(&run.task)), u64::from(run.id).into());
    }

    pub(super) fn watch_page(&mut self, whose: String, page: PageId) {
        self.show_page(Purpose::Watch(whose), Some(page));
    }

    pub(super) fn answer(&mut self, question: &Question) {
        let (title, id) = (t!("dialog-asks", asker = question.asker()), question.id);
        let reply = move |values: &[String]| Ok(Command::Answer { question: id, text: values[0].clone().into() });
        match question.page {
            Some(page) => self.show_page(Purpose::HandOver(question.clone()), Some(page)),
            None if let Some(run) = question.run.filter(|_| question.is_pause) => {
                if self.page.id != Some(u64::from(run).into()) || self.pane != super::app::Pane::Page {
                    self.watch_page(t!("page-paused-run").into(), u64::from(run).into());
                }
                self.page.paused_run = Some(run);
                let form = Form::new(t!("page-paused"), &question.text, &[(t!("page-locator-command"), "")], reply);
                self.dialog = Some(Dialog::Form(form.at_the_bottom()));
            }
            None if question.needs_approval() => {
                self.dialog = Some(Dialog::Approval(Box::new(Approval::of(question.clone()))))
            }
            None => {
                self.dialog = Some(Dialog::Form(Form::new(&title, &question.text, &[(t!("page-answer"), "")], reply)))
            }
        }
    }

    /// Shows the current conversation's page, unless another job has the pane.
    pub(super) fn enter_page(&mut self) {
        let own = Purpose::Browse(self.chat_id());
        let agents = Purpose::Watch(t!("page-the-agent").into());
        let job = self.chat.current().job_under_way();
        let browsing = job.filter(|job| job.progress.page.is_some()).map(|job| u64::from(job.id).into());
        let is_idle = |purpose: &Purpose| matches!(purpose, Purpose::Browse(_)) && !self.page.is_recording();
        if let Some(page) = browsing.filter(|_| self.page.purpose.as_ref().is_none_or(is_idle)) {
            return self.show_page(agents, Some(page));
        }
        let is_stale = |purpose: &Purpose| {
            matches!(purpose, Purpose::Browse(_)) && *purpose != own || *purpose == agents && job.is_none()
        };
        if self.page.purpose.as_ref().is_none_or(is_stale) {
            match self.chat.current().conversation.page.clone() {
                Some((page, _)) => self.show_page(own, Some(page)),
                None => self.page = Page::default(),
            }
        }
    }

    pub(super) fn close_page(&mut self, page: PageId) {
        if matches!(self.page.purpose, Some(Purpose::Browse(_) | Purpose::SignIn { .. })) || self.page.id != Some(page)
        {
            self.request(Command::ClosePage { page });
        }
        if self.page.id == Some(page) {
            if let Some(Purpose::Browse(conversation)) = self.page.purpose {
                self.set_conversation_page(conversation, None);
            }
            self.page = Page::default();
        }
    }

    /// The job that the page was opened for is over.
    pub(super) fn finish_page(&mut self, words: String) {
        self.page.id.into_iter().for_each(|page| self.close_page(page));
        self.startup_error = Some(words.clone()).filter(|_| self.has_one_job);
        self.tell(Tone::Good, words);
    }

    pub(super) fn shows_picture(&self) -> bool {
        self.page.wants_picture.unwrap_or(self.picture.is_sharp)
    }

    pub(super) fn keep_looking(&mut self) {
        let picture = self.shows_picture();
        let Some(page) = self.page.id.filter(|_| self.pane == Pane::Page && self.connected) else {
            return;
        };
        // It waits its turn, or it would take the keys that were meant for another field.
        if self.dialog.is_none() && std::mem::take(&mut self.page.has_new_dialog) {
            self.dialog = self.page.view.dialog.as_ref().map(|dialog| Dialog::Form(answer_form(page, dialog)));
        }
        // A terminal that has yet to show the last frame is sent no other.
        if picture && self.picture.is_behind(&page.to_string()) && self.dialog.is_none() && !self.page.is_hinting() {
            return;
        }
        let is_under_way = matches!(self.page.looking, Some(Command::Look { picture: asked, .. }) if asked == picture);
        if self.page.view.digest.is_empty() && self.page.looking.is_none() {
            self.cause(Effect::ProbePictures);
        }
        if !is_under_way {
            let had_picture = std::mem::replace(&mut self.page.looked_for_picture, picture);
            let is_whole = !picture || had_picture;
            let look = Command::Look {
                page,
                seen: if is_whole { self.page.view.digest.clone() } else { String::new() },
                picture,
            };
            self.page.looking = Some(look.clone());
            self.request(look);
        }
    }

    pub(super) fn page_reply(&mut self, command: &Command, reply: Result<Reply, Fault>) {
        if self.page.looking.take_if(|looking| looking == command).is_none() {
            if let Ok(Reply::Page(page)) = reply {
                self.request(Command::ClosePage { page });
            }
            return;
        }
        match (command, reply, self.page.purpose.clone()) {
            (Command::OpenPage { url, .. }, Ok(Reply::Page(page)), purpose) => {
                self.page.id = Some(page);
                if let Some(Purpose::Browse(conversation)) = purpose {
                    self.set_conversation_page(conversation, Some((page, url.clone())));
                }
            }
            (Command::Look { page, .. }, Ok(Reply::View(view)), _) => self.take_view(*page, *view),
            (Command::Look { .. }, Err(Fault { kind: FaultKind::Daemon, .. }), _) => self.connected = false,
            // It was closed for want of use, or with the daemon. It is opened again when the user wants it.
            (Command::Look { .. }, Err(_), Some(Purpose::Browse(_))) => {
                if std::mem::take(&mut self.page).current_step().is_some() {
                    self.tell(Tone::Bad, t!("page-page-was-closed").into());
                }
                if let Some((_, url)) =
                    self.chat.current().conversation.page.clone().filter(|_| self.pane == Pane::Page)
                {
                    self.open_page(url, None, false, false);
                }
            }
            (Command::Look { .. }, Err(_), Some(Purpose::Watch(_) | Purpose::HandOver(_))) => {
                self.finish_page(t!("page-run-over").into());
                if self.pane == Pane::Page {
                    self.go(Pane::Runs);
                }
            }
            (_, Err(fault), purpose) => {
                self.page = Page::default();
                if let Some(Purpose::Browse(conversation)) = purpose {
                    self.set_conversation_page(conversation, None);
                }
                self.complain(&fault);
            }
            _ => {}
        }
    }

    fn take_view(&mut self, page: PageId, mut view: PageView) {
        view.picture
            .take()
            .and_then(|encoded| BASE64_STANDARD.decode(encoded).ok())
            .into_iter()
            .for_each(|jpeg| self.picture.show(&page.to_string(), jpeg));
        if let (Some(Purpose::Browse(conversation)), Ok(url)) = (self.page.purpose.clone(), parse_address(&view.url)) {
            self.set_conversation_page(conversation, Some((page, url)));
        }
        let state = &mut self.page;
        state.has_new_dialog |= view.takes_input && view.dialog.is_some() && view.dialog != state.view.dialog;
        if view.url != state.view.url {
            (state.top, state.hints, state.places) = (0, None, Vec::new());
        }
        let count = view.steps.as_ref().map_or(0, Vec::len);
        state.is_in_steps &= count > 0;
        if !state.is_in_steps {
            state.steps.at = count.saturating_sub(1);
        }
        // Letters stay on what they were put on.
        let items =
            if state.hints.is_some() { std::mem::take(&mut state.view.items) } else { std::mem::take(&mut view.items) };
        state.view = PageView { items, ..view };
    }

    pub(super) fn annotate(&mut self, step: u32, note: String) {
        self.page
            .id
            .into_iter()
            .for_each(|page| self.request(Command::EditStep { page, step, edit: StepEdit::Note(note.clone()) }));
    }

    /// A recording goes on until a task has been saved from it, so that a proposal that is discarded loses nothing.
    pub(super) fn end_recording(&mut self) {
        if let Some(page) = self.page.id.filter(|_| self.page.is_concluded) {
            (self.page.is_concluded, self.page.view.steps) = (false, None);
            self.request(Command::Record { page, on: false });
        }
    }

    pub(super) fn page_action(&mut self, action: Action, argument: &str) -> Result<(), Fault> {
        let Some(page) = self.page.id else { return Ok(()) };
        let edit = |edit| self.page.current_step().map(|step| Command::EditStep { page, step, edit });
        let command = match (action, self.page.purpose.clone()) {
            (Action::Accept, Some(Purpose::HandOver(question))) => {
                Some(Command::Answer { question: question.id, text: "done".to_owned().into() })
            }
            (Action::Accept, Some(Purpose::SignIn { name, url })) => {
                Some(Command::KeepLogin { page, name, url, is_confirmed: false })
            }
            (Action::Accept, _) => {
                self.ask_for_ending(page);
                None
            }
            (Action::KeepLogin, _) => Some(Command::KeepLogin {
                page,
                name: argument.parse()?,
                url: parse_address(&self.page.view.url)?,
                is_confirmed: false,
            }),
            (Action::Record | Action::DropRecording, _) => Some(Command::Record { page, on: action == Action::Record }),
            (Action::Delete, _) => edit(StepEdit::Delete),
            (Action::MarkRead, _) => edit(StepEdit::ToggleRead),
            (Action::Note, _) => edit(StepEdit::Note(argument.into())),
            _ => None,
        };
        match (command, action) {
            (Some(command), _) => self.request(command),
            (_, Action::Steps) => self.page.is_in_steps ^= true,
            (_, Action::Back) if self.page.is_in_steps => self.page.is_in_steps = false,
            (_, Action::Back) if self.page.is_only_watched() => {
                self.close_page(page);
                self.go(Pane::Runs);
            }
            (_, Action::Look) => self.page.wants_picture = Some(!self.shows_picture()),
            (_, Action::Watch) => {
                self.chat.set_text(t!("page-start-of-request"));
                self.go(Pane::Chat);
            }
            (_, Action::ClosePage) if self.page.is_recording() && argument.is_empty() => {
                self.dialog = Some(Dialog::confirm(
                    t!("page-close-page-lose"),
                    Vec::new(),
                    Submit::Perform(action, "agreed".into()),
                ));
            }
            (_, Action::ClosePage) => self.close_page(page),
            _ => self.touch_action(page, action, argument),
        }
        Ok(())
    }

    /// `doubt` is the daemon's question about a page that does not look signed in.
    pub(super) fn confirm_login(&mut self, mut command: Command, doubt: &Fault) {
        if let Command::KeepLogin { is_confirmed, .. } = &mut command {
            *is_confirmed = true;
        }
        self.dialog = Some(Dialog::confirm(&doubt.message, Vec::new(), command.into()));
    }

    fn ask_for_ending(&mut self, page: PageId) {
        let advice = t!("page-ending-advice");
        let zone = self.zone.clone();
        let build = move |values: &[String]| {
            let from_page = Some(FromPage { page, part: PagePart::Recording });
            Ok(Submit::Propose(Box::new(Brief { from_page, ..read_request(&values[0], &zone)?.0 })))
        };

        self.dialog = Some(Dialog::Form(Form::new(
            t!("page-make-task-recording"),
            advice,
            &[(t!("page-then-tell-me"), "")],
            build,
        )));
    }
}

fn answer_form(page: PageId, dialog: &PageDialog) -> Form {
    let answer = move |text| Command::Touch { page, gesture: PageInput::AnswerDialog(text) };
    let label = if dialog.takes_text { t!("page-answer") } else { t!("page-enter-accepts-esc") };
    let mut form = Form::new(t!("page-page-asks"), &dialog.message, &[(label, "")], move |values| {
        Ok(answer(Some(values[0].clone())))
    });
    form.on_cancel = Some(Box::new(answer(None)));
    form
}
