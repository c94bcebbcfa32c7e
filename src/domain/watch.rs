//! What a task watches, and the conditions under which its result is news.

use std::{collections::BTreeSet, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{
    ChangeKind, Fault, Filter, Options, Rule,
    option_table::{
        Invalid, LINE,
        OptionKind::{List, Switch, Value},
        SWITCH, TextForm, options, parsed, shown,
    },
    price, quantity, text,
};
use crate::language::Message;

options! {
    Watch {
        /// price, stock, items, page, value, text or up
        kind: Option<WatchKind> = "watch", Value("WHAT"), parsed::<WatchKind>();
        /// Read only this: a CSS selector, xpath=PATH or jq:FILTER
        select: Option<String> = "select", Value("SELECTOR"), SELECTOR;
        /// The value's label, row and column, or key; or what the items are called
        label: Option<String> = "label", Value("WORDS"), LINE;
        /// Read only the section under this heading
        section: Option<String> = "section", Value("HEADING"), LINE;
        /// The product's size, colour or model
        variant: Option<String> = "variant", Value("NAME"), LINE;
        /// Follow a list's Next link up to this many pages [default: 3]
        pages: Option<usize> = "pages", Value("N"), PAGES;
        /// Take the markup through this, such as "remove .ad", "keep price" or "extract v[0-9.]+"
        filters: Vec<Filter> = "filter", List("FILTER"), lines();
        /// Alert when the number rises above this, and on each new high
        above: Option<Bound> = "above", Value("N"), parsed::<Bound>();
        /// Alert when the number falls below this, and on each new low
        below: Option<Bound> = "below", Value("N"), parsed::<Bound>();
        /// Alert when it is this far below the highest seen, such as 10%; or on any drop
        drop_by: Option<Share> = "drop-by", Value("SHARE|any"), parsed::<Share>();
        /// Alert when it is this far above the lowest seen; or on any rise
        rise_by: Option<Share> = "rise-by", Value("SHARE|any"), parsed::<Share>();
        /// Alert only when the product is in stock, or out of it
        stock: Option<Stock> = "stock", Value("in|out"), parsed::<Stock>();
        /// Alert only for text that matches this regular expression, in any case
        matching: Vec<String> = "matching", List("PATTERN"), PATTERNS;
        /// Alert only for text that does not match it
        not_matching: Vec<String> = "not-matching", List("PATTERN"), PATTERNS;
        /// Alert on a change only while this holds, such as "has on sale" or "number < 20"
        only_if: Vec<Rule> = "only-if", List("RULE"), lines();
        /// Alert only on lines added, removed or replaced; or on price, restock or sellout
        tell_of: BTreeSet<ChangeKind> = "tell-of", List("KIND"), KINDS;
        /// Alert on a price only if it has moved by more than this since the last run
        min_change: Option<Share> = "min-change", Value("SHARE"), parsed::<Share>();
        /// Alert only if a line has never been seen before
        only_unseen: bool = "only-unseen", Switch("off"), SWITCH;
        /// Alert when lines change places too
        keeps_order: bool = "keep-order", Switch("off"), SWITCH;
        /// Alert on dates, counters and lines that flip back and forth too
        keeps_noise: bool = "keep-noise", Switch("off"), SWITCH;
    }
}

word_enum! {
    WatchKind, "something to watch" {
        Price = "price", Stock = "stock", Items = "items", Page = "page", Value = "value", Text = "text", Up = "up"
    }
}

word_enum! {
    Stock, "a state of stock" { In = "in", Out = "out" }
}

const SELECTOR: TextForm<Option<String>> = TextForm { show: shown, parse: |text| Ok(Some(text.into())) };

const PAGES: TextForm<Option<usize>> = TextForm {
    show: shown,
    parse: |text| {
        text.parse()
            .ok()
            .filter(|count| (1..=Watch::MOST_PAGES).contains(count))
            .map(Some)
            .ok_or(Invalid::Expected("a number from 1 to 50"))
    },
};

const PATTERNS: TextForm<Vec<String>> = TextForm {
    show: |patterns| patterns.join("\n"),
    parse: |text| {
        Ok(text
            .lines()
            .filter(|line| !line.is_empty())
            .map(|line| text::user_pattern(line).map(|_| line.into()))
            .collect::<Result<_, _>>()?)
    },
};

const KINDS: TextForm<BTreeSet<ChangeKind>> = TextForm {
    show: |kinds| kinds.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
    parse: |text| Ok(text.split([',', '\n']).map(|word| word.trim().parse()).collect::<Result<_, Fault>>()?),
};

/// For a list with an item on each line.
const fn lines<T: fmt::Display + FromStr<Err = Fault>>() -> TextForm<Vec<T>> {
    TextForm {
        show: |items| items.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
        parse: |text| Ok(text.lines().filter(|line| !line.is_empty()).map(str::parse).collect::<Result<_, _>>()?),
    }
}

impl Watch {
    pub const USUAL_PAGES: usize = 3;
    pub const MOST_PAGES: usize = 50;

    pub fn has_number_condition(&self) -> bool {
        self.above.is_some() || self.below.is_some() || self.drop_by.is_some() || self.rise_by.is_some()
    }

    pub fn has_text_condition(&self) -> bool {
        !self.matching.is_empty() || !self.not_matching.is_empty()
    }

    pub fn has_condition(&self) -> bool {
        self.has_number_condition() || self.has_text_condition() || self.stock.is_some()
    }

    /// Whether it says which changes are told.
    pub fn has_rules(&self) -> bool {
        !self.only_if.is_empty() || !self.tell_of.is_empty() || self.min_change.is_some() || self.only_unseen
    }

    /// Whether it says where a built-in reader is to look.
    pub fn directs_reader(&self) -> bool {
        self.select.is_some()
            || self.section.is_some()
            || self.variant.is_some()
            || self.pages.is_some()
            || !self.filters.is_empty()
    }

    /// The user has named what matters, so no change of that is noise.
    pub fn is_exact(&self) -> bool {
        self.has_number_condition()
            || self.select.is_some()
            || !self.filters.is_empty()
            || self.kind.is_some_and(|kind| kind != WatchKind::Page)
    }

    /// Takes each field that `other` has.
    pub fn overridden_by(mut self, other: &Self) -> Result<Self, Fault> {
        for (name, text) in other.fields().into_iter().filter(|(_, text)| !text.is_empty()) {
            self.set(name, &text)?;
        }
        Ok(self)
    }

    /// Refuses a field that its kind would ignore.
    pub fn check(&self) -> Result<(), Fault> {
        use WatchKind::*;
        if self.has_rules() && self.has_condition() {
            return Err(Fault::usage(
                "--only-if, --tell-of, --min-change and --only-unseen do not go with conditions such as --below and --matching. Give one sort or the other.",
            ));
        } else if !self.filters.is_empty() && self.section.is_some() {
            return Err(Fault::usage("--section does not go with --filter. Select the section in a filter."));
        }
        let Some(kind) = self.kind else { return Ok(()) };
        let is_offer = matches!(kind, Price | Stock);
        let misfits = [
            ("--variant", self.variant.is_some() && !matches!(kind, Price | Stock)),
            ("--filter", !self.filters.is_empty() && kind != Page),
            ("--only-if", !self.only_if.is_empty() && matches!(kind, Items | Text | Up)),
            (
                "That --tell-of",
                self.tell_of.iter().any(|told| if told.is_of_lines() { kind != Page } else { !is_offer }),
            ),
            ("--min-change", self.min_change.is_some() && kind != Price),
            ("--only-unseen", self.only_unseen && !matches!(kind, Page | Value)),
            ("--keep-order", self.keeps_order && kind != Page),
            ("--pages", self.pages.is_some() && kind != Items),
            ("--section", self.section.is_some() && matches!(kind, Price | Stock | Up)),
            ("--select", self.select.is_some() && kind == Up),
            ("--label", self.label.is_some() && !matches!(kind, Value | Items)),
            ("--stock", self.stock.is_some() && !matches!(kind, Price | Stock)),
            ("A limit", self.has_number_condition() && matches!(kind, Text | Up)),
            ("A share", self.drop_by.or(self.rise_by).is_some() && kind == Items),
            ("A pattern", self.has_text_condition() && matches!(kind, Price | Stock | Up)),
        ];
        if let Some((field, _)) = misfits.iter().find(|(_, is_misfit)| *is_misfit) {
            return Err(Fault::usage(format!(
                "{field} does not go with --watch {kind}. Leave it out, or watch something else."
            )));
        }
        if kind == Text && !self.has_text_condition() {
            return Err(Fault::usage(
                "Which words? Give --matching for words that are to appear, or --not-matching for words that are to go.",
            ));
        }
        Ok(())
    }

    /// Completes "You are notified when …". None if any change of the result is news.
    pub fn in_words(&self) -> Option<String> {
        let subject = match self.kind {
            Some(WatchKind::Up) => return Some(t!("watch-site-goes-down").into()),
            Some(WatchKind::Price | WatchKind::Stock) => t!("watch-price"),
            Some(WatchKind::Items) => t!("watch-item-price"),
            Some(WatchKind::Value) => t!("watch-value"),
            Some(WatchKind::Page | WatchKind::Text) => t!("watch-page"),
            None => t!("watch-result"),
        };
        if self.has_rules() {
            return Some(self.rules_in_words(subject));
        }
        let joiner = if self.is_outside_range() { t!("text-or") } else { t!("text-and-also") };
        let bounds = [
            (&self.above, [msg!("watch-above"), msg!("watch-at-or-above")]),
            (&self.below, [msg!("watch-below"), msg!("watch-at-or-below")]),
        ]
        .into_iter()
        .filter_map(|(bound, side)| Some(bound.as_ref()?.in_words(side)));
        let moves = [
            self.drop_by
                .map(|share| if share.0 == 0.0 { t!("watch-drops").into() } else { t!("watch-drops-by", share) }),
            self.rise_by
                .map(|share| if share.0 == 0.0 { t!("watch-rises").into() } else { t!("watch-rises-by", share) }),
        ];
        let moves = moves.into_iter().flatten();
        let (bounds, moves) = (bounds.collect::<Vec<_>>().join(joiner), moves.collect::<Vec<_>>().join(t!("text-or")));
        let mut clauses =
            Vec::from_iter((self.kind == Some(WatchKind::Items)).then(|| t!("watch-there-new-item").to_owned()));
        clauses.extend((!bounds.is_empty()).then(|| t!("watch-within-limits", subject, bounds)));
        clauses.extend((!moves.is_empty()).then(|| t!("watch-moves", subject, moves)));
        let product = self.variant.as_ref().map_or_else(|| t!("watch-it").into(), |name| format!("\"{name}\""));
        clauses.extend(self.wanted_stock().map(|stock| {
            if stock == Stock::In { t!("watch-in-stock", product) } else { t!("watch-out-stock", product) }
        }));
        let subject = if self.kind == Some(WatchKind::Items) { t!("watch-it") } else { subject };
        clauses.extend(self.matching.iter().map(|pattern| t!("watch-has", subject, words = quoted(pattern))));
        clauses.extend(self.not_matching.iter().map(|pattern| t!("watch-lacks", subject, words = quoted(pattern))));
        (!clauses.is_empty()).then(|| text::localized_conditions(clauses))
    }

    fn rules_in_words(&self, subject: &str) -> String {
        let kinds = self.tell_of.iter().map(|kind| kind.in_words()).collect::<Vec<_>>().join(t!("text-or"));
        let change = if kinds.is_empty() { t!("watch-changes", subject) } else { kinds };
        let least = self.min_change.map(|share| t!("watch-price-moved-by", share));
        let unseen = self.only_unseen.then(|| t!("watch-line-never-had").to_owned());
        let limits: Vec<String> = self.only_if.iter().map(Rule::in_words).chain(least).chain(unseen).collect();
        if limits.is_empty() { change } else { t!("watch-only-if", change, rule = limits.join(t!("text-comma-and"))) }
    }

    pub fn wanted_stock(&self) -> Option<Stock> {
        self.stock.or((self.kind == Some(WatchKind::Stock) && !self.has_rules()).then_some(Stock::In))
    }

    /// No number can be above 30 and below 10, so such a pair means either.
    pub fn is_outside_range(&self) -> bool {
        self.above.as_ref().zip(self.below.as_ref()).is_some_and(|(above, below)| above.amount > below.amount)
    }

    /// Refuses a limit in another currency than the page's.
    pub fn check_currency(&self, on_page: Option<&str>) -> Result<(), Fault> {
        let mut asked = self.above.iter().chain(&self.below).filter_map(|bound| bound.currency.as_deref());
        match on_page.zip(asked.next()).filter(|(on_page, asked)| !price::may_be_same_currency(on_page, asked)) {
            Some((on_page, asked)) => Err(Fault::usage(format!(
                "The page's price is in {on_page}, and your limit is in {asked}. Give the limit in {on_page}."
            ))),
            None => Ok(()),
        }
    }
}

/// A pattern as the words that it stands for, where it is no more than that.
pub fn quoted(pattern: &str) -> String {
    format!(
        "\"{}\"",
        pattern
            .replace(r"(?-u:\b)", "")
            .replace(r"\b", "")
            .replace("[- ]?", "-")
            .replace('\\', "")
            .replace('|', "\" or \"")
    )
}

/// A limit, such as `20`, `$20` or `80% or more`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bound {
    pub amount: f64,
    pub currency: Option<String>,
    pub is_inclusive: bool,
}

impl Bound {
    fn figure(&self) -> String {
        format!("{} {}", self.amount, self.currency.as_deref().unwrap_or_default()).trim_end().into()
    }

    fn in_words(&self, [exclusive, inclusive]: [Message; 2]) -> String {
        if self.is_inclusive { inclusive } else { exclusive }.with(&[("limit", &self.figure())])
    }
}

impl FromStr for Bound {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        let inclusive = ["or less", "or more", "or equal"].iter().find_map(|ending| text.strip_suffix(ending));
        let figure = inclusive.unwrap_or(text).trim();
        let plain =
            figure.trim_end_matches(|c: char| c.is_ascii_uppercase()).strip_suffix(' ').unwrap_or(figure).parse().ok();
        let money = price::parse(figure).filter(|price| price.currency.is_some());
        let amount = plain
            .or_else(|| money.as_ref().filter(|_| !figure.contains(['k', '-'])).map(|price| price.amount))
            .or_else(|| quantity::in_text(figure));
        let amount = amount.filter(|amount: &f64| amount.is_finite()).ok_or_else(|| {
            Fault::usage(format!("{text:?} is not a limit. Give one like 20, $19.99 or \"80% or more\"."))
        })?;
        Ok(Self {
            amount,
            currency: money.and_then(|price| price.currency).map(str::to_owned),
            is_inclusive: inclusive.is_some(),
        })
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.figure(), if self.is_inclusive { " or equal" } else { "" })
    }
}

/// In percent. Zero stands for any amount.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share(pub f64);

impl FromStr for Share {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        let percent = text
            .strip_suffix('%')
            .and_then(|number| number.trim().parse().ok())
            .filter(|percent: &f64| percent.is_finite() && *percent > 0.0);
        percent
            .or((text == "any").then_some(0.0))
            .map(Self)
            .ok_or_else(|| Fault::usage(format!("{text:?} is not a share. Give one like 10%, or any.")))
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0.0 { f.write_str("any") } else { write!(f, "{}%", self.0) }
    }
}

#[cfg(test)]
#[test]
fn a_limit_reads_back_as_it_is_shown() {
    for (text, shown) in [
        ("3.5", "3.5"),
        ("-4", "-4"),
        ("$2k", "2000 USD"),
        ("1.299,50 €", "1299.5 EUR"),
        ("1.085 EUR", "1.085 EUR"),
        ("80% or more", "80 or equal"),
    ] {
        let bound: Bound = text.parse().unwrap();
        assert_eq!((bound.to_string().as_str(), &shown.parse().unwrap()), (shown, &bound));
    }
    assert!("cheap".parse::<Bound>().is_err() && "nan".parse::<Bound>().is_err() && "10".parse::<Share>().is_err());
}
