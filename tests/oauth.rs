//! Signing in: to the official MCP SDK's authorization server, and to servers with Notion's and OpenAI's flows.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Write},
    process::Child,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::*;

/// A command that has shown its link, and waits.
struct SignIn {
    command: Child,
    link: String,
}

impl SignIn {
    fn begin(errand: &Errand, arguments: &[&str]) -> Self {
        Self::with_secret(errand, arguments, "")
    }

    fn with_secret(errand: &Errand, arguments: &[&str], secret: &str) -> Self {
        let mut command = errand.spawn(&[arguments, &["--yes"]].concat());
        writeln!(command.stdin.as_ref().unwrap(), "{secret}").unwrap();
        let (pid, stderr) = (command.id(), BufReader::with_capacity(1, command.stderr.as_mut().unwrap()));
        let mut said = Vec::new();
        let mut lines = stderr.lines().map(Result::unwrap).inspect(|line| said.push(line.clone()));
        let link = waiting_on(pid, || lines.find(|line| line.starts_with("http")));
        Self { link: link.unwrap_or_else(|| panic!("no link in {said:?}")), command }
    }

    fn paste(self, address: &str) -> Self {
        writeln!(self.command.stdin.as_ref().unwrap(), "{address}").unwrap();
        self
    }

    /// As someone whose browser is on another machine.
    fn by_pasting(self) -> (bool, String) {
        let address = redirect_of(&self.link);
        self.paste(&address).outcome()
    }

    fn by_browser(self) -> (bool, String) {
        curl(&["--location", &self.link]);
        self.outcome()
    }

    fn outcome(self) -> (bool, String) {
        let output = self.command.finish();
        (output.status.success(), String::from_utf8([output.stderr, output.stdout].concat()).unwrap())
    }
}

fn redirect_of(link: &str) -> String {
    curl(&["--output", "/dev/null", "--write-out", "%{redirect_url}", link])
}

#[track_caller]
fn succeeded((is_ok, said): (bool, String)) -> String {
    assert!(is_ok, "{said}");
    said
}

fn notes_server(errand: &Errand, arguments: &[&str]) -> NodeServer {
    let server = NodeServer::start("oauth-mcp-server.js", arguments);
    assert_has(errand.call(&["mcp", "add", "notes", "--url", &server.url("/mcp")]).err, "errand mcp login notes");
    server
}

#[test]
fn an_mcp_server_of_either_protocol_is_signed_in_to_and_refreshed_once() {
    for era in ["new", "old"] {
        let errand = Errand::new();
        let server = notes_server(&errand, &[era]);
        assert_has(errand.fails(3, &["mcp", "login", "notes"]), "--yes");
        assert_has(succeeded(SignIn::begin(&errand, &["mcp", "login", "notes"]).by_browser()), "1 tool");
        assert_eq!(errand.tool("notes__whoami", json!({})), "ada, by [secret]");
        let state = server.state(json!({"access": []}));
        let version = state["versions"].as_array().unwrap().last().unwrap();
        assert_eq!(version == "2026-07-28", era == "new", "{version}");
        assert!(errand.files_with(state["refresh"][0].as_str().unwrap()).is_empty());

        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_has(errand.tool("notes__whoami", json!({})), "ada"));
            }
        });
        errand.ok(&["daemon", "stop"]);
        assert_has(errand.tool("notes__whoami", json!({})), "ada");
        assert_eq!(server.state(json!({"access": [], "refresh": []}))["refreshes"], 1);

        let expired = errand.tool_error("notes__whoami", json!({}));
        assert_has(&expired, "errand mcp login notes");
        assert_lacks(&expired, "refresh-");
        succeeded(SignIn::begin(&errand, &["mcp", "login", "notes"]).by_pasting());
        assert_has(errand.tool("notes__whoami", json!({})), "ada");
        errand.ok(&["mcp", "logout", "notes"]);
        assert_has(errand.call(&["tool", "run", "notes__whoami"]).err, "errand mcp login notes");
    }
}

#[test]
fn a_wrong_address_can_be_pasted_again_and_a_refusal_keeps_the_old_tokens() {
    let errand = Errand::new();
    let server = notes_server(&errand, &["new"]);
    server.state(json!({"lifetime": 1}));
    let sign_in = SignIn::begin(&errand, &["mcp", "login", "notes"]);
    let (link, address) = (sign_in.link.clone(), redirect_of(&sign_in.link));
    assert_has(curl(&[&address.replace("state=", "state=x")]), "another sign-in");
    let said = succeeded(sign_in.paste(&link).paste(&format!(" '{address}' ")).outcome());
    assert_has(said, "That address has no code");

    // No request is refused: the token is renewed because its time is up.
    eventually("a refresh", || {
        errand.tool("notes__whoami", json!({}));
        (server.state(json!({}))["refreshes"] != 0).then_some(())
    });
    server.state(json!({"refuses": true, "tools": ["whoami", "search"]}));
    eventually("the new tool", || errand.ok(&["tool", "ls"]).contains("notes__search").then_some(()));
    let (is_ok, said) = SignIn::begin(&errand, &["mcp", "login", "notes"]).by_browser();
    assert!(!is_ok && said.contains("access_denied"), "{said}");
    assert_has(errand.tool("notes__search", json!({})), "ada");
}

#[test]
fn a_sign_in_outlives_a_stop_an_outage_and_a_broken_config() {
    let errand = Errand::new();
    let server = notes_server(&errand, &["old"]);
    server.state(json!({"lifetime": 1, "isDown": true}));
    succeeded(SignIn::begin(&errand, &["mcp", "login", "notes"]).by_browser());
    eventually("a refresh that fails", || {
        assert_has(errand.tool("notes__whoami", json!({})), "ada");
        (server.state(json!({}))["refreshes"] != 0).then_some(())
    });
    // The token is due as its session is closed.
    server.state(json!({"isDown": false}));
    errand.ok(&["daemon", "stop"]);

    errand.ok(&["config", "desktop", "false"]);
    let before = server.state(json!({"access": [], "lifetime": 3600}))["refresh"].take();
    errand.file("home/config.toml", "limits = = 3");
    errand.call(&["mcp", "ls"]);
    assert_ne!(server.state(json!({"access": []}))["refresh"], before);
    errand.file("home/config.toml", "");
    assert_has(errand.tool("notes__whoami", json!({})), "ada");
}

#[test]
fn a_server_that_registers_no_one_takes_the_users_own_client() {
    let errand = Errand::new();
    let _server = notes_server(&errand, &["old", "closed"]);
    assert_has(errand.fails(1, &["mcp", "login", "notes", "--yes"]), "--client-id");
    let arguments = ["mcp", "login", "notes", "--client-id", "own", "--client-secret"];
    succeeded(SignIn::with_secret(&errand, &arguments, "own-secret").by_pasting());
    assert_has(errand.tool("notes__whoami", json!({})), "ada");
}

#[test]
fn the_ui_signs_in_with_a_pasted_address() {
    let errand = Errand::new();
    let _server = notes_server(&errand, &["new"]);
    let terminal = Terminal::open(&errand, "");
    terminal.expect("Request").press(&["Tab", "6"]).write("/MCP notes").press(&["Enter"]).expect("Enter signs in");
    terminal.press(&["g", "Enter"]).expect("Sign in to notes").expect("/authorize?");
    let screen = terminal.screen();
    let in_box = screen
        .lines()
        .filter_map(|line| line.rsplit('│').map(str::trim).find(|part| !part.is_empty() && !part.contains(' ')));
    let link: String = in_box.skip_while(|line| !line.starts_with("http")).take_while(|line| line.is_ascii()).collect();
    terminal.write("nonsense").press(&["Enter"]).expect("has no code").press(&["C-u"]);
    terminal.write(&redirect_of(&link)).press(&["Enter"]).expect("Signed in to notes");
    assert_has(errand.tool("notes__whoami", json!({})), "ada");
}

#[test]
fn notion_is_signed_in_to_with_the_users_integration() {
    let (errand, notion) = (Errand::new(), NodeServer::start("notion-server.js", &[]));
    let (page, api) = ("0123456789abcdef0123456789abcdef", notion.url("/v1"));
    let connect = ["notion", "connect", page, "--api", &api, "--client-id", "integration"];
    let (is_ok, said) = SignIn::with_secret(&errand, &connect, "wrong").by_pasting();
    assert!(!is_ok && said.contains("invalid_client"), "{said}");
    succeeded(SignIn::with_secret(&errand, &connect, "secret_1").by_pasting());

    let first = notion.state(json!({"token": "expired", "overloaded": 2}))["refresh"].take();
    errand.ok(&["notion", "sync"]);
    let state = notion.state(json!({"token": "expired", "refresh": "revoked"}));
    assert!(state["overloaded"].as_i64() < Some(0) && state["faults"] == json!([]) && first.is_string(), "{state}");
    assert_has(errand.fails(1, &["notion", "sync"]), "errand notion login");
    succeeded(SignIn::begin(&errand, &["notion", "login"]).by_pasting());
    errand.ok(&["notion", "sync"]);
}

fn fields(query: &str) -> HashMap<String, String> {
    url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}

/// The code is the challenge itself, so that the exchange can be checked against it.
fn serve_openai(server: &Site) {
    const REDIRECT: &str = "http://localhost:1455/auth/callback";
    let refusal = |why: &str| Page::json(json!({"error": {"message": why}})).status(401);
    server.handle("/oauth/authorize", move |hit| {
        let asked = fields(hit.path.split_once('?').unwrap().1);
        let is_right = asked["redirect_uri"] == REDIRECT && asked["code_challenge_method"] == "S256";
        if !is_right || !asked["scope"].contains("offline_access") {
            return refusal("invalid request");
        }
        Page::redirect(&format!("{REDIRECT}?code={}&state={}", asked["code_challenge"], asked["state"]))
    });
    server.handle("/oauth/token", move |hit| {
        if hit.header("content-type") == "application/json" {
            let tokens = json!({"access_token": "second", "refresh_token": "spent"});
            return if hit.json()["refresh_token"] == "own" { Page::json(tokens) } else { refusal("already used") };
        }
        let form = fields(&hit.body);
        if form["code"] != BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"])) {
            return refusal("wrong verifier");
        }
        let claims = json!({"https://api.openai.com/auth": {"chatgpt_account_id": "account"}}).to_string();
        let id_token = format!("e30.{}.signature", BASE64_URL_SAFE_NO_PAD.encode(claims));
        Page::json(json!({"access_token": "first", "refresh_token": "own", "id_token": id_token}))
    });
}

#[test]
fn a_chatgpt_subscription_gets_a_refresh_token_of_its_own() {
    let (errand, server) = (Errand::new(), Site::new(""));
    serve_openai(&server);
    let accept = |token: &'static str| {
        let end = json!({"id": "r", "status": "completed", "model": "gpt-6-sol", "output": []});
        let answer = wire::event_stream(&[
            json!({"type": "response.output_text.delta", "output_index": 0, "delta": "OK"}),
            json!({"type": "response.completed", "response": end}),
        ]);
        server.handle("/responses", move |hit| match [hit.header("authorization"), hit.header("chatgpt-account-id")] {
            [bearer, "account"] if bearer.ends_with(token) => answer.clone(),
            _ => Page::json(json!({"detail": "expired"})).status(401),
        });
    };
    let (base, token_url) = (server.url(""), server.url("/oauth/token"));
    let errand = errand.configured(&format!(
        "[models.default]\nprovider = 'chatgpt'\nmodel = 'gpt-6-sol'\nbase_url = '{base}'\ntoken_url = '{token_url}'"
    ));
    assert_has(errand.call(&["do", "say OK"]).err, "errand model login");
    succeeded(SignIn::begin(&errand, &["model", "login"]).by_pasting());
    for token in ["first", "second"] {
        accept(token);
        assert_has(errand.ok(&["do", "say OK"]), "OK");
    }
    accept("third");
    assert_has(errand.fails(1, &["do", "say OK"]), "errand model login");
    let refreshes = server.hits("/oauth/token").into_iter().skip(1).map(|hit| hit.json()["refresh_token"].take());
    assert_eq!(refreshes.collect::<Value>(), json!(["own", "spent"]));

    ["openai", "chatgpt"].iter().for_each(|name| _ = errand.ok(&["config", "models.default.provider", name]));
    assert_eq!(errand.json(&["model", "ls"])[0]["has_key"], false);
}
