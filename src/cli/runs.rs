//! The commands that start runs, and show what came of them.

use jiff::{Timestamp, tz::TimeZone};

use super::{
    Shell, input,
    output::{self, Output},
};
use crate::{
    config::Home,
    daemon::{self, Client, Events},
    domain::*,
    files,
    protocol::{Event, Request, TaskView, request},
    tui::{self, Opening},
};

pub async fn start(shell: &mut Shell, command: impl Request<Reply = Box<Run>>) -> Result<Output, Fault> {
    let run = run_to_end(shell, command).await?;
    Ok(outcome(shell, &run))
}

pub async fn run_to_end(shell: &mut Shell, command: impl Request<Reply = Box<Run>>) -> Result<Box<Run>, Fault> {
    let debugger = (input::has_terminal() && tui::require_terminal().is_ok()).then(|| shell.home.clone());
    let (client, events) = shell.link().await?;
    client.call(request::Subscribe { attended: debugger.is_some() }).await?;
    let id = client.call(command).await?.id;
    let canceller = client.clone();
    let cancelling = tokio::spawn(async move {
        while tokio::signal::ctrl_c().await.is_ok() && canceller.call(request::Cancel { run: id }).await.is_ok() {}
    });
    let run = follow(client, events, id, 0, debugger, &mut |lines| output::tell(&joined(lines))).await;
    cancelling.abort();
    run
}

pub fn outcome(shell: &Shell, run: &Run) -> Output {
    let text = match &run.result {
        _ if run.status != RunStatus::Ok => String::new(),
        serde_json::Value::String(text) => text.clone(),
        other => format!("{other:#}"),
    };
    if !shell.json {
        run.notifications
            .iter()
            .filter(|each| each.kind != NotificationKind::Failure || run.error.is_none())
            .for_each(|each| output::tell(&format!("notification: {}", each.body)));
    }
    let Some(fault) = &run.error else { return Output::new(&run, text) };
    let mut complaint = format!("{}: {}", run.status, fault.located());
    if let Some((grant, task)) = fault.grant.as_ref().zip(run.task.as_ref()) {
        complaint += &format!("\n  errand set {task} {}", grant.flag());
    }
    run.files.iter().for_each(|file| complaint += &format!("\n  kept {}", file.display()));
    let code = if matches!(run.status, RunStatus::Refused | RunStatus::Blocked) { 3 } else { 1 };
    Output::new(&run, text).failing(code, complaint)
}

fn joined(lines: &[LogLine]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// Passes on a run's log from line `next` until the run is over. Lines that were missed are fetched.
/// With `debugger`, a pause opens the UI on that home.
async fn follow(
    client: &Client,
    events: &mut Events,
    id: RunId,
    mut next: u32,
    mut debugger: Option<Home>,
    show: &mut dyn FnMut(&[LogLine]),
) -> Result<Box<Run>, Fault> {
    let mut has_left = false;
    let mut ended = std::pin::pin!(client.call(request::Wait { run: id }));
    loop {
        let (event, run) = tokio::select! {
            biased;
            Some(event) = events.recv() => (Some(event), None),
            run = &mut ended => (None, Some(run?)),
        };
        let mut lines = match event {
            Some(Event::Log { run, lines }) if run == id && lines.first().is_some_and(|line| line.index <= next) => {
                lines
            }
            Some(Event::Log { run, .. }) if run != id => continue,
            Some(Event::Log { .. } | Event::Lagged) | None => client.call(request::Log { run: id, from: next }).await?,
            Some(Event::Run(run)) if run.id == id && run.waiting_for.is_some() => {
                output::tell(&run.summary());
                continue;
            }
            Some(Event::Questions(open)) => {
                for question in open.into_iter().filter(|question| question.run == Some(id)) {
                    match debugger.take_if(|_| question.is_pause) {
                        Some(home) => {
                            tui::run(&home, daemon::environment(), Opening::TakeOver(question.clone())).await?;
                            resume(client, &question).await;
                            // Whoever has left the UI is done with debugging.
                            has_left = true;
                        }
                        None if question.is_pause && has_left => resume(client, &question).await,
                        None => relay(client, question),
                    }
                }
                continue;
            }
            Some(_) => continue,
        };
        lines.retain(|line| line.index >= next);
        if let Some(last) = lines.last() {
            next = last.index + 1;
            show(&lines);
        }
        if let Some(run) = run {
            return Ok(run);
        }
    }
}

/// The pause may be over already.
async fn resume(client: &Client, pause: &Question) {
    let _ = client.call(request::Answer { question: pause.id, text: "continue".to_owned().into() }).await;
}

pub fn how_to_answer(question: &Question) -> String {
    format!("{} asks: {}\nAnswer with `errand answer {}`.", question.asker(), question.in_full(), question.id)
}

/// Takes the answer here if there is a terminal; any other client may be first.
pub fn relay(client: &Client, question: Question) {
    output::tell(&how_to_answer(&question));
    if input::has_terminal() && question.page.is_none() {
        let client = client.clone();
        input::ask_aside("Or here: ", move |line| {
            let client = client.clone();
            async move {
                let refusal = client.call(request::Answer { question: question.id, text: line.into() }).await.err();
                refusal
                    .filter(|fault| fault.kind == FaultKind::Usage)
                    .inspect(|fault| output::tell(&fault.message))
                    .is_none()
            }
        });
    }
}

pub async fn cancel(shell: &mut Shell, of: String) -> Result<Output, Fault> {
    let latest = shell.call(request::FindRun { of: Some(of) }).await?;
    let run = shell.call(request::Cancel { run: latest.id }).await?;
    let text = if latest.status.is_over() {
        format!("Run {} had already ended.", run.id)
    } else {
        format!("Run {}: {}.", run.id, run.status)
    };
    Ok(Output::new(&run, text))
}

pub fn local(time: Timestamp) -> String {
    TimeZone::system().to_datetime(time).strftime("%F %T").to_string()
}

pub async fn list(shell: &mut Shell, task: Option<String>, limit: usize) -> Result<Output, Fault> {
    let runs = shell.call(request::Runs { task, limit }).await?;
    let row = |run: &Run| {
        [
            run.id.to_string(),
            text::list(&run.task),
            local(run.started_at),
            run.state(),
            format!("{} ms", run.duration_ms),
            text::shorten(&run.summary(), 50),
            run.reason.clone(),
        ]
    };
    Ok(Output::new(
        &runs,
        output::table(
            ["run", "task", "started", "status", "took", "result", "why told or not"],
            runs.iter().map(row),
            "No runs yet.",
        ),
    ))
}

pub async fn logs(shell: &mut Shell, of: Option<String>, following: bool) -> Result<Output, Fault> {
    let json = shell.json;
    let (client, events) = shell.link().await?;
    let mut goes_on = false;
    if following {
        client.call(request::Subscribe { attended: false }).await?;
        let is_meant = |view: &TaskView| of.as_ref().is_none_or(|name| view.task.name.as_str() == name);
        goes_on = !json
            && client
                .call(request::Tasks)
                .await?
                .iter()
                .any(|view| is_meant(view) && view.task.plan.next_run.is_some());
    }
    let (mut all, mut shown) = (Vec::new(), None);
    let mut show = |lines: &[LogLine]| {
        if json {
            all.extend_from_slice(lines);
        } else if !output::say(&joined(lines)) {
            std::process::exit(0);
        }
    };
    loop {
        match client.call(request::FindRun { of: of.clone() }).await {
            Ok(run) if shown != Some(run.id) => {
                shown = Some(run.id);
                if goes_on {
                    output::say(&format!("{} {} run {}", local(run.started_at), text::list(&run.task), run.id));
                }
                let lines = client.call(request::Log { run: run.id, from: 0 }).await?;
                show(&lines);
                if following {
                    follow(client, events, run.id, lines.last().map_or(0, |line| line.index + 1), None, &mut show)
                        .await?;
                }
            }
            Err(fault) if !goes_on || fault.kind != FaultKind::NotFound => return Err(fault),
            _ => while events.recv().await.is_some_and(|event| !matches!(event, Event::Run(_) | Event::Lagged)) {},
        }
        if !goes_on {
            return Ok(Output::new(&all, String::new()));
        }
    }
}

pub async fn answer(shell: &mut Shell, wanted: Option<String>) -> Result<Output, Fault> {
    let open = shell.call(request::Questions).await?;
    let entry = |question: &Question| format!("{}  {} asks: {}\n", question.id, question.asker(), question.in_full());
    let entries =
        if open.is_empty() { "Nothing is waiting for an answer.".into() } else { open.iter().map(entry).collect() };
    let listing = Output::new(&open, entries);
    let question = match (&wanted, &open[..]) {
        (Some(wanted), _) => {
            let is_meant =
                |question: &&Question| question.id.to_string() == *wanted || text::list(&question.task) == *wanted;
            let closed = || {
                FaultKind::NotFound
                    .because(format!("There is no open question {wanted:?}. `errand answer` lists them."))
            };
            open.iter().find(is_meant).ok_or_else(closed)?
        }
        (None, [only]) => only,
        (None, _) => return Ok(listing),
    };
    if (question.page.is_some() || question.is_pause) && input::has_terminal() {
        return super::pages::open_ui(shell, Opening::TakeOver(question.clone())).await;
    }
    let answer = if input::has_terminal() {
        input::ask(&format!("{} ", question.in_full()))?
    } else {
        files::read_text("-".as_ref())?.trim().into()
    };
    match (answer.is_empty(), wanted) {
        (true, None) => Ok(listing),
        (true, Some(_)) => {
            Err(FaultKind::Approval.because("No answer was given. Type it at the prompt, or pipe it in."))
        }
        _ => shell
            .call(request::Answer { question: question.id, text: answer.into() })
            .await
            .map(|()| Output::done("Answered.".into())),
    }
}
