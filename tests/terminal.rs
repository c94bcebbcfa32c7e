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
    terminal.expect("Describe a web chore").press(&["BTab"]).expect("such as gpt-");
    terminal.press(&["Enter"]).write("scripted").press(&["Enter"]).expect("unknown: choose one");
    terminal.press(&["j", "Enter"]).write("key-in-the-vault").press(&["Enter"]).expect("saved, encrypted");
    terminal.press(&["j", "Enter"]).write(&model.server.url("/v1")).press(&["Enter"]).expect("compatible");

    terminal
        .press(&["1"])
        .write(&format!("tell me when {} drops below $20, every second", site.url("/")))
        .press(&["Enter"])
        .expect("built-in price recipe")
        .write("use the model")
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
    let errand = desktop.host(Errand::new()).with("EDITOR", "perl -pi -e s/context/given/g");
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
    eventually("the popup", || desktop.popups().contains("Now 18.00 USD").then_some(()));
}

#[test]
fn words_that_are_not_understood_open_the_form_with_the_rest() {
    let (errand, site) = (Errand::new(), Site::new(kettle("$24.50")));
    let terminal = Terminal::open(&errand, "");
    terminal.expect("Request").write(&format!("tell me when the cheapest one is below $20 {}", site.url("/")));
    terminal.press(&["Enter"]).expect("A new watch").expect("cheapest").expect("20 USD");
    terminal.press(&["Enter"]).expect("ok: price 24.5").press(&["C-y"]).expect("Saved kettle");
    assert_has(errand.ok(&["show", "kettle"]), "the price is below 20 USD");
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
        .press(&["M-3"])
        .expect("Script     version 1")
        .press(&["r"])
        .expect("a allow")
        .press(&["a", "y"])
        .expect("Granted roam --allow localhost");
    terminal
        .press(&["r"])
        .expect("a script asks")
        .press(&["4", "C-r"])
        .expect("Go on?")
        .write("yes")
        .press(&["Enter"])
        .expect("console: heard yes");
    terminal.press(&["c"]).expect("cancelled").press(&["3", "t"]).expect("disabled");
    terminal.press(&["o", "Tab", "Tab", "C-u"]).write("every weekday at 7pm").press(&["Enter"]).expect("At 19:00");
    terminal.press(&["d"]).expect("No tasks yet").expect("u undo");
    assert_eq!(errand.json(&["runs"]), serde_json::json!([]));
    terminal.press(&["u"]).expect("At 19:00");
    assert_eq!(errand.ended_runs("roam").len(), 2);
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
    assert_has(errand.ok(&["show", "kettle"]), "below 30 USD");
}

#[test]
fn it_suspends_copies_rings_and_reconnects() {
    let (errand, site) = (Errand::new().with("PS1", "prompt> "), Site::new(""));
    errand.add("hi", &site, "await context.notify('Hello')", &[]);
    let terminal = Terminal::running(&errand, "bash --norc");
    terminal.write(Errand::BINARY).press(&["Enter"]).expect("Request").press(&["C-z"]).expect("Stopped");
    terminal.write("fg").press(&["Enter"]).expect("Request");
    eventually("keys to work again", || {
        terminal.press(&["M-3"]).screen().contains("Script     version 1").then_some(())
    });
    let written = terminal.listen();
    terminal.press(&["y"]).expect("Copied the script");
    eventually("the clipboard's sequence", || written().contains("\x1b]52;c;YXN5bmMg").then_some(()));
    errand.ok(&["daemon", "stop"]);
    terminal.press(&["j"]).expect("hi");
    errand.ok(&["ls"]);
    eventually("the alert to ring", || {
        errand.ok(&["config", "alerts.per_hour", "1000"]);
        errand.ok(&["run", "hi"]);
        written().contains("\x1bPtmux;\x1b\x1b]9;errand: hi: Hello\x07\x1b\\\x07").then_some(())
    });
}

#[test]
fn settings_keep_comments_and_a_theme_applies_at_once_unless_colour_is_unwanted() {
    let errand = Errand::new().configured("# mine\n[limits]\nretries = 1 # few\n").with("COLORTERM", "truecolor");
    errand.file("home/themes/own.toml", "accent = '#010203'");
    let terminal = Terminal::open(&errand, "");
    terminal
        .expect("Request")
        .press(&["M-6"])
        .expect("Model")
        .write("/limits retries")
        .press(&["Enter", "Enter", "C-u", "2", "Enter"]);
    terminal
        .expect("retries                2")
        .expect("Esc clears")
        .write(":theme")
        .press(&["Enter"])
        .write("own")
        .press(&["Enter"]);
    eventually("the theme", || terminal.colours().contains("38;2;1;2;3").then_some(()));
    assert_has(
        std::fs::read_to_string(errand.path("home/config.toml")).unwrap(),
        "# mine\n[limits]\nretries = 2 # few\n",
    );
    assert_lacks(Terminal::open(&errand.with("NO_COLOR", "1"), "").expect("Request").colours(), "38;");
}

#[test]
fn a_question_about_a_page_is_answered_in_both_front_ends() {
    let (site, model) =
        (Site::new(kettle("$24.50")), ScriptedModel::new(&["| Item | Price |\n|---|---|\n| Kettle | $24.50 |".into()]));
    let errand = model.errand();
    assert_has(errand.ok(&["ask", "what is sold?", "--url", &site.url("/")]), "| Kettle |");
    let terminal = Terminal::open(&errand, &format!("open {}", site.url("/")));
    terminal.expect("$24.50").press(&["1"]).write("/ask what is sold?").press(&["Enter"]).expect("Kettle │ $24.50");
    assert_eq!(model.all_requests()[1]["stream"], true);
}

#[test]
fn it_ends_with_its_terminal() {
    let errand = Errand::new();
    let terminal =
        Terminal::running(&errand, &format!("sh -c 'echo $$ > {}; exec {}'", errand.path("pid"), Errand::BINARY));
    terminal.expect("Request");
    let pid = std::fs::read_to_string(errand.path("pid")).unwrap();
    drop(terminal);
    eventually("the UI to end", || {
        let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).finish().stdout;
        state.first().is_none_or(|state| *state == b'Z').then_some(())
    });
}
