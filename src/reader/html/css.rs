//! The rules of a page's own style sheets, as far as they bear on what is shown.
//!
//! simplecss parses only the selectors. Its parser of whole sheets takes quadratic time over what it does not know.

use std::collections::HashMap;

use simplecss::{AttributeOperator, Declaration, Element, PseudoClass, Selector};

use super::tree::{Html, HtmlNode};

/// That of the browser's usual viewport, in pixels.
const WIDTH: f32 = 1280.0;

/// The page's style sheets as one text, without comments, and with the `@media` blocks that apply opened up.
pub fn source_of(html: &Html) -> String {
    let mut source = String::new();
    let is_sheet = |node: &HtmlNode| node.tag() == "style" && node.attribute("media").is_none_or(media_applies);
    for mut rest in html.elements().filter(is_sheet).map(HtmlNode::own_text) {
        while let Some((before, rule)) = rest.split_once("@media")
            && let Some((query, body)) = rule.split_once('{')
        {
            let mut depth = 1;
            let closes = |byte: u8| {
                depth += i32::from(byte == b'{') - i32::from(byte == b'}');
                depth == 0
            };
            let end = body.bytes().position(closes).unwrap_or(body.len());
            source.extend([before, if media_applies(query) { &body[..end] } else { "" }]);
            rest = body.get(end + 1..).unwrap_or_default();
        }
        source.extend([rest, "\n"]);
    }
    let mut parts = source.split("/*");
    parts.next().into_iter().chain(parts.filter_map(|part| Some(part.split_once("*/")?.1))).collect()
}

/// Those that `style` goes by.
#[rustfmt::skip]
fn declarations_in(block: &str) -> impl Iterator<Item = Declaration<'_>> {
    block.split(';').filter_map(|declaration| {
        let (name, value) = declaration.split_once(':')?;
        let name = name.trim_ascii();
        let is_wanted = matches!(
            name,
            "display" | "visibility" | "position" | "float" | "font-size" | "text-decoration" | "text-decoration-line"
                | "text-transform" | "white-space" | "clip" | "left" | "width" | "height" | "overflow"
        );
        let (value, mark) = is_wanted.then(|| value.split_once('!').unwrap_or((value, "")))?;
        Some(Declaration { name, value: value.trim_ascii(), important: !mark.is_empty() })
    })
}

fn media_applies(query: &str) -> bool {
    let holds = |condition: &str| match condition.trim_matches([' ', '\n', '\t', '(', ')']).split_once(':') {
        Some((feature, value)) => match (feature.trim(), pixels(value.trim(), 16.0)) {
            ("min-width" | "min-device-width", Some(least)) => least <= WIDTH,
            ("max-width" | "max-device-width", Some(most)) => most >= WIDTH,
            _ => value.trim() == "landscape",
        },
        None => ["", "all", "screen"].contains(&condition.trim().trim_start_matches("only ")),
    };
    query.to_lowercase().split(',').any(|one| one.split(" and").all(holds))
}

/// `em` is the font size that relative lengths go by.
pub fn pixels(length: &str, em: f32) -> Option<f32> {
    let (number, unit) = length.split_at(length.find(|c: char| c.is_alphabetic() || c == '%').unwrap_or(length.len()));
    let units = [("", 1.0), ("px", 1.0), ("pt", 4.0 / 3.0), ("em", em), ("rem", 16.0), ("%", em / 100.0)];
    Some(number.parse::<f32>().ok()? * units.into_iter().find(|(name, _)| *name == unit)?.1)
}

struct Rule<'s> {
    selector: Selector<'s>,
    block: &'s str,
}

pub struct Rules<'s> {
    all: Vec<Rule<'s>>,
    /// By a class, an id or the tag of the elements that they are for.
    by_name: HashMap<&'s str, Vec<usize>>,
}

/// A class or an id of the element that a selector is for, or else its tag.
fn subject_of(selector: &str) -> &str {
    let last = selector.rsplit([' ', '\n', '>', '+']).next().unwrap_or_default();
    let last = last.split(['[', ':']).next().unwrap_or_default();
    last.rsplit(['.', '#']).next().filter(|name| !name.is_empty()).unwrap_or("*")
}

impl<'s> Rules<'s> {
    /// Most rules are for elements that the page does not have, and are not parsed.
    pub fn parse(source: &'s str, html: &'s Html) -> Self {
        let (mut by_name, has_rules) = (HashMap::from([("*", Vec::new())]), source.contains('{'));
        for node in html.elements().filter(|_| has_rules) {
            for name in names_of(node) {
                by_name.entry(name).or_default();
            }
        }
        let mut all = Vec::new();
        for (head, block) in source.split('}').filter_map(|rule| rule.rsplit_once('{')) {
            // What comes before another brace or a semicolon is an at-rule.
            for selector in head.rsplit(['{', ';']).next().unwrap_or_default().split(',').map(str::trim_ascii) {
                if let Some(rules) = by_name.get_mut(subject_of(selector))
                    && declarations_in(block).next().is_some()
                    && let Some(selector) = Selector::parse(selector)
                {
                    rules.push(all.len());
                    all.push(Rule { selector, block });
                }
            }
        }
        Self { all, by_name }
    }

    /// Those that apply to an element, with its own among them. Of two for one property, the later wins.
    pub fn declarations_for(&self, node: HtmlNode<'s>) -> Vec<Declaration<'s>> {
        let mut matching = Vec::new();
        if !self.all.is_empty() {
            let candidates = names_of(node).chain(["*"]).filter_map(|name| self.by_name.get(name)).flatten().copied();
            matching.extend(candidates.filter(|at| self.all[*at].selector.matches(&node)));
            matching.sort_unstable_by_key(|at| (self.all[*at].selector.specificity(), *at));
        }
        let blocks = matching.iter().map(|at| self.all[*at].block).chain(node.attribute("style"));
        let mut all: Vec<_> = blocks.flat_map(declarations_in).collect();
        all.sort_by_key(|declaration| declaration.important);
        all
    }
}

fn names_of(node: HtmlNode<'_>) -> impl Iterator<Item = &str> {
    node.classes().chain(node.attribute("id")).chain([node.tag()])
}

impl Element for HtmlNode<'_> {
    fn parent_element(&self) -> Option<Self> {
        self.parent()
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        self.previous_element()
    }

    fn has_local_name(&self, name: &str) -> bool {
        self.tag().eq_ignore_ascii_case(name)
    }

    fn attribute_matches(&self, name: &str, operator: AttributeOperator) -> bool {
        self.attribute(name).is_some_and(|value| operator.matches(value))
    }

    fn pseudo_class_matches(&self, class: PseudoClass) -> bool {
        class == PseudoClass::FirstChild && self.previous_element().is_none()
    }
}
