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

/// For each node, the declaration blocks of the rules that match it, each with its selector's specificity.
pub struct Rules<'s>(Vec<Vec<([u8; 3], &'s str)>>);

/// A class or an id that a part of a selector asks for, or else its tag. It is empty for `*`.
fn name_in(compound: &str) -> &str {
    let plain = compound.split(['[', ':']).next().unwrap_or_default();
    plain.rsplit(['.', '#', '*']).next().unwrap_or_default()
}

impl<'s> Rules<'s> {
    /// A rule is tried only on the elements that have its names, and most rules name what the page does not have.
    pub fn apply(source: &'s str, html: &Html) -> Self {
        let mut blocks = vec![Vec::new(); html.nodes().len()];
        let (mut named, has_rules) = (HashMap::<&str, Vec<HtmlNode>>::new(), source.contains('{'));
        for node in html.elements().filter(|_| has_rules) {
            for name in node.classes().chain(node.attribute("id")).chain([node.tag(), ""]) {
                named.entry(name).or_default().push(node);
            }
        }
        for (head, block) in source.split('}').filter_map(|rule| rule.rsplit_once('{')) {
            // What comes before another brace or a semicolon is an at-rule.
            for text in head.rsplit(['{', ';']).next().unwrap_or_default().split(',').map(str::trim_ascii) {
                if let Some(candidates) = candidates(text, &named)
                    && declarations_in(block).next().is_some()
                    && let Some(selector) = Selector::parse(text)
                {
                    for node in candidates.into_iter().flatten().filter(|node| selector.matches(*node)) {
                        blocks[node.index].push((selector.specificity(), block));
                    }
                }
            }
        }
        for own in &mut blocks {
            own.sort_by_key(|(specificity, _)| *specificity);
        }
        Self(blocks)
    }

    /// Those that apply to an element, with its own among them. Of two for one property, the later wins.
    pub fn declarations_for(&self, node: HtmlNode<'s>) -> Vec<Declaration<'s>> {
        let blocks = self.0[node.index].iter().map(|(_, block)| *block).chain(node.attribute("style"));
        let mut all: Vec<_> = blocks.flat_map(declarations_in).collect();
        all.sort_by_key(|declaration| declaration.important);
        all
    }
}

/// The elements with a selector's last name that are inside one with its rarest other name.
fn candidates<'n, 'h>(selector: &str, named: &'n HashMap<&str, Vec<HtmlNode<'h>>>) -> Option<Vec<&'n [HtmlNode<'h>]>> {
    let parts = selector.rsplit([' ', '\n', '>', '+']).filter(|part| !part.is_empty());
    let parts: Vec<&Vec<HtmlNode>> = parts.map(|part| named.get(name_in(part))).collect::<Option<_>>()?;
    let (subjects, outer) = parts.split_first()?;
    let rarest = outer.iter().min_by_key(|nodes| nodes.len());
    let Some(ancestors) = rarest.filter(|nodes| nodes.len() < subjects.len() && !selector.contains('+')) else {
        return Some(vec![subjects]);
    };
    let (mut rest, mut runs) = (&subjects[..], Vec::new());
    for ancestor in *ancestors {
        rest = &rest[rest.partition_point(|node| node.index <= ancestor.index)..];
        runs.extend(rest.split_off(..rest.partition_point(|node| ancestor.contains(*node))));
    }
    Some(runs)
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
