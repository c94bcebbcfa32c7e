//! Reads a backup of changedetection.io into one JSON object, in the layout of its `url-watches.json`.

use std::{
    io::{Read, Seek},
    path::Path,
};

use serde_json::{Map, Value, json};
use zip::ZipArchive;

use super::{text_from, unreadable};
use crate::domain::Fault;

/// In bytes. The snapshots travel to the daemon with the watches, in one message.
const ROOM_FOR_SNAPSHOTS: usize = 12 << 20;

/// Newer backups have a file for each watch and tag, and may still hold the one big file that these replaced.
pub fn read_backup(archive: impl Read + Seek, path: &Path) -> Result<Value, Fault> {
    let broken = |why: String| unreadable(path, &format!("{why}. Give a whole backup of changedetection.io"));
    let mut archive = ZipArchive::new(archive).map_err(|error| broken(error.to_string()))?;
    let (mut old, mut new, mut watches, mut tags) = (None, None, Map::new(), Map::new());
    // Each is a watch's id, a key, and what a file beside the watch adds under that key.
    let (mut additions, mut histories) = (Vec::new(), Vec::new());
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|error| broken(error.to_string()))?;
        let Some(name) = entry.enclosed_name() else { continue };
        let folder = name.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned();
        let parse = |entry| {
            serde_json::from_str::<Map<_, _>>(&text_from(entry, path)?)
                .map(Value::Object)
                .map_err(|error| broken(format!("{}: {error}", name.display())))
        };
        match name.file_name().and_then(|name| name.to_str()) {
            Some("url-watches.json") => old = Some(parse(entry)?),
            Some("changedetection.json") => new = Some(parse(entry)?),
            Some("watch.json") => _ = watches.insert(folder, parse(entry)?),
            Some("tag.json") => _ = tags.insert(folder, parse(entry)?),
            Some("restock_diff.json") => {
                additions.push((folder, "processor_config_restock_diff", parse(entry)?["restock_diff"].take()))
            }
            Some("headers.txt") => additions.push((folder, "headers_file", text_from(entry, path)?.into())),
            Some("history.txt") => histories.push((folder, name.clone(), text_from(entry, path).unwrap_or_default())),
            _ => {}
        }
    }
    let mut room = ROOM_FOR_SNAPSHOTS;
    for (id, name, history) in histories {
        let Some((at, file)) = history.lines().rev().find_map(|line| line.split_once(',')) else { continue };
        let file = name.with_file_name(file.trim().rsplit(['/', '\\']).next().unwrap_or_default());
        let text = snapshot(&mut archive, &file).filter(|text| text.len() <= room);
        room -= text.as_ref().map_or(0, String::len);
        additions.push((id, "last_snapshot", json!({"at": at.trim().parse::<i64>().ok(), "text": text})));
    }
    let mut backup = match new.or((!watches.is_empty()).then_some(Value::Null)) {
        Some(new) => joined(&new, watches, tags),
        None => old.ok_or_else(|| broken("it holds neither changedetection.json nor url-watches.json".into()))?,
    };
    for (id, key, value) in additions {
        if let Some(Value::Object(watch)) = backup.get_mut("watching").and_then(|all| all.get_mut(&id)) {
            watch.insert(key.into(), value);
        }
    }
    Ok(backup)
}

fn joined(main: &Value, watches: Map<String, Value>, mut tags: Map<String, Value>) -> Value {
    let mut application = main["settings"]["application"].as_object().cloned().unwrap_or_default();
    for (id, tag) in application.get("tags").and_then(Value::as_object).into_iter().flatten() {
        tags.entry(id).or_insert_with(|| tag.clone());
    }
    application.insert("tags".into(), tags.into());
    json!({"watching": watches, "settings": {"requests": main["settings"]["requests"], "application": application}})
}

/// A long one is compressed, which the history may not know.
fn snapshot(archive: &mut ZipArchive<impl Read + Seek>, file: &Path) -> Option<String> {
    let plain = file.to_str()?.trim_end_matches(".br");
    if let Ok(packed) = archive.by_name(&format!("{plain}.br")) {
        return text_from(brotli_decompressor::Decompressor::new(packed, 4096), file).ok();
    }
    text_from(archive.by_name(plain).ok()?, file).ok()
}
