//! When a task runs next: its schedule, adjusted by its options and by how its runs have gone.

use jiff::{SignedDuration, Timestamp, tz::TimeZone};

use crate::domain::{Limits, Plan, Schedule, Task, TaskId, TaskOptions, Trigger};

/// Each retry waits this many times as long as the one before.
const BACKOFF: i32 = 4;
const BASELINE_GAP: SignedDuration = SignedDuration::from_secs(2);
/// A cron line that misses the active hours this many days running never meets them.
const MOST_DAYS_SKIPPED: usize = 400;

#[derive(Clone, Copy)]
pub struct Calendar<'a> {
    pub schedule: &'a Schedule,
    pub task_options: &'a TaskOptions,
}

impl<'a> Calendar<'a> {
    pub fn of(task: &'a Task) -> Self {
        Self { schedule: &task.schedule, task_options: &task.task_options }
    }

    pub fn zone(self) -> TimeZone {
        let name = match self.schedule {
            Schedule::Cron { zone, .. } => Some(zone),
            _ => self.task_options.zone.as_ref(),
        };
        name.and_then(|name| TimeZone::get(name).ok()).unwrap_or(TimeZone::UTC)
    }

    /// The times after `after`, before any jitter.
    pub fn slots(self, after: Timestamp) -> impl Iterator<Item = Timestamp> + 'a {
        let next = move |after: &Timestamp| self.within_hours(self.schedule.next_after(*after)?);
        std::iter::successors(next(&after), next)
    }

    fn is_open(self, instant: Timestamp) -> bool {
        self.task_options.hours.is_none_or(|hours| hours.contain(instant, &self.zone()))
    }

    /// An interval resumes when the hours begin; a cron line, at its first time within them.
    fn within_hours(self, mut slot: Timestamp) -> Option<Timestamp> {
        let (Some(hours), zone) = (self.task_options.hours, self.zone()) else { return Some(slot) };
        for _ in 0..MOST_DAYS_SKIPPED {
            let opening = hours.next_inside(slot, &zone)?;
            if opening == slot || matches!(self.schedule, Schedule::Every { .. }) {
                return Some(opening);
            }
            slot = self.schedule.first_from(slot, opening)?;
        }
        None
    }

    /// The same task and slot always get the same delay, so nothing random has to be kept.
    fn jittered(self, task: TaskId, slot: Timestamp) -> Timestamp {
        let seed = u64::from(task).rotate_left(32) ^ slot.as_second().unsigned_abs();
        let delay = fastrand::Rng::with_seed(seed).u32(..=self.task_options.jitter_seconds);
        slot.checked_add(SignedDuration::from_secs(delay.into()))
            .ok()
            .filter(|time| self.is_open(*time))
            .unwrap_or(slot)
    }
}

fn aim_at(task: &mut Task, slot: Option<Timestamp>) {
    let calendar = Calendar::of(task);
    let rests_until = task.plan.rests_until.filter(|_| task.task_options.once_per.is_some());
    let rested = |slot| rests_until.map_or(Some(slot), |end| task.schedule.first_from(slot, end));
    let slot = slot.filter(|_| task.enabled).and_then(rested).and_then(|slot| calendar.within_hours(slot));
    (task.plan.slot, task.plan.next_run) = (slot, slot.map(|slot| calendar.jittered(task.id, slot)));
}

/// For a task that is new, or whose timing has changed.
pub fn plan(task: &mut Task, now: Timestamp) {
    (task.plan.retry_at, task.plan.awaits_baseline) = (None, false);
    aim_at(task, task.schedule.next_after(now));
}

/// Brings the first run forward, behind those of `others`. The later runs then stay apart too.
pub fn plan_baseline(task: &mut Task, others: &[Task], now: Timestamp) {
    let waiting = others.iter().filter(|other| other.plan.awaits_baseline).count();
    let slot = now.checked_add(BASELINE_GAP.saturating_mul(waiting as i32 + 1)).ok();
    if task.plan.next_run.is_some() {
        aim_at(task, slot);
        task.plan.awaits_baseline = true;
    }
}

/// False if a change to the task calls for a new plan.
pub fn has_same_timing(old: &Task, new: &Task) -> bool {
    let timing = |Task { schedule, enabled, task_options: options, .. }: &Task| {
        (schedule.clone(), *enabled, options.hours, options.zone.clone(), options.jitter_seconds, options.once_per)
    };
    timing(old) == timing(new)
}

/// A clock that is set back by less is waited for, so that no time runs twice. One set back by more was wrong.
pub const LONGEST_CLOCK_REWIND: SignedDuration = SignedDuration::from_hours(3);

/// For a clock that has been set back. False if the task's times hold as they are.
pub fn rewind(task: &mut Task, now: Timestamp) -> bool {
    let mut fresh = task.clone();
    fresh.plan.rests_until = task.plan.rests_until.min(end_of_period(task, now));
    plan(&mut fresh, now);
    let is_stranded =
        task.plan.slot.zip(fresh.plan.slot).is_some_and(|(old, new)| old.duration_since(new) > LONGEST_CLOCK_REWIND);
    if is_stranded {
        task.plan = fresh.plan;
    }
    is_stranded
}

/// Moves a task past what has come due, and gives the run to start. However much was missed, that is one run.
pub fn advance(task: &mut Task, now: Timestamp) -> Option<Trigger> {
    let Plan { next_run, slot, retry_at, .. } = task.plan;
    let trigger = match (next_run, retry_at) {
        (Some(due), _) if due <= now => Trigger::Schedule,
        (_, Some(due)) if due <= now => Trigger::Retry,
        _ => return None,
    };
    (task.plan.retry_at, task.plan.awaits_baseline) = (None, false);
    let calendar = Calendar::of(task);
    if !calendar.is_open(now) {
        // It has missed a run, which happens when the hours begin.
        let opening = task.task_options.hours.and_then(|hours| hours.next_inside(now, &calendar.zone()));
        (task.plan.slot, task.plan.next_run) = (opening, opening);
        return None;
    }
    if trigger == Trigger::Schedule {
        aim_at(task, task.schedule.following(slot.or(next_run)?, now));
    }
    Some(trigger)
}

/// None for a task that does not rest after a good run.
pub fn end_of_period(task: &Task, now: Timestamp) -> Option<Timestamp> {
    task.task_options.once_per?.next_start(now, &Calendar::of(task).zone())
}

pub fn after_success(task: &mut Task, now: Timestamp) {
    if let Some(end) = end_of_period(task, now) {
        task.plan.rests_until = Some(end);
        aim_at(task, task.plan.slot);
    }
}

/// `retries` have been made already. A scheduled run that comes sooner replaces the retry.
pub fn plan_retry(task: &mut Task, retries: u32, not_before: Timestamp, limits: &Limits, now: Timestamp) {
    let first = SignedDuration::from_secs(limits.retry_seconds.into());
    let delay = first.saturating_mul(BACKOFF.saturating_pow(retries)).min(SignedDuration::from_hours(6));
    task.plan.retry_at = now.checked_add(delay).ok().map(|time| time.max(not_before));
}

/// Skips the scheduled runs that would come before `time`.
pub fn defer(task: &mut Task, time: Timestamp) {
    if let Some(slot) = task.plan.slot.filter(|slot| *slot < time) {
        aim_at(task, task.schedule.first_from(slot, time));
    }
}

/// The time that a Retry-After header names, held to a day.
pub fn retry_after(header: &str, now: Timestamp) -> Option<Timestamp> {
    let time = match header.trim().parse::<u32>() {
        Ok(seconds) => now.checked_add(SignedDuration::from_secs(seconds.into())).ok()?,
        Err(_) => jiff::fmt::rfc2822::parse(header.trim()).ok()?.timestamp(),
    };
    Some(time.min(now.checked_add(SignedDuration::from_hours(24)).ok()?))
}

/// The next three times, on the wall clock of the schedule's zone or else of `local`.
pub fn next_times(calendar: Calendar, first: Option<Timestamp>, local: &TimeZone) -> String {
    let has_zone = matches!(calendar.schedule, Schedule::Cron { .. }) || calendar.task_options.zone.is_some();
    let zone = if has_zone { calendar.zone() } else { local.clone() };
    let is_brisk = matches!(calendar.schedule, Schedule::Every { seconds } if seconds % 60 != 0);
    let layout = if is_brisk { "%H:%M:%S" } else { t!("time-layout") };
    let times = first.into_iter().flat_map(|first| std::iter::once(first).chain(calendar.slots(first))).take(3);
    times
        .map(|time| zone.to_datetime(time).strftime(layout).to_string())
        .collect::<Vec<_>>()
        .join(t!("text-list-comma"))
}

#[cfg(test)]
mod tests {
    use jiff::{ToSpan, ZonedDateTime, civil::date};

    use super::*;
    use crate::domain::{Name, Options};

    const ZONES: [&str; 6] =
        ["Europe/Oslo", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Asia/Kolkata", "UTC"];

    fn task(schedule: Schedule, zone: &str, task_options: &[(&str, &str)]) -> Task {
        let start = date(2027, 1, 1).in_tz(zone).unwrap().timestamp() - 1.second();
        let mut task = Task::new(7.into(), Name::from_words("t"), "http://a.test".parse().unwrap(), start);
        task.schedule = schedule;
        task_options.iter().for_each(|(name, value)| task.task_options.set(name, value).unwrap());
        task.task_options = task.task_options.in_zone(zone);
        plan(&mut task, start);
        task
    }

    /// The runs of 2027 on a machine that never sleeps.
    fn year(mut task: Task, zone: &str, succeeds: impl Fn(&ZonedDateTime) -> bool) -> Vec<ZonedDateTime> {
        let mut runs = Vec::new();
        while let Some(now) = task.plan.due().map(|due| due.in_tz(zone).unwrap()).filter(|now| now.year() < 2028) {
            assert_eq!(advance(&mut task, now.timestamp()), Some(Trigger::Schedule));
            if succeeds(&now) {
                after_success(&mut task, now.timestamp());
            }
            runs.push(now);
        }
        runs
    }

    #[test]
    fn a_daily_time_runs_once_on_each_day_of_a_year() {
        for zone in ZONES {
            for line in ["30 2 * * *", "30 1 * * *", "0 2 * * *", "0 0 * * *", "30 23 * * *"] {
                let runs = year(task(Schedule::cron(line, zone).unwrap(), zone, &[("jitter", "10m")]), zone, |_| true);
                let days: Vec<_> = runs.iter().map(ZonedDateTime::day_of_year).collect();
                assert_eq!(days, (1..=365).collect::<Vec<_>>(), "{line} in {zone}");
                assert!(runs.iter().all(|run| run.minute() % 30 <= 10) && runs.iter().any(|run| run.minute() % 30 > 5));
            }
        }
    }

    #[test]
    fn active_hours_hold_all_year() {
        for zone in ZONES {
            for schedule in [Schedule::every("2h").unwrap(), Schedule::cron("0 */2 * * *", zone).unwrap()] {
                let runs = year(task(schedule, zone, &[("hours", "8-18"), ("jitter", "5m")]), zone, |_| true);
                assert_eq!(runs.len(), 5 * 365, "{zone}");
                assert!(runs.iter().all(|run| (8..18).contains(&run.hour())));
            }
        }
        assert_eq!(task(Schedule::cron("0 3 * * *", "UTC").unwrap(), "UTC", &[("hours", "8-18")]).plan.due(), None);
    }

    #[test]
    fn daily_until_it_succeeds_once_a_month() {
        for zone in ZONES {
            for schedule in [Schedule::every("1d").unwrap(), Schedule::cron("0 9 * * *", zone).unwrap()] {
                let runs = year(task(schedule, zone, &[("once-per", "month")]), zone, |now| now.day() >= 3);
                let successes = runs.iter().filter(|run| run.day() >= 3).map(ZonedDateTime::month);
                assert!(successes.eq(1..=12) && runs.len() <= 37, "{zone}");
            }
        }
    }

    #[test]
    fn downtime_is_caught_up_once_and_within_the_hours() {
        let mut task = task(Schedule::every("15m").unwrap(), "UTC", &[("hours", "22:00-06:00")]);
        let at = |text: &str| text.parse::<Timestamp>().unwrap();
        assert_eq!(advance(&mut task, at("2027-01-09T12:00Z")), None);
        assert_eq!(task.plan.due(), Some(at("2027-01-09T22:00Z")));
        assert_eq!(advance(&mut task, at("2027-01-20T01:00Z")), Some(Trigger::Schedule));
        assert_eq!(advance(&mut task, at("2027-01-20T01:01Z")), None);
    }

    #[test]
    fn retries_back_off_and_keep_the_rhythm() {
        let mut task = task(Schedule::every("1d").unwrap(), "UTC", &[]);
        let (now, slot, limits) = (task.created_at, task.plan.next_run, Limits::default());
        for (retries, header, seconds) in [(0, "0", 30), (2, "60", 480), (0, "900", 900)] {
            plan_retry(&mut task, retries, retry_after(header, now).unwrap(), &limits, now);
            assert_eq!(task.plan.due(), Some(now + seconds.seconds()));
            assert_eq!(advance(&mut task, now + seconds.seconds()), Some(Trigger::Retry));
            assert_eq!(task.plan.due(), slot);
        }
        assert_eq!(retry_after("Fri, 01 Jan 2027 00:09:59 GMT", now), Some(now + 10.minutes()));
    }
}
