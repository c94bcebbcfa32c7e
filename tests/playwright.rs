//! Files written for Playwright, the parts of the API that came with them, and the tools for writing scripts.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

const TEST: &str = "import { test, expect } from '@playwright/test';\n";
const LAUNCH: &str = "const { chromium } = require('playwright');\n";

/// With no `--url`, where the file names its page.
fn exec(errand: &Errand, site: &Site, source: &str) -> Value {
    errand.json(&["exec", &errand.file("file.ts", source.replace("SITE", &site.url("")))])
}

fn signing_site() -> Site {
    let site = Site::new(
        "<title>Shop</title><p id=who></p><label>Search <input oninput='setTimeout(() => out.textContent = this.value, 150)'></label>
         <p id=out class='a b'></p><ul><li>One<li>Two<li>Three</ul><script>// unseen
         who.textContent = `${document.cookie}|${localStorage.n ?? ''}|${sessionStorage.n ?? ''}`;
         document.cookie = 'seen=1'; localStorage.n = sessionStorage.n = 1</script>",
    );
    site.page("/other", "<h1>Other</h1>");
    site
}

#[test]
fn a_file_of_tests_runs_each_afresh_and_fails_at_its_own_line() {
    let (errand, site) = (Errand::new(), signing_site());
    let passing = "enum Size { Small, Large = 5, Huge }
        test.beforeEach(async ({ page }) => { await page.goto('SITE/'); await expect(page.locator('#who')).toHaveText('||') });
        class Box { constructor(private readonly page: Page) {} field() { return this.page.getByLabel('Search') } }
        const run = (page, words) => new Box(page).field().fill(words.toLowerCase());
        test.describe('search', () => {
          test('finds', async ({ page }) => {
            await run(page, 'TEA');
            await expect(page.locator('#out')).toHaveText(/^tea$/);
            await expect(page.locator('#out')).toContainClass('b');
            await expect(page.getByLabel('Search')).toBeFocused();
            await expect(page.locator('body')).not.toContainText('unseen');
            await expect(page.locator('li')).toContainText(['One', 'Thr']);
            await expect.poll(() => page.locator('li').count()).toBeGreaterThan(2);
            console.log(Size.Huge as number, Size[0]);
          });
          test.skip('skipped', () => console.log('no'));
        });
        test('second', async ({ page, context }) => {
          const other = await context.newPage();
          await other.goto('/other');
          await expect(other).toHaveURL('/other');
          expect({ a: [1, { b: 2, c: 3 }] }).toMatchObject({ a: [1, { b: 2 }] });
          console.log(await page.title(), context.pages().length, context.url);
        });";
    let run = exec(&errand, &site, &format!("{TEST}{passing}"));
    assert_eq!(run["result"], format!("6 Small\nShop 2 {}", site.url("/")), "{run}");

    for (step, kind, said) in [
        ("await expect(page.locator('li')).toHaveCount(2, { timeout: 200 })", "script", "it was 3"),
        ("await expect(page.getByText('Two')).not.toBeVisible({ timeout: 200 })", "script", "still there"),
        ("await expect(page.getByLabel('Serach')).toHaveValue('', { timeout: 200 })", "script", "The nearest: getBy"),
        ("expect(page.locator('#none')).toBeVisible({ timeout: 200 })", "script", "no element matches"),
        ("expect(new URL('http://a.test')).toEqual(new URL('http://b.test'))", "script", "it was http://a.test/"),
        ("expect.soft(1, 'the count').toBe(2)", "script", "the count: expect(…).toBe(2) failed: it was 1"),
    ] {
        let source = format!(
            "{TEST}interface A {{\n}}\ntest('a', async ({{ page }}) => {{ await page.goto('SITE/');\n{step} }})"
        );
        let error = exec(&errand, &site, &source)["error"].take();
        assert_eq!((&error["line"], &error["kind"]), (&json!(5), &json!(kind)), "{error}");
        assert_has(&error["message"], said);
    }
}

#[test]
fn a_program_runs_until_it_waits_for_nothing_and_no_failure_is_silent() {
    let (errand, site) = (Errand::new(), signing_site());
    let program = |body: &str, ending: &str| {
        let main = format!(
            "async function run() {{ const browser = await chromium.launch();
               const page = await (await browser.newContext({{ viewport: {{ width: 500, height: 400 }} }})).newPage();
               try {{ await page.goto('SITE/'); {body} }} finally {{ await browser.close() }} }}"
        );
        exec(&errand, &site, &format!("#!/usr/bin/env node\n{LAUNCH}{main}\n{ending}"))
    };
    let waits = "clearTimeout(setTimeout(() => {}, 9e6)); await new Promise(done => setTimeout(done, 50));
        console.log((await page.locator('html').boundingBox()).width)";
    assert_eq!(program(waits, "if (require.main === module) run()")["result"], "500");
    assert_eq!(program("console.log('a'); process.exit(0); console.log('b')", "run()")["result"], "a");
    let lost = "await page.click('#gone', { timeout: 100 })";
    for ending in [
        "run()",
        "console.log('Starting'); run().catch(console.error)",
        "run().catch(error => console.error('Failed:', error.message))",
        "run().catch(error => { console.error(error); process.exit(1) })",
    ] {
        let error = program(lost, ending)["error"].take();
        assert_eq!((&error["kind"], &error["line"]), (&json!("element"), &json!(5)), "{ending}: {error}");
    }
    assert_has(&program("", "module.exports = { run }")["error"]["message"], "opened no page");
}

#[test]
fn responses_and_console_messages_come_from_granted_hosts_only_and_without_secrets() {
    let (errand, site) = (Errand::new(), Site::new(""));
    let (other, open) = (site.elsewhere(""), |body| Page::json(body).header("Access-Control-Allow-Origin", "*"));
    site.page("/theirs", open(json!("theirs"))).page("/hop", Page::redirect(&format!("{other}/theirs")));
    site.page("/account/data", open(json!("private"))).page("/frame", "<script>console.log('theirs')</script>");
    site.page(
        "/echo",
        Page::new("application/json", r#"{"said": "\u0068unter2-hunter2"}"#).header("Set-Cookie", "id=7"),
    );
    site.page(
        "/",
        format!(
            "<input type=password><iframe src='{other}/frame'></iframe><button onclick=\"(async () => {{
               for (const to of ['{other}/theirs', '/hop', '/account/data']) await fetch(to);
               console.warn('typed', document.querySelector('input').value); fetch('/echo', {{method: 'POST'}}) }})()\">Go</button>"
        ),
    );
    errand.set_secret("key", "127.0.0.1", "hunter2-hunter2");
    let script = "const heard = [];
        page.on('console', message => heard.push(`${message.type()} ${message.text()}`));
        await page.reload();
        page.on('response', it => it.request().resourceType() === 'fetch' && heard.push(`${it.status()} ${new URL(it.url()).pathname}`));
        await page.fill('input', context.secret('key'));
        const [echo] = await Promise.all([page.waitForResponse(it => it.request().method() === 'POST'), page.click('button')]);
        const { said } = await echo.json();
        return [heard.map(line => line.slice(0, 13)), (said + heard).includes('unter2'), echo.headers()['set-cookie'] ?? null]";
    let heard = errand.result(&site, script, &["--secret", "key"]);
    assert_eq!(heard, json!([["302 /hop", "warning typed", "200 /echo"], false, null]));
}

#[test]
fn the_mouse_draws_and_stays_out_of_other_hosts_frames() {
    let (errand, site) = (Errand::new(), Site::new(""));
    site.page("/frame", "<body style='height:100vh' onmousedown='fetch(`/touched`)'>");
    site.page(
        "/",
        format!(
            "<body style='margin:0'><p style='margin:0;width:120px;height:100px'></p><iframe src='{}'></iframe><script>
             onmousedown = onmouseup = ondblclick = e => document.title += ` ${{e.type}}@${{e.x}}`</script>",
            site.elsewhere("/frame")
        ),
    );
    let draws = "await page.mouse.move(10, 10); await page.mouse.down(); await page.mouse.move(50, 10, {steps: 3}); await page.mouse.up();
        return [await page.title(), [...(await page.locator('p').screenshot()).slice(16, 24)]]";
    assert_eq!(errand.result(&site, draws, &[]), json!(["mousedown@10 mouseup@50", [0, 0, 0, 120, 0, 0, 0, 100]]));
    errand.error(&site, "blocked", "await page.mouse.click(50, 150)", &[]);
    let hidden = "await page['mou' + 'se']['do' + 'wn']()";
    assert_has(&errand.error(&site, "blocked", hidden, &[])["message"], "not approved to click");
    assert!(site.hits("/touched").is_empty());
}

#[test]
fn all_grants_are_named_at_once_and_asked_for_together() {
    let (errand, site) = (Errand::new(), signing_site());
    site.page("/login", "<input>").page("/admin", "<h1>In</h1>");
    errand.set_secret("key", "127.0.0.1", "hunter2-hunter2");
    let body = format!(
        "const BASE = '{}'; test('a', async ({{ page, context }}) => {{ await page.goto(BASE); await page.goto(`${{BASE}}/login`);
           await page.fill('input', context.secret('key')); await page.goto('{}') }})",
        site.url(""),
        site.elsewhere("/admin")
    );
    let file = errand.file("in.spec.ts", format!("{TEST}{body}"));
    assert_has(errand.ok(&["check", &file]), "--allow-path /login --allow localhost --allow-path /admin --secret key");
    assert_eq!(errand.json(&["exec", &file, "--yes"])["status"], "blocked");
    Terminal::open(&errand, &format!("add in --script {file}"))
        .expect("Grant them?")
        .write("y")
        .press(&["Enter"])
        .expect("Saved in");
    assert_eq!(errand.run("in")["status"], "ok");

    site.page("/", "<a href=/admin>On</a>");
    let clicks = errand.script("await page.click('a'); return `${await page.textContent('h1')} at last`");
    let terminal = Terminal::open(&errand, &format!("exec {clicks} --url {}", site.url("/")));
    terminal.expect("Grant --allow-path /admin").write("y").press(&["Enter"]).expect("In at last");
}

#[test]
fn a_refused_file_is_ported_by_the_model_and_shown_as_a_diff() {
    let file = |read: &str| format!("{TEST}test('a', async ({{ page }}) => {{\n  console.log(await {read});\n}});\n");
    let answers = ["btoa(Buffer.from('a'))", "page.title()"].map(|read| json!({"script": file(read), "problem": ""}));
    let model = ScriptedModel::new(&answers);
    let errand = model.errand();
    let path = errand.file("a.js", file("page.evaluate(() => document.title)"));
    assert_has(errand.fails(3, &["check", &path]), "--port");
    assert_has(&errand.json(&["check", &path, "--port", "--yes"])["diff"], "+  console.log(await page.title());");
    assert_eq!(std::fs::read_to_string(errand.path("a.errand.js")).unwrap(), file("page.title()"));
    assert_has(said_in(&model.all_requests()[1]), "line 3: Buffer is not defined");
}

#[test]
fn a_pause_shows_the_page_tries_locators_and_steps_on() {
    let (errand, site) = (Errand::new(), signing_site());
    errand.add("p", &site, "await page.pause();\nconst title = await page.title();\nreturn `${title} is open`", &[]);
    assert_eq!(errand.run("p")["result"], "Shop is open");
    let terminal = Terminal::open(&errand, "run p");
    terminal.expect("Paused at line").expect("Three");
    terminal.write("getByRole('listitem').filter({ hasText: /^T/ })").press(&["Enter"]).expect("matches 2: \"Two\"");
    terminal.press(&["Enter"]).expect(": title()").write("c").press(&["Enter"]).expect("Shop is open");
}

#[test]
fn tsc_accepts_the_manuals_scripts_with_the_declarations_and_finds_mistakes() {
    let errand = Errand::new();
    let mut files = vec![errand.file("errand.d.ts", errand.ok(&["types"]))];
    let pages = std::fs::read_dir("docs")
        .unwrap()
        .map(|page| std::fs::read_to_string(page.unwrap().path()).unwrap_or_default());
    let pages: String = pages.collect();
    let examples = pages.split("```js\n").skip(1).filter_map(|block| block.split("```").next());
    let typed =
        |example: &str| example.replace("run(page, context)", "run(page: Page, context: Context)") + "\nexport {}";
    let own = "async function run(page, context) {
          page.on('dialog', dialog => dialog.accept(dialog.type()));
          await page.fill('#key', context.secret('key'), { timeout: 1 });
          await expect(page.getByRole('row').first()).not.toHaveText(/a/);
          // @ts-expect-error
          await page.evaluate(() => 1);
          // @ts-expect-error
          const count: number = page.locator('a').count();
        }";
    for (number, example) in examples.filter(|example| example.contains("run(page")).chain([own]).enumerate() {
        files.push(errand.file(&format!("example-{number}.ts"), typed(example)));
    }
    assert!(files.len() > 2);
    let options = ["--noEmit", "--strict", "--target", "es2023", "--typeRoots", "none"];
    let said = Command::new("node_modules/.bin/tsc").args(options).args(files).output().unwrap();
    assert!(said.status.success(), "{}", String::from_utf8_lossy(&said.stdout));
    assert_has(errand.ok(&["help", "scripts"]), "waitForResponse");
}
