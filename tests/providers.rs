//! Each provider, against a server that speaks its wire format.

use serde_json::{Value, json};

use crate::support::*;

const PROVIDERS: [(&str, &str); 6] = [
    ("openai", "/responses"),
    ("chatgpt", "/responses"),
    ("anthropic", "/messages"),
    ("gemini", "/models/model-1:streamGenerateContent"),
    ("openrouter", "/chat/completions"),
    ("ollama", "/api/chat"),
];

#[test]
fn every_provider_passes_the_model_test_and_books_its_cache() {
    for (provider, path) in PROVIDERS {
        let model = ScriptedModel::cast(&[]);
        let errand = model.through(provider);
        assert!(errand.files_with("key-123").is_empty());
        errand.ok(&["config", "prices.model-1", "[10, 20, 1]"]);
        let report = errand.json(&["model", "test"]);
        assert!(report["checks"].as_array().unwrap().iter().all(|check| check["failure"].is_null()), "{report}");
        assert_eq!((&report["status"], report["roles"].as_array().unwrap().len()), (&json!("ok"), 8));

        let (header, key) = match provider {
            "anthropic" => ("x-api-key", "key-123"),
            "gemini" => ("x-goog-api-key", "key-123"),
            "chatgpt" => ("authorization", "Bearer token"),
            _ => ("authorization", "Bearer key-123"),
        };
        assert_eq!(model.server.hits(path)[0].header(header), key, "{provider}");
        let (cached, cost) = match provider {
            "ollama" => (0, "$0.0600"),
            "openrouter" => (wire::CACHED_TOKENS, "$0.0100"),
            _ => (wire::CACHED_TOKENS, "$0.0240"),
        };
        let usage = &errand.json(&["usage"])[0];
        assert_eq!([&usage["input_tokens"], &usage["cached_tokens"]], [5000, 5 * cached], "{provider}");
        assert_has(errand.ok(&["usage"]), cost);
        assert_eq!(errand.json(&["network"])[0]["kind"], "model");
    }
}

#[test]
fn through_every_provider_a_job_keeps_its_reasoning_and_a_request_becomes_a_task() {
    let site = Site::new("<h1>Shop</h1><p>The code is 17.</p><a href=/next>Next</a>");
    site.page("/next", "<h1>Tea</h1>");
    for (provider, path) in PROVIDERS {
        let steps = [
            step("", &[("page_click", json!({"ref": "@Next", "note": "The front page says 17."}))]),
            step("", &[("page_read", json!({}))]),
            finish("It is 17.", &[]),
        ];
        let script = script_answer("return page.textContent('h1')", &[]);
        let model = ScriptedModel::cast(&[("find the code", &steps), ("write", &[script])]);
        let errand = model.through(provider);
        let server = format!("{}/tests/support/union-server.js", env!("CARGO_MANIFEST_DIR"));
        errand.ok(&["mcp", "add", "union", "--", "node", &server]);
        let said = errand.call(&["do", "find the code", "--url", &site.url("/"), "--mode", "single"]);
        assert_eq!(said.code, 0, "{provider}: {}", said.err);
        assert_has(&said.err, "· The front page says 17.");
        assert_eq!(
            said.err.matches("spend.job_usd cannot limit it").count(),
            usize::from(!["chatgpt", "openrouter"].contains(&provider))
        );

        let of_agent: Vec<_> =
            model.server.hits(path).into_iter().filter(|hit| hit.body.contains("union__find")).collect();
        assert_eq!(of_agent.len(), 3, "{provider} refused a request");
        assert_has(&of_agent[2].body, "The front page says 17.");
        let reasoning = match provider {
            "openai" | "chatgpt" => "\"encrypted_content\"",
            "anthropic" => "\"signature\"",
            "gemini" => "of-call",
            "openrouter" => "opaque",
            _ => "\"tool_name\"",
        };
        assert_eq!(of_agent[2].body.matches(reasoning).count(), 2, "{provider}");

        let task = errand.propose("give me the heading", &site, &["--yes"]);
        assert_eq!(errand.run(task["name"].as_str().unwrap())["result"], "Shop", "{provider}");
    }
}

#[test]
fn a_long_job_on_anthropic_outlives_the_summary_of_its_steps() {
    let site = Site::new("<h1>Shop</h1>");
    let visit = |number| {
        site.page(&format!("/{number}"), format!("<h1>Page {number}</h1>"));
        step("", &[("page_goto", json!({"url": site.url(&format!("/{number}")), "note": format!("Fact {number}.")}))])
    };
    let steps: Vec<Value> = (1..=13).map(visit).chain([finish("Done.", &[])]).collect();
    let model = ScriptedModel::cast(&[("read them all", &steps)]);
    model.through("anthropic").ok(&["do", "read them all", "--url", &site.url("/")]);
    let of_agent: Vec<_> =
        model.server.hits("/messages").into_iter().filter(|hit| hit.json()["tools"].is_array()).collect();
    let returned: Vec<usize> = of_agent.iter().map(|hit| hit.body.matches("\"signature\"").count()).collect();
    assert_eq!(returned, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0, 1]);
    assert_has(&of_agent[13].body, "1. Fact 1.");
}

#[test]
fn an_error_inside_a_stream_is_retried() {
    let overloaded = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let failed = json!({"type": "response.failed", "response": {"id": "r", "status": "failed", "model": "m", "output": [],
        "error": {"code": "server_error", "message": "Overloaded"}}});
    let upstream =
        json!({"error": {"code": 502, "message": "Overloaded"}, "choices": [{"delta": {}, "finish_reason": "error"}]});
    for (provider, page) in [
        ("anthropic", wire::event_stream(&[overloaded])),
        ("openai", wire::event_stream(&[failed])),
        ("openrouter", wire::event_stream(&[upstream])),
        ("gemini", wire::event_stream(&[json!({"error": {"code": 503, "message": "Overloaded"}})])),
        ("ollama", Page::json(json!({"error": "Overloaded"}))),
    ] {
        let (model, (_, path)) =
            (ScriptedModel::cast(&[]), PROVIDERS.into_iter().find(|each| each.0 == provider).unwrap());
        let errand = model.through(provider);
        model.server.page(path, page);
        assert_has(errand.fails(1, &["do", "say hello"]), "Overloaded. Try again later");
        assert_eq!(model.server.hits(path).len(), 3, "{provider}");
    }
}

#[test]
fn a_refusal_gives_its_cause_and_its_wait() {
    let error = |status, error: Value| Page::json(json!({"error": error})).status(status);
    let raw = json!({"error": {"message": "Too many tools"}}).to_string();
    let wrong_key = json!({"message": "Bad key key-123", "details": [{"reason": "API_KEY_INVALID"}]});
    for (provider, page, expected) in [
        ("openai", error(401, json!({"message": "Bad key key-123"})), "Bad key [key]. The key was refused"),
        ("openai", error(429, json!({"message": "No credit", "code": "insufficient_quota"})), "Check your credit"),
        ("anthropic", error(429, json!({"message": "Slow down"})).header("retry-after", "3600"), "Try again in 3600 s"),
        ("gemini", error(400, wrong_key), "Bad key [key]. The key was refused"),
        ("gemini", error(429, json!({"message": "Quota", "details": [{"retryDelay": "90.5s"}]})), "Try again in 91 s"),
        (
            "openrouter",
            error(400, json!({"message": "Provider returned error", "metadata": {"raw": raw}})),
            "error: Too many tools",
        ),
        ("openrouter", error(200, json!({"code": 402, "message": "No credit"})), "Check your credit"),
        ("ollama", error(401, json!("Bad key key-123")), "Bad key [key]. The key was refused"),
    ] {
        let (model, (_, path)) =
            (ScriptedModel::cast(&[]), PROVIDERS.into_iter().find(|each| each.0 == provider).unwrap());
        let (errand, path) = (model.through(provider), path.replace("streamG", "g"));
        model.server.page(&path, page);
        assert_has(errand.fails(1, &["model", "test"]), expected);
        assert_eq!(model.server.hits(&path).len(), 1, "{expected}");
    }
}

#[test]
fn a_model_that_cannot_serve_its_roles_fails_the_test() {
    let (errand, server) = (Errand::new(), Site::new(""));
    server.handle("/chat/completions", |hit| match hit.json() {
        body if body["tools"].is_array() || hit.body.contains("image_url") => {
            Page::json(json!({"error": "Not supported"})).status(400)
        }
        _ => Page::json(json!({"choices": [{"message": {"content": "{\"sum\": 42}"}, "finish_reason": "stop"}]})),
    });
    // As a gateway that has no Responses API.
    errand.ok(&["model", "add", "openai:small", "--base-url", &server.url("")]);
    let said = errand.call(&["model", "test"]);
    assert_has(&said.out, "✓ JSON to a schema\n  ✗ tool calls: The provider answered 400: Not supported");
    assert_has(&said.out, "models.default.images false");
    assert_eq!(said.code, 1);
    assert_has(said.err, "cannot serve these of its roles: agent.");
    errand.ok(&["model", "add", "claude-sonnet-5-5", "--name", "big"]);
    errand.ok(&["config", "roles.agent", "big"]);
    assert_has(errand.ok(&["model", "test", "default"]), "mend, answer, learn and judge");
}

#[test]
fn ollama_is_never_sent_more_than_fits() {
    let model = ScriptedModel::cast(&[]);
    let errand = model.through("ollama");
    errand.ok(&["model", "test"]);
    assert_eq!(model.server.hits("/api/chat")[1].json()["format"]["required"], json!(["sum"]));
    model
        .server
        .page("/api/show", Page::json(json!({"model_info": {"general.architecture": "a", "a.context_length": 2048}})));
    assert_has(errand.fails(1, &["do", "say hello"]), "the model's context holds 2048");
    assert_eq!(model.server.hits("/api/chat").len(), 5);
}

#[test]
fn models_come_from_the_providers_own_list() {
    let named = |key: &str, extra: Value| {
        let mut hidden = extra;
        hidden[key] = json!("old");
        json!([{key: "model-2"}, {key: "model-1"}, hidden])
    };
    for (provider, path, list) in [
        ("openai", "/models", json!({"data": named("id", json!({"shutdown_date": "2026-12-11"}))})),
        ("anthropic", "/models", json!({"data": named("id", json!({"lifecycle": "retired"}))})),
        (
            "gemini",
            "/models",
            json!({"models": named("name", json!({"supportedGenerationMethods": ["embedContent"]}))}),
        ),
        ("chatgpt", "/models", json!({"models": named("slug", json!({"visibility": "hide"}))})),
        ("ollama", "/api/tags", json!({"models": [{"name": "model-1"}, {"name": "model-2"}]})),
    ] {
        let model = ScriptedModel::cast(&[]);
        model.server.page(path, Page::json(list));
        assert_eq!(model.through(provider).ok(&["model", "available"]), "model-1\nmodel-2\n", "{provider}");
    }
    let errand = Errand::new();
    assert_has(errand.fails(2, &["model", "add", "no-such-model"]), "--provider");
    assert_eq!(errand.json(&["model", "ls"]), json!([]));
    assert_has(errand.with("ERRAND_MODEL", "no-such-model").fails(1, &["model", "test"]), "Which provider");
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
    errand.ok(&["model", "import", &errand.file("auth.json", auth.to_string()), "--model", "gpt-6-sol"]);
    errand.ok(&["config", "models.default.base_url", &server.url("")]);
    errand.ok(&["config", "models.default.token_url", &server.url("/token")]);
    let start = json!({"type": "response.output_text.delta", "output_index": 0, "delta": "OK"});
    let end = json!({"type": "response.completed", "response": {"id": "r", "status": "completed", "model": "gpt-6-sol", "output": []}});
    let whole = wire::event_stream(&[start.clone(), end]);
    server.page("/token", Page::json(json!({"access_token": "fresh", "refresh_token": "second"})).slow(300));
    server.handle("/responses", move |hit| match (hit.header("authorization"), hit.header("chatgpt-account-id")) {
        ("Bearer fresh", "account") => whole.clone(),
        _ => Page::json(json!({"detail": "expired"})).status(401),
    });

    for call in [errand.spawn(&["do", "say OK"]), errand.spawn(&["do", "say OK"])] {
        let output = call.finish();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    errand.ok(&["daemon", "stop"]);
    errand.ok(&["do", "say OK"]);
    assert_eq!(
        server.hits("/token").iter().map(|hit| hit.json()["refresh_token"].clone()).collect::<Vec<_>>(),
        ["first"]
    );
    assert_eq!(server.hits("/responses")[0].json()["stream"], true);

    server.page("/responses", wire::event_stream(&[start]));
    assert_has(errand.fails(1, &["model", "test"]), "cut off");
}

#[test]
fn a_key_does_not_follow_its_model_to_another_provider() {
    let errand = Errand::new();
    errand.ok(&["model", "add", "gpt-6-luna"]);
    assert_eq!(errand.feed(&["model", "key"], "key-123\n").code, 0);
    let has_key =
        |key, value| errand.json(&["config", &format!("models.default.{key}"), value])["models"][0]["has_key"].take();
    assert_eq!([has_key("model", "gpt-6-sol"), has_key("provider", "anthropic")], [true, false]);
}

#[test]
fn a_model_is_set_up_from_the_providers_list() {
    let (errand, server) = (Errand::new(), Site::new(""));
    server.handle("/models", |hit| match hit.header("authorization") {
        "Bearer key-123" => Page::json(json!({"data": [{"id": "large"}, {"id": "small"}, {"id": "tts-1"}]})),
        _ => Page::json(json!({"error": "No key"})).status(401),
    });
    let terminal = Terminal::open(&errand, &format!("model add --provider openai --base-url {}", server.url("")));
    terminal.expect("The key").write("key-123").press(&["Enter"]).expect("2. small");
    assert_lacks(terminal.screen(), "tts-1");
    terminal.write("2").press(&["Enter"]);
    let saved = eventually("the key", || {
        Some(errand.json(&["model", "ls"])[0].take()).filter(|model| model["has_key"] == true)
    });
    assert_eq!(saved["model"], "small");
}
