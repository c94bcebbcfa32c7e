//! changedetection.io's watches, in the layout of its `url-watches.json`.

use serde_json::{Map, Value};

use super::{
    ImportedTasks, field, unreadable,
    watch::{ForeignWatch, is_set, texts},
};
use crate::domain::{Fault, Name, Schedule};

const USUAL_SECONDS: u32 = 3 * 3600;
#[rustfmt::skip]
const UNMATCHED: &[&str] = &[
    "body", "browser_steps", "check_unique_lines", "conditions", "extract_text", "ignore_status_codes", "llm_intent",
    "notification_body", "notification_title", "notification_urls", "price_change_threshold_percent", "proxy",
    "text_should_not_be_present", "time_schedule_limit", "trigger_text", "webdriver_js_execute_code",
];

pub fn read(file: &Value) -> Result<ImportedTasks, Fault> {
    let (mut imported, settings) = (ImportedTasks::default(), &file["settings"]);
    if is_set(&settings["application"]["notification_urls"]) {
        imported.notes.push("the notification addresses did not carry over; see `errand channel add --help`".into());
    }
    for (id, old) in field::<Map<String, Value>>(file, "/watching")? {
        let address = old["url"].as_str().ok_or_else(|| unreadable(&format!("watching.{id}.url is missing")))?;
        watch(address, &old, settings).load_into(&mut imported);
    }
    Ok(imported)
}

fn watch(address: &str, old: &Value, settings: &Value) -> ForeignWatch {
    let application = &settings["application"];
    let tags: Vec<&Value> = texts(&old["tags"]).iter().map(|id| &application["tags"][id]).collect();
    // A setting holds for a watch whether it is its own, its tags' or everyone's.
    let all = |key: &str| -> Vec<String> {
        let own = [&old[key], &application[format!("global_{key}")]];
        own.into_iter().chain(tags.iter().map(|tag| &tag[key])).flat_map(texts).collect()
    };
    let own_time = seconds(&old["time_between_check"]).filter(|_| old["time_between_check_use_default"] != true);
    let mut watch = ForeignWatch {
        title: old["title"].as_str().or(old["page_title"].as_str()).unwrap_or_default().into(),
        address: address.into(),
        schedule: Schedule::Every {
            seconds: own_time.or(seconds(&settings["requests"]["time_between_check"])).unwrap_or(USUAL_SECONDS),
        },
        watches_stock: old["processor"] == "restock_diff",
        dropped: all("ignore_text").iter().map(|text| expression(text)).collect(),
        lost: UNMATCHED.iter().filter(|key| is_set(&old[**key])).map(|key| (*key).into()).collect(),
        ..ForeignWatch::default()
    };
    let wanted = all("extract_lines_containing").iter().map(|text| regex::escape(text)).collect::<Vec<_>>();
    watch.kept.extend((!wanted.is_empty()).then(|| [wanted.join("|"), "i".into()]));
    for (key, selectors) in [
        ("include_filters", &mut watch.selectors),
        ("css_filter", &mut Vec::new()),
        ("subtractive_selectors", &mut watch.removed),
    ] {
        for filter in all(key) {
            match selector(&filter).filter(|_| key != "css_filter") {
                Some(selector) => selectors.push(selector),
                None => watch.lost.push(format!("the filter {filter}")),
            }
        }
    }
    let oddities = [
        ("the request's method", old["method"].as_str().is_some_and(|method| method != "GET")),
        ("following the price", watch.watches_stock && old["follow_price_changes"] != false),
        (
            "its processor",
            old["processor"].as_str().is_some_and(|name| !["text_json_diff", "restock_diff"].contains(&name)),
        ),
        (
            "telling of some kinds of change only",
            ["added", "removed", "replaced"].iter().any(|kind| old[format!("filter_text_{kind}")] == false),
        ),
    ];
    watch.lost.extend(oddities.iter().filter(|(_, applies)| *applies).map(|(name, _)| (*name).into()));
    if old["paused"] == true {
        watch.lost.push(format!("the schedule ({}; it was paused)", std::mem::take(&mut watch.schedule)));
    }
    let old_tags = old["tag"].as_str().unwrap_or_default().split(',');
    let titles =
        tags.iter().filter_map(|tag| tag["title"].as_str()).chain(old_tags).filter(|title| !title.trim().is_empty());
    watch.task_options.tags = titles.map(Name::from_words).collect();
    watch.task_options.screenshot = old["notification_screenshot"] == true;
    watch
        .task_options
        .channels
        .extend((old["notification_muted"] == true).then(|| Name::from_words(crate::domain::Channel::INBOX)));
    watch.set_headers(&old["headers"]);
    watch
}

fn seconds(time: &Value) -> Option<u32> {
    let units = [("weeks", 604_800), ("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1)];
    let parts = units.map(|(unit, size)| time[unit].as_u64().unwrap_or(0).saturating_mul(size));
    parts.into_iter().fold(0, u64::saturating_add).try_into().ok().filter(|seconds| *seconds > 0)
}

/// None for a filter of JSON, or an XPath that gives no elements.
fn selector(filter: &str) -> Option<String> {
    let xpath = ["xpath:", "xpath1:"]
        .iter()
        .find_map(|lead| filter.strip_prefix(lead))
        .or(filter.starts_with('/').then_some(filter));
    match xpath.map(|path| path.trim_end_matches("/text()")) {
        Some(path) => (!path.rsplit('/').next()?.starts_with('@')).then(|| format!("xpath={path}")),
        None => (!["json:", "jq:", "jqraw:"].iter().any(|lead| filter.starts_with(lead))).then(|| filter.into()),
    }
}

/// Its texts are plain, unless they stand between slashes. Either way, case does not count.
fn expression(text: &str) -> [String; 2] {
    let source = text.strip_prefix('/').and_then(|rest| rest.rsplit_once('/')).filter(|(_, flags)| flags.len() < 4);
    [source.map_or_else(|| regex::escape(text), |(source, _)| source.into()), "i".into()]
}
