//! `errand do` and `errand jobs`.

use std::{collections::BTreeSet, path::PathBuf};

use clap::Args;

use super::{
    Shell,
    flags::GrantFlags,
    input,
    option_flags::PageFlags,
    output::{self, Output},
    proposal::decide_on,
    runs::{local, relay},
};
use crate::{
    domain::*,
    files,
    protocol::{Brief, Event, Request, request},
    tui::{Opening, local_zone},
};

#[derive(Args)]
pub struct Do {
    /// What to do, in plain words; or /SKILL and its arguments
    goal: String,
    /// The page to start on
    #[arg(long)]
    url: Option<String>,
    /// single; auto, which asks before it shares the job among agents; or swarm [default: auto]
    #[arg(long)]
    mode: Option<Mode>,
    /// Gather a table; each row gets its source too
    #[arg(long, value_name = "A,B")]
    columns: Option<String>,
    /// Write the table to a .csv, .json or .jsonl file
    #[arg(long, value_name = "FILE", requires = "columns")]
    out: Option<PathBuf>,
    /// Open any public site without asking
    #[arg(long)]
    all_sites: bool,
    /// When it is done, make a task of it
    #[arg(long)]
    save: bool,
    /// Leave it running, and print its id; it notifies when it ends or needs you
    #[arg(long, conflicts_with = "save")]
    detach: bool,
    #[command(flatten)]
    grants: GrantFlags,
    #[command(flatten)]
    page: PageFlags,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("verb").requires("job"))]
pub struct Jobs {
    /// Show this one's steps, each with its whole output
    job: Option<JobId>,
    /// Follow it until it is over
    #[arg(long, short, group = "verb")]
    follow: bool,
    /// Stop it
    #[arg(long, group = "verb")]
    stop: bool,
    /// Hold it before its next call
    #[arg(long, group = "verb")]
    pause: bool,
    /// Let it go on
    #[arg(long, group = "verb")]
    resume: bool,
    /// Have its page until you hand it back
    #[arg(long, group = "verb")]
    take_over: bool,
    /// Tell it something, which it hears before its next step
    #[arg(long, value_name = "WORDS", group = "verb")]
    say: Option<String>,
    /// Run it again from this step
    #[arg(long, value_name = "STEP", group = "verb")]
    from: Option<u32>,
    /// Run a node that has failed again, and what waits for it
    #[arg(long, value_name = "NODE", group = "verb")]
    retry: Option<String>,
    /// Take back all that it did to files, and say what remains
    #[arg(long, group = "verb")]
    undo: bool,
    /// Make a task of it; words such as "every Monday" add to its goal
    #[arg(long, value_name = "WORDS", group = "verb", num_args = 0..=1, default_missing_value = "")]
    save: Option<String>,
    /// How many to list
    #[arg(long, default_value_t = 20)]
    limit: usize,
}

pub async fn run(shell: &mut Shell, flags: Do) -> Result<Output, Fault> {
    let mut job =
        JobSettings { mode: flags.mode, all_sites: flags.all_sites, then_task: flags.save, ..JobSettings::default() };
    flags.columns.iter().try_for_each(|list| job.set_columns(list))?;
    job.set_out(flags.out.as_deref().map(files::place_for_output).transpose()?)?;
    if let Some(file) = job.out.as_ref().filter(|file| file.exists()) {
        shell.confirm(&format!("Replace {}?", file.display()))?;
    }
    let brief = Brief {
        request: flags.goal,
        url: flags.url.as_deref().map(parse_address).transpose()?,
        grants: flags.grants.grants()?,
        options: flags.page.options()?,
        zone: local_zone(),
        job,
        ..Brief::default()
    };
    if flags.detach {
        let job = shell.call(request::Do(brief)).await?;
        return Ok(Output::new(&job, job.id.to_string()));
    }
    follow_job(shell, request::Do(brief.clone()), brief).await
}

/// `command` gives a job. `brief` is for the task that may be made of it.
pub async fn follow_job(
    shell: &mut Shell,
    command: impl Request<Reply = Box<Job>>,
    brief: Brief,
) -> Result<Output, Fault> {
    shell.call(request::Subscribe { attended: true }).await?;
    let job = shell.call(command).await?;
    let job = follow(shell, job).await?;
    let progress = &job.progress;
    let proposal = match &progress.proposal {
        _ if progress.error.is_some() => return Ok(ending(&job)),
        Some(proposal) => proposal.clone(),
        None if job.settings.then_task => {
            let brief = Brief { from_job: Some(job.id), request: String::new(), ..brief };
            shell.call_with_progress(request::Propose(brief)).await.inspect_err(|_| output::tell(&progress.report()))?
        }
        None => return Ok(ending(&job)),
    };
    output::tell(&progress.report());
    Ok(decide_on(shell, proposal).await?.with("job", &job))
}

fn ending(job: &Job) -> Output {
    let Progress { rows, error, .. } = &job.progress;
    let table = ((job.settings.out.is_none() || error.is_some()) && !rows.is_empty())
        .then(|| crate::policy::job::rows::spell(rows, &job.settings.columns, "".as_ref()));
    let output = Output::new(job, format!("{}\n\n{}", job.progress.report(), table.unwrap_or_default()).trim().into());
    match error {
        Some(fault) => output.failing(if fault.kind.exit_code() == 3 { 3 } else { 1 }, fault.message.clone()),
        None => output,
    }
}

fn call_in_words(call @ StepCall { state, output, .. }: &StepCall) -> String {
    let output: String = output.lines().map(|line| format!("\n    {line}")).collect();
    format!("  {} {}{output}", state.mark(), text::shorten(&call.in_words(), 400))
}

/// Shows its steps on stderr, and asks its questions, until it is over.
async fn follow(shell: &mut Shell, mut job: Box<Job>) -> Result<Box<Job>, Fault> {
    let (id, conversation, is_agreed) = (job.id, job.conversation, shell.yes);
    let (client, events) = shell.link().await?;
    let (mut shown, mut seen, mut refusal) = (BTreeSet::new(), BTreeSet::new(), None);
    if job.settings.all_sites {
        output::tell("All public sites are allowed.");
    }
    // It may have a question already.
    let mut next = Some(Event::Lagged);
    while !job.progress.status.is_over() {
        let event = match next.take() {
            None => tokio::select! {
                event = events.recv() => event,
                _ = tokio::signal::ctrl_c() => client.call(request::StopJob { job: id }).await.map(|()| Some(Event::Lagged))?,
            },
            event => event,
        };
        let gone = || {
            FaultKind::Daemon
                .because(format!("The daemon has stopped. The job goes on when it is back: `errand jobs {id} -f`."))
        };
        let mut questions = Vec::new();
        match event.ok_or_else(gone)? {
            Event::Remark { conversation: of, remark: Remark { said: RemarkBody::Step(_, step), .. } }
                if of == conversation =>
            {
                if shown.insert((id, step.number, 0)) && !step.thought.is_empty() {
                    output::tell(&format!("· {}", step.thought));
                }
                let ended = (1..)
                    .zip(&step.calls)
                    .filter(|(at, call)| call.state.is_over() && shown.insert((id, step.number, *at)));
                ended.for_each(|(_, call)| output::tell(&call_in_words(call)));
            }
            Event::Remark { conversation: of, remark: Remark { said: RemarkBody::Progress(text), .. } }
                if of == conversation =>
            {
                output::tell(&format!("· {text}"));
            }
            Event::Job(changed) if changed.id == id => job = changed,
            Event::Job(node)
                if node.parent == Some(id)
                    && shown.insert((node.id, node.progress.steps, node.progress.status.is_over().into())) =>
            {
                output::tell(&format!("  {}: {}", node.title, node.progress.in_words()));
            }
            Event::Lagged => {
                (job, questions) =
                    (client.call(request::Job { job: id }).await?, client.call(request::Questions).await?)
            }
            Event::Questions(open) => questions = open,
            _ => {}
        }
        for question in questions
            .into_iter()
            .filter(|question| question.conversation == Some(conversation) && seen.insert(question.id))
        {
            if is_agreed && question.yes_answers {
                // Another client may have been first.
                let _ = client.call(request::Answer { question: question.id, text: "yes".to_owned().into() }).await;
            } else if input::has_terminal() {
                relay(client, question);
            } else {
                let way = if question.yes_answers {
                    "Add --yes to agree, or use"
                } else {
                    "--yes does not answer it. A site can be granted with --allow; for all else, use"
                };
                refusal.get_or_insert(FaultKind::Approval.because(format!(
                    "{}\nThis needs your decision, and there is no terminal to ask in. {way} --detach and `errand answer`.",
                    question.in_full()
                )));
                client.call(request::StopJob { job: id }).await?;
            }
        }
    }
    job.progress.error = refusal.or(job.progress.error);
    Ok(job)
}

pub async fn manage(shell: &mut Shell, flags: Jobs) -> Result<Output, Fault> {
    let Some(job) = flags.job else { return list(shell, flags.limit).await };
    match flags {
        Jobs { follow: true, .. } => return follow_job(shell, request::Job { job }, Brief::default()).await,
        Jobs { from: Some(step), .. } => {
            return follow_job(shell, request::RerunJob { job, step }, Brief::default()).await;
        }
        Jobs { retry: Some(node), .. } => {
            return follow_job(shell, request::RetryNode { job, node }, Brief::default()).await;
        }
        Jobs { save: Some(request), .. } => {
            let proposal = shell
                .call_with_progress(request::Propose(Brief { request, from_job: Some(job), ..Brief::default() }))
                .await?;
            return decide_on(shell, proposal).await;
        }
        Jobs { undo: true, .. } => {
            let folder = shell.call(request::Job { job }).await?.grants.workspace;
            let folder = folder.ok_or_else(|| Fault::usage("That job had no workspace, so it changed no files."))?;
            let said = super::tools::call(shell, "undo", &serde_json::json!({"job": job}).to_string(), &folder).await?;
            return Ok(Output::done(said.clone()).with("output", &said));
        }
        Jobs { take_over: true, .. } => return take_over(shell, job).await,
        Jobs { stop: true, .. } => shell.call(request::StopJob { job }).await?,
        Jobs { pause: true, .. } => shell.call(request::ControlJob { job, control: JobControl::Pause }).await?,
        Jobs { resume: true, .. } => shell.call(request::ControlJob { job, control: JobControl::GoOn }).await?,
        Jobs { say: Some(words), .. } => shell.call(request::SteerJob { job, words }).await?,
        _ => return show(shell, job).await,
    }
    Ok(Output::done("Done.".into()))
}

async fn take_over(shell: &mut Shell, job: JobId) -> Result<Output, Fault> {
    crate::tui::require_terminal()?;
    shell.call(request::Subscribe { attended: true }).await?;
    shell.call(request::ControlJob { job, control: JobControl::TakeOver }).await?;
    output::tell("The agent hands its page over when its present call has ended.");
    loop {
        match shell.link().await?.1.recv().await {
            Some(Event::Questions(open)) => {
                if let Some(question) =
                    open.into_iter().find(|question| question.job == Some(job) && question.page.is_some())
                {
                    return super::pages::open_ui(shell, Opening::TakeOver(question)).await;
                }
            }
            Some(Event::Job(changed)) if changed.id == job && changed.progress.status.is_over() => {
                return Ok(ending(&changed));
            }
            Some(_) => {}
            None => return Err(FaultKind::Daemon.because("The daemon has stopped. Try again.")),
        }
    }
}

async fn list(shell: &mut Shell, limit: usize) -> Result<Output, Fault> {
    let mut jobs = shell.call(request::Jobs { limit }).await?;
    jobs.retain(|job| job.parent.is_none());
    let row = |job: &Job| {
        [
            job.id.to_string(),
            local(job.started_at),
            job.progress.status.to_string(),
            job.progress.steps.to_string(),
            job.goal.clone(),
        ]
    };
    let none = "There are no jobs yet. Begin one with `errand do`.";
    Ok(Output::new(&jobs, output::table(["job", "started", "status", "steps", "goal"], jobs.iter().map(row), none)))
}

async fn show(shell: &mut Shell, id: JobId) -> Result<Output, Fault> {
    let (job, steps): (Box<Job>, Vec<JobStep>) =
        (shell.call(request::Job { job: id }).await?, shell.call(request::Steps { job: id }).await?);
    let mut lines = vec![format!("> {}", job.goal)];
    for step in &steps {
        lines.extend(step.heard.iter().map(|words| format!("> {words}")));
        if step.calls.is_empty() {
            continue;
        }
        lines.push(format!("{}. {}", step.number, step.summary()));
        lines.extend(step.page.iter().map(|url| format!("  on {url}")));
        lines.extend(step.calls.iter().map(call_in_words));
    }
    let node = |node: &Node| {
        [
            node.id.clone(),
            node.title.clone(),
            text::list(&node.depends_on),
            node.state.to_string(),
            text::list(node.job),
        ]
    };
    lines.push(format!(
        "\n{}",
        output::table(["node", "title", "after", "state", "job"], job.progress.nodes.iter().map(node), "")
    ));
    lines.push(format!("{}\n{}", job.progress.in_words(), job.progress.ending()));
    let open = shell
        .call(request::Questions)
        .await?
        .into_iter()
        .filter(|question| question.conversation == Some(job.conversation));
    lines.extend(open.map(|question| format!("{}\nAnswer with `errand answer {}`.", question.in_full(), question.id)));
    Ok(Output::new(&job, lines.join("\n")).with("history", &steps))
}
