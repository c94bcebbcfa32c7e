//! The client that a command came from, and the environment of work that has no client.

use std::sync::{Arc, Mutex};

use futures::{FutureExt, future::BoxFuture};
use jiff::Timestamp;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::Engine;
use crate::{
    browser::find_browser,
    domain::{Fault, FaultKind, PageId, Run, Trigger},
    lock::Lock,
    protocol::{Environment, Event, Message},
    run::{LivePage, Observer},
};

#[derive(Clone)]
pub struct Caller {
    pub environment: Arc<Environment>,
    pub outgoing: mpsc::Sender<Message>,
    pub is_subscribed: bool,
    pub closed: CancellationToken,
    /// Cancelled by the `Interrupt` command, and when the connection closes.
    pub interrupted: CancellationToken,
}

impl Caller {
    pub(super) async fn may_interrupt<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let stopped = || Err(FaultKind::Cancelled.because("Stopped."));
        // Boxed, or every command's future would be as large as the largest.
        self.interrupted.run_until_cancelled(Box::pin(work)).await.unwrap_or_else(stopped)
    }

    /// For a command that only waits, and so is of no use once the client has gone.
    pub(super) async fn until_closed<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        Self { interrupted: self.closed.clone(), ..self.clone() }.may_interrupt(work).await
    }

    /// Drops the text rather than let a slow client hold up the work.
    pub(super) fn progress(&self, text: String) {
        let _ = self.outgoing.try_send(Message::Event(Event::Progress(text)));
    }
}

/// The browser and desktop of the latest clients, without their model keys.
pub struct LatestEnvironment(Mutex<Environment>);

impl LatestEnvironment {
    pub fn new(environment: Environment) -> Self {
        Self(Mutex::new(environment.without_model()))
    }

    pub fn get(&self) -> Environment {
        self.0.locked().clone()
    }

    pub fn update(&self, client: &Environment) {
        self.0.locked().absorb(client);
    }
}

impl Engine {
    /// For a front end that has no terminal, and stays as long as the daemon.
    pub fn unattended_caller(&self) -> Caller {
        Caller {
            environment: Arc::new(self.unattended_environment()),
            outgoing: mpsc::channel(1).0,
            is_subscribed: false,
            closed: self.stopping.clone(),
            interrupted: CancellationToken::new(),
        }
    }

    /// One command's `ERRAND_BROWSER` stands in for a browser setting, but must not replace it or break every schedule.
    pub(super) fn unattended_environment(&self) -> Environment {
        let environment = self.environment.get();
        let is_saved = self.config().is_ok_and(|config| config.browser.is_some());
        if is_saved || find_browser(environment.browser().as_deref(), false).is_err() {
            environment.without_browser()
        } else {
            environment
        }
    }
}

/// Reports the steps of a command to the client that sent it.
pub struct ProgressReporter<'a> {
    engine: &'a Engine,
    pub caller: &'a Caller,
    /// The id under which clients can open the page of a trial run.
    page: PageId,
    trial_page: watch::Sender<Option<Arc<LivePage>>>,
}

impl<'a> ProgressReporter<'a> {
    pub fn new(engine: &'a Engine, caller: &'a Caller) -> Self {
        Self { engine, caller, page: engine.store().new_id(), trial_page: watch::Sender::default() }
    }
}

impl Observer for ProgressReporter<'_> {
    fn log(&self, text: String) {
        self.caller.progress(text);
    }

    fn acting(&self) -> BoxFuture<'_, Result<(), Fault>> {
        futures::future::ok(()).boxed()
    }

    fn ask(&self, question: String, hands_over: bool) -> BoxFuture<'_, Result<String, Fault>> {
        self.caller.progress(format!("The script asks: {question} (answer in errand, or with `errand answer`)"));
        let run = Run::queued(self.engine.store().new_id(), Trigger::Manual, Timestamp::now());
        self.engine.ask(hands_over.then_some(self.page), run, question).boxed()
    }

    fn page_changed(&self, live_page: Option<Arc<LivePage>>) {
        self.trial_page.send_replace(live_page);
        self.engine.pages.follow(self.page, self.trial_page.subscribe());
    }

    fn reader(&self) -> Option<Box<dyn Fn(String) + Send + Sync + '_>> {
        // Half of the queue is left to what must not be dropped.
        let has_room = || self.caller.outgoing.capacity() > self.caller.outgoing.max_capacity() / 2;
        let send = move |text| {
            if has_room() {
                let _ = self.caller.outgoing.try_send(Message::Event(Event::Writing(text)));
            }
        };
        self.caller.is_subscribed.then(|| Box::new(send) as _)
    }
}
