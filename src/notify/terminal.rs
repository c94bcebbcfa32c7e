//! Alerts through the terminal itself, which is how they cross SSH.

use std::{
    io::{IsTerminal, Write, stdout},
    process::{Command, Stdio},
    sync::Once,
};

use crate::domain::{
    Notification,
    text::{one_line, shorten},
};

/// Rings the bell, and asks the terminal for a popup.
pub fn ring(notification: &Notification) {
    let variable = |name| std::env::var(name).unwrap_or_default();
    // A terminal that knows both sequences would show the popup twice.
    let wants_777 = match variable("ERRAND_OSC").as_str() {
        "" => {
            ["foot", "rxvt"].iter().any(|name| variable("TERM").starts_with(name))
                || !variable("VTE_VERSION").is_empty()
        }
        chosen => chosen == "777",
    };
    if stdout().is_terminal() {
        let _ =
            write!(stdout(), "{}\x07", through_tmux(sequence(notification, wants_777))).and_then(|()| stdout().flush());
    }
}

fn sequence(Notification { title, body, .. }: &Notification, wants_777: bool) -> String {
    let [title, body] = [title, body].map(|text| shorten(&one_line(text), 250).replace(';', ","));
    match wants_777 {
        true => format!("\x1b]777;notify;{title};{body}\x07"),
        // After "9;", a digit would make it another command.
        false => format!("\x1b]9;errand: {title}: {body}\x07"),
    }
}

/// tmux passes on only what is wrapped for it, and only from a pane that is allowed to.
pub fn through_tmux(sequence: String) -> String {
    static ALLOWED: Once = Once::new();
    if std::env::var_os("TMUX").is_none() {
        return sequence;
    }
    ALLOWED.call_once(|| {
        let allow = |how: &&str| {
            let mut tmux = Command::new("tmux");
            tmux.args(["set", "-p", "allow-passthrough", how])
                .stdin(Stdio::null())
                .output()
                .is_ok_and(|said| said.status.success())
        };
        // "all" works while the pane is out of sight too, but older versions lack it.
        let _ = ["all", "on"].iter().any(allow);
    });
    format!("\x1bPtmux;{}\x1b\\", sequence.replace('\x1b', "\x1b\x1b"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::NotificationKind;

    #[test]
    fn a_page_cannot_end_the_sequence() {
        let notification =
            Notification { kind: NotificationKind::Change, title: "4;1".into(), body: "a\x07\x1b]52;\nb".into() };
        assert_eq!(sequence(&notification, false), "\x1b]9;errand: 4,1: a��]52, b\x07");
        assert_eq!(sequence(&notification, true), "\x1b]777;notify;4,1;a��]52, b\x07");
    }
}
