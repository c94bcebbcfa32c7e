//! The actor that owns the outbox and the deliveries. Both are in the store, so a crash loses no alert.

mod channels;
mod delivery;
mod inbox;
mod routing;

use std::{collections::BTreeSet, sync::Arc};

pub use channels::require_channels;
use jiff::{SignedDuration, Timestamp};
use tokio::{sync::mpsc, task::JoinSet};

use super::{Engine, timer::sleep_toward};
use crate::{
    actor::{self, Mailbox},
    domain::{InboxEntry, Name, Notification, NotificationKind},
    protocol::Event,
    store::Store,
};

/// No delivery is put off for longer, so one that seems to be was planned before the clock was set back.
const LONGEST_DELAY: SignedDuration = SignedDuration::from_hours(25);

enum Message {
    /// The outbox or the deliveries have changed.
    Wake,
}

pub struct Alerts(Mailbox<Message>);

pub fn new() -> (Alerts, AlertsActor) {
    let (mailbox, inbox) = actor::mailbox();
    (Alerts(mailbox), AlertsActor { inbox, busy: BTreeSet::new(), sending: JoinSet::new() })
}

impl Alerts {
    pub fn wake(&self) {
        self.0.post(Message::Wake);
    }
}

pub struct AlertsActor {
    inbox: mpsc::Receiver<Message>,
    /// The channels that have a delivery in `sending`. Each takes one at a time, and a slow one delays no other.
    busy: BTreeSet<Name>,
    sending: JoinSet<Name>,
}

impl AlertsActor {
    pub async fn run(mut self, engine: Arc<Engine>) {
        let mut config = engine.runner.config.clone();
        report_config_error(&engine).await;
        let mut next_routing = route_outbox(&engine).await;
        loop {
            let next_delivery = self.start_deliveries(&engine).await;
            tokio::select! {
                Some(sent) = self.sending.join_next() => {
                    let Ok(channel) = sent else { return };
                    self.busy.remove(&channel);
                    continue;
                }
                () = sleep_toward(next_delivery) => {}
                () = sleep_toward(next_routing) => {}
                () = config.changed() => report_config_error(&engine).await,
                Some(Message::Wake) = self.inbox.recv() => while self.inbox.try_recv().is_ok() {},
            }
            next_routing = route_outbox(&engine).await;
        }
    }

    /// Returns when the next delivery is due.
    async fn start_deliveries(&mut self, engine: &Arc<Engine>) -> Option<Timestamp> {
        let Ok(deliveries) = engine.store().scan(Store::deliveries).await else { return Some(Timestamp::MAX) };
        let (now, mut next, mut blocked) = (Timestamp::now(), None::<Timestamp>, self.busy.clone());
        for delivery in deliveries {
            if blocked.contains(&delivery.channel) {
                continue;
            }
            let is_due = delivery.due <= now || delivery.due.duration_since(now) > LONGEST_DELAY;
            if is_due || delivery.blocks_channel() {
                blocked.insert(delivery.channel.clone());
            }
            if !is_due {
                next = next.into_iter().chain([delivery.due]).min();
            } else {
                self.busy.insert(delivery.channel.clone());
                let engine = engine.clone();
                self.sending.spawn(async move { engine.deliver(delivery).await });
            }
        }
        next
    }
}

/// Returns when the first notification that is held back may be sent.
async fn route_outbox(engine: &Engine) -> Option<Timestamp> {
    let config = engine.fresh_config().await.ok();
    let language = engine.language();
    let routed = engine
        .store()
        .commit_unsynced(move |store, changes| language.scope(|| routing::route(store, changes, config.as_deref())));
    match routed.await {
        Ok(sorted) => {
            for alert in sorted.alerts {
                engine.events.publish(Event::Alert(Box::new(alert)));
            }
            sorted.next
        }
        Err(fault) => {
            tracing::error!(%fault, "the outbox was not routed");
            Some(Timestamp::MAX)
        }
    }
}

/// Notifies the user once of each error in config.toml, also across restarts.
async fn report_config_error(engine: &Engine) {
    let error = engine.runner.config.valid().err().map(|fault| fault.message);
    if engine.store().config_error().is_ok_and(|reported| reported == error) {
        return;
    }
    let meanwhile = if engine.config().is_ok() { msg!("alert-config-last-good") } else { msg!("alert-config-none") };
    let (title, meanwhile) = engine.language().scope(|| (t!("alert-config-error"), meanwhile.text()));
    let reported = engine.store().commit(move |store, changes| {
        changes.put_config_error(error.as_deref());
        let Some(error) = error else { return Ok(Vec::new()) };
        let (title, body) = (title.into(), format!("{error} {meanwhile}"));
        let notification = Notification { kind: NotificationKind::Failure, title, body };
        let entry = InboxEntry::bare(store.new_id(), notification, Timestamp::now());
        changes.post(&entry);
        Ok(vec![entry])
    });
    engine.publish_notifications(reported.await.unwrap_or_default());
}
