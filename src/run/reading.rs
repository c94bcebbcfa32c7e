//! A script's call of a reader: getting its input, waiting out a page that is still drawing, and following a list's pages.

use std::{collections::BTreeMap, io::Read, path::Path, time::Duration};

use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::time::Instant;
use url::Url;

use super::dispatch::Dispatcher;
use crate::{
    actor::unblock,
    domain::{Fault, FaultKind, Watch, text},
    lock::Lock,
    page::{Content, Destination, LoadState, NetworkError, TabId, Target, Wait},
    policy::{security::guard::without_query, task::news::ReaderOutput},
    reader::{
        self, Completeness, KeyedItem, ReadOptions, ReadRequest, Reader, ReaderMemory, Reading, Snapshot, Source,
    },
};

/// How long a page with scripts may go on drawing after it has gone quiet: when its answer is new, when the reader
/// finds nothing, and when it says that it is loading.
const CONFIRM_TIME: Duration = Duration::from_millis(2500);
const SEARCH_TIME: Duration = Duration::from_secs(4);
const LOADING_TIME: Duration = Duration::from_secs(12);
const NAVIGATION_MS: u64 = 30_000;
const RECHECK_PAUSE: Duration = Duration::from_secs(1);
const LARGEST_PARSED_FILE: u64 = 64 << 20;
const MOST_NEW_ITEMS: usize = 500;
const USUAL_SCROLL_ROUNDS: usize = 3;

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
struct ReaderCall<'a> {
    tab: TabId,
    wait: Wait,
    target: Option<&'a Target>,
    reader: Reader,
    options: ReadOptions,
}

impl Dispatcher<'_> {
    pub(super) async fn use_reader(
        &self,
        tab: TabId,
        wait: Wait,
        target: Option<&Target>,
        reader: Reader,
        options: ReadOptions,
    ) -> Result<Value, Fault> {
        self.progress.locked().has_read = true;
        let call = ReaderCall { tab, wait, target, reader, options };
        if matches!(reader, Reader::Article | Reader::Feed | Reader::Text | Reader::Check) {
            return Ok(self.read_once(&call, ReaderMemory::default()).await?.value);
        }
        self.readers_state.locked().output.has_checked_page = true;
        self.require_success(tab)?;
        let (key, memory) = self.readers_state.locked().recall(reader);
        let old_lines = if reader == Reader::Lines && memory.seen.is_inherited {
            self.visit.read(call.wait.clone(), None, "readable", &json!([])).await.ok()
        } else {
            None
        };
        let mut reading = self.read_once(&call, memory).await?;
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
        let output = &mut self.readers_state.locked().output;
        output.memories.insert(key, memory);
        output.repairs.extend(reading.repair.map(scrubbed));
        output.choices = reading.choices.into_iter().map(|choice| (scrubbed(choice.label), choice.selector)).collect();
        output.allowance += if reader == Reader::Lines { reading.value.to_string().len() } else { 0 };
        output.readable = old_lines.and_then(|text| Some(scrubbed(text.as_str()?.into())));
        (output.summary, output.title, output.currency) = (summary, scrubbed(reading.title), reading.currency);
        Ok(reading.value)
    }

    /// Fails if an error page, in any language, stands in place of the page that a user's own script usually reads.
    pub(super) async fn identify_page(&self, output: &mut ReaderOutput) -> Result<(), Fault> {
        let (tab, reader) = (TabId::default(), Reader::Identify);
        let call = ReaderCall {
            tab,
            wait: Wait::new(tab, NAVIGATION_MS),
            target: None,
            reader,
            options: ReadOptions::default(),
        };
        let (key, memory) = self.readers_state.locked().recall(reader);
        match self.read_page(&call, memory).await {
            Ok(reading) => {
                let mut memory = json!(reading.memory);
                self.scrubber.locked().value(&mut memory);
                output.memories.insert(key, memory);
                Ok(())
            }
            Err(fault) if matches!(fault.kind, FaultKind::Navigation | FaultKind::Challenge) => Err(fault),
            Err(_) => Ok(()),
        }
    }

    fn require_success(&self, tab: TabId) -> Result<(), Fault> {
        match self.visit.response(tab).filter(|response| response.status >= 400) {
            Some(response) => Err(FaultKind::Navigation.because(format!(
                "{} answered HTTP {}. Check the address, or try again later.",
                without_query(&response.url),
                response.status
            ))),
            None => Ok(()),
        }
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
        let mut options = call.options.clone();
        if let Some(target) = call.target {
            let selector = target
                .steps
                .as_array()
                .filter(|steps| steps.len() == 1)
                .and_then(|steps| steps[0]["selector"].as_str());
            options.select = Some(selector.unwrap_or("that locator").into());
        }
        let request =
            ReadRequest { reader: call.reader, options, url, source: Source::File { content_type, name }, memory };
        self.readers.read(&request, &bytes, &self.spec.limits).await
    }

    async fn read_page(&self, call: &ReaderCall<'_>, memory: ReaderMemory) -> Result<Reading, Fault> {
        let rounds = match call.reader {
            Reader::Items | Reader::NewItems => {
                call.options.pages.unwrap_or(1).clamp(USUAL_SCROLL_ROUNDS, Watch::MOST_PAGES)
            }
            Reader::Lines | Reader::Shows | Reader::Value => 1,
            _ => 0,
        };
        let is_scripted = !matches!(call.reader, Reader::Check | Reader::Identify)
            && self.visit.finish_drawing(&call.wait, rounds).await?;
        let started = Instant::now();
        loop {
            let mut taken = self.visit.snapshot(&call.wait, call.target).await?;
            let mut snapshot = std::mem::take(&mut taken.snapshot);
            self.scrub(&mut snapshot);
            let url: Url = snapshot.url.parse().unwrap_or_else(|_| self.spec.page.url.clone());
            let request = ReadRequest {
                reader: call.reader,
                options: call.options.clone(),
                url,
                source: Source::Page(snapshot),
                memory: memory.clone(),
            };
            let outcome = self.readers.read(&request, &[], &self.spec.limits).await;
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

    /// Adds the later pages to the reading of the first, and leaves the tab on the last.
    async fn read_list(&self, call: &ReaderCall<'_>, mut reading: Reading) -> Result<Reading, Fault> {
        let (most, horizon) =
            (call.options.pages.unwrap_or(1).clamp(1, Watch::MOST_PAGES), reading.memory.seen.horizon);
        let (mut pages, mut is_cut_short) = (1, false);
        let mut last_start = 0;
        while let Some(next) = reading.next.take().filter(|next| self.visit.may_open(next)) {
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
                Err(fault) if self.visit.failure().is_some() => return Err(fault),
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
        self.visit.navigate(&wait, &Destination::Url(address.into()), LoadState::Load).await?;
        self.require_success(call.tab)?;
        let options = ReadOptions { page_number: number, ..call.options.clone() };
        self.read_once(
            &ReaderCall { wait: Wait::new(call.tab, SEARCH_TIME.as_millis() as u64), options, ..call.clone() },
            memory,
        )
        .await
    }

    /// A site counts as down only if it fails twice in a row.
    pub(super) async fn check_site(&self, tab: TabId, timeout_ms: u64, address: String) -> Result<Value, Fault> {
        self.readers_state.locked().output.has_checked_page = true;
        let mut answer = self.try_site(tab, timeout_ms, &address).await?;
        if answer["up"] == false {
            tokio::time::sleep(RECHECK_PAUSE).await;
            answer = self.try_site(tab, timeout_ms, &address).await?;
        }
        let state = answer["reason"].as_str().map_or_else(|| "up".into(), |reason| format!("down ({reason})"));
        self.readers_state.locked().output.summary = format!("whether the site answers; it is {state}");
        Ok(answer)
    }

    async fn try_site(&self, tab: TabId, timeout_ms: u64, address: &str) -> Result<Value, Fault> {
        let wait = Wait::new(tab, timeout_ms);
        let (status, reason) = match self
            .visit
            .navigate(&wait, &Destination::Url(address.into()), LoadState::DomContentLoaded)
            .await
        {
            // Trouble on this machine says nothing of the site.
            Err(fault)
                if !matches!(fault.kind, FaultKind::Navigation | FaultKind::Wait)
                    || self.visit.network_error() == Some(NetworkError::Offline) =>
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
                let status = self.visit.response(tab).map(|response| response.status);
                let call =
                    ReaderCall { tab, wait, target: None, reader: Reader::Check, options: ReadOptions::default() };
                match (status.filter(|status| *status >= 400), self.read_once(&call, ReaderMemory::default()).await) {
                    (_, Err(fault)) if fault.kind == FaultKind::Challenge => return Err(fault),
                    (Some(error), _) => (status, Some(format!("HTTP {error}"))),
                    (_, Err(fault)) if fault.kind == FaultKind::Navigation => (status, Some("an error page".into())),
                    _ => (status, None),
                }
            }
        };
        Ok(json!({"up": reason.is_none(), "status": status, "reason": reason}))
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
