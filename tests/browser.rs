//! The browser's life, and a task's options for it.

use std::{os::unix::fs::PermissionsExt, process::Command};

use serde_json::json;

use crate::support::*;

fn kill(processes: &[String]) {
    assert!(!processes.is_empty());
    Command::new("kill").arg("-9").args(processes).finish();
}

#[test]
fn runs_share_a_browser_and_nothing_else() {
    let (errand, site) = (
        Errand::new(),
        Site::new(
            "<script>document.title = document.cookie + localStorage.length; document.cookie = localStorage.a = 'a=1'</script>",
        ),
    );
    assert_eq!(errand.result(&site, "return page.title()", &[]), "0");
    let first = errand.browser_processes("--remote-debugging-pipe --no-startup");
    assert_eq!(errand.result(&site, "return page.title()", &[]), "0");
    assert_eq!(errand.browser_processes("--remote-debugging-pipe --no-startup")[0], first[0]);
}

#[test]
fn a_browser_that_is_idle_or_has_grown_is_closed() {
    let (errand, site) = (Errand::new(), Site::new(""));
    for limit in ["limits.browser_idle_seconds", "limits.browser_memory_mb"] {
        errand.result(&site, "", &[]);
        assert!(!errand.browser_processes("").is_empty());
        errand.ok(&["config", limit, "1"]);
        eventually("the browser to close", || errand.browser_processes("").is_empty().then_some(()));
        errand.ok(&["config", limit, "--unset"]);
    }
}

#[test]
fn a_crash_or_a_hang_fails_only_its_own_run() {
    let (errand, site) = (
        Errand::new(),
        Site::new("<title>Fine</title><script src=/shown></script><button onclick='for (;;);'>Hang</button>"),
    );
    assert_has(errand.error(&site, "failed", "await page.click('button', {timeout: 3000})", &[]), "did not answer");
    errand.add("waits", &site, "await page.waitForEvent('popup', {timeout: 0}).catch(() => {})", &[]);
    for (victims, mention) in [("--type=renderer", "page crashed"), ("", "")] {
        let loads = site.hits("/shown").len();
        let waiting = errand.spawn(&["run", "waits", "--json"]);
        eventually("the page", || (site.hits("/shown").len() > loads).then_some(()));
        kill(&errand.browser_processes(victims));
        let run = String::from_utf8(waiting.finish().stdout).unwrap();
        assert_has(&run, r#""status":"failed""#);
        assert_has(&run, mention);
        assert_eq!(errand.result(&site, "return page.title()", &[]), "Fine");
    }
}

#[test]
fn a_killed_daemon_leaves_an_interrupted_run_and_no_browser() {
    let (errand, site) = (Errand::new(), Site::new("<button onclick='fetch(`/sent`)'>Send</button>"));
    errand.add("sends", &site, "context.state.sent = true; await page.click('button'); for (;;);", &[]);
    let waiting = errand.spawn(&["run", "sends"]);
    eventually("the click", || site.hits("/sent").pop());
    kill(&[errand.json(&["daemon", "status"])["pid"].to_string()]);
    assert_eq!(waiting.finish().status.code(), Some(1));
    eventually("the browser to exit", || errand.browser_processes("").is_empty().then_some(()));
    let task = errand.json(&["show", "sends"]);
    assert_eq!(
        (&task["last_run"]["status"], &task["last_run"]["acted"], &task["state"]),
        (&json!("interrupted"), &json!(true), &json!({}))
    );
}

#[test]
fn a_browser_that_is_missing_or_broken_says_what_to_do() {
    let (errand, site) = (Errand::new().with("ERRAND_BROWSER", "./browser"), Site::new("<script></script>"));
    assert_has(errand.error(&site, "failed", "", &[]), "does not exist. Correct ERRAND_BROWSER");
    for (complaint, advice) in [
        ("No usable sandbox!", "chromium-sandbox"),
        ("libnss3.so: not found", "libnss3.so: not found. Run `errand doctor`"),
    ] {
        let browser = errand.file("browser", format!("#!/bin/sh\necho '{complaint}' >&2; exit 1"));
        std::fs::set_permissions(browser, PermissionsExt::from_mode(0o755)).unwrap();
        assert_has(errand.error(&site, "failed", "", &[]), advice);
    }
    assert_has(errand.fails(1, &["doctor"]), "browser");

    // A schedule does not take over a client's mistake.
    std::fs::remove_file(errand.path("browser")).unwrap();
    errand.add("steady", &site, "", &["--every", "1s"]);
    assert_eq!(
        eventually("a run", || errand.json(&["show", "steady"])["last_run"]["status"].as_str().map(str::to_owned)),
        "ok"
    );
}

#[test]
fn a_task_has_its_own_viewport_locale_zone_and_headers() {
    let (errand, site) = (Errand::new(), Site::new(""));
    site.page("/", format!(
        "<img src=/own.png><img src={}><script>document.title = [innerWidth, navigator.language, Intl.DateTimeFormat().resolvedOptions().timeZone]</script>",
        site.elsewhere("/third.png")
    ));
    let flags = ["--viewport", "600x500", "--locale", "nb-NO", "--page-tz", "Europe/Oslo", "--header", "X-Token: abc"];
    assert_eq!(
        errand.result(&site, "await page.locator('img').count(); return page.title()", &flags),
        "600,nb-NO,Europe/Oslo"
    );
    assert_has(site.hits("/")[0].header("accept-language"), "nb-NO");
    assert_eq!(
        ["/", "/own.png", "/third.png"].map(|path| site.hits(path)[0].header("x-token").to_owned()),
        ["abc", "abc", ""]
    );
    errand.result(&site, "", &[&flags[..], &["--fetch", "http"]].concat());
    assert_eq!(["accept-language", "x-token"].map(|name| site.hits("/")[1].header(name).to_owned()), ["nb-NO", "abc"]);
}

#[test]
fn passwords_for_a_site_and_for_a_proxy() {
    let (errand, site) = (Errand::new(), Site::new(""));
    errand.set_secret("door", "127.0.0.1", "open");
    errand.set_secret("wrong", "127.0.0.1", "shut");
    site.handle("/", |hit| match hit.header("authorization") {
        "Basic YWRhOm9wZW4=" => "<title>In</title>".into(),
        _ => Page::from("<title>Out</title>").status(401).header("www-authenticate", "Basic realm=x"),
    });

    let proxy = Site::new("");
    proxy.handle("/", |hit| match hit.header("proxy-authorization") {
        "Basic YWRhOm9wZW4=" => "<title>Proxied</title>".into(),
        _ => Page::from("").status(407).header("proxy-authenticate", "Basic realm=x"),
    });
    site.page("/hop", Page::redirect(&site.elsewhere("/")));
    for way in ["browser", "http"] {
        let title = |script: &str, flags: &[&str]| {
            errand.result(&site, &format!("{script}; return page.title()"), &[flags, &["--fetch", way]].concat())
        };
        assert_eq!(title("", &["--http-auth", "ada:door"]), "In");
        assert_eq!(title("", &["--http-auth", "ada:wrong"]), "Out");
        let on_another_site = ["--http-auth", "ada:door", "--allow", "localhost"];
        assert_eq!(title("await page.goto(context.url + 'hop')", &on_another_site), "Out");
        assert_eq!(title("", &["--proxy", &proxy.url(""), "--proxy-auth", "ada:door"]), "Proxied");
    }
}

#[test]
fn a_self_signed_certificate_is_accepted_only_on_request() {
    let (errand, port) = (Errand::new(), free_port());
    let pem = errand.path("site.pem");
    let request =
        ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1", "-keyout", &pem, "-out", &pem];
    assert!(Command::new("openssl").args(request).finish().status.success());
    let _server = Program::serving(
        Command::new("openssl").args([
            "s_server",
            "-quiet",
            "-www",
            "-cert",
            &pem,
            "-accept",
            &format!("127.0.0.1:{port}"),
        ]),
        port,
    );
    let exec = ["exec", &errand.script("return page.url()"), "--url", &format!("https://127.0.0.1:{port}")];
    for way in ["browser", "http"] {
        assert_has(errand.fails(1, &[&exec[..], &["--fetch", way]].concat()), "--accept-self-signed");
        assert_has(errand.ok(&[&exec[..], &["--fetch", way, "--accept-self-signed"]].concat()), "https://");
    }
}
