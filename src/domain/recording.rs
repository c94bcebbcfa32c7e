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

impl Step {
    pub fn in_words(&self) -> String {
        let element = self.element.clone().unwrap_or_default();
        let name =
            [&element.name, &element.text, &element.label, &element.tag].into_iter().find(|words| !words.is_empty());
        let it = format!("\"{}\"", shorten(name.map_or("", String::as_str), 40));
        let action = match &self.recorded_action {
            RecordedAction::Go(url) => t!("step-go", url),
            RecordedAction::Click => t!("step-click", it),
            RecordedAction::DoubleClick => t!("step-double-click", it),
            RecordedAction::Fill(text) => t!("step-type", text = shorten(text, 40), it),
            RecordedAction::Password => t!("step-type-secret-in", it),
            RecordedAction::Code => t!("step-ask-for-code", it),
            RecordedAction::Press(key) => t!("step-press", key),
            RecordedAction::Check(true) => t!("step-check", it),
            RecordedAction::Check(false) => t!("step-uncheck", it),
            RecordedAction::Choose(options) => t!("step-choose", option = options.join(", "), it),
            RecordedAction::Scroll(pixels) => t!("step-scroll-px", pixels),
            RecordedAction::Read => t!("step-read", it),
            RecordedAction::ReadList => t!("step-read-list", it),
        };
        let effects = [
            self.accepts.is_some().then(|| t!("step-accept-dialog")),
            self.downloads.then(|| t!("step-download")),
            self.opens.is_some().then(|| t!("step-in-new-tab")),
        ];
        [action.as_str()].into_iter().chain(effects.into_iter().flatten()).collect::<Vec<_>>().join(t!("text-comma"))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::language::Language::English.scope(|| self.in_words()))
    }
}
