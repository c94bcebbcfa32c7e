//! `errand export --dir`: writes a file for each task, with its script beside it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use super::{Described, file_name, ledger::Ledger, plan::task_files, read};
use crate::{
    cli::{Shell, output::Output},
    domain::{Fault, text},
    files,
    policy::task::definition::{Definition, HIDDEN, render},
    protocol::request,
};

/// A file as it is to be.
struct Wanted {
    name: String,
    text: String,
    /// It holds nothing of the user's, such as a comment.
    is_generated: bool,
    /// The file that is there says the same in other words.
    is_rewording: bool,
}

pub async fn export(shell: &mut Shell, names: Vec<String>, folder: &Path) -> Result<Output, Fault> {
    for task in names.iter().cloned() {
        shell.call(request::Show { task }).await?;
    }
    let all = shell.call(request::Definitions).await?;
    let tasks: Vec<_> =
        all.iter().filter(|each| names.is_empty() || names.contains(&each.task.name.to_string())).collect();
    require_distinct_names(&tasks)?;
    let unwritable =
        |error| Fault::usage(format!("Cannot write to {}: {error}. Give another folder.", folder.display()));
    fs::create_dir_all(folder).map_err(unwritable)?;
    let mut ledger = Ledger::of(&shell.home, folder);
    let on_disk = |name: &str| files::read_text(&folder.join(name)).ok();

    let wanted: Vec<Wanted> = tasks.iter().flat_map(|task| files_of(task, folder)).collect();
    let is_outdated = |file: &&Wanted| on_disk(&file.name).is_none_or(|text| text != file.text.replace("\r\n", "\n"));
    let outdated: Vec<_> = wanted.iter().filter(is_outdated).collect();
    let has_edits = |file: &&&Wanted| {
        let is_known = on_disk(&file.name).is_some_and(|text| ledger.knows(&file.name, &text));
        !file.is_rewording && !is_known && folder.join(&file.name).symlink_metadata().is_ok()
    };
    let edited = text::list(outdated.iter().filter(has_edits).map(|file| &file.name));
    if !edited.is_empty() {
        let folder = folder.display();
        shell.confirm(&format!(
            "What is in {edited} has not been applied; `errand apply {folder}` would. Overwrite it?"
        ))?;
    }
    for file in &outdated {
        fs::write(folder.join(&file.name), &file.text).map_err(unwritable)?;
    }
    for Wanted { name, text, is_generated, .. } in &wanted {
        if *is_generated { ledger.note_written(name, text) } else { ledger.note_read(name, text) }
    }

    let (mut removed, mut strays) = (Vec::new(), Vec::new());
    if names.is_empty() {
        removed = leftovers(folder, &ledger, &wanted)?;
        for name in &removed {
            fs::remove_file(folder.join(name)).map_err(unwritable)?;
            ledger.forget(name);
        }
        strays = task_files(folder)?;
        strays.retain(|name| wanted.iter().all(|file| file.name != *name));
    }
    ledger.save()?;

    let written: Vec<_> = outdated.iter().map(|file| &file.name).collect();
    let hiding: Vec<_> =
        tasks.iter().filter(|task| render(task).contains(HIDDEN)).map(|each| &each.task.name).collect();
    let (count, place) = (text::count(tasks.len(), "task"), folder.display());
    let lines = [
        Some(format!("Exported {count} to {place}: {} changed.", text::count(written.len(), "file"))),
        (!removed.is_empty()).then(|| format!("Removed {}, whose tasks are gone.", text::list(&removed))),
        (!strays.is_empty()).then(|| format!("Left {} alone, though there is no such task here.", text::list(&strays))),
        (!hiding.is_empty()).then(|| format!("Values that may be secret are {HIDDEN} for {}.", text::list(&hiding))),
    ];
    let output = Output::done(lines.into_iter().flatten().collect::<Vec<_>>().join("\n"));
    Ok(output.with("tasks", &tasks.len()).with("written", &written).with("removed", &removed))
}

fn require_distinct_names(tasks: &[&Definition]) -> Result<(), Fault> {
    let mut seen = BTreeMap::new();
    for name in tasks.iter().map(|each| &each.task.name) {
        if let Some(other) = seen.insert(name.as_str().to_lowercase(), name) {
            return Err(Fault::usage(format!(
                "{name} and {other} would be one file on some disks. Rename one with `errand set {name} --name NAME`."
            )));
        }
    }
    Ok(())
}

/// A file that is there keeps its comments and its layout.
fn files_of(task: &Definition, folder: &Path) -> Vec<Wanted> {
    let ((script_name, script), fresh) = (task.script_file(), render(task));
    let mut script = Some(Wanted { name: script_name, text: script, is_generated: true, is_rewording: false });
    let mut settings = Wanted { name: file_name(task), text: fresh.clone(), is_generated: true, is_rewording: false };
    // A file whose hidden values no longer fit the task still reads as a new one.
    let as_new = |_| read(folder, &Definition::blank(task.task.name.clone(), task.task.created_at)?);
    if let Ok(Described { file, definition: described, texts }) = read(folder, task).or_else(as_new) {
        let has_same_script = described.source == task.source;
        settings.is_rewording = task.changes_from(Some(&described)).is_empty();
        // A file written by hand may share a script, or need none.
        script.take_if(|script| {
            script.is_rewording = has_same_script && file.script.as_ref() == Some(&script.name);
            has_same_script && !script.is_rewording && described.task.task_options.watch == task.task.task_options.watch
        });
        if texts.first().is_some_and(|(_, text)| *text != render(&described)) {
            settings.text = file.updated(&described, task, script.as_ref().map(|script| script.name.as_str()));
            settings.is_generated = settings.text == fresh;
        }
    }
    [settings].into_iter().chain(script).collect()
}

/// The files that errand wrote for tasks that are gone, and that no one has edited or still refers to.
fn leftovers(folder: &Path, ledger: &Ledger, wanted: &[Wanted]) -> Result<Vec<String>, Fault> {
    let on_disk = |name: &str| files::read_text(&folder.join(name)).ok();
    let needed: BTreeSet<_> = wanted.iter().map(|file| &file.name).collect();
    let mut unused = ledger.written();
    unused.retain(|name| !needed.contains(name) && on_disk(name).is_some_and(|text| ledger.knows(name, &text)));
    let staying = task_files(folder)?.into_iter().filter(|name| !unused.contains(name));
    let staying: String = staying.filter_map(|name| on_disk(&name)).collect();
    unused.retain(|name| {
        name.ends_with(".toml") || !['"', '\''].iter().any(|quote| staying.contains(&format!("{quote}{name}")))
    });
    Ok(unused)
}
