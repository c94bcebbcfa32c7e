//! Seeing what changed: kept results, `errand changes`, ignoring a line in the UI, and the marked picture.

use serde_json::{Value, json};

use crate::support::*;

fn club(day: &str, guest: &str) -> String {
    let rules: String =
        (1..=8).map(|number| format!("<p>Rule {number} of the house stays as it has always been.")).collect();
    format!("<h1>Chess club</h1><p>We meet on {day} at seven, in the library.{rules}<p>Guest of the week: {guest}")
}

fn id_of(run: &Value) -> &str {
    run["id"].as_str().unwrap()
}

#[test]
fn changes_outlast_quiet_runs_and_any_two_can_be_compared() {
    let watched = Watched::new(&["--watch", "page", "--fetch", "http"], club("Monday", "Ann"));
    let errand = &watched.errand;
    errand.ok(&["config", "limits.runs_kept", "2"]);
    assert_has(errand.ok(&["changes", "watch"]), "no change to show");
    let first = watched.run_on(club("Friday", "Ann"));
    assert_has(&first["notifications"][0]["body"], "Monday at seven, in the library. → We meet on Friday");
    let second = watched.run_on(club("Friday", "Bo"));
    (0..4).for_each(|_| drop(errand.run("watch")));

    let last = errand.ok(&["changes", "watch"]);
    assert_has(&last, "- Guest of the week: Ann\n+ Guest of the week: Bo");
    assert!(last.contains("8 unchanged lines") && last.contains("Rule 8") && !last.contains("Friday"), "{last}");
    assert!(!errand.ok(&["changes", "watch", id_of(&first)]).contains("Guest"));
    let whole = errand.json(&["changes", "watch", id_of(&second), id_of(&watched.baseline)]);
    let pieces = whole["lines"].as_array().unwrap().iter().filter_map(|line| line["new"].as_array()).flatten();
    let words: Vec<_> = pieces.filter(|piece| piece["changed"] == true).map(|piece| &piece["text"]).collect();
    assert_eq!(json!(words), json!(["Friday", "Bo"]));
    assert_has(errand.ok(&["ls"]), "Ann → Guest of the week: Bo");
    assert_has(errand.fails(2, &["changes", "watch", "000000000001"]), "--list");

    errand.ok(&["config", "limits.changes_kept", "1"]);
    watched.run_on(club("Sunday", "Bo"));
    assert_eq!(errand.json(&["changes", "watch", "--list"]).as_array().unwrap().len(), 2);
}

#[test]
fn a_key_ignores_a_line_shows_what_it_would_have_silenced_and_is_undone() {
    let watched = Watched::new(&["--watch", "page", "--fetch", "http"], club("Monday", "Ann"));
    for (day, guest) in [("Monday", "Bo"), ("Friday", "Cy"), ("Friday", "Di")] {
        watched.run_on(club(day, guest));
    }
    let errand = &watched.errand;
    assert_has(errand.ok(&["changes", "watch", "--if-ignored", "guest.*"]), "2 of its 3 past alerts");
    let ui = Terminal::open(errand, "");
    ui.expect("Chat").press(&["M-3"]).expect("Cy → Guest").press(&["Enter"]).expect("+ Guest of the week: Di");
    ui.press(&["i"]).expect("silenced 2 of its 3").expect("(ignored)");
    assert_eq!(watched.news(club("Friday", "Ed")), "");
    ui.press(&["u"]);
    eventually("the undoing", || (errand.json(&["show", "watch"])["habits"]["ignore"] == json!([])).then_some(()));
    assert_has(watched.news(club("Friday", "Flo")), "Flo");
}

#[test]
fn each_row_has_its_own_diff_and_a_picture_marks_the_change() {
    let (errand, site) = (Errand::new().configured("limits.runs_kept = 1"), Site::new("<p id=a>Tea 4<p id=b>Jam 2"));
    let (rows, read) = (errand.file("rows.csv", "id\na\nb\n"), "return page.textContent('#' + context.inputs.id)");
    errand.add("menu", &site, read, &["--inputs", &rows, "--screenshot"]);
    errand.run("menu");
    site.page("/", "<p id=a>Tea 4<p id=b>Jam 3");
    (0..3).for_each(|_| drop(errand.run("menu")));
    let shown = errand.ok(&["changes", "menu"]);
    assert!(shown.contains("- Jam 2\n+ Jam 3") && !shown.contains("Tea"), "{shown}");
    let picture = image::open(errand.json(&["changes", "menu"])["picture"].as_str().unwrap()).unwrap().into_rgb8();
    let marks: Vec<_> = picture.enumerate_pixels().filter(|(.., pixel)| pixel[0] > 180 && pixel[1] < 80).collect();
    assert!(!marks.is_empty() && marks.iter().all(|(x, y, _)| *x < 130 && (28..100).contains(y)));
}
