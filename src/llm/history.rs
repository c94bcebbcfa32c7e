//! A conversation with tools, and which of the model's reasoning can be sent back with it.
//!
//! Anthropic accepts a thinking block only if everything before it is as it was when the block was written. errand's
//! histories do change: old steps are summarised, and a prompt's last message is not repeated. So a bound block keeps
//! that message and a digest of its whole prompt, and both are sent back for as long as the digest still matches.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Attempt, Prompt};
use crate::domain::{Binding, Reasoning, ToolCall};

#[derive(Clone)]
pub enum Turn {
    User(String),
    /// Each call has the provider's id for it.
    Model {
        text: String,
        calls: Vec<(String, ToolCall)>,
        reasoning: Reasoning,
    },
    Output {
        id: String,
        tool: String,
        text: String,
    },
}

impl Turn {
    /// An answer in words alone.
    pub fn answer(text: String) -> Self {
        Self::Model { text, calls: Vec::new(), reasoning: Reasoning::default() }
    }

    pub(super) fn has_reasoning(&self) -> bool {
        matches!(self, Self::Model { reasoning, .. } if *reasoning != Reasoning::default())
    }

    fn content(&self) -> Value {
        match self {
            Self::User(text) => json!(text),
            Self::Model { text, calls, reasoning } => json!([text, calls, reasoning.blocks]),
            Self::Output { id, text, .. } => json!([id, text]),
        }
    }
}

/// The turns that are sent before a prompt's last message.
pub(super) struct History {
    pub turns: Vec<Turn>,
    /// Of the model, the system prompt, the tools and `turns`.
    digest: Sha256,
}

impl History {
    pub fn of(model: &str, Attempt { prompt, returns_reasoning, .. }: &Attempt) -> Self {
        let tools: Vec<_> = prompt.tools.iter().map(|tool| (&tool.name, &tool.about, &tool.schema)).collect();
        let digest = Sha256::new_with_prefix(json!([model, prompt.system, tools]).to_string());
        let mut history = Self { turns: Vec::new(), digest };
        for mut turn in prompt.history.iter().cloned() {
            if let Turn::Model { reasoning, calls, .. } = &mut turn {
                match &reasoning.binding {
                    None if *returns_reasoning => {}
                    Some(Binding { message, digest })
                        if *returns_reasoning && *digest == history.digest_with(message, None) =>
                    {
                        if !message.is_empty() {
                            history.push(Turn::User(message.clone()));
                        }
                    }
                    _ => *reasoning = Reasoning::default(),
                }
                // Providers refuse a history with malformed arguments, even those of their own model.
                for (_, call) in calls.iter_mut().filter(|(_, call)| !call.args.is_object()) {
                    call.args = json!({});
                }
            }
            history.push(turn);
        }
        history
    }

    fn push(&mut self, turn: Turn) {
        self.digest.update(turn.content().to_string());
        self.turns.push(turn);
    }

    fn digest_with(&self, message: &str, image: Option<&str>) -> String {
        hex::encode(self.digest.clone().chain_update(json!([message, image]).to_string()).finalize())
    }

    /// For the reasoning in the answer to `prompt`. Images are not kept, so one that saw an image never matches.
    pub fn binding(&self, prompt: &Prompt) -> Binding {
        let message = if prompt.images.is_empty() { prompt.user } else { "" };
        Binding { message: message.into(), digest: self.digest_with(prompt.user, prompt.images.first().copied()) }
    }

    /// Whether the prompt's last message is likely to be sent again, as part of a binding.
    pub fn is_append_only(&self) -> bool {
        self.turns.iter().any(|turn| matches!(turn, Turn::Model { reasoning, .. } if reasoning.binding.is_some()))
    }
}

#[cfg(test)]
#[test]
fn bound_reasoning_is_returned_only_while_its_prompt_is_unchanged() {
    let sent = |system, history: &[Turn]| {
        let prompt = Prompt { system, history, ..Prompt::default() };
        History::of("m", &Attempt { prompt, provider: crate::domain::Provider::Anthropic, returns_reasoning: true })
    };
    let mut turns = vec![Turn::User("goal".into())];
    for (system, page) in [("old", "page 1"), ("new", "page 2"), ("new", "page 3")] {
        let binding = Some(sent(system, &turns).binding(&Prompt { user: page, ..Prompt::default() }));
        let reasoning = Reasoning { blocks: vec![json!("thought")], binding, ..Reasoning::default() };
        turns.push(Turn::Model { text: String::new(), calls: Vec::new(), reasoning });
    }
    let shape = |turn: &Turn| match turn {
        Turn::User(text) => text.clone(),
        model => model.has_reasoning().to_string(),
    };
    let shapes = |system| sent(system, &turns).turns.iter().map(shape).collect::<Vec<_>>();
    assert_eq!(shapes("new"), ["goal", "false", "page 2", "true", "page 3", "true"]);
    assert_eq!(shapes("newer"), ["goal", "false", "false", "false"]);
}
