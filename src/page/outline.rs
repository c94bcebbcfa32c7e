//! The outline of a page and of the frames in it that may be read.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{TabId, Visit, Wait, model::FrameId, world::Ask};
use crate::domain::Fault;

/// A page counts as drawn when it has not changed for this long.
const QUIET_MS: u64 = 400;
const MOST_FRAMES: usize = 4;

/// Whose form of the outline has to fit the budget.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OutlineReader {
    /// Of a script, who needs the locators.
    #[default]
    Writer,
    /// It acts by references. The locators are kept for the script that may be made of its job.
    Agent,
    /// No locators are worked out.
    Checker,
}

#[derive(Clone, Copy, Default)]
pub struct OutlineRequest<'a> {
    pub reader: OutlineReader,
    /// A reference such as `e12`, or `e3.e12` in a frame.
    pub expand: Option<&'a str>,
    /// Only what has these words.
    pub find: Option<&'a str>,
}

#[derive(Default, Deserialize)]
pub struct Outline {
    pub title: String,
    pub text: String,
    /// The same without locators.
    pub bare: String,
    /// Text that the page holds but does not show, for the scanner.
    pub hidden: String,
    tokens: usize,
    frames: Vec<Inner>,
}

#[derive(Clone, Deserialize)]
struct Inner {
    element: u64,
    scope: String,
    prefix: String,
}

impl Visit {
    /// Lets a page finish drawing, and clears a consent dialog that hides it.
    pub async fn wait_until_stable(&self, tab: TabId) -> Result<(), Fault> {
        let args = json!([QUIET_MS]);
        let settled = Ask { wait: Duration::from_secs(3), ..Ask::now("settled", &args) };
        let _ = self.wait_for_load(&Wait::new(tab, 1500), super::LoadState::NetworkIdle).await;
        self.ask::<()>(&self.main_frame(tab)?, settled).await?;
        self.dismiss_consent(tab, None, false).await?;
        self.ask::<()>(&self.main_frame(tab)?, settled).await.map(drop)
    }

    pub async fn outline(&self, tab: TabId, budget: usize, wanted: OutlineRequest<'_>) -> Result<Outline, Fault> {
        let (mut wait, OutlineRequest { reader, expand, find }) = (Wait::new(tab, 30_000), wanted);
        self.find_listeners(&self.main_frame(tab)?).await;
        let has_frames = self.tracker.model().frames.len() > 1;
        let (in_frame, own) = expand.and_then(|reference| reference.split_once('.')).unzip();
        let share = if has_frames && expand.is_none() { budget * 3 / 4 } else { budget };
        let request = json!([{
            "budget": share, "prefix": "", "scope": "page", "expand": in_frame.or(expand), "find": find, "reader": reader,
        }]);
        let (mut outline, place): (Outline, _) = self.settle(&mut wait, None, "outline", &request).await?;
        let mut frames: Vec<Inner> = outline.frames.iter().take(MOST_FRAMES).cloned().collect();
        if own.is_some() {
            frames.truncate(1);
            (outline.text, outline.bare, outline.tokens) = Default::default();
        }
        let share = budget.saturating_sub(outline.tokens) / frames.len().max(1);
        for inner in frames {
            if let Some(part) =
                self.outline_frame(&place.frame, &inner, share, OutlineRequest { expand: own, ..wanted }).await?
            {
                outline.text = format!("{}\n{}", outline.text, part.text).trim().into();
                outline.bare = format!("{}\n{}", outline.bare, part.bare).trim().into();
                outline.hidden += &part.hidden;
            }
        }
        Ok(outline)
    }

    async fn outline_frame(
        &self,
        outer: &FrameId,
        inner: &Inner,
        budget: usize,
        OutlineRequest { reader, expand, find }: OutlineRequest<'_>,
    ) -> Result<Option<Outline>, Fault> {
        let Some(frame) = self.frame_in(outer, inner.element).await else { return Ok(None) };
        let refusal = {
            let model = self.tracker.model();
            model.frames.get(&frame).and_then(|frame| model.admit_frame(&frame.url).err())
        };
        if let Some(refusal) = refusal {
            let text = refusal.grant.map(|grant| format!("{}* can be read only with {}", inner.prefix, grant.flag()));
            return Ok(text.map(|text| Outline { bare: text.clone(), text, ..Outline::default() }));
        }
        self.find_listeners(&frame).await;
        let request = json!([{
            "budget": budget, "prefix": inner.prefix, "scope": inner.scope, "expand": expand, "find": find, "reader": reader,
        }]);
        Ok(self.ask(&frame, Ask::now("outline", &request)).await?.ready().ok())
    }
}
