//! A patch to a task. The daemon applies it to the stored task, so it cannot undo another client's change.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::domain::*;

/// Only what is given changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskChange {
    pub name: Option<Name>,
    pub url: Option<Url>,
    pub source: Option<String>,
    pub schedule: Option<Schedule>,
    /// A cron line. Unless `zone` is given, it keeps the zone of the line that it replaces.
    pub cron: Option<String>,
    /// A new time zone for the schedule and the active hours.
    pub zone: Option<String>,
    /// The time zone for whatever has none yet.
    pub default_zone: Option<String>,
    pub enabled: Option<bool>,
    /// Edits of the task's options, its watch's and its browser's.
    pub options: Vec<OptionEdit>,
    pub rows: Option<Vec<Inputs>>,
    /// Hosts, paths, secrets, a login or a workspace, as they are spelled when granted.
    pub revoke: Vec<String>,
    pub grant: Grants,
    /// An empty value removes its key.
    pub inputs: Inputs,
}

impl TaskChange {
    pub fn of_option(edit: OptionEdit) -> Self {
        Self { options: vec![edit], ..Self::default() }
    }

    /// Applies all but `source`, which becomes a version of its own.
    pub fn apply_to(self, task: &mut Task) -> Result<(), Fault> {
        task.schedule = self.schedule_after(&task.schedule)?;
        for edit in &self.options {
            match (TaskOptions::spec(&edit.name), Watch::spec(&edit.name)) {
                (Some(_), _) => task.task_options.apply(edit)?,
                (_, Some(_)) => task.task_options.watch.apply(edit)?,
                _ => task.options.apply(edit)?,
            }
        }
        task.task_options.watch.check()?;
        if let Some(zone) = self.zone.as_ref().or(self.default_zone.as_ref()) {
            task.task_options.zone.take_if(|_| self.zone.is_some());
            task.task_options = std::mem::take(&mut task.task_options).in_zone(zone);
        }
        for word in &self.revoke {
            revoke(task, word)?;
        }
        task.grants.merge(self.grant);
        task.name = self.name.unwrap_or_else(|| task.name.clone());
        task.url = self.url.unwrap_or_else(|| task.url.clone());
        task.enabled = self.enabled.unwrap_or(task.enabled);
        task.rows = self.rows.unwrap_or_else(|| task.rows.clone());
        for (key, value) in self.inputs {
            if value.is_empty() {
                task.inputs.remove(&key);
            } else {
                task.inputs.insert(key, value);
            }
        }
        Ok(())
    }

    fn schedule_after(&self, current: &Schedule) -> Result<Schedule, Fault> {
        let (old_line, old_zone) = match current {
            Schedule::Cron { expression, zone } => (Some(expression), Some(zone)),
            _ => (None, None),
        };
        let zone = self.zone.as_ref().or(old_zone).or(self.default_zone.as_ref());
        match (&self.schedule, self.cron.as_ref().or(old_line.filter(|_| self.zone.is_some()))) {
            (Some(schedule), _) => Ok(schedule.clone()),
            (None, Some(line)) => Schedule::cron(line, zone.map_or("UTC", String::as_str)),
            (None, None) => Ok(current.clone()),
        }
    }
}

fn revoke(task: &mut Task, word: &str) -> Result<(), Fault> {
    let (before, grants) = (task.grants.clone(), &mut task.grants);
    grants.hosts.retain(|host| host.to_string() != word);
    grants.paths.remove(word);
    grants.secrets.retain(|name| name.as_str() != word);
    grants.login.take_if(|name| name.as_str() == word);
    grants.workspace.take_if(|folder| folder.as_os_str() == word);
    if before == *grants {
        return Err(Fault::usage(format!("{0} has no grant {word:?}. `errand show {0}` lists its grants.", task.name)));
    }
    Ok(())
}

#[cfg(test)]
#[test]
fn patches_build_on_the_task_as_it_is() {
    use OptionOperation::{Add, Remove, Set};
    let mut task = Task::new(1.into(), Name::from_words("t"), "http://a.test".parse().unwrap(), Default::default());
    let cron = |line: &str, zone: &str| TaskChange {
        cron: Some(line.into()),
        default_zone: Some(zone.into()),
        ..TaskChange::default()
    };
    let edits = [Add.of("tag", "a\nb"), Add.of("ignore", "x, y"), Add.of("tag", "c"), Remove.of("tag", "b")];
    let edits = edits.into_iter().chain([Add.of("ignore", "x, y"), Set.of("locale", "de-DE")]);
    for change in edits.map(TaskChange::of_option).chain([cron("0 9 * * *", "Europe/Oslo"), cron("0 8 * * *", "UTC")]) {
        change.apply_to(&mut task).unwrap();
    }
    assert_eq!(text::settings(task.task_options.fields()), "tag a, c and ignore x, y");
    assert_eq!(task.options.locale.as_deref(), Some("de-DE"));
    assert_eq!(task.schedule, Schedule::cron("0 8 * * *", "Europe/Oslo").unwrap());
}
