//! A run's log, which goes to clients and to the store in batches.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use tokio::time::{Instant, sleep};

use super::{Engine, runs::Active};
use crate::{
    domain::{Fault, LogLine, text::shorten},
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
    active: &'a Active,
    started: Instant,
    most_kb: usize,
    bytes: AtomicUsize,
    flushed: AtomicUsize,
}

impl<'a> RunLog<'a> {
    pub fn new(engine: &'a Engine, active: &'a Active, most_kb: usize) -> Self {
        Self {
            engine,
            active,
            started: Instant::now(),
            most_kb,
            bytes: AtomicUsize::new(0),
            flushed: AtomicUsize::new(0),
        }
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
        let lines = self.active.log.locked()[self.flushed.load(Relaxed)..].to_vec();
        if lines.is_empty() {
            return;
        }
        self.flushed.fetch_add(lines.len(), Relaxed);
        let run = self.active.snapshot();
        self.engine.publish(Event::Log { run: run.id, lines: lines.clone() });
        if run.task_id.is_some() {
            // A store that cannot be written fails the run when it is settled.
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
        let mut log = self.active.log.locked();
        let line = LogLine { index: log.len() as u32, ms: self.started.elapsed().as_millis() as u64, text };
        log.push(line);
    }

    /// On the disk before the first click, so that a crash cannot hide that the run may have done something.
    fn acting(&self) -> BoxFuture<'_, Result<(), Fault>> {
        self.active.run.locked().acted = true;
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

    fn page_changed(&self, live_page: Option<Arc<LivePage>>) {
        *self.active.live_page.locked() = live_page;
    }
}
