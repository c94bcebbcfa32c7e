//! Finds an address and a schedule in a request's plain words.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use crate::domain::{Schedule, parse_address, text::pattern};

const NUMBERS: [&str; 12] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];
const DAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

static INTERVAL: LazyLock<Regex> = LazyLock::new(|| {
    let count = format!(r"(?:(?<count>[0-9]+|other|half an?|half|fifteen|twenty|thirty|{})[ -]?)?", NUMBERS.join("|"));
    let unit = r"(?<unit>s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|weeks?)";
    pattern(&format!(
        r"\b(?:(?<times>twice|[a-z0-9]+ times) )?(?:(?:every|each|once an?|once per|an?|per) {count}{unit}|(?<adverb>hourly|daily|weekly))\b"
    ))
});
static CALENDAR: LazyLock<Regex> = LazyLock::new(|| {
    let day = format!(r"(?:weekday|workday|weekend|morning|afternoon|evening|night|{})", DAYS.join("|"));
    pattern(&format!(r"\b(?:(?:every|each) {day}s?|(?:on )?{day}s)(?:(?:,| and|, and)? {day}s?)*\b"))
});
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let hour = format!("(?<hour>[0-9]{{1,2}}|noon|midnight|{})", NUMBERS.join("|"));
    pattern(&format!(r"\bat {hour}(?::(?<minute>[0-9]{{2}}))? ?(?<half>am|pm|o'clock)?(?:$|[ ,;!?]|\.(?:$| ))"))
});

static TOO_INTRICATE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bat [a-z0-9:]+ ?(?:am|pm)?(?:,| and) (?:at )?(?:[0-9]|noon|midnight)|\bmonth"));

/// The first address in a request, and the request without it.
pub fn split_address(request: &str) -> (Option<Url>, String) {
    let mut words: Vec<&str> = request.split_whitespace().collect();
    let explicit = words.iter().position(|word| word.contains("://"));
    let at = explicit.or_else(|| words.iter().position(|word| bare_address(word).is_some()));
    let url = at.and_then(|at| parse_address(unpunctuated(words[at])).ok().inspect(|_| _ = words.remove(at)));
    (url, words.join(" "))
}

/// All of them, less what is more likely the name of a file.
pub fn addresses_in(request: &str) -> Vec<Url> {
    static FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^[^:/]*\.(?:md|sh|py|rs|pl|zip|mov|cc|so|ps|tf)$"));
    let words = request.split_whitespace().map(unpunctuated).filter(|word| !FILE.is_match(word));
    words.filter_map(|word| if word.contains("://") { parse_address(word).ok() } else { bare_address(word) }).collect()
}

/// Whether a request is for something that goes on, rather than for something to be done now.
pub fn is_standing_order(request: &str) -> bool {
    static WATCH: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)^(?:please )?(?:watch|monitor|track)\b|\b(?:(?:tell|notify|alert|ping|email) me|let me know) (?:when|whenever|if|once|about new|of new)\b|\b(?:every|each) (?:[0-9]+ ?[a-z]+|hour|day|week|month|morning|evening|night|\w+day)\b|\b(?:hourly|daily|weekly)(?:$|[,.]| at )",
        )
    });
    WATCH.is_match(&split_address(request).1)
}

fn unpunctuated(word: &str) -> &str {
    let word =
        word.trim_start_matches(['<', '(', '"', '\'']).trim_end_matches(['>', '"', '\'', ',', '.', ';', ':', '!', '?']);
    if word.contains('(') { word } else { word.trim_end_matches(')') }
}

/// Tells `shop.com/kettle` and `localhost:8080` from `19.99` and `e.g.`.
fn bare_address(word: &str) -> Option<Url> {
    let word = unpunctuated(word);
    let url = parse_address(word).ok()?;
    let is_host = match url.domain() {
        Some(name) => name == "localhost" || name.contains('.') && (word.contains('/') || has_known_suffix(name)),
        None => word.starts_with(url.host_str()?),
    };
    is_host.then_some(url)
}

fn has_known_suffix(name: &str) -> bool {
    psl::suffix(name.as_bytes()).is_some_and(|suffix| suffix.is_known())
}

/// The schedule that a request names, and the request in lower case without those words.
pub fn split_schedule(request: &str, zone: &str) -> (Option<Schedule>, String) {
    let request = request.to_lowercase();
    // More than these words can be trusted with; a model is left to read it.
    if TOO_INTRICATE.is_match(&request) {
        return (None, request);
    }
    let calendar = CALENDAR.find(&request).map(|found| found.as_str());
    let interval = INTERVAL.captures(&request).and_then(|found| interval(&found));
    let daily = interval == Some(Schedule::Every { seconds: 86_400 });
    let time = TIME.captures(&request).and_then(|found| time(&found, calendar.unwrap_or_default()));
    let schedule = match (calendar, &interval) {
        (None, Some(_)) if !(daily && time.is_some()) => interval.clone(),
        (None, None) => return (None, request),
        // "Every hour on weekdays" is more than these words can be trusted with.
        (Some(_), Some(_)) if !daily => return (None, request),
        (calendar, _) => {
            let calendar = calendar.unwrap_or_default();
            let usual = [("afternoon", 15), ("evening", 18), ("night", 22)]
                .into_iter()
                .find(|(word, _)| calendar.contains(word));
            let (hour, minute) = time.unwrap_or((usual.map_or(9, |(_, hour)| hour), 0));
            Schedule::cron(&format!("{minute} {hour} * * {}", days(calendar)), zone).ok()
        }
    };
    let rest =
        [&INTERVAL, &CALENDAR, &TIME].iter().fold(request.clone(), |text, words| words.replace(&text, " ").into());
    (schedule, rest)
}

fn number(word: &str) -> Option<u32> {
    match word {
        "other" => Some(2),
        "fifteen" => Some(15),
        "twenty" => Some(20),
        "thirty" => Some(30),
        _ => (1..).zip(NUMBERS).find(|(_, name)| *name == word).map(|(number, _)| number).or(word.parse().ok()),
    }
}

fn interval(found: &regex::Captures) -> Option<Schedule> {
    let size: u32 = match found.name("unit").or(found.name("adverb"))?.as_str().chars().next()? {
        's' => 1,
        'm' => 60,
        'h' => 3600,
        'd' => 86_400,
        _ => 604_800,
    };
    let seconds = match found.name("count").map(|count| count.as_str()) {
        None => size,
        Some(count) if count.starts_with("half") => size / 2,
        Some(count) => number(count)?.checked_mul(size)?,
    };
    let times = match found.name("times").map(|times| times.as_str().trim_end_matches(" times")) {
        Some("twice") => 2,
        Some(times) => number(times)?,
        // "For a day" is no interval.
        None if ["a ", "an ", "per "].iter().any(|start| found[0].starts_with(start)) => return None,
        None => 1,
    };
    let seconds = seconds.checked_div(times)?;
    (seconds > 0).then_some(Schedule::Every { seconds })
}

fn time(found: &regex::Captures, calendar: &str) -> Option<(u32, u32)> {
    let late = ["afternoon", "evening", "night"].iter().any(|word| calendar.contains(word));
    let hour = match (&found["hour"], found.name("half").map(|half| half.as_str())) {
        ("noon", _) => 12,
        ("midnight", _) => 0,
        (hour, Some("am")) => number(hour)? % 12,
        (hour, half) if late || half == Some("pm") => number(hour)? % 12 + 12,
        (hour, _) => number(hour)?,
    };
    Some((hour, found.name("minute").map_or(Some(0), |minute| minute.as_str().parse().ok())?))
}

fn days(calendar: &str) -> String {
    let named =
        DAYS.iter().enumerate().filter(|(_, day)| calendar.contains(*day)).map(|(number, _)| number.to_string());
    let groups = [("weekday", "1-5"), ("workday", "1-5"), ("weekend", "0,6")];
    let groups = groups.into_iter().filter(|(word, _)| calendar.contains(word)).map(|(_, days)| days.to_owned());
    Some(groups.chain(named).collect::<Vec<_>>().join(","))
        .filter(|days| !days.is_empty())
        .unwrap_or_else(|| "*".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schedules_in_plain_words() {
        let cron = |expression| Schedule::cron(expression, "UTC").ok();
        for (words, schedule) in [
            ("Check it every weekday at nine", cron("0 9 * * 1-5")),
            ("daily at 6:30pm, please", cron("30 18 * * *")),
            ("on Mondays and Thursdays", cron("0 9 * * 1,4")),
            ("every Friday evening at 7", cron("0 19 * * 5")),
            ("every 5s", Schedule::every("5s").ok()),
            ("every half hour", Schedule::every("30m").ok()),
            ("hourly", Schedule::every("1h").ok()),
            ("twice a day", Schedule::every("12h").ok()),
            ("3 times daily", Schedule::every("8h").ok()),
            ("at 9am and 5pm every day", None),
            ("for a day", None),
            ("when it sells at 19.99", None),
        ] {
            assert_eq!(split_schedule(words, "UTC").0, schedule, "{words}");
        }
    }

    #[test]
    fn an_address_is_told_from_an_amount() {
        let (url, rest) = split_address("is it under 19.99, e.g. at (shop.example.com/kettle)?");
        assert_eq!(url.unwrap().as_str(), "https://shop.example.com/kettle");
        assert_eq!(rest, "is it under 19.99, e.g. at");
        assert_eq!(split_address("below 20 or 1.299").0, None);
    }
}
