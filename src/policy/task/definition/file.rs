//! A task's TOML file: writing it, reading it, and updating it without losing its comments.

use serde_json::Value;
use toml_edit::{Document, DocumentMut, InlineTable, Item};

use super::{
    Definition,
    fields::{self, Fields, SCHEDULE_KEYS},
    hidden, script,
};
use crate::{
    domain::*,
    policy::task::{recipe, timetable::Calendar},
};

const HEADING: &str = "# A task of errand. The keys are the flags of `errand set`; `errand apply` reads this folder.\n";
const SCRIPT: &str = "script";
/// A longer list gets a line for each item, which keeps its diffs small.
const WIDEST_LIST: usize = 60;

pub fn render(definition: &Definition) -> String {
    let mut fields = definition.fields();
    fields.shift_insert(1, SCRIPT.into(), definition.script_file().0.into());
    let lines = fields.iter().map(|(key, value)| format!("{key} = {}\n", value_text(&hidden::hide(key, value))));
    format!("{HEADING}{}", lines.collect::<String>())
}

pub fn value_text(value: &Value) -> String {
    to_toml(value).to_string()
}

fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Bool(is_on) => (*is_on).into(),
        Value::Object(pairs) => pairs.iter().map(|(key, value)| (key, to_toml(value))).collect::<InlineTable>().into(),
        Value::Array(items) => {
            let mut list: toml_edit::Array = items.iter().map(to_toml).collect();
            if items.len() > 1 && list.to_string().len() > WIDEST_LIST {
                list.iter_mut().for_each(|item| item.decor_mut().set_prefix("\n  "));
                list.set_trailing_comma(true);
                list.set_trailing("\n");
            }
            list.into()
        }
        other => other.as_str().unwrap_or_default().into(),
    }
}

/// Numbers and dates become the text that they were written as, so that 1.10 stays 1.10.
fn from_toml(value: &toml_edit::Value, text: &str) -> Value {
    match value {
        toml_edit::Value::String(string) => string.value().as_str().into(),
        toml_edit::Value::Boolean(is_on) => (*is_on.value()).into(),
        toml_edit::Value::Array(items) => items.iter().map(|item| from_toml(item, text)).collect(),
        toml_edit::Value::InlineTable(pairs) => {
            Value::Object(pairs.iter().map(|(key, value)| (key.into(), from_toml(value, text))).collect())
        }
        other => other.span().and_then(|span| text.get(span)).unwrap_or_default().replace('_', "").into(),
    }
}

pub struct TaskFile {
    /// For messages.
    path: String,
    document: Document<String>,
    fields: Fields,
    /// The name of the script's file, which is in the same folder.
    pub script: Option<String>,
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

impl TaskFile {
    pub fn parse(path: String, text: &str) -> Result<Self, Fault> {
        let document = Document::parse(text.to_owned()).map_err(|error| {
            let line = line_at(text, error.span().map_or(0, |span| span.start));
            let written = text.lines().nth(line - 1).unwrap_or_default();
            let key =
                written.split(['=', ':']).next().map(str::trim).filter(|key| fields::keys().any(|own| own == *key));
            let advice = if written.starts_with(['<', '=', '>']) {
                "Resolve the merge conflict."
            } else {
                r#"Write each line like every = "1h", and text with \ in 'single quotes'."#
            };
            let key = key.map(|key| format!(", {key}")).unwrap_or_default();
            Fault::usage(format!("{path}, line {line}{key}: This is not TOML ({}). {advice}", error.message()))
        })?;
        let mut file = Self { path, document, fields: Fields::new(), script: None };
        for (key, item) in file.document.iter() {
            let value = item.clone().into_value().map(|value| from_toml(&value, text)).unwrap_or_default();
            match value.as_str() {
                Some(name) if key == SCRIPT && !name.contains('/') => file.script = Some(name.into()),
                _ if key == SCRIPT => return Err(file.at(key, Fault::usage("Give the name of a file in this folder."))),
                _ if fields::keys().any(|known| known == key) => _ = file.fields.insert(key.into(), value),
                _ => return Err(file.at(key, unknown_key(key))),
            }
        }
        if !file.fields.contains_key("url") {
            let path = &file.path;
            return Err(Fault::usage(format!(r#"{path} has no url. Add a line like url = "https://shop.example"."#)));
        }
        Ok(file)
    }

    /// Leads an error with the file, the line and the key.
    pub fn at(&self, key: &str, fault: Fault) -> Fault {
        let span = self.document.key(key).and_then(toml_edit::Key::span);
        let line = span.map(|span| format!(", line {}", line_at(self.document.raw(), span.start))).unwrap_or_default();
        Fault::usage(format!("{}{line}, {}: {fault}", self.path, text::shorten(key, 40)))
    }

    /// The task that the file describes. `base` is the stored task or a new one, and gives what the file hides.
    /// `zone` is the user's time zone.
    pub fn read(&self, base: &Definition, script: Option<&str>, zone: &str) -> Result<Definition, Fault> {
        let (mut wanted, stored) = (base.clone(), base.all_fields());
        for key in fields::keys().filter(|key| !SCHEDULE_KEYS.contains(key)) {
            let [value, known] = [&self.fields, &stored].map(|fields| fields.get(key).unwrap_or(&Value::Null));
            let value = hidden::reveal(key, value, known).map_err(|fault| self.at(key, fault))?;
            // An unchanged field is left alone, in case its text does not say all of it.
            if value != *known {
                wanted.set(key, &value).map_err(|fault| self.at(key, fault))?;
            }
        }
        let zone = stored.get("tz").and_then(Value::as_str).unwrap_or(zone);
        wanted.set_schedule(&self.fields, zone).map_err(|(key, fault)| self.at(key, fault))?;
        self.check(&wanted.task)?;
        let source = self.source(&wanted.task.task_options, script)?;
        if !script::is_same(&source, &base.source) {
            (wanted.source, wanted.mended) = (source, false);
        }
        Ok(wanted)
    }

    /// Refuses fields that do not go together.
    fn check(&self, task: &Task) -> Result<(), Fault> {
        task.task_options.watch.check().map_err(|fault| {
            let flag = fault.message.strip_prefix("--").and_then(|rest| rest.split(' ').next());
            self.at(flag.unwrap_or("watch"), fault.clone())
        })?;
        if task.schedule != Schedule::Manual && Calendar::of(task).slots(task.created_at).next().is_none() {
            return Err(self.at("hours", Fault::usage("The schedule never comes within them. Change one of the two.")));
        }
        Ok(())
    }

    fn source(&self, options: &TaskOptions, script: Option<&str>) -> Result<String, Fault> {
        match script {
            Some(text) => script::from_file(text, &options.watch).map_err(|fault| self.at(SCRIPT, fault)),
            None if options.watch.kind.is_some() => Ok(recipe::script(&options.watch, None)),
            None if options.agent.is_some() => Ok(Version::FOR_THE_AGENT.into()),
            None => Err(Fault::usage(format!(
                r#"{} says nothing to do. Add a line like watch = "page", or script = "task.js"."#,
                self.path
            ))),
        }
    }

    /// Its text, with only what differs between `described` and `stored` rewritten. `script` is a new name for that.
    pub fn updated(self, described: &Definition, stored: &Definition, script: Option<&str>) -> String {
        let (fields, mut document) = (stored.fields(), self.document.into_mut());
        for change in stored.changes_from(Some(described)) {
            match fields.get(&change.field) {
                Some(value) => replace(&mut document, &change.field, &hidden::hide(&change.field, value)),
                None => _ = document.remove(&change.field),
            }
        }
        // While a value is missing, `enabled` is not among the changes.
        if stored.task.enabled && !described.task.enabled {
            document.remove("enabled");
        }
        if let Some(name) = script.filter(|name| self.script.as_deref() != Some(name)) {
            replace(&mut document, SCRIPT, &name.into());
        }
        document.to_string()
    }
}

fn replace(document: &mut DocumentMut, key: &str, value: &Value) {
    let mut value = to_toml(value);
    match document.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => _ = document.insert(key, Item::Value(value)),
    }
}

fn unknown_key(key: &str) -> Fault {
    let (known, lower): (Vec<_>, _) = (fields::keys().chain([SCRIPT]).collect(), key.to_lowercase());
    let advice = match similar::get_close_matches(lower.as_str(), &known, 1, 0.7).first() {
        _ if key == "name" => "A task is named after its file.".into(),
        Some(closest) => format!("Did you mean {closest}?"),
        None => "The keys are the flags in `errand set --help`.".into(),
    };
    Fault::usage(format!("A task has no such key. {advice}"))
}
