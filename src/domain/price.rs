//! Reads a price from a shop's text, in any country's spelling.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Price {
    pub amount: f64,
    /// An ISO 4217 code, where the text names a currency. A bare `$` is taken for USD.
    pub currency: Option<&'static str>,
}

/// Signs and words, with the longer of two that overlap first.
#[rustfmt::skip]
const SIGNS: &[(&str, &str)] = &[
    ("us$", "USD"), ("ca$", "CAD"), ("au$", "AUD"), ("nz$", "NZD"), ("hk$", "HKD"), ("mx$", "MXN"), ("nt$", "TWD"),
    ("r$", "BRL"), ("c$", "CAD"), ("a$", "AUD"), ("s$", "SGD"), ("$", "USD"), ("€", "EUR"), ("£", "GBP"),
    ("¥", "JPY"), ("￥", "JPY"), ("円", "JPY"), ("元", "CNY"), ("₹", "INR"), ("₽", "RUB"), ("₩", "KRW"), ("원", "KRW"),
    ("₺", "TRY"), ("₴", "UAH"), ("₪", "ILS"), ("₫", "VND"), ("฿", "THB"), ("₱", "PHP"), ("₦", "NGN"),
    ("euros", "EUR"), ("euro", "EUR"), ("dollars", "USD"), ("dollar", "USD"), ("pounds", "GBP"), ("yen", "JPY"),
    ("zł", "PLN"), ("kč", "CZK"), ("ft", "HUF"), ("lei", "RON"), ("лв", "BGN"), ("руб", "RUB"), ("грн", "UAH"),
    ("tl", "TRY"), ("rp", "IDR"), ("rm", "MYR"), ("rs", "INR"), ("₸", "KZT"), ("₾", "GEL"), ("৳", "BDT"),
    ("đ", "VND"), ("บาท", "THB"), ("ر.س", "SAR"), ("د.إ", "AED"), ("тг", "KZT"), ("б.р.", "BYN"), ("р.", "RUB"), ("kn", "HRK"), ("din", "RSD"), ("sfr", "CHF"), ("fr.", "CHF"),
];

#[rustfmt::skip]
const CODES: &[&str] = &[
    "USD", "EUR", "GBP", "JPY", "CNY", "CHF", "CAD", "AUD", "NZD", "SEK", "NOK", "DKK", "ISK", "PLN", "CZK", "HUF",
    "RON", "BGN", "RUB", "UAH", "TRY", "INR", "IDR", "MYR", "SGD", "HKD", "TWD", "KRW", "THB", "VND", "PHP", "BRL",
    "MXN", "ARS", "CLP", "COP", "ZAR", "NGN", "EGP", "AED", "SAR", "ILS", "PKR", "LKR", "KES", "QAR", "KWD", "RSD", "HRK", "BYN", "KZT", "MAD",
];

/// The codes in lower case, and then the signs.
static NAMES: LazyLock<Vec<(String, &str)>> = LazyLock::new(|| {
    let codes = CODES.iter().map(|code| (code.to_lowercase(), *code));
    codes.chain(SIGNS.iter().map(|(sign, code)| ((*sign).into(), *code))).collect()
});

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let grouped = r"[0-9]{1,3}(?:[ '’][0-9]{3}(?-u:\b))+";
    let cents_after_a_space = r"[.,] [0-9]{2}(?-u:\b)";
    super::text::pattern(&format!(r"(?:{grouped}|[0-9]+)(?:[.,][0-9]+)*(?:{cents_after_a_space})?"))
});

/// The first amount beside a currency, or else the first amount.
pub fn parse(text: &str) -> Option<Price> {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    let mut bare = None;
    for found in NUMBER.find_iter(&text) {
        let (before, after) = (&text[..found.start()], &text[found.end()..]);
        if after.trim_start().starts_with('%') {
            continue;
        }
        let Some(mut amount) = amount(before, found.as_str()) else { continue };
        let currency = currency_around(before, after);
        if currency.is_none() {
            bare = bare.or(Some(amount).filter(|_| !is_part_of_a_date(before, after)));
            continue;
        }
        // French shops put the sign where the comma goes: 12€99.
        let cents = after.trim_start().strip_prefix('€').map(str::trim_start);
        if let Some(cents) = cents.filter(|cents| cents.len() == 2 && amount.fract() == 0.0) {
            amount = format!("{amount}.{cents}").parse().unwrap_or(amount);
        }
        return Some(Price { amount, currency });
    }
    let is_free = || text.split(|c: char| !c.is_alphabetic()).any(|word| word == "free") && !text.contains("free ");
    bare.or_else(|| is_free().then_some(0.0)).map(|amount| Price { amount, currency: None })
}

/// The places of the numbers in a text.
pub fn numbers(text: &str) -> impl Iterator<Item = Range<usize>> {
    NUMBER.find_iter(text).map(|found| found.range())
}

/// The currency of a number, from the text on each side of it in lower case. A code after it outranks a sign before.
pub fn currency_around(before: &str, after: &str) -> Option<&'static str> {
    let lead = before.trim_end_matches([' ', '.', ':']);
    let trail = after.trim_start_matches([' ', '.', ',', '-', '–']);
    // One byte rules most names out, and this runs for every number of a page.
    let (last, first) = (lead.as_bytes().last(), trail.as_bytes().first());
    let follows = |name: &str| (name.as_bytes().first() == first).then(|| word_ends(trail.strip_prefix(name)?))?;
    let precedes =
        |name: &str| (name.as_bytes().last() == last).then(|| word_starts(lead.strip_suffix(name)?, name))?;
    let code = NAMES[..CODES.len()].iter().find(|(name, _)| follows(name).is_some()).map(|(_, code)| *code);
    code.or_else(|| currency_named(precedes)).or_else(|| currency_named(follows))
}

/// Whether two codes may stand for one currency, as a bare `$` or `¥` is used for several.
pub fn may_be_same_currency(a: &str, b: &str) -> bool {
    let dollars = ["CAD", "AUD", "NZD", "SGD", "HKD", "MXN", "ARS", "CLP", "COP", "TWD"];
    let stands_for = |bare: &str, other: &str| match bare {
        "USD" => dollars.contains(&other),
        "JPY" => other == "CNY",
        "INR" => ["PKR", "LKR"].contains(&other),
        _ => false,
    };
    a == b || stands_for(a, b) || stands_for(b, a)
}

fn currency_named(matches: impl Fn(&str) -> Option<()>) -> Option<&'static str> {
    NAMES.iter().find(|(name, _)| matches(name).is_some()).map(|(_, code)| *code)
}

fn word_ends(rest: &str) -> Option<()> {
    (!rest.starts_with(|c: char| c.is_ascii_alphabetic())).then_some(())
}

fn word_starts(rest: &str, name: &str) -> Option<()> {
    (!(rest.ends_with(char::is_alphabetic) && name.starts_with(|c: char| c.is_ascii_alphabetic()))).then_some(())
}

fn is_part_of_a_date(before: &str, after: &str) -> bool {
    let digit = |c: char| c.is_ascii_digit();
    after.strip_prefix(['-', '/']).is_some_and(|rest| rest.starts_with(digit))
        || before.strip_suffix(['-', '/']).is_some_and(|rest| rest.ends_with(digit))
}

/// The last separator is the decimal one, unless it repeats or alone stands before three digits.
pub fn amount(before: &str, number: &str) -> Option<f64> {
    let spaced = number.trim_end_matches(|c: char| c.is_ascii_digit()).contains([' ', '\'', '’']);
    let number: String = number.chars().filter(|c| c.is_ascii_digit() || matches!(c, '.' | ',')).collect();
    let digits = |part: &str| part.replace(['.', ','], "");
    let Some(at) = number.rfind(['.', ',']) else {
        let leading_point = before.strip_suffix('.').is_some_and(|rest| !rest.ends_with(char::is_alphabetic));
        return if leading_point && number.len() <= 2 { format!("0.{number}") } else { number }.parse().ok();
    };
    let (whole, separator, fraction) = (&number[..at], &number[at..=at], &number[at + 1..]);
    let other_separator = whole.contains(['.', ',']) && !whole.contains(separator);
    let groups = fraction.len() == 3 && whole != "0" && !other_separator && !spaced;
    if groups { digits(&number) } else { format!("{}.{fraction}", digits(whole)) }.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_many_countries() {
        for (text, amount, currency) in [
            ("$1,234.50", 1234.5, Some("USD")),
            ("1.234,50 €", 1234.5, Some("EUR")),
            ("1\u{a0}234,5 zł", 1234.5, Some("PLN")),
            ("CHF 1'250.–", 1250.0, Some("CHF")),
            ("Rp 48.000", 48000.0, Some("IDR")),
            ("₹1,24,999", 124_999.0, Some("INR")),
            ("Rs.45", 45.0, Some("INR")),
            ("$.80", 0.8, Some("USD")),
            ("$12 CAD", 12.0, Some("CAD")),
            ("14€95", 14.95, Some("EUR")),
            ("0.125", 0.125, None),
            ("2 for £7.50", 7.5, Some("GBP")),
            ("-30% now 69,90", 69.9, None),
            ("Free", 0.0, None),
        ] {
            assert_eq!(parse(text), Some(Price { amount, currency }), "{text}");
        }
    }

    #[test]
    fn text_without_a_price() {
        for text in ["", "Sold out", "15% off", "12/03", "Free delivery"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
