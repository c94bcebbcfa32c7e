//! Routes each command to its handler.

use std::sync::Arc;

use super::{Caller, Engine};
use crate::{
    actor::unblock,
    domain::{Fault, Name, Task},
    protocol::{Command, Environment, Reply, Request, Status, request},
    store::Store,
};

/// A `match` on a command, in which each arm must give the reply type that the protocol declares for it.
macro_rules! route {
    ($command:ident; $($name:ident $({ $($fields:tt)* })? $(($inner:pat))? => $handler:expr,)*) => {
        match $command {
            $(Command::$name $({ $($fields)* })? $(($inner))? => reply_to::<request::$name>($handler),)*
        }
    };
}

fn reply_to<R: Request>(reply: R::Reply) -> Reply {
    reply.into()
}

impl Engine {
    pub async fn handle(self: &Arc<Self>, command: Command, caller: &Caller) -> Result<Reply, Fault> {
        let (store, config) = (self.store(), &self.runner.config);
        config.refresh().await;
        Ok(route! { command;
            Hello { environment } => self.hello(environment).await,
            // The connection handles these three itself.
            Subscribe { .. } => (),
            Interrupt => (),
            Stop => (),
            Doctor => Box::pin(self.doctor(caller)).await,
            Backup { file } => Box::pin(self.back_up(file)).await?,

            Outline { page, budget, expand, find } => {
                caller.may_interrupt(self.outline(page, budget, [expand, find], caller)).await?
            },
            Propose(brief) => caller.may_interrupt(self.propose(brief, caller)).await?,
            ProposeMany { brief, urls } => caller.may_interrupt(self.propose_many(brief, urls, caller)).await?,
            Amend { proposal, amendment } => caller.may_interrupt(self.amend(proposal, amendment, caller)).await?,
            Accept { proposal } => self.accept(proposal).await?,
            Discard { proposal } => self.drafts.discard(proposal),
            Suggest { brief, source } => caller.may_interrupt(self.suggest(brief, source, caller)).await?,

            Check { source, is_new } => {
                let (workers, limits) = (&self.runner.workers, config.valid()?.limits);
                if is_new { workers.check_new(&source, limits).await? } else { workers.check(&source, limits).await? }
            },
            Port { source } => caller.may_interrupt(self.port(source, caller)).await?,
            Add { name, source, page, inputs, rows, schedule, task_options } => {
                self.add(Task { inputs, rows, schedule, task_options, ..self.new_task(name, page) }, source).await?
            },
            Change { task, change } => self.change(task, change).await?,
            Remove { task } => self.remove(&task).await?,
            Trash { tasks } => self.trash(tasks).await?,
            Restore { tasks } => self.restore(tasks).await?,
            Removed => self.query(Self::removed).await?,
            Versions { task } => self.versions(&task)?,
            RollBack { task, to } => self.roll_back(task, to).await?,
            State { task } => self.query(move |engine| engine.states(&task)).await?,
            ResetState { task } => self.reset_state(task).await?,
            Points { task, limit } => self.query(move |engine| engine.points(&task, limit)).await?,
            Changes { task, query } => {
                self.query(move |engine| engine.changes(engine.store().task_named(&task)?, &query, |_| true)).await?
            },
            Export { tasks } => self.query(move |engine| engine.export(&tasks)).await?,
            Import { text, url } => self.import(text, url).await?,
            Definitions => self.definitions().await?,
            Apply { updates } => self.apply(updates).await?,
            Approve { task, seen } => self.approve(task, seen, caller).await?,
            Tasks => self.query(Self::tasks).await?,
            TasksAsJson { tag } => self.query(move |engine| engine.tasks_as_json(tag.as_ref())).await?,
            TaskLines => self.query(Self::task_lines).await?,
            Task { id } => Vec::from_iter(store.task(id)?.map(|task| self.view(task)).transpose()?),
            Show { task } => self.query(move |engine| engine.detail(engine.store().task_named(&task)?)).await?,

            Exec { source, page, inputs, rows } => {
                self.exec(Task { inputs, rows, ..self.new_task(Name::from_words("exec"), page) }, source, caller).await?
            },
            Run { task, inputs } => self.run_now(&task, inputs, caller).await?,
            Wait { run } => caller.may_interrupt(self.wait(run)).await?,
            Cancel { run } => self.cancel(run).await?,
            Runs { task, limit } => self.query(move |engine| engine.list_runs(task.as_deref(), limit)).await?,
            FindRun { of } => self.find_run(of.as_deref())?,
            Log { run, from } => self.log(run, from).await?,
            Questions => self.questions.open(),
            Answer { question, text } => self.questions.answer(question, &text)?,

            Inbox { mark_read } => self.inbox(mark_read).await?,
            Alerts => store.scan(Store::alerts).await?,
            Channels => self.query(Self::channels).await?,
            AddChannel { name, channel } => self.add_channel(name, channel).await?,
            TestChannel { name } => caller.may_interrupt(self.test_channel(name, caller)).await?,
            RemoveChannel { name } => self.remove_channel(name).await?,

            OpenPage { url, login, window, record } => {
                caller.may_interrupt(self.open_page(url, login, window, record, caller)).await?
            },
            Look { page, seen, picture } => caller.until_closed(self.look_at(page, &seen, picture)).await?,
            Touch { page, gesture } => self.live_page(page).await?.touch(gesture).await?,
            Record { page, on: true } => self.pages.get(page).await?.record(None).await?,
            Record { page, on: false } => self.pages.get(page).await?.drop_recording(),
            EditStep { page, step, edit } => {
                self.live_page(page).await?.change_recording(|recording| recording.edit(step, edit))?
            },
            MarkRead { page, pick } => self.mark_read(page, &pick).await?,
            KeepLogin { page, name, url, is_confirmed } => self.keep_login(page, name, url, is_confirmed).await?,
            ClosePage { page } => self.pages.close(page).await,
            Ask { question, about } => caller.may_interrupt(self.answer_question(&question, about, caller)).await?,

            Tools => self.toolbox.tools(&*config.valid()?).await,
            Tool { name } => Box::new(self.toolbox.find(&name).await?),
            CallTool(order) => caller.may_interrupt(self.call_tool(order)).await?,
            InstallTool { archive } => Box::new(self.toolbox.install(archive, &*config.valid()?).await?),
            RemoveTool { name } => self.remove_tool(&name).await?,
            Servers { probing } => caller.until_closed(self.servers(probing)).await?,
            AddServer { name, server } => Box::pin(self.add_server(name, server, caller)).await?,
            RemoveServer { name } => self.remove_server(name).await?,
            TryServer { name } => caller.until_closed(self.try_server(name)).await?,
            SignOutOfServer { name } => self.sign_out_of_server(name).await?,
            Skills { workspace } => self.query(move |engine| engine.skills(workspace.as_deref())).await?,
            Files { workspace, seen } => caller.until_closed(self.files(workspace, &seen)).await?,

            Chat(brief) => Box::pin(self.chat(brief, caller)).await?,
            Do(brief) => Box::pin(self.begin_job(brief, caller)).await?,
            Jobs { limit } => store.scan(move |store| store.jobs(limit)).await?,
            Job { job } => Box::new(store.job(job)?),
            Steps { job } => store.steps(job)?,
            SteerJob { job, words } => self.steer_job(job, words).await?,
            StopJob { job } => self.stop_job(job).await?,
            ControlJob { job, control } => self.control_job(job, control).await?,
            RerunJob { job, step } => Box::pin(self.rerun_job(job, step, caller)).await?,
            RetryNode { job, node } => Box::pin(self.retry_node(job, &node, caller)).await?,
            Conversations => store.conversations()?,
            Remarks { conversation } => store.remarks(conversation)?,
            Converse { conversation, remarks } => self.save_conversation(conversation, remarks).await?,
            RemoveConversation { conversation } => self.remove_conversation(conversation).await?,

            Sites => self.site_rules()?,
            ForgetSite { host } => self.forget_site(host).await?,
            Lessons { query } => self.query(move |engine| engine.lessons(&query)).await?,
            PutLesson { id, teaching } => self.put_lesson(id, teaching).await?,
            RemoveLesson { id } => self.remove_lesson(id).await?,
            Notion => self.query(Self::notion_status).await?,
            ConnectNotion(account) => Box::pin(self.connect_notion(account, None)).await?,
            SyncNotion => Box::pin(self.sync_notion()).await?,

            Settings => self.settings(caller).await?,
            Configure { changes } => self.configure(changes, caller).await?,
            SetKey { model, key } => self.set_key(model, key, caller).await?,
            SetSubscription { model, subscription } => self.set_subscription(model, subscription).await?,
            TestModel { model } => caller.may_interrupt(self.test_model(model, caller)).await?,
            ListModels { model } => caller.may_interrupt(self.list_models(model, caller)).await?,
            ListModelsOf { provider, key, signed_in_as } => {
                caller.may_interrupt(self.list_models_of(provider, key, signed_in_as, caller)).await?
            },
            Usage => self.query(Self::usage).await?,
            Network => store.scan(Store::contacts).await?,

            Authorize(order) => caller.may_interrupt(self.authorize(order, caller)).await?,
            PasteRedirect { address } => self.authorizing.paste(address).await?,
            CancelAuthorization => self.authorizing.cancel(),

            Remote => self.remote_view()?,
            AddToken(order) => self.add_token(order).await?,
            RemoveToken { name } => self.remove_token(name).await?,
            CutOff { visitor } => self.disconnect_client(visitor)?,
            RemoteCalls { limit } => store.scan(move |store| store.remote_calls(limit)).await?,
            Browsers { probing } => Box::pin(self.remote_browsers(probing)).await?,

            Secrets => self.secrets().await?,
            SetSecret { name, secret } => self.set_secret(name, secret).await?,
            RemoveSecret { name } => self.remove_secret(name).await?,
            Logins => self.logins().await?,
            SignIn { url } => caller.may_interrupt(self.sign_in(url, caller)).await?,
            ImportLogin { name, url, data } => self.import_login(name, url, data).await?,
            ApproveLogin { name, grants } => self.approve_login(name, grants).await?,
            RemoveLogin { name } => self.remove_login(name).await?,
        })
    }

    /// Runs a handler that may read many records on another thread, so that it does not stall the browser.
    async fn query<T: Send + 'static>(
        self: &Arc<Self>,
        handler: impl FnOnce(&Self) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let engine = self.clone();
        unblock(move || handler(&engine)).await
    }

    async fn hello(&self, environment: Environment) -> Status {
        self.environment.update(&environment);
        self.jobs.resume(environment).await;
        let has_config_error = self.runner.config.valid().is_err() && self.config().is_ok();
        Status {
            has_config_error,
            running: true,
            pid: std::process::id(),
            version: crate::VERSION.into(),
            stays: self.stays,
        }
    }
}
