//! Puts a new locator in the place of an old one in a script's text, and leaves all else as its author wrote it.
//!
//! It works on the text, since only a worker may parse. What comes of it is checked and tried like any script.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;

use crate::domain::text::pattern;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r"'(?<text>(?:[^'\\]|\\.)*)'|\w+|\S"));
static PLAIN_LOCATOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"^locator\('(?<text>(?:[^'\\]|\\.)*)'\)$"));

/// A locator as a script spells it, and as one selector if it can be.
#[derive(Clone, Debug, Deserialize)]
pub struct LocatorCode {
    pub code: String,
    pub selector: Option<String>,
}

/// Whether `links`, as the sandbox spells them, stand in the source as one chain of calls.
pub fn has_chain(source: &str, links: &[String]) -> bool {
    chain(links).is_some_and(|chain| chain.is_match(source))
}

/// Returns the new source, and how the sandbox will spell what was put in.
pub fn replace(source: &str, links: &[String], new: &LocatorCode) -> Option<(String, String)> {
    if let Some(chain) = chain(links).filter(|chain| chain.is_match(source)) {
        return Some((chain.replace_all(source, regex::NoExpand(&format!(".{}", new.code))).into(), new.code.clone()));
    }
    // A selector in a constant, in a shorthand such as page.click(), or in a field of extract().
    let ([link], Some(selector)) = (links, &new.selector) else { return None };
    let old = literal(&PLAIN_LOCATOR.captures(link)?["text"]);
    let places = Regex::new(&format!(r#"(?<lead>[(:=,]\s*)["'`]{old}(?<attribute>@[\w:-]+)?["'`]"#)).ok()?;
    let selector = selector.replace('\\', "\\\\").replace('\'', "\\'");
    let put = |found: &Captures| {
        format!("{}'{selector}{}'", &found["lead"], found.name("attribute").map_or("", |name| name.as_str()))
    };
    places.is_match(source).then(|| (places.replace_all(source, put).into(), format!("locator('{selector}')")))
}

/// Matches the calls with any quotes, spacing and trailing commas.
fn chain(links: &[String]) -> Option<Regex> {
    let token = |found: Captures| match (found.name("text"), &found[0]) {
        (Some(text), _) => format!(r#"["'`]{}["'`]"#, literal(text.as_str())),
        (_, close @ (")" | "}")) => format!(r",?\s*\{close}"),
        (_, other) => regex::escape(other),
    };
    let spelled = format!(".{}", links.join("."));
    Regex::new(&TOKEN.captures_iter(&spelled).map(token).collect::<Vec<_>>().join(r"\s*")).ok()
}

/// The inside of a string, whichever of its quotes are escaped.
fn literal(spelled: &str) -> String {
    regex::escape(&spelled.replace("\\'", "'")).replace('\'', r"\\?'").replace('"', r#"\\?""#)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_locator_is_replaced_however_it_was_written() {
        let new = LocatorCode { code: "locator('#$1')".into(), selector: Some("#$1".into()) };
        let named = ["getByRole('link', { name: 'It\\'s on' })", "first()"];
        for (source, links, mended) in [
            (
                "page.getByRole(\"link\", {name: \"It's on\",})\n  .first().click()",
                &named[..],
                Some("page.locator('#$1').click()"),
            ),
            (
                "f(page.locator(`[a=\"b\"]`), '[a=\"b\"]')",
                &["locator('[a=\"b\"]')"],
                Some("f(page.locator('#$1'), '[a=\"b\"]')"),
            ),
            ("const it = \".p\"; page.click(it)", &["locator('.p')"], Some("const it = '#$1'; page.click(it)")),
            (
                "extract({t: 'a', h: 'a@href', b: 'ab'})",
                &["locator('a')"],
                Some("extract({t: '#$1', h: '#$1@href', b: 'ab'})"),
            ),
            ("page.locator('.p' + n)", &["locator('.p1')"], None),
        ] {
            let links: Vec<String> = links.iter().map(ToString::to_string).collect();
            assert_eq!(replace(source, &links, &new).map(|(source, _)| source).as_deref(), mended);
        }
    }
}
