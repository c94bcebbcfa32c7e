//! Says what remains of a job whose changes to files have been taken back.

use crate::{domain::*, engine::Engine};

impl Engine {
    pub(in crate::engine) async fn call_tool(&self, order: ToolOrder) -> Result<ToolOutcome, Fault> {
        let undone =
            order.call.args["job"].as_str().filter(|_| order.call.tool == "undo").map(str::parse).transpose()?;
        let remains = undone.map(|job| self.what_remains_of(job)).transpose()?.unwrap_or_default();
        match self.toolbox.call(order, &*self.runner.config.valid()?).await {
            Ok(ToolOutcome::Output(output)) => Ok(ToolOutcome::Output((output.text + &remains).into())),
            Err(fault) if undone.is_some() => Err(fault.kind.because(format!("{}\n{remains}", fault.message))),
            outcome => outcome,
        }
    }

    fn what_remains_of(&self, id: JobId) -> Result<String, Fault> {
        let job = self.store().job(id)?;
        if !job.progress.status.is_over() {
            return Err(Fault::usage("That job is still under way. Stop it first."));
        }
        let mut deeds = Vec::new();
        for part in job.progress.nodes.iter().filter_map(|node| node.job).chain([id]) {
            for call in self.store().steps(part)?.iter().flat_map(|step| &step.calls) {
                let is_elsewhere = call.call.tool.contains(McpServer::JOINT) || call.call.tool == "notion_write";
                let was_made = matches!(call.state, CallState::Ok | CallState::Failed);
                if was_made && (is_elsewhere || call.trail.as_ref().is_some_and(|trail| trail.was_agreed)) {
                    deeds.push(format!("- {}\n", text::shorten(&call.in_words(), 200)));
                }
            }
        }
        deeds.extend(job.settings.out.iter().map(|file| format!("- its table, {}\n", file.display())));
        Ok(match deeds.is_empty() {
            true => "Nothing else of the job remains: it bought, sent and deleted nothing on a site.\n".into(),
            false => format!("These remain, and errand cannot undo them:\n{}", deeds.concat()),
        })
    }
}
