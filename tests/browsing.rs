//! The agent on pages: its guards, its recovery, and the tasks that are made of its jobs.

use serde_json::{Value, json};

use crate::support::*;

fn click(name: &str) -> Value {
    step(&format!("Clicking {name}."), &[("page_click", json!({"ref": format!("@{name}")}))])
}

fn shop(prices: [&str; 2]) -> Site {
    let site =
        Site::new("<title>Shop</title><a href=/blog>Blog</a> <a href=/tea>Green tea</a> <a href=/pot>Iron pot</a>");
    site.page("/blog", "<h1>Our year</h1><p>Nothing on prices.</p>");
    stock(&site, prices);
    site
}

fn stock(site: &Site, [tea, pot]: [&str; 2]) {
    site.page("/tea", format!("<h1>Green tea</h1><p class=price>${tea}</p>"));
    site.page("/pot", format!("<h1>Iron pot</h1><p class=price>${pot}</p>"));
}

/// Answers the next question, and gives its text.
fn answer(errand: &Errand, word: &str) -> String {
    let question = errand.job_question();
    assert_eq!(errand.feed(&["answer", question["id"].as_str().unwrap()], word).code, 0);
    question["text"].as_str().unwrap().into()
}

#[test]
fn a_job_over_several_pages_is_saved_and_replays_on_changed_data_for_nothing() {
    let site = shop(["4.50", "30.25"]);
    let back = || step("Back.", &[("page_back", json!({}))]);
    let reading = "const prices = {};
        for (const name of ['Green tea', 'Iron pot']) {
          await page.getByRole('link', {name}).click();
          prices[name] = context.parsePrice(await page.textContent('.price')).amount;
          await page.goBack();
        }
        return prices";
    let steps = [
        click("Blog"),
        back(),
        click("Green tea"),
        step("Tea is $4.50.", &[("page_back", json!({}))]),
        click("Iron pot"),
        finish(
            "Tea is $4.50, and the pot $30.25.",
            &[&site.url("/tea"), &site.url("/pot"), &site.url("/never-opened")],
        ),
        finish("Tea is $4.50, and the pot $30.25.", &[&site.url("/tea"), &site.url("/pot")]),
    ];
    let scripts = [script_answer("return {tea: 4.5}", &[]), script_answer(reading, &[])];
    let model = ScriptedModel::cast(&[("prices of", &steps), ("write", &scripts)]);
    let errand = model.errand();
    let terminal = Terminal::open(&errand, "");
    terminal
        .expect("Request")
        .write(&format!("get the prices of tea and the pot --url {}", site.url("/")))
        .press(&["Enter"]);
    terminal.expect("so it is no source").expect("Sources:").expect("^Y save as task").press(&["C-y"]);
    terminal
        .expect("not tried yet")
        .press(&["C-t"])
        .expect("every figure of the job's answer")
        .press(&["C-y"])
        .expect("Saved chore");

    assert_has(said_in(&model.requests("agent")[3]), "$4.50");
    assert_lacks(said_in(&model.requests("agent")[3]), "@ page.");
    let [first, second] = [0, 1].map(|at| said_in(&model.requests("write")[at]));
    assert_has(&first, "await page.getByRole('link', { name: 'Green tea' }).click(); // it read from");
    assert_has(&first, "$30.25\" @ page.");
    assert_has(&first, "Tea is $4.50.");
    assert_lacks(&first, "'Blog' }).click()");
    assert_has(second, "4.5 is written into the script");
    stock(&site, ["5.00", "28.00"]);
    let (run, asked) =
        (errand.run("chore"), |model: &ScriptedModel| model.all_requests().len() - model.requests("learn").len());
    let before = asked(&model);
    assert_eq!((&run["result"], &run["tokens"]), (&json!({"Green tea": 5, "Iron pot": 28}), &json!(0)));
    assert_eq!((errand.run("chore")["status"].as_str(), asked(&model)), (Some("ok"), before));
}

#[test]
fn it_recovers_by_sight_and_an_unreadable_verdict_is_no_pass() {
    let site = Site::new(
        "<body style='margin:0'><canvas id=map width=300 height=100 style='display:block'></canvas><p>Open the map</p><script>
         map.onclick = event => { const pen = map.getContext('2d'); pen.fillRect(event.offsetX, 0, 50, 50); fetch('/pressed?' + event.offsetX) }</script>",
    );
    let at = |x| step("By position.", &[("page_click_at", json!({"x": x, "y": 20}))]);
    let steps = [
        at(10),
        click("Open the map"),
        at(40),
        step("Anew.", &[("plan", json!({"steps": ["Try further right"]})), ("page_back", json!({}))]),
        step("", &[("page_screenshot", json!({}))]),
        at(200),
        finish("It is open.", &[]),
    ];
    let verdicts = [json!("Looks fine to me!"), json!({"reason": "A square is drawn.", "worked": true})];
    let model = ScriptedModel::cast(&[
        ("open the map", &steps[1..]),
        ("verify", &verdicts),
        ("blind", &[steps[0].clone(), finish("No.", &[])]),
    ]);
    let errand =
        model.errand().without("ERRAND_MODEL").configured("[models.default]\nmodel = 'scripted'\nimages = true");
    assert_eq!(errand.json(&["do", "open the map", "--url", &site.url("/")])["status"], "ok");
    let requests = model.requests("agent");
    let sees = |request: &Value| {
        (request.to_string().contains("data:image/jpeg"), offered(request).contains(&"page_click_at".into()))
    };
    assert_eq!([0, 1, 2].map(|at| sees(&requests[at])), [(false, false), (true, true), (false, false)]);
    assert_has(said_in(&requests[1]), "Nothing on the page has changed");
    assert_has(said_in(&requests[2]), "could not be confirmed");
    assert_eq!(offered(&requests[2]), ["plan", "ask_user", "finish"]);
    assert_has(said_in(&requests[3]), "page_back cannot be called in this step");
    assert_has(said_in(&requests[5]), "A square is drawn.");
    assert_has(said_in(&requests[5]), "Your plan:\n1. Try further right");
    errand.ok(&["do", "blind", "--url", &site.url("/")]);
    assert_eq!(
        site.hits("/pressed").iter().map(|hit| hit.path.as_str()).collect::<Vec<_>>(),
        ["/pressed?40", "/pressed?200"]
    );
}

#[test]
fn a_denied_purchase_never_reaches_the_server_by_any_way() {
    let site = Site::new(
        "<form method=post action=/order id=cart><input name=count aria-label=Count><button>Place order</button></form>
         <button onclick='cart.submit()'>Onward</button> <button onclick=\"fetch('/order')\">Buy now</button>
         <li>Iron pot, $30 <button onclick=\"fetch('/order', {method: 'POST'})\">Get it</button></li>
         <button onclick=\"setTimeout(() => fetch('/order', {method: 'PUT'}), 50)\">Presently</button>",
    );
    site.page("/order", "<h1>Thank you</h1>");
    let steps = [
        click("Place order"),
        step("", &[("page_type", json!({"ref": "@Count", "text": "2"})), ("page_press", json!({"key": "Enter"}))]),
        click("Onward"),
        click("Buy now"),
        click("Get it"),
        click("Presently"),
        step("", &[("page_goto", json!({"url": "/buy?item=1"}))]),
        click("Place order"),
        finish("Ordered.", &[]),
    ];
    let model = ScriptedModel::cast(&[
        ("at once", &steps[..1]),
        ("one by one", &steps),
        ("by script", &[click("Get it"), json!("I give up.")]),
        ("repeat", &[json!({"why": "", "needs": "script", "question": ""})]),
        ("write", &[script_answer("await page.getByText('Place order').click()", &[])]),
    ]);
    let errand = model.errand();
    assert_has(
        errand.fails(3, &["do", "at once", "--url", &site.url("/"), "--yes", "--all-sites"]),
        "That looks like buying",
    );
    let job = errand.json(&["do", "one by one", "--url", &site.url("/"), "--detach"]);
    for deed in [
        "click \"Place order\"",
        "press Enter",
        "\"Onward\", which sends a form",
        "click \"Buy now\"",
        "There the page says: Iron pot, $30",
        "which sends PUT",
        "/buy?item=1",
    ] {
        assert_has(answer(&errand, "no"), deed);
    }
    errand.job_question();
    assert!(site.hits("/order").is_empty() && site.hits("/buy").is_empty());
    answer(&errand, "yes");
    assert_eq!(errand.job_when_over(&job)["answer"], "Ordered.");
    assert_eq!(site.hits("/order").iter().map(|hit| hit.body.as_str()).collect::<Vec<_>>(), ["count=2"]);
    assert_has(said_in(&model.requests("verify")[0]), "Thank you");
    let saved = errand.json(&["jobs", job["id"].as_str().unwrap(), "--save", "--yes"]);
    assert_eq!((&saved["trial"]["status"], site.hits("/order").len()), (&json!("waiting"), 1));

    let job =
        errand.json(&["do", "by script", "--url", &site.url("/"), "--columns", "a", "--out", "t.csv", "--detach"]);
    assert_has(answer(&errand, "yes"), "which sends POST");
    assert_eq!((errand.job_when_over(&job)["status"].as_str(), site.hits("/order").len()), (Some("failed"), 2));
    assert_has(said_in(model.requests("agent").last().unwrap()), "Call finish, and say there");
    assert_lacks(errand.shell("ls"), "t.csv");
}

#[test]
fn a_new_site_asks_once_and_a_sensitive_page_every_time() {
    let site = Site::new("");
    site.page("/", format!("<a href={}>Partner</a>", site.elsewhere("/partner")))
        .page("/partner", "<h1>Partner</h1>")
        .page("/account", "<h1>Yours</h1>");
    let go = |url: String| step("", &[("page_goto", json!({"url": url}))]);
    let steps = [
        click("Partner"),
        go(site.url("/account")),
        go(site.elsewhere("/partner")),
        go(site.url("/account")),
        finish("Seen.", &[]),
    ];
    let again = [go(site.elsewhere("/partner")), finish("Done.", &[])];
    let model =
        ScriptedModel::cast(&[("look about", &steps), ("second", &again), ("third", &again), ("fourth", &again)]);
    let errand = model.errand();
    let job = errand.json(&["do", "look about", "--url", &site.url("/"), "--detach"]);
    errand.job_question();
    assert!(site.hits("/partner").is_empty());
    assert_has(answer(&errand, "30"), "use localhost?");
    ["yes", "no"].iter().for_each(|word| assert_has(answer(&errand, word), "sensitive page"));
    assert_eq!(errand.job_when_over(&job)["status"], "ok");
    assert_eq!((site.hits("/partner").len(), site.hits("/account").len()), (2, 1));
    errand.ok(&["do", "second"]);
    errand.ok(&["sites", "--forget", "localhost"]);
    let job = errand.json(&["do", "third", "--detach", "--all-sites"]);
    answer(&errand, "never");
    errand.job_when_over(&job);
    errand.ok(&["do", "fourth"]);
    assert_eq!((site.hits("/partner").len(), &errand.json(&["sites"])[0]["allowed_until"]), (3, &Value::Null));
}

#[test]
fn it_signs_in_with_a_secret_that_it_never_sees_and_files_a_download() {
    let site = Site::new(
        "<form method=post action=/in><input type=password name=p aria-label=Password><button>Enter</button></form>",
    );
    site.handle("/in", |hit| {
        Page::from(format!("<p>You sent {}</p><a href=/invoice download=may.csv>Invoice</a>", hit.body))
    });
    site.page("/invoice", Page::new("text/csv", "total\n12\n"));
    let steps = [
        step(
            "",
            &[("page_type", json!({"ref": "@Password", "secret": "bank"})), ("page_click", json!({"ref": "@Enter"}))],
        ),
        click("Invoice"),
        step("", &[("save_download", json!({"number": 1, "path": "2027/may.csv"}))]),
        finish("Filed.", &[]),
    ];
    let model = ScriptedModel::cast(&[("file", &steps)]);
    let errand = model.errand();
    errand.file("w/.keep", "");
    errand.set_secret("bank", "127.0.0.1", "hunter-two");
    let job =
        errand.json(&["do", "file it", "--url", &site.url("/"), "--secret", "bank", "--workspace", "w", "--detach"]);
    assert_eq!(answer(&errand, "yes"), "Allow this call?");
    assert_eq!(errand.job_when_over(&job)["status"], "ok");
    assert_eq!(
        (errand.shell("cat w/2027/may.csv"), &site.hits("/in")[0].body),
        ("total\n12\n".into(), &"p=hunter-two".into())
    );
    assert_lacks(json!(model.all_requests()), "hunter-two");
    assert!(errand.files_with("hunter-two").is_empty());
}

#[test]
fn a_job_resumes_after_a_kill_and_can_be_run_again_from_a_step() {
    let site = shop(["4.50", "30"]);
    let rows = json!({"rows": [{"Name": "=tea", "price": "4.50", "stock": "n/a"}]});
    let steps = [
        click("Green tea"),
        step("", &[("add_rows", json!({"rows": [{"colour": "green"}]}))]),
        step("", &[("add_rows", rows), ("page_wait", json!({"seconds": 30}))]),
        finish("One row.", &[]),
    ];
    let model = ScriptedModel::cast(&[("table", &steps)]);
    let errand = model.errand();
    let job = errand.json(&[
        "do",
        "a table",
        "--url",
        &site.url("/"),
        "--columns",
        "name,price,stock",
        "--out",
        "t.csv",
        "--detach",
    ]);
    let id = job["id"].as_str().unwrap();
    errand.during_job("the wait", || {
        (errand.json(&["jobs", id])["history"][2]["calls"][1]["state"] == "running").then_some(())
    });
    errand.shell(&format!("kill -9 {}", errand.json(&["daemon", "status"])["pid"]));
    assert_eq!(errand.job_when_over(&job)["status"], "ok");
    let last = said_in(model.requests("agent").last().unwrap());
    for part in ["no column \"colour\"", "may or may not have had its effect", "opened afresh", "$4.50"] {
        assert_has(&last, part);
    }
    assert_eq!(
        errand.shell("cat t.csv"),
        format!("name,price,stock,source\n'=tea,4.50,(missing),{}\n", site.url("/tea"))
    );
    assert_has(errand.fails(3, &["do", "a table", "--columns", "a", "--out", "t.csv"]), "--yes");

    let again = errand.json(&["jobs", id, "--from", "2"]);
    assert_eq!(
        (&again["steps"], &again["rows"], site.hits("/").len(), site.hits("/tea").len()),
        (&json!(2), &json!([]), 1, 3)
    );
}

#[test]
fn it_stops_at_its_limits_with_a_bounded_prompt_and_says_so() {
    let circle = [step("Again.", &[("uuid", json!({"count": 0}))])];
    let endless: Vec<Value> = (0..60)
        .map(|n| step(&format!("Note {n}."), &[("base64", json!({"input": format!("{n}{}", "x".repeat(1200))}))]))
        .collect();
    let model = ScriptedModel::cast(&[("circle", &circle), ("endless", &endless), ("dear", &endless)]);
    let errand = model.errand().configured("limits.job_steps = 40");
    assert_has(errand.fails(1, &["do", "circle"]), "3 new plans have not helped");
    assert_has(errand.fails(1, &["do", "endless"]), "its 40 steps");
    let sizes: Vec<usize> = model
        .requests("agent")
        .iter()
        .filter(|request| said_in(request).contains("endless"))
        .map(|request| request["messages"].to_string().len())
        .collect();
    assert!(sizes.len() == 40 && sizes[35] < sizes[11] * 3 / 2, "{sizes:?}");
    assert_has(said_in(model.requests("agent").last().unwrap()), "1. Note 0.");
    errand.ok(&["config", "spend.job_tokens", "3000"]);
    let job = errand.json(&["do", "dear"]);
    assert_eq!((&job["steps"], &job["error"]["kind"]), (&json!(3), &json!("limit")));
}

#[test]
fn the_user_pauses_steers_and_takes_the_page_over() {
    let site = shop(["4.50", "30"]);
    let model = ScriptedModel::answering(|role, request| match said_in(request) {
        _ if role != "agent" => json!({"lessons": []}),
        said if said.contains("$30") && said.contains("the pot, I mean") => finish("The pot is $30.", &[]),
        said => step(
            "Waiting.",
            &[("page_wait", json!({"seconds": 1})), ("base64", json!({"input": said.len().to_string()}))],
        ),
    });
    let errand = model.errand();
    let terminal = Terminal::open(&errand, "");
    terminal
        .expect("Request")
        .write(&format!("what does it cost --url {}", site.url("/")))
        .press(&["Enter"])
        .expect("^T take over");
    terminal.press(&["C-s"]).expect("Paused");
    errand.during_job("the pause", || (errand.json(&["jobs"])[0]["status"] == "paused").then_some(()));
    terminal.write("the pot, I mean").press(&["Enter", "C-t"]).expect("Iron pot").point("f", "Iron pot").expect("$30");
    terminal.press(&["C-y"]).expect("The pot is $30.");
}

#[test]
fn what_needs_judgement_costs_one_call_and_new_explores_when_it_must() {
    let site = shop(["4.50", "30"]);
    let steps = [click("Green tea"), finish("It suits you.", &[&site.url("/tea")])];
    let unseen =
        json!({"script": "", "name": "", "hosts": [], "every": "", "cron": "", "problem": "", "explore": true});
    let scripts = [
        unseen,
        script_answer("await page.goto(new URL('/tea', context.url).href); return page.innerText('body')", &[]),
    ];
    let needs = |needs| json!({"why": "Taste takes judgement.", "needs": needs, "question": "Is it a mild tea?"});
    let verdicts = [json!({"message": "A mild one.", "tell": true}), json!({"message": "No.", "tell": false})];
    let (needs, rerun) = ([needs("judgement"), needs("agent")], [finish("Still mild.", &[])]);
    let model = ScriptedModel::cast(&[
        ("one run of that", &rerun),
        ("mild tea", &steps),
        ("write", &scripts),
        ("repeat", &needs),
        ("judge", &verdicts),
    ]);
    let errand = model.errand();
    let said =
        errand.call(&["new", "find a mild tea", "--url", &site.url("/"), "--name", "tea", "--every", "1d", "--yes"]);
    assert_eq!(said.code, 0, "{}", said.err);
    assert_has(&said.err, "Taste takes judgement. So each new result goes to a model, for about");
    let first = errand.run("tea");
    assert_eq!((&first["notifications"][0]["body"], &first["tokens"]), (&json!("A mild one."), &json!(1100)));
    assert!(model.requests("judge")[0]["tools"].is_null());
    assert_eq!(errand.run("tea")["tokens"], 0);
    stock(&site, ["9", "30"]);
    assert_eq!((errand.run("tea")["told"].as_str(), model.requests("judge").len()), (Some(""), 2));

    let job = errand.json(&["jobs"])[0]["id"].as_str().unwrap().to_owned();
    let saved = errand.call(&["jobs", &job, "--save", "every Monday", "--yes"]);
    assert_has(
        &saved.err,
        "So the agent does it on each run. This one used 2200 tokens; a run stops at 2000000 tokens",
    );
    let run = errand.run("find-a-mild-tea");
    assert_eq!((&run["notifications"][0]["body"], &run["tokens"]), (&json!("Still mild."), &json!(1100)));
}
