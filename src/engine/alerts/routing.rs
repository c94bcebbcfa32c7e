//! Turns the notifications in the outbox into alerts, and into one delivery for each of their channels.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::{
    config::Config,
    domain::*,
    policy::alerts::limits::{Sorted, Waiting},
    store::{Changes, Store},
};

/// With no `config`, the tasks' channels and quiet hours are unknown, so their notifications wait.
pub fn route(store: &Store, changes: &mut Changes, config: Option<&Config>) -> Result<Sorted, Fault> {
    let (now, defaults) = (Timestamp::now(), Config::default());
    let mut waiting = read_outbox(store, changes, config.unwrap_or(&defaults))?;
    waiting.retain(|item| config.is_some() || item.entry.task_id.is_none());
    let was_held: BTreeSet<_> = waiting.iter().filter(|item| item.held).map(|item| item.entry.id).collect();

    let (mut outages, mut sent) = (store.outages()?, store.sent()?);
    let grouped = outages.group(waiting, |task| store.is_failing(task).unwrap_or(true), now);
    let mut sorted = config.unwrap_or(&defaults).alerts.alert_limits().sort(grouped.ready, &mut sent, now);
    outages.note_sent(grouped.batches, &sorted.alerts, now);
    sorted.next = sorted.next.into_iter().chain(grouped.next).min();

    for id in sorted.held.iter().filter(|id| !was_held.contains(id)) {
        changes.hold(*id);
    }
    for alert in &mut sorted.alerts {
        // Ids rise in the order of sending, which `inbox --follow` relies on.
        alert.id = store.new_id();
        put_alert(changes, alert, now);
    }
    if !sorted.alerts.is_empty() {
        sent.retain(|_, times| !times.is_empty());
        changes.put_sent(&sent);
        changes.put_outages(&outages);
    }
    Ok(sorted)
}

fn read_outbox(store: &Store, changes: &mut Changes, config: &Config) -> Result<Vec<Waiting>, Fault> {
    let built_in = Channel::BUILT_IN.map(Name::from_words);
    let all: BTreeSet<Name> = store.channels()?.into_iter().map(|channel| channel.name).chain(built_in).collect();
    let mut usual = all.clone();
    for channel in store.channels()?.iter().filter(|channel| channel.is_opt_in) {
        usual.remove(&channel.name);
    }
    let mut waiting = Vec::new();
    for (id, held) in store.outbox()? {
        let Some(entry) = store.inbox_entry(id)? else {
            changes.remove_from_outbox(id);
            continue;
        };
        let task = entry.task_id.map(|task| store.task(task)).transpose()?.flatten();
        let Route { mut channels, priority } =
            task.as_ref().map(|task| config.route(&task.task_options)).unwrap_or_default();
        channels.retain(|name| all.contains(name));
        // An alert whose channels have all been removed must still reach the user.
        let mut channels = if channels.is_empty() { usual.clone() } else { channels };
        channels.retain(|name| name.as_str() != Channel::DESKTOP || config.desktop());
        let (priority, url) = (priority.unwrap_or(Priority::Normal), task.map(|task| task.url));
        waiting.push(Waiting { entry, entries: vec![id], channels, priority, url, held });
    }
    Ok(waiting)
}

fn put_alert(changes: &mut Changes, alert: &Alert, now: Timestamp) {
    for id in &alert.entries {
        changes.remove_from_outbox(*id);
    }
    changes.put_alert(alert);
    for channel in alert.channels.iter().filter(|name| ![Channel::INBOX, Channel::TERMINAL].contains(&name.as_str())) {
        let (alert, channel) = (alert.clone(), channel.clone());
        let (error, was_refused, reached) = Default::default();
        changes.put_delivery(&Delivery { alert, channel, attempts: 0, due: now, error, was_refused, reached });
    }
}
