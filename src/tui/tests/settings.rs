use super::*;

const FILE: &str = "# mine\n[models.default]\nmodel = 'gpt-6.2-sol'\n[tags.home]\nchannels = ['phone', 'mail']\n[limits]\nretries = 1 # few\n";

pub fn in_settings() -> Ui {
    let mut ui = Ui::new();
    ui.keys("\t6");
    let model = json!({"name": "default", "model": "gpt-6.2-sol", "has_key": false});
    ui.reply(
        Command::Settings,
        json!({"settings": {"file": "config.toml", "text": FILE, "desktop": true, "models": [model], "roles": {}}}),
    );
    ui.reply(
        Command::Channels,
        json!({"channels": [{"name": "phone", "kind": "ntfy", "destination": "ntfy.sh", "waiting": 0}]}),
    );
    ui.reply(Command::Secrets, json!({"secrets": [{"name": "wiki", "site": "wiki.example"}]}));
    ui
}

#[test]
fn a_key_is_hidden_and_a_value_is_checked_as_it_is_typed() {
    let mut ui = in_settings();
    ui.snapshot("settings");
    ui.keys("j\nsk-123");
    ui.snapshot("settings_key");
    assert!(matches!(ui.command("\n"), Command::SetKey { key: Some(key), .. } if key.expose() == "sk-123"));
    ui.keys("\x1b/quiet_hours\n\n22-");
    ui.snapshot("settings_invalid");
    assert_eq!(ui.commands("\n"), []);
    assert_eq!(
        ui.command("7\n"),
        Command::Configure { changes: vec![("alerts.quiet_hours".into(), Some("22-7".into()))] }
    );
    ui.keys("\x1b\x1b/keys quit\n\nHyper+q");
    assert!(ui.screen().contains("is not a key"));
}

#[test]
fn channels_secrets_logins_and_choices_have_their_dialogs() {
    let mut ui = in_settings();
    assert!(matches!(ui.command("/channels ntfy\nt"), Command::TestChannel { .. }));
    for (row, name) in [
        ("add a channel", "channel"),
        ("add a secret", "secret"),
        ("sign in to a", "login"),
        ("model provider", "choice"),
    ] {
        ui.keys(&format!("\x1b/^u{row}\ng\n"));
        ui.snapshot(&format!("settings_{name}"));
    }
}

#[test]
fn every_key_of_the_config_file_has_a_row() {
    let mut ui = in_settings();
    let screen = ui.screen_of(200, 300);
    // An unknown key's error lists the known ones.
    for table in ["", "[alerts]", "[spend]", "[limits]", "[ui]", "[voice]", "[tags.a]", "[models.a]"] {
        let error = crate::config::Config::parse(&format!("{table}\nnothing = 1")).unwrap_err();
        let known: Vec<_> = error.split('`').skip(3).step_by(2).collect();
        assert!(known.len() > 1, "{error}");
        for key in known.into_iter().filter(|key| !["token_url", "codex_version"].contains(key)) {
            let shown = [("base_url", "address"), ("models", "model"), ("prices", "price"), ("ui", "look")]
                .into_iter()
                .find(|(name, _)| *name == key);
            assert!(screen.to_lowercase().contains(shown.map_or(key, |(_, shown)| shown)), "{key}");
        }
    }
}
