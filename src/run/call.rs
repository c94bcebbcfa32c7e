//! The calls that a script can make. The worker is not trusted: what is not listed here cannot be asked for.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::{
    domain::{Action, Fault, Name},
    page::{Destination, LoadState, MouseStep, Paper, PointerOptions, Subscription, TabId, Target},
    reader::{ReadOptions, Reader},
};

const READER_TIME: Duration = Duration::from_secs(240);

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Call {
    Element { tab: TabId, target: Box<Target>, timeout: u64, patience: Option<u64>, operation: OnElement },
    Tab { tab: TabId, timeout: u64, operation: OnTab },
    Download { id: String, want: OfDownload },
    File { path: String, operation: OnFile },
    Sleep { ms: u64 },
    Format { args: Vec<Value> },
    Notify { text: String },
    Ask { text: String },
    HandOver { text: String },
    Pause { text: String },
    NewTab,
    ClearSiteData { tab: TabId },
    Subscribe { to: Subscription },
    ResponseBody { id: String, is_json: bool },
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "camelCase")]
pub enum OnElement {
    Read {
        what: String,
        args: Value,
        /// The fields of an `extract`, as locators.
        #[serde(default)]
        parts: Vec<Target>,
    },
    Reader {
        reader: Reader,
        options: ReadOptions,
    },
    BoundingBox,
    Screenshot {
        file: Option<NewFile>,
        jpeg: bool,
    },
    Hover {
        options: PointerOptions,
    },
    Click {
        options: PointerOptions,
    },
    Check {
        checked: bool,
        options: PointerOptions,
    },
    Drag {
        onto: Box<Target>,
        from: Box<PointerOptions>,
        to: Box<PointerOptions>,
    },
    Fill {
        text: Typed,
        force: bool,
    },
    Type {
        text: Typed,
        delay: u32,
    },
    Press {
        key: String,
        delay: u32,
    },
    Select {
        wanted: Value,
        force: bool,
    },
    Upload {
        paths: Vec<String>,
    },
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum OnTab {
    Navigate { to: Destination, until: LoadState },
    Load { until: LoadState },
    Read { what: String },
    Reader { reader: Reader, options: ReadOptions },
    IsUp { url: String },
    Scroll { pixels: f64 },
    Wheel { x: f64, y: f64 },
    Mouse { step: MouseStep },
    Viewport { width: u16, height: u16 },
    Screenshot { file: Option<NewFile>, full_page: bool, jpeg: bool },
    Pdf { file: Option<NewFile>, paper: Paper },
    Close,
    Dialog { accept: bool, text: Option<String> },
    Press { key: String, delay: u32 },
    Type { text: String, delay: u32 },
    InsertText { text: String },
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Typed {
    Plain(String),
    Secret { secret: Name, totp: bool },
}

impl Typed {
    /// At most how many keys it takes.
    fn keys(&self) -> usize {
        match self {
            Self::Plain(text) => text.len(),
            Self::Secret { .. } => 128,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum OfDownload {
    Path,
    Text,
    Copy(NewFile),
}

#[derive(Deserialize)]
pub struct NewFile {
    pub path: String,
    pub overwrite: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum OnFile {
    Read,
    Write { content: String, overwrite: bool },
    AppendCsv(Vec<Value>),
}

/// The operations of `assets/page` that a script may name. None of them acts.
#[rustfmt::skip]
pub const READS: &[&str] = &[
    "count", "allTextContents", "allInnerTexts", "extract", "table", "price", "textContent", "innerText", "innerHTML",
    "getAttribute", "inputValue", "isVisible", "isHidden", "isChecked", "isEnabled", "isDisabled", "isEditable",
    "waitFor", "focus", "blur", "scrollIntoViewIfNeeded", "title", "structuredData", "readable", "json", "product",
    "property", "allTexts",
];

impl Call {
    pub fn parse(call: Value) -> Result<Self, Fault> {
        serde_json::from_value(call).map_err(|error| Fault::script(format!("A wrong argument: {error}.")))
    }

    /// The pauses that a step makes on purpose, which do not count as the page hanging.
    pub fn pauses(&self, paced: bool) -> Duration {
        // A reader waits, and opens further pages, under limits of its own.
        if let Self::Element { operation: OnElement::Reader { .. }, .. }
        | Self::Tab { operation: OnTab::Reader { .. } | OnTab::IsUp { .. }, .. } = self
        {
            return READER_TIME;
        }
        let (keys, delay) = match self {
            Self::Element { operation: OnElement::Fill { text, .. }, .. } => (text.keys(), 0),
            Self::Element { operation: OnElement::Type { text, delay }, .. } => (text.keys(), *delay),
            Self::Tab { operation: OnTab::Type { text, delay }, .. } => (text.len(), *delay),
            Self::Element { operation: OnElement::Press { delay, .. }, .. }
            | Self::Tab { operation: OnTab::Press { delay, .. }, .. } => (1, *delay),
            _ => (0, 0),
        };
        let (each, travel) = if paced { (600, 5000) } else { (0, 0) };
        Duration::from_millis(keys as u64 * u64::from(delay.max(each)) + travel)
    }

    pub fn action(&self) -> Option<Action> {
        match self {
            Self::Element { operation, .. } => match operation {
                OnElement::Read { .. }
                | OnElement::Reader { .. }
                | OnElement::BoundingBox
                | OnElement::Screenshot { .. }
                | OnElement::Hover { .. } => None,
                OnElement::Click { .. } | OnElement::Check { .. } => Some(Action::Click),
                OnElement::Drag { .. } => Some(Action::Drag),
                OnElement::Fill { .. } | OnElement::Type { .. } | OnElement::Press { .. } => Some(Action::Type),
                OnElement::Select { .. } => Some(Action::Select),
                OnElement::Upload { .. } => Some(Action::Upload),
            },
            Self::Tab { operation: OnTab::Press { .. } | OnTab::Type { .. } | OnTab::InsertText { .. }, .. } => {
                Some(Action::Type)
            }
            Self::Tab { operation: OnTab::Mouse { step }, .. } => step.action(),
            Self::Tab { operation: OnTab::Dialog { accept: true, .. }, .. } => Some(Action::AcceptDialog),
            _ => None,
        }
    }
}
