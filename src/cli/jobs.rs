//! `errand do` and `errand jobs`.

use std::collections::BTreeSet;

use clap::Args;

use super::{
    Shell,
    flags::{GrantFlags, PageFlags},
    input, new,
    output::{self, Output},
    runs::{local, relay},
};
use crate::{
    domain::*,
    protocol::{Brief, Command, Event},
    tui::local_zone,
};

#[derive(Args)]
pub struct Do {
    /// What to do, in plain words; or /SKILL and its arguments
    goal: String,
    /// The page to start on
    #[arg(long)]
    url: Option<String>,
    /// Leave it running, and print its id; it notifies when it ends or needs you
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    grants: GrantFlags,
    #[command(flatten)]
    page: PageFlags,
}

#[derive(Args)]
pub struct Jobs {
    /// Show this one's steps, each with its whole output
    job: Option<JobId>,
    /// Stop it
    #[arg(long, requires = "job")]
    stop: bool,
    /// Tell it something, which it hears before its next step
    #[arg(long, value_name = "WORDS", requires = "job")]
    say: Option<String>,
    #[arg(long, default_value_t = 20)]
    limit: usize,
}

pub async fn run(shell: &mut Shell, flags: Do) -> Result<Output, Fault> {
    let brief = Brief {
        request: flags.goal,
        url: flags.url.as_deref().map(parse_address).transpose()?,
        grants: flags.grants.grants()?,
        options: flags.page.applied_to(PageOptions::default())?,
        zone: local_zone(),
        ..Brief::default()
    };
    if flags.detach {
        let job: Box<Job> = shell.call(Command::Do(brief)).await?;
        return Ok(Output::new(&job, job.id.to_string()));
    }
    shell.call::<()>(Command::Subscribe).await?;
    let job = shell.call(Command::Do(brief)).await?;
    let job = follow(shell, job).await?;
    let Some(proposal) = job.proposal.clone().filter(|_| job.error.is_none()) else { return Ok(ending(&job)) };
    output::tell(&job.answer);
    Ok(new::decide_on(shell, proposal).await?.with("job", &job))
}

fn ending(job: &Job) -> Output {
    let output = Output::new(job, job.answer.clone());
    match &job.error {
        Some(fault) => output.failing(if fault.kind.exit_code() == 3 { 3 } else { 1 }, fault.message.clone()),
        None => output,
    }
}

fn call_in_words(StepCall { call, state, output, .. }: &StepCall) -> String {
    let output: String = output.lines().map(|line| format!("\n    {line}")).collect();
    format!("  {} {}{output}", state.mark(), text::shorten(&call.to_string(), 400))
}

/// Shows its steps on stderr, and sees to its questions, until it is over.
async fn follow(shell: &mut Shell, mut job: Box<Job>) -> Result<Box<Job>, Fault> {
    let (id, is_agreed) = (job.id, shell.yes);
    let (client, events) = shell.link().await?;
    let (mut shown, mut seen, mut refusal) = (BTreeSet::new(), BTreeSet::new(), None);
    while !job.status.is_over() {
        let event = tokio::select! {
            event = events.recv() => event,
            _ = tokio::signal::ctrl_c() => client.call::<()>(Command::StopJob { job: id }).await.map(|()| Some(Event::Lagged))?,
        };
        let gone = || {
            FaultKind::Daemon
                .because(format!("The daemon has stopped. The job goes on when it is back: see `errand jobs {id}`."))
        };
        let questions = match event.ok_or_else(gone)? {
            Event::Remark { conversation, remark } if conversation == job.conversation => {
                match remark.said {
                    Said::Step(_, step) => {
                        if shown.insert((step.number, 0)) && !step.thought.is_empty() {
                            output::tell(&format!("· {}", step.thought));
                        }
                        let ended = (1..)
                            .zip(&step.calls)
                            .filter(|(at, call)| call.state.is_over() && shown.insert((step.number, *at)));
                        ended.for_each(|(_, call)| output::tell(&call_in_words(call)));
                    }
                    Said::Progress(text) => output::tell(&format!("· {text}")),
                    _ => {}
                }
                continue;
            }
            Event::Job(changed) if changed.id == id => {
                job = changed;
                continue;
            }
            Event::Lagged => {
                job = client.call(Command::Job { job: id }).await?;
                client.call(Command::Questions).await?
            }
            Event::Questions(open) => open,
            _ => continue,
        };
        for question in questions.into_iter().filter(|question| question.job == Some(id) && seen.insert(question.id)) {
            if is_agreed && !question.calls.is_empty() {
                // Another client may have been first.
                let _ = client.request(Command::Answer { question: question.id, text: "yes".to_owned().into() }).await;
            } else if input::has_terminal() {
                relay(client, question);
            } else {
                let way = if question.calls.is_empty() { "Give that with a flag" } else { "Add --yes to agree" };
                refusal = Some(FaultKind::Approval.because(format!(
                    "{}\nThis needs your decision, and there is no terminal to ask in. {way}, or use --detach and `errand answer`.",
                    question.in_full()
                )));
                client.call::<()>(Command::StopJob { job: id }).await?;
            }
        }
    }
    job.error = refusal.or(job.error);
    Ok(job)
}

pub async fn list(shell: &mut Shell, flags: Jobs) -> Result<Output, Fault> {
    let Some(id) = flags.job else {
        let jobs: Vec<Job> = shell.call(Command::Jobs { limit: flags.limit }).await?;
        let row = |job: &Job| {
            [job.id.to_string(), local(job.started_at), job.status.to_string(), job.steps.to_string(), job.goal.clone()]
        };
        let none = "There are no jobs yet. Begin one with `errand do`.";
        return Ok(Output::new(
            &jobs,
            output::table(["job", "started", "status", "steps", "goal"], jobs.iter().map(row), none),
        ));
    };
    if let Some(words) = flags.say {
        shell.call::<()>(Command::SteerJob { job: id, words }).await?;
    }
    if flags.stop {
        shell.call::<()>(Command::StopJob { job: id }).await?;
    }
    let (job, steps): (Box<Job>, Vec<JobStep>) =
        (shell.call(Command::Job { job: id }).await?, shell.call(Command::Steps { job: id }).await?);
    let mut lines = vec![format!("> {}", job.goal)];
    for step in steps.iter().filter(|step| !step.calls.is_empty()) {
        lines.extend(step.heard.iter().map(|words| format!("> {words}")));
        lines.push(format!("{}. {}", step.number, step.thought));
        lines.extend(step.calls.iter().map(call_in_words));
    }
    lines.push(format!("\n{}, {}\n{}", job.status, job.spend_in_words(), job.ending()));
    Ok(Output::new(&job, lines.join("\n")).with("history", &steps))
}
