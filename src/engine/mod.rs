//! What the daemon does: it answers commands, starts runs on time, and delivers what they have to say.

mod access;
mod attempt;
mod backup;
mod channels;
mod commit;
mod credentials;
mod doctor;
mod history;
mod host;
mod imports;
mod jobs;
mod judged;
mod machine;
mod memory;
mod metrics;
mod notion;
mod outbox;
mod pages;
mod proposals;
mod questions;
mod queue;
mod relay;
mod run_log;
mod runs;
mod scheduler;
mod settings;
mod tasks;
mod tools;
mod trash;
mod upkeep;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex, Weak},
};

pub use access::Admission;
pub use backup::{restore, unpack};
use futures::FutureExt;
pub use relay::{Relay, RelayCommand};
use tokio::sync::{Notify, broadcast, mpsc};
use tokio_util::sync::CancellationToken;
pub use upkeep::{Activity, next_minute};

use crate::{
    config::{Config, Home},
    domain::{Fault, Name, RunId, Task},
    lock::Lock,
    page::Browsers,
    protocol::{Command, Environment, Event, Message, Reply, Status},
    run::Runner,
    sandbox::Workers,
    store::Store,
    tools::Toolbox,
    vault::Vault,
};

const EVENTS_BUFFERED: usize = 1024;

/// Its locks guard maps, and none is held across an await.
pub struct Engine {
    /// For work that outlives the command that began it.
    itself: Weak<Self>,
    runner: Runner,
    toolbox: Toolbox,

    /// errand's own binary.
    program: PathBuf,
    /// It does not stop when idle.
    stays: bool,
    events: broadcast::Sender<Event>,
    /// Each client that shows the events to a person holds a clone.
    audience: Arc<()>,
    /// The latest clients' browser and desktop, for what no client starts.
    environment: Mutex<Environment>,
    active: Mutex<HashMap<RunId, Arc<runs::Active>>>,
    /// Told when a run ends.
    vacancy: Notify,
    timetable: scheduler::Timetable,
    drafts: proposals::Drafts,
    jobs: jobs::Jobs,
    notion: notion::Syncing,
    questions: questions::Questions,
    pages: pages::Pages,
    throttle: queue::HostThrottle,
    access: access::Access,
    tally: metrics::RunCounts,
    /// Told when the outbox has more, and when there are new letters to carry.
    mail: Notify,
    deliveries: Notify,
    /// Told when the config has been changed through errand.
    configured: Notify,

    pub stopping: CancellationToken,
}

/// The connection that a command came from.
#[derive(Clone)]
pub struct Caller {
    pub environment: Arc<Environment>,
    pub outgoing: mpsc::Sender<Message>,
    pub is_subscribed: bool,
    pub closed: CancellationToken,
    /// Cancelled by [`Command::Interrupt`], and when the connection closes.
    pub interrupted: CancellationToken,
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
        let (vault, browsers, workers) =
            (Vault::new(home.clone()), Browsers::new(home.scratch()), Workers::new(program.clone()));
        let engine = Arc::new_cyclic(|itself| Self {
            itself: itself.clone(),
            notion: notion::Syncing::default(),
            toolbox: Toolbox::new(home.clone(), program.clone(), vault.clone()),
            runner: Runner { home, store, vault, browsers, fleet: Default::default(), workers },
            program,
            stays,
            events: broadcast::channel(EVENTS_BUFFERED).0,
            audience: Arc::default(),
            environment: Mutex::new(environment.clone().without_model()),
            active: Mutex::default(),
            vacancy: Notify::new(),
            timetable: scheduler::Timetable::default(),
            drafts: proposals::Drafts::default(),
            jobs: jobs::Jobs::default(),
            questions: questions::Questions::default(),
            pages: pages::Pages::default(),
            throttle: queue::HostThrottle::default(),
            access: access::Access::default(),
            tally: metrics::RunCounts::default(),
            mail: Notify::new(),
            deliveries: Notify::new(),
            configured: Notify::new(),
            stopping: CancellationToken::new(),
        });
        engine.mark_interrupted().await?;
        engine.store().tasks()?.iter().for_each(|task| engine.timetable.set(task.id, task.plan.due()));
        engine.end_jobs_of_runs().await?;
        let _ = engine.resume_jobs(&environment);
        if let Err(fault) = engine.listen(engine.config().ok().and_then(|config| config.remote.socket())).await {
            eprintln!("{} {fault}", jiff::Timestamp::now());
        }
        let chores = [
            engine.clone().run_schedule().boxed(),
            engine.clone().route_alerts().boxed(),
            engine.clone().deliver().boxed(),
            engine.clone().send_heartbeats().boxed(),
            engine.clone().trim_hourly().boxed(),
            engine.clone().sync_regularly().boxed(),
        ];
        for chore in chores {
            tokio::spawn(engine.stopping.clone().run_until_cancelled_owned(chore));
        }
        Ok(engine)
    }

    pub async fn stop(&self) {
        self.stopping.cancel();
        self.drain_runs().await;
        self.toolbox.servers.close(false);
        self.runner.browsers.close().await;
    }

    /// The last thing, once nothing more is written.
    pub fn seal(&self) {
        self.store().seal();
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Event> {
        self.events.subscribe()
    }

    /// For as long as this is held, a person is taken to see the events.
    pub fn attend(&self) -> Arc<()> {
        self.audience.clone()
    }

    fn is_attended(&self) -> bool {
        Arc::strong_count(&self.audience) > 1
    }

    pub fn handshake(&self, environment: &Environment) -> Status {
        // What is wrong with the config is told to whoever needs it.
        let _ = self.resume_jobs(environment);
        self.environment.locked().absorb(environment);
        Status { running: true, pid: std::process::id(), version: crate::VERSION.into(), stays: self.stays }
    }

    /// For a front end that has no terminal, and stays as long as the daemon.
    pub fn unattended_caller(&self) -> Caller {
        let (environment, outgoing) = (Arc::new(self.unattended_environment()), mpsc::channel(1).0);
        Caller {
            environment,
            outgoing,
            is_subscribed: false,
            closed: self.stopping.clone(),
            interrupted: CancellationToken::new(),
        }
    }

    fn store(&self) -> &Store {
        &self.runner.store
    }

    fn config(&self) -> Result<Config, Fault> {
        Config::load(&self.runner.home)
    }

    fn publish(&self, event: Event) {
        let _ = self.events.send(event);
    }

    pub async fn handle(self: &Arc<Self>, command: Command, caller: &Caller) -> Result<Reply, Fault> {
        Ok(match command {
            Command::Hello { environment } => self.handshake(&environment).into(),
            // These concern the connection, which has seen to them.
            Command::Subscribe { .. } | Command::Interrupt | Command::Stop => ().into(),
            Command::Doctor => Box::pin(self.examine(caller)).await.into(),
            Command::Backup { file } => Box::pin(self.back_up(file)).await?.into(),

            Command::Outline { page, budget, expand } => {
                caller.may_interrupt(self.outline(page, budget, expand, caller)).await?.into()
            }
            Command::Propose(brief) => caller.may_interrupt(self.propose(brief, caller)).await?.into(),
            Command::Amend { proposal, amendment } => {
                caller.may_interrupt(self.amend(proposal, amendment, caller)).await?.into()
            }
            Command::Accept { proposal } => self.accept(proposal).await?.into(),
            Command::Discard { proposal } => {
                self.drafts.discard(proposal);
                Reply::Done(())
            }

            Command::Suggest { brief, source } => {
                caller.may_interrupt(self.suggest(brief, source, caller)).await?.into()
            }

            Command::Check { source } => self.runner.workers.check(&source, self.config()?.limits).await?.into(),
            Command::Add { name, source, page, inputs, rows, schedule, task_options } => self
                .add(Task { inputs, rows, schedule, task_options, ..self.new_task(name, page) }, source)
                .await?
                .into(),
            Command::ProposeMany { brief, urls } => {
                caller.may_interrupt(self.propose_many(brief, urls, caller)).await?.into()
            }
            Command::Versions { task } => self.versions(&task)?.into(),
            Command::RollBack { task, to } => self.roll_back(task, to).await?.into(),
            Command::State { task } => self.states(&task)?.into(),
            Command::ResetState { task } => self.reset_state(task).await?.into(),
            Command::Points { task, limit } => self.points(&task, limit)?.into(),
            Command::Task { id } => {
                Vec::from_iter(self.store().task(id)?.map(|task| self.view(task)).transpose()?).into()
            }
            Command::Change { task, change } => self.change(task, change).await?.into(),
            Command::Remove { task } => self.remove(&task).await?.into(),
            Command::Export { tasks } => self.export(&tasks)?.into(),
            Command::Import { text, url } => self.import(&text, url).await?.into(),
            Command::Approve { task, seen } => self.approve(task, seen, caller).await?.into(),
            Command::Tasks => self.tasks()?.into(),
            Command::TaskLines => self.task_lines()?.into(),
            Command::Show { task } => self.detail(self.store().task_named(&task)?)?.into(),

            Command::Exec { source, page, inputs, rows } => self
                .exec(Task { inputs, rows, ..self.new_task(Name::from_words("exec"), page) }, source, caller)
                .await?
                .into(),
            Command::Run { task, inputs } => self.run_now(&task, inputs, caller).await?.into(),
            Command::Wait { run } => caller.may_interrupt(self.wait(run)).await?.into(),
            Command::Cancel { run } => self.cancel(run).await?.into(),
            Command::Runs { task, limit } => self.runs(task.as_deref(), limit)?.into(),
            Command::FindRun { of } => self.find_run(of.as_deref())?.into(),
            Command::Log { run, from } => self.log(run, from)?.into(),
            Command::Questions => self.questions.open().into(),
            Command::Answer { question, text } => self.questions.answer(question, &text)?.into(),
            Command::Inbox { mark_read } => self.inbox(mark_read).await?.into(),

            Command::Trash { tasks } => self.trash(tasks).await?.into(),
            Command::Restore { tasks } => self.restore(tasks).await?.into(),
            Command::OpenPage { url, login, window, record } => {
                caller.may_interrupt(self.open_page(url, login, window, record, caller)).await?.into()
            }
            Command::Look { page, seen, picture } => caller.may_leave(self.look_at(page, &seen, picture)).await?.into(),
            Command::Touch { page, gesture } => self.live_page(page)?.touch(gesture).await?.into(),
            Command::Record { page, on: true } => self.own_page(page)?.record(None).await?.into(),
            Command::Record { page, on: false } => {
                self.own_page(page)?.drop_recording();
                Reply::Done(())
            }
            Command::EditStep { page, step, edit } => {
                self.live_page(page)?.change_recording(|recording| recording.edit(step, edit))?.into()
            }
            Command::MarkRead { page, pick } => self.mark_read(page, &pick).await?.into(),
            Command::KeepLogin { page, name, url } => self.keep_login(&*self.own_page(page)?, name, url).await?.into(),
            Command::ClosePage { page } => {
                self.pages.close(page);
                Reply::Done(())
            }
            Command::Tools => self.toolbox.tools(&self.config()?).await.into(),
            Command::Tool { name } => Box::new(self.toolbox.find(&name).await?).into(),
            Command::CallTool(order) => caller.may_interrupt(self.toolbox.call(order, &self.config()?)).await?.into(),
            Command::InstallTool { archive } => Box::new(self.toolbox.install(archive, &self.config()?).await?).into(),
            Command::RemoveTool { name } => self.remove_tool(&name).await?.into(),
            Command::Servers { probing } => caller.may_leave(self.servers(probing)).await?.into(),
            Command::AddServer { name, server } => Box::pin(self.add_server(name, server, caller)).await?.into(),
            Command::RemoveServer { name } => self.remove_server(name).await?.into(),
            Command::Skills { workspace } => self.skills(workspace.as_deref())?.into(),
            Command::Files { workspace, seen } => caller.may_leave(self.files(workspace, &seen)).await?.into(),
            Command::Ask { question, about } => {
                caller.may_interrupt(self.answer_question(&question, about, caller)).await?.into()
            }
            Command::Conversations => self.store().conversations()?.into(),
            Command::Remarks { conversation } => self.store().remarks(conversation)?.into(),
            Command::Converse { conversation, remarks } => self.converse(conversation, remarks).await?.into(),
            Command::RemoveConversation { conversation } => self.remove_conversation(conversation).await?.into(),
            Command::Chat(brief) => Box::pin(self.chat(brief, caller)).await?,
            Command::Do(brief) => Box::pin(self.begin_job(brief, caller)).await?.into(),
            Command::Jobs { limit } => self.store().jobs(limit)?.into(),
            Command::Job { job } => Box::new(self.store().job(job)?).into(),
            Command::Steps { job } => self.store().steps(job)?.into(),
            Command::SteerJob { job, words } => self.steer_job(job, words).await?.into(),
            Command::ControlJob { job, control } => self.control_job(job, control).await?.into(),
            Command::RerunJob { job, step } => Box::pin(self.rerun_job(job, step, caller)).await?.into(),
            Command::RetryNode { job, node } => Box::pin(self.retry_node(job, &node, caller)).await?.into(),
            Command::Sites => self.site_rules()?.into(),
            Command::ForgetSite { host } => self.forget_site(host).await?.into(),
            Command::Lessons { query } => self.lessons(&query)?.into(),
            Command::PutLesson { id, teaching } => self.put_lesson(id, teaching).await?.into(),
            Command::RemoveLesson { id } => self.remove_lesson(id).await?.into(),
            Command::Notion => self.notion_status()?.into(),
            Command::ConnectNotion(account) => Box::pin(self.connect_notion(account)).await?.into(),
            Command::SyncNotion => Box::pin(self.sync_notion()).await?.into(),
            Command::StopJob { job } => self.stop_job(job).await?.into(),
            Command::Alerts => self.store().alerts()?.into(),
            Command::Channels => self.channels()?.into(),
            Command::AddChannel { name, channel } => self.add_channel(name, channel).await?.into(),
            Command::TestChannel { name } => caller.may_interrupt(self.test_channel(name, caller)).await?.into(),
            Command::RemoveChannel { name } => self.remove_channel(name).await?.into(),
            Command::Settings => self.settings(caller).await?.into(),
            Command::Configure { changes } => self.configure(&changes, caller).await?.into(),
            Command::SetKey { model, key } => self.set_key(model, key, caller).await?.into(),
            Command::SetSubscription { model, subscription } => {
                self.set_subscription(model, subscription).await?.into()
            }
            Command::TestModel { model } => caller.may_interrupt(self.test_model(model, caller)).await?.into(),
            Command::ListModelsOf { provider, key } => {
                caller.may_interrupt(self.list_models_of(provider, key, caller)).await?.into()
            }
            Command::ListModels { model } => caller.may_interrupt(self.list_models(model, caller)).await?.into(),
            Command::Usage => self.usage()?.into(),
            Command::Network => self.store().contacts()?.into(),

            Command::Remote => self.remote_view()?.into(),
            Command::AddToken(order) => self.add_token(order).await?.into(),
            Command::RemoveToken { name } => self.remove_token(name).await?.into(),
            Command::CutOff { visitor } => self.cut_off(visitor)?.into(),
            Command::RemoteCalls { limit } => self.store().remote_calls(limit)?.into(),
            Command::Browsers { probing } => Box::pin(self.remote_browsers(probing)).await?.into(),

            Command::Secrets => self.secrets().await?.into(),
            Command::SetSecret { name, secret } => self.set_secret(name, secret).await?.into(),
            Command::RemoveSecret { name } => self.remove_secret(name).await?.into(),
            Command::Logins => self.logins().await?.into(),
            Command::SignIn { name, url } => caller.may_interrupt(self.sign_in(name, url, caller)).await?.into(),
            Command::ImportLogin { name, url, data } => self.import_login(name, url, data).await?.into(),
            Command::ApproveLogin { name, grants } => self.approve_login(name, grants).await?.into(),
            Command::RemoveLogin { name } => self.remove_login(name).await?.into(),
        })
    }
}

impl Caller {
    async fn may_interrupt<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let stopped = || Err(crate::domain::FaultKind::Cancelled.because("Stopped."));
        // Boxed, or every command would carry the size of the largest.
        self.interrupted.run_until_cancelled(Box::pin(work)).await.unwrap_or_else(stopped)
    }

    /// For what only waits, and is of no use once the client has gone.
    async fn may_leave<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        Self { interrupted: self.closed.clone(), ..self.clone() }.may_interrupt(work).await
    }

    /// Progress is dropped rather than let a slow client hold up the work.
    fn progress(&self, text: String) {
        let _ = self.outgoing.try_send(Message::Event(Event::Progress(text)));
    }
}
