//! Every tool: its name, what it takes, and what does its work.

use std::{collections::BTreeMap, sync::LazyLock};

use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    call::{Call, Done},
    edit, journal, lines, reading, writing,
};
use crate::domain::{Fault, FaultKind, Permission, ToolCall};

const PIPE: &str = "pipe";
const SYNONYMS: [&[&str]; 2] = [&["cat", "open_file", "read_file_content"], &["move_file", "rename_file"]];
const MOST_STAGES: usize = 20;

type Work = Box<dyn Fn(&mut Call, Value) -> Done + Send + Sync>;

pub struct Tool {
    pub name: &'static str,
    pub about: &'static str,
    /// The JSON Schema of its arguments.
    pub schema: fn() -> Value,
    changes_files: bool,
    pub(super) work: Work,
}

/// The arguments' type is both the schema and the check.
fn tool<A: DeserializeOwned + JsonSchema + 'static>(
    name: &'static str,
    work: fn(&mut Call, A) -> Done,
    about: &'static str,
) -> Tool {
    let work = Box::new(move |call: &mut Call, args| work(call, arguments(name, args)?));
    Tool { name, about, schema: || schemars::schema_for!(A).into(), changes_files: false, work }
}

fn arguments<A: DeserializeOwned>(name: &str, args: Value) -> Result<A, Fault> {
    let bad =
        |why: &dyn std::fmt::Display| Fault::usage(format!("{name}: {why}. `errand tool ls` shows the arguments."));
    if !args.is_object() {
        return Err(bad(&"its arguments must be a JSON object"));
    }
    serde_json::from_value(args).map_err(|error| bad(&error))
}

impl Tool {
    fn changing(self) -> Self {
        Self { changes_files: true, ..self }
    }

    /// What the user chose for any of its names holds for all of them.
    pub fn permission(&self, chosen: &BTreeMap<String, Permission>, args: &Value) -> Permission {
        let names =
            SYNONYMS.into_iter().find(|names| names.contains(&self.name)).unwrap_or(std::slice::from_ref(&self.name));
        let strictest = names.iter().filter_map(|name| chosen.get(*name)).max().copied();
        strictest.unwrap_or(if self.changes_files && args["dry_run"] != true {
            Permission::Ask
        } else {
            Permission::Always
        })
    }
}

#[rustfmt::skip]
pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| vec![
    tool("cat", reading::cat, "Give a file's content"),
    tool("open_file", reading::cat, "The same as cat"),
    tool("read_file_content", reading::cat, "The same as cat"),
    tool("list_files", reading::list, "List a folder and all that is below it"),
    tool("get_file_metadata", reading::metadata, "Give a file's kind, size, mode and time of change, as JSON"),
    tool("head_file", lines::head, "Give the first lines"),
    tool("tail_file", lines::tail, "Give the last lines"),
    tool("grep", lines::grep, "Give the lines that match a regular expression"),
    tool("wc", lines::count, "Count lines, words and bytes"),
    tool("sort", lines::sort, "Sort lines"),
    tool("uniq", lines::uniq, "Drop or count lines that repeat the one before"),
    tool("create_file", writing::create, "Make a new file").changing(),
    tool("write_file", writing::write, "Make a file, or replace its content").changing(),
    tool("edit_file", edit::edit, "Make several edits to a text file, all or none, and give the diff").changing(),
    tool("rename_file", writing::relocate, "The same as move_file").changing(),
    tool("move_file", writing::relocate, "Move a file or a folder to a path that is free").changing(),
    tool("cp", writing::copy, "Copy a file to a path that is free").changing(),
    tool("delete_file", writing::delete, "Delete a file or an empty folder").changing(),
    tool("mkdir", writing::make_folder, "Make a folder, and those above it").changing(),
    tool("undo", journal::undo, "Take back the last call that changed this workspace").changing(),
    tool(PIPE, pipe, "Give each tool the output of the one before, in place of a path or of content"),
]);

pub fn find(name: &str) -> Result<&'static Tool, Fault> {
    let none = || FaultKind::NotFound.because(format!("There is no tool {name:?}. `errand tool ls` lists them."));
    TOOLS.iter().find(|tool| tool.name == name).ok_or_else(none)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Pipe {
    /// Each is {"tool": NAME, "args": {...}}.
    #[schemars(with = "Vec<Value>")]
    commands: Vec<ToolCall>,
}

/// None unless it is a pipe.
pub fn stages_of(call: &ToolCall) -> Result<Vec<ToolCall>, Fault> {
    if call.tool != PIPE {
        return Ok(Vec::new());
    }
    let Pipe { commands } = arguments(PIPE, call.args.clone())?;
    if !(1..=MOST_STAGES).contains(&commands.len())
        || commands.iter().any(|stage| [PIPE, "undo"].contains(&&*stage.tool))
    {
        return Err(Fault::usage(format!("A pipe takes 1 to {MOST_STAGES} commands, and neither pipe nor undo.")));
    }
    Ok(commands)
}

fn pipe(call: &mut Call, Pipe { commands }: Pipe) -> Done {
    for (at, stage) in commands.iter().enumerate() {
        if at > 0 {
            call.pass_output_on()?;
        }
        match (find(&stage.tool)?.work)(call, stage.args.clone()) {
            // It may need what an earlier stage would have made.
            Err(fault) if fault.kind == FaultKind::Tool && !call.preview.is_empty() => {
                call.preview += "Then, with no preview:\n";
                call.preview.extend(commands[at..].iter().map(|stage| format!("{} {}\n", stage.tool, stage.args)));
                break;
            }
            outcome => outcome.map_err(|fault| fault.kind.because(format!("Stage {}: {}", at + 1, fault.message)))?,
        }
    }
    Ok(())
}
