//! Runs without a browser: how they are earned and audited, and that they give what the browser gives.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::*;

const OVER_HTTP: &[&str] = &["--fetch", "http"];

fn kettle(price: &str, more: &str) -> String {
    format!(
        "<title>Kettle</title><main><h1>Kettle</h1><p class=price id=p>{price}</p><button>Add to cart</button></main>{more}"
    )
}

/// The first letter of each run's way.
fn ways(errand: &Errand, name: &str, runs: usize) -> String {
    (0..runs).map(|_| errand.run(name)["fetched_by"].as_str().unwrap()[..1].to_owned()).collect()
}

fn earned(page: &str) -> Watched {
    let watched = Watched::new(&["watch the price"], page);
    assert_eq!(ways(&watched.errand, "watch", 3), "bbh");
    watched
}

fn browser_hits(site: &Site) -> usize {
    site.hits("/").iter().filter(|hit| !hit.header("user-agent").starts_with("errand/")).count()
}

#[test]
fn a_page_earns_http_and_is_audited_every_twentieth_run() {
    let Watched { errand, site, .. } = earned(&kettle("$24.50", ""));
    let before = browser_hits(&site);
    assert_eq!((ways(&errand, "watch", 18), browser_hits(&site)), ("h".repeat(18), before));
    assert_has(errand.ok(&["show", "watch"]), "over HTTP, as it has agreed with the browser 3 times in a row");
    assert_eq!(ways(&errand, "watch", 2), "bh");
    assert_eq!((errand.json(&["inbox"]), errand.ok(&["results", "--numbers"]).lines().count()), (json!([]), 24));
}

#[test]
fn a_change_is_confirmed_in_the_browser_and_told_once() {
    let watched = earned(&kettle("$24.50", ""));
    let run = watched.run_on(kettle("$19.00", ""));
    assert_eq!((&run["fetched_by"], &run["told"]), (&json!("browser"), &json!("change")));
    let next = watched.errand.run("watch");
    assert_eq!(
        (&next["fetched_by"], &next["told"], &next["result"]["price"]),
        (&json!("http"), &json!(""), &json!(19))
    );
}

#[test]
fn a_disagreement_tells_no_one_and_sends_the_task_back() {
    let script = "<script>p.textContent = '$24.50'</script>";
    let watched = earned(&kettle("$24.50", script));
    let run = watched.run_on(kettle("$9.99", script));
    assert_eq!((&run["told"], &run["result"]["price"]), (&json!(""), &json!(24.5)));
    watched.site.page("/", kettle("$24.50", script));
    assert_eq!(ways(&watched.errand, "watch", 4), "bbbb");
    assert_has(watched.errand.ok(&["show", "watch"]), "another result than the browser; HTTP is tried again in");
}

#[test]
fn what_only_a_new_script_or_style_shows_is_not_missed() {
    let sets = |price: &str| format!("<script>p.textContent = '{price}'</script>");
    assert_has(earned(&kettle("$24.50", "")).news(kettle("$24.50", &sets("$21.00"))), "21");
    assert_has(earned(&kettle("$24.50", &sets("$24.50"))).news(kettle("$24.50", &sets("$21.00"))), "21");
}

#[test]
fn a_site_that_turns_http_away_is_read_in_the_browser() {
    let watched = earned(&kettle("$24.50", ""));
    watched.site.handle("/", |hit| match hit.header("user-agent").starts_with("errand/") {
        true => Page::from("No robots").status(403),
        false => kettle("$24.50", "").into(),
    });
    let run = watched.errand.run("watch");
    assert_eq!((&run["status"], &run["told"], &run["fetched_by"]), (&json!("ok"), &json!(""), &json!("browser")));
}

#[test]
fn some_tasks_stay_in_the_browser() {
    let (errand, site) = (Errand::new(), Site::new(kettle("$24.50", "<script>/* statistics */</script>")));
    let price = "return page.textContent('#p')";
    for (name, script, flags, reason) in [
        ("urgent", price, &["--priority", "urgent"][..], "it is urgent"),
        ("chosen", price, &["--fetch", "browser"], "--fetch says so"),
        ("acts", "await page.click('button')", &[], "clicks or types"),
        ("measures", "return page.locator('#p').boundingBox()", &[], "points at an element"),
        ("awaits", "return page.getByText('Sale').count()", &[], "the page's scripts could add it"),
    ] {
        errand.add(name, &site, script, flags);
        assert_eq!(ways(&errand, name, 3), "bbb", "{name}");
        assert_has(&errand.run(name)["fetch_reason"], reason);
    }
}

#[test]
fn both_ways_answer_the_common_reads_alike() {
    let site = Site::new(Page::new(
        "text/html",
        b"<!doctype html><meta charset=windows-1252><title> Caf\xe9  menu </title><base href=/menu/>
        <style>.old { display: none } @media (max-width: 600px) { h1 { display: none } } .loud { text-transform: uppercase }</style>
        <div><h1 class=loud>Men\xfc <small>today</small></h1><h2 hidden>Secret</h2><noscript><p>No scripts</p></noscript>
        <ul><li data-testid=dish><a href=soup?a=1&amp;b=2>Soup</a> <span>4 <b>EUR</b></span><i class=old>5</i>
        <li data-testid=dish><div><a href=/pie aria-label='Apple pie'>Pie</a></div><p>Warm<br>sweet</p></ul></div>
        <table><thead><tr><th rowspan=2>Day<th colspan=2>Hours<tr><th>From<th>To<tbody><tr><td>Mon<td colspan=2>closed<tr><td>Tue<td>9<td>5</table>
        <input type=submit value='Book now'><button><img alt=Call></button><a href=/next>Next</a>",
    ));
    site.page("/next", Page::redirect("/last")).page("/last", Page::json(json!({"a": [1, "é"]})));
    let script = "const dishes = page.getByTestId('dish');
        const read = [await page.title(), await page.innerText('h1'), await page.locator('ul').innerText(), await page.innerText('table'),
            await dishes.allTextContents(), await dishes.extract({name: 'a', link: 'a@href', price: 'span', inner: 'div a', none: 'em'}),
            await page.locator('table').table(), await dishes.last().innerHTML(), await page.locator('li:has(p) > div + p, li:has-text(\"soup\") b').allInnerTexts(),
            await dishes.filter({hasText: /warm/i}).locator('a').getAttribute('href'), await dishes.filter({hasNot: page.locator('p')}).count(),
            await page.getByRole('heading').allInnerTexts(), await page.getByRole('link', {name: 'apple'}).textContent(),
            await page.getByRole('button', {name: /Book|Call/}).count(), await page.getByRole('row', {name: 'Tue 9'}).getByRole('cell').nth(1).innerText(),
            await page.getByText('eur').innerHTML(), await page.getByText('No scripts').count(), await page.isVisible('i'), await page.isVisible('text=Soup'),
            await page.lines(), await page.locator('table').value({label: 'tue'}).catch(() => 'ambiguous')];
        const response = await page.goto(new URL(await page.getByRole('link', {name: 'Next'}).getAttribute('href'), page.url()));
        return [...read, response.status(), page.url(), await page.json()]";
    let errand = Errand::new();
    let [over_http, in_browser] = [OVER_HTTP, &[]].map(|flags| errand.exec(&site, script, flags));
    assert_eq!((&over_http["fetched_by"], &in_browser["fetched_by"]), (&json!("http"), &json!("browser")));
    assert_eq!(in_browser["result"][0], "Café menu", "{in_browser}");
    assert_eq!(over_http["result"], in_browser["result"], "{}", over_http["error"]);
    let refusal = errand.error(&site, "failed", "return page.locator('xpath=//li').count().catch(() => 0)", OVER_HTTP);
    assert_has(&refusal["message"], "This needs a browser");
}

#[test]
fn an_unchanged_answer_is_neither_sent_nor_parsed_again() {
    let (errand, site) = (Errand::new(), Site::new(""));
    let serve = |version: u32| {
        site.handle("/", move |hit| match hit.header("if-none-match") == format!("\"{version}\"") {
            true => Page::new("application/json", "").status(304),
            false => Page::json(json!({"version": version})).header("etag", &format!("\"{version}\"")),
        });
    };
    serve(1);
    errand.add("same", &site, "return page.json()", &[]);
    errand.add("counts", &site, "return [await page.json(), context.state.runs = (context.state.runs ?? 0) + 1]", &[]);
    assert_eq!(ways(&errand, "same", 2), "hh");
    assert_eq!(site.hits("/")[1].header("if-none-match"), "\"1\"");
    assert_has(errand.ok(&["logs", "same"]), "the same as last time");
    assert_eq!([(); 3].map(|()| errand.run("counts")["result"][1].take()), [1, 2, 3]);
    serve(2);
    let (before, run) = (site.hits("/").len(), errand.run("same"));
    assert_eq!(
        (&run["told"], &run["fetched_by"], site.hits("/").len() - before),
        (&json!("change"), &json!("http"), 2)
    );
}

#[test]
fn a_script_is_not_run_again_while_its_reads_give_the_same() {
    let (errand, site) = (Errand::new(), Site::new(""));
    errand.add("price", &site, "console.log('running'); return page.textContent('#p')", OVER_HTTP);
    let run = |(price, advert): (&str, &str)| {
        site.page("/", kettle(price, advert));
        let (before, result) = (site.hits("/").len(), errand.run("price")["result"].take());
        json!([result, errand.ok(&["logs", "price"]).contains("running"), site.hits("/").len() - before])
    };
    // A change is loaded a second time, to tell it from noise.
    let expected = [json!(["$5", true, 1]), json!(["$5", false, 1]), json!(["$6", true, 2]), json!(["$6", false, 1])];
    assert_eq!([("$5", "a"), ("$5", "b"), ("$6", "c"), ("$6", "d")].map(run), expected);
}

#[test]
fn with_no_browser_it_watches_what_needs_none_and_says_what_it_cannot() {
    let (errand, site) = (Errand::new().with("ERRAND_BROWSER", "/no/browser"), Site::new(kettle("$24.50", "")));
    let feed = |items: &str| Page::new("application/rss+xml", format!("<rss><channel>{items}</channel></rss>"));
    site.page("/feed", feed("<item><title>Old</title></item>"));
    errand.ok(&["new", "new posts", "--url", &site.url("/feed"), "--name", "feed", "--yes"]);
    errand.ok(&["new", "watch the price", "--url", &site.url("/"), "--name", "price", "--yes"]);
    let told = || ["feed", "price"].map(|name| errand.run(name)["told"].take());
    assert_eq!(told(), ["", ""]);
    site.page("/feed", feed("<item><title>New</title></item>")).page("/", kettle("$20.00", ""));
    assert_eq!(told(), ["message", "change"]);
    site.page("/", kettle("$9.99", "<script src=/price.js></script>"));
    assert_has(
        &errand.run("price")["error"]["message"],
        "cannot be checked without a browser, as the page has scripts",
    );
}

#[test]
fn a_login_is_sent_and_its_new_cookies_are_kept() {
    let (errand, site) = (Errand::new(), Site::new(""));
    let cookies = json!({"cookies": [{"name": "id", "value": "1", "domain": "127.0.0.1", "path": "/"}], "origins": []});
    errand.ok(&[
        "login",
        &site.url("/"),
        "--name",
        "shop",
        "--import",
        &errand.file("state.json", cookies.to_string()),
        "--yes",
    ]);
    site.handle("/", |hit| {
        let next = format!("{}1; Path=/; HttpOnly", hit.header("cookie"));
        Page::from(format!("<title>{}</title>", hit.header("cookie"))).header("set-cookie", &next)
    });
    let title = |way| errand.result(&site, "return page.title()", &["--login", "shop", "--fetch", way]);
    assert_eq!(["http", "browser", "http"].map(title), ["id=1", "id=11", "id=111"]);
}

#[test]
fn a_site_that_signs_http_out_does_not_cost_the_login() {
    let (errand, site) = (Errand::new(), Site::new(""));
    let cookies = errand.file("cookies.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tid\tada\n");
    errand.ok(&["login", &site.url("/"), "--name", "shop", "--import", &cookies, "--yes"]);
    site.handle("/", |hit| match hit.header("user-agent").starts_with("errand/") {
        true => Page::from("<title>Guest</title>").header("set-cookie", "id=guest; Path=/"),
        false => format!("<title>{}</title>", hit.header("cookie")).into(),
    });
    errand.add("name", &site, "return page.title()", &["--login", "shop"]);
    assert_eq!([(); 2].map(|()| errand.run("name")["result"].take()), ["id=ada", "id=ada"]);
}

#[test]
fn a_text_in_place_of_the_page_is_not_taken_for_a_file() {
    let page = "<h1>Ferry</h1><p>No tickets yet</p>";
    let watched = Watched::new(&["tell me when 'book now' appears"], page);
    assert_eq!(ways(&watched.errand, "watch", 3), "bbh");
    watched.site.handle("/", |hit| match hit.header("user-agent").starts_with("errand/") {
        true => Page::new("text/plain", "Programs are not welcome"),
        false => "<h1>Ferry</h1><p>Book now</p>".into(),
    });
    assert_eq!(watched.errand.run("watch")["told"], "message");
}

#[test]
fn a_compressed_answer_is_read_up_to_a_bound() {
    let gzipped = |body: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(body).unwrap();
        Page::new("application/json", encoder.finish().unwrap()).header("content-encoding", "gzip")
    };
    let (errand, site) = (Errand::new().configured("limits.download_mb = 1"), Site::new(gzipped(b"[1]")));
    assert_eq!(errand.result(&site, "return page.json()", OVER_HTTP), json!([1]));
    site.page("/", gzipped(&vec![b' '; 2 << 20]));
    assert_has(&errand.error(&site, "failed", "return page.json()", OVER_HTTP)["message"], "larger than 1 MB");
}

#[test]
fn a_run_that_only_reads_fetches_no_fonts_and_no_needless_pictures() {
    let errand = Errand::new();
    let fetched = |script: &str| -> Value {
        let site = Site::new(
            "<style>@font-face { font-family: a; src: url(/font) } p { font-family: a }</style><p>Hi</p><img src=/picture>",
        );
        errand.result(&site, &format!("await page.waitForLoadState('networkidle'); {script}"), &[]);
        ["/font", "/picture"].map(|path| site.hits(path).len()).into()
    };
    let scripts = ["return page.textContent('p')", "return page.lines()", "await page.screenshot()"];
    assert_eq!(scripts.map(fetched), [json!([0, 0]), json!([0, 1]), json!([1, 1])]);
}

#[test]
fn a_script_that_reads_nothing_may_open_an_error_page_both_ways() {
    let (errand, site) = (Errand::new(), Site::new(Page::from("Gone").status(404)));
    for way in ["http", "browser"] {
        errand.add(way, &site, "return 'visited';", &["--fetch", way]);
        assert_eq!(errand.run(way)["result"], "visited", "{way}");
    }
}
