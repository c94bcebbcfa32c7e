//! The whole job, by keystrokes, in a real terminal.

use crate::support::*;

fn kettle(price: &str) -> String {
    format!("<title>Kettle</title><h1>Kettle</h1><p class=price>{price}</p>")
}

#[test]
fn from_a_request_to_a_popup_with_a_model() {
    let script = "const {amount} = context.parsePrice(await page.textContent('.price'));
        if (amount < 20 && !context.state.told) await context.notify(context.state.told = `<b>Tea</b> & only ${amount}`); return amount";
    let (site, model) = (
        Site::new(kettle("$24.50")),
        ScriptedModel::new(&[script_answer("return 0", &[]), script_answer(script, &[])]),
    );
    let (desktop, errand) = (Desktop::new().with_dunst(), Errand::new());
    // The daemon starts with no desktop, and takes the later client's.
    errand.ok(&["ls"]);
    let errand = desktop.host(errand);
    let terminal = Terminal::open(&errand, "");
    terminal.expect("Describe a web chore").press(&["BTab"]).expect("Config file");
    terminal.press(&["j", "Enter"]).write("scripted").press(&["Enter"]).expect("ollama");
    terminal.press(&["j", "Enter"]).write(&model.server.url("/v1")).press(&["Enter"]).expect("compatible");
    terminal.press(&["j", "Enter"]).write("key-in-the-vault").press(&["Enter"]).expect("saved, encrypted");

    terminal
        .press(&["1"])
        .write(&format!("tell me when {} drops below $20, every second", site.url("/")))
        .press(&["Enter"])
        .expect("ok: 0");
    terminal
        .write("use the real price")
        .press(&["Enter"])
        .expect("ok: 24.5")
        .expect("It only reads pages on 127.0.0.1")
        .expect("every second");
    terminal.press(&["C-y"]).expect("Saved chore").press(&["C-c"]).expect("exit 0 icanon");
    drop(terminal);

    let requests = model.requests("write");
    let asked = |at: usize| requests[at]["messages"][1]["content"].as_str().unwrap();
    assert_has(asked(0), "drops below $20");
    assert_has(asked(0), "text \"$24.50\" @ page.locator('.price')");
    assert_has(asked(1), "The user then asked: use the real price");
    assert_eq!(requests[0]["response_format"]["json_schema"]["schema"]["required"][0], "script");
    assert_eq!(model.server.hits("/v1/chat/completions")[0].header("authorization"), "Bearer key-in-the-vault");
    assert_has(&model.requests("flow")[1], "It is a change to an earlier script");

    site.page("/", kettle("$19.99"));
    eventually("the popup", || desktop.popups().contains("&lt;b&gt;Tea&lt;/b&gt; &amp; only 19.99").then_some(()));
    assert_has(errand.ok(&["inbox"]), "<b>Tea</b> & only 19.99");
    assert_eq!(model.all_requests().len(), 6);
    assert!(errand.files_with("key-in-the-vault").is_empty());
}

#[test]
fn from_a_request_to_a_popup_with_no_model() {
    let (site, desktop) = (Site::new(kettle("$24.50")), Desktop::new().with_dunst());
    let errand = desktop.host(Errand::new()).with("EDITOR", "perl -pi -e s/Now/Only/");
    let terminal = Terminal::open(&errand, "");
    terminal
        .expect("Request")
        .write(&format!("tell me when this drops below $20 127.0.0.1:{}", site.port))
        .press(&["Enter"]);
    terminal
        .expect("built-in price recipe")
        .expect("every hour")
        .write("every second")
        .press(&["Enter"])
        .expect("Schedule   every second");
    terminal.press(&["C-e"]).expect("Written by you").press(&["C-y"]).expect("Saved kettle");
    // Closed as a window is, with no goodbye.
    drop(terminal);

    site.page("/", kettle("$18.00"));
    eventually("the popup", || desktop.popups().contains("Only 18.00 USD").then_some(()));
}

#[test]
fn tasks_are_granted_run_answered_cancelled_and_removed() {
    let (errand, site) = (Errand::new(), Site::new(""));
    site.page("/far", "far");
    errand.add(
        "roam",
        &site,
        &format!(
            "await page.goto('{}'); console.log('heard', await context.ask('Go on?')); for (;;);",
            site.elsewhere("/far")
        ),
        &[],
    );
    let terminal = Terminal::open(&errand, "");
    terminal
        .expect("Request")
        .press(&["Tab"])
        .expect("Script     version 1")
        .press(&["r"])
        .expect("a allow")
        .press(&["a"])
        .expect("Granted roam --allow localhost");
    terminal
        .press(&["r"])
        .expect("a script asks")
        .press(&["3", "C-r"])
        .expect("Go on?")
        .write("yes")
        .press(&["Enter"])
        .expect("console: heard yes");
    terminal.press(&["c"]).expect("cancelled").press(&["2", "Space"]).expect("disabled");
    terminal.press(&["o", "Tab", "Tab", "C-u"]).write("every weekday at 7pm").press(&["Enter"]).expect("At 19:00");
    terminal.press(&["d"]).expect("Remove roam").press(&["y"]).expect("No tasks yet");
}

#[test]
fn the_demo_alerts_with_no_key_and_leaves_no_home() {
    let errand = Errand::new().with("ERRAND_MODEL", "unused").with("ERRAND_BASE_URL", "127.0.0.1:9");
    let terminal = Terminal::open(&errand, "demo");
    terminal
        .expect("drops below $20")
        .press(&["Enter"])
        .expect("ok: price 24.5")
        .press(&["C-y"])
        .expect("Now 19.49 USD");
    terminal.press(&["C-c"]).expect("exit 0 icanon");
    assert!(!std::fs::exists(errand.path("home")).unwrap());
}

#[test]
fn new_asks_at_a_terminal() {
    let (errand, site) = (Errand::new(), Site::new(kettle("$24.50")));
    let terminal = Terminal::open(&errand, &format!("new 'watch the price' --url {}", site.url("/")));
    terminal
        .expect("[y] save")
        .write("below $30")
        .press(&["Enter"])
        .expect("Would say")
        .write("y")
        .press(&["Enter"])
        .expect("exit 0");
    assert_has(errand.ok(&["show", "kettle"]), "const limit = 30");
}
