//! Edits a script in the user's editor.

use std::{io::IsTerminal, process::Command};

use crate::domain::{Fault, encoding};

pub fn edit_script(source: &str) -> Result<String, Fault> {
    let chosen =
        ["VISUAL", "EDITOR"].into_iter().find_map(|name| std::env::var(name).ok().filter(|editor| !editor.is_empty()));
    if chosen.is_none() && !std::io::stdin().is_terminal() {
        return Err(Fault::usage("There is no terminal for an editor. Give the script with --script FILE."));
    }
    let editor = chosen.unwrap_or_else(|| "vi".into());
    let failed = |why: String| {
        Fault::usage(format!("The editor ({editor}) failed: {why}. Nothing was changed; set EDITOR to one that works."))
    };
    let file = tempfile::Builder::new()
        .prefix("errand-")
        .suffix(".js")
        .tempfile()
        .map_err(|error| failed(error.to_string()))?;
    let edit = || {
        std::fs::write(file.path(), source)?;
        // Through the shell, since EDITOR may hold arguments.
        let status =
            Command::new("sh").arg("-c").arg(format!("{editor} \"$1\"")).arg("sh").arg(file.path()).status()?;
        if status.success() { std::fs::read(file.path()) } else { Err(std::io::Error::other(status.to_string())) }
    };
    encoding::decode_unicode(&edit().map_err(|error| failed(error.to_string()))?).map_err(|why| failed(why.into()))
}
