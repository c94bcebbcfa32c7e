//! The frame around the panes: tabs, a toast, and key hints.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::{Line, Span},
    widgets::{Paragraph, Wrap},
};

use super::{
    app::{App, Pane, Tone},
    keys::BINDINGS,
    widgets::wrapped,
};

const SMALLEST: (u16, u16) = (50, 14);

pub fn draw(frame: &mut Frame, app: &mut App) {
    let (area, theme) = (frame.area(), app.theme);
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let text = format!("This window is too small. errand needs {}x{}.", SMALLEST.0, SMALLEST.1);
        return frame.render_widget(Paragraph::new(text).wrap(Wrap { trim: true }), area);
    }
    let mut toast = app.toast.as_ref().map_or_else(Vec::new, |toast| {
        let (mark, style) = match toast.tone {
            Tone::Plain => ("· ", Style::new()),
            Tone::Good => ("✓ ", theme.good),
            Tone::Bad => ("✗ ", theme.bad),
        };
        wrapped(Span::styled(mark, style), &toast.text, style, area.width)
    });
    toast.truncate(4);
    let rows =
        [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(toast.len() as u16), Constraint::Length(1)];
    let [header, body, notice, footer] = Layout::vertical(rows).areas(area);
    draw_header(frame, header, app);
    match app.pane {
        Pane::Chat => app.chat.draw(frame, body, &theme),
        Pane::Tasks => app.tasks.draw(frame, body, &theme, app.now),
        Pane::Runs => app.runs.draw(frame, body, &theme, app.now),
        Pane::Settings => app.settings.draw(frame, body, &theme, app.now),
    }
    frame.render_widget(Paragraph::new(toast), notice);
    frame.render_widget(hints(app, area.width), footer);
    if let Some(dialog) = &mut app.dialog {
        dialog.draw(frame, body, &theme);
    }
}

fn draw_header(frame: &mut Frame, area: Rect, app: &App) {
    let theme = &app.theme;
    let tab = |pane: Pane| match pane == app.pane {
        true => Span::styled(format!("[{pane:?}]"), theme.accent),
        false => Span::raw(format!(" {pane:?} ")),
    };
    frame.render_widget(
        Line::from_iter([Span::styled("errand  ", theme.heading)].into_iter().chain(Pane::ALL.map(tab))),
        area,
    );
    let unread = app.inbox.iter().filter(|entry| !entry.read).count();
    let news = match (app.connected, app.questions.len(), unread) {
        (false, ..) => Span::styled("the daemon has stopped", theme.bad),
        (_, 1.., _) => Span::styled("a script asks (^R)", theme.warning),
        (.., 1..) => Span::styled(format!("{unread} unread (^N)"), theme.good),
        _ => return,
    };
    frame.render_widget(Line::from(news).right_aligned(), area);
}

/// As many as fit, in the table's order.
fn hints(app: &App, width: u16) -> Line<'static> {
    let live = BINDINGS.iter().filter(|binding| binding.hinted && app.offers(binding.action));
    let of_pane = live.filter_map(|binding| Some((binding.keys_in(app.pane).next()?, binding.label))).collect();
    let mut hints: Vec<(&str, &str)> = app.dialog.as_ref().map_or(of_pane, |dialog| dialog.hints().into());
    // Help leads to all the rest, so it is the last to go.
    while hints.iter().map(|(key, label)| key.len() + label.len() + 3).sum::<usize>() > usize::from(width) + 2 {
        let Some(at) = hints.iter().rposition(|(_, label)| *label != "help") else { break };
        hints.remove(at);
    }
    hints
        .into_iter()
        .flat_map(|(key, label)| {
            [Span::styled(key, app.theme.accent), Span::styled(format!(" {label}  "), app.theme.muted)]
        })
        .collect()
}
