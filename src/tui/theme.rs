//! Styles by role. No state is shown by colour alone.

use ratatui::style::{Modifier, Style};
use serde::{Deserialize, Deserializer, de::Error};

use crate::domain::RunStatus;

#[derive(Clone, Copy, Deserialize)]
pub struct Theme {
    #[serde(deserialize_with = "style")]
    pub accent: Style,
    #[serde(deserialize_with = "style")]
    pub muted: Style,
    #[serde(deserialize_with = "style")]
    pub heading: Style,
    #[serde(deserialize_with = "style")]
    pub selected: Style,
    #[serde(deserialize_with = "style")]
    pub good: Style,
    #[serde(deserialize_with = "style")]
    pub warning: Style,
    #[serde(deserialize_with = "style")]
    pub bad: Style,
}

fn style<'de, D: Deserializer<'de>>(words: D) -> Result<Style, D::Error> {
    String::deserialize(words)?.split_whitespace().try_fold(Style::new(), |style, word| {
        match Modifier::from_name(&word.to_uppercase()) {
            Some(modifier) => Ok(style.add_modifier(modifier)),
            None => word
                .parse()
                .map(|colour| style.fg(colour))
                .map_err(|_| D::Error::custom(format!("{word} is not a colour or a style"))),
        }
    })
}

impl Default for Theme {
    fn default() -> Self {
        toml_edit::de::from_str(include_str!("../../themes/terminal.toml")).expect("the bundled theme")
    }
}

impl Theme {
    pub fn status(&self, status: RunStatus) -> Style {
        match status {
            RunStatus::Ok => self.good,
            RunStatus::Queued | RunStatus::Running => self.accent,
            RunStatus::Cancelled | RunStatus::Interrupted => self.warning,
            _ => self.bad,
        }
    }
}
