//! The common ARIA roles and their names, as `assets/page/roles.js` and `names.js` give them.

use super::{style::Display, text::squeeze, tree::HtmlNode};
use crate::domain::Fault;

const NAMED_BY_CONTENT: &[&str] = &["link", "button", "heading", "row", "cell"];
const OTHER_ROLES: &[&str] =
    &["list", "listitem", "table", "article", "main", "navigation", "img", "paragraph", "status", "alert"];

pub fn is_known(role: &str) -> bool {
    NAMED_BY_CONTENT.contains(&role) || OTHER_ROLES.contains(&role)
}

pub fn role_of(node: HtmlNode<'_>) -> &str {
    if let Some(role) = node.attribute("role").and_then(|roles| roles.split_whitespace().next()) {
        return role;
    }
    let owners: &[&str] = match node.tag() {
        "li" => &["ul", "ol"],
        "tr" | "td" => &["table"],
        _ => &[],
    };
    let owner = node.with_ancestors().take(4).find(|outer| owners.contains(&outer.tag()));
    match (node.tag(), owner.and_then(|owner| owner.attribute("role"))) {
        (_, Some("none" | "presentation")) | ("td", Some("grid" | "treegrid")) => "",
        ("a" | "area", _) if node.has("href") => "link",
        ("input", _) if matches!(node.attribute("type"), Some("button" | "submit" | "reset" | "image" | "file")) => {
            "button"
        }
        ("h1" | "h2" | "h3" | "h4" | "h5" | "h6", _) => "heading",
        ("img", _) if node.attribute("alt") == Some("") && !node.has("title") => "",
        ("img" | "svg", _) => "img",
        ("ul" | "ol" | "menu", _) => "list",
        ("li", _) => "listitem",
        ("tr", _) => "row",
        ("td", _) => "cell",
        ("nav", _) => "navigation",
        ("p", _) => "paragraph",
        ("output", _) => "status",
        (tag @ ("button" | "table" | "article" | "main"), _) => tag,
        _ => "",
    }
}

pub fn level_of(node: HtmlNode) -> Option<u8> {
    node.tag()
        .strip_prefix('h')
        .and_then(|level| level.parse().ok())
        .or_else(|| node.attribute("aria-level")?.parse().ok())
}

pub fn is_aria_hidden(node: HtmlNode) -> bool {
    let style = node.style();
    style.is_undrawn
        || style.is_invisible
        || node.with_ancestors().any(|outer| outer.attribute("aria-hidden") == Some("true"))
}

pub fn name_of(node: HtmlNode) -> Result<String, Fault> {
    let takes_content = NAMED_BY_CONTENT.contains(&role_of(node));
    Ok(squeeze(&alternative(node, takes_content)?))
}

fn alternative(node: HtmlNode, takes_content: bool) -> Result<String, Fault> {
    let given = |name| node.attribute(name).filter(|text| !text.trim().is_empty());
    if node.is_text() {
        return Ok(node.data().into());
    } else if is_aria_hidden(node) {
        return Ok(String::new());
    }
    if let Some(ids) = given("aria-labelledby") {
        let labeller = |id| node.html().elements().find(|other| other.attribute("id") == Some(id));
        let texts: Vec<String> = ids.split_whitespace().filter_map(labeller).map(super::text::inner_text).collect();
        if !texts.is_empty() {
            return Ok(texts.join(" "));
        }
    }
    if let Some(name) = given("aria-label").or(node.button_value()).or(given("alt").filter(|_| node.tag() == "img")) {
        return Ok(name.into());
    } else if matches!(node.tag(), "input" | "select" | "textarea") {
        return Err(Fault::needs_browser("the script goes by the name of a form's field"));
    }
    let mut content = String::new();
    let is_caption = |child: &HtmlNode| node.tag() == "table" && child.tag() == "caption";
    for child in node.children().filter(|child| takes_content || is_caption(child)) {
        let is_apart = !child.is_text() && (child.tag() == "br" || child.style().display != Display::Inline);
        let gap = if is_apart { " " } else { "" };
        content.extend([gap, &alternative(child, true)?, gap]);
    }
    Ok(if content.trim().is_empty() { given("title").map_or(content, str::to_owned) } else { content })
}
