//! The tools that stand on a program of the system. None is let near the workspace: it gets copies, and its output
//! comes back through the journal.

use std::{
    fs::File,
    io::{self, Read, Seek},
    os::unix::process::{CommandExt, ExitStatusExt},
    path::Path,
    process::{Command, Stdio},
};

use schemars::JsonSchema;
use serde::Deserialize;
use tempfile::TempDir;

use super::{
    call::{Call, Done, at, broken, file_of},
    worker::too_much_output,
    writing::require_free,
};
use crate::{
    domain::{Fault, FaultKind, text},
    files::find_program,
};

pub const PROGRAMS: [&str; 4] = ["awk", "sed", "shfmt", "ffmpeg"];

/// The end of what a program has complained of.
pub fn startup_error(mut complaints: File) -> String {
    let mut bytes = Vec::new();
    let _ = complaints.seek(io::SeekFrom::End(-1500)).or_else(|_| complaints.seek(io::SeekFrom::Start(0)));
    let _ = complaints.read_to_end(&mut bytes);
    text::plain(String::from_utf8_lossy(&bytes).trim())
}

/// It can use `folder`, if there is one. Returns its complaints, as an error if it failed.
fn run(
    call: &mut Call,
    name: &str,
    arguments: &[String],
    input: Stdio,
    folder: Option<&TempDir>,
) -> Result<Result<String, String>, Fault> {
    let missing =
        |_| FaultKind::Tool.because(format!("This tool needs the program {name}. Install it, and try again."));
    let (program, complaints) =
        (find_program(Path::new(name)).map_err(missing)?, tempfile::tempfile().map_err(broken)?);
    let mut command = Command::new(&call.places.program);
    command.arg0("errand").arg("__confined").arg(folder.map_or(Path::new(""), TempDir::path)).arg(program);
    command
        .args(arguments)
        .env_clear()
        .env("LC_ALL", "C.UTF-8")
        .current_dir(folder.map_or(Path::new("/"), TempDir::path));
    command.stdin(input).stdout(call.output_file()?).stderr(complaints.try_clone().map_err(broken)?);
    match command.status().map_err(broken)? {
        status if status.signal() == Some(libc::SIGXFSZ) => Err(too_much_output(name)),
        status if status.success() => Ok(Ok(startup_error(complaints))),
        status => {
            Ok(Err(Some(startup_error(complaints)).filter(|words| !words.is_empty()).unwrap_or(status.to_string())))
        }
    }
}

fn failure(name: &str, complaints: &str) -> Fault {
    let is_denied = ["Permission denied", "not permitted", "cannot open", "can't open"]
        .iter()
        .any(|words| complaints.contains(words));
    let reason =
        if is_denied { "\nIt can use its own input and output only: no file, command or network." } else { "" };
    FaultKind::Tool.because(format!("{name} failed: {complaints}{reason}"))
}

fn filter(call: &mut Call, name: &str, arguments: &[String], input: Stdio) -> Done {
    run(call, name, arguments, input, None)?.map(drop).map_err(|complaints| failure(name, &complaints))
}

fn text_input(call: &mut Call, path: Option<&str>) -> Result<Stdio, Fault> {
    Ok(file_of(call.decoded(path)?)?.into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sed {
    script: String,
    path: Option<String>,
    /// Extended regular expressions, as with -E.
    #[serde(default)]
    extended: bool,
    /// Give only what the script prints, as with -n.
    #[serde(default)]
    quiet: bool,
}

pub fn sed(call: &mut Call, Sed { script, path, extended, quiet }: Sed) -> Done {
    let flags = [extended.then_some("-E"), quiet.then_some("-n"), Some("-e"), Some(&script)];
    let input = text_input(call, path.as_deref())?;
    filter(call, "sed", &flags.into_iter().flatten().map(str::to_owned).collect::<Vec<_>>(), input)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Awk {
    program: String,
    path: Option<String>,
    /// Between fields, as with -F.
    separator: Option<String>,
}

pub fn awk(call: &mut Call, Awk { program, path, separator }: Awk) -> Done {
    let separator = separator.into_iter().flat_map(|separator| ["-F".into(), separator]);
    // A program that is all BEGIN reads nothing.
    let input = if path.is_none() && !call.has_piped() && program.trim_start().starts_with("BEGIN") {
        Stdio::null()
    } else {
        text_input(call, path.as_deref())?
    };
    filter(call, "awk", &separator.chain(["--".into(), program]).collect::<Vec<_>>(), input)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Shfmt {
    path: Option<String>,
    /// Spaces; by default, tabs.
    indent: Option<u8>,
}

pub fn shfmt(call: &mut Call, Shfmt { path, indent }: Shfmt) -> Done {
    let input = text_input(call, path.as_deref())?;
    filter(call, "shfmt", &["-i".into(), indent.unwrap_or(0).to_string()], input)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ffmpeg {
    path: String,
    /// Further inputs.
    #[serde(default)]
    more: Vec<String>,
    /// What goes between the inputs and the output, such as ["-vf", "scale=320:-1"].
    #[serde(default)]
    args: Vec<String>,
    /// The new file, whose extension gives its format.
    to: Option<String>,
}

pub fn ffmpeg(call: &mut Call, Ffmpeg { path, more, args, to }: Ffmpeg) -> Done {
    let folder = tempfile::tempdir().map_err(broken)?;
    // Its own names, since ffmpeg takes some for protocols or patterns.
    let local = |stem: &str, path: &str| {
        let extension = Path::new(path).extension().unwrap_or_default().to_string_lossy();
        format!("{stem}.{}", extension.replace(|c: char| !c.is_ascii_alphanumeric(), ""))
    };
    let mut arguments: Vec<String> = vec!["-nostdin".into(), "-hide_banner".into()];
    for (number, path) in [path].iter().chain(&more).enumerate() {
        let (mut content, name) = (call.input(Some(path))?, local(&format!("input{number}"), path));
        File::create(folder.path().join(&name))
            .and_then(|mut copy| io::copy(&mut content, &mut copy))
            .map_err(broken)?;
        arguments.extend(["-i".into(), name]);
    }
    let Some(to) = to else {
        // With no output it fails, having described its inputs.
        let (Ok(said) | Err(said)) = run(call, "ffmpeg", &arguments, Stdio::null(), Some(&folder))?;
        let description = said.strip_suffix("At least one output file must be specified");
        return call.say(description.ok_or_else(|| failure("ffmpeg", &said))?.trim_end());
    };
    require_free(call, &to)?;
    let name = local("output", &to);
    if !call.is_rehearsal {
        arguments.extend(["-loglevel".into(), "error".into()].into_iter().chain(args).chain([name.clone()]));
        run(call, "ffmpeg", &arguments, Stdio::null(), Some(&folder))?.map_err(|said| failure("ffmpeg", &said))?;
    }
    call.change(format!("Create {to:?}."), |workspace, journal| {
        let mut made = File::open(folder.path().join(name)).map_err(broken)?;
        journal.create(workspace, &to, &mut made, None).map_err(at(&to))
    })
}
