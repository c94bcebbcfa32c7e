//! When a task may run, and how it tells of what it finds.

use std::{collections::BTreeSet, fmt, str::FromStr};

use jiff::{Timestamp, ToSpan, civil::Time, tz::TimeZone};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Abilities, Fault, Grants, Name, Priority, Schedule};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskOptions {
    pub tags: BTreeSet<Name>,
    /// Scheduled runs start within these only.
    pub hours: Option<Hours>,
    /// The zone of the hours and the period, unless a cron line brings its own.
    pub zone: Option<String>,
    pub jitter_seconds: u32,
    pub until_alert: bool,
    /// After a good run, the task rests until the next such period begins.
    pub once_per: Option<Period>,
    /// It acts, but doing so twice does no harm.
    pub safe_to_repeat: bool,
    /// With none here and none on its tags, all of them.
    pub channels: BTreeSet<Name>,
    pub priority: Option<Priority>,
    pub tell_every_run: bool,
    pub screenshot: bool,
    /// Each is a field's name, or a regular expression for text.
    pub ignore: Vec<String>,
    pub empty_ok: bool,
    /// What a model is to do with each new result. Its answer is the alert.
    pub judge: Option<String>,
    /// The goal that the agent is given on each run, in place of the script.
    pub agent: Option<String>,
}

impl TaskOptions {
    /// What a task may do: what its script can, unless the agent stands in for that.
    pub fn powers(&self, abilities: &Abilities, url: &Url, grants: &Grants) -> String {
        let words = "The agent does it, with no script. It can click and type, and asks before a new site and before it buys, sends or deletes.";
        if self.agent.is_some() { words.into() } else { abilities.in_words(url, grants).join(" ") }
    }

    /// The habits by their names on the command line, each as [`Self::set`] reads it. Patterns are one to a line.
    pub fn fields(&self) -> [(&'static str, String); 14] {
        let names = |names: &BTreeSet<Name>| names.iter().map(Name::as_str).collect::<Vec<_>>().join(", ");
        let switch = |on: bool| if on { "on".to_owned() } else { String::new() };
        let jitter = jiff::SignedDuration::from_secs(self.jitter_seconds.into());
        [
            ("tag", names(&self.tags)),
            ("hours", super::text::list(self.hours)),
            ("jitter", if jitter.is_zero() { String::new() } else { format!("{jitter:#}") }),
            ("until-alert", switch(self.until_alert)),
            ("once-per", super::text::list(self.once_per)),
            ("safe-to-repeat", switch(self.safe_to_repeat)),
            ("channel", names(&self.channels)),
            ("priority", super::text::list(self.priority)),
            ("tell-every-run", switch(self.tell_every_run)),
            ("screenshot", switch(self.screenshot)),
            ("ignore", self.ignore.join("\n")),
            ("empty-ok", switch(self.empty_ok)),
            ("judge", super::text::list(&self.judge)),
            ("agent", super::text::list(&self.agent)),
        ]
    }

    /// Sets a habit from text. Nothing, or `off`, restores its default.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), Fault> {
        let given = Some(text.trim()).filter(|text| !text.is_empty() && *text != "off");
        let names = || {
            let words = given.unwrap_or_default().split([',', '\n']).map(str::trim);
            words.filter(|word| !word.is_empty()).map(str::parse).collect::<Result<_, Fault>>()
        };
        let switch = || match given {
            None | Some("on") => Ok(given.is_some()),
            Some(_) => Err(Fault::usage(format!("That is not a value for {name}. Give on or off."))),
        };
        match name {
            "tag" => self.tags = names()?,
            "hours" => self.hours = given.map(str::parse).transpose()?,
            "jitter" => self.jitter_seconds = given.map(Schedule::seconds_in).transpose()?.unwrap_or(0),
            "until-alert" => self.until_alert = switch()?,
            "once-per" => self.once_per = given.map(str::parse).transpose()?,
            "safe-to-repeat" => self.safe_to_repeat = switch()?,
            "channel" => self.channels = names()?,
            "priority" => self.priority = given.map(str::parse).transpose()?,
            "tell-every-run" => self.tell_every_run = switch()?,
            "screenshot" => self.screenshot = switch()?,
            "ignore" => self.ignore = given.unwrap_or_default().lines().map(ignorable).collect::<Result<_, _>>()?,
            "empty-ok" => self.empty_ok = switch()?,
            "judge" => self.judge = given.map(super::text::one_line),
            "agent" => self.agent = given.map(super::text::one_line),
            _ => return Err(Fault::usage(format!("There is no option {name}."))),
        }
        Ok(())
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
