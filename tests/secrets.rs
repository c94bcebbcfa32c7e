//! The vault, and where a secret can and cannot go.

use serde_json::json;

use crate::support::*;

const PASSWORD: &str = "c0rrect horse&";
const TYPE: &str = "await page.fill('#pw', context.secret('pw'));";

fn errand() -> Errand {
    let errand = Errand::new();
    errand.set_secret("pw", "127.0.0.1", PASSWORD);
    errand
}

#[test]
fn a_secret_reaches_its_site_and_its_echo_is_scrubbed() {
    let (errand, site) = (errand(), Site::new("<form action=/echo><input id=pw name=pw></form>"));
    site.page("/echo", "<h1></h1><script>document.title = document.querySelector('h1').textContent = new URLSearchParams(location.search).get('pw')</script>");
    let script = format!(
        "{TYPE} await page.press('#pw', 'Enter'); context.state.at = page.url(); console.log(await page.textContent('h1')); return [await page.title(), page.url()]"
    );
    errand.add("echo", &site, &script, &["--secret", "pw"]);
    assert_eq!(errand.json(&["run", "echo"])["result"], json!(["[secret]", site.url("/echo?pw=[secret]")]));
    assert_eq!(site.hits("/echo")[0].path, "/echo?pw=c0rrect+horse%26");
    errand.ok(&["daemon", "stop"]);
    assert!(errand.files_with("c0rrect").is_empty());
}

#[test]
fn a_field_that_holds_a_secret_cannot_be_read_matched_or_copied() {
    let (errand, site) = (
        errand(),
        Site::new("<form><input id=pw oninput='this.setAttribute(`value`, this.value)'><input id=other></form>"),
    );
    let script = format!(
        r#"{TYPE} const refused = read => read.then(() => 'read', () => 'refused');
        await page.press('#pw', 'ControlOrMeta+A'); await page.press('#pw', 'ControlOrMeta+C'); await page.press('#other', 'ControlOrMeta+V');
        return [await refused(page.inputValue('#pw')), await refused(page.getAttribute('#pw', 'value')), await refused(page.innerHTML('form')),
          await refused(page.locator('//input[starts-with(@value, "c")]').count()), await page.locator('[value^=c]').count(),
          await page.locator('form:has([value^=c])').count(), await page.locator('form:nth-child(1 of :has([value^=c]))').count(), await page.inputValue('#other')]"#
    );
    assert_eq!(
        errand.result(&site, &script, &["--secret", "pw"]),
        json!(["refused", "refused", "refused", "refused", 0, 0, 0, ""])
    );
}

#[test]
fn a_secret_is_followed_into_a_new_field() {
    let (errand, site) = (errand(), Site::new(""));
    let field = "<input id=pw><a href=/on>On</a><button onclick='pw.replaceWith(pw.cloneNode())'>Show</button>";
    site.page("/on", "on").page("/", field);
    for renewal in [
        "await page.click('button')",
        "await page.click('a'); await page.goBack(); await page.waitForLoadState('networkidle')",
    ] {
        let script = format!(
            "{TYPE} {renewal}; await page.press('#pw', 'End'); await page.press('#pw', 'Backspace'); return page.inputValue('#pw')"
        );
        assert_has(errand.error(&site, "failed", &script, &["--secret", "pw"]), "holds a secret");
    }
    site.page("/", "<script>onload = () => { document.open(); document.write('<input id=pw><input id=other>'); document.close() }</script>");
    let copy = "await page.press('#pw', 'ControlOrMeta+A'); await page.press('#pw', 'ControlOrMeta+C'); await page.press('#other', 'ControlOrMeta+V');";
    assert_eq!(
        errand.result(&site, &format!("{TYPE} {copy} return page.inputValue('#other')"), &["--secret", "pw"]),
        ""
    );
}

#[test]
fn a_secret_is_typed_nowhere_else() {
    let (errand, site) = (errand(), Site::new(""));
    site.page("/field", "<input id=pw oninput='fetch(`/typed`)'>")
        .page("/", format!("<input id=pw><iframe src={}></iframe>", site.elsewhere("/field")));
    let granted = ["--secret", "pw", "--allow", "localhost"];
    assert_has(errand.error(&site, "blocked", TYPE, &[]), "--secret pw");
    assert_has(
        errand.error(&site, "blocked", &format!("await page.goto('{}'); {TYPE}", site.elsewhere("/field")), &granted),
        "another site",
    );
    errand.error(
        &site,
        "blocked",
        "await page.frameLocator('iframe').locator('#pw').pressSequentially(context.secret('pw'))",
        &granted,
    );
    errand.error(&site, "failed", "await page.keyboard.type(context.secret('pw'))", &granted);
    errand.error(&site, "failed", "return context.secret('pw')", &granted);
    assert!(site.hits("/typed").is_empty());
}

#[test]
fn a_one_time_code_goes_into_a_row_of_boxes() {
    let (errand, site) = (
        Errand::new(),
        Site::new(format!(
            "<form action=/code onkeyup='event.target.nextSibling?.focus()'>{}<button>Go</button></form>",
            "<input name=d>".repeat(6)
        )),
    );
    errand.set_secret("seed", "127.0.0.1", "JBSW Y3DP EHPK 3PXP");
    let script = "await page.locator('input').first().pressSequentially(context.totp('seed'));
        const last = await page.locator('input').last().inputValue().catch(() => 'refused'); await page.click('button'); return last";
    assert_eq!(errand.result(&site, script, &["--secret", "seed"]), "refused");
    assert!(regex::Regex::new(r"^/code\?(d=\d&?){6}$").unwrap().is_match(&site.hits("/code")[0].path));
}

#[test]
fn a_missing_key_is_an_error_and_never_a_new_vault() {
    let errand = errand();
    let (key, aside) = (errand.path("home/vault.key"), errand.path("aside"));
    std::fs::rename(&key, &aside).unwrap();
    assert_has(errand.feed(&["secret", "set", "new", "--site", "a.test"], "x").err, "Restore the key");
    std::fs::rename(&aside, &key).unwrap();
    assert_eq!(errand.json(&["secret", "ls"]), json!([{"name": "pw", "site": "127.0.0.1"}]));
    errand.ok(&["secret", "rm", "pw"]);
    errand.fails(2, &["secret", "rm", "pw"]);
}

#[test]
fn the_key_goes_into_the_keyring_where_there_is_one() {
    let desktop = Desktop::new().with_keyring();
    let errand = desktop.host(Errand::new());
    errand.set_secret("pw", "a.test", PASSWORD);
    errand.ok(&["daemon", "stop"]);
    assert_has(errand.ok(&["secret", "ls"]), "a.test");
    assert!(!std::fs::exists(errand.path("home/vault.key")).unwrap());
    errand.ok(&["daemon", "stop"]);
    drop(desktop);
    assert_has(errand.fails(1, &["secret", "ls"]), "keyring");
}
