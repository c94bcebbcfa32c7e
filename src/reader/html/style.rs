//! Works out how each element is drawn, from its tag and the styles in the page. Linked style sheets are not fetched.

use simplecss::Declaration;

use super::{
    css::{self, Rules, pixels},
    tree::{Html, HtmlNode},
};

/// What these mean in nearly every linked style sheet.
#[rustfmt::skip]
const HIDING_CLASSES: &[&str] = &[
    "hidden", "hide", "d-none", "is-hidden", "sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text",
];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Display {
    None,
    #[default]
    Inline,
    Block,
    Row,
    Cell,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Case {
    #[default]
    Kept,
    Upper,
    Lower,
}

#[derive(Clone, Copy, Default)]
pub struct Style {
    pub display: Display,
    /// It or an ancestor has no box.
    pub is_undrawn: bool,
    /// It is undrawn, or is there for screen readers alone.
    pub is_hidden: bool,
    /// By `visibility`.
    pub is_invisible: bool,
    pub is_struck: bool,
    pub is_fixed: bool,
    pub keeps_spaces: bool,
    pub case: Case,
    pub font_size: f32,
    /// Its children are blocks.
    is_container: bool,
}

/// One for each node.
pub fn compute(html: &Html) -> Vec<Style> {
    let source = css::source_of(html);
    let rules = Rules::apply(&source, html);
    let has_linked_sheets =
        html.elements().any(|node| node.tag() == "link" && node.attribute("rel") == Some("stylesheet"));
    let mut styles: Vec<Style> = Vec::with_capacity(html.nodes().len());
    for node in html.nodes() {
        let outer = node.parent().map_or(Style { font_size: 16.0, ..Style::default() }, |parent| styles[parent.index]);
        if node.is_text() || outer.is_undrawn {
            styles.push(outer);
            continue;
        }
        let mut style = by_tag(node, outer);
        if has_linked_sheets && has_hiding_class(node) {
            style.display = Display::None;
        }
        apply(&mut style, outer, node, &rules.declarations_for(node));
        styles.push(style);
    }
    styles
}

/// A class such as `md:block` or `d-lg-flex` shows it again on a wide screen.
fn has_hiding_class(node: HtmlNode) -> bool {
    let shows = |class: &str| {
        (class.contains(':') || class.starts_with("d-"))
            && ["block", "flex", "grid", "inline", "table"].iter().any(|display| class.contains(display))
    };
    node.classes().any(|class| HIDING_CLASSES.contains(&class)) && !node.classes().any(shows)
}

#[rustfmt::skip]
fn by_tag(node: HtmlNode, outer: Style) -> Style {
    let tag = node.tag();
    let display = match tag {
        _ if node.has("hidden") => Display::None,
        "head" | "script" | "style" | "title" | "meta" | "link" | "base" | "template" | "noscript" | "datalist" | "area"
        | "param" | "rp" | "noframes" | "noembed" => Display::None,
        "input" if node.attribute("type") == Some("hidden") => Display::None,
        "dialog" if !node.has("open") => Display::None,
        "tr" => Display::Row,
        "td" | "th" => Display::Cell,
        "html" | "body" | "div" | "p" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "ul" | "ol" | "li" | "dl" | "dt" | "dd"
        | "main" | "nav" | "aside" | "header" | "footer" | "section" | "article" | "address" | "blockquote" | "pre" | "hr"
        | "figure" | "figcaption" | "form" | "fieldset" | "legend" | "details" | "summary" | "dialog" | "menu" | "center"
        | "hgroup" | "search" | "table" | "caption" | "thead" | "tbody" | "tfoot" | "colgroup" | "col" | "option"
        | "optgroup" => Display::Block,
        _ => Display::Inline,
    };
    let font_size = match tag {
        "h1" => outer.font_size * 2.0,
        "h2" => outer.font_size * 1.5,
        "h3" | "big" => outer.font_size * 1.17,
        "h5" | "small" | "sub" | "sup" => outer.font_size * 0.83,
        "h6" => outer.font_size * 0.67,
        "button" | "input" | "select" | "textarea" => 13.33,
        _ => outer.font_size,
    };
    let (is_struck, keeps_spaces) = (matches!(tag, "del" | "s" | "strike"), outer.keeps_spaces || tag == "pre");
    Style { display, font_size, is_struck, keeps_spaces, is_fixed: false, is_container: false, ..outer }
}

fn apply(style: &mut Style, outer: Style, node: HtmlNode, declarations: &[Declaration]) {
    let value_of = |name: &str| declarations.iter().rfind(|each| each.name == name).map_or("", |each| each.value);
    let length_of = |name: &str| pixels(value_of(name), outer.font_size);
    for &Declaration { name, value, .. } in declarations {
        match name {
            "display" => {
                style.is_container = value.ends_with("flex") || value.ends_with("grid");
                style.display = match value {
                    "none" => Display::None,
                    "table-row" => Display::Row,
                    "table-cell" => Display::Cell,
                    _ if value.starts_with("inline") || value == "contents" => Display::Inline,
                    _ => Display::Block,
                }
            }
            "visibility" => style.is_invisible = matches!(value, "hidden" | "collapse"),
            "text-decoration" | "text-decoration-line" => style.is_struck = value.contains("line-through"),
            "white-space" => style.keeps_spaces = value.starts_with("pre") || value == "break-spaces",
            "font-size" => style.font_size = pixels(value, outer.font_size).unwrap_or(style.font_size),
            "text-transform" if value == "uppercase" => style.case = Case::Upper,
            "text-transform" if value == "lowercase" => style.case = Case::Lower,
            "text-transform" => style.case = Case::Kept,
            _ => {}
        }
    }
    let position = value_of("position");
    let is_out_of_flow = matches!(position, "absolute" | "fixed") || matches!(value_of("float"), "left" | "right");
    if style.display == Display::Inline && (is_out_of_flow || outer.is_container) {
        style.display = Display::Block;
    }
    let is_tiny = |name| !value_of(name).ends_with('%') && length_of(name).is_some_and(|length| length <= 1.0);
    let is_cut = || value_of("overflow") == "hidden" || value_of("clip").starts_with("rect");
    let is_clipped = position == "absolute"
        && !matches!(node.tag(), "input" | "select")
        && (is_cut() && (is_tiny("width") || is_tiny("height")) || length_of("left").is_some_and(|left| left < -800.0));
    let is_folded =
        node.tag() != "summary" && node.parent().is_some_and(|parent| parent.tag() == "details" && !parent.has("open"));
    style.is_fixed = position == "fixed";
    style.is_undrawn = style.display == Display::None || is_folded;
    style.is_hidden = outer.is_hidden || style.is_undrawn || is_clipped;
}
