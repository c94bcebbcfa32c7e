//! changedetection.io's filters, triggers and conditions, as filters and rules.

use serde_json::Value;

use super::{
    super::watch::{ForeignWatch, is_set, number, python_pattern, xpath_selector},
    Settings, jsonpath,
};
use crate::domain::{ChangeKind, Filter, Rule, Test, text};

pub fn add(watch: &mut ForeignWatch, settings: &Settings, is_source: bool) {
    let old = settings.own;
    select(watch, settings);
    watch.task_options.watch.filters.extend(is_source.then_some(Filter::Source));

    let kinds = [ChangeKind::Added, ChangeKind::Removed, ChangeKind::Replaced];
    let told: Vec<_> = kinds.into_iter().filter(|kind| old[format!("filter_text_{kind}")] != false).collect();
    // It then holds triggers and conditions against the changed lines alone.
    let is_of_changes = (1..kinds.len()).contains(&told.len());
    let [ignored, mut triggers, mut forbidden, wanted, extracted] =
        ["ignore_text", "trigger_text", "text_should_not_be_present", "extract_lines_containing", "extract_text"]
            .map(|key| settings.all(key));
    // Ignored lines count for conditions and for forbidden text, so there they stay in the result.
    let reads_ignored =
        (!forbidden.is_empty() || is_set(&old["conditions"])) && triggers.is_empty() && extracted.is_empty();
    for text in &ignored {
        let (pattern, what) = (expression(text), format!("the ignored text {text}"));
        let whole_line = format!("^.*(?:{pattern}).*$");
        if text.starts_with('/') && text.rsplit('/').next().is_some_and(|flags| flags.len() < 4 && flags.contains('s'))
        {
            watch.filter(Some(format!(r"replace [^\n]*(?:{pattern})[^\n]*")), &what);
        } else if reads_ignored && regex::Regex::new(&whole_line).is_ok() {
            watch.task_options.ignore.push(whole_line);
        } else {
            watch.filter(Some(format!("drop {pattern}")), &what);
        }
    }
    if !wanted.is_empty() {
        let any = wanted.iter().map(|text| literal(text)).collect::<Vec<_>>().join("|");
        watch.filter(Some(format!("keep {any}")), "the lines to extract");
    }
    for text in &extracted {
        watch.filter(Some(format!("extract {}", expression(text))), &format!("the extraction of {text}"));
    }
    watch.task_options.watch.filters.extend((old["remove_duplicate_lines"] == true).then_some(Filter::Unique));
    if is_of_changes {
        watch.task_options.watch.tell_of.extend(told);
        for (verb, texts) in
            [("keep", &mut triggers), ("drop", &mut forbidden)].into_iter().filter(|(_, texts)| !texts.is_empty())
        {
            let any = texts.drain(..).map(|text| format!("(?:{})", expression(&text))).collect::<Vec<_>>().join("|");
            watch.filter(Some(format!("{verb} {any}")), "a trigger on changed lines");
        }
    }

    let test =
        |verb: &str, text: &String| (format!("{verb} {}", in_any_line(expression(text))).parse().ok(), text.clone());
    add_rule(watch, triggers.iter().map(|text| test("has", text)).collect(), "the trigger");
    for text in &forbidden {
        add_rule(watch, vec![test("lacks", text)], "the forbidden text");
    }
    let conditions = old["conditions"].as_array().into_iter().flatten().filter_map(condition);
    if is_of_changes && conditions.clone().next().is_some() {
        watch.lose("conditions on changed lines");
    } else if old["conditions_match_logic"] == "ANY" {
        add_rule(watch, conditions.collect(), "the condition");
    } else {
        conditions.for_each(|test| add_rule(watch, vec![test], "the condition"));
    }

    let own = &mut watch.task_options.watch;
    (own.keeps_order, own.only_unseen) = (old["sort_text_alphabetically"] != true, old["check_unique_lines"] == true);
    // Its rules know JSON as it is written.
    own.filters.extend(
        (!is_source && (!own.only_if.is_empty() || reads_ignored) && !own.filters.is_empty()).then_some(Filter::Text),
    );
}

fn select(watch: &mut ForeignWatch, settings: &Settings) {
    for filter in settings.all("subtractive_selectors") {
        watch.filter(selector(&filter).map(|own| format!("remove {own}")), &format!("the removal of {filter}"));
    }
    let mut filters = [settings.all("include_filters"), settings.all("css_filter")].concat();
    filters.extend((settings.own["track_ldjson_price_data"] == "accepted").then(|| "json:$..offers".into()));
    for filter in filters {
        let verb = match watch.task_options.watch.filters.last() {
            Some(Filter::Select(_) | Filter::Also(_)) => "also",
            _ => "select",
        };
        watch.filter(selector(&filter).map(|own| format!("{verb} {own}")), &format!("the filter {filter}"));
    }
}

pub fn selector(filter: &str) -> Option<String> {
    match filter.split_once(':') {
        _ if filter.starts_with('/') => xpath_selector(filter),
        Some(("xpath" | "xpath1", path)) => xpath_selector(path.trim()),
        Some(("jq" | "jqraw", own)) => Some(format!("jq:{}", own.trim())),
        Some(("json", path)) => jsonpath::to_jq(path).map(|own| format!("jq:{own}")),
        _ => Some(filter.trim_matches(',').replace(":-soup-contains(", ":contains(")),
    }
}

/// The tests are alternatives. Without one of them the rest would hold back too much, so all go.
fn add_rule(watch: &mut ForeignWatch, tests: Vec<(Option<Test>, String)>, noun: &str) {
    if tests.iter().any(|(test, _)| test.is_none()) {
        watch.lose(format!("{noun} {}", tests.into_iter().map(|(_, words)| words).collect::<Vec<_>>().join(" or ")));
    } else if !tests.is_empty() {
        watch.task_options.watch.only_if.push(Rule(tests.into_iter().filter_map(|(test, _)| test).collect()));
    }
}

/// None for a row that was not filled in. Else its test, if errand has one, and its words.
fn condition(row: &Value) -> Option<(Option<Test>, String)> {
    let part = |key: &str| Some(text::value_in_words(&row[key])).filter(|text| is_set(&row[key]) && text != "None");
    let (field, operator, value) = (part("field")?, part("operator")?, part("value")?);
    let (words, limit) = (literal(&value), number(&row["value"]));
    let measured = |measure: &str, relation: &str| limit.map(|limit| format!("{measure} {relation} {limit}"));
    let spelled = match (field.as_str(), operator.replace("==", "=").as_str()) {
        ("extracted_number", relation) => measured("number", relation),
        ("word_count", relation) => measured("words", relation),
        ("page_filtered_text", "length_min") => measured("length", ">="),
        ("page_filtered_text", "length_max") => measured("length", "<="),
        ("page_filtered_text", "in") => Some(format!("has (?-i){words}")),
        ("page_filtered_text", "!in") => Some(format!("lacks (?-i){words}")),
        ("page_filtered_text", "=") => Some(format!("has (?-i)^{words}$")),
        ("page_filtered_text", "!=") => Some(format!("lacks (?-i)^{words}$")),
        ("page_filtered_text", "starts_with") => Some(format!("has ^{words}")),
        ("page_filtered_text", "ends_with") => Some(format!("has {words}$")),
        ("page_filtered_text", "contains_regex") => Some(format!("has {}", python_pattern(&value))),
        ("page_filtered_text", "!contains_regex") => Some(format!("lacks {}", python_pattern(&value))),
        _ => None,
    };
    Some((spelled.and_then(|text| text.parse().ok()), format!("{field} {operator} {value}")))
}

fn literal(text: &str) -> String {
    fancy_regex::escape(&text::one_line(text)).into()
}

fn in_any_line(pattern: String) -> String {
    if pattern.contains('^') || pattern.replace(r"\$", "").contains('$') { format!("(?m){pattern}") } else { pattern }
}

/// Its texts are plain, unless they stand between slashes. Case counts only with flags that leave out `i`.
fn expression(text: &str) -> String {
    let parts = text.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
    let Some((source, flags)) = parts.filter(|(_, flags)| flags.chars().all(|flag| "aimsux".contains(flag))) else {
        return literal(text);
    };
    let kept: String = flags.chars().filter(|flag| "msx".contains(*flag)).collect();
    let flags = if flags.is_empty() || flags.contains('i') { kept } else { kept + "-i" };
    if flags.is_empty() { python_pattern(source) } else { format!("(?{flags}){}", python_pattern(source)) }
}
