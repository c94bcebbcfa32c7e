//! A definition as named values, and back. The names are those of the flags, and come from the option tables.

use serde_json::{Map, Value, json};

use super::Definition;
use crate::domain::*;

/// Each value is text, a boolean, a list of texts, a table of texts, or a list of such tables.
pub type Fields = Map<String, Value>;

const OWN_KEYS: [&str; 14] = [
    "url",
    "request",
    "every",
    "cron",
    "tz",
    "enabled",
    "first-match",
    "allow",
    "allow-path",
    "secret",
    "login",
    "workspace",
    "input",
    "rows",
];

/// The keys that `Definition::set_schedule` reads together.
pub const SCHEDULE_KEYS: [&str; 3] = ["every", "cron", "tz"];

pub fn keys() -> impl Iterator<Item = &'static str> {
    let tables = [Watch::SPECS, TaskOptions::SPECS, PageOptions::SPECS];
    OWN_KEYS.into_iter().chain(tables.into_iter().flatten().map(|spec| spec.name))
}

impl Definition {
    /// Those that are not at their default. A task that cannot run yet is disabled by errand, not by its user.
    pub(super) fn fields(&self) -> Fields {
        let mut fields = self.all_fields();
        if self.task.approval.is_empty() || !self.missing_values().is_empty() {
            fields.shift_remove("enabled");
        }
        fields
    }

    pub(super) fn all_fields(&self) -> Fields {
        let Task { url, request, grants, schedule, options, task_options, inputs, rows, enabled, .. } = &self.task;
        let (every, cron, zone) = match schedule {
            Schedule::Manual => (None, None, task_options.zone.as_ref()),
            Schedule::Every { seconds } => (Some(interval(*seconds)), None, task_options.zone.as_ref()),
            Schedule::Cron { expression, zone } => (None, Some(expression), Some(zone)),
        };
        let head = [
            ("url", json!(url)),
            ("request", json!(request)),
            ("every", json!(every)),
            ("cron", json!(cron)),
            ("tz", json!(zone)),
            ("enabled", json!((!enabled).then_some(false))),
        ];
        let tail = [
            ("first-match", json!(self.first_match.then_some(true))),
            ("allow", json!(grants.hosts)),
            ("allow-path", json!(grants.paths)),
            ("secret", json!(grants.secrets)),
            ("login", json!(grants.login)),
            ("workspace", json!(grants.workspace.as_ref().map(|folder| folder.to_string_lossy()))),
            ("input", json!(inputs)),
            ("rows", json!(rows)),
        ];
        let tables = [option_values(&task_options.watch), option_values(task_options), option_values(options)];
        let all = head.into_iter().chain(tables.into_iter().flatten()).chain(tail);
        all.filter(|(_, value)| !is_unset(value)).map(|(key, value)| (key.into(), value)).collect()
    }

    /// Sets any field but those of the schedule. Null restores its default.
    pub(super) fn set(&mut self, key: &str, value: &Value) -> Result<(), Fault> {
        let task = &mut self.task;
        match key {
            "url" => task.url = parse_address(text_in(value)?.unwrap_or_default())?,
            "request" => task.request = text_in(value)?.map(str::to_owned),
            "enabled" => task.enabled = switch_in(value)?.unwrap_or(true),
            "first-match" => self.first_match = switch_in(value)?.unwrap_or(false),
            "allow" | "allow-path" | "secret" => {
                match key {
                    "allow" => task.grants.hosts.clear(),
                    "allow-path" => task.grants.paths.clear(),
                    _ => task.grants.secrets.clear(),
                }
                texts_in(value)?.into_iter().try_for_each(|item| task.grants.set(key, item))?;
            }
            "login" => task.grants.login = text_in(value)?.map(str::parse).transpose()?,
            "workspace" => task.grants.workspace = text_in(value)?.map(Into::into),
            "input" => task.inputs = inputs_in(value)?,
            "rows" => task.rows = rows_in(value)?,
            _ if Watch::spec(key).is_some() => set_option(&mut task.task_options.watch, key, value)?,
            _ if TaskOptions::spec(key).is_some() => set_option(&mut task.task_options, key, value)?,
            _ => set_option(&mut task.options, key, value)?,
        }
        Ok(())
    }

    /// An error comes with its key. `zone` is for a file that names none.
    pub(super) fn set_schedule(&mut self, fields: &Fields, zone: &str) -> Result<(), (&'static str, Fault)> {
        let read = |key| text_in(fields.get(key).unwrap_or(&Value::Null)).map_err(|fault| (key, fault));
        let zone = read("tz")?.unwrap_or(zone);
        Schedule::cron("* * * * *", zone).map_err(|fault| ("tz", fault))?;
        self.task.schedule = match (read("every")?, read("cron")?) {
            (Some(_), Some(_)) => return Err(("cron", Fault::usage("The file has `every` too. Keep one of them."))),
            (Some(interval), None) => Schedule::every(interval).map_err(|fault| ("every", fault))?,
            (None, Some(line)) => Schedule::cron(line, zone).map_err(|fault| ("cron", fault))?,
            (None, None) => Schedule::Manual,
        };
        let options = std::mem::take(&mut self.task.task_options);
        self.task.task_options = TaskOptions { zone: None, ..options }.in_zone(zone);
        Ok(())
    }
}

fn is_unset(value: &Value) -> bool {
    value.is_null() || *value == "" || *value == json!([]) || *value == json!({})
}

fn interval(seconds: u32) -> String {
    let units = [(86_400, 'd'), (3600, 'h'), (60, 'm')];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds.is_multiple_of(*size)).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / size)
}

fn option_values<T: Options>(options: &T) -> Vec<(&'static str, Value)> {
    let value = |name, text: String| match T::spec(name).map(|spec| spec.kind) {
        Some(OptionKind::Switch(_)) if text == "on" => json!(true),
        Some(OptionKind::List(_) | OptionKind::GrowingList(_)) => json!(items::<T>(name, &text)),
        _ => json!(text),
    };
    options.fields().into_iter().map(|(name, text)| (name, value(name, text))).collect()
}

/// A list is shown with its items on separate lines or between commas. Only reading it back tells which.
fn items<T: Options>(name: &'static str, text: &str) -> Vec<String> {
    let (split, mut probe) = (text.replace(", ", "\n"), T::default());
    let has_commas = probe.set(name, &split).is_ok() && probe.fields().contains(&(name, text.into()));
    if has_commas { &split } else { text }.lines().map(str::to_owned).collect()
}

fn set_option<T: Options>(options: &mut T, name: &str, value: &Value) -> Result<(), Fault> {
    let text = match (T::spec(name).map(|spec| spec.kind), value) {
        (Some(OptionKind::Switch(_)), Value::Bool(is_on)) => if *is_on { "on" } else { "off" }.into(),
        (Some(OptionKind::List(_) | OptionKind::GrowingList(_)), _) => texts_in(value)?.join("\n"),
        _ => text_in(value)?.unwrap_or_default().into(),
    };
    options.set(name, &text)
}

fn text_in(value: &Value) -> Result<Option<&str>, Fault> {
    match value {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text)),
        _ => Err(Fault::usage("Give one value, in quotes.")),
    }
}

fn switch_in(value: &Value) -> Result<Option<bool>, Fault> {
    serde_json::from_value(value.clone()).map_err(|_| Fault::usage("Give true or false, without quotes."))
}

/// One text stands for a list of one.
fn texts_in(value: &Value) -> Result<Vec<&str>, Fault> {
    let texts = match value {
        Value::Null => Some(Vec::new()),
        Value::Array(items) => items.iter().map(Value::as_str).collect(),
        other => other.as_str().map(|text| vec![text]),
    };
    texts.ok_or_else(|| Fault::usage(r#"Give a list like ["a", "b"]."#))
}

fn inputs_in(value: &Value) -> Result<Inputs, Fault> {
    match value {
        Value::Null => Ok(Inputs::new()),
        Value::Object(pairs) => table::inputs_in(pairs.clone()),
        _ => Err(Fault::usage(r#"Give a table like { city = "Oslo" }."#)),
    }
}

fn rows_in(value: &Value) -> Result<Vec<Inputs>, Fault> {
    let rows: Vec<Inputs> = match value {
        Value::Null => Vec::new(),
        Value::Array(rows) => rows.iter().map(inputs_in).collect::<Result<_, _>>()?,
        _ => return Err(Fault::usage(r#"Give a list like [{ city = "Oslo" }, { city = "Rome" }]."#)),
    };
    if rows.len() > table::MOST_ROWS {
        return Err(Fault::usage(format!("A task takes up to {} rows. Split it.", table::MOST_ROWS)));
    }
    // Rows that differ only in a secret look alike until it is given.
    let is_repeat = |at: &usize| rows[..*at].contains(&rows[*at]) && !super::hidden::is_in(&value[*at]);
    match (0..rows.len()).find(is_repeat) {
        Some(at) => Err(Fault::usage(format!("Row {} repeats an earlier one. Remove it.", at + 1))),
        None => Ok(rows),
    }
}
