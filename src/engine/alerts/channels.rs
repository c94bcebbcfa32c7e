//! The commands that list, add, test and remove channels.

use jiff::{SignedDuration, Timestamp};

use super::delivery::unknown_channel;
use crate::{
    domain::*,
    engine::{Caller, Engine},
    notify,
    protocol::{ChannelView, Event, Finding, Health},
    store::Store,
};

const DROPPED_SHOWN_FOR: SignedDuration = SignedDuration::from_hours(72);

impl Engine {
    pub(in crate::engine) fn channels(&self) -> Result<Vec<ChannelView>, Fault> {
        let built_in =
            |name: &str, destination: &str| ChannelView::new(Name::from_words(name), "built in", destination.into());
        let popups = if self.config()?.desktop() { "popups" } else { "off (desktop = false)" };
        let mut all = vec![
            built_in(Channel::INBOX, "errand inbox"),
            built_in(Channel::DESKTOP, popups),
            built_in(Channel::TERMINAL, "the UI, and errand inbox --follow"),
        ];
        all.extend(self.store().channels()?);
        for delivery in self.store().deliveries()? {
            for view in all.iter_mut().filter(|view| view.name == delivery.channel) {
                view.waiting += 1;
                view.error = view.error.take().or(delivery.error.clone());
            }
        }
        Ok(all)
    }

    /// For `errand doctor`: each channel that has alerts waiting on an error, or has lately dropped one.
    pub(in crate::engine) async fn channel_findings(&self) -> Vec<Finding> {
        let mut recent = self.store().scan(Store::inbox).await.unwrap_or_default();
        recent.retain(|entry| Timestamp::now().duration_since(entry.at) < DROPPED_SHOWN_FOR);
        let alerts = self.store().scan(Store::alerts).await.unwrap_or_default();
        let finding = |view: ChannelView| {
            let (name, lead) = (&view.name, format!("{}: ", view.name));
            let reason_in = |entry: &InboxEntry| {
                Some((
                    entry.id,
                    entry.undelivered.as_ref()?.lines().find_map(|line| line.strip_prefix(&lead))?.to_owned(),
                ))
            };
            let (health, detail) = match (&view.error, recent.iter().find_map(reason_in)) {
                (Some(_), _) => (Health::Failed, format!("{name} has {}", view.backlog())),
                (_, Some((entry, why))) => {
                    // A channel that has accepted nothing since may be rejecting everything.
                    let latest = alerts.iter().rfind(|alert| alert.channels.contains(name));
                    let is_latest = latest.is_some_and(|alert| alert.entries.contains(&entry));
                    let health = if is_latest { Health::Failed } else { Health::Note };
                    (health, format!("{name} rejected an alert, which is in `errand inbox`. {why}"))
                }
                _ => return None,
            };
            Some(Finding { name: "channel".into(), health, detail })
        };
        let own = self.channels().unwrap_or_default().into_iter().skip(Channel::BUILT_IN.len());
        own.filter_map(finding).collect()
    }

    /// Adding a name again replaces it, and what was waiting for it is tried at once.
    pub(in crate::engine) async fn add_channel(&self, name: Name, channel: Channel) -> Result<(), Fault> {
        if Channel::BUILT_IN.contains(&name.as_str()) {
            return Err(Fault::usage(format!("{name} is built in. Choose another name.")));
        }
        notify::check(&channel).await?;
        let (view, key) = (ChannelView::new(name.clone(), channel.kind(), channel.destination()), name);
        self.runner.vault.change(|vault| Ok(vault.channels.insert(key, channel))).await?;
        let saved = self.store().commit(move |store, changes| {
            for delivery in store.deliveries()?.into_iter().filter(|delivery| delivery.channel == view.name) {
                changes.put_delivery(&Delivery { due: Timestamp::now(), reached: Default::default(), ..delivery });
            }
            changes.put_channel(&view);
            Ok(())
        });
        saved.await.inspect(|()| self.alerts.wake())
    }

    pub(in crate::engine) async fn remove_channel(&self, name: Name) -> Result<(), Fault> {
        require_channels(self.store(), [&name])?;
        if Channel::BUILT_IN.contains(&name.as_str()) {
            return Err(Fault::usage(format!("{name} is built in. To leave it out, give tasks their own --channel.")));
        }
        let key = name.clone();
        self.runner.vault.change(move |vault| Ok(vault.channels.remove(&key))).await?;
        self.store().commit(move |store, changes| Ok(changes.remove_channel(store, &name)?)).await
    }

    pub(in crate::engine) async fn test_channel(&self, name: Name, caller: &Caller) -> Result<String, Fault> {
        require_channels(self.store(), [&name])?;
        let body = self.language().scope(|| t!("alert-test", name));
        let alert = Alert {
            id: self.store().new_id(),
            at: Timestamp::now(),
            task: None,
            notification: Notification { kind: NotificationKind::Message, title: "errand".into(), body },
            url: None,
            priority: Priority::Normal,
            picture: None,
            channels: [name.clone()].into(),
            entries: Vec::new(),
            diff: Vec::new(),
        };
        if [Channel::INBOX, Channel::TERMINAL].contains(&name.as_str()) {
            self.events.publish(Event::Alert(Box::new(alert)));
            return Ok("Sent to every open UI, and to `errand inbox --follow`.".into());
        }
        self.send_alert(&name, &alert, &caller.environment, &mut Default::default())
            .await
            .map_err(|failure| failure.fault)?;
        Ok(format!("{name} accepted the test."))
    }
}

pub fn require_channels<'a>(store: &Store, names: impl IntoIterator<Item = &'a Name>) -> Result<(), Fault> {
    let known = store.channels()?;
    let is_known =
        |name: &&Name| Channel::BUILT_IN.contains(&name.as_str()) || known.iter().any(|view| view.name == **name);
    names.into_iter().find(|name| !is_known(name)).map_or(Ok(()), |name| Err(unknown_channel(name)))
}
