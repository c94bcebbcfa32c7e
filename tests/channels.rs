//! Channels that are added by URL, the feed, reports, and a task's own words. Hosted services are scripted.

use std::{os::unix::fs::PermissionsExt, process::Command};

use serde_json::{Value, json};

use crate::support::*;

fn hits(site: &Site, path: &str, count: usize) -> Vec<Hit> {
    eventually(path, || Some(site.hits(path)).filter(|hits| hits.len() >= count))
}

/// A text field of a multipart form.
fn form_field(hit: &Hit, name: &str) -> String {
    let rest = hit.body.split_once(&format!("name=\"{name}\"\r\n\r\n")).unwrap_or_default().1;
    rest.split("\r\n--").next().unwrap().into()
}

fn refusal(status: u16, answer: Value) -> Page {
    Page::json(answer).status(status)
}

#[test]
fn a_long_alert_with_a_picture_keeps_to_each_services_limits() {
    let (errand, site, api) = (Errand::new(), Site::new("<h1>Lamp</h1>"), Site::new(""));
    let (host, server) = (format!("127.0.0.1:{}", api.port), api.url("/"));
    let (telegram, joining) = ("/bot12:hush-hush/sendMessage", "/_matrix/client/v3/join/%23shop:home.test");
    let is_limited = std::sync::atomic::AtomicBool::new(true);
    api.handle(telegram, move |hit| match hit.json()["chat_id"].as_str().unwrap() {
        _ if hit.json()["text"].as_str().unwrap().encode_utf16().count() > 4096 => {
            refusal(400, json!({"description": "Bad Request: message is too long"}))
        }
        "-2" => refusal(400, json!({"description": "upgraded", "parameters": {"migrate_to_chat_id": -1002}})),
        "-1002" if is_limited.swap(false, std::sync::atomic::Ordering::SeqCst) => {
            refusal(429, json!({"description": "Too Many Requests", "parameters": {"retry_after": 1}}))
        }
        _ => Page::json(json!({"ok": true})),
    });
    api.page("/push/message", Page::json(json!({"id": 1}))).page("/hook", "").page("/id", "");
    api.handle("/1/messages.json", |hit| match form_field(hit, "message").chars().count() {
        1..=1024 if form_field(hit, "retry").parse().is_ok_and(|seconds: u32| seconds >= 30) => "".into(),
        _ => refusal(400, json!({"errors": ["message or retry is invalid"]})),
    });
    api.page("/_matrix/client/v3/login", Page::json(json!({"access_token": "syt"})));
    api.page("/_matrix/client/v3/account/whoami", Page::json(json!({"user_id": "@ada:home.test"})));
    api.page(joining, Page::json(json!({"room_id": "!r:home.test"})));
    for (name, url) in [
        ("telegram", format!("tgram://12:hush-hush/1:7/-2?server={server}")),
        ("gotify", format!("gotify://{host}/push/hush-hush")),
        ("pushover", format!("pover://hush-user@hush-hush/phone/pad?interval=5&server={server}")),
        ("matrix", format!("matrix://ada:hush-hush@{host}/#shop")),
        ("json", format!("json://{host}/hook?+X-Key=hush-hush&:message=text&:from=errand")),
    ] {
        errand.ok(&["channel", "add", name, &url]);
    }
    errand.ok(&["channel", "add", "id", "--webhook", &api.url("/id")]);
    assert_lacks(errand.json(&["channel", "ls"]), "hush");
    errand.add("lamp", &site, "context.notify('<b>*😀'.repeat(1000))", &["--screenshot", "--priority", "urgent"]);
    errand.run("lamp");

    // The first chat is not told again when the second is retried.
    let sent = hits(&api, telegram, 5);
    let chats: Vec<Value> = sent.iter().map(|hit| hit.json()["chat_id"].clone()).collect();
    assert_eq!(chats, ["1", "-2", "-1002", "-2", "-1002"]);
    let first = sent[0].json();
    assert_eq!((&first["message_thread_id"], &first["parse_mode"]), (&json!(7), &Value::Null));
    let text = first["text"].as_str().unwrap();
    assert!(text.starts_with("lamp\n<b>*😀") && text.ends_with(&site.url("/")), "{text}");
    assert_has(&hits(&api, "/bot12:hush-hush/sendPhoto", 1)[0].body, "JFIF");

    let gotify = &hits(&api, "/push/message", 1)[0];
    assert_eq!((gotify.header("x-gotify-key"), &gotify.json()["priority"]), ("hush-hush", &json!(10)));
    let pushover = hits(&api, "/1/messages.json", 1);
    let fields = ["priority", "device", "url"].map(|name| form_field(&pushover[0], name));
    assert_eq!((pushover.len(), fields), (1, ["2".into(), "phone,pad".into(), site.url("/")]));
    let hook = &hits(&api, "/hook", 1)[0];
    assert_eq!((hook.header("x-key"), &hook.json()["from"]), ("hush-hush", &json!("errand")));
    assert!(hook.json()["text"].is_string() && hook.json()["attachments"][0]["base64"].is_string());

    // The room has answered 404 so far. Its retries have one transaction id, and need no second sign-in.
    let waiting = || errand.json(&["channel", "ls"]).as_array().unwrap().iter().any(|view| view["waiting"] != 0);
    hits(&api, joining, 2);
    assert!(waiting());
    assert_eq!(api.hits("/_matrix/client/v3/login").len(), 1);
    let id = hits(&api, "/id", 1)[0].json()["id"].as_str().unwrap().to_owned();
    let event = format!("/_matrix/client/v3/rooms/!r:home.test/send/m.room.message/errand-{id}-text");
    api.page(&event, Page::json(json!({"event_id": "$1"})));
    errand.ok(&["channel", "add", "matrix", &format!("matrix://ada:hush-hush@{host}/#shop")]);
    eventually("the deliveries", || (!waiting()).then_some(()));
    let posted = api.hits(&event);
    assert!(posted.len() > 1 && posted[0].json()["m.mentions"] == json!({}));
    assert_eq!(errand.files_with("hush-hush"), Vec::<std::path::PathBuf>::new());
}

#[test]
fn other_urls_go_to_apprise_and_errors_name_no_token() {
    let errand = Errand::new();
    let folder = errand.path("bin");
    let errand = errand.with("PATH", &folder);
    assert_has(errand.fails(2, &["channel", "add", "x", "signal://hush-hush/1"]), "pipx install apprise");
    for bad in ["tgram://hush-hush/1", "gotify://", "pover://hush-hush", "https://example.com/hush-hush", "hush-hush"] {
        assert_lacks(errand.fails(2, &["channel", "add", "x", bad]), "hush");
    }
    let script = "#!/bin/sh\n[ $1 = --dry-run ] && exit\nread -r body\necho \"WARNING - $APPRISE_URLS got $body with $*\"; exit 1";
    std::fs::set_permissions(errand.file("bin/apprise", script), PermissionsExt::from_mode(0o700)).unwrap();
    assert_eq!(errand.feed(&["channel", "add", "x", "-"], "signal://hush-hush/1\n").code, 0);
    let said = errand.fails(1, &["channel", "test", "x"]);
    assert_has(&said, "signal://…/1 got This is a test of the channel x. with -v");
    assert_eq!(said.matches("signal://").count(), 1);
}

#[test]
fn reports_in_a_tasks_own_words_reach_the_feed() {
    let shop =
        |price| format!("<title>Kettle</title><h1>Kettle</h1><p class=price>€{price}</p><button>Add to cart</button>");
    let (errand, site) = (Errand::new(), Site::new(shop("24.50")));
    let task =
        errand.propose("every Monday, send me the price", &site, &["--yes", "--name", "kettle", "--tag", "shops"]);
    assert_eq!(task["schedule"]["kind"], "cron");
    assert_eq!(errand.run("kettle")["notifications"][0]["body"], "The price is 24.50 EUR.");
    let own = ["--alert-title", "Now {price} {currency}", "--alert-body", "Was {old.price} <&>\n{prise}"];
    errand.ok(&[&["set", "kettle"], &own[..]].concat());
    site.page("/", shop("19.99"));
    let told = &errand.run("kettle")["notifications"][0];
    assert_eq!(told["title"], "Now 19.99 EUR");
    assert_has(told["body"].as_str().unwrap(), "Was 24.50 <&>\n{prise}\n(Not filled: prise. The fields are price, ");
    errand.add("other", &site, "context.notify('\\uffff\\x01]]>')", &[]);
    errand.run("other");

    let api = errand.json(&["remote", "enable", "--port", &free_port().to_string()]);
    let narrow = errand.json(&["remote", "token", "add", "narrow", "--task", "other"]);
    let get = |path: &str, made: &Value| {
        let url = format!("{}{path}token={}", api["url"].as_str().unwrap(), made["token"].as_str().unwrap());
        Command::new("curl").args(["-s", "--noproxy", "*", &url]).finish().stdout
    };
    let entries =
        |query: &str, made| feed_rs::parser::parse(&get(&format!("/feed.atom?{query}"), made)[..]).unwrap().entries;
    let counts = [entries("", &api), entries("tag=shops&", &api), entries("task=other&", &api), entries("", &narrow)];
    assert_eq!(counts.each_ref().map(Vec::len), [3, 2, 1, 1]);
    let newest = &counts[1][0];
    assert_eq!(newest.links[0].href, site.url("/"));
    assert_has(newest.content.as_ref().unwrap().body.as_ref().unwrap(), "Was 24.50 &lt;&amp;&gt;<br>{prise}");
    for (path, made, refusal) in [
        ("/tasks?", &api, "Send a token"),
        ("/feed.atom?tag=shop&", &api, "No task has the tag"),
        ("/feed.atom?task=kettle&", &narrow, "No task is named"),
    ] {
        assert_has(String::from_utf8(get(path, made)).unwrap(), refusal);
    }
}
