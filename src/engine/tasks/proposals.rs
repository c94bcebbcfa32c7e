//! Proposals, from the request until the user accepts or discards them.

use jiff::Timestamp;
use url::Url;

use crate::{
    authoring::{Draft, Drafter},
    config::Config,
    domain::*,
    engine::{Caller, Engine, alerts::require_channels, caller::ProgressReporter},
    page::OutlineRequest,
    protocol::{Amendment, BatchRow, Brief, OutlineView, PageSpec, TaskChange, TaskDetail},
    run::RunSpec,
};

impl Engine {
    pub(in crate::engine) fn drafter<'a>(&'a self, config: &'a Config, reporter: &'a ProgressReporter) -> Drafter<'a> {
        Drafter { runner: &self.runner, config, environment: &reporter.caller.environment, observer: reporter }
    }

    pub(in crate::engine) async fn propose(&self, mut brief: Brief, caller: &Caller) -> Result<Box<Proposal>, Fault> {
        self.complete_grants(&mut brief.grants).await?;
        require_channels(self.store(), &brief.task_options.channels)?;
        let (config, reporter) = (self.config()?, ProgressReporter::new(self, caller));
        let drafter = self.drafter(&config, &reporter);
        if let Some(job) = brief.from_job {
            return Ok(self.drafts.keep(Box::pin(drafter.propose_job(self.store().job(job)?, brief)).await?));
        }
        if let Some(from) = brief.from_page.take() {
            return Ok(self.drafts.keep(Box::pin(self.draft_from_page(&drafter, brief, from)).await?));
        }
        let Some(name) = &brief.revises else { return Ok(self.drafts.keep(drafter.propose(brief).await?)) };
        self.upgrade_recipe(self.store().task_named(name)?.id).await?;
        let task = self.store().task_named(name)?;
        let script = self.store().script(&task)?;
        let last_page = self.store().memory(task.id, &task.each_row()[0])?.last_page;
        // A revision is tried, and would run an imported script with it.
        task.require_approval(&script.source)?;
        Ok(self.drafts.keep(drafter.revise_task(task, script, last_page, brief).await?))
    }

    pub(in crate::engine) async fn port(&self, source: String, caller: &Caller) -> Result<String, Fault> {
        let (config, reporter) = (self.config()?, ProgressReporter::new(self, caller));
        self.drafter(&config, &reporter).port(source).await
    }

    /// A page that fails is a row with its error, and does not stop the rest.
    pub(in crate::engine) async fn propose_many(
        &self,
        mut brief: Brief,
        urls: Vec<Url>,
        caller: &Caller,
    ) -> Result<Vec<BatchRow>, Fault> {
        self.complete_grants(&mut brief.grants).await?;
        require_channels(self.store(), &brief.task_options.channels)?;
        let (config, reporter, tasks) = (self.config()?, ProgressReporter::new(self, caller), self.store().tasks()?);
        let (drafter, stem) = (self.drafter(&config, &reporter), brief.name.take());
        let (mut rows, mut names, mut earlier) = (Vec::new(), Vec::new(), None::<Draft>);
        for url in urls {
            let brief = Brief { url: Some(url.clone()), ..brief.clone() };
            let drafted = async {
                if let Some(task) = tasks.iter().find(|task| {
                    task.url == url
                        && task.request.as_ref() == Some(&brief.request)
                        && (!brief.request.is_empty() || task.task_options.watch == brief.task_options.watch)
                }) {
                    return Err(Fault::usage(format!("{} does this already.", task.name)));
                }
                let adapted = match &earlier {
                    Some(earlier) => drafter.adapt(earlier, brief.clone(), url.clone()).await,
                    None => None,
                };
                let mut draft = match adapted {
                    Some(draft) => draft,
                    None => drafter.propose(brief).await?,
                };
                draft.proposal.name = self
                    .store()
                    .free_name(stem.as_ref().unwrap_or(&draft.proposal.name), |name| names.contains(name))?;
                Ok(draft)
            };
            let proposal = drafted.await.map(|draft| {
                names.push(draft.proposal.name.clone());
                earlier = Some(draft.clone());
                *self.drafts.keep(draft)
            });
            rows.push(BatchRow { url, proposal });
        }
        Ok(rows)
    }

    /// An amendment that fails leaves the proposal as it was.
    pub(in crate::engine) async fn amend(
        &self,
        id: ProposalId,
        amendment: Amendment,
        caller: &Caller,
    ) -> Result<Box<Proposal>, Fault> {
        let (config, reporter) = (self.config()?, ProgressReporter::new(self, caller));
        Ok(self.drafts.keep(self.drafter(&config, &reporter).amend(self.drafts.get(id)?, amendment).await?))
    }

    fn task_of(&self, draft: Draft) -> (Task, Version) {
        let Draft { proposal, brief: Brief { inputs, rows, conversation, .. }, first_match, .. } = draft;
        let grants = proposal.all_grants();
        let Proposal {
            name, request, url, source, author, abilities, schedule, options, task_options, reviews, ..
        } = proposal;
        let task = self.new_task(name, PageSpec { url, grants, options });
        let version = Version { reviews, first_match, ..Version::first(source, author, abilities, Timestamp::now()) };
        (Task { request: Some(request), schedule, task_options, inputs, rows, conversation, ..task }, version)
    }

    pub(in crate::engine) async fn accept(&self, id: ProposalId) -> Result<Box<TaskDetail>, Fault> {
        let draft = self.drafts.get(id)?;
        let (revises, awaits_page) = (draft.proposal.revises, draft.awaits_page);
        let memory =
            Memory { landmarks: draft.landmarks.clone(), awaits_page, failing: awaits_page, ..Memory::default() };
        let (task, version) = self.task_of(draft);
        let saved = match revises {
            Some(revised) => {
                let watch = task
                    .task_options
                    .watch
                    .fields()
                    .into_iter()
                    .map(|(name, text)| OptionOperation::Set.of(name, text));
                let options = watch
                    .chain(task.task_options.ignore.iter().map(|pattern| OptionOperation::Add.of("ignore", pattern)))
                    .collect();
                let change =
                    TaskChange { schedule: Some(task.schedule), grant: task.grants, options, ..TaskChange::default() };
                self.rewrite(revised, change, Some(version), task.request.map(|request| (id, request))).await
            }
            None => self.create(task, version, Some((id, memory))).await,
        };
        saved.inspect(|_| self.drafts.discard(id))
    }

    pub(in crate::engine) async fn suggest(
        &self,
        brief: Brief,
        source: Option<String>,
        caller: &Caller,
    ) -> Result<Box<TaskDetail>, Fault> {
        let (mut task, version) = match source.zip(brief.url.clone()) {
            Some((source, url)) => {
                let name = brief.name.unwrap_or_else(|| Name::from_words(&brief.request));
                let task = self.new_task(name, PageSpec { url, grants: brief.grants, options: brief.options });
                let schedule = crate::policy::task::wording::split_schedule(&brief.request, &brief.zone)
                    .0
                    .or_refuse()?
                    .unwrap_or_default();
                let version = Version { author: Author::Import, ..self.users_version(source).await? };
                (Task { request: Some(brief.request), task_options: brief.task_options, schedule, ..task }, version)
            }
            None => {
                let id = self.propose(brief, caller).await?.id;
                let draft = self.drafts.get(id).inspect(|_| self.drafts.discard(id))?;
                self.task_of(draft)
            }
        };
        task.suspend();
        let language = self.language();
        let saved = self.store().commit(move |store, changes| {
            task.name = store.free_name(&task.name, |_| false)?;
            changes.adopt_version(store, &mut task, &version, 1)?;
            changes.put_task(store, &task)?;
            let body = language.scope(|| t!("alert-task-proposed", name = task.name));
            let notification = Notification { kind: NotificationKind::Approval, title: task.name.to_string(), body };
            let about = Run::of_task(store.new_id(), &task, Trigger::Manual, Timestamp::now());
            let entry =
                InboxEntry { run: None, ..InboxEntry::new(store.new_id(), &about, notification, Timestamp::now()) };
            changes.post(&entry);
            Ok((task, entry))
        });
        let (task, entry) = saved.await?;
        self.publish_notifications(vec![entry]);
        self.announce(task).await
    }

    pub(in crate::engine) async fn outline(
        &self,
        mut page: PageSpec,
        budget: Option<usize>,
        [expand, find]: [Option<String>; 2],
        caller: &Caller,
    ) -> Result<OutlineView, Fault> {
        self.complete_grants(&mut page.grants).await?;
        let config = self.config()?;
        let limits = Limits { outline_tokens: budget.unwrap_or(config.limits.outline_tokens), ..config.limits };
        let spec = RunSpec { page, browser: config.browser(&caller.environment), limits };
        let wanted = OutlineRequest { expand: expand.as_deref(), find: find.as_deref(), ..Default::default() };
        let snapshot = self.runner.look(&spec, wanted, false).await?;
        Ok(OutlineView {
            url: snapshot.url,
            title: snapshot.title,
            outline: snapshot.outline,
            flagged: snapshot.flagged,
        })
    }
}
