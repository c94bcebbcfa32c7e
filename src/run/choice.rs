//! Runs a script over HTTP where that has been shown to be right, and in the browser otherwise.

use std::sync::Mutex;

use futures::future::BoxFuture;
use jiff::Timestamp;
use serde_json::json;

use super::{Observer, Outcome, RunSpec, Runner, Script, execution::cancelled, http_run::HttpRun};
use crate::{
    domain::{Fault, FaultKind, FetchMemory, FetchMode, Fetched, FetchedBy, PageOptions, SiteData, text},
    http::CookieChange,
    lock::Lock,
    page::BrowserConfigs,
    policy::task::{
        fetching::{self, AGREEMENTS_NEEDED, Stage},
        news::Success,
    },
};

/// What the choice goes by, besides the script and its page.
pub struct FetchPlan<'a> {
    pub browsers: &'a BrowserConfigs,
    /// None for a run that leaves no memory, such as a trial.
    pub memory: Option<&'a FetchMemory>,
    /// Why it belongs in the browser, if that is known before it runs.
    pub needs_browser: Option<&'static str>,
    pub uses_readers: bool,
    /// Whether a result would change nothing and tell no one.
    pub is_quiet: &'a (dyn Fn(&Success) -> bool + Sync),
}

struct Choice<'a> {
    runner: &'a Runner,
    plan: FetchPlan<'a>,
    spec: &'a RunSpec,
    script: Script,
    observer: &'a dyn Observer,
    memory: FetchMemory,
}

impl Runner {
    /// Only one way's outcome is returned, so nothing is committed twice.
    pub async fn fetch(&self, plan: FetchPlan<'_>, spec: &RunSpec, script: Script, observer: &dyn Observer) -> Outcome {
        let options = PageOptions { fetch: None, ..spec.page.options.clone() };
        let subject =
            text::checksum(&json!([script.source, options, spec.page.grants.login]).to_string())[..16].to_owned();
        let kept = plan.memory.filter(|memory| memory.subject == subject).cloned();
        let memory = kept.unwrap_or(FetchMemory { subject, ..FetchMemory::default() });
        let mut choice = Choice { runner: self, plan, spec, script, observer, memory };
        let (mut outcome, fetched) = Box::pin(choice.run()).await;
        if let Err(fault) = &mut outcome.ending {
            self.offer_login(spec, outcome.status, fault).await;
        }
        let fetch_memory = choice.plan.memory.map(|_| Box::new(choice.memory));
        Outcome { fetched: Some(fetched), fetch_memory, ..outcome }
    }
}

fn by_browser(reason: impl Into<String>) -> Fetched {
    Fetched { by: FetchedBy::Browser, reason: reason.into() }
}

impl Choice<'_> {
    async fn run(&mut self) -> (Outcome, Fetched) {
        let (mode, stage) = (self.spec.page.options.fetch, fetching::stage(&self.memory, Timestamp::now()));
        if mode == Some(FetchMode::Http) {
            let run = self.over_http(&stage, self.observer).await;
            return self.accept(run, &stage, Verdict::Final("--fetch says so"));
        }
        let is_chosen = (mode == Some(FetchMode::Browser)).then_some("--fetch says so");
        if let Some(reason) = is_chosen.or(self.plan.needs_browser) {
            self.memory = FetchMemory::default();
            return (self.in_browser().await, by_browser(reason));
        }
        let may_read_files =
            self.plan.uses_readers || [".feed(", ".json("].iter().any(|call| self.script.source.contains(call));
        // A site may sign out a program that it does not know, so a login goes to the browser first.
        let tries_http_first = may_read_files && self.memory.agreements == 0 && self.spec.page.grants.login.is_none();
        match &stage {
            Stage::Waiting(reason) if self.has_browser() => (self.in_browser().await, by_browser(reason)),
            Stage::Comparing if !tries_http_first && self.has_browser() => self.browser_first().await,
            _ => self.http_first(&stage).await,
        }
    }

    fn has_browser(&self) -> bool {
        !self.plan.browsers.is_empty() || self.runner.browsers.is_installed(self.spec.browser.as_deref())
    }

    /// A site that fails is spared the second request.
    async fn browser_first(&mut self) -> (Outcome, Fetched) {
        let cookies_at_start = self.runner.saved_cookies(self.spec).await;
        let outcome = self.in_browser().await;
        if self.plan.memory.is_none() {
            return (outcome, by_browser("a single run cannot be compared"));
        } else if !outcome.is_good() {
            return (outcome, by_browser("HTTP has not been proven for it yet"));
        }
        let mut run = self.try_http(&Stage::Comparing, &HeldLog::default()).await;
        let cookies = run.cookies.take();
        let agreements = self.memory.agreements;
        let reason = self.compare(run, &outcome, None);
        let has_agreed = self.memory.agreements > agreements;
        self.save_cookies(
            cookies.map(|change| if has_agreed { change } else { change.only_renewals(&cookies_at_start) }),
        )
        .await;
        (outcome, by_browser(reason))
    }

    async fn http_first(&mut self, stage: &Stage) -> (Outcome, Fetched) {
        let log = HeldLog { most_bytes: self.spec.limits.log_kb.saturating_mul(1024), ..HeldLog::default() };
        let run = self.over_http(stage, &log).await;
        let occasion = match self.judge(&run, stage) {
            Err(occasion) => occasion,
            Ok(verdict) => {
                log.pass_on(self.observer);
                return self.accept(run, stage, verdict);
            }
        };
        let mut outcome = self.in_browser().await;
        if let Err(fault) = &mut outcome.ending
            && fault.kind == FaultKind::Browser
            && !self.has_browser()
        {
            let scripts = "the page has scripts, which may change what it shows (--fetch http takes its HTML as it is)";
            let needs = run.outcome.ending.as_ref().err().filter(|fault| fault.kind == FaultKind::Browser);
            let why = needs.map_or(scripts, |fault| &fault.message);
            fault.message = format!("This cannot be checked without a browser, as {why}. {}", fault.message);
            return (outcome, by_browser(why));
        }
        let reason = self.compare(run, &outcome, occasion);
        (outcome, by_browser(reason))
    }

    /// The error is what calls for the browser, unless that is only the comparing.
    fn judge(&self, run: &HttpRun, stage: &Stage) -> Result<Verdict, Option<&'static str>> {
        let (ending, has_scripts) = (&run.outcome.ending, run.digests.is_some_and(|digests| digests.scripts.is_some()));
        match ending.as_ref().map_err(|fault| fault.kind) {
            Err(FaultKind::Cancelled) => return Ok(Verdict::Final("it was cancelled before it needed the browser")),
            Err(FaultKind::Browser) => return Err(None),
            _ => {}
        }
        let good = ending.as_ref().ok().filter(|_| run.outcome.is_good() && run.doubt.is_none());
        let is_quiet =
            || good.is_some_and(|success| success.state == self.script.state && (self.plan.is_quiet)(success));
        let is_first = self.script.expectation.baseline().is_none();
        let objection = match run.digests {
            // A site may give a program a short text in place of the page that it gave the browser.
            None if good.is_some() && (self.memory.reads_files || is_first) => {
                return Ok(Verdict::Final("it reads a feed or a file"));
            }
            _ if matches!(stage, Stage::Comparing | Stage::Waiting(_)) => None,
            _ if good.is_none() => Some("a failure or a doubt over HTTP had to be confirmed"),
            _ if !is_quiet() => Some("a change seen over HTTP had to be confirmed"),
            _ if *stage == Stage::AuditDue || self.memory.reads_files => Some("HTTP was due for an audit"),
            None => Some("the site gave a file in place of its page"),
            Some(digests) => match fetching::reason_to_audit(&self.memory, digests) {
                None => return Ok(Verdict::Unchanged),
                reason => reason,
            },
        };
        let is_refused = run.outcome.status >= Some(400) && ending.is_err();
        if (!has_scripts || is_refused) && !self.has_browser() {
            return Ok(Verdict::Final("no browser is installed; linked style sheets were not applied"));
        }
        Err(objection)
    }

    async fn over_http(&self, stage: &Stage, observer: &dyn Observer) -> HttpRun {
        let mut run = self.try_http(stage, observer).await;
        self.save_cookies(run.cookies.take()).await;
        run
    }

    async fn save_cookies(&self, change: Option<CookieChange>) {
        let Some(CookieChange { before, after }) = change else { return };
        let [before, after] = [before, after].map(|cookies| SiteData { cookies, ..SiteData::default() });
        if let Err(fault) = self.runner.refresh_login(self.spec, before, after).await {
            self.observer.log(format!("the login was not refreshed: {fault}"));
        }
    }

    /// It leaves the saved login as it is.
    async fn try_http(&self, stage: &Stage, observer: &dyn Observer) -> HttpRun {
        let mut script = self.script.clone();
        if !self.memory.readers.is_empty() {
            script.readers.clone_from(&self.memory.readers);
        }
        // An audit also catches a site that wrongly answers "not modified".
        let is_forced = self.spec.page.options.fetch == Some(FetchMode::Http);
        let may_skip = *stage == Stage::Earned || is_forced && self.memory.unchecked_runs > 0;
        let last = self.memory.last_run.as_ref().filter(|_| may_skip);
        Box::pin(self.runner.execute_over_http(self.spec, &script, last, observer)).await
    }

    async fn in_browser(&mut self) -> Outcome {
        if self.script.cancel.run_until_cancelled(self.observer.awaiting_browser()).await.is_none() {
            return Outcome::unstarted(cancelled());
        }
        Box::pin(self.runner.execute_among(self.plan.browsers, self.spec, self.script.clone(), self.observer)).await
    }

    fn accept(&mut self, run: HttpRun, stage: &Stage, verdict: Verdict) -> (Outcome, Fetched) {
        let (memory, mut outcome) = (&mut self.memory, run.outcome);
        let reason = match (verdict, &mut outcome.ending) {
            (Verdict::Unchanged, Ok(success)) => {
                fetching::note_unchanged(memory, run.digests.unwrap_or_default());
                memory.readers.extend(std::mem::replace(&mut success.read.memories, self.script.readers.clone()));
                format!("it has agreed with the browser {} times in a row", memory.agreements)
            }
            (Verdict::Unchanged, Err(_)) => String::new(),
            (Verdict::Final(reason), ending) => {
                memory.readers.clear();
                if ending.is_ok() && run.digests.is_none() && *stage != Stage::Earned {
                    fetching::note_agreement(memory, None, Timestamp::now());
                } else if run.digests.is_none() {
                    memory.unchecked_runs += 1;
                } else {
                    // Nothing has been compared, so nothing is earned.
                    let unchecked_runs = (memory.unchecked_runs + 1) % fetching::RUNS_PER_AUDIT;
                    *memory = FetchMemory { subject: memory.subject.clone(), unchecked_runs, ..FetchMemory::default() };
                }
                reason.into()
            }
        };
        memory.last_run = run.repeatable;
        if let Some(fault) = outcome.ending.as_ref().err().filter(|fault| fault.kind == FaultKind::Browser) {
            let why = format!("This needs a browser, as {}. Use --fetch auto.", fault.message);
            outcome = Outcome::new(Err(Fault::script(why).at(fault.line)));
        }
        if let Err(fault) = &outcome.ending {
            self.observer.log(format!("failed: {}", fault.located()));
        }
        (outcome, Fetched { by: FetchedBy::Http, reason })
    }

    /// Notes whether both ways gave the same, and returns why the browser was used.
    fn compare(&mut self, run: HttpRun, in_browser: &Outcome, occasion: Option<&str>) -> String {
        let (memory, now) = (&mut self.memory, Timestamp::now());
        if in_browser
            .ending
            .as_ref()
            .is_err_and(|fault| matches!(fault.kind, FaultKind::Browser | FaultKind::Cancelled))
        {
            return occasion.unwrap_or("HTTP has not been proven for it yet").into();
        }
        let difference = match (run.outcome.ending, in_browser.ending.as_ref().ok().filter(|_| in_browser.is_good())) {
            (Err(fault), _) if fault.kind == FaultKind::Browser => fault.message,
            (Err(fault), _) if fault.kind == FaultKind::Cancelled => return "it was cancelled".into(),
            // The site is failing, which says nothing of HTTP.
            (Err(_), None) => return occasion.unwrap_or("it failed over HTTP too").into(),
            (Ok(own), None) if own.doubt.is_some() => return occasion.unwrap_or("its result is in doubt").into(),
            (Ok(_), None) => "the browser met trouble that HTTP did not see".into(),
            (Err(fault), Some(_)) => {
                format!("it fails over HTTP ({})", text::shorten(fault.message.trim_end_matches('.'), 120))
            }
            (Ok(_), Some(_)) if let Some(doubt) = run.doubt => doubt.into(),
            (Ok(own), Some(theirs))
                if (&own.result, &own.messages, &own.state) != (&theirs.result, &theirs.messages, &theirs.state) =>
            {
                "HTTP gives another result than the browser".into()
            }
            (Ok(own), Some(_)) => {
                fetching::note_agreement(memory, run.digests, now);
                memory.last_run = run.repeatable;
                memory.readers.extend(own.read.memories);
                memory.readers.retain(|_, _| run.digests.is_some());
                let so_far = memory.agreements;
                return match occasion {
                    Some(occasion) => format!("{occasion}; both ways agree"),
                    None if self.plan.memory.is_none() => "a single run cannot be compared".into(),
                    None if run.digests.is_none() => "it has not read this file over HTTP before".into(),
                    None => format!("HTTP has agreed with it {so_far} of the {AGREEMENTS_NEEDED} times that it must"),
                };
            }
        };
        fetching::note_disagreement(memory, difference.clone(), now);
        difference
    }
}

/// Why an outcome over HTTP stands.
enum Verdict {
    /// The page has earned HTTP, and nothing has changed.
    Unchanged,
    /// The browser has no say, for this reason.
    Final(&'static str),
}

/// The log of a try whose outcome may not be taken.
#[derive(Default)]
struct HeldLog {
    /// With their bytes.
    lines: Mutex<(Vec<String>, usize)>,
    most_bytes: usize,
}

impl HeldLog {
    fn pass_on(&self, observer: &dyn Observer) {
        for line in std::mem::take(&mut self.lines.locked().0) {
            observer.log(line);
        }
    }
}

impl Observer for HeldLog {
    fn log(&self, text: String) {
        let (lines, bytes) = &mut *self.lines.locked();
        if *bytes < self.most_bytes {
            *bytes += text.len() + 1;
            lines.push(text);
        }
    }

    fn acting(&self) -> BoxFuture<'_, Result<(), Fault>> {
        Box::pin(async { Err(Fault::bug()) })
    }

    fn ask(&self, _: String, _: bool) -> BoxFuture<'_, Result<String, Fault>> {
        Box::pin(async { Err(Fault::bug()) })
    }
}
