//! Finds a page's lists: runs of like siblings, gathered into families across the page's sections.

use std::collections::{HashMap, HashSet};

use crate::{
    domain::{lexicon::Term, text::words},
    reader::{
        document::{Flag, Node},
        key_of,
        regions::{Page, Region},
    },
};

/// Siblings with one of these tags are rows of one list, whatever is in them.
const ROW_TAGS: &[&str] = &["li", "tr", "article", "dt"];
const NOT_ROWS: &[&str] = &[
    "td", "th", "tbody", "thead", "tfoot", "option", "select", "button", "label", "body", "main", "form", "dd", "nav",
];
/// How many kinds of rows are told apart among the children of one element.
const MOST_KINDS: usize = 12;
/// How many of a row's nodes are searched for its title.
const ROW_NODES: usize = 400;

#[derive(Clone, Copy)]
pub struct Row<'d> {
    pub node: Node<'d>,
    pub link: Option<Node<'d>>,
    pub title: &'d str,
    /// Its title is a heading, or it has a picture.
    is_card: bool,
    has_linked_heading: bool,
    /// No other row has its link.
    has_own_link: bool,
}

/// The rows of one kind, in one or more places.
pub struct List<'d> {
    /// The same for the same list on a later visit.
    pub signature: u64,
    pub region: Region,
    pub rows: Vec<Row<'d>>,
    pub score: f64,
    /// Its markup or its links have the user's word for the items.
    pub is_named: bool,
}

struct Group<'d> {
    container: Node<'d>,
    rows: Vec<Row<'d>>,
    weight: f64,
}

/// The likeliest first. `noun` is what the user calls the items, such as "releases".
pub fn lists_in<'d>(page: &Page<'d>, scope: Node<'d>, noun: Option<&str>) -> Vec<List<'d>> {
    let (shapes, stems) = (shapes_of(page), stems_of(noun.unwrap_or_default()));
    let stems: Vec<&str> = stems.iter().map(String::as_str).collect();
    // From the inside out, so that a row that only wraps a list is known as such.
    let mut inner = vec![InnerLists::default(); page.document.len()];
    let (mut groups, mut is_in_item) = (Vec::new(), vec![false; page.document.len()]);
    for container in scope.with_descendants().rev().filter(|node| !node.is_text() && !node.text().is_empty()) {
        let mut within = InnerLists::default();
        for child in container.children() {
            within.add(inner[child.index]);
        }
        let is_wrapper = |child: Node| inner[child.index].is_most_of(child) || is_headed_list(child);
        for mut group in groups_in(page, container, &shapes, &is_wrapper) {
            // Two columns of a layout look like a list of two.
            if group.rows.len() <= 2 {
                let is_page = |row: &Row| {
                    page.heading.is_some_and(|heading| row.node.contains(heading)) && row.node.span().len() > 3000
                };
                group.rows.retain(|row| row.has_linked_heading && !is_page(row) || inner[row.node.index].weight < 60.0);
                // What begins with an item, or has only the link of one, is the frame around a short list.
                let is_frame = |row: &Row| {
                    let opening = row.node.descendants().find(|inner| inner.is_text() && !inner.text().is_empty());
                    opening.into_iter().chain(row.link).any(|part| is_in_item[part.index])
                };
                group.rows.retain(|row| !is_frame(row));
            }
            let has_whole_items = group.has_whole_items();
            for row in group.rows.iter().filter(|_| has_whole_items) {
                is_in_item[row.node.index..row.node.indices().end.min(row.node.index + ROW_NODES)].fill(true);
            }
            let bytes =
                if group.is_substantial() { group.rows.iter().map(|row| row.node.span().len()).sum() } else { 0 };
            let has_links = group.rows.iter().filter(|row| row.link.is_some() || row.node.tag() == "tr").count() > 2;
            within.add(InnerLists { bytes, weight: if has_links { group.weight } else { 0.0 } });
            groups.extend((!group.rows.is_empty()).then_some(group));
        }
        inner[container.index] = within;
    }
    groups.reverse();

    let mut lists: Vec<List> = Vec::new();
    let (mut places, mut is_in_row) = (HashMap::new(), vec![false; page.document.len()]);
    let signatures: Vec<u64> = groups.iter().map(|group| signature_of(page, group)).collect();
    let mut sizes: HashMap<u64, usize> = HashMap::new();
    for (group, signature) in groups.iter().zip(&signatures) {
        *sizes.entry(*signature).or_default() += group.rows.len();
    }
    for (mut group, signature) in groups.into_iter().zip(signatures) {
        let is_lone = sizes[&signature] == 1;
        if is_in_row[group.container.index]
            || is_lone && !group.rows[0].could_stand_alone() && !group.rows[0].node.is_marked(&stems)
            || group.is_navigation()
        {
            continue;
        }
        for row in &group.rows {
            is_in_row[row.node.indices()].fill(true);
        }
        // Among comments, a row such as "ada closed this" is none.
        let is_called_so =
            |row: &Row| row.node.marks().split(' ').any(|word| stems.contains(&word.trim_end_matches('s')));
        if group.rows.iter().any(|row| is_called_so(row) && row.is_whole()) {
            group.rows.retain(|row| is_called_so(row) || row.is_whole() || row.has_own_link && row.title.len() > 12);
        }
        let (region, is_named) =
            (page.region(group.rows[0].node), group.rows.iter().take(5).any(|row| row.is_named(&stems)));
        let at = *places.entry(signature).or_insert_with(|| {
            lists.push(List { signature, region, rows: Vec::new(), score: 0.0, is_named: false });
            lists.len() - 1
        });
        let factors = [standing(page, &group), if is_named { 4.0 } else { 1.0 }, if is_lone { 0.5 } else { 1.0 }];
        lists[at].score += group.weight * factors.iter().product::<f64>();
        lists[at].is_named |= is_named;
        lists[at].rows.extend(group.rows);
    }
    for list in &mut lists {
        list.rows.sort_by_key(|row| row.node.index);
        // A long menu must not outweigh a short list of real items.
        list.score /= (list.rows.len() as f64).powf(0.3);
    }
    lists.sort_by(|a, b| b.score.total_cmp(&a.score));
    lists
}

/// A heading and a list of links, however short: a section of a list, and no row of one.
fn is_headed_list(node: Node) -> bool {
    let parts: Vec<Node> = node.children().filter(|child| !child.text().is_empty()).take(3).collect();
    let [heading, list] = parts[..] else { return false };
    let is_item = |row: Node| {
        let link = links_in(row).next().filter(|link| link.text().len() >= 12 && row.text().starts_with(link.text()));
        row.text().is_empty() || link.and_then(Node::link).is_some_and(|target| !is_download(target))
    };
    heading.heading_level().is_some()
        && heading.linked_len() == 0
        && !heading.text().contains(|c: char| c.is_ascii_digit())
        && list.is_one_of(&["ul", "ol"])
        && list.children().all(is_item)
}

fn is_download(target: &str) -> bool {
    [".zip", ".gz", ".tgz", ".xz", ".exe", ".deb", ".dmg"].iter().any(|ending| target.ends_with(ending))
}

/// The lists inside an element.
#[derive(Clone, Copy, Default)]
struct InnerLists {
    /// The text of those that are substantial.
    bytes: usize,
    /// The weight of all that have links.
    weight: f64,
}

impl InnerLists {
    fn add(&mut self, other: Self) {
        (self.bytes, self.weight) = (self.bytes + other.bytes, self.weight + other.weight);
    }

    fn is_most_of(self, node: Node) -> bool {
        let share = if node.tag() == "article" { 0.8 } else { 0.5 };
        self.bytes as f64 >= share * node.span().len() as f64 && self.bytes > 0
            || self.weight > 2000.0 && !node.is_one_of(ROW_TAGS)
    }
}

/// For each node, a set of the tags in it, as bits.
fn shapes_of(page: &Page) -> Vec<u64> {
    let mut shapes = vec![0u64; page.document.len()];
    for node in page.document.root().descendants().rev().filter(|node| node.is_shown() && !node.is_text()) {
        let bit = node.tag().bytes().fold(7u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into())) % 64;
        shapes[node.index] |= 1 << bit;
        shapes[node.parent().map_or(0, |parent| parent.index)] |= shapes[node.index];
    }
    shapes
}

fn groups_in<'d>(
    page: &Page<'d>,
    container: Node<'d>,
    shapes: &[u64],
    is_wrapper: &dyn Fn(Node) -> bool,
) -> Vec<Group<'d>> {
    let is_header = |node: Node| {
        node.tag() == "tr" && (container.tag() == "thead" || node.children().all(|cell| cell.tag() != "td"))
    };
    let holds_page = |node: Node| {
        page.main.is_some_and(|main| node.contains(main))
            || page.heading.is_some_and(|heading| {
                node.contains(heading)
                    && heading.linked_len() == 0
                    && !node.is_one_of(ROW_TAGS)
                    && heading.ancestors().all(|outer| outer.link().is_none())
            })
    };
    let may_be_row = |node: &Node| {
        !node.is_text()
            && !node.label().is_empty()
            && node.is_shown()
            && !node.is_one_of(NOT_ROWS)
            && !is_header(*node)
            && !holds_page(*node)
            && !is_wrapper(*node)
    };
    let is_alike = |a: Node, b: Node| {
        let (shared, all) =
            ((shapes[a.index] & shapes[b.index]).count_ones(), (shapes[a.index] | shapes[b.index]).count_ones());
        let shares_class = a.classes().any(|class| b.classes().any(|other| other == class));
        let has_classes = a.classes().next().is_some() || b.classes().next().is_some();
        let needed = if shares_class {
            0.3
        } else if has_classes {
            0.8
        } else {
            0.5
        };
        a.tag() == b.tag()
            && page.region(a) == page.region(b)
            && (a.is_one_of(ROW_TAGS) || f64::from(shared) >= needed * f64::from(all))
    };
    let mut kinds: Vec<Vec<Node>> = Vec::new();
    for child in container.children().filter(may_be_row).filter(|child| page.region(*child) != Region::Advert) {
        match kinds.iter().position(|kind| is_alike(kind[0], child) || is_alike(kind[kind.len() - 1], child)) {
            Some(at) => kinds[at].push(child),
            None if kinds.len() < MOST_KINDS => kinds.push(vec![child]),
            None => {}
        }
    }
    // A row of another make, such as a featured one, belongs to the list that it stands in.
    kinds.sort_by_key(|kind| std::cmp::Reverse(kind.len()));
    if let [rows, others @ ..] = &mut kinds[..]
        && rows.len() > 1
    {
        let (first, longest) = (rows[0], rows.iter().map(|row| row.span().len()).max().unwrap_or(0));
        let fits = |node: &mut Node| {
            node.tag() == first.tag()
                && page.region(*node) == page.region(first)
                && node.span().len() < 3 * longest
                && links_in(*node).any(|link| link.label().len() > 12)
                && !is_pager(*node)
        };
        let odd: Vec<Node> = others
            .iter_mut()
            .filter(|kind| kind.len() * 2 <= rows.len())
            .flat_map(|kind| kind.extract_if(.., fits).collect::<Vec<_>>())
            .collect();
        rows.extend(odd);
    }
    kinds.into_iter().filter_map(|nodes| Group::of(container, &nodes)).collect()
}

fn is_pager(node: Node) -> bool {
    node.span().len() < 120 && links_in(node).any(|link| Term::Next.is_all_of(link.label()))
}

fn links_in(row: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    row.with_descendants().take(ROW_NODES).filter(|node| node.is_shown() && node.link().is_some())
}

/// Gives each node its title, and the link that is its own rather than a label's or an author's.
pub fn rows_of<'d>(nodes: &[Node<'d>]) -> Vec<Row<'d>> {
    let mut rows_with: HashMap<&str, usize> = HashMap::new();
    for node in nodes {
        for target in links_in(*node).filter_map(Node::link).collect::<HashSet<_>>() {
            *rows_with.entry(target).or_default() += 1;
        }
    }
    let row = |&node: &Node<'d>| {
        let is_heading = |link: Node| {
            link.with_descendants()
                .take(12)
                .chain(link.ancestors().take(2).filter(|outer| node.contains(*outer)))
                .any(|near| near.heading_level().is_some() || near.is_marked(&["title", "headline"]))
        };
        let merit = |link: Node| {
            let is_own = link.link().is_some_and(|target| rows_with[target] == 1);
            let is_aside = link.is_marked(&["author", " tag ", " label ", "categor", "avatar", " user "])
                || link.attribute("rel").is_some_and(|rel| rel.contains("tag") || rel.contains("author"));
            (!is_aside, is_own, is_heading(link), link.text().len().min(30))
        };
        let links: Vec<Node> = links_in(node).collect();
        let link = links.iter().rev().copied().max_by_key(|link| merit(*link));
        let heading = node
            .with_descendants()
            .take(ROW_NODES)
            .find(|inner| inner.heading_level().is_some() && !inner.text().is_empty());
        let named = link.filter(|link| merit(*link).1 && link.label().len() > 2);
        let title = match (heading, named) {
            (Some(heading), Some(link)) if link.contains(heading) || !is_heading(link) && link.text().len() < 25 => {
                heading.text()
            }
            (_, Some(link)) => link.label(),
            (Some(heading), None) => heading.text(),
            (None, None) => node.label(),
        };
        let has_picture = node.descendants().take(ROW_NODES).any(|inner| inner.tag() == "img");
        Row {
            node,
            link,
            title,
            has_own_link: link.is_some_and(|link| merit(link).1),
            is_card: heading.is_some() || has_picture,
            has_linked_heading: heading.is_some_and(|heading| heading.linked_len() > 0),
        }
    };
    nodes.iter().map(row).collect()
}

impl Row<'_> {
    /// It has a link of its own and a further line.
    fn is_whole(&self) -> bool {
        self.has_own_link && self.node.text().contains(['\n', '\t'])
    }

    fn is_named(&self, stems: &[&str]) -> bool {
        let is_in = |target: &str| target.split('/').skip(3).any(|part| stems.contains(&part.trim_end_matches('s')));
        self.node.with_ancestors().take(4).any(|near| near.is_marked(stems))
            || self.link.and_then(Node::link).is_some_and(is_in)
    }

    fn could_stand_alone(&self) -> bool {
        let own = self.node.document().url.as_str();
        let leads_away = self.link.and_then(Node::link).is_some_and(|target| !target.contains('#') && target != own);
        (self.node.span().len() < 1500 || self.has_linked_heading)
            && (self.node.is_one_of(ROW_TAGS) || leads_away && self.title.len() > 3)
    }

    /// How much it looks like an item, as against an entry of a menu or a paragraph.
    fn weight(&self, has_own_link: bool) -> f64 {
        let (title, all) = (self.title.len().min(80) as f64, self.node.text().len());
        let details = all.saturating_sub(self.title.len()).min(200) as f64;
        let is_led_by_link = links_in(self.node).next().is_some_and(|link| self.node.text().starts_with(link.text()));
        let is_prose = !is_led_by_link
            && (self.node.tag() == "p" || !self.node.has(Flag::Block) && !self.node.is_one_of(ROW_TAGS));
        let has_parts = self.node.text().contains(['\n', '\t']);
        match has_own_link {
            true if details == 0.0 && !self.is_card && title < 25.0 => title * 0.4,
            true if is_prose && self.node.linked_len() * 4 < all => title * 0.4,
            true => title + details / 4.0 + if self.is_card { 20.0 } else { 0.0 },
            false if self.node.tag() == "tr" && has_parts => all.min(120) as f64 * 0.6,
            false if has_parts && all < 3000 => all.min(120) as f64 * 0.25,
            false if self.node.is_one_of(ROW_TAGS) => all.min(80) as f64 * 0.2,
            false => 0.0,
        }
    }
}

impl<'d> Group<'d> {
    fn of(container: Node<'d>, nodes: &[Node<'d>]) -> Option<Self> {
        // A lone child is a row only as the outermost element of its content.
        if let [only] = nodes
            && !only.is_one_of(ROW_TAGS)
            && (!only.has(Flag::Block) && only.link().is_none()
                || only.span().len() > 1000
                || only
                    .descendants()
                    .take(ROW_NODES)
                    .any(|inner| inner.is_shown() && inner.is_one_of(&["table", "input"]))
                || links_in(*only).filter_map(Node::link).collect::<HashSet<_>>().len() > 1
                    && only.classes().next().is_none())
        {
            return None;
        }
        let rows = rows_of(nodes);
        let (mut targets, mut texts) = (HashSet::new(), HashSet::new());
        let weigh = |row: &Row<'d>| {
            let has_own_link = row.link.and_then(Node::link).is_some_and(|target| targets.insert(target));
            if texts.insert(row.node.label()) { row.weight(has_own_link) } else { 0.0 }
        };
        let weight: f64 = rows.iter().map(weigh).sum();
        (weight > 0.0).then_some(Self { container, rows, weight })
    }

    /// Whether it has several whole rows of one make.
    fn has_whole_items(&self) -> bool {
        let is_entry = |row: &Row| {
            row.has_own_link && row.node.is_one_of(ROW_TAGS) && !row.link.and_then(Node::link).is_some_and(is_download)
        };
        let whole: Vec<&Row> = self.rows.iter().filter(|row| row.is_whole() || is_entry(row)).take(2).collect();
        let make = |row: &Row<'d>| (row.node.tag(), row.node.classes().next());
        let [first, second] = whole[..] else { return false };
        make(first) == make(second)
            && first.node.text().lines().count().abs_diff(second.node.text().lines().count()) < 4
    }

    /// A few short links that are buttons, or of which one leads to the page itself, as tabs do.
    fn is_navigation(&self) -> bool {
        let own = self.container.document().url.as_str();
        let is_button = |row: &Row| {
            row.link.is_some_and(|link| {
                link.is_marked(&[" button ", " btn "]) && !is_download(link.link().unwrap_or_default())
            })
        };
        let is_bare = |row: &Row| row.link.is_some_and(|link| link.text() == row.node.text());
        self.rows.len() < 12
            && self.rows.iter().all(|row| row.node.text().len() < 25)
            && self.rows.iter().any(|row| {
                row.link.and_then(Node::link) == Some(own) || self.rows.len() < 4 && is_bare(row) && is_button(row)
            })
    }

    /// Whether its rows are items in their own right, as a release's files or a post's labels are not.
    fn is_substantial(&self) -> bool {
        let is_item = |row: &&Row| {
            let leads = row.link.is_some_and(|link| {
                row.node.text().lines().take(3).any(|line| {
                    line.contains(link.text()) && link.text().len() * 5 > line.len() * 2 && link.text().len() >= 15
                })
            });
            let is_file = row.link.and_then(Node::link).is_some_and(is_download);
            row.link.is_some() && (row.has_linked_heading || row.is_card && row.title.len() >= 12 || leads && !is_file)
                || row.node.tag() == "tr" && row.node.text().contains('\t')
        };
        let targets: HashSet<_> =
            self.rows.iter().map(|row| row.link.and_then(Node::link).unwrap_or(row.title)).collect();
        let items = self.rows.iter().filter(is_item).count();
        // The few cells of one row share a class, but have others that differ.
        let is_uniform = self.rows.len() > 4
            || self
                .rows
                .windows(2)
                .all(|pair| pair[0].node.is_one_of(ROW_TAGS) || pair[0].node.marks() == pair[1].node.marks());
        targets.len() > 1 && items > 1 && items * 3 >= self.rows.len() * 2 && is_uniform
    }
}

/// Sections of one list have the same tags above their rows. Classes with digits are left out, as ids often are such.
fn signature_of(page: &Page, group: &Group) -> u64 {
    let first = group.rows[0].node;
    let class =
        group.container.classes().find(|class| !class.contains(|c: char| c.is_ascii_digit())).unwrap_or_default();
    let region = format!("{:?}", page.region(first));
    let tags = first.with_ancestors().take(12).map(Node::tag);
    key_of(&tags.chain([class, &region]).collect::<Vec<_>>())
}

/// How far a list's place on the page speaks for it.
fn standing(page: &Page, group: &Group) -> f64 {
    let first = group.rows[0].node;
    match page.region(first) {
        Region::Content if page.main.is_some_and(|main| !main.contains(first)) => 0.3,
        Region::Content => 1.0,
        Region::Teaser => 0.2,
        Region::Margin | Region::Advert => 0.05,
    }
}

pub fn stems_of(noun: &str) -> Vec<String> {
    words(noun).iter().map(|word| word.trim_end_matches('s').to_owned()).filter(|stem| stem.len() > 2).collect()
}
