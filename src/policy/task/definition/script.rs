//! A task's script as a file.
//!
//! A watch's script is made from its fields, and a user may edit either file. The script's file therefore ends with
//! the fields that it was made from, so that in any home the same two files give the same script.

use serde_json::{Map, Value};

use crate::{
    domain::{Fault, Options, Watch},
    policy::task::recipe,
};

const TRAILER: &str = "// errand keeps this script in step with the task's fields. Leave this line as it is: ";

pub fn to_file(source: &str, watch: &Watch) -> String {
    if recipe::parts_of(source, watch).is_none() && !watch.directs_reader() {
        return source.into();
    }
    format!("{source}\n{TRAILER}{}\n", Value::Object(shaping_fields(watch)))
}

/// Only those that show in the script, so that a new limit changes one file and not two.
fn shaping_fields(watch: &Watch) -> Map<String, Value> {
    let shape = |watch: &Watch| (recipe::ending(watch, None), watch.kind, watch.pages);
    let mut needed = watch.clone();
    for spec in Watch::SPECS {
        let mut without = needed.clone();
        if without.set(spec.name, "").is_ok() && shape(&without) == shape(watch) {
            needed = without;
        }
    }
    let fields = needed.fields().into_iter().filter(|(_, text)| !text.is_empty());
    fields.map(|(name, text)| (name.into(), text.into())).collect()
}

/// The script for a task whose fields are now `watch`.
pub fn from_file(text: &str, watch: &Watch) -> Result<String, Fault> {
    let mut made_from = Watch::default();
    let source = match text.rsplit_once(&format!("\n{TRAILER}")) {
        Some((source, rest)) => {
            let (json, after) = rest.split_once('\n').unwrap_or((rest, ""));
            let damaged =
                |_| Fault::usage("The script's last comment is damaged. Restore it, or export the task again.");
            for (name, text) in serde_json::from_str::<Map<String, Value>>(json).map_err(damaged)? {
                made_from.set(&name, text.as_str().unwrap_or_default())?;
            }
            if after.trim().is_empty() { source.into() } else { format!("{source}\n{after}") }
        }
        None => text.to_owned(),
    };
    // An editor may have changed the blank lines at its end.
    let tidy = format!("{}\n", source.trim_end());
    let is_recipe = recipe::parts_of(&tidy, &made_from).is_some();
    if !is_recipe && recipe::parts_of(&tidy, watch).is_some() {
        return Ok(tidy);
    }
    recipe::after_change(if is_recipe { &tidy } else { &source }, &made_from, watch)
}

/// Whether they differ only as editors and git make files differ.
pub fn is_same(a: &str, b: &str) -> bool {
    let normal = |text: &str| text.trim_start_matches('\u{feff}').trim_end().replace("\r\n", "\n").replace('\r', "\n");
    normal(a) == normal(b)
}
