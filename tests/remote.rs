//! The remote API with curl, the relay with chrome-remote-interface, and `mcp serve` with the official SDK.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

#[derive(Clone)]
struct Caller {
    url: String,
    token: String,
}

impl Caller {
    fn of(made: Value) -> Self {
        Self { url: made["url"].as_str().unwrap().into(), token: made["token"].as_str().unwrap().into() }
    }

    fn enable(errand: &Errand) -> Self {
        Self::of(errand.json(&["remote", "enable", "--port", &free_port().to_string()]))
    }

    fn with(errand: &Errand, flags: &str) -> Self {
        Self::of(errand.json(&[vec!["remote", "token", "add"], flags.split(' ').collect()].concat()))
    }

    fn command(&self, path: &str, flags: &[&str]) -> Command {
        let mut curl = Command::new("curl");
        curl.args(["-sN", "--noproxy", "*", &format!("{}{path}", self.url)]).args(flags);
        curl.args((!self.token.is_empty()).then(|| format!("-HAuthorization: Bearer {}", self.token)));
        curl
    }

    fn curl(&self, path: &str, flags: &[&str]) -> (u16, Value) {
        let said = String::from_utf8(self.command(path, flags).arg("-w\n%{http_code}").finish().stdout).unwrap();
        let (body, status) = said.rsplit_once('\n').unwrap();
        (status.parse().unwrap(), serde_json::from_str(body).unwrap_or_else(|_| body.into()))
    }

    fn get(&self, path: &str) -> Value {
        let (status, body) = self.curl(path, &[]);
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    fn post(&self, path: &str, body: Value) -> (u16, Value) {
        self.curl(path, &["-d", &body.to_string()])
    }

    /// Gives what it has heard, once that holds `part`.
    fn follow(&self, errand: &Errand, flags: &[&str]) -> impl Fn(&str) -> String + use<> {
        let file = errand.file(&format!("events-{}", free_port()), "");
        let curl = Program::start(self.command("/events", flags).args(["-o", &file]));
        move |part| {
            let _alive = &curl;
            eventually(part, || {
                std::fs::read_to_string(&file).ok().filter(|heard| heard.contains(part) && heard.ends_with("\n\n"))
            })
        }
    }

    fn relay(&self, errand: &Errand, query: &str) -> NodeClient {
        let address = format!("{}/relay?token={}{query}", self.url.replace("http", "ws"), self.token);
        NodeClient::start(errand, "cdp-client.js", &[&address])
    }
}

#[test]
fn curl_runs_answers_cancels_and_resumes_a_stream() {
    let (site, errand) = (Site::new("<h1>Tea</h1>"), Errand::new());
    let body =
        "context.state.runs = (context.state.runs ?? 0) + 1; return await page.textContent('h1') + context.inputs.size";
    errand.add("tea", &site, body, &["--input", "size=S", "--header", "X-Key: sesame"]);
    errand.add("asker", &site, "return context.ask('Which?')", &[]);
    let api = Caller::enable(&errand);
    let heard = api.follow(&errand, &[]);
    heard("event: ready");

    let (status, run) = api.curl("/tasks/tea/runs", &["-XPOST"]);
    assert_eq!((status, &run["result"]), (200, &json!("TeaS")));
    assert_eq!(api.get(&format!("/runs/{}", run["id"].as_str().unwrap())), run);
    let first = heard("TeaS");
    let aside = api.post("/tasks/tea/runs", json!({"inputs": {"size": 2}})).1;
    assert_eq!((&aside["result"], &aside["notifications"]), (&json!("Tea2"), &json!([])));
    assert_eq!((&errand.run("tea")["changed"], &api.get("/tasks/tea")["state"]), (&json!(false), &json!({"runs": 2})));
    assert_eq!(api.get("/tasks/tea/results?limit=1").as_array().unwrap().len(), 1);
    assert_eq!(api.get("/tasks/tea/results?limit=2")[0]["inputs"], json!({"size": "2"}));
    assert_eq!(api.get("/tasks")[1]["name"], "tea");
    assert_lacks(json!([api.get("/tasks"), api.get("/tasks/tea")]), "sesame");
    let last = first.lines().rev().find_map(|line| line.strip_prefix("id: ")).unwrap();
    let resumed = api.follow(&errand, &["-H", &format!("Last-Event-ID: {last}")])("Tea2");
    assert_lacks(resumed, run["id"].as_str().unwrap());
    api.follow(&errand, &["-H", "Last-Event-ID: 7"])("event: lagged");

    for (cancels, ending) in [(false, "ok"), (true, "cancelled")] {
        let (status, queued) = api.post("/tasks/asker/runs", json!({"wait": false}));
        let (run, question) =
            (queued["id"].as_str().unwrap(), eventually("a question", || api.get("/questions").get(0).cloned()));
        let path = if cancels {
            format!("/runs/{run}/cancel")
        } else {
            format!("/questions/{}", question["id"].as_str().unwrap())
        };
        assert_eq!((status, api.post(&path, json!({"answer": "that"})).0), (202, 200));
        assert_eq!(api.get(&format!("/runs/{run}?wait=true"))["status"], ending);
        assert_has(api.get(&format!("/runs/{run}/log")), "goto");
    }
    heard("event: question");
    assert_has(api.get("/metrics").as_str().unwrap(), "errand_runs_total{status=\"ok\"} 4\n");
    assert_eq!(api.get("/health")["runs"]["cancelled"], 1);

    for (path, operations) in api.get("/openapi.json")["paths"].as_object().unwrap() {
        for method in operations.as_object().unwrap().keys().filter(|_| path != "/events") {
            assert_lacks(api.curl(path, &["-gX", &method.to_uppercase()]).1["error"].to_string(), "no such route");
        }
    }
    errand.ok(&["daemon", "stop"]);
    errand.ok(&["ls"]);
    assert_eq!(api.curl("/tasks", &[]).0, 200);
    errand.ok(&["remote", "disable"]);
    assert_eq!(api.curl("/tasks", &[]).0, 0);
}

#[test]
fn each_refusal_has_its_status_and_its_line_in_the_log() {
    let (site, errand) = (Site::new("<h1>Tea</h1>"), Errand::new());
    ["mine", "other"].iter().for_each(|name| errand.add(name, &site, "return 1", &[]));
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    assert_has(
        errand.fails(1, &["remote", "enable", "--port", &taken.local_addr().unwrap().port().to_string()]),
        "another --port",
    );
    assert_eq!(errand.json(&["remote", "status"])["url"], Value::Null);
    let api = Caller::enable(&errand);
    let [reader, narrow, brief] = ["reader", "narrow --scope read,run --task mine", "brief --expires 1ms"]
        .map(|flags| Caller::with(&errand, flags));
    let (others, large) = (errand.run("other"), errand.file("large", vec![b' '; (1 << 20) + 1]));
    let [nobody, stranger] = ["", "errand_0"].map(|token| Caller { token: token.into(), ..api.clone() });
    let others = format!("/runs/{}", others["id"].as_str().unwrap());
    let cases: [(&Caller, &str, &[&str], u16); 20] = [
        (&nobody, "/tasks", &[], 401),
        (&nobody, &format!("/tasks?token={}", api.token), &[], 401),
        (&stranger, "/tasks/mine/runs", &["-XPOST"], 401),
        (&brief, "/tasks", &[], 401),
        (&stranger, "/nowhere", &[], 401),
        (&stranger, "/tasks", &[], 429),
        (&api, "/tasks", &[], 200),
        (&reader, "/tasks/mine/runs", &["-XPOST"], 403),
        (&narrow, "/tasks/other/runs", &["-XPOST"], 403),
        (&narrow, "/tasks/none", &[], 403),
        (&narrow, &others, &[], 403),
        (&narrow, "/metrics", &[], 403),
        (&api, "/relay", &[], 403),
        (&api, "/tasks/%ff", &[], 400),
        (&api, "/tasks", &["-HOrigin: https://evil.example"], 403),
        (&api, "/tasks", &["-HHost: evil.example"], 403),
        (&api, "/tasks", &["-HHost: localhost:8000"], 200),
        (&api, "/tasks/mine/runs", &["--data-binary", &format!("@{large}")], 413),
        (&api, "/tasks/mine/runs", &["-d", "{\"input\": {}}"], 400),
        (&api, "/tasks/none/runs", &["-XPOST"], 404),
    ];
    for (caller, path, flags, status) in cases {
        let (given, body) = caller.curl(path, flags);
        assert!(
            given == status && (status == 200 || body["error"]["message"].is_string()),
            "{path} {flags:?}: {given} {body}"
        );
    }
    let log = errand.json(&["remote", "log"]);
    assert!(
        log.as_array()
            .unwrap()
            .iter()
            .rev()
            .map(|call| call["status"].as_u64().unwrap())
            .eq(cases.map(|case| u64::from(case.3)))
    );
    assert!(errand.ended_runs("mine").is_empty() && errand.files_with(&api.token).is_empty());

    assert_eq!((narrow.get("/tasks").as_array().unwrap().len(), narrow.get("/runs")), (1, json!([])));
    let heard = narrow.follow(&errand, &[]);
    heard("event: ready");
    ["other", "mine"].iter().for_each(|name| drop(errand.run(name)));
    assert_lacks(heard("\"ok\""), "other");
    errand.run("other");
    assert_eq!(narrow.get("/runs?limit=1")[0]["task"], "mine");
    errand.ok(&["remote", "token", "rm", "narrow"]);
    eventually("the stream's end", || (errand.json(&["remote", "status"])["visitors"] == json!([])).then_some(()));
    assert_ne!(narrow.curl("/tasks", &[]).0, 200);
}

#[test]
fn a_devtools_client_drives_one_page_within_its_scopes_and_hosts() {
    let (site, errand) = (Site::new(""), Errand::new());
    let link = "<body style='margin:0'><a href=/next style='display:block;height:99px'>Onward</a>";
    site.page("/", format!("{link}<iframe src={}></iframe>", site.elsewhere("/framed")));
    site.page("/next", "<h1>There</h1><input autofocus>").page("/away", Page::redirect(&site.elsewhere("/landed")));
    Caller::enable(&errand);
    let plain = Caller::with(&errand, "plain --scope relay --allow 127.0.0.1 --allow localhost");
    let mut client = plain.relay(&errand, "&allow=127.0.0.1&allow=example.com");
    let loaded = "Page.loadEventFired";
    client.ask(json!(["Page.navigate", {"url": site.url("/")}, loaded]));
    assert!(client.ask(json!(["Page.captureScreenshot"]))["data"].is_string());
    let press = |kind| json!({"type": kind, "x": 9, "y": 9, "button": "left", "clickCount": 1});
    client.ask(json!(["Input.dispatchMouseEvent", press("mousePressed")]));
    client.ask(json!(["Input.dispatchMouseEvent", press("mouseReleased"), loaded]));
    assert_has(client.ask(json!(["Accessibility.getFullAXTree"])), "There");
    for (request, why) in [
        (json!(["Runtime.evaluate", {"expression": "1"}]), "lacks the scope evaluate"),
        (json!(["Page.reload", {"scriptToEvaluateOnLoad": "1"}]), "lacks the scope evaluate"),
        (json!(["Network.getCookies"]), "lacks the scope cookies"),
        (json!(["Input.insertText", {"text": "x"}]), "lacks the scope keyboard"),
        (json!(["Target.getTargets"]), "does not pass"),
        (json!(["Page.navigate", {"url": site.elsewhere("/landed")}]), "not a granted host"),
        (json!(["Page.navigate", {"url": site.url("/admin")}]), "sensitive"),
        (json!(["Page.navigate", {"url": "file:///etc/passwd"}]), "only http"),
        (json!(["Page.navigate", {"url": site.url("/away")}]), "ERR_ABORTED"),
    ] {
        assert_has(client.ask(request), why);
    }
    assert!(site.hits("/landed").is_empty() && site.hits("/framed").is_empty());
    assert_has(errand.ok(&["remote", "log"]), "403     relay Target.getTargets");

    let mut other =
        Caller::with(&errand, "full --scope relay,evaluate,cookies,keyboard --allow 127.0.0.1").relay(&errand, "");
    other.ask(json!(["Network.setCookie", {"name": "a", "value": "b", "url": site.url("/")}]));
    other.ask(json!(["Page.navigate", {"url": site.url("/next")}, loaded]));
    let evaluate = |code: &str| json!(["Runtime.evaluate", {"expression": code}]);
    other.ask(evaluate("document.querySelector('input').focus()"));
    other.ask(json!(["Input.insertText", {"text": "!"}]));
    assert_eq!(other.ask(evaluate("document.cookie + document.activeElement.value"))["result"]["value"], "a=b!");
    other.ask(json!(["Runtime.evaluate", {"expression": "history.pushState(0, '', '/admin')"}, "Page.navigatedWithinDocument"]));
    eventually("the block", || other.ask(evaluate("1"))["error"].as_str().map(drop));

    let terminal = Terminal::open(&errand, "");
    terminal.expect("2 connected").press(&["M-6", "/"]).write("Remote").press(&["Enter"]).expect("drives a page");
    terminal
        .press(&["Enter"])
        .expect("There")
        .press(&["M-6"])
        .expect("drives a page")
        .press(&["d"])
        .expect("1 connected");
    eventually("the cut", || client.has_ended().then_some(()));
    errand.ok(&["config", "remote.idle_seconds", "1"]);
    other.ask(evaluate("1"));
    eventually("the end of an idle session", || other.has_ended().then_some(()));
}

#[test]
fn an_mcp_client_runs_tasks_reads_results_and_proposes() {
    let (site, errand) = (Site::new("<h1>Tea</h1><p class=price>$4.50</p>"), Errand::new());
    errand.add(
        "té.v2",
        &site,
        "if (context.inputs.size === 'XL') throw Error('sold out'); return context.inputs.size",
        &["--input", "size=S"],
    );
    let mut client =
        NodeClient::start(&errand, "mcp-client.js", &[Errand::BINARY, "mcp", "serve", "--allow", "127.0.0.1"]);
    let tools = client.ask(json!(["listTools"]))["tools"].take();
    let (tool, size) = (tools[5]["name"].as_str().unwrap(), &tools[5]["inputSchema"]["properties"]["size"]);
    assert!(tool.starts_with("run_tv2_") && size.is_object(), "{tools}");
    let mut call = |name: &str, arguments| client.ask(json!(["callTool", {"name": name, "arguments": arguments}]));
    assert_eq!(call(tool, json!({"size": "M"}))["structuredContent"]["result"], "M");
    let failure = call(tool, json!({"size": "XL"}));
    assert!(failure["isError"] == true && failure.to_string().contains("sold out"));
    assert!(errand.ok(&["ls"]).contains(" new ") && errand.json(&["inbox"]) == json!([]));
    assert_has(&call("read_results", json!({"task": "té.v2"}))["structuredContent"], "\"M\"");

    let script = "async function run(page, context) { await page.goto(context.url); return page.textContent('h1') }";
    assert_has(call("script_reference", json!({})), "getByRole");
    assert_has(call("page_outline", json!({"url": site.url("/")})), "@ page.getByRole('heading'");
    for (url, flag) in [(site.elsewhere("/closed"), "--allow localhost"), (site.url("/admin"), "--allow-path /admin")] {
        assert_has(call("page_outline", json!({"url": url})), flag);
    }
    assert!(site.hits("/closed").is_empty() && site.hits("/admin").is_empty());
    assert_has(
        call("check_script", json!({"script": script.replace("textContent", "evaluate")})),
        "line 1: page.evaluate",
    );
    assert_has(
        call("propose_task", json!({"name": "head", "request": "the heading", "url": site.url("/"), "script": script})),
        "errand approve head",
    );
    call("propose_task", json!({"name": "price", "request": "watch the price every hour", "url": site.url("/")}));
    assert_eq!(call("run_head", json!({}))["isError"], true);
    ["head", "price"].iter().for_each(|name| assert_eq!(errand.run(name)["status"], "refused"));
    assert_has(errand.ok(&["inbox"]), "errand approve price");
    errand.ok(&["approve", "head", "--yes"]);
    assert_eq!(call("run_head", json!({}))["structuredContent"]["result"], "Tea");
    assert_has(client.ask(json!(["changed"])), "list_changed");
}

#[test]
fn a_waiting_call_ends_when_its_token_is_removed() {
    let (errand, site) = (Errand::new(), Site::new(""));
    errand.add("asks", &site, "return context.ask('Go on?')", &[]);
    let caller = Caller::enable(&errand);
    std::thread::scope(|scope| {
        let call = scope.spawn(|| caller.post("/tasks/asks/runs", json!({})));
        eventually("the question", || errand.json(&["answer"]).get(0).cloned());
        errand.ok(&["remote", "token", "rm", "default"]);
        assert_eq!(call.join().unwrap().0, 401);
    });
    errand.feed(&["answer"], "yes");
    assert_eq!(eventually("the run", || errand.ended_runs("asks").pop())["result"], "yes");
}
