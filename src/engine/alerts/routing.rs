//! Turns the notifications in the outbox into alerts, and into one delivery for each of their channels.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::{
    config::Config,
    domain::*,
    policy::alerts::limits::{Sorted, Waiting},
    store::{Changes, Store},
};

pub fn route(store: &Store, changes: &mut Changes, config: &Config) -> Result<Sorted, Fault> {
    let (now, mut waiting) = (Timestamp::now(), Vec::new());
    let built_in = Channel::BUILT_IN.map(Name::from_words);
    let all: BTreeSet<Name> = store.channels()?.into_iter().map(|channel| channel.name).chain(built_in).collect();
    for (id, held) in store.outbox()? {
        let Some(entry) = store.inbox_entry(id)? else {
            changes.sorted(id);
            continue;
        };
        let task = entry.task_id.map(|task| store.task(task)).transpose()?.flatten();
        let Route { mut channels, priority } =
            task.as_ref().map(|task| config.route(&task.task_options)).unwrap_or_default();
        channels.retain(|name| all.contains(name));
        // An alert whose channels have been removed must still be heard.
        let mut channels = if channels.is_empty() { all.clone() } else { channels };
        channels.retain(|name| name.as_str() != Channel::DESKTOP || config.desktop());
        if !held {
            changes.hold(id);
        }
        waiting.push(Waiting {
            entry,
            channels,
            priority: priority.unwrap_or(Priority::Normal),
            url: task.map(|task| task.url),
            held,
        });
    }
    let mut sent = store.sent()?;
    let mut sorted = config.alerts.alert_limits().sort(waiting, &mut sent, now);
    for alert in &mut sorted.alerts {
        // In the order of sending, for those who follow.
        alert.id = store.new_id();
        alert.entries.iter().for_each(|id| changes.sorted(*id));
        changes.put_alert(alert);
        for channel in
            alert.channels.iter().filter(|name| ![Channel::INBOX, Channel::TERMINAL].contains(&name.as_str()))
        {
            changes.put_delivery(&Delivery {
                alert: alert.clone(),
                channel: channel.clone(),
                attempts: 0,
                due: now,
                error: None,
            });
        }
    }
    if !sorted.alerts.is_empty() {
        sent.retain(|_, times| !times.is_empty());
        changes.put_sent(&sent);
    }
    Ok(sorted)
}
