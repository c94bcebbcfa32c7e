//! The whole store as lines of `KEY TAB JSON`, in the order of the keys. A backup so outlasts any change in fjall's files.

use std::{
    io::{BufRead, Write},
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{Key, Store, StoreError};
use crate::config::Home;

impl Store {
    /// As it is at one moment. Returns how many records there are.
    pub fn dump(&self, mut to: impl Write) -> Result<usize, StoreError> {
        self.records.iter().try_fold(0, |count, entry| {
            let (key, value) = entry.into_inner()?;
            to.write_all(&[&*key, b"\t", &*value, b"\n"].concat())?;
            Ok(count + 1)
        })
    }

    /// Fills a new store, which is to live in `home`.
    pub fn fill(&self, from: impl BufRead, home: &Home) -> Result<(), StoreError> {
        let (mut ingestion, mut last) = (self.records.start_ingestion()?, String::new());
        for line in from.lines() {
            let line = line?;
            // fjall panics on a key that is empty, huge or out of order.
            let record = line.rsplit_once('\t').filter(|(key, _)| *key > last.as_str() && key.len() < 4096);
            let (key, value) = record.ok_or_else(|| StoreError::Damaged("its records are out of order".into()))?;
            ingestion.write(key, with_paths_in(home, key, value)?)?;
            last = key.into();
        }
        Ok(ingestion.finish()?)
    }
}

/// Records name a run's files by their full paths, which must follow them into the new home.
fn with_paths_in(home: &Home, key: &str, record: &str) -> Result<String, StoreError> {
    let fields = [
        (Key::runs(), "/files"),
        (Key::all_row_records(), "/files"),
        (Key::inbox(), "/picture"),
        (Key::alerts(), "/picture"),
        (Key::deliveries(), "/alert/picture"),
    ];
    let field = fields.iter().find(|(start, _)| key.as_bytes().starts_with(start.as_bytes()));
    let Some((_, field)) = field.filter(|_| record.contains("/files/")) else { return Ok(record.into()) };
    let mut record: Value = serde_json::from_str(record)?;
    let paths = match record.pointer_mut(field) {
        Some(Value::Array(paths)) => paths.iter_mut().collect(),
        path => Vec::from_iter(path),
    };
    for path in paths {
        if let Some(moved) = path.as_str().and_then(|old| moved_to(home, Path::new(old))) {
            *path = moved.to_string_lossy().into();
        }
    }
    Ok(record.to_string())
}

/// None unless the path is in a run's folder, `files/TASK/RUN`. A file in a workspace stays where it is.
fn moved_to(home: &Home, path: &Path) -> Option<PathBuf> {
    path.ancestors().find_map(|run| {
        let task = run.parent().filter(|task| task.parent().is_some_and(|files| files.ends_with("files")))?;
        let (task_id, run_id) = (task.file_name()?.to_str()?.parse().ok()?, run.file_name()?.to_str()?.parse().ok()?);
        let folder = home.run_folder(Some(task_id), run_id);
        // An id has one spelling, which a folder of the user's is most unlikely to share.
        run.ends_with(folder.strip_prefix(home.data()).ok()?).then_some(())?;
        Some(folder.join(path.strip_prefix(run).ok()?))
    })
}
