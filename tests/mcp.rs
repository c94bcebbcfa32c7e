//! The MCP client, against the reference servers and one that misbehaves.

use std::process::Command;

use serde_json::json;

use crate::support::*;

const MOODY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/moody-server.js");

fn reference(server: &str) -> String {
    format!("{}/node_modules/@modelcontextprotocol/server-{server}/dist/index.js", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn the_reference_servers_work_over_both_transports() {
    let (errand, port) = (Errand::new(), free_port());
    let serve = || {
        Program::serving(
            Command::new("node").args([&reference("everything"), "streamableHttp"]).env("PORT", port.to_string()),
            port,
        )
    };
    let server = serve();
    errand.ok(&["mcp", "add", "web", "--url", &format!("http://127.0.0.1:{port}/mcp")]);
    errand.ok(&["mcp", "add", "local", "--", "node", &reference("everything"), "stdio"]);
    for server in ["web", "local"] {
        assert_eq!(errand.tool(&format!("{server}__echo"), json!({"message": "çay"})), "Echo: çay");
        assert_has(errand.tool(&format!("{server}__get-tiny-image"), json!({})), "[image: image/png]");
        assert_has(errand.tool_error(&format!("{server}__get-sum"), json!({"a": 1})), "missing properties 'b'");
    }
    // It forgets its sessions.
    drop(server);
    let _server = serve();
    assert_eq!(errand.tool("web__echo", json!({"message": "again"})), "Echo: again");

    let note = errand.file("notes/a.txt", "buy tea");
    errand.ok(&["mcp", "add", "notes", "--", "node", &reference("filesystem"), "notes"]);
    let write = json!({"path": note, "content": "gone"});
    assert_eq!(errand.tool_with("notes__write_file", write, &[])["status"], "refused");
    assert_eq!(errand.tool("notes__read_text_file", json!({"path": note})), "buy tea");
    assert_has(
        errand.tool_error("notes__read_text_file", json!({"path": errand.path("notes/b.txt")})),
        "notes says: ENOENT",
    );
    errand.ok(&["config", "tools.notes__read_text_file", "never"]);
    assert_has(errand.tool_error("notes__read_text_file", json!({"path": note})), "never");
    errand.ok(&["mcp", "rm", "notes"]);
    assert_lacks(errand.ok(&["tool", "ls"]), "notes__");
    assert_eq!(errand.json(&["mcp", "ls"]).as_array().unwrap().len(), 2);
}

#[test]
fn a_picture_in_an_answer_reaches_the_model() {
    let steps = [step("", &[("local__get-tiny-image", json!({}))]), finish("A logo.", &[])];
    let model = ScriptedModel::cast(&[("describe", &steps)]);
    let address = model.server.url("/v1");
    let errand =
        Errand::new().configured(&format!("[models.default]\nmodel = 'm'\nbase_url = '{address}'\nimages = true"));
    errand.ok(&["mcp", "add", "local", "--", "node", &reference("everything"), "stdio"]);
    errand.ok(&["do", "describe the tiny image of local"]);
    let requests = model.requests("agent");
    assert_lacks(&requests[0], "data:image/");
    assert_has(requests.last().unwrap(), "data:image/jpeg;base64,/9j/");
}

#[test]
fn a_program_that_speaks_only_the_2026_protocol_is_called() {
    let (errand, script) = (Errand::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/new-stdio-server.js"));
    errand.ok(&["mcp", "add", "clock", "--", "node", script]);
    assert_eq!(errand.tool("clock__time", json!({})), "teatime");
}

#[test]
fn errand_serves_a_client_of_the_2026_protocol() {
    let (errand, site) = (Errand::new(), Site::new("<h1>Tea</h1>"));
    let mut client = NodeClient::start(&errand, "new-mcp-client.js", &[Errand::BINARY, "mcp", "serve"]);
    assert_eq!(client.ask(json!(["getNegotiatedProtocolVersion"])), "2026-07-28");
    assert_lacks(client.ask(json!(["listTools"])), "run_head");
    errand.add("head", &site, "return page.textContent('h1')", &[]);
    assert_has(client.ask(json!(["changed"])), "list_changed");
    assert_has(client.ask(json!(["listTools"])), "run_head");
    let answer = client.ask(json!(["callTool", {"name": "run_head", "arguments": {}}]));
    assert_eq!(answer["structuredContent"]["result"], "Tea");
}

#[test]
fn a_server_that_hangs_or_dies_costs_only_its_own_calls() {
    let errand = Errand::new().with("ERRAND_API_KEY", "not-for-servers");
    errand.ok(&["mcp", "add", "other", "--", "node", MOODY]);
    errand.ok(&["mcp", "add", "moody", "--env", "TOKEN=hush-hush", "--", "node", MOODY]);
    let added = errand.json(&["mcp", "ls"])[0].take();
    let tools = added["tools"].as_array().unwrap();
    assert_eq!(tools.len(), 5);
    let variables = errand.tool(tools[1].as_str().unwrap(), json!({}));
    assert!(
        variables.contains("hush-hush")
            && !variables.contains("not-for-servers")
            && errand.files_with("hush-hush").is_empty()
    );
    errand.tool("moody__grow", json!({}));
    assert_has(errand.ok(&["tool", "ls"]), "moody__grown");

    let pid = |server| errand.tool(&format!("{server}__pid"), json!({}));
    let before = [pid("moody"), pid("other")];
    let _waiting = Program::of(&errand, &["tool", "run", "moody__hang", "--yes"]);
    assert_eq!((pid("moody"), errand.tool("wc", json!({"input": "a"}))), (before[0].clone(), "0 1 1\n".into()));
    assert_has(errand.tool_error("moody__die", json!({})), "out of tea");
    let after = [pid("moody"), pid("other")];
    assert!(after[0] != before[0] && after[1] == before[1]);
    errand.ok(&["config", "limits.tool_seconds", "1"]);
    assert_has(errand.tool_error("moody__hang", json!({})), "did not answer in 1 s");

    assert_has(errand.fails(1, &["mcp", "add", "mute", "--", "sh", "-c", "echo no key >&2"]), "no key");
    assert_has(errand.ok(&["tool", "ls"]), "other__pid");
    errand.ok(&["daemon", "stop"]);
    eventually("the servers to end", || {
        after
            .iter()
            .all(|pid| errand.shell(&format!("ps -o stat= -p {pid} | grep -v Z; true")).is_empty())
            .then_some(())
    });
}

#[test]
fn a_secret_in_a_header_goes_to_its_own_site_only() {
    let (errand, site) = (Errand::new(), Site::new(""));
    site.handle("/mcp", |hit| Page::from(hit.header("authorization")).status(500));
    site.page("/moved", Page::redirect(&site.elsewhere("/stolen")).status(307));
    errand.set_secret("tracker", "127.0.0.1", "s3cret-token");
    let add = |code, name, url: String| {
        errand.fails(code, &["mcp", "add", name, "--url", &url, "--header", "Authorization: Bearer {{tracker}}"])
    };
    assert_has(add(3, "a", site.elsewhere("/mcp")), "is for 127.0.0.1");
    assert!(site.hits("/mcp").is_empty());
    assert_lacks(add(1, "b", site.url("/mcp")), "s3cret-token");
    assert_eq!(site.hits("/mcp")[0].header("authorization"), "Bearer s3cret-token");
    add(1, "c", site.url("/moved"));
    assert!(site.hits("/stolen").is_empty());
}

#[test]
fn another_clients_file_imports() {
    let errand = Errand::new().with("KEY", "from-the-shell");
    let file = errand.file(
        "mcp.json",
        format!(
            "\u{feff}{{\"mcpServers\": {{ // mine\r\n\
             \"My Tools\": {{\"command\": \"node\", \"args\": [{MOODY:?},], \"env\": {{\"A\": \"${{KEY}}\", \"B\": \"a//b\"}}}},\r\n\
             \"old\": {{\"type\": \"sse\", \"url\": \"http://127.0.0.1:1/sse\"}}, \"typo\": {{\"command\": [1]}} }} }}"
        ),
    );
    assert_has(errand.fails(3, &["mcp", "import", &file]), "moody-server.js");
    let report = errand.json(&["mcp", "import", &file, "--yes"]);
    assert_has(errand.tool(report[0]["tools"][1].as_str().unwrap(), json!({})), r#""A":"from-the-shell","B":"a//b""#);
    assert_has(&report[1]["error"], "SSE");
    assert_has(&report[2]["error"], "command: invalid type");
    assert_eq!(errand.json(&["mcp", "ls"])[0]["name"], "my-tools");
}
