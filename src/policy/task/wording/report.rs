//! Finds the wish to be told the result of every run, as in "every Monday, send me the price".

use super::{chinese, prose};
use crate::domain::text::{one_line, pattern};

const REGARDLESS: &str = r"\b(?:and report (?:on |after )?(?:every|each) (?:run|check)\b|even (?:if|when) (?:nothing|it|there)(?:['’]s| has| is| does| did)?(?:n['’]t| not| no)? (?:changed?|changes|unchanged|new|the same)|whether or not (?:it|anything)(?:['’]s| has)? change[sd]|(?:on |after )?(?:every|each) (?:run|check)\b)";
const ASKING: &str = r"(?:^|[,;:] ?|\b(?:and|then|please) )(?<asking>(?:(?:send|give|show|tell|e?-?mail|text|message) (?:me|us)|let me know|report(?: on)?)(?<report> an? (?:report|update)(?: (?:of|on|about|with))?)?(?<question> whether| what| how (?:many|much))?)(?: |$)";
const SECOND_WISH: &str = r"(?:,|\band|\bbut) +(?:also )?(?:alert|tell|notify|warn|ping|let) (?:me|us)\b";
/// What follows "send me" in a request for alerts only.
const CONDITION: &str = r"\b(?:when|whenever|if|once|as soon as|only|unless|until|new|changes|updates|alerts?|notifications?|below|above|under [0-9\p{Sc}]|over [0-9\p{Sc}]|drops?)\b";

/// Whether `words` ask for a report on every run, and the words with that wish put as a watch. They are in lower case
/// and without their schedule. With no schedule, "send me the price" asks for it once.
pub fn split_report(words: &str, has_schedule: bool) -> (bool, String) {
    if chinese::is_chinese(words) {
        return chinese::split_report(words, has_schedule);
    }
    let mut words = words.to_owned();
    let regardless = pattern(REGARDLESS).find(&prose::without_quotes(&words)).map(|found| found.range());
    if let Some(range) = regardless.clone() {
        words.replace_range(range, " ");
    }
    let mut words = one_line(&words).trim_matches([' ', ',', '.']).to_owned();
    let (own_words, is_explicit) = (prose::without_quotes(&words), regardless.is_some());
    let Some((found, asking)) = pattern(ASKING).captures(&own_words).and_then(|found| {
        let asking = found.name("asking")?.range();
        Some((found, asking))
    }) else {
        return (is_explicit, words);
    };
    let (rest, question) = (&own_words[asking.end..], found.name("question").map(|word| word.as_str().trim()));
    // In "send me the price, and alert me if it is below $80", the condition is that of the second wish.
    let rest = pattern(SECOND_WISH)
        .find(rest)
        .filter(|_| rest.starts_with(" the "))
        .map_or(rest, |second| &rest[..second.start()]);
    let is_conditional = pattern(CONDITION).is_match(rest) && question != Some("whether") || rest.contains(" change");
    let is_report =
        is_explicit || has_schedule && (!is_conditional || found.name("report").is_some() && rest.is_empty());
    if is_report || has_schedule && (rest.starts_with(" the ") || rest.starts_with(" new ")) {
        words.replace_range(asking, "watch");
    }
    (is_report, words)
}

#[cfg(test)]
#[test]
fn a_report_is_told_from_an_alert() {
    use super::{read_watch, split_schedule};
    use crate::domain::{Options, Watch, text};

    for (request, is_report, fields) in [
        ("Every Monday, send me the price", true, "watch price"),
        ("email me the price every day at 8am", true, "watch price"),
        ("every morning tell me whether it is in stock", true, "watch stock and stock in"),
        ("every friday send me a report on the 'Opening hours' section", true, "watch page and section opening hours"),
        ("check the price every day and send me a report", true, "watch price"),
        ("watch the price, and tell me even if nothing has changed", true, "watch price"),
        ("tell me when it drops below $20, and report after every run", true, "watch price and below 20 USD"),
        ("every hour, tell me when it drops below $20", false, "watch price and below 20 USD"),
        ("every Monday, send me the price if it is below 15 EUR", false, "watch price and below 15 EUR"),
        ("send me the price every morning and alert me if it's below $80", true, "watch price and below 80 USD"),
        ("every day, tell me if it is in stock", false, "watch stock and stock in"),
        ("every day send me the new jobs", false, "watch items and label jobs"),
        ("every day, tell me about price changes", false, "watch price"),
        ("tell me when 'on every run' appears", false, "watch text and matching on every run"),
    ] {
        let (timing, words) = split_schedule(request, "UTC");
        let (wants_report, words) = split_report(&words, timing.schedule().is_some());
        let found = read_watch(&words);
        assert!(found.is_understood(), "{request}: {found:?}");
        let read = text::settings(found.readings(&Watch::default())[0].fields());
        assert_eq!((wants_report, read.as_str()), (is_report, fields), "{request}");
    }
    assert_eq!(split_report("send me the price", false), (false, "send me the price".into()));
}
