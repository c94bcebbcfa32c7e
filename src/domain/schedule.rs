//! When a task runs.

use std::fmt;

use croner::Cron;
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::Fault;
use crate::language::{Language, Message};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Schedule {
    #[default]
    Manual,
    Every {
        seconds: u32,
    },
    Cron {
        expression: String,
        zone: String,
    },
}

const UNITS: [(u32, Message); 5] = [
    (604_800, msg!("schedule-weeks")),
    (86_400, msg!("schedule-days")),
    (3600, msg!("schedule-hours")),
    (60, msg!("schedule-minutes")),
    (1, msg!("schedule-seconds")),
];

impl Schedule {
    pub fn every(text: &str) -> Result<Self, Fault> {
        Self::seconds_in(text).map(|seconds| Self::Every { seconds })
    }

    /// Reads an interval such as `15m`, `1h30m` or `2 days`.
    pub fn seconds_in(text: &str) -> Result<u32, Fault> {
        let days_are_fixed = jiff::SpanRelativeTo::days_are_24_hours();
        text.trim()
            .parse::<jiff::Span>()
            .and_then(|span| span.to_duration(days_are_fixed))
            .ok()
            .and_then(|duration| u32::try_from(duration.as_secs()).ok())
            .filter(|seconds| *seconds >= 1)
            .ok_or_else(|| {
                Fault::usage(format!(
                    "{text:?} is not an interval of a second or more. Give one like 30s, 15m, 2h or 1d."
                ))
            })
    }

    pub fn cron(expression: &str, zone: &str) -> Result<Self, Fault> {
        TimeZone::get(zone)
            .map_err(|_| Fault::usage(format!("{zone:?} is not a time zone. Give one like Europe/Oslo.")))?;
        let bad = |why: String| {
            Fault::usage(format!("{expression:?} is not a usable cron line ({why}). Give one like \"0 9 * * 1-5\"."))
        };
        expression.parse::<Cron>().map_err(|error| bad(error.to_string()))?;
        let schedule = Self::Cron { expression: expression.trim().into(), zone: zone.into() };
        schedule.next_after(Timestamp::UNIX_EPOCH).ok_or_else(|| bad("that date never comes".into()))?;
        Ok(schedule)
    }

    /// As `Display` has it, but in the user's language.
    pub fn in_words(&self) -> String {
        match self {
            Self::Manual => t!("schedule-manual").into(),
            Self::Every { seconds } => {
                let (size, every) = UNITS.into_iter().find(|(size, _)| seconds % size == 0).unwrap_or(UNITS[4]);
                every.with(&[("count", &(seconds / size))])
            }
            // croner describes a line in English only.
            Self::Cron { expression, zone }
                if Language::current() != Language::English
                    && let Some((days, times)) = days_and_times(expression) =>
            {
                t!("schedule-at-times", days, times, zone)
            }
            Self::Cron { expression, zone } => {
                let description =
                    expression.parse::<Cron>().map_or_else(|_| expression.clone(), |cron| cron.describe());
                t!("schedule-cron", description = description.trim_end_matches('.'), expression, zone)
            }
        }
    }

    pub fn next_after(&self, after: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Manual => None,
            Self::Every { seconds } => after.checked_add(SignedDuration::from_secs((*seconds).into())).ok(),
            Self::Cron { expression, zone } => {
                // Matching on the wall clock, and placing each match once, is what makes a time
                // that daylight saving skips or repeats run exactly once.
                let (cron, zone) = (expression.parse::<Cron>().ok()?, TimeZone::get(zone).ok()?);
                let mut wall = zone.to_datetime(Timestamp::from_second(after.as_second()).ok()?);
                loop {
                    wall = cron.find_next_occurrence(&wall, false).ok()?;
                    let instant = zone.to_ambiguous_timestamp(wall).compatible().ok()?;
                    if instant > after {
                        return Some(instant);
                    }
                }
            }
        }
    }

    /// The first time from `start` on, in the rhythm of `slot`.
    pub fn first_from(&self, slot: Timestamp, start: Timestamp) -> Option<Timestamp> {
        match self {
            _ if slot >= start => Some(slot),
            Self::Every { seconds } => {
                let gap = start.duration_since(slot).as_secs_f64() / f64::from(*seconds);
                slot.checked_add(SignedDuration::from_secs(gap.ceil() as i64 * i64::from(*seconds))).ok()
            }
            _ => self.next_after(start.checked_sub(SignedDuration::from_secs(1)).ok()?),
        }
    }

    /// The time after one that came due. It keeps the rhythm, and skips what was missed.
    pub fn following(&self, due: Timestamp, now: Timestamp) -> Option<Timestamp> {
        self.next_after(due).filter(|next| *next > now).or_else(|| self.next_after(now))
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Language::English.scope(|| self.in_words()))
    }
}

/// For a cron line that has set times on every day, on some weekdays or on one date.
fn days_and_times(expression: &str) -> Option<(String, String)> {
    let [minute, hours, date, "*", weekdays] = expression.split(' ').collect::<Vec<_>>()[..] else { return None };
    let (minute, comma) = (minute.parse::<u8>().ok()?, t!("text-list-comma"));
    let times = hours.split(',').map(|hour| Some(format!("{:02}:{minute:02}", hour.parse::<u8>().ok()?)));
    let name = |day: &str| t!("schedule-weekdays").split(' ').nth(day.parse::<usize>().ok()? % 7);
    let range =
        |range: &str| Some(range.split('-').map(name).collect::<Option<Vec<_>>>()?.join(t!("schedule-through")));
    let days = match (date, weekdays) {
        ("*", "*") => t!("schedule-days", count = 1),
        ("*", _) => {
            t!("schedule-on-weekdays", days = weekdays.split(',').map(range).collect::<Option<Vec<_>>>()?.join(comma))
        }
        (_, "*") => t!("schedule-on-date", date = date.parse::<u8>().ok()?),
        _ => return None,
    };
    Some((days, times.collect::<Option<Vec<_>>>()?.join(comma)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cron_line_is_put_in_chinese_where_it_has_set_times() {
        let words = |line| Language::Chinese.scope(|| Schedule::cron(line, "UTC").unwrap().in_words());
        assert_eq!(
            ["30 9,17 * * 0,2-4", "0 8 * * *", "0 9 15 * *", "*/5 * * * 1"].map(words),
            [
                "每周日、周二至周四 09:30、17:30（UTC）",
                "每天 08:00（UTC）",
                "每月 15 日 09:00（UTC）",
                "cron */5 * * * 1（UTC）"
            ]
        );
    }

    #[test]
    fn intervals_read_and_print() {
        assert_eq!(Schedule::every("1h30m").unwrap().to_string(), "every 90 minutes");
        assert_eq!(Schedule::every("1d").unwrap().to_string(), "every day");
        for bad in ["0s", "500ms", "-5m", "soon", "15"] {
            assert!(Schedule::every(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_date_that_never_comes_is_refused() {
        assert!(Schedule::cron("0 0 31 2 *", "UTC").is_err());
    }

    #[test]
    fn missed_times_are_skipped_and_the_rhythm_is_kept() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let schedule = Schedule::Every { seconds: 60 };
        assert_eq!(schedule.following(at(60), at(62)), Some(at(120)));
        assert_eq!(schedule.following(at(60), at(1000)), Some(at(1060)));
    }
}
