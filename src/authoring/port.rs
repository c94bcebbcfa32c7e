//! Has the model rewrite the parts of a Playwright file that the check refuses.

use serde::Deserialize;
use serde_json::json;

use super::{
    Drafter, TRIES,
    models::{fenced, schema},
};
use crate::{
    domain::{Fault, FaultKind, Purpose, text},
    llm::Prompt,
    policy::script::api,
};

const INSTRUCTIONS: &str = include_str!("../../assets/prompts/port.md");

#[derive(Deserialize)]
struct Answer {
    script: String,
    problem: Option<String>,
}

impl Drafter<'_> {
    /// What it returns has passed the check, but has not been run.
    pub async fn port(&self, mut source: String) -> Result<String, Fault> {
        let models = self.models(self.runner.store.new_id());
        let system = format!("{INSTRUCTIONS}{}\n{}", api::reference_for_models(), api::PLAYWRIGHT_REFERENCE);
        let schema = schema(json!({"script": {"type": "string"}, "problem": {"type": "string"}}));
        let mut tries = 0;
        while let Err(refusal) = self.runner.workers.check_new(&source, self.config.limits).await {
            if tries == TRIES {
                let why = format!("The model's port is still refused after {TRIES} tries: {}", refusal.located());
                return Err(FaultKind::Model.because(why));
            }
            tries += 1;
            self.observer.log(format!("Asking the model for a port (try {tries} of {TRIES})"));
            let user = format!("{}\n\nThe check says:\n{}", fenced("file", &source), refusal.located());
            let prompt = Prompt { system: &system, user: &user, schema: Some(&schema), ..Prompt::default() };
            match models.ask::<Answer>(Purpose::Write, prompt).await?.1 {
                Ok(Answer { script, problem }) if script.trim().is_empty() => {
                    let why = text::shorten(&text::one_line(&problem.unwrap_or_default()), 400);
                    return Err(FaultKind::Model.because(format!("The model cannot port it. {why}")));
                }
                Ok(answer) => source = format!("{}\n", answer.script.trim_end()),
                Err(malformed) => self.observer.log(malformed.message),
            }
        }
        Ok(source)
    }
}
