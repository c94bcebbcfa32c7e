//! The keys of a US keyboard, as DOM events name them.

use std::sync::LazyLock;

pub struct Key {
    /// `KeyboardEvent.key`: what it types, or its name.
    pub key: String,
    /// `KeyboardEvent.code`: the physical key.
    pub code: String,
    /// `KeyboardEvent.keyCode`: Windows' virtual key code.
    pub key_code: i64,
}

/// The code, what it types without and with Shift, and the key code.
#[rustfmt::skip]
const PUNCTUATION: [(&str, &str, i64); 11] = [
    ("Semicolon", ";:", 186), ("Equal", "=+", 187), ("Comma", ",<", 188), ("Minus", "-_", 189), ("Period", ".>", 190),
    ("Slash", "/?", 191), ("Backquote", "`~", 192), ("BracketLeft", "[{", 219), ("Backslash", "\\|", 220),
    ("BracketRight", "]}", 221), ("Quote", "'\"", 222),
];

/// Keys whose `key` is also their `code`.
#[rustfmt::skip]
const NAMED: [(&str, i64); 42] = [
    ("Power", 0), ("Eject", 0), ("Help", 6), ("Backspace", 8), ("Tab", 9), ("Enter", 13), ("Pause", 19),
    ("CapsLock", 20), ("Escape", 27), ("Convert", 28), ("NonConvert", 29), ("Accept", 30), ("ModeChange", 31),
    ("PageUp", 33), ("PageDown", 34), ("End", 35), ("Home", 36), ("ArrowLeft", 37), ("ArrowUp", 38),
    ("ArrowRight", 39), ("ArrowDown", 40), ("Select", 41), ("Print", 42), ("PrintScreen", 44), ("Insert", 45),
    ("Delete", 46), ("ContextMenu", 93), ("NumLock", 144), ("ScrollLock", 145), ("AudioVolumeMute", 173),
    ("AudioVolumeDown", 174), ("AudioVolumeUp", 175), ("MediaTrackNext", 176), ("MediaTrackPrevious", 177),
    ("MediaStop", 178), ("MediaPlayPause", 179), ("AltGraph", 225), ("Attn", 246), ("ExSel", 248), ("EraseEof", 249),
    ("Play", 250), ("ZoomOut", 251),
];

/// The key, the code and the key code. The number pad is last, so that a name finds the main key first.
#[rustfmt::skip]
const OTHERS: [(&str, &str, i64); 29] = [
    (" ", "Space", 32), ("Shift", "ShiftLeft", 16), ("Shift", "ShiftRight", 16), ("Control", "ControlLeft", 17),
    ("Control", "ControlRight", 17), ("Alt", "AltLeft", 18), ("Alt", "AltRight", 18), ("Meta", "MetaLeft", 91),
    ("Meta", "MetaRight", 92), ("Cancel", "Abort", 3), ("Execute", "Open", 43), ("CrSel", "Props", 247),
    ("Insert", "Numpad0", 45), ("End", "Numpad1", 35), ("ArrowDown", "Numpad2", 40), ("PageDown", "Numpad3", 34),
    ("ArrowLeft", "Numpad4", 37), ("Clear", "Numpad5", 12), ("ArrowRight", "Numpad6", 39), ("Home", "Numpad7", 36),
    ("ArrowUp", "Numpad8", 38), ("PageUp", "Numpad9", 33), ("Delete", "NumpadDecimal", 46),
    ("Enter", "NumpadEnter", 13), ("*", "NumpadMultiply", 106), ("+", "NumpadAdd", 107), ("-", "NumpadSubtract", 109),
    ("/", "NumpadDivide", 111), ("=", "NumpadEqual", 187),
];

/// A key that Shift changes stands twice, first unshifted.
static KEYS: LazyLock<Vec<Key>> = LazyLock::new(|| {
    let mut keys = Vec::new();
    let mut add = |key: &dyn ToString, code: &str, key_code| {
        keys.push(Key { key: key.to_string(), code: code.into(), key_code });
    };
    for (letter, key_code) in ('A'..='Z').zip(65..) {
        for typed in [letter.to_ascii_lowercase(), letter] {
            add(&typed, &format!("Key{letter}"), key_code);
        }
    }
    for ((digit, sign), key_code) in ('0'..='9').zip(")!@#$%^&*(".chars()).zip(48..) {
        for typed in [digit, sign] {
            add(&typed, &format!("Digit{digit}"), key_code);
        }
    }
    for (code, signs, key_code) in PUNCTUATION {
        for typed in signs.chars() {
            add(&typed, code, key_code);
        }
    }
    for number in 1..=24 {
        let name = format!("F{number}");
        add(&name, &name, 111 + number);
    }
    for (key, code, key_code) in NAMED.map(|(name, key_code)| (name, name, key_code)).into_iter().chain(OTHERS) {
        add(&key, code, key_code);
    }
    keys
});

impl Key {
    /// Finds a key by what it types, its name or its code.
    pub fn named(name: &str) -> Option<&'static Self> {
        KEYS.iter().find(|key| key.key == name || key.code == name)
    }

    /// The same physical key, with Shift held.
    pub fn shifted(&'static self) -> &'static Self {
        KEYS.iter().rfind(|key| key.code == self.code).unwrap_or(self)
    }
}

#[cfg(test)]
#[test]
fn every_printable_ascii_character_has_a_main_key() {
    for typed in ' '..='~' {
        assert!(Key::named(&typed.to_string()).is_some_and(|key| !key.code.starts_with("Numpad")), "{typed}");
    }
    let plus = Key::named("Equal").unwrap().shifted();
    assert_eq!((plus.key.as_str(), plus.key_code), ("+", 187));
    assert_eq!(Key::named("F12").unwrap().key_code, 123);
}
