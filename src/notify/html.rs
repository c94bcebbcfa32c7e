//! An alert as the HTML part of a mail. Styles are inline, since mail programs drop style sheets.

use super::{LONGEST_BODY, fit};
use crate::domain::{
    Alert,
    diff::{DiffLine, LineKind, Piece, excerpt},
    text::plain,
};

const MOST_LINES: usize = 300;

fn escape(text: &str) -> String {
    plain(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub fn with_diff(alert: &Alert) -> String {
    let diff = &alert.diff;
    let words = escape(&fit(&alert.notification.body, LONGEST_BODY)).replace('\n', "<br>\n");
    let link = alert.url.iter().map(|url| format!("<p><a href=\"{0}\">{0}</a></p>\n", escape(url.as_str())));
    let rows: String = diff.iter().take(MOST_LINES).map(rows_of).collect();
    let rest = match diff.len().saturating_sub(MOST_LINES) {
        0 => String::new(),
        count => format!("<p>{}</p>\n", t!("alert-more-lines-in-mail", count, command = "<code>errand changes</code>")),
    };
    format!(
        "<!doctype html>\n<meta name=\"viewport\" content=\"width=device-width\">\n<div style=\"font-family:sans-serif\">\n\
         <p>{words}</p>\n{}<table style=\"border-collapse:collapse;width:100%\">\n{rows}</table>\n{rest}</div>\n",
        link.collect::<String>()
    )
}

fn rows_of(line: &DiffLine) -> String {
    let row = |(sign, pieces): (char, &[Piece])| {
        let (style, tag, highlight) = match sign {
            '-' if !line.ignored => ("background:#ffebe9;color:#1f2328", "del", "#ffb8b3"),
            '+' if !line.ignored => ("background:#e6ffec;color:#1f2328", "ins", "#9be9a8"),
            _ if line.kind == LineKind::Note => ("color:#6e7781;font-style:italic", "span", "none"),
            _ => ("color:#6e7781", "span", "none"),
        };
        let piece = |piece: &Piece| match piece.changed {
            true => format!("<{tag} style=\"background:{highlight}\">{}</{tag}>", escape(&piece.text)),
            false => escape(&piece.text),
        };
        let pieces = if line.differs() { pieces.into() } else { excerpt(pieces) };
        let (text, cell) = (pieces.iter().map(piece).collect::<String>(), "padding:3px 6px;vertical-align:top");
        format!(
            "<tr style=\"{style}\"><td style=\"{cell};width:1em\">{sign}</td><td style=\"{cell}\">{text}</td></tr>\n"
        )
    };
    line.sides().into_iter().map(row).collect()
}
