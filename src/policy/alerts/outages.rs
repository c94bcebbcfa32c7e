//! Groups the failures and recoveries that have one cause, so that an outage sends a few alerts and not one per task.
//!
//! The first failure is sent at once. Later ones are collected and sent together, at growing intervals, so that every
//! failure is still reported. Recoveries are treated the same way, and the last of them is never delayed.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::limits::Waiting;
use crate::domain::{
    Alert, InboxEntry, Name, Notification, NotificationId, NotificationKind, OutageCause, TaskId, text,
};

/// The wait after each alert of an outage. The last repeats.
const INTERVALS: [SignedDuration; 5] = [
    SignedDuration::from_secs(10),
    SignedDuration::from_mins(1),
    SignedDuration::from_mins(5),
    SignedDuration::from_mins(30),
    SignedDuration::from_hours(1),
];
/// After this long with no alert, the intervals start again.
const RESTART_AFTER: SignedDuration = SignedDuration::from_hours(6);
const MOST_NAMES: usize = 30;

/// Tasks with different channels are never grouped, or an alert would name a task to a channel that it excludes.
type GroupKey = (OutageCause, BTreeSet<Name>);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outages(Vec<(GroupKey, Outage)>);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Outage {
    /// The tasks that were reported as failing and have not recovered.
    failing: BTreeSet<TaskId>,
    failures: Backoff,
    recoveries: Backoff,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Backoff {
    sent: usize,
    last_at: Timestamp,
}

impl Backoff {
    /// None if the next alert may be sent now.
    fn held_until(self, now: Timestamp) -> Option<Timestamp> {
        let interval = INTERVALS[self.sent.checked_sub(1)?.min(INTERVALS.len() - 1)];
        self.last_at.checked_add(interval).ok().filter(|time| (self.last_at..*time).contains(&now))
    }

    fn note_alert(&mut self, now: Timestamp) {
        let earlier = if now.duration_since(self.last_at) > RESTART_AFTER { 0 } else { self.sent };
        *self = Self { sent: earlier + 1, last_at: now };
    }
}

/// Notifications that may be sent as one, unless quiet hours or the hourly limit hold them.
pub struct Batch {
    key: GroupKey,
    id: NotificationId,
    kind: NotificationKind,
    tasks: BTreeSet<TaskId>,
}

#[derive(Default)]
pub struct Grouped {
    /// Oldest first.
    pub ready: Vec<Waiting>,
    pub batches: Vec<Batch>,
    /// When the first of the rest may be sent.
    pub next: Option<Timestamp>,
}

impl Outages {
    pub fn group(&mut self, waiting: Vec<Waiting>, is_failing: impl Fn(TaskId) -> bool, now: Timestamp) -> Grouped {
        let (mut grouped, mut groups) = (Grouped::default(), BTreeMap::<GroupKey, Vec<Waiting>>::new());
        for item in waiting {
            match item.entry.outage.clone() {
                Some(cause) => groups.entry((cause, item.channels.clone())).or_default().push(item),
                None => grouped.ready.push(item),
            }
        }
        if !groups.is_empty() {
            self.0.retain_mut(|(key, outage)| {
                outage.failing.retain(|task| is_failing(*task));
                !outage.failing.is_empty() || groups.contains_key(key)
            });
        }
        for (key, items) in groups {
            let outage =
                self.0.iter().find(|(own, _)| *own == key).map(|(_, outage)| outage.clone()).unwrap_or_default();
            let (failures, recoveries): (Vec<_>, Vec<_>) =
                items.into_iter().partition(|item| item.entry.notification.kind == NotificationKind::Failure);
            let failed: BTreeSet<_> = outage.failing.iter().copied().chain(tasks_of(&failures)).collect();
            let still_failing = failed.iter().filter(|task| is_failing(**task)).count();
            let pending = [(&failures, outage.failures), (&recoveries, outage.recoveries)];
            let due = pending.iter().filter(|(items, _)| !items.is_empty()).map(|(_, backoff)| backoff.held_until(now));
            // Both kinds leave together, so that a stale one cannot follow a newer one.
            if let Some(until) = due.min().flatten().filter(|_| still_failing > 0) {
                grouped.next = grouped.next.into_iter().chain([until]).min();
                continue;
            }
            let titles = [failure_title(&key.0, failed.len()), recovery_title(&key.0, recoveries.len(), still_failing)];
            for (items, title) in [failures, recoveries].into_iter().zip(titles) {
                let tasks = tasks_of(&items).collect();
                if let Some(merged) = merge(items, title, &is_failing) {
                    let (id, kind) = (merged.entry.id, merged.entry.notification.kind);
                    grouped.batches.push(Batch { key: key.clone(), id, kind, tasks });
                    grouped.ready.push(merged);
                }
            }
        }
        grouped.ready.sort_by_key(|item| item.entry.id);
        grouped
    }

    /// Records the batches that went out in `alerts`.
    pub fn note_sent(&mut self, mut batches: Vec<Batch>, alerts: &[Alert], now: Timestamp) {
        batches.sort_by_key(|batch| batch.id);
        batches.retain(|batch| alerts.iter().any(|alert| alert.entries.contains(&batch.id)));
        for Batch { key, kind, tasks, .. } in batches {
            let mut outage = self.0.extract_if(.., |(own, _)| *own == key).next().unzip().1.unwrap_or_default();
            if kind == NotificationKind::Failure {
                outage.failing.extend(tasks);
                outage.failures.note_alert(now);
            } else {
                outage.failing.retain(|task| !tasks.contains(task));
                outage.recoveries.note_alert(now);
            }
            if !outage.failing.is_empty() {
                self.0.push((key, outage));
            }
        }
    }
}

fn tasks_of(items: &[Waiting]) -> impl Iterator<Item = TaskId> {
    items.iter().filter_map(|item| item.entry.task_id)
}

fn failure_title(cause: &OutageCause, tasks: usize) -> String {
    let tasks = t!("count-tasks", count = tasks);
    match cause {
        OutageCause::Offline => t!("outage-machine-seems-offline", tasks),
        OutageCause::Browser => t!("outage-browser-not-working", tasks),
        OutageCause::Unreachable(host) => t!("outage-on-cannot-reached", tasks, host),
        OutageCause::Unavailable(host) => t!("outage-not-working-for", host, tasks),
        OutageCause::LoginExpired(login) => t!("outage-login-expired-cannot", login, tasks),
    }
}

fn recovery_title(cause: &OutageCause, recovered: usize, still_failing: usize) -> String {
    let what = match cause {
        OutageCause::Offline => t!("outage-machine-online-again").into(),
        OutageCause::Browser => t!("outage-browser-works-again").into(),
        OutageCause::Unreachable(host) | OutageCause::Unavailable(host) => t!("outage-host-recovered", host),
        OutageCause::LoginExpired(login) => t!("outage-login-works-again", login),
    };
    match still_failing {
        0 => t!("outage-all-tasks-have", what),
        _ => t!("outage-more-recovered-not", what, recovered, still_failing),
    }
}

/// A single notification stays as it is.
fn merge(mut items: Vec<Waiting>, title: String, is_failing: impl Fn(TaskId) -> bool) -> Option<Waiting> {
    if items.len() < 2 {
        return items.pop();
    }
    let kind = items[0].entry.notification.kind;
    let name = |Waiting { entry, .. }: &Waiting| match (kind, entry.task_id.is_some_and(&is_failing)) {
        (NotificationKind::Failure, false) => t!("outage-since-recovered", task = entry.notification.title),
        (NotificationKind::Recovery, true) => t!("outage-failing-again", task = entry.notification.title),
        _ => entry.notification.title.clone(),
    };
    let more = items.len().checked_sub(MOST_NAMES).filter(|more| *more > 0).map(|more| t!("outage-more", more));
    let mut body = text::localized_list(items.iter().take(MOST_NAMES).map(name).chain(more));
    if kind == NotificationKind::Failure {
        let Notification { title, body: reason, .. } = &items[0].entry.notification;
        body += &format!("\n{title}: {reason}");
    }
    let (priority, held) = (items.iter().map(|item| item.priority).max()?, items.iter().any(|item| item.held));
    let entries = items.iter().map(|item| item.entry.id).collect();
    let last = items.pop()?;
    let entry = InboxEntry::bare(last.entry.id, Notification { kind, title, body }, last.entry.at);
    // It counts against the hourly limit of one of its tasks.
    let entry = InboxEntry { task_id: last.entry.task_id, ..entry };
    Some(Waiting { entry, entries, channels: last.channels, priority, url: None, held })
}

#[cfg(test)]
mod tests {
    use jiff::{ToSpan, tz::TimeZone};

    use super::{super::limits::AlertLimits, *};
    use crate::domain::Priority;

    /// Each event is a second, a task and whether it fails or recovers. Returns each alert with its second.
    fn alerts_of(events: &[(i64, u64, bool)], channel_of: fn(u64) -> &'static str) -> Vec<(i64, Alert)> {
        let limits = AlertLimits { quiet_hours: None, zone: TimeZone::UTC, per_hour: 10 };
        let (mut outages, mut sent, mut alerts) = (Outages::default(), Default::default(), Vec::new());
        let (mut outbox, mut failing) = (Vec::<InboxEntry>::new(), BTreeSet::<TaskId>::new());
        for second in 0..events.last().unwrap().0 + 3601 {
            let now = Timestamp::UNIX_EPOCH + 100.hours() + second.seconds();
            for (&(_, task, fails), id) in events.iter().zip(0_u64..).filter(|(event, _)| event.0 == second) {
                let kind = if fails { NotificationKind::Failure } else { NotificationKind::Recovery };
                let entry = InboxEntry::bare(
                    id.into(),
                    Notification { kind, title: format!("t{task}"), body: "b".into() },
                    now,
                );
                let outage = Some(OutageCause::Unreachable("shop.example".parse().unwrap()));
                outbox.push(InboxEntry { task_id: Some(task.into()), outage, ..entry });
                _ = if fails { failing.insert(task.into()) } else { failing.remove(&task.into()) };
            }
            let waiting = |entry: &InboxEntry| {
                let channels = [Name::from_words(channel_of(entry.task_id.unwrap().into()))].into();
                Waiting {
                    entry: entry.clone(),
                    entries: vec![entry.id],
                    channels,
                    priority: Priority::Normal,
                    url: None,
                    held: false,
                }
            };
            let grouped = outages.group(outbox.iter().map(waiting).collect(), |task| failing.contains(&task), now);
            let sorted = limits.sort(grouped.ready, &mut sent, now);
            outages.note_sent(grouped.batches, &sorted.alerts, now);
            outbox.retain(|entry| sorted.alerts.iter().all(|alert| !alert.entries.contains(&entry.id)));
            alerts.extend(sorted.alerts.into_iter().map(|alert| (second, alert)));
        }
        assert!(outbox.is_empty());
        alerts
    }

    #[test]
    fn two_hundred_tasks_that_fail_over_an_hour_send_a_few_alerts() {
        let wave =
            |start: i64, fails| (0..200).map(move |task: u32| (start + i64::from(task) * 18, task.into(), fails));
        let alerts = alerts_of(&wave(0, true).chain(wave(7200, false)).collect::<Vec<_>>(), |_| "phone");
        let titles: Vec<_> =
            alerts.iter().map(|(second, alert)| (*second, alert.notification.title.as_str())).collect();
        assert_eq!(titles.len(), 12, "{titles:#?}");
        assert_eq!([titles[0], titles[5]], [(0, "t0"), (5778, "200 tasks on shop.example cannot be reached")]);
        assert_eq!(titles[11], (7200 + 199 * 18, "shop.example works again: all tasks have recovered"));
    }

    #[test]
    fn a_task_that_fails_long_after_another_is_reported_at_once() {
        let alerts = alerts_of(&[(0, 1, true), (900, 2, true)], |_| "phone");
        assert_eq!((alerts[1].0, alerts[1].1.notification.title.as_str()), (900, "t2"));
    }

    #[test]
    fn a_group_names_no_task_to_a_channel_that_it_excludes() {
        let events: Vec<_> = (0..6).map(|task| (0, task, true)).collect();
        let alerts = alerts_of(&events, |task| if task < 2 { "private" } else { "team" });
        let names: Vec<_> = alerts.iter().map(|(_, alert)| alert.notification.body.lines().next().unwrap()).collect();
        assert_eq!(names, ["t0 and t1", "t2, t3, t4 and t5"]);
    }
}
