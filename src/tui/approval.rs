//! The dialog for what needs the user's approval: calls, each with its exact arguments and what it would change, or a
//! choice.
//!
//! It can come up while the user is about to type something else. So no single key answers it: an answer is a word and
//! Enter, and any other words steer the job.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::{Line, Span},
};
use ratatui_textarea::TextArea;

use super::{dialog::open_box, theme::Theme, widgets};
use crate::{
    domain::{Question, QuestionId, text},
    protocol::Command,
};

pub struct Approval {
    question: Question,
    pub answer: TextArea<'static>,
    pub offset: usize,
}

impl Approval {
    pub fn of(question: Question) -> Self {
        Self { question, answer: widgets::editor("", false), offset: 0 }
    }

    pub fn question(&self) -> QuestionId {
        self.question.id
    }

    pub fn submit(&self) -> Option<Command> {
        let words = Some(self.answer.lines().concat()).filter(|words| !words.trim().is_empty())?;
        match self.question.accept(&words) {
            Ok(answer) => Some(Command::Answer { question: self.question.id, text: answer.into() }),
            Err(_) => self.question.job.map(|job| Command::SteerJob { job, words }),
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, width: u16, theme: &Theme) {
        let lines = self.lines(theme, width - 4);
        let answers = t!("dialog-type-say-what", answer = self.question.answers());
        let answers = widgets::wrapped(Span::raw(""), &answers, theme.muted, width - 4);
        let title = t!("dialog-asks", asker = self.question.asker());
        let inside = open_box(frame, area, &title, (width, lines.len() + answers.len() + 2), theme);
        let parts = [Constraint::Fill(1), Constraint::Length(answers.len() as u16 + 1), Constraint::Length(1)];
        let [body, advice, field] = Layout::vertical(parts).areas(inside);
        widgets::scrolled(frame, body, lines, &mut self.offset, theme);
        frame.render_widget(ratatui::text::Text::from([vec![Line::default()], answers].concat()), advice);
        frame.render_widget(Span::styled(">", theme.accent), field);
        frame.render_widget(&self.answer, Rect { x: field.x + 2, width: field.width - 2, ..field });
    }

    /// All calls are named first, so that none hides below a long diff; and long arguments come after their effect.
    fn lines(&self, theme: &Theme, width: u16) -> Vec<Line<'static>> {
        let Question { about, calls, .. } = &self.question;
        let lead =
            |number| Span::styled(if calls.len() > 1 { format!("{number} ") } else { String::new() }, theme.accent);
        let mut lines = widgets::wrapped(Span::raw(""), &self.question.asking(), theme.heading, width);
        lines.extend(
            (!about.is_empty())
                .then(|| widgets::wrapped(Span::raw(""), about, theme.muted, width))
                .into_iter()
                .flatten(),
        );
        for (number, each) in (1..).zip(calls).filter(|_| calls.len() > 1) {
            let call = text::shorten(&each.in_words(), usize::from(width) - 4);
            lines.extend(widgets::wrapped(lead(number), &call, Style::new(), width));
        }
        for (number, each) in (1..).zip(calls) {
            let whole = each.in_words();
            let brief = text::shorten(&whole, usize::from(width) * 3);
            lines.push(Line::default());
            lines.extend(widgets::wrapped(lead(number), &brief, theme.heading, width));
            lines.extend(widgets::diff(&each.preview, theme, width));
            if brief != whole {
                lines.extend(widgets::wrapped(Span::raw(t!("dialog-in-full")), &whole, theme.muted, width));
            }
        }
        lines
    }
}
