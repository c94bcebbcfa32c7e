//! Asks the model for a script.

use serde::Deserialize;
use serde_json::json;

use super::{
    Draft, Models,
    models::{fenced, schema},
};
use crate::{
    domain::{Fault, FaultKind, Host, Purpose, Schedule, text},
    llm::Prompt,
    policy::{api, scanner::Scanner},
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
}

pub struct Written {
    pub model: String,
    pub script: String,
    pub name: String,
    pub hosts: Vec<Host>,
    pub schedule: Schedule,
}

/// The inner error is one that the model may be able to correct.
pub async fn write(
    models: &Models<'_>,
    draft: &Draft,
    last_source: &str,
    failure: Option<&Fault>,
) -> Result<Result<Written, Fault>, Fault> {
    let word = json!({"type": "string"});
    let schema = schema(json!({
        "script": word, "name": word, "hosts": {"type": "array", "items": word}, "every": word, "cron": word, "problem": word,
    }));
    let prompt = Prompt {
        system: &format!("{INSTRUCTIONS}{}", api::REFERENCE),
        user: &request(draft, last_source, failure),
        image: draft.sight.screenshot.as_deref(),
        schema: Some(&schema),
    };
    let (model, answer) = models.ask::<Answer>(Purpose::Write, prompt).await?;
    let given = |field: &Option<String>| field.clone().filter(|text| !text.trim().is_empty());
    if let Some(problem) =
        answer.as_ref().ok().filter(|answer| answer.script.trim().is_empty()).and_then(|answer| given(&answer.problem))
    {
        let problem = text::shorten(&text::one_line(&problem), 400);
        return Err(FaultKind::Model.because(format!(
            "The model wrote no script, and says: \"{problem}\" Reword the request, or give another page."
        )));
    }
    Ok(answer.and_then(|answer| {
        let schedule = match (given(&answer.cron), given(&answer.every)) {
            _ if draft.brief.schedule.is_some() => Schedule::Manual,
            (Some(cron), _) => Schedule::cron(&cron, &draft.brief.zone)?,
            (None, Some(every)) => Schedule::every(&every)?,
            (None, None) => Schedule::Manual,
        };
        let hosts = answer.hosts.iter().map(|host| host.parse()).collect::<Result<_, _>>()?;
        Ok(Written { model, script: format!("{}\n", answer.script.trim()), name: answer.name, hosts, schedule })
    }))
}

fn request(draft: &Draft, last_source: &str, failure: Option<&Fault>) -> String {
    let grants = draft.proposal.grants.with_address(&draft.proposal.url);
    let mut parts = vec![format!("Request: {}", draft.brief.request)];
    parts.extend(draft.revisions.iter().map(|revision| format!("The user then asked: {revision}")));
    parts.push(format!("Granted hosts: {}", text::list(&grants.hosts)));
    if !grants.secrets.is_empty() {
        parts.push(format!("Granted secrets: {}", text::list(&grants.secrets)));
    }
    parts.extend(grants.login.map(|_| "The browser is signed in already.".into()));
    parts.extend(grants.workspace.map(|_| "A workspace is granted.".into()));
    parts.extend(
        draft
            .brief
            .schedule
            .as_ref()
            .map(|schedule| format!("The schedule is settled ({schedule}): leave every and cron empty.")),
    );
    if !last_source.is_empty() {
        parts.push(format!("\nYour last script:\n```js\n{}\n```", last_source.trim_end()));
    }
    // An error quotes the page.
    parts.extend(failure.map(|fault| {
        format!(
            "\nYour last answer failed. Correct it.\n{}",
            fenced("error", &Scanner::default().clean(&fault.located()))
        )
    }));
    let when = if failure.is_some() { "as it was last seen" } else { "at context.url" };
    parts.push(format!("\nThe page {when}:\n{}", fenced("page", &draft.sight.to_string())));
    parts.join("\n")
}
