//! Pages that trip automation: waiting, reach and input. The expected values are Playwright's.

use serde_json::json;

use crate::support::*;

#[test]
fn an_action_waits_until_its_element_can_take_it() {
    let errand = Errand::new();
    let button = r#"<p id=said></p><button id=pay style="position:absolute;left:0;top:90px" onclick="said.append('paid at ' + this.getBoundingClientRect().x)">Pay</button>"#;
    for obstacle in [
        "<script>const kept = pay; kept.remove(); setTimeout(() => document.body.append(kept), 300)</script>",
        "<script>pay.hidden = true; setTimeout(() => pay.hidden = false, 300)</script>",
        "<script>pay.disabled = true; setTimeout(() => pay.disabled = false, 300)</script>",
        "<div id=cover style='position:fixed;inset:0' onmousedown='said.append(1)'></div><script>setTimeout(() => cover.remove(), 300)</script>",
        "<script>pay.animate({left: ['900px', '0px']}, 700)</script>",
        "<script>let x = 400; (function step() { pay.style.left = `${x -= 10}px`; if (x) requestAnimationFrame(step) })()</script>",
        "<script>let left = 30; (function draw() { pay.outerHTML += ''; if (left--) requestAnimationFrame(draw) })()</script>",
        // It is clear until the pointer arrives.
        "<div id=cover hidden style='position:fixed;inset:0' onclick='said.append(1)'></div>
         <script>pay.addEventListener('mouseover', () => { cover.hidden = false; setTimeout(() => cover.remove(), 300) }, {once: true})</script>",
        "<div style='height:5000px'></div><div style='position:fixed;inset:0 0 35% 0'></div><script>pay.style.top = '2500px'</script>",
    ] {
        let site = Site::new(format!("{button}{obstacle}"));
        assert_eq!(errand.result(&site, "await page.getByRole('button').click(); return page.textContent('#said')", &[]), "paid at 0", "{obstacle}");
    }
}

#[test]
fn a_navigation_outlasts_the_old_page_rewriting_its_address() {
    let rewrite =
        "<script>let count = 0; setInterval(() => history.replaceState(null, '', `?n=${count++}`), 60)</script>";
    let site = Site::new(
        Page::from(format!("<title>Old</title><a href=/new>On</a>{rewrite}"))
            .header("cache-control", "no-store")
            .slow(300),
    );
    site.page(
        "/new",
        Page::from(format!("<title>New</title>{rewrite}")).status(202).header("cache-control", "no-store").slow(300),
    );
    let script = "const seen = [];
        const note = async response => seen.push(`${response?.status()} ${await page.title()}`);
        await note(await page.goto(new URL('/new', context.url).href));
        await note(await page.reload());
        await note(await page.goBack());
        await note(await page.click('a'));
        return seen";
    assert_eq!(Errand::new().result(&site, script, &[]), json!(["202 New", "202 New", "200 Old", "undefined New"]));
}

#[test]
fn a_click_that_may_have_landed_is_not_repeated() {
    let site = Site::new(
        "<p id=count>0</p><div id=box><button onmousedown='count.textContent++; box.innerHTML += ``'>Once</button></div>",
    );
    assert_eq!(Errand::new().result(&site, "await page.click('button'); return page.textContent('p')", &[]), "1");
}

#[test]
fn a_click_that_errand_cannot_see_is_not_repeated() {
    let site = Site::new(
        "<p id=host><template shadowrootmode=closed><iframe style='width:100%' srcdoc='<script>onclick = () => top.document.title += 1</script>'></iframe></template></p>",
    );
    assert_eq!(Errand::new().result(&site, "await page.click('#host'); return page.title()", &[]), "1");
}

#[test]
fn overlapping_typing_takes_turns() {
    let script = "const fields = await page.locator('input').all();
        await Promise.all(fields.map((field, at) => field.pressSequentially(`${at}${at}`, {delay: 1.5})));
        return Promise.all(fields.map(field => field.inputValue()))";
    assert_eq!(Errand::new().result(&Site::new("<input><input>"), script, &[]), json!(["00", "11"]));
}

#[test]
fn a_dialog_that_only_mentions_cookies_is_left_alone() {
    let site = Site::new(
        "<h1>Bakery</h1><div style='position:fixed;inset:0'>Join our cookie sale! <button onclick='this.parentNode.remove()'>Decline</button></div>",
    );
    assert_has(Errand::new().error(&site, "failed", "await page.hover('h1', {timeout: 1500})", &[]), "covers it");
}

#[test]
fn a_failure_names_the_line_the_locator_and_the_obstacle() {
    let (errand, site) = (
        Errand::new(),
        Site::new("<button>Send</button><i>a</i><i>b</i><div id=paywall style='position:fixed;inset:0'></div>"),
    );
    let run = errand.exec(&site, "\nawait page.getByRole('button', {name: 'Send'}).click({timeout: 1500})", &[]);
    assert_eq!((&run["error"]["line"], &run["error"]["kind"]), (&json!(4), &json!("element")));
    assert_has(&run["error"]["message"], "getByRole('button', { name: 'Send' }).click(): Timeout 1500ms");
    assert_has(&run["error"]["message"], "paywall");
    let file = |at: usize| std::fs::read(run["files"][at].as_str().unwrap()).unwrap();
    assert!(file(0).starts_with(b"\xff\xd8"));
    assert_has(String::from_utf8(file(1)).unwrap(), "getByRole('button', { name: 'Send' })");

    assert_has(errand.error(&site, "failed", "await page.locator('i').innerText()", &[]), "2 elements");
    assert_has(errand.error(&site, "failed", "await page.locator('i[').count()", &[]), "not a valid selector");
    assert_eq!(
        errand.result(&site, "return page.locator('u').click({timeout: 50}).catch(error => error.name)", &[]),
        "TimeoutError"
    );
    assert_eq!(
        errand.result(
            &site,
            "const u = page.locator('u'); return [await u.all(), await u.isVisible(), await page.textContent('i')]",
            &[]
        ),
        json!([[], false, "a"])
    );
}

#[test]
fn waits_survive_navigation() {
    let (errand, site) = (Errand::new(), Site::new(Page::redirect("/bounce")));
    site.page("/bounce", "<script>setTimeout(() => location = '/list', 50)</script>")
        .page("/list", "<h1>First</h1><a href=/slow>More</a><a href=/nothing>Stay</a><form action=/slow><input></form><script>setInterval(() => fetch('/nothing'), 40)</script>")
        .page("/nothing", Page::new("text/plain", "").status(204))
        .page("/slow", Page::from("<h1>Second</h1><button onclick=\"setTimeout(() => history.pushState(0, '', '/inbox?n=4'), 50)\">Go</button>").slow(400))
        .page("/missing", Page::from("sorry").status(404));
    let script = "
        const seen = [await page.textContent('h1')];
        await page.getByText('Stay').click();
        await page.getByText('More').click();
        seen.push(await page.textContent('h1'), (await page.goBack()).status());
        await page.locator('input').press('Enter');
        seen.push(await page.textContent('h1'));
        await page.click('button');
        await page.waitForURL('**/inbox?n=*');
        seen.push(new URL(page.url()).searchParams.get('n'));
        const response = await page.goto(new URL('/missing', page.url()));
        return [...seen, response.status(), response.ok(), (await page.reload()).status()]";
    assert_eq!(errand.result(&site, script, &[]), json!(["First", "Second", 200, "Second", "4", 404, false, 404]));
}

#[test]
fn frames_within_frames_across_sites() {
    let site = Site::new("");
    site.page(
        "/",
        format!(
            "<div style='height:1400px'></div><iframe style='margin-left:90px;border:12px solid' src={}></iframe>",
            site.elsewhere("/outer")
        ),
    )
    .page(
        "/outer",
        Page::from(format!("<div style='height:600px'></div><iframe src={}></iframe>", site.url("/inner"))).slow(300),
    )
    .page("/inner", "<input><button onclick='this.textContent = this.previousSibling.value'>Copy</button>");
    let script = "
        const inner = page.frameLocator('iframe').locator('iframe').contentFrame();
        await inner.getByRole('textbox').fill('deep');
        await inner.getByRole('button').click();
        return [await inner.getByRole('button').textContent(), await page.frameLocator('#none').locator('a').count()]";
    assert_eq!(Errand::new().result(&site, script, &["--allow", "localhost"]), json!(["deep", 0]));
}

#[test]
fn a_role_is_narrowed_by_its_description() {
    let site = Site::new(
        "<button id=a aria-describedby=hint>Send</button><p id=hint hidden>To all</p><button id=b title='To Ada'>Send</button>",
    );
    let script = "const send = description => page.getByRole('button', {name: 'Send', description});
        return [await send('all').getAttribute('id'), await send(/Ada/).getAttribute('id'), await send('Bo').count()]";
    assert_eq!(Errand::new().result(&site, script, &[]), json!(["a", "b", 0]));
}

#[test]
fn shadow_roots_and_hostile_pages() {
    let errand = Errand::new();
    let shadow = Site::new(
        "<x-form><template shadowrootmode=open><label>Seats <input></label><x-go><template shadowrootmode=open>
         <button onclick='document.title = this.getRootNode().host.getRootNode().querySelector(`input`).value'><slot></slot></button></template>Book</x-go></template></x-form>",
    );
    let script = "await page.getByLabel('Seats').fill('2'); await page.getByRole('button', {name: 'Book'}).click();
        return [await page.title(), await page.locator('x-form > x-go button').count()]";
    assert_eq!(errand.result(&shadow, script, &[]), json!(["2", 1]));

    let field = "<form><input aria-label=Code><input name=matches><input name=parentElement><input name=shadowRoot><input name=querySelectorAll></form>";
    let script = "const field = page.locator('form').getByLabel('Code'); await field.click(); await field.fill('7'); return field.inputValue()";
    let strict = Page::from(field).header("content-security-policy", "default-src 'none'; sandbox allow-scripts");
    let broken = format!(
        "{field}<script>JSON = Promise = Array = setTimeout = Element.prototype.getBoundingClientRect = null</script>"
    );
    for page in [strict, broken.into()] {
        assert_eq!(errand.result(&Site::new(page), script, &[]), "7");
    }
    let legacy = Site::new(Page::new("text/html", &b"<meta charset=windows-1251><p>\xc4\xe0"[..]));
    assert_eq!(errand.result(&legacy, "return page.textContent('p')", &[]), "Да");
}

#[test]
fn dialogs_popups_and_downloads() {
    let site = Site::new(
        "<script>alert('hello')</script><button onclick='this.textContent = `` + confirm(`Sure?`) + prompt(`Who?`)'>Ask</button>
         <a href=/tab target=_blank>Tab</a><a href=/file>File</a><a href=/bill>Bill</a>",
    );
    site.page("/tab", "<h1>In a tab</h1>")
        .page(
            "/file",
            Page::new("text/csv", "x,é").header("content-disposition", "attachment; filename=\"../.my $(file).csv\""),
        )
        .page("/bill", Page::new("application/pdf", pdf("Paid")));
    let script = "
        await page.click('button');
        const seen = [await page.textContent('button')];
        page.on('dialog', dialog => dialog.accept(dialog.message()));
        await page.click('button');
        const after = async (event, link) => (await Promise.all([page.waitForEvent(event), page.getByText(link).click()]))[0];
        const tab = await after('popup', 'Tab');
        seen.push(await page.textContent('button'), await tab.textContent('h1'));
        await tab.close();
        return [...seen, tab.isClosed(), await (await after('download', 'File')).text(), await (await after('download', 'Bill')).text()]";
    let errand = Errand::new();
    let run = errand.exec(&site, script, &[]);
    assert_eq!(run["result"], json!(["falsenull", "trueWho?", "In a tab", true, "x,é", "Paid"]), "{run}");
    let kept = run["files"][0].as_str().unwrap();
    assert!(kept.starts_with(&errand.path("home/files")) && kept.ends_with("/my___file_.csv"), "{kept}");
}

#[test]
fn form_controls_take_trusted_input() {
    let site = Site::new(
        "<form oninput='if (!event.isTrusted && event.target.type == `text`) this.remove()' onsubmit='document.title = [...new FormData(this).values()]; return false'>
         <label>To <input name=a value=old></label><label><input type=checkbox name=b> Express</label><input type=checkbox name=c checked title=Offers>
         <select name=d multiple><option>Red<option value=g>Green<option>Blue</select><input name=e type=time placeholder=When>
         <span onkeyup='event.target.nextSibling?.focus()'><input name=f maxlength=1 id=pin><input name=g maxlength=1></span><button>Send</button></form>
         <div contenteditable id=note><i>draft</i></div>",
    );
    let script = "
        await page.getByLabel('To', {exact: true}).fill('Åse 🚲');
        await page.getByText('Express').check();
        await page.getByTitle('Offers').uncheck();
        const chosen = await page.locator('select').selectOption([{label: 'Green'}, 'Blue']);
        await page.getByPlaceholder('When').fill('08:15');
        await page.locator('#pin').pressSequentially('93');
        await page.getByPlaceholder('When').press('Enter');
        await page.fill('#note', 'Hi');
        await page.keyboard.press('Shift+Digit1');
        return [chosen, await page.title(), await page.innerText('#note')]";
    assert_eq!(Errand::new().result(&site, script, &[]), json!([["g", "Blue"], "Åse 🚲,on,g,Blue,08:15,9,3", "Hi!"]));
}

#[test]
fn hovering_dragging_and_scrolling() {
    let site = Site::new(
        "<style>menu b { display: none } menu:hover b { display: inline }</style><menu>Open <b ondblclick='document.title += 1'>Twice</b></menu>
         <p id=card draggable=true ondragstart='event.dataTransfer.setData(`text`, 2)'>Card</p>
         <p id=bin ondragover='return false' ondrop='document.title += event.dataTransfer.getData(`text`)'>Bin</p>
         <div style='height:4000px'></div><p id=foot>Foot</p>
         <script>new IntersectionObserver(([seen]) => seen.isIntersecting && foot.after('Loaded')).observe(foot)</script>",
    );
    let script = "
        await page.hover('menu');
        await page.getByText('Twice').dblclick();
        await page.locator('#card').dragTo(page.locator('#bin'));
        const top = async () => (await page.locator('#foot').boundingBox()).y, before = await top();
        await page.scroll(500);
        const moved = before - await top();
        await page.locator('#foot').scrollIntoViewIfNeeded();
        await page.getByText('Loaded').waitFor();
        return [await page.title(), moved]";
    assert_eq!(Errand::new().result(&site, script, &[]), json!(["12", 500]));
}

#[test]
fn selectors_roles_and_names() {
    let site = Site::new(
        "<table><tr><th>Room<th>Rate<tr><td>Attic<td>40<tr><td>Suite <b>sea view</b><td>90</table><table role=presentation><tr><td>layout</table>
         <i id=x>Home</i><i id=y hidden>phone</i><input aria-labelledby='x y'><a href=#><img alt='Go back'></a><p aria-hidden=true><a href=#>Go back</a></p>
         <style>h4::before { content: '§ ' }</style><h4>Rules</h4><button aria-pressed=true data-testid=bold>B</button><fieldset disabled><button>Off</button></fieldset>",
    );
    let script = r#"
        const locators = [
          page.getByRole('row'), page.getByRole('columnheader'), page.getByRole('textbox', {name: 'home phone'}), page.getByRole('link', {name: 'Go back'}),
          page.getByRole('heading', {name: '§ Rules', exact: true, level: 4}), page.getByRole('button', {pressed: true}), page.getByRole('button', {disabled: true}),
          page.getByAltText(/^go/i), page.getByTestId('bold').or(page.locator('h4')), page.locator('tr', {has: page.locator('b')}), page.locator('i:visible'),
          ...['text=attic', 'text="attic"', 'tr:has-text("SEA") td', '//td[2]', 'tr >> nth=1 >> td', 'td:not(:has(b))', 'th + th, h4'].map(each => page.locator(each)),
        ];
        const suite = page.getByRole('row').filter({hasText: 'Suite'});
        return [await Promise.all(locators.map(each => each.count())), await suite.getByRole('cell').last().innerText(), await suite.locator('table td').count()]"#;
    assert_eq!(
        Errand::new().result(&site, script, &[]),
        json!([[3, 2, 1, 1, 1, 1, 1, 1, 2, 1, 1, 1, 0, 2, 2, 2, 4, 2], "90", 0])
    );
}

#[test]
fn a_locator_handler_clears_what_comes_up_during_a_wait() {
    let site = Site::new(
        "<button id=go disabled onclick='this.textContent = `Gone`'>Go</button><div id=offer hidden style='position:fixed;inset:0'><a onclick='offer.remove()'>Not now</a></div>
         <script>setTimeout(() => go.disabled = offer.hidden = false, 400)</script>",
    );
    let script = "await page.addLocatorHandler(page.getByText('Not now'), it => it.click()); await page.click('#go'); return page.textContent('#go')";
    assert_eq!(Errand::new().result(&site, script, &[]), "Gone");
}

#[test]
fn consent_dialogs_are_rejected_without_the_script_acting() {
    let (errand, site) = (Errand::new(), Site::new(""));
    let choices = "<p>We use cookies.</p><button onclick='top.postMessage(`all`, `*`)'>Accept all</button><button onclick='top.postMessage(`none`, `*`)'>Reject all</button>";
    site.page("/choices", choices);
    for inside in [choices.into(), format!("<iframe title='Consent' src={}></iframe>", site.elsewhere("/choices"))] {
        site.page("/", format!(
            "<main aria-hidden=true><h1>News</h1></main><div id=wall style='position:fixed;inset:0'>{inside}</div>
             <script>onmessage = event => {{ document.title = event.data; wall.remove(); document.querySelector('main').ariaHidden = null }}</script>"
        ));
        let said = errand.call(&[
            "exec",
            &errand.script("return [await page.getByRole('heading').textContent(), await page.title()]"),
            "--url",
            &site.url("/"),
            "--json",
        ]);
        assert_has(&said.out, r#""result":["News","none"]"#);
        assert_has(&said.out, r#""acted":false"#);
        assert_has(&said.err, "dismissed a consent dialog");
    }
    assert_has(
        errand.error(&site, "failed", "await page.hover('h1', {timeout: 1500})", &["--keep-consent"]),
        "covers it",
    );
}

#[test]
fn each_run_has_a_clipboard_of_its_own() {
    let (errand, site) = (
        Errand::new(),
        Site::new(
            "<input id=a value=mine><input id=b><button onclick='navigator.clipboard.writeText(`link`)'>Copy</button>",
        ),
    );
    let paste = "await page.press('#b', 'ControlOrMeta+V');";
    let copy = format!(
        "await page.press('#a', 'ControlOrMeta+A'); await page.press('#a', 'ControlOrMeta+C'); {paste} await page.click('button'); {paste}"
    );
    assert_eq!(
        errand.result(
            &site,
            &format!("{copy} return [(await page.inputValue('#b')).length, await page.inputValue('#a')]"),
            &[]
        ),
        json!([8, "mine"])
    );
    assert_eq!(errand.result(&site, &format!("{paste} return page.inputValue('#b')"), &[]), "");
}

#[test]
fn a_human_pace_moves_the_pointer_and_types_key_by_key() {
    let site = Site::new(
        "<input style='margin:300px 600px'><script>let moves = 0, keys = 0;
         onmousemove = onkeyup = event => { event.key ? keys++ : moves++; document.title = `${moves > 2} ${keys}` }</script>",
    );
    let (errand, script) =
        (Errand::new(), "await page.click('input'); await page.fill('input', 'tea'); return page.title()");
    assert_eq!(errand.result(&site, script, &["--human-pace=7"]), "true 3");
    assert_eq!(errand.result(&site, script, &[]), "false 0");
}

#[test]
fn a_challenge_page_is_reported_as_one() {
    let (errand, site) = (Errand::new(), Site::new(Page::from("<h1>Verify that you are human</h1>").status(403)));
    for script in ["return page.textContent('h1')", "await page.textContent('.price', {timeout: 100})"] {
        assert_eq!(errand.error(&site, "failed", script, &[])["kind"], "challenge");
    }
}
