//! Weighs what a page's words, its buy control and its product data say of stock.

use super::{
    Availability, Zone,
    variant::Variant,
    zone::{is_control, is_disabled},
};
use crate::{
    domain::{
        lexicon::{Term, fold},
        text::shorten,
    },
    reader::{
        document::{Flag, Node},
        regions::Region,
    },
};

/// How far from the heading, or from the buy control, a line about stock may stand, in bytes of text.
const REACH: usize = 1200;
const LONGEST_STATEMENT: usize = 140;

pub struct FoundStock {
    pub availability: Availability,
    /// What speaks for it, each as a phrase.
    pub evidence: Vec<String>,
    pub is_disputed: bool,
}

/// What one line says.
pub fn availability_in(line: &str) -> Option<Availability> {
    let folded = fold(line);
    if Term::SoldOut.matches(&folded).next().is_some() {
        return Some(Availability::OutOfStock);
    }
    if Term::Preorder.matches(&folded).next().is_some() {
        return Some(Availability::Preorder);
    }
    let cannot_be_bought = |clause: &str| {
        Term::Buy
            .matches(clause)
            .any(|buy| Term::Negation.matches(clause).any(|negation| negation.end < buy.start && negation.len() > 1))
    };
    if folded.split(['.', ',', '!', '?', ':', '-', '–']).any(cannot_be_bought) {
        return Some(Availability::OutOfStock);
    }
    let found = Term::InStock.matches(&folded).next()?;
    let clause = folded[..found.start].rsplit(['.', ',', '!', ':']).next().unwrap_or_default();
    let is_negated = clause.split_whitespace().rev().take(4).any(|word| Term::Negation.is_all_of(word))
        || Term::Negation.is_in(clause) && clause.len() < 30;
    let is_zero = folded[found.end..]
        .trim_start_matches([':', ' ', '('])
        .split([' ', ')'])
        .next()
        .is_some_and(|count| ["0", "no"].contains(&count));
    let is_zero = is_zero || clause.split_whitespace().next_back() == Some("0");
    Some(if is_negated || is_zero { Availability::OutOfStock } else { Availability::InStock })
}

struct Statement<'d> {
    availability: Availability,
    node: Node<'d>,
    is_on_control: bool,
}

/// The lines about this product's stock, the nearest to its heading first.
fn statements<'d>(zone: &Zone<'_, 'd>) -> Vec<Statement<'d>> {
    let buy = zone.buy_controls.first().map(|control| control.span().start);
    let is_near = |node: Node| {
        !zone.picked.is_empty()
            || zone.distance(&node.span()) < REACH
            || buy.is_some_and(|at| at.abs_diff(node.span().start) < REACH / 3)
    };
    let mut found: Vec<Statement> = Vec::new();
    for text in zone
        .page
        .document
        .root()
        .descendants()
        .filter(|node| node.is_text() && !node.text().is_empty() && is_near(*node))
    {
        let is_line = |outer: &Node| !outer.text().contains('\n') && outer.text().len() <= LONGEST_STATEMENT;
        let control = text.ancestors().take(3).find(|outer| is_control(*outer));
        let line = text.ancestors().take_while(is_line).find(|outer| outer.has(Flag::Block));
        let node = control.or(line.filter(|line| !line.descendants().any(is_control))).unwrap_or(text);
        let is_in_margin = zone.picked.is_empty()
            && zone.page.region(text) == Region::Margin
            && zone.buy_controls.first().is_none_or(|buy| buy.common_ancestor(text).span().len() >= REACH);
        let is_of_variant = text.ancestors().take(4).any(|outer| {
            outer.is_one_of(&["option", "label"]) && !outer.has(Flag::Chosen) || outer.is_marked(&["swatch"])
        });
        // A row of a table with a price of its own is another seller's, or another variant's.
        let is_in_row = text
            .ancestors()
            .take(4)
            .any(|outer| outer.tag() == "tr" && outer.span().len() < 400 && zone.has_amount(outer));
        let is_skipped = is_in_margin
            || is_in_row && zone.picked.is_empty()
            || is_of_variant
            || zone.is_neighbours(text)
            || Some(node) == zone.page.heading;
        if is_skipped || !is_line(&node) || found.last().is_some_and(|last| last.node == node) {
            continue;
        }
        let Some(availability) = availability_in(node.text()).or_else(|| availability_in(text.text())) else {
            continue;
        };
        let opening = node.text().split(['.', ',', '!', '–', '|']).next().unwrap_or_default();
        let is_whole = Term::SoldOut.is_all_of(text.text());
        let is_plain = is_whole
            || availability_in(opening) == Some(availability) && !Term::Pickup.is_in(opening)
            || !Term::Pickup.is_in(node.text());
        // "Available" alone is about stock, and "Available in oak" is not.
        let folded = fold(node.text());
        let is_one_word =
            Term::InStock.matches(&folded).all(|found| !folded[found].contains(' ')) && !folded.contains("stock");
        let is_vague = availability.is_in_stock()
            && is_one_word
            && line
                .unwrap_or(node)
                .text()
                .split(['.', ',', '!', '–', '|'])
                .next()
                .unwrap_or(opening)
                .split(' ')
                .count()
                > 2;
        if is_plain && !is_vague && !node.text().ends_with('?') {
            found.push(Statement { availability, node, is_on_control: control.is_some() });
        }
    }
    found.sort_by_key(|statement| zone.distance(&statement.node.span()));
    found
}

pub fn weigh(zone: &Zone, variant: &Variant) -> Option<FoundStock> {
    let mut signs: Vec<(Availability, f64, String)> = Vec::new();
    let stated: Vec<Availability> = variant.offers.iter().filter_map(|offer| offer.availability).collect();
    if let Some(&best) = stated.iter().min() {
        signs.push((best, if variant.is_singled_out { 4.0 } else { 3.0 }, "the product data".into()));
    }
    let statements = statements(zone);
    let buy = zone
        .buy_controls
        .first()
        .filter(|control| zone.page.region(**control) == Region::Content || zone.distance(&control.span()) < 3 * REACH);
    match buy {
        Some(control) if availability_in(control.label()).is_some_and(|said| !said.is_in_stock()) => {}
        Some(_) if zone.buy_controls.iter().take(2).all(|each| is_disabled(*each)) => {
            signs.push((Availability::OutOfStock, 1.5, "a disabled buy button".into()))
        }
        Some(_) => signs.push((Availability::InStock, 2.0, "the buy button".into())),
        None => {}
    }
    for wanted in [Availability::InStock, Availability::Preorder, Availability::OutOfStock] {
        let Some(rank) = statements.iter().position(|statement| statement.availability == wanted) else { continue };
        let Statement { node, is_on_control, .. } = statements[rank];
        // A line below the buy control may be a dialog's, or about delivery.
        let is_past_buy =
            buy.is_some_and(|control| !is_disabled(*control) && node.span().start > control.span().end + 60);
        // With nothing else to go by, a line far down the page is as likely about another seller.
        if signs.is_empty() && zone.picked.is_empty() && zone.distance(&node.span()) > REACH / 2 {
            continue;
        }
        let weight = match (is_past_buy, is_on_control && buy.is_some()) {
            (true, _) | (_, true) => 1.5,
            // Shops leave their data and their button as they were more often than they wrongly show "Sold out".
            _ if statements.iter().all(|other| !other.availability.is_in_stock())
                && zone.distance(&node.span()) < REACH / 3 =>
            {
                5.5
            }
            _ if rank == 0 => 3.5,
            _ => 3.0,
        };
        signs.push((wanted, weight, format!("\"{}\"", shorten(node.text(), 40))));
    }
    let sum = |is_in_stock: bool| {
        signs.iter().filter(|(said, ..)| said.is_in_stock() == is_in_stock).map(|(_, weight, _)| weight).sum::<f64>()
    };
    let (pro, contra) = (sum(true), sum(false));
    if pro == contra {
        return None;
    }
    signs.retain(|(said, ..)| said.is_in_stock() == (pro > contra));
    let availability = signs.iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0;
    Some(FoundStock {
        availability,
        evidence: signs.into_iter().map(|(.., phrase)| phrase).collect(),
        is_disputed: pro.min(contra) > 0.0,
    })
}
