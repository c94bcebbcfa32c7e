//! Makes the calls of a step, in order. Those that need approval ask for it together.

use super::{Agent, own_tools};
use crate::{config::Config, domain::*};

const DENIED: &str = "The user denied this call.";

impl Agent<'_> {
    fn calls(&mut self) -> &mut [StepCall] {
        self.steps.last_mut().map_or(&mut [], |step| &mut step.calls)
    }

    fn order(&self, call: &ToolCall, consent: Consent) -> ToolOrder {
        ToolOrder { call: call.clone(), workspace: self.job.grants.workspace.clone(), consent }
    }

    async fn mark(&mut self, at: usize, state: CallState, output: String) -> Result<(), Fault> {
        let call = &mut self.calls()[at];
        (call.state, call.output) = (state, output);
        self.record().await
    }

    pub(super) async fn make_calls(&mut self) -> Result<(), Fault> {
        let mut consents = vec![Consent::NotAsked; self.calls().len()];
        while let Some(at) = self.calls().iter().position(|call| !call.state.is_over()) {
            let call = self.calls()[at].call.clone();
            self.mark(at, CallState::Running, String::new()).await?;
            let outcome = match own_tools::find(&call.tool) {
                Some(tool) => self.call_own(&tool, call.args.clone()).await.map(ToolOutcome::Output),
                None => self.toolbox.call(self.order(&call, consents[at].clone()), &self.config()?).await,
            };
            match outcome {
                Ok(ToolOutcome::Output(output)) => self.mark(at, CallState::Ok, output).await?,
                Ok(ToolOutcome::Preview(preview)) => {
                    self.calls()[at].state = CallState::Queued;
                    self.seek_approval(at, preview, &mut consents).await?;
                }
                Err(fault) if fault.kind == FaultKind::Approval => {
                    self.mark(at, CallState::Denied, fault.message).await?
                }
                Err(fault) => self.mark(at, CallState::Failed, fault.message).await?,
            }
        }
        Ok(())
    }

    /// For the call at `first`, and for all after it that will need it.
    async fn seek_approval(&mut self, first: usize, preview: String, consents: &mut [Consent]) -> Result<(), Fault> {
        let (config, calls) = (self.config()?, self.calls().to_vec());
        let mut pending = vec![(first, preview.clone(), Consent::To(preview))];
        for (at, StepCall { call, state, .. }) in calls.iter().enumerate().skip(first + 1) {
            if state.is_over() || consents[at] != Consent::NotAsked || own_tools::find(&call.tool).is_some() {
                continue;
            }
            match self.toolbox.preview(self.order(call, Consent::NotAsked), &config).await {
                Ok(preview) => pending.extend(preview.map(|preview| (at, preview.clone(), Consent::To(preview)))),
                // It may need what a call before it makes. The user then agrees to its arguments as they stand.
                Err(fault) if fault.kind == FaultKind::Tool => {
                    pending.push((
                        at,
                        "No preview, as it can only follow the calls before it.".into(),
                        Consent::Blanket,
                    ));
                }
                Err(_) => {}
            }
        }
        let shown = pending
            .iter()
            .map(|(at, preview, _)| PendingCall { call: calls[*at].call.clone(), preview: preview.clone() });
        let text = if pending.len() == 1 {
            "Allow this call?".into()
        } else {
            format!("Allow these {} calls?", pending.len())
        };
        let answer = self.ask(Question { calls: shown.collect(), ..self.question(text) }).await?;
        let Ruling { allowed, is_lasting } = Ruling::parse(&answer, pending.len())?;
        let mut is_as_previewed = true;
        for ((at, _, consent), is_allowed) in pending.into_iter().zip(allowed) {
            is_as_previewed &= is_allowed;
            if !is_allowed {
                self.mark(at, CallState::Denied, DENIED.into()).await?;
                continue;
            }
            // What was to follow a denied call would now meet other files, and is previewed on them.
            consents[at] = if is_as_previewed || consent != Consent::Blanket { consent } else { Consent::NotAsked };
            if is_lasting {
                let names = self.toolbox.asking_tools(&calls[at].call, &config).await?;
                let changes: Vec<_> =
                    names.iter().map(|name| (format!("tools.{name}"), Some(Permission::Always.to_string()))).collect();
                Config::change(&self.runner().home, &changes)?;
            }
        }
        Ok(())
    }
}
