//! The parts of a page's text and links that change with no news: relative times, tracking and session ids.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

use super::text::pattern;

static RELATIVE_TIME: LazyLock<Regex> = LazyLock::new(|| {
    let count = r"(?:\d+|an?|one|a few|eine[mr]|une?|un[ao]s?)";
    let english = r"(?:[smhdwy]|mo|(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|week|month|y(?:ea)?r)s?)";
    let others = r"(?:se[ck]\w+|seg\w+|min\w*|stunden?|tag(?:en)?|wochen?|monat(?:en)?|heures?|jours?|sema\w+|mois|horas?|días?|mes(?:es)?)";
    let forms = [
        format!(r"(?:(?:about|over|almost|less than) )?(?:{count} ?{english},? )+ago"),
        format!("(?:vor|il y a|hace) {count} {others}"),
        "just now|moments? ago|yesterday|gestern|gerade eben|à l'instant".into(),
    ];
    pattern(&format!(r"(?i)\b(?:{})\b", forms.join("|")))
});
static TRACKING: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"utm_\w+|fbclid|gclid|gbraid|wbraid|dclid|msclkid|yclid|igshid|mc_[ce]id|_ga|_gl|_hs\w+|mkt_tok|ref_src|phpsessid|jsessionid|aspsessionid\w*|session_?id|sessid|oscsid|zenid|cfid|cftoken|srsltid|_csrf|csrf_?token";
    pattern(&format!(r#"(?i)(?<sign>[?&;])(?:(?:{names})=[^&#\s)"]*(?<more>&)?)+"#))
});

pub fn without_relative_times(text: &str) -> Cow<'_, str> {
    RELATIVE_TIME.replace_all(text, "…")
}

/// Removes the parameters for tracking and sessions from the links in a text.
pub fn untracked(text: &str) -> Cow<'_, str> {
    TRACKING.replace_all(
        text,
        |found: &Captures| {
            if found[0].ends_with('&') { found["sign"].to_owned() } else { String::new() }
        },
    )
}

/// Whether a part of a link looks made up for one visit, such as `9f2c41d07ab3`. It may also be a lasting id.
pub fn is_token(part: &str) -> bool {
    let digits = part.chars().filter(char::is_ascii_digit).count();
    let longest_run = part.split(|c: char| !c.is_ascii_alphanumeric()).map(str::len).max().unwrap_or(0);
    longest_run >= 10 && digits >= 2 || longest_run >= 20
}
