//! Looks at a page with no script, and makes what is seen fit for a model.

use std::{fmt, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::{Opened, RunSpec, Runner, diagnosis::diagnose};
use crate::{
    domain::{Abilities, Fault, FaultKind, text::one_line},
    page::{Destination, LoadState, TabId, Visit, Wait},
    policy::security::{guard::without_query, scanner::Scanner, scrub::Scrubber},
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
    /// A JPEG, in base64.
    pub screenshot: Option<String>,
    pub flagged: Vec<String>,
}

impl PageSnapshot {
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
    expand: Option<&str>,
    picture: bool,
) -> Result<PageSnapshot, Fault> {
    let outline = visit.outline(tab, budget, expand).await?;
    let mut scanner = Scanner::default();
    scanner.inspect_hidden(&outline.hidden);
    let [url, title, outline] = [visit.url_of(tab), one_line(&outline.title), outline.text].map(|mut text| {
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
    Ok(PageSnapshot { url, title, outline, screenshot, flagged: scanner.findings() })
}

impl Runner {
    pub async fn look(&self, spec: &RunSpec, expand: Option<&str>, picture: bool) -> Result<PageSnapshot, Fault> {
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
            see(&visit, TabId::default(), &scrubber, spec.limits.outline_tokens, expand, picture).await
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
