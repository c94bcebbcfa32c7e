//! Adding, changing, showing and removing tasks.

use jiff::Timestamp;

use super::Engine;
use crate::{
    domain::*,
    protocol::{Event, PageSpec, TaskChange, TaskDetail, TaskView},
};

impl Engine {
    pub(super) fn tasks(&self) -> Result<Vec<TaskView>, Fault> {
        let mut tasks = self.store().tasks()?;
        tasks.sort_by(|a, b| a.name.cmp(&b.name));
        tasks.into_iter().map(|task| self.view(task)).collect()
    }

    fn view(&self, task: Task) -> Result<TaskView, Fault> {
        let active = self.runs_of(task.id).len();
        let last_run = self.store().runs(Some(task.id), active + 1)?.into_iter().find(|run| run.status.is_over());
        Ok(TaskView { task, running: active > 0, last_run })
    }

    pub(super) fn detail(&self, task: Task) -> Result<Box<TaskDetail>, Fault> {
        let (script, state) = (self.store().script(&task)?, self.store().memory(task.id)?.state);
        Ok(Box::new(TaskDetail { view: self.view(task)?, script, state }))
    }

    pub(super) async fn users_version(&self, source: String) -> Result<Version, Fault> {
        let abilities = self.runner.workers.check(&source, self.config()?.limits).await?;
        Ok(Version {
            number: 1,
            source,
            author: Author::User,
            abilities,
            reviews: Vec::new(),
            first_match: false,
            created_at: Timestamp::now(),
        })
    }

    pub(super) async fn add(
        &self,
        name: Name,
        source: String,
        mut page: PageSpec,
        inputs: Inputs,
        schedule: Schedule,
    ) -> Result<Box<TaskDetail>, Fault> {
        let version = self.users_version(source).await?;
        self.complete_grants(&mut page.grants).await?;
        self.create(Task { inputs, ..self.new_task(name, page, schedule) }, version, None).await
    }

    pub(super) fn new_task(&self, name: Name, page: PageSpec, schedule: Schedule) -> Task {
        Task {
            id: self.store().new_id(),
            name,
            request: None,
            url: page.url,
            grants: page.grants,
            schedule,
            options: page.options,
            inputs: Inputs::new(),
            enabled: true,
            version: 1,
            approval: String::new(),
            created_at: Timestamp::now(),
            next_run: None,
        }
    }

    pub(super) async fn create(
        &self,
        mut task: Task,
        version: Version,
        from: Option<ProposalId>,
    ) -> Result<Box<TaskDetail>, Fault> {
        task.approve(&version.source);
        task.plan_next_run(Timestamp::now());
        let saved = self.store().commit(move |store, changes| {
            changes.put_task(store, &task)?;
            changes.put_version(store, task.id, &version, 1)?;
            from.map(|proposal| changes.assign_usage(store, proposal, &task.name)).transpose()?;
            Ok(task)
        });
        self.announce(saved.await?)
    }

    pub(super) fn announce(&self, task: Task) -> Result<Box<TaskDetail>, Fault> {
        self.timetable.set(task.id, task.next_run);
        self.publish(Event::Tasks);
        self.detail(task)
    }

    pub(super) async fn change(&self, name: String, mut change: TaskChange) -> Result<Box<TaskDetail>, Fault> {
        self.store().task_named(&name)?;
        let edit = match change.source.take() {
            Some(source) => Some(self.users_version(source).await?),
            None => None,
        };
        self.complete_grants(&mut change.grant).await?;
        let kept = self.config()?.limits.versions_kept;
        let saved = self.store().commit(move |store, changes| {
            let mut task = store.task_named(&name)?;
            let mut script = store.script(&task)?;
            let approval = task.require_approval(&script.source);
            if change.enabled == Some(true) {
                approval.clone()?;
            }
            if change.url.as_ref().is_some_and(|url| *url != task.url) {
                // Another page's result is not a change of this one's.
                changes.put_memory(task.id, &Memory { baseline: None, ..store.memory(task.id)? });
            }
            if let Some(edit) = edit.filter(|edit| edit.source != script.source) {
                task.version += 1;
                script = Version { number: task.version, first_match: script.first_match, ..edit };
                changes.put_version(store, task.id, &script, kept)?;
            }
            apply(&mut task, change)?;
            if approval.is_ok() {
                task.approve(&script.source);
            }
            changes.put_task(store, &task)?;
            Ok(task)
        });
        self.announce(saved.await?)
    }

    pub(super) async fn remove(&self, name: &str) -> Result<(), Fault> {
        let task = self.store().task_named(name)?;
        self.timetable.set(task.id, None);
        for run in self.runs_of(task.id) {
            self.cancel(run).await?;
        }
        let folder = self.runner.home.task_folder(Some(task.id));
        self.store().commit(move |store, changes| Ok(changes.remove_task(store, &task)?)).await?;
        let _ = tokio::fs::remove_dir_all(folder).await;
        self.publish(Event::Tasks);
        Ok(())
    }
}

fn apply(task: &mut Task, change: TaskChange) -> Result<(), Fault> {
    let timing = (task.schedule.clone(), task.enabled);
    task.name = change.name.unwrap_or_else(|| task.name.clone());
    task.url = change.url.unwrap_or_else(|| task.url.clone());
    task.schedule = change.schedule.unwrap_or_else(|| timing.0.clone());
    task.enabled = change.enabled.unwrap_or(task.enabled);
    task.options = change.options.unwrap_or_else(|| task.options.clone());
    task.inputs.extend(change.inputs);
    for word in &change.revoke {
        let (before, grants) = (task.grants.clone(), &mut task.grants);
        grants.hosts.retain(|host| host.to_string() != *word);
        grants.paths.remove(word);
        grants.secrets.retain(|name| name.as_str() != word);
        grants.login.take_if(|name| name.as_str() == word);
        grants.workspace.take_if(|folder| folder.as_os_str() == word.as_str());
        if before == *grants {
            return Err(Fault::usage(format!(
                "{0} has no grant {word:?}. `errand show {0}` lists its grants.",
                task.name
            )));
        }
    }
    task.grants.merge(change.grant);
    if timing != (task.schedule.clone(), task.enabled) {
        task.plan_next_run(Timestamp::now());
    }
    Ok(())
}
