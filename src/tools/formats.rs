//! The tools that read a format, and query, convert or minify it.

use std::{io, path::Path};

use jaq_all::{
    data::{self, Runner},
    fmts::{self, Format, write::Writer},
    jaq_core::unwrap_valr,
    json::write::Pp,
    load::FileReportsDisp,
};
use jsonwebtoken::{DecodingKey, EncodingKey, Header, Validation, dangerous::insecure_decode};
use lightningcss::stylesheet::{PrinterOptions, StyleSheet};
use pulldown_cmark::{Event, Options, Parser};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use xmloxide::{
    Document,
    serial::{SerializeOptions, serialize_with_options},
    xpath::{self, XPathNode, XPathValue},
};

use super::{
    call::{Call, Done, broken, not},
    reading::Source,
};
use crate::{
    domain::{Fault, FaultKind, text::pattern},
    policy::script::minify,
};

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum DataFormat {
    Yaml,
    Json,
    Toml,
    Xml,
    Csv,
    Text,
}

impl From<DataFormat> for Format {
    fn from(format: DataFormat) -> Self {
        match format {
            DataFormat::Yaml => Self::Yaml,
            DataFormat::Json => Self::Json,
            DataFormat::Toml => Self::Toml,
            DataFormat::Xml => Self::Xml,
            DataFormat::Csv => Self::Csv,
            DataFormat::Text => Self::Raw,
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Query {
    /// In jq's language; by default, the whole.
    filter: Option<String>,
    path: Option<String>,
    /// By default by the extension, or else YAML, which takes JSON too.
    from: Option<DataFormat>,
    /// JSON by default; text gives strings without their quotes.
    to: Option<DataFormat>,
}

pub fn query(call: &mut Call, Query { filter, path, from, to }: Query) -> Done {
    let filter = data::compile(filter.as_deref().unwrap_or(".")).map_err(|reports| {
        let reports: String = reports.iter().map(|report| FileReportsDisp::new(report).to_string()).collect();
        Fault::usage(format!("The filter cannot be used. {reports}"))
    })?;
    let by_extension = path.as_deref().and_then(|path| Format::determine(Path::new(path)));
    let (text, from) = (call.text(path.as_deref())?, from.map(Format::from).or(by_extension).unwrap_or(Format::Yaml));
    let (text, from) = match from {
        // jaq has no dates, and would take 007 for a number.
        Format::Toml => (json_of_toml(&text)?.to_string(), Format::Json),
        Format::Csv | Format::Tsv => {
            return Err(Fault::usage("For a table, pipe csvtool with \"to\": \"json\" into yq."));
        }
        other => (text, other),
    };
    let values = fmts::read::read(from, text.as_bytes(), &text, false);
    let is_yaml = to == Some(DataFormat::Yaml);
    let pp = Pp { indent: Some("  ".into()), sep_space: true, ..Pp::default() };
    let writer = Writer { format: to.map_or(Format::Json, Format::from), pp, join: is_yaml };
    let (runner, name, mut is_first) = (Runner { writer, ..Runner::default() }, path.unwrap_or_default().into(), true);
    data::run(&runner, &filter, Default::default(), (&name, values), not("in that format"), |value| {
        let value =
            unwrap_valr(value).map_err(|error| FaultKind::Tool.because(format!("The filter failed: {error}.")))?;
        if is_yaml && !std::mem::take(&mut is_first) {
            call.say("---")?;
        }
        fmts::write::write(&mut call.output, &runner.writer, &value).map_err(broken)
    })
}

pub fn toml_to_json(call: &mut Call, Source { path }: Source) -> Done {
    let value = json_of_toml(&call.text(path.as_deref())?)?;
    call.say(format!("{value:#}"))
}

fn json_of_toml(text: &str) -> Result<Value, Fault> {
    /// serde hands a date over as a table with one private key.
    fn spell_dates(value: &mut Value) {
        match value {
            Value::Object(fields) => match fields.get("$__toml_private_datetime") {
                Some(date) => *value = date.clone(),
                None => fields.values_mut().for_each(spell_dates),
            },
            Value::Array(items) => items.iter_mut().for_each(spell_dates),
            _ => {}
        }
    }
    let mut value: Value = toml_edit::de::from_str(text).map_err(not("TOML"))?;
    spell_dates(&mut value);
    Ok(value)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Xml {
    path: Option<String>,
    /// Each node that it finds gives its text, on a line.
    xpath: Option<String>,
    /// Read it as a browser does.
    html: bool,
}

/// Outside entities are never fetched.
pub fn xml(call: &mut Call, Xml { path, xpath, html }: Xml) -> Done {
    let document = match html {
        true => xmloxide::html5::parse_html5(&call.text(path.as_deref())?),
        false => {
            let bytes = call.bytes(path.as_deref())?;
            str::from_utf8(&bytes).map_or_else(|_| Document::parse_bytes(&bytes), Document::parse_str)
        }
    };
    let mut document = document.map_err(not("well-formed"))?;
    document.encoding = document.encoding.map(|_| "UTF-8".into());
    let Some(expression) = xpath else {
        return call
            .copy_to_output(serialize_with_options(&document, &SerializeOptions::default().indent(true)).as_bytes());
    };
    let found = xpath::evaluate(&document, document.root(), &expression);
    match found.map_err(|error| Fault::usage(format!("The XPath cannot be used: {error}.")))? {
        XPathValue::NodeSet(nodes) => nodes.into_iter().try_for_each(|node| {
            call.say(match node {
                XPathNode::Node(node) => {
                    document.node_text(node).map_or_else(|| document.text_content(node), str::to_owned)
                }
                XPathNode::Attribute { owner, index } => {
                    document.attributes(owner).get(index as usize).map(|each| each.value.clone()).unwrap_or_default()
                }
            })
        }),
        other => call.say(other.to_xpath_string()),
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Markdown {
    path: Option<String>,
    /// Let HTML in it through; by default that stays text.
    keep_html: bool,
}

pub fn markdown(call: &mut Call, Markdown { path, keep_html }: Markdown) -> Done {
    let text = call.text(path.as_deref())?;
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS | Options::ENABLE_FOOTNOTES;
    let events = Parser::new_ext(&text, options).map(|event| match event {
        Event::Html(html) | Event::InlineHtml(html) if !keep_html => Event::Text(html),
        other => other,
    });
    pulldown_cmark::html::write_html_io(&mut call.output, events).map_err(broken)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Token {
    path: Option<String>,
    /// To verify with, or to sign with by HS256.
    secret: Option<String>,
    /// A public key to verify with, as a JWK.
    jwk: Option<Map<String, Value>>,
    /// Sign these, in place of reading a token.
    claims: Option<Map<String, Value>>,
}

pub fn token(call: &mut Call, Token { path, secret, jwk, claims }: Token) -> Done {
    if let Some(claims) = claims {
        let secret = secret.ok_or_else(|| Fault::usage("Signing takes a secret. Give one."))?;
        let signed = EncodingKey::from_secret(secret.as_bytes())
            .and_then(|key| jsonwebtoken::encode(&Header::default(), &claims, &key));
        return call.say(signed.map_err(|error| broken(io::Error::other(error)))?);
    }
    let text = call.text(path.as_deref())?;
    let token = text.trim().trim_start_matches("Bearer ");
    let decoded = insecure_decode::<Value>(token).map_err(not("a JSON Web Token"))?;
    let bad_key = |why: String| Fault::usage(format!("The key cannot be used: {why}."));
    let public = jwk.map(|jwk| {
        let jwk = serde_json::from_value(jwk.into()).map_err(|error| bad_key(error.to_string()))?;
        DecodingKey::from_jwk(&jwk).map_err(|error| bad_key(error.to_string()))
    });
    let shared =
        secret.map(|secret| DecodingKey::from_secret(secret.as_bytes()).map_err(|error| bad_key(error.to_string())));
    let key = public.or(shared).transpose()?;
    if let Some(key) = &key {
        let mut validation = Validation::new(decoded.header.alg);
        (validation.required_spec_claims, validation.validate_aud) = (Default::default(), false);
        validation.validate_nbf = true;
        jsonwebtoken::decode::<Value>(token, key, &validation)
            .map_err(|error| FaultKind::Tool.because(format!("The token is not valid: {error}.")))?;
    }
    call.say(format!("{:#}", json!({"header": decoded.header, "payload": decoded.claims, "verified": key.is_some()})))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Language {
    #[serde(alias = "mjs", alias = "cjs")]
    Js,
    Css,
    #[serde(alias = "htm")]
    Html,
    Json,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Minify {
    path: Option<String>,
    /// By default, by the extension.
    language: Option<Language>,
}

pub fn minify(call: &mut Call, Minify { path, language }: Minify) -> Done {
    let extension = path.as_deref().and_then(|path| Path::new(path).extension()?.to_str()).map(str::to_lowercase);
    let unknown = || Fault::usage("Which language is it? Give language: js, css, html or json.");
    match language.or_else(|| Language::deserialize(json!(extension)).ok()).ok_or_else(unknown)? {
        Language::Js => minify_script(call, Source { path }),
        Language::Css => minify_style(call, Source { path }),
        Language::Html => minify_page(call, Source { path }),
        Language::Json => {
            let text = call.text(path.as_deref())?;
            // Checked, and not parsed into values, which would round long numbers.
            serde_json::from_str::<serde::de::IgnoredAny>(&text).map_err(not("JSON"))?;
            call.say(&*pattern(r#"("(?:[^"\\]|\\.)*")|\s+"#).replace_all(&text, "$1"))
        }
    }
}

pub fn minify_script(call: &mut Call, Source { path }: Source) -> Done {
    let small = minify::script(&call.text(path.as_deref())?).map_err(not("JavaScript"))?;
    call.say(small.trim_end())
}

pub fn minify_style(call: &mut Call, Source { path }: Source) -> Done {
    let text = call.text(path.as_deref())?;
    let mut sheet = StyleSheet::parse(&text, Default::default()).map_err(not("CSS"))?;
    sheet.minify(Default::default()).map_err(not("CSS"))?;
    call.say(sheet.to_css(PrinterOptions { minify: true, ..Default::default() }).map_err(not("CSS"))?.code)
}

pub fn minify_page(call: &mut Call, Source { path }: Source) -> Done {
    let small = html_minifier::minify(call.text(path.as_deref())?).map_err(not("HTML"))?;
    call.say(small)
}
