//! The schedule that a request names. It is taken only if every word about time has been understood.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{
    chinese, prose,
    schedule_phrase::{Clock, DAY, DAY_WORD, DayPart, Days, HOUR, Phrase, WEEK},
};
use crate::domain::{
    Fault, Schedule,
    text::{one_line, pattern},
};

/// Stands where a schedule's words were taken out.
const GAP: &str = "\u{2}";

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    let part = r"[^\s\p{Han}，。；：、]";
    pattern(&format!(r"{part}+://{part}+|[\w\-&&\P{{Han}}]{{2,}}\.[a-z]{{2,}}{part}*"))
});
static WORD_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[\s(,;])[\w@]"));
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\s,(]*(?:and )?"));
/// Phrases that can only be a schedule. Others, such as "on Mondays" or "daily", may describe what is watched.
static EXPLICIT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:every|each|once|twice|\w+ times)|\b(?:every|each) month"));
static CLAUSE_START: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:^|[,;:.(!\n0-9]|\b(?:check|run|look|it|this|price|page|changes|stock|me|only|just|again|instead|please|but))\s*$",
    )
});
static CLAUSE_END: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\s*(?:$|[,;:.!?)\n\x01]|(?:and|please|instead|check|tell|let|watch|notify|alert|send|until|for|if|when)\b)",
    )
});
/// Words that, left over, may be a schedule or a part of one.
static ABOUT_TIME: LazyLock<Regex> = LazyLock::new(|| {
    let unit = r"(?:second|minute|min|hour|hr|day|week|fortnight|month|quarter|year|morning|afternoon|evening|night)s?";
    let months = "january|february|march|april|june|july|august|september|october|november|december|in may";
    pattern(&format!(
        r"\b(?:{DAY_WORD}|(?:every|each|once|twice|times|per)(?: \w+){{0,3}} {unit}|every [0-9]+\w*|(?:bi|half-)?(?:hour|dai|night|week|fortnight|month|quarter|year|annual)ly|(?:at|in the) (?:night|morning|evening)|noon|midday|midnight|tonight|tomorrow|[0-9]{{1,2}}(?:[:.][0-9]{{2}})? ?[ap]\.?m|at [0-9]{{1,2}}:[0-9]{{2}}|{months})\b"
    ))
});
/// Words that, beside a schedule, may narrow or shift it.
static QUALIFIER: LazyLock<Regex> = LazyLock::new(|| {
    let anywhere = r"(?:minute|hour|day|week|month|year|morning|afternoon|evening|night|holiday)s?|except|excluding|skip\w*|starting|beginning|today|christmas|summer|winter|time|timezone|[ecmp][sd]?t|cest|bst|ist|jst|aest|utc|gmt|[0-9]+(?:st|nd|rd|th)";
    let before =
        "not|never|no|first|second|third|fourth|last|other|alternate|almost|or|before|after|until|is|sells|costs";
    let after = r"[0-9%+\-–\p{Sc}]|:[0-9]|(?:or|at|in|on|from|to|till|between|during|before|after|around|by|unless|but|while|of|and a|thirty|fifteen|forty|dollars?|euros?|pounds?|percent)\b";
    pattern(&format!(r"\b(?:{anywhere})\b|\b(?:{before})\s*\x02|\x02[\s,(]*(?:{after})"))
});

#[derive(Clone, Debug, PartialEq)]
pub enum Timing {
    Unstated,
    Understood(Schedule),
    /// The words about time, which make no schedule that errand is sure of.
    Unclear(String),
}

impl Timing {
    /// None also where it is unclear, for a model to read.
    pub fn schedule(self) -> Option<Schedule> {
        if let Self::Understood(schedule) = self { Some(schedule) } else { None }
    }

    /// For where no model will read the request.
    pub fn or_refuse(self) -> Result<Option<Schedule>, Fault> {
        match self {
            Self::Unclear(words) => {
                let [times, interval] = if chinese::has_han(&words) {
                    ["每个工作日下午五点", "每 2 小时"]
                } else {
                    ["every weekday at 5pm", "every 2 hours"]
                };
                Err(Fault::usage(format!(
                    "The schedule in \"{words}\" is not clear. Word it like \"{times}\" or \"{interval}\", or use --every or --cron. Put words that are not a schedule in quotes."
                )))
            }
            timing => Ok(timing.schedule()),
        }
    }
}

/// The request's schedule, and the request in lower case without the words of a schedule that was understood.
pub fn split_schedule(request: &str, zone: &str) -> (Timing, String) {
    let lower = request.to_lowercase();
    let own_words = prose::without_quotes(&prose::without_code(&lower));
    let own_words = ADDRESS.replace_all(&own_words, |found: &regex::Captures| "\u{1}".repeat(found[0].len()));
    let is_chinese = chinese::has_han(&own_words);
    let in_chinese = is_chinese.then(|| chinese::phrases_in(&own_words)).filter(|(phrases, _)| !phrases.is_empty());
    let (phrases, spans) = in_chinese.unwrap_or_else(|| phrases_in(&own_words));
    let without_spans = |text: &str, filler: &str| {
        let mut text = text.to_owned();
        for span in spans.iter().rev() {
            text.replace_range(span.clone(), filler);
        }
        text
    };
    let left_over = without_spans(&own_words, GAP);
    let doubt = ABOUT_TIME.find(&left_over).or_else(|| QUALIFIER.find(&left_over).filter(|_| !spans.is_empty()));
    let doubt = doubt.or_else(|| is_chinese.then(|| chinese::words_about_time(&left_over, !spans.is_empty()))?);
    match (doubt, Wording::of(phrases).and_then(|wording| wording.schedule(zone))) {
        (None, _) if spans.is_empty() => (Timing::Unstated, one_line(&lower)),
        (None, Some(schedule)) => (Timing::Understood(schedule), one_line(&without_spans(&lower, " "))),
        (doubt, _) => {
            let doubt = doubt.map(|words| words.as_str().trim_matches(|c: char| !c.is_alphanumeric()));
            let words: Vec<&str> = spans.iter().map(|span| &lower[span.clone()]).chain(doubt).collect();
            (Timing::Unclear(words.join(" … ")), one_line(&lower))
        }
    }
}

/// Finds the runs of adjacent phrases that are meant as a schedule, and where they stand.
fn phrases_in(text: &str) -> (Vec<Phrase>, Vec<Range<usize>>) {
    let (mut phrases, mut spans, mut searched) = (Vec::new(), Vec::new(), 0);
    for word in WORD_START.find_iter(text) {
        let start = text.floor_char_boundary(word.end() - 1);
        if start < searched {
            continue;
        }
        let (mut run, mut end, mut next, mut is_explicit) = (Vec::new(), start, start, false);
        while let Some((phrase, length)) = Phrase::at_start_of(&text[next..]) {
            end = next + length;
            is_explicit |= EXPLICIT.is_match(&text[next..end]);
            next = end + SEPARATOR.find(&text[end..]).map_or(0, |separator| separator.end());
            run.push(phrase);
        }
        searched = end;
        let is_clause = || CLAUSE_START.is_match(&text[..start]) && CLAUSE_END.is_match(&text[end..]);
        // "At 20" and "the first" alone are more often about the page.
        let is_incidental =
            spans.is_empty() && matches!(run[..], [Phrase::DayOfMonth(_) | Phrase::Times(_) | Phrase::Window(..)]);
        if !run.is_empty() && !is_incidental && (is_explicit || is_clause()) {
            phrases.append(&mut run);
            spans.push(start..end);
        }
    }
    (phrases, spans)
}

/// At most one phrase of each kind.
#[derive(Default)]
struct Wording {
    interval: Option<(u32, u32)>,
    is_monthly: bool,
    day_of_month: Option<String>,
    days: Option<Days>,
    except: Option<Days>,
    part: Option<DayPart>,
    times: Option<Vec<Clock>>,
    window: Option<(Clock, Clock)>,
    zone: Option<&'static str>,
}

impl Wording {
    fn of(phrases: Vec<Phrase>) -> Option<Self> {
        let mut wording = Self::default();
        for phrase in phrases {
            let is_repeated = match phrase {
                Phrase::Interval { times, seconds } => wording.interval.replace((times, seconds)).is_some(),
                Phrase::Monthly => std::mem::replace(&mut wording.is_monthly, true),
                Phrase::DayOfMonth(day) => wording.day_of_month.replace(day).is_some(),
                Phrase::Days(days) => wording.days.replace(days).is_some(),
                Phrase::Except(days) => wording.except.replace(days).is_some(),
                Phrase::Part(part) => wording.part.replace(part).is_some(),
                Phrase::Times(times) => wording.times.replace(times).is_some(),
                Phrase::Window(from, to) => wording.window.replace((from, to)).is_some(),
                Phrase::Zone(zone) => wording.zone.replace(zone).is_some(),
            };
            if is_repeated {
                return None;
            }
        }
        Some(wording)
    }

    fn schedule(&self, zone: &str) -> Option<Schedule> {
        let days = Days(self.days.unwrap_or(Days::ALL).0 & !self.except.map_or(0, |except| except.0));
        let has_date = self.is_monthly || self.day_of_month.is_some();
        let has_time = self.times.is_some() || self.part.is_some();
        let time_of_day = match self.interval {
            _ if has_date && (!self.is_monthly || self.interval.is_some() || days != Days::ALL) => return None,
            Some((times, seconds)) if days == Days::ALL && !has_time && self.window.is_none() => {
                return Some(Schedule::Every { seconds: seconds / times });
            }
            Some((times, seconds)) if seconds / times < DAY && !has_time => self.all_day(seconds / times)?,
            _ if self.window.is_some() => return None,
            Some((times, DAY)) if times as usize == self.times.as_ref().map_or(1, Vec::len) || times == 1 => {
                self.set_times(days)?
            }
            Some((times, WEEK)) if self.days.is_some() && [1, days.0.count_ones()].contains(&times) => {
                self.set_times(days)?
            }
            None if has_date || self.days.is_some() || self.part.is_some() => self.set_times(days)?,
            _ => return None,
        };
        let date = self.day_of_month.as_deref().unwrap_or(if self.is_monthly { "1" } else { "*" });
        Schedule::cron(&format!("{time_of_day} {date} * {}", day_field(days)?), self.zone.unwrap_or(zone)).ok()
    }

    /// Cron's minute and hour for an interval within a day. Cron can repeat only by a divisor of an hour or a day.
    fn all_day(&self, seconds: u32) -> Option<String> {
        let hours = match self.window {
            None => 0..=24,
            Some((from, to)) if from.minute + to.minute == 0 => {
                let start = hour_of(from, None)?;
                let end = if to.hour == 0 { 24 } else { to.hour + 12 * u32::from(!to.is_24_hour && to.hour <= start) };
                (start < end).then_some(start..=end)?
            }
            Some(_) => return None,
        };
        if seconds.is_multiple_of(HOUR) && (self.window.is_some() || DAY.is_multiple_of(seconds)) {
            let hours = hours.step_by((seconds / HOUR) as usize).filter(|hour| *hour < 24);
            return Some(format!("0 {}", field(hours, 24)));
        }
        let minutes = (seconds.is_multiple_of(60) && HOUR.is_multiple_of(seconds)).then_some(seconds / 60)?;
        Some(format!("*/{minutes} {}", field(*hours.start()..*hours.end(), 24)))
    }

    /// Cron's minute and hour for times of day. One line has the same minute in every hour.
    fn set_times(&self, days: Days) -> Option<String> {
        let Some(times) = &self.times else {
            let hour = match self.part {
                None | Some(DayPart::Morning) => 9,
                Some(DayPart::Afternoon) => 15,
                Some(DayPart::Evening) => 18,
                Some(DayPart::Night) => 22,
            };
            return Some(format!("0 {hour}"));
        };
        let mut hours = times.iter().map(|time| hour_of(*time, self.part)).collect::<Option<Vec<_>>>()?;
        // "Friday night at 2" is on Saturday for most people, but not for all.
        let is_day_unclear =
            self.part == Some(DayPart::Night) && days != Days::ALL && hours.iter().any(|hour| *hour < 12);
        // In "at 8 and 10pm", the first may be either.
        let is_half_unclear = self.part.is_none()
            && matches!(times[..], [first, .., last] if !first.is_24_hour && last.is_24_hour && first.hour + 12 < last.hour);
        let (minute, count) = (times.first()?.minute, hours.len());
        hours.sort_unstable();
        hours.dedup();
        let is_one_line = times.iter().all(|time| time.minute == minute) && hours.len() == count;
        (is_one_line && !is_day_unclear && !is_half_unclear).then(|| format!("{minute} {}", field(hours, 24)))
    }
}

/// None where it could as well be before as after noon.
fn hour_of(time: Clock, part: Option<DayPart>) -> Option<u32> {
    match (part, time.hour) {
        _ if time.is_24_hour => Some(time.hour),
        (None, 6..=12) | (Some(DayPart::Morning), 1..=11) | (Some(DayPart::Afternoon), 12) => Some(time.hour),
        (Some(DayPart::Night), 1..=5 | 12) => Some(time.hour % 12),
        (Some(DayPart::Afternoon | DayPart::Evening | DayPart::Night), 1..=11) => Some(time.hour + 12),
        _ => None,
    }
}

fn day_field(days: Days) -> Option<String> {
    (days.0 != 0).then(|| field((0..7).filter(|day| days.0 & (1 << day) != 0), 7))
}

/// A cron field of ascending values, of which there can be `all`.
fn field(values: impl IntoIterator<Item = u32>, all: usize) -> String {
    let values: Vec<u32> = values.into_iter().collect();
    let range = |run: &[u32]| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        few => few.iter().map(u32::to_string).collect::<Vec<_>>().join(","),
    };
    if values.len() == all {
        "*".into()
    } else {
        values.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timing(words: &str) -> Timing {
        split_schedule(words, "UTC").0
    }

    #[test]
    fn schedules_that_are_understood() {
        for (words, expected) in [
            ("Check it every weekday at nine", "0 9 * * 1-5"),
            ("daily at 6:30pm, please", "30 18 * * *"),
            ("on Mondays and Thursdays", "0 9 * * 1,4"),
            ("watch the price on Mondays and Thursdays at 7.30pm", "30 19 * * 1,4"),
            ("every Friday evening at 7", "0 19 * * 5"),
            ("every day except Sundays", "0 9 * * 1-6"),
            ("every day but not at weekends", "0 9 * * 1-5"),
            ("weekdays except Friday at half past 7", "30 7 * * 1-4"),
            ("every hour, but not on Sat or Sun", "0 * * * 1-5"),
            ("every hour, tell me when it changes, except at the weekend", "0 * * * 1-5"),
            ("every weekday at 5 p.m., tell me about new flats", "0 17 * * 1-5"),
            ("every night at 2", "0 2 * * *"),
            ("nightly at 11", "0 23 * * *"),
            ("at 12 every night", "0 0 * * *"),
            ("every day at 7 in the evening", "0 19 * * *"),
            ("every day at 12am", "0 0 * * *"),
            ("at 9am and 5pm every day", "0 9,17 * * *"),
            ("twice a day at 08:15 and 20:15", "15 8,20 * * *"),
            ("Friday to Monday at noon", "0 12 * * 0,1,5,6"),
            ("Mon, Wed & Fri 8am", "0 8 * * 1,3,5"),
            ("every 15 minutes between 9 and 5 on weekdays", "*/15 9-16 * * 1-5"),
            ("every 4 hours from 8am to 8pm", "0 8,12,16,20 * * *"),
            ("once a week on Tuesday", "0 9 * * 2"),
            ("on the 15th of every month at 10", "0 10 15 * *"),
            ("every 5s", "5s"),
            ("every half hour", "30m"),
            ("tell me when it is below $20 hourly", "1h"),
            ("twice a day", "12h"),
            ("3 times daily", "8h"),
            ("every other day", "2d"),
            ("tell me when \"open every day at 9\" appears, every 2 hours", "2h"),
        ] {
            let expected = Schedule::every(expected).or_else(|_| Schedule::cron(expected, "UTC")).unwrap();
            assert_eq!(timing(words), Timing::Understood(expected), "{words}");
        }
        assert_eq!(
            split_schedule("Every hour, tell me when 'Mondays' appears", "UTC").1,
            ", tell me when 'mondays' appears"
        );
    }

    #[test]
    fn what_is_partly_understood_is_unclear() {
        for words in [
            "every day at 5",
            "every other Monday",
            "every second Tuesday",
            "the first Monday of every month",
            "every day except holidays",
            "every day at 9 Eastern time",
            "every day at 9am PST",
            "every day at 9:15 and 17:30",
            "every day at 8 and 10pm",
            "every Friday night at 2",
            "every 2 days at 9",
            "every 7 minutes on weekdays",
            "every hour in the morning",
            "every hour until Friday",
            "every day for two weeks",
            "every few hours",
            "every day at 25:00",
            "every day at seven thirty",
            "every 1.5 hours",
            "Mondays at 9 and Fridays at 10",
            "tell me when there is a slot on Mondays",
            "watch the daily special",
            "tell me when it sells at 19.50 every day",
        ] {
            assert!(matches!(timing(words), Timing::Unclear(_)), "{words}: {:?}", timing(words));
        }
    }

    #[test]
    fn quotations_amounts_and_addresses_are_not_schedules() {
        for words in [
            "for a day",
            "when it sells at 19.99",
            "tell me when the price is at 20",
            "tell me when \"Closed on Sundays\" disappears",
            "tell me when 'it's open every day' appears",
            "watch the first price on shop.example/daily",
        ] {
            assert_eq!(timing(words), Timing::Unstated, "{words}");
        }
    }
}
