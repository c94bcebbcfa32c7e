//! The user's channels, and the carrying of letters to them.

use std::{collections::BTreeSet, sync::Arc};

use futures::{StreamExt, stream::FuturesUnordered};
use jiff::Timestamp;

use super::{Caller, Engine, scheduler::sleep_or_wake};
use crate::{
    domain::*,
    lock::Lock,
    notify::{self, SendError},
    policy::{alerts::limits, task::timetable},
    protocol::{ChannelView, Environment, Event},
};

/// Why a channel did not take an alert, and whether to try again.
struct DeliveryError {
    fault: Fault,
    not_before: Option<Timestamp>,
    is_final: bool,
}

impl Engine {
    pub(super) fn channels(&self) -> Result<Vec<ChannelView>, Fault> {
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

    pub(super) fn require_channels<'a>(&self, names: impl IntoIterator<Item = &'a Name>) -> Result<(), Fault> {
        let known = self.store().channels()?;
        let is_known =
            |name: &&Name| Channel::BUILT_IN.contains(&name.as_str()) || known.iter().any(|view| view.name == **name);
        names.into_iter().find(|name| !is_known(name)).map_or(Ok(()), |name| Err(unknown(name)))
    }

    /// Adding a name again replaces it, and what was waiting for it is tried at once.
    pub(super) async fn add_channel(&self, name: Name, channel: Channel) -> Result<(), Fault> {
        if Channel::BUILT_IN.contains(&name.as_str()) {
            return Err(Fault::usage(format!("{name} is built in. Choose another name.")));
        }
        notify::validate(&channel)?;
        let (view, key) = (ChannelView::new(name.clone(), channel.kind(), channel.destination()), name);
        self.runner.vault.change(|vault| Ok(vault.channels.insert(key, channel))).await?;
        let saved = self.store().commit(move |store, changes| {
            for delivery in store.deliveries()?.into_iter().filter(|delivery| delivery.channel == view.name) {
                changes.put_delivery(&Delivery { due: Timestamp::now(), ..delivery });
            }
            changes.put_channel(&view);
            Ok(())
        });
        saved.await.inspect(|()| self.deliveries.notify_one())
    }

    pub(super) async fn remove_channel(&self, name: Name) -> Result<(), Fault> {
        self.require_channels([&name])?;
        if Channel::BUILT_IN.contains(&name.as_str()) {
            return Err(Fault::usage(format!("{name} is built in. To leave it out, give tasks their own --channel.")));
        }
        let key = name.clone();
        self.runner.vault.change(move |vault| Ok(vault.channels.remove(&key))).await?;
        self.store().commit(move |store, changes| Ok(changes.remove_channel(store, &name)?)).await
    }

    pub(super) async fn test_channel(&self, name: Name, caller: &Caller) -> Result<String, Fault> {
        self.require_channels([&name])?;
        let body = format!("This is a test of the channel {name}.");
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
        };
        if [Channel::INBOX, Channel::TERMINAL].contains(&name.as_str()) {
            self.publish(Event::Alert(Box::new(alert)));
            return Ok("Sent to every open UI, and to `errand inbox --follow`.".into());
        }
        self.hand_over(&name, &alert, &caller.environment).await.map_err(|failure| failure.fault)?;
        Ok(format!("{name} took the test."))
    }

    /// Channels work side by side, so that a dead one delays no other. Each takes its letters in order.
    pub(super) async fn deliver(self: Arc<Self>) {
        let (mut busy, mut carrying) = (BTreeSet::new(), FuturesUnordered::new());
        loop {
            let (mut seen, mut next) = (busy.clone(), None::<Timestamp>);
            let deliveries = self.store().deliveries().unwrap_or_default();
            for delivery in deliveries.into_iter().filter(|delivery| seen.insert(delivery.channel.clone())) {
                // None waits for more than a day, unless the clock has been set back.
                if !(1..=25 * 3_600_000).contains(&delivery.due.duration_since(Timestamp::now()).as_millis()) {
                    busy.insert(delivery.channel.clone());
                    carrying.push(self.carry(delivery));
                } else {
                    next = next.into_iter().chain([delivery.due]).min();
                }
            }
            tokio::select! {
                Some(channel) = carrying.next() => { busy.remove(&channel); }
                () = sleep_or_wake(next, &self.deliveries) => {}
            }
        }
    }

    async fn carry(&self, delivery: Delivery) -> Name {
        let (channel, environment) = (delivery.channel.clone(), self.environment.locked().clone());
        let failure = self.hand_over(&channel, &delivery.alert, &environment).await.err();
        let recorded = self.store().commit_unsynced(move |store, changes| {
            let (attempts, now) = (delivery.attempts + 1, Timestamp::now());
            let retry = failure.as_ref().filter(|failure| !failure.is_final);
            let due = retry.and_then(|failure| {
                Some(limits::next_attempt(&delivery.alert, attempts, now)?.max(failure.not_before.unwrap_or(now)))
            });
            let error = failure.map(|failure| failure.fault.message);
            let lead = format!("{}: ", delivery.channel);
            for id in delivery.alert.entries.iter().filter(|_| error != delivery.error) {
                let Some(entry) = store.inbox_entry(*id)? else { continue };
                let others =
                    entry.undelivered.iter().flat_map(|lines| lines.lines()).filter(|line| !line.starts_with(&lead));
                let lines: Vec<String> =
                    others.map(str::to_owned).chain(error.iter().map(|why| format!("{lead}{why}"))).collect();
                changes.put_inbox_entry(&InboxEntry {
                    undelivered: Some(lines.join("\n")).filter(|text| !text.is_empty()),
                    ..entry
                });
            }
            match due {
                Some(due) => changes.put_delivery(&Delivery { attempts, due, error, ..delivery }),
                None => changes.remove_delivery(&delivery),
            }
            Ok(())
        });
        if let Err(fault) = recorded.await {
            eprintln!("{} a delivery was not recorded: {fault}", Timestamp::now());
            // The letter is still there, and must not be sent again and again.
            tokio::time::sleep(std::time::Duration::from_secs(600)).await;
        }
        channel
    }

    async fn hand_over(&self, name: &Name, alert: &Alert, environment: &Environment) -> Result<(), DeliveryError> {
        let failure = |is_final| move |fault| DeliveryError { fault, not_before: None, is_final };
        if name.as_str() == Channel::DESKTOP {
            // A popup that comes days late is of no use, and the inbox has it.
            return notify::pop_up(&self.program, environment.desktop(), Some(alert)).await.map_err(failure(true));
        }
        let mut channels = self.runner.vault.read().await.map_err(failure(false))?.channels;
        let channel = channels.remove(name).ok_or_else(|| unknown(name)).map_err(failure(true))?;
        self.note_channel_contact(channel.host()).await;
        notify::send(&channel, alert).await.map_err(|error| {
            let header =
                if let SendError::Refused { retry_after, .. } = &error { retry_after.as_deref() } else { None };
            let not_before = header.and_then(|header| timetable::retry_after(header, Timestamp::now()));
            // It is this message that is refused, and it must not hold up those behind it.
            let is_final = matches!(error, SendError::Refused { status: 400 | 413 | 422, .. });
            DeliveryError { fault: error.into(), not_before, is_final }
        })
    }

    pub(super) async fn note_channel_contact(&self, host: Option<&str>) {
        if let Some(host) = host.map(str::to_owned) {
            let _ = self
                .store()
                .commit_unsynced(move |store, changes| Ok(changes.count_contact(store, ContactKind::Channel, &host)?))
                .await;
        }
    }
}

fn unknown(name: &Name) -> Fault {
    FaultKind::NotFound.because(format!("There is no channel named {name}. `errand channel ls` lists them."))
}
