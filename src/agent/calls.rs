//! Makes the calls of a step, in order. Those that need approval ask for it together.

use super::{Agent, own_tools, page_tools::is_on_page};
use crate::{config::Config, domain::*, tools::parse_arguments};

const DENIED: &str = "The user denied this call.";

fn passes_the_gate(call: &ToolCall) -> bool {
    call.tool == own_tools::SAVE_DOWNLOAD || !own_tools::is_own(&call.tool)
}

impl Agent<'_> {
    pub(super) fn calls(&mut self) -> &mut [StepCall] {
        self.steps.last_mut().map_or(&mut [], |step| &mut step.calls)
    }

    /// A download is kept by the tool that makes any file, and so with its permission and its undoing.
    async fn order(&self, call: &ToolCall, consent: Consent) -> Result<ToolOrder, Fault> {
        let (workspace, job) = (self.job.grants.workspace.clone(), self.job.parent.or(Some(self.job.id)));
        let order = ToolOrder { call: call.clone(), workspace, consent, piped: None, job };
        if call.tool != own_tools::SAVE_DOWNLOAD {
            return Ok(order);
        }
        let own_tools::SaveDownload { number, path } = parse_arguments(self.check_own(call)?)?;
        let call = ToolCall { tool: "create_file".into(), args: serde_json::json!({"path": path}) };
        Ok(ToolOrder { call, piped: Some(self.agent_page()?.download(number).await?), ..order })
    }

    async fn make_call(&mut self, at: usize, call: &ToolCall, consent: Consent) -> Result<ToolOutcome, Fault> {
        self.runner().config.refresh().await;
        let config = self.config()?;
        if own_tools::is_own(&call.tool) {
            match own_tools::permission(&call.tool, &config) {
                Permission::Never => return Err(Fault::usage(format!("The tool {} is set to never.", call.tool))),
                _ if passes_the_gate(call) => {}
                Permission::Ask if consent == Consent::NotAsked => return Ok(ToolOutcome::Preview(String::new())),
                _ => return self.call_own(at, call).await.map(|text| ToolOutcome::Output(text.into())),
            }
        }
        if self.steps.last().is_some_and(|step| !matches!(step.step_mode, StepMode::Act | StepMode::See)) {
            return Err(Fault::usage(format!("{} cannot be called in this step.", call.tool)));
        }
        self.toolbox.call(self.order(call, consent).await?, &config).await
    }

    pub(super) fn drop_queued(&mut self, why: &str, is_stale: impl Fn(&ToolCall) -> bool) {
        for call in self.calls().iter_mut().filter(|call| call.state == CallState::Queued && is_stale(&call.call)) {
            (call.state, call.output) = (CallState::Denied, why.into());
        }
    }

    /// What changes or ends anything may have counted on the call that has failed, as a delete does on a copy.
    async fn drop_after_failure(&mut self) {
        let (mut stale, usual) = (Vec::new(), Config::default());
        for StepCall { call, .. } in self.calls().to_vec() {
            let changes = self.toolbox.asking_tools(&call, &usual).await.is_ok_and(|asking| !asking.is_empty());
            if changes || [super::FINISH, own_tools::SAVE_DOWNLOAD].contains(&call.tool.as_str()) {
                stale.push(call);
            }
        }
        self.drop_queued("Not made, since one before it has failed.", |call| stale.contains(call));
    }

    async fn mark(&mut self, at: usize, state: CallState, output: String) -> Result<(), Fault> {
        let call = &mut self.calls()[at];
        (call.state, call.output) = (state, output);
        self.record().await
    }

    pub(super) async fn make_calls(&mut self) -> Result<(), Fault> {
        let mut consents = vec![Consent::NotAsked; self.calls().len()];
        while let Some(at) = self.calls().iter().position(|call| !call.state.is_over()) {
            if self.host.is_wanted() {
                break;
            }
            let (call, number) = (self.calls()[at].call.clone(), self.job.progress.steps);
            // Nodes that have begun hear the user themselves.
            if self.host.is_addressed() && self.job.progress.nodes.iter().all(|node| node.step != number) {
                self.drop_queued("Not made: the user has said something since.", |_| true);
                return self.record().await;
            }
            self.mark(at, CallState::Running, String::new()).await?;
            let outcome = Box::pin(self.make_call(at, &call, consents[at].clone())).await;
            if outcome.is_err() && is_on_page(&call) {
                self.drop_queued("Not made, since the one before it was not.", is_on_page);
            }
            match outcome {
                Ok(ToolOutcome::Output(ToolOutput { text, pictures })) => {
                    self.pictures.extend(pictures.into_iter().map(|picture| (call.tool.clone(), picture)));
                    self.mark(at, CallState::Ok, text).await?
                }
                Ok(ToolOutcome::Preview(preview)) => {
                    self.calls()[at].state = CallState::Queued;
                    self.seek_approval(at, preview, &mut consents).await?;
                }
                Err(fault) if fault.kind == FaultKind::Approval => {
                    self.mark(at, CallState::Denied, fault.message).await?
                }
                Err(fault) => {
                    self.drop_after_failure().await;
                    self.mark(at, CallState::Failed, fault.message).await?
                }
            }
        }
        Ok(())
    }

    /// For the call at `first`, and for all after it that will need it.
    async fn seek_approval(&mut self, first: usize, preview: String, consents: &mut [Consent]) -> Result<(), Fault> {
        let (config, calls) = (self.config()?, self.calls().to_vec());
        let mut pending = vec![(first, preview.clone(), Consent::To(preview))];
        for (at, StepCall { call, state, .. }) in calls.iter().enumerate().skip(first + 1) {
            if state.is_over() || consents[at] != Consent::NotAsked || !passes_the_gate(call) {
                continue;
            }
            let Ok(order) = self.order(call, Consent::NotAsked).await else { continue };
            match self.toolbox.preview(order, &config).await {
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
        let text = Question::about_calls(pending.len());
        let answer =
            self.ask(Question { calls: shown.collect(), yes_answers: true, ..self.question(text, &[]) }).await?;
        let ApprovalAnswer { allowed, is_lasting } = ApprovalAnswer::parse(&answer, pending.len())?;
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
                let call = self.order(&calls[at].call, Consent::NotAsked).await?.call;
                let names = if passes_the_gate(&call) {
                    self.toolbox.asking_tools(&call, &config).await?
                } else {
                    vec![call.tool]
                };
                let changes: Vec<_> =
                    names.iter().map(|name| (format!("tools.{name}"), Some(Permission::Always.to_string()))).collect();
                self.runner().config.change(changes).await?;
            }
        }
        Ok(())
    }
}
