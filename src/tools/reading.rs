//! The tools that look at files and folders.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::call::{Call, Done, at};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Target {
    pub path: String,
}

pub fn cat(call: &mut Call, Source { path }: Source) -> Done {
    let content = call.input(path.as_deref())?;
    call.pour(content)
}

/// Links are named, and not followed.
pub fn list(call: &mut Call, Source { path }: Source) -> Done {
    let top = path.unwrap_or_default();
    let mut waiting =
        call.workspace.place(&top).and_then(|place| call.workspace.entries_of(&place)).map_err(at(&top))?;
    waiting.reverse();
    while let Some((path, metadata)) = waiting.pop() {
        // A line break in a name must not pass for another file.
        let name = path.to_string_lossy().replace('\n', "\\n");
        call.say(format!("{name}{}", if metadata.is_dir() { "/" } else { "" }))?;
        if metadata.is_dir() {
            let inside = call.workspace.entry(&path).and_then(|place| call.workspace.entries_of(&place));
            waiting.extend(inside.unwrap_or_default().into_iter().rev());
        }
    }
    Ok(())
}

pub fn metadata(call: &mut Call, Target { path }: Target) -> Done {
    let describe = || {
        let place = call.workspace.place(&path)?;
        let metadata = place.metadata()?;
        Ok(json!({
            "path": place.path.to_string_lossy(),
            "kind": if metadata.is_dir() { "folder" } else if metadata.is_file() { "file" } else { "other" },
            "size": metadata.len(),
            "mode": format!("{:o}", place.mode()?),
            "modified": jiff::Timestamp::try_from(metadata.modified()?.into_std()).ok(),
        }))
    };
    let description = describe().map_err(at(&path))?;
    call.say(description.to_string())
}
