//! RSS, Atom and JSON Feed, with the usual breakage repaired first.

use std::{collections::HashMap, sync::LazyLock};

use feed_rs::model::Entry;
use regex::{Captures, Regex};
use url::Url;

use super::seen::{Item, KeyedItem, clean_link, link_key, loose_key, text_key};
use crate::{
    domain::text::{one_line, pattern, shorten},
    reader::key_of,
};

static ROOT: LazyLock<Regex> = LazyLock::new(|| pattern(r"<(?:rss|feed|rdf:RDF)[\s>]"));
static RSS_TAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^<rss(?<before>[^>]*?)(?:\sversion\s*=\s*["'][^"']*["'])?(?<after>(?:\s+xmlns[^>]*)?\s*)>"#)
});
/// A CDATA section, which is left alone, or a sign that may be out of place.
static SIGN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?s)<!\[CDATA\[.*?\]\]>|&(?:#?\w{1,30};)?|<[^\w/!?]|<\d|<(?:br|hr)>|[\x00-\x08\x0b\x0c\x0e-\x1f]")
});

pub struct FeedEntry {
    /// Empty if it has none.
    pub id: String,
    pub item: Item,
}

pub fn is_feed(text: &str) -> bool {
    let opening = &text[..text.floor_char_boundary(2000)];
    let is_json = opening.trim_start().starts_with('{') && text.contains("jsonfeed.org");
    is_json || ROOT.find(opening).is_some_and(|root| !opening[..root.start()].to_lowercase().contains("<html"))
}

pub fn parse(text: &str, url: &Url) -> Result<Vec<FeedEntry>, String> {
    let parser = feed_rs::parser::Builder::new().base_uri(Some(url)).id_generator(|_, _, _| String::new()).build();
    let source = match ROOT.find(text).filter(|_| !text.trim_start().starts_with('{')) {
        // The declaration goes too, since the text has been decoded.
        Some(root) => repaired(&text[root.start()..]),
        None => with_text_ids(text).unwrap_or_else(|| text.into()),
    };
    let feed = parser.parse(source.as_bytes()).map_err(|error| error.to_string())?;
    Ok(feed.entries.into_iter().map(|entry| entry_of(entry, url)).collect())
}

fn repaired(xml: &str) -> String {
    let escape = |found: &Captures| match &found[0] {
        sign @ ("&amp;" | "&lt;" | "&gt;" | "&quot;" | "&apos;") => sign.into(),
        sign if sign.starts_with("<![") || sign.starts_with("&#") => sign.into(),
        "&" => "&amp;".into(),
        entity if entity.starts_with('&') => {
            text_of_html(entity).chars().map(|c| format!("&#{};", u32::from(c))).collect()
        }
        sign if sign.starts_with('<') => format!("&lt;{}", sign[1..].replace('<', "&lt;").replace('&', "&amp;")),
        _ => String::new(),
    };
    SIGN.replace_all(&RSS_TAG.replace(xml, r#"<rss version="2.0"$before$after>"#), escape).into()
}

/// A JSON Feed must have a title, and text for ids. Many have neither.
fn with_text_ids(text: &str) -> Option<String> {
    let mut feed: serde_json::Value = serde_json::from_str(text).ok()?;
    feed.as_object_mut()?.entry("title").or_insert("".into());
    for item in feed.get_mut("items")?.as_array_mut()?.iter_mut().filter_map(|item| item.as_object_mut()) {
        let id = item.entry("id").or_insert("".into());
        *id = id.as_str().map_or_else(|| id.to_string(), str::to_owned).into();
    }
    Some(feed.to_string())
}

fn text_of_html(html: &str) -> String {
    dom_query::Document::fragment(html.replace("><", "> <")).text().to_string()
}

fn entry_of(entry: Entry, url: &Url) -> FeedEntry {
    let is_page = |link: &&feed_rs::model::Link| link.rel.as_deref().is_none_or(|rel| rel == "alternate");
    let link = entry
        .links
        .iter()
        .find(is_page)
        .map(|link| link.href.as_str())
        .or(Some(entry.id.as_str()).filter(|id| id.starts_with("http")));
    let title = entry.title.map(|title| {
        if title.content_type.as_str().contains("html") && (title.content.contains("</") || title.content.contains('&'))
        {
            text_of_html(&title.content)
        } else {
            title.content
        }
    });
    let body = entry
        .summary
        .map(|summary| summary.content)
        .or(entry.content.and_then(|content| content.body))
        .unwrap_or_default();
    let categories = entry.categories.iter().map(|category| format!(" {}", category.term)).collect::<String>();
    let text = one_line(&text_of_html(&body));
    let item = Item {
        title: title
            .map(|title| one_line(&title))
            .filter(|title| !title.is_empty())
            .unwrap_or_else(|| shorten(&text, 120)),
        link: link.and_then(|link| url.join(link.trim()).ok()).map(String::from),
        date: entry.published.or(entry.updated).map(|date| date.to_rfc3339()),
        text: format!("{}{categories}", shorten(&text, super::LONGEST_TEXT)).trim().into(),
    };
    FeedEntry { id: entry.id, item }
}

/// Ids change, titles are edited and links are shared, so an entry is known by any pair of them that has held.
pub fn keyed(entries: Vec<FeedEntry>, is_inherited: bool) -> Vec<KeyedItem> {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for entry in &entries {
        *counts.entry(format!("id {}", entry.id)).or_default() += 1;
        *counts.entry(format!("link {:?}", entry.item.link)).or_default() += 1;
    }
    // Some feeds date all entries by the time of the request.
    let has_real_dates = entries.len() == 1 || entries.windows(2).any(|pair| pair[0].item.date != pair[1].item.date);
    let key = |FeedEntry { id, mut item }: FeedEntry| {
        let has_own_id = !id.is_empty() && counts[&format!("id {id}")] == 1;
        let has_own_link = counts[&format!("link {:?}", item.link)] == 1;
        item.link = item.link.as_deref().map(clean_link);
        let (link, date) = (item.link.as_deref().unwrap_or_default(), item.date.as_deref().unwrap_or_default());
        let mut keys = vec![text_key(&[link, &item.title, date])];
        keys.extend((has_own_id && id != link).then(|| link_key(&id)));
        if has_own_link && !link.is_empty() {
            keys.push(if date.is_empty() { link_key(link) } else { key_of(&[link, date]) });
            // With another id and another date it is another entry, as a status page's second outage is.
            let is_event = has_own_id && id != link && !date.is_empty() && has_real_dates;
            keys.extend((!is_event).then(|| text_key(&[link, &item.title])));
        }
        // The earlier script knew an entry by its id, or else its link.
        keys.extend(is_inherited.then(|| {
            link_key([id.as_str(), link, &item.title].into_iter().find(|name| !name.is_empty()).unwrap_or_default())
        }));
        KeyedItem {
            loose_key: if date.is_empty() { loose_key(&item) } else { text_key(&[&item.title, date]) },
            item,
            keys,
            is_presumed_old: false,
        }
    };
    entries.into_iter().map(key).collect()
}
