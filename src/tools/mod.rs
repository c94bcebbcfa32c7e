//! The tools that work on a workspace's files: one registry, and one gate before it.

mod call;
mod edit;
mod journal;
mod lines;
mod reading;
mod registry;
mod worker;
mod writing;

use std::collections::BTreeMap;

pub use registry::{TOOLS, find};
pub use worker::{Job, serve};

use crate::domain::{Fault, FaultKind, Permission, ToolCall};

/// The strictest permission among the tools that a call uses.
pub fn gate(call: &ToolCall, chosen: &BTreeMap<String, Permission>) -> Result<Permission, Fault> {
    let stages = registry::stages_of(call)?;
    let mut strictest = Permission::Always;
    for ToolCall { tool: name, args } in stages.iter().chain([call]) {
        strictest = strictest.max(registry::find(name)?.permission(chosen, args));
        if strictest == Permission::Never {
            return Err(FaultKind::Refused.because(format!(
                "The tool {name} is set to never. To allow it, run `errand config tools.{name} ask`."
            )));
        }
    }
    Ok(strictest)
}
