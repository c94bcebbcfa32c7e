//! Reads the items of a page's main list.

pub mod feed;
mod lists;
pub mod records;
pub mod seen;

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use regex::Regex;
use serde::{Deserialize, Serialize};

use self::{
    lists::{List, Row},
    seen::{Item, KeyedItem, clean_link, link_key, loose_key, text_key},
};
use super::{
    Choice, ReadOptions, Reading,
    document::Node,
    missing,
    regions::{Page, Region},
};
use crate::domain::{
    Fault,
    lexicon::Term,
    text::{count, one_line, pattern, shorten},
};

const LONGEST_TITLE: usize = 300;
const LONGEST_TEXT: usize = 600;
const MOST_CHOICES: usize = 4;
/// The signature of the rows that a locator matches one by one.
const PICKED_ROWS: u64 = 0;
const SIGNATURES_KEPT: usize = 40;
/// A list with this share of the best one's score is watched too, as a missed item is worse than a needless one.
const RUNNER_UP: f64 = 0.1;

static DATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{2,4}|\d\d?\.? \p{L}{3,10}\.?,? \d{4}|\p{L}{3,10}\.? \d\d?, \d{4})\b",
    )
});

/// The signatures of the lists that are watched, and of those that were passed over.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ListMemory {
    watched: Vec<u64>,
    passed_over: Vec<u64>,
}

/// `section` is the part of the page to look in, if the user has named one.
pub fn read<'d>(
    page: &Page<'d>,
    section: Option<&[Node<'d>]>,
    options: &ReadOptions,
    reading: &mut Reading,
) -> Result<(), Fault> {
    let picked = page.document.picked();
    let (memory, seen) = (reading.memory.lists.clone(), &reading.memory.seen);
    let known: HashSet<u64> = seen.keys.iter().copied().collect();
    let were_rows_picked = memory.watched.contains(&PICKED_ROWS) && seen.last.len() > 1;
    let mut lists = match picked[..] {
        [] => lists::lists_in(page, page.document.root(), options.label.as_deref()),
        [container] if !container.is_one_of(&["li", "tr", "article", "a"]) && !were_rows_picked => {
            lists::lists_in(page, container, None)
        }
        _ => Vec::new(),
    };
    if let Some(parts) = section {
        for list in &mut lists {
            list.rows.retain(|row| parts.iter().any(|part| part.contains(row.node)));
            (list.region, list.score) = (Region::Content, list.score.max(2.0));
        }
        lists.retain(|list| !list.rows.is_empty());
    }
    if lists.is_empty() && !picked.is_empty() {
        let rows: Vec<Node> = picked
            .iter()
            .copied()
            .filter(|row| !row.label().is_empty() && (picked.len() > 1 || !Term::Empty.is_in(row.text())))
            .collect();
        lists.push(List {
            signature: PICKED_ROWS,
            region: Region::Content,
            rows: lists::rows_of(&rows),
            score: f64::MAX,
            is_named: false,
        });
    }
    let mut lists: Vec<(List, Vec<KeyedItem>)> =
        lists.into_iter().map(|list| (keyed(&list.rows), list)).map(|(items, list)| (list, items)).collect();
    if seen.is_inherited {
        for (list, items) in &mut lists {
            inherit(&list.rows, items, &known);
        }
    }
    let is_known = |item: &KeyedItem| item.keys.iter().any(|key| known.contains(key));
    let is_familiar = |(list, items): &(List, Vec<KeyedItem>)| {
        let overlap = items.iter().filter(|item| is_known(item)).count();
        let is_moved = !memory.passed_over.contains(&list.signature)
            && overlap > 0
            && (list.region == Region::Content && overlap * 4 >= items.len() || seen.is_inherited);
        memory.watched.contains(&list.signature) || is_moved
    };
    let has_familiar = lists.iter().any(is_familiar);
    let is_open = |list: &List| !memory.passed_over.contains(&list.signature);
    let best = lists
        .iter()
        .filter(|each| is_familiar(each) || is_open(&each.0))
        .map(|(list, _)| list.score)
        .fold(0.0, f64::max);
    let says_empty = picked.is_empty() && section.is_none() && says_it_is_empty(page);
    let is_strong = |list: &List| {
        let least = if says_empty && !has_familiar && !(list.is_named && list.rows.iter().any(|row| row.link.is_some()))
        {
            60.0
        } else {
            1.5
        };
        let is_placed = !picked.is_empty()
            || list.region == Region::Content
            || list.score == best && best > 10.0 && !seen.has_baseline && !says_empty;
        is_open(list)
            && is_placed
            && list.score >= (RUNNER_UP * best * if list.rows.len() > 2 { 1.0 } else { 4.0 }).max(least)
            && !(seen.is_inherited && has_familiar)
    };
    let (watched, others): (Vec<_>, Vec<_>) =
        lists.into_iter().partition(|each| is_familiar(each) || is_strong(&each.0));
    if watched.is_empty()
        && !says_empty
        && !seen.has_baseline
        && picked.is_empty()
        && section.is_none()
        && options.page_number <= 1
    {
        return Err(missing(
            "The reader found no feed and no list on that page. Give the page of the list, point at it with --select, or watch the page for changes.",
        ));
    }
    if watched.len() + others.len() > 1 && picked.is_empty() && !seen.has_baseline {
        let offered = watched
            .iter()
            .filter(|_| watched.len() > 1)
            .chain(others.iter().filter(|(list, _)| list.rows.len() > 1 && list.score > 1.0));
        reading.choices = offered
            .take(MOST_CHOICES)
            .map(|(list, items)| Choice { label: describe(items), selector: selector_of(list) })
            .collect();
    }

    let signatures = |lists: &[(List, Vec<KeyedItem>)], earlier: &[u64]| {
        let now: Vec<u64> = lists.iter().map(|(list, _)| list.signature).collect();
        now.iter()
            .chain(earlier.iter().filter(|signature| !now.contains(signature)))
            .copied()
            .take(SIGNATURES_KEPT.max(now.len().min(400)))
            .collect()
    };
    let is_redesigned = !seen.last.is_empty()
        && !watched.is_empty()
        && !memory.watched.is_empty()
        && options.page_number <= 1
        && watched.iter().all(|(list, _)| !memory.watched.contains(&list.signature));
    // Lists that are passed over while nothing is watched are remembered too, so that none is later taken for the main one.
    reading.memory.lists = ListMemory {
        watched: signatures(&watched, &memory.watched),
        passed_over: signatures(&others, &memory.passed_over),
    };
    let mut items: Vec<(usize, KeyedItem)> = watched
        .into_iter()
        .flat_map(|(list, items)| list.rows.into_iter().map(|row| row.node.index).zip(items))
        .collect();
    items.sort_by_key(|(index, _)| *index);
    reading.items = items.into_iter().map(|(_, item)| item).collect();
    if is_redesigned {
        let was_listed: HashSet<u64> = seen.last.iter().map(|(_, loose_key)| *loose_key).collect();
        let continued =
            reading.items.iter().filter(|item| is_known(item) || was_listed.contains(&item.loose_key)).count();
        let starts_over = continued * 5 < seen.last.len().min(reading.items.len()) && reading.items.len() > 3;
        let outcome =
            if starts_over { " Few of its items were seen before, so they are its new baseline." } else { "" };
        reading.repair =
            Some(format!("The page's layout has changed, and the reader found {}.{outcome}", describe(&reading.items)));
        for item in reading.items.iter_mut().filter(|_| starts_over) {
            item.is_presumed_old = true;
        }
    }
    reading.summary = describe(&reading.items);
    reading.next = next_page(page);
    Ok(())
}

pub fn describe(items: &[KeyedItem]) -> String {
    let samples: Vec<String> =
        items.iter().take(3).map(|each| format!("\"{}\"", shorten(&each.item.title, 50))).collect();
    if items.is_empty() {
        "a list that is empty now".into()
    } else {
        format!("a list of {}: {}", count(items.len(), "item"), samples.join(", "))
    }
}

fn selector_of(list: &List) -> String {
    let (first, last) = (list.rows[0].node, list.rows[list.rows.len() - 1].node);
    let around = first.common_ancestor(last);
    if around == first { around.parent().unwrap_or(around) } else { around }.selector()
}

fn says_it_is_empty(page: &Page) -> bool {
    let is_denial = |node: &Node| {
        node.is_text() && node.text().starts_with("No ") && !node.text().contains(|c: char| c.is_ascii_digit())
    };
    // A page that says "No label", "No project" and so on describes one thing, and is no empty list.
    let has_few_denials = page.content().filter(is_denial).count() < 3;
    let says_so = |node: Node| {
        node.is_text()
            && node.text().len() < 200
            && (Term::Empty.is_in(node.text()) || has_few_denials && is_denial(&node))
    };
    let is_bare_list = |node: Node| {
        node.is_one_of(&["ul", "ol"]) && node.text().is_empty() && node.children().all(Node::is_text)
            || node.tag() == "table" && !node.text().is_empty() && node.descendants().all(|cell| cell.tag() != "td")
    };
    let is_near_heading =
        |node: Node| page.heading.is_some_and(|heading| heading.span().end.abs_diff(node.span().start) < 1000);
    let is_brief = page.content().filter(|node| node.is_text()).map(|node| node.text().len()).sum::<usize>() < 3000;
    page.content()
        .filter(|node| page.main.is_none_or(|main| main.contains(*node)))
        .any(|node| (is_brief || is_near_heading(node)) && says_so(node) || is_brief && is_bare_list(node))
}

fn keyed(rows: &[Row]) -> Vec<KeyedItem> {
    let items: Vec<Item> = rows.iter().map(item_of).collect();
    let mut rows_with: HashMap<Option<String>, usize> = HashMap::new();
    for item in &items {
        *rows_with.entry(item.link.clone()).or_default() += 1;
    }
    let key = |(row, item): (&Row, Item)| {
        let own_link = item.link.as_deref().filter(|_| rows_with[&item.link] == 1);
        let mut keys = vec![text_key(&[item.link.as_deref().unwrap_or_default(), row.node.label()])];
        keys.splice(..0, own_link.map(link_key));
        // A row with no link of its own stays the same item when its last cell, such as a status, changes.
        let parts: Vec<&str> = row.node.label().split(['\n', '\t']).collect();
        let loose_key =
            if own_link.is_none() && parts.len() > 2 { text_key(&parts[..parts.len() - 1]) } else { loose_key(&item) };
        KeyedItem { item, keys, loose_key, is_presumed_old: false }
    };
    rows.iter().zip(items).map(key).collect()
}

fn item_of(row: &Row) -> Item {
    let flat = |text: &str, most| {
        shorten(&one_line(&text[..text.floor_char_boundary(4 * most)].replace(['\n', '\t'], " · ")), most)
    };
    let text = flat(row.node.label(), LONGEST_TEXT);
    let time = row.node.descendants().take(400).find_map(|node| node.attribute("datetime"));
    // A row that links only to its own place on the page, as a comment does, has no other title than its text.
    let place = row.link.and_then(Node::link).and_then(|target| target.split_once('#'));
    let is_in_page = place.is_some_and(|(page, name)| !name.is_empty() && page == row.node.document().url.as_str());
    // A title such as "PDF" or "24-1095" says little without the rest of its row.
    let is_terse = row.title.chars().filter(|c| c.is_alphabetic()).count() < 4 && text.len() < 200;
    Item {
        title: flat(if is_in_page || is_terse { row.node.label() } else { row.title }, LONGEST_TITLE),
        link: row.link.and_then(Node::link).map(clean_link),
        date: time.or_else(|| Some(DATE.find(&text)?.as_str())).map(str::to_owned),
        text,
    }
}

/// The earlier script knew a row by any one of its links, and saw only the rows with the first class of a known one.
fn inherit(rows: &[Row], items: &mut [KeyedItem], known: &HashSet<u64>) {
    let known_link =
        |row: &Row| row.node.with_descendants().filter_map(Node::link).map(link_key).find(|key| known.contains(key));
    let kinds: HashSet<_> = rows
        .iter()
        .filter(|row| known_link(row).is_some())
        .map(|row| (row.node.parent().map(|parent| parent.index), row.node.classes().next()))
        .collect();
    for (row, item) in rows.iter().zip(items) {
        item.keys.extend(known_link(row));
        item.is_presumed_old = !kinds.is_empty()
            && (row.link.is_none()
                || !kinds.contains(&(row.node.parent().map(|parent| parent.index), row.node.classes().next())));
    }
}

fn next_page(page: &Page) -> Option<String> {
    let is_next = |node: &Node| {
        let is_declared = node.attribute("rel").is_some_and(|rel| rel.split(' ').any(|word| word == "next"));
        let is_in_pager = || node.ancestors().take(4).any(|outer| outer.is_marked(&["pagina", " pager ", "paging"]));
        let is_arrow = || (["›", "»", ">", "→"].contains(&node.text()) || node.is_marked(&[" next "])) && is_in_pager();
        is_declared
            || node.link().is_some()
                && node.is_shown()
                && node.label().len() < 40
                && (Term::Next.is_all_of(node.label()) || is_arrow())
    };
    let own = page.document.url.as_str().split('#').next();
    let leads_on = |href: &&str| href.starts_with("http") && href.split('#').next() != own;
    page.document
        .root()
        .descendants()
        .filter(|node| node.is_one_of(&["a", "link"]))
        .filter(is_next)
        .filter_map(|node| node.attribute("href"))
        .find(leads_on)
        .map(str::to_owned)
}
