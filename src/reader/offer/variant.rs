//! Finds the variant that is meant, from the request, the address or the page's selection.

use super::{Zone, data::StatedOffer, zone::is_disabled};
use crate::{
    domain::{lexicon::Term, text::words},
    reader::{
        document::{Flag, Node},
        regions::Region,
    },
};

const UNAVAILABLE_MARKS: &[&str] =
    &["disabled", "unavailable", " sold out ", "soldout", " out of stock ", "outofstock", " oos ", " no stock "];

#[derive(Default)]
pub struct Variant<'d> {
    /// Those of the variant, or all if none is singled out.
    pub offers: Vec<StatedOffer>,
    pub is_singled_out: bool,
    /// The stated prices of the other variants.
    pub other_prices: Vec<f64>,
    /// The option or button that selects the variant that was asked for.
    pub control: Option<Node<'d>>,
}

impl<'d> Variant<'d> {
    pub fn find(zone: &Zone<'_, 'd>, offers: Vec<StatedOffer>, asked: Option<&str>) -> Self {
        let control = asked.and_then(|name| control_for(zone, name));
        let url = &zone.page.document.url;
        let by_address = |offer: &StatedOffer| {
            let own = url.join(&offer.url).ok().filter(|own| own.query().is_some());
            let has_pairs =
                own.is_some_and(|own| own.query_pairs().all(|pair| url.query_pairs().any(|other| other == pair)));
            has_pairs || !offer.sku.is_empty() && url.query_pairs().any(|(_, value)| value == offer.sku)
        };
        let by_path = |offer: &StatedOffer| {
            !offer.url.is_empty()
                && url.join(&offer.url).is_ok_and(|own| own.query().is_none() && own.path() == url.path())
        };
        let selected: Vec<String> = zone
            .page
            .content()
            .filter(|node| node.has(Flag::Chosen) && !zone.is_neighbours(*node))
            .map(|node| label_of(node).into())
            .collect();
        let selected: Vec<&String> =
            selected.iter().filter(|label| offers.iter().any(|offer| names(&offer.name, label))).collect();
        let by_selection =
            |offer: &StatedOffer| !selected.is_empty() && selected.iter().all(|label| names(&offer.name, label));
        let by_request = |offer: &StatedOffer| {
            asked.is_some_and(|name| names(&offer.name, name) || offer.sku.eq_ignore_ascii_case(name))
        };
        let tests: &[&dyn Fn(&StatedOffer) -> bool] =
            if asked.is_some() { &[&by_request] } else { &[&by_address, &by_selection, &by_path] };
        for test in tests {
            let (own, others): (Vec<_>, Vec<_>) = offers.iter().cloned().partition(test);
            if !own.is_empty() && (!others.is_empty() || asked.is_some()) {
                let other_prices = others.iter().filter_map(|offer| offer.price).collect();
                return Self { offers: own, is_singled_out: true, other_prices, control };
            }
        }
        Self { offers, control, ..Self::default() }
    }

    /// Whether the page as it stands shows the variant that was asked for.
    pub fn is_selected(&self) -> bool {
        self.control.is_some_and(|control| {
            parts_of(control).any(|part| part.has(Flag::Chosen) || part.is_marked(&[" selected ", " active "]))
        })
    }

    pub fn is_unavailable(&self) -> Option<bool> {
        let control = self.control?;
        let is_off = |part: Node| is_disabled(part) || part.has(Flag::Struck) || part.is_marked(UNAVAILABLE_MARKS);
        let said = [Some(control.text()), control.attribute("aria-label"), control.attribute("title")]
            .map(Option::unwrap_or_default)
            .join(" ");
        Some(
            parts_of(control).any(is_off)
                || super::stock::availability_in(&said).is_some_and(|said| !said.is_in_stock()),
        )
    }
}

pub fn is_name_of_product(zone: &Zone, name: &str) -> bool {
    let is_option = |control: Node| control.label().len() < name.len() + 12;
    [zone.page.heading_text(), &zone.page.title].iter().any(|own| names(own, name))
        && !control_for(zone, name).is_some_and(is_option)
}

/// Whether `text` has all the words of `name`.
fn names(text: &str, name: &str) -> bool {
    let wanted = words(name);
    !wanted.is_empty() && wanted.is_subset(&words(text))
}

fn label_of(node: Node<'_>) -> &str {
    if node.tag() != "input" {
        return node.label();
    }
    let is_its_label = |other: &Node| {
        other.tag() == "label" && other.attribute("for").is_some_and(|id| node.attribute("id") == Some(id))
    };
    let label = node
        .ancestors()
        .take(2)
        .find(|outer| outer.tag() == "label")
        .or_else(|| node.following_siblings().take(3).find(is_its_label));
    label.map_or(node.attribute("value").unwrap_or_default(), Node::label)
}

/// A control, what it holds, a wrapper with nothing else in it, and the input that it labels.
fn parts_of(control: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let labelled = control
        .attribute("for")
        .and_then(|id| control.document().root().descendants().find(|node| node.attribute("id") == Some(id)));
    let wrappers =
        control.ancestors().take_while(move |outer| outer.text() == control.text() && outer.tag() != "select");
    control.with_descendants().chain(wrappers).chain(labelled)
}

/// The control whose label is the name, or else has the fewest other words.
fn control_for<'d>(zone: &Zone<'_, 'd>, name: &str) -> Option<Node<'d>> {
    let is_choice = |node: &Node| {
        node.is_one_of(&["option", "button", "label", "li", "a"])
            || ["radio", "option", "button"].contains(&node.role())
            || node.is_marked(&["swatch", " size ", "variant", " option "])
            || node.tag() == "tr"
                && names(node.text().split('\t').next().unwrap_or_default(), name)
                && super::stock::availability_in(node.text()).is_some()
    };
    let is_own =
        |node: &Node| node.is_shown() && !zone.is_neighbours(*node) && zone.page.region(*node) == Region::Content;
    let is_named = |node: &Node| {
        node.label().len() < 80
            && !node.label().contains('\n')
            && names(node.label(), name)
            && !Term::Buy.is_in(node.label())
    };
    let controls = zone
        .page
        .document
        .root()
        .descendants()
        .filter(|node| !node.is_text())
        .filter(is_own)
        .filter(is_choice)
        .filter(is_named);
    // "Size 9" must not be taken for "9.5", nor "L" for "L / XL", while there is a closer one.
    controls.min_by_key(|node| {
        (
            node.label()
                .split([',', '(', '–', '\t'])
                .next()
                .unwrap_or_default()
                .split(" - ")
                .next()
                .unwrap_or_default()
                .trim()
                .len(),
            zone.distance(&node.span()),
        )
    })
}
