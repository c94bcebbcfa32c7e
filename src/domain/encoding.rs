//! Turns bytes into text. Nothing else in errand decides what a file's encoding is.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

pub struct Decoded<'a> {
    /// Without its byte order mark.
    pub text: Cow<'a, str>,
    pub encoding: &'static Encoding,
    is_malformed: bool,
}

/// A byte order mark decides the encoding. Without one it is UTF-8, or else Windows-1252, which keeps every byte.
pub fn decode(bytes: &[u8]) -> Decoded<'_> {
    let (text, encoding, is_malformed) = if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 }.decode(bytes);
    Decoded { text, encoding, is_malformed }
}

/// For a file from a site, as a browser does it: by its byte order mark, its declared charset, or else a guess.
pub fn decode_from_site<'a>(bytes: &'a [u8], charset: Option<&str>) -> Decoded<'a> {
    let declared = charset.and_then(|label| Encoding::for_label(label.as_bytes()));
    let encoding = declared.or_else(|| str::from_utf8(bytes).ok().map(|_| UTF_8)).unwrap_or_else(|| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        detector.guess(None, Utf8Detection::Allow)
    });
    let (text, encoding, is_malformed) = encoding.decode(bytes);
    Decoded { text, encoding, is_malformed }
}

impl Decoded<'_> {
    pub fn is_text(&self) -> bool {
        !self.is_malformed && !self.text.contains('\0')
    }

    pub fn is_unicode(&self) -> bool {
        self.is_text() && self.encoding != WINDOWS_1252
    }
}

/// For a file that errand interprets, such as a script or a CSV of inputs, where a wrong guess would go unnoticed.
/// All line ends become line feeds.
pub fn decode_unicode(bytes: &[u8]) -> Result<String, &'static str> {
    let decoded = decode(bytes);
    if !decoded.is_unicode() {
        return Err("it is not UTF-8 text, or UTF-16 with a byte order mark; save it as UTF-8");
    }
    Ok(decoded.text.replace("\r\n", "\n").replace('\r', "\n"))
}

#[cfg(test)]
#[test]
fn files_from_other_systems_read_like_clean_ones_or_are_refused() {
    let wide: Vec<u8> = "\u{feff}a\r\né".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [&wide[..], "\u{feff}a\r\né".as_bytes()] {
        assert_eq!(decode_unicode(bytes).unwrap(), "a\né");
    }
    assert_eq!(decode(b"caf\xe9").text, "café");
    for bytes in [b"caf\xe9", &wide[2..], &wide[..5]] {
        assert!(decode_unicode(bytes).is_err());
    }
}
