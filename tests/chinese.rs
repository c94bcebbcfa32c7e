//! Requests, alerts and the UI in Chinese. Commands, JSON and logs stay as they are.

use serde_json::json;

use crate::support::*;

fn product(price: &str, button: &str) -> String {
    format!("<meta charset=utf-8><h1>电热水壶</h1><p class=price>¥{price}</p><button>{button}</button>")
}

#[test]
fn a_request_needs_no_model_and_its_alert_follows_the_locale_or_the_setting() {
    let (errand, site) = (Errand::new().with("LANG", "zh_CN.UTF-8"), Site::new(product("259.00", "加入购物车")));
    let request = format!("当{}的价格低于两百元时通知我，每个工作日下午三点半检查一次", site.url("/"));
    errand.ok(&["new", &request, "--name", "水壶", "--yes"]);
    let task = errand.json(&["show", "水壶"]);
    assert_has(&task["schedule"], "30 15 * * 1-5");
    let alert_at = |price| {
        site.page("/", product(price, "加入购物车"));
        let run = errand.run("水壶");
        assert!(run["status"] == "ok" && run["reason"].as_str().unwrap().is_ascii(), "{run}");
        errand.json(&["inbox"])[0].to_string()
    };
    assert_eq!(alert_at("249.00"), "null");
    assert_has(alert_at("189.00"), "现在是 189.00 CNY（原为 249.00，阈值 200）");
    assert_has(errand.ok(&["show", "水壶"]), "Schedule");
    errand.ok(&["config", "language", "en"]);
    assert_has(alert_at("179.00"), "179.00 CNY (was");
    assert_has(errand.fails(2, &["config", "language", "fr"]), "zh-CN");
}

#[test]
fn values_items_and_stock_are_found_on_chinese_pages() {
    let counts = |unread| format!("<meta charset=utf-8><dl><dt>已读消息数<dd>40<dt>未读消息数<dd>{unread}</dl>");
    let watched = Watched::new(&["未读消息超过五条时提醒我"], counts(2));
    assert_eq!(watched.run_on(counts(3))["told"], "");
    assert_has(watched.news(counts(7)), "7");

    let jobs = |titles: &[&str]| {
        let row = |(number, title)| format!("<li><a href=/job/{number}>{title}</a></li>");
        let all = ["急聘前端工程师一名", "急聘测试工程师一名", "急聘运维工程师一名"].iter().chain(titles);
        format!("<meta charset=utf-8><h1>招聘</h1><ul>{}</ul>", all.enumerate().map(row).collect::<String>())
    };
    let watched = Watched::new(&["有新的 Rust 职位时通知我"], jobs(&[]));
    assert_eq!(watched.run_on(jobs(&["急聘Trust专员一名"]))["told"], "");
    assert_has(watched.news(jobs(&["急聘Trust专员一名", "急聘Rust工程师一名"])), "急聘Rust工程师");

    let watched = Watched::new(&["有货时通知我"], product("259.00", "已售罄"));
    assert_eq!(watched.run_on(product("259.00", "加入购物车"))["told"], json!("message"));
}

#[test]
fn the_ui_takes_a_request_and_changes_its_language_at_once() {
    let (errand, site) = (Errand::new().with("LC_MESSAGES", "zh_CN.UTF-8"), Site::new(product("259.00", "加入购物车")));
    let terminal = Terminal::open(&errand, "");
    terminal
        .expect("任务")
        .write(&format!("{} 低于 200 元时通知我", site.url("/")))
        .press(&["Enter"])
        .expect("259.00 CNY");
    terminal.expect("按 Ctrl+Y 保存").write("改成150元").press(&["Enter"]).expect("低于 150 CNY");
    terminal.press(&["M-6"]).expect("添加模型").write("/界面和提醒").press(&["Enter"]).expect("language");
    terminal.press(&["Enter"]).expect("简体中文").write("English").press(&["Enter"]).expect("Tasks");
}
