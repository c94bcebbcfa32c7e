//! Tasks that errand 0.1 made from its recipes move to the readers, with no false or lost alert.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::*;

/// The script that a recipe gave, with those of its `#if` parts that are named.
fn old_script(recipe: &str, parts: &[&str], blanks: &[(&str, &str)]) -> String {
    let template = std::fs::read_to_string(format!("assets/recipes/format-1/{recipe}.js.template")).unwrap();
    let mut is_kept = true;
    let mut script = String::new();
    for line in template.lines() {
        match line.trim().strip_prefix("// #") {
            Some(mark) => is_kept = mark == "end" || mark.split(' ').any(|part| parts.contains(&part)),
            None if is_kept => script += &format!("{line}\n"),
            None => {}
        }
    }
    blanks.iter().fold(script, |script, (name, code)| script.replace(name, code))
}

fn stored(site: &Site, source: &str, state: Value) -> Errand {
    let mut export: Value = serde_json::from_str(include_str!("fixtures/format-1/export.json")).unwrap();
    let task = &mut export["tasks"][0];
    (task["url"], task["source"], task["states"]) = (json!(site.url("/")), json!(source), json!([state]));
    (task["checksum"], task["grants"]["secrets"]) = (json!(hex::encode(Sha256::digest(source))), json!([]));
    let errand = Errand::new();
    errand.ok(&["import", &errand.file("export.json", export.to_string())]);
    errand.ok(&["approve", "kettle", "--yes"]);
    errand
}

#[test]
fn a_price_watch_keeps_its_lowest_price() {
    let site = Site::new("");
    let source = old_script("price", &["shown", "below"], &[("LOCATOR", "locator('.price')"), ("LIMIT", "20")]);
    let errand = stored(&site, &source, json!({"lowest": 18}));
    let told = |price: &str| {
        site.page("/", format!("<h1>Kettle</h1><p class=price>${price}</p>"));
        errand.run("kettle")["told"].take()
    };
    assert_eq!(["18.50", "17.00"].map(told), ["", "message"]);
    assert_has(&errand.json(&["show", "kettle"])["script"]["source"], ".offer(");
}

#[test]
fn a_list_watch_keeps_its_seen_items() {
    let row = |n| format!("<li><a href=/post/{n}>Notes from week {n}</a></li>");
    let site = Site::new(format!("<h1>Blog</h1><ul>{}</ul>", (1..5).map(row).collect::<String>()));
    let blanks = [
        ("ROWS", "locator('li')"),
        ("TITLE", "'a'"),
        ("OTHER_LINKS", "0"),
        ("LINK", "'a@href'"),
        ("CONTAINER", "locator('ul')"),
    ];
    let seen = [1, 2, 3].map(|n| site.url(&format!("/post/{n}")));
    let errand = stored(&site, &old_script("items", &["list"], &blanks), json!({"seen": seen}));
    assert_eq!(errand.run("kettle")["notifications"][0]["body"], format!("Notes from week 4\n{}", site.url("/post/4")));
    assert_eq!(errand.run("kettle")["told"], "");
    assert_has(&errand.json(&["show", "kettle"])["script"]["source"], ".newItems(");
}

#[test]
fn an_edited_recipe_runs_as_it_did() {
    let site = Site::new("<h1>Kettle</h1><p>Hot</p>");
    let source = old_script("change", &[], &[("no text", "nothing")]);
    let errand = stored(&site, &source, json!({}));
    assert_eq!(errand.run("kettle")["result"], json!(["# Kettle", "Hot"]));
    assert_eq!(errand.json(&["show", "kettle"])["script"]["source"], source);
}
