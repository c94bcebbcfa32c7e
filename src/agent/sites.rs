//! Where the agent may go, and what it may do there. The user decides, through the guard; the model is never asked.

use jiff::{SignedDuration, Timestamp};
use url::Url;

use super::Agent;
use crate::{
    domain::*,
    policy::security::{guard, risk::Risk},
};

const A_WHILE: SignedDuration = SignedDuration::from_hours(30 * 24);

fn denied(what: &str) -> Fault {
    FaultKind::Approval.because(format!("The user did not allow {what}."))
}

impl Agent<'_> {
    pub(super) fn grants(&self) -> Grants {
        self.job.grants.with(&self.passing.iter().cloned().map(Grant::Path).collect::<Vec<_>>())
    }

    fn regrant(&self) {
        self.agent_page.iter().for_each(|agent_page| agent_page.visit().regrant(self.grants()));
    }

    /// A sensitive page asks again once it has been left.
    pub(super) fn leave_passed_pages(&mut self) {
        let here = self
            .agent_page
            .as_ref()
            .and_then(|agent_page| agent_page.live_page.url().ok())
            .and_then(|url| guard::sensitive_route(&url));
        self.passing.retain(|route| Some(route) == here.as_ref());
        self.regrant();
    }

    pub(super) async fn admit(&mut self, address: &str) -> Result<(), Fault> {
        while let Err(fault) = guard::admit(&self.grants(), address) {
            let (Some(grant), Ok(url)) = (&fault.grant, address.parse::<Url>()) else { return Err(fault) };
            match grant {
                Grant::Host(host) if self.may_open(host, &url).await? => self.job.grants.add(grant.clone()),
                Grant::Path(route) if guard::is_sign_in(address) && self.has_secret_for(&url).await => {
                    self.passing.push(route.clone())
                }
                Grant::Path(route) => {
                    let page = guard::without_query(address);
                    self.confirm(format!("Let the agent open {page}? It is a sensitive page."), "that page").await?;
                    self.passing.push(route.clone());
                }
                _ => return Err(denied(&text::list(Host::of(&url)))),
            }
            self.regrant();
        }
        Ok(())
    }

    async fn has_secret_for(&self, url: &Url) -> bool {
        if self.job.grants.secrets.is_empty() {
            return false;
        }
        let secrets = self.runner().vault.read().await.map(|vault| vault.secrets).unwrap_or_default();
        self.job.grants.secrets.iter().filter_map(|name| secrets.get(name)).any(|secret| secret.site.covers(url))
    }

    async fn may_open(&mut self, host: &Host, url: &Url) -> Result<bool, Fault> {
        let (store, group, now) = (&self.runner().store, self.group, Timestamp::now());
        let mut known = group.sites.lock().await;
        let rules: Vec<SiteRule> = store.site_rules()?.into_iter().filter(|rule| rule.host.covers(url)).collect();
        if rules.iter().any(|rule| rule.allowed_until.is_none()) {
            return Ok(false);
        }
        if let Some(is_allowed) = known.get(host) {
            return Ok(*is_allowed);
        }
        if rules.iter().any(|rule| rule.allowed_until > Some(now)) || self.job.settings.all_sites && is_public(url) {
            return Ok(true);
        }
        // With its query, since that is where data would leave.
        let text = format!("Let the agent use {host}? It wants {}", text::shorten(url.as_str(), 400));
        let answer = self.ask(self.question(text, &["no", "this time", "30 days", "never"])).await?;
        if let "30 days" | "never" = answer.as_str() {
            let rule = SiteRule {
                host: host.clone(),
                allowed_until: now.checked_add(A_WHILE).ok().filter(|_| answer != "never"),
            };
            let saved = store.commit(move |_, changes| {
                changes.put_site_rule(&rule);
                Ok(())
            });
            saved.await?;
        }
        // Other words than an answer decide nothing for later.
        if answer == "no" && self.host.is_addressed() {
            return Ok(false);
        }
        Ok(*known.entry(host.clone()).or_insert(!answer.starts_with('n')))
    }

    async fn confirm(&mut self, question: String, what: &str) -> Result<(), Fault> {
        if self.ask(self.question(question, &["no", "yes"])).await? == "yes" { Ok(()) } else { Err(denied(what)) }
    }

    /// Every time: neither `--yes` nor any setting answers it.
    pub(super) async fn confirm_risk(&mut self, risk: Risk, description: &str, around: &str) -> Result<(), Fault> {
        let place = self.job.progress.page.as_ref().map(|url| format!(" on {}", guard::without_query(url.as_str())));
        let around = self.agent_page()?.cleaned(around.into());
        let around = if around.is_empty() { around } else { format!("\nThere the page says: {around}") };
        self.confirm(
            format!("Let the agent {description}{}? That looks like {risk}.{around}", place.unwrap_or_default()),
            "that",
        )
        .await
    }

    /// Returns what the user said when they handed it back.
    pub(super) async fn hand_over(&mut self, reason: String) -> Result<String, Fault> {
        let Some(live_page) = self.agent_page.as_ref().map(|agent_page| agent_page.live_page.clone()) else {
            return Ok("There is no page to hand over yet.".into());
        };
        live_page.visit().lend();
        let question =
            Question { page: Some(u64::from(self.job.id).into()), ..self.question(text::shorten(&reason, 1000), &[]) };
        let answer = self.ask(question).await?;
        // Where the user has left the page is where they mean the agent to go on.
        if let Ok(url) = live_page.url() {
            self.job.grants.hosts.extend(Host::of(&url));
            self.passing.extend(guard::sensitive_route(&url));
            self.regrant();
        }
        let _ = live_page.visit().take_back().await;
        live_page.visit().lift_block();
        Ok(format!("The user has handed the page back. {answer}").trim().into())
    }
}
