//! Parses HTML into a tree in document order, and gives it to the readers as the browser would.

use std::{
    borrow::Cow,
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
    sync::LazyLock,
};

use dom_query::{LocalName, Matcher, NodeData, NodeId};
use html5ever::tendril::{StrTendril, TendrilSink};
use regex::bytes::Regex;
use url::Url;

use super::style::{self, Display, Style};
use crate::{
    domain::{PageDigests, encoding::decode_from_site},
    reader::{
        document::{Attributes, Document, Flag, RawNode},
        file::declared_charset,
    },
};

static META_CHARSET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?i-u)<meta[^>]+charset\s*=\s*["']?([\w-]+)"#).expect("a fixed pattern"));

/// The same as in `assets/page/extras/document.js`.
#[rustfmt::skip]
fn is_kept_attribute(name: &str) -> bool {
    matches!(
        name,
        "id" | "class" | "role" | "alt" | "title" | "lang" | "rel" | "for" | "type" | "name" | "property" | "content"
            | "datetime" | "colspan" | "placeholder" | "itemprop" | "itemtype" | "itemscope" | "aria-label" | "aria-busy"
            | "aria-current" | "data-testid" | "data-test-id" | "data-test" | "data-qa"
    )
}

struct Entry {
    id: NodeId,
    parent: usize,
    /// The index after its last descendant.
    end: usize,
    depth: usize,
    /// Empty for a text node.
    tag: LocalName,
    is_text: bool,
    text: StrTendril,
    attributes: Vec<(LocalName, StrTendril)>,
}

pub struct Html {
    dom: dom_query::Document,
    entries: Vec<Entry>,
    styles: Vec<Style>,
    pub url: Url,
    base: Url,
    pub digests: PageDigests,
    /// Why only a browser can read it, as a clause.
    pub obstacle: Option<&'static str>,
}

/// An element or a text node.
#[derive(Clone, Copy)]
pub struct HtmlNode<'h> {
    html: &'h Html,
    /// Its place in document order.
    pub index: usize,
}

impl Html {
    pub fn parse(content_type: &str, bytes: &[u8], url: Url) -> Self {
        let in_meta =
            || str::from_utf8(META_CHARSET.captures(&bytes[..bytes.len().min(4096)])?.get(1)?.as_bytes()).ok();
        let text = decode_from_site(bytes, declared_charset(content_type.as_bytes()).or_else(in_meta)).text;
        // Unlike dom_query's own parsing, this takes <noscript> as a browser with scripts does.
        let dom = html5ever::parse_document(dom_query::Document::default(), Default::default()).one(&*text);
        let (entries, styles, digests, obstacle) = (entries_of(&dom), Vec::new(), PageDigests::default(), None);
        let mut html = Self { dom, entries, styles, base: url.clone(), url, digests, obstacle };
        let base = html.elements().find_map(|node| node.attribute("href").filter(|_| node.tag() == "base"));
        html.base = base.and_then(|href| html.url.join(href).ok()).unwrap_or_else(|| html.url.clone());
        (html.digests, html.obstacle) = (html.take_digests(), html.find_obstacle());
        html.styles = style::compute(&html);
        html
    }

    pub fn root(&self) -> HtmlNode<'_> {
        HtmlNode { html: self, index: 0 }
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = HtmlNode<'_>> {
        (0..self.entries.len()).map(|index| HtmlNode { html: self, index })
    }

    pub fn elements(&self) -> impl Iterator<Item = HtmlNode<'_>> {
        self.nodes().filter(|node| !node.is_text())
    }

    pub fn absolute(&self, address: &str) -> String {
        self.base.join(address).map_or_else(|_| address.into(), String::from)
    }

    fn find_obstacle(&self) -> Option<&'static str> {
        self.elements().find_map(|node| match node.tag() {
            "meta" if node.attribute("http-equiv")?.eq_ignore_ascii_case("refresh") => {
                node.attribute("content")?.contains([';', ',']).then_some("the page sends the browser on to another")
            }
            "template" => node.attribute("shadowrootmode").map(|_| "the page has shadow roots"),
            _ => None,
        })
    }

    fn take_digests(&self) -> PageDigests {
        let (mut scripts, mut markup, mut has_scripts) = (DefaultHasher::new(), DefaultHasher::new(), false);
        for node in self.elements() {
            let tag = node.tag();
            let starter = node.attribute("onload").or(node.attribute("onerror"));
            if starter.is_some() || matches!(tag, "script" | "iframe" | "frame" | "object" | "embed") {
                let is_data = tag == "script" && node.attribute("type").is_some_and(|kind| kind.contains("json"));
                has_scripts |= !is_data;
                (starter, node.attribute("src"), node.own_text()).hash(&mut scripts);
            }
            (tag, node.entry().depth).hash(&mut markup);
            for (name, value) in node.attributes() {
                if matches!(name, "class" | "style" | "hidden" | "disabled") || tag == "link" && name == "href" {
                    (name, value).hash(&mut markup);
                }
            }
            (tag == "style").then(|| node.own_text()).hash(&mut markup);
        }
        // They are stored as JSON numbers.
        PageDigests { scripts: has_scripts.then(|| scripts.finish() >> 16), markup: markup.finish() >> 16 }
    }

    /// `picked` are the indices of the elements that the script's locator matches.
    pub fn to_document(&self, picked: &HashSet<usize>) -> Document<'_> {
        let (mut nodes, mut skipped_until) = (Vec::with_capacity(self.entries.len()), 0);
        for node in self.nodes() {
            if node.index < skipped_until {
                continue;
            }
            let (style, depth, tag) = (node.style(), node.entry().depth, node.tag());
            let hidden = if style.is_hidden || node.is_text() && style.is_invisible { Flag::Hidden as u8 } else { 0 };
            let text_node = |depth, text| RawNode(depth, "".into(), Cow::Borrowed(text), hidden, 0.0, Vec::new());
            let is_skipped = match tag {
                "script" => !node.attribute("type").is_some_and(|kind| kind.to_lowercase().contains("ld+json")),
                "link" => !node.has("itemprop") && !matches!(node.attribute("rel"), Some("canonical" | "next")),
                _ => matches!(tag, "style" | "noscript" | "template" | "base"),
            };
            if is_skipped || matches!(tag, "svg" | "textarea" | "video" | "audio" | "canvas" | "iframe" | "object") {
                skipped_until = node.entry().end;
            }
            if node.is_text() {
                nodes.push(text_node(depth, node.data()));
            } else if !is_skipped {
                let flags = hidden | node.flags() | if picked.contains(&node.index) { Flag::Picked as u8 } else { 0 };
                nodes.push(RawNode(depth, tag.into(), "".into(), flags, style.font_size, node.kept_attributes()));
                nodes.extend(node.button_value().map(|value| text_node(depth + 1, value)));
            }
        }
        Document::new(self.url.clone(), nodes)
    }
}

fn entries_of(dom: &dom_query::Document) -> Vec<Entry> {
    let (mut entries, mut pending) = (Vec::<Entry>::new(), vec![(dom.html_root(), 0, 0)]);
    while let Some((node, parent, depth)) = pending.pop() {
        let parts = node.query(|inner| match &inner.data {
            NodeData::Text { contents } => Some((LocalName::default(), contents.clone(), Vec::new())),
            NodeData::Element(element) => {
                let attributes = element.attrs.iter().map(|each| (each.name.local.clone(), each.value.clone()));
                Some((element.name.local.clone(), StrTendril::new(), attributes.collect()))
            }
            _ => None,
        });
        let Some((tag, text, attributes)) = parts.flatten() else { continue };
        let index = entries.len();
        entries.push(Entry {
            id: node.id,
            parent,
            end: index + 1,
            depth,
            is_text: tag.is_empty(),
            tag,
            text,
            attributes,
        });
        pending.extend(node.children_it(true).map(|child| (child, index, depth + 1)));
    }
    for index in (1..entries.len()).rev() {
        let Entry { parent, end, .. } = entries[index];
        entries[parent].end = entries[parent].end.max(end);
    }
    entries
}

impl<'h> HtmlNode<'h> {
    #[inline(always)]
    fn entry(self) -> &'h Entry {
        &self.html.entries[self.index]
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    pub fn html(self) -> &'h Html {
        self.html
    }

    /// A text node has its parent's.
    pub fn style(self) -> Style {
        self.html.styles[self.index]
    }

    /// Empty for a text node.
    pub fn tag(self) -> &'h str {
        &self.entry().tag
    }

    pub fn is_text(self) -> bool {
        self.entry().is_text
    }

    /// A text node's text.
    pub fn data(self) -> &'h str {
        &self.entry().text
    }

    /// The text of an element that can hold nothing else, such as a script.
    pub fn own_text(self) -> &'h str {
        self.children().next().map_or("", Self::data)
    }

    pub fn attributes(self) -> impl Iterator<Item = (&'h str, &'h str)> {
        self.entry().attributes.iter().map(|(name, value)| (&**name, &**value))
    }

    pub fn attribute(self, wanted: &str) -> Option<&'h str> {
        for (name, value) in &self.entry().attributes {
            if **name == *wanted {
                return Some(value);
            }
        }
        None
    }

    pub fn has(self, name: &str) -> bool {
        self.attribute(name).is_some()
    }

    pub fn classes(self) -> impl Iterator<Item = &'h str> {
        self.attribute("class").unwrap_or_default().split_ascii_whitespace()
    }

    pub fn parent(self) -> Option<Self> {
        (self.index > 0).then(|| self.at(self.entry().parent))
    }

    pub fn with_ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| node.parent())
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.nodes_from(self.index + 1, self.entry().end)
    }

    pub fn following_siblings(self) -> impl Iterator<Item = Self> {
        self.nodes_from(self.entry().end, self.parent().map_or(0, |parent| parent.entry().end))
    }

    fn nodes_from(self, start: usize, end: usize) -> impl Iterator<Item = Self> {
        let within = move |index: usize| (index < end).then(|| self.at(index));
        std::iter::successors(within(start), move |node| within(node.entry().end))
    }

    pub fn previous_element(self) -> Option<Self> {
        let earlier = |node: &Self| {
            let parent = node.parent()?.index;
            self.at(node.index - 1).with_ancestors().take_while(|outer| outer.index != parent).last()
        };
        std::iter::successors(earlier(&self), earlier).find(|node| !node.is_text())
    }

    pub fn with_descendants(self) -> impl Iterator<Item = Self> {
        (self.index..self.entry().end).map(move |index| self.at(index))
    }

    pub fn contains(self, other: Self) -> bool {
        (self.index..self.entry().end).contains(&other.index)
    }

    pub fn matches(self, matcher: &Matcher) -> bool {
        !self.is_text() && self.html.dom.tree.get_unchecked(&self.entry().id).is_match(matcher)
    }

    pub fn inner_html(self) -> String {
        self.html.dom.tree.get_unchecked(&self.entry().id).inner_html().into()
    }

    /// The text on an `<input>` that is a button.
    pub fn button_value(self) -> Option<&'h str> {
        let is_button = self.tag() == "input" && matches!(self.attribute("type"), Some("submit" | "button"));
        is_button.then(|| self.attribute("value").unwrap_or_default())
    }

    fn is_selected_option(self) -> bool {
        let Some(select) = self.with_ancestors().take(3).find(|outer| outer.tag() == "select") else { return false };
        let options = || select.with_descendants().filter(|inner| inner.tag() == "option");
        let is_first =
            || options().find(|option| !option.has("disabled")).is_some_and(|first| first.index == self.index);
        self.has("selected") || is_first() && !select.has("multiple") && !options().any(|option| option.has("selected"))
    }

    fn flags(self) -> u8 {
        let (style, says) = (self.style(), |name| self.attribute(name) == Some("true"));
        let is_chosen = match self.tag() {
            "option" => self.is_selected_option(),
            "input" => self.has("checked"),
            _ => false,
        };
        let flags = [
            (Flag::Block, !style.is_hidden && style.display != Display::Inline),
            (Flag::Struck, !style.is_hidden && style.is_struck),
            (Flag::Floating, !style.is_hidden && style.is_fixed),
            (Flag::Chosen, is_chosen || says("aria-checked") || says("aria-selected") || says("aria-pressed")),
            (Flag::Disabled, self.has("disabled") || says("aria-disabled")),
        ];
        flags.into_iter().filter(|(_, holds)| *holds).map(|(flag, _)| flag as u8).sum()
    }

    fn kept_attributes(self) -> Attributes<'h> {
        let mut kept = Attributes::new();
        let mut keep = |name, value| kept.push((name, value));
        for (name, value) in self.attributes() {
            match name {
                "href" if matches!(self.tag(), "a" | "area" | "link") => keep(name, self.html.absolute(value).into()),
                _ if name == "href" || is_kept_attribute(name) => keep(name, value.into()),
                _ => {}
            }
        }
        match self.tag() {
            "option" => keep("value", self.attribute("value").unwrap_or(self.own_text().trim()).into()),
            "input" if matches!(self.attribute("type"), Some("radio" | "checkbox")) => {
                keep("value", self.attribute("value").unwrap_or("on").into())
            }
            "img" => {
                let source = ["data-src", "src"]
                    .iter()
                    .filter_map(|name| self.attribute(name))
                    .find(|source| !source.is_empty());
                let source = source.map(|source| self.html.absolute(source)).filter(|url| url.starts_with("http"));
                keep("src", source.unwrap_or_default().into());
                keep("width", self.attribute("width").unwrap_or_default().into())
            }
            _ => {}
        }
        kept
    }
}
