//! A text file's encoding and line ends, so that a change can be written the same way.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::domain::encoding::{self, Decoded};

#[derive(Clone, Copy)]
pub struct TextFormat {
    encoding: &'static Encoding,
    has_mark: bool,
    /// Every line ends in CRLF. A file with mixed ends is left as it is.
    is_crlf: bool,
}

impl Default for TextFormat {
    fn default() -> Self {
        Self { encoding: UTF_8, has_mark: false, is_crlf: false }
    }
}

impl TextFormat {
    /// The text as it stands, line ends too. None for what is not text.
    pub fn decode(bytes: &[u8]) -> Option<(String, Self)> {
        let decoded = Some(encoding::decode(bytes)).filter(Decoded::is_text)?;
        let (text, has_mark) = (decoded.text.into_owned(), Encoding::for_bom(bytes).is_some());
        let is_crlf = text.contains('\n') && text.matches("\r\n").count() == text.matches('\n').count();
        Some((text, Self { encoding: decoded.encoding, has_mark, is_crlf }))
    }

    pub fn with_its_line_ends(self, text: &str) -> String {
        if self.is_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.into() }
    }

    pub fn with_line_feeds(self, text: &str) -> String {
        if self.is_crlf { text.replace("\r\n", "\n") } else { text.into() }
    }

    /// Fails with the encoding's name if it lacks one of the characters.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, &'static str> {
        let text = format!("{}{}", if self.has_mark { "\u{feff}" } else { "" }, self.with_its_line_ends(text));
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
            let bytes_of = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(bytes_of).collect());
        }
        let (bytes, _, lacks_some) = self.encoding.encode(&text);
        if lacks_some { Err(self.encoding.name()) } else { Ok(bytes.into_owned()) }
    }
}

impl std::fmt::Display for TextFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mark = if self.has_mark { ", with a byte order mark" } else { "" };
        write!(f, "{}{mark}{}", self.encoding.name(), if self.is_crlf { ", with CRLF" } else { "" })
    }
}
