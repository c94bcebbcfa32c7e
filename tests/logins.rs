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
