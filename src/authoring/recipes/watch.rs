//! The recipes for stock, new items, a piece of text, and any change.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::{ONLY_FILLER, Suggestion, pattern};
use crate::{
    authoring::ADD_A_MODEL,
    domain::{Fault, FaultKind, text::shorten},
    policy::script::template::fill,
};

static WORDING: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r#"(?:text |words? )?["“'‘](?<text>[^"“”]+)["”'’] (?:(?<gone>disappears|is gone|goes away)|appears|shows up)"#,
        r"\b(?<stock>(?:back )?in stock(?: again)?|available again|restocked)\b",
        r"\b(?<items>new [a-z]+)(?: (?:appears?|shows? up|(?:is|are) (?:posted|added|listed)))?(?: in (?:this|the) (?:feed|list))?\b",
        r"\b(?:(?:anything|something) )?(?:changes|changed|updated)\b",
    ];
    pattern(&forms.join("|"))
});

#[derive(Debug, PartialEq)]
pub enum WatchRequest {
    InStock,
    NewItems,
    Text { text: String, appears: bool },
    AnyChange,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct List {
    container: String,
    rows: String,
    title: String,
    other_links: usize,
    link: String,
    count: usize,
    first: String,
}

impl WatchRequest {
    pub fn in_words(words: &str) -> Option<Self> {
        let found = WORDING.captures(words).filter(|_| ONLY_FILLER.is_match(&WORDING.replace(words, " ")))?;
        match (found.name("text"), found.name("stock"), found.name("items")) {
            (Some(text), ..) => Some(Self::Text { text: text.as_str().into(), appears: found.name("gone").is_none() }),
            (_, Some(_), _) => Some(Self::InStock),
            (.., Some(items)) => (!items.as_str().contains("price")).then_some(Self::NewItems),
            _ => Some(Self::AnyChange),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::InStock => "stock",
            Self::NewItems => "new items",
            Self::Text { .. } => "text",
            Self::AnyChange => "page change",
        }
    }

    pub fn scripts(&self, probed: &[Value]) -> Result<Vec<Suggestion>, Fault> {
        let (source, note) = match self {
            Self::InStock => (
                include_str!("../../../assets/recipes/stock.js.template").into(),
                "It uses the page's product data, or else its buy button and its words for sold out.".into(),
            ),
            Self::AnyChange => (
                include_str!("../../../assets/recipes/change.js.template").into(),
                "It compares the page's main text, less relative times and whatever differs between two loads.".into(),
            ),
            Self::Text { text, appears } => {
                let template = include_str!("../../../assets/recipes/text.js.template");
                let script = template
                    .replace("APPEARS", &appears.to_string())
                    .replace("TEXT", &Value::from(text.as_str()).to_string());
                (script, format!("It looks for \"{text}\" in what the page shows, in any case."))
            }
            Self::NewItems => return item_scripts(probed),
        };
        Ok(vec![Suggestion::new(source, note)])
    }
}

fn item_scripts(probed: &[Value]) -> Result<Vec<Suggestion>, Fault> {
    const TEMPLATE: &str = include_str!("../../../assets/recipes/items.js.template");
    if let Some(items) = probed.first().and_then(Value::as_array) {
        return Ok(vec![Suggestion::new(
            fill(TEMPLATE, &["feed"], &[]),
            format!("It watches the feed, which now has {} items.", items.len()),
        )]);
    }
    let none = || {
        FaultKind::Element.because(format!("The recipe found no feed, and no list of two or more links. Give the page of the list, or use a model: {ADD_A_MODEL}."))
    };
    let lists = probed.get(1).and_then(|found| Vec::<List>::deserialize(found).ok()).ok_or_else(none)?;
    let suggest = |(at, list): (usize, &List)| {
        let blanks = [
            ("CONTAINER", &*list.container),
            ("ROWS", &list.rows),
            ("TITLE", &list.title),
            ("OTHER_LINKS", &(list.other_links + 1).to_string()),
            ("LINK", &list.link),
        ];
        let label = format!("the list of {} items that now starts with \"{}\"", list.count, shorten(&list.first, 60));
        Suggestion {
            source: fill(TEMPLATE, &["list"], &blanks),
            note: format!("It watches {label}."),
            label,
            is_runner_up: at > 0,
        }
    };
    Ok(lists.iter().enumerate().map(suggest).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_requests_fit() {
        for (words, wanted) in [
            ("let me know when it's back in stock", Some(WatchRequest::InStock)),
            ("tell me when there are new listings", Some(WatchRequest::NewItems)),
            ("watch this page for changes", Some(WatchRequest::AnyChange)),
            (
                "ping me when 'sold out' disappears",
                Some(WatchRequest::Text { text: "sold out".into(), appears: false }),
            ),
            ("tell me when size m is in stock", None),
            ("tell me when it is not in stock", None),
            ("tell me about new rust jobs", None),
            ("tell me when the price changes", None),
        ] {
            assert_eq!(WatchRequest::in_words(words), wanted, "{words}");
        }
    }
}
