//! Tasks as a folder of files: `export --dir` and `apply`.

mod apply;
mod export;
mod ledger;
mod plan;

use std::path::Path;

pub use apply::{Apply, apply};
pub use export::export;

use crate::{
    domain::Fault,
    files,
    policy::task::definition::{Definition, TaskFile},
    tui::local_zone,
};

/// A task's file and its script's, read.
struct Described {
    file: TaskFile,
    definition: Definition,
    /// The name and the text of each of the two.
    texts: Vec<(String, String)>,
}

fn file_name(definition: &Definition) -> String {
    format!("{}.toml", definition.task.name)
}

/// `base` is the stored task, or a blank one with the file's name.
fn read(folder: &Path, base: &Definition) -> Result<Described, Fault> {
    let name = file_name(base);
    let path = folder.join(&name);
    let text = files::read_text(&path)?;
    let file = TaskFile::parse(path.display().to_string(), &text)?;
    let read_script = |name: &String| files::read_text(&folder.join(name)).map(|text| (name.clone(), text));
    let script = file.script.as_ref().map(read_script).transpose().map_err(|fault| file.at("script", fault))?;
    let mut definition = file.read(base, script.as_ref().map(|(_, text)| text.as_str()), &local_zone())?;
    let workspace = &mut definition.task.grants.workspace;
    if let Some(place) = workspace.as_mut().filter(|place| base.task.grants.workspace.as_ref() != Some(place)) {
        *place = files::find_workspace(&folder.join(&place)).map_err(|fault| file.at("workspace", fault))?;
    }
    Ok(Described { file, definition, texts: [(name, text)].into_iter().chain(script).collect() })
}
