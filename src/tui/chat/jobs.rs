//! A conversation's job: following it, stepping through it, and answering its questions.

use ratatui::{
    style::Style,
    text::{Line, Span},
};

use super::Talk;
use crate::{
    domain::{CallState, ConversationId, Fault, Job, JobStep, Question, Remark, Said, text},
    protocol::{Command, Reply},
    tui::{
        app::{App, Pane},
        dialog::{Choice, Dialog, Passage, Submit},
        theme::Theme,
        widgets::wrapped,
    },
};

impl Talk {
    pub(super) fn job_under_way(&self) -> Option<&Job> {
        self.job.as_deref().filter(|job| !job.status.is_over())
    }
}

pub(super) fn step_lines(step: &JobStep, theme: &Theme, width: u16) -> Vec<Line<'static>> {
    let mut lines = vec![Line::default()];
    if !step.thought.is_empty() {
        lines.extend(wrapped(Span::styled("· ", theme.muted), &step.thought, Style::new(), width));
    }
    for each in &step.calls {
        let style = match each.state {
            CallState::Ok => theme.good,
            CallState::Failed => theme.bad,
            CallState::Denied | CallState::Queued | CallState::Running => theme.warning,
        };
        let call = text::shorten(&each.call.to_string(), usize::from(width) * 2 - 12);
        lines.extend(wrapped(Span::styled(format!("  {} ", each.state.mark()), style), &call, theme.accent, width));
        for line in each.output.lines() {
            // An error is to be read; an output is only hinted at.
            let most = if each.state == CallState::Ok { usize::from(width) - 6 } else { usize::MAX };
            lines.extend(wrapped(Span::raw("    "), &text::shorten(line, most), theme.muted, width));
        }
    }
    lines
}

fn step_menu(steps: &[JobStep]) -> Dialog {
    let mut choices = Vec::new();
    for step in steps.iter().rev() {
        for (at, each) in step.calls.iter().enumerate().rev() {
            let name = format!("{} {}", step.handle(at), each.call.tool);
            let facts = vec![("Reasoning", step.thought.clone()), ("Arguments", each.call.args.to_string())];
            let whole = vec![Passage::Facts(facts), Passage::Text(each.output.clone())];
            let choice =
                Choice::new([&name, &step.thought, &each.state.to_string()], Submit::Show(name.clone(), whole));
            choices.push(choice.showing(Passage::Text(text::shorten(&each.output, 4000))));
        }
    }
    Dialog::menu("Steps, the latest first", choices)
}

impl App {
    pub(super) fn show_steps(&mut self) -> Result<(), Fault> {
        let of_step = |remark: &Remark| if let Said::Step(job, _) = remark.said { Some(job) } else { None };
        let none = || Fault::usage("The agent has taken no steps in this conversation.");
        let job = self.chat.current().remarks.iter().rev().find_map(of_step).ok_or_else(none)?;
        self.request(Command::Steps { job });
        Ok(())
    }

    pub(in crate::tui) fn jobs_reply(&mut self, reply: Reply) {
        match reply {
            Reply::Steps(steps) => self.dialog = Some(step_menu(&steps)),
            Reply::Jobs(jobs) => {
                self.chat.talks.iter_mut().for_each(|talk| talk.job = None);
                jobs.into_iter().rev().for_each(|job| self.on_job(Box::new(job), false));
            }
            _ => {}
        }
    }

    /// It `is_news` unless it is of the past.
    pub(in crate::tui) fn on_job(&mut self, job: Box<Job>, is_news: bool) {
        let Some(talk) = self.chat.talk(job.conversation) else { return };
        talk.conversation.unread |= is_news && job.status.is_over();
        (talk.job, talk.thinking) = (Some(job), None);
    }

    pub(in crate::tui) fn on_thinking(&mut self, conversation: ConversationId, text: String) {
        self.chat.talk(conversation).into_iter().for_each(|talk| talk.thinking = Some(text.clone()));
    }

    pub(in crate::tui) fn on_remark(&mut self, conversation: ConversationId, remark: Remark) {
        let Some(talk) = self.chat.talk(conversation) else { return };
        if let Said::Proposal(proposal) = &remark.said {
            talk.proposal = Some(proposal.clone());
        }
        talk.thinking = None;
        match talk.remarks.binary_search_by_key(&remark.at, |known| known.at) {
            Ok(at) => talk.remarks[at] = remark,
            Err(at) => talk.remarks.insert(at, remark),
        }
    }

    /// A question comes up by itself once, and only where no key that is meant for something else can answer it.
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
