//! The daemon's copy of the config. One thread reads and writes the file, and publishes what it has parsed.

use std::{io, sync::Arc};

use tokio::sync::{mpsc, watch};

use super::{Config, Home};
use crate::{
    actor::{self, Mailbox, Responder},
    domain::Fault,
};

enum Message {
    Refresh(Responder<()>),
    Change(Vec<(String, Option<String>)>, Responder<Result<(), Fault>>),
}

#[derive(Clone)]
pub struct ConfigHandle {
    mailbox: Mailbox<Message>,
    state: watch::Receiver<Result<Arc<Config>, Fault>>,
}

impl ConfigHandle {
    pub fn spawn(home: Home) -> io::Result<Self> {
        let (mailbox, inbox) = actor::mailbox();
        let (published, state) = watch::channel(Ok(Arc::default()));
        let mut actor = ConfigActor { home, text: None, published };
        actor.refresh();
        std::thread::Builder::new().name("config".into()).spawn(|| actor.run(inbox))?;
        Ok(Self { mailbox, state })
    }

    /// Takes in any edit of the file. Each command and run begins with this, so an edit needs no restart.
    pub async fn refresh(&self) {
        let _ = self.mailbox.ask(Message::Refresh).await;
    }

    pub fn current(&self) -> Result<Arc<Config>, Fault> {
        self.state.borrow().clone()
    }

    /// Sets or removes dotted keys in the file, all or none.
    pub async fn change(&self, changes: Vec<(String, Option<String>)>) -> Result<(), Fault> {
        self.mailbox.ask(|responder| Message::Change(changes, responder)).await?
    }

    /// Waits until the config differs from when this handle last waited.
    pub async fn changed(&mut self) {
        if self.state.changed().await.is_err() {
            std::future::pending().await
        }
    }
}

struct ConfigActor {
    home: Home,
    /// The file as it was last read.
    text: Option<Result<String, Fault>>,
    published: watch::Sender<Result<Arc<Config>, Fault>>,
}

impl ConfigActor {
    fn run(mut self, mut inbox: mpsc::Receiver<Message>) {
        while let Some(message) = inbox.blocking_recv() {
            match message {
                Message::Refresh(done) => {
                    self.refresh();
                    let _ = done.send(());
                }
                Message::Change(changes, done) => {
                    let changed = Config::change(&self.home, &changes);
                    self.refresh();
                    let _ = done.send(changed);
                }
            }
        }
    }

    fn refresh(&mut self) {
        let text = Config::text(&self.home);
        if self.text.as_ref() != Some(&text) {
            let parsed = text.clone().and_then(|text| Config::parse_file(&self.home, &text));
            let _ = self.published.send_replace(parsed.map(Arc::new));
            self.text = Some(text);
        }
    }
}
