//! urlwatch's `urls.yaml`: one document for each job.

use serde_json::Value;

use super::{
    ImportedTasks, unreadable,
    watch::{self, ForeignWatch, is_set, number, python_pattern, texts, xpath_selector},
};
use crate::domain::{Fault, FetchMode, Filter, Name, Schedule, text};

const MOST_JOBS: usize = 20_000;
const MATCHED_KEYS: [&str; 12] = [
    "name",
    "url",
    "navigate",
    "kind",
    "filter",
    "headers",
    "cookies",
    "tags",
    "enabled",
    "ssl_no_verify",
    "max_tries",
    "wait_until",
];
/// These change how a result looks, and not when it changes.
const NEEDLESS_FILTERS: [&str; 7] = ["beautify", "strip", "striplines", "reverse", "pretty-xml", "sha1sum", "hexdump"];

pub fn read(yaml: &str) -> Result<ImportedTasks, Fault> {
    let options = serde_saphyr::options! { budget: serde_saphyr::budget! { max_documents: MOST_JOBS } };
    let jobs: Vec<Value> = serde_saphyr::from_multiple_with_options(yaml, options).map_err(|error| {
        let why = error.to_string();
        unreadable(&format!(
            "it is neither JSON nor YAML ({})",
            text::shorten(why.lines().next().unwrap_or_default(), 200)
        ))
    })?;
    let (mut imported, mut watches) = (ImportedTasks::default(), Vec::new());
    for (job, number) in jobs.iter().filter(|job| !job.is_null()).zip(1..) {
        match (job["url"].as_str().or(job["navigate"].as_str()), job["command"].is_string()) {
            (Some(address), _) => watches.push(watch(address, job)),
            (None, true) => imported.notes.push(format!("job {number}: left out, since it runs a shell command")),
            (None, false) => return Err(unreadable(&format!("job {number} has no url, navigate or command"))),
        }
    }
    watch::load(watches, &mut imported);
    if imported.tasks.is_empty() && imported.notes.is_empty() {
        return Err(unreadable("it is empty"));
    }
    imported.notes.push("urlwatch keeps no schedules, so each task checks every hour".into());
    Ok(imported)
}

fn watch(address: &str, job: &Value) -> ForeignWatch {
    let mut watch = ForeignWatch {
        title: job["name"].as_str().unwrap_or_default().into(),
        address: address.into(),
        schedule: if job["enabled"] == false { Schedule::Manual } else { Schedule::Every { seconds: 3600 } },
        ..ForeignWatch::default()
    };
    for (key, value) in job.as_object().into_iter().flatten() {
        if !MATCHED_KEYS.contains(&key.as_str()) && is_set(value) {
            watch.lose(format!("the setting {key}"));
        }
    }
    watch.task_options.watch.keeps_order = true;
    let mut chain = Chain { watch: &mut watch, is_markup: true };
    for (kind, argument) in filters(&job["filter"]) {
        chain.add(&kind, &argument);
    }
    if chain.is_markup && chain.watch.task_options.watch.filters.is_empty() {
        watch.lose("comparing the markup of a whole page (its text is compared; see --filter source)");
    } else {
        chain.go_by_lines();
    }
    watch.task_options.tags = texts(&job["tags"]).iter().map(|tag| Name::from_words(tag)).collect();
    watch.options.accept_self_signed = job["ssl_no_verify"] == true;
    watch.options.fetch = job["url"].is_string().then_some(FetchMode::Http);
    watch.add_headers(&job["headers"]);
    let cookies = job["cookies"].as_object().into_iter().flatten();
    let cookies: Vec<_> = cookies.map(|(name, value)| format!("{name}={}", text::value_in_words(value))).collect();
    if !cookies.is_empty() {
        watch.add_headers(&serde_json::json!({"Cookie": cookies.join("; ")}));
    }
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

/// A job's filters so far.
struct Chain<'a> {
    watch: &'a mut ForeignWatch,
    /// No filter has made text of the page yet.
    is_markup: bool,
}

impl Chain<'_> {
    fn push(&mut self, filter: Filter) {
        self.watch.task_options.watch.filters.push(filter);
    }

    /// Until `html2text`, urlwatch's lines are those of the markup.
    fn go_by_lines(&mut self) {
        if self.is_markup && !self.watch.task_options.watch.filters.contains(&Filter::Source) {
            self.push(Filter::Source);
        }
    }

    fn make_text(&mut self) {
        self.is_markup = false;
        self.push(Filter::Text);
    }

    fn add(&mut self, kind: &str, argument: &Value) {
        let keys = ["selector", "path", "re", "pattern", "query", "id", "class", "tag", "style", "method"];
        let main = keys.iter().find_map(|key| argument[key].as_str()).or(argument.as_str()).unwrap_or_default();
        let lost = format!("the filter {kind} {}", if kind == "shellpipe" { "" } else { main });
        let spelled = match kind {
            _ if NEEDLESS_FILTERS.contains(&kind) => return,
            "sort" => return self.watch.task_options.watch.keeps_order = false,
            "format-json" | "pdf2text" => return self.is_markup = false,
            "html2text" => {
                if main == "pyhtml2text" {
                    self.watch.lose("the addresses of links, which pyhtml2text shows");
                }
                return self.make_text();
            }
            "jq" => {
                self.is_markup = false;
                Some(format!("select jq:{}", main.trim()))
            }
            "css" | "xpath" => return self.select(kind, main.trim(), argument, lost.trim_end()),
            "element-by-tag" => Some(format!("select {main}")),
            "element-by-id" | "element-by-class" | "element-by-style" => {
                Some(format!("select [{}={}]", kind.trim_start_matches("element-by-"), Value::from(main)))
            }
            "grep" | "grepi" | "re.sub" | "re.findall" | "remove-duplicate-lines" => {
                self.go_by_lines();
                Some(on_lines(kind, main, argument["repl"].as_str().unwrap_or_default()))
            }
            _ => None,
        };
        self.watch.filter(spelled, lost.trim_end());
    }

    fn select(&mut self, kind: &str, main: &str, argument: &Value, lost: &str) {
        let selector = |text: &str| if kind == "xpath" { xpath_selector(text) } else { Some(text::one_line(text)) };
        for excluded in texts(&argument["exclude"]) {
            let spelled = selector(&excluded).map(|own| format!("remove {own}"));
            self.watch.filter(spelled, &format!("the removal of {excluded}"));
        }
        let [skip, most] = ["skip", "maxitems"].map(|key| number(&argument[key]).filter(|count| *count > 0.0));
        let mut path = main.to_owned();
        if kind == "xpath" {
            path = skip.map_or(path.clone(), |skip| format!("({path})[position() > {skip}]"));
            path = most.map_or(path.clone(), |most| format!("({path})[position() <= {most}]"));
        } else if skip.or(most).is_some() {
            self.watch.lose("skip and maxitems of a css filter");
        }
        self.watch.filter(selector(&path).map(|own| format!("select {own}")), lost);
        if is_set(&argument["namespaces"]) {
            self.watch.lose("the namespaces of a filter");
        }
        if argument["sort"] == true {
            self.watch.task_options.watch.keeps_order = false;
        }
        if kind == "xpath" && text::pattern(r"(?:@[\w:*-]+|text\(\))(?:\)?\[[^\]]*\])*$|^[\w-]+\(").is_match(main) {
            self.make_text();
        }
    }
}

/// Case counts in urlwatch's patterns, and `re.findall` gives whole matches unless it is told otherwise.
fn on_lines(kind: &str, source: &str, replacement: &str) -> String {
    let pattern =
        source.strip_prefix("(?i)").map_or_else(|| format!("(?-i){}", python_pattern(source)), python_pattern);
    let groups = text::pattern(r"\\(\d)|\\g<(\w+)>");
    match kind {
        "grep" => format!("keep {pattern}"),
        "grepi" => format!("drop {pattern}"),
        "re.sub" if replacement.trim().is_empty() && replacement != "\n" => format!("replace {pattern}"),
        "re.sub" => {
            let replacement = replacement.replace('$', "$$").replace('\n', r"\n");
            format!("replace {pattern} => {}", groups.replace_all(&replacement, "$${$1$2}"))
        }
        "re.findall" if groups.captures_iter(replacement).any(|group| &group[0] != r"\g<0>") => {
            format!("extract {pattern}")
        }
        "re.findall" => {
            let opening = text::pattern(r"\\.|\[[^\]]*\]|(\((?:\?P<\w+>)?)([^?])");
            let plain = opening.replace_all(&pattern, |found: &regex::Captures| {
                found.get(2).map_or(found[0].to_owned(), |next| format!("(?:{}", next.as_str()))
            });
            format!("extract {plain}")
        }
        _ => "unique".into(),
    }
}
