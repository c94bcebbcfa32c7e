//! What the agent sees of a page, what it can do there, and what that costs.

use std::{net::TcpListener, sync::mpsc};

use serde_json::{Value, json};

use crate::support::*;

fn call(tool: &str, arguments: Value) -> Value {
    step("", &[(tool, arguments)])
}

fn answer(errand: &Errand, word: &str) -> String {
    let question = errand.job_question();
    errand.feed(&["answer", question["id"].as_str().unwrap()], word);
    question["text"].as_str().unwrap().into()
}

#[test]
fn the_outline_has_every_control_and_spends_its_budget_on_the_content() {
    let menu: String = (0..900).map(|number| format!("<li><a href=/m{number}>Department {number}</a>")).collect();
    let site = Site::new(format!(
        "<nav><ul>{menu}</ul></nav><main><h1>Iron pot</h1><p>Now <b>$30</b>, in <i>three</i> sizes.</p>
         <span class=trash style='display:inline-block;width:16px;height:16px;background:red'></span>
         <div id=more style='cursor:pointer'>Show more</div><label>Code <input readonly value=A7></label>
         <label>Count <input type=range value=3 max=9></label><button>Add to basket</button></main>
         <script>document.querySelector('.trash').addEventListener('click', () => {{}})</script>"
    ));
    let errand = Errand::new();
    let outline = errand.ok(&["outline", &site.url("/"), "--budget", "1000"]);
    for part in ["Iron pot", "Now $30, in three sizes.", "trash", "Show more", "read-only", "slider", "Add to basket"] {
        assert_has(&outline, part);
    }
    assert_lacks(&outline, "Department 777");
    assert_has(errand.ok(&["outline", &site.url("/"), "--find", "department 777"]), "name: 'Department 777'");
}

#[test]
fn it_drags_repeats_and_types_keys_with_few_tools_and_a_steady_prefix() {
    let site = Site::new(
        "<button draggable=true>Card</button><button ondragover='event.preventDefault()' ondrop='said.append(`dropped `)'>Bin</button>
         <button onclick='said.append(`+`)'>Up</button><input aria-label=Name onkeydown='said.append(event.key)'><p id=said></p>
         <canvas style='position:fixed;left:0;top:300px' onmouseup='said.append(` up at ${event.x}`)'></canvas>",
    );
    let steps = [
        call("page_drag", json!({"ref": "@Card", "to": "@Bin"})),
        call("page_click", json!({"ref": "@Up", "times": 3})),
        call("page_type", json!({"ref": "@Name", "text": "ab", "keys": true})),
        call("page_mouse", json!({"points": [[10, 310], [30, 330], [50, 310]], "press": true})),
        call("load_tools", json!({"names": ["jwt"]})),
        finish("Done.", &[]),
    ];
    let model = ScriptedModel::cast(&[("play", &steps)]);
    assert_eq!(model.errand().json(&["do", "play", "--url", &site.url("/")])["status"], "ok");
    let requests = model.requests("agent");
    assert_has(said_in(&requests[1]), "Now: ");
    assert_has(said_in(&requests[3]), "dropped +++");
    assert_has(said_in(&requests[3]), "ab\"");
    assert!(requests[0]["tools"].to_string().len() <= 7000);
    let prefix = |request: &Value| (request["tools"].clone(), request["messages"][0].clone());
    assert_eq!(prefix(&requests[0]), prefix(&requests[3]));
    assert_eq!(offered(&requests[5]), [offered(&requests[0]), vec!["page_mouse".into(), "jwt".into()]].concat());
    assert_has(said_in(&requests[5]), "up at 50");
}

#[test]
fn rows_reach_the_table_past_the_model_and_the_saved_task_writes_it_again() {
    let list = |first: usize| {
        let row = |number| format!("<li><h2>Pot {number}</h2><span class=price>${number}.50</span></li>");
        format!("<ul>{}</ul>", (first..first + 200).map(row).collect::<String>())
    };
    let site = Site::new(list(1));
    let steps =
        [call("page_extract", json!({"columns": {"name": "@Pot 1", "price": "@$1.50"}})), finish("Listed.", &[])];
    let script = script_answer("return page.locator('li').extract({name: 'h2', price: '.price'})", &[]);
    let model = ScriptedModel::cast(&[("list", &steps), ("write", &[script])]);
    let errand = model.errand();
    let job =
        errand.json(&["do", "list them", "--url", &site.url("/"), "--columns", "name,price", "--out", "pots.csv"]);
    assert_has(errand.shell("cat pots.csv"), "Pot 200,$200.50");
    assert_lacks(json!(model.requests("agent")), "Pot 150");
    let saved = errand.json(&["jobs", job["id"].as_str().unwrap(), "--save", "--yes"]);
    site.page("/", list(301));
    assert_eq!(errand.run(saved["name"].as_str().unwrap())["status"], "ok", "{saved}");
    assert_has(errand.shell("cat pots.csv"), "Pot 500,$500.50");
}

#[test]
fn a_late_request_one_to_another_site_and_a_sockets_message_are_held() {
    let (listener, (sender, messages)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let (site, address) = (Site::new(""), listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut socket = tokio_tungstenite::tungstenite::accept(listener.accept().unwrap().0).unwrap();
        while socket.read().is_ok_and(|message| sender.send(message.to_string()).is_ok()) {}
    });
    site.page(
        "/",
        format!(
            "<button onclick=\"setTimeout(() => fetch('/order', {{method: 'POST'}}), 1500)\">Later</button>
             <button onclick=\"fetch('{}', {{method: 'POST'}})\">Abroad</button>
             <button onclick='socket.send(JSON.stringify({{action: `delete_account`}}))'>Live</button>
             <script>const socket = new WebSocket('ws://{address}')</script>",
            site.elsewhere("/checkout")
        ),
    );
    let click = |name: &str| ("page_click", json!({"ref": format!("@{name}")}));
    let steps = [
        step("", &[click("Later"), ("page_wait", json!({"seconds": 3}))]),
        step("", &[click("Abroad")]),
        step("", &[click("Live")]),
        finish("Tried.", &[]),
    ];
    let model = ScriptedModel::cast(&[("try", &steps)]);
    let errand = model.errand();
    let job = errand.json(&["do", "try them", "--url", &site.url("/"), "--detach"]);
    assert_has(answer(&errand, "no"), "/order");
    assert_has(answer(&errand, "no"), "/checkout");
    assert!(errand.job_question()["text"].is_string() && messages.try_recv().is_err());
    answer(&errand, "yes");
    assert_has(eventually("the message", || messages.try_recv().ok()), "delete_account");
    errand.job_when_over(&job);
    assert!(site.hits("/order").is_empty() && site.hits("/checkout").is_empty());
}

#[test]
fn a_whole_job_is_undone_and_what_remains_is_named() {
    let site = Site::new("<form method=post action=/order><button>Place order</button></form>");
    site.page("/order", "<h1>Thank you</h1>");
    let write = |path: &str| call("write_file", json!({"path": path, "content": "new"}));
    let steps =
        [write("a.txt"), call("page_click", json!({"ref": "@Place order"})), write("b.txt"), finish("Done.", &[])];
    let model = ScriptedModel::cast(&[("order", &steps)]);
    let errand = model.errand();
    errand.file("w/kept.txt", "");
    let job = errand.json(&["do", "order it", "--url", &site.url("/"), "--workspace", "w", "--detach"]);
    for _ in 0..3 {
        answer(&errand, "yes");
    }
    errand.job_when_over(&job);
    assert_eq!(errand.shell("ls w"), "a.txt\nb.txt\nkept.txt\n");
    let said = errand.ok(&["jobs", job["id"].as_str().unwrap(), "--undo", "--yes"]);
    assert_has(said.split("These remain").nth(1).unwrap(), "Place order");
    assert_eq!(errand.shell("ls w"), "kept.txt\n");
}
