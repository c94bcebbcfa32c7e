//! Divides a page into its own content, the site's margins, and teasers for other pages.

use super::document::{Document, Flag, Node};
use crate::domain::{
    lexicon::Term,
    text::{share_in_common, words},
};

#[rustfmt::skip]
const MARGIN_MARKS: &[&str] = &[
    " nav ", "navbar", "navigation", " menu ", "megamenu", "submenu", "sidebar", "footer", "breadcrumb", "masthead",
    " site header ", "topbar", " cookie", " consent ", " modal ", " popup ", "minicart", " mini cart ", " drawer ",
    "newsletter", "pagination", " pager ", " facet", " filters ",
];
#[rustfmt::skip]
const TEASER_MARKS: &[&str] = &[
    "related", "recommend", "similar", "upsell", " up sell", "crosssell", " cross sell", " also ", " recently ",
    "trending", " popular ", " most read ", "outbrain", "taboola",
];
const ADVERT_MARKS: &[&str] =
    &[" ad ", " ads ", " advert ", " adverts ", "advertisement", "adsbygoogle", " sponsored ", " adslot "];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Content,
    /// The header, the footer, menus, sidebars and dialogs.
    Margin,
    Teaser,
    Advert,
}

pub struct Page<'d> {
    pub document: &'d Document<'d>,
    pub title: String,
    /// The heading that names the page.
    pub heading: Option<Node<'d>>,
    /// The element that the page calls its main part, if there is just one.
    pub main: Option<Node<'d>>,
    regions: Vec<Region>,
}

impl<'d> Page<'d> {
    pub fn new(document: &'d Document) -> Self {
        let title = document.title();
        let is_main = |node: &Node| (node.tag() == "main" || node.role() == "main") && !node.text().is_empty();
        let mains: Vec<Node> = document.root().descendants().filter(is_main).collect();
        let main = mains.first().copied().filter(|first| mains.iter().all(|other| first.contains(*other)));
        let heading = main_heading(document, &title);
        let mut page = Self { document, title, heading, main, regions: vec![Region::Content; document.len()] };
        for node in document.root().descendants().filter(|node| node.is_shown() && !node.is_text()) {
            if page.region(node) != Region::Content || page.is_around_content(node) {
                continue;
            }
            if let Some(region) = page.own_region(node) {
                page.regions[node.indices()].fill(region);
            } else if is_teaser_heading(node) {
                page.mark_teasers_under(node);
            }
        }
        page
    }

    pub fn region(&self, node: Node) -> Region {
        self.regions[node.index]
    }

    pub fn heading_text(&self) -> &'d str {
        self.heading.map_or("", Node::text)
    }

    /// The elements and text nodes that are shown as its own content.
    pub fn content(&self) -> impl Iterator<Item = Node<'d>> {
        self.document.root().descendants().filter(|node| node.is_shown() && self.region(*node) == Region::Content)
    }

    fn is_around_content(&self, node: Node) -> bool {
        node.is_one_of(&["html", "body"]) || self.heading.into_iter().chain(self.main).any(|inner| node.contains(inner))
    }

    fn own_region(&self, node: Node) -> Option<Region> {
        let is_of_part = || node.ancestors().any(|outer| outer.is_one_of(&["article", "section", "main", "li"]));
        let is_landmark = match node.tag() {
            "nav" | "aside" | "dialog" => true,
            "header" | "footer" => !is_of_part(),
            _ => ["navigation", "banner", "contentinfo", "complementary", "dialog", "menu", "search"]
                .contains(&node.role()),
        };
        // A wrapper's class, such as `has-sidebar`, can name what is only beside the content.
        let is_minor = node.span().len() * 10 < self.document.text().len() * 7;
        let is_in_main = self.main.is_some_and(|main| main.contains(node));
        let is_margin = is_minor
            && (node.has(Flag::Floating)
                || node.is_marked(MARGIN_MARKS) && !(is_in_main && node.is_marked(&["footer", " menu "])));
        if is_minor
            && node.span().len() < 600
            && (node.is_marked(ADVERT_MARKS) && !has_twin(node) || is_labelled_advert(node))
        {
            Some(Region::Advert)
        } else if is_minor && node.is_marked(TEASER_MARKS) {
            Some(Region::Teaser)
        } else {
            (is_landmark || is_margin).then_some(Region::Margin)
        }
    }

    /// Marks what follows a heading such as "You may also like", up to the next heading of its rank.
    fn mark_teasers_under(&mut self, heading: Node) {
        let is_wrapper =
            |outer: &Node| outer.text().len() < heading.text().len() + 30 && !self.is_around_content(*outer);
        let head = heading.with_ancestors().take_while(is_wrapper).last().unwrap_or(heading);
        let rank = heading.heading_level().unwrap_or(6);
        let ends =
            |node: &Node| self.is_around_content(*node) || node.heading_level().is_some_and(|level| level <= rank);
        let parts: Vec<Node> =
            head.following_siblings().take_while(|node| !ends(node)).filter(|node| !node.text().is_empty()).collect();
        // Under "Recommended dose" there is prose, and it is the page's own.
        for part in parts.into_iter().take_while(|part| {
            part.descendants().chain([*part]).any(|node| node.link().is_some())
                && part.linked_len() * 8 > part.span().len()
        }) {
            self.regions[part.indices()].fill(Region::Teaser);
            self.regions[head.indices()].fill(Region::Teaser);
        }
    }
}

/// On a site of classified advertisements, each row is marked as one.
fn has_twin(node: Node) -> bool {
    let is_twin = |other: &Node| other.attribute("class") == node.attribute("class") && !other.text().is_empty();
    node.attribute("class").is_some()
        && node.parent().is_some_and(|parent| parent.children().take(12).filter(is_twin).count() > 1)
}

/// A block with a link, which begins with a word such as "Sponsored".
fn is_labelled_advert(node: Node) -> bool {
    let label = node.text().split([':', '\n', '·', '|']).next().unwrap_or_default();
    let is_one_block = node.has(Flag::Block) && node.text().lines().count() <= 4;
    is_one_block
        && label.len() < 30
        && (node.linked_len() > 0 || label == node.text())
        && Term::Advert.is_all_of(label)
        && node.descendants().filter(|inner| inner.link().is_some()).count() <= 2
}

fn is_teaser_heading(node: Node) -> bool {
    let is_heading =
        node.heading_level().is_some() || node.has(Flag::Block) && node.is_marked(&["title", "heading", "headline"]);
    is_heading && node.text().len() < 80 && node.linked_len() == 0 && Term::Related.is_in(node.text())
}

/// A site's name may be an `h1` too, and a product's may be no heading at all, so the title helps to choose.
fn main_heading<'d>(document: &'d Document, title: &str) -> Option<Node<'d>> {
    let titles = [title, document.meta("og:title").unwrap_or_default()];
    let is_short = |node: &Node| !node.is_text() && (1..400).contains(&node.text().len());
    let is_in_title = |text: &str| {
        text.len() >= 10 && titles.iter().any(|title| title.contains(text) && text.len() * 3 >= title.len())
    };
    let may_name = |node: &Node| {
        node.heading_level().is_some()
            || node.is_marked(&["title", " name ", "productname"])
            || node.linked_len() == 0 && is_in_title(node.text())
    };
    let candidates: Vec<Node> = document.root().descendants().filter(is_short).filter(may_name).take(500).collect();
    let top_headings = candidates.iter().filter(|node| node.tag() == "h1").count();
    let title_words = titles.map(words);
    let score = |node: Node| {
        let own_words = words(node.text());
        let fit = title_words.iter().map(|title| share_in_common(&own_words, title)).fold(0.0, f64::max);
        let signs = [
            (true, fit.max(if is_in_title(node.text()) { 0.6 } else { 0.0 })),
            (node.tag() == "h1", if top_headings > 4 { 0.4 } else { 0.7 }),
            (node.heading_level().is_some(), 0.1),
            (node.ancestors().any(|outer| outer.is_one_of(&["nav", "aside", "footer", "dialog", "li"])), -0.4),
            (
                node.with_ancestors().take(3).any(|outer| outer.is_marked(&["logo", " site title ", " site name "])),
                -0.6,
            ),
            (node.linked_len() > 0, -0.25),
        ];
        super::total(&signs)
    };
    let scored = candidates.into_iter().map(|node| (node, score(node))).filter(|(_, score)| *score >= 0.45);
    scored.rev().max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(node, _)| node)
}
