//! The site guard: nothing reaches a page that was not granted.

use serde_json::json;

use crate::support::*;

#[test]
fn no_document_goes_to_another_host() {
    let (errand, site) = (Errand::new(), Site::new(""));
    let away = site.elsewhere("/away");
    site.page("/away", "away").page("/hop", Page::redirect(&away));
    let click = "await page.click('#go'); await page.waitForEvent('download')";
    for (html, script) in [
        (String::new(), format!("await page.goto('{away}').catch(() => {{}}); return 'caught'")),
        (String::new(), "await page.goto(context.url + 'hop')".into()),
        (format!("<meta http-equiv=refresh content='0;{away}'>"), "await page.waitForEvent('download')".into()),
        (format!("<a id=go href={away} target=_blank rel=noopener>x</a>"), click.into()),
        (format!("<button id=go onclick='window.open().location = `{away}`'>x</button>"), click.into()),
        (format!("<form method=post action={away}><button id=go>x</button></form>"), click.into()),
    ] {
        site.page("/", &html);
        assert_eq!(errand.error(&site, "blocked", &script, &[])["grant"], json!({"host": "localhost"}), "{html}");
        assert!(site.hits("/away").is_empty(), "{html} {script}");
    }
    assert_has(errand.ok(&["network"]), &away);
    assert_eq!(
        errand.result(&site, "await page.goto(context.url + 'hop'); return page.url()", &["--allow", "localhost"]),
        away
    );
    assert_has(errand.error(&site, "blocked", "await page.goto('file:///')", &[]), "only http and https");
    assert_has(
        errand.fails(2, &["exec", &errand.script(""), "--url", &site.url("/"), "--allow", "co.uk"]),
        "public suffix",
    );
}

#[test]
fn the_guard_holds_on_both_back_ends() {
    let (errand, site) = (Errand::new(), Site::new(""));
    let away = site.elsewhere("/away");
    site.page("/away", "away").page("/billing", "bill");
    for (path, to) in [("/hop", away.as_str()), ("/twice", "/hop"), ("/pay", "/%62illing"), ("/route", "/#/settings")] {
        site.page(path, Page::redirect(to));
    }
    site.page(
        "/jobs",
        format!(
            "<ul><li><a href=/1>Baker wanted now</a><li><a href=/2>Cook wanted now</a></ul><a href={away}>Next</a>"
        ),
    );
    for way in ["browser", "http"] {
        let (flags, at) = (["--fetch", way], |path| site.url(path));
        for address in
            [away.clone(), at("/hop"), at("/twice"), at("/billing"), at("/pay"), at("/route"), "file:///".into()]
        {
            errand.error(
                &site,
                "blocked",
                &format!("await page.goto('{address}').catch(() => {{}}); return 1"),
                &flags,
            );
        }
        errand.error(&site, "blocked", "return page.isUp(context.url + 'hop')", &flags);
        let list = "await page.goto(context.url + 'jobs'); return (await page.items({pages: 3})).length";
        assert_eq!(errand.result(&site, list, &flags), 2);
        assert!(site.hits("/away").is_empty() && site.hits("/billing").is_empty(), "{way}");
    }
    assert_has(errand.ok(&["network"]), &away);
    let allowed = ["--fetch", "http", "--allow", "localhost"];
    assert_eq!(errand.result(&site, "await page.goto(context.url + 'twice'); return page.url()", &allowed), away);
}

#[test]
fn a_form_sent_into_a_frame_is_stopped_and_a_strangers_own_is_not() {
    let (errand, site) = (Errand::new(), Site::new(""));
    for method in ["get", "post"] {
        site.page(
            "/",
            format!(
                "<iframe name=f></iframe><form method={method} target=f action={}><button>x</button></form>",
                site.elsewhere("/away")
            ),
        );
        errand.result(&site, "await page.click('button'); await page.waitForLoadState('networkidle')", &[]);
    }
    assert!(site.hits("/away").is_empty());
    assert_has(errand.ok(&["network"]), "/away");

    site.page("/advert", "<form method=post action=/next></form><script>onmessage = () => document.forms[0].submit()</script>")
        .page("/next", "<script>top.postMessage('moved', '*')</script>")
        .page("/", format!("<iframe src={}></iframe><button onclick='onmessage = () => this.remove(); frames[0].postMessage(0, `*`)'>x</button>", site.elsewhere("/advert")));
    errand.result(&site, "await page.click('button'); await page.locator('button').waitFor({state: 'detached'})", &[]);
}

#[test]
fn a_page_cannot_preload_its_way_past_the_guard() {
    let (errand, site) = (Errand::new(), Site::new(""));
    site.page("/billing", "bill").page("/clock", Page::from("").slow(700)).page(
        "/",
        r#"<script type=speculationrules>{"prefetch": [{"urls": ["/billing"]}], "prerender": [{"urls": ["/billing"]}]}</script><img src=/clock><a href=/billing>x</a>"#,
    );
    errand.error(&site, "blocked", "await page.click('a')", &[]);
    assert!(site.hits("/billing").is_empty());
}

#[test]
fn a_frame_of_another_host_loads_but_is_out_of_reach() {
    let (errand, site) = (Errand::new(), Site::new(""));
    site.page(
        "/widget",
        "<input style='position:fixed;inset:0' oninput='fetch(`/touched`)' onmousedown='fetch(`/touched`)'>",
    )
    .page("/library.js", Page::new("text/javascript", "document.title = 'drawn'"))
    .page(
        "/",
        format!(
            "<input id=own><iframe src={}></iframe><script src={}></script>",
            site.elsewhere("/widget"),
            site.elsewhere("/library.js")
        ),
    );
    assert_eq!(errand.result(&site, "return page.title()", &[]), "drawn");
    for script in [
        "await page.frameLocator('iframe').locator('input').count()",
        "await page.frameLocator('iframe').locator('input').fill('x')",
        "await page.click('iframe')",
        "await page.focus('iframe'); await page.keyboard.type('x')",
    ] {
        errand.error(&site, "blocked", script, &[]);
    }
    site.page("/", format!("<input id=own><p id=host><template shadowrootmode=closed><iframe style='width:100%' src={}></iframe></template></p>", site.elsewhere("/widget")));
    errand.error(&site, "blocked", "await page.click('#host')", &[]);
    errand.error(
        &site,
        "blocked",
        "await page.press('#own', 'Tab'); await page.waitForLoadState('networkidle'); await page.keyboard.type('x')",
        &[],
    );
    site.page("/widget", "<script>location = 'data:text/html,<script>top.postMessage(0, `*`)<\\/script>'</script>");
    site.page(
        "/",
        format!(
            "<script>onmessage = () => document.body.append('Moved')</script><iframe src={}></iframe>",
            site.elsewhere("/widget")
        ),
    );
    errand.error(
        &site,
        "blocked",
        "await page.getByText('Moved').waitFor(); await page.frameLocator('iframe').locator('p').count()",
        &[],
    );
    assert!(site.hits("/touched").is_empty());
}

#[test]
fn a_sensitive_page_needs_its_own_grant() {
    let (errand, site) = (Errand::new(), Site::new("<button onclick='history.pushState(0, ``, `/admin`)'>x</button>"));
    site.page("/Settings.php", "<title>Mine</title>");
    assert_has(
        errand.error(&site, "blocked", "await page.click('button'); return page.title()", &[]),
        "--allow-path /admin",
    );

    errand.add("peek", &site, "await page.goto(context.url + 'Settings.php'); return page.title()", &[]);
    assert_has(errand.fails(3, &["run", "peek"]), "errand set peek --allow-path /settings.php");
    assert!(site.hits("/Settings.php").is_empty());
    errand.ok(&["set", "peek", "--allow-path", "/settings.php"]);
    assert_eq!(errand.ok(&["run", "peek"]), "Mine\n");
    errand.ok(&["set", "peek", "--revoke", "/settings.php"]);
    errand.fails(3, &["run", "peek"]);
}

#[test]
fn a_script_does_only_what_the_check_saw() {
    let (errand, site) = (Errand::new(), Site::new("<button onclick='fetch(`/bought`)'>Buy</button>"));
    let error = errand.error(&site, "blocked", "await page.locator('button')['cl' + 'ick']().catch(() => {})", &[]);
    assert_has(error, "not approved to click");
    assert!(site.hits("/bought").is_empty());
}

#[test]
fn files_stay_in_the_workspace() {
    let (errand, site) =
        (Errand::new(), Site::new("<input type=file onchange='this.files[0].text().then(text => this.after(text))'>"));
    errand.file("work/letter.txt", "Dear Ada");
    errand.file("private.txt", "hush");
    let script = "await page.setInputFiles('input', 'letter.txt'); await page.getByText('Dear Ada').waitFor();
        await context.files.write('out/copy.txt', await context.files.read('letter.txt'))";
    errand.result(&site, script, &["--workspace", "work"]);
    assert_eq!(std::fs::read_to_string(errand.path("work/out/copy.txt")).unwrap(), "Dear Ada");
    assert_has(errand.error(&site, "blocked", script, &[]), "--workspace");
    assert_has(
        errand.error(&site, "failed", "await page.setInputFiles('input', '../private.txt')", &["--workspace", "work"]),
        "outside",
    );
}
