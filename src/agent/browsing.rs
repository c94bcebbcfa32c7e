//! The agent's calls on its page: opening it, looking at it, and seeing each move through the guards.

use serde_json::Value;
use url::Url;

use super::{
    Agent,
    moves::{Intent, Move, perform},
    page_tools::{Go, PREFIX, Reference},
    watchdog::Before,
};
use crate::{
    domain::*,
    page::{HeldRequest, Stopped},
    policy::security::risk::{self, Risk},
    protocol::PageSpec,
    run::{AgentPage, PageSnapshot, RunSpec},
    tools::parse_arguments,
};

/// A sign-in can pass through several sites, each of which asks.
const MOST_BLOCKS: usize = 6;

impl Agent<'_> {
    pub(super) fn agent_page(&self) -> Result<&AgentPage, Fault> {
        self.agent_page.as_ref().ok_or_else(|| Fault::usage("No page is open. Call page_goto first."))
    }

    async fn open_agent_page(&mut self, url: &Url) -> Result<(), Fault> {
        if self.agent_page.as_ref().is_some_and(|agent_page| agent_page.tab().is_ok()) {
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
            let snapshot = agent_page.see(None, wants_picture).await?;
            agent_page.visit().pin_references(agent_page.tab()?).await.map(|()| snapshot)
        };
        let snapshot = seeing.await.inspect_err(|fault| self.news.push(format!("The page cannot be seen: {fault}")));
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
        let before = Before::of(agent_page, verb.starts_with("click")).await;
        let mut trail =
            Trail { from: before.gist.clone(), to: before.gist.clone(), url: agent_page.url(), ..Trail::default() };
        let outcome = match verb {
            "screenshot" => {
                self.wants_picture = self.models.choose(Purpose::Agent, None)?.config.takes_images();
                return Ok(if self.wants_picture { "It follows." } else { "This model takes no pictures." }.into());
            }
            "read" => agent_page.visit().main_text(agent_page.tab()?).await.map(|text| agent_page.cleaned(text)),
            "expand" => agent_page
                .see(Some(&parse_arguments::<Reference>(args)?.r#ref), false)
                .await
                .map(|snapshot| snapshot.outline),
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

    async fn act(&mut self, verb: &str, args: &Value, before: &Before, trail: &mut Trail) -> Result<String, Fault> {
        let mut intent = self.resolve_action(verb, args.clone()).await?;
        if let Some(risk) = intent.risk {
            self.confirm_risk(risk, &intent.description, intent.motion.around()).await?;
            // The page may have changed while the user was deciding.
            let agreed = std::mem::replace(&mut intent, self.resolve_action(verb, args.clone()).await?);
            if (&agreed.description, agreed.risk) != (&intent.description, intent.risk) {
                return Err(FaultKind::Element.because("Not made: the element changed while the user was deciding."));
            }
        }
        let is_weighty = self.make_move(&intent, intent.risk.is_some()).await?;
        let needs_effect = matches!(intent.motion, Move::Click(_) | Move::ClickAt(_) | Move::Press(_) | Move::Back);
        let (news, verdict) = self.verify(before, &intent.description, needs_effect, is_weighty).await;
        self.leave_passed_pages();
        let agent_page = self.agent_page()?;
        let awaited = [(news.has_download, "download", "download"), (news.has_popup, "page", "popup")]
            .into_iter()
            .find(|(is, ..)| *is);
        let action = match awaited {
            Some((_, name, event)) => {
                format!("[{name}] = await Promise.all([page.waitForEvent('{event}'), {}]);", intent.code)
            }
            None => format!("await {};", intent.code),
        };
        let consent = if intent.accepts_dialog { "page.once('dialog', dialog => dialog.accept());\n" } else { "" };
        (trail.to, trail.url) = (Before::of(agent_page, false).await.gist, agent_page.url());
        (trail.code, trail.is_weighty) = (format!("{consent}{action}"), is_weighty || news.has_download);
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
            if !is_agreed && detour.is_none() && intent.motion.acts() {
                agent_page.visit().begin_hold();
            }
            let outcome = perform(agent_page, detour.as_ref().unwrap_or(&intent.motion)).await;
            agent_page.visit().hold_posts(true);
            agent_page.accept_dialogs(false);
            let held = agent_page.visit().end_hold().await;
            if let Some(first) = held.first() {
                let requests = text::shorten(&text::list(held.iter().map(|request| &request.what)), 300);
                self.confirm_risk(
                    first.risk,
                    &format!("{}, which sends {requests}", intent.description),
                    intent.motion.around(),
                )
                .await?;
                held.into_iter().for_each(HeldRequest::release);
                is_agreed = true;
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

    /// A page can change its address with no request to stop, and is then left.
    async fn admit_or_leave(&mut self, address: &str) -> Result<(), Fault> {
        let admitted = self.admit(address).await;
        let agent_page = self.agent_page()?;
        if admitted.is_err() && agent_page.live_page.url().is_ok_and(|url| url.as_str() == address) {
            let _ = perform(agent_page, &Move::Back).await;
            agent_page.visit().lift_block();
        }
        admitted
    }

    /// For what the page has tried by itself, between two calls.
    async fn settle_blocks(&mut self) -> Result<(), Fault> {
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
