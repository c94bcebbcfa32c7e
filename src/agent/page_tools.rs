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
pub const EXTRACT: &str = "page_extract";
pub const MOST_TIMES: u8 = 100;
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
    /// Say yes to its dialog.
    #[serde(default)]
    pub accept_dialog: bool,
    #[expect(dead_code, reason = "it is read from the arguments, for clicks and keys alike")]
    times: Option<u8>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Drag {
    pub r#ref: String,
    /// A reference.
    pub to: Option<String>,
    #[serde(default)]
    pub dx: f64,
    #[serde(default)]
    pub dy: f64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Find {
    pub words: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Extract {
    /// For each column, its reference in one row, such as e12; or e12@href for an attribute.
    pub columns: std::collections::BTreeMap<String, String>,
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
    pub text: Option<String>,
    /// Type key by key, for a field that reacts to keys.
    #[serde(default)]
    pub keys: bool,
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
    /// Such as Enter or Control+A.
    pub key: String,
    #[expect(dead_code, reason = "as for a click")]
    times: Option<u8>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scroll {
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MousePath {
    /// Each is x and y in the window, as in a screenshot.
    pub points: Vec<Vec<f64>>,
    /// Hold the button from the first point to the last.
    #[serde(default)]
    pub press: bool,
}

pub fn tools(has_secrets: bool) -> Vec<Tool> {
    let mut tools = vec![
        described::<Go>("page_goto", "Open an address"),
        described::<NoArguments>("page_back", "Go back, or close the tab that a click opened"),
        described::<Click>("page_click", "Click an element"),
        described::<ClickAt>(CLICK_AT, "Click a position of the screenshot"),
        described::<Drag>("page_drag", "Drag an element's middle to another's, and/or by dx, dy pixels"),
        described::<Reference>("page_hover", "Move the pointer over an element"),
        described::<MousePath>(
            "page_mouse",
            "Move the pointer through points: to hover, click, draw or select by position",
        ),
        described::<Fill>("page_type", "Replace a field's text, or set a slider"),
        described::<Select>("page_select", "Choose from a <select>"),
        described::<Press>("page_press", "Press a key where the focus is"),
        described::<Scroll>("page_scroll", "Scroll down"),
        described::<Upload>(UPLOAD, "Put a workspace file in a file field"),
        described::<Pause>("page_wait", "Wait for the page"),
        described::<Reference>("page_expand", "Give the outline from a folded reference on"),
        described::<Find>("page_find", "Search the whole page"),
        described::<Extract>(EXTRACT, "Add every row of a list to the user's table, given the cells of one"),
        described::<NoArguments>("page_read", "Give the main text"),
        described::<NoArguments>("page_screenshot", "See the page with your next step"),
    ];
    if !has_secrets {
        for fields in tools.iter_mut().filter_map(|tool| tool.schema["properties"].as_object_mut()) {
            fields.retain(|name, _| name != "secret" && name != "totp");
        }
    }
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
