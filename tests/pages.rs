//! The browser inside the terminal: pointing, signing in, taking over and recording, by keystrokes.

use std::process::Command;

use serde_json::json;

use crate::support::*;

/// A club whose account page needs a sign-in.
fn club() -> Site {
    let site = Site::new("<title>Club</title><h1>Welcome</h1><a href=/login>Members</a>");
    site.page("/login", "<form method=post action=/session><label>Email <input name=who></label><br><label>Password <input type=password name=word></label><br><button>Enter</button></form>");
    site.handle("/session", |hit| match hit.body.as_str() {
        "who=ada&word=open+sesame" => Page::redirect("/account").header("set-cookie", "member=1"),
        _ => Page::redirect("/login"),
    });
    with_points(&site, 120);
    site
}

fn with_points(site: &Site, points: u32) {
    site.handle("/account", move |hit| match hit.header("cookie") {
        "member=1" => format!("<title>Account</title><h1>Account</h1><p>Points: <b id=points>{points}</b></p>").into(),
        _ => Page::redirect("/login"),
    });
}

fn sign_in(terminal: &Terminal) {
    terminal.point("f", "Email").write("ada").press(&["Enter"]).expect("[ada_");
    terminal.point("f", "Password").write("open sesame").press(&["Enter"]).expect("[••••••");
    terminal.press(&["Enter"]).expect("Points: ");
}

#[test]
fn a_sign_in_and_a_read_are_recorded_and_replayed() {
    let (errand, site) = (Errand::new(), club());
    let terminal = Terminal::open(&errand, &format!("record {}", site.url("/")));
    terminal.point("f", "Members").expect("click \"Members\"");
    sign_in(&terminal);
    terminal.expect("type a secret in \"Password\"").point("p", "120").expect("read \"120\"");
    terminal.press(&["C-y"]).expect("Then tell me").press(&["Enter"]).expect("not tried yet");
    terminal.press(&["C-t"]).expect("ok: points 120").press(&["C-y"]).expect("Saved account");

    with_points(&site, 135);
    assert_eq!(errand.run("account")["result"], json!({"points": "135"}));
    assert_has(errand.ok(&["show", "account"]), "fill(context.secret('password-127-0-0-1'))");
    assert_eq!((errand.files_with("open sesame"), site.hits("/session").len()), (vec![], 3));
}

#[test]
fn a_recorded_download_is_waited_for_and_saved_in_the_workspace() {
    let (errand, site) = (Errand::new(), Site::new("<title>Reports</title><a href=/report>Export</a>"));
    site.page(
        "/report",
        Page::new("text/csv", "total").header("content-disposition", "attachment; filename=week.csv").slow(300),
    );
    errand.file("w/.keep", "");
    let terminal = Terminal::open(&errand, &format!("record {}", site.url("/")));
    terminal.point("f", "Export").expect(", download").press(&["C-y"]).expect("Then tell me");
    terminal.write(&format!("every Monday --workspace {}", errand.path("w"))).press(&["Enter"]);
    terminal.expect("not tried yet").press(&["C-y"]).expect("Saved reports");
    assert_eq!(errand.run("reports")["notifications"][0]["body"], "Downloaded week.csv");
    assert_eq!(errand.shell("cat w/week.csv"), "total");
}

#[test]
fn choices_frames_tabs_and_dialogs_are_recorded_and_end_in_a_recipe() {
    let (errand, site) = (Errand::new(), Site::new(""));
    let order = "onclick=\"confirm('Look?') && window.open(`/stock?${size.value}-${gift.checked}`)\"";
    let form = format!(
        "<label>Size <select id=size><option>S<option>M</select></label> <label><input type=checkbox id=gift> Gift</label> <button {order}>Check stock</button>"
    );
    site.page(
        "/",
        format!(
            "<title>Shop</title><p>Coats</p><iframe title=Form width=600 src={}></iframe>",
            site.elsewhere("/form")
        ),
    )
    .page("/form", form);
    site.page("/stock", "<title>Stock</title><h1>Coat</h1><p>Sold out</p>");
    let terminal = Terminal::open(&errand, &format!("record {}", site.url("/")));
    terminal.point("f", "Size").write("M").press(&["Enter"]).expect("choose \"M\"");
    terminal.point("f", "[\u{a0}] Gift").expect("check \"Gift\"");
    terminal.point("f", "[Check stock]").expect("Look?").press(&["Enter"]).expect("in a new tab").expect("tab 2 of 2");
    terminal
        .point("p", "Sold out")
        .expect("read \"Sold out\"")
        .press(&["s", "n"])
        .write("the state")
        .press(&["Enter"])
        .expect("— the state");
    terminal
        .press(&["d"])
        .expect("3 steps")
        .press(&["C-y"])
        .write("until 'Sold out' disappears, every 2 hours")
        .press(&["Enter"]);
    terminal.expect("not tried yet").press(&["C-t"]).expect("ok: shown true").press(&["C-y"]).expect("Saved stock");

    assert_eq!(errand.run("stock")["told"], "");
    site.page("/stock", "<h1>Coat</h1><p>3 left</p>");
    assert_has(errand.run("stock")["notifications"][0]["body"].as_str().unwrap(), "\"sold out\" is gone");
    assert!(site.hits("/stock").iter().all(|hit| hit.path == "/stock?M-true"));
    assert_eq!(errand.json(&["show", "stock"])["enabled"], false);
}

#[test]
fn a_recording_in_a_real_window_is_refined_by_the_model() {
    let model =
        ScriptedModel::new(&[script_answer("await page.getByLabel('Word').fill('tea'); return 'refined'", &[])]);
    let (desktop, site) = (
        Desktop::new(),
        Site::new("<title>Search</title><label>Word <input autofocus></label><div style=height:3000px></div>"),
    );
    let errand = desktop.host(model.errand());
    let terminal = Terminal::open(&errand, &format!("record {} --window", site.url("/")));
    terminal.expect("Word: [");
    eventually("the window to take keys", || {
        desktop.xdotool(&["mousemove", "300", "400", "key", "ctrl+a", "type", "tea"]);
        terminal.screen().contains("type \"tea\" in \"Word\"").then_some(())
    });
    desktop.xdotool(&["click", "5"]);
    terminal.expect("scroll ").press(&["n"]).write("no need to scroll").press(&["Enter"]).expect("— no need");
    desktop.xdotool(&["key", "ctrl+w"]);
    terminal.expect("The window is closed").press(&["C-y", "Enter"]).expect("the model scripted");
    let asked = model.requests("write")[0]["messages"][1]["content"].take();
    ["fill('tea')", "type \\\"tea\\\"", "no need to scroll"].iter().for_each(|part| assert_has(&asked, part));
}

#[test]
fn a_value_or_a_list_is_picked_with_no_model() {
    let page = |wind: u32, news: &[&str]| {
        let rows: String = news.iter().map(|title| format!("<li><a href=/{title}>{title}</a> <i>today</i>")).collect();
        format!("<title>Harbour</title><p>Wind <b class=wind>{wind} kn</b></p><p>Berth <b>€30</b></p><ul>{rows}</ul>")
    };
    let (model, site) = (ScriptedModel::new(&[]), Site::new(page(7, &["Regatta", "Dredging"])));
    let errand = model.errand();
    let terminal = Terminal::open(&errand, &format!("open {}", site.url("/")));
    terminal.point("p", "7 kn").expect("ok: value 7 kn").press(&["C-y"]).expect("Saved harbour.");
    terminal.press(&["M-2"]).point("p", "€30").expect("ok: price 30").press(&["C-y"]).expect("Saved harbour-2");
    terminal.press(&["M-2"]).point("P", "Dredging").expect("ok: items 2").press(&["C-y"]).expect("Saved harbour-3");
    let told = || ["harbour", "harbour-3"].map(|name| errand.run(name)["notifications"][0]["body"].clone());
    told();
    site.page("/", page(12, &["Storm", "Regatta"]));
    assert_eq!(told(), [json!("value 7 kn → 12 kn"), json!(format!("Storm\n{}", site.url("/Storm")))]);
    terminal.expect("harbour: value 7 kn → 12 kn");
    assert!(model.all_requests().is_empty());
}

#[test]
fn a_revision_keeps_what_was_picked_or_recorded() {
    let (errand, site) = (
        Errand::new(),
        Site::new(
            "<title>Fan</title><h1>Fan</h1><p class=price>$99</p><aside>Filter <b>$6</b></aside><form action=/sent><textarea name=note aria-label=Note>a\nb</textarea><button>Send</button></form>",
        ),
    );
    site.page("/sent", "<p>Thanks</p>");
    let terminal = Terminal::open(&errand, &format!("open {}", site.url("/")));
    terminal.point("p", "$6").expect("ok: price 6").press(&["C-y"]).expect("Saved fan.");
    errand.ok(&["revise", "fan", "below $7", "--yes"]);
    let run = errand.run("fan");
    assert_eq!((&run["result"], &run["told"]), (&json!({"price": 6}), &json!("message")));

    terminal.press(&["M-2", "r"]).expect("0 steps").point("f", "Note").expect("breaks the line");
    terminal.press(&["C-j", "c", "Enter"]).expect("1 step ").point("f", "[Send]").expect("Thanks");
    assert_eq!(site.hits("/sent")[0].path, "/sent?note=a%0D%0Ab%0D%0Ac");
    terminal.press(&["C-y", "Enter"]).expect("not tried yet").press(&["C-y"]).expect("no schedule");
    let recorded =
        errand.json(&["ls"]).as_array().unwrap().iter().find(|task| task["name"] != "fan").unwrap()["name"].clone();
    assert_has(
        errand.fails(2, &["revise", recorded.as_str().unwrap(), "below $7", "--yes"]),
        "only this script's schedule",
    );
}

#[test]
fn watch_this_means_the_page_as_it_stands_and_the_conversation_is_kept() {
    let (errand, site) = (Errand::new(), club());
    let terminal = Terminal::open(&errand, "");
    terminal.expect("Request").write(&site.url("/login")).press(&["Enter"]);
    sign_in(&terminal);
    terminal.press(&["w"]).write("this changes").press(&["Enter"]);
    terminal
        .expect("Points: 120\"]")
        .press(&["C-y"])
        .expect("Saved account")
        .write("/rename My club")
        .press(&["Enter"])
        .expect("My club");
    terminal.press(&["C-c"]).expect("exit 0");
    drop(terminal);

    errand.ok(&["run", "account"]);
    with_points(&site, 7);
    errand.ok(&["run", "account"]);
    errand.ok(&["daemon", "stop"]);
    Terminal::open(&errand, "").expect("My club · on 127.0.0.1").expect("Points: 120 → Points: 7");
}

#[test]
fn login_works_over_ssh_and_an_expired_one_is_renewed_from_the_inbox() {
    let (site, ssh) = (club(), Ssh::new());
    let errand = ssh.client(Errand::new());
    let remote = format!(
        "ssh -t box ERRAND_HOME={} {} login {} --name club",
        errand.path("home"),
        Errand::BINARY,
        site.url("/login")
    );
    let terminal = Terminal::running(&errand, &remote);
    sign_in(&terminal);
    terminal
        .press(&["C-y"])
        .expect("Grant these together")
        .press(&["y"])
        .expect("Saved the login club")
        .expect("exit 0");
    drop(terminal);
    errand.ok(&[
        "add",
        "points",
        "--script",
        &errand.script("return page.textContent('#points', {timeout: 500})"),
        "--url",
        &site.url("/account"),
        "--login",
        "club",
    ]);
    assert_eq!(errand.ok(&["run", "points"]), "120\n");

    site.page("/account", Page::redirect("/login").header("set-cookie", "member=0"));
    assert_eq!(errand.run("points")["error"]["kind"], "login_expired");
    let terminal = Terminal::open(&errand, "");
    terminal.expect("1 waiting").press(&["C-n"]).expect("sign in").press(&["Enter"]).expect("Password: [");
    with_points(&site, 8);
    sign_in(&terminal);
    terminal.press(&["C-y"]).expect("Run points again now?").press(&["y"]);
    eventually("the run", || (errand.ended_runs("points").len() == 3).then_some(()));
    assert_eq!(errand.ended_runs("points").last().unwrap()["result"], "8");
}

#[test]
fn a_person_takes_over_a_run_and_its_script_learns_nothing_of_where_they_go() {
    let (errand, site) = (Errand::new(), club());
    let script = "const seen = []; page.waitForURL(url => void seen.push(url.pathname), {timeout: 0});
        await context.handOver('Please sign in.'); return [await page.textContent('#points'), seen]";
    errand.add("club", &site, script, &["--allow-path", "/account"]);
    let _run = Program::of(&errand, &["run", "club"]);
    eventually("the hand-over", || errand.json(&["answer"])[0]["page"].as_str().map(drop));
    let terminal = Terminal::open(&errand, "answer");
    terminal.expect("Please sign in.").point("f", "Members");
    sign_in(&terminal);
    terminal.press(&["C-y"]).expect("Handed back").expect("exit 0");
    let run = eventually("the run to end", || errand.ended_runs("club").pop());
    assert_eq!((&run["result"], &run["acted"]), (&json!(["120", ["/", "/account"]]), &json!(true)), "{run}");
    assert_has(
        &errand.error(
            &site,
            "failed",
            "context.handOver('Go.'); await page.waitForTimeout(50); await page.title()",
            &[],
        )["message"],
        "handed over",
    );
}

#[test]
fn a_run_is_watched_live_as_text_and_as_a_picture() {
    let (errand, site) = (
        Errand::new(),
        Site::new(
            "<body bgcolor=red><p id=n>Waiting</p><script>setInterval(async () => n.innerText = await (await fetch('/now')).text(), 100)</script>",
        ),
    );
    site.page("/now", Page::new("text/plain", "First"));
    errand.add("slow", &site, "await page.getByText('Last').waitFor({timeout: 0}); throw new Error('over')", &[]);
    let errand = errand.with("COLORTERM", "truecolor");
    let terminal = Terminal::open(&errand, "watch slow --yes");
    terminal.expect("Watching a run of slow").expect("First");
    site.page("/now", Page::new("text/plain", "Second"));
    let is_red = || terminal.colours().contains("48;2;254;0;0").then_some(());
    terminal.expect("Second").press(&["v"]);
    eventually("the picture", is_red);
    site.page("/now", Page::new("text/plain", "Last"));
    terminal.expect("The run is over").press(&["l", "l"]).expect("e1 text \"Last\"").press(&["l"]).expect("[Picture]");
    eventually("the failure's screenshot", is_red);
}

#[test]
fn each_picture_protocol_is_spoken() {
    let site = Site::new("<h1>Hello</h1>");
    for (protocol, sequence) in [("kitty", "\x1b_G"), ("iterm2", "\x1b]1337;File="), ("sixel", "#0;2;")] {
        let errand = Errand::new().configured(&format!("ui.pictures = '{protocol}'"));
        let terminal = Terminal::open(&errand, "");
        let written = terminal.expect("Request").listen();
        terminal.write(&site.url("/")).press(&["Enter"]);
        eventually(protocol, || written().contains(sequence).then_some(()));
    }
}

#[test]
fn speech_goes_from_a_recorder_to_an_endpoint_and_no_microphone_says_so() {
    let site = Site::new("");
    site.page("/transcriptions", Page::json(json!({"text": " Watch the price. [BLANK_AUDIO]\n"})));
    let errand = Errand::new()
        .configured(&format!("voice.endpoint = '{}'", site.url("/transcriptions")))
        .with("ERRAND_VOICE_KEY", "k");
    let speech = errand.path("speech.wav");
    assert!(Command::new("espeak-ng").args(["-w", &speech, "watch the price"]).status().unwrap().success());
    assert_eq!(errand.ok(&["transcribe", &speech]), "Watch the price.\n");
    assert_eq!(site.hits("/transcriptions")[0].header("authorization"), "Bearer k");

    errand.ok(&["config", "voice.recorder", "sh -c 'echo no soundcards found >&2; exit 1'"]);
    let terminal = Terminal::open(&errand, "");
    terminal.expect("Request").press(&["F2"]).expect("There is no microphone").expect("no soundcards");
    drop(terminal);
    let recording = errand.path("recording");
    errand.ok(&[
        "config",
        "voice.recorder",
        &format!("sh -c 'cp {speech} {{file}}; touch {recording}; exec sleep 600'"),
    ]);
    let terminal = Terminal::open(&errand, "");
    terminal.expect("Request").press(&["F2"]).expect("Listening");
    eventually("the recorder", || std::fs::exists(&recording).unwrap().then_some(()));
    terminal.press(&["F2"]).expect("│ Watch the price.");
    assert_has(&site.hits("/transcriptions")[1].body, "WAVEfmt");
}

#[test]
fn a_tables_cells_stand_in_columns() {
    let table = "<p>Boats</p><table><tr><th>Boat<th>Seats<th>Pier<tr><td rowspan=2><a href=/h>Grey Heron</a><td>8<td>North\
        <tr><td><td>South<tr><td colspan=2>All the others<td>West</table>";
    let (errand, site) = (Errand::new(), Site::new(table));
    let terminal = Terminal::open(&errand, &format!("open {}", site.url("/")));
    for line in
        ["Boat        Seats  Pier", "Grey Heron  8      North", "                   South", "All the others     West"]
    {
        terminal.expect(line);
    }
}
