//! The agent's tools for its page, as the model is told of them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    domain::{StepCall, Tool, ToolCall},
    tools::described,
};

pub const PREFIX: &str = "page_";
pub const CLICK_AT: &str = "page_click_at";
pub const UPLOAD: &str = "page_upload";
/// An argument of every page tool. Some models hide the text between their calls, so that cannot be their memory.
const NOTE: &str = "note";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoArguments {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Go {
    pub url: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Click {
    pub r#ref: String,
    /// Say yes to a dialog that it raises.
    #[serde(default)]
    pub accept_dialog: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClickAt {
    /// In the screenshot's pixels.
    pub x: f64,
    pub y: f64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fill {
    pub r#ref: String,
    /// It replaces what the field holds.
    pub text: Option<String>,
    /// In place of text: the name of a granted secret.
    pub secret: Option<String>,
    /// Type that secret's one-time code.
    #[serde(default)]
    pub totp: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Select {
    pub r#ref: String,
    /// Its label.
    pub option: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Press {
    /// Such as Enter or Escape.
    pub key: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scroll {
    /// Down; up if negative.
    pub pixels: i32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    pub r#ref: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    pub r#ref: String,
    pub path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pause {
    #[schemars(range(min = 1, max = 30))]
    pub seconds: u64,
}

pub fn tools() -> Vec<Tool> {
    let mut tools = vec![
        described::<Go>("page_goto", "Open an address"),
        described::<NoArguments>("page_back", "Go back, or close the tab that a click opened"),
        described::<Click>("page_click", "Click an element"),
        described::<ClickAt>(CLICK_AT, "Click a position of the screenshot"),
        described::<Reference>("page_hover", "Move the pointer over an element"),
        described::<Fill>("page_type", "Fill a field"),
        described::<Select>("page_select", "Choose from a <select>"),
        described::<Press>("page_press", "Press a key where the focus is"),
        described::<Scroll>("page_scroll", "Scroll"),
        described::<Upload>(UPLOAD, "Put a workspace file in a file field"),
        described::<Pause>("page_wait", "Wait for the page"),
        described::<Reference>("page_expand", "Give the part of the outline that is folded at a reference"),
        described::<NoArguments>("page_read", "Give the page's main text, as Markdown"),
        described::<NoArguments>("page_screenshot", "Be shown a screenshot with your next step"),
    ];
    for tool in &mut tools {
        tool.schema["properties"][NOTE] = json!({"type": "string"});
    }
    tools
}

/// Separates the note, so that two calls that do the same thing compare equal.
pub fn queue(id: String, mut call: ToolCall) -> StepCall {
    let is_on_page = is_on_page(&call) && Tool::is_the_agents(&call.tool);
    let note = call.args.as_object_mut().filter(|_| is_on_page).and_then(|args| args.shift_remove(NOTE));
    let note = note.as_ref().and_then(Value::as_str).unwrap_or_default().into();
    StepCall { note, ..StepCall::queued(id, call) }
}

/// The call with its note, for the model's history.
pub fn as_written(StepCall { call, note, .. }: &StepCall) -> ToolCall {
    let mut call = call.clone();
    if !note.is_empty() {
        call.args[NOTE] = note.as_str().into();
    }
    call
}

pub fn is_on_page(call: &ToolCall) -> bool {
    call.tool.starts_with(PREFIX)
}
