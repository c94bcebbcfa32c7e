//! When a notification leaves the inbox for its channels: at once, or later in a digest.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use url::Url;

use crate::domain::{Alert, Hours, InboxEntry, Name, Notification, NotificationId, NotificationKind, Priority, TaskId};

const HOUR: SignedDuration = SignedDuration::from_hours(1);
const FIRST_RETRY: SignedDuration = SignedDuration::from_secs(2);
const RETRIED_FOR: SignedDuration = SignedDuration::from_hours(72);

/// A notification in the outbox.
pub struct Waiting {
    pub entry: InboxEntry,
    /// The inbox entries that it stands for: its own, or those of a group.
    pub entries: Vec<NotificationId>,
    pub channels: BTreeSet<Name>,
    pub priority: Priority,
    pub url: Option<Url>,
    /// It has been held back before.
    pub held: bool,
}

pub struct AlertLimits {
    pub quiet_hours: Option<Hours>,
    pub zone: TimeZone,
    pub per_hour: usize,
}

/// When each task's recent alerts went out.
pub type Sent = HashMap<TaskId, Vec<Timestamp>>;

#[derive(Default)]
pub struct Sorted {
    /// Each has the id of its last entry.
    pub alerts: Vec<Alert>,
    /// The entries that are held back.
    pub held: Vec<NotificationId>,
    /// When the first of those may go.
    pub next: Option<Timestamp>,
}

impl AlertLimits {
    /// `waiting` is oldest first.
    pub fn sort(&self, waiting: Vec<Waiting>, sent: &mut Sent, now: Timestamp) -> Sorted {
        sent.values_mut().for_each(|times| times.retain(|time| *time <= now && now.duration_since(*time) < HOUR));
        let mut sorted = Sorted::default();
        let (mut digests, mut digested) = (BTreeMap::<_, Vec<Waiting>>::new(), BTreeSet::new());
        for item in waiting {
            let times = sent.entry(item.entry.task_id.unwrap_or(0.into())).or_default();
            // A digest counts as one, however many it holds.
            let joins_digest = item.held && digested.contains(&item.entry.task_id);
            if let Some(until) = self.held_until(&item, if joins_digest { &[] } else { times }, now) {
                sorted.next = Some(sorted.next.map_or(until, |next| next.min(until)));
                sorted.held.extend(item.entries);
                continue;
            }
            times.extend((!joins_digest).then_some(now));
            if item.held {
                digested.insert(item.entry.task_id);
                digests.entry(item.channels.clone()).or_default().push(item);
            } else {
                sorted.alerts.push(alone(item));
            }
        }
        sorted.alerts.splice(..0, digests.into_values().filter_map(|items| self.digest(items, now)));
        sorted
    }

    fn held_until(&self, item: &Waiting, sent: &[Timestamp], now: Timestamp) -> Option<Timestamp> {
        let quiet = self.quiet_hours.filter(|hours| item.priority < Priority::Urgent && hours.contain(now, &self.zone));
        // A script that waits for an answer would have given up by then.
        let is_spent = sent.len() >= self.per_hour && item.entry.notification.kind != NotificationKind::Question;
        let freed = sent.iter().min().filter(|_| is_spent).and_then(|oldest| oldest.checked_add(HOUR).ok());
        quiet.and_then(|hours| hours.opposite().next_inside(now, &self.zone)).max(freed)
    }

    fn digest(&self, mut items: Vec<Waiting>, now: Timestamp) -> Option<Alert> {
        if items.len() < 2 {
            return items.pop().map(alone);
        }
        let line = |Waiting { entry, .. }: &Waiting| {
            let Notification { title, body, .. } = &entry.notification;
            format!("{} {title}: {}", self.zone.to_datetime(entry.at).strftime("%H:%M"), body.replace('\n', "\n  "))
        };
        // The newest first, since a channel may have to cut the end off.
        let body = items.iter().rev().map(line).collect::<Vec<_>>().join("\n");
        let notification = Notification {
            kind: NotificationKind::Digest,
            title: t!("alert-alerts-were-held", count = items.len()),
            body,
        };
        let entries = items.iter().flat_map(|item| item.entries.clone()).collect();
        let priority = items.iter().map(|item| item.priority).max()?;
        Some(Alert {
            at: now,
            task: None,
            notification,
            url: None,
            priority,
            picture: None,
            entries,
            ..alone(items.pop()?)
        })
    }
}

fn alone(Waiting { entry, entries, channels, priority, url, .. }: Waiting) -> Alert {
    let InboxEntry { id, at, task, notification, picture, .. } = entry;
    Alert { id, at, task, notification, url, priority, picture, channels, entries, diff: Vec::new() }
}

/// When to try again after `attempts` have failed, unless it is time to give up.
pub fn next_attempt(alert: &Alert, attempts: u32, now: Timestamp) -> Option<Timestamp> {
    let delay = FIRST_RETRY.saturating_mul(2_i32.saturating_pow(attempts.saturating_sub(1))).min(HOUR / 4);
    // Time asleep is no time spent trying.
    let is_hopeless = now.duration_since(alert.at) > RETRIED_FOR && attempts > 20;
    now.checked_add(delay).ok().filter(|_| !is_hopeless)
}

#[cfg(test)]
mod tests {
    use jiff::ToSpan;

    use super::*;
    use crate::domain::{Run, Trigger};

    fn waiting(ids: std::ops::Range<u64>, task: u64, priority: Priority, held: bool) -> Vec<Waiting> {
        let run = Run { task_id: Some(task.into()), ..Run::queued(1.into(), Trigger::Manual, Timestamp::UNIX_EPOCH) };
        let one = |id: u64| {
            let notification = Notification { kind: NotificationKind::Change, title: "t".into(), body: id.to_string() };
            let entry = InboxEntry::new(id.into(), &run, notification, Timestamp::UNIX_EPOCH);
            Waiting { entries: vec![entry.id], entry, channels: BTreeSet::new(), priority, url: None, held }
        };
        ids.map(one).collect()
    }

    #[test]
    fn ten_an_hour_for_each_task_and_the_rest_as_one_digest() {
        let alert_limits = AlertLimits { quiet_hours: None, zone: TimeZone::UTC, per_hour: 10 };
        let (sent, now) = (&mut Sent::new(), Timestamp::UNIX_EPOCH);
        let sorted = alert_limits.sort(waiting(0..25, 1, Priority::Urgent, false), sent, now);
        assert_eq!((sorted.alerts.len(), sorted.next), (10, Some(now + 1.hour())));
        assert_eq!(alert_limits.sort(waiting(30..31, 2, Priority::Low, false), sent, now).alerts.len(), 1);
        assert!(
            alert_limits.sort(waiting(10..25, 1, Priority::Urgent, true), sent, now + 59.minutes()).alerts.is_empty()
        );
        let later = alert_limits.sort(waiting(10..25, 1, Priority::Urgent, true), sent, now + 1.hour());
        assert_eq!((later.alerts.len(), later.alerts[0].entries.len(), later.next), (1, 15, None));
        assert!(later.alerts[0].notification.body.starts_with("00:00 t: 24\n"));
    }

    #[test]
    fn only_what_is_urgent_passes_quiet_hours() {
        let alert_limits = AlertLimits { quiet_hours: "22-7".parse().ok(), zone: TimeZone::UTC, per_hour: 10 };
        let (sent, night) = (&mut Sent::new(), Timestamp::UNIX_EPOCH);
        let both = [waiting(0..2, 1, Priority::High, false), waiting(2..3, 2, Priority::Urgent, false)];
        let sorted = alert_limits.sort(both.into_iter().flatten().collect(), sent, night);
        assert_eq!((&sorted.alerts[0].entries, sorted.next), (&vec![2.into()], Some(night + 7.hours())));
        let morning = alert_limits.sort(waiting(0..2, 1, Priority::High, true), sent, night + 7.hours());
        assert_eq!(morning.alerts[0].notification.title, "2 alerts were held back");
    }
}
