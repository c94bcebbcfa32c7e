//! Finds one number or text by its label: a table's row and column, a term, a line, or a key of JSON.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    document::{Flag, Node},
    missing,
    regions::{Page, Region},
};
use crate::domain::{
    Fault, quantity,
    text::{one_line, shorten, value_in_words, words},
};

const LONGEST_VALUE: usize = 2000;

#[derive(Clone, Debug)]
pub struct Found {
    pub value: Value,
    /// Where it stands, as a phrase.
    pub place: String,
    /// How well that place's words fit the label, from 0 to 1.
    fit: f64,
}

type Words = BTreeSet<String>;

/// Chinese has no spaces between its words, so each pair of characters counts as one.
fn in_pairs(word: String) -> Vec<String> {
    let is_han = |c: &char| ('\u{4e00}'..='\u{9fff}').contains(c);
    let characters: Vec<char> = word.chars().collect();
    let runs = characters.chunk_by(|a, b| is_han(a) == is_han(b));
    runs.flat_map(|run| run.windows(if is_han(&run[0]) { run.len().min(2) } else { run.len() }))
        .map(String::from_iter)
        .collect()
}

fn stems(text: &str) -> Words {
    let is_filler = |word: &String| ["the", "of", "for", "in", "on", "a", "number", "count"].contains(&word.as_str());
    let stem = |word: String| if word.len() > 3 { word.trim_end_matches('s').into() } else { word };
    let all: Words = words(text).into_iter().flat_map(in_pairs).map(stem).collect();
    if all.iter().all(is_filler) { all } else { all.into_iter().filter(|word| !is_filler(word)).collect() }
}

/// Both must be covered: "open issues" fits "Open" and "Open issues", but neither "Closed issues" nor a sentence.
fn fit(wanted: &Words, label: &str) -> f64 {
    let own: Words = stems(label)
        .into_iter()
        .filter(|word| wanted.contains(word) || !word.starts_with(|c: char| c.is_ascii_digit()))
        .collect();
    let shared = own.intersection(wanted).count();
    let is_within = shared == wanted.len() || shared == own.len();
    if shared > 0 && is_within { 2.0 * shared as f64 / (own.len() + wanted.len()) as f64 } else { 0.0 }
}

/// The best of them, unless another with a different value fits as well.
fn only_best(mut found: Vec<Found>, label: &str, what: &str) -> Result<Found, Fault> {
    found.retain(|each| each.fit >= 0.4);
    found.sort_by(|a, b| b.fit.total_cmp(&a.fit));
    let Some(best) = found.first() else {
        return Err(missing(format!(
            "The {what} has no value labelled \"{label}\". Use its own words, or give --select."
        )));
    };
    match found.iter().find(|other| other.fit > best.fit - 0.01 && other.value != best.value) {
        Some(rival) => Err(missing(format!(
            "\"{label}\" fits both {} ({}) and {} ({}). Add a word that tells them apart, or give --select or --section.",
            best.place,
            shorten(&value_in_words(&best.value), 40),
            rival.place,
            shorten(&value_in_words(&rival.value), 40)
        ))),
        None => Ok(best.clone()),
    }
}

pub fn on_page(page: &Page, scopes: &[Node], label: Option<&str>) -> Result<Found, Fault> {
    let Some(label) = label else {
        let text = one_line(&scopes.iter().map(|scope| scope.label()).collect::<Vec<_>>().join(" "));
        if text.is_empty() {
            return Err(missing("The element is there, but shows nothing."));
        }
        return Ok(Found { value: shorten(&text, LONGEST_VALUE).into(), place: "the element".into(), fit: 1.0 });
    };
    let (wanted, mut found) = (stems(label), Vec::new());
    for node in scopes.iter().flat_map(|scope| scope.with_descendants()).filter(|node| !node.text().is_empty()) {
        let before = found.len();
        if node.tag() == "table" {
            in_table(node, &wanted, &mut found);
        } else if node.text().len() <= 200
            && node.tag() != "tr"
            && node.ancestors().take(4).all(|outer| outer.tag() != "tr")
            || node.tag() == "td"
        {
            found.extend(beside_label(node, &wanted));
        }
        for each in found[before..].iter_mut().filter(|_| page.region(node) != Region::Content) {
            each.fit -= 0.1;
        }
    }
    only_best(found, label, "page")
}

fn in_table(table: Node, wanted: &Words, found: &mut Vec<Found>) {
    let is_own = |row: &Node| {
        row.tag() == "tr" && row.is_shown() && row.ancestors().find(|outer| outer.tag() == "table") == Some(table)
    };
    let cells = |row: Node<'_>| -> Vec<String> {
        let span = |cell: &Node| cell.attribute("colspan").and_then(|span| span.parse().ok()).unwrap_or(1).clamp(1, 50);
        row.children()
            .filter(|cell| cell.is_one_of(&["td", "th"]) && cell.is_shown())
            .flat_map(|cell| vec![one_line(cell.label()); span(&cell)])
            .collect()
    };
    let rows: Vec<Node> = table.descendants().filter(is_own).collect();
    // A first row with a label and a value is no header.
    let has = |tag: &str| {
        rows.first().is_some_and(|row| row.children().any(|cell| cell.tag() == tag && !cell.text().is_empty()))
    };
    let header = (has("th") && has("td")).then(Vec::new);
    in_rows(&header.into_iter().chain(rows.iter().copied().map(cells)).collect::<Vec<_>>(), wanted, found);
}

pub fn in_csv(rows: &[Vec<String>], label: &str) -> Result<Found, Fault> {
    let mut found = Vec::new();
    in_rows(rows, &stems(label), &mut found);
    only_best(found, label, "file")
}

/// The first row may be the header.
fn in_rows(rows: &[Vec<String>], wanted: &Words, found: &mut Vec<Found>) {
    let Some(header) = rows.first() else { return };
    let columns: Vec<Words> = header.iter().map(|name| stems(name)).collect();
    for (number, row) in rows.iter().enumerate() {
        let names =
            row.iter().enumerate().take(3).filter(|(_, name)| name.len() < 100 && !stems(name).is_disjoint(wanted));
        let mut names: Vec<(usize, &String)> = names.collect();
        let unnamed = String::new();
        names.extend((rows.len() == 2 && number == 1).then_some((usize::MAX, &unnamed)));
        for (name_at, name) in names {
            for (at, cell) in row.iter().enumerate().filter(|(at, cell)| *at != name_at && !cell.is_empty()) {
                let column = header.get(at).filter(|_| number > 0 && !columns[at].is_disjoint(wanted));
                let (place, fit) = match column {
                    Some(column) => {
                        (format!("row \"{name}\", column \"{column}\""), fit(wanted, &format!("{name} {column}")))
                    }
                    None => (format!("row \"{name}\""), fit(wanted, name) * if at > name_at { 0.9 } else { 0.0 }),
                };
                found.push(Found { value: cell.as_str().into(), place, fit });
            }
        }
    }
}

/// "Level: 3.6 m" or "7 Open" in one element, or a label with its value in the next or the last.
fn beside_label(node: Node, wanted: &Words) -> Vec<Found> {
    let text = node.text();
    if text.contains('\n') || stems(text).is_disjoint(wanted) {
        return Vec::new();
    }
    let mut found = in_line(text, wanted);
    // A text node may hold only a part of the value.
    if node.is_text() && node.parent().is_some_and(|parent| parent.text() != text) {
        found.iter_mut().for_each(|each| each.fit -= 0.05);
    }
    let is_label = found.is_empty() && node.parent().is_some_and(|parent| parent.text() != text) && !has_columns(node);
    let is_value = |other: &Node| !other.text().trim_matches([':', ' ']).is_empty();
    if let Some(parent) = node.parent().filter(|_| is_label) {
        let next = node.following_siblings().find(is_value).filter(|next| {
            next.text().len() < 200 && next.heading_level().is_none_or(|_| node.heading_level().is_none())
        });
        let last = parent
            .children()
            .take(50)
            .take_while(|other| *other != node)
            .filter(is_value)
            .last()
            .filter(|last| quantity::is_figure(last.text()));
        let is_pair = parent.children().take(50).filter(is_value).count() == 2;
        let is_term = node.tag() == "dt" || text.ends_with(':');
        let value = if is_term || last.is_none() {
            next
        } else if is_pair {
            last
        } else {
            last.filter(|_| parent.children().find(is_value).is_some_and(|first| quantity::is_figure(first.text())))
                .or(next)
        };
        found.extend(
            value
                .filter(|value| {
                    is_term
                        || is_pair
                        || node.has(Flag::Block) && value.link().is_none()
                        || quantity::is_figure(value.text())
                })
                .map(|value| Found {
                    value: one_line(value.text().trim_start_matches(':')).into(),
                    place: format!("\"{}\"", text.trim_end_matches(':')),
                    fit: fit(wanted, text) - if is_term || quantity::is_figure(value.text()) { 0.0 } else { 0.15 },
                }),
        );
    }
    found
}

/// Whether a cell's table names several columns of values, so that the next cell is only one of them.
fn has_columns(cell: Node) -> bool {
    let table = cell.ancestors().take(3).find(|outer| outer.tag() == "table").filter(|_| cell.tag() == "td");
    let header = table.and_then(|table| table.descendants().find(|inner| inner.tag() == "tr"));
    let cells = |row: Node, tag: &str| row.children().filter(|inner| inner.tag() == tag).count();
    header.is_some_and(|row| cells(row, "th") > 1) && cell.parent().is_some_and(|row| cells(row, "td") > 2)
}

fn in_line(line: &str, wanted: &Words) -> Vec<Found> {
    let of_part = |part: &str| {
        let labelled = part
            .split_once(": ")
            .or_else(|| part.split_once(['=', '：']))
            .filter(|(label, value)| fit(wanted, label) > 0.0 && !value.trim().is_empty());
        if let Some((label, value)) = labelled {
            return Some(Found {
                value: value.trim().into(),
                place: format!("\"{}\"", label.trim()),
                fit: fit(wanted, label),
            });
        }
        let figure = quantity::only_figure(part)?;
        let label = format!("{} {}", &part[..figure.start], &part[figure.end..]);
        let has_all = wanted.is_subset(&stems(&label));
        Some(Found {
            value: part[figure].into(),
            place: format!("\"{}\"", shorten(part.trim(), 50)),
            fit: fit(wanted, &label).max(if has_all { 0.45 } else { 0.0 }),
        })
    };
    line.split(['·', '|', '•', ';']).flat_map(|part| part.split(", ")).filter_map(of_part).collect()
}

pub fn in_text(text: &str, label: &str) -> Result<Found, Fault> {
    let wanted = stems(label);
    only_best(
        text.lines().filter(|line| line.len() < 300).flat_map(|line| in_line(line, &wanted)).collect(),
        label,
        "file",
    )
}

/// By a key, with the keys above it and the names in its record to tell several apart.
pub fn in_json(json: &Value, label: &str) -> Result<Found, Fault> {
    fn search(value: &Value, path: &str, context: &Words, wanted: &Words, found: &mut Vec<Found>) {
        match value {
            Value::Array(items) => {
                for (at, item) in items.iter().enumerate() {
                    search(item, &format!("{path}[{at}]"), context, wanted, found);
                }
            }
            Value::Object(fields) => {
                let names = fields.values().filter_map(Value::as_str).filter(|name| name.len() < 60).flat_map(stems);
                let context: Words =
                    names.filter(|word| wanted.contains(word)).chain(context.iter().cloned()).collect();
                for (key, inner) in fields {
                    // A request is in lower case, so `tagName` comes as one word.
                    let own = [stems(&key.to_lowercase()), stems(key)]
                        .into_iter()
                        .max_by_key(|own| own.intersection(wanted).count())
                        .unwrap_or_default();
                    let path = format!("{path}.{key}");
                    let known: Words = own.intersection(wanted).chain(&context).cloned().collect();
                    if !own.is_disjoint(wanted) && known.len() == wanted.len() {
                        let depth = path.matches(['.', '[']).count() as f64;
                        let fit = 0.4 + 0.6 * own.intersection(wanted).count() as f64 / own.len() as f64 - 0.02 * depth;
                        found.push(Found { value: inner.clone(), place: path.clone(), fit });
                    }
                    search(inner, &path, &known, wanted, found);
                }
            }
            _ => {}
        }
    }
    let mut found = Vec::new();
    search(json, "", &Words::new(), &stems(label), &mut found);
    only_best(found, label, "file")
}
