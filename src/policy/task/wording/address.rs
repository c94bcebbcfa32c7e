//! The addresses that a request names.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;
use url::Url;

use super::{chinese, prose::without_code};
use crate::domain::{parse_address, text::pattern};

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^\s\x01]+"));
/// A host, with a port and a path. It excludes mail addresses and expressions.
static BARE_FORM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:[\p{L}\p{N}.-]+|\[[0-9a-f:]+\])(?::[0-9]+)?(?:[/?#].*)?$"));
static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^[^:/]*\.(?:md|sh|py|rs|pl|zip|mov|cc|so|ps|tf)$"));

struct Mention {
    url: Url,
    /// With its punctuation.
    range: Range<usize>,
    has_scheme: bool,
    may_be_file: bool,
}

fn mentions(request: &str) -> Vec<Mention> {
    let text = without_code(request);
    let mention = |range: Range<usize>| {
        let word = unpunctuated(&text[range.clone()]);
        let has_scheme = word.contains("://");
        let url = if has_scheme { parse_address(word).ok() } else { bare_address(word) }?;
        Some(Mention { url, range, has_scheme, may_be_file: FILE_NAME.is_match(word) })
    };
    WORD.find_iter(&text).flat_map(|word| chinese::addresses_within(&text, word.range())).filter_map(mention).collect()
}

/// The first address in a request, and the request without it. One with a scheme goes before any without.
pub fn split_address(request: &str) -> (Option<Url>, String) {
    match mentions(request).into_iter().min_by_key(|mention| !mention.has_scheme) {
        Some(Mention { url, range, .. }) => {
            let rest = format!("{}{}", request[..range.start].trim_end_matches(' '), &request[range.end..]);
            (Some(url), rest.trim().into())
        }
        None => (None, request.trim().into()),
    }
}

/// All of them, less what is more likely the name of a file.
pub fn addresses_in(request: &str) -> Vec<Url> {
    mentions(request).into_iter().filter(|mention| !mention.may_be_file).map(|mention| mention.url).collect()
}

fn unpunctuated(word: &str) -> &str {
    let word = word.trim_start_matches(['<', '(', '"', '\'', '`']);
    let word = word.trim_end_matches(['>', '"', '\'', '`', ',', '.', ';', ':', '!', '?']);
    if word.contains('(') { word } else { word.trim_end_matches(')') }
}

/// Tells `shop.com/kettle` and `localhost:8080` from `19.99` and `e.g.`.
fn bare_address(word: &str) -> Option<Url> {
    let url = parse_address(word).ok().filter(|_| BARE_FORM.is_match(word))?;
    let is_host = match url.domain() {
        Some(name) => name == "localhost" || name.contains('.') && (word.contains('/') || has_known_suffix(name)),
        None => word.starts_with(url.host_str()?),
    };
    is_host.then_some(url)
}

fn has_known_suffix(name: &str) -> bool {
    psl::suffix(name.as_bytes()).is_some_and(|suffix| suffix.is_known())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_told_from_an_amount() {
        let (url, rest) = split_address("is it under 19.99, e.g. at (shop.example.com/kettle)?");
        assert_eq!(url.unwrap().as_str(), "https://shop.example.com/kettle");
        assert_eq!(rest, "is it under 19.99, e.g. at");
        assert_eq!(split_address("below 20 or 1.299").0, None);
    }

    #[test]
    fn code_holds_no_addresses() {
        let hosts = |text| addresses_in(text).iter().map(|url| url.host_str().unwrap().to_owned()).collect::<Vec<_>>();
        for code in [
            "const url = 'https://example.com/a';\nawait page.goto(url);\nconsole.info(user.name);\n  return res.data",
            "what does this do?\ndef total(order):\n    return order.total / self.id\n    order.email",
            "why is `user.name` empty?",
            "explain\n```\nconfig.app\nhttps://example.com\n```",
            "fix this: item.link = row.id",
            "await page.click('#buy')",
            "write to ann@example.com",
        ] {
            assert_eq!(hosts(code), [""; 0], "{code}");
        }
        for request in [
            "on shop.example.com, run page.click('#buy')",
            "why does this fail on shop.example.com?\nconst a = user.name;\nfoo(res.data);",
            "check the item(s) at `https://shop.example.com/a?b=c`",
            "watch https://shop.example.com/wiki/Rust_(language);",
        ] {
            assert_eq!(hosts(request), ["shop.example.com"], "{request}");
        }
    }
}
