//! The agent's calls on its page: opening it, looking at it, and seeing each move through the guards.

use serde_json::Value;
use url::Url;

use super::{
    Agent,
    moves::{Intent, Move, perform},
    page_tools::{Extract, Find, Go, MOST_TIMES, PREFIX, Reference},
    watchdog::Before,
};
use crate::{
    domain::*,
    page::{HeldRequest, OutlineReader, OutlineRequest, Stopped},
    policy::security::risk::{self, Risk},
    protocol::PageSpec,
    run::{AgentPage, PageSnapshot, RunSpec},
    tools::parse_arguments,
};

/// A sign-in can pass through several sites, each of which asks.
const MOST_BLOCKS: usize = 6;

/// A block is the user's to decide on. Any other failure ends the page.
fn has_crashed(agent_page: &AgentPage) -> bool {
    agent_page.visit().failure().is_some_and(|fault| fault.kind != FaultKind::Blocked)
}

impl Agent<'_> {
    pub(super) fn agent_page(&self) -> Result<&AgentPage, Fault> {
        self.agent_page.as_ref().ok_or_else(|| Fault::usage("No page is open. Call page_goto first."))
    }

    async fn open_agent_page(&mut self, url: &Url) -> Result<(), Fault> {
        if self.agent_page.as_ref().is_some_and(|agent_page| agent_page.tab().is_ok() && !has_crashed(agent_page)) {
            return Ok(());
        }
        let config = self.config()?;
        let page = PageSpec { url: url.clone(), grants: self.grants(), options: self.job.options.clone() };
        let spec = RunSpec { page, browser: config.browser(self.models.environment), limits: config.limits };
        let agent_page = self.agent_page.insert(self.runner().agent_page(spec).await?);
        self.host.page_changed(Some(agent_page.live_page.clone()));
        Ok(())
    }

    /// At the start, and when the job is taken up again. An address that may do something is not opened twice.
    pub(super) async fn return_to_page(&mut self) {
        let Some(url) = self.job.progress.page.clone().filter(|_| self.agent_page.is_none()) else { return };
        let is_fresh = self.steps.is_empty();
        if !is_fresh && risk::of_address(&url).is_some() {
            return self.news.push("errand has restarted, and the page is closed.".into());
        }
        let opening = async {
            self.admit(url.as_str()).await?;
            self.open_agent_page(&url).await?;
            self.make_move(&Intent::go(url.clone()), false).await
        };
        match opening.await {
            Ok(_) if is_fresh => {}
            Ok(_) => self
                .news
                .push("The page has been opened afresh. What you typed in it, and any sign-in, may be gone.".into()),
            Err(fault) => self.news.push(format!("{url} could not be opened: {fault}")),
        }
    }

    /// With nothing in it if there is no page.
    pub(super) async fn look(&mut self, wants_picture: bool) -> PageSnapshot {
        if let Err(fault) = self.settle_blocks().await {
            self.news.push(fault.message);
        }
        let Some(agent_page) = &self.agent_page else { return PageSnapshot::default() };
        let seeing = async {
            let snapshot = agent_page.overview(self.models.runner, wants_picture).await?;
            agent_page.visit().pin_references(agent_page.tab()?).await.map(|()| snapshot)
        };
        let snapshot = seeing.await.inspect_err(|fault| {
            let place = text::list(&self.job.progress.page);
            self.news.push(format!("The page {place} cannot be seen: {fault} page_goto opens it afresh."));
        });
        self.job.progress.page = agent_page.url();
        snapshot.ok().filter(|_| self.job.progress.page.is_some()).unwrap_or_default()
    }

    pub(super) async fn call_on_page(&mut self, at: usize, tool: &str, args: Value) -> Result<String, Fault> {
        let verb = tool.trim_start_matches(PREFIX);
        if verb == "goto" {
            let Go { url } = parse_arguments(args.clone())?;
            let url = self.resolve(&url)?;
            self.admit(url.as_str()).await?;
            self.open_agent_page(&url).await?;
        }
        self.settle_blocks().await?;
        let agent_page = self.agent_page()?;
        let before = Before::action(agent_page, verb).await;
        let mut trail =
            Trail { from: before.gist.clone(), to: before.gist.clone(), url: agent_page.url(), ..Trail::default() };
        let outcome = match verb {
            "screenshot" => {
                self.wants_picture = self.models.choose(Purpose::Agent, None)?.config.takes_images();
                return Ok(if self.wants_picture { "It follows." } else { "This model takes no pictures." }.into());
            }
            "read" => agent_page.visit().main_text(agent_page.tab()?).await.map(|text| agent_page.cleaned(text)),
            "expand" | "find" => {
                let expand = parse_arguments::<Reference>(args.clone()).ok().map(|wanted| wanted.r#ref);
                let find = parse_arguments::<Find>(args).ok().map(|wanted| wanted.words);
                let wanted =
                    OutlineRequest { reader: OutlineReader::Agent, expand: expand.as_deref(), find: find.as_deref() };
                let snapshot = agent_page.see(wanted, false).await;
                agent_page.visit().pin_references(agent_page.tab()?).await?;
                snapshot.map(|snapshot| {
                    trail.found = snapshot.outline;
                    snapshot.bare_outline
                })
            }
            "extract" => self.extract(at, parse_arguments(args)?, &mut trail).await,
            _ => self.act(verb, &args, &before, &mut trail).await,
        };
        self.calls()[at].trail = Some(trail);
        let agent_page = self.agent_page()?;
        // An error quotes the page.
        outcome.map_err(|fault| Fault { message: agent_page.cleaned(fault.message.clone()), ..fault })
    }

    pub(super) fn resolve(&self, address: &str) -> Result<Url, Fault> {
        let base = self.job.progress.page.as_ref().filter(|_| address.starts_with(['/', '?', '#', '.']));
        parse_address(base.and_then(|base| base.join(address).ok()).as_ref().map_or(address, Url::as_str))
    }

    /// The rows go from the page to the table, and the model sees only the first.
    async fn extract(&mut self, at: usize, Extract { columns }: Extract, trail: &mut Trail) -> Result<String, Fault> {
        let agent_page = self.agent_page()?;
        let mut found = agent_page.visit().rows_like(agent_page.tab()?, &columns).await?;
        for cell in found.rows.iter_mut().flat_map(|row| row.values_mut()) {
            *cell = cell.as_str().map_or(Value::Null, |text| agent_page.scrubbed(text.into()).into());
        }
        let first =
            agent_page.cleaned(text::shorten(&Value::from_iter(found.rows.iter().take(2).cloned()).to_string(), 600));
        let (count, source) = (text::count(found.rows.len(), "row"), trail.url.clone().ok_or_else(Fault::bug)?);
        let total = self.take_rows(at, found.rows, &source)?;
        trail.code =
            format!("rows.push(...await page.{}.extract({}));", found.locator, serde_json::json!(found.fields));
        trail.is_weighty = true;
        Ok(format!("Read {count}, beginning with {first}. {total}"))
    }

    async fn confirmed_intent(&mut self, verb: &str, args: &Value, is_again: bool) -> Result<Intent, Fault> {
        let intent = self.resolve_action(verb, args.clone(), is_again).await?;
        let Some(risk) = intent.risk else { return Ok(intent) };
        self.confirm_risk(risk, &intent.description, intent.motion.around()).await?;
        // The page may have changed while the user was deciding.
        let now = self.resolve_action(verb, args.clone(), is_again).await?;
        if (&now.description, now.risk) != (&intent.description, intent.risk) {
            return Err(FaultKind::Element.because("Not made: the element changed while the user was deciding."));
        }
        Ok(now)
    }

    async fn act(&mut self, verb: &str, args: &Value, before: &Before, trail: &mut Trail) -> Result<String, Fault> {
        let times = args["times"].as_u64().unwrap_or(1);
        if !(1..=MOST_TIMES.into()).contains(&times) {
            return Err(Fault::usage(format!("times is from 1 to {MOST_TIMES}.")));
        }
        let mut intent = self.confirmed_intent(verb, args, false).await?;
        let repeats = if times > 1 { format!(", {times} times") } else { String::new() };
        trail.description = self.agent_page()?.scrubbed(format!("{}{repeats}", intent.description));
        let (code, mut is_weighty) = (intent.code.clone(), false);
        // Each time is judged anew, since "Next" may have become "Pay".
        for made in 1..=times {
            intent.is_hurried = made < times && intent.risk.is_none();
            is_weighty |= self.make_move(&intent, intent.risk.is_some() || intent.signs_in).await? && !intent.signs_in;
            if made < times {
                let stopped =
                    |fault: Fault| fault.kind.because(format!("It was made {made} of {times} times. {fault}"));
                intent = self.confirmed_intent(verb, args, true).await.map_err(stopped)?;
            }
        }
        let needs_effect =
            matches!(intent.motion, Move::Click(_) | Move::ClickAt(_) | Move::Press(_) | Move::Drag(..) | Move::Back);
        let (news, verdict) = self.verify(before, &intent.description, needs_effect, is_weighty).await;
        self.leave_passed_pages();
        let agent_page = self.agent_page()?;
        let awaited = [(news.has_download, "download", "download"), (news.has_popup, "page", "popup")]
            .into_iter()
            .find(|(is, ..)| *is);
        let action = match awaited {
            Some((_, name, event)) => {
                format!("[{name}] = await Promise.all([page.waitForEvent('{event}'), {code}]);")
            }
            None if times > 1 => format!("for (let count = 0; count < {times}; count++) await {code};"),
            None => format!("await {code};"),
        };
        let consent = if intent.accepts_dialog { "page.once('dialog', dialog => dialog.accept());\n" } else { "" };
        (trail.to, trail.url) = (Before::of(agent_page).await.gist, agent_page.url());
        (trail.code, trail.is_weighty) =
            (format!("{consent}{action}"), is_weighty || intent.signs_in || news.has_download);
        trail.was_agreed = is_weighty;
        self.job.progress.page.clone_from(&trail.url);
        verdict
    }

    /// Returns whether the user had to agree to it.
    async fn make_move(&mut self, intent: &Intent, mut is_agreed: bool) -> Result<bool, Fault> {
        let mut detour = None;
        for _ in 0..MOST_BLOCKS {
            let agent_page = self.agent_page()?;
            let is_search =
                matches!(&intent.motion, Move::Click(element) if element.control.is_search && element.control.submits);
            agent_page.visit().hold_posts(!is_agreed && !is_search);
            agent_page.accept_dialogs(intent.accepts_dialog);
            let (tab, acts) = (agent_page.tab()?, detour.is_none() && intent.motion.acts());
            if acts {
                agent_page.visit().begin_action(tab, is_agreed).await;
            }
            let outcome = perform(agent_page, detour.as_ref().unwrap_or(&intent.motion), intent.is_hurried).await;
            agent_page.visit().hold_posts(true);
            agent_page.accept_dialogs(false);
            if acts {
                let held = agent_page.visit().end_action(tab).await;
                is_agreed |= self.decide_on(held, &intent.description, intent.motion.around()).await?;
            }
            let Some((Stopped { address, posts }, fault)) = self.agent_page()?.visit().lift_block() else {
                return outcome.map(|()| is_agreed);
            };
            match (fault.grant.is_some(), posts) {
                (true, _) => self.admit_or_leave(&address).await?,
                (false, true) if !is_agreed => {
                    self.confirm_risk(
                        Risk::Sending,
                        &format!("{}, which sends a form", intent.description),
                        intent.motion.around(),
                    )
                    .await?;
                    is_agreed = true;
                }
                (false, _) => return Err(fault),
            }
            // A form that was stopped has not been sent. What led to any other page may have had its effect, so that page
            // is opened, and the move is not made twice.
            detour = if posts { detour } else { Some(Move::Go(parse_address(&address)?)) };
        }
        Err(FaultKind::Navigation.because("That leads through too many sites."))
    }

    /// Returns whether there was anything to agree to.
    async fn decide_on(&mut self, held: Vec<HeldRequest>, description: &str, around: &str) -> Result<bool, Fault> {
        let requests = text::shorten(&text::list(held.iter().map(|request| &request.what)), 300);
        let decision = match held.first() {
            Some(first) => self
                .confirm_risk(first.risk, &format!("{description}, which sends {requests}"), around)
                .await
                .map(|()| true),
            None => Ok(false),
        };
        let agent_page = self.agent_page()?;
        // A page that is blocked has no tab to give, and its block is decided on next.
        agent_page.visit().decide(agent_page.tab().unwrap_or_default(), held, decision.is_ok()).await;
        decision
    }

    /// A page can change its address with no request to stop, and is then left.
    async fn admit_or_leave(&mut self, address: &str) -> Result<(), Fault> {
        let admitted = self.admit(address).await;
        let agent_page = self.agent_page()?;
        if admitted.is_err() && agent_page.live_page.url().is_ok_and(|url| url.as_str() == address) {
            let _ = perform(agent_page, &Move::Back, false).await;
            agent_page.visit().lift_block();
        }
        admitted
    }

    /// For what the page has tried by itself, between two calls.
    pub(super) async fn settle_blocks(&mut self) -> Result<(), Fault> {
        let late = self.agent_page.as_ref().map(|agent_page| agent_page.visit().late_requests()).unwrap_or_default();
        if !late.is_empty() {
            self.decide_on(late, "finish its last action", "").await?;
            self.agent_page()?.visit().wait_for_answers().await;
        }
        let Some((Stopped { address, posts }, fault)) =
            self.agent_page.as_ref().and_then(|agent_page| agent_page.visit().lift_block())
        else {
            return Ok(());
        };
        if posts || fault.grant.is_none() {
            self.news.push(fault.message);
            return Ok(());
        }
        self.admit_or_leave(&address).await?;
        self.make_move(&Intent::go(parse_address(&address)?), false).await.map(drop)
    }
}
