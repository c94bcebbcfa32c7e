//! Finds the amounts of money in a page's text, also those that are spread over several elements.

use std::ops::Range;

use crate::{
    domain::{price, quantity},
    reader::document::Node,
};

pub const PRICE_MARKS: &[&str] =
    &["price", "preis", "prix", "precio", "prezzo", "prijs", "pris", "cena", "preco", "amount", "fiyat", " cost "];

pub struct Amount<'d> {
    pub value: f64,
    pub currency: Option<&'static str>,
    /// It has a currency's sign or name, even one such as "kr" that fits several.
    pub is_signed: bool,
    /// The text node in which its number begins.
    pub node: Node<'d>,
    /// Its place in the document's text.
    pub span: Range<usize>,
}

/// In document order. A number with no sign counts if it is marked as a price, stands alone with cents, or `takes_bare`.
pub fn amounts_in<'d>(scope: Node<'d>, takes_bare: bool) -> Vec<Amount<'d>> {
    let pieces: Vec<Node> = scope.descendants().filter(|node| node.is_text() && !node.text().is_empty()).collect();
    let text = scope.document().text();
    let (mut amounts, mut consumed) = (Vec::new(), scope.span().start);
    for (at, &node) in pieces.iter().enumerate() {
        let start = node.span().start;
        for number in price::numbers(&text[node.span()]) {
            let mut span = start + number.start..start + number.end;
            if span.start < consumed {
                continue;
            }
            let before = tail(&text[consumed..span.start], 8);
            let Some(mut value) = price::amount(&before, &text[span.clone()]) else { continue };
            let is_whole = value.fract() == 0.0
                && !text[span.clone()]
                    .rsplit(['.', ','])
                    .next()
                    .is_some_and(|last| last.len() < 3 && last.len() < span.len());
            let rest = text[span.end..node.span().end].trim();
            let mut sign = String::new();
            if is_whole && let Some((cents, end, between)) = cents_after(node, rest, &pieces[at + 1..]) {
                (value, span.end, sign) = (format!("{value}.{cents}").parse().unwrap_or(value), end, between);
            }
            if let Some((scale, length)) =
                quantity::myriads_at_start_of(&text[span.end..scope.span().end.max(span.end)])
            {
                (value, span.end) = ((value * scale).round(), span.end + length);
            }
            let after = head(&text[span.end..scope.span().end.max(span.end)], 8);
            if after.trim_start().starts_with('%')
                || before.ends_with(|c: char| c.is_ascii_alphabetic())
                    && price::currency_around(&before, "").is_none()
                    && !before.ends_with("kr")
            {
                continue;
            }
            let leading = price::currency_around(&before, "");
            // In "2 $19.99" the sign is the next number's.
            let is_nexts = is_whole
                && after
                    .trim_start()
                    .trim_start_matches(|c: char| !c.is_alphanumeric() && c != ' ')
                    .starts_with(|c: char| c.is_ascii_digit())
                && !after.starts_with('€');
            let is_on_next_line = text[span.end..].starts_with(['\n', '\t'])
                && pieces.get(at + 1).is_some_and(|next| next.text().chars().count() > 4);
            let trailing = if is_nexts || is_on_next_line { "" } else { &after };
            let currency = price::currency_around(&before, &format!("{sign}{trailing}"));
            let is_crowns = before.trim_end_matches([' ', '.']).rsplit(' ').next() == Some("kr")
                || [" kr", "kr", ":-", ",-", ".-", ",–", ".–"].iter().any(|sign| {
                    trailing.strip_prefix(sign).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
                });
            let is_signed = currency.is_some() || is_crowns;
            if is_whole
                && leading.is_none()
                && let Some(cents) = after
                    .strip_prefix('€')
                    .filter(|cents| cents.len() >= 2 && cents.bytes().take_while(u8::is_ascii_digit).count() == 2)
            {
                (value, span.end) =
                    (format!("{value}.{}", &cents[..2]).parse().unwrap_or(value), span.end + "€00".len());
            }
            if value > 0.0 && (is_signed || takes_bare || is_bare_price(node, &span)) {
                consumed = if is_signed && leading.is_none() { end_of_sign(text, span.end) } else { span.end }
                    .min(scope.span().end);
                amounts.push(Amount { value, currency, is_signed, node, span });
            }
        }
    }
    amounts
}

/// Two digits in an element of their own, as in `47 <sup>95</sup>`. Returns them, their end, and any sign before them.
fn cents_after(whole: Node, rest: &str, following: &[Node]) -> Option<(String, usize, String)> {
    let mut between = rest.to_owned();
    for &next in following.iter().take(3) {
        let text = next.text();
        let digits = text.trim_start_matches(['.', ',', ' ']);
        if !digits.starts_with(|c: char| c.is_ascii_digit()) {
            between.push_str(text);
            continue;
        }
        let (cents, ending) =
            digits.split_at_checked(2).filter(|(cents, _)| cents.bytes().all(|byte| byte.is_ascii_digit()))?;
        let is_sign = |text: &str| {
            text.is_empty() || text.len() <= 6 && price::currency_around("", &text.to_lowercase()).is_some()
        };
        let has_point = between.ends_with(['.', ',']) || digits.len() < text.len();
        let sign = between.trim_matches(['.', ',', ' ']);
        let is_raised = next
            .ancestors()
            .take(2)
            .any(|outer| outer.tag() == "sup" || outer.is_marked(&["cent", "fraction", "decimal"]))
            || next.font_size() < whole.font_size();
        let is_joined = whole.span().end == next.span().start
            && !whole.document().text()[..next.span().start].ends_with(char::is_whitespace);
        let fits = is_sign(sign)
            && is_sign(ending.trim_matches(['*', ' ']))
            && whole.common_ancestor(next).text().len() < 80
            && (has_point || is_raised || is_joined && sign != "$");
        let end = next.span().start + whole.document().text()[next.span()].find(cents)? + 2;
        return fits.then(|| (cents.into(), end, sign.to_lowercase()));
    }
    None
}

fn is_bare_price(node: Node, span: &Range<usize>) -> bool {
    let is_price = |outer: Node| {
        outer.is_marked(PRICE_MARKS)
            && outer.text().len() <= span.len() + 2
            && !outer.is_marked(&["qty", "quantity", "count", "cart", "stock"])
    };
    let number = &node.document().text()[span.clone()];
    let has_cents = number.len() > 3 && number.get(number.len() - 3..).is_some_and(|end| end.starts_with(['.', ',']));
    let rest = node.document().text().get(span.end..node.span().end).unwrap_or_default().trim_start();
    let starts_range = rest
        .strip_prefix(['-', '–', '~'])
        .is_some_and(|rest| rest.len() < 24 && price::parse(rest).is_some_and(|high| high.currency.is_some()));
    // What follows may be a currency that has no known sign.
    starts_range
        || has_cents && node.text().len() <= span.len() + 8 && node.text().starts_with(|c: char| c.is_ascii_digit())
        || node.ancestors().take(3).any(is_price)
}

fn end_of_sign(text: &str, from: usize) -> usize {
    let rest = &text[from..];
    let sign = rest.trim_start_matches([' ', '\n', ',', '.', '-']);
    from + rest.len() - sign.len()
        + sign.char_indices().take(5).find(|(_, c)| c.is_whitespace() || c.is_ascii_digit()).map_or(0, |(at, _)| at)
}

/// The last characters of a text, in lower case and on one line.
pub fn tail(text: &str, count: usize) -> String {
    let start = text.char_indices().rev().take(count).last().map_or(0, |(at, _)| at);
    lower_on_one_line(&text[start..])
}

pub fn head(text: &str, count: usize) -> String {
    lower_on_one_line(&text[..text.char_indices().nth(count).map_or(text.len(), |(at, _)| at)])
}

fn lower_on_one_line(text: &str) -> String {
    let mut bytes = text.to_lowercase().into_bytes();
    for byte in bytes.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\t')) {
        *byte = b' ';
    }
    String::from_utf8(bytes).unwrap_or_default()
}
