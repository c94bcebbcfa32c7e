//! Reads all that a person sees of a page's own content, a line for each block.

use std::collections::HashSet;

use super::{
    document::{Flag, Node},
    missing,
    regions::{Page, Region},
};
use crate::domain::{
    Fault, price,
    text::{count, one_line, shorten, words},
    volatile::is_token,
};

/// In bytes. A page with this much prose in one place is about that prose.
const MUCH_PROSE: usize = 700;
/// A line under this length means something only with its heading, as "Sold out" does.
const SHORT_LINE: usize = 30;
/// In pixels. A narrower picture is an icon or a tracker.
const SMALLEST_PICTURE: f64 = 48.0;

pub struct Lines {
    pub lines: Vec<String>,
    /// What was left out, each as a phrase.
    pub left_out: Vec<String>,
}

pub fn read(page: &Page, section: Option<&str>) -> Result<Lines, Fault> {
    let picked = page.document.picked();
    let is_whole = picked.is_empty() && section.is_none();
    let scopes = match section {
        Some(name) => section_of(page, name)?,
        None if picked.is_empty() => vec![page.document.root()],
        None => picked,
    };
    let mut is_skipped = vec![false; page.document.len()];
    let mut left_out = Vec::new();
    for node in page.document.root().descendants().filter(|node| page.region(*node) == Region::Advert) {
        is_skipped[node.index] = !scopes.iter().take(50).any(|scope| page.region(*scope) == Region::Advert);
    }
    if is_whole {
        left_out = skip_surroundings(page, &mut is_skipped);
    }
    let mut writer = Writer::default();
    for scope in scopes {
        writer.write(scope, &is_skipped);
    }
    Ok(Lines { lines: writer.lines, left_out })
}

/// The heading with this name, and what follows it up to the next heading of its rank.
pub fn section_of<'d>(page: &Page<'d>, name: &str) -> Result<Vec<Node<'d>>, Fault> {
    let wanted = words(name);
    let is_heading =
        |node: &Node| node.heading_level().is_some() || node.is_one_of(&["summary", "legend", "caption", "dt"]);
    let headings: Vec<Node> =
        page.document.root().descendants().filter(is_heading).filter(|node| !node.text().is_empty()).collect();
    let named =
        headings.iter().filter(|heading| wanted.is_subset(&words(heading.text())) || heading.text().contains(name));
    let Some(&heading) = named.min_by_key(|heading| (page.region(**heading) != Region::Content, heading.text().len()))
    else {
        let names: Vec<String> =
            headings.iter().take(8).map(|heading| format!("\"{}\"", shorten(&one_line(heading.text()), 40))).collect();
        let others =
            if names.is_empty() { "It has no headings".into() } else { format!("It has {}", names.join(", ")) };
        return Err(missing(format!("The page has no section \"{name}\". {others}.")));
    };
    let rank = heading.heading_level().unwrap_or(6);
    let ends = |node: Node| {
        node.with_descendants().any(|inner| {
            inner.is_shown()
                && (inner.heading_level().is_some_and(|level| level <= rank) || inner.tag() == heading.tag())
        })
    };
    // A heading may be wrapped with a link such as "edit".
    let has_body = |node: &Node| {
        node.following_siblings()
            .take_while(|next| !ends(*next))
            .any(|next| next.has(Flag::Block) && !next.label().is_empty() || next.text().len() > 20)
    };
    let is_wrapper = |outer: &Node| outer.text().len() < heading.text().len() + 30 && outer.tag() != "body";
    let head = heading.with_ancestors().take_while(is_wrapper).find(has_body).unwrap_or(heading);
    let body = head
        .following_siblings()
        .take_while(|next| !ends(*next))
        .filter(|next| page.region(*next) == page.region(heading));
    Ok([heading].into_iter().chain(body).collect())
}

/// Leaves out menus and teasers. Around a long text, it leaves out the margins whole.
fn skip_surroundings(page: &Page, is_skipped: &mut [bool]) -> Vec<String> {
    let (root, prose) = (page.document.root(), prose_of(page));
    let article = core_of(root, &prose).filter(|core| prose[core.index] >= MUCH_PROSE);
    let column = article.map(|article| page.heading.map_or(article, |heading| heading.common_ancestor(article)));
    let mut teasers = Vec::new();
    let mut until = 0;
    for node in root.descendants().filter(|node| node.is_shown() && !node.is_text()) {
        if node.index < until || is_notice(node) {
            until = until.max(node.indices().end);
            continue;
        }
        let is_outside = |part: Option<Node>| part.is_some_and(|part| !part.contains(node) && !node.contains(part));
        let holds_heading = page.heading.is_some_and(|heading| node.contains(heading));
        let is_links = node.has(Flag::Block) && node.linked_len() * 2 >= node.text().len() && node.linked_len() > 0;
        // Amid a very long text, a few cards or headlines are teasers too.
        let is_apart = is_outside(article) || prose[0] > 4 * MUCH_PROSE && node.span().len() * 5 < prose[0];
        let is_teaser = match page.region(node) {
            Region::Teaser => true,
            Region::Content => {
                article.is_some()
                    && !holds_heading
                    && is_cards(node)
                    && (is_apart || is_outside(page.main))
                    && node.span().len() < 4 * prose[0].max(2 * MUCH_PROSE)
            }
            _ => false,
        };
        let is_margin = page.region(node) == Region::Margin || is_outside(page.main) && !holds_heading;
        let is_menu = node.tag() == "nav"
            || is_links && (is_margin || is_apart && is_link_list(node, is_outside(column) && page.main.is_none()));
        if is_teaser
            || is_menu && !holds_heading
            || is_margin && (article.is_some() || node.has(Flag::Floating) || is_cards(node))
        {
            is_skipped[node.indices()].fill(true);
            until = node.indices().end;
            teasers.extend((is_teaser && !node.text().is_empty()).then_some(node));
        }
    }
    let first = teasers.first().map(|node| shorten(node.text().lines().next().unwrap_or_default(), 40));
    Vec::from_iter(first.map(|first| format!("{} of teasers, from \"{first}\" on", count(teasers.len(), "block"))))
}

/// Headlines of other pages, or a menu if it stands beside the content. Links to files are the page's own.
fn is_link_list(node: Node, is_beside: bool) -> bool {
    let targets: Vec<&str> =
        node.descendants().filter(|inner| !inner.text().is_empty()).filter_map(Node::link).collect();
    let is_file = |target: &&str| {
        target.rsplit_once('.').is_some_and(|(_, ending)| {
            ending.len() <= 4
                && !ending.contains('/')
                && !["htm", "html", "php", "asp", "aspx", "cfm", "jsp"].contains(&ending)
        })
    };
    targets.len() > 2
        && targets.iter().copied().filter(|target| is_file(target)).count() * 2 < targets.len()
        && (is_beside || node.linked_len() > 30 * targets.len())
}

fn is_notice(node: Node) -> bool {
    let is_marked = ["alert", "status"].contains(&node.role())
        || node.is_marked(&[" alert ", "announcement", " notice "]) && !node.is_marked(&["cookie", "privacy", "legal"]);
    is_marked && node.span().len() < 500 && !node.has(Flag::Floating)
}

/// For each node, the bytes of content in it that are in no link and no card.
fn prose_of(page: &Page) -> Vec<usize> {
    let mut prose = vec![0; page.document.len()];
    for node in page.document.root().descendants().rev() {
        if node.is_text() && page.region(node) == Region::Content && node.linked_len() == 0 {
            prose[node.index] = node.text().len();
        } else if node.link().is_some() || prose[node.index] > 0 && is_card(node) {
            prose[node.index] = 0;
        }
        prose[node.parent().map_or(0, |parent| parent.index)] += prose[node.index];
    }
    prose
}

/// The smallest element with most of the prose.
fn core_of<'d>(root: Node<'d>, prose: &[usize]) -> Option<Node<'d>> {
    let inner =
        |node: &Node<'d>| node.children().find(|child| !child.is_text() && prose[child.index] * 4 >= prose[0] * 3);
    std::iter::successors(Some(root), inner).last()
}

/// A short block that presents another page, by a linked heading or by a picture and a link.
fn is_card(node: Node) -> bool {
    if node.span().len() > 600 || node.linked_len() == 0 || node.indices().len() > 150 {
        return false;
    }
    let is_headline = |inner: Node| {
        inner.heading_level().is_some()
            && (inner.linked_len() > 0 || inner.ancestors().take(4).any(|outer| outer.link().is_some()))
    };
    let is_away = |inner: Node| inner.link().is_some_and(|target| !target.contains('#'));
    node.with_descendants().any(is_away)
        && node.with_descendants().any(|inner| is_headline(inner) || inner.tag() == "img" && node.linked_len() > 20)
}

/// Cards with prices are a shop's shelf, and so the page's content.
fn is_cards(node: Node) -> bool {
    let cards: Vec<Node> = node.children().filter(|child| is_card(*child)).collect();
    let is_priced = |card: &&Node| price::parse(card.text()).is_some_and(|price| price.currency.is_some());
    cards.len() > 1
        && cards.iter().map(|card| card.span().len()).sum::<usize>() * 10 >= node.text().len() * 7
        && cards.iter().take(10).filter(is_priced).count() * 2 < cards.len().min(10)
}

#[derive(Default)]
struct Writer {
    lines: Vec<String>,
    line: String,
    /// The last heading below the page's own.
    heading: String,
    is_heading: bool,
    pictures: HashSet<String>,
}

impl Writer {
    fn write(&mut self, scope: Node, is_skipped: &[bool]) {
        let mut open: Vec<Node> = Vec::new();
        for node in scope.with_descendants().filter(|node| node.is_shown() && !is_skipped[node.index]) {
            while let Some(closed) = open.pop_if(|outer| !outer.contains(node)) {
                self.close(closed, &open);
            }
            if node.is_text() {
                self.text(node);
            } else {
                self.open(node, &open);
                open.push(node);
            }
        }
        while let Some(closed) = open.pop() {
            self.close(closed, &open);
        }
        self.end_line();
    }

    fn text(&mut self, node: Node) {
        let all = node.document().text();
        if all[..node.span().start].ends_with(char::is_whitespace) {
            self.line.push(' ');
        }
        for (at, part) in all[node.span()].split('\n').enumerate() {
            if at > 0 && !part.is_empty() {
                self.end_line();
            }
            self.line.push_str(part);
        }
    }

    /// A table's row stays one line, so that its figures stay with their label.
    fn breaks(node: Node, open: &[Node]) -> bool {
        let is_in_row = || open.iter().rev().take(8).any(|outer| outer.tag() == "tr" && outer.span().len() < 400);
        (node.has(Flag::Block) || node.is_one_of(&["br", "option"]))
            && !node.is_one_of(&["td", "th"])
            && (node.tag() == "tr" || !is_in_row())
    }

    fn open(&mut self, node: Node, open: &[Node]) {
        if Self::breaks(node, open) {
            self.end_line();
        }
        self.is_heading |= node.heading_level().is_some();
        match node.tag() {
            "td" | "th" if !self.line.trim().is_empty() => self.line.push_str(" | "),
            "img" => self.picture(node),
            "iframe" if node.children().next().is_none() => self.line.extend(
                node.attribute("src")
                    .filter(|src| src.starts_with("http") && is_large(node))
                    .map(|src| format!(" Frame: {} ", lasting_address(src))),
            ),
            _ => {}
        }
    }

    fn close(&mut self, node: Node, open: &[Node]) {
        if let Some(target) = node.link().filter(|target| {
            !node.text().is_empty() && target.split('#').next() != node.document().url.as_str().split('#').next()
        }) {
            self.line.push_str(&format!(" ({})", lasting_address(target)));
        }
        if node.is_one_of(&["button", "option", "input"]) && node.has(Flag::Disabled) && !node.text().is_empty() {
            self.line.push_str(" (disabled)");
        }
        if node.is_one_of(&["del", "s", "strike"]) && !node.text().is_empty() {
            self.line.push_str(" (struck out)");
        }
        if Self::breaks(node, open) {
            self.end_line();
        }
        if let Some(level) = node.heading_level() {
            self.heading =
                if level > 1 { shorten(one_line(node.text()).trim_end_matches(':'), 60) } else { String::new() };
        }
    }

    fn picture(&mut self, node: Node) {
        let (alt, source) =
            (node.attribute("alt").unwrap_or_default().trim(), node.attribute("src").unwrap_or_default());
        if !is_large(node) || source.is_empty() {
            return self.line.extend([" ", alt, " "]);
        }
        let picture = one_line(&format!("Picture: {alt} {}", lasting_address(source)));
        if self.pictures.insert(picture.clone()) {
            self.lines.push(picture);
        }
    }

    fn end_line(&mut self) {
        let line = one_line(&std::mem::take(&mut self.line));
        if line.is_empty() {
            return;
        }
        let stands_alone =
            std::mem::take(&mut self.is_heading) || self.heading.is_empty() || line.chars().count() >= SHORT_LINE;
        self.lines.push(if stands_alone { line } else { format!("{}: {line}", self.heading) });
    }
}

fn is_large(node: Node) -> bool {
    node.attribute("width")
        .and_then(|width| width.trim_end_matches("px").parse::<f64>().ok())
        .is_none_or(|width| width >= SMALLEST_PICTURE)
}

/// An address without the parameters that are made up for one visit or one build of the site.
fn lasting_address(address: &str) -> String {
    let address = super::items::seen::clean_link(address);
    let Some((path, query)) = address.split_once('?') else { return address };
    let kept: Vec<&str> =
        query.split('&').filter(|pair| !is_token(pair.split_once('=').map_or(pair, |(_, value)| value))).collect();
    if kept.is_empty() { path.into() } else { format!("{path}?{}", kept.join("&")) }
}
