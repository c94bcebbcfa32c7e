//! Carries out a script's calls over plain HTTP. A call that only a browser can answer ends the run.

use std::sync::Mutex;

use serde_json::{Value, json};

use super::{
    Observer, RunSpec,
    call::{Call, OnElement, OnTab},
    dispatch::add_message,
    reading::{Backend, ReaderCall, ReaderCalls, ReaderState, file_request},
};
use crate::{
    domain::{Fault, FaultKind, KnownAnswer, KnownCall, PageDigests},
    http::{Answer, HttpVisit},
    lock::Lock,
    page::{Destination, LoadState, NetworkError, Response, TabId, Target, Wait},
    policy::security::{guard, scrub::Scrubber},
    reader::{self, HtmlSource, Query, ReadOptions, ReadRequest, Reader, ReaderMemory, Reading, Source},
    sandbox::ReaderLease,
};

pub struct HttpDispatcher<'a> {
    pub spec: &'a RunSpec,
    pub observer: &'a dyn Observer,
    pub first_match: bool,
    pub visit: tokio::sync::Mutex<HttpVisit>,
    pub readers: tokio::sync::Mutex<ReaderLease<'a>>,
    pub readers_state: Mutex<ReaderState>,
    pub scrubber: Mutex<Scrubber>,
    pub state: Mutex<HttpState>,
}

#[derive(Default)]
pub struct HttpState {
    pub current: Option<Answer>,
    /// The current answer has been given to a reader.
    is_read: bool,
    /// The script has asked for something of a page or a file.
    pub has_read: bool,
    /// Answers that were fetched before the script started, to see whether it has to.
    pub fetched_ahead: Vec<Answer>,
    /// All that the script has been given, in order.
    pub answers: Vec<KnownAnswer>,
    /// The same with their bodies, while the last run's calls are repeated and the script may yet need them.
    pub kept_answers: Option<Vec<Answer>>,
    pub calls: Vec<KnownCall>,
    /// The script has set a timer, as it may to be gentle with the site.
    pub has_waited: bool,
    /// A request got no answer, or another status than 200.
    pub has_failed_request: bool,
    network_error: Option<NetworkError>,
    /// Those of all its pages together.
    digests: Option<PageDigests>,
    pub doubt: Option<&'static str>,
    pub messages: Vec<String>,
}

impl HttpState {
    /// None only if it has read files and nothing else.
    pub fn page_digests(&self) -> Option<PageDigests> {
        self.digests.or((self.has_failed_request || self.answers.is_empty()).then(PageDigests::default))
    }

    fn add_page(&mut self, page: PageDigests) {
        let (all, join) =
            (self.digests.unwrap_or_default(), |a: u64, b: u64| (a.wrapping_mul(31) ^ b) & ((1 << 48) - 1));
        let scripts = page.scripts.map(|own| join(all.scripts.unwrap_or(0), own)).or(all.scripts);
        self.digests = Some(PageDigests { scripts, markup: join(all.markup, page.markup) });
    }
}

fn is_page(answer: &Answer) -> bool {
    reader::is_page(answer.header("content-type"), &answer.body)
}

/// A browser would save it rather than show it.
fn is_download(answer: &Answer) -> bool {
    let kind = answer.header("content-type");
    let is_shown =
        kind.is_empty() || ["html", "json", "xml", "text/plain", "image/"].iter().any(|part| kind.contains(part));
    answer.response.status == 200 && (!is_shown || answer.header("content-disposition").starts_with("attachment"))
}

impl HttpDispatcher<'_> {
    pub fn log(&self, text: String) {
        self.reader_calls().log(text);
    }

    pub fn reader_calls(&self) -> ReaderCalls<'_, Self> {
        ReaderCalls { backend: self, state: &self.readers_state, scrubber: &self.scrubber, observer: self.observer }
    }

    pub fn url(&self) -> Option<String> {
        self.state.locked().current.as_ref().map(|answer| answer.url.to_string())
    }

    pub fn is_on_page(&self) -> bool {
        self.state.locked().current.as_ref().is_some_and(is_page)
    }

    pub async fn call(&self, call: Call) -> Result<Value, Fault> {
        let calls = self.reader_calls();
        self.state.locked().has_read |= matches!(
            call,
            Call::Element { .. } | Call::Tab { operation: OnTab::Read { .. } | OnTab::Reader { .. }, .. }
        );
        match call {
            Call::Element { tab, target, timeout, operation, .. } if target.frames.is_empty() => match operation {
                OnElement::Read { what, args, .. } => self.query(Some(&target), what, args).await,
                OnElement::Reader { reader, options } => {
                    Box::pin(calls.use_reader(tab, Wait::new(tab, timeout), Some(&target), reader, options)).await
                }
                _ => Err(Fault::needs_browser("the script points at an element")),
            },
            Call::Element { .. } => Err(Fault::needs_browser("the script reads a frame")),
            Call::Tab { tab, timeout, operation } => {
                let wait = Wait::new(tab, timeout);
                match operation {
                    OnTab::Navigate { to: Destination::Url(address), until } => {
                        self.readers_state.locked().address.clone_from(&address);
                        self.open(&wait, &address, until).await?;
                        let state = self.state.locked();
                        Ok(json!(
                            state.current.as_ref().filter(|answer| !is_download(answer)).map(|answer| &answer.response)
                        ))
                    }
                    OnTab::Load { .. } => Ok(Value::Null),
                    OnTab::Read { what } if what == "json" => {
                        Box::pin(calls.use_reader(tab, wait, None, Reader::Json, ReadOptions::default())).await
                    }
                    OnTab::Read { what } => self.query(None, what, Value::Null).await,
                    OnTab::Reader { reader, options } => {
                        Box::pin(calls.use_reader(tab, wait, None, reader, options)).await
                    }
                    OnTab::IsUp { url } => Box::pin(calls.check_site(tab, wait.timeout_ms(), url)).await,
                    _ => Err(Fault::needs_browser("the script scrolls, takes a picture or uses the history")),
                }
            }
            Call::Notify { text } => add_message(&mut self.state.locked().messages, &text, |line| self.log(line)),
            Call::Sleep { .. } => Err(Fault::needs_browser("the script waits for the page")),
            Call::Format { .. } => Err(Fault::needs_browser("the script formats by locale")),
            _ => Err(Fault::needs_browser("the script does more than read")),
        }
    }

    /// A page that nothing has read is parsed all the same, as it may have scripts or lead elsewhere.
    pub async fn leave_page(&self) -> Result<(), Fault> {
        let unread = {
            let state = self.state.locked();
            state.current.clone().filter(|_| !state.is_read)
        };
        match unread {
            Some(answer) if is_download(&answer) => Err(Fault::needs_browser("the script downloads a file")),
            Some(answer) if is_page(&answer) => self.query(None, "title".into(), Value::Null).await.map(drop),
            _ => Ok(()),
        }
    }

    async fn query(&self, target: Option<&Target>, what: String, args: Value) -> Result<Value, Fault> {
        let answer = self.state.locked().current.clone().filter(is_page);
        let answer = answer.ok_or_else(|| Fault::needs_browser("the script reads a file as a browser shows it"))?;
        let is_strict = target.is_some_and(|target| target.strict) && !self.first_match;
        let source = html_source(&answer, target, Some(Query { what, args, is_strict }));
        let (options, memory) = Default::default();
        let request = ReadRequest { reader: Reader::Check, options, url: answer.url.clone(), source, memory };
        Ok(self.read(&request, &answer).await?.value)
    }

    async fn read(&self, request: &ReadRequest, answer: &Answer) -> Result<Reading, Fault> {
        let reply = self.readers.lock().await.exchange(request, &answer.body, &self.spec.limits).await?;
        let mut state = self.state.locked();
        if !std::mem::replace(&mut state.is_read, true)
            && let Some(digests) = reply.digests
        {
            state.add_page(digests);
        }
        let reading = reply.reading?;
        if reading.is_absence && reply.digests.is_some_and(|digests| digests.scripts.is_some()) {
            state.doubt = Some("what it looks for is not in the HTML, and the page's scripts could add it");
        }
        Ok(reading)
    }
}

fn html_source(answer: &Answer, target: Option<&Target>, query: Option<Query>) -> Source {
    let (content_type, digest) = (answer.header("content-type").into(), answer.known.digest.clone());
    Source::Html(HtmlSource { content_type, digest, steps: target.map(|target| target.steps.clone()), query })
}

impl Backend for HttpDispatcher<'_> {
    fn response(&self, _: TabId) -> Option<Response> {
        self.state.locked().current.as_ref().map(|answer| answer.response.clone())
    }

    fn may_open(&self, address: &str) -> bool {
        guard::admit(&self.spec.page.grants.with_address(&self.spec.page.url), address).is_ok()
    }

    fn ends_run(&self, fault: &Fault) -> bool {
        matches!(fault.kind, FaultKind::Browser | FaultKind::Blocked)
    }

    fn network_error(&self) -> Option<NetworkError> {
        self.state.locked().network_error
    }

    async fn open(&self, wait: &Wait, address: &str, _: LoadState) -> Result<(), Fault> {
        self.leave_page().await?;
        // Another run can use the reader while this one waits for the site.
        self.readers.lock().await.release();
        let ahead = {
            let fetched = &mut self.state.locked().fetched_ahead;
            fetched.iter().position(|answer| answer.known.address == address).map(|at| fetched.remove(at))
        };
        let mut visit = self.visit.lock().await;
        let answer = match ahead {
            Some(answer) => Ok(answer),
            None => visit.get(address, None, wait.timeout_ms()).await,
        };
        let mut state = self.state.locked();
        state.has_failed_request |= !answer.as_ref().is_ok_and(|answer| answer.response.status == 200);
        (state.current, state.is_read, state.network_error) = (None, false, visit.network_error);
        let answer = answer?;
        if answer.response.headers.get("refresh").is_some_and(|rule| rule.contains([';', ','])) {
            return Err(Fault::needs_browser("the page sends the browser on to another"));
        }
        state.answers.push(answer.known.clone());
        state.kept_answers.iter_mut().for_each(|kept| kept.push(answer.clone()));
        state.current = Some(answer);
        Ok(())
    }

    async fn read_once(&self, call: &ReaderCall<'_>, memory: ReaderMemory) -> Result<Reading, Fault> {
        let answer = self.state.locked().current.clone();
        let answer = answer.ok_or_else(|| Fault::needs_browser("the script reads before it opens a page"))?;
        let request = if is_page(&answer) {
            let (url, source) = (answer.url.clone(), html_source(&answer, call.target, None));
            ReadRequest { reader: call.reader, options: call.options.clone(), url, source, memory }
        } else {
            file_request(
                call,
                answer.url.clone(),
                answer.header("content-type").into(),
                answer.url.path().into(),
                memory,
            )
        };
        self.read(&request, &answer).await
    }

    async fn read_page(&self, call: &ReaderCall<'_>, memory: ReaderMemory) -> Result<Reading, Fault> {
        self.read_once(call, memory).await
    }

    async fn readable(&self, _: &Wait) -> Result<Option<Value>, Fault> {
        Err(Fault::needs_browser("its baseline was taken by an earlier errand"))
    }
}
