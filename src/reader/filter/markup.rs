//! Selects in HTML, removes from it and takes its text, going by the markup alone.

use std::collections::HashMap;

use dom_query::{Document, Matcher, NodeData, NodeRef};
use xmloxide::xpath::{self, XPathNode, XPathValue};

use crate::domain::{Fault, text::one_line};

#[rustfmt::skip]
const BLOCKS: &[&str] = &[
    "address", "article", "aside", "blockquote", "br", "caption", "dd", "details", "div", "dl", "dt", "fieldset", "figcaption",
    "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main", "nav", "ol", "option", "p",
    "pre", "section", "summary", "table", "tr", "ul",
];
const TEXTLESS: &[&str] = &["head", "title", "script", "style", "noscript", "template", "svg", "iframe"];

enum Found<'d> {
    Node(NodeRef<'d>),
    Attribute(NodeRef<'d>, String),
    /// The value of an XPath such as `count(//li)`.
    Value(String),
}

/// Rows and cells lose their tags unless they are in a table.
fn parse(markup: &str) -> Document {
    let tag = markup.trim_start().strip_prefix('<').unwrap_or_default().split([' ', '>', '\n']).next();
    let is_table_part = matches!(tag, Some("tr" | "td" | "th" | "tbody" | "thead" | "tfoot"));
    Document::from(format!("{}{markup}", if is_table_part { "<table>" } else { "" }))
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

/// The markup of each match. An attribute or a text gives its value.
pub fn select(markup: &str, selector: &str) -> Result<Vec<String>, Fault> {
    let document = parse(markup);
    let piece = |found| match found {
        Found::Node(node) if node.is_element() => node.html().into(),
        Found::Node(node) => escaped(&node.text()),
        Found::Attribute(node, name) => escaped(&node.attr(&name).unwrap_or_default()),
        Found::Value(text) => escaped(&text),
    };
    Ok(find(&document, markup, selector)?.into_iter().map(piece).collect())
}

/// All selectors see the whole page, so that `:nth-child` counts what the user counted.
pub fn remove(markup: &str, selectors: &[&str]) -> Result<String, Fault> {
    let document = parse(markup);
    let matches = selectors.iter().map(|selector| find(&document, markup, selector)).collect::<Result<Vec<_>, _>>()?;
    for found in matches.into_iter().flatten() {
        match found {
            Found::Node(node) => node.remove_from_parent(),
            Found::Attribute(node, name) => node.remove_attr(&name),
            Found::Value(_) => {}
        }
    }
    // A piece of a page stays a piece.
    let is_whole = markup.to_lowercase().contains("<html") || !document.select("head > *").is_empty();
    Ok(if is_whole { document.html() } else { document.select("body").inner_html() }.into())
}

/// The text of each script, and that of the page: wherever JSON may be.
pub fn embedded_texts(markup: &str) -> Vec<String> {
    parse(markup).select("script, body").nodes().iter().map(|node| node.text().into()).collect()
}

fn find<'d>(document: &'d Document, markup: &str, selector: &str) -> Result<Vec<Found<'d>>, Fault> {
    let search = || match selector.strip_prefix("xpath=") {
        Some(path) => by_xpath(document, path),
        None => {
            let unusable = |_| Fault::script(format!("{selector:?} is not a CSS selector. Correct the filter."));
            let found = document.select_matcher(&Matcher::new(selector).map_err(unusable)?);
            Ok(found.nodes().iter().copied().map(Found::Node).collect())
        }
    };
    let found = search()?;
    let bodies = document.select("tbody");
    if !found.is_empty() || bodies.is_empty() || !selector.contains("tr") || markup.contains("<tbody") {
        return Ok(found);
    }
    // The parser gives each table a <tbody>, of which a selector that was written for the source knows nothing.
    for row in bodies.nodes().iter().filter_map(NodeRef::first_child) {
        row.unwrap_node();
    }
    search()
}

fn by_xpath<'d>(document: &'d Document, path: &str) -> Result<Vec<Found<'d>>, Fault> {
    let (mut xml, mut originals) = (xmloxide::Document::new(), HashMap::new());
    let mut pending = vec![(document.html_root(), xml.root())];
    originals.insert(xml.root(), document.html_root());
    while let Some((node, parent)) = pending.pop() {
        let copy = node.query(|inner| match &inner.data {
            NodeData::Text { contents } => Some(xml.create_text(contents)),
            NodeData::Element(element) => {
                let copy = xml.create_element(&element.name.local);
                for attribute in &element.attrs {
                    xml.set_attribute(copy, &attribute.name.local, &attribute.value);
                }
                Some(copy)
            }
            _ => None,
        });
        let Some(copy) = copy.flatten() else { continue };
        xml.append_child(parent, copy);
        originals.insert(copy, node);
        pending.extend(node.children_it(true).map(|child| (child, copy)));
    }
    let original = |node| match node {
        XPathNode::Node(node) => originals.get(&node).copied().map(Found::Node),
        XPathNode::Attribute { owner, index } => {
            Some(Found::Attribute(*originals.get(&owner)?, xml.attributes(owner).get(index as usize)?.name.clone()))
        }
    };
    let unusable = |error| Fault::script(format!("The XPath {path:?} cannot be used: {error}."));
    Ok(match xpath::evaluate(&xml, xml.root(), path).map_err(unusable)? {
        XPathValue::NodeSet(nodes) => nodes.into_iter().filter_map(original).collect(),
        other => vec![Found::Value(other.to_xpath_string())],
    })
}

/// A line for each block and each row of a table.
pub fn lines(markup: &str) -> Vec<String> {
    enum Step<'d> {
        Visit { node: NodeRef<'d>, keeps_lines: bool },
        Write(char),
    }
    let document = parse(markup);
    // What would have no text in a page has it when it is asked for alone, as a title does.
    let tag = markup.strip_prefix('<').unwrap_or_default().split([' ', '>']).next().unwrap_or_default();
    if TEXTLESS.contains(&tag) && document.select("body > *").is_empty() {
        return document.root().text().lines().map(one_line).filter(|line| !line.is_empty()).collect();
    }
    let (mut text, mut pending) = (String::new(), vec![Step::Visit { node: document.html_root(), keeps_lines: false }]);
    while let Some(step) = pending.pop() {
        match step {
            Step::Write(separator) => text.push(separator),
            Step::Visit { node, keeps_lines: true } if node.is_text() => text.push_str(&node.text()),
            Step::Visit { node, .. } if node.is_text() => text.push_str(&node.text().replace('\n', " ")),
            Step::Visit { node, keeps_lines } => {
                let tag = node.node_name().unwrap_or_default();
                let style = node.attr("style").unwrap_or_default().replace(' ', "");
                if TEXTLESS.contains(&&*tag) || style.contains("display:none") && &*tag != "body" {
                    continue;
                }
                let separator =
                    if BLOCKS.contains(&&*tag) { Some('\n') } else { matches!(&*tag, "td" | "th").then_some(' ') };
                text.extend(separator);
                pending.extend(separator.map(Step::Write));
                let keeps_lines = keeps_lines || &*tag == "pre";
                pending.extend(node.children_it(true).map(|node| Step::Visit { node, keeps_lines }));
            }
        }
    }
    text.lines().map(one_line).filter(|line| !line.is_empty()).collect()
}
