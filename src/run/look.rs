//! Looks at a page with no script, and makes what is seen fit for a model.

use std::{fmt, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::{Opened, RunSpec, Runner, diagnosis::diagnose};
use crate::{
    domain::{
        Abilities, Fault, FaultKind, Limits,
        text::{one_line, shorten},
    },
    page::{Destination, LoadState, OutlineRequest, TabId, Visit, Wait},
    policy::security::{guard::without_query, scanner::Scanner, scrub::Scrubber},
    reader::{ReadRequest, Reader, Source},
};

const OPEN_MS: u64 = 30_000;
const READ_MS: u64 = 4000;
const LOOK_TIME: Duration = Duration::from_secs(90);

/// A page, with secrets scrubbed and the scanner applied.
#[derive(Clone, Default)]
pub struct PageSnapshot {
    pub url: String,
    pub title: String,
    pub outline: String,
    /// The same without locators.
    pub bare_outline: String,
    /// A JPEG, in base64.
    pub screenshot: Option<String>,
    pub flagged: Vec<String>,
}

impl PageSnapshot {
    /// For a model that acts by references, or only reads.
    pub fn without_locators(&self) -> String {
        format!("url: {}\ntitle: {}\n{}\n", self.url, self.title, self.bare_outline)
    }

    pub fn picture(&self) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.screenshot.as_ref()?).ok()
    }
}

impl fmt::Display for PageSnapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "url: {}\ntitle: {}\n{}", self.url, self.title, self.outline)
    }
}

pub(super) async fn see(
    visit: &Visit,
    tab: TabId,
    scrubber: &Scrubber,
    budget: usize,
    wanted: OutlineRequest<'_>,
    picture: bool,
) -> Result<PageSnapshot, Fault> {
    let outline = visit.outline(tab, budget, wanted).await?;
    let mut scanner = Scanner::default();
    scanner.inspect_hidden(&outline.hidden);
    let [url, title, outline, bare_outline] = [visit.url_of(tab), one_line(&outline.title), outline.text, outline.bare]
        .map(|mut text| {
            scrubber.text(&mut text);
            scanner.clean(&text)
        });
    let mut screenshot = None;
    if picture {
        // The outline is cut to a budget, and the picture is not.
        let mut shown = Scanner::default();
        let text = visit.read(Wait::new(tab, READ_MS), None, "allText", &json!([])).await?;
        shown.clean(text.as_str().unwrap_or_default());
        let private = [scanner.masked(), shown.masked(), shown.planted_words(), scrubber.spellings().to_vec()].concat();
        screenshot = visit.screenshot(tab, false, true, &private).await.ok();
    }
    Ok(PageSnapshot { url, title, outline, bare_outline, screenshot, flagged: scanner.findings() })
}

impl Runner {
    /// Puts what the readers find on the page at the top of its outline, where no budget can cut it.
    pub(super) async fn add_previews(
        &self,
        snapshot: &mut PageSnapshot,
        visit: &Visit,
        tab: TabId,
        scrubber: &Scrubber,
        limits: &Limits,
    ) -> Option<()> {
        let source = Source::Page(visit.snapshot(&Wait::new(tab, READ_MS), None).await.ok()?.snapshot);
        let (options, memory) = Default::default();
        let mut request =
            ReadRequest { reader: Reader::Offer, options, url: snapshot.url.parse().ok()?, source, memory };
        let cleaned = |mut text: String| {
            scrubber.text(&mut text);
            Scanner::default().clean(&shorten(&one_line(&text), 400))
        };
        let offer = self
            .readers
            .read(&request, &[], limits)
            .await
            .ok()
            .filter(|offer| offer.currency.is_some() && !offer.value["price"].is_null());
        if let Some(offer) = offer.map(|offer| cleaned(offer.value.to_string())) {
            snapshot.outline.insert_str(0, &format!("page.offer() gives: {offer}\n"));
            snapshot.bare_outline.insert_str(0, &format!("The page's offer seems to be: {offer}\n"));
        } else {
            request.reader = Reader::Items;
            let items = self.readers.read(&request, &[], limits).await.ok().filter(|items| !items.items.is_empty())?;
            snapshot.outline.insert_str(0, &format!("page.items() reads {}\n", cleaned(items.summary)));
        }
        Some(())
    }

    pub async fn look(&self, spec: &RunSpec, wanted: OutlineRequest<'_>, picture: bool) -> Result<PageSnapshot, Fault> {
        let Opened { visit, scrubber, login, .. } = self.open(spec, None, Default::default()).await?;
        let looking = async {
            let wait = Wait::new(TabId::default(), OPEN_MS);
            let response = visit
                .navigate(&wait, &Destination::Url(spec.page.url.to_string()), LoadState::DomContentLoaded)
                .await?;
            let is_file = || {
                FaultKind::Navigation
                    .because("That address is a file to download, not a page. Give the page that links to it.")
            };
            let status = response.ok_or_else(is_file)?.status;
            visit.wait_until_stable(TabId::default()).await?;
            if status >= 400 {
                let why = format!(
                    "{} answered HTTP {status}. Check the address, or try again later.",
                    without_query(&visit.url())
                );
                return Err(FaultKind::Navigation.because(why));
            }
            let mut snapshot =
                see(&visit, TabId::default(), &scrubber, spec.limits.outline_tokens, wanted, picture).await?;
            if wanted.expand.or(wanted.find).is_none() {
                self.add_previews(&mut snapshot, &visit, TabId::default(), &scrubber, &spec.limits).await;
            }
            Ok(snapshot)
        };
        let hung =
            |_| FaultKind::Wait.because("The page does not answer. Try again, or try a lighter page of the site.");
        let seen = tokio::time::timeout(LOOK_TIME, looking)
            .await
            .map_err(hung)?
            .map_err(|fault| visit.failure().unwrap_or(fault));
        let turned_away = tokio::time::timeout(
            LOOK_TIME / 10,
            diagnose(&visit, spec, &Abilities::default(), seen.as_ref().err(), false),
        )
        .await;
        let mut seen = turned_away.ok().flatten().map_or(seen, Err);
        if let Err(fault) = &mut seen {
            self.offer_login(spec, visit.status(), fault).await;
        }
        self.close(spec, &visit, login.filter(|_| seen.is_ok())).await?;
        seen
    }
}
