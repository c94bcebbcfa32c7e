//! A page watcher's settings, made into a script.

use serde_json::{Value, json};

use super::{ImportedTasks, PortableTask};
use crate::{
    domain::{Name, Options, PageOptions, Schedule, TaskOptions, WatchKind, parse_address, text},
    policy::{script::template, task::recipe},
};

#[derive(Default)]
pub struct ForeignWatch {
    pub title: String,
    pub address: String,
    pub schedule: Schedule,
    pub watches_stock: bool,
    /// The parts of the page to take; with none, all of it.
    pub selectors: Vec<String>,
    pub removed: Vec<String>,
    /// Regular expressions, each with its flags: a line must match every one of `kept`, and none of `dropped`.
    pub kept: Vec<[String; 2]>,
    pub dropped: Vec<[String; 2]>,
    pub task_options: TaskOptions,
    pub options: PageOptions,
    /// What errand has no match for.
    pub lost: Vec<String>,
}

/// Whether a setting says anything.
pub fn is_set(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(items) => items.iter().any(is_set),
        Value::Object(fields) => fields.get("enabled").map_or_else(|| fields.values().any(is_set), is_set),
        _ => true,
    }
}

/// A list of texts, or one.
pub fn texts(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned).collect()
}

impl ForeignWatch {
    pub fn set_headers(&mut self, headers: &Value) {
        let line = |(name, value): (&String, &Value)| format!("{name}: {}", text::value_in_words(value));
        let lines: Vec<String> = headers.as_object().into_iter().flatten().map(line).collect();
        if self.options.set("header", &lines.join("\n")).is_err() {
            self.lost.push("headers".into());
        }
    }

    /// One that errand cannot open is named and left out, so that it does not keep the rest from moving.
    pub fn load_into(self, imported: &mut ImportedTasks) {
        let is_template = self.address.contains("{{") || self.address.contains("{%");
        let Some(url) = parse_address(&self.address).ok().filter(|_| !is_template) else {
            // The address may hold a password.
            let shown = text::shorten(self.address.rsplit('@').next().unwrap_or_default(), 80);
            return imported.notes.push(format!("{shown}: left out, since it is not a plain http or https address"));
        };
        let place = format!("{} {}", url.host_str().unwrap_or_default().trim_start_matches("www."), url.path());
        let name = Name::from_words(if self.title.trim().is_empty() { &place } else { &self.title });
        if !self.lost.is_empty() {
            imported.notes.push(format!("{name}: {} did not carry over", text::list(&self.lost)));
        }
        let (mut task_options, source) = (self.task_options.clone(), self.script());
        let (recipe, request, source) = if self.watches_stock {
            task_options.watch.kind = Some(WatchKind::Stock);
            ("stock", "tell me when it is back in stock", recipe::script(&task_options.watch, None))
        } else {
            ("page change", "tell me when this page changes", source)
        };
        let portable = PortableTask::new(name, url, source, self.schedule);
        imported.tasks.push(PortableTask {
            request: Some(request.into()),
            task_options,
            options: self.options,
            recipe: Some(recipe),
            ..portable
        });
    }

    fn script(&self) -> String {
        let any_of = |selectors: &[String]| {
            let locators = selectors.iter().map(|selector| format!("page.locator({})", json!(selector)));
            locators.reduce(|all, next| format!("{all}.or({next})")).unwrap_or_else(|| "page.locator(':root')".into())
        };
        let sections = [
            ("removed", self.removed.is_empty()),
            ("kept", self.kept.is_empty()),
            ("dropped", self.dropped.is_empty()),
        ];
        let sections: Vec<&str> = sections.iter().filter(|(_, is_unused)| !is_unused).map(|(name, _)| *name).collect();
        let blanks = [
            ("PARTS", &*any_of(&self.selectors)),
            ("REMOVED", &any_of(&self.removed)),
            ("KEPT", &json!(self.kept).to_string()),
            ("DROPPED", &json!(self.dropped).to_string()),
        ];
        template::fill(include_str!("../../../../assets/recipes/parts.js.template"), &sections, &blanks)
    }
}
