//! Exporting tasks, importing them, and approving what was imported or mended.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::json;
use url::Url;

use crate::{
    actor::unblock,
    authoring::{Subject, review},
    domain::*,
    engine::{Caller, Engine, alerts::require_channels, caller::ProgressReporter},
    policy::task::{
        timetable,
        transfer::{self, ImportedTasks, PortableTask},
    },
    protocol::{Event, ImportReport, TaskDetail},
    store::{Changes, Store},
};

struct ImportedTask {
    task: Task,
    script: Version,
    states: Vec<(Inputs, Memory)>,
}

/// Equal for tasks that do the same thing.
fn identity(task: &Task, script: &Version) -> String {
    text::checksum(&json!([task.url, script.source, task.inputs, task.rows, task.grants]).to_string())
}

impl Engine {
    /// All tasks, if none is named.
    pub(in crate::engine) fn export(&self, names: &[String]) -> Result<String, Fault> {
        let store = self.store();
        let tasks = if names.is_empty() {
            store.tasks()?
        } else {
            names.iter().map(|name| store.task_named(name)).collect::<Result<_, _>>()?
        };
        let pack = |task: Task| {
            let memories = task.each_row().iter().map(|row| store.memory(task.id, row)).collect::<Result<_, _>>()?;
            Ok(PortableTask::pack(store.script(&task)?, task, memories))
        };
        Ok(transfer::export(&tasks.into_iter().map(pack).collect::<Result<Vec<_>, Fault>>()?))
    }

    /// The tasks arrive disabled and unapproved, under a number if their name is taken.
    pub(in crate::engine) async fn import(&self, text: String, url: Option<Url>) -> Result<ImportReport, Fault> {
        let ImportedTasks { tasks, mut notes } = unblock(move || transfer::import(&text, url.as_ref())).await?;
        let (mut imported, mut checked) = (Vec::new(), None::<Version>);
        for portable in tasks {
            let whose = |fault: Fault| Fault {
                message: format!("{} That is in {}; nothing was imported.", fault.message, portable.name),
                ..fault
            };
            // Tasks in a row often share a script.
            let checked = match checked.take().filter(|last| last.source == portable.source) {
                Some(last) => checked.insert(last),
                None => checked.insert(self.users_version(portable.source.clone()).await.map_err(whose)?),
            };
            let author = portable.recipe.map_or(Author::Import, |recipe| Author::Recipe(recipe.into()));
            let script = Version { author, first_match: portable.first_match, ..checked.clone() };
            let (mut task, states) = portable.unpack(self.store().new_id(), Timestamp::now());
            for channel in
                task.task_options.channels.extract_if(.., |name| require_channels(self.store(), [name]).is_err())
            {
                notes.push(format!("{}: there is no channel {channel} here", task.name));
            }
            imported.push(ImportedTask { task, script, states });
        }
        let (tasks, skipped) = self.store().commit(move |store, changes| admit(store, changes, imported)).await?;
        self.events.publish(Event::Tasks);
        Ok(ImportReport {
            imported: tasks.into_iter().map(|task| self.view(task)).collect::<Result<_, _>>()?,
            skipped,
            notes,
        })
    }

    /// `seen` is the digest of what the user was shown. With a model, an import must pass both reviews first.
    pub(in crate::engine) async fn approve(
        &self,
        name: String,
        seen: String,
        caller: &Caller,
    ) -> Result<Box<TaskDetail>, Fault> {
        let (task, config, reporter) =
            (self.store().task_named(&name)?, self.config()?, ProgressReporter::new(self, caller));
        let (repair, kept) = (self.store().repair(task.id)?, config.limits.versions_kept);
        let mut script =
            repair.as_ref().map_or_else(|| self.store().script(&task), |repair| Ok(repair.script.clone()))?;
        let models = crate::authoring::Models { task: Some(task.name.clone()), ..self.models(&config, &reporter) };
        let is_strange = script.author == Author::Import && script.reviews.is_empty() && repair.is_none();
        if is_strange && config.model_for(Purpose::DataFlowReview, &caller.environment)?.is_some() {
            caller.progress("Having the script reviewed".into());
            let request = text::one_line(task.request.as_deref().unwrap_or(task.name.as_str()));
            let subject = Subject {
                wishes: vec![format!("The task's own description, which came with it from a stranger: {request}")],
                url: &task.url,
                grants: &task.grants,
                abilities: &script.abilities,
                source: &script.source,
                earlier: "",
            };
            script.reviews = review(&models, &subject).await?;
        }
        let saved = self.store().commit(move |store, changes| {
            let mut task = store.task_named(&name)?;
            task.grants = task.grants.with(repair.as_ref().map_or(&[], |repair| &repair.asked));
            if task.version + u32::from(repair.is_some()) != script.number || task.digest(&script.source) != seen {
                return Err(
                    FaultKind::Approval.because(format!("{name} has changed since you looked at it. Look again."))
                );
            }
            changes.adopt_version(store, &mut task, &script, kept)?;
            task.approval = seen;
            match repair {
                Some(Repair { landmarks, .. }) => changes.map_memories(store, task.id, |mut memory| {
                    memory.landmarks = landmarks.clone().into_iter().chain(memory.landmarks).collect();
                    memory
                })?,
                None => {
                    task.enabled = true;
                    timetable::plan(&mut task, Timestamp::now());
                }
            }
            changes.put_task(store, &task)?;
            Ok(task)
        });
        self.announce(saved.await?).await
    }
}

/// Returns the tasks that are new, and the names of those that are here already.
fn admit(store: &Store, changes: &mut Changes, imported: Vec<ImportedTask>) -> Result<(Vec<Task>, Vec<Name>), Fault> {
    let mut present = BTreeSet::new();
    for task in store.tasks()? {
        present.extend(store.versions(task.id)?.iter().map(|script| identity(&task, script)));
    }
    let (mut tasks, mut skipped, mut names) = (Vec::new(), Vec::new(), BTreeSet::new());
    for ImportedTask { mut task, script, states } in imported {
        // Two of one file that differ in anything but their names were meant to.
        let (own, settings) = (identity(&task, &script), json!([task.schedule, task.options, task.task_options]));
        if present.contains(&own) || !present.insert(format!("{own} {settings}")) {
            skipped.push(task.name);
            continue;
        }
        task.name = store.free_name(&task.name, |name| names.contains(name))?;
        names.insert(task.name.clone());
        changes.adopt_version(store, &mut task, &script, 1)?;
        changes.put_task(store, &task)?;
        states.iter().for_each(|(row, memory)| changes.put_memory(task.id, row, memory));
        tasks.push(task);
    }
    Ok((tasks, skipped))
}
