//! Watches of a page, a value, a file and a site, and conditions on any task.

use serde_json::json;

use crate::support::*;

const CHANGES: &[&str] = &["tell me when this page changes"];

fn club(body: impl AsRef<str>) -> String {
    format!(
        "<title>Rowing club</title><h1>Rowing club</h1><p>We row on Sundays.</p><p>All are welcome.</p>{}",
        body.as_ref()
    )
}

#[test]
fn a_page_is_all_that_a_person_sees() {
    let page = |[button, option, frame, shadow, picture, advert]: [&str; 6]| {
        club(format!(
            "<p><button>{button}</button><p><select><option>{option}</select><iframe srcdoc='<p>{frame}'></iframe>
            <div><template shadowrootmode=open><p>{shadow}</template></div><img src=/{picture}.png width=200>
            <div class=advert><a href=/ad>{advert}</a></div><h2>You may also like</h2><p><a href=/more>{advert}</a>"
        ))
    };
    let watched = Watched::new(CHANGES, page(["Join", "May", "Low tide", "Calm", "eight", "Oars"]));
    assert_eq!(watched.news(page(["Join", "May", "Low tide", "Calm", "eight", "Boats"])), "");
    let news = watched.news(page(["Waiting list", "June", "High tide", "Windy", "four", "Boats"]));
    for part in ["Waiting list", "June", "High tide", "Windy", "four.png"] {
        assert_has(&news, part);
    }
}

#[test]
fn a_section_is_watched_by_its_heading() {
    let page = |fees: &str, news: &str| club(format!("<h2>Fees</h2><p>{fees}</p><h2>News</h2><p>{news}</p>"));
    let watched = Watched::new(&["watch the fees section"], page("£40 a year", "None"));
    assert_eq!(watched.news(page("£40 a year", "We won")), "");
    assert_has(watched.news(page("£45 a year", "We won")), "£45 a year");
    assert_has(watched.refusal(club("<h2>Costs</h2>")), "no section \"fees\". It has \"Rowing club\", \"Costs\"");
}

#[test]
fn noise_is_learned_named_and_undone() {
    let page = |visits: u32| club(format!("<p>{visits} visitors so far</p>"));
    let watched = Watched::new(CHANGES, page(100));
    assert_has(watched.news(page(104)), "104");
    assert_has(watched.news(page(131)), "errand set watch --keep-noise");
    assert_eq!(watched.news(page(150)), "");
    assert_has(watched.errand.ok(&["show", "watch"]), "visitors so far");
    assert_eq!(watched.news(page(170).replace("Sundays", "Mondays")), "We row on Sundays. → We row on Mondays.");
    watched.errand.ok(&["set", "watch", "--keep-noise"]);
    assert_has(watched.news(page(180).replace("Sundays", "Mondays")), "180");
}

#[test]
fn a_number_that_was_asked_for_is_never_noise() {
    let page = |visits: u32| club(format!("<p>Visitors: {visits}</p>"));
    let watched = Watched::new(&["--watch", "value", "--label", "visitors"], page(100));
    for visits in [101, 102, 103, 104] {
        assert_has(watched.news(page(visits)), &visits.to_string());
    }
}

#[test]
fn a_value_is_found_by_label_cell_key_or_filter() {
    let site = Site::new(club(
        "<dl><dt>Water level<dd>3.4 m</dl><p id=wind>12 knots</p>
        <table><tr><th>Boat<th>Seats<th>Free<tr><td>Heron<td>8<td>2<tr><td>Tern<td>4<td>0</table>
        <table><tr><th>Balance<td>-$25.00<tr><th>Limit<td>$500.00</table>",
    ));
    site.page(
        "/json",
        Page::json(json!({"boats": [{"name": "Heron", "free": 2}, {"name": "Tern", "free": 0}], "open": true})),
    )
    .page("/csv", Page::new("text/csv", "\u{feff}boat;seats;free\r\nHeron;8;2\r\nTern;4;0\r\n"))
    .page("/xml", Page::new("application/xml", "<?xml version='1.0'?><club><boat name='Tern'>4</boat></club>"));
    let script = "const read = async (path, options) => (await page.goto(context.url + path), (await page.value(options)).value);
        return [(await page.locator('#wind').value()).value, await read('', {label: 'water level'}), await read('', {label: 'heron free'}), await read('', {label: 'balance'}),
            await read('json', {label: 'tern free'}), await read('json', {select: 'jq:[.boats[].free] | add'}),
            await read('csv', {label: 'tern seats'}), await read('xml', {select: 'xpath=//boat/@name'})]";
    let errand = Errand::new();
    assert_eq!(errand.result(&site, script, &[]), json!(["12 knots", "3.4 m", "2", "-$25.00", 0, 2, "4", "Tern"]));
    assert_has(&errand.error(&site, "failed", "return page.value({label: 'heron'})", &[])["message"], "fits both");
}

#[test]
fn a_value_is_found_in_a_csv_with_a_title_and_a_total() {
    let table = "Preisliste\nStand;1.5.2026\n\nProdukt;Menge;Preis\nApfel;3;1,20\nBirne;4;2,50\nSumme;7;3,70\n";
    let site = Site::new(Page::new("text/csv", table));
    let script = "const read = async (label) => (await page.value({label})).value;
        return [await read('Birne Preis'), await read('Summe Menge'), await read('Stand')]";
    assert_eq!(Errand::new().result(&site, script, &[]), json!(["2,50", "7", "1.5.2026"]));
}

#[test]
fn a_limit_reads_a_figure_as_its_csv_writes_them() {
    let prices = |diesel: &str| Page::new("text/csv", format!("Sorte;Preis\nDiesel;{diesel}\nSuper;1,789\n"));
    let watched = Watched::new(&["--watch", "value", "--label", "Diesel Preis", "--below", "1.6"], prices("1,659"));
    assert_eq!(watched.news(prices("1.250")), "");
    assert_has(watched.news(prices("1,559")), "1,559");
}

#[test]
fn a_watch_of_price_and_stock_tells_of_either() {
    let shop =
        |price: u32, offer: &str| format!("<title>Kettle</title><h1>Kettle</h1><p class=price>€{price}</p>{offer}");
    let (button, gone) = ("<button>Add to cart</button>", "<p>Sold out</p>");
    let watched = Watched::new(&["watch the price and stock"], shop(24, button));
    assert_has(watched.news(shop(21, button)), "21");
    assert_eq!(watched.news(shop(21, gone)), "Out of stock");
    assert_eq!(watched.news(shop(21, gone)), "");
    assert_eq!(watched.news(shop(23, button)), "In stock\nprice 21 → 23");
}

#[test]
fn files_are_compared_by_their_content() {
    let watched = Watched::new(CHANGES, Page::new("application/octet-stream", pdf("Rowing at nine")));
    assert_eq!(
        watched.news(Page::new("application/pdf", [pdf("Rowing at nine"), b"\n% saved again".into()].concat())),
        ""
    );
    assert_has(watched.news(Page::new("application/pdf", pdf("Rowing at ten"))), "Rowing at ten");
    assert_has(watched.refusal(Page::new("application/pdf", &pdf("Rowing at ten")[..120])), "The PDF cannot be read");

    let watched = Watched::new(CHANGES, Page::new("application/json", r#"{"a": 1, "b": [2, 3]}"#));
    assert_eq!(watched.news(Page::new("application/json", "{\n \"b\": [3, 2],\n \"a\": 1.0\n}")), "");
    assert_has(watched.refusal(Page::new("application/json", r#"{"a": 1, "b"#)), "cut off");

    let watched = Watched::new(CHANGES, Page::new("application/zip", [0, 1, 2]));
    assert_eq!(watched.news(Page::new("application/zip", [0, 1, 2])), "");
    assert_has(watched.news(Page::new("application/zip", [0, 1, 3])), "A file of 3 bytes");
}

#[test]
fn a_script_reads_a_downloaded_pdf() {
    let site = Site::new("<a href=/bill.pdf download>Bill</a>");
    site.page("/bill.pdf", Page::new("application/pdf", pdf("Total 40 GBP")));
    let script =
        "const [file] = await Promise.all([page.waitForEvent('download'), page.click('a')]); return file.text()";
    assert_eq!(Errand::new().result(&site, script, &[]), "Total 40 GBP");
}

#[test]
fn a_hostile_file_fails_only_its_own_run() {
    let (errand, site) = (Errand::new().configured("limits.tool_memory_mb = 128"), Site::new(Page::json(json!([1]))));
    let error = errand.error(&site, "failed", "return page.value({select: 'jq:[repeat(\"x\" * 100000)]'})", &[]);
    assert_has(&error["message"], "limits.tool_memory_mb");
    assert_eq!(errand.result(&site, "return page.value({select: 'jq:.[0]'})", &[]), json!({"value": 1}));
}

#[test]
fn a_site_is_told_going_down_and_coming_back() {
    let watched = Watched::new(&["tell me if this site goes down"], club(""));
    let down = || Page::from("Oops").status(503);
    assert_eq!([watched.news(down()), watched.news(down())], ["Down: HTTP 503\n/", ""]);
    assert_eq!(watched.news(club("")), "Up again\n/");
}

#[test]
fn a_missing_page_can_be_awaited() {
    let (errand, site) = (Errand::new(), Site::new(Page::from("Not yet").status(404)));
    let name = errand.propose(CHANGES[0], &site, &["--yes"])["name"].take();
    assert_eq!(errand.run(name.as_str().unwrap())["status"], "failed");
    site.page("/", club(""));
    assert_has(&errand.run(name.as_str().unwrap())["notifications"][0]["body"], "The page is there now");
}

#[test]
fn words_are_not_gone_on_a_waiting_room_or_a_page_that_is_loading() {
    let watched = Watched::new(&["tell me when 'fully booked' disappears"], club("<p>Fully booked</p>"));
    assert_has(watched.refusal("<title>Just a moment...</title><p>Checking your browser</p>"), "challenge");
    assert_has(watched.refusal("<h1>Foleni</h1><p>Tafadhali subiri</p>"), "in place of");
    let late = "<p id=s>Loading…</p><script>setTimeout(() => s.textContent = 'Fully booked', 3500)</script>";
    assert_eq!(watched.news(club(late)), "");
    assert_has(watched.news(club("<p>Book now</p>")), "is gone");
}

#[test]
fn conditions_apply_to_a_script_and_a_revision_starts_a_new_baseline() {
    let (errand, site) = (Errand::new(), Site::new("<p>4</p><b>x</b>"));
    errand.add("level", &site, "return {level: Number(await page.textContent('p'))}", &["--above", "5"]);
    let told = |page: &str| {
        site.page("/", page);
        errand.run("level")["told"].take()
    };
    assert_eq!(["<p>3", "<p>4", "<p>6", "<p>6"].map(told), ["", "", "message", ""]);
    errand.ok(&["set", "level", "--above", "off"]);
    errand.ok(&["edit", "level", "--script", &errand.script("return {metres: await page.textContent('p')}")]);
    assert_eq!(["<p>6", "<p>7"].map(told), ["", "change"]);
}

#[test]
fn a_users_script_is_not_taken_in_by_an_error_page_in_another_language() {
    let page = |name: &str| format!("<h1>{name}</h1><p>{}</p>", "We row on Sundays, in all weathers. ".repeat(30));
    let (errand, site) = (Errand::new(), Site::new(page("Rowing club")));
    errand.add("name", &site, "return page.textContent('h1')", &[]);
    let told = |page: &str| {
        site.page("/", page);
        errand.run("name")["told"].take()
    };
    let pages = [&page("Rowing club"), "<h1>Pagina niet gevonden</h1>", "<h1>Rydych yn y ciw</h1>", &page("Boat club")];
    assert_eq!(pages.map(told), ["", "failure", "", "recovery change"]);
}

#[test]
fn words_that_are_not_understood_are_named_with_the_rest_as_flags() {
    let (errand, site) = (Errand::new(), Site::new(club("")));
    let error = errand.fails(2, &["new", "tell me when the cheapest boat is below $90", "--url", &site.url("/")]);
    assert_has(&error, "not understood: \"cheapest boat\"");
    assert_has(&error, "--watch price --below '90 USD'");
    assert_has(
        errand.fails(2, &["new", "--watch", "up", "--below", "3", "--url", &site.url("/")]),
        "does not go with --watch up",
    );
}

#[test]
fn a_model_fills_the_fields_in_one_call_with_no_review() {
    let model =
        ScriptedModel::answering(|_, _| json!({"watch": "value", "label": "Pegel", "above": "5", "every": "30m"}));
    let (errand, site) = (model.errand(), Site::new(club("<p>Pegel: 3,4 m</p>")));
    let task = errand.propose("sag mir halbstündlich Bescheid, wenn der Pegel über 5 steigt", &site, &["--yes"]);
    assert_eq!((&task["trial"]["result"]["value"], &task["schedule"]["seconds"]), (&json!("3,4 m"), &json!(1800)));
    let requests = model.all_requests();
    assert_eq!(requests.len(), 1);
    assert_lacks(&requests[0], "Sundays");
}
