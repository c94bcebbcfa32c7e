//! From a job's steps to the lines of a script, and whether a script's result is the job's answer.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;
use serde_json::Value;
use url::Url;

use crate::{
    domain::{CallState, JobStep, StepCall, Trail, text},
    policy::security::scanner::Scanner,
};

/// The actions that worked, less the dead ends: whatever was left again with nothing read, sent or saved on the way.
/// `sources` are the pages that the answer was read from.
pub fn without_dead_ends(steps: &[JobStep], sources: &[Url]) -> Vec<Trail> {
    let calls = steps.iter().flat_map(|step| &step.calls).filter(|call| call.state == CallState::Ok);
    let (mut route, mut read, mut settled) = (Vec::<Trail>::new(), BTreeSet::new(), 0);
    for trail in calls.filter_map(|call| call.trail.as_ref()).filter(|trail| !trail.code.is_empty()) {
        let is_news = trail.url.as_ref().is_some_and(|url| sources.contains(url)) && read.insert(&trail.to);
        if trail.code.starts_with("await page.goto(") {
            route.truncate(settled);
        }
        match route[settled..].iter().position(|earlier| earlier.from == trail.to) {
            Some(at) if !trail.is_weighty && !is_news => route.truncate(settled + at),
            _ => route.push(trail.clone()),
        }
        if is_news || trail.is_weighty {
            settled = route.len();
        }
    }
    route.truncate(if settled > 0 { settled } else { route.len() });
    route
}

/// The steps in short, for a model: with the errors, and with no other output.
pub fn story(steps: &[JobStep]) -> String {
    let call = |StepCall { call, state, output, trail, .. }: &StepCall| {
        let code = trail.as_ref().map(|trail| trail.code.clone()).filter(|code| !code.is_empty());
        let why = (*state == CallState::Failed).then(|| format!(": {}", text::shorten(&text::one_line(output), 200)));
        format!(
            "  {} ({state}{})\n",
            text::shorten(&code.unwrap_or_else(|| call.to_string()), 300),
            why.unwrap_or_default()
        )
    };
    let step = |step: &JobStep| {
        let page = step.page.as_ref().map(|url| format!("On {url}: ")).unwrap_or_default();
        format!(
            "{}. {page}{}\n{}",
            step.number,
            text::shorten(&text::one_line(&step.summary()), 300),
            step.calls.iter().take(6).map(call).collect::<String>()
        )
    };
    Scanner::default().clean(&steps.iter().map(step).collect::<String>()) + "\n"
}

/// Each without its separators, so that 1,299.50 is 1299.5. Single digits are too common to mean anything.
fn figures_in(text: &str) -> BTreeSet<String> {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"https?://\S+"));
    static FIGURE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"([0-9]+(?:[.,][0-9]{3})*)(?:[.,]([0-9]{1,2}))?"));
    let figure = |found: regex::Captures| {
        let cents = found.get(2).map_or("", |cents| cents.as_str()).trim_end_matches('0');
        format!("{}.{cents}", found[1].replace(['.', ','], "")).trim_end_matches('.').to_owned()
    };
    FIGURE.captures_iter(&ADDRESS.replace_all(text, "")).map(figure).filter(|figure| figure.len() > 1).collect()
}

fn texts_in(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(fields) => fields.values().flat_map(texts_in).collect(),
        Value::Null => Vec::new(),
        other => vec![text::value_in_words(other)],
    }
}

/// How a trial's result compares with what the job found, in words. The error is that they have nothing in common.
pub fn compare(found: &str, result: &Value) -> Result<String, String> {
    let texts = texts_in(result);
    let (wanted, given) = (figures_in(found), figures_in(&texts.join(" ")));
    let lacking: Vec<&String> = wanted.difference(&given).collect();
    let is_quoted = |text: &String| text.len() > 2 && found.to_lowercase().contains(&text.to_lowercase());
    match (wanted.len() - lacking.len(), texts.iter().filter(|text| is_quoted(text)).count()) {
        (0, 0) => Err("Nothing in the script's result is in the job's answer.".into()),
        (_, quoted) if wanted.is_empty() => {
            Ok(format!("{quoted} of the result's {} values are in the job's answer.", texts.len()))
        }
        (shared, _) if lacking.is_empty() => Ok(format!("The result has every figure of the job's answer ({shared}).")),
        _ => Ok(format!("The job's answer has {}, and the result does not.", text::list(lacking.iter().take(8)))),
    }
}

/// A figure that the job read and the script has written into it, where it was not the user's own.
pub fn copied_figure(found: &str, source: &str, known: &str) -> Option<String> {
    let (written, known) = (figures_in(source), figures_in(known));
    figures_in(found)
        .into_iter()
        .find(|figure| figure.contains('.') && written.contains(figure) && !known.contains(figure))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::ToolCall;

    /// Each word is the page that an action leads to: by `goto` with @, and sending something with !.
    fn route(moves: &str, sources: &str) -> String {
        let address = |page: &str| Url::parse(&format!("https://a.test/{page}")).unwrap();
        let (mut from, mut calls) = (String::new(), Vec::new());
        for word in moves.split(' ') {
            let to = word.trim_matches(['@', '!']).to_owned();
            let code = format!("await page.{}({to})", if word.starts_with('@') { "goto" } else { "click" });
            let trail = Trail {
                was_agreed: false,
                found: String::new(),
                description: String::new(),
                from: std::mem::replace(&mut from, to.clone()),
                url: Some(address(&to)),
                to,
                code,
                is_weighty: word.ends_with('!'),
            };
            calls.push(StepCall {
                state: CallState::Ok,
                trail: Some(trail),
                ..StepCall::queued(String::new(), ToolCall::parse("", "").unwrap())
            });
        }
        let (heard, page, outline, thought, reasoning, at, step_mode) = Default::default();
        let steps = [JobStep { number: 1, at, heard, step_mode, page, outline, thought, calls, reasoning }];
        let kept = without_dead_ends(&steps, &sources.split(' ').map(address).collect::<Vec<_>>());
        kept.iter().map(|trail| trail.to.as_str()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn dead_ends_go_and_what_was_read_or_sent_stays() {
        assert_eq!(route("@home blog post blog home shop tea", "tea"), "home shop tea");
        assert_eq!(route("@list a list wrong list b list", "a b"), "list a list b");
        assert_eq!(route("@wrong deeper @shop tea", "tea"), "shop tea");
        assert_eq!(route("@login home! @report", "report"), "login home report");
    }

    #[test]
    fn a_result_is_held_against_the_answer() {
        let answer = "Tea costs $1,299.50 at https://a.test:8080/12, and pots 30.";
        assert!(compare(answer, &json!({"tea": 1299.5, "pot": "30,00 €"})).unwrap().contains("every figure"));
        assert!(compare(answer, &json!([1299.5])).unwrap().contains("has 30,"));
        assert!(compare(answer, &json!({"tea": null, "count": 12})).is_err());
        assert_eq!(copied_figure(answer, "return {tea: 1299.5}", ""), Some("1299.5".into()));
        assert_eq!(copied_figure(answer, "price < 1299.5", "below 1299.50"), None);
    }
}
