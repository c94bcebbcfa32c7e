//! The phrases that a schedule is worded in, such as "every 2 hours", "except on Sundays" and "at 7.30pm".

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::domain::text::pattern;

pub const HOUR: u32 = 3600;
pub const DAY: u32 = 24 * HOUR;
pub const WEEK: u32 = 7 * DAY;

const NUMBERS: [&str; 12] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];
const DAY_NAMES: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
pub const DAY_WORD: &str = r"(?:(?:sun|mon|tues|wednes|thurs|fri|satur|week|work|working |business )days?|week-?ends?|sun|mon|tues?|weds?|thu(?:rs?)?|fri|sat)\b";
const THROUGH: &str = "(?: ?[-–] ?| (?:to|through|thru|till|until) )";
const AND: &str = "(?:,? (?:and|&) |, ?| ?/ ?)";

/// A set of weekdays, with Sunday as bit 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Days(pub u8);

impl Days {
    pub const ALL: Self = Self(0b111_1111);

    /// It goes on past Saturday if it must.
    pub fn from_to(first: usize, last: usize) -> Self {
        Self((first..=first + (last + 7 - first) % 7).map(|day| 1 << (day % 7)).sum())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DayPart {
    Morning,
    Afternoon,
    Evening,
    Night,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clock {
    pub hour: u32,
    pub minute: u32,
    /// False where it may be before or after noon.
    pub is_24_hour: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Phrase {
    /// So many times in so many seconds.
    Interval {
        times: u32,
        seconds: u32,
    },
    Monthly,
    /// As cron writes it.
    DayOfMonth(String),
    Days(Days),
    Except(Days),
    Part(DayPart),
    Times(Vec<Clock>),
    Window(Clock, Clock),
    Zone(&'static str),
}

type Reader = fn(&Captures) -> Option<Phrase>;

static CLOCK_FORM: LazyLock<String> = LazyLock::new(|| {
    let hour = format!("(?:[0-9]{{1,2}}|{})", NUMBERS.join("|"));
    let half = r"(?: ?[ap]\.m\b\.?| ?(?:[ap]m|o['’]?clock|h)\b|\b)";
    format!(r"(?:(?:12 )?(?:noon|midday|midnight)\b|(?:(?:half|(?:a )?quarter) past )?{hour}(?:[:.][0-9]{{2}})?{half})")
});

/// The first that matches is taken.
static GRAMMAR: LazyLock<Vec<(Regex, Reader)>> = LazyLock::new(|| {
    let (clock, numbers) = (&*CLOCK_FORM, NUMBERS.join("|"));
    let days = format!("(?<days>{DAY_WORD}(?:(?:{THROUGH}|{AND}| or )(?:on |every )?{DAY_WORD})*)");
    let count = format!(r"(?:(?<count>[0-9]+|other|half an?|half|fifteen|twenty|thirty|{numbers})[ -]?)?");
    let unit = "(?<unit>s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|weeks?|fortnight)";
    let times = format!("(?<times>once|twice|(?:[0-9]+|{numbers}) times)");
    let rules: [(String, Reader); 12] = [
        (format!(r"(?:{times} (?:an?|per|every|each)|every|each)(?: single)? {count}{unit}\b"), interval),
        (format!(r"(?:{times} )?(?<unit>hourly|daily|everyday|weekly)\b"), interval),
        (r"(?:(?:of )?(?:every|each) month|of the month|once a month|monthly)\b".into(), |_| Some(Phrase::Monthly)),
        (r"(?:on )?the (?:(?<day>[0-9]{1,2})(?:st|nd|rd|th)|(?<first>first)|last)(?: day)?\b".into(), day_of_month),
        (
            format!(
                "(?:except|(?:but )?(?:not|never)|excluding|apart from|other than|but|skip(?:ping)?)(?: for)?(?: on| at| during)?(?: the)? {days}"
            ),
            |found| days_in(&found["days"]).map(Phrase::Except),
        ),
        (format!("(?:(?:but )?only )?(?:(?:every|each|on|at|from|during)(?: the)? )?{days}(?: only)?"), |found| {
            days_in(&found["days"]).map(Phrase::Days)
        }),
        (r"(?:(?:every|each|in the|at) )?(?<part>morning|afternoon|evening|night)(?:s|ly)?\b".into(), day_part),
        (format!("(?:between (?<from>{clock}) and|from (?<start>{clock}){THROUGH}) ?(?<to>{clock})"), window),
        (format!("(?<from>{clock}){THROUGH}(?<to>{clock})"), window),
        (format!("(?:at|@) ?(?<times>{clock}(?:{AND}(?:at )?{clock})*)"), times_of_day),
        (r"(?<times>[0-9]{1,2}(?:(?:[:.][0-9]{2})? ?[ap]m|:[0-9]{2}))\b".into(), times_of_day),
        (r"(?:utc|gmt)\b".into(), |_| Some(Phrase::Zone("UTC"))),
    ];
    rules.into_iter().map(|(form, reader)| (pattern(&format!("^(?:{form})")), reader)).collect()
});

impl Phrase {
    /// Reads the phrase that `text` starts with, and returns its length too. `text` is in lower case.
    pub fn at_start_of(text: &str) -> Option<(Self, usize)> {
        GRAMMAR.iter().find_map(|(form, reader)| {
            let found = form.captures(text)?;
            Some((reader(&found)?, found[0].len()))
        })
    }
}

fn number(word: &str) -> Option<u32> {
    match word {
        "once" => Some(1),
        "other" | "twice" => Some(2),
        "fifteen" => Some(15),
        "twenty" => Some(20),
        "thirty" => Some(30),
        _ => (1..).zip(NUMBERS).find(|(_, name)| *name == word).map(|(number, _)| number).or(word.parse().ok()),
    }
}

fn interval(found: &Captures) -> Option<Phrase> {
    let size = match found["unit"].chars().next()? {
        's' => 1,
        'm' => 60,
        'h' => HOUR,
        'd' | 'e' => DAY,
        'w' => WEEK,
        _ => 2 * WEEK,
    };
    let seconds = match found.name("count").map(|count| count.as_str()) {
        None => size,
        Some(count) if count.starts_with("half") => size / 2,
        Some(count) => number(count)?.checked_mul(size)?,
    };
    let times = found.name("times").map_or(Some(1), |times| number(times.as_str().trim_end_matches(" times")))?;
    (seconds.checked_div(times)? > 0).then_some(Phrase::Interval { times, seconds })
}

/// Not every month has a 29th.
fn day_of_month(found: &Captures) -> Option<Phrase> {
    Some(Phrase::DayOfMonth(match (found.name("day"), found.name("first")) {
        (Some(day), _) => number(day.as_str()).filter(|day| (1..=28).contains(day))?.to_string(),
        (_, Some(_)) => "1".into(),
        _ => "L".into(),
    }))
}

fn days_in(list: &str) -> Option<Days> {
    static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("({DAY_WORD})(?:{THROUGH}({DAY_WORD}))?")));
    let position = |word: &str| DAY_NAMES.iter().position(|name| word.starts_with(name));
    let mut days = 0;
    for item in ITEM.captures_iter(list) {
        days |= match (position(&item[1]), item.get(2)) {
            (None, None) if item[1].contains("end") => 0b100_0001,
            (None, None) => 0b011_1110,
            (first, last) => Days::from_to(first?, last.map_or(first, |last| position(last.as_str()))?).0,
        };
    }
    Some(Days(days))
}

fn day_part(found: &Captures) -> Option<Phrase> {
    Some(Phrase::Part(match &found["part"] {
        "morning" => DayPart::Morning,
        "afternoon" => DayPart::Afternoon,
        "evening" => DayPart::Evening,
        _ => DayPart::Night,
    }))
}

fn window(found: &Captures) -> Option<Phrase> {
    Some(Phrase::Window(clock(found.name("from").or(found.name("start"))?.as_str())?, clock(&found["to"])?))
}

fn times_of_day(found: &Captures) -> Option<Phrase> {
    static CLOCK: LazyLock<Regex> = LazyLock::new(|| pattern(&CLOCK_FORM));
    CLOCK.find_iter(&found["times"]).map(|time| clock(time.as_str())).collect::<Option<_>>().map(Phrase::Times)
}

fn clock(text: &str) -> Option<Clock> {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        let hour = format!("(?<hour>[0-9]+|{})", NUMBERS.join("|"));
        pattern(&format!(r"(?:(?<past>half|quarter) past )?{hour}(?:[:.](?<minute>[0-9]+))? ?(?<half>[aph])?"))
    });
    if let Some((_, hour)) =
        [("noon", 12), ("midday", 12), ("midnight", 0)].iter().find(|(word, _)| text.ends_with(word))
    {
        return Some(Clock { hour: *hour, minute: 0, is_24_hour: true });
    }
    let found = PARTS.captures(text)?;
    let minute = match (found.name("past").map(|past| past.as_str()), found.name("minute")) {
        (None, minute) => minute.map_or(Some(0), |minute| number(minute.as_str()))?,
        (Some(past), None) => 15 + 15 * u32::from(past == "half"),
        _ => return None,
    };
    let (hour, is_24_hour) = match (number(&found["hour"])?, found.name("half").map(|half| half.as_str())) {
        (hour @ 0..=12, Some("a")) => (hour % 12, true),
        (hour @ 1..=23, Some("p")) => (hour % 12 + 12, true),
        (_, Some("a" | "p")) => return None,
        (hour, half) => (hour, half.is_some() || hour > 12 || found["hour"].starts_with('0')),
    };
    (hour < 24 && minute < 60).then_some(Clock { hour, minute, is_24_hour })
}
