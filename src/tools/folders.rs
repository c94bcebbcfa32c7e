//! The tools that look at a folder and all below it. Links are named, and not followed.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use termtree::Tree;

use super::call::{Call, Done, at};
use crate::{domain::Fault, workspace::Entry};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Folder {
    path: Option<String>,
    /// How many levels to show.
    depth: Option<usize>,
}

fn walk(call: &Call, top: &str, depth: Option<usize>) -> Result<impl Iterator<Item = Entry> + use<>, Fault> {
    call.workspace()?.walk(top, depth.unwrap_or(usize::MAX)).map_err(at(top))
}

/// A line break in a name must not pass for another file.
fn shown(path: &Path) -> String {
    path.to_string_lossy().replace('\n', "\\n")
}

pub fn list(call: &mut Call, Folder { path, depth }: Folder) -> Done {
    walk(call, &path.unwrap_or_default(), depth)?
        .try_for_each(|entry| call.say(format!("{}{}", shown(&entry.path), if entry.is_folder { "/" } else { "" })))
}

pub fn tree(call: &mut Call, Folder { path, depth }: Folder) -> Done {
    fn close_down_to(open: &mut Vec<Tree<String>>, depth: usize) {
        while open.len() > depth
            && let Some(done) = open.pop()
        {
            open.last_mut().into_iter().next().map(|parent| parent.push(done));
        }
    }
    let top = path.unwrap_or_else(|| ".".into());
    let mut open = vec![Tree::new(top.clone())];
    for entry in walk(call, &top, depth)? {
        close_down_to(&mut open, entry.depth);
        open.push(Tree::new(shown(entry.path.file_name().unwrap_or_default().as_ref())));
    }
    close_down_to(&mut open, 1);
    call.copy_to_output(open.iter().map(Tree::to_string).collect::<String>().as_bytes())
}

/// Each folder comes after those in it, and counts the bytes of its files.
pub fn usage(call: &mut Call, Folder { path, depth }: Folder) -> Done {
    let top = path.unwrap_or_else(|| ".".into());
    let metadata = call.workspace()?.place(&top).and_then(|place| place.metadata()).map_err(at(&top))?;
    if !metadata.is_dir() {
        return call.say(format!("{}\t{top}", metadata.len()));
    }
    let mut open: Vec<(PathBuf, u64)> = vec![(top.clone().into(), 0)];
    for entry in walk(call, &top, None)?.map(Some).chain([None]) {
        while open.len() > entry.as_ref().map_or(0, |entry| entry.depth)
            && let Some((path, bytes)) = open.pop()
        {
            if depth.is_none_or(|depth| open.len() <= depth) {
                call.say(format!("{bytes}\t{}", shown(&path)))?;
            }
            open.last_mut().into_iter().for_each(|(_, sum)| *sum += bytes);
        }
        match entry {
            Some(entry) if entry.is_folder => open.push((entry.path, 0)),
            Some(entry) => open.last_mut().into_iter().for_each(|(_, sum)| *sum += entry.size),
            None => {}
        }
    }
    Ok(())
}
