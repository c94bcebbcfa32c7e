//! Weighs the amounts that a page shows against each other, its product data and the last run.

use super::{
    OfferMemory, Zone,
    amounts::{Amount, PRICE_MARKS, head, tail},
    variant::Variant,
};
use crate::{
    domain::lexicon::{Term, fold},
    reader::{
        document::{Flag, Node},
        key_of,
        regions::Region,
        total,
    },
};

#[rustfmt::skip]
const OLD_MARKS: &[&str] = &[
    " old", " was ", "wasprice", "strike", " through ", "crossed", "compare", " rrp", " msrp", " uvp", " mrp", "original",
    " list price ", "listprice", " price list ", " before ", "previous", " retail ", " prev ", " standard ", " market ",
];
const OTHER_MARKS: &[&str] = &[
    " sav", "shipping", "delivery", " fee ", "install", " unit ", "coupon", "warranty", "financ", " total ",
    "subtotal", " tax ",
];
const CURRENT_MARKS: &[&str] =
    &[" sale", "current", " now ", "final", "special", " new ", "actual", " our", " offer ", " selling "];
/// The least score of a price that only the page's text vouches for.
const CONVINCING: f64 = 3.5;
/// A shown price with this score outranks product data that disagrees.
const OUTRANKS_DATA: f64 = 5.0;

pub struct Candidate<'a, 'd> {
    pub amount: &'a Amount<'d>,
    /// What the page's text and markup say for it.
    pub evidence: f64,
    /// With what the product data and the last run add.
    pub score: f64,
    pub is_old: bool,
    is_stated: bool,
    /// A lower one follows it that is called the price.
    is_undercut: bool,
    /// The words before it.
    pub lead: String,
    /// A key of the markup around it.
    pub place: u64,
}

impl Candidate<'_, '_> {
    /// The same for an amount that has stayed as it was.
    pub fn key(&self) -> u64 {
        key_of(&[&self.amount.value.to_string(), &self.lead, &self.place.to_string()])
    }
}

pub struct FoundPrice<'a, 'd> {
    pub value: f64,
    pub shown: Option<&'a Candidate<'a, 'd>>,
    pub is_stated: bool,
}

fn is_same(a: f64, b: f64) -> bool {
    (a - b).abs() < 0.005
}

/// The amounts that could be the price, the likeliest first.
pub fn candidates<'a, 'd>(zone: &'a Zone<'_, 'd>, variant: &Variant, memory: &OfferMemory) -> Vec<Candidate<'a, 'd>> {
    let text = zone.page.document.text();
    let mut all = Vec::new();
    for (at, amount) in
        zone.amounts.iter().enumerate().filter(|(_, amount)| !zone.is_neighbours(amount.node)).take(2000)
    {
        let from = at.checked_sub(1).map_or(0, |last| zone.amounts[last].span.end).min(amount.span.start);
        let until = zone.amounts.get(at + 1).map_or(text.len(), |next| next.span.start).max(amount.span.end);
        all.push(weigh(zone, amount, lead_of(zone, from, amount), &text[amount.span.end..until], until < text.len()));
    }
    mark_reductions(&mut all);
    // Of the amounts that nothing speaks against, the nearest to the heading is most often the price.
    all.sort_by_key(|candidate| zone.distance(&candidate.amount.span));
    if let Some(nearest) = all.iter_mut().find(|candidate| candidate.evidence > 0.0) {
        nearest.evidence += 1.5;
    }
    let stated: Vec<f64> = variant.offers.iter().filter_map(|offer| offer.price).collect();
    // Some shops count their data in cents.
    let scale = if all.iter().any(|candidate| stated.iter().any(|price| is_same(*price, candidate.amount.value))) {
        1.0
    } else {
        100.0
    };
    let is_in_place = all.iter().any(|candidate| Some(candidate.place) == memory.place);
    for candidate in &mut all {
        let value = candidate.amount.value;
        candidate.is_stated = stated.iter().any(|price| is_same(*price, value * scale));
        let is_as_before = memory.price.is_some_and(|last| is_same(last, value)) && !candidate.is_old;
        let support = [
            (candidate.is_stated && !candidate.is_undercut, 4.0),
            (Some(candidate.place) == memory.place && !candidate.is_undercut, 1.0),
            (is_as_before && !is_in_place, 5.0),
        ];
        candidate.score = candidate.evidence + total(&support);
    }
    all.sort_by(|a, b| b.score.total_cmp(&a.score));
    all
}

/// The words between the last amount and this one: on its line, or else a short line above it.
fn lead_of(zone: &Zone, from: usize, amount: &Amount) -> String {
    let from = zone
        .page
        .heading
        .map(|heading| heading.span().end)
        .filter(|end| (from..=amount.span.start).contains(end))
        .unwrap_or(from);
    let mut lines = zone.page.document.text()[from..amount.span.start].rsplit('\n').take(3);
    let has_words = |line: &&str| {
        line.chars().filter(|c| c.is_alphabetic()).count() > 2
            || line.chars().any(|c| c.is_alphabetic() && c.len_utf8() > 2)
    };
    let own = lines.next().unwrap_or_default();
    let is_label = |line: &&str| line.len() < 30 && (line.trim_end().ends_with(':') || Term::OldPrice.is_all_of(line));
    tail(if has_words(&own) { own } else { lines.find(has_words).filter(is_label).unwrap_or(own) }, 32).trim().into()
}

fn weigh<'a, 'd>(
    zone: &Zone<'_, 'd>,
    amount: &'a Amount<'d>,
    lead: String,
    after: &str,
    is_before_amount: bool,
) -> Candidate<'a, 'd> {
    let (node, page) = (amount.node, zone.page);
    let is_own = |outer: &Node| outer.span().len() < 120 && page.heading.is_none_or(|heading| !outer.contains(heading));
    let near: Vec<Node> = node.ancestors().take(5).take_while(is_own).collect();
    let holds_no_other = |outer: &&Node| {
        let first = zone.amounts.partition_point(|other| other.node.index < outer.index);
        zone.amounts[first..]
            .iter()
            .take_while(|other| outer.contains(other.node))
            .all(|other| is_same(other.value, amount.value))
    };
    let is_marked = |marks: &[&str]| near.iter().take_while(holds_no_other).any(|outer| outer.is_marked(marks));
    let folded = fold(&lead);
    let end_of = |term: Term| term.matches(&folded).map(|found| found.end).max();
    // In "Was £50, now £42" and "Free delivery. Price: £42" the last word decides.
    let is_superseded = |end: usize| Term::Price.matches(&folded).any(|found| found.start > end + 1);
    let is_led_by = |term: Term| end_of(term).is_some_and(|end| !is_superseded(end));
    let trail = after.split('\n').next().unwrap_or_default();
    let trail = head(trail, 24);
    let is_rate = Term::PerUnit
        .matches(&trail)
        .any(|found| trail[..found.start].chars().filter(|c| c.is_alphanumeric()).count() <= 3);
    let is_fee = !is_before_amount && trail.len() < 14 && Term::NotPrice.starts(&trail) && !trail.contains('+');
    let is_struck = node.has(Flag::Struck);
    let is_called_old = is_led_by(Term::OldPrice) || is_marked(OLD_MARKS);
    let closeness = |distance: usize, reach: f64| reach / (reach + distance as f64);
    let to_buy = zone.buy_controls.first().map(|control| control.span().start.abs_diff(amount.span.end));
    let body_font = page.document.root().children().last().map_or(16.0, Node::font_size).max(8.0);
    let is_in = |tags: &[&str]| node.ancestors().take(4).any(|outer| outer.is_one_of(tags));
    let is_unscoped = zone.picked.is_empty();
    let signs = [
        (true, 4.0 * closeness(zone.distance(&amount.span), 500.0)),
        (true, to_buy.map_or(0.0, |distance| 2.0 * closeness(distance, 200.0))),
        (true, f64::from(node.font_size() / body_font - 1.0).clamp(-0.5, 1.0) * 1.5),
        (near.iter().any(|outer| outer.is_marked(PRICE_MARKS)), 2.0),
        (end_of(Term::Price).is_some() && !is_called_old, 1.0),
        (is_marked(CURRENT_MARKS) || is_in(&["ins"]), 1.0),
        (!is_unscoped, 4.0),
        (
            !amount.is_signed,
            if is_marked(PRICE_MARKS) || after.trim_start().starts_with(['-', '–']) { -0.5 } else { -4.0 },
        ),
        (is_struck, -12.0),
        (is_called_old, -3.5),
        (
            is_led_by(Term::NotPrice)
                || is_rate
                || is_fee
                || lead.ends_with(['+', '-', '−']) && lead.len() < 3
                || lead.ends_with('='),
            -6.0,
        ),
        (is_marked(OTHER_MARKS), -2.5),
        (node.text().len() > 60, -2.5),
        (is_unscoped && page.region(node) == Region::Margin, -3.0),
        (is_unscoped && node.ancestors().any(|outer| outer.link().is_some()), -2.5),
        (is_in(&["option", "label"]), -2.0),
    ];
    let markup: Vec<&str> = near.iter().take(3).flat_map(|outer| [outer.tag(), outer.marks()]).collect();
    let (evidence, is_old) = (total(&signs), is_struck || is_called_old);
    Candidate {
        amount,
        evidence,
        score: 0.0,
        is_old,
        is_stated: false,
        is_undercut: false,
        lead,
        place: key_of(&markup),
    }
}

/// Of two prices side by side, the higher is mostly the old one, also where no style sheet strikes it out.
fn mark_reductions(all: &mut [Candidate]) {
    for at in 1..all.len() {
        let (first, second) = (&all[at - 1], &all[at]);
        let (low, high) = if first.amount.value < second.amount.value { (at - 1, at) } else { (at, at - 1) };
        let between = first
            .amount
            .node
            .document()
            .text()
            .get(first.amount.span.end..second.amount.span.start)
            .unwrap_or_default();
        let is_range = between.contains(['-', '–', '~']) || between.contains(" to ");
        // Before a price in a list of its own, even a short word names another product.
        let letters = between.chars().filter(|c| c.is_alphabetic()).count();
        let is_listed = |own: &Candidate, other: &Candidate| {
            own.amount
                .node
                .ancestors()
                .take_while(|outer| !outer.contains(other.amount.node))
                .any(|outer| outer.tag() == "ul")
        };
        let is_pair = (letters == 0 || letters <= 4 && !is_listed(second, first))
            && between.len() < 16
            && first.amount.currency == second.amount.currency;
        let ratio = all[low].amount.value / all[high].amount.value;
        let lead_words = || all[low].lead.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        let is_announced = low == at
            && between.len() < 30
            && first.amount.currency == second.amount.currency
            && lead_words().next().is_some()
            && lead_words().all(|word| Term::Price.is_all_of(word));
        if is_announced && (0.15..0.995).contains(&ratio) && !all[low].is_old && all[low].evidence > 0.0 {
            all[high].evidence -= if all[high].is_old { 0.0 } else { 3.5 };
            (all[high].is_old, all[high].is_undercut) = (true, true);
        }
        if is_pair && (0.15..0.995).contains(&ratio) && !all[low].is_old && all[low].evidence > 0.0 {
            all[high].evidence -= if is_range { 1.0 } else { 1.5 };
            all[low].evidence += if all[high].is_old { 1.0 } else { 0.0 };
        }
    }
}

/// Returns why there is none, in a clause.
pub fn choose<'a, 'd>(
    all: &'a [Candidate<'a, 'd>],
    variant: &Variant,
    memory: &OfferMemory,
) -> Result<FoundPrice<'a, 'd>, String> {
    let stated = variant.offers.iter().filter_map(|offer| offer.price).min_by(f64::total_cmp);
    let from_data = stated.map(|value| FoundPrice { value, shown: None, is_stated: true });
    let best = all.first().filter(|best| !best.amount.node.has(Flag::Struck) && best.score >= CONVINCING);
    let Some(best) = best else {
        let is_outdated = all.iter().any(|candidate| candidate.is_stated && candidate.amount.node.has(Flag::Struck));
        return from_data.filter(|_| !is_outdated).ok_or_else(|| "it shows no price for its own product".into());
    };
    let shown = FoundPrice { value: best.amount.value, shown: Some(best), is_stated: best.is_stated };
    if best.is_stated {
        return Ok(shown);
    }
    let is_only_one = all.iter().filter(|other| other.key() == best.key()).count() == 1;
    if from_data.is_none() && is_only_one && memory.passed_over.contains(&best.key()) {
        return Err(format!("the price is gone, and {} was something else last time", shown.value));
    }
    if let Some(from_data) = from_data {
        let is_other_variants = variant.other_prices.iter().any(|price| is_same(*price, shown.value));
        let is_reduced = all.iter().any(|other| other.is_stated && other.is_old);
        let is_trusted = is_reduced || Some(best.place) == memory.place || best.evidence >= OUTRANKS_DATA;
        return Ok(if is_trusted && !is_other_variants { shown } else { from_data });
    }
    // With neither the data nor the last run behind it, a price must be as convincing as the last, and have no rival.
    if memory.price.is_some_and(|last| !is_same(last, shown.value)) && Some(best.place) != memory.place {
        let has_rival =
            all.iter().any(|other| !is_same(other.amount.value, shown.value) && other.score > best.score - 1.0);
        if has_rival || best.evidence < memory.evidence.unwrap_or(OUTRANKS_DATA + 4.0) - 3.5 {
            return Err(format!("the price is no longer where it was, and {} may be something else", shown.value));
        }
    }
    Ok(shown)
}
