//! The one model call of a task that needs judgement: no tools, and a bounded input.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Models, fenced, schema};
use crate::{
    domain::{Fault, Purpose, text},
    llm::Prompt,
    policy::security::scanner::Scanner,
};

/// In characters. It caps what a run costs.
pub const LONGEST_RESULT: usize = 30_000;

#[derive(Deserialize)]
struct Judgement {
    message: String,
    tell: bool,
}

impl Models<'_> {
    /// Returns what the user is to be told, if anything. `earlier` is the result that was judged last.
    pub async fn judge(
        &self,
        question: &str,
        result: &Value,
        earlier: Option<&Value>,
    ) -> Result<Option<String>, Fault> {
        let now = text::shorten(&format!("{result:#}"), LONGEST_RESULT);
        let earlier = earlier.map(|earlier| format!("\n\nThe last run's, of which they have been told:\n{earlier:#}"));
        let material = format!(
            "{now}{}",
            earlier.filter(|earlier| now.len() + earlier.len() < LONGEST_RESULT).unwrap_or_default()
        );
        let user = format!("What to do: {question}\n{}", fenced("result", &Scanner::default().clean(&material)));
        let schema = schema(json!({"message": {"type": "string"}, "tell": {"type": "boolean"}}));
        let prompt = Prompt {
            system: include_str!("../../assets/prompts/judge.md"),
            user: &user,
            schema: Some(&schema),
            ..Prompt::default()
        };
        let Judgement { message, tell } = self.ask(Purpose::Judge, prompt).await?.1?;
        Ok(tell.then(|| text::shorten(&message, 4000)))
    }
}
