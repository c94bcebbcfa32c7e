//! urlwatch's `urls.yaml`: one document for each job.

use serde_json::Value;

use super::{
    ImportedTasks, unreadable,
    watch::{ForeignWatch, is_set, texts},
};
use crate::domain::{Fault, Name, Schedule, text};

const MOST_JOBS: usize = 20_000;
const MATCHED_KEYS: [&str; 11] = [
    "name",
    "url",
    "navigate",
    "kind",
    "filter",
    "headers",
    "tags",
    "enabled",
    "ssl_no_verify",
    "max_tries",
    "wait_until",
];
/// errand compares the page's text, whatever its order and spacing, so these change nothing.
const NEEDLESS_FILTERS: [&str; 8] =
    ["html2text", "beautify", "strip", "striplines", "sort", "reverse", "format-json", "pretty-xml"];

pub fn read(yaml: &str) -> Result<ImportedTasks, Fault> {
    let options = serde_saphyr::options! { budget: serde_saphyr::budget! { max_documents: MOST_JOBS } };
    let jobs: Vec<Value> = serde_saphyr::from_multiple_with_options(yaml, options).map_err(|error| {
        let why = error.to_string();
        unreadable(&format!(
            "it is neither JSON nor YAML ({})",
            text::shorten(why.lines().next().unwrap_or_default(), 200)
        ))
    })?;
    let mut imported = ImportedTasks::default();
    for (job, number) in jobs.iter().filter(|job| !job.is_null()).zip(1..) {
        match (job["url"].as_str().or(job["navigate"].as_str()), job["command"].is_string()) {
            (Some(address), _) => watch(address, job).load_into(&mut imported),
            (None, true) => imported.notes.push(format!("job {number}: left out, since it runs a shell command")),
            (None, false) => return Err(unreadable(&format!("job {number} has no url, navigate or command"))),
        }
    }
    if imported.tasks.is_empty() && imported.notes.is_empty() {
        return Err(unreadable("it is empty"));
    }
    imported.notes.push("urlwatch keeps no schedules, so each task checks every hour".into());
    Ok(imported)
}

fn watch(address: &str, job: &Value) -> ForeignWatch {
    let unmatched = job
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, value)| !MATCHED_KEYS.contains(&key.as_str()) && is_set(value));
    let mut watch = ForeignWatch {
        title: job["name"].as_str().unwrap_or_default().into(),
        address: address.into(),
        schedule: if job["enabled"] == false { Schedule::Manual } else { Schedule::Every { seconds: 3600 } },
        lost: unmatched.map(|(key, _)| key.clone()).collect(),
        ..ForeignWatch::default()
    };
    for (kind, argument) in filters(&job["filter"]) {
        if !apply(&mut watch, &kind, &argument) {
            watch.lost.push(format!("the filter {kind}"));
        }
    }
    watch.task_options.tags = texts(&job["tags"]).iter().map(|tag| Name::from_words(tag)).collect();
    watch.options.accept_self_signed = job["ssl_no_verify"] == true;
    watch.set_headers(&job["headers"]);
    watch
}

/// A list of names and of one-key maps; or, in older files, `kind:argument,kind`.
fn filters(filter: &Value) -> Vec<(String, Value)> {
    let spelled = |text: &str| {
        let (kind, argument) = text.split_once(':').unwrap_or((text, ""));
        (kind.trim().into(), argument.into())
    };
    match filter {
        Value::String(all) => all.split(',').map(spelled).collect(),
        Value::Array(items) => items.iter().flat_map(filters).collect(),
        Value::Object(one) => one.clone().into_iter().collect(),
        _ => Vec::new(),
    }
}

/// False if errand has no match for it.
fn apply(watch: &mut ForeignWatch, kind: &str, argument: &Value) -> bool {
    let main = ["selector", "path", "re", "id", "class", "tag"]
        .iter()
        .find_map(|key| argument[key].as_str())
        .or(argument.as_str());
    let part = match (kind, main) {
        _ if NEEDLESS_FILTERS.contains(&kind) => return true,
        ("grep" | "grepi", Some(source)) => {
            let (source, flags) = source.strip_prefix("(?i)").map_or((source, ""), |rest| (rest, "i"));
            if kind == "grep" { &mut watch.kept } else { &mut watch.dropped }.push([source.into(), flags.into()]);
            return true;
        }
        ("css" | "element-by-tag", Some(selector)) => selector.to_owned(),
        ("xpath", Some(path)) => format!("xpath={}", path.trim_end_matches("/text()")),
        ("element-by-id", Some(id)) => format!("[id={}]", Value::from(id)),
        ("element-by-class", Some(class)) => format!("[class={}]", Value::from(class)),
        _ => return false,
    };
    // Each filter works on what the one before it left.
    watch.selectors = vec![watch.selectors.pop().map_or_else(|| part.clone(), |outer| format!("{outer} >> {part}"))];
    watch.removed.extend(
        texts(&argument["exclude"])
            .into_iter()
            .map(|text| if kind == "xpath" { format!("xpath={text}") } else { text }),
    );
    !is_set(&argument["skip"]) && !is_set(&argument["maxitems"])
}
