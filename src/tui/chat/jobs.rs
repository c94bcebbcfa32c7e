//! A conversation's job: following it, holding it, stepping through it, and making a task of it.

use ratatui::{
    style::Style,
    text::{Line, Span},
};

use super::ChatThread;
use crate::{
    domain::{
        CallState, ConversationId, Fault, Job, JobControl, JobId, JobStatus, JobStep, Question, Remark, RemarkBody,
        StepMode, text,
    },
    language::stored,
    protocol::{Brief, Command, Reply},
    tui::{
        app::{App, Pane, Tone},
        commands::Action,
        dialog::{Choice, Dialog, Passage, Submit},
        theme::Theme,
        widgets::wrapped,
    },
};

impl ChatThread {
    pub(in crate::tui) fn job_under_way(&self) -> Option<&Job> {
        self.job.as_deref().filter(|job| !job.progress.status.is_over())
    }

    pub(super) fn offers_for_job(&self, action: Action) -> bool {
        let Some(Job { progress, task, .. }) = self.job.as_deref() else { return false };
        match action {
            Action::SaveJob => {
                let has_browsed = progress.page.is_some() || !progress.nodes.is_empty();
                progress.status == JobStatus::Ok
                    && has_browsed
                    && task.is_none()
                    && self.proposal.is_none()
                    && !self.is_job_saved
            }
            Action::Rerun | Action::UndoJob => progress.status.is_over(),
            Action::Pause => !progress.status.is_over() && !self.is_paused,
            Action::Resume => !progress.status.is_over() && self.is_paused,
            Action::Agents => !progress.nodes.is_empty(),
            _ => !progress.status.is_over() && progress.page.is_some(),
        }
    }
}

pub(super) fn step_lines(step: &JobStep, theme: &Theme, width: u16) -> Vec<Line<'static>> {
    let step_mode = match step.step_mode {
        StepMode::See => t!("job-by-screenshot"),
        StepMode::Replan => t!("job-replanning"),
        _ => "",
    };
    let lead = Span::styled(format!("{}. ", step.number), theme.muted);
    let mut lines =
        [vec![Line::default()], wrapped(lead, &format!("{step_mode}{}", step.thought), Style::new(), width)].concat();
    for each in &step.calls {
        let style = match each.state {
            CallState::Ok => theme.good,
            CallState::Failed => theme.bad,
            CallState::Denied | CallState::Queued | CallState::Running => theme.warning,
        };
        let call = text::shorten(&each.in_words(), usize::from(width) * 2 - 12);
        lines.extend(wrapped(Span::styled(format!("  {} ", each.state.mark()), style), &call, theme.accent, width));
        for line in each.output.lines() {
            // An error is to be read; an output is only hinted at.
            let most = if each.state == CallState::Ok { usize::from(width) - 6 } else { usize::MAX };
            lines.extend(wrapped(Span::raw("    "), &text::shorten(line, most), theme.muted, width));
        }
    }
    lines
}

/// The latest first, each by the request that began it.
fn job_choices(remarks: &[Remark]) -> Vec<Choice> {
    let (mut choices, mut request, mut last) = (Vec::new(), "", None);
    for remark in remarks {
        match &remark.said {
            RemarkBody::Yours(words) => request = words,
            RemarkBody::Step(job, _) if last.replace(*job) != Some(*job) => {
                let id = job.to_string();
                choices.insert(
                    0,
                    Choice::new([&text::one_line(request), "", &id], Submit::Perform(Action::JobSteps, id.clone())),
                );
            }
            _ => {}
        }
    }
    choices
}

fn step_menu(steps: &[JobStep]) -> Dialog {
    let mut choices = Vec::new();
    for step in steps.iter().rev() {
        for (at, each) in step.calls.iter().enumerate().rev() {
            let name = format!("{} {}", step.handle(at), each.call.tool);
            let mut facts = vec![(msg!("fact-reasoning"), step.summary()), (msg!("fact-call"), each.in_words())];
            facts.extend(step.page.iter().map(|url| (msg!("fact-page"), url.to_string())));
            let seen =
                (!step.outline.is_empty()).then(|| Passage::Text(t!("job-page-before-step", outline = step.outline)));
            let whole = [Passage::Facts(facts), Passage::Text(each.output.clone())].into_iter().chain(seen).collect();
            let choice = Choice::new(
                [&name, &step.summary(), stored(&each.state.to_string())],
                Submit::Show(name.clone(), whole),
            );
            choices.push(choice.showing(Passage::Text(text::shorten(&each.output, 4000))));
        }
    }
    Dialog::menu(t!("job-steps-latest-first"), choices)
}

impl App {
    pub(super) fn job_action(&mut self, action: Action, argument: &str) -> Result<(), Fault> {
        let talk = &mut self.chat.talks[0];
        let of_step = |remark: &Remark| if let RemarkBody::Step(job, _) = remark.said { Some(job) } else { None };
        let (stepped, none) = (talk.remarks.iter().rev().find_map(of_step), || Fault::usage(t!("job-agent-taken-no")));
        let job = talk.job.as_ref().map(|job| job.id).or(stepped).ok_or_else(none)?;
        match action {
            Action::JobSteps => match (argument.parse(), job_choices(&talk.remarks)) {
                (Err(_), choices) if choices.len() > 1 => {
                    self.dialog = Some(Dialog::menu(t!("job-which-job"), choices))
                }
                (chosen, _) => self.request(Command::Steps { job: chosen.ok().or(stepped).unwrap_or(job) }),
            },
            Action::UndoJob => self.call_tool(&format!("undo {}", serde_json::json!({"job": job})))?,
            Action::Agents => self.dialog = Some(self.agent_menu(argument)?),
            Action::WatchJob => {
                self.watch_page(t!("page-the-agent").into(), u64::from(argument.parse::<JobId>().unwrap_or(job)).into())
            }
            Action::Rerun => {
                let step = argument.parse().map_err(|_| Fault::usage(t!("job-from-which-step")))?;
                self.request(Command::RerunJob { job, step });
            }
            Action::SaveJob => {
                let brief = Brief { from_job: Some(job), ..crate::tui::forms::read_request(argument, &self.zone)?.0 };
                self.work(Some(format!("/save-as-task {argument}").trim().into()), Command::Propose(brief))?;
            }
            Action::TakeOver => {
                self.request(Command::ControlJob { job, control: JobControl::TakeOver });
                self.tell(Tone::Plain, t!("job-agent-hands-page").into());
            }
            _ => {
                talk.is_paused = action == Action::Pause;
                self.request(Command::ControlJob {
                    job,
                    control: if action == Action::Pause { JobControl::Pause } else { JobControl::GoOn },
                });
            }
        }
        Ok(())
    }

    pub(in crate::tui) fn jobs_reply(&mut self, reply: Reply) {
        match reply {
            Reply::Steps(steps) => self.dialog = Some(step_menu(&steps)),
            Reply::Jobs(jobs) => jobs.into_iter().rev().for_each(|job| self.on_job(Box::new(job), false)),
            _ => {}
        }
    }

    /// It `is_news` unless it was asked for, when an event may have overtaken it.
    pub(in crate::tui) fn on_job(&mut self, job: Box<Job>, is_news: bool) {
        let is_current = self.chat_id() == job.conversation && !self.chat.is_working();
        let Some(talk) = self.chat.talk(job.conversation) else { return };
        if job.parent.is_some() {
            talk.node_jobs.insert(job.id, *job);
            return;
        }
        let (status, known) = (job.progress.status, talk.job.as_ref());
        if known.is_some_and(|known| known.id > job.id || known.id == job.id && known.progress.status.is_over()) {
            return;
        }
        if known.is_none_or(|known| known.id != job.id) {
            (talk.is_job_saved, talk.is_paused) = (false, false);
        }
        // A pause is asked for some time before it begins.
        talk.is_paused = status == JobStatus::Paused
            || talk.is_paused && known.is_some_and(|known| known.progress.status != JobStatus::Paused);
        talk.conversation.unread |= is_news && status.is_over();
        let explored = talk.exploring.take_if(|_| status.is_over()).filter(|_| status == JobStatus::Ok && is_current);
        let brief =
            explored.map(|brief| Brief { from_job: Some(job.id), from_page: None, request: String::new(), ..brief });
        (talk.job, talk.thinking) = (Some(job), None);
        if let Some(Err(fault)) = brief.map(|brief| self.work(None, Command::Propose(brief))) {
            self.complain(&fault);
        }
    }

    pub(in crate::tui) fn on_thinking(&mut self, conversation: ConversationId, text: String) {
        self.chat.talk(conversation).into_iter().for_each(|talk| talk.thinking = Some(text.clone()));
    }

    pub(in crate::tui) fn on_remark(&mut self, conversation: ConversationId, remark: Remark) {
        let Some(talk) = self.chat.talk(conversation) else { return };
        if let RemarkBody::Proposal(proposal) = &remark.said {
            talk.proposal = Some(proposal.clone());
        }
        talk.thinking = None;
        match talk.remarks.binary_search_by_key(&remark.at, |known| known.at) {
            Ok(at) => talk.remarks[at] = remark,
            Err(at) => talk.remarks.insert(at, remark),
        }
    }

    /// A question comes up by itself once, and only where it interrupts nothing.
    pub(in crate::tui) fn raise_question(&mut self) {
        self.dialog.take_if(|dialog| {
            dialog.question().is_some_and(|id| self.inbox.questions.iter().all(|open| open.id != id))
        });
        if self.pane != Pane::Chat || self.dialog.is_some() || !self.chat.text().is_empty() {
            return;
        }
        let is_due = |question: &&Question| {
            question.conversation == Some(self.chat_id()) && Some(question.id) > self.chat.current().raised
        };
        if let Some(question) = self.inbox.questions.iter().find(is_due).cloned() {
            self.chat.talks[0].raised = Some(question.id);
            self.answer(&question);
        }
    }
}
