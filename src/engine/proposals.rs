//! Proposals, from the request until the user accepts or discards them.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use futures::{FutureExt, future::BoxFuture};
use jiff::{Timestamp, tz::TimeZone};
use url::Url;

use super::{Caller, Engine};
use crate::{
    authoring::{Draft, Drafter},
    config::Config,
    domain::*,
    lock::Lock,
    policy::task::timetable::{Calendar, next_times},
    protocol::{Amendment, BatchRow, Brief, Event, Message, OutlineView, PageSpec, TaskChange, TaskDetail},
    run::{LivePage, Observer, RunSpec},
};

/// Room for the largest batch.
const DRAFTS_KEPT: usize = 600;

#[derive(Default)]
pub struct Drafts(Mutex<BTreeMap<ProposalId, Draft>>);

impl Drafts {
    fn get(&self, id: ProposalId) -> Result<Draft, Fault> {
        self.0
            .locked()
            .get(&id)
            .cloned()
            .ok_or_else(|| FaultKind::NotFound.because("That proposal is gone. Send the request again."))
    }

    fn keep(&self, mut draft: Draft) -> Box<Proposal> {
        let calendar = Calendar { schedule: &draft.proposal.schedule, task_options: &draft.proposal.task_options };
        let zone = TimeZone::get(&draft.brief.zone).unwrap_or(TimeZone::UTC);
        draft.proposal.upcoming = next_times(calendar, calendar.slots(Timestamp::now()).next(), &zone);
        let (mut drafts, mut proposal) = (self.0.locked(), draft.proposal.clone());
        proposal.notes.extend(draft.standing_notes.clone());
        if drafts.len() >= DRAFTS_KEPT {
            drafts.pop_first();
        }
        drafts.insert(proposal.id, draft);
        Box::new(proposal)
    }

    pub fn discard(&self, id: ProposalId) {
        self.0.locked().remove(&id);
    }
}

/// Tells a caller of the steps of its own command.
pub struct ProgressReporter<'a> {
    engine: &'a Engine,
    pub caller: &'a Caller,
    /// What the page of its trials goes by.
    page: PageId,
}

impl<'a> ProgressReporter<'a> {
    pub fn new(engine: &'a Engine, caller: &'a Caller) -> Self {
        Self { engine, caller, page: engine.store().new_id() }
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
        self.engine.pages.show_trial(self.page, live_page);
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

impl Drop for ProgressReporter<'_> {
    fn drop(&mut self) {
        self.page_changed(None);
    }
}

impl Engine {
    pub(super) fn drafter<'a>(&'a self, config: &'a Config, reporter: &'a ProgressReporter) -> Drafter<'a> {
        Drafter { runner: &self.runner, config, environment: &reporter.caller.environment, observer: reporter }
    }

    pub(super) async fn propose(&self, mut brief: Brief, caller: &Caller) -> Result<Box<Proposal>, Fault> {
        self.complete_grants(&mut brief.grants).await?;
        self.require_channels(&brief.task_options.channels)?;
        let (config, reporter) = (self.config()?, ProgressReporter::new(self, caller));
        let drafter = self.drafter(&config, &reporter);
        if let Some(job) = brief.from_job {
            return Ok(self.drafts.keep(Box::pin(drafter.propose_job(self.store().job(job)?, brief)).await?));
        }
        if let Some(from) = brief.from_page.take() {
            return Ok(self.drafts.keep(Box::pin(self.draft_from_page(&drafter, brief, from)).await?));
        }
        let Some(name) = &brief.revises else { return Ok(self.drafts.keep(drafter.propose(brief).await?)) };
        let task = self.store().task_named(name)?;
        let script = self.store().script(&task)?;
        // A revision is tried, and would run a stranger's script with it.
        task.require_approval(&script.source)?;
        Ok(self.drafts.keep(drafter.revise_task(task, script, brief).await?))
    }

    /// A page that fails is a row with its error, and does not stop the rest.
    pub(super) async fn propose_many(
        &self,
        mut brief: Brief,
        urls: Vec<Url>,
        caller: &Caller,
    ) -> Result<Vec<BatchRow>, Fault> {
        self.complete_grants(&mut brief.grants).await?;
        self.require_channels(&brief.task_options.channels)?;
        let (config, reporter, tasks) = (self.config()?, ProgressReporter::new(self, caller), self.store().tasks()?);
        let (drafter, stem) = (self.drafter(&config, &reporter), brief.name.take());
        let (mut rows, mut names, mut earlier) = (Vec::new(), Vec::new(), None::<Draft>);
        for url in urls {
            let brief = Brief { url: Some(url.clone()), ..brief.clone() };
            let drafted = async {
                if let Some(task) =
                    tasks.iter().find(|task| task.url == url && task.request.as_ref() == Some(&brief.request))
                {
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
    pub(super) async fn amend(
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

    pub(super) async fn accept(&self, id: ProposalId) -> Result<Box<TaskDetail>, Fault> {
        let draft = self.drafts.get(id)?;
        let (revises, landmarks) = (draft.proposal.revises, draft.landmarks.clone());
        let (task, version) = self.task_of(draft);
        let saved = match revises {
            Some(revised) => {
                let change = TaskChange { schedule: Some(task.schedule), grant: task.grants, ..TaskChange::default() };
                self.rewrite(revised, change, Some(version), task.request.map(|request| (id, request))).await
            }
            None => self.create(task, version, Some((id, landmarks))).await,
        };
        saved.inspect(|_| self.drafts.discard(id))
    }

    pub(super) async fn suggest(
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
        let saved = self.store().commit(move |store, changes| {
            task.name = store.free_name(&task.name, |_| false)?;
            changes.adopt_version(store, &mut task, &version, 1)?;
            changes.put_task(store, &task)?;
            let body =
                format!("Another program proposes this task. It waits for your word: `errand approve {}`.", task.name);
            let notification = Notification { kind: NotificationKind::Approval, title: task.name.to_string(), body };
            let about = super::runs::queued(store, &task, Trigger::Manual);
            let entry =
                InboxEntry { run: None, ..InboxEntry::new(store.new_id(), &about, notification, Timestamp::now()) };
            changes.post(&entry);
            Ok((task, entry))
        });
        let (task, entry) = saved.await?;
        self.publish_notifications(vec![entry]);
        self.announce(task)
    }

    pub(super) async fn outline(
        &self,
        mut page: PageSpec,
        budget: Option<usize>,
        expand: Option<String>,
        caller: &Caller,
    ) -> Result<OutlineView, Fault> {
        self.complete_grants(&mut page.grants).await?;
        let config = self.config()?;
        let limits = Limits { outline_tokens: budget.unwrap_or(config.limits.outline_tokens), ..config.limits };
        let spec = RunSpec { page, browser: config.browser(&caller.environment), limits };
        let snapshot = self.runner.look(&spec, expand.as_deref(), false, &[]).await?;
        Ok(OutlineView {
            url: snapshot.url,
            title: snapshot.title,
            outline: snapshot.outline,
            flagged: snapshot.flagged,
        })
    }
}
