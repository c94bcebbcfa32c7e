//! Tasks as files: errand's own exports, and those of other tools. Nothing in such a file is trusted.

mod changedetection;
mod cohand;
mod names;
mod urlwatch;
mod watch;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use url::Url;

use crate::domain::{Watch, text::checksum, *};

const FORMAT: u64 = 1;

/// A task on its way between two homes.
#[derive(Serialize, Deserialize)]
pub struct PortableTask {
    pub name: Name,
    request: Option<String>,
    url: Url,
    grants: Grants,
    schedule: Schedule,
    #[serde(default)]
    options: PageOptions,
    #[serde(default)]
    #[serde(rename = "habits")]
    task_options: TaskOptions,
    #[serde(default)]
    inputs: Inputs,
    #[serde(default)]
    rows: Vec<Inputs>,
    /// One for each row, or just one.
    #[serde(default)]
    states: Vec<Map<String, Value>>,
    pub source: String,
    checksum: String,
    #[serde(default)]
    pub first_match: bool,
    /// The script is errand's own, made from another tool's settings. No file can claim this.
    #[serde(skip)]
    pub recipe: Option<WatchKind>,
    #[serde(skip)]
    pub extras: Extras,
}

/// What comes with another tool's watch, and is stored apart from the task.
#[derive(Default)]
pub struct Extras {
    /// What errand has no match for.
    pub lost: Vec<String>,
    pub channels: Vec<Channel>,
    /// The passwords that its steps type.
    pub secrets: Vec<(Name, SiteSecret)>,
    /// What the other tool saw last, and when.
    pub snapshot: Option<(Timestamp, Value)>,
}

/// What a file holds.
#[derive(Default)]
pub struct ImportedTasks {
    pub tasks: Vec<PortableTask>,
    /// What concerns no single task, such as the watches that were left out.
    pub notes: Vec<String>,
}

impl PortableTask {
    fn new(name: Name, url: Url, source: String, schedule: Schedule) -> Self {
        let task = Task { schedule, ..Task::new(0.into(), name, url, Timestamp::UNIX_EPOCH) };
        Self::pack(Version::first(source, Author::Import, Abilities::default(), task.created_at), task, Vec::new())
    }

    pub fn pack(script: Version, task: Task, memories: Vec<Memory>) -> Self {
        let Task { name, request, url, grants, schedule, mut options, task_options, inputs, rows, .. } = task;
        // A header is often a token.
        options.headers.clear();
        let Version { source, first_match, .. } = script;
        let (states, checksum) = (memories.into_iter().map(|memory| memory.state).collect(), checksum(&source));
        Self {
            name,
            request,
            url,
            grants,
            schedule,
            options,
            task_options,
            inputs,
            rows,
            states,
            source,
            checksum,
            first_match,
            recipe: None,
            extras: Extras::default(),
        }
    }

    /// A disabled task, and the memory of each of its rows.
    pub fn unpack(self, id: TaskId, now: Timestamp) -> (Task, Vec<(Inputs, Memory)>) {
        let Self { name, request, url, grants, schedule, options, task_options, inputs, rows, states, .. } = self;
        let task = Task {
            request,
            grants,
            schedule,
            options,
            task_options,
            inputs,
            rows,
            enabled: false,
            ..Task::new(id, name, url, now)
        };
        let memories =
            task.each_row().into_iter().zip(states.into_iter().map(|state| Memory { state, ..Memory::default() }));
        (task, memories.collect())
    }

    /// Holds what was read to the rules for what is typed.
    fn validate(&self) -> Result<(), Fault> {
        if !checksum(&self.source).eq_ignore_ascii_case(&self.checksum) {
            return Err(Fault::usage(format!(
                "The script of {} does not match its checksum. Export it again.",
                self.name
            )));
        }
        parse_address(self.url.as_str())?;
        self.grants.hosts.iter().try_for_each(|host| host.to_string().parse::<Host>().map(drop))?;
        self.options.fields().iter().try_for_each(|(name, value)| PageOptions::default().set(name, value))?;
        Watch::default().overridden_by(&self.task_options.watch)?.check()?;
        self.task_options.fields().iter().try_for_each(|(name, value)| TaskOptions::default().set(name, value))?;
        match &self.schedule {
            Schedule::Manual => Ok(()),
            Schedule::Every { seconds } => Schedule::every(&format!("{seconds}s")).map(drop),
            Schedule::Cron { expression, zone } => Schedule::cron(expression, zone).map(drop),
        }
    }
}

/// A note for each thing that was lost, with the tasks that lost it. The commonest comes first.
pub fn grouped_losses(losses: impl IntoIterator<Item = (String, Name)>) -> Vec<String> {
    let mut groups = BTreeMap::<String, BTreeSet<Name>>::new();
    for (what, task) in losses {
        groups.entry(what).or_default().insert(task);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, tasks)| std::cmp::Reverse(tasks.len()));
    let note = |(what, tasks): (String, BTreeSet<Name>)| match tasks.len() {
        1 => format!("{what} did not carry over, in {}", text::list(tasks)),
        count => format!("{what} did not carry over, in {count} tasks: {}", text::list(tasks)),
    };
    groups.into_iter().map(note).collect()
}

pub fn export(tasks: &[PortableTask]) -> String {
    format!("{:#}", json!({"errand_export": FORMAT, "tasks": tasks}))
}

/// A broken file gives no tasks at all. `url` replaces their addresses.
pub fn import(text: &str, url: Option<&Url>) -> Result<ImportedTasks, Fault> {
    let mut imported =
        if text.trim_start().starts_with(['{', '[']) { from_json(text, url)? } else { urlwatch::read(text)? };
    for portable in &mut imported.tasks {
        portable.url = url.unwrap_or(&portable.url).clone();
        portable.validate()?;
    }
    Ok(imported)
}

fn from_json(text: &str, url: Option<&Url>) -> Result<ImportedTasks, Fault> {
    let file: Value =
        serde_json::from_str(text).map_err(|error| unreadable(&format!("it is not whole JSON ({error})")))?;
    let tasks = match (file["errand_export"].as_u64(), file["formatVersion"].as_u64()) {
        (Some(FORMAT), _) => field(&file, "/tasks")?,
        (None, Some(1)) => vec![cohand::read(&file, url)?],
        (Some(format), _) | (_, Some(format)) => {
            return Err(Fault::usage(format!(
                "The file has format {format}, which this errand does not know. Upgrade errand."
            )));
        }
        _ if file.get("watching").is_some() => return changedetection::read(&file),
        _ => return Err(unreadable("it has neither errand_export nor formatVersion as a number, nor watching")),
    };
    Ok(ImportedTasks { tasks, notes: Vec::new() })
}

fn unreadable(why: &str) -> Fault {
    Fault::usage(format!(
        "Cannot import the file: {why}. Give an export of errand or Cohand, a backup of changedetection.io, or \
         urlwatch's urls.yaml."
    ))
}

fn field<T: DeserializeOwned>(file: &Value, pointer: &str) -> Result<T, Fault> {
    let found = file.pointer(pointer);
    T::deserialize(found.unwrap_or(&Value::Null)).map_err(|error| {
        let name = pointer[1..].replace('/', ".");
        unreadable(&if found.is_some() {
            format!("{name}: {}", text::shorten(&error.to_string(), 200))
        } else {
            format!("{name} is missing")
        })
    })
}
