//! When a task may run, and how it reports what it finds.

use std::{collections::BTreeSet, fmt, str::FromStr};

use jiff::{Timestamp, ToSpan, civil::Time, tz::TimeZone};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    Abilities, Fault, Grants, Name, Options, Priority, Schedule, Watch,
    option_table::{
        LINE, NAMES,
        OptionKind::{GrowingList, List, Switch, Value},
        SWITCH, TextForm, options, parsed,
    },
};

options! {
    TaskOptions {
        /// A tag, for selecting tasks and their channels
        tags: BTreeSet<Name> = "tag", GrowingList("TAG"), NAMES;
        /// Start scheduled runs only within these hours, such as 08:00-22:00
        hours: Option<Hours> = "hours", Value("FROM-TO"), parsed::<Hours>();
        /// The time zone of `hours` and `once_per`, unless a cron line has its own.
        zone: Option<String>;
        /// Start up to this much later, such as 5m
        jitter_seconds: u32 = "jitter", Value("INTERVAL"), SECONDS;
        /// Stop after the first alert
        until_alert: bool = "until-alert", Switch("off"), SWITCH;
        /// After a good run, pause until the next day, week, month or year
        once_per: Option<Period> = "once-per", Value("PERIOD"), parsed::<Period>();
        /// The script acts, but may be retried and repaired like one that only reads
        safe_to_repeat: bool = "safe-to-repeat", Switch("off"), SWITCH;
        /// Where its alerts go [default: its tags' channels, or all]
        channels: BTreeSet<Name> = "channel", List("NAME"), NAMES;
        /// low, normal, high, or urgent, which ignores quiet hours
        priority: Option<Priority> = "priority", Value("PRIORITY"), parsed::<Priority>();
        /// Report the result of every run, changed or not
        tell_every_run: bool = "tell-every-run", Switch("off"), SWITCH;
        /// The title of its alerts, with fields of the result, such as "Kettle: {price} {currency}"
        alert_title: Option<String> = "alert-title", Value("TEXT"), LINE;
        /// The body of its alerts; {message} is what errand would say, {old.FIELD} the value before, and \n a new line
        alert_body: Option<String> = "alert-body", Value("TEXT"), LINES;
        /// Send a picture of the page with each alert
        screenshot: bool = "screenshot", Switch("off"), SWITCH;
        /// A field of the result, or a regular expression for text, whose changes are ignored
        ignore: Vec<String> = "ignore", GrowingList("FIELD|PATTERN"), PATTERNS;
        /// Do not flag a result that is empty or has a new shape
        empty_ok: bool = "empty-ok", Switch("off"), SWITCH;
        /// Write each good result to this .csv, .json or .jsonl file in the workspace
        write_to: Option<String> = "write-to", Value("FILE"), LINE;
        /// Have a model do this with each new result, such as "sum it up"; it costs tokens
        judge: Option<String> = "judge", Value("WORDS"), LINE;
        /// Have the agent do this on each run, in place of the script; it costs tokens
        agent: Option<String> = "agent", Value("GOAL"), LINE;
        /// It has flags of its own.
        watch: Watch;
    }
}

const SECONDS: TextForm<u32> = TextForm {
    show: |seconds| match seconds {
        0 => String::new(),
        _ => format!("{:#}", jiff::SignedDuration::from_secs((*seconds).into())),
    },
    parse: |text| Ok(Schedule::seconds_in(text)?),
};

/// Kept on one line, so that a form can show it.
const LINES: TextForm<Option<String>> = TextForm {
    show: |text| text.clone().unwrap_or_default(),
    parse: |text| Ok(Some(super::text::plain(text).replace('\n', "\\n"))),
};

const PATTERNS: TextForm<Vec<String>> = TextForm {
    show: |patterns| patterns.join("\n"),
    parse: |text| {
        let mut seen = BTreeSet::new();
        Ok(text.lines().filter(|line| seen.insert(*line)).map(ignorable).collect::<Result<_, _>>()?)
    },
};

impl TaskOptions {
    /// What a task may do: what its script can, unless the agent runs in its place.
    pub fn powers(&self, abilities: &Abilities, url: &Url, grants: &Grants) -> String {
        let words = t!("may-agent-does-with");
        if self.agent.is_some() {
            words.into()
        } else {
            self.sentences(abilities, url, grants).join(t!("text-between-sentences"))
        }
    }

    /// What its script may do, and when the user is told.
    pub fn sentences(&self, abilities: &Abilities, url: &Url, grants: &Grants) -> Vec<String> {
        let when = match (self.watch.in_words(), abilities.notifies) {
            (Some(condition), true) => t!("watch-or-script", condition),
            (Some(condition), false) => condition,
            (None, true) => t!("watch-script-decides").into(),
            (None, false) => t!("watch-result-changes").into(),
        };
        let told = match self.tell_every_run {
            true if self.watch.has_condition() => t!("watch-report-and-alert", when),
            true => t!("watch-report").into(),
            false => t!("watch-alert", when),
        };
        [abilities.in_words(url, grants), vec![told]].concat()
    }

    pub fn has_own_words(&self) -> bool {
        self.alert_title.is_some() || self.alert_body.is_some()
    }

    /// Its options and those of its watch, as one phrase.
    pub fn settings(&self) -> String {
        super::text::settings(self.watch.fields().into_iter().chain(self.fields()))
    }

    /// Whether work may be done again without asking the user, given whether it acted on the site.
    pub(crate) fn may_repeat(&self, acted: bool) -> bool {
        !acted || self.safe_to_repeat
    }

    /// Pins the hours and the period to the user's zone, which need not be the daemon's.
    pub fn in_zone(mut self, zone: &str) -> Self {
        let has_times = self.hours.is_some() || self.once_per.is_some();
        self.zone = self.zone.or_else(|| Some(zone.into())).filter(|_| has_times);
        self
    }
}

fn ignorable(pattern: &str) -> Result<String, Fault> {
    let bad = |_| {
        Fault::usage(format!(
            "{pattern:?} is not a field's name or a regular expression. Put \\ before signs such as ( and *."
        ))
    };
    regex::Regex::new(pattern).map(|_| pattern.into()).map_err(bad)
}

/// A stretch of each day, which may cross midnight.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Hours {
    from: Time,
    to: Time,
}

impl Hours {
    pub fn contain(self, instant: Timestamp, zone: &TimeZone) -> bool {
        let time = zone.to_datetime(instant).time();
        if self.from < self.to { self.from <= time && time < self.to } else { self.from <= time || time < self.to }
    }

    /// `instant` itself, if it is within them.
    pub fn next_inside(self, instant: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        if self.contain(instant, zone) {
            return Some(instant);
        }
        let days = zone.to_datetime(instant).date().series(1.day()).take(3);
        days.filter_map(|day| zone.to_timestamp(day.to_datetime(self.from)).ok()).find(|opening| *opening > instant)
    }

    /// The rest of the day.
    pub fn opposite(self) -> Self {
        Self { from: self.to, to: self.from }
    }
}

impl FromStr for Hours {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        let time = |side: &str| {
            let (hour, minute) = side.trim().split_once(':').unwrap_or((side.trim(), "0"));
            let hour = hour.parse().ok().map(|hour| if hour == 24 { 0 } else { hour })?;
            Time::new(hour, minute.parse().ok()?, 0, 0).ok()
        };
        text.split_once(['-', '–'])
            .and_then(|(from, to)| Some(Self { from: time(from)?, to: time(to)? }))
            .filter(|hours| hours.from != hours.to)
            .ok_or_else(|| Fault::usage(format!("{text:?} is not a stretch of the day. Give one like 08:00-22:00.")))
    }
}

impl fmt::Display for Hours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.from.strftime("%H:%M"), self.to.strftime("%H:%M"))
    }
}

string_form!(Hours);

word_enum! {
    /// A unit of the calendar.
    Period, "a period" { Day = "day", Week = "week", Month = "month", Year = "year" }
}

impl Period {
    /// When the one after that of `instant` begins. A week begins on Monday.
    pub fn next_start(self, instant: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let today = zone.to_datetime(instant).date();
        let first = match self {
            Self::Day => today.tomorrow(),
            Self::Week => today.nth_weekday(1, jiff::civil::Weekday::Monday),
            Self::Month => today.last_of_month().tomorrow(),
            Self::Year => today.last_of_year().tomorrow(),
        };
        zone.to_timestamp(first.ok()?.into()).ok()
    }
}
