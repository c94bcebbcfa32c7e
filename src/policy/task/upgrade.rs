//! Moves a task that an earlier errand made from a recipe to the readers, with what it has seen.
//!
//! Those recipes wrote their logic into each script. Their templates are kept only to recognise an unedited one.

use regex::{Captures, Regex};
use serde_json::Value;

use super::{
    news::{ReaderOutput, conditions_key},
    recipe,
};
use crate::{
    domain::{Author, Bound, ConditionMemory, Memory, Share, Version, Watch, WatchKind},
    policy::script::template::fill,
};

const PRICE: &str = include_str!("../../../assets/recipes/format-1/price.js.template");
const ITEMS: &str = include_str!("../../../assets/recipes/format-1/items.js.template");
const STOCK: &str = include_str!("../../../assets/recipes/format-1/stock.js.template");
const TEXT: &str = include_str!("../../../assets/recipes/format-1/text.js.template");
const CHANGE: &str = include_str!("../../../assets/recipes/format-1/change.js.template");

/// How each template opens the page. Recorded steps follow it.
const OPENED: &str = "  if (!response.ok()) throw new Error(`The site answered HTTP ${response.status()}.`);\n";
const BLANKS: &[&str] =
    &["LOCATOR", "LIMIT", "COMPARISON", "ROWS", "TITLE", "OTHER_LINKS", "LINK", "CONTAINER", "APPEARS", "TEXT"];

pub struct Upgrade {
    pub source: String,
    pub watch: Watch,
}

/// Whether the version may be such a script. It is cheap, as it is asked before every run.
pub fn is_candidate(version: &Version) -> bool {
    (matches!(version.author, Author::Recipe(_) | Author::Import) || version.mended) && version.source.contains(OPENED)
}

/// None unless the script is a recipe's as it was written, or as it was mended.
pub fn of(source: &str) -> Option<Upgrade> {
    let of_kind = |kind| Watch { kind: Some(kind), ..Watch::default() };
    let upgrade = |found: &Captures, watch: Watch| {
        let scope = found.name("LOCATOR").map(|code| code.as_str());
        let source = match &found["steps"] {
            "" => recipe::script(&watch, scope),
            _ => format!("{}{}", &source[..found.name("steps")?.end()], recipe::ending(&watch, scope)),
        };
        Some(Upgrade { source, watch })
    };
    for reading in ["shown", "structured"].into_iter().filter(|_| source.contains("shows no price")) {
        for alert in ["", "drops", "share", "below"] {
            let Some(found) = matching(&PRICE.replace(">= limit", "COMPARISON limit"), &[reading, alert], source)
            else {
                continue;
            };
            let mut watch = of_kind(WatchKind::Price);
            match alert {
                "drops" => watch.drop_by = Some(Share(0.0)),
                "share" => watch.drop_by = Some(Share(found["LIMIT"].parse().ok()?)),
                "below" => {
                    watch.below = Some(Bound {
                        amount: found["LIMIT"].parse().ok()?,
                        currency: None,
                        is_inclusive: &found["COMPARISON"] == ">",
                    })
                }
                _ => {}
            }
            return upgrade(&found, watch);
        }
    }
    if let Some(found) = matching(TEXT, &[], source) {
        let (mut watch, words) =
            (of_kind(WatchKind::Text), regex::escape(&serde_json::from_str::<String>(&found["TEXT"]).ok()?));
        if &found["APPEARS"] == "true" { &mut watch.matching } else { &mut watch.not_matching }.push(words);
        return upgrade(&found, watch);
    }
    let others = [
        (STOCK, "", WatchKind::Stock),
        (CHANGE, "", WatchKind::Page),
        (ITEMS, "list", WatchKind::Items),
        (ITEMS, "feed", WatchKind::Items),
    ];
    others
        .into_iter()
        .find_map(|(template, section, kind)| upgrade(&matching(template, &[section], source)?, of_kind(kind)))
}

fn matching<'s>(template: &str, sections: &[&str], source: &'s str) -> Option<Captures<'s>> {
    let script = fill(template, sections, &[]);
    let (head, tail) = script.split_once(OPENED)?;
    // Compiling a pattern takes far longer than ruling most templates out.
    source.ends_with(tail.lines().rev().nth(1).map(|line| format!("{line}\n}}\n"))?.as_str()).then_some(())?;
    let blanks = BLANKS.iter().map(|name| (*name, format!("(?<{name}>.+)")));
    let blanks: Vec<(&str, String)> = blanks.collect();
    let tail =
        fill(&regex::escape(tail), &[], &blanks.iter().map(|(name, code)| (*name, code.as_str())).collect::<Vec<_>>());
    Regex::new(&format!("^{}(?<steps>(?s:.*?)){tail}$", regex::escape(&format!("{head}{OPENED}"))))
        .ok()?
        .captures(source)
}

/// Turns the old script's state into what the conditions remember. `inherited` is the first memory of its reader.
pub fn convert(mut memory: Memory, watch: &Watch, inherited: Value) -> Memory {
    let state = std::mem::take(&mut memory.state);
    let number = |name: &str| state.get(name).and_then(Value::as_f64);
    let holds = match watch.kind {
        Some(WatchKind::Stock) => state.get("inStock") == Some(&true.into()),
        Some(WatchKind::Text) => state.get("shown") == Some(&(!watch.matching.is_empty()).into()),
        _ => number("lowest").is_some(),
    };
    let (extreme, last, highest) = (number("lowest"), number("last"), number("highest"));
    memory.conditions =
        ConditionMemory { key: conditions_key(watch), holds, extreme, last, highest, ..ConditionMemory::default() };
    if state.contains_key("seen") || watch.kind == Some(WatchKind::Page) && memory.baseline.is_some() {
        memory.readers = [(ReaderOutput::INHERITED.into(), inherited)].into();
    }
    if watch.kind == Some(WatchKind::Items) {
        memory.baseline = None;
    }
    memory
}

/// The result that the old recipe for page changes would give, from the page as `readable()` gives it.
pub fn old_lines(readable: &str) -> Value {
    let mut heading = None;
    let line = |line: &str| {
        let marks = line.len() - line.trim_start_matches('#').len();
        if (2..=6).contains(&marks) && line[marks..].starts_with(' ') {
            heading = Some(line[marks + 1..].to_owned());
        }
        match heading.as_ref().filter(|_| marks == 0 && line.encode_utf16().count() < 30) {
            Some(heading) => format!("{heading}: {line}"),
            None => line.into(),
        }
    };
    readable.lines().map(str::trim).filter(|line| !line.is_empty()).map(line).collect()
}

#[cfg(test)]
#[test]
fn only_an_unedited_recipe_is_upgraded() {
    let blanks = [("LOCATOR", "locator('.price')"), ("LIMIT", "19.5"), (">= limit", "> limit")];
    let source = fill(PRICE, &["shown", "below"], &blanks);
    let Upgrade { source: new, watch } = of(&source).unwrap();
    assert_eq!(watch.in_words().unwrap(), "the price is at or below 19.5");
    assert_eq!(new, recipe::script(&watch, Some("locator('.price')")));
    let recorded = of(&source.replace(OPENED, &format!("{OPENED}  await page.click('a');\n"))).unwrap().source;
    assert!(recorded.contains("page.click('a');\n  return page.locator('.price').offer("), "{recorded}");
    assert!(of(&source.replace("Now ", "Cheap! ")).is_none());
    let text = of(&TEXT.replace("APPEARS", "false").replace("TEXT", "\"sold out (all)\"")).unwrap();
    assert_eq!(text.watch.not_matching, [r"sold out \(all\)"]);
    for source in [STOCK, CHANGE, &fill(ITEMS, &["feed"], &[]), &fill(ITEMS, &["list"], &[("ROWS", "locator('li')")])] {
        assert!(of(source).is_some(), "{source}");
    }
}
