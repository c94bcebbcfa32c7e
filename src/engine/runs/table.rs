//! Writes a task's result to the file that `--write-to` names.

use std::{io, path::Path};

use serde_json::Value;

use crate::{domain::*, policy::job::rows, workspace::Workspace};

/// `own_folders` are errand's, which no workspace reaches.
pub fn write(task: &Task, file: &str, result: &Value, own_folders: &[std::path::PathBuf]) -> Result<(), Fault> {
    let failed = |why: &str| FaultKind::Config.because(format!("The result was not written to {file}: {why}."));
    let folder =
        task.grants.workspace.as_ref().ok_or_else(|| failed("the task has no folder. Give it a --workspace"))?;
    if !task.rows.is_empty() {
        return Err(failed("each of the task's rows would replace it. Use `errand results --csv` instead"));
    }
    // A script may give its list a name.
    let lists: Vec<_> = result.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_array()).collect();
    let list = result.as_array().or(lists.first().copied().filter(|_| lists.len() == 1));
    let table: Option<Vec<Row>> =
        list.map_or(std::slice::from_ref(result), Vec::as_slice).iter().map(|row| row.as_object().cloned()).collect();
    let table = table.ok_or_else(|| failed("it is no list of objects. Change what the script returns"))?;
    let content = if table.is_empty() && file.ends_with("csv") {
        String::new()
    } else {
        rows::spell(&table, &[], Path::new(file))
    };
    let writing = || -> io::Result<()> {
        let workspace = Workspace::open(folder, own_folders)?;
        workspace.make_room_for(file)?;
        match workspace.existing(file) {
            Ok(_) => workspace.place(file)?.replace(&mut content.as_bytes()),
            Err(_) => workspace.entry(file)?.create(&mut content.as_bytes(), None),
        }
    };
    writing().map_err(|error| failed(&error.to_string()))
}
