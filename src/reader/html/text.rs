//! An element's text, in the three ways that scripts see it.

use super::{
    style::{Case, Display},
    tree::HtmlNode,
};

/// As `squeeze` in `assets/page/dom.js`.
pub fn squeeze(text: &str) -> String {
    text.replace(['\u{200b}', '\u{ad}'], "").split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn text_content(node: HtmlNode) -> String {
    node.with_descendants().map(HtmlNode::data).collect()
}

pub fn is_textless(node: HtmlNode) -> bool {
    matches!(node.tag(), "script" | "noscript" | "style") || node.with_ancestors().any(|outer| outer.tag() == "head")
}

/// The text that a locator matches: without scripts, and with the words on buttons.
pub fn matched_text(node: HtmlNode) -> String {
    let is_code = |inner: HtmlNode| matches!(inner.tag(), "script" | "noscript" | "style" | "title");
    let is_counted = |inner: &HtmlNode| !inner.parent().is_some_and(is_code);
    node.with_descendants().filter(is_counted).map(|inner| inner.button_value().unwrap_or(inner.data())).collect()
}

/// By the rules of HTML for `innerText`.
pub fn inner_text(node: HtmlNode) -> String {
    if node.style().is_undrawn {
        return text_content(node);
    }
    let mut writer = Writer::default();
    for child in node.children() {
        writer.write(child);
    }
    writer.text
}

#[derive(Default)]
struct Writer {
    text: String,
    /// What is to come before any further text.
    line_breaks: usize,
    has_space: bool,
}

impl Writer {
    fn write(&mut self, node: HtmlNode) {
        let style = node.style();
        match node.tag() {
            _ if style.is_undrawn => {}
            "" if style.is_invisible => {}
            "" => self.write_text(node),
            "br" => self.separate('\n'),
            "textarea" | "iframe" | "video" | "audio" | "canvas" | "svg" => {}
            tag => {
                let is_block = matches!(style.display, Display::Block | Display::Row);
                let line_breaks = if tag == "p" { 2 } else { usize::from(is_block) };
                self.line_breaks = self.line_breaks.max(line_breaks);
                for child in node.children() {
                    self.write(child);
                }
                self.line_breaks = self.line_breaks.max(line_breaks);
                let is_cell = |next: HtmlNode| !next.is_text() && next.style().display == Display::Cell;
                if is_cell(node) && node.following_siblings().any(is_cell) {
                    self.separate('\t');
                }
            }
        }
    }

    fn write_text(&mut self, node: HtmlNode) {
        let style = node.style();
        let text = match style.case {
            Case::Kept => node.data().into(),
            Case::Upper => node.data().to_uppercase(),
            Case::Lower => node.data().to_lowercase(),
        };
        for c in text.chars() {
            if c.is_ascii_whitespace() && !style.keeps_spaces {
                self.has_space = true;
            } else {
                self.push(c);
            }
        }
    }

    fn separate(&mut self, separator: char) {
        self.has_space = false;
        self.push(separator);
    }

    fn push(&mut self, c: char) {
        let (line_breaks, has_space) = (std::mem::take(&mut self.line_breaks), std::mem::take(&mut self.has_space));
        match self.text.chars().next_back() {
            Some(_) if line_breaks > 0 => self.text.extend(std::iter::repeat_n('\n', line_breaks)),
            Some(last) if has_space && last != '\n' && last != '\t' => self.text.push(' '),
            _ => {}
        }
        self.text.push(c);
    }
}
