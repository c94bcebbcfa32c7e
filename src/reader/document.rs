//! A page as a tree in document order, with its visible text in one string.

use std::{borrow::Cow, cell::OnceCell, collections::BTreeMap, ops::Range};

use serde::{Deserialize, Deserializer, Serialize};
use url::Url;

/// What is known of a node's style and state. `assets/page/extras/document.js` sets the same bits.
#[derive(Clone, Copy)]
pub enum Flag {
    Hidden = 1,
    Block = 2,
    Struck = 4,
    Floating = 8,
    /// The script's locator matches it.
    Picked = 16,
    /// It is checked, selected or pressed.
    Chosen = 32,
    Disabled = 64,
}

/// One frame of a page, as the browser gives it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub url: String,
    /// A JSON list of nodes.
    pub nodes: String,
    /// The frames in it that may be read, by the number in their element's `frame` attribute.
    pub frames: Vec<(u64, Snapshot)>,
}

/// Its depth, tag, text, flags, font size and attributes. A text node has no tag.
#[derive(Deserialize)]
pub struct RawNode<'s>(
    pub usize,
    #[serde(borrow)] pub Cow<'s, str>,
    #[serde(borrow)] pub Cow<'s, str>,
    pub u8,
    pub f32,
    #[serde(borrow, deserialize_with = "from_map")] pub Attributes<'s>,
);

/// Names and values. An element has few, so a list is faster to build and to search than a map.
pub type Attributes<'s> = Vec<(&'s str, Cow<'s, str>)>;

fn from_map<'s, D: Deserializer<'s>>(map: D) -> Result<Attributes<'s>, D::Error> {
    BTreeMap::deserialize(map).map(Vec::from_iter)
}

fn value_of<'a>(attributes: &'a Attributes, wanted: &str) -> Option<&'a str> {
    for (name, value) in attributes {
        if *name == wanted {
            return Some(value);
        }
    }
    None
}

struct NodeData<'s> {
    parent: usize,
    /// The index after its last descendant.
    end: usize,
    tag: Cow<'s, str>,
    /// A text node's text, shown or not.
    source: Cow<'s, str>,
    flags: u8,
    font_size: f32,
    attributes: Attributes<'s>,
    span: Range<usize>,
    /// The bytes of link text that come before it.
    linked_before: usize,
    marks: OnceCell<String>,
}

pub struct Document<'s> {
    pub url: Url,
    nodes: Vec<NodeData<'s>>,
    /// A line for each block, with a tab between table cells.
    text: String,
    linked: usize,
    /// The indices of the `<meta>` elements.
    metas: Vec<usize>,
}

impl Snapshot {
    /// Its nodes, with those of each frame under that frame's element.
    fn flatten<'s>(&'s self, depth: usize, into: &mut Vec<RawNode<'s>>) -> serde_json::Result<()> {
        for mut node in serde_json::from_str::<Vec<RawNode>>(&self.nodes)? {
            node.0 += depth;
            let number = value_of(&node.5, "frame").and_then(|number| number.parse().ok());
            let (inner, depth) = (self.frames.iter().find(|(own, _)| Some(*own) == number), node.0 + 1);
            into.push(node);
            if let Some((_, inner)) = inner {
                inner.flatten(depth, into)?;
            }
        }
        Ok(())
    }

    pub fn parse(&self, url: Url) -> serde_json::Result<Document<'_>> {
        let mut nodes = Vec::new();
        self.flatten(0, &mut nodes)?;
        Ok(Document::new(url, nodes))
    }
}

impl<'s> Document<'s> {
    pub fn new(url: Url, mut raw: Vec<RawNode<'s>>) -> Self {
        if raw.is_empty() {
            raw.push(RawNode(0, "html".into(), "".into(), 0, 0.0, Vec::new()));
        }
        let metas = (0..raw.len()).filter(|&index| raw[index].1 == "meta").collect();
        let mut document = Self { url, nodes: Vec::with_capacity(raw.len()), text: String::new(), linked: 0, metas };
        // Each open element, and whether it is in a link.
        let mut open: Vec<(usize, bool)> = Vec::new();
        for RawNode(depth, tag, source, mut flags, mut font_size, attributes) in raw {
            while open.len() > depth.max(1)
                && let Some((closed, _)) = open.pop()
            {
                document.close(closed);
            }
            let (parent, is_in_link) = open.last().copied().unwrap_or_default();
            if let Some(outer) = document.nodes.get(parent) {
                flags |= outer.flags & (Flag::Struck as u8 | Flag::Hidden as u8);
                font_size = if font_size > 0.0 { font_size } else { outer.font_size };
            }
            let (index, is_link) = (document.nodes.len(), tag == "a" && value_of(&attributes, "href").is_some());
            let (start, linked_before) = (document.text.len(), document.linked);
            let (span, marks) = (start..start, OnceCell::new());
            let end = index + 1;
            document.nodes.push(NodeData {
                parent,
                end,
                tag,
                source,
                flags,
                font_size,
                attributes,
                span,
                linked_before,
                marks,
            });
            document.separate(index);
            if document.nodes[index].tag.is_empty() {
                document.append_text(index, is_in_link);
            } else {
                open.push((index, is_in_link || is_link));
            }
        }
        while let Some((closed, _)) = open.pop() {
            document.close(closed);
        }
        document
    }

    fn close(&mut self, index: usize) {
        (self.nodes[index].end, self.nodes[index].span.end) = (self.nodes.len(), self.text.len());
        self.separate(index);
    }

    fn separate(&mut self, index: usize) {
        let node = Node { document: self, index };
        let separator = match node.tag() {
            _ if node.has(Flag::Hidden) => return,
            "td" | "th" => '\t',
            "br" | "option" => '\n',
            _ if node.has(Flag::Block) => '\n',
            "button" | "input" | "select" | "label" | "img" => ' ',
            _ => return,
        };
        // The stronger of two separators stays. Both take one byte, so no span moves.
        match self.text.chars().next_back() {
            None | Some('\n') => {}
            Some('\t') if separator != '\n' => {}
            Some(' ' | '\t') => self.text.replace_range(self.text.len() - 1.., separator.encode_utf8(&mut [0])),
            Some(_) => self.text.push(separator),
        }
    }

    fn append_text(&mut self, index: usize, is_in_link: bool) {
        let node = &self.nodes[index];
        if node.flags & Flag::Hidden as u8 != 0 {
            return;
        }
        let keeps_lines = self.nodes[node.parent].tag == "pre";
        // Most text needs no cleaning, and is copied whole.
        let (whole, rest) = node.source.split_at(clean_prefix(&node.source));
        self.text.push_str(whole);
        for c in rest.chars().filter(|c| !matches!(c, '\u{200b}' | '\u{ad}' | '\u{feff}' | '\u{200e}' | '\u{200f}')) {
            if !c.is_whitespace() {
                self.text.push(c);
            } else if keeps_lines && c == '\n' {
                self.text.push('\n');
            } else if self.text.ends_with(|last: char| !last.is_whitespace()) {
                self.text.push(' ');
            }
        }
        self.nodes[index].span.end = self.text.len();
        self.linked += if is_in_link { self.nodes[index].span.len() } else { 0 };
    }

    pub fn root(&self) -> Node<'_> {
        Node { document: self, index: 0 }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn title(&self) -> String {
        self.root().descendants().find(|node| node.tag() == "title").map(Node::source_text).unwrap_or_default()
    }

    /// The content of the first `<meta>` with this property or name.
    pub fn meta(&self, name: &str) -> Option<&str> {
        let is_named = |node: &Node| [node.attribute("property"), node.attribute("name")].contains(&Some(name));
        self.metas.iter().map(|&index| Node { document: self, index }).find(is_named)?.attribute("content")
    }

    /// The outermost elements that the script's locator matches.
    pub fn picked(&self) -> Vec<Node<'_>> {
        let mut picked: Vec<Node> = Vec::new();
        for node in self.root().with_descendants().filter(|node| node.has(Flag::Picked)) {
            if picked.last().is_none_or(|last| !last.contains(node)) {
                picked.push(node);
            }
        }
        picked
    }
}

/// The length of the ASCII at the start of a text that has only single spaces, between words.
fn clean_prefix(text: &str) -> usize {
    let (mut length, mut last) = (0, b' ');
    for &byte in text.as_bytes() {
        if !matches!(byte, b' '..=b'~') || byte == b' ' && last == b' ' {
            break;
        }
        (length, last) = (length + 1, byte);
    }
    length
}

#[derive(Clone, Copy)]
pub struct Node<'d> {
    document: &'d Document<'d>,
    /// Its place in document order.
    pub index: usize,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

// errand is optimised for size, which inlines nothing unasked, and these accessors run many times for each node.
impl<'d> Node<'d> {
    #[inline(always)]
    fn data(self) -> &'d NodeData<'d> {
        &self.document.nodes[self.index]
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    pub fn document(self) -> &'d Document<'d> {
        self.document
    }

    /// Empty for a text node.
    #[inline(always)]
    pub fn tag(self) -> &'d str {
        &self.data().tag
    }

    pub fn is_text(self) -> bool {
        self.tag().is_empty()
    }

    pub fn is_one_of(self, tags: &[&str]) -> bool {
        tags.contains(&self.tag())
    }

    #[inline(always)]
    pub fn has(self, flag: Flag) -> bool {
        self.data().flags & flag as u8 != 0
    }

    pub fn is_shown(self) -> bool {
        !self.has(Flag::Hidden)
    }

    pub fn font_size(self) -> f32 {
        self.data().font_size
    }

    pub fn attribute(self, name: &str) -> Option<&'d str> {
        value_of(&self.data().attributes, name)
    }

    pub fn attributes(self) -> &'d Attributes<'d> {
        &self.data().attributes
    }

    pub fn role(self) -> &'d str {
        self.attribute("role").unwrap_or_default()
    }

    pub fn classes(self) -> impl Iterator<Item = &'d str> {
        self.attribute("class").unwrap_or_default().split_whitespace()
    }

    /// From 1 to 6.
    pub fn heading_level(self) -> Option<u8> {
        match self.tag().as_bytes() {
            [b'h', level @ b'1'..=b'6'] => Some(level - b'0'),
            _ => (self.role() == "heading").then_some(2),
        }
    }

    /// Where it leads, if it is a link to a page.
    pub fn link(self) -> Option<&'d str> {
        self.attribute("href").filter(|href| self.tag() == "a" && href.starts_with("http"))
    }

    pub fn parent(self) -> Option<Self> {
        (self.index > 0).then(|| self.at(self.data().parent))
    }

    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        self.with_ancestors().skip(1)
    }

    pub fn with_ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| node.parent())
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.nodes_from(self.index + 1, self.data().end)
    }

    pub fn following_siblings(self) -> impl Iterator<Item = Self> {
        self.nodes_from(self.data().end, self.parent().map_or(0, |parent| parent.data().end))
    }

    fn nodes_from(self, start: usize, end: usize) -> impl Iterator<Item = Self> {
        let within = move |index: usize| (index < end).then(|| self.at(index));
        std::iter::successors(within(start), move |node| within(node.data().end))
    }

    pub fn descendants(self) -> impl DoubleEndedIterator<Item = Self> {
        (self.index + 1..self.data().end).map(move |index| self.at(index))
    }

    pub fn with_descendants(self) -> impl DoubleEndedIterator<Item = Self> {
        self.indices().map(move |index| self.at(index))
    }

    pub fn indices(self) -> Range<usize> {
        self.index..self.data().end
    }

    pub fn contains(self, other: Self) -> bool {
        self.indices().contains(&other.index)
    }

    pub fn common_ancestor(self, other: Self) -> Self {
        self.with_ancestors().find(|ancestor| ancestor.contains(other)).unwrap_or(self.at(0))
    }

    /// Its place in the document's text.
    pub fn span(self) -> Range<usize> {
        self.data().span.clone()
    }

    /// The text that it shows.
    pub fn text(self) -> &'d str {
        self.document.text[self.span()].trim()
    }

    /// How many bytes of its text are in links.
    pub fn linked_len(self) -> usize {
        let after = self.document.nodes.get(self.data().end).map_or(self.document.linked, |next| next.linked_before);
        after - self.data().linked_before
    }

    /// Its text whether shown or not, on one line.
    pub fn source_text(self) -> String {
        let text: String = self.with_descendants().map(|node| &*node.data().source).collect();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Its text, or else what stands for that.
    pub fn label(self) -> &'d str {
        let described = || {
            let names = self
                .with_descendants()
                .take(20)
                .flat_map(|node| ["aria-label", "alt", "title"].map(|name| node.attribute(name)));
            names.flatten().map(str::trim).find(|name| !name.is_empty()).unwrap_or_default()
        };
        if self.text().is_empty() { described() } else { self.text() }
    }

    /// The words of its id, classes and test ids, in lower case, each between spaces.
    pub fn marks(self) -> &'d str {
        if self.data().attributes.is_empty() {
            return " ";
        }
        self.data().marks.get_or_init(|| {
            let mut marks = String::from(" ");
            for name in ["id", "class", "itemprop", "data-testid", "data-test-id", "data-test", "data-qa"] {
                let Some(value) = self.attribute(name) else { continue };
                for part in value.split(|c: char| !c.is_alphanumeric()) {
                    let part = part.trim_end_matches(char::is_numeric);
                    // A generated name such as `x7ad4db` holds no words.
                    if part.is_empty() || part.contains(char::is_numeric) {
                        continue;
                    } else if part.bytes().all(|byte| byte.is_ascii_lowercase()) {
                        marks.extend([part, " "]);
                        continue;
                    }
                    let mut is_after_lower = false;
                    for c in part.chars() {
                        marks.extend((c.is_uppercase() && is_after_lower).then_some(' '));
                        marks.extend(c.to_lowercase());
                        is_after_lower = c.is_lowercase();
                    }
                    marks.push(' ');
                }
            }
            marks
        })
    }

    /// Whether its marks hold one of the `parts`. A space in a part stands for the edge of a word.
    pub fn is_marked(self, parts: &[&str]) -> bool {
        let marks = self.marks();
        marks.len() > 1 && parts.iter().any(|part| part.len() <= marks.len() && marks.contains(part))
    }

    /// A CSS selector that matches it alone.
    pub fn selector(self) -> String {
        let is_plain = |name: &&str| {
            name.starts_with(char::is_alphabetic)
                && name.chars().all(|c| c.is_ascii_alphabetic() || matches!(c, '-' | '_'))
        };
        let mut steps = Vec::new();
        for node in self.with_ancestors().filter(|node| !node.is_text()) {
            let is_unique =
                |id: &&str| self.at(0).descendants().filter(|other| other.attribute("id") == Some(id)).count() == 1;
            if let Some(id) = node.attribute("id").filter(is_plain).filter(is_unique) {
                steps.push(format!("#{id}"));
                break;
            }
            let class = node.classes().find(is_plain);
            let twins: Vec<Self> =
                node.parent().into_iter().flat_map(Self::children).filter(|other| other.tag() == node.tag()).collect();
            let is_alone =
                twins.iter().filter(|twin| class.is_none_or(|class| twin.classes().any(|own| own == class))).count()
                    <= 1;
            steps.push(match class {
                Some(class) if is_alone => format!("{}.{class}", node.tag()),
                _ if is_alone => node.tag().into(),
                _ => format!(
                    "{}:nth-of-type({})",
                    node.tag(),
                    twins.iter().take_while(|twin| **twin != node).count() + 1
                ),
            });
            if node.tag() == "body" {
                break;
            }
        }
        steps.reverse();
        steps.join(" > ")
    }
}
