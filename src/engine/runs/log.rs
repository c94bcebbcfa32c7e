//! A run's log, which goes to clients and to the store in batches.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use tokio::time::{Instant, sleep};

use super::ActiveRun;
use crate::{
    domain::{Fault, Inputs, text::shorten},
    engine::Engine,
    lock::Lock,
    protocol::Event,
    run::{LivePage, Observer},
};

const BATCH_TIME: Duration = Duration::from_millis(100);
const LONGEST_LINE: usize = 4000;
/// What a line costs beside its text, so that empty ones count too.
const LINE_BYTES: usize = 16;

pub struct RunLog<'a> {
    engine: &'a Engine,
    active: &'a ActiveRun,
    started: Instant,
    most_kb: usize,
    bytes: AtomicUsize,
    flushed: AtomicUsize,
    /// The row that is running.
    row: Mutex<Inputs>,
}

impl<'a> RunLog<'a> {
    pub fn new(engine: &'a Engine, active: &'a ActiveRun, most_kb: usize) -> Self {
        Self {
            engine,
            active,
            started: Instant::now(),
            most_kb,
            bytes: AtomicUsize::new(0),
            flushed: AtomicUsize::new(0),
            row: Mutex::default(),
        }
    }

    pub fn begin_row(&self, row: &Inputs) {
        self.row.locked().clone_from(row);
    }

    pub async fn flushing<T>(&self, work: impl Future<Output = T>) -> T {
        let regularly = async {
            loop {
                sleep(BATCH_TIME).await;
                self.flush().await;
            }
        };
        tokio::select! {
            outcome = work => outcome,
            never = regularly => never,
        }
    }

    pub async fn flush(&self) {
        let lines = self.active.log_from(self.flushed.load(Relaxed));
        if lines.is_empty() {
            return;
        }
        self.flushed.fetch_add(lines.len(), Relaxed);
        let run = self.active.snapshot();
        self.engine.events.publish(Event::Log { run: run.id, lines: lines.clone() });
        if run.task_id.is_some() {
            // A store that cannot be written fails the run when it is committed.
            let _ = self
                .engine
                .store()
                .commit_unsynced(move |_, changes| {
                    changes.put_log(run.id, &lines);
                    Ok(())
                })
                .await;
        }
    }
}

impl Observer for RunLog<'_> {
    fn log(&self, text: String) {
        let (text, most) = (shorten(&text, LONGEST_LINE), self.most_kb.saturating_mul(1024));
        let before = self.bytes.fetch_add(text.len() + LINE_BYTES, Relaxed);
        let text = match before + text.len() + LINE_BYTES {
            _ if before > most => return,
            after if after > most => {
                format!("the log ends here, at {} kB (limits.log_kb); the run goes on", self.most_kb)
            }
            _ => text,
        };
        self.active.append_log(self.started.elapsed().as_millis() as u64, text);
    }

    /// On the disk before the first click, so that a crash cannot hide that the run may have done something.
    fn acting(&self) -> BoxFuture<'_, Result<(), Fault>> {
        self.active.update(|run| (run.acted, run.acting_row) = (true, Some(self.row.locked().clone())));
        let run = self.active.snapshot();
        match run.task_id {
            Some(_) => self
                .engine
                .store()
                .commit(move |_, changes| {
                    changes.put_run(&run);
                    Ok(())
                })
                .boxed(),
            None => futures::future::ok(()).boxed(),
        }
    }

    fn ask(&self, question: String, hands_over: bool) -> BoxFuture<'_, Result<String, Fault>> {
        let run = *self.active.snapshot();
        self.engine.ask(hands_over.then(|| u64::from(run.id).into()), run, question).boxed()
    }

    fn pause(&self, text: String) -> BoxFuture<'_, Result<Option<String>, Fault>> {
        self.engine.pause(*self.active.snapshot(), text).boxed()
    }

    fn awaiting_browser(&self) -> BoxFuture<'_, ()> {
        self.engine.runs.take_browser_slot(self.active.id).boxed()
    }

    fn page_changed(&self, live_page: Option<Arc<LivePage>>) {
        self.active.set_live_page(live_page);
    }
}
