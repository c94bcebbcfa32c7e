//! The dialog for calls that wait for the user: each with its exact arguments, and what it would change.

use ratatui::text::{Line, Span};

use super::{theme::Theme, widgets};
use crate::{
    domain::{Question, QuestionId},
    protocol::Command,
};

pub struct Approval {
    question: Question,
    allowed: Vec<bool>,
    at: usize,
    pub offset: usize,
}

impl Approval {
    pub fn of(question: Question) -> Self {
        Self { allowed: vec![true; question.calls.len()], question, at: 0, offset: 0 }
    }

    pub fn question(&self) -> QuestionId {
        self.question.id
    }

    pub fn title(&self) -> &str {
        &self.question.text
    }

    pub fn hints(&self) -> &'static [(&'static str, &'static str)] {
        match self.allowed.len() {
            1 => &[("y", "allow"), ("n", "deny"), ("A", "always allow"), ("j/k", "scroll"), ("Esc", "later")],
            _ => &[
                ("y", "allow ticked"),
                ("n", "deny all"),
                ("Space", "tick"),
                ("Tab", "next"),
                ("A", "always"),
                ("Esc", "later"),
            ],
        }
    }

    /// Gives the answer, if the key was one.
    pub fn key(&mut self, key: &str) -> Option<Command> {
        let count = self.allowed.len();
        let ticked: Vec<String> =
            (1..).zip(&self.allowed).filter(|(_, is)| **is).map(|(number, _): (usize, _)| number.to_string()).collect();
        let answer = match (key, key.parse::<usize>().ok().filter(|number| (1..=count).contains(number))) {
            ("A", _) if ticked.len() == count => "always".into(),
            ("y" | "Y", _) if !ticked.is_empty() => ticked.join(" "),
            ("y" | "Y" | "n" | "N", _) => "no".into(),
            (key, number) => {
                self.at = match key {
                    "Tab" => (self.at + 1) % count,
                    "Shift+Tab" => (self.at + count - 1) % count,
                    _ => number.map_or(self.at, |number| number - 1),
                };
                self.allowed[self.at] ^= count > 1 && (key == "Space" || number.is_some());
                return None;
            }
        };
        Some(Command::Answer { question: self.question.id, text: answer.into() })
    }

    /// All calls are named first, so that none hides below a long diff.
    pub fn lines(&self, theme: &Theme, width: u16) -> Vec<Line<'static>> {
        let (calls, mut lines) = (&self.question.calls, Vec::new());
        for (at, each) in calls.iter().enumerate().filter(|_| calls.len() > 1) {
            let (pointer, tick) = (if at == self.at { '>' } else { ' ' }, if self.allowed[at] { 'x' } else { ' ' });
            let call = crate::domain::text::shorten(&each.call.to_string(), usize::from(width) - 10);
            lines.extend(widgets::wrapped(
                Span::styled(format!("{pointer} [{tick}] {} ", at + 1), theme.accent),
                &call,
                Default::default(),
                width,
            ));
        }
        for (number, each) in (1..).zip(calls) {
            lines.extend((!lines.is_empty()).then(Line::default));
            let lead = if calls.len() > 1 { format!("{number} ") } else { String::new() };
            lines.extend(widgets::wrapped(
                Span::styled(lead, theme.heading),
                &each.call.to_string(),
                theme.heading,
                width,
            ));
            lines.extend(widgets::diff(&each.preview, theme, width));
        }
        lines
    }
}
