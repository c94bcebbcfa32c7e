//! The price recipe: a script for "watch the price", "below an amount" and "drops by a share", with no model.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::{ONLY_FILLER, Suggestion, pattern};
use crate::{
    domain::{
        Fault, FaultKind,
        price::{self, Price},
        text::shorten,
    },
    policy::script::template::fill,
};

const TEMPLATE: &str = include_str!("../../../assets/recipes/price.js.template");

static LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    let amount =
        r"(?:[a-z]{0,3}\p{Sc}|usd|eur|gbp|chf|kr|rs)?\.? ?[0-9](?:[0-9.,]| [0-9]{3}\b)*(?: ?\p{Sc}| ?[a-zł]+\b)?";
    let under = "below|under|beneath|(?:less|lower|cheaper) than|<";
    let down_to = "(?:drops?|falls?|down|gets?) to|at most|at or below|no more than|<=";
    pattern(&format!(
        r"(?:(?<to>{down_to})|{under}) ?(?<amount>{amount})|(?<alone>{amount}) or (?:less|lower|below|under|cheaper)"
    ))
});
const END_OF_READING: &str = "throw new Error('The page shows no price.');";

static SHARE: LazyLock<Regex> = LazyLock::new(|| {
    let share =
        r"(?:at least |more than |over )?(?<share>[0-9]{1,2}(?:\.[0-9]+)?) ?(?:%|percent|per cent)(?: or more)?";
    pattern(&format!(
        r"(?<verb>(?:drops?|falls?|down|reduced|cheaper) (?:by )?)?\b{share}(?<adverb> (?:off|cheaper|lower))?"
    ))
});
/// Words that ask for more than the recipe does.
static BEYOND: LazyLock<Regex> = LazyLock::new(|| {
    let actions = "buy|order|purchase|add|click|book|bid|submit|fill|download|save|export|e-?mail|post|sign|log ?in|compare|search|find";
    let conditions = "above|over|more|higher|exceeds?|rises?|up|increases?|between|percent|half|stock|available|unless|except|not|never|or";
    let others = "cheapest|lowest|average|all|any|each|every|prices|shipping|delivery|rating|reviews?|weekdays?|weekends?|until|twice|times|month|monthly|daily|year|[0-9]+ ?[ap]m";
    pattern(&format!(r"%|\p{{Sc}}|\b(?:{actions}|{conditions}|{others})\b"))
});
static PRICE_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?:price|costs?|cheaper|on sale)\b"));
static DROP_WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(?:drops?|falls?|down|cheaper|lower|reduced|on sale)\b"));

#[derive(Debug, PartialEq)]
pub enum PriceRequest {
    Changes,
    Drops,
    DropsBy { percent: f64 },
    Below { limit: Price, or_equal: bool },
}

#[derive(Deserialize)]
struct Shown {
    text: String,
    locator: String,
    /// The words or the heading before it.
    label: String,
}

impl PriceRequest {
    /// `words` is a request in lower case, without its address and schedule. None unless the recipe does all that it asks.
    pub fn in_words(words: &str) -> Option<Self> {
        if let Some(found) = SHARE.captures(words).filter(|found| found.name("verb").or(found.name("adverb")).is_some())
        {
            let rest = SHARE.replace(words, " ");
            let percent = found["share"].parse().ok().filter(|percent| *percent > 0.0)?;
            return ONLY_FILLER.is_match(&PRICE_WORD.replace(&rest, " ")).then_some(Self::DropsBy { percent });
        }
        let rest = LIMIT.replace(words, " ");
        if BEYOND.is_match(&rest) {
            return None;
        }
        let Some(found) = LIMIT.captures(words) else {
            let names_an_amount =
                rest.split_whitespace().any(|word| word.parse::<f64>().is_ok()) && DROP_WORD.is_match(&rest);
            let wanted =
                if DROP_WORD.is_match(&rest) && !rest.contains("change") { Self::Drops } else { Self::Changes };
            return (PRICE_WORD.is_match(&rest) && !names_an_amount).then_some(wanted);
        };
        let amount = found.name("amount").or(found.name("alone"))?.as_str();
        let limit = price::parse(amount)?;
        // "2k" and "20 degrees" are not what they would be taken for.
        let unit = amount.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        let names_money = limit.currency.is_some() || matches!(unit, "kr" | "bucks" | "quid");
        if matches!(unit, "k" | "m" | "thousand" | "million" | "cents" | "percent" | "or")
            || !(names_money || matches!(unit, "" | "and" | "please" | "instead"))
        {
            return None;
        }
        let or_equal = found.name("to").is_some() || found.name("alone").is_some();
        (names_money || PRICE_WORD.is_match(&rest) || ONLY_FILLER.is_match(&rest))
            .then_some(Self::Below { limit, or_equal })
    }

    /// The scripts to try, best first, each with a note on what it reads.
    pub fn scripts(&self, probed: &[Value]) -> Result<Vec<Suggestion>, Fault> {
        let shown: Vec<Shown> = probed.first().and_then(|found| Vec::deserialize(found).ok()).unwrap_or_default();
        let shown: Vec<(Shown, Price)> =
            shown.into_iter().filter_map(|each| price::parse(&each.text).map(|price| (each, price))).collect();
        let mut scripts = Vec::new();
        // Structured data outlives a redesign, but only if it is kept up: it must agree with what is shown.
        let offer = probed.get(1).and_then(only_offer);
        if let Some((amount, currency)) =
            offer.filter(|(amount, _)| shown.is_empty() || shown.iter().any(|(_, price)| price.amount == *amount))
        {
            self.check_currency(currency)?;
            let note =
                format!("It reads the price from the page's product data: {amount} {}", currency.unwrap_or_default());
            let label = format!("{amount}, from the page's product data");
            scripts
                .push(Suggestion { label, ..Suggestion::new(self.script("structured", ""), note.trim_end().into()) });
        }
        self.check_currency(shown.first().and_then(|(_, price)| price.currency).filter(|_| scripts.is_empty()))?;
        for (at, (Shown { text, locator, label }, _)) in shown.iter().enumerate() {
            let (text, place) = (
                shorten(text, 60),
                if label.is_empty() { String::new() } else { format!(", near \"{}\"", shorten(label, 40)) },
            );
            let note = format!("It reads the price that now shows \"{text}\".");
            scripts.push(Suggestion {
                source: self.script("shown", locator),
                note,
                label: format!("{text}{place}"),
                is_runner_up: at > 0,
            });
        }
        if scripts.is_empty() {
            let why = format!(
                "The price recipe found no price on that page. Give the product's own page, point at the price (`errand open URL`, then p), or use a model: {}.",
                crate::authoring::ADD_A_MODEL
            );
            return Err(FaultKind::Element.because(why));
        }
        Ok(scripts)
    }

    fn check_currency(&self, on_page: Option<&str>) -> Result<(), Fault> {
        let (Self::Below { limit: Price { currency: Some(asked), .. }, .. }, Some(on_page)) = (self, on_page) else {
            return Ok(());
        };
        let share_a_sign = |group: &[&str]| group.contains(asked) && group.contains(&on_page);
        let dollars = ["USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN", "ARS", "CLP", "COP", "TWD"];
        if *asked == on_page || share_a_sign(&dollars) || share_a_sign(&["JPY", "CNY"]) {
            return Ok(());
        }
        Err(Fault::usage(format!(
            "The page's price is in {on_page}, and your limit is in {asked}. Give the limit in {on_page}."
        )))
    }

    /// `source` with this wish in place of its own, if it is of this recipe. How it gets to its price stays.
    pub fn graft_onto(&self, source: &str) -> Option<String> {
        let (reading, _) = source.split_once(END_OF_READING)?;
        Some(format!("{reading}{END_OF_READING}{}", self.script("structured", "").split_once(END_OF_READING)?.1))
    }

    /// The template, with only the sections that apply.
    fn script(&self, reading: &str, locator: &str) -> String {
        let (alert, limit, comparison) = match self {
            Self::Changes => ("", 0.0, ""),
            Self::Drops => ("drops", 0.0, ""),
            Self::DropsBy { percent } => ("share", *percent, "> limit"),
            Self::Below { limit, or_equal } => ("below", limit.amount, if *or_equal { "> limit" } else { ">= limit" }),
        };
        fill(
            TEMPLATE,
            &[reading, alert],
            &[("LIMIT", &limit.to_string()), (">= limit", comparison), ("LOCATOR", locator)],
        )
    }
}

pub fn is_all_about_the_price(words: &str) -> bool {
    static WATCHING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\b(?:track|monitor|changes?|keep an eye|product|item)\b"));
    let known = [&SHARE, &LIMIT, &PRICE_WORD, &DROP_WORD, &WATCHING];
    ONLY_FILLER.is_match(&known.iter().fold(words.to_owned(), |rest, form| form.replace_all(&rest, " ").into()))
}

/// The amount and currency of the page's offer, unless it has several prices.
fn only_offer(product: &Value) -> Option<(f64, Option<&str>)> {
    let offers = product["offers"].as_array()?;
    let first = offers.first()?["price"].as_f64()?;
    offers.iter().all(|offer| offer["price"].as_f64() == Some(first)).then(|| (first, offers[0]["currency"].as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_that_the_recipe_fits() {
        let below = |amount, currency, or_equal| PriceRequest::Below { limit: Price { amount, currency }, or_equal };
        for (words, wanted) in [
            ("tell me when this drops below $20", below(20.0, Some("USD"), false)),
            ("tell me when this drops below $20, check", below(20.0, Some("USD"), false)),
            ("alert me if the iphone 15 is under 1.299,50 euros", below(1299.5, Some("EUR"), false)),
            ("ping me when it's £15 or less", below(15.0, Some("GBP"), true)),
            ("when it falls to 99", below(99.0, None, true)),
            ("watch the price", PriceRequest::Changes),
            ("tell me when the price drops by 10%", PriceRequest::DropsBy { percent: 10.0 }),
            ("ping me when it is at least 25 percent off", PriceRequest::DropsBy { percent: 25.0 }),
            ("let me know if the price drops", PriceRequest::Drops),
            ("ping me when it goes on sale", PriceRequest::Drops),
        ] {
            assert_eq!(PriceRequest::in_words(words), Some(wanted), "{words}");
        }
    }

    #[test]
    fn it_never_guesses() {
        for words in [
            "buy it when it drops below $20",
            "tell me when the price rises above $20",
            "tell me when the price rises by 10%",
            "tell me when the price drops by 10",
            "tell me when the temperature drops below 20",
            "tell me when it is under 5 degrees",
            "tell me when it is under $2k",
            "tell me when it is under $20 and in stock",
            "renew my library books",
        ] {
            assert_eq!(PriceRequest::in_words(words), None, "{words}");
        }
    }
}
