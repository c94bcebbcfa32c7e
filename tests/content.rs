//! Reading whole pages: extraction, and the outline.

use serde_json::json;

use crate::support::*;

#[test]
fn extraction_takes_one_step() {
    let site = Site::new(
        r#"<meta property=og:title content=Lamp><script type=application/ld+json>{"@graph": [{"@type": "Product"}]}</script><script type=application/ld+json>{</script>
        <nav>Menu</nav><main><h1>Lamps</h1><ul><li data-id=1><a href=/a>Arc</a> is <b>tall</b><li data-id=2>Globe</ul>
        <table><tr><th>Name<th>Watts<tr><td rowspan=2>Arc<td>40<tr><td>60</table></main>
        <div itemscope itemtype=https://schema.org/Offer><meta itemprop=price content=9></div>"#,
    );
    site.page("/api", Page::json(json!({"open": true})));
    let script = "
        const found = [await page.locator('li').extract({id: '@data-id', name: 'a', link: 'a@href'}), await page.locator('table').table(),
          await page.structuredData(), await page.readable(), (await page.pdf()).slice(0, 4).join(), (await page.screenshot({fullPage: true}))[1]];
        await page.goto(`${context.url}api`);
        return [...found, await page.json()]";
    let expected = json!([
        [{"id": "1", "name": "Arc", "link": site.url("/a")}, {"id": "2", "name": null, "link": null}],
        [{"Name": "Arc", "Watts": "40"}, {"Name": "Arc", "Watts": "60"}],
        {"jsonLd": [{"@type": "Product"}], "microdata": [{"@type": "Offer", "price": "9"}], "openGraph": {"og:title": "Lamp"}},
        format!("# Lamps\n\n- [Arc]({}) is **tall**\n- Globe\n\n| Name | Watts |\n| --- | --- |\n| Arc | 40 |\n| 60 |", site.url("/a")),
        "37,80,68,70",
        80,
        {"open": true},
    ]);
    assert_eq!(Errand::new().result(&site, script, &[]), expected);
}

#[test]
fn every_locator_of_an_outline_finds_one_element() {
    let (errand, site) = (Errand::new(), Site::new(""));
    site.page("/widget", "<button>Call me</button>").page("/", format!(
        "<title>Lamp</title><header><nav><a href=/>Home</a></nav></header><main><div><div><h1>Ada's lamp</h1></div></div>
         <p><s>$30</s> <span class='css-9x81k2 price'>$25</span></p><p>Weight: 2 kg</p><div><p>One</p><p>Two</p></div>
         <form><label>Colour <select><option>Red<option>Blue</select></label><input type=password value=hush placeholder=PIN><button disabled>Buy</button></form>
         <iframe id=own src=/widget></iframe><iframe id=ad src={}></iframe><p hidden>Unseen</p></main>",
        site.elsewhere("/widget")
    ));
    let outline =
        errand.json(&["outline", &format!("127.0.0.1:{}", site.port)])["outline"].as_str().unwrap().to_owned();
    insta::with_settings!({snapshot_path => "../snapshots"}, { insta::assert_snapshot!(outline) });
    let locators: Vec<_> =
        outline.lines().filter_map(|line| Some(format!("await {}.count()", line.split_once(" @ ")?.1))).collect();
    assert_eq!(errand.result(&site, &format!("return [{}]", locators.join(", ")), &[]), json!(vec![1; locators.len()]));
}

#[test]
fn five_thousand_rows_fit_and_can_be_expanded() {
    let rows: String = (0..5000)
        .map(|row| format!("<li><a href=/part/{row}>Part {row}</a> <span class=stock>{row} left</span>"))
        .collect();
    let (errand, site) = (Errand::new(), Site::new(format!("<ul>{rows}</ul><button>Next page</button>")));
    let outline = errand.ok(&["outline", &site.url("/")]);
    assert!(outline.len() < 2000, "{outline}");
    assert_has(&outline, "4997 more (expand e11); all 5000 @ page.locator('li')");
    assert_has(&outline, "Next page");
    let part = errand.ok(&["outline", &site.url("/"), "--expand", "e11", "--budget", "500"]);
    assert!(part.len() < 1600, "{part}");
    assert_has(&part, "Part 3");
    assert_has(part.lines().last().unwrap(), "(expand e");
}

#[test]
fn the_reference_lists_exactly_the_real_api() {
    let site = Site::new("<button onclick='alert(1)'>a</button><a download href='data:,x'>b</a>");
    let script = "
        const parent = Object['getProto' + 'typeOf'];
        const names = it => it && it !== parent({}) ? [...Object.getOwnPropertyNames(it), ...names(parent(it))] : [];
        let dialog;
        page.on('dialog', it => (dialog = it).dismiss());
        await page.click('button');
        const [download] = await Promise.all([page.waitForEvent('download'), page.click('a')]);
        const owners = {page, locator: page.locator('a'), frame: page.frameLocator('a'), keyboard: page.keyboard, mouse: page.mouse, response: await page.reload(), dialog, download, context, files: context.files};
        return Object.entries(owners).flatMap(([owner, it]) => names(it).filter(name => !['constructor', 'toString'].includes(name)).map(name => `${owner}.${name}`)).sort()";
    let (mut documented, mut owners) = (Vec::new(), Vec::new());
    for line in include_str!("../docs/scripts.md").lines() {
        if line.starts_with('#') {
            owners = line.strip_prefix("### On ").map_or_else(Vec::new, |list| list.split(", ").collect());
        }
        let methods = line
            .split('|')
            .nth(1)
            .unwrap_or_default()
            .split('`')
            .skip(1)
            .step_by(2)
            .map(|call| call.split('(').next().unwrap());
        documented.extend(
            methods.flat_map(|method| owners.iter().map(move |owner| format!("{owner}.{method}"))).collect::<Vec<_>>(),
        );
    }
    documented.sort();
    assert_eq!(Errand::new().result(&site, script, &[]), json!(documented));
}
