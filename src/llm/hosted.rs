//! One request to any provider but Ollama, through genai.

use std::sync::Arc;

use futures::StreamExt;
use genai::{
    Client, ModelIden, ModelSpec, ServiceTarget,
    adapter::AdapterKind,
    chat::{
        self, CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatRole, ChatStreamEvent, CollectorSink,
        ContentPart, JsonSpec, MessageContent, RawFrameData, StopReason, ToolResponse,
    },
    resolver::{AuthData, Endpoint},
};
use serde_json::json;

use super::{
    Attempt, Completion, Model, ModelError, Prompt, Turn, history::History, reasoning, subscription, tool_schema,
};
use crate::domain::{Provider, Tokens, Tool, ToolCall, text};

/// Anthropic requires a limit, and thinking counts towards it.
const MAX_OUTPUT_TOKENS: u32 = 32_000;

/// What genai makes of an answer, streamed or not.
struct Answer {
    content: MessageContent,
    usage: chat::Usage,
    stop: Option<StopReason>,
}

pub async fn complete(model: &Model, attempt: &Attempt<'_>, history: &History) -> Result<Completion, ModelError> {
    let (client, provider) = (Client::builder().build()?, attempt.provider);
    let (target, request, options) =
        (target(model, provider)?, request(attempt, history), options(model, attempt, history));
    // A subscription answers only as a stream.
    let (answer, events) = if provider == Provider::ChatGpt || attempt.prompt.reader.is_some() {
        let frames = Arc::new(CollectorSink::new());
        let options = options.with_raw_frame_sink_arc(frames.clone());
        let answer = stream(&client, target, request, &options, &attempt.prompt).await;
        let json = |data| if let RawFrameData::Json(event) = data { Some(event) } else { None };
        (answer, frames.take().into_iter().filter_map(|frame| json(frame.data)).collect())
    } else {
        let reply = client.exec_chat(target, request, Some(&options.with_capture_raw_body(true))).await?;
        let answer = Answer { content: reply.content, usage: reply.usage, stop: reply.stop_reason };
        (Ok(answer), Vec::from_iter(reply.captured_raw_body))
    };
    if let Some(error) = events.iter().find_map(ModelError::reported_in) {
        return Err(error);
    }
    let Answer { content, usage, stop } = answer?;
    if let Some(StopReason::ContentFilter(reason)) = stop {
        return Err(ModelError::Filtered(reason));
    }
    let billed = events.iter().rev().map(|event| &event["usage"]).find(|usage| usage["cost"].is_number());
    // With the user's own key for the upstream provider, OpenRouter's cost is only its fee.
    let billed = billed.filter(|usage| provider == Provider::OpenRouter && usage["is_byok"] != true);
    Ok(Completion {
        text: content.joined_texts().unwrap_or_default(),
        calls: content.tool_calls().into_iter().map(call_of).collect(),
        reasoning: reasoning::of_answer(provider, &content, &events),
        tokens: tokens_of(&usage),
        cost_usd: billed.and_then(|usage| usage["cost"].as_f64()),
        truncated: matches!(stop, Some(StopReason::MaxTokens(_))),
        refusal: None,
    })
}

async fn stream(
    client: &Client,
    target: ModelSpec,
    request: ChatRequest,
    options: &ChatOptions,
    prompt: &Prompt<'_>,
) -> Result<Answer, ModelError> {
    let mut stream = client.exec_chat_stream(target, request, Some(options)).await?.stream;
    let mut text = String::new();
    while let Some(event) = stream.next().await {
        match event? {
            ChatStreamEvent::Chunk(chunk) => {
                text += &chunk.content;
                if let Some(reader) = prompt.reader {
                    reader(&text);
                }
            }
            // genai also ends a stream that was cut off this way, but then with no reason.
            ChatStreamEvent::End(end) if end.captured_stop_reason.is_some() => {
                return Ok(Answer {
                    content: end.captured_content.unwrap_or_default(),
                    usage: end.captured_usage.unwrap_or_default(),
                    stop: end.captured_stop_reason,
                });
            }
            _ => {}
        }
    }
    Err(ModelError::CutOff)
}

fn target(model: &Model, provider: Provider) -> Result<ModelSpec, ModelError> {
    let adapter = match provider {
        Provider::OpenAi | Provider::ChatGpt => AdapterKind::OpenAIResp,
        Provider::Anthropic => AdapterKind::Anthropic,
        Provider::Gemini => AdapterKind::Gemini,
        Provider::OpenRouter => AdapterKind::OpenRouter,
        Provider::Compatible | Provider::Ollama => AdapterKind::OpenAI,
    };
    Ok(ModelSpec::Target(ServiceTarget {
        endpoint: Endpoint::from_owned(model.address()?),
        auth: AuthData::Key(model.checked_key()?.unwrap_or("none").into()),
        model: ModelIden::new(adapter, model.config.model.clone()),
    }))
}

fn request(Attempt { prompt, provider, .. }: &Attempt, history: &History) -> ChatRequest {
    let mut messages = messages(&history.turns);
    // The cache ends before the last message, which the next request does not repeat.
    let last_stable = match provider {
        Provider::Anthropic => messages.last_mut(),
        // genai can mark only a user's message there.
        Provider::OpenAi => messages.iter_mut().rfind(|message| message.role == ChatRole::User),
        _ => None,
    };
    if let Some(message) = last_stable {
        message.options = Some(CacheControl::Ephemeral.into());
    }
    if !prompt.user.is_empty() {
        let images = prompt.images.iter().map(|image| ContentPart::from_binary_base64("image/jpeg", *image, None));
        let mut last =
            ChatMessage::user([ContentPart::from_text(prompt.user)].into_iter().chain(images).collect::<Vec<_>>());
        if *provider == Provider::Anthropic && history.is_append_only() {
            last = last.with_options(CacheControl::Ephemeral);
        }
        messages.push(last);
    }
    let request = if *provider == Provider::Anthropic {
        messages.insert(0, ChatMessage::system(prompt.system).with_options(CacheControl::Ephemeral));
        ChatRequest::new(messages)
    } else {
        ChatRequest::new(messages).with_system(prompt.system)
    };
    if prompt.tools.is_empty() {
        return request;
    }
    request.with_tools(prompt.tools.iter().map(|tool| tool_for(*provider, tool)).collect::<Vec<_>>())
}

fn tool_for(provider: Provider, tool: &Tool) -> chat::Tool {
    let described = chat::Tool::new(tool.name.as_str())
        .with_description(&tool.about)
        .with_schema(tool_schema::portable(&tool.schema));
    // The Responses API makes tools strict by default, and the model then fills in every optional argument.
    if matches!(provider, Provider::OpenAi | Provider::ChatGpt) { described.with_strict(false) } else { described }
}

fn options(model: &Model, Attempt { prompt, provider, .. }: &Attempt, history: &History) -> ChatOptions {
    let mut options =
        ChatOptions::default().with_capture_usage(true).with_capture_content(true).with_capture_tool_calls(true);
    if let Some(schema) = prompt.schema {
        options = options.with_response_format(JsonSpec::new("answer", schema.clone()));
    }
    // genai would take the end of a name like "model-high" for a setting.
    let mut extra = json!({"model": model.config.model});
    match provider {
        Provider::Anthropic => return options.with_max_tokens(MAX_OUTPUT_TOKENS).with_capture_reasoning_content(true),
        Provider::Gemini => return options,
        Provider::OpenAi if !history.turns.is_empty() => {
            options = options.with_prompt_cache_key(&text::checksum(prompt.system)[..32]);
        }
        Provider::ChatGpt => {
            extra["include"] = json!(["reasoning.encrypted_content"]);
            let headers = subscription::headers(model).into_iter().map(|(name, value)| (name.to_owned(), value));
            options = options.with_extra_headers(headers.collect::<Vec<_>>());
        }
        // This caches up to the last message, which pays only if that is sent again. Other makers cache unasked.
        Provider::OpenRouter if history.is_append_only() => extra["cache_control"] = json!({"type": "ephemeral"}),
        _ => {}
    }
    options.with_extra_body(extra)
}

/// The outputs of one step share a message, as Gemini and Anthropic want.
fn messages(turns: &[Turn]) -> Vec<ChatMessage> {
    let mut messages: Vec<ChatMessage> = Vec::new();
    for turn in turns {
        match turn {
            Turn::User(text) => messages.push(ChatMessage::user(text.as_str())),
            Turn::Model { text, calls, reasoning } => {
                let mut parts: Vec<_> =
                    reasoning.signatures.iter().cloned().map(ContentPart::ThoughtSignature).collect();
                parts.extend(reasoning.blocks.iter().map(|block| ContentPart::from_custom(block.clone(), None)));
                parts.extend((!text.is_empty()).then(|| ContentPart::from_text(text)));
                let mut signatures = Some(reasoning.signatures.clone()).filter(|all| !all.is_empty());
                parts.extend(calls.iter().map(|(id, ToolCall { tool, args })| {
                    ContentPart::ToolCall(chat::ToolCall {
                        call_id: id.clone(),
                        fn_name: tool.clone(),
                        fn_arguments: args.clone(),
                        thought_signatures: signatures.take(),
                    })
                }));
                messages.push(ChatMessage::assistant(parts));
            }
            Turn::Output { id, tool, text } => {
                let response = ToolResponse::new(id, text).with_fn_name(tool);
                match messages.last_mut().filter(|last| last.role == ChatRole::Tool) {
                    Some(last) => last.content.push(ContentPart::ToolResponse(response)),
                    None => messages.push(response.into()),
                }
            }
        }
    }
    messages
}

fn call_of(call: &chat::ToolCall) -> (String, ToolCall) {
    (call.call_id.clone(), ToolCall::of_model(&call.fn_name, &call.fn_arguments))
}

fn tokens_of(usage: &chat::Usage) -> Tokens {
    let count = |tokens: Option<i32>| tokens.unwrap_or(0).unsigned_abs().into();
    let cache = usage.prompt_tokens_details.clone().unwrap_or_default();
    // With no visible output, Gemini counts its thinking apart.
    let thinking = usage.completion_tokens_details.as_ref().and_then(|details| details.reasoning_tokens);
    Tokens {
        input: count(usage.prompt_tokens),
        cache_read: count(cache.cached_tokens),
        cache_write: count(cache.cache_creation_tokens),
        output: count(usage.completion_tokens.or(thinking)),
    }
}
