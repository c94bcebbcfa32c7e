//! Key presses, on a US layout, to whatever has the focus.

use std::time::Duration;

use futures::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    TabId, Visit, Wait,
    key_layout::Key,
    model::FrameId,
    world::{Answer, Ask},
};
use crate::{
    browser::cdp::input::{DispatchKeyEventParams as KeyEvent, DispatchKeyEventType as KeyKind, InsertTextParams},
    domain::Fault,
};

const SHIFT: i64 = 8;
const COMMAND: &str = if cfg!(target_os = "macos") { "Meta" } else { "Control" };

/// An advertisement that hangs must not hold up typing.
const FOREIGN_TIME: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Focus {
    Frame(u64),
    Field,
    Unknown,
}

pub fn modifier_bit(name: &str) -> Option<i64> {
    match name {
        "Alt" => Some(1),
        "Control" => Some(2),
        "Meta" => Some(4),
        "Shift" => Some(SHIFT),
        "ControlOrMeta" => modifier_bit(COMMAND),
        _ => None,
    }
}

fn key_named(name: &str) -> Option<&'static Key> {
    Key::named(match name {
        "\n" | "\r" => "Enter",
        "ControlOrMeta" => COMMAND,
        other => other,
    })
}

/// The events of a chord such as `Control+Shift+A`: all keys down, then all keys up.
fn chord_events(chord: &str) -> Result<Vec<KeyEvent>, Fault> {
    let names: Vec<&str> = match chord.strip_suffix('+').filter(|rest| rest.is_empty() || rest.ends_with('+')) {
        Some(rest) => rest.split_terminator('+').chain(["+"]).collect(),
        None => chord.split('+').collect(),
    };
    let (mut downs, mut ups, mut modifiers) = (Vec::new(), Vec::new(), 0);
    for name in names {
        let unknown =
            || Fault::script(format!("There is no key {name:?}. Keys are like Enter, ArrowDown, a or Control+A."));
        let mut key = key_named(name).ok_or_else(unknown)?;
        if modifiers & SHIFT != 0 {
            key = key.shifted();
        }
        let event = |kind, modifiers| KeyEvent {
            modifiers: Some(modifiers),
            key: Some(key.key.clone()),
            code: Some(key.code.clone()),
            windows_virtual_key_code: Some(key.key_code),
            ..KeyEvent::new(kind)
        };
        ups.insert(0, event(KeyKind::KeyUp, modifiers));
        modifiers |= modifier_bit(&key.key).unwrap_or(0);
        let typed = if key.key == "Enter" { Some("\r") } else { Some(key.key.as_str()).filter(|text| text.len() == 1) };
        downs.push(match typed.filter(|_| modifiers & !SHIFT == 0) {
            Some(text) => KeyEvent {
                text: Some(text.into()),
                unmodified_text: Some(text.into()),
                ..event(KeyKind::KeyDown, modifiers)
            },
            None => KeyEvent { commands: mac_command(key, modifiers), ..event(KeyKind::RawKeyDown, modifiers) },
        });
    }
    downs.append(&mut ups);
    Ok(downs)
}

/// On macOS, editing shortcuts belong to the menu bar, which a headless browser lacks.
fn mac_command(key: &Key, modifiers: i64) -> Option<Vec<String>> {
    let commands = [("KeyA", "selectAll"), ("KeyC", "copy"), ("KeyX", "cut"), ("KeyV", "paste"), ("KeyZ", "undo")];
    let (_, command) = commands.into_iter().find(|(code, _)| *code == key.code)?;
    (cfg!(target_os = "macos") && matches!(modifiers, 2 | 4)).then(|| vec![command.into()])
}

impl Visit {
    /// The frame that keys would go to. A page can hand the focus to a frame of another host, and that blocks the run.
    async fn focused_frame(&self, tab: TabId) -> Result<FrameId, Fault> {
        let mut frame = self.main_frame(tab)?;
        if self.tracker.model().frames.values().filter(|frame| frame.tab == tab).count() == 1 {
            return Ok(frame);
        }
        loop {
            match self.ask(&frame, Ask::now("focusedFrame", &json!([]))).await?.ready() {
                Ok(Focus::Frame(element)) if let Some(inner) = self.frame_in(&frame, element).await => frame = inner,
                Ok(Focus::Field) => break,
                _ => {
                    join_all(self.foreign_frames(tab).iter().map(|foreign| self.refuse_focus_in(foreign))).await;
                    break;
                }
            }
        }
        self.admit(&frame)?;
        Ok(frame)
    }

    /// A closed shadow root hides where the focus is, so the frame itself is asked.
    async fn refuse_focus_in(&self, foreign: &FrameId) {
        let answer = timeout(FOREIGN_TIME, self.ask_unguarded(foreign, Ask::now("hasFocus", &json!([])))).await;
        if matches!(answer, Ok(Ok(Answer::Ready(true)))) {
            let _ = self.admit(foreign);
        }
    }

    pub async fn press_key(&self, wait: &Wait, chord: &str, delay_ms: u32) -> Result<(), Fault> {
        let frame = self.focused_frame(wait.tab).await?;
        if chord.len() > 1 && chord.contains('+') {
            let clipboard = self.tracker.model().clipboard.clone();
            self.ask::<Value>(&frame, Ask::now("setClipboard", &json!([clipboard]))).await?;
        }
        self.send_chord(wait.tab, chord, delay_ms).await?;
        self.after_keys(wait, &frame).await
    }

    /// One round trip through the page, after which any navigation that the keys asked for has been heard of.
    pub(super) async fn after_keys(&self, wait: &Wait, frame: &FrameId) -> Result<(), Fault> {
        self.ask::<Value>(frame, Ask::now("typingSecret", &json!([false]))).await?;
        self.follow_navigation(wait, frame).await
    }

    async fn send_chord(&self, tab: TabId, chord: &str, delay_ms: u32) -> Result<(), Fault> {
        let (session, mut downs) = (self.tab_session(tab)?, chord_events(chord)?);
        let ups = downs.split_off(downs.len() / 2);
        let mut sent: Vec<_> = downs.into_iter().map(|event| session.call(event)).collect();
        self.linger(delay_ms, |pace| pace.hold() / 2).await;
        sent.extend(ups.into_iter().map(|event| session.call(event)));
        // An error here means that the key closed the page.
        join_all(sent).await;
        Ok(())
    }

    pub async fn insert_text(&self, tab: TabId, text: &str) -> Result<(), Fault> {
        self.focused_frame(tab).await?;
        if text.is_empty() {
            return self.send_chord(tab, "Delete", 0).await;
        }
        self.tab_session(tab)?.call(InsertTextParams::new(text)).await?;
        Ok(())
    }

    pub(super) async fn type_char(&self, tab: TabId, c: char, delay_ms: u32) -> Result<(), Fault> {
        let text = c.to_string();
        if key_named(&text).is_some() {
            self.focused_frame(tab).await?;
            self.send_chord(tab, &text, 0).await?;
        } else {
            self.insert_text(tab, &text).await?;
        }
        self.linger(delay_ms, |pace| pace.between_keys()).await;
        Ok(())
    }

    pub async fn type_keys(&self, wait: &Wait, text: &str, delay_ms: u32) -> Result<(), Fault> {
        for c in text.chars() {
            self.type_char(wait.tab, c, delay_ms).await?;
        }
        self.after_keys(wait, &self.main_frame(wait.tab)?).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chords_hold_their_modifiers() {
        let keys = |chord| -> Vec<_> {
            let events = chord_events(chord).unwrap().into_iter();
            events
                .map(|event| {
                    format!("{}{}{}", event.modifiers.unwrap(), event.key.unwrap(), event.text.unwrap_or_default())
                })
                .collect()
        };
        assert_eq!(keys("Shift+a"), ["8Shift", "8AA", "8A", "0Shift"]);
        assert_eq!(keys("Control++"), ["2Control", "2+", "2+", "0Control"]);
        assert_eq!(keys("Space"), ["0  ", "0 "]);
        assert!(chord_events("Ctrl+A").is_err());
    }
}
