//! Gives the readers a page as the browser has drawn it, and waits out one that is still drawing.

use std::{io::Read, path::Path, time::Duration};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::time::Instant;
use url::Url;

use super::{
    dispatch::Dispatcher,
    reading::{Backend, ReaderCall, ReaderCalls, file_request},
};
use crate::{
    actor::unblock,
    domain::{Fault, FaultKind, Watch, text},
    lock::Lock,
    page::{Content, Destination, LoadState, NetworkError, Response, TabId, Target, Wait},
    reader::{
        self, Completeness, HtmlSource, ReadOptions, ReadRequest, Reader, ReaderMemory, Reading, Snapshot, Source,
    },
};

/// How long a page with scripts may go on drawing after it has gone quiet: when its answer is new, when the reader
/// finds nothing, and when it says that it is loading.
const CONFIRM_TIME: Duration = Duration::from_millis(2500);
const SEARCH_TIME: Duration = Duration::from_secs(4);
const LOADING_TIME: Duration = Duration::from_secs(12);
const LARGEST_PARSED_FILE: u64 = 64 << 20;
const USUAL_SCROLL_ROUNDS: usize = 3;

impl Backend for Dispatcher<'_> {
    fn response(&self, tab: TabId) -> Option<Response> {
        self.visit.response(tab)
    }

    fn may_open(&self, address: &str) -> bool {
        self.visit.may_open(address)
    }

    fn ends_run(&self, _: &Fault) -> bool {
        self.visit.failure().is_some()
    }

    fn network_error(&self) -> Option<NetworkError> {
        self.visit.network_error()
    }

    async fn open(&self, wait: &Wait, address: &str, until: LoadState) -> Result<(), Fault> {
        let opened = self.visit.navigate(wait, &Destination::Url(address.into()), until).await;
        opened.map(drop).map_err(|fault| self.visit.failure().unwrap_or(fault))
    }

    async fn read_once(&self, call: &ReaderCall<'_>, memory: ReaderMemory) -> Result<Reading, Fault> {
        let url = self
            .visit
            .response(call.tab)
            .and_then(|response| response.url.parse().ok())
            .unwrap_or_else(|| self.spec.page.url.clone());
        let (content_type, name, bytes) = match self.visit.content(call.tab).await? {
            Content::Body { content_type, bytes }
                if !reader::is_page(&content_type, &bytes) || self.visit.url_of(call.tab) == "about:blank" =>
            {
                (content_type, url.path().into(), bytes)
            }
            Content::Download { name, path } => {
                (String::new(), name, unblock(move || bytes_or_digest(&path)).await?.into())
            }
            _ => return self.read_page(call, memory).await,
        };
        self.readers.read(&file_request(call, url, content_type, name, memory), &bytes, &self.spec.limits).await
    }

    async fn read_page(&self, call: &ReaderCall<'_>, memory: ReaderMemory) -> Result<Reading, Fault> {
        let rounds = match call.reader {
            Reader::Items | Reader::NewItems => {
                call.options.pages.unwrap_or(1).clamp(USUAL_SCROLL_ROUNDS, Watch::MOST_PAGES)
            }
            Reader::Lines | Reader::Shows | Reader::Value => 1,
            _ => 0,
        };
        let is_scripted = !matches!(call.reader, Reader::Check | Reader::Identify | Reader::SignInAtOnce)
            && self.visit.finish_drawing(&call.wait, rounds).await?;
        let started = Instant::now();
        loop {
            let mut taken = self.visit.snapshot(&call.wait, call.target).await?;
            let mut snapshot = std::mem::take(&mut taken.snapshot);
            self.scrub(&mut snapshot);
            let url: Url = snapshot.url.parse().unwrap_or_else(|_| self.spec.page.url.clone());
            let (source, markup) = match call.options.filters[..] {
                [] => (Source::Page(snapshot), String::new()),
                _ => self.markup(&call.wait).await?,
            };
            let request =
                ReadRequest { reader: call.reader, options: call.options.clone(), url, source, memory: memory.clone() };
            let outcome = self.readers.read(&request, markup.as_bytes(), &self.spec.limits).await;
            let patience = match outcome.as_ref().map(|reading| reading.completeness) {
                _ if !is_scripted || call.reader == Reader::Feed => Duration::ZERO,
                Ok(Completeness::Unconfirmed) => CONFIRM_TIME,
                Ok(Completeness::Loading) => LOADING_TIME,
                Err(fault) if !matches!(fault.kind, FaultKind::Limit | FaultKind::Script) => SEARCH_TIME,
                _ => Duration::ZERO,
            };
            let left = patience.saturating_sub(started.elapsed());
            if !left.is_zero() && self.visit.until_changed(&taken, left).await? {
                continue;
            }
            let mut reading = outcome?;
            if reading.completeness == Completeness::Loading {
                return Err(FaultKind::Wait.because("The page still shows that it is loading, so what it shows is not taken. If it always does now, run `errand state NAME --reset`."));
            }
            if !taken.missing_grants.is_empty() && matches!(call.reader, Reader::Lines | Reader::Shows) {
                taken.missing_grants.dedup();
                reading.summary +=
                    &format!("; frames from other sites are read only with {}", text::list(&taken.missing_grants));
            }
            return Ok(reading);
        }
    }

    async fn readable(&self, wait: &Wait) -> Result<Option<Value>, Fault> {
        Ok(self.visit.read(wait.clone(), None, "readable", &json!([])).await.ok())
    }
}

impl Dispatcher<'_> {
    pub(super) fn reader_calls(&self) -> ReaderCalls<'_, Self> {
        ReaderCalls { backend: self, state: &self.readers_state, scrubber: &self.scrubber, observer: self.observer }
    }

    /// The page as its scripts have left it, for filters.
    async fn markup(&self, wait: &Wait) -> Result<(Source, String), Fault> {
        let root = Target { steps: json!([{"selector": ":root"}]), ..Target::default() };
        let inner = self.visit.read(wait.clone(), Some(&root), "innerHTML", &json!([])).await?;
        let mut markup = format!("<!doctype html><html>{}</html>", inner.as_str().unwrap_or_default());
        self.scrubber.locked().text(&mut markup);
        let (content_type, digest) = ("text/html; charset=utf-8".into(), text::checksum(&markup));
        Ok((Source::Html(HtmlSource { content_type, digest, steps: None, query: None }), markup))
    }

    /// Before it is read, so that no secret is cut in two where a reader shortens a text.
    fn scrub(&self, snapshot: &mut Snapshot) {
        for spelling in self.secrets() {
            // A secret such as "12" could also be part of the JSON's own numbers.
            if spelling.contains(char::is_alphabetic) && spelling.len() > 5 && snapshot.nodes.contains(&spelling) {
                snapshot.nodes = snapshot.nodes.replace(&spelling, crate::policy::security::scrub::MASK);
            }
        }
        for (_, inner) in &mut snapshot.frames {
            self.scrub(inner);
        }
    }

    /// The text of a downloaded PDF. None for any other file.
    pub(super) async fn text_of_pdf(&self, path: &Path) -> Result<Option<Value>, Fault> {
        let path = path.to_owned();
        let pdf = unblock(move || {
            let mut opening = [0; 5];
            let is_pdf = std::fs::File::open(&path).and_then(|mut file| file.read_exact(&mut opening)).is_ok()
                && opening == *b"%PDF-";
            is_pdf.then(|| bytes_or_digest(&path)).transpose()
        });
        let Some(bytes) = pdf.await? else { return Ok(None) };
        let source = Source::File { content_type: String::new(), name: String::new() };
        let request = ReadRequest {
            reader: Reader::Text,
            options: ReadOptions::default(),
            url: self.spec.page.url.clone(),
            source,
            memory: ReaderMemory::default(),
        };
        Ok(Some(self.readers.read(&request, &bytes, &self.spec.limits).await?.value))
    }
}

/// For a file too large to parse, a line of text with its digest.
fn bytes_or_digest(path: &Path) -> Result<Vec<u8>, Fault> {
    let read = || {
        let mut file = std::fs::File::open(path)?;
        let size = file.metadata()?.len();
        let (mut hash, mut bytes) = (Sha256::new(), Vec::new());
        while (&mut file).take(LARGEST_PARSED_FILE).read_to_end(&mut bytes)? > 0 && size > LARGEST_PARSED_FILE {
            hash.update(std::mem::take(&mut bytes));
        }
        Ok(if size > LARGEST_PARSED_FILE { reader::digest_in_words(size, &hash.finalize()).into() } else { bytes })
    };
    read().map_err(|error: std::io::Error| FaultKind::Storage.because(format!("The download cannot be read: {error}.")))
}
