//! Recognises a list. Its members come and go, but seldom all at once.

use super::value::{Shape, has_same_label, weigh};
use crate::domain::{Landmark, text::likeness};

pub const ENOUGH: f64 = 2.5;
pub const LEAD: f64 = 1.0;

/// None for a candidate that must not be taken.
pub fn score(old: &Landmark, new: &Landmark) -> Option<f64> {
    let (was, is) = (&old.element, &new.element);
    let is_price =
        |text: &str| matches!(Shape::of(text), Shape::Figure { currency: Some(_), around } if around.is_empty());
    // The rows of any list may turn into cards.
    let margin = |margin: &str| margin.replace("card", "");
    if margin(&was.margin) != margin(&is.margin)
        || was.href.is_empty() != is.href.is_empty() && !was.href.is_empty()
        || is_price(&was.text) != is_price(&is.text)
        || was.struck != is.struck
    {
        return None;
    }
    let likest = |text: &String| new.texts.iter().map(|other| likeness(text, other)).fold(0.0, f64::max);
    let kept = old.texts.iter().map(likest).sum::<f64>() / old.texts.len().max(1) as f64;
    let heading = match was.heading.is_empty() || is.heading.is_empty() {
        true => 0.0,
        false if was.heading == is.heading => 1.0,
        false => -1.0,
    };
    let leads_alike = !was.href.is_empty() && section_of(&was.href) == section_of(&is.href);
    let signs = weigh(1.0, leads_alike) + weigh(1.0, has_same_label(was, is)) + weigh(0.5, was.tag == is.tag);
    Some(4.0 * kept + heading + signs + likeness(&was.class, &is.class))
}

/// The host and the first folder of a link.
fn section_of(href: &str) -> Vec<&str> {
    let folders = href.split(['?', '#']).next().unwrap_or_default().rsplit_once('/').map_or("", |(folders, _)| folders);
    folders.split('/').take(4).collect()
}
