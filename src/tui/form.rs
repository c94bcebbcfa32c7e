//! Forms: a few one-line fields that become one command. A form stays open until that has succeeded.

use crossterm::event::KeyEvent;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::Span,
    widgets::Paragraph,
};
use ratatui_textarea::TextArea;

use super::{
    dialog::open_box,
    keys,
    theme::Theme,
    widgets::{self, wrapped},
};
use crate::{
    domain::*,
    policy::wording::split_schedule,
    protocol::{Command, TaskChange},
};

type Build = Box<dyn Fn(&[String]) -> Result<Command, Fault>>;

pub struct Form {
    title: String,
    advice: String,
    fields: Vec<(String, TextArea<'static>)>,
    at: usize,
    build: Build,
    error: Option<String>,
    sent: Option<Box<Command>>,
}

/// Reads grants as the command line spells them.
pub fn parse_grants(text: &str) -> Result<Grants, Fault> {
    let mut grants = Grants::default();
    for pair in text.split_whitespace().collect::<Vec<_>>().chunks(2) {
        let malformed = || Fault::usage("Grants come in pairs, like --allow shop.example or --secret bank.");
        let (flag, value) = pair[0].strip_prefix("--").zip(pair.get(1)).ok_or_else(malformed)?;
        grants.set(flag, value)?;
    }
    Ok(grants)
}

fn parse_schedule(words: &str, zone: &str) -> Result<Schedule, Fault> {
    let words = words.trim();
    if matches!(words, "" | "manual") {
        return Ok(Schedule::Manual);
    }
    let unread =
        || Fault::usage("That is not a schedule. Give one like 15m, every weekday at nine, 0 9 * * 1-5 or manual.");
    Schedule::every(words)
        .or_else(|_| Schedule::cron(words, zone))
        .ok()
        .or_else(|| split_schedule(words, zone).0)
        .ok_or_else(unread)
}

impl Form {
    fn new(
        title: &str,
        advice: &str,
        fields: &[(&str, &str)],
        build: impl Fn(&[String]) -> Result<Command, Fault> + 'static,
    ) -> Self {
        let fields = fields.iter().map(|(label, value)| ((*label).into(), widgets::editor(value, false))).collect();
        Self {
            title: title.into(),
            advice: advice.into(),
            fields,
            at: 0,
            build: Box::new(build),
            error: None,
            sent: None,
        }
    }

    fn hiding_last(mut self) -> Self {
        self.fields.last_mut().into_iter().for_each(|(_, editor)| editor.set_mask_char('•'));
        self
    }

    pub fn answer(question: &Question) -> Self {
        let (title, id) = (format!("{} asks", question.task.as_ref().map_or("A script", Name::as_str)), question.id);
        Self::new(&title, &question.text, &[("Answer", "")], move |values| {
            Ok(Command::Answer { question: id, text: values[0].clone().into() })
        })
    }

    pub fn setting(label: &str, key: String, value: &str, example: &str) -> Self {
        Self::new(label, example, &[(label, value)], move |values| {
            let mut value = Some(values[0].trim().to_owned()).filter(|value| !value.is_empty());
            if key.ends_with(".base_url") {
                value = value.map(|address| parse_address(&address).map(String::from)).transpose()?;
            }
            Ok(Command::Configure { changes: vec![(key.clone(), value)] })
        })
    }

    pub fn key(model: Name) -> Self {
        let build =
            move |values: &[String]| Ok(Command::SetKey { model: model.clone(), key: Some(values[0].clone().into()) });
        Self::new("The model's key", "It is stored encrypted.", &[("Key", "")], build).hiding_last()
    }

    pub fn secret() -> Self {
        let build = |values: &[String]| {
            Ok(Command::SetSecret {
                name: values[0].trim().parse()?,
                secret: SiteSecret { site: values[1].parse()?, value: values[2].clone().into() },
            })
        };
        Self::new(
            "A new secret",
            "Scripts can type it on that site only.",
            &[("Name", ""), ("Site", ""), ("Value", "")],
            build,
        )
        .hiding_last()
    }

    pub fn sign_in() -> Self {
        Self::new(
            "Sign in",
            "A browser window opens. Sign in, then close it.",
            &[("Address", ""), ("Name", "")],
            |values| {
                let url = parse_address(&values[0])?;
                Ok(Command::SignIn {
                    name: if values[1].trim().is_empty() { Name::of_site(&url) } else { values[1].trim().parse()? },
                    url,
                })
            },
        )
    }

    pub fn task_options(task: &Task, local_zone: &str) -> Self {
        let (schedule, zone) = match &task.schedule {
            Schedule::Cron { expression, zone } => (expression.clone(), zone.clone()),
            other => (other.to_string(), local_zone.into()),
        };
        // A folder's name may hold spaces, so a workspace is changed on the command line only.
        let granted = Grants { workspace: None, ..task.grants.clone() }.flags();
        let own = [
            ("name", task.name.to_string()),
            ("address", task.url.to_string()),
            ("schedule", schedule),
            ("grants", granted.join(" ")),
        ];
        let all: Vec<_> = own
            .into_iter()
            .chain(task.options.fields())
            .map(|(label, value)| (label, value.replace('\n', " | ")))
            .collect();
        let (task, labels): (Task, Vec<&str>) = (task.clone(), all.iter().map(|(label, _)| *label).collect());
        let build = move |values: &[String]| {
            let (grant, mut options) = (parse_grants(&values[3])?, task.options.clone());
            labels
                .iter()
                .zip(values)
                .skip(4)
                .try_for_each(|(label, value)| options.set(label, &value.replace(" | ", "\n")))?;
            let dropped = granted.iter().filter(|flag| !grant.flags().contains(flag));
            let change = TaskChange {
                name: Some(values[0].trim().parse()?),
                url: Some(parse_address(&values[1])?),
                schedule: Some(parse_schedule(&values[2], &zone)?),
                options: Some(options),
                revoke: dropped.filter_map(|flag| Some(flag.split_once(' ')?.1.to_owned())).collect(),
                grant: if grant.flags() == granted { Grants::default() } else { grant },
                ..TaskChange::default()
            };
            Ok(Command::Change { task: task.name.to_string(), change })
        };
        let fields: Vec<_> = all.iter().map(|(label, value)| (*label, value.as_str())).collect();
        Self::new("Options", "Each takes what its flag of `errand set` takes; a switch takes on.", &fields, build)
    }

    pub fn key_input(&mut self, key: KeyEvent) {
        let count = self.fields.len();
        match keys::name(key).as_str() {
            "Tab" | "Down" => self.at = (self.at + 1) % count,
            "Shift+Tab" | "Up" => self.at = (self.at + count - 1) % count,
            "^U" => _ = self.fields[self.at].1.clear(),
            "^J" | "^M" => {}
            _ => _ = self.fields[self.at].1.input(key),
        }
    }

    pub fn paste(&mut self, pasted: &str) {
        self.fields[self.at].1.insert_str(pasted.replace(char::is_control, ""));
    }

    pub fn submit(&mut self) -> Option<Command> {
        let values: Vec<String> = self.fields.iter().map(|(_, editor)| editor.lines().concat()).collect();
        let command =
            (self.build)(&values).inspect_err(|fault| self.refuse(fault)).ok().filter(|_| self.sent.is_none())?;
        (self.sent, self.error) = (Some(Box::new(command.clone())), None);
        Some(command)
    }

    pub fn awaits(&self, command: &Command) -> bool {
        self.sent.as_deref() == Some(command)
    }

    pub fn is_signing_in(&self) -> bool {
        matches!(self.sent.as_deref(), Some(Command::SignIn { .. }))
    }

    pub fn refuse(&mut self, fault: &Fault) {
        (self.sent, self.error) = (None, Some(fault.message.clone()));
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, width: u16, theme: &Theme) {
        let (mark, text, style) =
            self.error.as_ref().map_or(("", &self.advice, Style::new()), |error| ("✗ ", error, theme.bad));
        let note = wrapped(Span::styled(mark, style), text, style, width - 4);
        let inside = open_box(frame, area, &self.title, (width, note.len() + 1 + self.fields.len()), theme);
        let [above, below] =
            Layout::vertical([Constraint::Max(note.len() as u16 + 1), Constraint::Min(1)]).areas(inside);
        frame.render_widget(Paragraph::new(note), above);
        let label_width = self.fields.iter().map(|(label, _)| label.len()).max().unwrap_or(0) as u16 + 4;
        let hidden = (self.at + 1).saturating_sub(below.height.into());
        for ((at, (label, editor)), row) in self.fields.iter_mut().enumerate().skip(hidden).zip(below.rows()) {
            let [left, right] = Layout::horizontal([Constraint::Length(label_width), Constraint::Fill(1)]).areas(row);
            let (pointer, style, cursor) =
                if at == self.at { (">", theme.accent, theme.selected) } else { (" ", Style::new(), Style::new()) };
            editor.set_cursor_style(cursor);
            frame.render_widget(Span::styled(format!("{pointer} {label}"), style), left);
            frame.render_widget(&*editor, right);
        }
    }
}
