//! Reads the items of a file that holds records, such as a JSON answer or a CSV.

use std::{borrow::Cow, collections::HashMap};

use serde_json::{Map, Value};

use super::{
    LONGEST_TEXT, LONGEST_TITLE, ListMemory, describe,
    lists::stems_of,
    seen::{Item, KeyedItem},
};
use crate::{
    domain::{
        Fault,
        text::{one_line, shorten, value_in_words},
    },
    reader::{Reading, key_of, missing},
};

/// What APIs call their main list.
const USUAL_KEYS: [&str; 8] = ["data", "items", "results", "entries", "records", "rows", "hits", "value"];

struct List<'a> {
    /// The keys that lead to it.
    path: Vec<&'a str>,
    records: Cow<'a, [Value]>,
}

impl List<'_> {
    fn signature(&self) -> u64 {
        key_of(&self.path)
    }

    fn holds_objects(&self) -> bool {
        self.records.iter().any(Value::is_object)
    }

    fn rank(&self) -> (bool, bool, usize) {
        let has_usual_key = self.path.last().is_some_and(|key| USUAL_KEYS.contains(&key.to_lowercase().as_str()));
        (has_usual_key, self.holds_objects(), self.records.len())
    }

    /// Its own key is the name, as `open_jobs` is for "jobs" and `job_tags` is not.
    fn has_name(&self, stems: &[String]) -> bool {
        self.path
            .last()
            .is_some_and(|key| stems.iter().any(|stem| key.to_lowercase().trim_end_matches('s').ends_with(stem)))
    }

    /// One of its keys has the name in it.
    fn is_named(&self, stems: &[String]) -> bool {
        self.path.iter().any(|key| stems.iter().any(|stem| key.to_lowercase().contains(stem)))
    }
}

fn lists_in<'a>(value: &'a Value, path: &[&'a str]) -> Vec<List<'a>> {
    match value {
        Value::Array(records) => vec![List { path: path.into(), records: records.into() }],
        Value::Object(fields) if let Some(records) = keyed_by_number(fields) => {
            vec![List { path: path.into(), records: records.into() }]
        }
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, inner)| lists_in(inner, &[path, &[key.as_str()]].concat())).collect()
        }
        _ => Vec::new(),
    }
}

/// An object may hold its records, or lists of them, by version, id or date, as in `{"1.0": {…}, "1.1": {…}}`.
fn keyed_by_number(fields: &Map<String, Value>) -> Option<Vec<Value>> {
    let is_number = |key: &String| key.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    if fields.is_empty() || !fields.keys().all(is_number) {
        return None;
    }
    let records = |(key, value): (&String, &Value)| match value {
        // Two days may have the same entry.
        Value::Array(records) => Some(records.iter().map(|record| with_field(record, "under", key)).collect()),
        Value::Object(_) => {
            let name = field(value, &["name"]).map_or_else(|| key.clone(), |name| format!("{name} {key}"));
            Some(vec![with_field(&with_field(value, "id", key), "title", &name)])
        }
        _ => None,
    };
    Some(fields.iter().map(records).collect::<Option<Vec<_>>>()?.concat())
}

/// A field that the record has already stays.
fn with_field(record: &Value, name: &str, text: &str) -> Value {
    let mut fields = record.as_object().cloned().unwrap_or_else(|| Map::from_iter([("value".into(), record.clone())]));
    fields.entry(name).or_insert(text.into());
    fields.into()
}

/// The records of all named lists that are inside the records of `outer`, such as the jobs of each department.
fn named_within<'a>(outer: &List<'a>, stems: &[String]) -> Option<List<'a>> {
    let Cow::Borrowed(records) = outer.records else { return None };
    let inner = records.iter().flat_map(|record| lists_in(record, &outer.path));
    let named = inner.filter_map(|list| if list.has_name(stems) { Some(list) } else { named_within(&list, stems) });
    named.reduce(|mut all, list| {
        all.records.to_mut().extend_from_slice(&list.records);
        all
    })
}

/// `label` is what the user calls the items. `kind` says what the file is.
pub fn read(json: &Value, label: Option<&str>, kind: &str, reading: &mut Reading) -> Result<(), Fault> {
    let mut lists = lists_in(json, &[]);
    let stems = label.map(stems_of).unwrap_or_default();
    if !stems.is_empty() && !lists.iter().any(|list| list.is_named(&stems)) {
        let nested: Vec<List> = lists.iter().filter_map(|list| named_within(list, &stems)).collect();
        lists.extend(nested);
    }
    let is_any_named = lists.iter().any(|list| list.is_named(&stems));
    if is_any_named {
        lists.retain(|list| list.is_named(&stems));
    }
    let is_any_list = !lists.is_empty();
    let watched = choose(lists, is_any_named, &mut reading.memory.lists);
    if watched.is_empty() {
        return Err(missing(match is_any_list {
            true => "The list that was watched is gone from the file. Point at another with --select jq:FILTER.".into(),
            false => format!("The address gives {kind}, which has no list."),
        }));
    }
    reading.items = watched.iter().flat_map(|list| keyed(&list.records)).collect();
    let places: Vec<String> = watched.iter().map(|list| list.path.join(".")).filter(|path| !path.is_empty()).collect();
    let place = if places.is_empty() { String::new() } else { format!(", at {}", places.join(" and ")) };
    reading.summary = describe(&reading.items) + &place;
    Ok(())
}

/// A list stays watched however its length changes. One that was empty is not passed over, as it may be the main one.
fn choose<'a>(lists: Vec<List<'a>>, are_named: bool, memory: &mut ListMemory) -> Vec<List<'a>> {
    let (mut watched, mut others): (Vec<_>, Vec<_>) =
        lists.into_iter().partition(|list| memory.watched.contains(&list.signature()));
    let is_open = |list: &List| {
        let is_passed_over = memory.passed_over.contains(&list.signature());
        if watched.is_empty() { are_named || !is_passed_over } else { !is_passed_over && list.holds_objects() }
    };
    let best = (0..others.len()).rev().filter(|at| is_open(&others[*at])).max_by_key(|at| others[*at].rank());
    watched.extend(best.map(|at| others.remove(at)));
    let remember = |signatures: &mut Vec<u64>, lists: &[List]| {
        let filled = lists.iter().filter(|list| !list.records.is_empty()).map(List::signature);
        let unknown: Vec<u64> = filled.filter(|signature| !signatures.contains(signature)).collect();
        signatures.extend(unknown);
        signatures.drain(..signatures.len().saturating_sub(super::SIGNATURES_KEPT.max(lists.len())));
    };
    remember(&mut memory.watched, &watched);
    remember(&mut memory.passed_over, &others);
    watched
}

/// The first of these fields that the record has, in any case.
fn field(record: &Value, names: &[&str]) -> Option<String> {
    let fields = record.as_object()?;
    let named = |name: &&str| fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value);
    names.iter().filter_map(named).filter(|value| !value.is_null()).map(value_in_words).find(|text| !text.is_empty())
}

fn item_of(record: &Value) -> Item {
    let text = shorten(&one_line(&value_in_words(record)), LONGEST_TEXT);
    let title = field(record, &["title", "name", "subject", "headline", "tag_name"]);
    Item {
        title: shorten(title.as_ref().unwrap_or(&text), LONGEST_TITLE),
        link: field(record, &["html_url", "link", "url", "permalink", "loc"]),
        date: field(record, &["date", "published_at", "created_at", "published", "created"]),
        text,
    }
}

/// What a record is known by while its other fields change.
fn id_of(record: &Value, item: &Item) -> Option<String> {
    // Records may share a link, as slots do that are booked on one page.
    let by_link = || Some(format!("{} {:?}", item.link.as_ref()?, field(record, &["title", "name", "subject"])));
    field(record, &["id", "uuid", "guid", "key", "sha"]).or_else(by_link)
}

fn keyed(records: &[Value]) -> Vec<KeyedItem> {
    let items: Vec<Item> = records.iter().map(item_of).collect();
    let ids: Vec<Option<String>> = records.iter().zip(&items).map(|(record, item)| id_of(record, item)).collect();
    let mut records_with: HashMap<&String, usize> = HashMap::new();
    for id in ids.iter().flatten() {
        *records_with.entry(id).or_default() += 1;
    }
    let key = |((record, item), id): ((&Value, Item), &Option<String>)| {
        // An id that two records share would hide the second.
        let own_id = id.as_ref().filter(|id| records_with[id] == 1);
        let keys: Vec<u64> = own_id.into_iter().chain([&record.to_string()]).map(|name| key_of(&[name])).collect();
        KeyedItem { loose_key: keys[0], keys, item, is_presumed_old: false }
    };
    records.iter().zip(items).zip(&ids).map(key).collect()
}
