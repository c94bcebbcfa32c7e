use super::*;

fn blank() -> Definition {
    Definition::blank(Name::from_words("t"), Default::default()).unwrap()
}

fn read(text: &str, base: &Definition, script: Option<&str>) -> Result<Definition, Fault> {
    TaskFile::parse("t.toml".into(), text)?.read(base, script, "Europe/Oslo")
}

#[test]
fn each_key_means_one_thing() {
    let keys: Vec<_> = fields::keys().chain(["script"]).collect();
    assert_eq!(keys.iter().collect::<BTreeSet<_>>().len(), keys.len());
    assert!(NEED_APPROVAL.iter().all(|key| keys.contains(key)));
}

#[test]
fn a_file_reads_back_as_the_task_and_holds_no_secret() {
    let text = r#"
        url = "https://a.test/p?id=7&api_key=s3cret#x"
        request = "see https://ada:s3cret@b.test/?accessToken=s3cret \"now\"\nplease"
        cron = "0 9 * * 1-5"
        hours = "8-22"
        watch = "items"
        pages = 5
        below = 19.90
        matching = ['a, b', '\d+ "x"']
        tag = "b, a"
        screenshot = true
        proxy = "http://:s3cret@p.test:3128"
        header = ["Authorization: s3cret", "Accept-Language: de"]
        rows = [{ user = "ada", pin = "s3cret" }, { user = "ada", pin = "s3cret2" }]
        [input]
        release = 1.10
        Password = "s3cret"
    "#;
    let task = read(text, &blank(), None).unwrap();
    assert_eq!((task.task.inputs["release"].as_str(), task.task.task_options.watch.matching.len()), ("1.10", 2));
    let (file, (_, script)) = (render(&task), task.script_file());
    assert!(!file.contains("s3cret") && file.contains("id=7") && file.contains("Accept-Language: de"), "{file}");
    assert!(file.contains("tag = [\"a\", \"b\"]\n") && file.contains("tz = \"Europe/Oslo\"\n"), "{file}");
    assert_eq!(read(&file, &task, Some(&script)).unwrap(), task);

    let elsewhere = read(&file, &blank(), Some(&script)).unwrap();
    assert_eq!(elsewhere.missing_values(), ["url", "proxy", "header", "input", "rows"]);
    assert_eq!(render(&elsewhere), file);
    let moved = read(&file.replace("a.test/p", "c.test/p"), &task, Some(&script)).unwrap_err();
    assert!(moved.message.starts_with("t.toml, line 2, url: The text around"), "{moved}");
}

#[test]
fn a_watchs_script_follows_its_fields_in_any_home_and_keeps_its_steps() {
    let text = "url = 'a.test'\nwatch = 'page'\nselect = '#old'\n";
    let mut old = read(text, &blank(), None).unwrap();
    old.source = old.source.replace(recipe::OPENING, "  await steps();\n");
    old.task.approve(&old.source.clone());
    let (edited, script) = (text.replace("#old", "#new"), old.script_file().1);
    for base in [&old, &blank()] {
        let new = read(&edited, base, Some(&script)).unwrap();
        assert_eq!(new.source, old.source.replace("#old", "#new"));
        assert!(new.keeps_approval_of(&old) && !new.is_plain_watch());
    }
    assert!(!read(text, &old, Some(&script.replace("steps", "other"))).unwrap().keeps_approval_of(&old));
    assert!(!read(&format!("{text}agent = 'buy'"), &old, Some(&script)).unwrap().keeps_approval_of(&old));
    assert!(read(&edited, &old, Some(&script.replace("return ", "return await "))).is_err());
}

#[test]
fn an_error_names_its_line_and_key() {
    for (line, start) in [
        ("evrey = '1h'", "evrey: A task has no such key. Did you mean every?"),
        ("every = 15", "every: \"15\" is not an interval"),
        ("every = 1h", "every: This is not TOML"),
        ("enabled = 'no'", "enabled: Give true or false"),
        ("select = ['a', 'b']", "select: Give one value"),
        ("pages = 2", "pages: --pages does not go with"),
        ("script = '../x.js'", "script: Give the name"),
        ("rows = [{a = 1}, {a = 1}]", "rows: Row 2 repeats"),
        ("tz = 'Mars'", "tz: \"Mars\" is not a time zone"),
    ] {
        let fault = read(&format!("url = 'a.test'\nwatch = 'page'\n{line}"), &blank(), None).unwrap_err();
        assert!(fault.message.starts_with(&format!("t.toml, line 3, {start}")), "{fault}");
    }
}
