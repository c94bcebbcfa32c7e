//! The forms that change a task, and the flags that the chat and they share with the command line.

use jiff::{Timestamp, tz::TimeZone};
use url::Url;

use super::{form::Form, general::path_of};
use crate::{
    domain::*,
    files,
    policy::task::{
        timetable::{Calendar, has_same_timing, next_times},
        wording::split_schedule,
    },
    protocol::{Brief, Command, TaskChange},
};

/// The flags of a request that are not options of a task or its browser.
const FLAGS: &str =
    "all-sites mode columns out name url urls input inputs every cron workspace allow allow-path secret login";

/// A request can speak of another program's `--verbose`. A slip such as `--alow` is taken for a flag, and so refused.
fn start_of_flags(request: &str) -> Option<usize> {
    let options = TaskOptions::SPECS.iter().chain(Watch::SPECS).chain(PageOptions::SPECS).map(|spec| spec.name);
    let known: Vec<&str> = options.chain(FLAGS.split(' ')).collect();
    let is_flag =
        |word: &str| known.iter().any(|name| strsim::damerau_levenshtein(name, word) <= usize::from(name.len() > 4));
    let words = text::pattern(r"(?:^|\s)--([a-z-]+)");
    words.captures_iter(request).find(|found| is_flag(&found[1])).map(|found| found.get_match().start())
}

/// Splits the flags off the end of a request, and gives the addresses of `--urls` too.
pub fn read_request(text: &str, zone: &str) -> Result<(Brief, Vec<Url>), Fault> {
    let start = start_of_flags(text).unwrap_or(text.len());
    let (mut brief, mut urls) =
        (Brief { request: text[..start].trim().into(), zone: zone.into(), ..Brief::default() }, Vec::new());
    let mut words = shlex::split(&text[start..]).ok_or_else(|| Fault::usage(t!("form-quote-among-flags")))?.into_iter();
    while let Some(word) = words.next() {
        let malformed = || Fault::usage(t!("form-flags-go-at"));
        let flag = word.strip_prefix("--").ok_or_else(malformed)?;
        let (of_task, of_watch, of_page) = (TaskOptions::spec(flag), Watch::spec(flag), PageOptions::spec(flag));
        let kind = of_task.or(of_watch).or(of_page).map(|spec| spec.kind);
        let is_switch = flag == "all-sites" || matches!(kind, Some(OptionKind::Switch(_)));
        let value = if is_switch { "on".into() } else { words.next().ok_or_else(malformed)? };
        let is_list = matches!(kind, Some(OptionKind::List(_) | OptionKind::GrowingList(_)));
        let edit = if is_list { OptionOperation::Add } else { OptionOperation::Set }.of(flag, &value);
        match flag {
            _ if of_task.is_some() => brief.task_options.apply(&edit)?,
            _ if of_watch.is_some() => brief.task_options.watch.apply(&edit)?,
            _ if of_page.is_some() => brief.options.apply(&edit)?,
            "mode" => brief.job.mode = Some(value.parse()?),
            "columns" => brief.job.set_columns(&value)?,
            "all-sites" => brief.job.all_sites = true,
            "out" if value.starts_with(['/', '~']) => {
                return Err(Fault::usage(t!("form-in-chat-out")));
            }
            "out" => brief.job.set_out(Some(value.into()))?,
            "name" => brief.name = Some(value.parse()?),
            "url" => brief.url = Some(parse_address(&value)?),
            "urls" => urls = files::read_addresses(&path_of(&value))?,
            "inputs" => brief.rows = files::read_rows(&path_of(&value))?,
            "input" => brief.inputs.extend([table::input_in(&value)?]),
            "every" | "cron" => brief.schedule = Some(parse_schedule(&value, zone)?),
            "workspace" => brief.grants.workspace = Some(files::find_workspace(&path_of(&value))?),
            _ => brief.grants.set(flag, &value)?,
        }
    }
    brief.task_options = brief.task_options.in_zone(zone);
    Ok((brief, urls))
}

fn parse_schedule(words: &str, zone: &str) -> Result<Schedule, Fault> {
    let words = words.trim();
    if matches!(words, "" | "manual" | "手动") {
        return Ok(Schedule::Manual);
    }
    let unread = || Fault::usage(t!("form-not-schedule-give"));
    Schedule::every(words)
        .or_else(|_| Schedule::cron(words, zone))
        .ok()
        .or_else(|| match split_schedule(words, zone) {
            (timing, rest) if !rest.contains(char::is_alphanumeric) => timing.schedule(),
            _ => None,
        })
        .ok_or_else(unread)
}

/// Lists have " | " between their parts, so a pipe within a part, as in a jq filter, is shown broken.
fn on_one_line(value: &str) -> String {
    value.replace(" | ", " ¦ ").replace('\n', " | ")
}

fn on_lines(value: &str) -> String {
    value.replace(" | ", "\n").replace(" ¦ ", " | ")
}

/// An option's field has its flag in its label, in every language.
fn label_of(field: &str) -> &str {
    match field {
        "name" => t!("form-name"),
        "address" => t!("form-address"),
        "schedule" => t!("form-schedule"),
        "grants" => t!("form-grants"),
        flag => crate::language::lookup(&format!("flag-{flag}")).unwrap_or(flag),
    }
}

/// Each field of a task, as text.
fn fields_of(task: &Task) -> Vec<(&'static str, String)> {
    let schedule = match &task.schedule {
        Schedule::Cron { expression, .. } => expression.clone(),
        other => other.to_string(),
    };
    let granted = Grants { workspace: None, ..task.grants.clone() }.flags().join(" ");
    let own = [
        ("name", task.name.to_string()),
        ("address", task.url.to_string()),
        ("schedule", schedule),
        ("grants", granted),
        ("workspace", text::list(task.grants.workspace.iter().map(|folder| folder.display()))),
        ("input", task.inputs.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join("\n")),
        ("inputs (CSV)", if task.rows.is_empty() { String::new() } else { format!("({} rows)", task.rows.len()) }),
    ];
    let mut groups = [task.task_options.fields(), task.task_options.watch.fields()];
    if task.task_options.watch.kind.is_some() {
        groups.reverse();
    }
    let all = own.into_iter().chain(groups.concat()).chain(task.options.fields());
    all.map(|(label, value)| (label, on_one_line(&value))).collect()
}

/// What the fields that were `edited` change of a task.
fn change_of(task: &Task, edited: &[(&str, String)], local_zone: &str) -> Result<TaskChange, Fault> {
    let zone = if let Schedule::Cron { zone, .. } = &task.schedule { zone } else { local_zone };
    let mut change = TaskChange { default_zone: Some(zone.into()), ..TaskChange::default() };
    for (label, value) in edited {
        let value = on_lines(value.trim());
        match *label {
            "name" => change.name = Some(value.parse()?),
            "address" => change.url = Some(parse_address(&value)?),
            "schedule" => change.schedule = Some(parse_schedule(&value, zone)?),
            "grants" => {
                let (Brief { request, grants, .. }, _) = read_request(&value, zone)?;
                request.is_empty().then_some(()).ok_or_else(|| Fault::usage(t!("form-grants-are-flags")))?;
                let dropped = Grants { workspace: None, ..task.grants.clone() }
                    .flags()
                    .into_iter()
                    .filter(|flag| !grants.flags().contains(flag));
                change.revoke.extend(dropped.filter_map(|flag| Some(flag.split_once(' ')?.1.to_owned())));
                change.grant.merge(grants);
            }
            "workspace" if value.is_empty() => {
                change.revoke.extend(task.grants.workspace.iter().map(|folder| folder.display().to_string()))
            }
            "workspace" => change.grant.workspace = Some(files::find_workspace(&path_of(&value))?),
            "input" => {
                change.inputs = task.inputs.keys().map(|key| (key.clone(), String::new())).collect();
                change.inputs.extend(value.lines().map(table::input_in).collect::<Result<Inputs, _>>()?);
            }
            "inputs (CSV)" => {
                change.rows = Some(if value.is_empty() { Vec::new() } else { files::read_rows(&path_of(&value))? })
            }
            _ => change.options.push(OptionOperation::Set.of(label, value)),
        }
    }
    let options_alone = TaskChange { options: change.options.clone(), ..TaskChange::default() };
    options_alone.apply_to(&mut task.clone())?;
    Ok(change)
}

impl Form {
    /// For a new watch. `brief` holds what is known of it already.
    pub fn watch(brief: Brief, advice: &str) -> Self {
        let schedule = match &brief.schedule {
            Some(Schedule::Cron { expression, .. }) => expression.clone(),
            other => other.as_ref().map_or_else(|| "1h".into(), ToString::to_string),
        };
        let own = [("address", text::list(&brief.url)), ("schedule", schedule)];
        let fields: Vec<_> = own
            .into_iter()
            .chain(brief.task_options.watch.fields())
            .map(|(label, value)| (label, on_one_line(&value)))
            .collect();
        let watch_of = |values: &[String]| {
            let mut watch = Watch::default();
            for (spec, value) in Watch::SPECS.iter().zip(&values[2..]) {
                watch.set(spec.name, &on_lines(value))?;
            }
            watch.kind.ok_or_else(|| Fault::usage(t!("form-say-what-watch")))?;
            watch.check().map(|()| watch)
        };
        let build = move |values: &[String]| {
            let (url, schedule) = (Some(parse_address(&values[0])?), Some(parse_schedule(&values[1], &brief.zone)?));
            let task_options = TaskOptions { watch: watch_of(values)?, ..brief.task_options.clone() };
            let from_page = brief.from_page.clone().filter(|_| url == brief.url);
            Ok(super::dialog::Submit::Propose(Box::new(Brief {
                request: String::new(),
                url,
                schedule,
                task_options,
                from_page,
                ..brief.clone()
            })))
        };
        let advice = advice.to_owned();
        let fields: Vec<_> = fields.iter().map(|(name, value)| (label_of(name), value.as_str())).collect();
        Self::new(t!("form-new-watch"), &advice.clone(), &fields, build).advising(move |values| {
            let condition = watch_of(values).ok()?.in_words().unwrap_or_else(|| t!("form-changes").into());
            Some(t!("form-you-will-notified", advice, condition))
        })
    }

    /// It shows the first task's values. Only the fields that are edited change, in all of them.
    pub fn task_options(tasks: Vec<Task>, zone: String, now: Timestamp) -> Option<Self> {
        let (first, is_one) = (tasks.first()?.clone(), tasks.len() == 1);
        let mut fields = fields_of(&first);
        fields.retain(|(label, _)| is_one || !["name", "address"].contains(label));
        let shown = fields.clone();
        let edited = move |values: &[String]| -> Vec<(&'static str, String)> {
            shown
                .iter()
                .zip(values)
                .filter(|((_, old), new)| old != *new)
                .map(|((label, _), new)| (*label, new.clone()))
                .collect()
        };
        let (edited_too, own_zone) = (edited.clone(), zone.clone());
        let title = if is_one {
            t!("form-options-of-one", name = first.name)
        } else {
            t!("form-options-of-many", count = tasks.len())
        };
        let build = move |values: &[String]| {
            let command = |task: &Task| {
                Ok(Command::Change { task: task.name.to_string(), change: change_of(task, &edited(values), &zone)? })
            };
            tasks.iter().map(command).collect::<Result<_, Fault>>().map(super::dialog::Submit::Send)
        };
        let upcoming = move |values: &[String]| {
            let mut changed = first.clone();
            change_of(&first, &edited_too(values), &own_zone).ok()?.apply_to(&mut changed).ok()?;
            let calendar = Calendar::of(&changed);
            let times = next_times(calendar, calendar.slots(now).next(), &TimeZone::get(&own_zone).ok()?);
            (!times.is_empty() && !has_same_timing(&first, &changed)).then(|| t!("form-next", times))
        };
        let fields: Vec<_> = fields.iter().map(|(name, value)| (label_of(name), value.as_str())).collect();
        Some(Self::new(&title, t!("form-each-takes-what"), &fields, build).advising(upcoming))
    }
}
