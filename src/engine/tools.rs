//! The one way to a tool, which leads through the gate.

use super::Engine;
use crate::{
    domain::{Consent, Fault, Permission, ToolOrder, ToolOutcome},
    protocol::ToolView,
    tools::{Job, TOOLS, gate},
};

impl Engine {
    pub(super) fn tools(&self) -> Result<Vec<ToolView>, Fault> {
        let config = self.config()?;
        let views = TOOLS.iter().map(|tool| ToolView {
            name: tool.name.into(),
            about: tool.about.into(),
            permission: tool.permission(&config.tools, &Default::default()),
            schema: (tool.schema)(),
        });
        Ok(views.collect())
    }

    pub(super) async fn call_tool(
        &self,
        ToolOrder { call, workspace, consent }: ToolOrder,
    ) -> Result<ToolOutcome, Fault> {
        let (config, home) = (self.config()?, &self.runner.home);
        let is_rehearsal = gate(&call, &config.tools)? == Permission::Ask && consent != Consent::Blanket;
        let job = Job {
            call,
            workspace,
            own_folders: home.folders(),
            journals: home.journals(),
            is_rehearsal,
            limits: config.limits,
        };
        std::fs::create_dir_all(home.scratch()).map_err(|error| home.unusable(&error))?;
        if is_rehearsal {
            // Also after a yes, since the files may have changed while the user was deciding.
            let preview = job.run(&self.program, &home.scratch()).await?;
            if !matches!(&consent, Consent::To(seen) if *seen == preview) {
                return Ok(ToolOutcome::Preview(preview));
            }
        }
        Job { is_rehearsal: false, ..job }.run(&self.program, &home.scratch()).await.map(ToolOutcome::Output)
    }
}
