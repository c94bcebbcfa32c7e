//! Reads a number that is no price from text such as "3,62 m", "-4 °C", "86%" or "1.2k".

use std::{ops::Range, sync::LazyLock};

use regex::{Captures, Regex};
use serde_json::Value;

use super::{price, text::pattern};

/// A number with its sign and any short unit. A version or a date counts as one.
static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:[-−–+]?\p{Sc} ?|\B[-−–+]|\bv|\b)\d(?:[\d.,:'’/-]*\d| \d{3}\b)*(?: ?(?:[%\p{Sc}]|°[CF]?)|[kKM]\b|[十百千万]?[万萬亿億])?",
    )
});

/// The place of a text's figure, if it has just one.
pub fn only_figure(text: &str) -> Option<Range<usize>> {
    // Chinese puts no space around a figure, so its characters end a word. The offsets stay as they are.
    static HAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\d[十百千万]?[万萬亿億])|[\x{4e00}-\x{9fff}]"));
    let text =
        HAN.replace_all(text, |found: &Captures| found.get(1).map_or("\0\0\0", |scaled| scaled.as_str()).to_owned());
    let mut figures = FIGURE.find_iter(&text);
    figures.next().filter(|_| figures.next().is_none()).map(|figure| figure.range())
}

/// Whether a text is a figure with at most a unit.
pub fn is_figure(text: &str) -> bool {
    only_figure(text).is_some_and(|figure| text.len() - figure.len() <= 6)
}

/// The amount of money in a text, or else its only number.
pub fn in_text(text: &str) -> Option<f64> {
    let Some(place) = only_figure(text) else {
        return price::parse(text)
            .filter(|price| price.currency.is_some() && text.len() < 80)
            .map(|price| price.amount);
    };
    let figure = &text[place];
    let mut numbers = price::numbers(figure);
    let number = numbers.next().filter(|_| numbers.next().is_none())?;
    let (digits, unit) = (&figure[number.clone()], &figure[number.end..]);
    // Three decimals are thousands in a price, but not in a rate such as 1.085.
    let myriads = myriads_at_start_of(unit).map(|(scale, _)| scale);
    let is_decimal = (myriads.is_some() || !figure.contains(|c: char| !c.is_ascii() || c == '$'))
        && digits.split_once('.').is_some_and(|(whole, _)| whole.len() == 1);
    let is_version = digits.split('.').skip(1).any(|part| part.len() != 3) && digits.matches('.').count() > 1;
    let amount = if is_decimal { digits.parse().ok() } else { None }
        .or_else(|| price::amount("", digits))
        .filter(|_| !is_version)?;
    let scale = match unit {
        "k" | "K" => 1e3,
        "M" => 1e6,
        _ => 1.0,
    };
    let amount = myriads.map_or(amount, |scale| (amount * scale).round());
    // Accounts put a debt in brackets. "(45)" is more often a count.
    let is_debt = text.trim().strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) == Some(figure)
        && (figure.contains(|c: char| "$€£¥".contains(c))
            || digits.rfind(['.', ',']).is_some_and(|at| at + 3 == figure.len()));
    Some(amount * scale * if is_debt || figure.starts_with(['-', '−', '–']) { -1.0 } else { 1.0 })
}

/// The factor that follows a figure in Chinese or Japanese, as in 12.3万, and its length.
pub fn myriads_at_start_of(text: &str) -> Option<(f64, usize)> {
    let sizes = [("十", 1e1), ("百", 1e2), ("千", 1e3), ("万", 1e4), ("", 1.0)];
    let units = [("万", 1e4), ("萬", 1e4), ("亿", 1e8), ("億", 1e8)];
    sizes.into_iter().find_map(|(lead, size)| {
        let rest = text.strip_prefix(lead)?;
        units
            .into_iter()
            .find(|(unit, _)| rest.starts_with(unit))
            .map(|(unit, scale)| (size * scale, lead.len() + unit.len()))
    })
}

pub fn in_value(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| in_text(value.as_str()?))
}

#[cfg(test)]
#[test]
fn numbers_as_pages_write_them() {
    for (text, number) in [
        ("3,62 m", Some(3.62)),
        ("–3.5 °C", Some(-3.5)),
        ("−4.5 °C", Some(-4.5)),
        ("86%", Some(86.0)),
        ("(45.00)", Some(-45.0)),
        ("($1,200)", Some(-1200.0)),
        ("(1,200)", Some(1200.0)),
        ("1.2k stars", Some(1200.0)),
        ("1.085", Some(1.085)),
        ("1.085 €", Some(1085.0)),
        ("12,400 people", Some(12400.0)),
        ("2 for £7.50", Some(7.5)),
        ("COVID-19", Some(19.0)),
        ("粉丝12.3万", Some(123_000.0)),
        ("1.085亿元", Some(108_500_000.0)),
        ("剩余5个", Some(5.0)),
        ("气温-3度", Some(-3.0)),
        ("v1.2.3", None),
        ("2026-03-02", None),
        ("4 of 10", None),
    ] {
        assert_eq!(in_text(text), number, "{text}");
    }
}
