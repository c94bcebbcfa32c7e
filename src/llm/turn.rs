//! A conversation with tools, in genai's terms.

use genai::chat::{self, ChatMessage, ContentPart, MessageContent, ToolResponse};
use serde_json::{Value, json};

use crate::domain::{Provider, Tool, ToolCall};

#[derive(Clone)]
pub enum Turn {
    User(String),
    /// Each call has the provider's id for it.
    Model {
        text: String,
        calls: Vec<(String, ToolCall)>,
        signatures: Vec<String>,
    },
    Output {
        id: String,
        tool: String,
        text: String,
    },
}

pub(super) fn tool(tool: &Tool) -> chat::Tool {
    let mut schema = tool.schema.clone();
    // Providers refuse an object that does not say what it has.
    if let Some(fields) = schema.as_object_mut() {
        fields.shift_remove("$schema");
        fields.entry("properties").or_insert_with(|| json!({}));
    }
    chat::Tool::new(tool.name.as_str()).with_description(&tool.about).with_schema(schema)
}

/// Gemini wants the outputs of one step in one message, and of such a message Ollama gets only the last.
pub(super) fn messages(turns: &[Turn], provider: Provider) -> Vec<ChatMessage> {
    let message = |turns: &[Turn]| match &turns[0] {
        Turn::User(text) => ChatMessage::user(text.as_str()),
        Turn::Model { text, calls, signatures } => {
            let call = |(at, (id, ToolCall { tool, args })): (usize, &(String, ToolCall))| {
                ContentPart::ToolCall(chat::ToolCall {
                    call_id: id.clone(),
                    fn_name: tool.clone(),
                    // A provider refuses to be told of its model's slip.
                    fn_arguments: if args.is_object() { args.clone() } else { json!({}) },
                    thought_signatures: Some(signatures.clone()).filter(|all| at == 0 && !all.is_empty()),
                })
            };
            let signed = signatures.iter().cloned().map(ContentPart::ThoughtSignature);
            let said = (!text.is_empty()).then(|| ContentPart::from_text(text));
            ChatMessage::assistant(signed.chain(said).chain(calls.iter().enumerate().map(call)).collect::<Vec<_>>())
        }
        Turn::Output { .. } => {
            let response = |turn: &Turn| match turn {
                Turn::Output { id, tool, text } => Some(ToolResponse::new(id, text).with_fn_name(tool)),
                _ => None,
            };
            turns.iter().filter_map(response).collect::<Vec<_>>().into()
        }
    };
    turns
        .chunk_by(|a, b| provider != Provider::Ollama && matches!((a, b), (Turn::Output { .. }, Turn::Output { .. })))
        .map(message)
        .collect()
}

pub(super) fn calls_in(content: &MessageContent) -> Vec<(String, ToolCall)> {
    let call = |call: &chat::ToolCall| {
        let args = match &call.fn_arguments {
            Value::Null => json!({}),
            Value::String(text) => ToolCall::parse("", text).map_or_else(|_| json!(text), |parsed| parsed.args),
            args => args.clone(),
        };
        (call.call_id.clone(), ToolCall { tool: call.fn_name.clone(), args })
    };
    content.tool_calls().into_iter().map(call).collect()
}

pub(super) fn signatures_in(content: &MessageContent) -> Vec<String> {
    let own = content.parts().iter().filter_map(|part| part.as_thought_signature().map(str::to_owned));
    let mut all: Vec<String> = own.collect();
    if all.is_empty() {
        all.extend(content.tool_calls().into_iter().flat_map(|call| call.thought_signatures.clone()).flatten());
    }
    all
}

#[cfg(test)]
#[test]
fn ollama_gets_each_output_in_a_message_of_its_own() {
    let outputs = ["cat", "wc"].map(|tool| Turn::Output { id: tool.into(), tool: tool.into(), text: "1".into() });
    assert_eq!([Provider::Ollama, Provider::Gemini].map(|provider| messages(&outputs, provider).len()), [2, 1]);
}
