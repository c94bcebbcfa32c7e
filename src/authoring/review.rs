//! The two reviews of a model's or an imported script. Neither sees the page, or the other's verdict.

use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::{
    Models,
    models::{fenced, schema},
};
use crate::{
    domain::{Abilities, Fault, FaultKind, Grant, Grants, Purpose, Review, TaskOptions, text},
    llm::Prompt,
};

#[derive(Deserialize)]
struct ReviewAnswer {
    reason: String,
    approve: bool,
}

/// What the reviewers are shown.
pub struct Subject<'a> {
    /// What the script is for, and who asked for what.
    pub wishes: Vec<String>,
    pub url: &'a Url,
    pub grants: &'a Grants,
    pub abilities: &'a Abilities,
    pub source: &'a str,
    /// The script that it replaces, if any.
    pub earlier: &'a str,
}

impl Subject<'_> {
    pub fn unrequested(grants: &[Grant]) -> impl Iterator<Item = String> {
        grants.iter().map(|grant| format!("Asked for by the script's writer, not by the user: {}", grant.flag()))
    }
}

/// A refusal is final: were the writer told the reason, a fooled one could try again until it slipped through.
pub async fn review(models: &Models<'_>, subject: &Subject<'_>) -> Result<Vec<Review>, Fault> {
    let Subject { wishes, url, grants, abilities, source, earlier } = subject;
    let mut parts = wishes.clone();
    parts.push(format!("The user's page (context.url): {url}"));
    parts.push(format!(
        "The static check found: {}",
        TaskOptions::default().sentences(abilities, url, grants).join(" ")
    ));
    parts.push(fenced("script", source));
    if !earlier.is_empty() && earlier != source {
        let change = text::diff(earlier, source);
        parts.push(format!(
            "It is a change to an earlier script. Look hardest at what is new:\n{}",
            fenced("script", &change)
        ));
    }
    let user = parts.join("\n");
    let (flow, capabilities) = tokio::join!(
        one(models, Purpose::DataFlowReview, include_str!("../../assets/prompts/data-flow-review.md"), &user),
        one(models, Purpose::CapabilityReview, include_str!("../../assets/prompts/capability-review.md"), &user),
    );
    Ok(vec![flow?, capabilities?])
}

async fn one(models: &Models<'_>, purpose: Purpose, system: &str, user: &str) -> Result<Review, Fault> {
    let schema = schema(json!({"reason": {"type": "string"}, "approve": {"type": "boolean"}}));
    let asked =
        models.ask::<ReviewAnswer>(purpose, Prompt { system, user, schema: Some(&schema), ..Prompt::default() }).await;
    let unfinished = |fault: Fault| {
        FaultKind::Refused.because(format!("The {purpose} gave no verdict, so the script is refused. {fault}"))
    };
    let (model, verdict) = asked.map_err(unfinished)?;
    let verdict = verdict.map_err(|fault| {
        unfinished(Fault { message: format!("{fault} Try again, or use a stronger model."), ..fault })
    })?;
    let reason = text::shorten(&text::one_line(&verdict.reason), 300);
    if !verdict.approve {
        return Err(FaultKind::Refused.because(format!(
            "The {purpose} refused the script: \"{reason}\" Nothing of it was run. Reword the request, or write the \
             script yourself and use `errand add`."
        )));
    }
    Ok(Review { subject: purpose.to_string(), model, reason })
}
