//! From a change to a channel, with real ntfy, mailpit, dunst and sshd.

use serde_json::{Value, json};

use crate::support::*;

const SAY: &str = "await context.notify(context.inputs.say ?? 'Hello')";

fn get(url: &str) -> String {
    curl(&[url])
}

fn posts(site: &Site, path: &str, count: usize) -> Vec<Value> {
    eventually(path, || Some(site.hits(path)).filter(|hits| hits.len() >= count)).iter().map(|hit| hit.json()).collect()
}

#[test]
fn each_run_says_why_it_did_or_did_not_notify() {
    let (errand, site) = (Errand::new(), Site::new(""));
    let script = "return {text: await page.textContent('p'), luck: await page.title() && Math.random()}";
    errand.add("t", &site, script, &["--ignore", r"\d+ views"]);
    for (html, told, reason) in [
        ("<p>Open, 5 views</p>", "", "first result"),
        ("<p>Open, 5 views</p>", "", "the same"),
        ("<p>Open, 6 views</p>", "", "what you ignore"),
        ("<title>x</title><p>Open, 6 views</p>", "", "two loads"),
        ("<title>x</title><p>Shut, 6 views</p>", "change", "changed"),
    ] {
        site.page("/", html);
        let run = errand.run("t");
        assert_eq!(run["told"], told, "{html}");
        assert_has(&run["reason"], reason);
    }
    assert_eq!(errand.json(&["inbox"])[0]["body"], "text Open, 6 views → Shut, 6 views");
    errand.ok(&["set", "t", "--tell-every-run"]);
    assert_eq!(errand.run("t")["told"], "done");
}

#[test]
fn ntfy_and_a_mail_server_get_the_alert_with_its_picture() {
    let (errand, site, [ntfy, smtp, mail]) = (Errand::new(), Site::new("<h1>Lamp</h1>"), [(); 3].map(|()| free_port()));
    let at = |port| format!("127.0.0.1:{port}");
    let files = format!("--attachment-cache-dir={}", errand.path("ntfy"));
    let _ntfy = Program::serving(
        tool("ntfy").args(["serve", "--listen-http", &at(ntfy), &files, "--base-url", &format!("http://{}", at(ntfy))]),
        ntfy,
    );
    let mut mailpit = tool("mailpit");
    mailpit.args([
        "--smtp",
        &at(smtp),
        "--listen",
        &at(mail),
        "--smtp-auth-allow-insecure",
        "--disable-version-check",
        "--smtp-disable-rdns",
    ]);
    let _mailpit = Program::serving(mailpit.env("MP_SMTP_AUTH", "ada:sesame").env("TMPDIR", errand.path("")), smtp);

    errand.ok(&["channel", "add", "phone", "--ntfy", &format!("{}/hush-hush", at(ntfy))]);
    let add_mail =
        ["channel", "add", "mail", "--email", "ada@example.com", "--smtp", &format!("smtp://ada@{}", at(smtp))];
    errand.feed(&add_mail, "wrong\n");
    assert_has(errand.fails(1, &["channel", "test", "mail"]), "credentials invalid");
    errand.feed(&add_mail, "sesame\n");
    errand.add(
        "lämp",
        &site,
        SAY,
        &["--screenshot", "--priority", "urgent", "--input", "say=Nå 5 €\r\nBcc: eve@example.com"],
    );
    errand.add("long", &site, "for (const n of [1]) await context.notify('ø'.repeat(3900))", &["--channel", "phone"]);
    for name in ["lämp", "long"] {
        errand.ok(&["run", name]);
    }

    let polled = || {
        get(&format!("{}/hush-hush/json?poll=1", at(ntfy)))
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    };
    let pushed: Vec<Value> = eventually("ntfy", || Some(polled()).filter(|all: &Vec<_>| all.len() == 2));
    assert_eq!(
        [&pushed[0]["title"], &pushed[0]["priority"], &pushed[0]["attachment"]["type"], &pushed[0]["click"]],
        [&json!("lämp"), &json!(5), &json!("image/jpeg"), &json!(site.url("/"))]
    );
    assert_has(&pushed[0]["message"], "Nå 5 €");
    assert!(pushed[1]["attachment"].is_null() && pushed[1]["message"].as_str().unwrap().ends_with("`errand inbox`)"));
    let latest = || serde_json::from_str::<Value>(&get(&format!("{}/api/v1/message/latest", at(mail)))).ok();
    let letter = eventually("mailpit", || latest().filter(|letter| letter["Subject"].is_string()));
    assert_eq!(
        [&letter["Subject"], &letter["Bcc"], &letter["Attachments"][0]["FileName"]],
        [&json!("lämp: Nå 5 €"), &json!([]), &json!("page.jpg")]
    );
    assert_has(&letter["Text"], &site.url("/"));

    errand.add("title", &site, "return page.locator('h1').textContent()", &["--channel", "mail"]);
    for heading in ["Lamp, red", "Lamp, &lt;b&gt;"] {
        site.page("/", format!("<h1>{heading}</h1>"));
        errand.ok(&["run", "title"]);
    }
    let letter =
        eventually("the diff", || latest().filter(|letter| letter["Subject"] == "title: Lamp, red → Lamp, <b>"));
    assert_has(&letter["HTML"], ">red</del>");
    assert_has(&letter["HTML"], "&lt;b&gt;</ins>");
    assert_eq!((errand.files_with("sesame"), errand.files_with("hush-hush")), (vec![], vec![]));
}

#[test]
fn a_pages_text_stays_text_in_webhooks_and_commands() {
    let (errand, site) = (Errand::new(), Site::new(""));
    for kind in ["webhook", "slack", "discord"] {
        site.page(&format!("/{kind}"), "ok");
        errand.ok(&["channel", "add", kind, &format!("--{kind}"), &site.url(&format!("/{kind}"))]);
    }
    let keep = format!("{{ cat; echo \"$ERRAND_BODY\"; }} > {0}.part; mv {0}.part {0}", errand.path("heard"));
    errand.ok(&["channel", "add", "own", "--", "sh", "-c", &keep]);
    let words = format!("<!channel> [a](b) $(touch x) {}", "x".repeat(2500));
    errand.add("t", &site, SAY, &["--input", &format!("say={words}")]);
    errand.ok(&["run", "t"]);
    assert_eq!(posts(&site, "/webhook", 1)[0]["body"], words);
    assert_has(&posts(&site, "/slack", 1)[0]["text"], "t: &lt;!channel&gt;");
    let discord = &posts(&site, "/discord", 1)[0];
    let content = discord["content"].as_str().unwrap();
    assert!(
        content.starts_with(r"t: \<!channel\> \[a\](b)")
            && content.len() <= 2000
            && discord["allowed_mentions"]["parse"] == json!([])
    );
    let heard = eventually("the command", || std::fs::read_to_string(errand.path("heard")).ok());
    assert_eq!(heard.matches(&words).count(), 2);
}

#[test]
fn the_outbox_retries_across_a_restart_and_in_order() {
    let (errand, site) = (Errand::new().configured("desktop = false"), Site::new(""));
    site.page("/hook", Page::from("later").status(503));
    errand.ok(&["channel", "add", "hook", "--webhook", &site.url("/hook")]);
    errand.add("t", &site, "await context.notify('one'); await context.notify('two')", &[]);
    errand.ok(&["run", "t"]);
    eventually("the backlog", || {
        errand.ok(&["channel", "ls"]).contains("2 waiting. The channel failed: it answered HTTP 503").then_some(())
    });
    errand.ok(&["daemon", "stop"]);
    let refused = site.hits("/hook").len();
    site.page("/hook", "ok");
    errand.ok(&["ls"]);
    assert_eq!(
        posts(&site, "/hook", refused + 2)[refused..].iter().map(|post| &post["body"]).collect::<Vec<_>>(),
        ["one", "two"]
    );
    eventually("the record", || {
        errand.json(&["inbox"]).as_array().unwrap().iter().all(|entry| entry["undelivered"].is_null()).then_some(())
    });
}

#[test]
fn quiet_hours_and_the_hourly_limit_hold_alerts_back_for_a_digest() {
    let hour = jiff::Timestamp::now().in_tz("UTC").unwrap().hour();
    let config = format!(
        "[alerts]\nzone = 'UTC'\nquiet_hours = '{hour}-{}'\nper_hour = 2\n[tags.vital]\nchannels = ['pager']\npriority = 'urgent'",
        (hour + 2) % 24
    );
    let (errand, site) = (Errand::new().configured(&config), Site::new(""));
    for name in ["hook", "pager"] {
        site.page(&format!("/{name}"), "ok");
        errand.ok(&["channel", "add", name, "--webhook", &site.url(&format!("/{name}"))]);
    }
    let thrice = "for (const word of ['one', 'two', 'three']) await context.notify(word)";
    errand.add("calm", &site, thrice, &["--channel", "hook"]);
    errand.add("loud", &site, thrice, &["--tag", "vital"]);
    for name in ["calm", "loud"] {
        errand.ok(&["run", name]);
    }
    assert_eq!(posts(&site, "/pager", 2)[1]["body"], "two");
    assert_eq!((site.hits("/hook").len(), errand.json(&["inbox"]).as_array().unwrap().len()), (0, 6));
    errand.ok(&["config", "alerts.quiet_hours", "--unset"]);
    assert_eq!(posts(&site, "/hook", 1)[0]["title"], "3 alerts were held back");
    assert_eq!(site.hits("/pager").len(), 2);
    errand.ok(&["config", "alerts.per_hour", "10"]);
    assert_eq!(posts(&site, "/pager", 3)[2]["body"], "three");
    assert_has(errand.fails(2, &["set", "calm", "--channel", "hoook"]), "no channel named hoook");
}

#[test]
fn a_heartbeat_tells_a_monitor_that_errand_is_alive() {
    let (errand, monitor) = (Errand::new(), Site::new("ok"));
    errand.ok(&["config", "alerts.heartbeat", &monitor.url("/")]);
    assert_eq!(eventually("a beat", || monitor.hits("/").pop()).header("user-agent"), "errand");
}

#[test]
fn a_remote_boxs_alerts_pop_up_here_and_are_caught_up_with() {
    let (remote, site, ssh, desktop) = (Errand::new(), Site::new(""), Ssh::new(), Desktop::new().with_dunst());
    let laptop = desktop.host(ssh.client(Errand::new()));
    remote.add("t", &site, "await context.notify(`number ${context.state.n = (context.state.n ?? 0) + 1}`)", &[]);
    let there = format!("ERRAND_HOME={} {}", remote.path("home"), Errand::BINARY);
    let follow = || Program::of(&laptop, &["inbox", "--follow", "--desktop", "--ssh", "box", "--ssh-errand", &there]);
    let expect = |text: &str| eventually(text, || desktop.popups().contains(text).then_some(()));
    let mut follower = follow();
    follower.until_it_says("Following box");
    remote.ok(&["run", "t"]);
    expect("number 1");
    ssh.cut_connection();
    remote.ok(&["run", "t"]);
    expect("number 2");
    drop(follower);
    remote.ok(&["run", "t"]);
    let _follower = follow();
    expect("number 3");
    assert_eq!(desktop.popups().matches("\"number 1\"").count(), 1);
}
