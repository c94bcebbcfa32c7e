//! What a script's elements looked like on its last good run, so that they can be found again after a redesign.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// By the locator that found them.
pub type Landmarks = BTreeMap<String, Landmark>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Landmark {
    /// The first match.
    pub element: Fingerprint,
    pub count: usize,
    /// The script takes all the matches, however many.
    pub listed: bool,
    /// The texts of a list's first members.
    pub texts: Vec<String>,
    /// Values of the same kind that stood near it, and that it must not be mistaken for.
    pub rivals: Vec<Fingerprint>,
}

/// One element. What it lacks is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fingerprint {
    pub tag: String,
    pub id: String,
    pub name: String,
    pub class: String,
    pub href: String,
    pub alt: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub placeholder: String,
    pub text: String,
    pub neighbor_text: String,
    /// Its path from the root, and from the nearest element with an id.
    pub xpath: String,
    pub id_xpath: String,
    /// x, y, width and height on the page.
    #[serde(rename = "box")]
    pub bounds: Option<[f64; 4]>,
    pub role: String,
    pub accessible_name: String,
    /// Its test id or item property.
    pub mark: String,
    /// The few words that lead up to it, such as "Price:", or its column and row.
    pub label: String,
    /// The last heading before it.
    pub heading: String,
    /// The margin of the page that it is in, such as `nav` or `aside`.
    pub margin: String,
    pub font_size: f64,
    pub struck: bool,
    /// The script reads it, so its text is expected to change.
    pub read: bool,
}
