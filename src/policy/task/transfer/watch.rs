//! A page watcher's settings, made into one of errand's own watches.

use serde_json::Value;
use url::Url;

use super::{Extras, ImportedTasks, PortableTask, names};
use crate::{
    domain::{Filter, Grants, Options, PageOptions, Schedule, TaskOptions, WatchKind, parse_address, text},
    policy::task::recipe,
};

#[rustfmt::skip]
const XPATH_FUNCTIONS: &[&str] = &[
    "last", "position", "count", "id", "local-name", "namespace-uri", "name", "string", "concat", "starts-with", "contains",
    "substring-before", "substring-after", "substring", "string-length", "normalize-space", "translate", "boolean", "not",
    "true", "false", "lang", "number", "sum", "floor", "ceiling", "round", "text", "node", "and", "or",
];

#[derive(Default)]
pub struct ForeignWatch {
    pub title: String,
    pub address: String,
    pub schedule: Schedule,
    /// Lines of script that come between opening the page and reading it.
    pub steps: Vec<String>,
    pub grants: Grants,
    pub task_options: TaskOptions,
    pub options: PageOptions,
    pub extras: Extras,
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

/// A number, which a form may have saved as text.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number: &f64| number.is_finite())
}

/// None for one that needs more than XPath 1.0.
pub fn xpath_selector(path: &str) -> Option<String> {
    let bare = text::pattern(r#""[^"]*"|'[^']*'"#).replace_all(path, "").into_owned();
    let calls = text::pattern(r"(?:::)?((?:[\w-]+:)?[\w-]+)\s*\(");
    let is_known = calls.captures_iter(&bare).all(|call| XPATH_FUNCTIONS.contains(&&call[1]));
    (is_known && xmloxide::xpath::parser::parse(path).is_ok()).then(|| format!("xpath={}", path.replace('\n', " ")))
}

/// One of Python's regular expressions, for lines that have no indentation and no runs of spaces.
pub fn python_pattern(source: &str) -> String {
    let source = text::pattern(r"(^|[^\[\\])\^(?: |\\s|\\t)+(?:[+*]|\{[\d,]+\})?").replace_all(source, "$1^");
    let source = text::pattern(" {2,}").replace_all(&source, " ").replace(r"\Z", r"\z").replace('\n', r"\n");
    let source = source.replace(r"\<", "<").replace(r"\>", ">").replace(" => ", " =[>] ");
    let source = source.strip_prefix(' ').map_or(source.clone(), |rest| format!("(?:^| ){rest}"));
    source.strip_suffix(' ').map_or(source.clone(), |rest| format!("{}[ ]", rest.trim_end_matches('\\')))
}

impl ForeignWatch {
    pub fn lose(&mut self, what: impl Into<String>) {
        self.extras.lost.push(text::shorten(&what.into(), 160));
    }

    /// `spelled` is the filter as `--filter` takes it, if there is such a one. `what` names it if it is lost.
    pub fn filter(&mut self, spelled: Option<String>, what: &str) {
        match spelled.filter(|text| !text.contains(['\n', '\r'])).and_then(|text| text.parse::<Filter>().ok()) {
            Some(filter) => self.task_options.watch.filters.push(filter),
            None => self.lose(what),
        }
    }

    pub fn add_headers(&mut self, headers: &Value) {
        for (name, value) in headers.as_object().into_iter().flatten() {
            let (line, mut own) = (format!("{name}: {}", text::value_in_words(value)), PageOptions::default());
            match own.set("header", &line) {
                Ok(()) if !is_template(&line) => self.options.headers.extend(own.headers),
                _ => self.lose(format!("the header {name}")),
            }
        }
    }

    pub fn url(&self) -> Option<Url> {
        parse_address(&self.address).ok().filter(|_| !is_template(&self.address))
    }

    fn into_task(mut self, url: Url, name: crate::domain::Name) -> PortableTask {
        let watch = &mut self.task_options.watch;
        let kind = *watch.kind.get_or_insert(WatchKind::Page);
        if kind == WatchKind::Page && watch.filters.is_empty() {
            watch.filters.push(Filter::Text);
        }
        let steps: String = self.steps.iter().map(|step| format!("  {step}\n")).collect();
        let source = recipe::script(watch, None).replacen(recipe::OPENING, &format!("{}{steps}", recipe::OPENING), 1);
        let title = text::shorten(&text::one_line(&self.title), 200);
        PortableTask {
            request: Some(title).filter(|title| !title.is_empty()),
            grants: self.grants,
            task_options: self.task_options,
            options: self.options,
            recipe: Some(kind),
            extras: self.extras,
            ..PortableTask::new(name, url, source, self.schedule)
        }
    }
}

pub fn is_template(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

/// One that errand cannot open is named and left out, so that it does not keep the rest from moving.
pub fn load(watches: Vec<ForeignWatch>, imported: &mut ImportedTasks) {
    let mut usable = Vec::new();
    for watch in watches {
        match watch.url() {
            Some(url) => usable.push((watch, url)),
            None => {
                // The address may hold a password.
                let shown = text::shorten(watch.address.rsplit('@').next().unwrap_or_default(), 80);
                imported.notes.push(format!("{shown}: left out, since it is not a plain http or https address"));
            }
        }
    }
    let names = names::of(&usable.iter().map(|(watch, url)| (watch.title.as_str(), url)).collect::<Vec<_>>());
    imported.tasks.extend(usable.into_iter().zip(names).map(|((watch, url), name)| watch.into_task(url, name)));
}
