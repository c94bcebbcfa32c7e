//! Finds a link, button, field or heading again after a redesign, or declines: a wrong pick is worse than none.
//!
//! Each candidate earns points for what it shares with the old element. The best one is picked if it has enough of
//! them, is not called something else, and is well ahead of every other.

use std::collections::BTreeSet;

use crate::domain::Fingerprint;

// The points for full agreement.
const NAME: f64 = 6.0;
/// Two elements that both lack a name, such as icons, have that much in common.
const NAMELESS: f64 = 4.0;
const KEY: f64 = 2.0;
const CLASS: f64 = 3.0;
const KIND: f64 = 2.0;
const PATH: f64 = 6.0;
// These are also taken away for full disagreement.
const LABEL: f64 = 2.0;
const SURROUNDINGS: f64 = 0.5;
/// Taken away for a move of a [`SCREEN`] or more up or down: the same words in the footer are another link.
const MOVE: f64 = 6.0;
const SCREEN: f64 = 1000.0;

/// The points that a pick needs: as many as a name and a kind earn.
const ENOUGH: f64 = 8.0;
/// How far a pick must be ahead of its rivals.
const LEAD: f64 = 1.0;

/// Each candidate's index and score, best first.
pub fn rank(old: &Fingerprint, candidates: &[Fingerprint]) -> Vec<(usize, f64)> {
    ranked(old, candidates).iter().map(|found| (found.index, found.score())).collect()
}

/// The candidate that clearly wins, if any.
pub fn pick(old: &Fingerprint, candidates: &[Fingerprint]) -> Option<usize> {
    let matches = ranked(old, candidates);
    let best = matches.first().filter(|best| best.score() >= ENOUGH)?;
    // A wrapper can inherit the place and class of a button, but it is the button that takes the click.
    let winner = matches
        .iter()
        .filter(|found| found.same_kind && found.score() > 0.0 && found.name >= best.name)
        .find(|found| found.index == best.index || nested(found.element, best.element))
        .unwrap_or(best);
    let mut rivals =
        matches.iter().filter(|found| found.index != winner.index && !nested(found.element, winner.element));
    rivals.all(|rival| winner.beats(rival)).then_some(winner.index)
}

/// How one candidate compares with the old element.
struct Match<'a> {
    index: usize,
    element: &'a Fingerprint,
    /// How alike their names are, if both have one.
    name: Option<f64>,
    same_kind: bool,
    /// Points for what it is.
    identity: f64,
    /// Points for where it is.
    place: f64,
}

impl Match<'_> {
    fn score(&self) -> f64 {
        self.identity + self.place
    }

    fn beats(&self, rival: &Self) -> bool {
        // Rows get added and reordered, so place alone does not tell the members of a list apart.
        self.score() - rival.score() >= LEAD
            && (self.identity - rival.identity >= LEAD / 2.0 || !in_one_list(self.element, rival.element))
    }
}

fn ranked<'a>(old: &Fingerprint, candidates: &'a [Fingerprint]) -> Vec<Match<'a>> {
    let was = Profile::of(old);
    let profiles: Vec<_> = candidates.iter().map(Profile::of).collect();
    let classes = by_rarity(profiles.iter().map(|now| was.classes.overlap(&now.classes).unwrap_or(0.0)));
    let keys = by_rarity(candidates.iter().map(|new| f64::from(shares_key(old, new))));

    let compare = |(index, now): (usize, &Profile<'a>)| {
        let element = now.element;
        let (name, same_kind) = (was.name_likeness(now), same_kind(old, element));
        let has_unique_key = keys[index] == 1.0;
        if !has_unique_key && !was.could_be(now, classes[index] == 1.0) {
            return Match { index, element, name, same_kind, identity: 0.0, place: 0.0 };
        }
        let identity = NAME * name.unwrap_or(0.0)
            + NAMELESS * f64::from(was.names.is_empty() && now.names.is_empty())
            + KEY * keys[index]
            + CLASS * classes[index]
            + KIND * f64::from(same_kind)
            + LABEL * was.label.agreement(&now.label)
            + SURROUNDINGS * (was.heading.agreement(&now.heading) + was.neighbors.agreement(&now.neighbors));
        let place = PATH * path_likeness(&old.xpath, &element.xpath) - MOVE * screens_moved(old, element).min(1.0);
        Match { index, element, name, same_kind, identity, place }
    };
    let mut matches: Vec<_> = profiles.iter().enumerate().map(compare).collect();
    matches.sort_by(|a, b| b.score().total_cmp(&a.score()));
    matches
}

/// An element with its texts split into words.
struct Profile<'a> {
    element: &'a Fingerprint,
    /// All that it is called. They are compared across fields, since a text may become an icon's title.
    names: Vec<Words>,
    classes: Words,
    label: Words,
    heading: Words,
    neighbors: Words,
}

impl<'a> Profile<'a> {
    fn of(element: &'a Fingerprint) -> Self {
        let Fingerprint { text, accessible_name, alt, title, placeholder, label, .. } = element;
        // The words before a field name it. Those before a button would lead up to its replacement too.
        let (caption, label) = if is_field(element) { (label.as_str(), "") } else { ("", label.as_str()) };
        let names = [caption, text, accessible_name, alt, title, placeholder].map(Words::of);
        Self {
            element,
            names: names.into_iter().filter(|name| !name.0.is_empty()).collect(),
            classes: Words::of(&element.class),
            label: Words::of(label),
            heading: Words::of(&element.heading),
            neighbors: Words::of(&element.neighbor_text),
        }
    }

    fn name_likeness(&self, other: &Profile) -> Option<f64> {
        self.names.iter().flat_map(|ours| other.names.iter().map(|theirs| ours.likeness(theirs))).reduce(f64::max)
    }

    /// However well the place fits, "Cancel all" is not "Renew all", and neither is the gap that it left.
    fn could_be(&self, other: &Profile, has_unique_class: bool) -> bool {
        let (old, new) = (self.element, other.element);
        let in_another_row = self.label.overlap(&other.label) == Some(0.0) && in_one_list(old, new);
        // Icon buttons tend to share half of their classes, as "btn edit" and "btn trash" do.
        let by_chance = if old.tag == "button" || old.role == "button" { 0.5 } else { 0.0 };
        match self.name_likeness(other) {
            _ if in_another_row => false,
            Some(likeness) => likeness > 0.0,
            None if !same_kind(old, new) || keys_differ(old, new) => false,
            None if self.names.is_empty() != other.names.is_empty() => has_unique_class,
            None => is_field(old) || self.classes.overlap(&other.classes).is_none_or(|overlap| overlap > by_chance),
        }
    }
}

/// Discounts each likeness by how many candidates reach it: what many share identifies none.
/// Only a full and unique match keeps the value 1.
fn by_rarity(likenesses: impl Iterator<Item = f64>) -> Vec<f64> {
    let likenesses: Vec<_> = likenesses.collect();
    let mut descending = likenesses.clone();
    descending.sort_by(|a, b| b.total_cmp(a));
    let reaching = |likeness| descending.partition_point(|&other| other >= likeness) as f64;
    likenesses.into_iter().map(|likeness| likeness / reaching(likeness).sqrt()).collect()
}

/// Whether it holds a value under a name of its own, which buttons and the options of a group do not.
fn is_field(element: &Fingerprint) -> bool {
    matches!(&*element.tag, "input" | "select" | "textarea")
        && !matches!(&*element.kind, "button" | "submit" | "reset" | "image" | "radio" | "checkbox")
}

/// Whether they share something that the site's own code tells elements apart by.
fn shares_key(old: &Fingerprint, new: &Fingerprint) -> bool {
    let leads_somewhere = !old.href.ends_with('#') && !old.href.starts_with("javascript:");
    same(&old.id, &new.id)
        || same(&old.mark, &new.mark)
        || (is_field(old) && same(&old.name, &new.name))
        || (leads_somewhere && same(&old.href, &new.href))
}

/// Ids are left out, since they change with most redesigns.
fn keys_differ(old: &Fingerprint, new: &Fingerprint) -> bool {
    differ(&old.mark, &new.mark) || differ(&old.href, &new.href) || (is_field(old) && differ(&old.name, &new.name))
}

fn same_kind(old: &Fingerprint, new: &Fingerprint) -> bool {
    same(&old.role, &new.role)
        || (old.tag == new.tag && is_field(old) == is_field(new) && !differ(&old.role, &new.role))
}

fn differ(old: &str, new: &str) -> bool {
    !old.is_empty() && !new.is_empty() && old != new
}

fn same(old: &str, new: &str) -> bool {
    !old.is_empty() && old == new
}

/// A text without its case and punctuation.
struct Words(Vec<String>);

impl Words {
    fn of(text: &str) -> Self {
        Self(
            text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect(),
        )
    }

    fn distinct(&self) -> BTreeSet<&String> {
        self.0.iter().collect()
    }

    /// The share of their words that are in both, unless either has none.
    fn overlap(&self, other: &Self) -> Option<f64> {
        let (ours, theirs) = (self.distinct(), other.distinct());
        (!ours.is_empty() && !theirs.is_empty())
            .then(|| share(ours.intersection(&theirs).count(), ours.len(), theirs.len()))
    }

    /// From 1 for the same words to -1 for none in common. What either lacks is no evidence.
    fn agreement(&self, other: &Self) -> f64 {
        self.overlap(other).map_or(0.0, |overlap| 2.0 * overlap - 1.0)
    }

    /// How alike two names are. Adding or dropping words tends to keep the meaning; swapping one changes it.
    fn likeness(&self, other: &Self) -> f64 {
        let (short, long) = if self.0.len() <= other.0.len() { (&self.0, &other.0) } else { (&other.0, &self.0) };
        if short.concat() == long.concat() {
            1.0
        } else if short.iter().all(|word| long.contains(word)) {
            short.len() as f64 / long.len() as f64
        } else {
            0.0
        }
    }
}

/// The Dice coefficient of two collections, from their sizes and the number of items in both.
fn share(common: usize, a: usize, b: usize) -> f64 {
    2.0 * common as f64 / (a + b).max(1) as f64
}

/// The share of steps that two paths start or end with, so that a change in the middle costs little.
fn path_likeness(old: &str, new: &str) -> f64 {
    let (old, new): (Vec<_>, Vec<_>) = (steps(old).collect(), steps(new).collect());
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    share(start + end, old.len(), new.len())
}

fn steps(xpath: &str) -> impl Iterator<Item = &str> {
    xpath.split('/').filter(|step| !step.is_empty())
}

fn screens_moved(old: &Fingerprint, new: &Fingerprint) -> f64 {
    old.bounds.zip(new.bounds).map_or(0.0, |([_, from, ..], [_, to, ..])| (to - from).abs() / SCREEN)
}

/// Whether one is inside the other.
fn nested(a: &Fingerprint, b: &Fingerprint) -> bool {
    let inside = |inner: &str, outer: &str| {
        !outer.is_empty() && inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'))
    };
    inside(&a.xpath, &b.xpath) || inside(&b.xpath, &a.xpath)
}

/// Whether their paths differ in positions only.
fn in_one_list(a: &Fingerprint, b: &Fingerprint) -> bool {
    a.xpath.split(char::is_numeric).flat_map(str::chars).eq(b.xpath.split(char::is_numeric).flat_map(str::chars))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn element(tag: &str, text: &str, path: &str) -> Fingerprint {
        let xpath = format!("/html[1]/body[1]/{path}");
        Fingerprint { tag: tag.into(), text: text.into(), xpath, ..Fingerprint::default() }
    }

    fn button(text: &str) -> Fingerprint {
        Fingerprint { class: "btn".into(), ..element("button", text, "main[1]/button[1]") }
    }

    fn delete(row: usize, label: &str) -> Fingerprint {
        Fingerprint { label: label.into(), ..element("button", "Delete", &format!("ul[1]/li[{row}]/button[1]")) }
    }

    #[test]
    fn finds_a_button_whose_id_changed() {
        let old = Fingerprint { id: "renew".into(), ..button("Renew all") };
        let page =
            [button("Cancel all"), Fingerprint { id: "b7".into(), ..element("button", "Renew all", "button[2]") }];
        assert_eq!(pick(&old, &page), Some(1));
        assert_eq!(rank(&old, &page).iter().map(|&(index, _)| index).collect::<Vec<_>>(), [1, 0]);
    }

    #[test]
    fn declines_another_button_in_the_same_place() {
        let dressed = |text| Fingerprint {
            name: "action".into(),
            href: "https://library.example/#".into(),
            label: "Your loans".into(),
            bounds: Some([10.0, 10.0, 80.0, 20.0]),
            ..button(text)
        };
        assert_eq!(pick(&dressed("Renew all"), &[dressed("Cancel all")]), None);
        assert_eq!(pick(&dressed("Renew all my loans"), &[dressed("Cancel all my loans")]), None);
    }

    #[test]
    fn declines_the_gap_that_a_button_left() {
        assert_eq!(pick(&button("Renew all"), &[element("main", "", "main[1]")]), None);
        assert_eq!(pick(&button("Renew all"), &[]), None);
    }

    #[test]
    fn declines_twins_even_if_one_is_in_the_old_place() {
        assert_eq!(pick(&delete(1, ""), &[delete(1, ""), delete(2, "")]), None);
        assert_eq!(pick(&delete(1, ""), &[delete(1, ""), delete(1, "")]), None);
    }

    #[test]
    fn tells_twins_apart_by_their_labels() {
        assert_eq!(pick(&delete(1, "Pears"), &[delete(1, "Plums"), delete(2, "Pears")]), Some(1));
    }

    #[test]
    fn declines_the_button_of_another_row() {
        assert_eq!(pick(&delete(1, "Pears"), &[delete(1, "Plums")]), None);
    }

    #[test]
    fn finds_a_field_by_its_label_or_placeholder() {
        let field = |id: &str, label: &str, placeholder: &str, path| Fingerprint {
            id: id.into(),
            class: id.into(),
            label: label.into(),
            placeholder: placeholder.into(),
            ..element("input", "", path)
        };
        let old = field("q", "Search", "Title or author", "form[1]/input[1]");
        for (label, placeholder) in [("Search", ""), ("", "Title or author")] {
            let page =
                [field("f1", "Email", "", "form[1]/input[1]"), field("f2", label, placeholder, "nav[1]/input[2]")];
            assert_eq!(pick(&old, &page), Some(1));
        }
    }

    #[test]
    fn declines_a_nameless_element_that_differs_otherwise() {
        let icon = |class: &str| Fingerprint { class: class.into(), ..button("") };
        assert_eq!(pick(&icon("btn edit"), &[icon("btn edit large")]), Some(0));
        assert_eq!(pick(&icon("btn edit"), &[icon("btn trash")]), None);
        let field = |name: &str| Fingerprint { name: name.into(), ..element("input", "", "input[1]") };
        assert_eq!(pick(&field("email"), &[field("phone")]), None);
    }

    #[test]
    fn follows_a_test_id_through_a_rewording() {
        let marked = |text| Fingerprint { mark: "login".into(), ..button(text) };
        assert_eq!(pick(&marked("Sign in"), &[marked("Log in")]), Some(0));
    }

    #[test]
    fn prefers_the_button_to_its_wrapper_and_its_content() {
        let page = [
            Fingerprint { class: "btn".into(), ..element("div", "Renew all", "main[1]/div[1]") },
            element("button", "Renew all", "main[1]/div[1]/p[1]/b[1]/button[2]"),
            element("span", "Renew all", "main[1]/div[1]/p[1]/b[1]/button[2]/span[1]"),
        ];
        assert_eq!(pick(&button("Renew all"), &page), Some(1));
    }

    #[test]
    fn declines_the_same_words_in_the_footer() {
        let link = |path, y| Fingerprint { bounds: Some([0.0, y, 40.0, 20.0]), ..element("a", "Help", path) };
        assert_eq!(pick(&link("header[1]/a[1]", 10.0), &[link("footer[1]/a[1]", 3000.0)]), None);
    }
}
