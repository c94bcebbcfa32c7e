//! Each provider, against a server that speaks its wire format.

use serde_json::{Value, json};

use crate::support::*;

struct Wire {
    provider: &'static str,
    path: &'static str,
    key_header: (&'static str, &'static str),
    /// Where the user's text is in a request.
    prompt: &'static str,
    answer: Value,
    refusal: (u16, Value),
    models: (&'static str, Value),
}

fn wires() -> Vec<Wire> {
    let chat_completions = |provider| Wire {
        provider,
        path: "/chat/completions",
        key_header: ("authorization", "Bearer key-123"),
        prompt: "/messages/1/content",
        answer: json!({"id": "c", "object": "chat.completion", "created": 1, "model": "model-1",
            "usage": {"prompt_tokens": 12, "completion_tokens": 3, "total_tokens": 15},
            "choices": [{"index": 0, "message": {"role": "assistant", "content": "OK"}, "finish_reason": "stop"}]}),
        refusal: (
            401,
            json!({"error": {"message": "Bad key key-123", "type": "invalid_request_error", "code": "invalid_api_key"}}),
        ),
        models: (
            "/models",
            json!({"object": "list", "data": [{"id": "model-1", "object": "model", "created": 1, "owned_by": "x"}]}),
        ),
    };
    let mut wires = Vec::from(["openai", "openrouter", "compatible"].map(chat_completions));
    wires.push(Wire {
        provider: "anthropic",
        path: "/messages",
        key_header: ("x-api-key", "key-123"),
        prompt: "/messages/0/content",
        answer: json!({"id": "m", "type": "message", "role": "assistant", "model": "model-1", "content": [{"type": "text", "text": "OK"}],
            "stop_reason": "end_turn", "usage": {"input_tokens": 12, "output_tokens": 3}}),
        refusal: (401, json!({"type": "error", "error": {"type": "authentication_error", "message": "Bad key key-123"}})),
        models: ("/models", json!({"data": [{"id": "model-1", "type": "model", "display_name": "One", "lifecycle": "active",
            "created_at": "2026-01-01T00:00:00Z"}], "has_more": false})),
    });
    wires.push(Wire {
        provider: "gemini",
        path: "/models/model-1:generateContent",
        key_header: ("x-goog-api-key", "key-123"),
        prompt: "/contents/0/parts/0/text",
        answer: json!({"candidates": [{"content": {"role": "model", "parts": [{"text": "OK"}]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 12, "candidatesTokenCount": 3, "totalTokenCount": 15}}),
        refusal: (400, json!({"error": {"code": 400, "message": "Bad key key-123", "status": "INVALID_ARGUMENT", "details": [{"reason": "API_KEY_INVALID"}]}})),
        models: ("/models", json!({"models": [{"name": "models/model-1"}]})),
    });
    wires.push(Wire {
        provider: "ollama",
        path: "/api/chat",
        key_header: ("content-type", "application/json"),
        prompt: "/messages/1/content",
        answer: json!({"model": "model-1", "message": {"role": "assistant", "content": "OK"}, "done": true, "done_reason": "stop", "prompt_eval_count": 12, "eval_count": 3}),
        refusal: (401, json!({"error": "Bad key key-123"})),
        models: ("/api/tags", json!({"models": [{"name": "model-1", "model": "model-1"}]})),
    });
    wires
}

#[test]
fn every_provider_answers_lists_retries_and_refuses() {
    for wire in wires() {
        let (errand, server) = (Errand::new(), Site::new(""));
        errand.ok(&["model", "add", "model-1", "--provider", wire.provider, "--base-url", &server.url("")]);
        assert_eq!(errand.feed(&["model", "key"], "key-123\n").code, 0);
        assert!(errand.files_with("key-123").is_empty());

        let busy =
            |seconds| Page::json(json!({"error": {"message": "Slow down"}})).status(429).header("retry-after", seconds);
        server.in_turn(
            wire.path,
            vec![busy("0"), Page::json(wire.answer), Page::json(wire.refusal.1).status(wire.refusal.0), busy("3600")],
        );
        assert_has(errand.ok(&["model", "test"]), "model-1 answers");
        let request = server.hits(wire.path).pop().unwrap();
        assert_eq!(request.header(wire.key_header.0), wire.key_header.1);
        assert_has(request.json().pointer(wire.prompt).unwrap(), "Say OK.");
        assert_has(request.path + &request.body, "model-1");
        let usage = &errand.json(&["usage"])[0];
        assert_eq!((&usage["input_tokens"], &usage["output_tokens"]), (&json!(12), &json!(3)), "{}", wire.provider);

        assert_has(errand.fails(1, &["model", "test"]), "Bad key [key]. The key was refused");
        assert_has(errand.fails(1, &["model", "test"]), "Try again in 3600 s");
        assert_eq!(server.hits(wire.path).len(), 4);

        server.page(wire.models.0, Page::json(wire.models.1));
        assert_eq!(errand.ok(&["model", "available"]), "model-1\n");
        assert_eq!(errand.json(&["network"])[0]["kind"], "model");
    }
}

#[test]
fn a_provider_that_is_silent_garbled_or_has_no_key() {
    let server = Site::new("");
    let errand = Errand::new().with("ERRAND_MODEL", "m-high").with("ERRAND_BASE_URL", &server.url(""));
    server.in_turn("/chat/completions", vec!["<h1>A web page</h1>".into(), Page::from("").slow(600_000)]);
    assert_has(errand.fails(1, &["model", "test"]), "could not be read");
    assert_eq!(server.hits("/chat/completions")[0].json()["model"], "m-high");
    errand.ok(&["config", "limits.model_seconds", "1"]);
    assert_has(errand.fails(1, &["model", "test"]), "limits.model_seconds");
    assert_has(Errand::new().with("ERRAND_MODEL", "claude-sonnet-5").fails(1, &["model", "test"]), "ANTHROPIC_API_KEY");
}

#[test]
fn a_subscription_is_refreshed_once_and_a_cut_off_stream_is_an_error() {
    let (errand, server) = (Errand::new(), Site::new(""));
    let auth = json!({"tokens": {"access_token": "stale", "refresh_token": "first", "account_id": "account"}});
    errand.ok(&["model", "import", &errand.file("auth.json", auth.to_string()), "--model", "gpt-5"]);
    errand.ok(&["config", "models.default.base_url", &server.url("")]);
    errand.ok(&["config", "models.default.token_url", &server.url("/token")]);
    let event = |data: Value| format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap());
    let start = event(json!({"type": "response.output_text.delta", "output_index": 0, "content_index": 0,
        "item_id": "i", "logprobs": [], "sequence_number": 1, "delta": "OK"}));
    let end = event(json!({"type": "response.completed", "sequence_number": 2, "response": {
        "id": "r", "object": "response", "created_at": 1, "status": "completed", "model": "gpt-5", "output": [],
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        "usage": {"input_tokens": 12, "output_tokens": 3, "total_tokens": 15,
            "input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}},
    }}));
    let whole = Page::new("text/event-stream", format!("{start}{end}"));
    server.page("/token", Page::json(json!({"access_token": "fresh", "refresh_token": "second"})).slow(300));
    server.handle("/responses", move |hit| match (hit.header("authorization"), hit.header("chatgpt-account-id")) {
        ("Bearer fresh", "account") => whole.clone(),
        _ => Page::json(json!({"detail": "expired"})).status(401),
    });

    for call in [errand.spawn(&["model", "test"]), errand.spawn(&["model", "test"])] {
        let output = call.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    errand.ok(&["daemon", "stop"]);
    errand.ok(&["model", "test"]);
    assert_eq!(
        server.hits("/token").iter().map(|hit| hit.json()["refresh_token"].clone()).collect::<Vec<_>>(),
        ["first"]
    );
    assert_eq!(server.hits("/responses")[0].json()["stream"], true);

    server.page("/responses", Page::new("text/event-stream", start));
    assert_has(errand.fails(1, &["model", "test"]), "cut off");
}

#[test]
fn a_key_does_not_follow_its_model_to_another_provider() {
    let errand = Errand::new();
    errand.ok(&["model", "add", "gpt-5-mini"]);
    assert_eq!(errand.feed(&["model", "key"], "key-123\n").code, 0);
    let has_key =
        |key, value| errand.json(&["config", &format!("models.default.{key}"), value])["models"][0]["has_key"].take();
    assert_eq!([has_key("model", "gpt-5"), has_key("provider", "anthropic")], [true, false]);
}
