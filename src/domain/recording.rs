//! What a person does on a page, step by step.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::text::shorten;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub id: u32,
    /// 0 is the first; those that open from it count up.
    pub tab: usize,
    #[serde(rename = "deed")]
    pub recorded_action: RecordedAction,
    pub element: Option<Element>,
    pub note: String,
    /// The tab that it opened.
    pub opens: Option<usize>,
    /// It raised a dialog, which was accepted with this text.
    pub accepts: Option<String>,
    #[serde(default)]
    pub downloads: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordedAction {
    Go(String),
    Click,
    DoubleClick,
    Fill(String),
    /// Its text is kept apart, for the vault.
    Password,
    /// A code that works once, so the script has to ask for it.
    Code,
    Press(String),
    Check(bool),
    Choose(Vec<String>),
    Scroll(i32),
    Read,
    ReadList,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Element {
    pub locator: String,
    /// A locator that does not depend on its text, for when that is what is read.
    pub reading: String,
    pub tag: String,
    pub role: String,
    pub name: String,
    pub label: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepEdit {
    Delete,
    /// Adds to its note. No text clears that.
    Note(String),
    /// Turns a click into a read, or back.
    ToggleRead,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = self.element.clone().unwrap_or_default();
        let name =
            [&element.name, &element.text, &element.label, &element.tag].into_iter().find(|words| !words.is_empty());
        let it = format!("\"{}\"", shorten(name.map_or("", String::as_str), 40));
        match &self.recorded_action {
            RecordedAction::Go(url) => write!(f, "go to {url}"),
            RecordedAction::Click => write!(f, "click {it}"),
            RecordedAction::DoubleClick => write!(f, "double-click {it}"),
            RecordedAction::Fill(text) => write!(f, "type \"{}\" in {it}", shorten(text, 40)),
            RecordedAction::Password => write!(f, "type a secret in {it}"),
            RecordedAction::Code => write!(f, "ask for the code for {it}"),
            RecordedAction::Press(key) => write!(f, "press {key}"),
            RecordedAction::Check(checked) => write!(f, "{} {it}", if *checked { "check" } else { "uncheck" }),
            RecordedAction::Choose(options) => write!(f, "choose \"{}\" in {it}", options.join(", ")),
            RecordedAction::Scroll(pixels) => write!(f, "scroll {pixels} px"),
            RecordedAction::Read => write!(f, "read {it}"),
            RecordedAction::ReadList => write!(f, "read the list of {it}"),
        }?;
        f.write_str(if self.accepts.is_some() { ", accept its dialog" } else { "" })?;
        f.write_str(if self.downloads { ", download" } else { "" })?;
        f.write_str(if self.opens.is_some() { ", in a new tab" } else { "" })
    }
}
