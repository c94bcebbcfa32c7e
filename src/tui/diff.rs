//! Draws a diff of results, with the changed words highlighted: side by side where there is room, and else unified.

use ratatui::{
    backend::IntoCrossterm,
    style::Style,
    text::{Line, Span},
};

use super::{theme::Theme, widgets::Flow};
use crate::domain::diff::{DiffLine, LineKind, Piece, excerpt, joined};

/// From this width on, old and new stand side by side.
const WIDE: u16 = 110;

/// The screen's lines for one line of a diff.
pub fn draw_line(line: &DiffLine, theme: &Theme, width: u16) -> Vec<Line<'static>> {
    let side = |sign: char, pieces: &[Piece], width: u16| {
        let style = match sign {
            '-' if !line.ignored => theme.bad,
            '+' if !line.ignored => theme.good,
            _ => theme.muted,
        };
        let mut flow = Flow::new(Span::styled(format!("{sign} "), style), width);
        // A paragraph of context would push the change itself off the screen.
        for piece in if line.differs() { pieces.into() } else { excerpt(pieces) } {
            flow.push(&piece.text, if piece.changed && !line.ignored { style.reversed() } else { style });
        }
        if line.ignored {
            flow.push(&format!(" {}", t!("changes-ignored")), theme.muted.italic());
        }
        flow.lines
    };
    let sides = line.sides();
    if line.kind == LineKind::Note {
        let note = crate::domain::text::one_line(&joined(&line.new));
        let folded = note.strip_suffix(" unchanged lines").map(|count| t!("change-unchanged-lines", count));
        return vec![Line::styled(format!("⋯ {}", folded.unwrap_or(note)), theme.border)];
    } else if width < WIDE {
        return sides.into_iter().flat_map(|(sign, pieces)| side(sign, pieces, width)).collect();
    }
    let half = (width - 3) / 2;
    let [left, right] = ['+', '-'].map(|other| {
        let own = sides.iter().filter(|(sign, _)| *sign != other);
        own.flat_map(|(sign, pieces)| side(*sign, pieces, half - 1)).collect::<Vec<_>>()
    });
    let row = |at: usize| {
        let mut row = left.get(at).cloned().unwrap_or_default();
        row.push_span(" ".repeat(usize::from(half).saturating_sub(row.width())));
        row.push_span(Span::styled(" │ ", theme.border));
        row.spans.extend(right.get(at).into_iter().flat_map(|line| line.spans.clone()));
        row
    };
    (0..left.len().max(right.len())).map(row).collect()
}

/// The same with escape sequences, for the command line. None where there is no terminal, or colours are unwanted.
pub fn diff_for_terminal(lines: &[DiffLine]) -> Option<String> {
    let wants_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let (width, _) = crossterm::terminal::size().ok().filter(|(width, _)| *width > 20 && wants_colour)?;
    let (theme, mut text) = (Theme::default(), String::new());
    for line in lines.iter().flat_map(|line| draw_line(line, &theme, width - 1)) {
        for span in &line.spans {
            let style: Style = line.style.patch(span.style);
            text += &style.into_crossterm().apply(&span.content).to_string();
        }
        text.push('\n');
    }
    Some(text)
}
