//! The actor that owns the pages that users have open, and closes those that they have left.

mod commands;
mod drafting;

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::sync::{mpsc, watch};

use crate::{
    actor::{self, Mailbox, Responder},
    domain::{Fault, FaultKind, PageId},
    run::LivePage,
};

/// Long enough for a dropped SSH connection to come back to its recording.
const KEPT_UNSEEN: Duration = Duration::from_secs(30 * 60);
const MOST_PAGES: usize = 12;

/// The current page of a trial run, which the trial owns.
type TrialPage = watch::Receiver<Option<Arc<LivePage>>>;

enum Message {
    Open(PageId, Arc<LivePage>),
    Follow(PageId, TrialPage),
    Get(PageId, Responder<Option<Arc<LivePage>>>),
    Close(PageId),
    CloseIdle(Responder<usize>),
}

pub struct Pages(Mailbox<Message>);

pub fn new() -> (Pages, PagesActor) {
    let (mailbox, inbox) = actor::mailbox();
    (Pages(mailbox), PagesActor { inbox, open: HashMap::new(), trials: HashMap::new() })
}

impl Pages {
    pub async fn open(&self, id: PageId, page: Arc<LivePage>) {
        self.0.send(Message::Open(id, page)).await;
    }

    /// Lists a trial's page, so that its script can hand it over to the user.
    pub fn follow(&self, id: PageId, page: TrialPage) {
        self.0.post(Message::Follow(id, page));
    }

    /// The pages of runs and jobs are not here: reading a page's stored data opens a tab, which would disturb them.
    pub async fn get(&self, id: PageId) -> Result<Arc<LivePage>, Fault> {
        let page = self.0.ask(|responder| Message::Get(id, responder)).await?;
        page.ok_or_else(|| FaultKind::NotFound.because("That page is closed. Open it again."))
    }

    pub async fn close(&self, id: PageId) {
        self.0.send(Message::Close(id)).await;
    }

    /// Closes the pages that no one has looked at for a long time. Returns how many are left.
    pub async fn close_idle(&self) -> usize {
        self.0.ask(Message::CloseIdle).await.unwrap_or(0)
    }
}

pub struct PagesActor {
    inbox: mpsc::Receiver<Message>,
    open: HashMap<PageId, Arc<LivePage>>,
    trials: HashMap<PageId, TrialPage>,
}

impl PagesActor {
    pub async fn run(mut self) {
        while let Some(message) = self.inbox.recv().await {
            self.trials.retain(|_, trial| trial.has_changed().is_ok());
            self.handle(message);
        }
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Open(id, page) => {
                let stalest = self.open.iter().max_by_key(|(_, page)| page.idle_time()).map(|(id, _)| *id);
                if let Some(stalest) = stalest.filter(|_| self.open.len() >= MOST_PAGES) {
                    self.open.remove(&stalest);
                }
                self.open.insert(id, page);
            }
            Message::Follow(id, page) => drop(self.trials.insert(id, page)),
            Message::Get(id, responder) => {
                let of_trial = || self.trials.get(&id)?.borrow().clone();
                let _ = responder.send(self.open.get(&id).cloned().or_else(of_trial));
            }
            Message::Close(id) => drop(self.open.remove(&id)),
            Message::CloseIdle(responder) => {
                self.open.retain(|_, page| page.idle_time() < KEPT_UNSEEN);
                let _ = responder.send(self.open.len() + self.trials.len());
            }
        }
    }
}
