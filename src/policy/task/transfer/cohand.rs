//! Cohand's task exports.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use url::Url;

use super::{PortableTask, field, unreadable};
use crate::domain::{Channel, Fault, Grants, Name, Schedule, TaskOptions, parse_address, text};

static FIRST_GOTO: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"\.goto\(\s*["'`](https?://[^"'`$]+)["'`]\s*[,)]"#));

pub fn read(file: &Value, url: Option<&Url>) -> Result<PortableTask, Fault> {
    let active: u64 = field(file, "/task/activeScriptVersion")?;
    let scripts: Vec<Value> = field(file, "/scripts")?;
    let at = scripts.iter().position(|script| script["version"] == active);
    let at = at.ok_or_else(|| unreadable(&format!("scripts has no version {active}")))?;
    let source: String = field(file, &format!("/scripts/{at}/source"))?;
    let domains: Vec<String> = field(file, "/task/allowedDomains")?;
    let start = FIRST_GOTO.captures(&source).map(|found| found[1].to_owned());
    let url = match (url, start.or_else(|| Some(domains.first()?.trim_start_matches("*.").into()))) {
        (Some(url), _) => url.clone(),
        (None, Some(start)) => parse_address(&start)?,
        (None, None) => return Err(Fault::usage("The task names no page. Give one with --url.")),
    };
    let schedule = match field::<String>(file, "/task/schedule/type")?.as_str() {
        "manual" => Schedule::Manual,
        "interval" => Schedule::every(&format!("{}m", field::<f64>(file, "/task/schedule/intervalMinutes")?))?,
        _ => return Err(unreadable("task.schedule.type is neither manual nor interval")),
    };
    let is_silent = field::<Option<bool>>(file, "/task/notifyEnabled")? == Some(false);
    Ok(PortableTask {
        task_options: TaskOptions {
            channels: is_silent.then(|| Name::from_words(Channel::INBOX)).into_iter().collect(),
            ..TaskOptions::default()
        },
        request: field(file, "/task/description")?,
        grants: Grants {
            hosts: domains.iter().map(|domain| domain.parse()).collect::<Result<_, _>>()?,
            ..Grants::default()
        },
        states: field::<Option<_>>(file, "/state/state")?.into_iter().collect(),
        checksum: field(file, &format!("/scripts/{at}/checksum"))?,
        first_match: true,
        ..PortableTask::new(Name::from_words(&field::<String>(file, "/task/name")?), url, source, schedule)
    })
}
