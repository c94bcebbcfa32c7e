//! Shows a proposed task, and asks the user to save, change or discard it.

use super::{
    Shell, input,
    output::{self, Output},
    tasks,
};
use crate::{
    domain::{Fault, FaultKind, Grant, Proposal, Trial, text},
    protocol::{Amendment, request},
    tui::edit_script,
};

enum Decision {
    Accept,
    Amend(Amendment),
}

pub async fn decide_on(shell: &mut Shell, mut proposal: Box<Proposal>) -> Result<Output, Fault> {
    // An edit that was refused, for the next one to start from.
    let mut unsaved = None;
    loop {
        let script = if proposal.diff.is_empty() { &proposal.source } else { &proposal.diff };
        output::tell(&format!("\n{script}\n{}\n", output::facts(&proposal.facts())));
        let decision = if shell.yes { decide_alone(&proposal) } else { decide(&proposal, unsaved.take()) };
        match decision {
            Ok(Decision::Accept) => {
                let task = shell.call(request::Accept { proposal: proposal.id }).await?;
                return Ok(tasks::saved(shell, task).await?.with("trial", &proposal.trial));
            }
            Ok(Decision::Amend(amendment)) => {
                match shell
                    .call_with_progress(request::Amend { proposal: proposal.id, amendment: amendment.clone() })
                    .await
                {
                    Ok(amended) => proposal = amended,
                    Err(fault) if shell.yes || fault.kind == FaultKind::Daemon => return Err(fault),
                    Err(fault) => {
                        input::ask(&format!("{}\nPress Enter to go back to the proposal. ", fault.located()))?;
                        unsaved = if let Amendment::Source(source) = amendment { Some(source) } else { None };
                    }
                }
            }
            Err(fault) => {
                shell.call(request::Discard { proposal: proposal.id }).await?;
                return Ok(Output::from(fault).with("proposal", &proposal));
            }
        }
    }
}

fn decide_alone(proposal: &Proposal) -> Result<Decision, Fault> {
    if !proposal.asked.is_empty() {
        let flags = text::list(proposal.asked.iter().map(Grant::flag));
        return Err(FaultKind::Approval.because(format!(
            "The model asks for {flags}, which --yes does not grant. If you agree, add that yourself."
        )));
    }
    match &proposal.trial {
        Trial::Waiting { .. } if proposal.repeats_a_deed => Ok(Decision::Accept),
        Trial::Waiting { .. } => Ok(Decision::Amend(Amendment::Try)),
        Trial::Ok { .. } | Trial::Needless => Ok(Decision::Accept),
        Trial::Failed { error } => {
            let message = format!(
                "{} The trial failed, so nothing was saved. Leave out --yes to edit the script.",
                error.message
            );
            Err(Fault { message, ..error.clone() })
        }
    }
}

fn decide(proposal: &Proposal, unsaved: Option<String>) -> Result<Decision, Fault> {
    let wanted = if let Trial::Failed { error } = &proposal.trial { error.grant.clone() } else { None };
    let mut grant = wanted.as_ref().map(|grant| format!("[g]rant {}, ", grant.flag())).unwrap_or_default();
    grant.extend((proposal.choices.len() > 1).then(|| format!("[1-{}] pick, ", proposal.choices.len())));
    grant.extend(proposal.offers_model.then_some("[m]odel, "));
    loop {
        let answer = input::ask(&format!("[y] save, [t]ry, [e]dit, {grant}[n]o, or say what to change: "))?;
        let amendment = match (answer.to_lowercase().as_str(), &wanted) {
            _ if Proposal::is_accepted_by(&answer) => return Ok(Decision::Accept),
            ("n" | "no" | "q", _) => return Err(FaultKind::Approval.because("Nothing was saved.")),
            ("m", _) if proposal.offers_model => Amendment::Revise(Proposal::USE_MODEL.into()),
            ("t" | "try", _) => Amendment::Try,
            ("g" | "grant", Some(grant)) => Amendment::Grant(grant.clone()),
            ("e" | "edit", _) => match edit_script(unsaved.as_ref().unwrap_or(&proposal.source)) {
                Ok(source) if source != proposal.source => Amendment::Source(source),
                outcome => {
                    output::tell(&outcome.map_or_else(|fault| fault.message, |_| "The script is unchanged.".into()));
                    continue;
                }
            },
            (word, _) if word.len() < 3 && word.parse::<u8>().is_err() => continue,
            _ => Amendment::Revise(answer),
        };
        return Ok(Decision::Amend(amendment));
    }
}
