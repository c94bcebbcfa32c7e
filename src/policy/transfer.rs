//! Tasks as files: errand's own exports, and Cohand's. Nothing in such a file is trusted.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use url::Url;

use crate::domain::{text::checksum, *};

const FORMAT: u64 = 1;

static FIRST_GOTO: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"\.goto\(\s*["'`](https?://[^"'`$]+)["'`]\s*[,)]"#));

/// A task on its way between two homes.
#[derive(Serialize, Deserialize)]
pub struct Parcel {
    pub name: Name,
    pub request: Option<String>,
    pub url: Url,
    pub grants: Grants,
    pub schedule: Schedule,
    #[serde(default)]
    pub options: PageOptions,
    #[serde(default)]
    pub inputs: Inputs,
    #[serde(default)]
    pub state: Map<String, Value>,
    pub source: String,
    checksum: String,
    #[serde(default)]
    pub first_match: bool,
}

impl Parcel {
    pub fn pack(task: Task, script: Version, memory: Memory) -> Self {
        let Task { name, request, url, grants, schedule, mut options, inputs, .. } = task;
        // A header is often a token.
        options.headers.clear();
        let Version { source, first_match, .. } = script;
        Self {
            name,
            request,
            url,
            grants,
            schedule,
            options,
            inputs,
            state: memory.state,
            checksum: checksum(&source),
            source,
            first_match,
        }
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
        match &self.schedule {
            Schedule::Manual => Ok(()),
            Schedule::Every { seconds } => Schedule::every(&format!("{seconds}s")).map(drop),
            Schedule::Cron { expression, zone } => Schedule::cron(expression, zone).map(drop),
        }
    }
}

pub fn export(parcels: &[Parcel]) -> String {
    format!("{:#}", json!({"errand_export": FORMAT, "tasks": parcels}))
}

/// All of a file's tasks, or none. `url` replaces their addresses.
pub fn import(text: &str, url: Option<&Url>) -> Result<Vec<Parcel>, Fault> {
    let file: Value =
        serde_json::from_str(text).map_err(|error| unreadable(&format!("it is not whole JSON ({error})")))?;
    let mut parcels = match (file["errand_export"].as_u64(), file["formatVersion"].as_u64()) {
        (Some(FORMAT), _) => field(&file, "/tasks")?,
        (None, Some(1)) => vec![from_cohand(&file, url)?],
        (Some(format), _) | (_, Some(format)) => {
            return Err(Fault::usage(format!(
                "The file has format {format}, which this errand does not know. Upgrade errand."
            )));
        }
        (None, None) => return Err(unreadable("it has neither errand_export nor formatVersion as a number")),
    };
    for parcel in &mut parcels {
        parcel.url = url.unwrap_or(&parcel.url).clone();
        parcel.validate()?;
    }
    Ok(parcels)
}

fn unreadable(why: &str) -> Fault {
    Fault::usage(format!("Cannot import the file: {why}. Give an export of errand or of Cohand."))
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

fn from_cohand(file: &Value, url: Option<&Url>) -> Result<Parcel, Fault> {
    let active: u64 = field(file, "/task/activeScriptVersion")?;
    let scripts: Vec<Value> = field(file, "/scripts")?;
    let at = scripts
        .iter()
        .position(|script| script["version"] == active)
        .ok_or_else(|| unreadable(&format!("scripts has no version {active}")))?;
    let source: String = field(file, &format!("/scripts/{at}/source"))?;
    let domains: Vec<String> = field(file, "/task/allowedDomains")?;
    let start = FIRST_GOTO
        .captures(&source)
        .map(|found| found[1].to_owned())
        .or_else(|| Some(domains.first()?.trim_start_matches("*.").into()));
    let url = match (url, start) {
        (Some(url), _) => url.clone(),
        (None, Some(start)) => parse_address(&start)?,
        (None, None) => return Err(Fault::usage("The task names no page. Give one with --url.")),
    };
    let schedule = match field::<String>(file, "/task/schedule/type")?.as_str() {
        "manual" => Schedule::Manual,
        "interval" => Schedule::every(&format!("{}m", field::<f64>(file, "/task/schedule/intervalMinutes")?))?,
        _ => return Err(unreadable("task.schedule.type is neither manual nor interval")),
    };
    Ok(Parcel {
        name: Name::from_words(&field::<String>(file, "/task/name")?),
        request: field(file, "/task/description")?,
        url,
        grants: Grants {
            hosts: domains.iter().map(|domain| domain.parse()).collect::<Result<_, _>>()?,
            ..Grants::default()
        },
        schedule,
        options: PageOptions::default(),
        inputs: Inputs::new(),
        state: field::<Option<_>>(file, "/state/state")?.unwrap_or_default(),
        checksum: field(file, &format!("/scripts/{at}/checksum"))?,
        source,
        first_match: true,
    })
}
