//! Asks the model for a script.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::json;

use super::{
    Draft, Models,
    models::{fenced, schema},
};
use crate::{
    domain::{Abilities, Fault, FaultKind, Grant, Grants, Host, Inputs, Purpose, Schedule, parse_address, text},
    llm::Prompt,
    policy::{script::api, security::scanner::Scanner},
};

const INSTRUCTIONS: &str = include_str!("../../assets/prompts/write.md");

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    script: String,
    name: String,
    hosts: Vec<String>,
    every: Option<String>,
    cron: Option<String>,
    problem: Option<String>,
    explore: bool,
    report: bool,
}

pub struct Written {
    pub model: String,
    pub script: String,
    pub name: String,
    /// The user is to be told the result of every run.
    pub report: bool,
    hosts: Vec<Host>,
    every: Option<String>,
    cron: Option<String>,
}

pub enum Answered {
    Script(Written),
    /// The model's reason why it cannot be done.
    Declined(String),
    /// It would have to see further pages first.
    Unexplored,
    /// A mistake that the model may be able to correct.
    Malformed(Fault),
}

impl Written {
    pub fn asks_beyond(&self, granted: &Grants, abilities: &Abilities) -> Vec<Grant> {
        let is_new = |host: &&Host| parse_address(&host.to_string()).is_ok_and(|url| !granted.covers_host(&url));
        let secrets = abilities.secrets.iter().filter_map(|name| name.parse().ok());
        let secrets = secrets.filter(|name| !granted.secrets.contains(name)).map(Grant::Secret);
        self.hosts.iter().filter(is_new).cloned().map(Grant::Host).chain(secrets).collect()
    }

    fn schedule(&self, zone: &str) -> Result<Schedule, Fault> {
        match (&self.cron, &self.every) {
            (Some(cron), _) => Schedule::cron(cron, zone),
            (None, Some(every)) => Schedule::every(every),
            (None, None) => Ok(Schedule::Manual),
        }
    }
}

pub async fn consult(
    models: &Models<'_>,
    purpose: Purpose,
    user: &str,
    image: Option<&str>,
) -> Result<Answered, Fault> {
    let word = json!({"type": "string"});
    let schema = schema(json!({
        "script": word, "name": word, "hosts": {"type": "array", "items": word}, "every": word, "cron": word, "problem": word,
        "explore": {"type": "boolean"}, "report": {"type": "boolean"},
    }));
    let reader = models.observer.reader();
    let read = |answer: &str| {
        reader.iter().zip(script_so_far(answer)).for_each(|(reader, script)| reader(format!("````js\n{script}")))
    };
    let system = format!("{INSTRUCTIONS}{}", api::reference_for_models());
    let prompt = Prompt {
        system: &system,
        user,
        images: image.as_slice(),
        schema: Some(&schema),
        reader: reader.as_ref().map(|_| &read as _),
        ..Prompt::default()
    };
    let (model, answer) = models.ask::<Answer>(purpose, prompt).await?;
    let given = |field: Option<String>| field.filter(|text| !text.trim().is_empty());
    let read = |Answer { script, name, hosts, every, cron, problem, explore, report }| match given(problem) {
        _ if explore && script.trim().is_empty() => Ok(Answered::Unexplored),
        Some(problem) if script.trim().is_empty() => {
            Ok(Answered::Declined(text::shorten(&text::one_line(&problem), 400)))
        }
        _ => {
            let hosts = hosts.iter().map(|host: &String| host.parse()).collect::<Result<_, _>>()?;
            let script = format!("{}\n", script.trim());
            Ok(Answered::Script(Written { model, script, name, report, hosts, every: given(every), cron: given(cron) }))
        }
    };
    Ok(answer.and_then(read).unwrap_or_else(Answered::Malformed))
}

/// The script in an answer that has not ended yet.
fn script_so_far(answer: &str) -> Option<String> {
    static SCRIPT: LazyLock<regex::Regex> =
        LazyLock::new(|| text::pattern(r#""script"\s*:\s*"((?:[^"\\]|\\[^u]|\\u[0-9a-fA-F]{4})*)"#));
    serde_json::from_str(&format!("\"{}\"", &SCRIPT.captures(answer)?[1])).ok()
}

/// The inner error is one that the model may be able to correct.
pub(super) async fn write(
    models: &Models<'_>,
    draft: &Draft,
    last_source: &str,
    failure: Option<&Fault>,
) -> Result<Result<(Written, Schedule), Fault>, Fault> {
    let user =
        format!("{}{}", models.hints(&draft.proposal.url, &draft.brief.request)?, request(draft, last_source, failure));
    match consult(models, Purpose::Write, &user, draft.snapshot.screenshot.as_deref()).await? {
        Answered::Script(written) => {
            let schedule = draft.brief.schedule.clone().map_or_else(|| written.schedule(&draft.brief.zone), Ok);
            Ok(schedule.map(|schedule| (written, schedule)))
        }
                Answered::Malformed(fault) => Ok(Err(fault)),
        Answered::Unexplored if draft.explored.is_some() => Ok(Err(Fault::script("You have been shown all the pages that there are. Write the script."))),
        Answered::Unexplored => Err(FaultKind::Unexplored.because(
            "One look at the page is not enough to write that script. Have the agent do the job once, and save that as a task.",
        )),
        Answered::Declined(why) => Err(FaultKind::Model.because(format!(
            "The model wrote no script, and says: \"{why}\" Reword the request, or give another page."
        ))),
    }
}

/// What a script has to work with, one sentence each.
pub fn setting(grants: &Grants, inputs: &Inputs) -> Vec<String> {
    let mut parts = vec![format!("Granted hosts: {}", text::list(&grants.hosts))];
    if !grants.secrets.is_empty() {
        parts.push(format!("Granted secrets: {}", text::list(&grants.secrets)));
    }
    parts.extend(grants.login.as_ref().map(|_| "The browser is signed in already.".into()));
    parts.extend(grants.workspace.as_ref().map(|_| "A workspace is granted.".into()));
    if !inputs.is_empty() {
        parts.push(format!("Take these from context.inputs, since their values vary: {}", json!(inputs)));
    }
    parts
}

fn request(draft: &Draft, last_source: &str, failure: Option<&Fault>) -> String {
    let mut parts = vec![format!("Request: {}", draft.brief.request)];
    parts.extend(draft.revisions.iter().map(|revision| format!("The user then asked: {revision}")));
    parts.extend(setting(&draft.proposal.grants.with_address(&draft.proposal.url), &draft.brief.trial_inputs()));
    let settled = draft.brief.schedule.as_ref();
    parts.extend(settled.map(|schedule| format!("The schedule is settled ({schedule}): leave every and cron empty.")));
    if settled.is_none() && !draft.revisions.is_empty() {
        let now = match &draft.proposal.schedule {
            Schedule::Cron { expression, .. } => format!("the cron line {expression}"),
            other => other.to_string(),
        };
        parts.push(format!("The schedule so far is: {now}. Give it again, unless the user has asked for another."));
    }
    let reports = draft.proposal.task_options.tell_every_run;
    parts.extend(reports.then(|| "So far, the user is sent the result of every run.".into()));
    if !last_source.is_empty() {
        parts.push(format!("\nYour last script:\n```js\n{}\n```", last_source.trim_end()));
    }
    parts.extend(draft.shown.as_ref().and_then(super::Shown::in_words));
    parts.extend(draft.explored.as_ref().map(super::explored::Explored::in_words));
    // An error quotes the page.
    let quoted = |fault: &Fault| fenced("error", &Scanner::default().clean(&fault.located()));
    parts.extend(failure.map(|fault| format!("\nYour last answer failed. Correct it.\n{}", quoted(fault))));
    let when = if failure.is_some() || draft.shown.is_some() { "as it was last seen" } else { "at context.url" };
    parts.extend(
        (!draft.snapshot.url.is_empty())
            .then(|| format!("\nThe page {when}:\n{}", fenced("page", &draft.snapshot.to_string()))),
    );
    parts
        .extend((!draft.further_page.is_empty()).then(|| {
            format!("\nA later page, which the change may concern:\n{}", fenced("page", &draft.further_page))
        }));
    parts.join("\n")
}
