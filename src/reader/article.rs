//! Reads a page's article alone, as Markdown.

use dom_smoothie::{Config, Readability, TextMode};

use super::{
    document::Node,
    missing,
    regions::{Page, Region},
};
use crate::domain::Fault;

const VOID_TAGS: &[&str] =
    &["br", "hr", "img", "input", "meta", "link", "source", "wbr", "col", "area", "embed", "track"];

pub fn read(page: &Page) -> Result<String, Fault> {
    let config = Config { text_mode: TextMode::Markdown, ..Config::default() };
    let article = Readability::new(html_of(page), Some(page.document.url.as_str()), Some(config))
        .and_then(|mut reader| reader.parse());
    Ok(article
        .map_err(|_| missing("The page has no article. Leave out the option to read all of it."))?
        .text_content
        .trim()
        .into())
}

/// What is shown, without what is known to be no part of an article.
fn html_of(page: &Page) -> String {
    let escape = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
    let is_kept = |node: &Node| {
        let is_aside = matches!(page.region(*node), Region::Teaser | Region::Advert)
            || node
                .with_ancestors()
                .take(6)
                .any(|outer| outer.tag() == "figcaption" || outer.is_marked(&["caption"]) && outer.span().len() < 600);
        node.is_shown() && !is_aside
    };
    let mut html = format!("<title>{}</title>", escape(&page.title));
    let mut open: Vec<Node> = Vec::new();
    for node in page.document.root().descendants().filter(is_kept) {
        while let Some(closed) = open.pop_if(|outer| !outer.contains(node)) {
            html.extend(["</", closed.tag(), ">"]);
        }
        if node.is_text() {
            let all = page.document.text();
            html.extend(all[..node.span().start].ends_with(char::is_whitespace).then_some(' '));
            html.push_str(&escape(&all[node.span()]));
        } else if !node.is_one_of(&["iframe", "html", "body"]) {
            html.extend(["<", node.tag()]);
            html.extend(node.attributes().iter().map(|(name, value)| format!(" {name}=\"{}\"", escape(value))));
            html.push('>');
            open.extend((!node.is_one_of(VOID_TAGS)).then_some(node));
        }
    }
    html
}
