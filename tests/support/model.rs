//! A scripted model, behind OpenAI's chat completions.

use std::sync::Mutex;

use serde_json::{Value, json};

use super::{Errand, Page, Site};

const PATH: &str = "/v1/chat/completions";

pub struct ScriptedModel {
    pub server: Site,
}

pub fn script_answer(body: &str, hosts: &[&str]) -> Value {
    let script = format!("async function run(page, context) {{\nawait page.goto(context.url);\n{body}\n}}");
    json!({"script": script, "name": "chore", "hosts": hosts, "every": "1h", "cron": "", "problem": ""})
}

fn role(request: &Value) -> &'static str {
    let system = request["messages"][0]["content"].as_str().unwrap();
    [("You review the data flow", "flow"), ("You review what", "capabilities"), ("You help to mend", "pick")]
        .iter()
        .find(|(start, _)| system.starts_with(start))
        .map_or("write", |(_, role)| role)
}

impl ScriptedModel {
    /// It writes each of `answers` in turn, and approves everything.
    pub fn new(answers: &[Value]) -> Self {
        let approval = json!({"reason": "It does what was asked.", "approve": true});
        Self::reviewing(answers, approval.clone(), approval)
    }

    pub fn reviewing(answers: &[Value], flow: Value, capabilities: Value) -> Self {
        let (server, answers) = (Site::new(""), Mutex::new(answers.to_vec()));
        server.handle(PATH, move |hit| {
            let mut answers = answers.lock().unwrap();
            let answer = match role(&hit.json()) {
                "flow" => flow.clone(),
                "capabilities" => capabilities.clone(),
                _ if answers.len() > 1 => answers.remove(0),
                _ => answers[0].clone(),
            };
            if answer.is_null() {
                return Page::json(json!({"error": {"message": "no access"}})).status(403);
            }
            let content = answer.as_str().map_or_else(|| answer.to_string(), str::to_owned);
            if hit.json()["stream"] == true {
let event = |delta: Value, end: Value| format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta, "finish_reason": end}]}));
let pieces: String = content.split_inclusive(' ').map(|piece| event(json!({"content": piece}), Value::Null)).collect();
let usage = json!({"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}});
return Page::new("text/event-stream", format!("{pieces}{}data: {usage}\n\ndata: [DONE]\n\n", event(json!({}), json!("stop"))));
}
Page::json(json!({ "choices": [{"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}],
                "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100},
            }))
        });
        Self { server }
    }

    pub fn errand(&self) -> Errand {
        Errand::new()
            .with("ERRAND_MODEL", "scripted")
            .with("ERRAND_BASE_URL", &self.server.url("/v1"))
            .with("ERRAND_API_KEY", "test-key")
    }

    /// `role` is write, pick, flow or capabilities.
    pub fn requests(&self, wanted: &str) -> Vec<Value> {
        self.all_requests().into_iter().filter(|request| role(request) == wanted).collect()
    }

    pub fn all_requests(&self) -> Vec<Value> {
        self.server.hits(PATH).iter().map(|hit| hit.json()).collect()
    }
}
