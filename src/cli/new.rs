//! `errand new`: shows the proposal, and takes the user's word on it.

use serde_json::json;
use url::Url;

use super::{
    Shell,
    args::New,
    input,
    output::{self, Output},
    tasks,
};
use crate::{
    domain::{
        Fault, FaultKind, Grant, Grants, JobSettings, PageOptions, Proposal, Schedule, TaskOptions, Trial,
        parse_address, text,
    },
    files,
    protocol::{Amendment, BatchRow, Brief, Command, TaskDetail},
    tui::{edit_script, local_zone},
};

enum Decision {
    Accept,
    Amend(Amendment),
}

pub async fn run(shell: &mut Shell, new: New) -> Result<Output, Fault> {
    let brief = Brief {
        request: new.request,
        url: new.url.as_deref().map(parse_address).transpose()?,
        name: new.name,
        grants: new.grants.grants()?,
        options: new.page.applied_to(PageOptions::default())?,
        schedule: new.schedule.schedule(&Schedule::Manual)?,
        zone: new.schedule.zone()?,
        task_options: new.schedule.zoned(new.task_options.applied_to(TaskOptions::default())?)?,
        inputs: new.inputs.inputs()?,
        rows: new.inputs.rows()?.unwrap_or_default(),
        pick: new.pick,
        use_model: new.use_model,
        ..Brief::default()
    };
    match new.urls {
        Some(file) => propose_many(shell, brief, files::read_addresses(&file)?).await,
        None => propose(shell, brief).await,
    }
}

pub async fn revise(shell: &mut Shell, task: String, request: String, grants: Grants) -> Result<Output, Fault> {
    propose(shell, Brief { request, grants, revises: Some(task), zone: local_zone(), ..Brief::default() }).await
}

/// Pages that cannot be watched are named and left out, and the exit code says so.
async fn propose_many(shell: &mut Shell, brief: Brief, urls: Vec<Url>) -> Result<Output, Fault> {
    let rows: Vec<BatchRow> = shell.call_with_progress(Command::ProposeMany { brief, urls }).await?;
    let ready: Vec<&Proposal> = rows.iter().filter_map(BatchRow::ready).collect();
    output::tell(&format!(
        "\n{}",
        output::table(["name", "page", "state", "trial"], rows.iter().map(BatchRow::cells), "")
    ));
    let mut tasks: Vec<Box<TaskDetail>> = Vec::new();
    if !ready.is_empty() {
        output::tell(&format!("\n{}\n", output::facts(&BatchRow::facts(&rows))));
        if let Err(fault) = shell.confirm(&format!("Save these {} tasks?", ready.len())) {
            return Ok(Output::from(fault).with("rows", &rows));
        }
        for proposal in ready {
            tasks.push(shell.call(Command::Accept { proposal: proposal.id }).await?);
        }
    }
    let left_out: Vec<_> = rows
        .iter()
        .filter(|row| row.ready().is_none())
        .map(|row| json!({"url": row.url, "reason": row.cells()[3]}))
        .collect();
    let saved = Output::new(
        &json!({"tasks": tasks, "left_out": left_out}),
        format!("Saved {} of {} tasks.", tasks.len(), rows.len()),
    );
    Ok(if left_out.is_empty() {
        saved
    } else {
        saved.failing(1, "for a page that was left out, `errand new --url` says more.".into())
    })
}

async fn propose(shell: &mut Shell, brief: Brief) -> Result<Output, Fault> {
    match shell.call_with_progress(Command::Propose(brief.clone())).await {
        Err(fault) if fault.kind == FaultKind::Unexplored && brief.revises.is_none() => {
            output::tell("· One look is not enough, so the agent does the job once first.");
            let job = JobSettings { then_task: true, ..JobSettings::default() };
            super::jobs::follow_job(shell, Command::Do(Brief { job, ..brief.clone() }), brief).await
        }
        proposal => decide_on(shell, proposal?).await,
    }
}

pub async fn decide_on(shell: &mut Shell, mut proposal: Box<Proposal>) -> Result<Output, Fault> {
    // An edit that was refused, for the next one to start from.
    let mut unsaved = None;
    loop {
        output::tell(&format!("\n{}\n{}\n", proposal.source, output::facts(&proposal.facts())));
        let decision = if shell.yes { decide_alone(&proposal) } else { decide(&proposal, unsaved.take()) };
        match decision {
            Ok(Decision::Accept) => {
                let task = shell.call(Command::Accept { proposal: proposal.id }).await?;
                return Ok(tasks::saved(shell, task).await?.with("trial", &proposal.trial));
            }
            Ok(Decision::Amend(amendment)) => {
                match shell
                    .call_with_progress(Command::Amend { proposal: proposal.id, amendment: amendment.clone() })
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
                shell.call::<()>(Command::Discard { proposal: proposal.id }).await?;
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
