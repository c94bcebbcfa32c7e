//! The UI's connection to the daemon. Replies and events become inputs in the order that they were sent.

use std::collections::BTreeMap;

use super::Input;
use crate::{
    daemon::{Client, Events},
    domain::Fault,
    protocol::{Command, Message},
};

pub struct Link {
    client: Client,
    events: Events,
    unanswered: BTreeMap<u64, Box<Command>>,
}

impl Link {
    pub fn new((client, events): (Client, Events)) -> Self {
        Self { client, events, unanswered: BTreeMap::new() }
    }

    pub fn post(&mut self, command: &Command) -> Result<(), Fault> {
        self.unanswered.insert(self.client.post(command.clone())?, Box::new(command.clone()));
        Ok(())
    }

    pub fn is_quiet(&self) -> bool {
        self.events.is_empty()
    }

    /// When the connection ends, whatever is unanswered fails first.
    pub async fn next(&mut self) -> Input {
        while let Some(message) = self.events.next_message().await {
            match message {
                Message::Event(event) => return Input::Event(event),
                Message::Reply { id, reply } => {
                    if let Some(command) = self.unanswered.remove(&id) {
                        return Input::Reply(command, reply);
                    }
                }
            }
        }
        self.unanswered
            .pop_first()
            .map_or(Input::Disconnected, |(_, command)| Input::Reply(command, Err(Client::lost())))
    }

    /// Ends when all is answered, but for what only waits for a change.
    pub async fn settle(&mut self) {
        while self.unanswered.values().any(|command| !matches!(**command, Command::Look { .. } | Command::Files { .. }))
        {
            self.next().await;
        }
    }
}
