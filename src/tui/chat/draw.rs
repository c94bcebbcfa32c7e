//! Draws the chat, from its end up, so that a long conversation costs no more than a short one.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::{Line, Span},
    widgets::{Clear, Paragraph},
};

use crate::{
    domain::{Job, JobStatus, RemarkBody, text},
    tui::{
        app::{App, Pane},
        markdown,
        theme::Theme,
        widgets::{self, wrapped},
    },
};

const WIDTH_FOR_TREE: u16 = 110;
const MOST_COMPLETIONS: usize = 8;

impl App {
    pub(in crate::tui) fn draw_chat(&mut self, frame: &mut Frame, area: Rect) {
        let (chat, theme) = (&mut self.chat, &self.theme);
        let has_tree = area.width >= WIDTH_FOR_TREE && chat.current().conversation.workspace.is_some();
        let [area, tree] =
            Layout::horizontal([Constraint::Fill(1), Constraint::Length(if has_tree { 32 } else { 0 })]).areas(area);
        if has_tree {
            chat.files.draw(frame, tree, theme);
        }
        let rows = widgets::paragraph(&chat.editor.lines().join("\n"), area.width - 5).len().clamp(1, 6);
        let parts = [
            Constraint::Fill(1),
            Constraint::Length(chat.current().cockpit_height(area.height)),
            Constraint::Length(rows as u16 + 2),
        ];
        let [talk_area, cockpit, input] = Layout::vertical(parts).areas(area);
        chat.current().draw_cockpit(frame, cockpit, theme);
        let (talk, height) = (&chat.talks[0], usize::from(talk_area.height));
        let is_working_here = chat.working == Some(talk.conversation.id);
        let greeting = RemarkBody::Markdown(chat.greeting.clone().unwrap_or_else(|| t!("chat-greeting").into()));
        let writing =
            chat.writing.clone().filter(|_| is_working_here).or(talk.thinking.clone()).map(RemarkBody::Markdown);
        let all = [&greeting].into_iter().chain(talk.remarks.iter().map(|remark| &remark.said)).chain(&writing);
        let mut lines = Vec::new();
        for said in all.rev() {
            if lines.len() > chat.back + height {
                break;
            }
            lines.splice(..0, lines_of(said, theme, talk_area.width));
        }
        chat.back = chat.back.min(lines.len().saturating_sub(height));
        let end = lines.len() - chat.back;
        let mut shown: Vec<_> = lines.drain(end.saturating_sub(height)..end).collect();
        for (line, mark) in [
            (0, (end > height).then_some(t!("chat-more-above"))),
            (height - 1, (chat.back > 0).then_some(t!("chat-more-below"))),
        ] {
            shown.get_mut(line).zip(mark).into_iter().for_each(|(line, mark)| *line = Line::styled(mark, theme.muted));
        }
        frame.render_widget(Paragraph::new(shown), talk_area);

        let title = match &talk.proposal {
            _ if is_working_here => t!("chat-working").into(),
            _ if let Some(Job { progress, .. }) = talk.job_under_way() => match progress.status {
                JobStatus::Waiting => {
                    t!("chat-agent-needs-your", key = self.keymap.key(Pane::Chat, "reply"))
                }
                _ if talk.is_paused => t!("chat-paused-after-step", step = progress.steps),
                _ => t!("chat-working-step-type", step = progress.steps.max(1), spent = progress.spent),
            },
            Some(_) => t!("chat-save-with-say", key = self.keymap.key(Pane::Chat, "save")),
            None => t!("chat-request").into(),
        };
        let page = talk
            .conversation
            .page
            .as_ref()
            .map(|(_, url)| t!("chat-on-host", host = url.host_str().unwrap_or_default()));
        let unread = chat.talks[1..].iter().filter(|other| other.conversation.unread).count();
        let unread = if unread > 0 { t!("chat-unread-elsewhere", unread) } else { String::new() };
        let place = Line::styled(
            format!(" {}{}{unread} ", text::one_line(talk.title()), page.unwrap_or_default()),
            theme.muted,
        );
        let allows_all = self.config.agent.all_sites || talk.job_under_way().is_some_and(|job| job.settings.all_sites);
        let warning = Line::styled(if allows_all { t!("chat-all-sites-allowed") } else { "" }, theme.warning);
        chat.editor.set_block(widgets::panel(&title, theme).title_bottom(warning).title_bottom(place.right_aligned()));
        frame.render_widget(&chat.editor, input);

        let completions = chat.completions();
        let line = |(at, (text, help)): (usize, &(String, String))| {
            let name = Span::styled(format!("{} {text:<20}", if at == 0 { '>' } else { ' ' }), theme.accent);
            Line::from(vec![name, Span::styled(text::one_line(help), theme.muted)])
        };
        let mut lines: Vec<_> = completions.iter().enumerate().take(MOST_COMPLETIONS).map(line).collect();
        lines.extend((completions.len() > MOST_COMPLETIONS).then(|| {
            Line::styled(format!("  {}", t!("text-and-more", more = completions.len() - MOST_COMPLETIONS)), theme.muted)
        }));
        let [_, popup] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(lines.len() as u16)]).areas(talk_area);
        frame.render_widget(Clear, popup);
        frame.render_widget(Paragraph::new(lines), popup);
    }
}

fn lines_of(said: &RemarkBody, theme: &Theme, width: u16) -> Vec<Line<'static>> {
    let marked = |mark, text, style: Style| wrapped(Span::styled(mark, style), text, style, width);
    let spaced = |lines: Vec<Line<'static>>| [vec![Line::default()], lines].concat();
    match said {
        RemarkBody::Markdown(text) => spaced(markdown::lines(text, theme, width)),
        RemarkBody::Yours(text) | RemarkBody::Steer(_, text) => spaced(marked("> ", text, theme.accent)),
        RemarkBody::Progress(text) => marked("· ", text, theme.muted),
        RemarkBody::Notice(text) => spaced(marked("✓ ", text, theme.good)),
        RemarkBody::Error(text) => spaced(marked("✗ ", text, theme.bad)),
        RemarkBody::Step(_, step) => super::jobs::step_lines(step, theme, width),
        RemarkBody::Proposal(proposal) => [
            spaced(match proposal.diff.as_str() {
                "" => widgets::script(&proposal.source, theme, width),
                diff => widgets::diff(diff, theme, width),
            }),
            spaced(widgets::facts(&proposal.facts(), theme, width)),
        ]
        .concat(),
    }
}
