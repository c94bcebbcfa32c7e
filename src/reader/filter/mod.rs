//! Puts a page's markup, or a file, through a watch's filters.

mod markup;

use std::collections::HashSet;

use serde_json::Value;
use xmloxide::xpath::{self, XPathNode, XPathValue};

use super::{
    Completeness, Reading,
    file::{File, json_lines, run_jq},
    key_of, missing,
};
use crate::domain::{
    Fault, Filter, Pattern,
    text::{count, one_line},
};

pub enum Content {
    /// A page, or pieces of one.
    Html(Vec<String>),
    Xml(String),
    Json(Vec<Value>),
    Lines(Vec<String>),
}

impl Content {
    /// `text` is the file as it came.
    pub fn of_file(file: &File, text: String) -> Self {
        match file {
            File::Json(json) => Self::Json(vec![json.clone()]),
            File::Feed(_) if let Ok(json) = serde_json::from_str(&text) => Self::Json(vec![json]),
            File::Feed(_) | File::Xml(_) => Self::Xml(text),
            File::Csv(_) | File::Text(_) => Self::Lines(lines_in(&text)),
            File::Pdf(_) | File::Other(_) => Self::Lines(file.lines()),
        }
    }

    /// JSON is written with a key to a line, in the order of the keys.
    fn source(self) -> Vec<String> {
        let written = |mut value: Value| {
            value.sort_all_objects();
            lines_in(&value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned))
        };
        match self {
            Self::Html(pieces) => lines_in(&pieces.join("\n")),
            Self::Xml(text) => lines_in(&text),
            Self::Json(values) => values.into_iter().flat_map(written).collect(),
            Self::Lines(lines) => lines,
        }
    }

    fn text(self) -> Result<Vec<String>, Fault> {
        Ok(match self {
            Self::Html(pieces) => pieces.iter().flat_map(|piece| markup::lines(piece)).collect(),
            Self::Xml(text) => texts_at(&parse_xml(&text)?, "/*")?,
            other => other.source(),
        })
    }

    fn select(&self, selectors: &[&str]) -> Result<Self, Fault> {
        let (mut pieces, mut lines, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for selector in selectors {
            match (selector.strip_prefix("jq:"), self) {
                (Some(filter), Self::Json(inputs)) => {
                    for input in inputs {
                        values.extend(run_jq(filter, input)?);
                    }
                }
                (Some(filter), Self::Html(all)) => {
                    values.extend(first_answer(filter, markup::embedded_texts(&all.join("\n")))?)
                }
                (Some(filter), Self::Lines(all)) => values.extend(first_answer(filter, vec![all.join("\n")])?),
                (None, Self::Html(all) | Self::Lines(all)) => pieces.extend(markup::select(&all.join("\n"), selector)?),
                (None, Self::Xml(text)) => match selector.strip_prefix("xpath=") {
                    Some(path) => lines.extend(texts_at(&parse_xml(text)?, path)?),
                    None => pieces.extend(markup::select(&text.replace("<![CDATA[", "").replace("]]>", ""), selector)?),
                },
                _ => {
                    return Err(Fault::script(format!(
                        "{selector} cannot be used here. Select with jq:FILTER in JSON, and with xpath=PATH in XML."
                    )));
                }
            }
        }
        match (pieces.is_empty(), lines.is_empty(), values.is_empty()) {
            (true, true, true) => Err(missing(format!("The filter finds nothing at {}.", selectors.join(" or ")))),
            (false, true, true) => Ok(Self::Html(pieces)),
            (true, true, false) => Ok(Self::Json(values)),
            _ => Ok(Self::Lines([Self::Html(pieces).text()?, lines, Self::Json(values).source()].concat())),
        }
    }

    /// Only markup has elements.
    fn without(self, selectors: &[&str]) -> Result<Self, Fault> {
        Ok(match self {
            Self::Html(pieces) => {
                Self::Html(pieces.iter().map(|piece| markup::remove(piece, selectors)).collect::<Result<_, _>>()?)
            }
            Self::Xml(text) => {
                let mut xml = parse_xml(&text)?;
                let is_name = |selector: &str| selector.chars().all(char::is_alphanumeric);
                let paths = selectors.iter().filter_map(|selector| {
                    selector
                        .strip_prefix("xpath=")
                        .map(str::to_owned)
                        .or(is_name(selector).then(|| format!("//{selector}")))
                });
                for path in paths {
                    let XPathValue::NodeSet(nodes) = evaluate(&xml, &path)? else { continue };
                    for node in nodes {
                        if let XPathNode::Node(node) = node {
                            xml.detach(node);
                        }
                    }
                }
                Self::Xml(xmloxide::serial::serialize(&xml))
            }
            other => other,
        })
    }
}

pub fn read(filters: &[Filter], mut content: Content, reading: &mut Reading) -> Result<(), Fault> {
    let mut is_source = false;
    let is_one_step = |earlier: &Filter, later: &Filter| {
        use Filter::*;
        matches!((earlier, later), (Select(_) | Also(_), Also(_)) | (Remove(_), Remove(_)) | (Extract(_), Extract(_)))
    };
    for step in filters.chunk_by(is_one_step) {
        let selectors = step.iter().filter_map(|filter| match filter {
            Filter::Select(selector) | Filter::Also(selector) | Filter::Remove(selector) => Some(selector.as_str()),
            _ => None,
        });
        content = match step[0] {
            Filter::Select(_) | Filter::Also(_) => content.select(&selectors.collect::<Vec<_>>())?,
            Filter::Remove(_) => content.without(&selectors.collect::<Vec<_>>())?,
            Filter::Source => {
                is_source = true;
                content
            }
            Filter::Text => {
                is_source = false;
                Content::Lines(content.text()?)
            }
            _ if is_source && matches!(content, Content::Html(_) | Content::Xml(_)) => {
                Content::Html(vec![on_lines(step, content.source())?.join("\n")])
            }
            _ => Content::Lines(on_lines(step, content.text()?)?),
        };
    }
    let lines = match content {
        content if is_source => content.source(),
        Content::Json(values) => {
            let mut lines = Vec::new();
            for mut value in values {
                value.sort_all_objects();
                json_lines(&value, "", &mut lines);
            }
            lines
        }
        content => content.text()?,
    };
    let key = Some(key_of(&[&lines.join("\n")]));
    if std::mem::replace(&mut reading.memory.answer, key) != key {
        reading.completeness = Completeness::Unconfirmed;
    }
    reading.summary = format!("{} through {}", count(lines.len(), "line"), count(filters.len(), "filter"));
    (reading.is_absence, reading.value) = (lines.is_empty(), lines.into());
    Ok(())
}

fn on_lines(step: &[Filter], lines: Vec<String>) -> Result<Vec<String>, Fault> {
    let mut left = Vec::new();
    for filter in step {
        match filter {
            Filter::Keep(pattern) | Filter::Drop(pattern) => {
                for line in &lines {
                    left.extend((pattern.is_in(line)? == matches!(filter, Filter::Keep(_))).then(|| line.clone()));
                }
            }
            Filter::Extract(pattern) => left.extend(lines_in(&matches_of(pattern, &lines.join("\n"))?.join("\n"))),
            Filter::Replace(pattern, with) => {
                left = lines_in(&replaced(pattern, &lines.join("\n"), &with.replace(r"\n", "\n"))?);
            }
            _ => {
                let mut seen = HashSet::new();
                left.extend(lines.iter().filter(|line| seen.insert(*line)).cloned());
            }
        }
    }
    Ok(left)
}

/// The library's own method panics on a pattern that backtracks too long.
fn replaced(pattern: &Pattern, text: &str, with: &str) -> Result<String, Fault> {
    let (mut result, mut from) = (String::new(), 0);
    for found in pattern.expression.captures_iter(text) {
        let found = found.map_err(|error| pattern.failure(&error))?;
        let Some(whole) = found.get(0) else { continue };
        result.push_str(text.get(from..whole.start()).unwrap_or_default());
        found.expand(with, &mut result);
        from = whole.end();
    }
    Ok(result + &text[from..])
}

/// Of a pattern with groups, only what they hold.
fn matches_of(pattern: &Pattern, text: &str) -> Result<Vec<String>, Fault> {
    let whole = usize::from(pattern.expression.captures_len() > 1);
    let each = pattern.expression.captures_iter(text).map(|found| {
        let found = found.map_err(|error| pattern.failure(&error))?;
        Ok(found.iter().skip(whole).flatten().map(|group| group.as_str()).collect())
    });
    each.collect()
}

fn lines_in(text: &str) -> Vec<String> {
    text.lines().map(one_line).filter(|line| !line.is_empty()).collect()
}

/// From the first of the texts that is JSON in which the filter finds something.
fn first_answer(filter: &str, texts: Vec<String>) -> Result<Vec<Value>, Fault> {
    for json in texts.iter().filter_map(|text| serde_json::from_str(text).ok()) {
        match run_jq(filter, &json) {
            Ok(values) if values.iter().any(|value| !value.is_null()) => return Ok(values),
            Err(fault) if fault.kind == crate::domain::FaultKind::Script => return Err(fault),
            _ => {}
        }
    }
    Ok(Vec::new())
}

/// The text is decoded already, whatever its declaration says. A default namespace would hide every name from XPath.
fn parse_xml(text: &str) -> Result<xmloxide::Document, Fault> {
    let text = text.trim_start();
    let body = text.strip_prefix("<?xml").and_then(|rest| rest.split_once("?>")).map_or(text, |(_, body)| body);
    let options = xmloxide::parser::ParseOptions::default().recover(true);
    xmloxide::parser::parse_str_with_options(&body.replace(" xmlns=", " default-namespace="), &options)
        .map_err(|error| missing(format!("The XML cannot be read: {error}.")))
}

fn evaluate(xml: &xmloxide::Document, path: &str) -> Result<XPathValue, Fault> {
    xpath::evaluate(xml, xml.root(), path)
        .map_err(|error| Fault::script(format!("The XPath {path:?} cannot be used: {error}.")))
}

/// A line for each text within the matches. A feed's texts may be HTML, and its links attributes.
fn texts_at(xml: &xmloxide::Document, path: &str) -> Result<Vec<String>, Fault> {
    let nodes = match evaluate(xml, path)? {
        XPathValue::NodeSet(nodes) => nodes,
        other => return Ok(lines_in(&other.to_xpath_string())),
    };
    let own_text = |node| match &xml.node(node).kind {
        xmloxide::tree::NodeKind::Comment { .. } => None,
        _ if xml.is_element(node) && xml.first_child(node).is_none() => {
            Some(xml.attributes(node).iter().map(|each| each.value.as_str()).collect::<Vec<_>>().join(" "))
        }
        _ => xml.node_text(node).map(str::to_owned),
    };
    let texts = nodes.into_iter().flat_map(|node| match node {
        XPathNode::Node(node) => std::iter::once(node).chain(xml.descendants(node)).filter_map(own_text).collect(),
        XPathNode::Attribute { owner, index } => {
            Vec::from_iter(xml.attributes(owner).get(index as usize).map(|each| each.value.clone()))
        }
    });
    Ok(texts.flat_map(|text| if text.contains("</") { markup::lines(&text) } else { lines_in(&text) }).collect())
}
