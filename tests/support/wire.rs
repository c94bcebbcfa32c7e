//! The hosted providers' wire formats around a scripted model, with the refusals that the providers document.
//!
//! Each format is read into a chat-completions request, which the script answers, and the answer is written back.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Page, Site, site::Hit};

/// Of each answer's 1,000 input tokens, this many are read from the cache where caching applies.
pub const CACHED_TOKENS: u64 = 800;
const OLLAMA_DEFAULT_CONTEXT: u64 = 4096;

struct Answer {
    text: String,
    calls: Vec<(String, Value)>,
}

type Script<'a> = &'a dyn Fn(&Value) -> Answer;
/// The error is a refusal's message.
type Served = Result<Page, String>;

/// `script` answers as [`super::step`] does, or with text or JSON.
pub fn serve(server: &Site, provider: &str, script: impl Fn(&Value) -> Value + Send + Sync + Clone + 'static) {
    let route = |path: &str, format: fn(&Hit, Script) -> Served, refusal: fn(String) -> Value| {
        let script = script.clone();
        server.handle(path, move |hit| {
            let answer = |request: &Value| {
                let answer = script(request);
                let text =
                    answer.get("thought").unwrap_or(&answer).as_str().map_or_else(|| answer.to_string(), str::to_owned);
                let calls = items(&answer["calls"]).map(|call| (call[0].as_str().unwrap().into(), call[1].clone()));
                Answer { text, calls: calls.collect() }
            };
            format(hit, &answer).unwrap_or_else(|why| Page::json(refusal(why)).status(400))
        });
    };
    let usual = |why| json!({"type": "error", "error": {"type": "invalid_request_error", "message": why}});
    match provider {
        "openai" => {
            route("/responses", responses, usual);
            route(
                "/chat/completions",
                |_, _| Err("Function tools are not supported here. Use /v1/responses.".into()),
                usual,
            );
        }
        "chatgpt" => route("/responses", codex, |why| json!({"detail": why})),
        "anthropic" => route("/messages", anthropic, usual),
        "gemini" => {
            for method in ["generateContent", "streamGenerateContent"] {
                route(
                    &format!("/models/model-1:{method}"),
                    gemini,
                    |why| json!({"error": {"code": 400, "message": why}}),
                );
            }
        }
        "openrouter" => route("/chat/completions", openrouter, |why| {
            let raw = json!({"error": {"message": why}}).to_string();
            json!({"error": {"code": 400, "message": "Provider returned error", "metadata": {"raw": raw}}})
        }),
        "ollama" => {
            server.page(
                "/api/show",
                Page::json(json!({"model_info": {"general.architecture": "a", "a.context_length": 40960}})),
            );
            route("/api/chat", ollama, |why| json!({"error": why}));
        }
        other => panic!("no format for {other}"),
    }
}

pub fn event_stream(events: &[Value]) -> Page {
    let name = |event: &Value| event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    let data = |event: &Value| event.as_str().map_or_else(|| event.to_string(), str::to_owned);
    Page::new(
        "text/event-stream",
        events.iter().map(|event| format!("{}data: {}\n\n", name(event), data(event))).collect::<String>(),
    )
}

fn items(list: &Value) -> std::slice::Iter<'_, Value> {
    list.as_array().map_or(&[][..], Vec::as_slice).iter()
}

fn require(holds: bool, refusal: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(refusal.into()) }
}

fn text_of(content: &Value) -> String {
    content.as_str().map_or_else(|| items(content).filter_map(|part| part["text"].as_str()).collect(), str::to_owned)
}

fn message(role: &str, text: impl Into<String>) -> Value {
    json!({"role": role, "content": text.into()})
}

/// The request for the script. `image` is in base64, or a data URL.
fn request<'a>(
    messages: Vec<Value>,
    schemas: impl Iterator<Item = &'a Value>,
    image: Option<&Value>,
) -> Result<Value, String> {
    for schema in schemas {
        let is_plain =
            schema["type"] == "object" && ["oneOf", "anyOf", "allOf"].iter().all(|key| schema.get(key).is_none());
        require(is_plain, "A tool's schema must be an object with no oneOf, allOf, or anyOf at the top level.")?;
    }
    Ok(json!({"messages": messages, "image": image.and_then(|image| image.as_str()?.rsplit(',').next())}))
}

fn responses(hit: &Hit, script: Script) -> Served {
    let body = hit.json();
    let (mut messages, mut image) = (vec![message("system", text_of(&body["instructions"]))], None);
    for item in items(&body["input"]) {
        image = image.or(items(&item["content"]).find_map(|part| part.get("image_url")));
        match item["type"].as_str() {
            Some("reasoning") => {
                require(item["encrypted_content"] == "encrypted", "The encrypted content could not be verified.")?
            }
            Some("function_call") => {
                let is_output =
                    |other: &Value| other["type"] == "function_call_output" && other["call_id"] == item["call_id"];
                require(items(&body["input"]).any(is_output), "No tool output found for function call.")?;
            }
            Some("function_call_output") => messages.push(message("tool", text_of(&item["output"]))),
            _ => messages.push(message(item["role"].as_str().unwrap(), text_of(&item["content"]))),
        }
    }
    let Answer { text, calls } =
        script(&request(messages, items(&body["tools"]).map(|tool| &tool["parameters"]), image)?);
    let mut output = vec![json!({"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "encrypted"})];
    output.push(json!({"type": "message", "id": "msg", "role": "assistant", "content": [{"type": "output_text", "text": text}]}));
    for (at, (name, mut args)) in calls.into_iter().enumerate() {
        // A tool is strict unless it says otherwise, and the model must then give every argument.
        let strict = items(&body["tools"]).find(|tool| tool["name"] == name && tool["strict"] != false);
        for key in strict.into_iter().flat_map(|tool| tool["parameters"]["properties"].as_object().unwrap().keys()) {
            args.as_object_mut().unwrap().entry(key).or_insert(json!(""));
        }
        output.push(json!({"type": "function_call", "call_id": format!("call_{at}"), "name": name, "arguments": args.to_string()}));
    }
    let usage = json!({"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS, "cache_write_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}});
    let response = json!({"id": "r", "object": "response", "created_at": 1, "status": "completed", "model": body["model"], "output": output, "usage": usage});
    if body["stream"] != true {
        return Ok(Page::json(response));
    }
    let mut events = vec![json!({"type": "response.output_text.delta", "output_index": 1, "delta": text})];
    events.extend(
        (0..)
            .zip(&output)
            .map(|(at, item)| json!({"type": "response.output_item.done", "output_index": at, "item": item})),
    );
    events.push(json!({"type": "response.completed", "response": response}));
    Ok(event_stream(&events))
}

fn codex(hit: &Hit, script: Script) -> Served {
    let body = hit.json();
    require(body["stream"] == true && body["store"] == false, "Stream must be true, and store false")?;
    require(body["instructions"].is_string(), "Instructions are required")?;
    require(body.get("max_output_tokens").is_none(), "Unsupported parameter: max_output_tokens")?;
    let is_identified = ["originator", "version", "chatgpt-account-id"].iter().all(|name| !hit.header(name).is_empty());
    require(is_identified, "The model requires a newer version of Codex.")?;
    responses(hit, script)
}

/// A message's blocks, without what may change between requests.
fn blocks_of(content: &Value) -> Vec<Value> {
    let mut blocks = content.as_array().cloned().unwrap_or_else(|| vec![json!({"type": "text", "text": content})]);
    for block in &mut blocks {
        block.as_object_mut().unwrap().shift_remove("cache_control");
    }
    blocks
}

fn anthropic(hit: &Hit, script: Script) -> Served {
    let body = hit.json();
    let breakpoints = hit.body.matches("\"cache_control\"").count();
    require(
        breakpoints <= 4 && body["max_tokens"].is_u64(),
        "max_tokens is required, with at most 4 cache_control blocks",
    )?;
    let mut prefix = Sha256::new_with_prefix(json!([blocks_of(&body["system"]), body["tools"]]).to_string());
    let signature = |prefix: &Sha256| hex::encode(prefix.clone().finalize());
    let (mut messages, mut image, mut unanswered) =
        (vec![message("system", text_of(&body["system"]))], None, Vec::new());
    for turn in items(&body["messages"]) {
        for block in blocks_of(&turn["content"]) {
            match block["type"].as_str().unwrap() {
                "thinking" => require(
                    block["signature"] == signature(&prefix),
                    "The block is bound to a different conversation.",
                )?,
                "tool_use" => unanswered.push(block["id"].clone()),
                "tool_result" => {
                    unanswered.retain(|id| *id != block["tool_use_id"]);
                    messages.push(message("tool", text_of(&block["content"])));
                }
                "image" => image = Some(block["source"]["data"].clone()),
                _ => {
                    require(
                        block["text"] != "" && unanswered.is_empty(),
                        "Empty text, or tool_use without tool_result.",
                    )?;
                    messages.push(message(turn["role"].as_str().unwrap(), text_of(&block["text"])));
                }
            }
            prefix.update(block.to_string());
        }
    }
    let Answer { text, calls } =
        script(&request(messages, items(&body["tools"]).map(|tool| &tool["input_schema"]), image.as_ref())?);
    let mut content = vec![json!({"type": "thinking", "thinking": "", "signature": signature(&prefix)})];
    // The text between tool calls goes into the hidden thinking.
    content.extend(calls.is_empty().then(|| json!({"type": "text", "text": text})));
    let stop = if calls.is_empty() { "end_turn" } else { "tool_use" };
    content.extend(calls.iter().map(|(name, args)| json!({"type": "tool_use", "id": format!("toolu_{}", fastrand::u32(..)), "name": name, "input": args})));
    let cached = if breakpoints > 0 { CACHED_TOKENS } else { 0 };
    let usage = json!({"input_tokens": 1000 - cached, "cache_read_input_tokens": cached, "output_tokens": 100});
    if body["stream"] != true {
        return Ok(Page::json(
            json!({"id": "m", "type": "message", "role": "assistant", "content": content, "stop_reason": stop, "usage": usage}),
        ));
    }
    let mut events = vec![json!({"type": "message_start", "message": {"id": "m", "content": [], "usage": usage}})];
    for (index, mut block) in content.into_iter().enumerate() {
        let delta = match block["type"].as_str().unwrap() {
            "thinking" => {
                json!({"type": "signature_delta", "signature": std::mem::replace(&mut block["signature"], json!(""))})
            }
            "text" => json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))}),
            _ => {
                json!({"type": "input_json_delta", "partial_json": std::mem::replace(&mut block["input"], json!({})).to_string()})
            }
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 100}}));
    events.push(json!({"type": "message_stop"}));
    Ok(event_stream(&events))
}

fn gemini(hit: &Hit, script: Script) -> Served {
    let body = hit.json();
    let (mut messages, mut image) = (vec![message("system", text_of(&body["systemInstruction"]["parts"]))], None);
    for turn in items(&body["contents"]) {
        let first_call = items(&turn["parts"]).find(|part| part.get("functionCall").is_some());
        require(
            first_call.is_none_or(|call| call["thoughtSignature"] == "of-call"),
            "Function call is missing a thought_signature.",
        )?;
        image = image.or(items(&turn["parts"]).find_map(|part| part["inline_data"].get("data")));
        let outputs = items(&turn["parts"]).filter_map(|part| part["functionResponse"]["response"]["content"].as_str());
        messages.extend(outputs.map(|output| message("tool", output)));
        let text = Some(text_of(&turn["parts"])).filter(|text| !text.is_empty());
        messages.extend(text.map(|text| message(turn["role"].as_str().unwrap(), text)));
    }
    let schemas = items(&body["tools"][0]["functionDeclarations"]).map(|tool| &tool["parametersJsonSchema"]);
    let Answer { text, calls } = script(&request(messages, schemas, image)?);
    let mut parts = vec![json!({"text": text, "thoughtSignature": "of-text"})];
    parts.extend(calls.iter().map(|(name, args)| json!({"functionCall": {"name": name, "args": args}})));
    if let Some(first_call) = parts.get_mut(1) {
        first_call["thoughtSignature"] = json!("of-call");
    }
    let answer = json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1000, "cachedContentTokenCount": CACHED_TOKENS, "candidatesTokenCount": 100}});
    Ok(if hit.path.contains("stream") { event_stream(&[answer]) } else { Page::json(answer) })
}

/// In front of Gemini.
fn openrouter(hit: &Hit, script: Script) -> Served {
    let body = hit.json();
    let thought = |text| json!({"type": "reasoning.text", "text": text, "format": "google-gemini-v1", "index": 0});
    let encrypted = json!({"type": "reasoning.encrypted", "data": "opaque", "format": "google-gemini-v1", "index": 0});
    let details = json!([thought("Let me see."), encrypted]);
    for turn in items(&body["messages"]).filter(|turn| turn.get("tool_calls").is_some()) {
        require(turn["reasoning_details"] == details, "Function call is missing a thought_signature.")?;
    }
    let image =
        items(&body["messages"]).flat_map(|turn| items(&turn["content"])).find_map(|part| part["image_url"].get("url"));
    let messages =
        items(&body["messages"]).map(|turn| message(turn["role"].as_str().unwrap(), text_of(&turn["content"])));
    let schemas = items(&body["tools"]).map(|tool| &tool["function"]["parameters"]);
    let Answer { text, calls } = script(&request(messages.collect(), schemas, image)?);
    let calls: Vec<Value> = (0..)
        .zip(calls)
        .map(|(at, (name, args))| json!({"index": at, "id": format!("c{at}"), "type": "function", "function": {"name": name, "arguments": args.to_string()}}))
        .collect();
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS}, "cost": 0.002});
    if body["stream"] != true {
        let message = json!({"role": "assistant", "content": text, "tool_calls": calls, "reasoning_details": details});
        return Ok(Page::json(
            json!({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}], "usage": usage}),
        ));
    }
    let pieces = [thought("Let me "), thought("see."), encrypted].map(|detail| json!({"reasoning_details": [detail]}));
    let deltas = pieces.into_iter().chain([json!({"content": text, "tool_calls": calls})]);
    let mut events: Vec<Value> = deltas.map(|delta| json!({"choices": [{"index": 0, "delta": delta}]})).collect();
    events.extend([
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": usage}),
        json!("[DONE]"),
    ]);
    Ok(event_stream(&events))
}

fn ollama(hit: &Hit, script: Script) -> Served {
    let body = hit.json();
    let image = items(&body["messages"]).find_map(|turn| turn["images"].get(0));
    let tokens = (hit.body.len() - image.map_or(0, |image| image.to_string().len())) as u64 / 4;
    let mut messages = body["messages"].as_array().unwrap().clone();
    if tokens > body["options"]["num_ctx"].as_u64().unwrap_or(OLLAMA_DEFAULT_CONTEXT) {
        require(body["truncate"] != false, "the input length exceeds the context length")?;
        messages = vec![message("system", ""), messages.pop().unwrap()];
    }
    let Answer { text, calls } =
        script(&request(messages, items(&body["tools"]).map(|tool| &tool["function"]["parameters"]), image)?);
    let calls: Vec<Value> =
        calls.iter().map(|(name, args)| json!({"function": {"name": name, "arguments": args}})).collect();
    let said = json!({"message": {"role": "assistant", "content": text, "tool_calls": calls}, "done": false});
    let mut end = json!({"done": true, "done_reason": "stop", "prompt_eval_count": 1000, "eval_count": 100});
    if body["stream"] == false {
        end["message"] = said["message"].clone();
        return Ok(Page::json(end));
    }
    Ok(Page::new("application/x-ndjson", format!("{said}\n{end}\n")))
}
