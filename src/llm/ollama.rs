//! Ollama's own chat API. genai's adapter cannot set the context size, and Ollama silently cuts what does not fit.

use reqwest::Method;
use serde_json::{Value, json};

use super::{Completion, Model, ModelError, Prompt, Turn, fetch, history::History, tool_schema};
use crate::domain::{Tokens, ToolCall};

/// Ollama loads the model again when the context size changes, so sizes start high and double.
const MIN_CONTEXT_TOKENS: u64 = 16_384;
const ANSWER_TOKENS: u64 = 4096;
const IMAGE_TOKENS: u64 = 2048;

pub async fn complete(model: &Model, prompt: &Prompt<'_>, history: &History) -> Result<Completion, ModelError> {
    let mut body = json!({
        "model": model.config.model,
        "messages": messages(prompt, history),
        "stream": prompt.reader.is_some(),
        // From version 0.12.6, these make an overflow an error.
        "truncate": false,
        "shift": false,
    });
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(|tool| {
            let parameters = tool_schema::portable(&tool.schema);
            json!({"type": "function", "function": {"name": tool.name, "description": tool.about, "parameters": parameters}})
        });
        body["tools"] = tools.collect();
    }
    if let Some(schema) = prompt.schema {
        body["format"] = schema.clone();
    }
    let text_bytes = body.to_string().len().saturating_sub(prompt.images.iter().map(|image| image.len()).sum()) as u64;
    let context = context_size(text_bytes, prompt.images.len() as u64, context_limit(model).await?)?;
    body["options"] = json!({"num_ctx": context});

    let mut response = fetch(model.request(Method::POST, "api/chat")?.json(&body)).await?;
    let (mut completion, mut pending) = (Completion::default(), Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(|_| ModelError::CutOff)? {
        pending.extend_from_slice(&chunk);
        let mut events = serde_json::Deserializer::from_slice(&pending).into_iter::<Value>();
        for event in events.by_ref() {
            let event = match event {
                Err(error) if error.is_eof() => break,
                event => event.map_err(|error| ModelError::Unreadable(error.to_string()))?,
            };
            let is_done = absorb(&mut completion, &event)?;
            if let Some(reader) = prompt.reader {
                reader(&completion.text);
            }
            if is_done {
                return Ok(completion);
            }
        }
        let read = events.byte_offset();
        pending.drain(..read);
    }
    Err(ModelError::CutOff)
}

/// Adds one event of the answer. Returns true if it is the last.
fn absorb(completion: &mut Completion, event: &Value) -> Result<bool, ModelError> {
    if let Some(error) = ModelError::reported_in(event) {
        return Err(error);
    }
    completion.text += event["message"]["content"].as_str().unwrap_or_default();
    for call in event["message"]["tool_calls"].as_array().into_iter().flatten() {
        let name = call["function"]["name"].as_str().unwrap_or_default();
        let id = call["id"].as_str().unwrap_or_default();
        completion.calls.push((id.into(), ToolCall::of_model(name, &call["function"]["arguments"])));
    }
    let count = |key: &str| event[key].as_u64().unwrap_or(0);
    completion.tokens = Tokens { input: count("prompt_eval_count"), output: count("eval_count"), ..Tokens::default() };
    completion.truncated = event["done_reason"] == "length";
    Ok(event["done"] == true)
}

fn messages(prompt: &Prompt, history: &History) -> Vec<Value> {
    let mut messages = vec![json!({"role": "system", "content": prompt.system})];
    messages.extend(history.turns.iter().map(|turn| match turn {
        Turn::User(text) => json!({"role": "user", "content": text}),
        Turn::Model { text, calls, .. } => {
            let calls = calls.iter().map(|(_, call)| json!({"function": {"name": call.tool, "arguments": call.args}}));
            json!({"role": "assistant", "content": text, "tool_calls": calls.collect::<Value>()})
        }
        Turn::Output { tool, text, .. } => json!({"role": "tool", "tool_name": tool, "content": text}),
    }));
    if !prompt.user.is_empty() {
        messages.push(json!({"role": "user", "content": prompt.user, "images": prompt.images}));
    }
    messages
}

/// The longest context that the model was trained for, if Ollama says.
async fn context_limit(model: &Model) -> Result<Option<u64>, ModelError> {
    let request = model.request(Method::POST, "api/show")?.json(&json!({"model": model.config.model}));
    match fetch(request).await {
        Ok(response) => {
            let info = response.json::<Value>().await.unwrap_or_default()["model_info"].clone();
            let architecture = info["general.architecture"].as_str().unwrap_or_default();
            Ok(info[format!("{architecture}.context_length")].as_u64())
        }
        Err(_) if model.config.known_provider().is_none() => Err(ModelError::NoProvider(model.config.model.clone())),
        // A proxy may pass only the chat route. Any other cause shows there too.
        Err(_) => Ok(None),
    }
}

/// A token is about three bytes of an outline or a schema, and four of prose.
fn context_size(text_bytes: u64, images: u64, limit: Option<u64>) -> Result<u64, ModelError> {
    let image = images * IMAGE_TOKENS;
    let (likely, generous) = (text_bytes * 2 / 7 + image, text_bytes / 2 + image + ANSWER_TOKENS);
    match limit {
        Some(limit) if likely > limit => Err(ModelError::ContextTooSmall { needed: likely, limit }),
        _ => Ok(generous.next_power_of_two().max(MIN_CONTEXT_TOKENS).min(limit.unwrap_or(u64::MAX))),
    }
}
