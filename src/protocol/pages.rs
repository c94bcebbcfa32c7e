//! A live page, as a front end sees and touches it.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::domain::{PageId, Secret, Step};

/// An element: the numbers of the iframes that lead to it, and then its own. It holds until its document goes.
pub type ElementPath = Vec<u64>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PageView {
    /// Changes when anything here does.
    pub digest: String,
    pub url: String,
    pub title: String,
    pub items: Vec<Item>,
    /// The viewport's width and height.
    pub size: [f64; 2],
    /// A JPEG, in base64.
    pub picture: Option<String>,
    pub tabs: usize,
    pub dialog: Option<PageDialog>,
    /// While it is being recorded.
    pub steps: Option<Vec<Step>>,
    pub takes_input: bool,
    /// Its window has been closed.
    pub closed: bool,
}

/// A run of text, or a control.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Item {
    pub spot: ElementPath,
    pub kind: ItemKind,
    pub text: String,
    pub value: String,
    pub options: Vec<String>,
    /// How many line breaks come before it: 0, 1 or 2.
    pub breaks: u8,
    pub heading: bool,
    pub struck: bool,
    pub takes_lines: bool,
    /// x, y, width and height in the viewport.
    pub bounds: [f64; 4],
    pub cell: Option<TableCell>,
}

/// The cell that an item is in. Columns are known by their edges, in pixels, which allows for cells that span several.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableCell {
    pub table: u64,
    pub row: u64,
    pub left: i32,
    pub right: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemKind {
    #[default]
    Text,
    Image,
    Link,
    Button,
    Field,
    Password,
    Choice,
    Checked,
    Unchecked,
    Frame,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageDialog {
    pub message: String,
    pub takes_text: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PageInput {
    Go(Url),
    /// By this many entries of the history; 0 reloads.
    Travel(i8),
    Click(ElementPath),
    ClickAt([f64; 2]),
    /// Into each field in turn.
    Type(Vec<(ElementPath, Secret)>),
    Choose {
        spot: ElementPath,
        option: usize,
    },
    Press(String),
    Scroll(f64),
    /// None dismisses it.
    AnswerDialog(Option<String>),
    CloseTab,
}

/// How a request refers to a live page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FromPage {
    pub page: PageId,
    pub part: PagePart,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PagePart {
    AsItStands,
    Picked(Pick),
    Recording,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pick {
    pub spot: ElementPath,
    /// The list that it is in, and not it alone.
    pub as_list: bool,
}
