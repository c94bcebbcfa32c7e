//! Checks each action's effect: by rule where one can tell, and else by a model, whose silence is not a pass.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use super::{Agent, effect};
use crate::{
    authoring::{fenced, schema},
    domain::{Fault, FaultKind, JobStep, Purpose},
    llm::Prompt,
    page::{LoadState, OutlineReader, OutlineRequest, Wait},
    run::{AgentPage, News},
};

/// How long a page has to show that something has happened.
const PATIENCE: Duration = Duration::from_millis(2500);

const LOAD_MS: u64 = 15_000;

/// The page before an action.
pub struct Before {
    pub gist: String,
    url: Option<Url>,
    /// A digest of its pixels.
    looks: Option<String>,
    outline: String,
}

impl Before {
    pub async fn of(agent_page: &AgentPage) -> Self {
        let gist = async { agent_page.visit().gist(agent_page.tab().ok()?).await.ok() };
        let gist = timeout(PATIENCE * 2, gist).await.ok().flatten().unwrap_or_default();
        Self { gist, url: agent_page.url(), looks: None, outline: String::new() }
    }

    /// With as much as it takes to tell what this kind of call has done.
    pub async fn action(agent_page: &AgentPage, verb: &str) -> Self {
        let mut before = Self::of(agent_page).await;
        if verb.starts_with("click") || verb == "drag" {
            before.looks = agent_page.looks().await;
        }
        if !["goto", "read", "expand", "find", "extract", "screenshot"].contains(&verb) {
            before.outline = outline_of(agent_page).await;
        }
        before
    }
}

fn for_checking() -> OutlineRequest<'static> {
    OutlineRequest { reader: OutlineReader::Checker, ..Default::default() }
}

async fn outline_of(agent_page: &AgentPage) -> String {
    agent_page.see(for_checking(), false).await.map(|snapshot| snapshot.bare_outline).unwrap_or_default()
}

#[derive(Deserialize)]
struct EffectCheck {
    reason: String,
    worked: bool,
}

fn failed(why: String) -> Fault {
    FaultKind::Element.because(why)
}

impl Agent<'_> {
    /// Some actions, such as filling a field, fail by themselves if they have no effect. One that `is_weighty` has bought,
    /// sent or deleted, where a changed page may just as well be an error.
    pub(super) async fn verify(
        &self,
        before: &Before,
        description: &str,
        needs_effect: bool,
        is_weighty: bool,
    ) -> (News, Result<String, Fault>) {
        let agent_page = match self.agent_page() {
            Ok(agent_page) => agent_page,
            Err(fault) => return (News::default(), Err(fault)),
        };
        // The form, as it was before the site answered, would look like a failure.
        if let Some(tab) = agent_page.tab().ok().filter(|_| is_weighty) {
            agent_page.visit().wait_for_answers().await;
            let _ = agent_page.visit().wait_for_load(&Wait::new(tab, LOAD_MS), LoadState::Load).await;
            let _ = agent_page.visit().wait_until_stable(tab).await;
        }
        let (started, mut now) = (Instant::now(), Before::of(agent_page).await);
        let effect = async || effect::in_words(&before.outline, &outline_of(agent_page).await);
        let mut change = if now.url == before.url { effect().await } else { None };
        let was_slow = now.gist == before.gist;
        while needs_effect
            && change.is_none()
            && now.gist == before.gist
            && !agent_page.has_news()
            && started.elapsed() < PATIENCE
        {
            sleep(Duration::from_millis(100)).await;
            now = Before::of(agent_page).await;
        }
        if was_slow && now.gist != before.gist {
            change = effect().await;
        }
        let (news, has_moved) = (agent_page.news(), now.url != before.url);
        let status = agent_page
            .visit()
            .status()
            .filter(|status| *status >= 400 && !news.has_popup && (has_moved || description.starts_with("open")));
        let by_rule = match (&now.url, status) {
            _ if news.has_download => Ok(String::new()),
            _ if news.has_dismissed_dialog => {
                Err(failed("It raised a dialog, which was dismissed. See accept_dialog.".into()))
            }
            (_, Some(status)) => Err(FaultKind::Navigation.because(format!("The site answered HTTP {status}."))),
            (Some(url), _) if has_moved => Ok(format!("Now at {url}")),
            _ if let Some(change) = change.filter(|_| !before.outline.is_empty()) => Ok(change),
            _ if now.gist != before.gist => Ok("Only something that the outline leaves out has changed.".into()),
            _ if !needs_effect => Ok("Done.".into()),
            _ => Err(failed("Nothing on the page has changed.".into())),
        };
        let is_unchanged = now.gist == before.gist && !news.has_dismissed_dialog;
        let verdict = match by_rule {
            // Only its pixels can show what a canvas has done.
            Err(fault) if is_unchanged && before.looks.is_some() && agent_page.looks().await != before.looks => {
                self.ask_model(agent_page, description, Some(fault)).await
            }
            Ok(seen) if is_weighty && !news.has_download => {
                self.ask_model(agent_page, description, None).await.map(|reason| format!("{seen}\n{reason}"))
            }
            verdict => verdict,
        };
        let notes: String = news.notes.iter().map(|note| format!("\n{}", agent_page.cleaned(note.clone()))).collect();
        let warning =
            if is_weighty { " It may have gone through all the same, so check before you repeat it." } else { "" };
        let verdict = verdict.map(|seen| format!("{seen}{notes}").trim().into());
        (news, verdict.map_err(|fault| fault.kind.because(format!("{fault}{warning}{notes}"))))
    }

    /// `unless_seen` is the verdict for a model that takes no pictures, where only a picture could tell.
    async fn ask_model(
        &self,
        agent_page: &AgentPage,
        description: &str,
        unless_seen: Option<Fault>,
    ) -> Result<String, Fault> {
        let has_eyes = self.models.choose(Purpose::Agent, None)?.config.takes_images();
        if let Some(fault) = unless_seen.filter(|_| !has_eyes) {
            return Err(fault);
        }
        let (snapshot, meant) = (
            agent_page.see(for_checking(), has_eyes).await?,
            self.steps.last().map(JobStep::summary).unwrap_or_default(),
        );
        let page = fenced(
            "page",
            &format!("The action: {}\n{}", agent_page.cleaned(description.into()), snapshot.without_locators()),
        );
        let user = format!("The job: {}\nThe agent said: {meant}\n{page}", self.job.goal);
        let schema = schema(json!({"reason": {"type": "string"}, "worked": {"type": "boolean"}}));
        let (system, image) = (include_str!("../../assets/prompts/verify.md"), snapshot.screenshot.as_deref());
        let prompt =
            Prompt { system, user: &user, images: image.as_slice(), schema: Some(&schema), ..Prompt::default() };
        match self.models.ask(Purpose::Agent, prompt).await.and_then(|(_, verdict)| verdict) {
            Ok(EffectCheck { reason, worked: true }) => Ok(reason),
            Ok(EffectCheck { reason, .. }) => Err(failed(format!("It does not seem to have worked: {reason}"))),
            Err(_) => Err(failed("Its effect could not be confirmed.".into())),
        }
    }
}
