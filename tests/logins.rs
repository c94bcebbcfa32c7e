//! Signing in: with a secret, through a window, and from an import.

use std::process::Command;

use serde_json::json;

use crate::support::*;

const PASSWORD: &str = "tr0ub4dor-and-3";

/// Debian's DokuWiki, with its configuration and data in `errand`'s folder, and every page closed to strangers.
fn dokuwiki(errand: &Errand, port: u16) -> Program {
    let wiki = errand.path("wiki");
    for folder in ["attic", "cache", "index", "locks", "log", "media", "media_attic", "media_meta", "meta", "tmp"] {
        errand.file(&format!("wiki/data/{folder}/.keep"), "");
    }
    errand.file("wiki/data/pages/diary.txt", "The spare key is under the gnome.");
    errand.file("wiki/local.php", format!("<?php $conf['savedir'] = '{wiki}/data'; $conf['useacl'] = 1; $conf['updatecheck'] = 0; $conf['license'] = '';"));
    errand.file("wiki/acl.auth.php", "*\t@ALL\t0\n*\t@user\t1\n");
    let hash = Command::new("php")
        .args(["-r", &format!("echo password_hash('{PASSWORD}', PASSWORD_BCRYPT);")])
        .finish()
        .stdout;
    errand.file("wiki/users.auth.php", format!("ada:{}:Ada:ada@wiki.test:user\n", String::from_utf8(hash).unwrap()));
    let prepend = format!(
        "auto_prepend_file={}",
        errand.file("wiki/prepend.php", format!("<?php define('DOKU_CONF', '{wiki}/');"))
    );
    let sessions = format!("session.save_path={wiki}/data/tmp");
    Program::serving(
        Command::new("php").args([
            "-d",
            &prepend,
            "-d",
            &sessions,
            "-S",
            &format!("127.0.0.1:{port}"),
            "-t",
            "/usr/share/dokuwiki",
        ]),
        port,
    )
}

#[test]
fn a_real_wiki_is_read_after_a_restart_and_the_password_is_nowhere() {
    let read = "await page.getByText('under the gnome').textContent({timeout: 5000})";
    let sign_in = format!(
        "await page.getByLabel('Username').fill('ada'); await page.getByLabel('Password').fill(context.secret('wiki'));
         await page.getByRole('button', {{name: 'Log In'}}).click(); return {read}"
    );
    let model = ScriptedModel::new(&[
        script_answer("await page.getByLabel('Password').fill(context.secret('wiki')); throw new Error('stuck')", &[]),
        script_answer(&sign_in, &[]),
    ]);
    let (errand, port) = (model.errand(), free_port());
    let (_wiki, diary) = (dokuwiki(&errand, port), format!("http://127.0.0.1:{port}/doku.php?id=diary"));
    errand.set_secret("wiki", "127.0.0.1", PASSWORD);
    errand.ok(&[
        "login",
        &diary,
        "--name",
        "wiki",
        "--import",
        &errand.file("cookies.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tseen\t1\n"),
    ]);
    errand.ok(&[
        "add",
        "reader",
        "--script",
        &errand.script(&format!("return {read}")),
        "--url",
        &diary,
        "--login",
        "wiki",
    ]);
    assert_eq!(errand.json(&["run", "reader"])["error"]["kind"], "login_expired");

    let made = errand.call(&[
        "new",
        "sign in as ada and read my diary",
        "--url",
        &diary,
        "--secret",
        "wiki",
        "--login",
        "wiki",
        "--yes",
    ]);
    assert_eq!(made.code, 0, "{}", made.err);
    errand.ok(&["daemon", "stop"]);

    assert_has(errand.ok(&["run", "reader"]), "under the gnome");
    assert_has(errand.ok(&["outline", &diary, "--login", "wiki"]), "under the gnome");
    assert_lacks(errand.ok(&["outline", &diary]), "gnome");
    let printed = [
        &["show", "chore", "--json"][..],
        &["runs", "--json"],
        &["logs"],
        &["login", "ls", "--json"],
        &["secret", "ls", "--json"],
    ]
    .map(|arguments| errand.ok(arguments));
    assert_lacks(json!([made.out, made.err, printed, model.all_requests()]), PASSWORD);
    errand.ok(&["daemon", "stop"]);
    assert_eq!(errand.files_with(PASSWORD), [""; 0].map(std::path::PathBuf::from));
}

#[test]
fn an_imported_login_is_refreshed_and_its_end_is_reported() {
    let (errand, site) = (Errand::new(), Site::new(""));
    site.handle("/", |hit| {
        match hit.header("cookie").strip_prefix("turn=").and_then(|turn| turn.parse::<u32>().ok()) {
            Some(turn @ 1..=2) => Page::from("<script>document.title = localStorage.token += '+'</script>")
                .header("set-cookie", &format!("turn={}; HttpOnly", turn + 1)),
            _ => Page::redirect("/login"),
        }
    });
    let cookie = |domain| json!({"name": "turn", "value": "1", "domain": domain, "path": "/", "expires": -1, "httpOnly": true, "secure": false, "sameSite": "Lax"});
    let state = json!({"cookies": [cookie("127.0.0.1"), cookie("bank.test")], "origins": [{"origin": site.url(""), "localStorage": [{"name": "token", "value": "t"}]}]});
    assert_eq!(
        errand.json(&[
            "login",
            &site.url("/"),
            "--name",
            "mine",
            "--import",
            &errand.file("state.json", state.to_string())
        ])["cookies"],
        1
    );

    assert_eq!(errand.result(&site, "return page.title()", &["--login", "mine"]), "t+");
    errand.ok(&["daemon", "stop"]);
    assert_eq!(errand.result(&site, "return page.title()", &["--login", "mine"]), "t++");
    assert_eq!(errand.error(&site, "failed", "", &["--login", "mine"])["kind"], "login_expired");
    errand.error(&site, "blocked", "", &[]);
    assert_eq!(site.hits("/").len(), 4);
}

#[test]
fn signing_in_through_a_window_proposes_what_it_met() {
    let site = Site::new("");
    assert_has(Errand::new().fails(2, &["login", &site.url("/")]), "--import");
    // The pages stand in for the person: they sign in, and close the window.
    site.page("/", Page::redirect(&site.elsewhere("/oauth/authorize")))
        .page("/oauth/authorize", Page::redirect(&site.url("/done")))
        .page(
            "/done",
            Page::from("<script>localStorage.name = 'Ada'; location.replace('/bye')</script>")
                .header("set-cookie", "sid=1"),
        )
        .page("/bye", "<script>window.close()</script>");
    let desktop = Desktop::new();
    let errand = desktop.host(Errand::new());
    let login = errand.json(&["login", &site.url("/"), "--name", "work", "--yes"]);
    assert_eq!(
        (&login["grants"]["hosts"], &login["grants"]["paths"]),
        (&json!(["127.0.0.1", "localhost"]), &json!(["/oauth"])),
        "{login}"
    );
    site.page("/done", "<script>document.title = document.cookie + localStorage.name</script>");
    assert_eq!(errand.result(&site, "return page.title()", &["--login", "work"]), "sid=1Ada");
}

/// A forge that gives strangers 404 for what is private, and a public view of the rest. Only `sid` is signed in.
fn forge(site: &Site, sid: &'static str) {
    let serve = |path: &str, own: &'static str, public: Option<&'static str>| {
        site.handle(path, move |hit| {
            let is_in = hit.header("cookie") == format!("sid={sid}");
            let menu = if is_in { "<div hidden><a href=#>Sign Out</a></div>" } else { "<a href=/login>Sign In</a>" };
            match if is_in { Some(own) } else { public } {
                Some(json) if json.starts_with('[') => Page::new("application/json", json),
                Some(bare) if bare.starts_with("<pre>") => Page::from(bare),
                Some(text) if !text.is_empty() => Page::from(format!("<nav>{menu}</nav><h1>Forge</h1><p>{text}")),
                _ => Page::from("Nothing").status(404),
            }
        });
    };
    serve("/", "3 projects", Some("1 project"));
    serve("/private", "Plans", None);
    serve("/gone", "", None);
    serve("/print", "<pre>Plans</pre>", Some("<pre>Nothing</pre>"));
    serve("/list", "[1, 2, 3]", Some("[1]"));
}

#[test]
fn an_expiry_that_gives_404_or_the_public_view_is_noticed_both_ways() {
    for way in ["browser", "http"] {
        let (errand, site) = (Errand::new(), Site::new(""));
        let cookies = errand.file("cookies.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tone\t\t\n");
        errand.ok(&["login", &site.url("/"), "--name", "forge", "--import", &cookies]);
        let tasks = ["private", "home", "print", "list", "gone"];
        for task in tasks {
            let script = errand.script(if task == "list" { "return page.json()" } else { "return page.lines()" });
            let url = site.url(&format!("/{}", task.replace("home", "")));
            errand.ok(&["add", task, "--script", &script, "--url", &url, "--fetch", way]);
            if task == "private" {
                forge(&site, "one");
                assert_eq!(errand.json(&["run", task])["error"]["grant"], json!({"login": "forge"}), "{way}");
            }
            errand.ok(&["set", task, "--login", "forge"]);
        }
        let kinds = || json!(tasks.map(|task| errand.json(&["run", task])["error"]["kind"].clone()));
        let signed_in = json!([null, null, null, null, "navigation"]);
        assert_eq!(kinds(), signed_in, "{way}");

        site.page("/private", Page::from("Down").status(503));
        assert_eq!(errand.json(&["run", "print"])["status"], "ok", "{way}");
        site.page("/private", Page::from("Deleted").status(404));
        assert_eq!(errand.json(&["run", "private"])["error"]["kind"], "navigation", "{way}");

        forge(&site, "two");
        assert_eq!(kinds(), json!(tasks.map(|_| "login_expired")), "{way}");
    }
}

#[test]
fn saving_at_the_sign_in_form_asks_first_and_tab_moves_between_its_fields() {
    let (errand, port) = (Errand::new(), free_port());
    let (_wiki, diary) = (dokuwiki(&errand, port), format!("http://127.0.0.1:{port}/doku.php?id=diary"));
    let terminal = Terminal::open(&errand, &format!("login {diary} --name wiki --here"));
    terminal.expect("Permission Denied").press(&["PageDown"]).expect("Password");
    terminal.press(&["C-y"]).expect("The sign-in form is still showing").press(&["n"]);
    assert_eq!(errand.json(&["login", "ls"]), json!([]));
    terminal.press(&["Tab"]).expect("Fill in the form").write("ada").press(&["Tab"]).write(PASSWORD);
    terminal.press(&["Enter"]).expect("[••••••").press(&["g", "Enter"]).expect("Log Out");
    terminal.press(&["C-y"]).expect("Grant these together").press(&["n"]);
    assert_has(errand.ok(&["outline", &diary, "--login", "wiki"]), "under the gnome");
}
