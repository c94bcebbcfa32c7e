//! Keys: their names, and what the user has bound them to.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::{
    app::Pane,
    commands::{COMMANDS, Entry},
};
use crate::{
    config::Keys,
    domain::{Fault, FaultKind},
};

#[rustfmt::skip]
const NAMED: [&str; 16] = [
    "Enter", "Esc", "Tab", "Shift+Tab", "Space", "Backspace", "Delete", "Insert", "Up", "Down", "Left", "Right", "Home", "End", "PgUp", "PgDn",
];

/// The keys of each of [`COMMANDS`].
pub struct Keymap(Vec<Vec<String>>);

impl Default for Keymap {
    fn default() -> Self {
        Self(COMMANDS.iter().map(|entry| entry.keys.split_whitespace().map(str::to_owned).collect()).collect())
    }
}

impl Keymap {
    /// A key that the user gives to a command is taken from those that had it in the same panes.
    pub fn new(bindings: &Keys) -> Result<Self, Fault> {
        let mut map = Self::default();
        for (name, keys) in bindings {
            let bad = |why: String| FaultKind::Config.because(format!("keys.{name}: {why}."));
            let at = COMMANDS.iter().position(|entry| entry.name == name);
            let at = at.ok_or_else(|| bad("there is no such command; the palette (:) names them".into()))?;
            let spell = |key| {
                spelled(key).ok_or_else(|| bad(format!("{key:?} is not a key such as x, Ctrl+X, Alt+x, F5 or Enter")))
            };
            let keys: Vec<String> = keys.split_whitespace().map(spell).collect::<Result<_, _>>()?;
            for (other, others_keys) in
                COMMANDS.iter().zip(&mut map.0).filter(|(other, _)| !bindings.contains_key(other.name))
            {
                let meets = Pane::ALL.iter().any(|pane| other.is_in(*pane) && COMMANDS[at].is_in(*pane));
                others_keys.retain(|key| !meets || !keys.contains(key));
            }
            map.0[at] = keys;
        }
        Ok(map)
    }

    /// The commands of a pane, each with its keys that work there. In the chat, the editor has those that write.
    pub fn of(&self, pane: Pane) -> impl Iterator<Item = (&'static Entry, Vec<&str>)> {
        let works = move |key: &&str| pane != Pane::Chat || key.chars().count() > 1 && *key != "Space";
        let entries = COMMANDS.iter().zip(&self.0).filter(move |(entry, _)| entry.is_in(pane));
        entries.map(move |(entry, keys)| (entry, keys.iter().map(String::as_str).filter(works).collect()))
    }

    /// The key to name in a message about a command, or else the way to it through the palette.
    pub fn key(&self, pane: Pane, name: &str) -> String {
        let key =
            self.of(pane).find(|(entry, _)| entry.name == name).and_then(|(_, keys)| Some((*keys.first()?).to_owned()));
        key.map_or_else(|| format!(":{name}"), |key| if key.len() > 1 { key.replace('^', "Ctrl+") } else { key })
    }
}

pub fn check_binding(command: &str, keys: &str) -> Result<(), Fault> {
    Keymap::new(&[(command.into(), keys.into())].into()).map(drop)
}

/// A key as the user writes it, as [`name`] spells it.
fn spelled(key: &str) -> Option<String> {
    let is_one = |rest: &&str| rest.chars().count() == 1;
    let with_ctrl = ["^", "Ctrl+", "ctrl+"].iter().find_map(|lead| key.strip_prefix(lead)).filter(is_one);
    let with_alt = ["Alt+", "alt+"].iter().find_map(|lead| key.strip_prefix(lead)).filter(is_one);
    let is_function = key
        .strip_prefix('F')
        .and_then(|number| number.parse::<u8>().ok())
        .is_some_and(|number| (1..=24).contains(&number));
    match (with_ctrl, with_alt) {
        (Some(letter), _) => Some(format!("^{}", letter.to_uppercase())),
        (_, Some(letter)) => Some(format!("Alt+{letter}")),
        _ if is_one(&key) || is_function => Some(key.into()),
        _ => NAMED.iter().find(|name| name.eq_ignore_ascii_case(key)).map(|name| (*name).into()),
    }
}

pub fn name(key: KeyEvent) -> String {
    match key.code {
        KeyCode::Char(c) if key.modifiers.contains(KeyModifiers::CONTROL) => format!("^{}", c.to_ascii_uppercase()),
        KeyCode::Char(c) if key.modifiers.contains(KeyModifiers::ALT) => format!("Alt+{c}"),
        KeyCode::Enter if !key.modifiers.is_empty() => "^J".into(),
        KeyCode::Char(' ') => "Space".into(),
        KeyCode::Char(c) => c.into(),
        KeyCode::F(number) => format!("F{number}"),
        KeyCode::BackTab => "Shift+Tab".into(),
        KeyCode::PageUp => "PgUp".into(),
        KeyCode::PageDown => "PgDn".into(),
        // Not its `Display`, which differs from one system to the next.
        other => format!("{other:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_a_name_of_its_own_and_keys_that_exist() {
        for (at, entry) in COMMANDS.iter().enumerate() {
            assert!(COMMANDS[..at].iter().all(|other| other.name != entry.name), "{}", entry.name);
            assert!(entry.keys.split_whitespace().all(|key| spelled(key).as_deref() == Some(key)), "{}", entry.keys);
        }
    }

    #[test]
    fn a_key_that_is_rebound_leaves_its_old_command() {
        let map = |name: &str, keys: &str| Keymap::new(&[(name.into(), keys.into())].into());
        let rebound = map("run", "ctrl+e d").unwrap();
        let keys = [(Pane::Tasks, "run"), (Pane::Tasks, "delete"), (Pane::Settings, "unset")]
            .map(|(pane, name)| rebound.key(pane, name));
        assert_eq!(keys, ["Ctrl+E", ":delete", "d"]);
        assert!(map("rnu", "r").is_err() && map("run", "Hyper+r").is_err());
    }
}
