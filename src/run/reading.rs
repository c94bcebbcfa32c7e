//! A script's call of a reader, on either back end: its memory, a list's later pages, and whether a site is up.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::Observer;
use crate::{
    actor::unblock,
    domain::{Fault, FaultKind, Watch, text},
    lock::Lock,
    page::{LoadState, NetworkError, Response, TabId, Target, Wait},
    policy::{
        security::{guard::without_query, scrub::Scrubber},
        task::news::{Expectation, ReaderOutput, Success},
    },
    reader::{self, KeyedItem, ReadOptions, ReadRequest, Reader, ReaderMemory, Reading, Source},
};

/// How long a locator is waited for on a list's later page.
const LATER_PAGE_MS: u64 = 4000;
pub const NAVIGATION_MS: u64 = 30_000;
const RECHECK_PAUSE: Duration = Duration::from_secs(1);
const MOST_NEW_ITEMS: usize = 500;

/// What the readers have done in a run.
#[derive(Default)]
pub struct ReaderState {
    /// The memories of the last good run.
    pub earlier: BTreeMap<String, Value>,
    pub output: ReaderOutput,
    /// The address that the script last went to.
    pub address: String,
    /// How often each reader has been called, by its key.
    calls: BTreeMap<String, usize>,
}

impl ReaderState {
    pub fn new(earlier: BTreeMap<String, Value>) -> Self {
        Self { earlier, ..Self::default() }
    }

    /// A product is known by its address. A list is known by its turn, since its address may hold today's date.
    fn recall(&mut self, reader: Reader) -> (String, ReaderMemory) {
        let is_list = matches!(reader, Reader::Items | Reader::NewItems);
        let name = format!("{reader:?} {}", if is_list { 0 } else { reader::key_of(&[&self.address]) });
        let turn = self.calls.entry(name.clone()).and_modify(|count| *count += 1).or_default();
        let key = format!("{name} {turn}");
        let stored = self.earlier.get(&key).or(self.earlier.get(ReaderOutput::INHERITED));
        let memory = stored.and_then(|memory| ReaderMemory::deserialize(memory).ok()).unwrap_or_default();
        (key, memory.for_address(&self.address))
    }
}

#[derive(Clone)]
pub struct ReaderCall<'a> {
    pub tab: TabId,
    pub wait: Wait,
    pub target: Option<&'a Target>,
    pub reader: Reader,
    pub options: ReadOptions,
}

/// What the readers need of the browser, or of plain HTTP.
pub(super) trait Backend {
    fn response(&self, tab: TabId) -> Option<Response>;
    /// Whether the guard would let a script go there.
    fn may_open(&self, address: &str) -> bool;
    /// Whether a fault ends the run, whatever the script catches.
    fn ends_run(&self, fault: &Fault) -> bool;
    fn network_error(&self) -> Option<NetworkError>;
    async fn open(&self, wait: &Wait, address: &str, until: LoadState) -> Result<(), Fault>;
    /// Reads the page or the file that the tab is at.
    async fn read_once(&self, call: &ReaderCall<'_>, memory: ReaderMemory) -> Result<Reading, Fault>;
    async fn read_page(&self, call: &ReaderCall<'_>, memory: ReaderMemory) -> Result<Reading, Fault>;
    /// The page as `readable()` gives it.
    async fn readable(&self, wait: &Wait) -> Result<Option<Value>, Fault>;
}

pub(super) struct ReaderCalls<'a, B> {
    pub backend: &'a B,
    pub state: &'a Mutex<ReaderState>,
    pub scrubber: &'a Mutex<Scrubber>,
    pub observer: &'a dyn Observer,
}

/// In a file, a locator of one step is taken for `xpath=PATH` or `jq:FILTER`.
pub fn file_request(
    call: &ReaderCall,
    url: Url,
    content_type: String,
    name: String,
    memory: ReaderMemory,
) -> ReadRequest {
    let mut options = call.options.clone();
    if let Some(target) = call.target {
        let selector =
            target.steps.as_array().filter(|steps| steps.len() == 1).and_then(|steps| steps[0]["selector"].as_str());
        options.select = Some(selector.unwrap_or("that locator").into());
    }
    ReadRequest { reader: call.reader, options, url, source: Source::File { content_type, name }, memory }
}

impl<B: Backend> ReaderCalls<'_, B> {
    pub(super) fn log(&self, mut text: String) {
        self.scrubber.locked().text(&mut text);
        self.observer.log(text);
    }

    pub(super) async fn use_reader(
        &self,
        tab: TabId,
        wait: Wait,
        target: Option<&Target>,
        reader: Reader,
        options: ReadOptions,
    ) -> Result<Value, Fault> {
        if !options.filters.is_empty() && (reader != Reader::Lines || target.is_some()) {
            return Err(Fault::script("Only page.lines() takes filters."));
        }
        let call = ReaderCall { tab, wait, target, reader, options };
        if matches!(reader, Reader::Article | Reader::Feed | Reader::Json | Reader::Text | Reader::Check) {
            return Ok(self.backend.read_once(&call, ReaderMemory::default()).await?.value);
        }
        self.state.locked().output.has_checked_page = true;
        self.require_success(tab)?;
        let (key, memory) = self.state.locked().recall(reader);
        let old_lines = if reader == Reader::Lines && memory.seen.is_inherited {
            self.backend.readable(&call.wait).await?
        } else {
            None
        };
        let mut reading = self.backend.read_once(&call, memory).await?;
        if matches!(reader, Reader::Items | Reader::NewItems) {
            reading = self.read_list(&call, reading).await?;
        }
        reading.memory.seen.is_inherited = false;
        let scrubbed = |mut text: String| {
            self.scrubber.locked().text(&mut text);
            text
        };
        let (summary, mut memory) = (scrubbed(reading.summary), json!(reading.memory));
        self.scrubber.locked().value(&mut memory);
        self.log(format!("read {summary}"));
        let output = &mut self.state.locked().output;
        output.memories.insert(key, memory);
        output.repairs.extend(reading.repair.map(scrubbed));
        output.choices = reading.choices.into_iter().map(|choice| (scrubbed(choice.label), choice.selector)).collect();
        output.allowance += if reader == Reader::Lines { reading.value.to_string().len() } else { 0 };
        output.readable = old_lines.and_then(|text| Some(scrubbed(text.as_str()?.into())));
        (output.summary, output.title, output.currency) = (summary, scrubbed(reading.title), reading.currency);
        Ok(reading.value)
    }

    /// Fails if an error page, in any language, stands in place of the page that a user's own script usually reads.
    pub(super) async fn identify_page(&self, expectation: &Expectation, success: &mut Success) -> Result<(), Fault> {
        let (tab, reader) = (TabId::default(), Reader::Identify);
        let call = ReaderCall {
            tab,
            wait: Wait::new(tab, NAVIGATION_MS),
            target: None,
            reader,
            options: ReadOptions::default(),
        };
        let (key, memory) = self.state.locked().recall(reader);
        match self.backend.read_page(&call, memory).await {
            Ok(reading) => {
                let mut memory = json!(reading.memory);
                self.scrubber.locked().value(&mut memory);
                success.read.memories.insert(key, memory);
                Ok(())
            }
            Err(fault) if matches!(fault.kind, FaultKind::Navigation | FaultKind::Challenge) => {
                // A page that has been like that from the start is the usual one.
                success.looks_odd = expectation.baseline().is_none() || expectation.looks_odd;
                success.looks_odd.then_some(()).ok_or(fault)
            }
            Err(_) => Ok(()),
        }
    }

    fn require_success(&self, tab: TabId) -> Result<(), Fault> {
        match self.backend.response(tab).filter(|response| response.status >= 400) {
            Some(response) => Err(FaultKind::Navigation.because(format!(
                "{} answered HTTP {}. Check the address, or try again later.",
                without_query(&response.url),
                response.status
            ))),
            None => Ok(()),
        }
    }

    /// Adds the later pages to the reading of the first, and leaves the tab on the last.
    async fn read_list(&self, call: &ReaderCall<'_>, mut reading: Reading) -> Result<Reading, Fault> {
        let (most, horizon) =
            (call.options.pages.unwrap_or(1).clamp(1, Watch::MOST_PAGES), reading.memory.seen.horizon);
        let (mut pages, mut is_cut_short) = (1, false);
        let mut last_start = 0;
        while let Some(next) = reading.next.take().filter(|next| self.backend.may_open(next)) {
            is_cut_short = true;
            if pages == most {
                // What follows the last known item may have moved up from the page beyond.
                if pages > 1 {
                    reading.memory.seen.presume_tail_old(&mut reading.items[last_start..]);
                }
                break;
            }
            let later = match self.read_later_page(call, &next, pages + 1, reading.memory.clone()).await {
                Ok(later) => later,
                Err(fault) if self.backend.ends_run(&fault) => return Err(fault),
                Err(fault) => {
                    self.log(format!("page {} of the list was not read: {fault}", pages + 1));
                    break;
                }
            };
            let known: std::collections::HashSet<_> =
                reading.items.iter().filter_map(|item| item.keys.first().copied()).collect();
            let further: Vec<KeyedItem> = later
                .items
                .into_iter()
                .filter(|item| item.keys.first().is_some_and(|key| !known.contains(key)))
                .collect();
            (pages, is_cut_short, last_start) = (pages + 1, false, reading.items.len());
            reading.next = later.next.filter(|_| !further.is_empty());
            let is_first_sight = horizon.is_some_and(|horizon| pages > horizon);
            reading.items.extend(
                further
                    .into_iter()
                    .map(|item| KeyedItem { is_presumed_old: item.is_presumed_old || is_first_sight, ..item }),
            );
        }
        if pages > 1 {
            reading.summary = format!("{}, on {pages} pages", reader::describe(&reading.items));
        }
        // A page that has been read before stays known when it fails once.
        let has_seen_all = horizon.is_none() && reading.memory.seen.has_baseline && pages < most;
        reading.memory.seen.horizon = (is_cut_short && !has_seen_all).then(|| pages.max(horizon.unwrap_or(0)));
        let wants_all = call.reader == Reader::Items;
        unblock(move || {
            let items = std::mem::take(&mut reading.items);
            let all = wants_all.then(|| json!(items.iter().map(|each| &each.item).collect::<Vec<_>>()));
            let (count, fresh) =
                (items.len(), reading.memory.seen.update(items, if wants_all { usize::MAX } else { MOST_NEW_ITEMS }));
            reading.value = all.unwrap_or_else(|| json!({"items": count, "new": fresh}));
            Ok(reading)
        })
        .await
    }

    async fn read_later_page(
        &self,
        call: &ReaderCall<'_>,
        address: &str,
        number: usize,
        memory: ReaderMemory,
    ) -> Result<Reading, Fault> {
        self.log(format!("following the list to {}", text::shorten(address, 200)));
        let wait = Wait::new(call.tab, NAVIGATION_MS);
        self.backend.open(&wait, address, LoadState::Load).await?;
        self.require_success(call.tab)?;
        let options = ReadOptions { page_number: number, ..call.options.clone() };
        self.backend
            .read_once(&ReaderCall { wait: Wait::new(call.tab, LATER_PAGE_MS), options, ..call.clone() }, memory)
            .await
    }

    /// A site counts as down only if it fails twice in a row.
    pub(super) async fn check_site(&self, tab: TabId, timeout_ms: u64, address: String) -> Result<Value, Fault> {
        self.state.locked().output.has_checked_page = true;
        let mut answer = self.try_site(tab, timeout_ms, &address).await?;
        if answer["up"] == false {
            tokio::time::sleep(RECHECK_PAUSE).await;
            answer = self.try_site(tab, timeout_ms, &address).await?;
        }
        let state = answer["reason"].as_str().map_or_else(|| "up".into(), |reason| format!("down ({reason})"));
        self.state.locked().output.summary = format!("whether the site answers; it is {state}");
        Ok(answer)
    }

    async fn try_site(&self, tab: TabId, timeout_ms: u64, address: &str) -> Result<Value, Fault> {
        let wait = Wait::new(tab, timeout_ms);
        let (status, reason) = match self.backend.open(&wait, address, LoadState::DomContentLoaded).await {
            // Trouble on this machine says nothing of the site.
            Err(fault)
                if !matches!(fault.kind, FaultKind::Navigation | FaultKind::Wait)
                    || self.backend.network_error() == Some(NetworkError::Offline) =>
            {
                return Err(fault);
            }
            Err(fault) if fault.kind == FaultKind::Wait => {
                (None, Some(format!("no answer in {} s", timeout_ms / 1000)))
            }
            Err(fault) => (
                None,
                fault
                    .message
                    .split(['(', ')'])
                    .find(|part| part.starts_with("net::"))
                    .map(str::to_owned)
                    .or(Some(fault.message)),
            ),
            Ok(_) => {
                let status = self.backend.response(tab).map(|response| response.status);
                let call =
                    ReaderCall { tab, wait, target: None, reader: Reader::Check, options: ReadOptions::default() };
                match (
                    status.filter(|status| *status >= 400),
                    self.backend.read_once(&call, ReaderMemory::default()).await,
                ) {
                    (_, Err(fault)) if fault.kind == FaultKind::Challenge || self.backend.ends_run(&fault) => {
                        return Err(fault);
                    }
                    (Some(error), _) => (status, Some(format!("HTTP {error}"))),
                    (_, Err(fault)) if fault.kind == FaultKind::Navigation => (status, Some("an error page".into())),
                    _ => (status, None),
                }
            }
        };
        Ok(json!({"up": reason.is_none(), "status": status, "reason": reason}))
    }
}
