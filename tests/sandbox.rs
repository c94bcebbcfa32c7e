//! The limits on a script, and what it has to work with.

use serde_json::json;

use crate::support::*;

#[test]
fn a_refused_script_opens_no_page() {
    let (errand, site) = (Errand::new(), Site::new(""));
    assert_eq!(errand.error(&site, "refused", "\nfetch('/')", &[])["line"], 4);
    assert_has(errand.fails(3, &["check", &errand.script("let = = 1")]), "line 3: Syntax error");
    assert_has(
        errand.error(&site, "refused", &format!("return {}1{}", "(".repeat(100_000), ")".repeat(100_000)), &[]),
        "nested too deeply",
    );
    assert_has(errand.error(&site, "refused", &"// padding\n".repeat(30_000), &[]), "limits.source_kb");
    assert!(site.hits("/").is_empty());
}

#[test]
fn each_limit_has_its_own_error_and_the_daemon_lives_on() {
    let (errand, site) = (Errand::new(), Site::new("<title>Up</title>"));
    errand.ok(&["ls"]);
    let daemon = errand.json(&["daemon", "status"]);
    for (script, mention) in [
        ("const kept = []; for (;;) kept.push({at: kept.length})", "limits.memory_mb"),
        ("let text = 'x'; for (;;) text = (text + text).toUpperCase()", "limits.memory_mb"),
        ("(function deeper() { deeper(); deeper() })()", "out of stack"),
        ("context.state.all = 'x'.repeat(2e6)", "limits.state_kb"),
        ("return 'x'.repeat(2e6)", "limits.result_kb"),
        ("let nest = []; for (let i = 0; i < 110; i++) nest = [nest]; return nest", "nested more than 100"),
        ("const ring = {}; ring.ring = ring; return ring", "circular"),
        ("return {title: page.title()}", "await"),
        ("for (;;) await context.notify('again')", "100 times"),
        ("return (async () => {})['constr' + 'uctor']('return 1')()", "cannot make code from text"),
        ("setTimeout(() => { throw new Error('in a timer') }); await page.waitForEvent('popup')", "in a timer"),
    ] {
        assert_has(errand.error(&site, "failed", script, &[]), mention);
    }
    let chatty = errand.call(&[
        "exec",
        &errand.script("for (let i = 0; i < 9000; i++) console.log('x'.repeat(1000))"),
        "--url",
        &site.url("/"),
    ]);
    assert!(chatty.code == 0 && chatty.err.len() < 8_600_000);
    assert_has(chatty.err.lines().last().unwrap(), "limits.log_kb");
    assert_eq!(errand.json(&["daemon", "status"]), daemon);
}

#[test]
fn loops_that_quickjs_cannot_interrupt_are_ended() {
    let (errand, site) = (Errand::new(), Site::new(""));
    errand.add("spin", &site, "console.log('spinning'); for (;;) new Promise(() => { for (;;); })", &[]);
    let waiting = errand.spawn(&["run", "spin"]);
    eventually("the loop", || errand.call(&["logs", "spin"]).out.contains("spinning").then_some(()));
    assert_eq!(errand.json(&["cancel", "spin"])["status"], "cancelled");
    assert_eq!(waiting.finish().status.code(), Some(1));

    errand.ok(&["config", "limits.run_seconds", "1"]);
    for script in ["for (;;) await null", "await new Promise(() => {})", "/(a+)+$/.test('a'.repeat(99) + '!')"] {
        assert_has(errand.error(&site, "timeout", script, &[]), "limits.run_seconds");
    }
}

#[test]
fn everyday_javascript_works() {
    let script = "
        await new Promise(resolve => setTimeout(resolve, 1));
        const link = new URL('../x?a=1', 'https://a.test/b/c/');
        link.searchParams.set('q', 'é &');
        noon = new Date(Date.UTC(2027, 0, 5, 12));
        return [link.href, (9876.5).toLocaleString(), noon.toLocaleDateString('en-GB', {dateStyle: 'long'}), noon.getHours(),
          ['Zoo', 'ärm', 'b10', 'b9'].sort((a, b) => a.localeCompare(b, 'de', {numeric: true})), context.parsePrice('ab 1.299,00 €'), context.inputs, new Set([1]), '😀'[0]]";
    assert_eq!(
        Errand::new().result(
            &Site::new(""),
            script,
            &["--locale", "de-DE", "--page-tz", "Asia/Tokyo", "--input", "city=a=b"]
        ),
        json!(["https://a.test/b/x?a=1&q=%C3%A9+%26", "9.876,5", "5 January 2027", 21, ["ärm", "b9", "b10", "Zoo"], {"amount": 1299, "currency": "EUR"}, {"city": "a=b"}, [1], "\u{fffd}"])
    );
}
