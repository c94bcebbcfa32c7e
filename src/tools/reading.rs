//! The tools that look at one file.

use std::io::{Read, Seek};

use file_format::FileFormat;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::call::{Call, Done, at, broken};
use crate::workspace::TextFormat;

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
    call.copy_to_output(content)
}

pub fn metadata(call: &mut Call, Target { path }: Target) -> Done {
    let workspace = call.workspace()?;
    let describe = || {
        let place = workspace.place(&path)?;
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

pub fn identify(call: &mut Call, Source { path }: Source) -> Done {
    let (mut input, mut start) = (call.input(path.as_deref())?, Vec::new());
    (&input).take(1 << 16).read_to_end(&mut start).and_then(|_| input.rewind()).map_err(broken)?;
    let format = FileFormat::from_reader(input).map_err(broken)?;
    match (format, TextFormat::decode(&start)) {
        (FileFormat::PlainText | FileFormat::ArbitraryBinaryData, Some((_, text_format))) => {
            call.say(format!("text/plain: text, {text_format}"))
        }
        _ => call.say(format!("{}: {}", format.media_type(), format.name())),
    }
}
