//! Styles by role. No state is shown by colour alone.

use std::{collections::BTreeMap, path::Path};

use ratatui::style::{Modifier, Style};
use serde::{Deserialize, Deserializer, de::Error};

use crate::{
    domain::{Fault, FaultKind, Name, RunStatus, text},
    files,
};

/// Dark or light, by the terminal's background.
pub const AUTO: &str = "auto";
const BUNDLED: [(&str, &str); 4] = [
    ("terminal", include_str!("../../themes/terminal.toml")),
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("high-contrast", include_str!("../../themes/high-contrast.toml")),
];

macro_rules! roles {
    ($($role:ident),*) => {
        #[derive(Clone, Copy, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct Theme {
            $(#[serde(deserialize_with = "style")] pub $role: Style,)*
        }
    };
}

roles!(
    base, accent, muted, border, heading, selected, good, warning, bad, link, hint, keyword, string, number, comment
);

fn style<'de, D: Deserializer<'de>>(words: D) -> Result<Style, D::Error> {
    let (text, mut style) = (String::deserialize(words)?, Style::new());
    let colour =
        |word: &str| word.parse().map_err(|_| D::Error::custom(format!("{word:?} is not a colour or a style")));
    let mut words = text.split_whitespace();
    while let Some(word) = words.next() {
        style = match Modifier::from_name(&word.to_uppercase()) {
            Some(modifier) => style.add_modifier(modifier),
            None if word == "on" => style.bg(colour(words.next().unwrap_or_default())?),
            None => style.fg(colour(word)?),
        };
    }
    Ok(style)
}

impl Default for Theme {
    fn default() -> Self {
        Self::parse("").expect("the bundled theme")
    }
}

impl Theme {
    fn parse(text: &str) -> Result<Self, String> {
        let roles = |text| {
            toml_edit::de::from_str::<BTreeMap<String, String>>(text).map_err(|error| error.message().to_owned())
        };
        let all = roles(BUNDLED[0].1)?.into_iter().chain(roles(text)?).map(|(role, style)| (role, style.into()));
        Self::deserialize(serde_json::Value::Object(all.collect())).map_err(|error| error.to_string())
    }

    /// The bundled ones, and the user's in `folder`.
    pub fn names(folder: &Path) -> Vec<String> {
        let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
        let own = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".toml")?.to_owned()));
        let mut names: Vec<String> =
            [AUTO].into_iter().chain(BUNDLED.map(|(name, _)| name)).map(str::to_owned).collect();
        names.extend(own.filter(|name| !names.contains(name)).collect::<Vec<_>>());
        names
    }

    /// A file of the user's goes before a bundled theme of its name.
    pub fn load(name: &str, folder: &Path) -> Result<Self, Fault> {
        let file = folder.join(format!("{}.toml", name.parse::<Name>()?));
        let text = match BUNDLED.iter().find(|(bundled, _)| *bundled == name) {
            _ if file.exists() => files::read_text(&file)?,
            Some((_, text)) => (*text).into(),
            None => {
                return Err(FaultKind::Config
                    .because(format!("There is no theme {name}. There are {}.", text::list(Self::names(folder)))));
            }
        };
        Self::parse(&text).map_err(|why| {
            FaultKind::Config.because(format!("Cannot use {}: {why}. Correct the file.", file.display()))
        })
    }

    pub fn status(&self, status: RunStatus) -> Style {
        match status {
            RunStatus::Ok => self.good,
            RunStatus::Queued | RunStatus::Running => self.accent,
            RunStatus::Cancelled | RunStatus::Interrupted => self.warning,
            _ => self.bad,
        }
    }
}

pub fn check_theme(name: &str, folder: &Path) -> Result<(), Fault> {
    if name == AUTO { Ok(()) } else { Theme::load(name, folder).map(drop) }
}

#[cfg(test)]
mod tests {
    use ratatui::style::Color;

    use super::*;

    #[test]
    fn a_theme_of_the_users_fills_its_gaps_and_a_bad_one_says_why() {
        assert!(BUNDLED.iter().all(|(_, text)| Theme::parse(text).is_ok()));
        let own = Theme::parse("good = '#010203 on 17 bold'").unwrap();
        assert_eq!(
            (own.good, own.bad),
            (Style::new().fg(Color::Rgb(1, 2, 3)).bg(Color::Indexed(17)).bold(), Theme::default().bad)
        );
        for (text, cause) in
            [("god = 'red'", "god"), ("good = 'redd'", "redd"), ("good = 'on'", "colour"), ("good = 1", "string")]
        {
            assert!(Theme::parse(text).err().unwrap().contains(cause), "{text}");
        }
    }
}
