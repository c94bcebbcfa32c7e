//! What the daemon does: it answers commands, starts runs on time, and delivers their alerts.
//!
//! [`Engine`] holds handles and no state of its own. The state belongs to the actors: [`scheduler`], [`runs`],
//! [`alerts`], [`jobs`] and [`pages`]. Command handlers are stateless methods, reached through [`dispatch`].

mod admin;
mod alerts;
mod api;
mod caller;
mod dispatch;
mod events;
mod jobs;
mod marked_picture;
mod pages;
mod questions;
mod runs;
mod scheduler;
mod tasks;
mod timer;

use std::{path::PathBuf, sync::Arc};

pub use admin::{Activity, restore, unpack};
pub use api::{Admission, Relay, RelayCommand};
pub use caller::Caller;
pub use timer::next_minute;
use tokio_util::sync::CancellationToken;

use crate::{
    config::{Config, ConfigHandle, Home},
    domain::{Fault, InboxEntry, TaskId},
    language::Language,
    page::Browsers,
    protocol::{Environment, Event},
    run::Runner,
    sandbox::{Readers, Workers},
    store::Store,
    tools::Toolbox,
    vault::Vault,
};

pub struct Engine {
    runner: Runner,
    toolbox: Toolbox,
    /// errand's own binary.
    program: PathBuf,
    /// True for a service, which does not exit when idle.
    stays: bool,
    pub events: events::EventBus,
    pub stopping: CancellationToken,

    scheduler: scheduler::Scheduler,
    runs: runs::Runs,
    alerts: alerts::Alerts,
    jobs: jobs::Jobs,
    pages: pages::Pages,

    environment: caller::LatestEnvironment,
    questions: questions::Questions,
    drafts: tasks::Drafts,
    notion: admin::NotionSync,
    authorizing: admin::Authorizing,
    access: api::Access,
}

impl Engine {
    pub async fn start(
        home: Home,
        program: PathBuf,
        environment: Environment,
        stays: bool,
    ) -> Result<Arc<Self>, Fault> {
        let store = Store::open(&home)?;
        let _ = std::fs::remove_dir_all(home.scratch());
        let _ = std::fs::create_dir_all(home.files());
        let config = ConfigHandle::spawn(home.clone()).map_err(|error| home.unusable(&error))?;
        let language = config.current().unwrap_or_default().language(environment.language());
        runs::recover_interrupted(&store, language).await?;

        let (scheduler, scheduler_actor) = scheduler::new(&store)?;
        let (runs, runs_actor) = runs::new();
        let (alerts, alerts_actor) = alerts::new();
        let (jobs, jobs_actor) = jobs::new(&store)?;
        let (pages, pages_actor) = pages::new();
        let (vault, browsers, workers) =
            (Vault::new(home.clone()), Browsers::new(home.scratch(), config.clone()), Workers::new(program.clone()));
        let engine = Arc::new(Self {
            toolbox: Toolbox::new(home.clone(), program.clone(), vault.clone()),
            runner: Runner {
                readers: Readers::new(program.clone()),
                home,
                config,
                store,
                vault,
                browsers,
                fleet: Default::default(),
                http_clients: Default::default(),
                workers,
            },
            program,
            stays,
            events: events::EventBus::default(),
            stopping: CancellationToken::new(),
            scheduler,
            runs,
            alerts,
            jobs,
            pages,
            environment: caller::LatestEnvironment::new(environment.clone()),
            questions: questions::Questions::default(),
            drafts: tasks::Drafts::default(),
            notion: admin::NotionSync::default(),
            authorizing: admin::Authorizing::default(),
            access: api::Access::default(),
        });

        // These three go on while the daemon stops, to see its runs and jobs end.
        engine.supervise(runs_actor.run(engine.clone()));
        engine.supervise(jobs_actor.run(engine.clone()));
        engine.supervise(pages_actor.run());
        engine.end_jobs_of_runs().await?;
        engine.jobs.resume(environment).await;
        if let Err(fault) = engine.listen_as_configured().await {
            tracing::warn!(%fault, "the remote API is not listening");
        }
        engine.supervise_until_stopped(scheduler_actor.run(engine.clone()));
        engine.supervise_until_stopped(alerts_actor.run(engine.clone()));
        engine.supervise_until_stopped(engine.clone().send_heartbeats());
        engine.supervise_until_stopped(engine.clone().trim_hourly());
        engine.supervise_until_stopped(engine.clone().sync_regularly());
        Ok(engine)
    }

    /// Stops the daemon if the loop ends or panics. Without it, the daemon would look healthy and do nothing.
    fn supervise(&self, actor: impl Future<Output = ()> + Send + 'static) {
        let stop = self.stopping.clone().drop_guard();
        tokio::spawn(async move {
            actor.await;
            drop(stop);
        });
    }

    fn supervise_until_stopped(&self, actor: impl Future<Output = ()> + Send + 'static) {
        let actor = self.stopping.clone().run_until_cancelled_owned(actor);
        self.supervise(async { _ = actor.await });
    }

    pub async fn stop(&self) {
        self.stopping.cancel();
        self.runs.cancel_all().await;
        self.toolbox.servers.close(false);
        self.runner.browsers.close().await;
        crate::oauth::await_refreshes().await;
    }

    /// Call this last, when nothing more is written.
    pub async fn seal(&self) {
        self.store().seal().await;
    }

    fn store(&self) -> &Store {
        &self.runner.store
    }

    fn config(&self) -> Result<Arc<Config>, Fault> {
        self.runner.config.current()
    }

    /// That of alerts: the setting, or else the locale of the latest client that had one.
    fn language(&self) -> Language {
        self.config().unwrap_or_default().language(self.environment.get().language())
    }

    /// The config with any edit of the file, for work that no command has started.
    pub async fn fresh_config(&self) -> Result<Arc<Config>, Fault> {
        self.runner.config.refresh().await;
        self.config()
    }

    /// Call this after committing a change to a task.
    async fn task_changed(&self, task: TaskId) {
        self.scheduler.replan(task).await;
        self.events.publish(Event::Task(task));
    }

    /// Call this after committing inbox entries.
    fn publish_notifications(&self, entries: Vec<InboxEntry>) {
        if !entries.is_empty() {
            self.alerts.wake();
        }
        for entry in entries {
            let task = entry.task_id.and_then(|task| self.store().task(task).ok()?);
            self.events.publish(Event::Notified(entry));
            if let Some(conversation) = task.and_then(|task| task.conversation) {
                self.events.publish(Event::Conversation(conversation));
            }
        }
    }
}
