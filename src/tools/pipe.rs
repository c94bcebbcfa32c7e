//! Several tools in a row, each given the output of the one before.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    call::{Call, Done},
    gate::check_arguments,
    worker::perform,
};
use crate::domain::{Fault, FaultKind, Tool, ToolCall};

pub const NAME: &str = "pipe";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pipe {
    #[schemars(length(min = 1, max = 20))]
    commands: Vec<PipeStage>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PipeStage {
    tool: String,
    #[serde(default)]
    args: Map<String, Value>,
}

impl Pipe {
    fn stages(self) -> Vec<ToolCall> {
        self.commands.into_iter().map(|PipeStage { tool, args }| ToolCall { tool, args: args.into() }).collect()
    }
}

/// None unless it is a pipe.
pub fn stages_of(call: &ToolCall) -> Result<Vec<ToolCall>, Fault> {
    if call.tool != NAME {
        return Ok(Vec::new());
    }
    Pipe::deserialize(&call.args).map(Pipe::stages).map_err(|error| Fault::usage(format!("{NAME}: {error}.")))
}

/// Before any stage runs, so that a slip in the last does not come after a change by the first.
pub fn check_stage(tool: Tool, stage: ToolCall) -> Result<Tool, Fault> {
    if !tool.pipeable {
        return Err(Fault::usage(format!("{} cannot be part of a pipe. Call it by itself.", tool.name)));
    }
    check_arguments(&tool, stage.args).map(|_| tool)
}

pub fn needs_the_agent(tool: &str) -> Fault {
    Fault::usage(format!(
        "{tool} cannot be part of a pipe, which runs in a confined process with no page. Call it by itself; read_output \
         searches what it gives, and page_extract puts a list's rows in the job's table."
    ))
}

pub fn in_stage(number: usize, fault: Fault) -> Fault {
    fault.kind.because(format!("Stage {number}: {}", fault.message))
}

pub fn run(call: &mut Call, pipe: Pipe) -> Done {
    let stages = pipe.stages();
    for (at, stage) in stages.iter().enumerate() {
        if at > 0 {
            call.pass_output_on()?;
        }
        let unseen = match perform(call, stage.clone()) {
            // It may need what an earlier stage would have made.
            Err(fault) if fault.kind == FaultKind::Tool && !call.preview.is_empty() => &stages[at..],
            Err(fault) => return Err(in_stage(at + 1, fault)),
            Ok(()) if call.has_skipped && at + 1 < stages.len() => &stages[at + 1..],
            Ok(()) => continue,
        };
        call.preview += "Then, with no preview:\n";
        call.preview.extend(unseen.iter().map(|stage| format!("{} {}\n", stage.tool, stage.args)));
        break;
    }
    Ok(())
}
