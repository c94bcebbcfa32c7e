//! The reader of lists and feeds.

use serde_json::json;

use crate::support::*;

const NEW_ITEMS: &[&str] = &["tell me about new items"];
const MENU: &str = "<nav><a href=/about>About our company</a><a href=/press>Press and media</a></nav>";

fn rows(numbers: impl IntoIterator<Item = u32>) -> String {
    let row = |number| format!("<li><a href=/job/{number}>Baker wanted, shop {number}</a> <span>Full time</span></li>");
    format!("<ul>{}</ul>", numbers.into_iter().map(row).collect::<String>())
}

fn jobs(body: impl AsRef<str>) -> String {
    format!("<title>Jobs</title>{MENU}<main><h1>Jobs</h1>{}</main>", body.as_ref())
}

fn job(number: u32) -> String {
    format!("Baker wanted, shop {number}\n/job/{number}")
}

#[test]
fn striped_rows_and_rows_without_links_are_items() {
    let table = |names: &[&str]| {
        let row = |(at, name)| format!("<tr class={}><td>{name}<td>Room 4<td>Open", ["odd", "even"][at % 2usize]);
        jobs(format!(
            "<table><tr><th>Course<th>Where<th>State{}</table>",
            names.iter().enumerate().map(row).collect::<String>()
        ))
    };
    let watched = Watched::new(NEW_ITEMS, table(&["Sourdough", "Pastry", "Pretzels"]));
    assert_eq!(watched.news(table(&["Sourdough", "Bagels", "Pastry", "Pretzels"])), "Bagels · Room 4 · Open");
    assert_eq!(watched.news(table(&["Sourdough", "Bagels", "Pastry"]).replacen("Open", "Full", 1)), "");
}

#[test]
fn a_list_may_start_empty_have_one_row_and_span_sections() {
    let watched = Watched::new(NEW_ITEMS, jobs("<p>No open positions right now.</p>"));
    assert_eq!(watched.news(jobs(rows([1]))), job(1));
    let sections = |south: &[u32]| {
        jobs(format!(
            "<section><h2>North</h2>{}</section><section><h2>South</h2>{}</section>",
            rows([1]),
            rows(south.to_vec())
        ))
    };
    assert_eq!(watched.news(sections(&[2])), job(2));
    assert_eq!(watched.news(sections(&[2, 3])), job(3));
}

#[test]
fn a_short_list_is_not_hidden_by_the_frame_around_it() {
    let page = |numbers: &[u32]| {
        let row = |n| {
            format!(
                "<div class=row><div><a href=/job/{n}>Baker wanted, shop {n}</a></div><div>by <a href=/ada>ada</a></div></div>"
            )
        };
        let tabs = "<div><a href=/>Open</a> <a href=/closed>Closed</a></div><a class=button href=/new>New job</a>";
        jobs(format!(
            "<div class=container>{tabs}<div class=rows>{}</div></div>",
            numbers.iter().map(row).collect::<String>()
        ))
    };
    let watched = Watched::new(NEW_ITEMS, page(&[1, 2]));
    assert_eq!(watched.baseline["result"]["items"], 2);
    assert_eq!(watched.news(page(&[1, 2, 3])), job(3));
}

#[test]
fn three_short_rows_are_three_items() {
    let page = |names: [&str; 3]| {
        let row = |name| format!("<li><a href=/job/{name}>{name}</a> <span>Oslo</span></li>");
        jobs(format!("<ul class=jobs>{}</ul>", names.map(row).concat()))
    };
    assert_eq!(
        Watched::new(NEW_ITEMS, page(["Nurse", "Accountant", "Pilot"])).news(page(["Cook", "Accountant", "Pilot"])),
        "Cook\n/job/Cook"
    );
}

#[test]
fn an_entry_may_have_the_link_of_an_earlier_one() {
    let feed = |day: u32| {
        let entry = format!(
            "<title>Outage</title><link>/status</link><guid>o{day}</guid><pubDate>{day} Dec 2026 10:00:00 GMT</pubDate>"
        );
        Page::new("text/xml", format!("<rss><channel><item>{entry}</item></channel></rss>"))
    };
    assert_eq!(Watched::new(NEW_ITEMS, feed(11)).news(feed(20)), "Outage\n/status");
    let slots = |name: &str| Page::json(json!([{"name": name, "url": "/book"}]));
    assert_eq!(Watched::new(NEW_ITEMS, slots("Monday")).news(slots("Friday")), "Friday\n/book");
}

#[test]
fn the_rows_of_a_csv_are_its_items_whatever_stands_around_them() {
    let csv = |text: &str| Page::new("text/csv", text);
    for (before, after, news) in [
        (
            "Prices, May\n\nfruit;price\napple;1,20\n",
            "Prices, June\n\nfruit;price\napple;1,20\npear;2,50\n",
            "fruit pear, price 2,50",
        ),
        ("Jobs\nTitle,City\nBaker,Oslo\n", "Open jobs\nTitle,City\nCook,Rome\nBaker,Oslo\n", "Cook"),
        ("item,mass\ntea,2\nrice,3\nTotal,5\n", "item,mass\ntea,2\nrice,3\nsalt,1\nTotal,6\n", "item salt, mass 1"),
        ("ID,Name,State\n1,Pump,open\n", "ID,Name,State\n1,Pump,done\n2,Valve,open\n", "Valve"),
        ("ID,Name\n1,Pump\n", "ID,Name\n1,Pump\n1,Valve\n", "Valve"),
        ("tea,2\nrice,3\n", "salt,1\ntea,2\nrice,3\n", "salt | 1"),
    ] {
        assert_eq!(Watched::new(NEW_ITEMS, csv(before)).news(csv(after)), news, "{after}");
    }
}

#[test]
fn of_several_lists_in_json_one_is_chosen_and_kept() {
    let jobs = |titles: &[&str]| titles.iter().map(|title| json!({"title": title})).collect::<Vec<_>>();
    let answer = |titles: &[&str], tags: &[&str]| Page::json(json!({"tags": tags, "jobs": jobs(titles)}));
    let watched = Watched::new(&["--watch", "items"], answer(&["Baker"], &["a", "b"]));
    assert_eq!(watched.news(answer(&[], &["a", "b", "c"])), "");
    assert_eq!(watched.news(answer(&["Cook"], &["d", "e"])), "Cook");
    assert_has(watched.refusal(Page::json(json!({"tags": ["f"]}))), "is gone");

    let watched = Watched::new(&["--watch", "items"], answer(&[], &["a"]));
    assert_eq!(watched.news(answer(&["Cook"], &["a"])), "Cook");

    let answer = |titles: &[&str], firms: &[&str]| Page::json(json!({"firms": jobs(firms), "jobs": jobs(titles)}));
    let watched = Watched::new(&["tell me about new jobs"], answer(&["Baker"], &["Mill", "Inn"]));
    assert_eq!(watched.news(answer(&["Baker", "Cook"], &["Mill", "Inn", "Farm"])), "Cook");
}

#[test]
fn records_are_found_however_a_file_holds_them() {
    let event = |id: u32, stamp: u32| {
        format!(
            "BEGIN:VEVENT\r\nUID:{id}\r\nDTSTAMP:2026010{stamp}\r\nSUMMARY;LANGUAGE=en:Chess\\, ro\r\n und {id}\r\nEND:VEVENT\r\n"
        )
    };
    let calendars =
        [event(1, 1), event(1, 2) + &event(2, 2)].map(|events| format!("BEGIN:VCALENDAR\r\n{events}END:VCALENDAR"));
    let pair = |text: &str, added: &str| ["", added].map(|added| text.replace('@', added));
    let job = "<job><id>1</id><title>Dev</title><tag>a</tag><tag>b</tag></job>";
    for (request, content_type, [before, after], news) in [
        ("new events", "text/calendar", calendars, "Chess, round 2"),
        (
            "new jobs",
            "application/json",
            pair(r#"{"teams": [{"id": 1, "jobs": [{"title": "Dev"}]}, {"id": 2, "jobs": [@]}]}"#, r#"{"title": "QA"}"#),
            "QA",
        ),
        ("new jobs", "text/xml", pair(&format!("<jobs>{job}@</jobs>"), "<job><id>2</id><title>QA</title></job>"), "QA"),
        (
            "new releases",
            "application/json",
            pair(r#"{"owners": [{"name": "Ada"}], "versions": {"1.0": {}, "1.1": {}@}}"#, r#", "1.2": {}"#),
            "1.2",
        ),
        (
            "new slots",
            "application/json",
            pair(r#"{"2027-01-04": ["9:00", "9:30"], "2027-01-05": ["8:00"@]}"#, r#", "9:00""#),
            "value 9:00, under 2027-01-05",
        ),
        ("new listings under $100", "text/csv", pair("name,price\nDesk,150\n@", "Sofa,900\nLamp,40"), "Lamp"),
    ] {
        let page = |text: String| Page::new(content_type, text);
        assert_eq!(Watched::new(&[request], page(before)).news(page(after)), news);
    }
}

#[test]
fn a_report_with_no_new_item_fills_its_title() {
    let words = ["--watch", "items", "--tell-every-run", "--alert-title", "New: {new.0.title}"];
    let list = || Page::json(json!([{"title": "Baker"}]));
    assert_eq!(Watched::new(&words, list()).run_on(list())["notifications"][0]["title"], "New: none");
}

#[test]
fn a_link_under_a_short_list_does_not_make_one_item_of_it() {
    let comment =
        |n| format!("<div class=comment><div><a href=/ada>ada</a> <a href=#c{n}>now</a></div><p>Note {n}</p></div>");
    let thread = format!("<div>{}{}</div><p><a href=/join>Join the conversation</a></p>", comment(1), comment(2));
    let site = Site::new(format!("<h1>The kettle leaks</h1><div class=comment-list>{thread}</div>"));
    assert_has(Errand::new().result(&site, "return page.items({label: 'comments'})", &[]), "#c2");
}

#[test]
fn a_comment_is_told_with_its_text_and_an_event_is_not() {
    let comment = |n: u32, text: &str| {
        format!(
            "<div class='entry comment'><div><a href=/ada>ada</a> wrote <a href=#c{n}>today</a></div><p>{text}</p></div>"
        )
    };
    let page = |more: &str| {
        let facts = "<div><p>No label</p><p>No project</p><p>No due date</p></div>";
        format!("<h1>The kettle leaks</h1><div class=thread>{}{more}</div>{facts}", comment(1, "It drips."))
    };
    let watched = Watched::new(&["new comments"], page(""));
    let event = "<div class='entry event'><div><a href=/ada>ada</a> changed the title</div></div>";
    assert_eq!(watched.news(page(event)), "");
    assert_eq!(watched.news(page(&(event.to_owned() + &comment(2, "Mended.")))), "ada wrote today · Mended.\n/#c2");
}

#[test]
fn later_pages_are_followed_up_to_the_limit() {
    let site = Site::new(jobs(rows(1..4) + "<a href=/2>Next</a>"));
    site.page("/2", jobs(rows(4..7) + "<a href=/3>Next</a>")).page("/3", jobs(rows(7..9)));
    let watched = Watched::on(site, &["--watch", "items", "--pages", "2"]);
    assert_eq!((&watched.baseline["result"]["items"], watched.site.hits("/3").len()), (&json!(6), 0));
    // Row 7 only moves up from the page beyond the limit.
    watched.site.page("/2", jobs(rows([4, 20, 6, 7]) + "<a href=/3>Next</a>"));
    assert_eq!(watched.news(jobs(rows(1..4) + "<a href=/2>Next</a>")), job(20));
}

#[test]
fn what_loads_on_scrolling_is_read() {
    let page = |late: u32| {
        let more = json!(rows([3, late]).trim_start_matches("<ul>"));
        jobs(format!(
            "{}<p id=end style='margin-top: 3000px'>.</p><script>new IntersectionObserver(([seen], observer) => {{
                if (seen.isIntersecting) {{ observer.disconnect(); document.querySelector('ul').insertAdjacentHTML('beforeend', {more}); }}
            }}).observe(end)</script>",
            rows(1..3)
        ))
    };
    assert_eq!(Watched::new(NEW_ITEMS, page(4)).news(page(5)), job(5));
}

#[test]
fn an_item_outlasts_the_tokens_in_its_link() {
    let page = |numbers: &[u32], token: &str| {
        let link = |found: &regex::Captures| {
            format!("href='{};jsessionid={token}?sid={token}&utm_medium={token}&v=1'", &found[1])
        };
        jobs(regex::Regex::new(r"href=(/job/\d+)").unwrap().replace_all(&rows(numbers.to_vec()), link))
    };
    let watched = Watched::new(NEW_ITEMS, page(&[1, 2], "8f3a9c0d17e2b645"));
    assert_eq!(watched.news(page(&[2, 1], "c41b77e09a5d3f28")), "");
    assert_eq!(
        watched.news(page(&[3, 2], "05d9e6a1f7c48b32")).lines().step_by(2).collect::<Vec<_>>(),
        ["Baker wanted, shop 3"]
    );
}

#[test]
fn a_redesigned_list_is_found_again_with_its_seen_items() {
    let watched = Watched::new(NEW_ITEMS, jobs(rows(1..5)));
    let card = |n| {
        format!("<article class=card><h2><a href=/job/{n}>Baker wanted, shop {n}</a></h2><p>Full time</p></article>")
    };
    let run = watched.run_on(jobs(format!("<div>{}</div>", (2..6).map(card).collect::<String>())));
    assert_eq!(run["told"], "healed message");
    assert_eq!(run["result"]["new"].as_array().unwrap().len(), 1);
}

#[test]
fn only_matching_items_are_told() {
    let watched =
        Watched::new(&["--watch", "items", "--matching", r"shop 1\d", "--not-matching", "13"], jobs(rows(1..3)));
    assert_eq!(watched.news(jobs(rows([1, 2, 3, 12, 13]))), job(12));
    assert_eq!(watched.errand.run("watch")["changed"], false);
}

#[test]
fn a_feed_survives_breakage_and_changing_ids() {
    let feed = |titles: &[&str], build: u32| {
        let item = |title: &&str| {
            let path = title.len();
            format!("<item><title>{title}</title><link>/p?id={path}&lang=en</link><guid>{build}-{path}</guid></item>")
        };
        let items: String = titles.iter().map(item).collect();
        Page::new(
            "text/html",
            format!("\n\n<?xml version='1.0'?><rss><channel><title>a < b</title>{items}</channel></rss>"),
        )
    };
    let watched = Watched::new(NEW_ITEMS, feed(&["Salt & pepper"], 1));
    assert_eq!(watched.news(feed(&["Salt & pepper"], 2)), "");
    assert_eq!(watched.news(feed(&["Caf&eacute;&nbsp;news\u{8}", "Salt & pepper"], 3)), "Café news\n/p?id=22&lang=en");
}

#[test]
fn scripts_get_each_items_fields() {
    let site = Site::new(jobs(rows(1..3).replace("<span>", "<time datetime=2026-03-01>March</time> <span>")));
    assert_eq!(
        Errand::new().result(&site, "return (await page.items())[1]", &[]),
        json!({"title": "Baker wanted, shop 2", "link": site.url("/job/2"), "date": "2026-03-01", "text": "Baker wanted, shop 2 March Full time"})
    );
}

#[test]
fn the_proposal_shows_samples_of_each_list_on_offer() {
    let news =
        (1..5).map(|n| format!("<p><a href=/news/{n}>Our bread has won prize number {n}</a></p>")).collect::<String>();
    let (errand, site) = (Errand::new(), Site::new(jobs(rows(1..9)) + &format!("<aside>{news}</aside>")));
    let proposal = errand.fails(3, &["new", "new jobs", "--url", &site.url("/")]);
    assert_has(&proposal, "8 items: \"Baker wanted, shop 1\", \"Baker wanted, shop 2\", \"Baker wanted, shop 3\"");
    assert_has(&proposal, "2. a list of 4 items: \"Our bread has won prize number 1\"");
    assert_eq!(errand.propose("new jobs", &site, &["--yes", "--pick", "2"])["trial"]["result"]["items"], 4);
}
