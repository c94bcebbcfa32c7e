//! Removes secrets that a page echoes. Best effort: a page can encode them in other ways.

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::domain::Secret;

pub const MASK: &str = "[secret]";
const URI_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

#[derive(Clone, Default)]
pub struct Scrubber {
    /// Longest first, so that a secret that contains another goes whole.
    spellings: Vec<String>,
}

impl Scrubber {
    pub fn add(&mut self, secret: &Secret) {
        let text = secret.expose();
        let quoted = Value::from(text).to_string();
        self.spellings.extend([
            text.to_owned(),
            text.to_uppercase(),
            text.to_lowercase(),
            text.split_whitespace().collect::<Vec<_>>().join(" "),
            quoted[1..quoted.len() - 1].to_owned(),
            text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
            url::form_urlencoded::byte_serialize(text.as_bytes()).collect(),
            utf8_percent_encode(text, URI_COMPONENT).to_string(),
            BASE64_STANDARD_NO_PAD.encode(text),
        ]);
        self.spellings.retain(|spelling| !spelling.is_empty());
        self.spellings.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        self.spellings.dedup();
    }

    pub fn finds(&self, text: &str) -> bool {
        self.spellings.iter().any(|spelling| text.contains(spelling))
    }

    pub fn spellings(&self) -> &[String] {
        &self.spellings
    }

    pub fn text(&self, text: &mut String) {
        for spelling in &self.spellings {
            if text.contains(spelling) {
                *text = text.replace(spelling, MASK);
            }
        }
    }

    pub fn value(&self, value: &mut Value) {
        match value {
            _ if self.spellings.is_empty() => {}
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => {
                for (mut key, mut field) in std::mem::take(fields) {
                    self.text(&mut key);
                    self.value(&mut field);
                    fields.insert(key, field);
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_usual_echoes_are_removed() {
        let mut scrubber = Scrubber::default();
        scrubber.add(&"Tea & c@ke".to_owned().into());
        let mut value =
            json!({"Tea & c@ke": ["?p=Tea+%26+c%40ke", "Tea%20%26%20c%40ke", "TEA & C@KE!", "VGVhICYgY0BrZQ=="]});
        scrubber.value(&mut value);
        assert_eq!(value, json!({"[secret]": ["?p=[secret]", "[secret]", "[secret]!", "[secret]=="]}));
    }
}
