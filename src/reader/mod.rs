//! Readers: pure functions from a page or a file, and what was read there last time, to a price, items, text or a value.
//!
//! They run in a confined process, since what they parse comes from strangers.

mod article;
mod calendar;
mod csv;
mod document;
mod file;
mod filter;
mod html;
mod identity;
mod items;
mod lines;
mod of_file;
mod of_page;
mod offer;
mod regions;
mod sign_in;
mod value;

pub use document::Snapshot;
pub use file::{digest_in_words, is_page};
pub use html::Query;
pub use items::{
    describe,
    seen::{KeyedItem, Seen},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
pub use sign_in::SignInState;
use url::Url;

use self::html::Html;
use crate::domain::{Fault, FaultKind, Filter, PageDigests, encoding::decode_from_site};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reader {
    Offer,
    Items,
    NewItems,
    Lines,
    Shows,
    Value,
    Article,
    Feed,
    Json,
    /// All of a file's text.
    Text,
    /// Only checks that the page is no error page.
    Check,
    /// For a user's own script: only checks that no error page has taken the place of the usual one.
    Identify,
    /// Gives a [`SignInState`].
    SignIn,
    /// The same, without waiting for the page to finish drawing.
    SignInAtOnce,
}

/// What a script gives a reader.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// The parts of an offer that are wanted, and without which the read fails.
    pub fields: Vec<String>,
    pub variant: Option<String>,
    pub label: Option<String>,
    pub section: Option<String>,
    /// For a file: `jq:FILTER` or `xpath=PATH`.
    pub select: Option<String>,
    /// A regular expression, which ignores case.
    pub pattern: Option<String>,
    /// For `Lines`, which then goes by the markup.
    pub filters: Vec<Filter>,
    /// The most pages of a list to read.
    pub pages: Option<usize>,
    /// Which of them this is, from 1.
    pub page_number: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Source {
    Page(Snapshot),
    /// Its bytes are sent after the request, unless they are those of the last one.
    Html(HtmlSource),
    /// Its bytes are sent after the request.
    File {
        content_type: String,
        name: String,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct HtmlSource {
    pub content_type: String,
    pub digest: String,
    /// Those of the script's locator.
    pub steps: Option<Value>,
    /// It is answered in place of the reader.
    pub query: Option<Query>,
}

/// The page that was parsed last, with its digest and its bytes. A script reads one page many times.
#[derive(Default)]
pub struct PageCache(Option<(String, Html, Vec<u8>)>);

#[derive(Serialize, Deserialize)]
pub struct ReadReply {
    pub reading: Result<Reading, Fault>,
    /// For HTML that has been parsed.
    pub digests: Option<PageDigests>,
}

#[derive(Serialize, Deserialize)]
pub struct ReadRequest {
    pub reader: Reader,
    pub options: ReadOptions,
    pub url: Url,
    pub source: Source,
    pub memory: ReaderMemory,
}

/// What a reader chose last time, by which it tells a redesign from another page.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReaderMemory {
    page: Option<identity::Identity>,
    offer: offer::OfferMemory,
    lists: items::ListMemory,
    pub seen: Seen,
    /// A key of the last answer.
    answer: Option<u64>,
    /// A key of the address that the script went to.
    address: u64,
}

impl ReaderMemory {
    /// For a task whose earlier script saw the items with these links, on a list's first page.
    pub fn inherited<'a>(links: impl Iterator<Item = &'a str>, has_baseline: bool) -> Self {
        let keys = links.map(items::seen::link_key).collect();
        Self {
            seen: Seen { keys, has_baseline, horizon: Some(1), is_inherited: true, ..Seen::default() },
            ..Self::default()
        }
    }

    /// At another address, the page need not be the same one.
    pub fn for_address(self, address: &str) -> Self {
        let key = key_of(&[address]);
        Self { page: self.page.filter(|_| self.address == key), address: key, ..self }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Reading {
    pub value: Value,
    pub items: Vec<KeyedItem>,
    /// The address of a list's next page.
    pub next: Option<String>,
    pub currency: Option<String>,
    /// What was read, as a phrase.
    pub summary: String,
    pub title: String,
    /// What else could be read.
    pub choices: Vec<Choice>,
    /// Says how the value was found again after the page had changed.
    pub repair: Option<String>,
    pub completeness: Completeness,
    /// The answer is that something is not there.
    pub is_absence: bool,
    pub memory: ReaderMemory,
}

/// Whether the page may still be drawing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Completeness {
    #[default]
    Complete,
    /// The answer is new, or this is the first one and the page shows a sign of loading.
    Unconfirmed,
    /// The answer is new, and the page shows a sign of loading that it did not show last time.
    Loading,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub selector: String,
}

/// For a page that is there, but lacks what is to be read.
fn missing(message: impl Into<String>) -> Fault {
    FaultKind::Element.because(message)
}

pub fn read(request: ReadRequest, bytes: &[u8], cache: &mut PageCache) -> ReadReply {
    let ReadRequest { reader, options, url, source, memory } = request;
    let (mut reading, mut digests) = (Reading { memory, ..Reading::default() }, None);
    let outcome = match source {
        Source::Page(snapshot) => snapshot
            .parse(url)
            .map_err(|error| FaultKind::Browser.because(format!("The page cannot be read: {error}.")))
            .and_then(|document| of_page::read(reader, &options, &document, &mut reading)),
        Source::Html(source) => {
            cache.0.take_if(|(digest, ..)| *digest != source.digest);
            let parse = || (source.digest.clone(), Html::parse(&source.content_type, bytes, url), bytes.to_vec());
            let (_, html, bytes) = cache.0.get_or_insert_with(parse);
            digests = Some(html.digests);
            if options.filters.is_empty() {
                read_html(reader, &options, html, &source, &mut reading)
            } else {
                filter_html(&options, html, &source.content_type, bytes, &mut reading)
            }
        }
        Source::File { content_type, name } if !options.filters.is_empty() => {
            file::File::parse(&content_type, &name, bytes).and_then(|file| {
                let text = decode_from_site(bytes, file::charset_of(&content_type, bytes)).text.into();
                filter::read(&options.filters, filter::Content::of_file(&file, text), &mut reading)
            })
        }
        Source::File { content_type, name } => file::File::parse(&content_type, &name, bytes)
            .and_then(|file| of_file::read(reader, &options, &url, &file, &mut reading)),
    };
    ReadReply { reading: outcome.map(|()| reading), digests }
}

fn read_html(
    reader: Reader,
    options: &ReadOptions,
    html: &Html,
    source: &HtmlSource,
    reading: &mut Reading,
) -> Result<(), Fault> {
    if let Some(obstacle) = html.obstacle {
        return Err(Fault::needs_browser(obstacle));
    } else if let Some(query) = &source.query {
        return html.answer(query, source.steps.as_ref(), reading);
    }
    let picked = source.steps.as_ref().map(|steps| html.find_some(steps)).transpose()?.unwrap_or_default();
    of_page::read(reader, options, &html.to_document(&picked.iter().map(|node| node.index).collect()), reading)
}

/// A page in which a filter finds its elements is the right one. Any other must be no error page.
fn filter_html(
    options: &ReadOptions,
    html: &Html,
    content_type: &str,
    bytes: &[u8],
    reading: &mut Reading,
) -> Result<(), Fault> {
    let in_meta = || file::declared_charset(&bytes[..bytes.len().min(4096)]);
    let markup = decode_from_site(bytes, file::charset_of(content_type, bytes).or_else(in_meta)).text.into();
    let outcome = filter::read(&options.filters, filter::Content::Html(vec![markup]), reading);
    let is_known = reading.memory.page.is_some();
    let is_found = outcome.is_ok() && options.filters.iter().any(|filter| matches!(filter, Filter::Select(_)));
    match of_page::read(Reader::Identify, options, &html.to_document(&Default::default()), reading) {
        Err(fault) if !is_found && (is_known || fault.kind == FaultKind::Challenge) => Err(fault),
        _ => outcome,
    }
}

/// A digest that is the same in every version of errand, and fits a JSON number.
pub fn key_of(parts: &[&str]) -> u64 {
    let digest = parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0])).finalize();
    digest[..6].iter().fold(0, |key, byte| key << 8 | u64::from(*byte))
}

/// The sum of the weights of the signs that hold.
fn total(signs: &[(bool, f64)]) -> f64 {
    signs.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).sum()
}

/// As JavaScript would write it: 27 rather than 27.0.
fn number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 9e15 { (value as i64).into() } else { value.into() }
}

fn is_shown(pattern: Option<&str>, text: &str) -> Result<bool, Fault> {
    let expression =
        crate::domain::text::user_pattern(pattern.unwrap_or_default()).map_err(|fault| Fault::script(fault.message))?;
    let text = crate::domain::text::one_line(text);
    Ok(expression.is_match(&text) || expression.is_match(&text.replace(['-', '‑'], " ")))
}
