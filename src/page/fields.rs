//! Filling, typing into and choosing from an element.

use std::path::PathBuf;

use serde_json::{Value, json};
use tokio::sync::MutexGuard;
use url::Url;

use super::{
    Target, Visit, Wait,
    model::{FrameId, World},
    wait::{Place, Tried},
    world::{Ask, Obstacle, share_secret},
};
use crate::{
    browser::cdp::dom::SetFileInputFilesParams,
    domain::{Fault, FaultKind, SiteSecret},
    policy::security::guard::without_query,
};

/// What is typed.
pub enum Text {
    Plain(String),
    Secret(SiteSecret),
}

impl Visit {
    pub async fn fill(&self, mut wait: Wait, target: &Target, text: &Text, force: bool) -> Result<(), Fault> {
        loop {
            match self.try_fill(&wait, target, text, force).await? {
                Ok(()) => return Ok(()),
                Err(obstacle) => self.again(&mut wait, Some(target), obstacle).await?,
            }
        }
    }

    async fn try_fill(&self, wait: &Wait, target: &Target, text: &Text, force: bool) -> Tried<()> {
        let _turn = self.input.lock().await;
        let place = match self.enter(wait, Some(target)).await? {
            Ok(place) => place,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let text = match text {
            Text::Plain(text) => text,
            Text::Secret(secret) => return self.try_fill_secret(wait, target, &place, secret, force).await,
        };
        let ask =
            Ask { name: "fill", target: Some(target), args: &json!([text, {"force": force}]), wait: wait.slice() };
        match self.ask(&place.frame, ask).await?.ready() {
            Ok(true) if self.is_paced() && !text.is_empty() && !text.contains(['\n', '\r']) => {
                self.type_keys(wait, text, 0).await?
            }
            Ok(true) => self.insert_text(wait.tab, text).await?,
            Ok(false) => {}
            Err(obstacle) => return Ok(Err(obstacle)),
        }
        Ok(Ok(()))
    }

    async fn try_fill_secret(
        &self,
        wait: &Wait,
        target: &Target,
        place: &Place,
        secret: &SiteSecret,
        force: bool,
    ) -> Tried<()> {
        // The field may be on a page that is still to come, so the site is judged only once it is there.
        let there = Ask { name: "waitFor", target: Some(target), args: &json!(["attached"]), wait: wait.slice() };
        if let Err(obstacle) = self.ask::<Value>(&place.frame, there).await?.ready() {
            return Ok(Err(obstacle));
        }
        let Some(world) = self.world_for_secret(place, secret)? else {
            return Ok(Err(Obstacle::new("the page was loading")));
        };
        let args = json!([secret.value, {"force": force, "secret": true}]);
        let answer = self.ask_world::<bool>(&world, Ask { name: "fill", args: &args, ..there }).await?;
        Ok(answer.ready().map(drop))
    }

    /// The world of a document on the secret's own site. A world dies with its document, so it cannot change site.
    fn world_for_secret(&self, place: &Place, secret: &SiteSecret) -> Result<Option<World>, Fault> {
        self.admit(&place.frame)?;
        let mut model = self.tracker.model();
        let url_of = |frame: &FrameId| model.frames.get(frame).map(|frame| frame.url.clone());
        let frames = [&place.frame].into_iter().chain(place.through.iter().rev().map(|(outer, _)| outer));
        let url = frames.filter_map(url_of).find(|url| !url.starts_with("about:")).unwrap_or_default();
        if !Url::parse(&url).is_ok_and(|url| secret.site.covers(&url)) {
            let why = format!(
                "Blocked typing a secret of {} into {}: that is another site.",
                secret.site,
                without_query(&url)
            );
            return Err(model.block(&url, FaultKind::Blocked.because(why)));
        }
        if !model.typed_secrets.contains(secret) {
            model.typed_secrets.push(secret.clone());
            model.frames.values().for_each(|frame| share_secret(frame, secret));
        }
        Ok(model.frames.get(&place.frame).and_then(|frame| frame.world.clone()))
    }

    /// Focuses an element in its turn, so that no other action moves the focus until the turn is dropped.
    async fn take_focus(&self, wait: &mut Wait, target: &Target) -> Result<(Place, MutexGuard<'_, ()>), Fault> {
        loop {
            let ((), place) = self.settle(wait, Some(target), "waitFor", &json!(["attached"])).await?;
            let turn = self.input.lock().await;
            match self.ask(&place.frame, Ask { target: Some(target), ..Ask::now("focus", &json!([])) }).await?.ready() {
                Ok(()) => return Ok((place, turn)),
                Err(obstacle) => {
                    drop(turn);
                    self.again(wait, Some(target), obstacle).await?;
                }
            }
        }
    }

    pub async fn type_into(&self, mut wait: Wait, target: &Target, text: &Text, delay_ms: u32) -> Result<(), Fault> {
        let (place, _turn) = self.take_focus(&mut wait, target).await?;
        let secret = match text {
            Text::Plain(text) => return self.type_keys(&wait, text, delay_ms).await,
            Text::Secret(secret) => secret,
        };
        for c in secret.value.expose().chars() {
            let holds_focus = match self.world_for_secret(&place, secret)? {
                Some(world) => {
                    self.ask_world(&world, Ask::now("typingSecret", &json!([true]))).await?.ready().unwrap_or(false)
                }
                None => false,
            };
            if !holds_focus {
                return Err(self.fail(FaultKind::Blocked.because("Blocked typing a secret: the focus left its page.")));
            }
            self.type_char(wait.tab, c, delay_ms).await?;
        }
        self.after_keys(&wait, &place.frame).await
    }

    pub async fn press_on(&self, mut wait: Wait, target: &Target, chord: &str, delay_ms: u32) -> Result<(), Fault> {
        let _held = self.take_focus(&mut wait, target).await?;
        self.press_key(&wait, chord, delay_ms).await
    }

    /// Returns the values that are now selected.
    pub async fn select(&self, mut wait: Wait, target: &Target, wanted: &Value, force: bool) -> Result<Value, Fault> {
        let (chosen, place) = self.settle(&mut wait, Some(target), "select", &json!([wanted, force])).await?;
        self.follow_navigation(&wait, &place.frame).await?;
        Ok(chosen)
    }

    pub async fn upload(&self, mut wait: Wait, target: &Target, files: &[PathBuf]) -> Result<(), Fault> {
        let (element, place) = self.settle(&mut wait, Some(target), "fileInput", &json!([files.len()])).await?;
        if !files.is_empty() {
            let gone = || FaultKind::Element.because("The file input went away.");
            let (session, object) = self.handle(&place.frame, element).await.ok_or_else(gone)?;
            let files = files.iter().map(|file| file.to_string_lossy().into_owned()).collect();
            session
                .call(SetFileInputFilesParams { object_id: Some(object), ..SetFileInputFilesParams::new(files) })
                .await?;
        }
        Ok(())
    }
}
