//! What `apply` would do: the files of a folder, checked and compared with the stored tasks.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use jiff::Timestamp;
use serde::Serialize;

use super::{Described, read};
use crate::{
    cli::Shell,
    domain::*,
    policy::task::definition::{Definition, FieldChange, HIDDEN},
    protocol::{LoginView, TaskUpdate, request},
};

const MOST_ERRORS: usize = 20;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Add,
    Change,
    Unchanged,
}

/// What becomes of the task of one file.
#[derive(Serialize)]
pub struct Step {
    pub name: Name,
    pub action: Action,
    pub needs_approval: bool,
    fields: Vec<FieldChange>,
    script_diff: String,
    notes: Vec<String>,
    /// What its script may do, for a task that needs approval.
    powers: Option<String>,
    #[serde(skip)]
    pub update: TaskUpdate,
}

pub struct Plan {
    pub steps: Vec<Step>,
    /// The stored tasks that have no file.
    pub extra: Vec<Task>,
    /// The name and the text of each file that was read.
    pub texts: Vec<(String, String)>,
}

/// The names of a folder's TOML files, in order. Hidden ones belong to editors and other tools.
pub fn task_files(folder: &Path) -> Result<Vec<String>, Fault> {
    let names = std::fs::read_dir(folder).and_then(|entries| {
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect::<Result<Vec<_>, _>>()
    });
    let mut names = names.map_err(|error| {
        Fault::usage(format!("Cannot read {}: {error}. Give a folder from `errand export --dir`.", folder.display()))
    })?;
    names.retain(|name| name.ends_with(".toml") && !name.starts_with('.'));
    names.sort();
    Ok(names)
}

impl Plan {
    /// Fails with the error of every bad file.
    pub async fn of(shell: &mut Shell, folder: &Path) -> Result<Self, Fault> {
        let files = task_files(folder)?;
        if files.is_empty() {
            let folder = folder.display();
            return Err(Fault::usage(format!(
                "{folder} has no .toml files. `errand export --dir {folder}` writes them."
            )));
        }
        let stored = shell.call(request::Definitions).await?;
        let mut stored: BTreeMap<_, _> = stored.into_iter().map(|each| (each.task.name.clone(), each)).collect();
        let mut planner = Planner { shell, folder, checked: HashMap::new(), texts: Vec::new() };
        let (mut steps, mut errors) = (Vec::new(), Vec::new());
        for file in &files {
            let step = match file.strip_suffix(".toml").unwrap_or(file).parse::<Name>() {
                Ok(name) => planner.step(stored.remove(&name), name).await,
                Err(fault) => Err(Fault::usage(format!("{}: {fault} Rename the file.", folder.join(file).display()))),
            };
            match step {
                Ok(step) => steps.push(step),
                Err(fault) => errors.push(fault),
            }
        }
        let Some(first) = errors.first() else {
            return Ok(Self {
                steps,
                extra: stored.into_values().map(|each| each.task).collect(),
                texts: planner.texts,
            });
        };
        let listed: String = errors.iter().take(MOST_ERRORS).map(|fault| format!("{fault}\n")).collect();
        Err(first
            .kind
            .because(format!("{listed}Nothing was changed, because of {}.", text::count(errors.len(), "bad file"))))
    }
}

struct Planner<'a> {
    shell: &'a mut Shell,
    folder: &'a Path,
    /// Many tasks share a script.
    checked: HashMap<String, Abilities>,
    texts: Vec<(String, String)>,
}

impl Planner<'_> {
    async fn step(&mut self, old: Option<Definition>, name: Name) -> Result<Step, Fault> {
        let base = old.clone().map_or_else(|| Definition::blank(name.clone(), Timestamp::now()), Ok)?;
        let Described { file, definition: mut wanted, texts } = read(self.folder, &base)?;
        self.texts.extend(texts);
        let mut notes = Vec::new();
        if wanted.task.grants.login != base.task.grants.login {
            notes.extend(self.add_grants_of_login(&mut wanted.task.grants).await?);
        }
        let missing = wanted.missing_values();
        if !missing.is_empty() {
            wanted.task.enabled = false;
            notes.push(format!(
                "It stays disabled, as what is {HIDDEN} in its {} is not here. Give that with `errand set {name}`, and apply again.",
                text::list(missing)
            ));
        }
        let fields = wanted.changes_from(old.as_ref());
        let action = match &old {
            None => Action::Add,
            Some(old) if fields.is_empty() && old.source == wanted.source => Action::Unchanged,
            Some(_) => Action::Change,
        };
        let needs_approval = old.as_ref().is_none_or(|old| !wanted.keeps_approval_of(old));
        let mut powers = None;
        if action != Action::Unchanged || needs_approval {
            let place = self.folder.join(file.script.clone().unwrap_or_else(|| super::file_name(&wanted)));
            let abilities = self.check(&wanted.source, &place).await?;
            let Task { task_options, url, grants, .. } = &wanted.task;
            powers = (needs_approval && !wanted.is_plain_watch()).then(|| task_options.powers(&abilities, url, grants));
            notes.extend(self.lacking(&wanted.task).await?);
        }
        if base.mended && !wanted.mended && needs_approval {
            notes.push("This undoes a repair that errand made to the script. To keep it, export first.".into());
        }
        // A script that still awaits approval has not been read, so all of it is shown.
        let read_before = old.as_ref().filter(|old| old.is_approved()).map_or("", |old| &old.source);
        let is_implied = wanted.is_plain_watch() && read_before.is_empty();
        let script_diff = if is_implied { String::new() } else { text::diff(read_before, &wanted.source) };
        let fields = if old.as_ref().is_some_and(Definition::is_approved) || action == Action::Change {
            fields
        } else {
            wanted.changes_from(None)
        };
        let update = TaskUpdate { seen: old.as_ref().map(Definition::fingerprint), wanted };
        Ok(Step { name, action, needs_approval, fields, script_diff, notes, powers, update })
    }

    async fn check(&mut self, source: &str, place: &Path) -> Result<Abilities, Fault> {
        if let Some(abilities) = self.checked.get(source) {
            return Ok(abilities.clone());
        }
        let abilities =
            self.shell.call(request::Check { source: source.into(), is_new: false }).await.map_err(|fault| {
                let separator = if fault.line.is_some() { "," } else { ":" };
                fault.kind.because(format!("{}{separator} {}", place.display(), fault.located()))
            })?;
        self.checked.insert(source.into(), abilities.clone());
        Ok(abilities)
    }

    /// Returns a note if there is no such login.
    async fn add_grants_of_login(&mut self, grants: &mut Grants) -> Result<Option<String>, Fault> {
        let Some(name) = grants.login.clone() else { return Ok(None) };
        let logins = self.shell.call(request::Logins).await?;
        let Some(LoginView { grants: more, .. }) = logins.into_iter().find(|login| login.name == name) else {
            return Ok(Some(format!(
                "There is no login {name} here, so its runs will fail. `errand login` saves one."
            )));
        };
        grants.merge(more);
        Ok(None)
    }

    /// What a task names that this home does not have. That is usual on a new machine, and so no error.
    async fn lacking(&mut self, task: &Task) -> Result<Vec<String>, Fault> {
        let mut notes = Vec::new();
        let passwords = task.options.http_auth.iter().chain(&task.options.proxy_auth).map(|(_, secret)| secret);
        let secrets: Vec<_> = task.grants.secrets.iter().chain(passwords).collect();
        if !secrets.is_empty() {
            let known = self.shell.call(request::Secrets).await?;
            for name in secrets.into_iter().filter(|name| known.iter().all(|secret| secret.name != **name)) {
                notes.push(format!("There is no secret {name} here, so its runs will fail. See `errand secret set`."));
            }
        }
        let channels = task.task_options.channels.iter();
        let channels: Vec<_> = channels.filter(|name| !Channel::BUILT_IN.contains(&name.as_str())).collect();
        if !channels.is_empty() {
            let known = self.shell.call(request::Channels).await?;
            for name in channels.into_iter().filter(|name| known.iter().all(|channel| channel.name != **name)) {
                notes.push(format!(
                    "There is no channel {name} here, so alerts go to the others. See `errand channel add`."
                ));
            }
        }
        Ok(notes)
    }
}

impl Step {
    /// Empty for a task about which there is nothing to say.
    pub fn in_words(&self) -> String {
        let heading = match self.action {
            Action::Add => "add",
            Action::Change => "change",
            Action::Unchanged if self.needs_approval || !self.notes.is_empty() => "keep",
            Action::Unchanged => return String::new(),
        };
        let mut lines = Vec::new();
        for FieldChange { field, old, new } in &self.fields {
            for (sign, value) in [('-', old), ('+', new)] {
                let assignment = value.as_ref().map(|value| format!("{field} = {value}")).unwrap_or_default();
                lines.extend(assignment.lines().map(|line| format!("{sign} {line}")));
            }
        }
        lines.extend((!self.script_diff.is_empty()).then(|| format!("Script:\n{}", self.script_diff.trim_end())));
        lines.extend(self.powers.clone());
        lines.extend(self.notes.iter().map(|note| format!("Note: {note}")));
        // Indented, so that a file's text cannot pass for a heading.
        let body: String = lines.iter().flat_map(|text| text.lines()).map(|line| format!("    {line}\n")).collect();
        format!("{heading} {}{}\n{body}", self.name, if self.needs_approval { " (needs approval)" } else { "" })
    }
}
