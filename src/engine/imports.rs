//! Exporting tasks, importing them, and approving what was imported.

use url::Url;

use super::{Caller, Engine, proposals::Narrator};
use crate::{
    authoring::{Subject, review},
    domain::*,
    policy::transfer::{self, Parcel},
    protocol::{Event, PageSpec, TaskDetail, TaskView},
};

impl Engine {
    /// All tasks, if none is named.
    pub(super) fn export(&self, names: &[String]) -> Result<String, Fault> {
        let store = self.store();
        let tasks = if names.is_empty() {
            store.tasks()?
        } else {
            names.iter().map(|name| store.task_named(name)).collect::<Result<_, _>>()?
        };
        let pack = |task: Task| Ok(Parcel::pack(task.clone(), store.script(&task)?, store.memory(task.id)?));
        Ok(transfer::export(&tasks.into_iter().map(pack).collect::<Result<Vec<_>, Fault>>()?))
    }

    /// The tasks arrive disabled and unapproved, under a number if their name is taken.
    pub(super) async fn import(&self, text: &str, url: Option<Url>) -> Result<Vec<TaskView>, Fault> {
        let mut arrivals = Vec::new();
        for Parcel { name, request, url, grants, schedule, options, inputs, state, source, first_match, .. } in
            transfer::import(text, url.as_ref())?
        {
            let whose = |fault: Fault| Fault {
                message: format!("{} That is in {name}; nothing was imported.", fault.message),
                ..fault
            };
            let version =
                Version { author: Author::Import, first_match, ..self.users_version(source).await.map_err(whose)? };
            let task = Task {
                request,
                inputs,
                enabled: false,
                ..self.new_task(name, PageSpec { url, grants, options }, schedule)
            };
            arrivals.push((task, version, Memory { state, ..Memory::default() }));
        }
        let saved = self.store().commit(move |store, changes| {
            let mut tasks: Vec<Task> = Vec::new();
            for (mut task, version, memory) in arrivals {
                task.name = store.free_name(&task.name, |name| tasks.iter().any(|other| other.name == *name))?;
                changes.put_task(store, &task)?;
                changes.put_version(store, task.id, &version, 1)?;
                changes.put_memory(task.id, &memory);
                tasks.push(task);
            }
            Ok(tasks)
        });
        let tasks = saved.await?;
        self.publish(Event::Tasks);
        Ok(tasks.into_iter().map(|task| TaskView { task, running: false, last_run: None }).collect())
    }

    /// `seen` is the digest of what the user was shown. With a model, an import must pass both reviews first.
    pub(super) async fn approve(&self, name: String, seen: String, caller: &Caller) -> Result<Box<TaskDetail>, Fault> {
        let (task, config, narrator) = (self.store().task_named(&name)?, self.config()?, Narrator(self, caller));
        let (mut script, models) = (self.store().script(&task)?, self.models(&config, &narrator));
        if script.author == Author::Import
            && script.reviews.is_empty()
            && config.model_for(Purpose::DataFlowReview, &caller.environment)?.is_some()
        {
            caller.progress("Having the script reviewed".into());
            let request = task.request.as_deref().unwrap_or(task.name.as_str());
            let subject = Subject {
                wishes: vec![format!(
                    "The task's own description, which came with it from a stranger: {}",
                    text::one_line(request)
                )],
                url: &task.url,
                grants: &task.grants,
                abilities: &script.abilities,
                source: &script.source,
                earlier: "",
            };
            script.reviews = review(&models, &subject).await?;
        }
        let (account, kept) = (models.proposal, config.limits.versions_kept);
        let saved = self.store().commit(move |store, changes| {
            let mut task = store.task_named(&name)?;
            if task.version != script.number || task.digest(&script.source) != seen {
                return Err(
                    FaultKind::Approval.because(format!("{name} has changed since you looked at it. Look again."))
                );
            }
            (task.approval, task.enabled) = (seen, true);
            task.plan_next_run(jiff::Timestamp::now());
            changes.put_task(store, &task)?;
            changes.put_version(store, task.id, &script, kept + 1)?;
            changes.assign_usage(store, account, &task.name)?;
            Ok(task)
        });
        self.announce(saved.await?)
    }
}
