//! The events that the daemon broadcasts to its clients.

use std::sync::Arc;

use tokio::sync::broadcast;

use crate::protocol::Event;

const BUFFERED: usize = 1024;

pub struct EventBus {
    sender: broadcast::Sender<Event>,
    /// Each client that shows the events to a person holds a clone.
    audience: Arc<()>,
}

impl Default for EventBus {
    fn default() -> Self {
        Self { sender: broadcast::Sender::new(BUFFERED), audience: Arc::default() }
    }
}

impl EventBus {
    pub fn publish(&self, event: Event) {
        let _ = self.sender.send(event);
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Event> {
        self.sender.subscribe()
    }

    /// While the returned value is held, a person is assumed to see the events.
    pub fn attend(&self) -> Arc<()> {
        self.audience.clone()
    }

    pub fn is_attended(&self) -> bool {
        Arc::strong_count(&self.audience) > 1
    }
}
