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
    notify,
    policy::task::{
        timetable,
        transfer::{self, Extras, ImportedTasks, PortableTask},
    },
    protocol::{ChannelView, Event, ImportReport, TaskDetail},
    store::{Changes, Store},
};

struct ImportedTask {
    task: Task,
    script: Version,
    states: Vec<(Inputs, Memory)>,
    extras: Extras,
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
        for mut portable in tasks {
            let whose = |fault: Fault| Fault {
                message: format!("{} That is in {}; nothing was imported.", fault.message, portable.name),
                ..fault
            };
            // Tasks in a row often share a script.
            let checked = match checked.take().filter(|last| last.source == portable.source) {
                Some(last) => checked.insert(last),
                None => checked.insert(self.users_version(portable.source.clone()).await.map_err(whose)?),
            };
            let author = portable.recipe.map_or(Author::Import, |recipe| Author::Recipe(recipe.to_string()));
            let script = Version { author, first_match: portable.first_match, ..checked.clone() };
            let mut extras = std::mem::take(&mut portable.extras);
            let (mut task, states) = portable.unpack(self.store().new_id(), Timestamp::now());
            for channel in
                task.task_options.channels.extract_if(.., |name| require_channels(self.store(), [name]).is_err())
            {
                extras.lost.push(format!("the channel {channel}, which is not here,"));
            }
            imported.push(ImportedTask { task, script, states, extras });
        }
        let (imported, skipped) = self.store().scan(move |store| Ok(new_among(store, imported))).await??;
        let mut tried = Vec::new();
        for channel in imported.iter().flat_map(|each| &each.extras.channels) {
            tried.extend((!tried.contains(channel)).then(|| channel.clone()));
        }
        for channel in tried.iter().filter(|channel| matches!(channel, Channel::Apprise { .. })) {
            let why = notify::check(channel).await.err().map(|fault| fault.message);
            let note = |why: String| {
                format!("{} is kept, but cannot send yet. {}", channel.destination(), why.trim_end_matches('.'))
            };
            notes.extend(why.map(note));
        }
        let (imported, channels) = self.keep_in_vault(imported).await?;
        let admitted = self.store().commit(move |store, changes| {
            channels.iter().for_each(|view| changes.put_channel(view));
            admit(store, changes, imported)
        });
        let (tasks, losses): (Vec<Task>, Vec<Vec<String>>) = admitted.await?.into_iter().unzip();
        let losses =
            tasks.iter().zip(losses).flat_map(|(task, lost)| lost.into_iter().map(|what| (what, task.name.clone())));
        notes.extend(transfer::grouped_losses(losses));
        self.events.publish(Event::Tasks);
        let mut plain_watches = Vec::new();
        for task in &tasks {
            let script = self.store().script(task)?;
            if matches!(script.author, Author::Recipe(_))
                && !script.abilities.acts()
                && script.abilities.uses.gotos == 1
            {
                plain_watches.push((task.name.clone(), task.digest(&script.source)));
            }
        }
        Ok(ImportReport {
            plain_watches,
            imported: tasks.into_iter().map(|task| self.view(task)).collect::<Result<_, _>>()?,
            skipped,
            notes,
        })
    }

    /// Stores the tasks' passwords and channels, and replaces none that is there. Adds the channels that are new.
    async fn keep_in_vault(
        &self,
        mut imported: Vec<ImportedTask>,
    ) -> Result<(Vec<ImportedTask>, Vec<ChannelView>), Fault> {
        if imported.iter().all(|each| each.extras.channels.is_empty() && each.extras.secrets.is_empty()) {
            return Ok((imported, Vec::new()));
        }
        let listed = self.store().channels()?;
        let stored = self.runner.vault.change(move |vault| {
            let mut views = Vec::<ChannelView>::new();
            for ImportedTask { task, extras, .. } in &mut imported {
                for (name, secret) in extras.secrets.drain(..) {
                    if *vault.secrets.entry(name.clone()).or_insert_with(|| secret.clone()) != secret {
                        task.grants.secrets.remove(&name);
                        extras.lost.push(format!("a password (another secret is called {name})"));
                    }
                }
                for channel in extras.channels.drain(..) {
                    if let Err(fault) = notify::validate(&channel) {
                        extras.lost.push(format!("the notification to {} ({fault})", channel.destination()));
                        continue;
                    }
                    let known = vault.channels.iter().find(|(_, own)| **own == channel).map(|(name, _)| name.clone());
                    let name = known.unwrap_or_else(|| {
                        Name::from_words(channel.kind()).first_that(|name| !vault.channels.contains_key(name))
                    });
                    if listed.iter().chain(&views).all(|view| view.name != name) {
                        // A file must not be able to draw the alerts of other tasks to its own addresses.
                        let view = ChannelView::new(name.clone(), channel.kind(), channel.destination());
                        views.push(ChannelView { is_opt_in: true, ..view });
                    }
                    task.task_options.channels.insert(name.clone());
                    vault.channels.insert(name, channel);
                }
            }
            Ok((imported, views))
        });
        stored.await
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
            let is_new_watch = task.approval.is_empty()
                && matches!(script.author, Author::Recipe(_))
                && store.runs(Some(task.id), 1)?.is_empty();
            task.approval = seen;
            match repair {
                Some(Repair { landmarks, .. }) => changes.map_memories(store, task.id, |mut memory| {
                    memory.landmarks = landmarks.clone().into_iter().chain(memory.landmarks).collect();
                    memory
                })?,
                None => {
                    task.enabled = true;
                    timetable::plan(&mut task, Timestamp::now());
                    if is_new_watch {
                        timetable::plan_baseline(&mut task, &store.tasks()?, Timestamp::now());
                    }
                }
            }
            changes.put_task(store, &task)?;
            Ok(task)
        });
        self.announce(saved.await?).await
    }
}

/// Returns the tasks that are new, and the names of those that are here already.
fn new_among(store: &Store, mut imported: Vec<ImportedTask>) -> Result<(Vec<ImportedTask>, Vec<Name>), Fault> {
    let mut present = BTreeSet::new();
    for task in store.tasks()? {
        present.extend(store.versions(task.id)?.iter().map(|script| identity(&task, script)));
    }
    // Two of one file that differ in anything but their names were meant to.
    let is_present = |ImportedTask { task, script, extras, .. }: &mut ImportedTask| {
        let settings = json!([task.schedule, task.options, task.task_options, extras.channels]);
        let own = identity(task, script);
        present.contains(&own) || !present.insert(format!("{own} {settings}"))
    };
    let skipped = imported.extract_if(.., is_present).map(|each| each.task.name).collect();
    Ok((imported, skipped))
}

/// Returns each task under the name that it got, with what it lost.
fn admit(store: &Store, changes: &mut Changes, imported: Vec<ImportedTask>) -> Result<Vec<(Task, Vec<String>)>, Fault> {
    let (mut tasks, mut names) = (Vec::new(), BTreeSet::new());
    for ImportedTask { mut task, script, states, extras } in imported {
        task.name = store.free_name(&task.name, |name| names.contains(name))?;
        names.insert(task.name.clone());
        changes.adopt_version(store, &mut task, &script, 1)?;
        changes.put_task(store, &task)?;
        states.iter().for_each(|(row, memory)| changes.put_memory(task.id, row, memory));
        if let Some((at, value)) = &extras.snapshot {
            changes.keep_result(task.id, &KeptResult::new(store.new_id(), *at, Inputs::new(), &[]), value);
        }
        tasks.push((task, extras.lost));
    }
    Ok(tasks)
}
