//! The daemon's copy of the config. One thread reads and writes the file, and publishes the last good one.

use std::{fs, io, sync::Arc, thread, time::Duration};

use tokio::sync::{mpsc, watch};

use super::{Config, Home, write_private};
use crate::{
    actor::{self, Mailbox, Responder},
    domain::Fault,
};

/// An editor empties or removes a file before it writes it, so a change counts only once it has lasted this long.
const SETTLE_TIME: Duration = Duration::from_millis(30);
const SETTLE_TIME_IF_EMPTY: Duration = Duration::from_millis(500);
const MOST_REREADS: usize = 5;

enum State {
    Valid(Arc<Config>),
    /// The file has an error. Defaults never stand in, since they could delete history or misroute alerts.
    Broken {
        error: Fault,
        last_good: Option<Arc<Config>>,
    },
}

enum Message {
    Refresh(Responder<()>),
    Change(Vec<(String, Option<String>)>, Responder<Result<(), Fault>>),
}

#[derive(Clone)]
pub struct ConfigHandle {
    mailbox: Mailbox<Message>,
    state: watch::Receiver<State>,
}

impl ConfigHandle {
    pub fn spawn(home: Home) -> io::Result<Self> {
        let (mailbox, inbox) = actor::mailbox();
        let (published, state) = watch::channel(State::Valid(Arc::default()));
        let mut actor = ConfigActor { home, text: Ok(String::new()), published };
        actor.publish(Config::text(&actor.home));
        thread::Builder::new().name("config".into()).spawn(|| actor.run(inbox))?;
        Ok(Self { mailbox, state })
    }

    /// Takes in any edit of the file. Each command and run begins with this, so an edit needs no restart.
    pub async fn refresh(&self) {
        let _ = self.mailbox.ask(Message::Refresh).await;
    }

    /// The file's config, or the last good one while the file has an error.
    pub fn current(&self) -> Result<Arc<Config>, Fault> {
        match &*self.state.borrow() {
            State::Valid(config) | State::Broken { last_good: Some(config), .. } => Ok(config.clone()),
            State::Broken { error, .. } => Err(error.clone()),
        }
    }

    /// Fails while the file has an error. For what cannot be undone, such as deleting history or calling a tool.
    pub fn valid(&self) -> Result<Arc<Config>, Fault> {
        match &*self.state.borrow() {
            State::Valid(config) => Ok(config.clone()),
            State::Broken { error, .. } => Err(error.clone()),
        }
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
    text: Result<String, Fault>,
    published: watch::Sender<State>,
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
                    self.publish(Config::text(&self.home));
                    let _ = done.send(changed);
                }
            }
        }
    }

    fn refresh(&mut self) {
        let mut text = Config::text(&self.home);
        if text == self.text {
            return;
        }
        for _ in 0..MOST_REREADS {
            thread::sleep(if text.as_ref().is_ok_and(String::is_empty) { SETTLE_TIME_IF_EMPTY } else { SETTLE_TIME });
            if std::mem::replace(&mut text, Config::text(&self.home)) == text {
                break;
            }
        }
        self.publish(text);
    }

    fn publish(&mut self, text: Result<String, Fault>) {
        let saved = fs::read_to_string(self.home.last_good_config()).ok();
        let state = match text.clone().and_then(|text| Ok((Config::parse_file(&self.home, &text)?, text))) {
            Ok((config, text)) => {
                if saved.as_ref() != Some(&text)
                    && let Err(error) = write_private(&self.home.last_good_config(), text.as_bytes())
                {
                    tracing::warn!(%error, "the config was not copied as the last good one");
                }
                State::Valid(Arc::new(config))
            }
            Err(error) => {
                tracing::warn!("config.toml has an error");
                State::Broken { error, last_good: saved.and_then(|text| Config::parse(&text).ok()).map(Arc::new) }
            }
        };
        self.published.send_replace(state);
        self.text = text;
    }
}
