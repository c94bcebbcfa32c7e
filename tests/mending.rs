//! Sites that change under a stored script. A wrong value is worse than a failed run.

use serde_json::{Value, json};

use crate::support::*;

const QUICK: &str = "page.setDefaultTimeout(400);";

/// The run on `after`, of a script that has worked on `before`.
fn redesigned(errand: &Errand, script: &str, before: &str, after: impl Into<Page>) -> Value {
    let (site, name) = (Site::new(before), format!("t{}", errand.json(&["ls"]).as_array().unwrap().len()));
    errand.add(&name, &site, &format!("{QUICK}{script}"), &[]);
    assert_eq!(errand.run(&name)["status"], "ok", "{script}");
    site.page("/", after);
    let run = errand.run(&name);
    if run["healed"] == true {
        let next = errand.run(&name);
        assert_eq!((&next["result"], &next["told"], &next["version"]), (&run["result"], &json!(""), &json!(2)));
    }
    run
}

#[test]
fn a_lost_element_is_found_by_its_fingerprint() {
    let errand = Errand::new();
    let cards = |row: &str, name: &str, cost: &str, pot: u32| {
        format!(
            "<h1>Sale</h1><div><div class={row}><b class={name}>Pot</b> <i class={cost}>${pot}</i></div><div class={row}><b class={name}>Pan</b> <i class={cost}>$9</i></div></div>"
        )
    };
    for (script, before, after, result) in [
        (
            "return page.textContent('#cost')",
            "<h1>Lamp</h1><span id=cost>€30,00</span><aside>Bulb <span>€4,00</span></aside>".to_owned(),
            "<aside>Bulb <span>€4,00</span></aside><h1>Lamp</h1><div><s>€30,00</s> <b>€25,00</b></div>".to_owned(),
            json!("€25,00"),
        ),
        (
            "const it = \".wind\"; await page.waitForSelector(it); return page.locator(it).innerText()",
            "<dl><dt>Wind<dd class=wind>12 km/h<dt>Gusts<dd>30 km/h</dl>".into(),
            "<table><tr><th>Gusts<td>12 km/h<tr><th>Wind<td>7 km/h</table>".into(),
            json!("7 km/h"),
        ),
        (
            "return [await page.textContent('h1.name'), await page.getByTestId('left').textContent()]",
            "<h1 class=name>Blue lamp</h1><p data-testid=left>3 left</p><p>2 reviews</p>".into(),
            "<h1 class=title>Blue lamp</h1><p>3 reviews</p><p class=stock>2 left</p>".into(),
            json!(["Blue lamp", "2 left"]),
        ),
        (
            "return page.locator('.card').extract({name: '.name', cost: '.cost'})",
            cards("card", "name", "cost", 5),
            cards("tile", "what", "much", 4),
            json!([{"name": "Pot", "cost": "$4"}, {"name": "Pan", "cost": "$9"}]),
        ),
        (
            "const all = []; for (const row of await page.locator('.card').all()) all.push(await row.locator('.cost').textContent()); return all",
            cards("card", "name", "cost", 5),
            cards("card", "name", "much", 4),
            json!(["$4", "$9"]),
        ),
        (
            "return page.locator('.price').textContent()",
            "<h1>Lamp</h1><p class=price>$30</p>".into(),
            "<h1>Lamp</h1><p class=price>$28</p><h2>Also viewed</h2><p>Bulb <b class=price>$4</b></p>".into(),
            json!("$28"),
        ),
        (
            "return page.getByRole('link', {name: 'Download'}).getAttribute('href')",
            "<h1>Tool</h1><a href=/help>Help</a> <a class=get href=/v1.zip>Download</a>".into(),
            "<h1>Tool</h1><a href=/help>Help</a> <a class=get href=/v2.zip aria-label='Get it'>Download</a>".into(),
            json!("/v2.zip"),
        ),
    ] {
        let run = redesigned(&errand, script, &before, after);
        assert_eq!((&run["result"], &run["told"]), (&result, &json!("healed change")), "{script}\n{}", run["error"]);
    }
}

#[test]
fn a_lookalike_is_never_taken() {
    let errand = Errand::new();
    let before =
        "<h1>Lamp</h1><p><span id=cost>$30.00</span></p><p>Delivery <span>$4.00</span></p><p><span>$1.50</span></p>";
    let pages: [Page; 9] = [
        "<h1>Lamp</h1><p>Sold out</p><p>Delivery <span>$4.00</span></p>".into(),
        "<h1>Lamp</h1><p><span>$1.50</span></p>".into(),
        "<h1>Lamp</h1><p>Was <span>$30.00</span></p>".into(),
        "<h1>Lamp</h1><p><span>$28.00</span></p><p><span>$35.00</span></p>".into(),
        "<h1>Lamp</h1><p><span>30 reviews</span></p>".into(),
        "<h1>Toaster</h1><p><span>$31.00</span></p>".into(),
        "<h1>Lamp</h1><p><span>$28.00</span></p><input type=password>".into(),
        "<title>Down for maintenance</title><h1>Lamp</h1><p><span>$28.00</span></p>".into(),
        Page::from("<h1>Lamp</h1><p><span>$28.00</span></p>").status(500),
    ];
    for (case, after) in pages.into_iter().enumerate() {
        let run = redesigned(&errand, "return page.textContent('#cost')", before, after);
        assert_eq!(
            (&run["status"], &run["told"]),
            (&json!("failed"), &json!("failure")),
            "case {case}: {}",
            run["result"]
        );
    }
}

#[test]
fn a_value_goes_with_its_own_label_or_is_gone() {
    let errand = Errand::new();
    for (before, after, result) in [
        ("<h1>Fuel</h1><p>Super 95 <b id=it>1.79</b></p>", "<h1>Fuel</h1><p>Super 98 <b>1.99</b></p>", json!(null)),
        (
            "<h1>Plans</h1><div><h3>Pro plan</h3><b id=it>$20</b></div>",
            "<h1>Plans</h1><div><h3>Pro Max plan</h3><b>$90</b></div>",
            json!(null),
        ),
        (
            "<main><h1>Fan</h1><span id=it class=price>$24</span></main>",
            "<main><h1>Fan</h1><p>This is no longer made, but you may like this one</p><div><a href=/t><img alt=Heater></a><span class=price>$31</span></div></main>",
            json!(null),
        ),
        (
            "<h1>Repo</h1><div><b id=it>120</b> <span>stars</span></div>",
            "<h1>Repo</h1><div><b>7</b> <span>forks</span></div><div><b>121</b> <span>stars</span></div>",
            json!("121"),
        ),
    ] {
        assert_eq!(redesigned(&errand, "return page.textContent('#it')", before, after)["result"], result, "{after}");
    }
}

#[test]
fn older_versions_are_tried_back_to_the_users_last_edit() {
    let (errand, site) = (Errand::new(), Site::new("<h1>Lamp</h1><p id=one>$30</p>"));
    errand.add("lamp", &site, &format!("{QUICK}return page.textContent('#one')"), &[]);
    let run_on = |html| (site.page("/", html), errand.run("lamp")).1;
    run_on("<h1>Lamp</h1><p id=one>$30</p>");
    assert_eq!(run_on("<h1>Lamp</h1><p id=two>$30</p>")["told"], "healed");
    assert_has(errand.ok(&["diff", "lamp"]), "+page.setDefaultTimeout(400);return page.textContent('#two')");
    assert_eq!(run_on("<h1>Lamp</h1><p id=one>$31</p><p>$32</p>")["result"], "$31");
    assert_has(errand.ok(&["versions", "lamp"]), "version 1 fits the page again");

    errand.ok(&["rollback", "lamp"]);
    assert_eq!(errand.run("lamp")["status"], "failed", "what the user chose is not mended behind their back");
}

#[test]
fn a_repair_that_acts_waits_unless_it_is_safe_to_repeat() {
    let (errand, site) = (Errand::new(), Site::new(""));
    let show = |id| site.page("/", format!("<h1>Loans</h1><a id={id} href=/renew>Renew all</a>"));
    show("renew");
    let script = format!("{QUICK}await page.click('#renew'); return 'done'");
    site.page("/renew", "Renewed");
    errand.add("careful", &site, &script, &[]);
    errand.add("bold", &site, &script, &["--safe-to-repeat"]);
    for name in ["careful", "bold"] {
        errand.ok(&["run", name]);
    }
    show("b7");
    assert_eq!(
        (errand.run("careful")["told"].take(), errand.run("careful")["told"].take()),
        (json!("approval failure"), json!(""))
    );
    assert_has(errand.fails(3, &["approve", "careful"]), "role=link[name=\"Renew all\"i]");
    assert_eq!(site.hits("/renew").len(), 2);
    errand.ok(&["approve", "careful", "--yes"]);
    assert_eq!(
        (errand.run("careful")["told"].take(), errand.run("bold")["told"].take()),
        (json!("recovery"), json!("healed"))
    );
}

const OLD: &str = "<h1>Lamp</h1><p>Price: <b id=cost>$30</b></p>";
const RELABELLED: &str = "<h1>Lamp</h1><p>Yours for <b id=now>$28</b></p><p>Post <b>$4</b></p>";

#[test]
fn the_model_picks_from_a_shortlist_first_and_rewrites_second() {
    let script = "return page.textContent('#cost')";
    let model = ScriptedModel::new(&[json!({"reason": "It is the price.", "pick": 1})]);
    let run = redesigned(&model.errand(), script, OLD, "<h1>Lamp</h1><p>Yours for <b id=now>$28</b></p>");
    assert_eq!((&run["result"], &run["tokens"]), (&json!("$28"), &json!(3300)), "{run}");
    assert_has(&model.requests("pick")[0], "after the words \\\"Yours for\\\"");

    let model = ScriptedModel::new(&[
        json!({"reason": "Unsure.", "pick": 0}),
        script_answer("return page.textContent('#now')", &[]),
    ]);
    let errand = model.errand();
    assert_eq!(redesigned(&errand, script, OLD, RELABELLED)["result"], "$28");
    assert_has(&model.requests("flow")[0], "-page.setDefaultTimeout");
    assert_has(errand.ok(&["usage"]), "mend");
}

#[test]
fn the_model_is_asked_twice_at_most_and_its_work_is_checked() {
    let (script, unsure) = ("return page.textContent('#cost')", json!({"reason": "Unsure.", "pick": 0}));
    for (body, hosts, told) in [
        ("return eval('1')", &[][..], "failure"),
        ("return []", &[], "failure"),
        ("await page.click('#now'); return '$28'", &[], "approval failure"),
        ("return '$28'", &["other.example"], "approval failure"),
    ] {
        let (model, site) = (ScriptedModel::new(&[unsure.clone(), script_answer(body, hosts)]), Site::new(OLD));
        let errand = model.errand();
        errand.add("lamp", &site, &format!("{QUICK}{script}"), &[]);
        errand.ok(&["run", "lamp"]);
        site.page("/", RELABELLED);
        assert_eq!(
            (errand.run("lamp")["told"].take(), errand.run("lamp")["status"].take()),
            (json!(told), json!("failed")),
            "{body}"
        );
        assert_eq!((model.requests("pick").len(), model.requests("write").len()), (1, 1), "{body}");
        if !hosts.is_empty() {
            assert_has(errand.fails(3, &["approve", "lamp", "--yes"]), "--allow other.example");
        }
    }
    let model = ScriptedModel::new(&[unsure]);
    redesigned(&model.errand().configured("spend.daily_tokens = 1"), script, OLD, RELABELLED);
    assert_eq!(model.all_requests().len(), 1);
}

#[test]
fn a_result_that_goes_empty_is_flagged_and_moves_no_baseline() {
    let (errand, site) = (Errand::new(), Site::new("<h1>Jobs</h1><p>Cook</p>"));
    errand.add("jobs", &site, "return page.locator('p').allTextContents()", &[]);
    let told_on = |page: Page| (site.page("/", page), errand.run("jobs")["told"].take()).1;
    let pages = [
        "<h1>Jobs</h1><p>Cook</p>".into(),
        "<h1>Jobs</h1>".into(),
        Page::from("<p>Oops</p>").status(502),
        "<h1>Jobs</h1><p>Cook</p>".into(),
    ];
    assert_eq!(pages.map(told_on), ["", "failure", "", "recovery"]);
    assert_eq!(errand.ended_runs("jobs")[1]["flag"], "its result is empty now");
    errand.ok(&["set", "jobs", "--empty-ok"]);
    assert_eq!(told_on("<h1>Jobs</h1>".into()), "change");
}
