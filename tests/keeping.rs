//! Rows of inputs, versions, state and results.

use serde_json::json;

use crate::support::*;

#[test]
fn rows_share_a_script_and_a_repair_and_have_a_baseline_each() {
    let (errand, site) = (Errand::new().configured("limits.host_gap_seconds = 0"), Site::new(""));
    let show = |city: &str, id: &str, text: &str| {
        site.page(&format!("/{city}"), format!("<h1>Weather</h1><p id={id}>{text}</p>"))
    };
    for (city, text) in [("oslo", "3 °C"), ("rome", "20 °C"), ("lima", "25 °C")] {
        show(city, "t", text);
    }
    let script = "await page.goto(context.url + context.inputs.city); return {now: await page.textContent('#t', {timeout: 300})}";
    errand.add(
        "sky",
        &site,
        script,
        &["--inputs", &errand.file("cities.csv", "\u{feff}city\r\noslo\r\nrome\r\nlima\r\n")],
    );
    assert_eq!(errand.run("sky")["result"], json!([{"now": "3 °C"}, {"now": "20 °C"}, {"now": "25 °C"}]));

    errand.ok(&["set", "sky", "--inputs", &errand.file("cities.csv", "city\nlima\nrome\noslo")]);
    show("rome", "t", "21 °C");
    site.page("/lima", "<h1>Weather</h1>No data");
    let run = errand.run("sky");
    assert_has(&run["error"]["message"], "1 of 3 rows failed. lima:");
    assert_eq!((&run["told"], &run["notifications"][1]["title"]), (&json!("failure change"), &json!("sky (rome)")));

    for (city, text) in [("oslo", "-1 °C"), ("rome", "21 °C"), ("lima", "25 °C")] {
        show(city, "temp", text);
    }
    assert_eq!(errand.run("sky")["told"], "healed recovery change");
    let csv = errand.ok(&["results", "sky", "--csv", "--latest"]);
    let cells: Vec<_> = csv.lines().map(|line| line.splitn(3, ',').last().unwrap()).collect();
    assert_eq!(cells, ["city,now", "lima,25 °C", "rome,21 °C", "oslo,'-1 °C"]);
    assert_eq!(errand.ok(&["results", "sky"]).lines().count(), 8);
}

#[test]
fn numbers_and_state_outlive_the_runs_that_are_kept() {
    let (errand, site) = (Errand::new().configured("limits.runs_kept = 2"), Site::new(""));
    errand.add("count", &site, "return {n: context.state.n = (context.state.n ?? 0) + 1}", &[]);
    (0..4).for_each(|_| drop(errand.ok(&["run", "count"])));
    assert_eq!((errand.ended_runs("count").len(), errand.ok(&["results", "--numbers"]).lines().count()), (2, 4));
    assert_eq!(errand.json(&["state", "count"]), json!([{"inputs": {}, "state": {"n": 4}, "baseline": {"n": 4}}]));
    errand.fails(3, &["state", "count", "--reset"]);
    errand.ok(&["state", "count", "--reset", "--yes"]);
    let run = errand.run("count");
    assert_eq!((&run["result"]["n"], &run["told"]), (&json!(1), &json!("")));
}

#[test]
fn versions_have_diffs_and_can_be_rolled_back() {
    let (errand, site) = (Errand::new().configured("limits.versions_kept = 3"), Site::new(""));
    errand.add("v", &site, "return 1", &[]);
    assert_has(errand.fails(2, &["rollback", "v"]), "no such earlier version");
    (2..=4).for_each(|n| drop(errand.ok(&["edit", "v", "--script", &errand.script(&format!("return {n}"))])));
    assert_has(errand.ok(&["diff", "v", "2", "4"]), "-return 2\n+return 4");
    errand.fails(2, &["rollback", "v", "--to", "1"]);
    errand.ok(&["rollback", "v"]);
    assert_eq!(
        (errand.ok(&["run", "v"]), errand.json(&["versions", "v"])[0]["note"].take()),
        ("3\n".into(), json!("rolled back to version 3"))
    );
}
