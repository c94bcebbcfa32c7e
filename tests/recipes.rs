//! From a request to alerts, with no model.

use serde_json::json;

use crate::support::*;

#[test]
fn the_recipe_alerts_on_crossing_and_on_each_new_low() {
    let (errand, site) = (Errand::new(), Site::new(""));
    let show = |price: &str| {
        site.page("/", format!("<title>Desk fan | Shop</title><h1>Desk fan</h1><p class=price>{price}</p>"))
    };
    show("£31.00");
    let task = errand.propose(
        "every weekday at nine, let me know if it's under £30",
        &site,
        &["--yes", "--tz", "Europe/Oslo"],
    );
    assert_eq!(task["schedule"], json!({"kind": "cron", "expression": "0 9 * * 1-5", "zone": "Europe/Oslo"}), "{task}");
    assert_eq!(task["script"]["author"], json!({"kind": "recipe", "name": "price"}));
    assert_eq!((errand.json(&["runs"]), errand.json(&["inbox"])), (json!([]), json!([])));
    for (price, alerts) in [
        ("£30.00", 0),
        ("<del>£31.00</del> <ins>£28.00</ins>", 1),
        ("£29.00", 0),
        ("£27.50", 1),
        ("£1,031", 0),
        ("£29.00", 1),
    ] {
        show(price);
        assert_eq!(errand.json(&["run", "desk-fan"])["notifications"].as_array().unwrap().len(), alerts, "{price}");
    }
}

#[test]
fn the_recipe_picks_the_products_own_price() {
    let errand = Errand::new();
    let offer = |price| {
        format!(r#"<script type=application/ld+json>{{"@type": "Product", "offers": {{"price": "{price}"}}}}</script>"#)
    };
    for html in [
        "<header>Basket $3.00</header><h1>Fan</h1><p>Shipping: $4.90</p><p>Now only $42.00</p><footer>Gift cards from $10</footer>".into(),
        "<h1>Fan</h1><span style='text-decoration:line-through'>$50</span> <span>$42</span> <span>You save $8</span>".into(),
        "<div class=related><p class=price>$9.00</p></div><main><h1>Fan</h1><p class=price><span>$</span><span>42</span></p></main>".into(),
        "<h1>Vifte</h1><div id=app></div><script>setTimeout(() => app.innerHTML = '<b>42,00 kr</b>', 900)</script>".into(),
        "<h1>Fläkt</h1><div class=price>42:-</div><p>Frakt 99 kr</p>".into(),
        "<h1>Fan</h1><span class=promo-price>42<sup class=promo-price__fraction>00</sup></span>".into(),
        "<h1>Fan</h1><p class=price>Was £49.99 Now £42.00</p>".into(),
        "<h1>Fan</h1><p>Was <s>£49.99</s> <span class=price>£42.00</span></p>".into(),
        format!("<h1>Fan</h1>{}", offer("42.00")),
        format!("<h1>Fan</h1><p class=price>$42.00</p>{}", offer("55.00")),
    ] {
        assert_eq!(errand.propose("watch the price", &Site::new(&html), &["--yes"])["trial"]["result"], json!({"price": 42}), "{html}");
    }
}

#[test]
fn the_recipe_follows_a_price_into_and_out_of_a_sale() {
    let (errand, site) = (Errand::new(), Site::new(""));
    let for_readers = "style='position:absolute;width:1px;height:1px;overflow:hidden'";
    let tags = [
        "<span class=amount>$45</span>".into(),
        format!("<del>$45</del><span {for_readers}>It cost $45.</span><ins><span class=amount>$35</span></ins>"),
    ];
    let panes = [("", "hidden"), ("hidden", "")].map(|(usual, sale)| {
        format!("<span class=price__regular {usual}>$45</span><span class=price__sale {sale}><s>$45</s> $35</span>")
    });
    for states in [tags, panes] {
        let show = |at: usize| {
            site.page("/", format!("<main><div class=summary><h1>Pot</h1><p class=price>{}</p></div><ul><li>Mug <p class=price><ins>$9</ins></ul></main>", states[at]))
        };
        for first in [0, 1] {
            show(first);
            let task = errand.propose("watch the price", &site, &["--yes"]);
            show(1 - first);
            assert_eq!(
                errand.json(&["run", task["name"].as_str().unwrap()])["result"]["price"],
                [35, 45][first],
                "{}",
                task["script"]["source"]
            );
        }
    }
}

#[test]
fn with_no_model_errand_never_guesses() {
    let (errand, site) = (Errand::new(), Site::new("<h1>Fan</h1><p>25,00 €</p>"));
    site.page("/about", "<h1>Founded in 1987</h1>");
    assert_has(errand.fails(2, &["new", "order one for my mother", "--url", &site.url("/")]), "errand model add");
    assert_has(errand.fails(2, &["new", "watch the price"]), "--url");
    assert_has(errand.fails(2, &["new", &format!("below $20 {}", site.url("/"))]), "Give the limit in EUR");
    assert_has(errand.fails(1, &["new", "watch the price", "--url", &site.url("/about")]), "found no price");
    assert_has(errand.fails(1, &["new", "watch the price", "--url", &site.url("/gone")]), "HTTP 404");
    assert_has(errand.fails(3, &["new", "watch the price", "--url", &site.url("/")]), "built-in price recipe");
    assert_eq!(errand.json(&["ls"]), json!([]));
}

/// Makes a task on the first page, and gives what each page in turn then tells the user.
fn told(request: &str, pages: &[String]) -> Vec<String> {
    let (errand, site) = (Errand::new(), Site::new(&pages[0]));
    let task = errand.propose(request, &site, &["--yes", "--name", "watch"]);
    assert_eq!(task["name"], "watch", "{task}");
    let run = |page| {
        site.page("/", page);
        let run = errand.json(&["run", "watch"]);
        run["notifications"][0]["body"].as_str().unwrap_or_default().replace(&site.url(""), "")
    };
    pages.iter().map(run).collect()
}

#[test]
fn stock_is_told_each_time_it_returns() {
    let pages = [
        "<button disabled>Sold out</button>",
        "<button>Add to basket</button>",
        "<button>Add to basket</button>",
        "<p>Out of stock</p>",
        "<p>In stock</p>",
    ];
    assert_eq!(
        told("ping me when it's in stock", &pages.map(|page| format!("<h1>Boots</h1>{page}"))),
        ["", "In stock\n/", "", "", "In stock\n/"]
    );
}

#[test]
fn only_items_never_seen_before_are_told() {
    let page = |flats: &[u32]| {
        let card = |flat: &u32| {
            format!(
                "<div class=card><a href=/save>Save</a><h3><a href='/flat/{flat}?utm_source={}'>Flat {flat}</a></h3></div>",
                flats.len()
            )
        };
        format!(
            "<nav><a href=/a>All our services</a><a href=/b>Get in touch with us</a></nav><div id=flats>{}</div>",
            flats.iter().map(card).collect::<String>()
        )
    };
    assert_eq!(
        told("tell me about new flats", &[page(&[1, 2]), page(&[]), page(&[2, 3, 1])]),
        ["", "", "Flat 3\n/flat/3"]
    );
}

#[test]
fn a_page_change_is_told_without_its_noise() {
    let page = |hours, age| {
        format!("<p>Open {hours}</p><p>Updated {age} ago</p><p id=luck></p><script>luck.append(Math.random())</script>")
    };
    let pages = [page("9 to 5", "5 minutes"), page("9 to 5", "an hour"), page("9 to 3", "2 min")];
    assert_eq!(told("watch this page for changes", &pages), ["", "", "Open 9 to 5 → Open 9 to 3"]);
}

#[test]
fn text_is_told_when_it_goes() {
    let pages = ["<p>Fully <b>Booked</b></p>", "<p hidden>Fully booked</p><p>Book now</p>", "<p>Book now</p>"]
        .map(str::to_owned);
    assert_eq!(told("tell me when \"fully booked\" disappears", &pages), ["", "\"fully booked\" is gone\n/", ""]);
}

#[test]
fn a_drop_by_a_share_counts_from_the_highest_price() {
    let pages = [100, 95, 90, 91, 85, 200, 180].map(|price| format!("<h1>Fan</h1><p class=price>${price}</p>"));
    let told = told("tell me when the price drops by 10%", &pages);
    assert_eq!(
        told.iter().map(|body| !body.is_empty()).collect::<Vec<_>>(),
        [false, false, true, false, true, false, true]
    );
    assert_has(&told[2], "Now 90.00 USD (was 95.00, limit 90)");
}

#[test]
fn feeds_are_watched_however_they_are_served() {
    let rss = |id: &u32| format!("<item><title>Post {id}</title><link>/p/{id}</link></item>");
    let atom = |id: &u32| {
        format!(
            "<entry><id>{id}</id><title>Post {id}</title><link rel='self' href='/x'/><link href='/p/{id}'/></entry>"
        )
    };
    let errand = Errand::new();
    for kind in ["application/rss+xml", "text/xml", "application/atom+xml", "application/feed+json"] {
        let feed = |ids: &[u32]| match kind {
            "application/atom+xml" => {
                format!("<feed xmlns='http://www.w3.org/2005/Atom'>{}</feed>", ids.iter().map(atom).collect::<String>())
            }
            "application/feed+json" => {
                let items =
                    ids.iter().map(|id| json!({"id": id, "title": format!("Post {id}"), "url": format!("/p/{id}")}));
                json!({"version": "https://jsonfeed.org/version/1.1", "items": items.collect::<Vec<_>>()}).to_string()
            }
            _ => format!(
                "<?xml version='1.0'?><rss><channel>{}</channel></rss>",
                ids.iter().map(rss).collect::<String>()
            ),
        };
        let site = Site::new(Page::new(kind, feed(&[1])));
        let task = errand.propose("tell me about new posts", &site, &["--yes"]);
        let run = || errand.json(&["run", task["name"].as_str().expect(kind)])["notifications"].take();
        assert_eq!(run(), json!([]));
        site.page("/", Page::new(kind, feed(&[2, 1])));
        assert_eq!(run()[0]["body"], format!("Post 2\n{}", site.url("/p/2")), "{kind}");
    }
}

#[test]
fn the_user_can_pick_another_price_and_revise_the_task_later() {
    let (errand, site) =
        (Errand::new(), Site::new("<h1>Tea</h1><p class=price>Small: $4.00</p><p class=price>Large: $7.00</p>"));
    assert_has(errand.fails(3, &["new", "watch the price", "--url", &site.url("/")]), "2. Large: $7.00");
    let task = errand.propose("watch the price", &site, &["--yes", "--pick", "2", "--name", "tea"]);
    assert_eq!(task["trial"]["result"], json!({"price": 7}));
    assert_eq!(errand.json(&["revise", "tea", "every 10 minutes", "--yes"])["schedule"]["seconds"], 600);
    errand.ok(&["revise", "tea", "below $8", "--yes"]);
    assert_has(&errand.json(&["run", "tea"])["notifications"][0]["body"], "Now 7.00");
}

#[test]
fn one_request_applies_to_a_list_of_addresses() {
    let (errand, site) = (Errand::new(), Site::new(""));
    for path in ["/a", "/b"] {
        site.page(path, "<title>Mug</title><h1>Mug</h1><p class=price>$5</p>");
    }
    let list = errand
        .file("list.txt", format!("# mugs\n{0}\n{1}\n\n{0}\n{2}\n", site.url("/a"), site.url("/b"), site.url("/gone")));
    let new = ["new", "watch the price", "--urls", &list, "--tag", "mugs"];
    assert_has(errand.fails(3, &new), "left out");
    assert_eq!(errand.json(&["ls"]), json!([]));
    assert_has(errand.fails(1, &[&new[..], &["--yes"]].concat()), "HTTP 404");
    assert_has(errand.fails(1, &new), "mug-2 does this already");
    assert_eq!(errand.ok(&["set", "--tag", "mugs", "--every", "2h"]), "Saved mug and mug-2.\n");
    assert_eq!(errand.json(&["ls", "--tag", "mugs"])[1]["schedule"]["seconds"], 7200);
    for (verb, is_enabled) in [("disable", false), ("enable", true)] {
        assert_eq!(errand.ok(&[verb, "--tag", "mugs"]), "Saved mug and mug-2.\n");
        assert_eq!(errand.json(&["show", "mug-2"])["enabled"], is_enabled);
    }
    errand.fails(2, &["disable"]);
}
