//! Tells a product's own part of its page from the cards of other products.

use std::ops::Range;

use super::amounts::{Amount, amounts_in};
use crate::{
    domain::lexicon::Term,
    reader::{
        document::{Flag, Node},
        regions::{Page, Region},
    },
};

/// In bytes of text.
const LONGEST_CARD: usize = 700;

pub struct Zone<'p, 'd> {
    pub page: &'p Page<'d>,
    /// The elements that the script has picked. If there are any, nothing else counts.
    pub picked: Vec<Node<'d>>,
    pub amounts: Vec<Amount<'d>>,
    /// The controls that buy this product, the nearest to its heading first.
    pub buy_controls: Vec<Node<'d>>,
    is_in_card: Vec<bool>,
}

impl<'p, 'd> Zone<'p, 'd> {
    pub fn new(page: &'p Page<'d>) -> Self {
        let (root, picked) = (page.document.root(), page.document.picked());
        let mut amounts: Vec<Amount> = picked.iter().flat_map(|scope| amounts_in(*scope, false)).collect();
        if picked.is_empty() {
            amounts = amounts_in(root, false);
        } else if amounts.is_empty() {
            amounts = picked
                .iter()
                .filter(|scope| scope.text().len() < 20)
                .flat_map(|scope| amounts_in(*scope, true))
                .collect();
        }
        let mut zone =
            Self { page, picked, amounts, buy_controls: Vec::new(), is_in_card: vec![false; page.document.len()] };
        let mut controls: Vec<Node> = root.descendants().filter(|node| is_buy_control(*node)).collect();
        controls.dedup_by(|inner, outer| outer.contains(*inner));
        let offered: Vec<Node> =
            zone.amounts.iter().map(|amount| amount.node).chain(controls.iter().copied()).collect();
        for node in offered {
            if !zone.is_in_card[node.index]
                && let Some(card) = zone.card_around(node)
            {
                zone.is_in_card[card.indices()].fill(true);
            }
        }
        controls.retain(|control| !zone.is_neighbours(*control));
        controls.sort_by_key(|control| (page.region(*control) != Region::Content, zone.distance(&control.span())));
        zone.buy_controls = controls;
        zone
    }

    /// Whether a node is about another product, or outside what was picked.
    pub fn is_neighbours(&self, node: Node) -> bool {
        if !self.picked.is_empty() {
            return !self.picked.iter().any(|scope| scope.contains(node));
        }
        self.is_in_card[node.index] || matches!(self.page.region(node), Region::Teaser | Region::Advert)
    }

    /// The bytes of text between the heading and a place. What comes before the heading counts as farther.
    pub fn distance(&self, place: &Range<usize>) -> usize {
        let start = self.page.main.map_or(0, |main| main.span().start);
        let heading = self.page.heading.map_or(start..start, Node::span);
        if place.start >= heading.start {
            place.start.saturating_sub(heading.end)
        } else {
            60 + 2 * heading.start.saturating_sub(place.end)
        }
    }

    /// The smallest element around a node that presents another page: by its picture and name, or as one of a row.
    fn card_around(&self, node: Node<'d>) -> Option<Node<'d>> {
        let is_small = |outer: &Node| {
            outer.span().len() < LONGEST_CARD
                && self.page.heading.is_none_or(|heading| !outer.contains(heading))
                && outer.tag() != "body"
        };
        node.ancestors().take_while(is_small).find(|outer| {
            let Some(target) = self.page_presented_by(*outer) else { return false };
            let links = || outer.with_descendants().filter(|link| link.link() == Some(target));
            let has_picture = links().any(|link| link.descendants().any(|inner| inner.tag() == "img"));
            let has_name = links().any(|link| link.text().len() > 8);
            let is_headed = links()
                .any(|link| link.with_descendants().chain(link.parent()).any(|near| near.heading_level().is_some()));
            let is_twin = |other: Node| {
                other.tag() == outer.tag()
                    && other.classes().next() == outer.classes().next()
                    && self.has_amount(other)
                    && self.page_presented_by(other).is_some_and(|own| own != target)
            };
            let is_named_first = links().any(|link| link.index < node.index);
            // Under a heading of its own, a line of a link and a price is enough.
            let is_section = |part: Node| {
                part.children().take(3).any(|first| first.heading_level().is_some() && first.index < outer.index)
            };
            let is_in_section =
                !outer.text().contains('\n') && outer.ancestors().take(3).take_while(is_small).any(is_section);
            is_named_first && (has_picture && has_name || is_headed || has_name && is_in_section)
                || (is_named_first || has_picture)
                    && outer.parent().is_some_and(|parent| parent.children().take(30).any(is_twin))
        })
    }

    pub fn has_amount(&self, node: Node) -> bool {
        let first = self.amounts.partition_point(|amount| amount.node.index < node.index);
        self.amounts.get(first).is_some_and(|amount| node.contains(amount.node))
    }

    /// The target of its first link to another page.
    fn page_presented_by(&self, node: Node<'d>) -> Option<&'d str> {
        let own = self.page.document.url.as_str().split(['?', '#']).next();
        let leads_away = |link: &Node| {
            link.link().is_some_and(|href| !href.contains('#') && (href.contains('?') || Some(href) != own))
        };
        let is_named = |link: &Node| {
            link.is_shown()
                && (link.text().len() > 2 || link.descendants().any(|inner| inner.tag() == "img"))
                && !is_buy_control(*link)
        };
        node.with_descendants().take(200).filter(leads_away).find(is_named)?.link()
    }
}

pub fn is_control(node: Node) -> bool {
    let is_button = node.is_one_of(&["button", "a"])
        || node.role() == "button"
        || node.tag() == "input" && matches!(node.attribute("type"), Some("submit" | "button" | "image"));
    node.is_shown()
        && !node.is_text()
        && (is_button || node.span().len() < 60 && node.is_marked(&[" btn ", " button "]))
}

pub fn is_disabled(control: Node) -> bool {
    control.has(Flag::Disabled) || control.classes().any(|class| class.ends_with("disabled"))
}

fn is_buy_control(node: Node) -> bool {
    if !is_control(node) || node.label().len() > 80 {
        return false;
    }
    let is_marked = || {
        node.is_marked(&[" add to cart ", "addtocart", " add to basket ", " add to bag ", " tocart ", " add cart "])
            && !Term::SoldOut.is_in(node.label())
    };
    // A link such as "Why buy from us" is no button.
    let is_worded = if node.link().is_some() {
        Term::Buy.starts(node.label()) && node.label().split(' ').count() <= 4
    } else {
        Term::Buy.is_in(node.label())
    };
    is_worded || is_marked()
}
