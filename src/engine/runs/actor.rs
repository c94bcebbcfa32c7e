//! The actor that owns the queue, the table of active runs and the per-host throttle.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::OptionFuture;
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::{sleep, sleep_until},
};
use tracing::Instrument;

use super::{
    ActiveRun, Message, RunRequest, Table, lifecycle,
    outage::SilentSites,
    queue::{Entry, Queue, QueueLimits},
};
use crate::{
    config::Config,
    domain::{FetchedBy, Host, Run, RunId, RunStatus, Trigger},
    engine::Engine,
    protocol::Event,
};

/// Lets the reply reach its client before the next run's page takes the processor.
const WARM_DELAY: Duration = Duration::from_millis(15);
/// A worker and a page are opened ahead only for a run that is due within this time.
const WARM_AHEAD: Duration = Duration::from_secs(120);

pub struct RunsActor {
    inbox: mpsc::Receiver<Message>,
    table: watch::Sender<Table>,
    queue: Queue,
    /// Tells a queued run's task that it may start.
    turns: HashMap<RunId, oneshot::Sender<()>>,
    silent_sites: SilentSites,
}

impl RunsActor {
    pub(super) fn new(inbox: mpsc::Receiver<Message>, table: watch::Sender<Table>) -> Self {
        Self { inbox, table, queue: Queue::default(), turns: HashMap::new(), silent_sites: SilentSites::default() }
    }

    pub async fn run(mut self, engine: Arc<Engine>) {
        let (mut config, mut questions) = (engine.runner.config.clone(), engine.questions.subscribe());
        loop {
            let now = Instant::now();
            self.start_runs(&engine, now);
            let host_is_free = OptionFuture::from(self.queue.next_wake(now).map(|time| sleep_until(time.into())));
            tokio::select! {
                Some(message) = self.inbox.recv() => self.handle(&engine, message),
                Ok(()) = questions.changed() => {
                    self.queue.set_asking(engine.questions.open().iter().filter_map(|question| question.run).collect());
                }
                Some(()) = host_is_free => {}
                () = config.changed() => {}
            }
        }
    }

    fn handle(&mut self, engine: &Arc<Engine>, message: Message) {
        match message {
            Message::Enqueue(request, responder) => _ = responder.send(self.enqueue(engine, *request)),
            Message::Ended { run, is_kept } => self.end(engine, run, is_kept),
            Message::Forget(run) => self.table.send_modify(|table| drop(table.active.remove(&run))),
            Message::NeedsBrowser(run, responder) if self.queue.request_browser(run) => {
                _ = self.turns.insert(run, responder)
            }
            Message::NeedsBrowser(_, responder) => _ = responder.send(()),
            Message::PauseHost(host, time) => self.queue.pause_host(&host, time, Instant::now()),
            Message::Answered => self.silent_sites.clear(),
            Message::Unanswered(host, responder) => _ = responder.send(self.silent_sites.add(host)),
        }
    }

    fn enqueue(&mut self, engine: &Arc<Engine>, RunRequest { run, url, exec, environment }: RunRequest) -> Box<Run> {
        let (id, is_manual) = (run.id, run.trigger == Trigger::Manual);
        let span = tracing::info_span!("run", %id, task = run.task.as_ref().map(|name| name.as_str()));
        let cancel = exec.as_ref().map_or(&engine.stopping, |exec| &exec.closed).child_token();
        let (active, (turn, admitted)) = (Arc::new(ActiveRun::new(run, cancel)), oneshot::channel());
        // Beside this run and the last, the one before counts, since the last may have been an audit.
        let latest = active.task.and_then(|task| engine.store().runs(Some(task), 3).ok()).unwrap_or_default();
        let was_http = latest.iter().any(|run| run.fetched_by == FetchedBy::Http);
        let way = if was_http { FetchedBy::Http } else { FetchedBy::Browser };
        self.queue.push(Entry { id, task: active.task, host: Host::of(&url), is_manual, way });
        self.turns.insert(id, turn);
        self.table.send_modify(|table| drop(table.active.insert(id, active.clone())));
        let (queued, engine) = (active.snapshot(), engine.clone());
        engine.events.publish(Event::Run(queued.clone()));
        let execution = async move {
            let (report, closed) = exec.map(|exec| (exec.report, exec.closed)).unzip();
            let is_admitted = active.cancel.run_until_cancelled(admitted).await.is_some();
            Box::pin(lifecycle::execute(&engine, &active, is_admitted, report, &environment)).await;
            engine.runs.mailbox.send(Message::Ended { run: id, is_kept: closed.is_some() }).await;
            if let Some(closed) = closed {
                closed.cancelled().await;
                engine.runs.mailbox.send(Message::Forget(id)).await;
            }
        };
        tokio::spawn(execution.instrument(span));
        queued
    }

    fn start_runs(&mut self, engine: &Engine, now: Instant) {
        let limits = queue_limits(&engine.config().unwrap_or_default());
        while let Some(run) = self.queue.start_next(&limits, now) {
            if let Some(turn) = self.turns.remove(&run) {
                let _ = turn.send(());
            }
        }
        for (run, reason) in self.queue.new_wait_reasons(&limits, now) {
            let Some(active) = self.table.borrow().active.get(&run).cloned() else { continue };
            active.update(|run| run.waiting_for = (run.status == RunStatus::Queued).then(|| reason.to_string()));
            engine.events.publish(Event::Run(active.snapshot()));
        }
    }

    fn end(&mut self, engine: &Arc<Engine>, id: RunId, is_kept: bool) {
        self.queue.remove(id);
        self.turns.remove(&id);
        let Some(active) = self.table.borrow().active.get(&id).cloned() else { return };
        let run = active.snapshot();
        self.table.send_modify(|table| {
            *table.counts.by_status.entry(run.status).or_default() += 1;
            table.counts.milliseconds += run.duration_ms;
            if !is_kept {
                table.active.remove(&id);
            }
        });
        active.ended.cancel();
        let expects_more = run.trigger == Trigger::Manual || engine.scheduler.has_run_within(WARM_AHEAD);
        engine.events.publish(Event::Run(run));
        if expects_more && self.queue.is_empty() {
            tokio::spawn(engine.stopping.clone().run_until_cancelled_owned(warm_up(engine.clone())));
        }
    }
}

/// With remote browsers, their slots together are the limit.
fn queue_limits(config: &Config) -> QueueLimits {
    let remote_slots = config.browsers.values().map(|browser| browser.slots.get()).reduce(usize::saturating_add);
    QueueLimits {
        slots: remote_slots.unwrap_or(config.limits.parallel_runs),
        http_slots: config.limits.parallel_http_runs,
        host_gap: Duration::from_secs(config.limits.host_gap_seconds.into()),
    }
}

async fn warm_up(engine: Arc<Engine>) {
    sleep(WARM_DELAY).await;
    // A run that has begun meanwhile would have to wait for this.
    if engine.runs.all().iter().all(|run| run.ended.is_cancelled()) {
        engine.runner.warm().await;
    }
}
