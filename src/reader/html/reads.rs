//! What a script can ask of a page's elements without a browser, as `assets/page/reads.js` answers it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    locator,
    text::{inner_text, squeeze, text_content},
    tree::{Html, HtmlNode},
};
use crate::{
    domain::{Fault, FaultKind},
    reader::Reading,
};

const MOST_SPAN: usize = 1000;

/// One of a script's reads, such as `textContent`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Query {
    pub what: String,
    pub args: Value,
    /// More than one match is an error where one is needed.
    pub is_strict: bool,
}

pub fn no_match() -> Fault {
    FaultKind::Element.because("No element matches in the page's HTML.")
}

impl Html {
    pub fn find(&self, steps: &Value) -> Result<Vec<HtmlNode<'_>>, Fault> {
        locator::find(self, steps)
    }

    /// Like `find`, for a call that needs a match.
    pub fn find_some(&self, steps: &Value) -> Result<Vec<HtmlNode<'_>>, Fault> {
        Some(self.find(steps)?).filter(|found| !found.is_empty()).ok_or_else(no_match)
    }

    pub fn answer(&self, query: &Query, steps: Option<&Value>, reading: &mut Reading) -> Result<(), Fault> {
        let found = steps.map(|steps| self.find(steps)).transpose()?.unwrap_or_default();
        let single = || match found[..] {
            [_, _, ..] if query.is_strict => Err(Fault::script(format!(
                "The locator matches {} elements where one is needed. Narrow it, or use first().",
                found.len()
            ))),
            _ => Ok(found.first().copied()),
        };
        let (one, argument) = (|| single()?.ok_or_else(no_match), &query.args[0]);
        reading.is_absence = steps.is_some() && found.is_empty();
        reading.value = match query.what.as_str() {
            "title" => self
                .elements()
                .find(|node| node.tag() == "title")
                .map(|node| squeeze(node.own_text()))
                .unwrap_or_default()
                .into(),
            "count" => found.len().into(),
            "allTextContents" => found.iter().copied().map(text_content).collect(),
            "allInnerTexts" => found.iter().copied().map(inner_text).collect(),
            "extract" => found.iter().map(|row| extract(*row, argument)).collect::<Result<_, _>>()?,
            "textContent" => text_content(one()?).into(),
            "innerText" => inner_text(one()?).into(),
            "innerHTML" => one()?.inner_html().into(),
            "getAttribute" => one()?.attribute(&argument.as_str().unwrap_or_default().to_lowercase()).into(),
            "table" => table(one()?)?,
            what @ ("isVisible" | "isHidden") => {
                reading.is_absence = !single()?.is_some_and(is_visible);
                (reading.is_absence == (what == "isHidden")).into()
            }
            "waitFor" => {
                let is_there =
                    single()?.is_some_and(|node| argument == "attached" || argument == "detached" || is_visible(node));
                reading.is_absence = !is_there;
                (is_there == (argument == "attached" || argument == "visible"))
                    .then_some(Value::Null)
                    .ok_or_else(no_match)?
            }
            what => return Err(Fault::needs_browser(format!("the script calls {what}()"))),
        };
        reading.is_absence |= steps.is_some() && query.what != "waitFor" && has_gap(&reading.value);
        Ok(())
    }
}

/// What has nothing in it, such as a field that is blank in every row, is most often there for a script to fill.
fn has_gap(value: &Value) -> bool {
    let is_blank = |value: &Value| value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty());
    let Some(rows) = value.as_array() else { return is_blank(value) };
    let mut fields = rows.first().and_then(Value::as_object).into_iter().flat_map(Map::keys);
    rows.iter().all(is_blank) || fields.any(|field| rows.iter().all(|row| is_blank(&row[field])))
}

/// Without layout, an element is taken to have a size if it has something to show.
fn is_visible(node: HtmlNode) -> bool {
    let shows = |inner: HtmlNode| {
        let is_drawn =
            matches!(inner.tag(), "img" | "input" | "button" | "select" | "textarea" | "svg" | "iframe" | "hr");
        !inner.style().is_undrawn && (is_drawn || !inner.data().trim().is_empty())
    };
    !node.style().is_invisible && node.with_descendants().any(shows)
}

fn shown(node: HtmlNode) -> String {
    squeeze(&inner_text(node))
}

/// A field is `selector`, `selector@attribute` or `@attribute`.
fn extract(row: HtmlNode, fields: &Value) -> Result<Value, Fault> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_:-".contains(c));
    let mut record = Map::new();
    for (key, field) in fields.as_object().into_iter().flatten() {
        let field = field.as_str().unwrap_or_default().trim();
        let (selector, name) = field.rsplit_once('@').filter(|(_, name)| is_name(name)).unwrap_or((field, ""));
        let element = if selector.is_empty() { Some(row) } else { locator::find_in(row, selector)?.first().copied() };
        let value = element.and_then(|element| match name {
            "" => Some(shown(element)),
            "href" | "src" => element.attribute(name).map(|address| row.html().absolute(address)),
            _ => element.attribute(&name.to_lowercase()).map(str::to_owned),
        });
        record.insert(key.clone(), value.into());
    }
    Ok(record.into())
}

/// The cells of each row, with a cell that spans repeated in every place that it covers.
fn grid_of(table: HtmlNode) -> Vec<Vec<Option<HtmlNode>>> {
    let mut sections: Vec<HtmlNode> = table.children().collect();
    sections.sort_by_key(|section| (section.tag() != "thead", section.tag() == "tfoot"));
    let rows: Vec<HtmlNode> =
        sections.into_iter().flat_map(HtmlNode::children).filter(|row| row.tag() == "tr").collect();
    let mut grid: Vec<Vec<Option<HtmlNode>>> = vec![Vec::new(); rows.len()];
    for (y, row) in rows.into_iter().enumerate() {
        for cell in row.children().filter(|cell| matches!(cell.tag(), "td" | "th")) {
            let span =
                |name| cell.attribute(name).and_then(|span| span.trim().parse().ok()).unwrap_or(1).clamp(1, MOST_SPAN);
            let x = grid[y].iter().take_while(|place| place.is_some()).count();
            for line in grid[y..].iter_mut().take(span("rowspan")) {
                let end = x + span("colspan");
                line.resize(line.len().max(end), None);
                line[x..end].fill(Some(cell));
            }
        }
    }
    grid.retain(|row| !row.is_empty());
    grid
}

fn table(element: HtmlNode) -> Result<Value, Fault> {
    let is_table = |node: &HtmlNode| node.tag() == "table" || matches!(node.attribute("role"), Some("table" | "grid"));
    let table = element.with_descendants().find(is_table).filter(|table| table.tag() == "table");
    let grid = grid_of(table.ok_or_else(|| Fault::needs_browser("the script reads a table that is no <table>"))?);
    let text_at = |row: &[Option<HtmlNode>], x: usize| row.get(x).copied().flatten().map(shown).unwrap_or_default();
    let is_heading = |cell: &HtmlNode| cell.tag() == "th" || cell.with_ancestors().any(|outer| outer.tag() == "thead");
    let is_header = |row: &&Vec<Option<HtmlNode>>| {
        row.iter().flatten().any(is_heading)
            && row.iter().flatten().all(|cell| is_heading(cell) || shown(*cell).is_empty())
    };
    let (header, body) = grid.split_at(grid.iter().take_while(is_header).count());
    if header.is_empty() {
        return Ok(body.iter().map(|row| (0..row.len()).map(|x| text_at(row, x)).collect::<Value>()).collect());
    }
    let mut keys: Vec<String> = Vec::new();
    for x in 0..grid.iter().take(header.len() + 100).map(Vec::len).max().unwrap_or(0) {
        let mut parts: Vec<String> = header.iter().map(|row| text_at(row, x)).filter(|part| !part.is_empty()).collect();
        parts.dedup();
        let key = if parts.is_empty() { format!("column {}", x + 1) } else { parts.join(" ") };
        keys.push(if keys.contains(&key) { format!("{key} {}", x + 1) } else { key });
    }
    let record =
        |row: &Vec<_>| keys.iter().enumerate().map(|(x, key)| (key.clone(), text_at(row, x))).collect::<Value>();
    Ok(body.iter().map(record).collect())
}
