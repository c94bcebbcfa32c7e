//! The frame around the panes: tabs, a toast, the filter, and key hints.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::{Line, Span},
    widgets::{Paragraph, Wrap},
};
use unicode_width::UnicodeWidthStr;

use super::{
    app::{App, Pane, Tone},
    general::Voice,
    widgets::wrapped,
};
use crate::domain::text::one_line;

const SMALLEST: (u16, u16) = (60, 16);

pub fn draw(frame: &mut Frame, app: &mut App) {
    app.language().scope(|| draw_all(frame, app));
}

fn draw_all(frame: &mut Frame, app: &mut App) {
    let (area, theme) = (frame.area(), app.theme);
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let text = t!("frame-window-too-small", width = SMALLEST.0, height = SMALLEST.1);
        return frame.render_widget(Paragraph::new(text).wrap(Wrap { trim: true }), area);
    }
    let mut notice = notice(app, area.width);
    notice.truncate(4);
    let rows =
        [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(notice.len() as u16), Constraint::Length(1)];
    let [header, body, above_footer, footer] = Layout::vertical(rows).areas(area);
    draw_header(frame, header, app);
    match app.pane {
        Pane::Chat => app.draw_chat(frame, body),
        Pane::Page => app.draw_page(frame, body),
        Pane::Tasks => app.draw_tasks(frame, body),
        Pane::Runs => app.draw_runs(frame, body),
        Pane::Inbox => app.draw_inbox(frame, body),
        Pane::Settings => app.settings.draw(frame, body, &theme),
    }
    frame.render_widget(Paragraph::new(notice), above_footer);
    match &app.filter {
        Some(editor) => {
            let [lead, text] = Layout::horizontal([Constraint::Length(1), Constraint::Fill(1)]).areas(footer);
            frame.render_widget(Span::styled("/", theme.accent), lead);
            frame.render_widget(editor, text);
        }
        None => frame.render_widget(hints(app, area.width), footer),
    }
    if let Some(dialog) = &mut app.dialog {
        dialog.draw(frame, body, &theme, &mut app.picture, app.now);
    }
}

fn notice(app: &App, width: u16) -> Vec<Line<'static>> {
    let theme = &app.theme;
    let (mark, text, style) = match (&app.toast, app.voice) {
        (Some(toast), _) => match toast.tone {
            Tone::Plain => ("· ", toast.text.clone(), Style::new()),
            Tone::Good => ("✓ ", toast.text.clone(), theme.good),
            Tone::Bad => ("✗ ", toast.text.clone(), theme.bad),
        },
        (_, Voice::Listening(_)) => {
            ("● ", t!("frame-listening-press-when", key = app.keymap.key(Pane::Chat, "talk")), theme.warning)
        }
        (_, Voice::Transcribing(_)) => ("· ", t!("frame-transcribing").into(), theme.muted),
        _ if !app.connected => ("✗ ", t!("frame-daemon-stopped-errand").into(), theme.bad),
        _ => return Vec::new(),
    };
    wrapped(Span::styled(mark, style), &text, style, width)
}

fn draw_header(frame: &mut Frame, area: Rect, app: &App) {
    let (theme, waiting, unread) = (&app.theme, app.waiting().len(), app.inbox.unread());
    let tab = |pane: Pane| {
        let (badge, style) = match pane {
            Pane::Chat if app.chat.has_unread() => ("*".into(), theme.good),
            Pane::Page if app.page.is_recording() => ("●".into(), theme.bad),
            Pane::Inbox if unread > 0 => (format!("({unread})"), theme.good),
            _ => (String::new(), Style::new()),
        };
        let ([open, close], own) =
            if pane == app.pane { (["[", "]"], theme.accent) } else { ([" ", " "], Style::new()) };
        let number = if area.width < 80 { String::new() } else { format!("{} ", pane as usize + 1) };
        [
            Span::styled(open, own),
            Span::styled(number, theme.muted),
            Span::styled(pane.title(), own),
            Span::styled(badge, style),
            Span::styled(close, own),
        ]
    };
    let name = Span::styled(if area.width < 100 { "" } else { "errand  " }, theme.heading);
    let tabs = Line::from_iter([name].into_iter().chain(Pane::ALL.into_iter().flat_map(tab)));
    let news = match (app.inbox.questions.len(), waiting) {
        (1.., _) => {
            if app.inbox.questions[0].job.is_some() { t!("frame-agent-asks") } else { t!("frame-script-asks") }.into()
        }
        (_, 1..) => t!("frame-waiting", waiting),
        _ => String::new(),
    };
    let news = match app.settings.visitors() {
        0 => news,
        count if news.is_empty() || area.width < 100 => t!("frame-connected", count),
        count => [news, t!("frame-connected", count)].join(t!("text-comma")),
    };
    frame.render_widget(Line::from(Span::styled(news, theme.warning)).right_aligned(), area);
    frame.render_widget(tabs, area);
}

/// As many as fit, in the table's order.
fn hints(app: &App, width: u16) -> Line<'static> {
    let owned = |hints: &[(&str, &str)]| hints.iter().map(|(key, label)| ((*key).into(), (*label).into())).collect();
    let mut hints: Vec<(String, String)> = match &app.dialog {
        Some(dialog) => owned(&dialog.hints()),
        None if app.pane == Pane::Page && app.page.is_hinting() => {
            owned(&[(t!("hint-letters"), t!("hint-choose")), ("Esc", t!("hint-cancel"))])
        }
        None => {
            let live = app.keymap.of(app.pane).filter(|(entry, _)| app.offers(entry.action));
            let filter = Some(app.filter_text()).filter(|text| !text.is_empty());
            let filter = filter.map(|text| (format!("/{}", one_line(text)), t!("frame-esc-clears").into()));
            filter
                .into_iter()
                .chain(live.filter_map(|(entry, keys)| Some(((*keys.first()?).into(), entry.hint()?.into()))))
                .collect()
        }
    };
    // These lead to all the rest, so they are the last to go.
    while hints.iter().map(|(key, label)| key.width() + label.width() + 3).sum::<usize>() > usize::from(width) + 2
        && let Some(at) = hints.iter().rposition(|(_, label)| label != t!("hint-help") && label != t!("hint-commands"))
    {
        hints.remove(at);
    }
    let spans =
        |(key, label)| [Span::styled(key, app.theme.accent), Span::styled(format!(" {label}  "), app.theme.muted)];
    hints.into_iter().flat_map(spans).collect()
}
