//! A scripted model, behind OpenAI's chat completions.

use std::sync::{Arc, Mutex};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Errand, Page, Site, wire};

const PATH: &str = "/v1/chat/completions";

pub struct ScriptedModel {
    pub server: Site,
    script: Arc<dyn Fn(&Value) -> Value + Send + Sync>,
}

pub fn script_answer(body: &str, hosts: &[&str]) -> Value {
    let script = format!("async function run(page, context) {{\nawait page.goto(context.url);\n{body}\n}}");
    json!({"script": script, "name": "chore", "hosts": hosts, "every": "1h", "cron": "", "problem": ""})
}

/// An answer of the agent's that calls tools.
pub fn step(thought: &str, calls: &[(&str, Value)]) -> Value {
    json!({"thought": thought, "calls": calls})
}

pub fn finish(answer: &str, sources: &[&str]) -> Value {
    step("", &[("finish", json!({"answer": answer, "complete": true, "sources": sources}))])
}

/// The names of a request's tools.
pub fn offered(request: &Value) -> Vec<String> {
    request["tools"].as_array().unwrap().iter().map(|tool| tool["function"]["name"].as_str().unwrap().into()).collect()
}

/// What a role says where a test does not care.
fn usual(role: &str) -> Option<Value> {
    Some(match role {
        "flow" | "capabilities" => json!({"reason": "It does what was asked.", "approve": true}),
        "verify" => json!({"reason": "It shows.", "worked": true}),
        "watch" => json!({"watch": ""}),
        "learn" => json!({"lessons": []}),
        "repeat" => json!({"why": "It only reads.", "needs": "script", "question": ""}),
        _ => return None,
    })
}

/// Answers `errand model test` as a capable model would.
fn pass_check(request: &Value) -> Value {
    let last = request["messages"].as_array().unwrap().last().unwrap();
    if let Some(image) = request["image"].as_str() {
        let pixels = image::load_from_memory(&BASE64_STANDARD.decode(image).unwrap()).unwrap().into_rgb8();
        let strongest = (0..3).max_by_key(|channel| pixels.get_pixel(0, 0)[*channel]).unwrap();
        return json!(["Red.", "Green.", "Blue."][strongest]);
    }
    match said_in(request) {
        _ if last["role"] == "tool" => json!(format!("The code is {}.", last["content"])),
        said if said.contains("locker 7") => step("", &[("locker_code", json!({"locker": 7}))]),
        said if said.contains("17 + 25") => json!({"sum": 42}),
        _ => json!("OK"),
    }
}

/// An argument such as "@Tea" becomes the reference of the outline's line with Tea in it.
fn with_references(mut answer: Value, request: &Value) -> Value {
    fn resolve(argument: &mut Value, outline: &str) {
        if let Some(name) = argument.as_str().and_then(|name| name.strip_prefix('@')) {
            let line = outline.lines().find(|line| line.contains(name) && line.trim_start().starts_with('e'));
            *argument = json!(line.and_then(|line| line.split_whitespace().next()).unwrap_or("e999"));
        }
        for inner in argument.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
            resolve(inner, outline);
        }
    }
    let said = said_in(request);
    for call in answer.get_mut("calls").and_then(Value::as_array_mut).into_iter().flatten() {
        resolve(&mut call[1], said.rsplit("The page now:").next().unwrap());
    }
    answer
}

/// All that a request says, but for its tools.
pub fn said_in(request: &Value) -> String {
    let text = |content: &Value| match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    request["messages"].as_array().unwrap().iter().map(|message| text(&message["content"]) + "\n").collect()
}

fn role(request: &Value) -> &'static str {
    let system = request["messages"][0]["content"].as_str().unwrap();
    [
        ("You review the data flow", "flow"),
        ("You review what", "capabilities"),
        ("You help to mend", "pick"),
        ("You are errand's agent", "agent"),
        ("You check one action", "verify"),
        ("You keep the notes", "learn"),
        ("You decide how a web job", "repeat"),
        ("You read what a script", "judge"),
        ("You decide whether a request", "watch"),
        ("You are being tested", "check"),
    ]
    .iter()
    .find(|(start, _)| system.starts_with(start))
    .map_or("write", |(_, role)| role)
}

/// A stream comes in pieces, the arguments of calls too.
fn page_of(answer: &Value, is_streamed: bool) -> Page {
    if answer.is_null() {
        return Page::json(json!({"error": {"message": "no access"}})).status(403);
    }
    let content = answer.get("thought").unwrap_or(answer).as_str().map_or_else(|| answer.to_string(), str::to_owned);
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100});
    if !is_streamed {
        let message = json!({"role": "assistant", "content": content});
        return Page::json(
            json!({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}], "usage": usage}),
        );
    }
    let mut deltas: Vec<Value> = content.split_inclusive(' ').map(|piece| json!({"content": piece})).collect();
    for (index, call) in answer["calls"].as_array().into_iter().flatten().enumerate() {
        let function = json!({"name": call[0], "arguments": ""});
        deltas.push(json!({"tool_calls": [{"index": index, "id": format!("id{index}"), "type": "function", "function": function}]}));
        for piece in call[1].to_string().split_inclusive(':') {
            deltas.push(json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}));
        }
    }
    let event = |delta: &Value, end| {
        format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta, "finish_reason": end}]}))
    };
    let pieces: String = deltas.iter().map(|delta| event(delta, None)).collect();
    let end = event(&json!({}), Some(if answer["calls"].is_array() { "tool_calls" } else { "stop" }));
    Page::new(
        "text/event-stream",
        format!("{pieces}{end}data: {}\n\ndata: [DONE]\n\n", json!({"choices": [], "usage": usage})),
    )
}

impl ScriptedModel {
    /// It gives each of `answers` in turn, and approves everything.
    pub fn new(answers: &[Value]) -> Self {
        let approval = json!({"reason": "It does what was asked.", "approve": true});
        Self::reviewing(answers, approval.clone(), approval)
    }

    pub fn reviewing(answers: &[Value], flow: Value, capabilities: Value) -> Self {
        let answers = Mutex::new(answers.to_vec());
        Self::answering(move |role, _| {
            let mut answers = answers.lock().unwrap();
            match role {
                "flow" => flow.clone(),
                "capabilities" => capabilities.clone(),
                "learn" | "watch" => usual(role).unwrap(),
                _ if answers.len() > 1 => answers.remove(0),
                _ => answers[0].clone(),
            }
        })
    }

    /// Each part is for a role, or for the agent whose goal has those words. It gives its answers in turn.
    pub fn cast(parts: &[(&str, &[Value])]) -> Self {
        let parts: Mutex<Vec<(String, Vec<Value>)>> =
            Mutex::new(parts.iter().map(|(key, answers)| ((*key).into(), answers.to_vec())).collect());
        Self::answering(move |role, request| {
            let users = request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "user");
            let goal = users.filter_map(|message| message["content"].as_str()).rfind(|text| {
                !text.contains("The page now:") && parts.lock().unwrap().iter().any(|(key, _)| text.contains(key))
            });
            let is_meant =
                |key: &str| if role == "agent" { goal.is_some_and(|goal| goal.contains(key)) } else { key == role };
            match parts.lock().unwrap().iter_mut().find(|(key, _)| is_meant(key)) {
                Some((_, answers)) if answers.len() > 1 => with_references(answers.remove(0), request),
                Some((_, answers)) => with_references(answers[0].clone(), request),
                None => usual(role).unwrap_or_default(),
            }
        })
    }

    /// `answer` is given the role and the request.
    pub fn answering(answer: impl Fn(&str, &Value) -> Value + Send + Sync + 'static) -> Self {
        let server = Site::new("");
        let script: Arc<dyn Fn(&Value) -> Value + Send + Sync> = Arc::new(move |request| match role(request) {
            "check" => pass_check(request),
            role => answer(role, request),
        });
        let answer = script.clone();
        server.handle(PATH, move |hit| page_of(&answer(&hit.json()), hit.json()["stream"] == true));
        Self { server, script }
    }

    /// An errand whose saved model is this one, behind `provider`'s wire format.
    pub fn through(&self, provider: &str) -> Errand {
        let (errand, script) = (Errand::new(), self.script.clone());
        wire::serve(&self.server, provider, move |request| script(request));
        if provider == "chatgpt" {
            let auth = json!({"tokens": {"access_token": "token", "refresh_token": "first", "account_id": "account"}});
            errand.ok(&["model", "import", &errand.file("auth.json", auth.to_string()), "--model", "model-1"]);
            errand.ok(&["config", "models.default.base_url", &self.server.url("")]);
        } else {
            errand.ok(&["model", "add", "model-1", "--provider", provider, "--base-url", &self.server.url("")]);
            assert_eq!(errand.feed(&["model", "key"], "key-123\n").code, 0);
        }
        errand
    }

    pub fn errand(&self) -> Errand {
        Errand::new()
            .with("ERRAND_MODEL", "scripted")
            .with("ERRAND_BASE_URL", &self.server.url("/v1"))
            .with("ERRAND_API_KEY", "test-key")
    }

    /// `wanted` is a role, such as write.
    pub fn requests(&self, wanted: &str) -> Vec<Value> {
        self.all_requests().into_iter().filter(|request| role(request) == wanted).collect()
    }

    pub fn all_requests(&self) -> Vec<Value> {
        self.server.hits(PATH).iter().map(|hit| hit.json()).collect()
    }
}
