//! Colours JavaScript and JSON by their tokens. It parses nothing, so half a script is as good as a whole one.

use std::sync::LazyLock;

use ratatui::style::Style;
use regex::Regex;

use super::theme::Theme;
use crate::domain::text::pattern;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let keywords = "async|await|break|case|catch|class|const|continue|delete|else|finally|for|function|if|in|let|new|of|return|switch|throw|try|typeof|var|while";
    let tokens = [
        r"(?<comment>//[^\n]*|/\*(?s:.*?)(?:\*/|\z))",
        r#"(?<string>'(?:[^'\\\n]|\\.)*'?|"(?:[^"\\\n]|\\.)*"?|`(?:[^`\\]|\\.)*`?)"#,
        r"[(=,:] ?(?<expression>/(?:[^/\\\n\[*]|\\.|\[[^\]\n]*\])(?:[^/\\\n\[]|\\.|\[[^\]\n]*\])*/[a-z]*)",
        r"\.\w+",
        &format!(r"\b(?<keyword>{keywords})\b"),
        r"\b(?<number>\d[\d_.]*|true|false|null|undefined)\b",
    ];
    pattern(&tokens.join("|"))
});

/// Each line, as pieces with their styles.
pub fn lines<'a>(source: &'a str, theme: &Theme) -> Vec<Vec<(&'a str, Style)>> {
    let roles = [
        ("comment", theme.comment),
        ("string", theme.string),
        ("expression", theme.string),
        ("keyword", theme.keyword),
        ("number", theme.number),
    ];
    let (mut pieces, mut end) = (Vec::new(), 0);
    for found in TOKEN.captures_iter(source) {
        let Some((token, style)) = roles.iter().find_map(|(role, style)| Some((found.name(role)?, *style))) else {
            continue;
        };
        pieces.extend([(&source[end..token.start()], Style::new()), (token.as_str(), style)]);
        end = token.end();
    }
    let mut lines = vec![Vec::new()];
    for (text, style) in pieces.into_iter().chain([(&source[end..], Style::new())]) {
        for (at, part) in text.split('\n').enumerate() {
            lines.extend((at > 0).then(Vec::new));
            lines.last_mut().into_iter().for_each(|line| line.push((part, style)));
        }
    }
    lines
}
