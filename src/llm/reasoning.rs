//! Takes a model's reasoning out of an answer, in the form in which its provider wants it back.

use genai::chat::{ContentPart, MessageContent};
use serde_json::{Value, json};

use crate::domain::{Provider, Reasoning};

/// `events` are a stream's own, from which genai drops OpenAI's and OpenRouter's reasoning.
pub fn of_answer(provider: Provider, content: &MessageContent, events: &[Value]) -> Reasoning {
    let mut reasoning = Reasoning::default();
    let mut parts = content.parts().iter().peekable();
    while let Some(part) = parts.next() {
        match (part, parts.peek()) {
            (ContentPart::ThoughtSignature(signature), Some(ContentPart::ReasoningContent(text)))
                if provider == Provider::Anthropic =>
            {
                reasoning.blocks.push(json!({"type": "thinking", "thinking": text, "signature": signature}));
            }
            (ContentPart::ThoughtSignature(signature), _) => reasoning.signatures.push(signature.clone()),
            (ContentPart::Custom(custom), _) => reasoning.blocks.push(custom.data.clone()),
            _ => {}
        }
    }
    // Gemini signs its text too, but checks only the first call's signature.
    if provider == Provider::Gemini
        && let Some(own) = content.tool_calls().first().and_then(|call| call.thought_signatures.clone())
    {
        reasoning.signatures = own;
    }
    for event in events {
        if event["type"] == "response.output_item.done" && event["item"]["type"] == "reasoning" {
            reasoning.signatures.extend(event["item"]["encrypted_content"].as_str().map(str::to_owned));
        }
        for piece in event["choices"][0]["delta"]["reasoning_details"].as_array().into_iter().flatten() {
            append_detail(&mut reasoning.blocks, piece);
        }
    }
    reasoning
}

/// OpenRouter streams a block's text in pieces, with its signature in the last. Encrypted blocks come whole.
fn append_detail(blocks: &mut Vec<Value>, piece: &Value) {
    let is_continued = |last: &&mut Value| {
        let is_signed = last["signature"].as_str().is_some_and(|signature| !signature.is_empty());
        last["type"] == piece["type"] && last["index"] == piece["index"] && last["data"].is_null() && !is_signed
    };
    let Some(last) = blocks.last_mut().filter(is_continued).and_then(Value::as_object_mut) else {
        return blocks.push(piece.clone());
    };
    for (key, value) in piece.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        match (key.as_str(), last.get_mut(key), value) {
            ("text" | "summary", Some(Value::String(so_far)), Value::String(more)) => so_far.push_str(more),
            _ => _ = last.insert(key.clone(), value.clone()),
        }
    }
}

/// True of Claude's, also through OpenRouter.
pub fn is_bound_to_history(reasoning: &Reasoning) -> bool {
    reasoning.blocks.iter().any(|block| {
        matches!(block["type"].as_str(), Some("thinking" | "redacted_thinking"))
            || block["format"].as_str().is_some_and(|format| format.starts_with("anthropic"))
    })
}
