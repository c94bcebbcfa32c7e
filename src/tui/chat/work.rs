//! A request goes in, and a proposal or an answer comes back.

use url::Url;

use crate::{
    domain::{Fault, FaultKind, Proposal, RemarkBody, text},
    policy::task::wording::{addresses_in, read_watch, split_address, split_schedule},
    protocol::{Amendment, BatchRow, Brief, Command, FromPage, PagePart, PageSpec, Reply},
    tui::{
        app::{App, Pane, Subject},
        commands::{Action, COMMANDS},
        dialog::{Dialog, Passage, Submit},
        form::Form,
        forms::read_request,
    },
};

impl App {
    pub(super) fn work_action(&mut self, action: Action, argument: &str) -> Result<(), Fault> {
        let proposal = self.chat.current().proposal.as_ref().map(|proposal| (proposal.id, proposal.source.clone()));
        match (action, proposal) {
            (Action::Stop, _) => match self.chat.current().job_under_way() {
                Some(job) => self.request(Command::StopJob { job: job.id }),
                None => self.request(Command::Interrupt),
            },
            (Action::Task, _) => self.request_task(argument, Command::Propose)?,

            (Action::WatchForm, _) => {
                let url = self.chat.current().conversation.page.as_ref().map(|(_, url)| url.clone());
                let brief = Brief { url, zone: self.zone.clone(), ..Brief::default() };
                self.dialog = Some(Dialog::Form(Form::watch(brief, t!("chat-watch-price-stock"))));
            }
            (Action::Files, _) => self.dialog = Some(self.file_menu()?),
            (Action::Skills, _) => {
                self.chat.wants_skills = true;
                self.request(Command::Skills { workspace: self.chat.current().conversation.workspace.clone() });
            }
            (Action::Send, _) => self.send()?,
            (Action::Ask, _) => self.ask(argument)?,
            (Action::Workspace, _) => self.choose_workspace(argument)?,
            (Action::Tools, _) => self.request(Command::Tools),
            (Action::CallTool, _) => self.call_tool(argument)?,
            (Action::Undo, _) => self.call_tool("undo")?,
            (Action::Revise, _) => {
                let which = || Fault::usage(t!("chat-give-task-change"));
                argument.split_once(' ').ok_or_else(which).and_then(|(task, words)| self.revise(task, words))?;
            }
            (Action::Grant, _) if self.chat.current().blocked.is_some() => {
                if let Some((mut brief, grant)) = self.chat.talks[0].blocked.take() {
                    self.chat.set_text("");
                    brief.grants.add(grant.clone());
                    self.work(Some(grant.flag()), Command::Propose(brief))?;
                }
            }
            (Action::Grant, _) => self
                .chat
                .wanted_grant()
                .cloned()
                .into_iter()
                .try_for_each(|grant| self.amend(None, Amendment::Grant(grant)))?,
            (Action::Try, _) => self.amend(None, Amendment::Try)?,
            (Action::Edit, Some((proposal, source))) => self.edit(Subject::Proposal(proposal), &source),
            (Action::Accept, Some((proposal, _))) => self.work(None, Command::Accept { proposal })?,
            (Action::Discard, Some((proposal, _))) => {
                self.chat.talks[0].proposal = None;
                self.say(self.chat_id(), RemarkBody::Markdown(t!("chat-discarded").into()));
                self.request(Command::Discard { proposal });
            }
            _ => {}
        }
        Ok(())
    }

    /// What is refused stays in the editor.
    fn send(&mut self) -> Result<(), Fault> {
        let text = self.chat.text();
        self.chat.set_text("");
        self.chat.recalled = None;
        let sent = match text.strip_prefix('/') {
            Some(line) => self.slash(line),
            None if let Some(job) = self.chat.current().job_under_way() => {
                self.request(Command::SteerJob { job: job.id, words: text.clone() });
                Ok(())
            }
            None if self.chat.offers(Action::Accept) && Proposal::is_accepted_by(&text) => {
                self.work_action(Action::Accept, "")
            }
            None if self.chat.current().proposal.is_some() && split_address(&text).0.is_none() => {
                self.amend(Some(text.clone()), Amendment::Revise(text.clone()))
            }
            None => self.request_task(&text, Command::Chat),
        };
        sent.inspect_err(|_| self.chat.set_text(&text))
    }

    fn slash(&mut self, line: &str) -> Result<(), Fault> {
        let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let entries = || COMMANDS.iter().filter(|entry| entry.is_in(Pane::Chat) && !entry.is_motion());
        let is_skill = self.chat.skills.iter().any(|skill| skill.name == name);
        let entry = entries()
            .find(|entry| entry.name == name)
            .or_else(|| entries().find(|entry| !is_skill && entry.name.starts_with(name) && self.offers(entry.action)));
        match entry.filter(|_| !name.is_empty()) {
            Some(entry) if !self.offers(entry.action) => {
                Err(Fault::usage(t!("chat-cannot-done-just", name = entry.name)))
            }
            Some(entry) if argument.trim().is_empty() => {
                self.invoke(entry, "");
                Ok(())
            }
            Some(entry) => self.perform(entry.action, argument.trim()),
            // The daemon knows of a skill that has only just been written.
            None if is_skill || self.chat.current().conversation.workspace.is_some() => {
                self.request_task(&format!("/{line}"), Command::Chat)
            }
            None => Err(Fault::usage(t!("chat-there-no-command", name))),
        }
    }

    /// An address alone opens it; several are a batch; none means the conversation's page.
    fn request_task(&mut self, text: &str, command: fn(Brief) -> Command) -> Result<(), Fault> {
        let (mut brief, mut urls) = read_request(text, &self.zone)?;
        let (mut named, mut words): (Vec<Url>, _) = (Vec::new(), brief.request.clone());
        while let (Some(url), rest) = split_address(&words) {
            named.push(url);
            words = rest;
        }
        named.retain(|url| addresses_in(&brief.request).contains(url));
        let is_list = named.len() > 1
            && brief.request.lines().filter(|line| split_address(line).0.is_some()).count() == named.len();
        brief.conversation = Some(self.chat_id());
        match &named[..] {
            [url] if words.is_empty() && text.trim() == brief.request => {
                self.browse(url.clone());
                return Ok(());
            }
            [] if brief.url.is_none() && urls.is_empty() => {
                let page = self.chat.current().conversation.page.clone();
                brief.url = page.as_ref().map(|(_, url)| url.clone());
                brief.from_page = page.map(|(page, _)| FromPage { page, part: PagePart::AsItStands });
            }
            _ if is_list => (urls, brief.request) = ([urls, named].concat(), text::one_line(&words)),
            _ => {}
        }
        self.work(
            Some(text.into()),
            if urls.is_empty() { command(brief) } else { Command::ProposeMany { brief, urls } },
        )
    }

    fn ask(&mut self, question: &str) -> Result<(), Fault> {
        let (brief, _) = read_request(question, &self.zone)?;
        let about = match (split_address(&brief.request).0, &self.chat.current().conversation.page) {
            (Some(url), _) => Err(PageSpec { url, grants: brief.grants, options: brief.options }),
            (None, Some((page, _))) => Ok(*page),
            (None, None) => {
                return Err(Fault::usage(t!("chat-about-which-page")));
            }
        };
        self.work(Some(format!("/ask {question}")), Command::Ask { question: brief.request, about })
    }

    pub(in crate::tui) fn revise(&mut self, task: &str, words: &str) -> Result<(), Fault> {
        let brief = Brief { revises: Some(task.into()), ..read_request(words, &self.zone)?.0 };
        self.work(Some(format!("/revise {task} {words}")), Command::Propose(brief))
    }

    /// For a request that comes from the page.
    pub(in crate::tui) fn propose(&mut self, brief: Brief) -> Result<(), Fault> {
        let what = match brief.from_page.as_ref().map(|from| &from.part) {
            Some(PagePart::Picked(pick)) if pick.as_list => t!("chat-watch-list-i"),
            Some(PagePart::Picked(_)) => t!("chat-watch-what-i"),
            _ if brief.task_options.watch.kind.is_some() => &brief.task_options.settings(),
            _ => t!("chat-do-what-i"),
        };
        let said = if brief.request.is_empty() { what.into() } else { format!("{what}, {}", brief.request) };
        self.work(Some(said), Command::Propose(Brief { conversation: Some(self.chat_id()), ..brief }))
    }

    pub(in crate::tui) fn work(&mut self, said: Option<String>, command: Command) -> Result<(), Fault> {
        if self.chat.is_working() {
            return Err(Fault::usage(t!("chat-chat-still-working")));
        }
        self.go(Pane::Chat);
        said.into_iter().for_each(|text| self.say(self.chat_id(), RemarkBody::Yours(text)));
        (self.chat.working, self.chat.back, self.chat.talks[0].blocked) = (Some(self.chat_id()), 0, None);
        self.request(command);
        Ok(())
    }

    fn amend(&mut self, said: Option<String>, amendment: Amendment) -> Result<(), Fault> {
        let proposal = self.chat.current().proposal.as_ref().map(|proposal| proposal.id);
        proposal.map_or(Ok(()), |proposal| self.work(said, Command::Amend { proposal, amendment }))
    }

    pub(in crate::tui) fn amend_source(&mut self, source: String) {
        if self.chat.current().proposal.as_ref().is_some_and(|proposal| proposal.source != source) {
            self.amend(None, Amendment::Source(source)).unwrap_or_else(|fault| self.complain(&fault));
        }
    }

    pub(in crate::tui) fn progress(&mut self, text: String) {
        self.chat.working.into_iter().for_each(|id| self.say(id, RemarkBody::Progress(text.clone())));
    }

    pub(in crate::tui) fn work_reply(&mut self, command: Command, reply: Result<Reply, Fault>) {
        let is_of_proposal = |talk: &&mut super::ChatThread| matches!(command, Command::Accept { proposal } if talk.proposal.as_ref().is_some_and(|own| own.id == proposal));
        // The tasks of a batch are saved side by side, with no conversation waiting for them.
        let is_of_batch =
            matches!(command, Command::Accept { .. }) && self.chat.talks.iter_mut().find(is_of_proposal).is_none();
        let id = self.chat.working.take_if(|_| !is_of_batch).unwrap_or_else(|| self.chat_id());
        (self.chat.writing, self.chat.back) = (None, 0);
        let tasks_key = self.keymap.key(Pane::Chat, "tasks");
        let Some(talk) = self.chat.talk(id) else { return };
        let said = match reply {
            Ok(Reply::Proposal(proposal)) => {
                talk.proposal = Some(proposal.clone());
                self.unsaved.remove(&Subject::Proposal(proposal.id));
                if let Command::Propose(brief) = &command {
                    self.page.is_concluded =
                        brief.from_page.as_ref().is_some_and(|from| from.part == PagePart::Recording);
                }
                RemarkBody::Proposal(proposal)
            }
            Ok(Reply::Task(detail)) => {
                let task = &detail.view.task;
                talk.proposal.take_if(|_| !is_of_batch);
                talk.is_job_saved = true;
                if !is_of_batch {
                    self.end_recording();
                }
                RemarkBody::Notice(match task.plan.next_run {
                    _ if is_of_batch => t!("tasks-saved", name = task.name),
                    Some(next) => t!(
                        "chat-saved-with-schedule",
                        name = task.name,
                        when = text::relative(next, self.now),
                        tasks_key
                    ),
                    None => t!("chat-saved-manual", name = task.name, tasks_key),
                })
            }
            Ok(Reply::Text(answer)) => RemarkBody::Markdown(answer),
            Ok(Reply::Batch(rows)) => self.offer_batch(&rows),
            Ok(Reply::Job(job)) => {
                talk.exploring = if let Command::Chat(brief) = command {
                    Some(brief).filter(|_| job.settings.then_task)
                } else {
                    None
                };
                // Its events may have come first.
                return if talk.job.as_ref().is_none_or(|known| known.id < job.id) {
                    self.on_job(job, false)
                };
            }
            Ok(Reply::Outcome(outcome)) => {
                let Command::CallTool(order) = command else { return };
                let Some(said) = self.tool_reply(order, outcome) else { return };
                said
            }
            Ok(_) => return,
            Err(fault) => return self.work_failed(id, command, fault),
        };
        self.say(id, said);
    }

    fn offer_batch(&mut self, rows: &[BatchRow]) -> RemarkBody {
        let saves: Vec<_> =
            rows.iter().filter_map(BatchRow::ready).map(|proposal| Command::Accept { proposal: proposal.id }).collect();
        let cells = [[t!("batch-name"), t!("batch-page"), t!("batch-state"), t!("batch-trial")].map(str::to_owned)]
            .into_iter()
            .chain(rows.iter().map(BatchRow::cells));
        let about = vec![Passage::Table(cells.map(Vec::from).collect()), Passage::Facts(BatchRow::facts(rows))];
        let said = t!("batch-pages-ready", ready = saves.len(), count = rows.len());
        self.dialog = Some(match saves.len() {
            0 => Dialog::text(t!("batch-none-ready"), about),
            count => Dialog::confirm(&t!("batch-save", count), about, Submit::Send(saves)),
        });
        RemarkBody::Markdown(said)
    }

    /// For a watch whose words were understood only in part: the form, with that part filled in.
    fn offer_form(&mut self, brief: &Brief, fault: &Fault) {
        let (named, words) = split_address(&brief.request);
        let (timing, words) = split_schedule(&words, &brief.zone);
        let (found, mut brief) = (read_watch(&words), brief.clone());
        let is_reported = found.unknown.first().is_some_and(|words| fault.message.contains(words.as_str()));
        let reading = found
            .readings(&brief.task_options.watch)
            .into_iter()
            .next()
            .filter(|_| found.is_watch && is_reported && brief.revises.is_none());
        let Some(Ok(watch)) = reading.map(|watch| watch.overridden_by(&brief.task_options.watch)) else { return };
        (brief.url, brief.schedule, brief.task_options.watch) =
            (brief.url.or(named), brief.schedule.or(timing.schedule()), watch);
        let unknown = text::list(found.unknown.iter().map(|words| format!("\"{words}\"")));
        self.dialog = Some(Dialog::Form(Form::watch(brief, &t!("chat-not-understood-left", unknown))));
    }

    fn work_failed(&mut self, id: crate::domain::ConversationId, command: Command, fault: Fault) {
        // The conversation's page has closed since, and its address is the next best thing.
        if let Command::Propose(brief @ Brief { from_page: Some(_), url: Some(_), .. })
        | Command::Chat(brief @ Brief { from_page: Some(_), url: Some(_), .. }) = &command
            && !brief.request.starts_with('/')
            && fault.kind == FaultKind::NotFound
        {
            self.chat.working = Some(id);
            return self.request(Command::Propose(Brief { from_page: None, ..brief.clone() }));
        }
        let hint = if fault.grant.is_some() {
            format!(" {}", t!("chat-key-grants", key = self.keymap.key(Pane::Chat, "grant")))
        } else {
            String::new()
        };
        self.say(id, RemarkBody::Error(format!("{}{hint}", fault.located())));
        let is_current = id == self.chat_id();
        if let Command::Propose(brief) | Command::Chat(brief) = &command
            && is_current
            && fault.kind == FaultKind::Usage
        {
            self.offer_form(brief, &fault);
        }
        let Some(talk) = self.chat.talk(id) else { return };
        talk.proposal.take_if(|_| {
            fault.kind == FaultKind::NotFound && matches!(command, Command::Amend { .. } | Command::Accept { .. })
        });
        let was_typed = match command {
            Command::Propose(brief) | Command::Chat(brief) => {
                let was_typed = brief.from_job.is_none()
                    && brief.from_page.as_ref().is_none_or(|from| from.part == PagePart::AsItStands);
                talk.blocked = fault.grant.map(|grant| (brief, grant));
                was_typed
            }
            other => matches!(
                other,
                Command::Amend { amendment: Amendment::Revise(_), .. }
                    | Command::ProposeMany { .. }
                    | Command::Ask { .. }
                    | Command::CallTool(_)
            ),
        };
        // The words go back in the editor, to be corrected rather than typed again.
        if was_typed && is_current && self.chat.text().is_empty() {
            let words = self.chat.requests().next().cloned().unwrap_or_default();
            self.chat.set_text(&words);
        }
    }
}
