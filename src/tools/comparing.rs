//! `diff` and `patch`.

use schemars::JsonSchema;
use serde::Deserialize;
use similar::TextDiff;

use super::{
    call::{Call, Done, not},
    edit::{read_text, rewrite},
};
use crate::domain::{Fault, FaultKind};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Diff {
    /// The old text.
    path: Option<String>,
    /// The path of the new text. Left out, that is what is piped in.
    to: Option<String>,
    /// Lines around each change; 3 by default.
    context: Option<usize>,
}

pub fn diff(call: &mut Call, Diff { path, to, context }: Diff) -> Done {
    let (old, new) = (call.text(path.as_deref())?, call.text(to.as_deref())?);
    let [old_name, new_name] = [&path, &to].map(|path| path.as_deref().unwrap_or("-"));
    let changes = TextDiff::from_lines(&old, &new);
    let radius = context.unwrap_or(3).min(old.len() + new.len());
    call.copy_to_output(changes.unified_diff().context_radius(radius).header(old_name, new_name).to_string().as_bytes())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    path: String,
    /// Left out, it is what is piped in.
    patch: Option<String>,
    #[serde(default)]
    reverse: bool,
}

pub fn patch(call: &mut Call, Patch { path, patch, reverse }: Patch) -> Done {
    let (old, text_format) = read_text(call, &path)?;
    let mut written = patch.map_or_else(|| call.text(None), Ok)?;
    written.extend((!written.ends_with('\n')).then_some('\n'));
    let apply = |old: &str, written: &str| {
        let patch = diffy::Patch::from_str(written).map_err(not("a unified diff of one file"))?;
        if patch.hunks().is_empty() {
            return Err(Fault::usage("The patch has no hunk. Give a unified diff, with its @@ lines."));
        }
        diffy::apply(old, &if reverse { patch.reverse() } else { patch }).map_err(|error| {
            FaultKind::Tool.because(format!("Nothing was changed: {error}. Make the patch from {path:?} as it is now."))
        })
    };
    // A patch is seldom written with its file's line ends.
    let new = apply(&old, &written).or_else(|_| {
        apply(&text_format.with_line_feeds(&old), &written.replace("\r\n", "\n").replace('\u{feff}', ""))
    })?;
    rewrite(call, &path, &old, &new, text_format)
}
