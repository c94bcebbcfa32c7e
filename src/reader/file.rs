//! Reads an answer that is not a web page, by its content rather than its declared type.

use std::sync::LazyLock;

use jaq_all::{
    data::{self, Runner},
    fmts::{self, Format},
    jaq_core::unwrap_valr,
    load::FileReportsDisp,
};
use regex::bytes::Regex;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use xmloxide::{
    tree::NodeId,
    xpath::{self, XPathNode, XPathValue},
};

use super::{csv::Csv, items::feed, missing};
use crate::domain::{
    Fault, FaultKind,
    encoding::decode_from_site,
    text::{one_line, value_in_words},
};

static CHARSET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)(?:charset|^\s*<\?xml[^>]*encoding)\s*=\s*["']?([\w-]+)"#).expect("a fixed pattern")
});

pub enum File {
    Feed(String),
    Json(Value),
    Xml(Box<xmloxide::Document>),
    Csv(Csv),
    Pdf(String),
    Text(String),
    /// Its size and digest, in words.
    Other(String),
}

/// Whether a browser's view of an answer is what a reader should take. Feeds and JSON are often served as HTML.
pub fn is_page(content_type: &str, bytes: &[u8]) -> bool {
    let opening = String::from_utf8_lossy(&bytes[..bytes.len().min(2000)]);
    let opening = opening.trim_start_matches(['\u{feff}', ' ', '\n', '\r', '\t']);
    let is_json = opening.starts_with(['{', '['])
        && bytes.trim_ascii_end().last().is_some_and(|last| b"}]".contains(last))
        && opening.contains('"');
    (content_type.contains("html") || content_type.is_empty() && opening.to_lowercase().contains("<html"))
        && !is_json
        && !feed::is_feed(opening)
        && !opening.starts_with("%PDF")
}

/// From a Content-Type header or an XML declaration.
pub fn declared_charset(text: &[u8]) -> Option<&str> {
    str::from_utf8(CHARSET.captures(text)?.get(1)?.as_bytes()).ok()
}

pub fn charset_of<'a>(content_type: &'a str, bytes: &'a [u8]) -> Option<&'a str> {
    let declaration = bytes.starts_with(b"<?xml").then(|| &bytes[..bytes.len().min(100)]);
    declared_charset(content_type.as_bytes()).or_else(|| declared_charset(declaration?))
}

pub fn digest_in_words(size: u64, digest: &[u8]) -> String {
    format!("A file of {size} bytes, SHA-256 {}", hex::encode(digest))
}

impl File {
    pub fn parse(content_type: &str, name: &str, bytes: &[u8]) -> Result<Self, Fault> {
        let other = || Self::Other(digest_in_words(bytes.len() as u64, &Sha256::digest(bytes)));
        if bytes[..bytes.len().min(1024)].trim_ascii_start().starts_with(b"%PDF-") {
            let unreadable = |error| {
                FaultKind::Navigation
                    .because(format!("The PDF cannot be read: {error}. It may be damaged, or have a password."))
            };
            let text = pdf_extract::extract_text_from_mem(bytes).map_err(unreadable)?;
            // A scan has no text.
            return Ok(if text.trim().is_empty() { other() } else { Self::Pdf(text.trim().into()) });
        }
        let decoded = decode_from_site(bytes, charset_of(content_type, bytes));
        let text = decoded.text.trim_start();
        let is_binary = text.contains('\0')
            || text.chars().take(2000).filter(|c| c.is_control() && !c.is_whitespace() && *c != '\x1b').count() > 8;
        if feed::is_feed(text) {
            return Ok(Self::Feed(text.into()));
        } else if is_binary {
            return Ok(other());
        }
        if text.starts_with(['{', '[']) || content_type.contains("json") {
            match serde_json::from_str(text) {
                Ok(json) => return Ok(Self::Json(json)),
                Err(error) if error.is_eof() => {
                    return Err(FaultKind::Navigation.because("The JSON is cut off. Try again later."));
                }
                Err(_) => {}
            }
        }
        if (text.starts_with("<?xml") || content_type.contains("xml"))
            && let Ok(xml) = xmloxide::Document::parse_str(
                text.strip_prefix("<?xml").and_then(|rest| rest.split_once("?>")).map_or(text, |(_, body)| body),
            )
        {
            return Ok(Self::Xml(xml.into()));
        }
        let is_table = ["csv", "tab-separated"].iter().any(|kind| content_type.contains(kind))
            || [".csv", ".tsv"].iter().any(|ending| name.to_lowercase().ends_with(ending));
        Ok(if is_table { Self::Csv(Csv::parse(text)?) } else { Self::Text(decoded.text.into()) })
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Feed(_) => "a feed",
            Self::Json(_) => "JSON",
            Self::Xml(_) => "XML",
            Self::Csv(_) => "a CSV file",
            Self::Pdf(_) => "a PDF",
            Self::Text(_) => "a text file",
            Self::Other(_) => "a file that is compared by its digest",
        }
    }

    /// The same data as JSON, if it has a structure.
    pub fn to_json(&self) -> Option<Value> {
        match self {
            Self::Json(json) => Some(json.clone()),
            Self::Xml(xml) => Some(json_of_xml(xml, xml.root())),
            Self::Csv(csv) => Some(csv.records()),
            _ => None,
        }
    }

    /// The elements of an XML file that are named by the singular of a word, if there are any, as a list of records.
    pub fn elements_named(&self, plural: &str) -> Option<Value> {
        let Self::Xml(xml) = self else { return None };
        let named = |name: &str| {
            let has_name = |node: &NodeId| {
                xml.is_element(*node) && xml.node_name(*node).is_some_and(|own| own.eq_ignore_ascii_case(name))
            };
            xml.descendants(xml.root()).filter(has_name).map(|node| json_of_xml(xml, node)).collect::<Vec<_>>()
        };
        Some(named(plural.strip_suffix('s').unwrap_or(plural))).filter(|records| !records.is_empty()).map(Value::from)
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        match self {
            Self::Json(_) | Self::Xml(_) => json_lines(&self.to_json().unwrap_or_default(), "", &mut lines),
            Self::Csv(csv) => lines.extend(csv.lines()),
            Self::Feed(text) | Self::Pdf(text) | Self::Text(text) | Self::Other(text) => {
                lines.extend(text.split(['\n', '\r']).map(one_line).filter(|line| !line.is_empty()))
            }
        }
        lines
    }

    /// `selector` is `jq:FILTER` or `xpath=PATH`. One result is given as it is, and several as a list.
    pub fn select(&self, selector: &str) -> Result<Value, Fault> {
        let unfit = || {
            FaultKind::Script.because(format!("The address gives {}, where {selector:?} cannot be used. Select with jq:FILTER in JSON or CSV, and with xpath=PATH in XML.", self.kind()))
        };
        let mut results = match (selector.strip_prefix("jq:"), self) {
            (Some(filter), _) => run_jq(filter, &self.to_json().ok_or_else(unfit)?)?,
            (None, Self::Xml(xml)) => run_xpath(
                xml,
                selector.strip_prefix("xpath=").or(selector.starts_with('/').then_some(selector)).ok_or_else(unfit)?,
            )?,
            _ => return Err(unfit()),
        };
        match results.len() {
            0 | 1 => results
                .pop()
                .filter(|result| !result.is_null())
                .ok_or_else(|| missing(format!("{selector} finds nothing in the file."))),
            _ => Ok(results.into()),
        }
    }
}

/// Attributes and children become keys, and a repeated child becomes a list.
fn json_of_xml(xml: &xmloxide::Document, node: NodeId) -> Value {
    let mut fields: Map<String, Value> =
        xml.attributes(node).iter().map(|each| (each.name.clone(), each.value.as_str().into())).collect();
    let text = one_line(
        &xml.children(node)
            .filter(|child| !matches!(xml.node(*child).kind, xmloxide::tree::NodeKind::Comment { .. }))
            .filter_map(|child| xml.node_text(child))
            .collect::<String>(),
    );
    for child in xml.children(node).filter(|child| xml.is_element(*child)) {
        let (name, inner) = (xml.node_name(child).unwrap_or_default(), json_of_xml(xml, child));
        match fields.get_mut(name) {
            Some(Value::Array(list)) => list.push(inner),
            Some(first) => *first = vec![first.take(), inner].into(),
            None => _ = fields.insert(name.into(), inner),
        }
    }
    if fields.is_empty() {
        return text.into();
    }
    fields.extend((!text.is_empty()).then(|| ("text".into(), text.into())));
    fields.into()
}

/// A line for each value, led by its keys. A record in a list goes by its first name, so that order does not count.
pub fn json_lines(value: &Value, path: &str, lines: &mut Vec<String>) {
    let joined = |part: &str| if path.is_empty() { part.to_owned() } else { format!("{path} › {part}") };
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (key, inner) in fields {
                json_lines(inner, &joined(key), lines);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for item in items {
                let named = ["name", "title", "id", "key"]
                    .iter()
                    .find_map(|key| item.get(key).filter(|name| name.is_string() || name.is_number()));
                let first = || {
                    item.as_object()?
                        .iter()
                        .filter(|(_, name)| name.is_string())
                        .min_by_key(|(key, _)| *key)
                        .map(|(_, name)| name)
                };
                match named.or_else(first) {
                    Some(name) => {
                        json_lines(item, &joined(&crate::domain::text::shorten(&value_in_words(name), 60)), lines)
                    }
                    None if item.as_array().is_some_and(|row| row.iter().all(|cell| !cell.is_object())) => {
                        json_lines(&item.to_string().into(), path, lines)
                    }
                    None => json_lines(item, path, lines),
                }
            }
        }
        _ => {
            let text = value
                .as_f64()
                .filter(|_| value.is_f64())
                .map_or_else(|| value_in_words(value), |number| number.to_string());
            lines.push(one_line(&if path.is_empty() { text } else { format!("{path}: {text}") }));
        }
    }
}

pub fn run_jq(filter: &str, json: &Value) -> Result<Vec<Value>, Fault> {
    let filter = data::compile(filter).map_err(|reports| {
        let reports: String = reports.iter().map(|report| FileReportsDisp::new(report).to_string()).collect();
        FaultKind::Script.because(format!("The jq filter cannot be used. {reports}"))
    })?;
    let (text, mut results) = (json.to_string(), Vec::new());
    let input = fmts::read::read(Format::Json, text.as_bytes(), &text, false);
    let failed = |error: String| missing(format!("The jq filter failed: {error}."));
    data::run(&Runner::default(), &filter, Default::default(), (&Default::default(), input), failed, |result| {
        let result = unwrap_valr(result).map_err(|error| failed(error.to_string()))?;
        results.push(serde_json::from_str(&result.to_string()).map_err(|error| failed(error.to_string()))?);
        Ok(())
    })?;
    Ok(results)
}

fn run_xpath(xml: &xmloxide::Document, path: &str) -> Result<Vec<Value>, Fault> {
    let unusable = |error| FaultKind::Script.because(format!("The XPath cannot be used: {error}."));
    let text_of = |node| match node {
        XPathNode::Node(node) => xml.node_text(node).map_or_else(|| xml.text_content(node), str::to_owned),
        XPathNode::Attribute { owner, index } => {
            xml.attributes(owner).get(index as usize).map(|each| each.value.clone()).unwrap_or_default()
        }
    };
    Ok(match xpath::evaluate(xml, xml.root(), path).map_err(unusable)? {
        XPathValue::NodeSet(nodes) => nodes.into_iter().map(|node| one_line(&text_of(node)).into()).collect(),
        other => vec![other.to_xpath_string().into()],
    })
}
